"""The series in a table whose rows are requests, and the evidence that they are."""

from collections.abc import Iterator

import numpy as np

from fleetplan.files.reading import FileError
from fleetplan.files.traffic import names
from fleetplan.files.traffic.clock import Floats, PlanClock
from fleetplan.files.traffic.grid import KINDS
from fleetplan.files.traffic.options import DAY, HOUR, MINUTE, ProfileOptions
from fleetplan.files.traffic.series import MeanLength, RateSeries, checked_windows, duration, even_step
from fleetplan.files.traffic.table import UsageTable
from fleetplan.schema.words import count, number, quoted

_NEIGHBOURS = 20
_MISSED_REQUESTS = 30  # A silence in which this many were due is an outage, even in a long log.
_LEAST_HISTORY_STEP = 10  # Seconds. Rows with lengths that come faster than this are requests.
_LONGEST_MEAN_ANSWER = 100_000  # Tokens. Rows with more are sums.


def is_log(table: UsageTable, options: ProfileOptions) -> bool:
    """Whether each row is one request, as opposed to an interval. Refuses a table that shows neither."""
    if options.kind == "log" or table.columns.demands:
        return not table.columns.demands
    output = table.tokens.get("output")
    if output and (
        table.columns.measures[output.columns[0]].seconds or output.values.mean() > _LONGEST_MEAN_ANSWER
    ):
        return False
    if options.kind:
        if output and not table.columns.unused:
            return False
        choice = names.choice(table.columns.unused) or "none holds numbers"
        raise FileError(f"Say which columns hold demand with --column: {choice}.")
    times, repeats = np.unique(table.times["wall"].iloc[:10_000], return_counts=True)
    step = even_step(times) or 0
    # Any log is even to the second, but its rows do not then come at a steady rate.
    steady = (
        step > 0 and (repeats == np.median(repeats)).mean() >= 0.9 and np.median(np.diff(times)) < 1.5 * step
    )
    slow = step >= _LEAST_HISTORY_STEP
    one_each = (
        slow and not table.has_ids and not table.labels.assign(**{"": table.times["wall"]}).duplicated().any()
    )
    if output and table.is_report and one_each and step >= MINUTE:
        return False
    if table.tokens:
        doubt = "The times are evenly spaced" if slow and (steady or (one_each and len(times) > 2)) else ""
    elif (steady and slow) or (table.columns.unused and (steady or slow)):
        doubt = "The times are evenly spaced"
    else:
        is_shown = not table.columns.unused or any(map(names.describes_a_request, table.columns.header))
        doubt = "" if is_shown else "Nothing shows that a row is a request"
    if doubt:
        which = (
            f", and pick from {names.choice(table.columns.unused)} with --column"
            if len(table.columns.unused) > 1
            else ""
        )
        raise FileError(
            f"{doubt}, and no column is named as requests or a rate. If the values are traffic, say what "
            f"they are with {KINDS}{which}. If each row is one request, give --kind log."
        )
    return True


def log_series(table: UsageTable, options: ProfileOptions) -> Iterator[RateSeries]:
    """A series for each group of rows."""
    instants = table.instants(table.columns.groups)
    services = {
        name: table.labels[name].nunique() for name in table.labels.columns if names.names_a_service(name)
    }
    failed = _have_no_tokens(table)
    for name, all_rows in table.rows_by(table.columns.groups):
        rows = all_rows[~failed[all_rows]]
        series = _counted(np.sort(instants[rows]), (instants.min(), instants.max()), table.clock, options)
        series.name, series.basis = name, f"a log of {count(len(rows), 'request')}"
        if left_out := len(all_rows) - len(rows):
            series.warnings.append(
                f"{count(left_out, 'request')} had no tokens, so they are taken to have failed, "
                "and left out. If they were turned away, demand is higher."
            )
        for part, tokens in table.tokens.items():
            if len(given := tokens.values.iloc[rows].dropna()):
                middle, high = map(number, np.percentile(given, [50, 90]).round())
                basis = f"mean of {tokens.source}; median {middle}, 90th percentile {high}"
                blanks = f"; {len(rows) - len(given):,} blank" if len(given) < len(rows) else ""
                series.lengths[part] = MeanLength(float(given.mean()), basis + blanks)
        series.warnings += [
            f"It mixes {values} values of {quoted(column)}. --group-by parts them."
            for column, values in services.items()
            if not table.columns.groups and values > 1
        ]
        yield series


def _have_no_tokens(table: UsageTable) -> np.ndarray:
    """Which rows count 0 tokens both in and out."""
    if not {"input", "output"} <= table.tokens.keys():
        return np.zeros(len(table.times), bool)
    return np.asarray((table.tokens["input"].values == 0) & (table.tokens["output"].values == 0))


def _counted(
    instants: Floats, span: tuple[float, float], clock: PlanClock, options: ProfileOptions
) -> RateSeries:
    """The series of sorted request times. `span` is the whole file's, or a quiet service would seem busy."""
    first, last = span
    intervals = np.diff(instants)
    spacing = float(np.median(intervals[intervals > 0])) if intervals.any() else 0
    # Times that are rounded to the minute or the hour cannot show a shorter window.
    resolution = next((size for size in (DAY, HOUR, MINUTE) if _is_rounded_to(size, intervals)), 1)
    step = max(options.peak_window or (MINUTE if last - first >= MINUTE else 1), resolution)
    windows = (last - first + min(spacing, step)) / step
    whole = checked_windows(int(windows + 0.5), span, clock)
    if whole < 1 or first == last:
        raise FileError(f"The log is shorter than one window of {duration(step)}. Give a longer one.")
    window_of = ((instants - first) // step).astype(np.intp)
    rates = np.bincount(window_of, minlength=whole)[:whole] / step
    rates[-1] /= min(1, windows - whole + 1)  # The last window may be only partly there.
    series = RateSeries(first + step * np.arange(whole), rates, step, clock)
    if not (options.zeros_are_real or options.missing_is_zero):
        silent = (rates == 0) & _in_outage(instants, series.starts, span)
        rates[silent] = np.nan
        series.gaps["silent"] = int(silent.sum())
    return series


def _is_rounded_to(size: int, intervals: Floats) -> bool:
    return len(intervals) > _NEIGHBOURS and not (intervals % size).any()


def _in_outage(instants: Floats, starts: Floats, span: tuple[float, float]) -> np.ndarray:
    """Whether each time lies in a silence far too long for the traffic on both sides of it."""
    if len(instants) <= _NEIGHBOURS:
        return np.zeros(len(starts), bool)
    after = np.searchsorted(instants, starts)  # The first request after each time.
    last = len(instants) - 1
    begun = np.where(after > 0, instants[np.maximum(after - 1, 0)], span[0])
    ended = np.where(after <= last, instants[np.minimum(after, last)], span[1])
    neighbours_time = np.maximum(
        begun - instants[np.clip(after - 1 - _NEIGHBOURS, 0, last)],
        instants[np.minimum(after + _NEIGHBOURS, last)] - ended,
    )
    outage: np.ndarray = (ended - begun) * _NEIGHBOURS > _MISSED_REQUESTS * neighbours_time
    return outage
