"""The default search, on HiGHS. It tells columns apart by their tags, and knows no planning rule.

Each step ends on a count, never on the clock, so a request that is not cut short always gets the same plan.
The search stops at the first step after which the gap is proven:

1. The `root` LP.
2. `rounds` on two cores. On one, the `tree` lifts the bound by branch and cut, on gates and then on
   `aggregates`. On the other, `dives` from the tree's nodes find plans, and `polish` improves them.
3. The full MIP, in running totals, from the best plan, on the gates that the tree left undecided.

A quick search has only a few rounds, and leaves out step 3 unless the matrix is small or it has no plan.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from fleetplan.solver.arrays import Floats
from fleetplan.solver.highs import LEAN
from fleetplan.solver.matrix import Hints, Matrix, Role
from fleetplan.solver.search.backends import highs
from fleetplan.solver.search.clock import Clock, OutOfTimeError
from fleetplan.solver.search.heuristic.counts import Counts
from fleetplan.solver.search.heuristic.lp import SimplexError
from fleetplan.solver.search.heuristic.reduce import Reduction
from fleetplan.solver.search.heuristic.root import root_lp
from fleetplan.solver.search.heuristic.rounds import Rounds
from fleetplan.solver.search.heuristic.running_totals import RunningTotals
from fleetplan.solver.search.heuristic.tree import Tree
from fleetplan.solver.search.interface import Goal, Incumbent, Verdict

_FEW_COLUMNS = 60  # With fewer integer columns, the full MIP is quicker than any heuristic.
EXACT_UP_TO = 100  # Integer columns. With no more, even a quick search gives the full MIP some nodes.
_QUICK_NODES = 500
_QUICK_ROUNDS = 6

# The full MIP starts from a good plan, so its time is better spent on the bound than on looking for others.
_MIP_OPTIONS: dict[str, Any] = {
    "mip_heuristic_run_feasibility_jump": False,
    "mip_heuristic_run_rens": False,
    "mip_heuristic_run_root_reduced_cost": False,
    "mip_pscost_minreliable": 2,
}


def solve(matrix: Matrix, goal: Goal, clock: Clock, best: Incumbent) -> Verdict:
    if matrix.hints is None or goal.effort.tight_tolerances or not len(matrix.whole):
        return highs.solve(matrix, goal, clock, best, **(LEAN if goal.effort.is_quick else {}))
    try:
        return _search(matrix, matrix.hints, goal, clock, best)
    except OutOfTimeError:
        return Verdict.STOPPED
    except SimplexError:
        return highs.solve(matrix, goal, clock, best)


def _search(matrix: Matrix, hints: Hints, goal: Goal, clock: Clock, best: Incumbent) -> Verdict:
    reduction = Reduction(matrix, hints)
    small = len(reduction.small.whole) <= _FEW_COLUMNS
    root = root_lp(reduction.small, reduction.hints.adds_to_last, clock)
    if (value := root.solve()) == math.inf:
        return Verdict.INFEASIBLE
    best.prove(min(value, best.objective))
    tree = Tree(reduction, root, value, thorough=not small)
    del root  # The tree hands it to the first dive, and then its memory is free.
    if not best.within(goal.gap):
        most = 1 if small else goal.effort.work_limit * _QUICK_ROUNDS
        Rounds(reduction, tree, goal.gap, clock, best).run(most)
    if best.x is None and tree.bound == math.inf:
        return Verdict.INFEASIBLE
    if best.within(goal.gap):
        return Verdict.SOLVED
    if clock.expired():
        return Verdict.STOPPED
    if _done(goal, matrix, best):
        return Verdict.SOLVED
    lower, upper = matrix.lower.copy(), matrix.upper.copy()
    lower[reduction.kept], upper[reduction.kept], beyond = tree.undecided(best.enough(goal.gap))
    beyond = min(beyond, best.objective)
    totals = RunningTotals(hints.adds_to_last)
    rest = totals.matrix(replace(matrix.with_rows(*tree.cuts()), lower=lower, upper=upper))

    if (fine := reduction.counted.fine).any():
        # Small counts hardly move the bound, and slow the search tenfold. They are made whole afterwards.
        loose = replace(rest, role=np.where(fine, Role.FLOW, rest.role))
        _Rest(loose, totals, beyond, best, Counts(reduction, clock).mended).solve(
            goal, goal.gap / 2, clock, small
        )
    if _done(goal, matrix, best):
        return Verdict.SOLVED
    return _Rest(rest, totals, beyond, best).solve(goal, goal.gap, clock, small)


def _done(goal: Goal, matrix: Matrix, best: Incumbent) -> bool:
    return best.within(goal.gap) or (
        goal.effort.is_quick and best.x is not None and len(matrix.whole) > EXACT_UP_TO
    )


@dataclass(frozen=True, eq=False)
class _Rest:
    """The part of the problem that the tree left undecided, in running totals. `beyond` bounds the other."""

    matrix: Matrix
    totals: RunningTotals
    beyond: float
    best: Incumbent
    mend: Callable[[Floats], Floats | None] = lambda x: x

    def solve(self, goal: Goal, own_gap: float, clock: Clock, small: bool) -> Verdict:
        best, matrix, part = self.best, self.matrix, Incumbent(self.matrix, self._pass_on)
        if best.x is not None:
            start, gates = self.totals.of(best.x), matrix.role == Role.BINARY
            if ((matrix.lower <= start) & (start <= matrix.upper))[gates].all():
                part.offer(start)
        options = {**_MIP_OPTIONS, "mip_heuristic_run_rins": not small}
        if goal.effort.is_quick and best.x is not None:
            options["mip_max_nodes"] = _QUICK_NODES
        verdict = highs.solve(
            matrix, Goal(own_gap), clock, part, done=partial(_done, goal, matrix, best), **options
        )
        if verdict == Verdict.INFEASIBLE and best.x is not None:
            best.prove(self.beyond)
        hurried = goal.effort.is_quick and best.x is not None
        return Verdict.SOLVED if best.within(goal.gap) or (hurried and not clock.expired()) else verdict

    def _pass_on(self, x: Floats | None, objective: float, bound: float) -> None:
        if (
            x is not None
            and objective < self.best.objective
            and (plan := self.mend(self.totals.steps(x))) is not None
        ):
            self.best.offer(plan)
        self.best.prove(min(bound, self.beyond))
