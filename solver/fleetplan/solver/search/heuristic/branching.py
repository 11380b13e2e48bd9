"""Chooses among many ways to split a node by what each has done to the bound so far.

The money that hangs on a choice says little of that.
"""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from statistics import fmean
from typing import NamedTuple, TypeAlias

from fleetplan.solver.search.heuristic.lp import Basis, WarmLp

_MOST_PROBED = 6  # At one node.
_LEAST_GAIN, _MOST_GAIN = 1e-5, 0.03  # Shares of the bound.

Range: TypeAlias = tuple[float, float]
Limits: TypeAlias = Mapping[int, Range]  # By place in the LP, as `WarmLp.limit` counts them.
ANY: Range = (-math.inf, math.inf)


class Split(NamedTuple):
    """A place in the LP that is either at most `below`, or at least one more."""

    place: int
    below: int
    kind: int  # Splits of one kind are taken to do alike.
    doubts: tuple[float, float]  # How far the LP's solution is from each side.

    def side(self, side: int, limits: Limits) -> Range:
        lower, upper = limits.get(self.place, ANY)
        return (self.below + 1, upper) if side else (lower, self.below)


class Branching:
    def __init__(self, lp: WarmLp) -> None:
        self._lp = lp
        self._gains: defaultdict[tuple[int, int], list[float]] = defaultdict(list)  # By kind and side.
        self._mean_gains: dict[tuple[int, int], float] = {}

    def choose(self, splits: Sequence[Split], limits: Limits, basis: Basis, value: float) -> Split:
        """The split whose two sides promise most together. The first few of a new kind are tried out.

        `limits`, `basis` and `value` are those of the node, which the LP is in.
        """
        for split in [split for split in splits if (split.kind, 0) not in self._gains][:_MOST_PROBED]:
            for side in (0, 1):
                self._lp.start_from(basis)
                self._lp.limit(split.place, *split.side(side, limits))
                self.learn(split, side, value, self._lp.optimum(value + _MOST_GAIN * abs(value)))
            self._lp.limit(split.place, *limits.get(split.place, ANY))

        def promise(split: Split, side: int) -> float:
            return self._mean_gains.get((split.kind, side), 0) * split.doubts[side] + _LEAST_GAIN * abs(value)

        return max(splits, key=lambda split: promise(split, 0) * promise(split, 1))

    def learn(self, split: Split, side: int, before: float, after: float) -> None:
        """Note the LP's value before and after taking one side."""
        gains = self._gains[split.kind, side]
        gains.append(min(max(after - before, 0), _MOST_GAIN * abs(before)) / split.doubts[side])
        self._mean_gains[split.kind, side] = fmean(gains)
