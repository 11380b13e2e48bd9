"""A smaller matrix with the same linear relaxation, and the way back from it."""

import numpy as np
from scipy import sparse

from fleetplan.solver.arrays import Bools, Floats, ceil
from fleetplan.solver.matrix import Hints, Matrix, Role
from fleetplan.solver.search.heuristic.counted import Counted

TOLERANCE = 1e-7
_FLOW_TOLERANCE = 1e-5  # A large LP leaves this much noise in its flows, which are solved for again.


class Reduction:
    """Ceilings that cost nothing give way to the amounts that they round up, and implied rows go.

    Any bound on `small` holds for `full`. A solution of `small` may overfill a row of `full` by a
    fraction of a ceiling, so it counts only once it is lifted and checked.
    """

    def __init__(self, full: Matrix, hints: Hints) -> None:
        self.full, self.full_hints = full, hints
        self.counted = counted = Counted(full, hints)
        # Those that size large counts stay, so that cuts can learn from them.
        free_ceiling = (full.role == Role.CEILING) & (full.cost == 0) & (counted.fine | ~counted.sizing)
        self.kept = np.flatnonzero(~free_ceiling)
        self._ceilings = np.flatnonzero(full.role == Role.CEILING)
        self._amounts = hints.amounts[self._ceilings]
        # [full column, small column]
        self.expand = (
            sparse.diags_array(free_ceiling * 1.0) @ hints.amounts + sparse.diags_array(~free_ceiling * 1.0)
        ).tocsr()[:, self.kept]
        rows = full.rows @ self.expand
        constant = full.role[self.kept] == Role.CONSTANT
        taken = rows @ constant
        rows.data[(np.abs(rows.data) < 1e-13) | constant[rows.indices]] = 0
        rows.eliminate_zeros()
        rows.sort_indices()
        self.hints = hints.of(self.kept)
        cost, lower, upper = (part[self.kept] for part in (full.cost, full.lower, full.upper))
        small = Matrix(
            rows,
            full.row_lower - taken,
            full.row_upper - taken,
            cost,
            lower,
            upper,
            full.role[self.kept],
            full.period[self.kept],
        )
        self.small = small.only_rows(~_implied(small))
        has_flows = abs(full.rows) @ (full.role == Role.FLOW) > 0
        self._most = full.row_upper + np.where(has_flows, _FLOW_TOLERANCE, TOLERANCE)

    def lift(self, x: Floats) -> Floats:
        lifted = np.zeros(len(self.full.cost))
        lifted[self.kept] = x
        lifted[self._ceilings] = ceil(self._amounts @ lifted)
        return lifted

    def overfilled(self, lifted: Floats) -> Bools:
        """The rows of `full` that a lifted solution passes."""
        return np.asarray(self.full.rows @ lifted > self._most)


def _implied(matrix: Matrix) -> Bools:
    """Rows that cannot be broken, or not unless the next row is. No column is ever negative.

    A limit that does not fall, on a holding that does not shrink, need be checked in its last period only.
    """
    growth = matrix.rows[1:] - matrix.rows[:-1]
    shrinks = np.zeros(len(matrix.row_upper), dtype=bool)
    shrinks[np.repeat(np.arange(growth.shape[0]), np.diff(growth.indptr))[growth.data < 0]] = True
    by_next = ~shrinks & (matrix.row_upper >= np.append(matrix.row_upper[1:], np.inf))
    most = matrix.rows.maximum(0) @ np.minimum(matrix.upper, 1e30)
    return np.asarray(np.isinf(matrix.row_lower) & (by_next | (most <= matrix.row_upper + 1e-12)))
