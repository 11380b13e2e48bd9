"""Improves a plan a few periods at a time, each window a small MIP around the plan and the LP's solution."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import cycle, islice
from typing import Any

import numpy as np

from fleetplan.solver.arrays import Floats
from fleetplan.solver.errors import SolverError
from fleetplan.solver.highs import QUICK
from fleetplan.solver.matrix import FEW_COUNTS, Hints, Matrix, Role
from fleetplan.solver.search.backends import highs
from fleetplan.solver.search.clock import Clock
from fleetplan.solver.search.heuristic.running_totals import RunningTotals
from fleetplan.solver.search.interface import Goal, Incumbent

# In periods: a narrow window, and a wide one. The narrow gains most of what the wide does, in far less time.
_WIDTHS, _WIDTHS_WITH_MANY_COUNTS = (3, 6), (1, 2)
_WIDE_AT_A_TIME = 2
_OPTIONS: dict[str, Any] = {**QUICK, "mip_max_nodes": 30}


class Polish:
    """It works in running totals, so a window leaves later periods alone. Each method gives better plans."""

    def __init__(self, matrix: Matrix, hints: Hints, clock: Clock) -> None:
        self._totals, self._clock = RunningTotals(hints.adds_to_last), clock
        self._matrix = self._totals.matrix(matrix)
        self._terms = abs(self._matrix.rows)
        counts = np.bincount(matrix.period[matrix.role == Role.COUNT], minlength=1)
        narrow, wide = _WIDTHS_WITH_MANY_COUNTS if counts.max() > FEW_COUNTS else _WIDTHS
        self._narrow = _windows(matrix.decision_periods, narrow)
        self._wide = cycle(_windows(matrix.decision_periods, wide))

    def all_over(self, plan: Floats, guide: Floats) -> Iterator[Floats]:
        """Once over the horizon, in narrow windows."""
        return self._improved(plan, guide, self._narrow)

    def in_depth(self, plan: Floats, guide: Floats) -> Iterator[Floats]:
        """In the next few wide windows."""
        return self._improved(plan, guide, list(islice(self._wide, _WIDE_AT_A_TIME)))

    def _improved(self, plan: Floats, guide: Floats, windows: list[range]) -> Iterator[Floats]:
        x, guide = self._totals.of(plan), self._totals.of(guide)
        for window in windows:
            if self._clock.expired():
                return
            found = self._best_in(window, x, guide)
            if self._matrix.cost @ found < self._matrix.cost @ x:
                x = found
                yield self._totals.steps(x)

    def _best_in(self, window: range, x: Floats, guide: Floats) -> Floats:
        """The window's lots may move by one. What follows from them is free, in the periods they reach."""
        matrix = self._matrix
        lots = (matrix.role == Role.LOT) & (np.maximum(x, guide) > 1e-6) & np.isin(matrix.period, window)
        if not lots.any():
            return x
        follows = np.isin(matrix.role, (Role.FLOW, Role.CEILING, Role.COUNT))
        reached = follows & ((self._terms @ lots) @ self._terms > 0)
        free = np.flatnonzero(lots | (follows & np.isin(matrix.period, matrix.period[reached])))
        lower = np.where(lots, np.maximum(np.minimum(x, np.floor(guide)) - 1, matrix.lower), matrix.lower)
        upper = np.where(lots, np.minimum(np.maximum(x, np.ceil(guide)) + 1, matrix.upper), matrix.upper)
        part = replace(matrix, lower=lower, upper=upper).restricted(x, free)
        best, found = Incumbent(part, lambda *_: None), x.copy()
        best.offer(x[free])
        with suppress(SolverError):  # The plan stands without this window.
            highs.solve(part, Goal(gap=1e-4), self._clock, best, **_OPTIONS)
        found[free] = best.x
        return found


def _windows(end: int, width: int) -> list[range]:
    """They overlap, and the last periods come first."""
    step = (width + 1) // 2
    return [range(last - width, last) for last in range(end, min(width - step, end - 1), -step)]
