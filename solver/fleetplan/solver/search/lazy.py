"""Searches without a matrix's lazy rows, and adds them only in the periods in which a solution fails them.

A bound without those rows holds with them too. Each good solution is *fitted*: its lazy columns are set, a
period at a time. Where that fails it is *repaired* with more lots, which is usually cheap enough for the gap.
If not, those periods get their rows: at first with counts in fractions, which is far easier, and then whole.
"""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from fleetplan.solver.arrays import Floats, Ints
from fleetplan.solver.matrix import Matrix, Role
from fleetplan.solver.search.backends import Backend, highs
from fleetplan.solver.search.clock import Clock
from fleetplan.solver.search.fitting import fit_counts, fit_most_counts, fits, sizes_of
from fleetplan.solver.search.interface import Ending, Goal, Incumbent
from fleetplan.solver.search.warm_start import offer_guess

_WORTH_FITTING = 0.01  # During a search, the share of the cost that a solution must save to be fitted.
_NEW_SOLUTION = 0.1  # The share of the gap that a solution must save to count as unlike the last.
_HOPELESS = 3  # A repair that costs so many times the rest of the gap calls for the lazy rows.
_REPAIR_GAP = 2e-4  # A share of the objective, in each period.


class _RowsInForce(NamedTuple):
    """The periods whose lazy rows a search sees, and those among them whose counts are whole."""

    periods: frozenset[int] = frozenset()
    whole: frozenset[int] = frozenset()


def solve_lazily(backend: Backend, matrix: Matrix, goal: Goal, clock: Clock, best: Incumbent) -> Ending:
    """Solve with a back end, which sees only the lazy rows that turn out to be needed."""
    if not matrix.lazy.any():
        return _solve_from_guess(backend, matrix, goal, clock, best)
    in_force = _RowsInForce()
    while True:
        attempt = _LazyAttempt(matrix, in_force, goal, clock, best)
        ending = attempt.solve(backend)
        if attempt.is_final or best.within(goal.gap) or (goal.effort.is_quick and best.x is not None):
            return ending
        if clock.expired():
            return Ending.STOPPED
        whole = in_force.whole | (attempt.failed & in_force.periods)
        in_force = _RowsInForce(in_force.periods | attempt.ever_failed, whole)
        goal = replace(goal, guess=None)


def _solve_from_guess(backend: Backend, matrix: Matrix, goal: Goal, clock: Clock, best: Incumbent) -> Ending:
    if goal.guess is not None and not goal.effort.tight_tolerances:
        offer_guess(matrix, goal.guess, clock, best)
    return backend(matrix, goal, clock, best)


class _RelaxedIncumbent(Incumbent):
    """The best solution without the lazy rows. Its gap must also cover the cost of the last repair.

    Where that is hopeless any gap will do, so the default search stops, and the next attempt can start.
    """

    repair_cost = 0.0  # Infinite if a repair fails and there is no solution at all, which ends the attempt.
    gave_up = False

    def bound_needed(self, gap: float) -> float:
        return super().bound_needed(gap) + self.repair_cost

    def within(self, gap: float) -> bool:
        tolerable = max(gap * abs(self.objective) / 2, _HOPELESS * (self.objective - self.bound))
        self.gave_up |= self.repair_cost == math.inf or self.repair_cost > tolerable
        return self.gave_up or super().within(gap)


class _LazyAttempt:
    """One search, with the lazy rows of some periods. Only solutions that keep all rows reach `best`."""

    def __init__(
        self, matrix: Matrix, in_force: _RowsInForce, goal: Goal, clock: Clock, best: Incumbent
    ) -> None:
        self._matrix, self._goal, self._clock, self._best = matrix, goal, clock, best
        posed = matrix.with_lazy_rows(in_force.periods)
        self._to_fit = to_fit = matrix.lazy & ~np.isin(matrix.period, list(in_force.whole))
        self._posed = posed = replace(posed, role=np.where(to_fit & ~posed.lazy, Role.FLOW, posed.role))
        self._kept = np.flatnonzero(~posed.lazy)
        self._periods_to_fit = np.unique(matrix.period[to_fit]).tolist()
        self._program = posed.without_lazy()
        self._found = _RelaxedIncumbent(self._program, self._on_change)
        self._fitted = math.inf  # The objective of the last solution that was fitted.
        self.failed: set[int] = set()  # The periods in which that one had to be repaired, or could not be.
        self.ever_failed: set[int] = set()  # Those in which any solution had to be.
        known = goal.guess if best.x is None else best.x
        self._last_fit = np.zeros(len(matrix.cost)) if known is None else known

    @property
    def is_final(self) -> bool:
        """Whether its ending holds for the matrix with all its lazy rows."""
        return not (self.failed or self._found.gave_up)

    def solve(self, backend: Backend) -> Ending:
        goal, found, best = self._goal, self._found, self._best
        found.prove(best.bound)
        if best.x is not None:
            self._fitted = best.objective
            found.offer(best.x[self._kept])
        guess = None if goal.guess is None else goal.guess[self._kept]
        ending = _solve_from_guess(backend, self._program, replace(goal, guess=guess), self._clock, found)
        rough = found.rough if found.x is None else found.x
        if rough is not None:
            best.rough = self._posed.with_lazy_zeros(rough)
        if found.x is not None and found.objective < self._fitted:
            self._fit(found.x, found.objective)
        return ending

    def _on_change(self, _: Floats | None, objective: float, bound: float) -> None:
        """Pass the bound on. Fit the solution once it could end the search, or sooner if it saves much."""
        self._best.prove(bound)
        if (x := self._found.x) is None or objective >= self._fitted:
            return
        gap, size = self._goal.gap, abs(objective)
        worth = min(gap / 2, _WORTH_FITTING) if self.failed else _WORTH_FITTING
        saves_much = objective + worth * size < self._fitted
        # A solution that is much like the last will need much the same repair. Another may need none.
        is_like_the_last = self._fitted - objective < _NEW_SOLUTION * gap * size
        repair_cost = self._found.repair_cost if is_like_the_last else 0
        could_end = objective + repair_cost - bound <= gap * size
        if could_end or (saves_much and (self._best.x is None or not self._goal.effort.is_quick)):
            self._fit(x, objective)

    def _fit(self, solution: Floats, objective: float) -> None:
        """Offer a solution with its lazy columns set, and with the lots that have to be added for that."""
        if self._found.repair_cost == math.inf:
            return
        self._fitted = objective
        self.failed = set()
        x = np.where(self._to_fit, 0, self._posed.with_lazy_zeros(solution))
        programs = self._matrix.lazy_programs(x)
        is_feasible = True
        for period in self._periods_to_fit:
            lazy, program = programs[period]
            program = replace(program, cost=sizes_of(program))
            counts = self._last_fit[lazy] if fits(program, self._last_fit[lazy]) else fit_counts(program)
            if counts is not None:
                x[lazy] = counts
                continue
            self.failed.add(period)
            self.ever_failed.add(period)
            if is_feasible:
                is_feasible = self._repair(x, period, lazy, 0)
                is_feasible = is_feasible or self._repair(x, period, lazy, fit_most_counts(program))
                programs = self._matrix.lazy_programs(x)
        self._last_fit = x
        if is_feasible:
            self._best.offer(x)
        self._found.repair_cost = max(self._best.objective - objective, 0) if self.failed else 0

    def _repair(self, x: Floats, period: int, lazy: Ints, least: Floats | float) -> bool:
        """Add the cheapest lots that take effect in a period, and serve that period anew. It changes x.

        The period's `lazy` columns keep the counts of `least`. That is dearer than 0, but far easier.
        """
        unfitted = [later for later in self._periods_to_fit if later > period]
        matrix = self._matrix.with_lazy_rows(np.setdiff1d(self._matrix.period, unfitted).tolist())
        may_change = (matrix.period == period) & np.isin(matrix.role, (Role.LOT, Role.FLOW, Role.COUNT))
        free = np.flatnonzero(may_change | (matrix.role == Role.CEILING))
        lower = np.where(matrix.role == Role.LOT, x, matrix.lower)
        lower[lazy] = least
        program = replace(matrix, lower=lower).restricted(x, free)
        # A repair may run past the time limit, or the last solution would be lost.
        overtime = replace(self._clock, stop_at=self._clock.abandon_at)
        gap = _REPAIR_GAP * abs(matrix.cost @ x)
        found = highs.solve_sub_mip(program, 0, overtime, mip_abs_gap=gap, mip_max_nodes=20)
        if found is not None:
            x[free] = found
        return found is not None
