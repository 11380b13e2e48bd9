"""Large neighbourhood searches: small MIPs around known solutions, as in RINS and solution polishing."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import cycle, islice

import numpy as np

from fleetplan.solver.arrays import Floats, ceil, floor
from fleetplan.solver.errors import SolverError
from fleetplan.solver.highs import SUB_MIP
from fleetplan.solver.matrix import FEW_COUNTS, Hints, Matrix, Role
from fleetplan.solver.search.backends import highs
from fleetplan.solver.search.clock import Clock
from fleetplan.solver.search.heuristic.reduction import Reduction
from fleetplan.solver.search.heuristic.running_totals import RunningTotals
from fleetplan.solver.search.interface import Ending, Goal, Incumbent

_LOTS_BELOW = 3  # How far under both solutions the second try of `search_between` may go.
# The periods in a narrow window and in a wide one. The narrow gains most of what the wide does, far sooner.
_WIDTHS, _WIDTHS_WITH_MANY_COUNTS = (3, 6), (1, 2)
_WIDE_AT_A_TIME = 2


def search_between(reduction: Reduction, one: Floats, other: Floats, clock: Clock) -> Floats | None:
    """Integer lots whose running totals lie between those of two solutions with the same binaries.

    A dive rounds a stage at a time, so it fails on rows that need one lot rounded up and a later one down.
    All three solutions are of the reduced matrix.
    """
    totals = RunningTotals(reduction.full_hints.adds_to_last)
    matrix = totals.restate(reduction.full)
    ends = [totals.of(reduction.lift(x)) for x in (one, other)]
    decided = np.isin(matrix.role, (Role.BINARY, Role.LOT))
    lower = np.where(decided, np.maximum(floor(np.minimum(*ends) + 1e-6), matrix.lower), matrix.lower)
    upper = np.where(decided, np.minimum(ceil(np.maximum(*ends) - 1e-6), matrix.upper), matrix.upper)
    role = np.where((matrix.role == Role.COUNT) | reduction.count_ceilings, Role.FLOW, matrix.role)
    # Even rounded down, the LP's lots may not fit once their ceilings are rounded up. Then they may go lower.
    for below in (0, _LOTS_BELOW):
        least = np.maximum(lower - np.where(matrix.role == Role.LOT, below, 0), matrix.lower)
        program = replace(matrix, lower=least, upper=upper, role=role)
        found = Incumbent(program)
        with suppress(SolverError):
            if (
                highs.solve(program, Goal(4e-3), clock, found, **SUB_MIP, mip_max_nodes=1)
                != Ending.INFEASIBLE
            ):
                return None if found.x is None else totals.steps(found.x)[reduction.kept]
    return None


class Polisher:
    """Improves a solution a window of periods at a time, guided by an LP's solution.

    It works in running totals, so a window leaves later periods alone.
    """

    def __init__(self, matrix: Matrix, hints: Hints, clock: Clock) -> None:
        self._clock = clock
        self._totals = RunningTotals(hints.adds_to_last)
        self._matrix = self._totals.restate(matrix)
        self._terms = abs(self._matrix.rows)
        counts = np.bincount(matrix.period[matrix.role == Role.COUNT], minlength=1)
        narrow, wide = _WIDTHS_WITH_MANY_COUNTS if counts.max() > FEW_COUNTS else _WIDTHS
        self._narrow = _windows(matrix.decision_periods, narrow)
        self._wide = cycle(_windows(matrix.decision_periods, wide))

    def narrow_pass(self, solution: Floats, guide: Floats) -> Iterator[Floats]:
        """Ever better solutions, from one pass over the horizon in narrow windows."""
        return self._improve(solution, guide, self._narrow)

    def wide_step(self, solution: Floats, guide: Floats) -> Iterator[Floats]:
        """Ever better solutions, from the next few wide windows."""
        return self._improve(solution, guide, list(islice(self._wide, _WIDE_AT_A_TIME)))

    def _improve(self, solution: Floats, guide: Floats, windows: Iterable[range]) -> Iterator[Floats]:
        x, guide = self._totals.of(solution), self._totals.of(guide)
        for window in windows:
            if self._clock.expired():
                return
            found = self._best_in(window, x, guide)
            if self._matrix.cost @ found < self._matrix.cost @ x:
                x = found
                yield self._totals.steps(x)

    def _best_in(self, window: range, x: Floats, guide: Floats) -> Floats:
        """The best solution whose lots differ only in the window, and by at most one from x or the guide."""
        matrix = self._matrix
        lots = (matrix.role == Role.LOT) & (np.maximum(x, guide) > 1e-6) & np.isin(matrix.period, window)
        if not lots.any():
            return x
        # What follows from the lots is free too, in each period that they reach.
        follows = np.isin(matrix.role, (Role.FLOW, Role.CEILING, Role.COUNT))
        reached = follows & ((self._terms @ lots) @ self._terms > 0)
        free = np.flatnonzero(lots | (follows & np.isin(matrix.period, matrix.period[reached])))
        lower = np.where(lots, np.maximum(np.minimum(x, np.floor(guide)) - 1, matrix.lower), matrix.lower)
        upper = np.where(lots, np.minimum(np.maximum(x, np.ceil(guide)) + 1, matrix.upper), matrix.upper)
        part = replace(matrix, lower=lower, upper=upper).restricted(x, free)
        found = x.copy()
        found[free] = highs.solve_sub_mip(part, 1e-4, self._clock, start=x[free], mip_max_nodes=30)
        return found


def _windows(end: int, width: int) -> list[range]:
    """Overlapping windows that cover the periods before `end`, the last periods first."""
    step = (width + 1) // 2
    return [range(last - width, last) for last in range(end, min(width - step, end - 1), -step)]
