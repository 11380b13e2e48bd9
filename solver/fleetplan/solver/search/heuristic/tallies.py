"""Offers aggregates to branch on, those of the largest lots first.

To forbid one order a fraction of a rack only moves that fraction to another hall, quote or period. It
sums over all of those, so a branch on it lifts the bound.
"""

import math

import numpy as np
from scipy import sparse

from fleetplan.solver.arrays import Ints
from fleetplan.solver.matrix import Hints, Role
from fleetplan.solver.search.heuristic.branching import Split
from fleetplan.solver.search.heuristic.lp import WarmLp

_SIZE_RATIO = 3  # Lots within this ratio of each other are of one size.
_LEAST_FRACTION = 1e-3  # A smaller one may be only the solver's tolerance.
_LARGE_COUNT = 16  # The least lot_size of a count to branch on. Smaller ones hardly move a bound.


class Tallies:
    """Each size's aggregates become rows of the LP when they are first needed."""

    def __init__(self, lp: WarmLp, hints: Hints) -> None:
        self._lp, self._hints = lp, hints
        self._waiting: list[sparse.csr_array] | None = None
        self._added: list[tuple[int, sparse.csr_array]] = []  # With the place of each size's first row.

    def splits(self) -> list[Split]:
        """Of the largest size that has a fraction in the LP's solution, among the sizes in the LP."""
        for first, rows in self._added:
            levels = rows @ self._lp.x
            parts = levels % 1
            distance = np.minimum(parts, 1 - parts)
            order = np.argsort(-distance, kind="stable")
            if unsettled := order[distance[order] > _LEAST_FRACTION].tolist():
                return [
                    Split(first + n, math.floor(levels[n]), first + n, (parts[n], 1 - parts[n]))
                    for n in unsettled
                ]
        return []

    def doubt(self) -> tuple[float, ...]:
        """For each size in the LP, how far its solution is from whole aggregates."""
        levels = (rows @ self._lp.x for _, rows in self._added)
        return tuple(round(float(np.abs(each - np.round(each)).sum()), 3) for each in levels)

    def add_a_size(self) -> bool:
        """False if there is no other."""
        if self._waiting is None:
            self._waiting = self._by_size()
        if not self._waiting:
            return False
        rows = self._waiting.pop(0)
        self._added.append((sum(self._lp.matrix.rows.shape), rows))
        self._lp.add_rows(rows, np.full(rows.shape[0], np.inf))
        return True

    def _by_size(self) -> list[sparse.csr_array]:
        """Large counts come after the largest lots, each as a aggregate of its own."""
        role, lumps, aggregates = self._lp.matrix.role, self._hints.lot_size, self._hints.aggregates
        aggregates = aggregates[(np.diff(aggregates.indptr) > 0) & (aggregates @ (role != Role.LOT) == 0)]
        sizes = []
        if aggregates.shape[0]:
            aggregates = aggregates[_distinct(aggregates)]
            lot_size = np.minimum.reduceat(lumps[aggregates.indices], aggregates.indptr[:-1])
            size = np.floor(np.log(lot_size.max() / lot_size) / math.log(_SIZE_RATIO))
            sizes = [aggregates[size == each] for each in np.unique(size)]
        if (large := (role == Role.COUNT) & (lumps >= _LARGE_COUNT)).any():
            sizes.insert(1, sparse.eye_array(len(role), format="csr")[large])
        return sizes


def _distinct(rows: sparse.csr_array) -> Ints:
    """The first of each set of equal rows."""
    signature = rows @ np.sqrt(np.arange(2, rows.shape[1] + 2) * math.pi)
    return np.sort(np.unique(signature.round(9), return_index=True)[1])
