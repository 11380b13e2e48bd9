"""Turns a history of rates, counts or counter readings into rates in windows."""

import math

import numpy as np

from fleetplan.files.reading import FileError
from fleetplan.files.traffic import names
from fleetplan.files.traffic.clock import Floats, PlanClock
from fleetplan.files.traffic.options import DAY, HOUR, MINUTE, Kind, ProfileOptions
from fleetplan.files.traffic.series import MeanLength, RateSeries, checked_windows, even_step
from fleetplan.schema.words import quoted

KINDS = "--kind count, counter, per-second, per-minute or per-hour"
_SECONDS_PER = {"per-second": 1, "per-minute": MINUTE, "per-hour": HOUR}
_READ_AS = {"count": "in each interval", "counter": "on a cumulative counter"}


class TimeGrid:
    """The windows of a history, given its sorted and distinct times."""

    def __init__(self, instants: Floats, clock: PlanClock) -> None:
        # A single row has no step. It makes an empty series, which need not stop the file's others.
        if (step := even_step(instants) if len(instants) > 1 else math.inf) is None:
            raise FileError(
                "The times are not evenly spaced, as a history's are. If each row is one request, give "
                "--kind log."
            )
        self.step, self.clock = step, clock
        self._intervals = np.diff(instants)
        steps = np.maximum(1, (self._intervals / step).round())
        windows = checked_windows(int(steps.sum()) + 1, (instants[0], instants[-1]), clock)
        self._row_windows = np.concatenate([[0], steps.cumsum()]).astype(np.intp)
        self._starts = np.interp(np.arange(windows), self._row_windows, instants)
        self._next_is_adjacent = np.append(steps == 1, False)

    def per_second(self, values: Floats, kind: Kind) -> Floats:
        """The rate at each row. A counter has none where it was reset, or where the next row is missing."""
        if self.step == math.inf:
            return np.full(1, np.nan)
        if kind in _SECONDS_PER:
            return values / _SECONDS_PER[kind]
        if kind == "counter":
            rises = np.append(np.diff(values), np.nan)
            return np.where(
                self._next_is_adjacent & (rises >= 0), rises / np.append(self._intervals, 1), np.nan
            )
        if 27 * DAY < self.step < 32 * DAY:  # Months differ in length.
            local = self.clock.local(self._starts[self._row_windows])
            months = local.astype("datetime64[s]").astype("datetime64[M]")
            seconds: Floats = ((months + 1).astype("datetime64[s]") - months).astype(float)
            return values / seconds
        return values / self.step

    def series(self, values: Floats, kind: Kind, options: ProfileOptions) -> RateSeries:
        given, windows, starts = self.per_second(values, kind), self._row_windows, self._starts
        if kind == "counter":  # Its last reading only closes a window.
            given, windows, starts = given[:-1], windows[:-1], starts[:-1]
        rates = np.full(len(starts), np.nan)
        rates[windows] = given
        blank = "blank or reset" if kind == "counter" else "blank"
        gaps = {"missing": len(rates) - len(given), blank: int(np.isnan(given).sum())}
        if options.missing_is_zero and kind != "counter":
            rates, gaps = np.nan_to_num(rates), {}
        elif not (options.zeros_are_real or options.missing_is_zero):
            gaps["zero"] = int((rates == 0).sum())
            rates[rates == 0] = np.nan
        return RateSeries(starts, rates, self.step, self.clock, gaps=gaps)


def _mostly_rises(values: Floats, times: int) -> bool:
    """Whether values rise `times` as often as they fall, like a counter that only a restart resets."""
    moves = np.diff(values[values > 0])
    return bool((moves > 0).sum() >= max(times * (moves < 0).sum(), min(times, 4)))


def history_of(
    grid: TimeGrid, name: str, values: Floats, options: ProfileOptions, default_kind: Kind | None = None
) -> tuple[RateSeries, Kind]:
    """The series in a column or a metric, and the kind that its values were read as."""
    kind, unit = _kind(name, values, options, default_kind), options.unit or names.unit_in(name)
    if unit is None:
        raise FileError(
            f"{quoted(name)} may count the tokens of prompts too. If it is only output, give --unit "
            "output-tokens. If not, use a count of requests."
        )
    series = grid.series(values, kind, options)
    reading = f"{unit} {_READ_AS.get(kind, kind)}".replace("-", " ")
    series.unit, series.basis = unit, f"{quoted(name) if name else 'a query'}, read as {reading}"
    return series, kind


def _kind(name: str, values: Floats, options: ProfileOptions, default_kind: Kind | None) -> Kind:
    if kind := options.kind or names.kind_in(name):
        return kind
    if names.is_total(name) and _mostly_rises(values, times=3):
        return "counter"
    if default_kind != "counter" and _mostly_rises(values, times=10):
        raise FileError(
            f"{quoted(name) if name else 'The query'} keeps rising, as a cumulative counter does. "
            f"If it is one, give --kind counter. If not, give --kind {default_kind or 'count'}."
        )
    if kind := default_kind or ("count" if names.is_demand(name) else None):
        return kind
    raise FileError(f"Say what the values of {quoted(name)} are with {KINDS}.")


def mean_length(
    grid: TimeGrid, name: str, tokens: Floats, requests: Floats, kind: Kind, options: ProfileOptions
) -> MeanLength | None:
    """The mean tokens of a request. Every request weighs the same, so a busy window weighs more."""
    rates, own_kind = grid.per_second(requests, kind), names.kind_in(name)
    token_rates: Floats
    if options.lengths == "means" or (not options.lengths and names.is_mean(name)):
        token_rates, basis = tokens * rates, f"mean of {quoted(name)}, weighted by requests"
    elif options.lengths or own_kind or kind in ("count", "counter"):
        token_rates = grid.per_second(tokens, own_kind or ("counter" if kind == "counter" else "count"))
        basis = f"sum of {quoted(name)} over the sum of requests"
    else:
        raise FileError(
            f"Column {quoted(name)} may hold each interval's tokens, or a request's. "
            "Give --lengths sums or means."
        )
    both = (rates > 0) & ~np.isnan(token_rates)
    return MeanLength(float(token_rates[both].sum() / rates[both].sum()), basis) if both.any() else None
