"""Reduces many draws to a tree of scenarios that keeps their mean and most of their spread.

In each period of a stage, a node's draws are ranked and cut into slices, narrow at both ends. A branch is the
mean of one slice, and goes on with the draws that end the stage in it. So each period's mean is kept exactly.
Clustering whole paths would narrow the first periods, and those are what a commitment has to serve.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from fleetplan.solver.arrays import Floats, Ints
from fleetplan.solver.inputs.sampling.draws import Draws, SteadyRisk
from fleetplan.solver.inputs.sampling.stages import Stage, branches

_ORDERS_TRIED = 300
# What these count for beside a correlation: the error in a delay's chance, and an extreme at top demand.
_WEIGHT_OF_A_DELAYS_CHANCE, _WEIGHT_OF_PILING = 10, 0.25
_DRAW_AXIS = 0


class Turn(NamedTuple):
    """The branch that a scenario takes at one node."""

    branch: int  # From 0, for the least demand.
    among: int
    middle: float  # The share of the node's draws that has less demand than the middle of its slice.
    by_demand: bool  # Whether demand differs among the branches at all.


@dataclass(frozen=True, eq=False)
class Leaf:
    """One scenario of the tree."""

    turns: tuple[Turn, ...]
    probability: float
    figures: Draws  # It has one draw.


def slice_sizes(draws: int, slices: int) -> Ints:
    """The draws in each slice. They follow half a cosine wave, which for three is 25%, 50% and 25%."""
    steps = np.arange(slices + 1)
    cuts = np.rint((1 - np.cos(np.pi * steps / slices)) / 2 * draws).astype(np.int64)
    return np.asarray(np.diff(np.clip(cuts, steps, draws - steps[::-1])))


def reduce(draws: Draws, stages: Sequence[Stage], leaves: int, seed: int) -> list[Leaf]:
    """The leaves. At each branching, those of less demand come first."""
    root = Leaf((), 1.0, draws.take(np.zeros(1, dtype=np.int64)))
    return list(_grown(root, draws, stages, leaves, np.random.default_rng(seed)))


def _grown(
    node: Leaf, draws: Draws, stages: Sequence[Stage], leaves: int, random: np.random.Generator
) -> Iterator[Leaf]:
    """The leaves under a node, whose figures hold up to these stages. `draws` are those that reach it."""
    if not stages:
        yield node
        return
    shares = branches(min(leaves, len(draws)), stages)
    sizes = slice_sizes(len(draws), len(shares))
    span = slice(stages[0].periods.start, stages[0].periods.stop)
    by_demand = bool(np.ptp(draws.demand[..., span], axis=_DRAW_AXIS).any())
    hypercube = _LatinHypercube(sizes, random, after_demand=by_demand)
    figures = node.figures.take(np.zeros(len(sizes), dtype=np.int64))

    ranks = np.argsort(draws.total_demand[:, span], axis=_DRAW_AXIS, kind="stable")
    ranked = np.take_along_axis(draws.demand[..., span], ranks[:, None], axis=_DRAW_AXIS)
    figures.demand[..., span] = _means(ranked, sizes)
    demands = _slices(draws.demand[ranks[:, -1]], sizes)

    factors = {}
    for name, paths in draws.factors.items():
        order = hypercube.assign_spread()
        means = _means(np.sort(paths[:, span], axis=_DRAW_AXIS), sizes[order])
        figures.factors[name][order, span] = means
        by_last = paths[np.argsort(paths[:, span.stop - 1], kind="stable")]
        factors[name] = dict(zip(order.tolist(), _slices(by_last, sizes[order]), strict=True))
    for risk, own in zip(draws.steady, figures.steady, strict=True):
        if risk.shows in stages[0].periods:
            own.values[:] = hypercube.assign_steady(risk)

    for branch, share in enumerate(hypercube.shares.tolist()):
        turn = Turn(branch, len(sizes), _middles_of(hypercube.shares)[branch], by_demand)
        child = Leaf((*node.turns, turn), node.probability * share, figures.take(np.array([branch])))
        own_factors = {name: by_branch[branch] for name, by_branch in factors.items()}
        reaching = replace(draws, demand=demands[branch], factors=own_factors)
        yield from _grown(child, reaching, stages[1:], shares[branch], random)


def _middles_of(shares: Floats) -> Floats:
    """The share of all draws that lies below the middle of each slice."""
    return np.cumsum(shares) - shares / 2


def _normal_scores(shares: Floats) -> Floats:
    from scipy.special import ndtri  # Imported at the top, it would slow every start.

    return np.asarray(ndtri(shares))


def _slices(ranked: Floats, sizes: Ints) -> list[Floats]:
    return [ranked[first:end] for first, end in pairwise([0, *np.cumsum(sizes)])]


def _means(ranked: Floats, sizes: Ints) -> Floats:
    return np.array([part.mean(axis=_DRAW_AXIS) for part in _slices(ranked, sizes)])


class _LatinHypercube:
    """Assigns the slices of prices, supply, rates and delays to the branches of a node.

    These are independent of demand and of each other. Of many orders, it takes the one that best keeps that.
    """

    def __init__(self, sizes: Ints, random: np.random.Generator, *, after_demand: bool) -> None:
        self.shares: Floats = sizes / sizes.sum()
        self._random = random
        self._after_demand = after_demand
        self._assigned = [_normal_scores(_middles_of(self.shares))] if after_demand else []

    def assign_spread(self) -> Ints:
        """The branches from the lowest slice to the highest, in an order that keeps much of the spread."""
        return self._assign(lambda middles: 1 - float(self.shares @ _normal_scores(middles) ** 2))

    def assign_steady(self, risk: SteadyRisk) -> Floats:
        """Each branch's value. A delay comes in full, in branches whose probability is nearest its own."""
        if not risk.is_delay:
            order = self.assign_spread()
            cuts = np.rint(np.cumsum(self.shares[order]) * len(risk.values)).astype(np.int64)
            return np.asarray(_means(np.sort(risk.values), np.diff(cuts, prepend=0))[np.argsort(order)])
        chance = np.mean(risk.values > 0)
        order = self._assign(
            lambda middles: _WEIGHT_OF_A_DELAYS_CHANCE * abs(self.shares @ (middles > 1 - chance) - chance)
        )
        return np.where(self._middles(order) > 1 - chance, risk.values.max(), 0.0)

    def _assign(self, loss: Callable[[Floats], float]) -> Ints:
        """The best order of the branches. `loss` takes the middle of each one's slice."""

        def fault(order: Ints) -> float:
            middles = self._middles(order)
            scores = _normal_scores(middles)
            # Every limit must hold in the branch of most demand, so no other extreme is piled onto it.
            piled = _WEIGHT_OF_PILING * abs(scores[-1]) if self._after_demand else 0
            correlations = sum(abs(self.shares @ (scores * each)) for each in self._assigned)
            return float(loss(middles) + piled + correlations)

        count = len(self.shares)
        tried = dict.fromkeys(tuple(self._random.permutation(count)) for _ in range(_ORDERS_TRIED))
        best = min(map(np.array, tried), key=fault)
        self._assigned.append(_normal_scores(self._middles(best)))
        return best

    def _middles(self, order: Ints) -> Floats:
        return _middles_of(self.shares[order])[np.argsort(order)]
