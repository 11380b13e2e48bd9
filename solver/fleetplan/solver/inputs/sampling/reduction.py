"""Reduces many draws to a few scenarios that keep their mean and their tails.

In each period, the draws are ranked and cut into slices, narrow at both ends. A scenario is the mean of
one slice. So each period's mean is kept exactly, and so is the mean of each tail that ends at a cut.
Clustering whole paths would narrow the first periods, and those are what a commitment has to serve.
"""

from collections.abc import Callable
from itertools import pairwise

import numpy as np

from fleetplan.solver.arrays import Floats, Ints
from fleetplan.solver.inputs.sampling.draws import Draws, gpus_per_demand

_ORDERS_TRIED = 300
# What these count for beside a correlation: the error in a delay's chance, and an extreme at top demand.
_WEIGHT_OF_A_DELAYS_CHANCE, _WEIGHT_OF_PILING = 10, 0.25


def slice_sizes(draws: int, scenarios: int) -> Ints:
    """The draws in each slice. They follow half a cosine wave, which for three is 25%, 50% and 25%."""
    steps = np.arange(scenarios + 1)
    cuts = np.rint((1 - np.cos(np.pi * steps / scenarios)) / 2 * draws).astype(np.int64)
    return np.asarray(np.diff(np.clip(cuts, steps, draws - steps[::-1])))


def reduce(draws: Draws, sizes: Ints, seed: int) -> Draws:
    """A scenario for each size, from the least demand to the most."""
    weights = np.array([gpus_per_demand(workload) for workload in draws.workloads])
    ranks = np.argsort(np.einsum("fwt,w->ft", draws.demand, weights), axis=0, kind="stable")
    demand = _means(np.take_along_axis(draws.demand, ranks[:, None], axis=0), sizes)
    hypercube = _LatinHypercube(sizes, seed, after_demand=bool(draws.workloads))
    factors = {}
    for name, paths in draws.factors.items():
        order = hypercube.assign(lambda middles: 1 - float(hypercube.shares @ _normal_scores(middles) ** 2))
        factors[name] = _means(np.sort(paths, axis=0), sizes[order])[np.argsort(order)]
    delays = [hypercube.assign_delay(months) for months in draws.delays.T]
    return Draws(draws.workloads, demand, factors, np.reshape(delays, (-1, len(sizes))).T)


def middles_of(shares: Floats) -> Floats:
    """The share of all draws that lies below the middle of each slice."""
    return np.cumsum(shares) - shares / 2


def _normal_scores(shares: Floats) -> Floats:
    from scipy.special import ndtri  # Imported at the top, it would slow every start.

    return np.asarray(ndtri(shares))


def _means(ranked: Floats, sizes: Ints) -> Floats:
    return np.array([ranked[first:end].mean(axis=0) for first, end in pairwise([0, *np.cumsum(sizes)])])


class _LatinHypercube:
    """Assigns the slices of prices, supply and delays to the scenarios.

    These are independent of demand and of each other. Of many orders, it takes the one that best keeps that.
    """

    def __init__(self, sizes: Ints, seed: int, *, after_demand: bool) -> None:
        self.shares: Floats = sizes / sizes.sum()
        self._random = np.random.default_rng(seed)
        self._after_demand = after_demand
        self._assigned = [_normal_scores(middles_of(self.shares))] if after_demand else []

    def assign(self, loss: Callable[[Floats], float]) -> Ints:
        """The scenarios from the lowest slice to the highest. `loss` takes the middle of each one's slice."""

        def fault(order: Ints) -> float:
            middles = self._middles(order)
            scores = _normal_scores(middles)
            # Every limit must hold in the scenario of most demand, so no other extreme is piled onto it.
            piled = _WEIGHT_OF_PILING * abs(scores[-1]) if self._after_demand else 0
            correlations = sum(abs(self.shares @ (scores * each)) for each in self._assigned)
            return float(loss(middles) + piled + correlations)

        tried = (self._random.permutation(len(self.shares)) for _ in range(_ORDERS_TRIED))
        best = min([np.arange(len(self.shares)), *tried], key=fault)
        self._assigned.append(_normal_scores(self._middles(best)))
        return best

    def assign_delay(self, months: Floats) -> Floats:
        """Each scenario's delay. It comes in full, in scenarios whose probability is nearest its own."""
        chance = np.mean(months > 0)
        order = self.assign(
            lambda middles: _WEIGHT_OF_A_DELAYS_CHANCE * abs(self.shares @ (middles > 1 - chance) - chance)
        )
        return np.where(self._middles(order) > 1 - chance, months.max(), 0.0)

    def _middles(self, order: Ints) -> Floats:
        return middles_of(self.shares[order])[np.argsort(order)]
