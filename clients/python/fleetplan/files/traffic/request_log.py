"""Counts the requests of a log into windows."""

import numpy as np

from fleetplan.files.reading import FileError
from fleetplan.files.traffic.clock import Floats, PlanClock
from fleetplan.files.traffic.options import DAY, HOUR, MINUTE, ProfileOptions
from fleetplan.files.traffic.series import RateSeries, checked_windows, duration

_NEIGHBOURS = 20
_MISSED_REQUESTS = 30  # A silence in which this many were due is an outage, even in a long log.


def from_log(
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
