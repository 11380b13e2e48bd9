"""Improves a plan a few periods at a time, each window a small MIP around the plan and the LP's solution."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from fleetplan.solver.arrays import Floats
from fleetplan.solver.matrix import Matrix, Role
from fleetplan.solver.search.backends import highs
from fleetplan.solver.search.watch import Best, Clock, Goal

_WINDOW = 6  # Periods
_FEW_LOTS = 120  # With no more columns of lots in use, a last window takes in the whole horizon.
_OPTIONS: dict[str, Any] = {
    "mip_max_nodes": 30,
    "mip_allow_restart": False,
    "mip_detect_symmetry": False,
    "mip_pscost_minreliable": 0,
    "mip_heuristic_run_feasibility_jump": False,
    "mip_heuristic_run_root_reduced_cost": False,
}


def polished(matrix: Matrix, x: Floats, guide: Floats, clock: Clock) -> Iterator[Floats]:
    """The solution after each window, the last first. In running totals, a window leaves the rest alone."""
    lots, end = matrix.role == Role.LOT, int(matrix.period.max()) + 1
    windows = [(last - _WINDOW, last) for last in range(end, min(_WINDOW // 2, end - 1), -_WINDOW // 2)]
    if end > _WINDOW and np.count_nonzero(lots & (np.maximum(x, guide) > 1e-6)) <= _FEW_LOTS:
        windows.append((0, end))
    for first, last in windows:
        inside = (matrix.period >= first) & (matrix.period < last)
        used = np.maximum(x, guide) > 1e-6
        free = np.flatnonzero(np.isin(matrix.role, (Role.FLOW, Role.CEILING)) | (lots & inside & used))
        lower = np.where(lots, np.maximum(np.minimum(x, np.floor(guide)) - 1, matrix.lower), matrix.lower)
        upper = np.where(lots, np.minimum(np.maximum(x, np.ceil(guide)) + 1, matrix.upper), matrix.upper)
        window = replace(matrix, lower=lower, upper=upper).restricted(x, free)
        best = Best(window, lambda *_: None)
        best.offer(x[free])
        highs.solve(window, Goal(gap=1e-4), clock, best, **_OPTIONS)
        x = x.copy()
        x[free] = best.x
        yield x
