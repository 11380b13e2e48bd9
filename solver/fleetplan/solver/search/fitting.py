"""Solves a small packing problem by diving: integer counts that must cover some needs and fit some space.

The dive keeps a *margin* as large as it can, which is the share by which every need is more than met.
"""

from contextlib import suppress
from dataclasses import replace

import numpy as np
from scipy import sparse

from fleetplan.solver.arrays import Floats, Ints, row_of_each_term
from fleetplan.solver.matrix import Matrix, Role
from fleetplan.solver.search.clock import Clock
from fleetplan.solver.search.heuristic.lp import SimplexError, WarmLp, fractional

_TOLERANCE = 1e-7
_AMPLE_MARGIN = 0.04  # A margin beyond this share of a need does not help rounding.
# In each dive, the share of the margin that a batch of roundings must keep. The first is the quickest.
_MARGINS_KEPT = (0.25, 0.5, 0.75, 0.9)


def sizes_of(program: Matrix) -> Floats:
    """For each column, the most that one unit of it takes of any row."""
    sizes = np.zeros(len(program.cost))
    np.maximum.at(sizes, program.rows.indices, program.rows.data)
    return sizes


def fit_counts(program: Matrix, hint: Floats | None = None) -> Floats | None:
    """A solution, or None if a fixed amount of work finds none. It takes no heed of any clock.

    Costs only break ties. The counts of `hint` are tried if no dive finds any.
    """
    upper = _upper_bounds(program)
    useful = np.flatnonzero(upper > 0)
    x = np.zeros(len(upper))
    if (program.row_upper[abs(program.rows) @ (upper > 0) == 0] < -_TOLERANCE).any():
        return None
    if len(useful):
        small = _with_whole_spaces(replace(program, upper=upper).restricted(x, useful))
        if (found := _solve(small, None if hint is None else hint[useful])) is None:
            return None
        x[useful] = np.where(small.role == Role.COUNT, np.round(found), found)
    return x


def fits(program: Matrix, x: Floats) -> bool:
    """Whether x is a solution as it stands."""
    return bool((x <= program.upper).all() and (program.rows @ x <= program.row_upper + _TOLERANCE).all())


def fit_most_counts(program: Matrix) -> Floats:
    """Counts that fit their space, and fall short of every need by as small a share as a dive finds."""
    wide = _with_margin(_with_whole_spaces(replace(program, upper=_upper_bounds(program))))
    lp = WarmLp(replace(wide, lower=np.append(program.lower, -1)), Clock())
    with suppress(SimplexError):
        if lp.solve() < np.inf and _dive(lp, _MARGINS_KEPT[-1]):
            return np.where(program.role == Role.COUNT, np.round(lp.x[:-1]), 0)
    return np.zeros(len(program.cost))


def _solve(program: Matrix, hint: Floats | None) -> Floats | None:
    lp = WarmLp(_with_margin(program), Clock())
    counts = np.flatnonzero(program.role == Role.COUNT)
    with suppress(SimplexError):
        for kept in _MARGINS_KEPT:
            lp.bound_all(lp.matrix.lower, lp.matrix.upper)
            if lp.solve() == np.inf:
                return None
            if _dive(lp, kept):
                return lp.x[:-1]
        if hint is not None:
            lp.fix(counts, hint[counts])
            if lp.solve() < np.inf:
                return lp.x[:-1]
    return None


def _with_margin(program: Matrix) -> Matrix:
    """The program with the margin as its last column, which the objective rewards above all else."""
    needs = np.maximum(-program.row_upper, 0)
    ties = replace(program, cost=program.cost * 10 / (needs.sum() or 1))
    return ties.with_columns(sparse.csr_array(needs[:, None]), np.array([-1e4]), np.array([_AMPLE_MARGIN]))


def _with_whole_spaces(program: Matrix) -> Matrix:
    """The program with a row for each size of count in each packing row, rounded down.

    A space of 70 holds two counts of 24, and not 2.9. Where each size divides the next, the LP then knows
    exactly what fits.
    """
    row, column, size = _packing_terms(program)
    is_count = program.role == Role.COUNT
    room = np.maximum(program.row_upper[row], 0) / size
    cut = np.flatnonzero(is_count[column] & fractional(room))
    cut = cut[np.lexsort((size[cut], row[cut]))]
    cut = cut[(np.diff(row[cut], prepend=-1) > 0) | (np.diff(size[cut], prepend=0) > 0)]  # Each size once.
    rows = program.rows[row[cut]]
    spaces_taken = rows.data / np.repeat(size[cut], np.diff(rows.indptr))
    rows.data = np.floor(spaces_taken + _TOLERANCE) * is_count[rows.indices]
    rows.eliminate_zeros()
    return program.with_rows(rows, np.floor(room[cut]))


def _packing_terms(program: Matrix) -> tuple[Ints, Ints, Floats]:
    """The row, column and weight of each term in a packing row, which is one with no negative weight."""
    rows = program.rows
    row = row_of_each_term(rows)
    is_packing = (np.bincount(row, rows.data < 0) == 0)[row]
    return row[is_packing], rows.indices[is_packing], rows.data[is_packing]


def _upper_bounds(program: Matrix) -> Floats:
    """The most that each column could be if it had every packing row to itself."""
    row, column, size = _packing_terms(program)
    upper = program.upper.copy()
    np.minimum.at(upper, column, np.maximum(program.row_upper[row], 0) / size)
    return np.where(program.role == Role.COUNT, np.floor(upper + _TOLERANCE), upper)


def _dive(lp: WarmLp, kept: float) -> bool:
    """Round the largest counts first, since smaller ones can make up for them. False if that fails."""
    size = sizes_of(lp.matrix) * (lp.matrix.role == Role.COUNT)
    largest_first = reversed(np.unique(size[size > 0]))
    return all(_round(lp, np.flatnonzero(size == each), kept) for each in largest_first)


def _round(lp: WarmLp, columns: Ints, kept: float) -> bool:
    """Round all down or all up, if that keeps enough margin. Until it does, round one the better way."""
    upper = lp.upper[columns]
    while fractional(values := lp.x[columns]).any():
        down, up = np.floor(values + 1e-6), np.ceil(values - 1e-6)
        margin = lp.x[-1]
        for rounded in (down, up):
            lp.fix(columns, rounded)
            if lp.solve() < np.inf and lp.x[-1] >= margin - (1 - kept) * abs(margin):
                return True
        chosen = np.arange(len(columns)) == np.argmax((values - down) * (up > down))
        capped = np.where(chosen, down, upper)
        lp.bound(columns, down, capped)
        rounded_down = lp.optimum()
        lp.bound(columns, np.where(chosen, up, down), upper)
        if (rounded_up := lp.solve()) > rounded_down:
            upper = capped
            lp.bound(columns, down, upper)
            lp.solve()
        elif rounded_up == np.inf:
            return False
    lp.fix(columns, np.round(values))
    return True
