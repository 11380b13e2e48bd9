"""Means, percentiles and chances from a sample, each with its 95% confidence interval.

The intervals are those of independent draws. Stratified draws vary less, so they err on the wide side.
"""

import math
from dataclasses import dataclass

import numpy as np
from scipy.special import bdtr, betaincinv, stdtrit

from fleetplan.schema.chances import quantile
from fleetplan.solver.arrays import Bools, Floats
from fleetplan.v1 import Distribution, Sampled

_TAIL = 0.025


@dataclass(frozen=True, eq=False)
class Sample:
    """Weighted scenarios: an equally likely sample if `drawn`, and otherwise all that there are."""

    weights: Floats  # They sum to 1.
    drawn: bool

    def distribution(self, values: Floats, threshold: float = 0) -> Distribution:
        p50, p90, p99 = (self.percentile(values, share) for share in (0.5, 0.9, 0.99))
        return Distribution(
            mean=self.mean(values), p50=p50, p90=p90, p99=p99, probability=self.chance(values > threshold)
        )

    def quantile(self, values: Floats, share: float) -> float:
        """The value that this share of the futures do not pass.

        On average the k-th of n draws is above k / (n + 1) of all futures, so the 9th of 10 is only a P82.
        """
        if self.drawn:
            return float(np.quantile(values, share, method="weibull"))
        return quantile(values.tolist(), self.weights.tolist(), share)

    def percentile(self, values: Floats, share: float) -> Sampled:
        """A quantile, with an interval between two of the values that holds whatever their distribution."""
        found = Sampled(value=self.quantile(values, share))
        if self.drawn:
            ranked = np.sort(values)
            above = bdtr(np.arange(len(ranked)), len(ranked), share)  # The chance that each is too high.
            if (lows := ranked[above <= _TAIL]).size:
                found.low = lows[-1]
            if (highs := ranked[above >= 1 - _TAIL]).size:
                found.high = highs[0]
        return found

    def mean(self, values: Floats) -> Sampled:
        found = Sampled(value=float(self.weights @ values))
        if self.drawn and len(values) > 1:
            error = stdtrit(len(values) - 1, 1 - _TAIL) * values.std(ddof=1) / math.sqrt(len(values))
            found.low, found.high = found.value - error, found.value + error
            if values.min() >= 0:
                found.low = max(found.low, 0)
        return found

    def chance(self, happens: Bools) -> Sampled:
        """A chance, with Clopper and Pearson's interval, so that none seen is not taken for no chance."""
        found = Sampled(value=min(math.fsum(self.weights[happens]), 1))
        if self.drawn:
            yes, no = int(happens.sum()), int((~happens).sum())
            found.low = float(betaincinv(yes, no + 1, _TAIL)) if yes else 0
            found.high = float(betaincinv(yes + 1, no, 1 - _TAIL)) if no else 1
        return found
