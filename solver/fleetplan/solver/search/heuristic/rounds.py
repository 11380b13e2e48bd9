"""Works on the solution and on the bound at once, each on its own core.

The two meet only between rounds, in which the tree keeps `pace` with the other core by counts of work. So the
outcome is the same whichever core is the quicker.
"""

import math
from concurrent.futures import Executor, ThreadPoolExecutor, wait
from contextlib import suppress
from functools import cached_property

from fleetplan.solver.arrays import Floats
from fleetplan.solver.search.clock import Clock
from fleetplan.solver.search.heuristic.diving import Diver
from fleetplan.solver.search.heuristic.lp import MANY_TERMS, SimplexError, WarmLp
from fleetplan.solver.search.heuristic.neighbourhood import Polisher
from fleetplan.solver.search.heuristic.reduction import Reduction
from fleetplan.solver.search.heuristic.tree import BranchAndCut
from fleetplan.solver.search.interface import Incumbent
from fleetplan.solver.search.pace import Pace

_SHORT_ROUNDS = 2  # The first rounds do not polish, since most searches end in them.
_LEAST_WORK = 2500  # In iterations of the tree's LP. They take about as long as a dive on a small problem.
_LEAST_CLOSING_WORK = 6000  # In a round that puts off its polishing, so that the tree makes up for that.
_MOST_QUICK_WORK = 6000  # Quick searches run side by side, so there the second core is not idle anyway.
_WORTH_ANOTHER_PASS = 5e-4  # The share of the cost that the last pass of polishing must have saved.
_PATIENCE, _PATIENCE_WITHOUT_A_SOLUTION = 10, 4  # In rounds.
_GOOD_START = 0.02  # A start within this gap is as good as a dive from the root.
_LEAST_PROGRESS = 0.1  # The share of the way still to go that so many rounds must cover.
_FAST_PROGRESS = 0.15  # The same share, for one round.


class Rounds:
    """The search's main loop. In each round the tree grows, while the other core dives and polishes."""

    def __init__(
        self, reduction: Reduction, tree: BranchAndCut, gap: float, clock: Clock, best: Incumbent
    ) -> None:
        self._reduction, self._tree, self._gap, self._clock, self._best = reduction, tree, gap, clock, best
        self._diver = Diver(reduction, gap, clock, best)
        self._polished = math.inf  # The objective of the last solution for which narrow windows did no more.
        self._polishing_pays = False  # Whether the last round's polishing of the best solution saved much.

    def run(self, most: float) -> None:
        """Go on until the gap is proven, neither core makes headway, or `most` rounds are done."""
        best, tree, matrix = self._best, self._tree, self._reduction.reduced
        most_work = _MOST_QUICK_WORK if most < math.inf else math.inf
        dive_lp = tree.take_dive_lp()
        if best.within(_GOOD_START):
            dive_lp = None
        to_go: list[float] = []  # After each round, how far the bound is from proving the gap.
        counted = 0  # The rounds, but for those that put off their polishing.
        with ThreadPoolExecutor(1) as second_core:
            while True:
                before = best.objective
                is_closing = _closes_fast(to_go)
                is_short = len(to_go) < _SHORT_ROUNDS or is_closing
                pace = Pace(matrix, _LEAST_CLOSING_WORK if is_closing else _LEAST_WORK, most_work)
                if dive_lp and not to_go and matrix.rows.nnz > MANY_TERMS:
                    # The tree waits for the first solution, since each core slows the other.
                    pace = Pace(matrix, least=0, most=0)
                self._round(second_core, dive_lp, pace, is_short=is_short)
                to_go.append(best.bound_needed(self._gap) - best.bound)
                counted += not is_closing
                if best.within(self._gap) or tree.bound == math.inf or counted >= most or _stalls(to_go):
                    return
                del dive_lp  # Otherwise two of these LPs would take memory at once.
                dive_lp = None if self._polishing_pays else tree.take_dive_lp()
                if tree.is_stuck and not dive_lp and not is_short and best.objective == before:
                    return

    def _round(self, second_core: Executor, dive_lp: WarmLp | None, pace: Pace, *, is_short: bool) -> None:
        best, tree = self._best, self._tree
        guide = tree.guide  # The other core is about to change it.
        growing = second_core.submit(tree.grow, pace, best.objective, best.bound_needed(self._gap))
        try:
            with pace.leading():
                solution = None
                with suppress(SimplexError):  # That is a failed dive, and the tree has an LP of its own.
                    solution = self._diver.solution_from(dive_lp) if dive_lp else None
                if solution is not None:
                    best.offer(solution)
                if not is_short and not best.within(self._gap):
                    self._polish(solution, self._reduction.lift(guide))
        finally:
            if is_proven := best.within(self._gap):
                tree.halt()  # How far it has got depends on the clock, so its bound is not used.
            wait([growing])
            if not is_proven:
                best.prove(min(tree.bound, best.objective))
        if not is_proven:
            growing.result()

    @cached_property
    def _polisher(self) -> Polisher:
        return Polisher(self._reduction.full, self._reduction.full_hints, self._clock)

    def _polish(self, dived: Floats | None, guide: Floats) -> None:
        """Polish a dive's solution, or else the best."""
        best, before = self._best, self._best.objective
        if best.x is None:
            return
        if dived is not None:
            better = self._polisher.narrow_pass(dived, guide)
        elif before < self._polished:
            better = self._polisher.narrow_pass(best.x, guide)
        else:
            better = self._polisher.wide_step(best.x, guide)
        for x in better:
            best.offer(x)
            if best.within(self._gap):
                break
        saved = (before - best.objective) / (abs(before) or 1)
        self._polishing_pays = dived is None and saved > self._gap / 2
        if dived is None and saved < _WORTH_ANOTHER_PASS:
            self._polished = best.objective


def _closes_fast(to_go: list[float]) -> bool:
    """Whether the last round gained so much that another is likely to do more good than polishing."""
    return len(to_go) >= _SHORT_ROUNDS and to_go[-1] < (1 - _FAST_PROGRESS) * to_go[-2]


def _stalls(to_go: list[float]) -> bool:
    if to_go[-1] == math.inf:
        return len(to_go) >= _PATIENCE_WITHOUT_A_SOLUTION
    return len(to_go) > _PATIENCE and to_go[-1] > (1 - _LEAST_PROGRESS) * to_go[-1 - _PATIENCE]
