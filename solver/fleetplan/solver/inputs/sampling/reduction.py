"""Reduces many futures to a few scenarios that keep their mean and their tails.

In each period, the futures are ranked and cut into slices, narrow at both ends. A scenario is the mean of
one slice. So each period's mean is kept exactly, and so is the mean of each tail that ends at a cut.
Clustering whole paths would narrow the first periods, and those are what a commitment has to serve.
"""

from collections.abc import Callable
from itertools import pairwise

import numpy as np

from fleetplan.solver.arrays import Floats, Ints
from fleetplan.solver.inputs.sampling.draws import Draws, gpus_per_demand

_ORDERS_TRIED = 300
_WEIGHT_OF_A_DELAYS_CHANCE, _WEIGHT_OF_PILING = 10, 0.25  # Against a correlation.


def slice_sizes(futures: int, scenarios: int) -> Ints:
    """They follow half a cosine wave. For three scenarios, that is the usual 25%, 50% and 25%."""
    steps = np.arange(scenarios + 1)
    cuts = np.rint((1 - np.cos(np.pi * steps / scenarios)) / 2 * futures).astype(np.int64)
    return np.asarray(np.diff(np.clip(cuts, steps, futures - steps[::-1])))


def reduce(draws: Draws, sizes: Ints, seed: int) -> Draws:
    """A scenario for each size, from the least demand to the most."""
    weights = np.array([gpus_per_demand(workload) for workload in draws.workloads])
    ranks = np.argsort(np.einsum("fwt,w->ft", draws.demand, weights), axis=0, kind="stable")
    demand = _means(np.take_along_axis(draws.demand, ranks[:, None], axis=0), sizes)
    dealer = _Dealer(sizes, seed, after_demand=bool(draws.workloads))
    factors = {}
    for name, paths in draws.factors.items():
        order = dealer.deal(lambda middles: 1 - float(dealer.shares @ _normal_scores(middles) ** 2))
        factors[name] = _means(np.sort(paths, axis=0), sizes[order])[np.argsort(order)]
    delays = [dealer.deal_delay(months) for months in draws.delays.T]
    return Draws(draws.workloads, demand, factors, np.reshape(delays, (-1, len(sizes))).T)


def middles_of(shares: Floats) -> Floats:
    """The share of all futures that lies below the middle of each slice."""
    return np.cumsum(shares) - shares / 2


def _normal_scores(shares: Floats) -> Floats:
    from scipy.special import ndtri  # It would slow every start.

    return np.asarray(ndtri(shares))


def _means(ranked: Floats, sizes: Ints) -> Floats:
    return np.array([ranked[first:end].mean(axis=0) for first, end in pairwise([0, *np.cumsum(sizes)])])


class _Dealer:
    """Deals the slices of prices, supply and delays to the scenarios, as in a Latin hypercube.

    These are independent of demand and of each other. Of many orders, it takes the one that best keeps that.
    """

    def __init__(self, sizes: Ints, seed: int, *, after_demand: bool) -> None:
        self.shares: Floats = sizes / sizes.sum()
        self._chance, self._after_demand = np.random.default_rng(seed), after_demand
        self._dealt = [_normal_scores(middles_of(self.shares))] if after_demand else []

    def deal(self, loss: Callable[[Floats], float]) -> Ints:
        """The scenarios from the lowest slice to the highest. `loss` takes the middle of each one's slice."""

        def fault(order: Ints) -> float:
            middles = self._middles(order)
            scores = _normal_scores(middles)
            # Every limit must hold in the scenario of most demand, so no other extreme is piled onto it.
            piled = _WEIGHT_OF_PILING * abs(scores[-1]) * self._after_demand
            return float(
                loss(middles) + piled + sum(abs(self.shares @ (scores * each)) for each in self._dealt)
            )

        tried = (self._chance.permutation(len(self.shares)) for _ in range(_ORDERS_TRIED))
        best = min([np.arange(len(self.shares)), *tried], key=fault)
        self._dealt.append(_normal_scores(self._middles(best)))
        return best

    def deal_delay(self, months: Floats) -> Floats:
        """A delay comes whole or not at all, in scenarios whose probability is as near its own as can be."""
        chance = np.mean(months > 0)
        order = self.deal(
            lambda middles: _WEIGHT_OF_A_DELAYS_CHANCE * abs(self.shares @ (middles > 1 - chance) - chance)
        )
        return np.asarray((self._middles(order) > 1 - chance) * months.max())

    def _middles(self, order: Ints) -> Floats:
        return middles_of(self.shares[order])[np.argsort(order)]
