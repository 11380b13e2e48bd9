"""Tells which integer lots fit together, without solving an LP."""

import numpy as np

from fleetplan.solver.arrays import Bools, Floats, Ints
from fleetplan.solver.matrix import Role
from fleetplan.solver.search.heuristic.reduction import Reduction
from fleetplan.solver.search.heuristic.running_totals import RunningTotals

_TOLERANCE = 1e-7


class PackingRows:
    """The rows that their own columns can only fill, such as a site's power or its rack positions.

    A lot may still *make room* in one by lowering a ceiling, as a retirement frees racks. The rows are the
    full matrix's, so ceilings are rounded up. Columns and values are the reduced one's.
    """

    def __init__(self, reduction: Reduction) -> None:
        self._reduction = reduction
        full = reduction.full
        others = full.role != Role.BINARY
        packing = (full.rows.minimum(0) @ others == 0) & (full.rows @ others > 0)
        terms = full.rows[packing] @ reduction.expand
        self.makes_room: Bools = (terms.minimum(0).sum(axis=0) < 0) & (reduction.reduced.role == Role.LOT)
        packing[packing] = terms.maximum(0) @ self.makes_room == 0  # The LP sees to the limits on those.
        self._rows = full.rows[packing]
        self._upper = full.row_upper[packing] + _TOLERANCE
        self._fills = (self._rows @ reduction.expand).T.tocsr()  # [reduced column, row]
        self._fills.data[:] = 1

    def emptiest(self, lower: Floats, upper: Floats) -> Floats:
        """The point within these bounds that leaves the most room."""
        return np.where(self.makes_room, upper, lower)

    def fit(self, emptiest: Floats, columns: Ints, wanted: Floats) -> Floats:
        """The wanted values, moved towards `emptiest` until they fit together, with all others there."""
        ends, makes_room = emptiest[columns], self.makes_room[columns]
        values = np.where(makes_room, np.minimum(wanted, ends), np.maximum(wanted, ends))
        while (over := self._violated(emptiest, columns, values)).any():
            movable = np.flatnonzero(values != ends)
            blamed = self._fills[columns[movable]][:, np.flatnonzero(over)].tocsc()
            first_in_each_row = blamed.indptr[:-1][np.diff(blamed.indptr) > 0]
            if not len(first_in_each_row):
                break
            moved = movable[np.unique(blamed.indices[first_in_each_row])]
            values[moved] += np.where(makes_room[moved], 1, -1)
        return values

    def round_down(self, x: Floats) -> Floats:
        """Rough decisions from an LP's solution: binaries at their nearer side, and lots that fit."""
        role = self._reduction.reduced.role
        rough = np.where((role == Role.BINARY) | (role == Role.CONSTANT), np.round(x), 0.0)
        totals = RunningTotals(self._reduction.hints.adds_to_last)
        rounded = totals.steps(np.floor(totals.of(x) + 1e-6))
        rough[self.makes_room] = rounded[self.makes_room]
        lots = np.flatnonzero((role == Role.LOT) & (rounded > 0) & ~self.makes_room)
        wanted = np.minimum(rounded, self._reduction.reduced.upper)[lots]
        is_full = self._upper - self._rows @ self._reduction.lift(rough) <= 2 * _TOLERANCE
        wanted[self._fills[lots] @ is_full > 0] = 0  # `fit` would take a step for each of these lots.
        rough[lots] = self.fit(rough, lots, wanted)
        return rough

    def _violated(self, emptiest: Floats, columns: Ints, values: Floats) -> Bools:
        x = emptiest.copy()
        x[columns] = values
        # Together, the lots that make room may seem to take a ceiling below 0.
        return np.asarray(self._rows @ np.maximum(self._reduction.lift(x), 0) > self._upper)
