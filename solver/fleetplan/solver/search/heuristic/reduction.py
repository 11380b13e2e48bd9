"""Presolve: a smaller matrix with the same linear relaxation, and the way back to the full one."""

import numpy as np
from scipy import sparse

from fleetplan.solver.arrays import Bools, Floats, ceil, row_of_each_term
from fleetplan.solver.matrix import Hints, Matrix, Role

_TOLERANCE = 1e-7
_FLOW_TOLERANCE = 1e-5  # A large LP leaves this much noise in its flows, which are solved for again.


class Reduction:
    """A matrix without its implied rows, in which ceilings that cost nothing give way to their amounts.

    Any bound on `reduced` holds for `full`. A solution of `reduced` may break a row of `full` by a
    fraction of a ceiling, so it counts only once it is lifted and checked.
    """

    def __init__(self, full: Matrix, hints: Hints) -> None:
        self.full, self.full_hints = full, hints
        terms = abs(full.rows)
        counts = full.role == Role.COUNT
        ceilings = full.role == Role.CEILING
        # The rows that hold a count, and the ceilings in them, which only say how many counts fit.
        self.count_rows: Bools = terms @ counts > 0
        self.count_ceilings: Bools = ceilings & (self.count_rows @ terms > 0)
        # The counts that are smaller than any lot, with their ceilings. They hardly move a bound.
        small = counts & (hints.lot_size < hints.lot_size[full.role == Role.LOT].min(initial=np.inf))
        self.small_counts: Bools = small | (self.count_ceilings & ((terms @ small) @ terms > 0))
        most = full.row_upper + np.where(terms @ (full.role == Role.FLOW) > 0, _FLOW_TOLERANCE, _TOLERANCE)
        self._most, self._ceilings = most, np.flatnonzero(ceilings)
        self._amounts = hints.amounts[self._ceilings]
        del terms  # It is as large as the matrix.

        # The ceilings of large counts stay, so that cuts can learn from them.
        dropped = ceilings & (full.cost == 0) & (self.small_counts | ~self.count_ceilings)
        self.kept = kept = np.flatnonzero(~dropped)
        self.hints = hints.of(kept)
        substitution = sparse.diags_array(dropped * 1.0) @ hints.amounts + sparse.diags_array(~dropped * 1.0)
        self.expand = substitution.tocsr()[:, kept]  # [full column, reduced column]
        rows = full.rows @ self.expand
        constant = full.role[kept] == Role.CONSTANT
        taken = rows @ constant
        rows.data[(np.abs(rows.data) < 1e-13) | constant[rows.indices]] = 0
        rows.eliminate_zeros()
        rows.sort_indices()
        columns = {name: getattr(full, name)[kept] for name in ("cost", "lower", "upper", "role", "period")}
        reduced = Matrix(rows, full.row_lower - taken, full.row_upper - taken, **columns)
        self.reduced = reduced.only_rows(~_implied(reduced))

    def lift(self, x: Floats) -> Floats:
        """A point of the reduced matrix in the full one's columns, with every ceiling rounded up."""
        lifted = np.zeros(len(self.full.cost))
        lifted[self.kept] = x
        lifted[self._ceilings] = ceil(self._amounts @ lifted)
        return lifted

    def violated(self, lifted: Floats) -> Bools:
        """The rows of the full matrix that a lifted point breaks."""
        return np.asarray(self.full.rows @ lifted > self._most)


def _implied(matrix: Matrix) -> Bools:
    """Rows that cannot be broken, or not unless the next row is. No column is ever negative.

    A limit that does not fall, on a holding that does not shrink, need be checked in its last period only.
    """
    growth = matrix.rows[1:] - matrix.rows[:-1]
    shrinks = np.zeros(len(matrix.row_upper), dtype=bool)
    shrinks[row_of_each_term(growth)[growth.data < 0]] = True
    by_next = ~shrinks & (matrix.row_upper >= np.append(matrix.row_upper[1:], np.inf))
    most = matrix.rows.maximum(0) @ np.minimum(matrix.upper, 1e30)
    return np.asarray(np.isinf(matrix.row_lower) & (by_next | (most <= matrix.row_upper + 1e-12)))
