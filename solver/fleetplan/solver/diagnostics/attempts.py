"""The one loop of "search, check, and try again", and the attempts that it makes.

A solver takes 2.9999999 racks for three. At millions a rack, that lets a plan pass a budget by dollars.
A plan that misses a budget by a hair can also mislead a solver into a false bound, or a false "infeasible".
"""

import math
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from enum import Enum, auto
from functools import partial
from typing import Protocol, TypeVar

import numpy as np

from fleetplan.solver.arrays import Bools, Floats, Ints
from fleetplan.solver.errors import SolverError
from fleetplan.solver.matrix import Matrix
from fleetplan.solver.search import Clock, Ending, Goal, Outcome, search
from fleetplan.solver.search.backends import Backend
from fleetplan.solver.search.interface import OnChange

Result = TypeVar("Result")

_MARGIN = 1e-5  # Ten times the solvers' tolerance.
_HALF_A_CENT = 0.005
_NOTHING_KNOWN = Outcome(Ending.STOPPED, None, math.inf, -math.inf)


class Attempt(Enum):
    """A way to pose a search. The next is tried if the solver fails, or its answer cannot be confirmed."""

    USUAL = auto()  # The budgets are a few dollars wider, so that its bound can be trusted.
    BUDGETS_CUT = auto()  # Its plan cannot overspend, but its bound says nothing of the problem.
    TIGHT_TOLERANCES = auto()  # This is slow, but most wrong answers come of rounding or of presolve.
    CUT_AND_TIGHT = auto()

    @property
    def cuts_budgets(self) -> bool:
        return self in (Attempt.BUDGETS_CUT, Attempt.CUT_AND_TIGHT)

    def applied_to(self, goal: Goal) -> Goal:
        is_tight = self in (Attempt.TIGHT_TOLERANCES, Attempt.CUT_AND_TIGHT)
        return replace(goal, effort=replace(goal.effort, tight_tolerances=True)) if is_tight else goal


WITHOUT_CUTS = (Attempt.USUAL, Attempt.TIGHT_TOLERANCES)


def first_success(run: Callable[[Attempt], Result], attempts: Sequence[Attempt]) -> Result:
    """The result of the first attempt that raises no SolverError. The last one's error is passed on."""
    for attempt in attempts[:-1]:
        with suppress(SolverError):
            return run(attempt)
    return run(attempts[-1])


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


class StrictSearch:
    """A search of a formulation's `matrix`, or of one made from it, for a solution that passes no budget."""

    def __init__(
        self,
        formulation: Program,
        matrix: Matrix,
        backend: Backend,
        goal: Goal,
        clock: Clock,
        *,
        start: Floats | None = None,
        on_change: OnChange = lambda *_: None,
    ) -> None:
        self._backend, self._goal, self._clock = backend, goal, clock
        self._start, self._on_change = start, on_change
        self._budgets = _Budgets(formulation, matrix)
        self._attempts = tuple(Attempt) if len(self._budgets.rows) else WITHOUT_CUTS
        self._known = _NOTHING_KNOWN  # The best solution that passes no budget, and the best true bound.
        self._overspent: Floats | None = None  # The last attempt's solution, if it passed a budget.

    def outcome(self) -> Outcome:
        return self.confirmed(lambda outcome, _: outcome)

    def confirmed(self, confirm: Callable[[Outcome, Attempt], Result]) -> Result:
        """What `confirm` makes of an outcome. If it raises SolverError, the next attempt is made."""

        def run(attempt: Attempt) -> Result:
            outcome = self._search(attempt)
            try:
                return confirm(outcome, attempt)
            except SolverError:
                self._known, self._start = _NOTHING_KNOWN, None  # Either may be what failed.
                raise

        return first_success(run, self._attempts)

    def _search(self, attempt: Attempt) -> Outcome:
        """The outcome of all attempts so far. It raises SolverError if another could still improve on it."""
        is_last, goal = attempt is self._attempts[-1], attempt.applied_to(self._goal)
        if attempt.cuts_budgets and self._overspent is not None:  # It goes on from what was found and proven.
            goal = replace(goal, guess=self._overspent, bound=max(goal.bound, self._known.bound))
        matrix = self._budgets.posed_for(attempt)
        on_change = partial(self._note, attempt)
        try:
            outcome = search(matrix, self._backend, goal, self._clock, start=self._start, on_change=on_change)
        except SolverError:  # HiGHS fails when its own last check finds a row passed.
            if not is_last or self._known.x is None:
                raise
            return replace(self._known, ending=Ending.SOLVED)
        overspends = outcome.x is not None and self._budgets.blame(outcome.x)
        self._overspent = outcome.x if overspends else None
        if attempt is Attempt.USUAL and not overspends:
            return outcome
        known = self._known
        is_proven = known.objective - known.bound <= (goal.gap + 1e-9) * abs(known.objective)
        if known.x is not None and (is_proven or goal.effort.is_quick):
            return replace(known, ending=Ending.SOLVED)
        if outcome.ending == Ending.STOPPED and self._clock.expired():
            return replace(known, rough=outcome.rough)
        if not is_last and (overspends or attempt.cuts_budgets):
            raise SolverError("No solution is both proven and within the budgets.")
        if known.x is not None:
            return replace(known, ending=Ending.SOLVED)
        return replace(known, ending=Ending.STOPPED if overspends else outcome.ending)

    def _note(self, attempt: Attempt, x: Floats | None, objective: float, bound: float) -> None:
        """Keep what a solver reports, as far as it holds with the true budgets."""
        known = self._known
        if x is not None and objective < known.objective and not self._budgets.passed_by(x).any():
            known = replace(known, x=x, objective=objective)
        else:
            x = None
        if not attempt.cuts_budgets:
            known = replace(known, bound=max(min(bound, known.objective), known.bound))
        self._known = known
        self._on_change(x, known.objective, known.bound)


def budgets_cut(formulation: Program) -> Matrix:
    """The matrix with every budget cut by the margin. Bounds on that say nothing of the problem."""
    return _Budgets(formulation, formulation.matrix).posed_for(Attempt.BUDGETS_CUT)


class _Budgets:
    """The budget rows of a matrix."""

    def __init__(self, formulation: Program, matrix: Matrix) -> None:
        self.rows = formulation.budget_rows
        self._matrix, self._weights = matrix, matrix.rows[self.rows]
        self._allowed = matrix.row_upper[self.rows]
        self._slack = _HALF_A_CENT / formulation.row_scale[self.rows] + 1e-14 * np.abs(self._allowed)
        self._at_fault = np.zeros(len(self.rows), dtype=bool)

    def passed_by(self, x: Floats) -> Bools:
        return np.asarray(self._weights @ x > self._allowed + self._slack)

    def blame(self, x: Floats) -> bool:
        """Note which budgets a solution passes, and say whether there is one."""
        passed = self.passed_by(x)
        self._at_fault |= passed
        return bool(passed.any())

    def posed_for(self, attempt: Attempt) -> Matrix:
        """The attempt's matrix. It cuts the budgets that were passed, or all of them if none was."""
        if not len(self.rows) or attempt is Attempt.TIGHT_TOLERANCES:
            return self._matrix
        if attempt.cuts_budgets:
            is_cut = self._at_fault | ~self._at_fault.any()
            return self._moved(np.where(is_cut, -_MARGIN * np.abs(self._allowed), 0))
        dearest_lot = abs(self._weights).max(axis=1).toarray().ravel()
        return self._moved(_MARGIN * dearest_lot)

    def _moved(self, amounts: Floats) -> Matrix:
        upper = self._matrix.row_upper.copy()
        upper[self.rows] += amounts
        return replace(self._matrix, row_upper=upper)
