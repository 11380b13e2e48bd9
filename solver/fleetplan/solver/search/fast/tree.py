"""Best-first branch and cut on the gates alone, on one warm LP. Plans come from dives."""

import heapq
import itertools
import math
from dataclasses import dataclass, field, replace

import numpy as np
from scipy import sparse

from fleetplan.solver.arrays import Floats, Ints
from fleetplan.solver.matrix import Role
from fleetplan.solver.search.fast.between import between
from fleetplan.solver.search.fast.branching import Branching, Step
from fleetplan.solver.search.fast.counts import Counts
from fleetplan.solver.search.fast.cuts import tighten
from fleetplan.solver.search.fast.dive import STYLES, Dive
from fleetplan.solver.search.fast.gates import Gates
from fleetplan.solver.search.fast.lp import WarmLp, fractional
from fleetplan.solver.search.fast.reduce import Reduction
from fleetplan.solver.search.fast.room import Room
from fleetplan.solver.search.watch import Best, Clock

_MOST_NODES = 400
_NODES_BETWEEN_DIVES = 40
_DIVE_LOSS = 0.01  # Among many gates, a dive that loses this share on lots is as good as aground.
_MOST_BETWEEN = 4000  # Integer columns
_MANY_RUNS = 4  # With this many undecided, branching is slow to lift the bound, so cuts come first.


@dataclass(frozen=True, order=True)
class _Node:
    bound: float
    order: int
    lower: Floats = field(compare=False)  # Of the gates.
    upper: Floats = field(compare=False)
    cut: bool = field(compare=False, default=False)  # Whether it has had its cuts.
    step: Step | None = field(compare=False, default=None)  # What led here, until its gain is known.


class Tree:
    def __init__(self, reduction: Reduction, gap: float, clock: Clock, best: Best, *, thorough: bool) -> None:
        """Unless `thorough`, it dives once and makes no cuts."""
        self._reduction, self._gap, self._best = reduction, gap, best
        self._counts = Counts(reduction, clock)
        self._lp = WarmLp(reduction.small, clock)
        self._gates, self._room = Gates(reduction.small), Room(reduction)
        self._branching: Branching | None = None  # Once many runs have been undecided at a node.
        self._order = itertools.count()
        self._open: list[_Node] = []
        self._styles = list(STYLES if thorough else STYLES[:1])
        self._cuts_pay, self._dives_fail, self._clock = thorough, False, clock
        self.guide = self._lp.x  # The LP's solution in the most promising node.
        self.dive_above: float | None = None  # If set, it dives only from settled nodes, and past this gap.

    @property
    def bound(self) -> float:
        return min(self._open[0].bound if self._open else math.inf, self._best.objective)

    def cuts(self) -> tuple[sparse.csr_array, Floats]:
        """The cuts found, in the full matrix's columns."""
        first, matrix = len(self._reduction.small.row_upper), self._lp.matrix
        rows = matrix.rows[first:]
        shape = (rows.shape[0], len(self._reduction.full.cost))
        return sparse.csr_array(
            (rows.data, self._reduction.kept[rows.indices], rows.indptr), shape=shape
        ), matrix.row_upper[first:]

    def undecided(self) -> tuple[Floats, Floats, float]:
        """Bounds on the small matrix's columns that take in each node which could still beat the gap.

        The third value bounds the objective of all that they leave out.
        """
        enough = self._best.enough(self._gap)
        alive = [node for node in self._open if node.bound < enough]
        lower, upper = self._reduction.small.lower.copy(), self._reduction.small.upper.copy()
        lower[self._gates.columns] = np.min([node.lower for node in alive], axis=0)
        upper[self._gates.columns] = np.max([node.upper for node in alive], axis=0)
        return (
            lower,
            upper,
            min([self._best.objective, *(node.bound for node in self._open if node.bound >= enough)]),
        )

    def grow(self) -> None:
        """Go on until the gap is proven, no node is left, or only branching on lots could do more."""
        gates, matrix = self._gates.columns, self._reduction.small
        self._push(_Node(-math.inf, 0, matrix.lower[gates], matrix.upper[gates]))
        for visits in range(_MOST_NODES):
            if self.bound >= self._best.enough(self._gap):
                break
            useful = self._visit(heapq.heappop(self._open), dive=visits % _NODES_BETWEEN_DIVES == 0)
            self._best.prove(self.bound)
            if not useful:
                break

    def _push(self, node: _Node) -> None:
        if node.bound < self._best.objective:
            heapq.heappush(self._open, replace(node, order=-next(self._order)))

    def _visit(self, node: _Node, dive: bool) -> bool:
        """Take one step with the most promising node. False if there is none to take."""
        lp, gates = self._lp, self._gates.columns
        lower, upper = lp.matrix.lower.copy(), lp.matrix.upper.copy()
        lower[gates], upper[gates] = node.lower, node.upper
        lp.set_bounds(lower, upper)
        value = lp.solve(self._best.objective)
        if self._branching and node.step:
            self._branching.learn(node.step, min(value, self._best.objective))
        node = replace(node, bound=max(value, node.bound), step=None)
        rival = self._open[0].bound if self._open else math.inf
        if node.bound >= self._best.enough(self._gap):
            self._push(node)
            return True
        self._best.prove(min(node.bound, rival))
        self.guide, pivots = lp.x, self._gates.pivots(lp.x)
        settled = not len(pivots) and node.bound <= rival
        uncut = (
            self._cuts_pay and not node.cut and (settled or (rival == math.inf and len(pivots) >= _MANY_RUNS))
        )
        ripe = settled and not uncut
        if self.dive_above is not None and self._best.x is not None:
            dive, ripe = False, ripe and not self._best.within(self.dive_above)
        if self._styles and (dive or ripe):
            self._dive()
            self.dive_above = self.dive_above and 2 * self.dive_above
        elif uncut:
            node = replace(
                node,
                bound=tighten(lp, self._reduction.hints.tallies, node.bound, self._best.enough(self._gap)),
                cut=True,
            )
        elif len(pivots):
            shut, node = self._children(node, pivots, value)
            self._push(shut)
        elif settled:
            self._push(node)
            return False
        self._push(node)
        return True

    def _tangled(self, pivots: Ints) -> bool:
        return len(pivots) >= _MANY_RUNS and not self._reduction.counted.rows.any()

    def _children(self, node: _Node, pivots: Ints, value: float) -> tuple[_Node, _Node]:
        """With one more gate shut, and with it open."""
        if self._tangled(pivots):
            self._branching = self._branching or Branching(self._lp, self._gates)
        gate, steps = self._branching.choose(pivots, value) if self._branching else (pivots[0], [None, None])
        chosen = self._gates.columns == gate
        return (
            _Node(node.bound, 0, node.lower, np.where(chosen, 0, node.upper), step=steps[0]),
            _Node(node.bound, 0, np.where(chosen, 1, node.lower), node.upper, step=steps[1]),
        )

    def _dive(self) -> None:
        lp, best = self._lp, self._best
        dive = Dive(lp, self._reduction, self._gates, self._room, self._styles.pop(0))
        if not fractional(lp.x[lp.matrix.whole]).any() and self._offer(lp.x):
            return
        self._sketch()
        tangled = self._tangled(self._gates.pivots(lp.x))
        if not dive.round_gates():
            return
        self._sketch()
        gated, promise = lp.x, dive.value
        if self._dives_fail and best.objective - promise < self._gap / 2 * abs(promise):
            return
        x = dive.round_lots(math.inf if self._dives_fail else best.objective)
        aground = dive.value == math.inf if x is None else not self._offer(x)
        lossy = tangled and dive.value - promise > _DIVE_LOSS * abs(promise)
        if (aground or lossy) and len(lp.matrix.whole) <= _MOST_BETWEEN:
            # From now on a dive only marks out where to look, and the quickest style does for that.
            self._dives_fail, self._styles = True, [STYLES[0]] * len(self._styles)
        if not self._dives_fail or best.within(self._gap):
            return
        if (x := between(self._reduction, gated, lp.x, self._clock)) is not None:
            self._offer(x)

    def _sketch(self) -> None:
        if self._best.x is None:
            self._best.sketch(self._reduction.lift(self._room.floor(self._lp.x)))

    def _offer(self, x: Floats) -> bool:
        """x has whole gates and lots."""
        role = self._lp.matrix.role
        plan = self._reduction.lift(np.where((role == Role.FLOW) | (role == Role.COUNT), x, np.round(x)))
        if (self._reduction.overfilled(plan) & ~self._reduction.counted.rows).any():
            return False
        if (whole := self._counts.made_whole(plan)) is not None:
            self._best.offer(whole)
        return whole is not None
