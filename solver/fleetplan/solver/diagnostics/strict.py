"""A search whose solution keeps each budget to the cent.

A solver takes 2.9999999 racks for three. At millions a rack, that lets a plan pass a budget by dollars.
"""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import Protocol

import numpy as np

from fleetplan.solver.arrays import Bools, Floats, Ints
from fleetplan.solver.errors import SolverError
from fleetplan.solver.matrix import Matrix
from fleetplan.solver.search import Clock, Goal, Outcome, Verdict, search
from fleetplan.solver.search.backends import Backend

_MARGIN = 1e-5  # Ten times the solvers' tolerance.
_HALF_A_CENT = 0.005


class Program(Protocol):
    """A formulation, or those of several scenarios as one."""

    @property
    def matrix(self) -> Matrix: ...
    @property
    def row_scale(self) -> Floats: ...
    @property
    def budget_rows(self) -> Ints: ...
    @property
    def shortfalls(self) -> list[Floats]: ...


def strict_search(
    formulation: Program,
    matrix: Matrix,
    backend: Backend,
    goal: Goal,
    clock: Clock,
    *,
    start: Floats | None = None,
    on_change: Callable[[Floats | None, float, float], None] = lambda *_: None,
) -> Outcome:
    """Search a formulation's `matrix`, or one made from it, for a solution that passes no budget.

    A plan that misses a budget by a hair can also mislead a solver into a false bound. So the first try
    has the budgets a few dollars wider, and its bound holds. Only if its plan overspends do others follow:
    with those budgets cut, where the bound says nothing, and with the true ones and tight tolerances.
    """
    budgets = _Budgets(formulation, matrix)
    if not len(budgets.rows):
        return search(matrix, backend, goal, clock, start=start, on_change=on_change)
    sound, bounding = Outcome(Verdict.STOPPED, None, math.inf, -math.inf), True

    def note(x: Floats | None, objective: float, bound: float) -> None:
        nonlocal sound
        if x is not None and objective < sound.objective and not budgets.passed_by(x).any():
            sound = replace(sound, x=x, objective=objective)
        else:
            x = None
        if bounding:
            sound = replace(sound, bound=max(min(bound, sound.objective), sound.bound))
        on_change(x, sound.objective, sound.bound)

    wide, at_fault = budgets.widened(), np.zeros(len(budgets.rows), dtype=bool)
    verdicts: set[Verdict] = set()
    for uncut, tight in ((wide, goal.effort.tight_tolerances), (None, False), (matrix, True), (None, True)):
        bounding = uncut is not None
        program = uncut or budgets.cut(at_fault if at_fault.any() else True)
        try:
            outcome = search(
                program, backend, goal.with_tolerances(tight=tight), clock, start=start, on_change=note
            )
        except SolverError:  # HiGHS fails when its own last check finds a row passed.
            if tight and not bounding and not verdicts:
                raise
            continue
        if outcome.x is not None:
            at_fault |= budgets.passed_by(outcome.x)
        if program is wide and not at_fault.any():
            return outcome
        verdicts.add(outcome.verdict)
        proven = sound.objective - sound.bound <= (goal.gap + 1e-9) * abs(sound.objective)
        if sound.x is not None and (proven or goal.effort.is_quick):
            return replace(sound, verdict=Verdict.SOLVED)
        if outcome.verdict == Verdict.STOPPED and clock.expired():
            return sound
    if sound.x is not None:
        return replace(sound, verdict=Verdict.SOLVED)
    return replace(sound, verdict=Verdict.INFEASIBLE if Verdict.INFEASIBLE in verdicts else Verdict.STOPPED)


def budgets_cut(formulation: Program) -> Matrix:
    """The matrix with every budget cut by the margin. Bounds on that say nothing of the problem."""
    return _Budgets(formulation, formulation.matrix).cut()


class _Budgets:
    """The budget rows of a matrix."""

    def __init__(self, formulation: Program, matrix: Matrix) -> None:
        self.rows = formulation.budget_rows
        self._matrix, self._weights = matrix, matrix.rows[self.rows]
        self._allowed = matrix.row_upper[self.rows]
        self._slack = _HALF_A_CENT / formulation.row_scale[self.rows] + 1e-14 * np.abs(self._allowed)

    def passed_by(self, x: Floats) -> Bools:
        return np.asarray(self._weights @ x > self._allowed + self._slack)

    def widened(self) -> Matrix:
        """The matrix with each budget wider by what the solvers' tolerance on its dearest lot is worth."""
        return self._moved(_MARGIN * abs(self._weights).max(axis=1).toarray().ravel())

    def cut(self, which: Bools | bool = True) -> Matrix:
        return self._moved(-_MARGIN * np.abs(self._allowed) * which)

    def _moved(self, amounts: Floats) -> Matrix:
        upper = self._matrix.row_upper.copy()
        upper[self.rows] += amounts
        return replace(self._matrix, row_upper=upper)
