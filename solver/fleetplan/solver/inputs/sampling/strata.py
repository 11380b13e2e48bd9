"""Picks a few of many draws, so that they cover the range more evenly than chance would.

The draws are halved by the period in which they differ most, each half is halved in turn, and the picks
alternate between the halves. Every draw is as likely as any other to be picked, so no mean is biased.
"""

from collections.abc import Iterator
from itertools import cycle, islice

import numpy as np

from fleetplan.solver.arrays import Floats, Ints, ratio
from fleetplan.solver.inputs.sampling.draws import Draws

_DRAW_AXIS = 0


def stratified(draws: Draws, count: int, seed: int) -> Draws:
    """So many of the draws. However many are taken from the front, those are spread evenly too."""
    picks = _alternating(_main_source(draws), np.arange(len(draws)), np.random.default_rng(seed))
    return draws.take(np.fromiter(islice(picks, count), dtype=np.int64))


def _main_source(draws: Draws) -> Floats:
    """[draw, period]: total demand as a share of its mean, or else the first other figure that varies.

    With one source, adding a spread of prices changes no pick, so two tests show what that spread adds.
    """
    sources = [draws.total_demand, *draws.factors.values(), *(risk.values[:, None] for risk in draws.steady)]
    paths = next((each for each in sources if np.ptp(each, axis=_DRAW_AXIS).any()), sources[0])
    return ratio(paths, np.abs(paths).mean(axis=_DRAW_AXIS), 0.0)


def _alternating(paths: Floats, among: Ints, random: np.random.Generator) -> Iterator[int]:
    """These draws, from each half by turns. A half is divided only when its turn comes."""
    left_over, rest = np.split(random.permutation(among), [len(among) % 2])
    if len(rest):
        widest = paths[rest].var(axis=_DRAW_AXIS).argmax()
        halves = np.split(rest[np.argsort(paths[rest, widest], kind="stable")], 2)
        random.shuffle(halves)
        turns = cycle([_alternating(paths, half, random) for half in halves])
        for _ in rest:
            yield next(next(turns))
    yield from left_over.tolist()
