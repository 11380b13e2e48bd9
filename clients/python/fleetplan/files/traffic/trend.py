"""How fast traffic grows, and how well that is known.

    log(level of a day) = its weekday's effect + slope * time + noise

A day's level is its traffic over what is usual in the hours that were recorded, so gaps do not tilt it.
"""

import math
from dataclasses import dataclass

import numpy as np

from fleetplan.files.traffic.clock import Floats
from fleetplan.files.traffic.options import DAY, HOUR, WEEK

YEAR = 365.25 * DAY
_LEAST_FREEDOM = 3
_WEEKLY_FROM = 8 * WEEK


@dataclass(frozen=True)
class Slope:
    """The slope of the rate's logarithm, per second. Its 95% interval is `margin` to either side."""

    value: float
    margin: float

    def over(self, seconds: float) -> tuple[float, ...]:
        """The growth in this time, and the low and the high end of its interval."""
        slopes = (self.value, self.value - self.margin, self.value + self.margin)
        return tuple(math.expm1(min(slope * seconds, 50)) for slope in slopes)


def fit_slope(local: Floats, rates: Floats) -> Slope | None:
    """The trend of the recorded windows, or None if they are too few to tell it from the weekdays."""
    hours = (local % DAY // HOUR).astype(np.intp)
    usual = (np.bincount(hours, rates) / np.maximum(1, np.bincount(hours)))[hours]
    days, index = np.unique(local // DAY, return_inverse=True)
    seen, expected = np.bincount(index, rates), np.bincount(index, usual)
    kept = (expected >= np.median(expected) / 2) & (seen > 0)
    if not kept.any():
        return None
    times, levels = days[kept] * DAY, np.log(seen[kept] / expected[kept])
    effects = 1
    if len(days) > 1 and np.median(np.diff(days)) < 7:
        weekdays = np.unique(times // DAY % 7, return_inverse=True)[1]
        effects = int(weekdays.max()) + 1
    else:
        weekdays = np.zeros(len(times), np.intp)
    x = times - _means_by(weekdays, times)[weekdays]
    y = levels - _means_by(weekdays, levels)[weekdays]
    if times[-1] - times[0] >= _WEEKLY_FROM:  # Over months, the swings that mislead last for weeks.
        weeks = np.unique((times - times[0]) // WEEK, return_inverse=True)[1]
        x, y = _means_by(weeks, x), _means_by(weeks, y)
        x, y, effects = x - x.mean(), y - y.mean(), 1
    return _regress(x, y, len(x) - effects - 1)


def _means_by(groups: np.ndarray, values: Floats) -> np.ndarray:
    return np.bincount(groups, values) / np.bincount(groups)


def _regress(x: Floats, y: Floats, freedom: int) -> Slope | None:
    """Fits least squares through centred points. Autocorrelated residuals count as fewer points."""
    if freedom < _LEAST_FREEDOM:
        return None
    from scipy.special import stdtrit  # It takes longer to load than most files take to read.

    slope = float(x @ y / (x @ x))
    residuals = y - slope * x
    squares = float(residuals @ residuals)
    # The autocorrelation of the residuals at a lag of one.
    lag_one = float(residuals[1:] @ residuals[:-1]) / squares if squares else 0
    lag_one = min(max(lag_one + (2 + 4 * lag_one) / freedom, 0), 0.95)  # A short sample understates it.
    effective_share = (1 - lag_one) / (1 + lag_one)
    error = math.sqrt(squares / freedom / float(x @ x) / effective_share)
    return Slope(slope, error * float(stdtrit(max(freedom * effective_share, 2), 0.975)))
