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
    """Of the logarithm of the rate, per second. The truth lies within `margin` of it, 19 times in 20."""

    value: float
    margin: float

    def over(self, seconds: float) -> tuple[float, float, float]:
        """The growth, with its lowest and highest."""
        low, middle, high = (
            math.expm1(min((self.value + side * self.margin) * seconds, 50)) for side in (-1, 0, 1)
        )
        return middle, low, high


def fit_slope(local: Floats, rates: Floats) -> Slope | None:
    """Takes the recorded windows. None if they are too few to tell a trend from the days of the week."""
    hours = (local % DAY // HOUR).astype(np.intp)
    usual = (np.bincount(hours, rates) / np.maximum(1, np.bincount(hours)))[hours]
    days, index = np.unique(local // DAY, return_inverse=True)
    seen, due = np.bincount(index, rates), np.bincount(index, usual)
    kept = (due >= np.median(due) / 2) & (seen > 0)
    if not kept.any():
        return None
    times, levels = days[kept] * DAY, np.log(seen[kept] / due[kept])
    effects = 1
    if len(days) > 1 and np.median(np.diff(days)) < 7:
        weekdays = np.unique(times // DAY % 7, return_inverse=True)[1]
        effects = int(weekdays.max()) + 1
    else:
        weekdays = np.zeros(len(times), np.intp)
    x, y = (
        each - (np.bincount(weekdays, each) / np.bincount(weekdays))[weekdays] for each in (times, levels)
    )
    if times[-1] - times[0] >= _WEEKLY_FROM:  # Over months, the swings that mislead last for weeks.
        weeks = np.unique((times - times[0]) // WEEK, return_inverse=True)[1]
        x, y = (np.bincount(weeks, each) / np.bincount(weeks) for each in (x, y))
        x, y, effects = x - x.mean(), y - y.mean(), 1
    return _regress(x, y, len(x) - effects - 1)


def _regress(x: Floats, y: Floats, freedom: int) -> Slope | None:
    """Least squares through centred points. Residuals that run in streaks count as fewer points."""
    if freedom < _LEAST_FREEDOM:
        return None
    from scipy.special import stdtrit  # It takes longer to load than most files take to read.

    slope = float(x @ y / (x @ x))
    residuals = y - slope * x
    scatter = float(residuals @ residuals)
    streak = float(residuals[1:] @ residuals[:-1]) / scatter if scatter else 0
    streak = min(max(streak + (2 + 4 * streak) / freedom, 0), 0.95)  # A short sample understates it.
    worth = (1 - streak) / (1 + streak)
    error = math.sqrt(scatter / freedom / float(x @ x) / worth)
    return Slope(slope, error * float(stdtrit(max(freedom * worth, 2), 0.975)))
