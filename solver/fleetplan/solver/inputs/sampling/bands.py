"""Turns every way of stating a spread into one: a low, a middle and a high path."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

from fleetplan.schema.periods import Calendar
from fleetplan.solver.arrays import PERIOD, Floats, ratio
from fleetplan.v1 import DemandSpread, Problem, Workload

_HIGH = 0.9  # The share of draws below the high path, and above the low.
_DEVIATIONS_TO_HIGH = NormalDist().inv_cdf(_HIGH)
_LARGEST_LOG = 40  # Keeps the far tail of a vast spread finite.


@dataclass(frozen=True, eq=False)
class Band:
    """The 10th, 50th and 90th percentiles of a figure, by period."""

    low: Floats
    middle: Floats
    high: Floats

    def paths(self, shocks: Floats) -> Floats:
        """A path for each row of standard normal shocks, [draw, period].

        The error is a random walk that takes its steps as the band widens, so a surprise persists. It is
        lognormal on each side of the middle, or normal on a side that touches 0.
        """
        width = np.log(ratio(self.high, self.low, 10.0), where=self.high > 0, out=np.zeros(len(self.high)))
        variance = np.maximum.accumulate(width**2)
        walk = np.cumsum(shocks * np.sqrt(np.diff(variance, prepend=0)), axis=PERIOD)
        away = ratio(walk, np.sqrt(variance), 0.0) / _DEVIATIONS_TO_HIGH
        edge = np.where(away > 0, self.high, self.low)
        step = ratio(edge, self.middle, 0.0)
        logs = np.abs(away) * np.log(np.where(step > 0, step, 1))
        curved = self.middle * np.exp(np.minimum(logs, _LARGEST_LOG))
        return np.where(step > 0, curved, np.maximum(self.middle + np.abs(away) * (edge - self.middle), 0))


def whole_demand(problem: Problem, workload: Workload, calendar: Calendar) -> Floats:
    """The forecast of a workload, together with its parts before and after any change."""
    name = workload.continues or workload.id
    parts = [series(row.demand, calendar) for row in problem.workloads if name in (row.id, row.continues)]
    return np.asarray(np.sum(parts, axis=0))


def share_of_whole(workload: Workload, whole: Floats, calendar: Calendar) -> Floats:
    """A part's share of its workload's demand. Where none is forecast, the last shares go on."""
    own = series(workload.demand, calendar)
    shares = [float(not workload.continues)]
    for total, part in zip(whole.tolist(), own.tolist(), strict=True):
        shares.append(part / total if total else shares[-1])
    return np.array(shares[1:])


def demand_band(spread: DemandSpread, middle: Floats, calendar: Calendar) -> Band:
    if spread.low_demand:
        return Band(series(spread.low_demand, calendar), middle, series(spread.high_demand, calendar))
    if spread.low_factor:
        low, high = series(spread.low_factor, calendar), series(spread.high_factor, calendar)
    elif spread.history:
        high = high_factors(spread.history, calendar.periods)
        low = 1 / high
    else:
        share = spread.growth_spread / yearly_growth_factor(middle, calendar)
        low, high = (
            np.exp(np.clip(np.log1p(change) * _years(calendar), -_LARGEST_LOG, _LARGEST_LOG))
            for change in (-share, share)
        )
    return Band(middle * low, middle, middle * high)


def drifting_band(spread: float, calendar: Calendar) -> Band:
    """A factor that is known today, and within `spread` of 1 a year on."""
    power = np.sqrt(_years(calendar))
    return Band((1 - spread) ** power, np.ones(calendar.periods), (1 + spread) ** power)


def steady_band(spread: float) -> Band:
    """A factor that is unknown from the start, and never changes."""
    return Band(np.array([1 - spread]), np.ones(1), np.array([1 + spread]))


def yearly_growth_factor(forecast: Floats, calendar: Calendar) -> float:
    """The forecast's growth in a year, from its first period with any demand to the last."""
    periods = np.flatnonzero(forecast)
    if len(periods) < 2:
        return 1.0
    first, last = periods[[0, -1]]
    per_year = (np.log(forecast[last]) - np.log(forecast[first])) * 12 / ((last - first) * calendar.months)
    return float(np.exp(np.clip(per_year, -_LARGEST_LOG, _LARGEST_LOG)))


def series(values: Sequence[float], calendar: Calendar) -> Floats:
    return np.array(np.broadcast_to(np.array(values, dtype=float), calendar.periods))


def _years(calendar: Calendar) -> Floats:
    return np.arange(calendar.periods) * calendar.months / 12


def high_factors(history: Sequence[float], periods: int) -> Floats:
    """The high case h periods on, from the prediction interval of a random walk with drift.

    exp(t(n - 1) * s * sqrt(h + h^2 / n)), for n steps whose logarithms have the deviation s
    """
    from scipy.special import stdtrit  # Imported at the top, it would slow every start.

    steps = np.diff(np.log(history))
    ahead = np.arange(1, periods + 1)
    deviations = stdtrit(len(steps) - 1, _HIGH) * np.sqrt(ahead + ahead**2 / len(steps))
    return np.asarray(np.exp(np.minimum(deviations * steps.std(ddof=1), _LARGEST_LOG)))
