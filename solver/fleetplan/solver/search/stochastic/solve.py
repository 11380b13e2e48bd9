"""The search over futures. It stops at the first step after which the gap is proven:

1. `tree`: branch on the shared gates. Plans come from rounding the commitments and solving each future with
   them held. Bounds come from the LP, and from solving each future with its own prices for them.
2. The whole MIP, from that plan. Small problems and other back ends start here.
"""

import math
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial

import numpy as np

from fleetplan.solver.arrays import Floats
from fleetplan.solver.executor import Executor
from fleetplan.solver.matrix import Hints, Matrix
from fleetplan.solver.search import heuristic
from fleetplan.solver.search.backends import Backend, highs
from fleetplan.solver.search.clock import Clock, OutOfTimeError
from fleetplan.solver.search.heuristic.lp import SimplexError
from fleetplan.solver.search.heuristic.running_totals import RunningTotals
from fleetplan.solver.search.interface import Goal, Incumbent, Verdict
from fleetplan.solver.search.lazy import solve_lazily
from fleetplan.solver.search.stochastic.extensive_form import ExtensiveForm
from fleetplan.solver.search.stochastic.plans import improve
from fleetplan.solver.search.stochastic.relaxation import Relaxation
from fleetplan.solver.search.stochastic.subproblems import Subproblems
from fleetplan.solver.search.stochastic.tree import GAP_SHARES, Tree, bound_of

FEW_COLUMNS = 150  # With fewer integer columns in all, the whole MIP is quicker than any heuristic.
_MANY_ROWS = 100_000  # With more, the LP may not end in time.


def decomposition(whole: ExtensiveForm, backend: Backend, executor: Executor) -> Backend:
    """A back end for the whole's matrix. That may have other bounds on its rows, but no other change.

    Its goal must ask for the matrix as it is.
    """

    def solve(matrix: Matrix, goal: Goal, clock: Clock, best: Incumbent) -> Verdict:
        uppers = np.split(matrix.row_upper, whole.row_starts[1:])
        parts = [replace(part, row_upper=upper) for part, upper in zip(whole.parts, uppers, strict=False)]
        apart = Subproblems(replace(whole, parts=parts), backend, executor, clock)
        hints = [part.hints for part in parts if part.hints]
        if backend is not heuristic.solve or goal.effort.tight_tolerances or len(matrix.whole) <= FEW_COLUMNS:
            return _as_one(apart, goal, best, lambda: solve_lazily(backend, matrix, goal, clock, best))
        scale = whole.matrix.cost_scale()
        try:
            with suppress(SimplexError):
                if not _branch(apart, scale, goal, best):
                    return Verdict.INFEASIBLE
        except OutOfTimeError:
            return Verdict.STOPPED
        if clock.expired() and not best.within(goal.gap):
            return Verdict.STOPPED
        if best.within(goal.gap) or (goal.effort.is_quick and best.x is not None):
            return Verdict.SOLVED
        return _as_one(apart, goal, best, lambda: _in_running_totals(apart, hints, scale, goal, best))

    return partial(solve_lazily, backend) if len(whole.parts) == 1 else solve


def _branch(apart: Subproblems, scale: float, goal: Goal, best: Incumbent) -> bool:
    """False if there is no solution."""
    whole = apart.whole
    if whole.row_starts[-1] > _MANY_ROWS:  # Foresight gives a weak bound, but a sure one.
        outcomes = apart.solved(whole.parts, goal.gap)
        bounds = np.array([outcome.bound for outcome in outcomes])
        best.prove(min(bound_of(outcomes, whole.risk.weights(bounds)) / scale, best.objective))
    risk = whole.risk
    weights = risk.probabilities if best.x is None else risk.weights(whole.costs @ best.x[: whole.columns])
    tree = Tree(apart, Relaxation(whole, weights, scale, apart.clock), scale, goal, best)
    tree.grow()
    return tree.bound < math.inf


def _as_one(apart: Subproblems, goal: Goal, best: Incumbent, solve: Callable[[], Verdict]) -> Verdict:
    """An unlikely future hardly counts in the gap, so each is then given a plan that is good for it."""
    before, verdict = best.x, solve()
    if best.x is not before and not apart.clock.expired():
        improve(apart, best, GAP_SHARES[0] * goal.gap)
    return verdict


def _in_running_totals(
    apart: Subproblems, hints: list[Hints], scale: float, goal: Goal, best: Incumbent
) -> Verdict:
    whole, totals = apart.whole, [RunningTotals(each.adds_to_last) for each in hints]
    summed = replace(whole, parts=[own.matrix(part) for own, part in zip(totals, whole.parts, strict=True)])
    matrix = replace(summed.matrix, cost=summed.matrix.cost / scale)

    def pass_on(x: Floats | None, _: float, bound: float) -> None:
        if x is not None:
            best.offer(whole.joined([own.steps(y) for own, y in zip(totals, summed.split(x), strict=True)]))
        best.prove(min(bound, best.objective))

    found = Incumbent(matrix, pass_on)
    if best.x is not None:
        found.offer(summed.joined([own.of(x) for own, x in zip(totals, whole.split(best.x), strict=True)]))
    backend = partial(highs.solve, done=lambda: best.within(goal.gap))
    verdict = solve_lazily(backend, matrix, goal, apart.clock, found)
    return Verdict.SOLVED if best.within(goal.gap) else verdict
