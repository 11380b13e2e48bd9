"""Solves a small program of counts that cost next to nothing, and only have to fit."""

from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from fleetplan.solver.arrays import Floats, Ints
from fleetplan.solver.errors import SolverError
from fleetplan.solver.highs import QUICK
from fleetplan.solver.matrix import Matrix, Role
from fleetplan.solver.search.backends import highs
from fleetplan.solver.search.fast.lp import LostError, WarmLp, fractional
from fleetplan.solver.search.watch import Best, Clock, Goal

_TOLERANCE = 1e-7
_OPTIONS: dict[str, Any] = {**QUICK, "mip_max_nodes": 50, "mip_feasibility_tolerance": 1e-8}


def sizes_of(program: Matrix) -> Floats:
    """[column]: the most that one of it takes of any row."""
    return np.asarray(program.rows.maximum(0).max(axis=0).toarray().ravel())


def fitted(program: Matrix) -> Floats | None:
    """A good solution, or None if a fixed amount of work finds none. It takes no heed of any clock."""
    upper = _upper_bounds(program)
    useful, x = np.flatnonzero(upper > 0), np.zeros(len(upper))
    if (program.row_upper[abs(program.rows) @ (upper > 0) == 0] < -_TOLERANCE).any():
        return None
    if not len(useful):
        return x
    small = replace(program, upper=upper).restricted(x, useful)
    lp, found = WarmLp(small, Clock()), None
    with suppress(LostError):
        if lp.solve() == np.inf:
            return None
        found = _dive(lp)
    if found is None:
        best = Best(small, lambda *_: None)
        with suppress(SolverError):
            highs.solve(small, Goal(gap=1), Clock(), best, **_OPTIONS)
        found = best.x
    if found is None:
        return None
    x[useful] = np.where(small.role == Role.COUNT, np.round(found), found)
    return x


def _upper_bounds(program: Matrix) -> Floats:
    """What each column can be with a row to itself, in rows that every column only fills."""
    packing = program.rows.minimum(0).sum(axis=1) == 0
    rows, upper = program.rows[packing].tocoo(), program.upper.copy()
    np.minimum.at(upper, rows.col, np.maximum(program.row_upper[packing][rows.row], 0) / rows.data)
    return np.where(program.role == Role.COUNT, np.floor(upper + _TOLERANCE), upper)


def _dive(lp: WarmLp) -> Floats | None:
    """The largest counts first, since smaller ones can make up for them."""
    size = sizes_of(lp.matrix) * (lp.matrix.role == Role.COUNT)
    for each in np.unique(size[size > 0])[::-1]:
        if not _round(lp, np.flatnonzero(size == each)):
            return None
    return lp.x


def _round(lp: WarmLp, columns: Ints) -> bool:
    """All down or all up, if that fits. Otherwise the nearest to its next whole number goes first."""
    upper = lp.upper[columns]
    while fractional(values := lp.x[columns]).any():
        down, up = np.floor(values + 1e-6), np.ceil(values - 1e-6)
        for whole in (down, up):
            lp.bound(columns, whole, whole)
            if lp.solve() < np.inf:
                return True
        nearest = np.arange(len(columns)) == np.argmax((values - down) * (up > down))
        lp.bound(columns, np.where(nearest, up, down), upper)
        if lp.solve() == np.inf:
            upper = np.where(nearest, down, upper)
            lp.bound(columns, down, upper)
            if lp.solve() == np.inf:
                return False
    lp.bound(columns, np.round(values), np.round(values))
    return True
