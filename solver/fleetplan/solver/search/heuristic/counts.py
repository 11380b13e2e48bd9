"""Makes a plan's counts whole, a period at a time, by adding lots until rounding is easy.

Fitting counts into lots that only just hold their fractions is a hard puzzle. With room for one more count
in each row it is a trivial one, and polishing takes most of that room back.
"""

from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from fleetplan.solver.arrays import Bools, Floats, ceil, ratio
from fleetplan.solver.errors import SolverError
from fleetplan.solver.highs import QUICK
from fleetplan.solver.matrix import FEW_COUNTS, Matrix, Role
from fleetplan.solver.search.backends import highs
from fleetplan.solver.search.clock import Clock, OutOfTimeError
from fleetplan.solver.search.heuristic.reduce import Reduction
from fleetplan.solver.search.interface import Goal, Incumbent

_SMALL_LOTS = 9  # Times the smallest.
_SLACK = 1e-4  # Of the objective, in each period.
_OPTIONS: dict[str, Any] = {**QUICK, "mip_max_nodes": 5, "mip_heuristic_run_rins": False}


class Counts:
    def __init__(self, reduction: Reduction, clock: Clock) -> None:
        self._reduction = reduction
        self._matrix, self._hints, self._clock = reduction.full, reduction.full_hints, clock
        self._counts, self._lots = self._matrix.role == Role.COUNT, self._matrix.role == Role.LOT
        self._sizing = reduction.counted.sizing  # They wait for their period, as the counts do.

    def plan_of(self, x: Floats) -> Floats | None:
        """The plan for a solution of the small matrix that has whole gates and lots, if they fit."""
        reduction = self._reduction
        is_loose = np.isin(reduction.small.role, (Role.FLOW, Role.COUNT))
        plan = reduction.lift(np.where(is_loose, x, np.round(x)))
        if (reduction.overfilled(plan) & ~reduction.counted.rows).any():
            return None
        return self.made_whole(plan)

    def mended(self, plan: Floats) -> Floats | None:
        """As `made_whole`, but safe to call from inside a solver: with no time left, it gives None."""
        with suppress(OutOfTimeError):
            return self.made_whole(plan)
        return None

    def made_whole(self, plan: Floats) -> Floats | None:
        """`plan` is a solution but for its counts. Later periods keep their fractions, and so their lots."""
        matrix, x = self._matrix, np.where(self._sizing, self._hints.amounts @ plan, plan)
        for period in np.unique(matrix.period[self._counts]).tolist():
            serving = np.isin(matrix.role, (Role.COUNT, Role.FLOW)) & (matrix.period == period)
            near = self._lots_near(x, period)
            # With no room, the lots and the counts are chosen together, which is best where they are few.
            few = np.count_nonzero(serving & self._counts) <= FEW_COUNTS
            tries = [(room, near) for room in ((0, 0.5, 1, 2) if few else (0.5, 1, 2, 0))]
            for room, lots in [*tries, (1, self._lots), (0, self._lots)]:
                if (found := self._settled(x, period, serving, lots, room)) is not None:
                    x = found
                    break
            else:
                return None
        return np.where(self._sizing, ceil(self._hints.amounts @ x), x)

    def _lots_near(self, x: Floats, period: int) -> Bools:
        """Small lots that arrive now, and lots of the kinds that are arriving about now anyway."""
        since, lot_size = self._matrix.period - period, self._hints.lot_size
        series = np.cumsum(~self._hints.adds_to_last)
        arriving = np.bincount(series, x * self._lots * (np.abs(since) <= 1))[series] > 0
        small = (since == 0) & (lot_size <= _SMALL_LOTS * lot_size[self._lots].min(initial=np.inf))
        return np.asarray(self._lots & (small | (arriving & (since >= 0) & (since <= 1))))

    def _settled(self, x: Floats, period: int, serving: Bools, lots: Bools, room: float) -> Floats | None:
        matrix = self._matrix
        later = (self._counts | self._sizing) & (matrix.period > period)
        role = np.where(later | (self._counts & bool(room)), Role.FLOW, matrix.role)
        chosen = serving | lots | (self._sizing & (matrix.period == period))
        padded = replace(matrix, role=role, row_upper=matrix.row_upper - room * self._steps(x * serving))
        y = self._solved(padded, x, chosen | (abs(self._hints.amounts) @ chosen > 0))
        if y is None or not room:
            return y
        lower = np.where(self._counts, np.floor(y + 1e-6), matrix.lower)
        upper = np.where(self._counts, np.minimum(np.ceil(y - 1e-6), matrix.upper), matrix.upper)
        return self._solved(replace(matrix, lower=lower, upper=upper), y, serving)

    def _steps(self, x: Floats) -> Floats:
        """For each row that more counts can only help, the mean that one of those in use brings it."""
        rows, used = self._matrix.rows, self._counts & (x > 1e-6)
        helped = rows.maximum(0) @ self._counts == 0
        return np.where(helped, ratio(-(rows @ used), abs(rows).sign() @ used, 0.0), 0.0)

    def _solved(self, matrix: Matrix, x: Floats, chosen: Bools) -> Floats | None:
        if self._clock.expired():
            raise OutOfTimeError
        part = matrix.restricted(x, np.flatnonzero(chosen))
        best = Incumbent(part, lambda *_: None)
        with suppress(SolverError):
            highs.solve(
                part, Goal(gap=0), self._clock, best, mip_abs_gap=_SLACK * abs(matrix.cost @ x), **_OPTIONS
            )
        if best.x is None:
            return None
        solution = x.copy()
        solution[chosen] = best.x
        return solution
