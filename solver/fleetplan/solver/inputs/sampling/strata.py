"""Picks a few of many draws, so that they cover the range more evenly than chance would.

The draws are halved by the figure in which they differ most, each half is halved in turn, and the picks
alternate between the halves. Every draw is as likely as any other to be picked, so no estimate is biased.
"""

from collections.abc import Iterator
from itertools import islice

import numpy as np

from fleetplan.solver.arrays import Floats, Ints, ratio
from fleetplan.solver.inputs.sampling.draws import Draws

_WEIGHT_OF_DEMAND = 2  # Beside each other source of chance. It usually decides most of the cost.
_DRAW_AXIS = 0


def stratified(draws: Draws, count: int, seed: int) -> Draws:
    """So many of the draws. However many are taken from the front, those are spread evenly too."""
    picks = _alternating(_figures(draws), np.arange(len(draws)), np.random.default_rng(seed))
    return draws.take(np.fromiter(islice(picks, count), dtype=np.int64))


def _figures(draws: Draws) -> Floats:
    """[draw, figure]: total demand and each factor by period, and each steady risk."""
    total = draws.total_demand
    demand = _scaled(ratio(total, total.mean(axis=_DRAW_AXIS), 0.0))
    others = [*draws.factors.values(), *(risk.values[:, None] for risk in draws.steady)]
    return np.hstack([_WEIGHT_OF_DEMAND * demand, *map(_scaled, others)])


def _scaled(paths: Floats) -> Floats:
    """The paths, with a deviation of 1 in the period in which they differ most."""
    return paths / (round(float(paths.std(axis=_DRAW_AXIS).max()), 9) or 1)


def _alternating(figures: Floats, among: Ints, random: np.random.Generator) -> Iterator[int]:
    """These draws, from each half by turns. If their number is odd, a random one is kept for last."""
    odd, even = np.split(random.permutation(among), [len(among) % 2])
    if len(even):
        widest = figures[even].var(axis=_DRAW_AXIS).argmax()
        halves = np.split(even[np.argsort(figures[even, widest], kind="stable")], 2)
        random.shuffle(halves)
        for pair in zip(*(_alternating(figures, half, random) for half in halves), strict=True):
            yield from pair
    yield from odd.tolist()
