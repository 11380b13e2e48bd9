"""Says, without solving anything, how many lots still fit the rows that more lots can only fill."""

import numpy as np

from fleetplan.solver.arrays import Bools, Floats, Ints
from fleetplan.solver.matrix import Role
from fleetplan.solver.search.heuristic.reduce import TOLERANCE, Reduction
from fleetplan.solver.search.heuristic.running_totals import RunningTotals


class Room:
    """It reads the full matrix, so whole ceilings count. Columns and values are those of the small one."""

    def __init__(self, reduction: Reduction) -> None:
        full, self._reduction = reduction.full, reduction
        packing = (full.rows.minimum(0) @ (full.role != Role.BINARY) == 0) & (
            full.rows @ (full.role != Role.BINARY) > 0
        )
        self._rows, self._upper = full.rows[packing], full.row_upper[packing] + TOLERANCE
        self._reach = (self._rows @ reduction.expand).T.tocsr()  # [small column, row]
        self._reach.data[:] = 1

    def _overfilled(self, floor: Floats, columns: Ints, values: Floats) -> Bools:
        x = floor.copy()
        x[columns] = values
        return np.asarray(self._rows @ self._reduction.lift(x) > self._upper)

    def fit(self, floor: Floats, columns: Ints, wanted: Floats) -> Floats:
        """The wanted values, lowered until they fit together, with the other columns at `floor`."""
        values = np.maximum(wanted, floor[columns])
        while (over := self._overfilled(floor, columns, values)).any():
            raised = np.flatnonzero(values > floor[columns])
            blamed = self._reach[columns[raised]][:, np.flatnonzero(over)].tocsc()
            starts = blamed.indptr[:-1][np.diff(blamed.indptr) > 0]
            if not len(starts):
                break
            values[raised[np.unique(blamed.indices[starts])]] -= 1
        return values

    def floor(self, x: Floats) -> Floats:
        """A rough plan from fractions: gates at the nearer side, and lots rounded down to fit."""
        role = self._reduction.small.role
        plan = np.where((role == Role.BINARY) | (role == Role.CONSTANT), np.round(x), 0.0)
        totals = RunningTotals(self._reduction.hints.adds_to_last)
        rounded = totals.steps(np.floor(totals.of(x) + 1e-6))
        lots = np.flatnonzero((role == Role.LOT) & (rounded > 0))
        wanted = np.minimum(rounded, self._reduction.small.upper)[lots]
        shut = self._upper - self._rows @ self._reduction.lift(plan) <= 2 * TOLERANCE
        wanted[self._reach[lots] @ shut > 0] = 0  # At once, where `fit` would take a step for each lot.
        plan[lots] = self.fit(plan, lots, wanted)
        return plan
