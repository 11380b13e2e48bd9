"""How a node is split: the aggregates to branch on, and the pseudo-costs that choose among branches."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from statistics import fmean
from typing import NamedTuple, TypeAlias

import numpy as np
from scipy import sparse

from fleetplan.solver.arrays import Ints
from fleetplan.solver.matrix import Hints, Role
from fleetplan.solver.search.heuristic.lp import LpBasis, WarmLp, fractionality

_MOST_STRONG_BRANCHINGS = 6  # At one node.
_LEAST_GAIN, _MOST_GAIN = 1e-5, 0.03  # Shares of the bound.
_SIZE_RATIO = 3  # Lots within this ratio of each other count as one size.
_LEAST_FRACTION = 1e-3  # A smaller one may be only the solver's tolerance.
_LARGE_COUNT = 16  # The least size of a count to branch on. Smaller ones hardly move a bound.

Range: TypeAlias = tuple[float, float]
NodeBounds: TypeAlias = Mapping[int, Range]  # By the index of a column or row, as `WarmLp.narrow` takes it.
UNBOUNDED: Range = (-math.inf, math.inf)
DOWN, UP = 0, 1


class Branch(NamedTuple):
    """A disjunction: a column or row of the LP is either at most `below`, or at least one more."""

    variable: int
    below: int
    group: int  # Branches of one group share their pseudo-costs.
    distances: tuple[float, float]  # How far the LP's solution is from each side.

    def range_on(self, side: int, bounds: NodeBounds) -> Range:
        lower, upper = bounds.get(self.variable, UNBOUNDED)
        return (self.below + 1, upper) if side == UP else (lower, self.below)


class PseudoCosts:
    """What branching has gained in the bound so far. That is a better guide than the money at stake."""

    def __init__(self, lp: WarmLp) -> None:
        self._lp = lp
        self._gains: defaultdict[tuple[int, int], list[float]] = defaultdict(list)  # By group and side.
        self._means: dict[tuple[int, int], float] = {}

    def choose(self, branches: Sequence[Branch], bounds: NodeBounds, basis: LpBasis, value: float) -> Branch:
        """The branch with the largest product of expected gains, at the node that the LP is in.

        The first few from groups with no history are tried out, by strong branching.
        """
        untried = [branch for branch in branches if (branch.group, DOWN) not in self._gains]
        for branch in untried[:_MOST_STRONG_BRANCHINGS]:
            for side in (DOWN, UP):
                self._lp.start_from(basis)
                self._lp.narrow(branch.variable, *branch.range_on(side, bounds))
                self.learn(branch, side, value, self._lp.estimate(value + _MOST_GAIN * abs(value)))
            self._lp.narrow(branch.variable, *bounds.get(branch.variable, UNBOUNDED))

        def gain(branch: Branch, side: int) -> float:
            return self._means.get((branch.group, side), 0) * branch.distances[side] + _LEAST_GAIN * abs(
                value
            )

        return max(branches, key=lambda branch: gain(branch, DOWN) * gain(branch, UP))

    def learn(self, branch: Branch, side: int, before: float, after: float) -> None:
        """Record the LP's value before and after taking one side."""
        gains = self._gains[branch.group, side]
        gains.append(min(max(after - before, 0), _MOST_GAIN * abs(before)) / branch.distances[side])
        self._means[branch.group, side] = fmean(gains)


class Aggregates:
    """Sums of lots to branch on. They become rows of the LP one size of lot at a time, the largest first.

    To forbid one order a fraction of a rack only moves that fraction to another site, quote or period. An
    aggregate sums over all of those, so a branch on it lifts the bound.
    """

    def __init__(self, lp: WarmLp, hints: Hints) -> None:
        self._lp, self._hints = lp, hints
        self._waiting: list[sparse.csr_array] | None = None
        self._added: list[tuple[int, sparse.csr_array]] = []  # With the index of each size's first row.

    def branches(self) -> list[Branch]:
        """The branches on the largest size in the LP that has a fractional aggregate."""
        for first, rows in self._added:
            levels = rows @ self._lp.x
            parts = levels % 1
            distance = np.minimum(parts, 1 - parts)
            order = np.argsort(-distance, kind="stable")
            if fractional := order[distance[order] > _LEAST_FRACTION].tolist():
                return [
                    Branch(first + row, math.floor(levels[row]), first + row, (parts[row], 1 - parts[row]))
                    for row in fractional
                ]
        return []

    def fractionality(self) -> tuple[float, ...]:
        """For each size in the LP, how far its aggregates are from integers in all."""
        return tuple(round(float(fractionality(rows @ self._lp.x).sum()), 3) for _, rows in self._added)

    def add_next_size(self) -> bool:
        """Add the aggregates of one more size to the LP, and say whether there was one."""
        if self._waiting is None:
            self._waiting = self._by_size()
        if not self._waiting:
            return False
        rows = self._waiting.pop(0)
        self._added.append((sum(self._lp.matrix.rows.shape), rows))
        self._lp.add_rows(rows, np.full(rows.shape[0], np.inf))
        return True

    def _by_size(self) -> list[sparse.csr_array]:
        """The aggregates of each size. Large counts come second, each as an aggregate of its own."""
        role, lot_size, sums = self._lp.matrix.role, self._hints.lot_size, self._hints.aggregates
        sums = sums[(np.diff(sums.indptr) > 0) & (sums @ (role != Role.LOT) == 0)]
        groups = []
        if sums.shape[0]:
            sums = sums[_distinct(sums)]
            smallest = np.minimum.reduceat(lot_size[sums.indices], sums.indptr[:-1])
            rank = np.floor(np.log(smallest.max() / smallest) / math.log(_SIZE_RATIO))
            groups = [sums[rank == each] for each in np.unique(rank)]
        if (large := (role == Role.COUNT) & (lot_size >= _LARGE_COUNT)).any():
            groups.insert(1, sparse.eye_array(len(role), format="csr")[large])
        return groups


def _distinct(rows: sparse.csr_array) -> Ints:
    """The first of each set of equal rows. A product with irrational weights serves as a row's hash."""
    signature = rows @ np.sqrt(np.arange(2, rows.shape[1] + 2) * math.pi)
    return np.sort(np.unique(signature.round(9), return_index=True)[1])
