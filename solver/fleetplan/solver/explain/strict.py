"""A search whose solution keeps each budget to the cent.

A solver takes 2.9999999 racks for three. At millions a rack, that lets a plan pass a budget by dollars.
"""

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from fleetplan.solver.arrays import Bools, Floats
from fleetplan.solver.errors import SolverError
from fleetplan.solver.formulate import Formulation
from fleetplan.solver.matrix import Matrix
from fleetplan.solver.search import Clock, Goal, Outcome, Verdict, search
from fleetplan.solver.search.backends import Backend

_MARGIN = 1e-5  # The share of a budget to stay clear of: ten times the solvers' tolerance.
_HALF_A_CENT = 0.005


def strict_search(
    formulation: Formulation,
    matrix: Matrix,
    backend: Backend,
    goal: Goal,
    clock: Clock,
    *,
    start: Floats | None = None,
    on_change: Callable[[Floats | None, float, float], None] = lambda *_: None,
) -> Outcome:
    """As `search`. `matrix` is the formulation's, or that with other costs or more rows or columns.

    If the solver overspends or fails, it tries again with tight tolerances, and then with the budgets at
    fault cut by a small margin. The bound is always that of the uncut matrix, so it may leave a gap.
    """
    budgets = _Budgets(formulation, matrix)
    sound = Outcome(Verdict.STOPPED, None, math.inf, -math.inf)
    at_fault = np.zeros(len(budgets.rows), dtype=bool)
    cut = False

    def note(x: Floats | None, objective: float, bound: float) -> None:
        nonlocal sound
        if x is not None and objective < sound.objective and not budgets.passed_by(x).any():
            sound = replace(sound, x=x, objective=objective)
        else:
            x = None
        sound = sound if cut else replace(sound, bound=max(bound, sound.bound))
        on_change(x, sound.objective, sound.bound)

    tries = ((goal.careful, False), (True, False), (False, True), (True, True))
    for again, (careful, cut) in enumerate(tries):
        program = budgets.cut(at_fault if at_fault.any() else True) if cut else matrix
        try:
            its_goal = replace(goal, careful=careful)
            outcome = search(program, backend, its_goal, clock, start=start, on_change=note)
        except SolverError:  # HiGHS fails when its own last check finds a row passed.
            if not len(budgets.rows) or (careful and cut):
                raise
            continue
        if outcome.x is not None and (passed := budgets.passed_by(outcome.x)).any():
            at_fault |= passed
            continue
        if again and not cut and outcome.verdict != Verdict.SOLVED and not clock.expired():
            continue  # This near a limit, tight tolerances also give a false "infeasible".
        if sound.objective < outcome.objective:  # An earlier try came upon a better one.
            verdict = Verdict.STOPPED if outcome.verdict == Verdict.STOPPED else Verdict.SOLVED
            outcome = replace(sound, verdict=verdict, bound=min(outcome.bound, sound.objective))
        return replace(outcome, bound=sound.bound) if cut else outcome
    return sound


def with_budgets_cut(formulation: Formulation) -> Formulation:
    """The formulation with every budget cut by the margin. Its bounds say nothing of the problem."""
    return replace(formulation, matrix=_Budgets(formulation, formulation.matrix).cut(True))


class _Budgets:
    def __init__(self, formulation: Formulation, matrix: Matrix) -> None:
        blocks = [limit.block for limit in formulation.model.limits if ".budgets[" in limit.field]
        self.rows = np.array([row for block in blocks for row in block.positions], dtype=np.int64)
        self._matrix, self._weights = matrix, matrix.rows[self.rows]
        self._allowed = matrix.row_upper[self.rows]
        self._slack = _HALF_A_CENT / formulation.row_scale[self.rows] + 1e-14 * np.abs(self._allowed)

    def passed_by(self, x: Floats) -> Bools:
        return np.asarray(self._weights @ x > self._allowed + self._slack)

    def cut(self, which: Bools | bool) -> Matrix:
        upper = self._matrix.row_upper.copy()
        upper[self.rows] -= which * _MARGIN * np.abs(self._allowed)
        return replace(self._matrix, row_upper=upper)
