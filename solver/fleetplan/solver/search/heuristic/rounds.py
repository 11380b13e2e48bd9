"""Works on the plan and on the bound at once, each on its own core.

The two meet only between rounds, and a round is a count of work. So the outcome is the same whichever core
is the quicker.
"""

import math
from concurrent.futures import Executor, ThreadPoolExecutor, wait
from functools import cached_property

from fleetplan.solver.arrays import Floats
from fleetplan.solver.search.clock import Clock
from fleetplan.solver.search.heuristic.dives import Dives
from fleetplan.solver.search.heuristic.lp import MANY_TERMS, WarmLp
from fleetplan.solver.search.heuristic.polish import Polish
from fleetplan.solver.search.heuristic.reduce import Reduction
from fleetplan.solver.search.heuristic.tree import Tree
from fleetplan.solver.search.interface import Incumbent

_SHORT_ROUNDS = 2  # The first rounds do not polish, since most searches end in them.
_SHORT_ROUND_WORK = 2500  # Of the tree's LP. It takes about as long as a dive.
_ROUND_WORK = 6000  # It takes about as long as a dive and a pass of polishing.
_USUAL_COLUMNS = 500  # With more integer columns polishing takes longer, and the tree gets more work too.
_WORTH_ANOTHER_PASS = 5e-4  # The share of the cost that the last pass of polishing saved.
_PATIENCE = 10  # Rounds
_PATIENCE_WITHOUT_A_PLAN = 4
_LEAST_PROGRESS = 0.1  # The share of the way still to go that so many rounds must cover.


class Rounds:
    """In each, the tree grows on one core, while the other dives and polishes.

    A dive starts from the lead, which is the tree's most promising node of the round before.
    """

    def __init__(self, reduction: Reduction, tree: Tree, gap: float, clock: Clock, best: Incumbent) -> None:
        self._reduction, self._tree, self._gap, self._clock, self._best = reduction, tree, gap, clock, best
        self._dives = Dives(reduction, gap, clock, best)
        self._round_work = round(_ROUND_WORK * min(max(len(reduction.small.whole) / _USUAL_COLUMNS, 1), 3))
        self._polished = math.inf  # The objective of the last plan for which narrow windows did no more.
        self._polishing_pays = False  # Whether the last round's polishing of the best plan saved much.

    def run(self, most: float) -> None:
        """Until the gap is proven, neither core makes headway, or so many rounds are done."""
        best, tree = self._best, self._tree
        lead = tree.take_lead()
        if best.x is not None:  # A start is as good as a dive from the root.
            lead = None
        to_go: list[float] = []  # After each round, how far the bound is from proving the gap.
        with ThreadPoolExecutor(1) as second_core:
            while True:
                before, is_short = best.objective, len(to_go) < _SHORT_ROUNDS
                self._round(second_core, lead, is_first=not to_go, is_short=is_short)
                to_go.append(best.enough(self._gap) - best.bound)
                if best.within(self._gap) or tree.bound == math.inf or len(to_go) >= most or _stalls(to_go):
                    return
                del lead  # Or two of these LPs would take memory at once.
                lead = None if self._polishing_pays else tree.take_lead()
                if tree.is_stuck and not lead and not is_short and best.objective == before:
                    return

    def _round(self, second_core: Executor, lead: WarmLp | None, *, is_first: bool, is_short: bool) -> None:
        best, tree, guide = self._best, self._tree, self._tree.guide
        work = _SHORT_ROUND_WORK if is_short else self._round_work
        if is_first and lead and self._reduction.small.rows.nnz > MANY_TERMS:
            work = 0  # The tree waits for the first plan, since each core slows the other.
        growing = second_core.submit(tree.grow, work, best.objective, best.enough(self._gap))
        try:
            plan = self._dives.plan_from(lead) if lead else None
            if plan is not None:
                best.offer(plan)
            if not is_short and not best.within(self._gap):
                self._improve(plan, self._reduction.lift(guide))
        finally:
            if is_proven := best.within(self._gap):
                tree.halt()  # How far it has got depends on the clock, so that is not used.
            wait([growing])
            if not is_proven:
                best.prove(min(tree.bound, best.objective))
        if not is_proven:
            growing.result()

    @cached_property
    def _polish(self) -> Polish:
        return Polish(self._reduction.full, self._reduction.full_hints, self._clock)

    def _improve(self, plan: Floats | None, guide: Floats) -> None:
        """Polish a dive's plan, or else the best."""
        best, before = self._best, self._best.objective
        if best.x is None:
            return
        if plan is not None:
            better = self._polish.all_over(plan, guide)
        elif before < self._polished:
            better = self._polish.all_over(best.x, guide)
        else:
            better = self._polish.in_depth(best.x, guide)
        for x in better:
            best.offer(x)
            if best.within(self._gap):
                break
        saved = (before - best.objective) / (abs(before) or 1)
        self._polishing_pays = plan is None and saved > self._gap / 2
        if plan is None and saved < _WORTH_ANOTHER_PASS:
            self._polished = best.objective


def _stalls(to_go: list[float]) -> bool:
    if to_go[-1] == math.inf:
        return len(to_go) >= _PATIENCE_WITHOUT_A_PLAN
    return len(to_go) > _PATIENCE and to_go[-1] > (1 - _LEAST_PROGRESS) * to_go[-1 - _PATIENCE]
