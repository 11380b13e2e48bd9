"""Finds plans by diving from the LPs that it is given, in one style after another."""

import itertools
import math

from fleetplan.solver.arrays import Floats
from fleetplan.solver.search.clock import Clock
from fleetplan.solver.search.heuristic.binaries import MANY_RUNS, Gates
from fleetplan.solver.search.heuristic.counts import Counts
from fleetplan.solver.search.heuristic.dive import STYLES, Dive
from fleetplan.solver.search.heuristic.lp import WarmLp, fractional
from fleetplan.solver.search.heuristic.neighbourhood import between
from fleetplan.solver.search.heuristic.reduce import Reduction
from fleetplan.solver.search.heuristic.room import Room
from fleetplan.solver.search.interface import Incumbent

_WORTH_POLISHING = 0.004  # The share by which a plan may be dearer than the best. Polishing often saves it.
_DIVE_LOSS = 0.01  # Among many gates, a dive that loses this share on lots has as good as failed.
_MOST_BETWEEN = 4000  # With more integer columns, looking between takes too long.


class Dives:
    def __init__(self, reduction: Reduction, gap: float, clock: Clock, best: Incumbent) -> None:
        self._reduction, self._gap, self._clock, self._best = reduction, gap, clock, best
        self._gates, self._room = Gates(reduction.small), Room(reduction)
        self._counts = Counts(reduction, clock)
        self._styles = itertools.cycle(STYLES)

    def plan_from(self, lp: WarmLp) -> Floats | None:
        """A plan that beats the best, or comes near enough to be worth polishing. It changes the LP."""
        cost, best = self._reduction.full.cost, self._best.objective
        if lp.solve(best) == math.inf:
            return None
        if not fractional(lp.x[lp.matrix.whole]).any() and (plan := self._counts.plan_of(lp.x)) is not None:
            return plan
        cutoff = best + _WORTH_POLISHING * abs(best)
        plans = [plan for plan in self._dive(lp, cutoff) if plan is not None and cost @ plan < cutoff]
        return min(plans, key=lambda plan: cost @ plan, default=None)

    def _dive(self, lp: WarmLp, cutoff: float) -> list[Floats | None]:
        """The dive's plan. If the dive fails, also one from between the LP and where it failed."""
        dive = Dive(lp, self._reduction, self._gates, self._room, next(self._styles))
        self._sketch(lp.x)
        many_gates = len(self._gates.pivots(lp.x)) >= MANY_RUNS and not self._reduction.counted.rows.any()
        if not dive.round_gates():
            return []
        self._sketch(lp.x)
        gated, promise = lp.x, dive.value
        if self._best.objective - promise < self._gap / 2 * abs(promise):
            return []
        x = dive.round_lots(cutoff)
        if x is None and dive.value < math.inf:  # It passed the cutoff.
            return []
        plan = None if x is None else self._counts.plan_of(x)
        has_failed = plan is None or (many_gates and dive.value - promise > _DIVE_LOSS * abs(promise))
        if not has_failed or len(lp.matrix.whole) > _MOST_BETWEEN:
            return [plan]
        if (x := between(self._reduction, gated, lp.x, self._clock)) is None:
            return [plan]
        # From now on a dive mostly marks out where to look, and the quickest style does for that.
        self._styles = itertools.cycle(STYLES[:1])
        return [plan, self._counts.plan_of(x)]

    def _sketch(self, x: Floats) -> None:
        if self._best.x is None:
            self._best.sketch(self._reduction.lift(self._room.floor(x)))
