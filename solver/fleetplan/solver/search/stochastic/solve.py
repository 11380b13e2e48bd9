"""The steps of the search over scenarios, as a back end for the extensive form's matrix."""

import math
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial

import numpy as np

from fleetplan.solver.arrays import Floats
from fleetplan.solver.executor import Executor
from fleetplan.solver.matrix import Matrix
from fleetplan.solver.search import heuristic
from fleetplan.solver.search.backends import Backend, highs
from fleetplan.solver.search.clock import Clock, OutOfTimeError
from fleetplan.solver.search.heuristic.lp import SimplexError
from fleetplan.solver.search.heuristic.running_totals import RunningTotals
from fleetplan.solver.search.interface import Ending, Goal, Incumbent
from fleetplan.solver.search.lazy import solve_lazily
from fleetplan.solver.search.stochastic.extensive_form import ExtensiveForm
from fleetplan.solver.search.stochastic.subproblems import Subproblems
from fleetplan.solver.search.stochastic.tree import MANY_ROWS, CommitmentTree, weighted_bound
from fleetplan.solver.search.stochastic.trials import FIRST_SHARE

FEW_COLUMNS = 150  # With no more integer columns in all, one MIP is quicker than decomposition.


def decomposition(form: ExtensiveForm, backend: Backend, executor: Executor) -> Backend:
    """A back end for the form's matrix, which may have other upper bounds on its rows but no other change.

    Its goal must have `with_lazy_rows` set.
    """

    def solve(matrix: Matrix, goal: Goal, clock: Clock, best: Incumbent) -> Ending:
        uppers = np.split(matrix.row_upper, form.row_starts[1:])
        parts = [replace(part, row_upper=upper) for part, upper in zip(form.parts, uppers, strict=False)]
        subproblems = Subproblems(replace(form, parts=parts), backend, executor, clock)
        if goal.guess is not None and not goal.effort.tight_tolerances:
            x = subproblems.solution_with(goal.guess[: form.commitments], FIRST_SHARE * goal.gap)
            if x is not None:
                best.offer(x)
            if best.within(goal.gap):
                return Ending.SOLVED
            goal = replace(goal, guess=None)
        if backend is not heuristic.solve or goal.effort.tight_tolerances or len(matrix.whole) <= FEW_COLUMNS:
            return _as_one_mip(
                subproblems, goal, best, partial(solve_lazily, backend, matrix, goal, clock, best)
            )
        scale = form.matrix.cost_scale()
        try:
            with suppress(SimplexError):
                if _branch_and_bound(subproblems, scale, goal, best) == math.inf:
                    return Ending.INFEASIBLE
        except OutOfTimeError:
            return Ending.STOPPED
        if clock.expired() and not best.within(goal.gap):
            return Ending.STOPPED
        if best.within(goal.gap) or (goal.effort.is_quick and best.x is not None):
            return Ending.SOLVED
        mip = partial(_solve_in_running_totals, subproblems.form, scale, goal, clock, best)
        return _as_one_mip(subproblems, goal, best, mip)

    return partial(solve_lazily, backend) if len(form.parts) == 1 else solve


def _branch_and_bound(subproblems: Subproblems, scale: float, goal: Goal, best: Incumbent) -> float:
    """Grow the tree, and give its bound, which is infinite if there is no solution."""
    form, risk = subproblems.form, subproblems.form.risk
    if form.row_starts[-1] > MANY_ROWS:  # The wait-and-see bound is weak, but it is sure to come in time.
        outcomes = subproblems.solve(form.parts, goal.gap)
        bounds = np.array([outcome.bound for outcome in outcomes])
        best.prove(min(weighted_bound(outcomes, risk.weights(bounds)) / scale, best.objective))
    weights = risk.probabilities if best.x is None else risk.weights(form.costs @ best.x[: form.columns])
    tree = CommitmentTree(subproblems, weights, scale, goal, best)
    tree.grow()
    return tree.bound


def _as_one_mip(subproblems: Subproblems, goal: Goal, best: Incumbent, mip: Callable[[], Ending]) -> Ending:
    """Solve the MIP, and then each scenario again, since an unlikely one hardly counts in the MIP's gap."""
    before = best.x
    ending = mip()
    if best.x is not before and not subproblems.clock.expired():
        subproblems.improve(best, FIRST_SHARE * goal.gap)
    return ending


def _solve_in_running_totals(
    form: ExtensiveForm, scale: float, goal: Goal, clock: Clock, best: Incumbent
) -> Ending:
    totals = [RunningTotals(part.hints.adds_to_last) for part in form.parts if part.hints]
    summed = replace(form, parts=[own.restate(part) for own, part in zip(totals, form.parts, strict=True)])
    matrix = replace(summed.matrix, cost=summed.matrix.cost / scale)

    def pass_on(x: Floats | None, _: float, bound: float) -> None:
        if x is not None:
            best.offer(form.joined([own.steps(y) for own, y in zip(totals, summed.split(x), strict=True)]))
        best.prove(min(bound, best.objective))

    found = Incumbent(matrix, pass_on)
    if best.x is not None:
        found.offer(summed.joined([own.of(x) for own, x in zip(totals, form.split(best.x), strict=True)]))
    backend = partial(highs.solve, done=lambda: best.within(goal.gap))
    ending = solve_lazily(backend, matrix, goal, clock, found)
    return Ending.SOLVED if best.within(goal.gap) else ending
