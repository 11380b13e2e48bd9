"""Sets the thresholds between the branches of a node, so that whatever is seen fits just one branch.

The branches are parted in two, and then each side again. A delay parts them first. After that it is the
threshold that best tells those that spend little from those that spend much, so that a branch names only the
figures that matter.
"""

import math
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from fleetplan.solver.arrays import Bools, Floats
from fleetplan.v1 import Condition, Signal

YES_OR_NO = (Signal.SIGNAL_DELIVERY, Signal.SIGNAL_OPENING)
# Which way spending should go as a figure rises. Among a few branches it may go the other way by chance.
_EFFECT = {Signal.SIGNAL_DEMAND: 1, Signal.SIGNAL_PEAK_DEMAND: 1, Signal.SIGNAL_RATE: -1}


class Figure(NamedTuple):
    """A figure that is not the same in all branches of a node."""

    seen: Condition  # Which figure it is, and when.
    values: Floats  # [branch]
    has_shown: Bools  # [branch]


class _Split(NamedTuple):
    """A threshold, and the branches on each side of it."""

    place: int  # Of its figure, among those that are watched.
    threshold: float
    is_low: Bools
    is_high: Bools


def conditions_of(watched: Sequence[Figure], spent: Floats) -> list[list[Condition]]:
    """Each branch's conditions, in the order of the figures."""
    every = np.ones(len(spent), dtype=bool)
    over_all = np.zeros(len(watched))  # How well each figure parts all branches. That settles a tie.
    for split in _splits(watched, every):
        over_all[split.place] = max(over_all[split.place], abs(_rise(spent, split)))

    def merit(split: _Split) -> tuple[bool, bool, float, float]:
        signal, rise = watched[split.place].seen.signal, _rise(spent, split)
        makes_sense = rise * _EFFECT.get(signal, 0) >= 0
        return signal in YES_OR_NO, makes_sense, abs(rise), over_all[split.place]

    by_place: list[dict[int, Condition]] = [{} for _ in spent]
    to_part = [every]
    while to_part:
        if best := max(_splits(watched, to_part.pop()), key=merit, default=None):
            for is_on_side, end in ((best.is_low, "up_to"), (best.is_high, "above")):
                for branch in np.flatnonzero(is_on_side).tolist():
                    condition = by_place[branch].setdefault(
                        best.place, _unbounded(watched[best.place], branch)
                    )
                    setattr(condition, end, best.threshold)
                to_part.append(is_on_side)
    return [[own[place] for place in sorted(own)] for own in by_place]


def _splits(watched: Sequence[Figure], is_among: Bools) -> Iterator[_Split]:
    """Each way to part some branches in two, by a figure that has shown in all of them."""
    for place, (_, values, has_shown) in enumerate(watched):
        if has_shown[is_among].all():
            for low, high in pairwise(np.unique(values[is_among]).tolist()):
                yield _Split(
                    place, _between(low, high), is_among & (values <= low), is_among & (values > low)
                )


def _rise(spent: Floats, split: _Split) -> float:
    """How much more is spent on a split's high side. An even split counts for more, as in a variance."""
    low, high = spent[split.is_low], spent[split.is_high]
    return round(float((high.mean() - low.mean()) * math.sqrt(len(low) * len(high))), 2)


def _unbounded(figure: Figure, branch: int) -> Condition:
    condition = Condition()
    condition.CopyFrom(figure.seen)
    if math.isfinite(own := float(figure.values[branch])):
        condition.value = own
    return condition


def _between(low: float, high: float) -> float:
    """A round number near the middle, with as few digits as keep it within a tenth of the way from there."""
    if math.isinf(high):
        return low
    middle = (low + high) / 2
    rounded = (float(f"{middle:.{digits}g}") for digits in range(1, 18))
    return next(each for each in rounded if abs(each - middle) <= (high - low) / 10)
