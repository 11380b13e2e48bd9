"""Turns a column of rates, counts or counter readings into rates in windows."""

import math
from typing import Literal

import numpy as np
import pandas as pd

from fleetplan.files.reading import FileError
from fleetplan.files.traffic import names
from fleetplan.files.traffic.clock import Floats, PlanClock
from fleetplan.files.traffic.measures import MeasuredColumn
from fleetplan.files.traffic.options import DAY, HOUR, MINUTE, ProfileOptions
from fleetplan.files.traffic.series import RateSeries, checked_windows, duration, even_step
from fleetplan.schema.words import percent, quoted

TimeBase = float | Literal["count", "counter"]  # A number is the seconds that a rate is per.

KINDS = "--kind count, counter, per-second, per-minute, per-hour or per-day"
_BASES: dict[str | None, TimeBase] = {"count": "count", "counter": "counter"}
_BASES |= {"per-second": 1, "per-minute": MINUTE, "per-hour": HOUR, "per-day": DAY}
_READ_AS = {"count": "in each interval", "counter": "on a cumulative counter"}
_LOOKBACK = 5 * MINUTE  # For this long, Prometheus answers each step with the last sample that it scraped.


class TimeGrid:
    """The windows of a history, given its sorted and distinct times."""

    def __init__(self, instants: Floats, clock: PlanClock) -> None:
        # A single row has no step. It makes an empty series, which need not stop the file's others.
        if (step := even_step(instants) if len(instants) > 1 else math.inf) is None:
            raise FileError(
                "The times are not evenly spaced, as a history's are. If each row is one request, give "
                "--kind log."
            )
        self.step, self.clock, self._instants = step, clock, instants
        self._steps = np.maximum(1, (np.diff(instants) / step).round())
        windows = checked_windows(int(self._steps.sum()) + 1, (instants[0], instants[-1]), clock)
        self._row_windows = np.concatenate([[0], self._steps.cumsum()]).astype(np.intp)
        self._starts = np.interp(np.arange(windows), self._row_windows, instants)

    def per_second(self, values: Floats, base: TimeBase) -> Floats:
        """The rate at each row."""
        if self.step == math.inf:
            return np.full(1, np.nan)
        if base == "counter":
            return np.append(self._counter_rates(values), np.nan)
        if _is_a_month(self.step) and (base == "count" or _is_a_month(base)):  # Months differ in length.
            days = pd.to_datetime(self.clock.local(self._instants), unit="s").days_in_month
            return np.asarray(values / (days * DAY))
        return values / (self.step if base == "count" else base)

    def _counter_rates(self, readings: Floats) -> Floats:
        """The rate after each reading but the last. There is none at a restart, or before a missing row."""
        fresh = ~self._stale(readings)
        readings = np.interp(self._instants, self._instants[fresh], readings[fresh])
        before, after = pd.Series(readings[:-1]), pd.Series(readings[1:])
        falls = after < before
        # A sum of counters dips while one is not scraped. The leap that undoes such a fall is no traffic.
        top, bottom = before.where(falls).ffill(), after.where(falls).bfill()
        leaps = ((before < top) & (top <= after)) | ((before <= bottom) & (bottom < after))
        rates = (after - before) / np.diff(self._instants)
        return rates.where((self._steps == 1) & ~falls & ~leaps).to_numpy()

    def _stale(self, readings: Floats) -> np.ndarray:
        """Which readings of a counter only repeat the last scrape, as when the step is shorter than that."""
        repeats = np.diff(readings, prepend=np.nan) == 0
        runs = pd.DataFrame({"time": self._instants, "reading": readings}).mask(pd.Series(repeats), axis=0)
        change = runs.bfill() - runs.ffill()
        return np.asarray(repeats & (change["time"] <= _LOOKBACK) & (change["reading"] > 0))

    def series(
        self, values: Floats, base: TimeBase, measure: MeasuredColumn, options: ProfileOptions
    ) -> RateSeries:
        """The series of a column or a metric."""
        is_output = names.token_part(measure.name) == "output"
        unit = options.unit or ("output-tokens" if is_output else "requests")
        if measure.counted == "token" and not (options.unit or is_output):
            raise FileError(
                f"{measure.subject} may count the tokens of prompts too. If it is only output, give --unit "
                "output-tokens. If not, use a count of requests."
            )
        given = self.per_second(values, base)
        windows = self._row_windows
        starts = self._starts
        if base == "counter":  # Its last reading only closes a window.
            given, windows, starts = given[:-1], windows[:-1], starts[:-1]
        rates = np.full(len(starts), np.nan)
        rates[windows] = given
        blank = "blank or reset" if base == "counter" else "blank"
        gaps = {"missing": len(rates) - len(given), blank: int(np.isnan(given).sum())}
        if options.missing_is_zero and base != "counter":
            rates, gaps = np.nan_to_num(rates), {}
        elif not (options.zeros_are_real or options.missing_is_zero):
            gaps["zero"] = int((rates == 0).sum())
            rates[rates == 0] = np.nan
        reading = _READ_AS[base] if isinstance(base, str) else f"per {duration(base).removeprefix('1 ')}"
        reading += f", times {measure.scale:,.0f}" if measure.scale != 1 else ""
        source = quoted(measure.name) if measure.name else "a query"
        basis = f"{source}, read as {unit.replace('-', ' ')} {reading}"
        series = RateSeries(starts, rates, self.step, self.clock, basis, unit=unit, gaps=gaps)
        if base == "counter" and self._stale(values).mean() > 0.05:
            series.peak_window = _LOOKBACK
            series.warnings.append(
                "The step is shorter than the scrape, so each rise is spread over its time."
            )
        if measure.window > max(self.step, _LOOKBACK):
            series.warnings.append(f"The query's range of {duration(measure.window)} hides shorter peaks.")
        return series


def _is_a_month(seconds: float) -> bool:
    return 27 * DAY < seconds < 32 * DAY


def time_base(
    measure: MeasuredColumn,
    values: Floats,
    options: ProfileOptions,
    default: TimeBase | None,
    is_billed: bool = False,
) -> TimeBase:
    """What a column's values are per. `default` is for one whose name and readings say nothing of it."""
    if measure.is_odd and not options.kind:
        raise FileError(f"The unit of {measure.subject} is not understood. If it is traffic, give {KINDS}.")
    if base := _BASES.get(options.kind) or measure.seconds:
        return base
    moves = np.diff(values[values > 0])
    rises, falls = int((moves > 0).sum()), int((moves < 0).sum())
    # Counts fall about as often as they rise, which a few readings cannot show.
    mostly_rises = rises >= max(3, falls * (3 if len(moves) < 50 else 1.5))
    if default == "counter" or (names.is_total(measure.name) and mostly_rises):
        if falls > max(3, len(moves) / 20):
            raise FileError(
                f"{measure.subject} falls at {percent(falls / len(moves))} of its readings, so it is not one "
                "counter. If several workers answer in turn, give each its own series, and query "
                "sum(rate(...)). If it is each interval's count, give --kind count."
            )
        return "counter"
    if rises >= max(4, 10 * falls) and not is_billed:
        raise FileError(
            f"{measure.subject} keeps rising, as a cumulative counter does. If it is one, give --kind "
            f"counter. If not, give --kind {'per-second' if default == 1 else 'count'}."
        )
    if default is None:
        raise FileError(f"Say what the values of {quoted(measure.name)} are with {KINDS}.")
    return default
