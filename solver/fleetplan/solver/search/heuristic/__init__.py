"""The default search: branch and cut on HiGHS's LP, with diving and neighbourhood search for solutions.

It solves the LP, and then works in `rounds` on two cores. On one, the `tree` lifts the bound: it branches on
binaries, adds `cuts`, and then branches on aggregates. On the other, `diving` rounds the LP of a promising
node to a solution, and a `neighbourhood` search improves it. If the rounds stall, HiGHS gets what is left as
one MIP. A quick search has only a few rounds, and skips that MIP unless it is small or there is no solution.
The search stops as soon as the gap is proven. Its steps end on counts of work and never on the clock, so a
request that is not cut short always gets the same solution.

It knows a column only by its `Role`. A *lot* is an integer decision, such as racks to order. A *ceiling*
rounds up an amount that follows from the lots, such as the racks that servers take. A *count* shares out what
the lots bring, such as replicas. A *flow* is continuous. An *aggregate* is a sum of lots, and so an integer.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from fleetplan.solver.arrays import Floats
from fleetplan.solver.highs import BRANCHING_ONLY
from fleetplan.solver.matrix import Hints, Matrix, Role
from fleetplan.solver.search.backends import highs
from fleetplan.solver.search.clock import Clock, OutOfTimeError
from fleetplan.solver.search.heuristic.counts import CountRounder
from fleetplan.solver.search.heuristic.lp import SimplexError, root_lp
from fleetplan.solver.search.heuristic.reduction import Reduction
from fleetplan.solver.search.heuristic.rounds import Rounds
from fleetplan.solver.search.heuristic.running_totals import RunningTotals
from fleetplan.solver.search.heuristic.tree import BranchAndCut
from fleetplan.solver.search.interface import Ending, Goal, Incumbent

FEW_COLUMNS = 60  # With no more integer columns, the MIP is quicker than cuts and neighbourhood search.
EXACT_UP_TO = 100  # With no more integer columns, even a quick search gives the MIP some nodes.
_QUICK_NODES = 500
_QUICK_ROUNDS = 6

# The last MIP starts from a good solution, so its time is better spent on the bound than on finding others.
_MIP_OPTIONS: dict[str, Any] = {
    "mip_heuristic_run_feasibility_jump": False,
    "mip_heuristic_run_rens": False,
    "mip_heuristic_run_root_reduced_cost": False,
    "mip_pscost_minreliable": 2,
}


def solve(matrix: Matrix, goal: Goal, clock: Clock, best: Incumbent) -> Ending:
    if matrix.hints is None or goal.effort.tight_tolerances or not len(matrix.whole):
        return highs.solve(matrix, goal, clock, best, **(BRANCHING_ONLY if goal.effort.is_quick else {}))
    try:
        return _search(matrix, matrix.hints, goal, clock, best)
    except OutOfTimeError:
        return Ending.STOPPED
    except SimplexError:
        return highs.solve(matrix, goal, clock, best)


def _search(matrix: Matrix, hints: Hints, goal: Goal, clock: Clock, best: Incumbent) -> Ending:
    reduction = Reduction(matrix, hints)
    is_small = len(reduction.reduced.whole) <= FEW_COLUMNS
    root = root_lp(reduction.reduced, reduction.hints.adds_to_last, clock)
    if (value := root.solve()) == math.inf:
        return Ending.INFEASIBLE
    best.prove(min(value, best.objective))
    tree = BranchAndCut(reduction, root, value, binaries_only=is_small)
    del root  # The tree hands it to the first dive, and then its memory is free.
    if not best.within(goal.gap):
        most_rounds = 1 if is_small else goal.effort.work_limit * _QUICK_ROUNDS
        Rounds(reduction, tree, goal.gap, clock, best).run(most_rounds)
    if best.x is None and tree.bound == math.inf:
        return Ending.INFEASIBLE
    if not best.within(goal.gap) and clock.expired():
        return Ending.STOPPED
    if _is_done(goal, matrix, best):
        return Ending.SOLVED

    lower, upper = matrix.lower.copy(), matrix.upper.copy()
    lower[reduction.kept], upper[reduction.kept], bound_outside = tree.undecided(best.bound_needed(goal.gap))
    totals = RunningTotals(hints.adds_to_last)
    rest = totals.restate(replace(matrix.with_rows(*tree.cuts()), lower=lower, upper=upper))
    mip = _LastMip(rest, totals, min(bound_outside, best.objective), best)
    if reduction.small_counts.any():
        # Small counts hardly move the bound, and slow the search tenfold. They are rounded afterwards.
        relaxed = replace(rest, role=np.where(reduction.small_counts, Role.FLOW, rest.role))
        repair = CountRounder(reduction, clock).try_round
        replace(mip, matrix=relaxed, repair=repair).solve(goal, goal.gap / 2, clock, is_small)
    if _is_done(goal, matrix, best):
        return Ending.SOLVED
    return mip.solve(goal, goal.gap, clock, is_small)


def _is_done(goal: Goal, matrix: Matrix, best: Incumbent) -> bool:
    skips_the_mip = goal.effort.is_quick and best.x is not None and len(matrix.whole) > EXACT_UP_TO
    return best.within(goal.gap) or skips_the_mip


@dataclass(frozen=True, eq=False)
class _LastMip:
    """The part of the problem that the tree left undecided, as one MIP in running totals."""

    matrix: Matrix
    totals: RunningTotals
    bound_outside: float  # It holds for all solutions outside this part.
    best: Incumbent
    repair: Callable[[Floats], Floats | None] = lambda x: x  # Turns its solutions into the full matrix's.

    def solve(self, goal: Goal, own_gap: float, clock: Clock, is_small: bool) -> Ending:
        best, matrix = self.best, self.matrix
        found = Incumbent(matrix, self._pass_on)
        if best.x is not None:
            start = self.totals.of(best.x)
            if ((matrix.lower <= start) & (start <= matrix.upper))[matrix.role == Role.BINARY].all():
                found.offer(start)
        options = {**_MIP_OPTIONS, "mip_heuristic_run_rins": not is_small}
        if goal.effort.is_quick and best.x is not None:
            options["mip_max_nodes"] = _QUICK_NODES
        is_done = partial(_is_done, goal, matrix, best)
        ending = highs.solve(matrix, Goal(own_gap), clock, found, done=is_done, **options)
        if ending == Ending.INFEASIBLE and best.x is not None:
            best.prove(self.bound_outside)
        if best.within(goal.gap) or (goal.effort.is_quick and best.x is not None and not clock.expired()):
            return Ending.SOLVED
        return ending

    def _pass_on(self, x: Floats | None, objective: float, bound: float) -> None:
        if x is not None and objective < self.best.objective:
            solution = self.repair(self.totals.steps(x))
            if solution is not None:
                self.best.offer(solution)
        self.best.prove(min(bound, self.bound_outside))
