"""Sums a series up as a workload, and says what each figure rests on."""

import math
from dataclasses import dataclass, field

import numpy as np

from fleetplan.files.reading import FileError
from fleetplan.files.traffic.clock import Floats
from fleetplan.files.traffic.options import DAY, HOUR, WEEK, ProfileOptions
from fleetplan.files.traffic.series import RateSeries, duration
from fleetplan.files.traffic.trend import YEAR, Slope, fit_slope
from fleetplan.schema.fields import fields_of, rule_of
from fleetplan.schema.words import count, listing, number, percent, quoted
from fleetplan.v1 import DemandUnit, Workload

_GROWTH_NEEDS = 12 * WEEK
_YEARLY_FROM = 4 * WEEK
_STEPS_IN_A_DAY = (24, 12, 8, 6, 4, 3, 2)
_UNITS = {
    "requests": DemandUnit.DEMAND_UNIT_REQUESTS_PER_SECOND,
    "output-tokens": DemandUnit.DEMAND_UNIT_OUTPUT_TOKENS_PER_SECOND,
}


@dataclass(frozen=True)
class GrowthTrend:
    """Growth in a week, as a fraction, and its 95% interval."""

    per_week: float
    low: float
    high: float


@dataclass
class Profile:
    """A series as a workload. `mean` and `peak` are as recorded, but a growing demand is the last day's."""

    workload: Workload
    mean: float
    peak: float
    peak_percentile: float
    peak_window_seconds: float
    span_seconds: float
    gap_seconds: float
    trend: GrowthTrend | None = None
    basis: dict[str, str] = field(default_factory=dict)  # By the workload's field, set or not.
    warnings: list[str] = field(default_factory=list)


def summarize(series: RateSeries, options: ProfileOptions) -> Profile:
    seen = ~np.isnan(series.rates)
    rates, local = series.rates[seen], series.clock.local(series.starts[seen])
    span = len(seen) * series.step
    group_size = _windows_per_peak(series, options)
    profile = Profile(
        Workload(id=series.name, demand_unit=_UNITS[series.unit]),
        mean=float(rates.mean()),
        peak=_peak(series.rates, group_size, options.peak_percentile),
        peak_percentile=options.peak_percentile,
        peak_window_seconds=group_size * series.step,
        span_seconds=span,
        gap_seconds=int((~seen).sum()) * series.step,
        warnings=list(series.warnings),
    )
    ends = (series.clock.show(each) for each in (series.starts[0], series.starts[-1] + series.step))
    profile.basis["id"] = f"From {series.basis}, over {duration(span)}: {' to '.join(ends)}."
    if series.unused:
        profile.basis["id"] += f" Not used: {listing([quoted(name) for name in series.unused], most=12)}."
    slope = _set_growth(profile, fit_slope(local, rates), local)
    level = series.rates * np.exp(slope * (series.starts[seen][-1] - series.starts))
    _set_demand(profile, level, group_size, grown=bool(slope))
    _set_shape(profile, series, level[seen], local)
    _set_inference(profile, series, options)
    _warn(profile, series, rates, local)
    return profile


def _rounded(value: float) -> float:
    return float(f"{value:.5g}")


def _windows_per_peak(series: RateSeries, options: ProfileOptions) -> int:
    if options.peak_window and options.peak_window < 0.9 * series.step:
        raise FileError(
            f"The file's times are {duration(series.step)} apart, so it shows no shorter peak. Raise "
            "--peak-window."
        )
    return max(1, round((options.peak_window or series.peak_window) / series.step))


def _peak(rates: Floats, group_size: int, percentile: float) -> float:
    """A percentile of the mean rates of groups of windows. Groups that are mostly gaps are left out."""
    windows = np.arange(len(rates)) // group_size
    recorded = np.bincount(windows, ~np.isnan(rates))
    kept = recorded >= recorded.max() / 2
    return float(np.percentile(np.bincount(windows, np.nan_to_num(rates))[kept] / recorded[kept], percentile))


def _set_demand(profile: Profile, level: Floats, group_size: int, *, grown: bool) -> None:
    mean = float(np.nanmean(level))
    peak = _peak(level, group_size, profile.peak_percentile)
    profile.workload.demand.append(_rounded(mean))
    profile.workload.peak_demand.append(_rounded(max(mean, peak)))
    profile.basis["demand"] = (
        f"The level at the end, on the trend. The mean of the whole history is {number(profile.mean)}."
        if grown
        else "The mean."
    )
    windows = math.ceil(np.count_nonzero(~np.isnan(level)) / group_size)
    profile.basis["peak_demand"] = (
        f"Percentile {profile.peak_percentile:g} of {count(windows, 'window')} of "
        f"{duration(profile.peak_window_seconds)}{', at that level' if grown else ''}. "
        f"The highest is {number(_peak(level, group_size, 100))}."
    )
    if peak < mean * (1 - 1e-9):
        warning = "That percentile is below the mean, as bursts are rare. Raise --peak-percentile."
        profile.warnings.append(warning)


def _set_growth(profile: Profile, slope: Slope | None, local: Floats) -> float:
    """Gives the workload a growth if the trend is sound. Returns that trend's slope, or else 0."""
    if slope is None:
        profile.basis["growth_per_year"] = "The history is too short to show a trend."
        return 0
    profile.trend = GrowthTrend(*slope.over(WEEK))
    recorded = len(np.unique(local // WEEK)) * WEEK
    long_enough = profile.span_seconds >= _GROWTH_NEEDS and (
        recorded >= _GROWTH_NEEDS or profile.peak_window_seconds > WEEK
    )
    seconds, period = (YEAR, "year") if profile.span_seconds >= _YEARLY_FROM else (WEEK, "week")
    growth, low, high = slope.over(seconds)
    found = f"The trend is {growth:+,.1%} a {period}, between {low:+,.1%} and {high:+,.1%} at 95% confidence."
    rule = rule_of(fields_of(profile.workload)["growth_per_year"])
    if not long_enough:
        verdict = f"A yearly growth needs {_GROWTH_NEEDS // WEEK} weeks of history."
    elif abs(slope.value) <= slope.margin or abs(growth) < 0.005:
        verdict = "That may be no growth at all."
    elif abs(slope.value) <= 2 * slope.margin:
        verdict = "That is too loose to plan on."
    elif not rule.min <= growth <= rule.max:
        verdict = "That is too steep to last."
    else:
        profile.workload.growth_per_year = round(growth, 3)
        seasons = " Under two years of history cannot tell it from a season."
        profile.basis["growth_per_year"] = found + (seasons if profile.span_seconds < 2 * YEAR else "")
        return slope.value
    profile.basis["growth_per_year"] = f"{found} {verdict}"
    return 0


def _set_shape(profile: Profile, series: RateSeries, rates: Floats, local: Floats) -> None:
    steps = next((steps for steps in _STEPS_IN_A_DAY if series.step <= 1.01 * DAY / steps), 0)
    if not steps:
        profile.basis["daily_shape"] = f"Rows {duration(series.step)} apart do not show the hours of a day."
        return
    # The middle of a window places it, so that a time just short of the hour is in the hour that it covers.
    parts = ((local + series.step * 0.49) % DAY * steps // DAY).astype(np.intp)
    windows = np.bincount(parts, minlength=steps)
    if unseen := int((windows * series.step < DAY / steps / 2).sum()):
        profile.basis["daily_shape"] = f"{unseen * 24 // steps} of a day's 24 hours have too little history."
        return
    means = np.bincount(parts, rates) / windows
    profile.workload.daily_shape.extend((means / means.mean()).round(3).tolist())
    profile.basis["daily_shape"] = (
        f"The mean of {duration(len(rates) * series.step)}, in steps of {duration(DAY / steps)} from "
        f"midnight, {series.clock.basis}."
    )
    if abs(means.mean() / rates.mean() - 1) > 0.05:
        profile.warnings.append(
            f"Some hours are recorded more often than others. With all alike, the mean is "
            f"{number(means.mean())}."
        )


def _set_inference(profile: Profile, series: RateSeries, options: ProfileOptions) -> None:
    inference, lengths = profile.workload.inference, series.lengths
    if options.model:
        inference.model = options.model
    if "cached" in lengths and "input" in lengths and 0 < lengths["cached"].mean <= lengths["input"].mean:
        inference.cached_prompt_fraction = round(lengths["cached"].mean / lengths["input"].mean, 4)
        profile.basis["inference.cached_prompt_fraction"] = (
            "The share of the prompts that was read from the cache. Your own servers may keep less."
        )
    if series.unit == "output-tokens":
        if "input" in lengths:
            inference.SetInParent()
            profile.basis["inference.input_tokens"] = (
                f"The file counts no requests. Make this {number(lengths['input'].mean)} times "
                f"output_tokens, which is the {lengths['input'].basis}."
            )
        return
    for part in [part for part in ("input", "output") if part in lengths]:
        if (length := lengths[part]).mean >= 1:
            setattr(inference, f"{part}_tokens", round(length.mean, 1))
            profile.basis[f"inference.{part}_tokens"] = f"The {length.basis}."
        else:
            profile.warnings.append(
                f"The {length.basis} is under one token. If the column holds means, give --lengths means."
            )


def _warn(profile: Profile, series: RateSeries, rates: Floats, local: Floats) -> None:
    if profile.gap_seconds:
        edges = np.flatnonzero(np.diff(np.isnan(series.rates), prepend=False, append=False))
        begins, sizes = edges[::2], edges[1::2] - edges[::2]
        causes = {cause: windows for cause, windows in series.gaps.items() if windows}
        flag = "--zeros-are-real" if causes.keys() <= {"zero", "silent"} else "--missing-is-zero"
        idle = ""
        if "blank or reset" not in series.gaps:
            idle = f" If they were idle, {flag} gives a mean of {number(rates.sum() / len(series.rates))}."
        profile.warnings.append(
            f"Gaps take {percent(profile.gap_seconds / profile.span_seconds)} of the time, and are left out: "
            f"{listing([f'{windows:,} {cause}' for cause, windows in causes.items()])}, in windows of "
            f"{duration(series.step)}. The longest is {duration(sizes.max() * series.step)}, from "
            f"{series.clock.show(series.starts[begins[sizes.argmax()]])}.{idle}"
        )
    if (recorded := local[-1] + series.step - local[0]) < WEEK - HOUR:
        missed = "hours" if recorded < DAY else "days"
        profile.warnings.append(
            f"The history lasts only {duration(recorded)}, so other {missed} may be far busier. "
            "Use a week or more."
        )
    elif not profile.workload.HasField("growth_per_year"):
        latest = float(rates[local > local[-1] - WEEK].mean())
        if abs(latest / profile.mean - 1) > 0.1:
            profile.warnings.append(f"The last week's mean is {number(latest)}, unlike the whole history's.")
    if profile.peak_window_seconds > HOUR:
        profile.warnings.append("Windows of over an hour hide the real peaks. Use a finer history for those.")
