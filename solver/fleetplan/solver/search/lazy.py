"""Searches without a matrix's lazy rows, and adds them only in the periods in which a solution fails them.

Most solutions keep those rows, and a bound without them holds with them too.
"""

import math
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from fleetplan.solver.arrays import Floats, Ints
from fleetplan.solver.errors import SolverError
from fleetplan.solver.highs import QUICK
from fleetplan.solver.matrix import Matrix, Role
from fleetplan.solver.search.backends import Backend, highs
from fleetplan.solver.search.clock import Clock
from fleetplan.solver.search.fitting import fit_counts, fit_most_counts, fits, sizes_of
from fleetplan.solver.search.interface import Goal, Incumbent, Verdict
from fleetplan.solver.search.warm_start import start_near

_WORTH_FITTING = 0.01  # During a search, the share of the cost that a solution must save to be fitted.
_HOPELESS = 3  # Mending that costs so many times the rest of the gap calls for the lazy rows.
_MENDING_GAP = 2e-4  # Of the objective, in each period.
_OPTIONS: dict[str, Any] = {**QUICK, "mip_max_nodes": 20}


def solve_lazily(backend: Backend, matrix: Matrix, goal: Goal, clock: Clock, best: Incumbent) -> Verdict:
    """As a back end does. It starts from `goal.guess`, if there is one."""
    if not matrix.lazy.any():
        return _from_near(backend, matrix, goal, clock, best)
    periods: set[int] = set()
    while True:
        attempt = _Attempt(matrix, periods, goal, clock, best)
        verdict = attempt.solve(backend)
        if attempt.is_final or best.within(goal.gap) or (goal.effort.is_quick and best.x is not None):
            return verdict
        if clock.expired():
            return Verdict.STOPPED
        periods |= attempt.failed
        goal = replace(goal, guess=None)


def _from_near(backend: Backend, matrix: Matrix, goal: Goal, clock: Clock, best: Incumbent) -> Verdict:
    if goal.guess is not None and not goal.effort.tight_tolerances:
        start_near(matrix, goal.guess, clock, best)
    return backend(matrix, goal, clock, best)


class _Found(Incumbent):
    """The best of an attempt. Its gap must also cover what mending adds to the last solution fitted.

    Where that is hopeless any gap will do, so the default search stops, and the next attempt can start.
    """

    mending = 0.0  # Infinite while there is no plan at all, since this gap could take all the time.
    gave_up = False

    def enough(self, gap: float) -> float:
        return super().enough(gap) + self.mending

    def within(self, gap: float) -> bool:
        tolerable = max(gap * abs(self.objective) / 2, _HOPELESS * (self.objective - self.bound))
        self.gave_up |= self.mending == math.inf or self.mending > tolerable
        return self.gave_up or super().within(gap)


class _Attempt:
    """One search, with the lazy rows of some periods. Only solutions of the whole matrix reach `best`."""

    def __init__(self, matrix: Matrix, periods: set[int], goal: Goal, clock: Clock, best: Incumbent) -> None:
        self._matrix, self._goal, self._clock, self._best = matrix, goal, clock, best
        self._posed = matrix.with_lazy_rows(periods)
        self._kept = np.flatnonzero(~self._posed.lazy)
        self._later = np.unique(matrix.period[self._posed.lazy]).tolist()  # The periods that are left out.
        self._program = self._posed.without_lazy()
        self._found = _Found(self._program, self._heard)
        self._fitted = math.inf  # The objective of the last solution that was fitted.
        self.failed: set[int] = set()  # The periods in which that one had to be mended, or could not be.
        known = goal.guess if best.x is None else best.x
        self._counts = np.zeros(len(matrix.cost)) if known is None else known  # Those that fitted last.

    @property
    def is_final(self) -> bool:
        """Whether its verdict holds for the whole matrix."""
        return not (self.failed or self._found.gave_up)

    def solve(self, backend: Backend) -> Verdict:
        program, goal, found, best = self._program, self._goal, self._found, self._best
        found.prove(best.bound)
        if best.x is not None:
            self._fitted = best.objective
            found.offer(best.x[self._kept])
        near = None if goal.guess is None else goal.guess[self._kept]
        verdict = _from_near(backend, program, replace(goal, guess=near), self._clock, found)
        if (rough := found.rough if found.x is None else found.x) is not None:
            best.sketch(self._widened(rough))
        if found.x is not None and found.objective < self._fitted:
            self._fit(found.x, found.objective)
        return verdict

    def _heard(self, _: Floats | None, objective: float, bound: float) -> None:
        """A solution is fitted once it could end the search, and before that if it saves much."""
        self._best.prove(bound)
        if (x := self._found.x) is None or objective >= self._fitted:
            return
        gap, size = self._goal.gap, abs(objective)
        worth = min(gap / 2, _WORTH_FITTING) if self.failed else _WORTH_FITTING
        saves_much = objective + worth * size < self._fitted
        could_end = objective + self._found.mending - bound <= gap * size
        if could_end or (saves_much and (self._best.x is None or not self._goal.effort.is_quick)):
            self._fit(x, objective)

    def _widened(self, x: Floats) -> Floats:
        wide = np.zeros(len(self._matrix.cost))
        wide[self._kept] = x
        return wide

    def _fit(self, solution: Floats, objective: float) -> None:
        """Offer it with its lazy columns set, and with whatever has to be added for that."""
        if self._found.mending == math.inf:
            return
        self._fitted, self.failed, x = objective, set(), self._widened(solution)
        is_sound, programs = True, self._matrix.lazy_programs(x)
        for period in self._later:
            now, program = programs[period]
            program = replace(program, cost=sizes_of(program))
            counts = self._counts[now] if fits(program, self._counts[now]) else fit_counts(program)
            if counts is not None:
                x[now] = counts
                continue
            self.failed.add(period)
            if is_sound:
                is_sound = self._mend(x, period, now, fit_most_counts(program)) or self._mend(
                    x, period, now, 0
                )
                programs = self._matrix.lazy_programs(x)
        self._counts = x
        if is_sound:
            self._best.offer(x)
        self._found.mending = max(self._best.objective - objective, 0) if self.failed else 0

    def _mend(self, x: Floats, period: int, lazy: Ints, least: Floats | float) -> bool:
        """Add the cheapest lots that take effect in a period, and serve that period anew. It changes x.

        The period's `lazy` columns keep the counts of `least`, which leaves a far easier choice.
        """
        unfitted = [later for later in self._later if later > period]
        matrix = self._matrix.with_lazy_rows(np.setdiff1d(self._matrix.period, unfitted).tolist())
        now, is_lot = matrix.period == period, matrix.role == Role.LOT
        follows = np.isin(matrix.role, (Role.FLOW, Role.COUNT))
        free = np.flatnonzero((now & (is_lot | follows)) | (matrix.role == Role.CEILING))
        lower = np.where(is_lot, x, matrix.lower)
        lower[lazy] = least
        program = replace(matrix, lower=lower).restricted(x, free)
        found, gap = Incumbent(program, lambda *_: None), _MENDING_GAP * abs(matrix.cost @ x)
        overtime = replace(self._clock, stop_at=self._clock.abandon_at)  # Or the last solution would be lost.
        with suppress(SolverError):
            highs.solve(program, Goal(gap=0), overtime, found, mip_abs_gap=gap, **_OPTIONS)
        if found.x is not None:
            x[free] = found.x
        return found.x is not None
