"""Lifts the bound by best-first branch and cut on one warm LP: on the gates first, and then on aggregates."""

import heapq
import itertools
import math
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np
from scipy import sparse

from fleetplan.solver.arrays import Floats, Ints
from fleetplan.solver.search.heuristic.binaries import MANY_RUNS, Gates
from fleetplan.solver.search.heuristic.branching import ANY, Branching, Limits, Split
from fleetplan.solver.search.heuristic.cuts import tighten
from fleetplan.solver.search.heuristic.lp import Basis, WarmLp
from fleetplan.solver.search.heuristic.reduce import Reduction
from fleetplan.solver.search.heuristic.tallies import Tallies

_MOST_NODES_CUT = 4  # Cuts stay in the LP, and slow every later node.


class _Origin(NamedTuple):
    """The side of a split that led to a node, and the LP's value before it."""

    split: Split
    side: int
    before: float


@dataclass(frozen=True, order=True)
class _Node:
    bound: float
    order: int
    limits: Limits = field(compare=False)
    basis: Basis = field(compare=False)
    cut: bool = field(compare=False, default=False)  # Whether it has had its cuts.
    origin: _Origin | None = field(compare=False, default=None)  # Until its gain is known.


class Tree:
    def __init__(self, reduction: Reduction, root: WarmLp, value: float, *, thorough: bool) -> None:
        """`root` is solved, to this value. Unless `thorough`, it makes no cuts and splits only gates."""
        self._reduction, self._thorough = reduction, thorough
        self._lp = root.fork(root.basis())
        self._lp.expect_jumps()
        self._gates, self._aggregates = Gates(reduction.small), Tallies(self._lp, reduction.hints)
        self._branching = Branching(self._lp)
        self._cuts_left = _MOST_NODES_CUT * thorough
        self._order = itertools.count()
        self._open = [_Node(value, 0, {}, root.basis())]
        self._entered: Limits = {}
        self._lead: tuple[tuple[float, ...], _Node] | None = None  # With how far it is from whole numbers.
        self._root: WarmLp | None = root
        self.guide = root.x  # The LP's solution in the most promising node.
        self.is_stuck = False  # Whether that node has nothing left to split.

    @property
    def bound(self) -> float:
        """On all solutions under the cutoffs that it was given."""
        return self._open[0].bound if self._open else math.inf

    def grow(self, work: int, cutoff: float, enough: float) -> None:
        """Go on for about so much of the LP's work, or until the bound is `enough`.

        Nodes over `cutoff` are dropped.
        """
        until = self._lp.work + work
        while self.bound < enough and self._lp.work < until and not self.is_stuck:
            children = self._visit(self._open[0], cutoff, enough)
            heapq.heappop(self._open)  # Only now, so that the bound holds if time runs out.
            for child in children:
                heapq.heappush(self._open, replace(child, order=-next(self._order)))

    def halt(self) -> None:
        """From another thread: make `grow` raise OutOfTimeError soon. The tree is then of no more use."""
        self._lp.halt.set()

    def take_lead(self) -> WarmLp | None:
        """An LP to dive in: that of the node nearest to whole numbers, of those visited since the last.

        The first is the root.
        """
        if root := self._root:
            self._root = None
            return root
        if self._lead is None:
            return None
        (_, node), self._lead = self._lead, None
        lp = self._lp.fork(node.basis)
        for place, limit in node.limits.items():
            lp.limit(place, *limit)
        return lp

    def cuts(self) -> tuple[sparse.csr_array, Floats]:
        """The cuts found, in the full matrix's columns."""
        matrix, reduction = self._lp.matrix, self._reduction
        is_cut = np.isfinite(matrix.row_upper)
        is_cut[: len(reduction.small.row_upper)] = False
        rows = matrix.rows[is_cut]
        shape = (rows.shape[0], len(reduction.full.cost))
        widened = sparse.csr_array((rows.data, reduction.kept[rows.indices], rows.indptr), shape=shape)
        return widened, matrix.row_upper[is_cut]

    def undecided(self, enough: float) -> tuple[Floats, Floats, float]:
        """Bounds on the small matrix's columns that take in each node whose bound is not yet `enough`.

        The third value bounds the objective of the other nodes.
        """
        alive = [node for node in self._open if node.bound < enough]
        lower, upper = self._reduction.small.lower.copy(), self._reduction.small.upper.copy()
        for gate in self._gates.columns.tolist():
            least, most = zip(*(node.limits.get(gate, ANY) for node in alive), strict=True)
            lower[gate], upper[gate] = max(lower[gate], min(least)), min(upper[gate], max(most))
        return (
            lower,
            upper,
            min((node.bound for node in self._open if node.bound >= enough), default=math.inf),
        )

    def _visit(self, node: _Node, cutoff: float, enough: float) -> list[_Node]:
        """Take one step with the most promising node. Gives the nodes that take its place."""
        lp = self._lp
        self._enter(node)
        value = lp.solve(cutoff)
        if node.origin:
            self._branching.learn(*node.origin, min(value, cutoff))
        if value == math.inf:
            return []
        node = replace(node, bound=max(value, node.bound), basis=lp.basis(), origin=None)
        if node.bound >= enough:
            return [node]
        pivots, rival = self._gates.pivots(lp.x), min(self._open[1:3], default=None)
        is_beaten = rival is not None and rival.bound < node.bound
        if self._cuts_left and not node.cut and (not len(pivots) or (not rival and len(pivots) >= MANY_RUNS)):
            return [node] if is_beaten else self._with_cuts(node, enough)
        self._note(node, len(pivots))
        if len(pivots):
            return self._children(replace(node, cut=False), self._gate_splits(pivots), value)
        if splits := self._aggregates.splits():
            return self._children(node, splits, value)
        if not is_beaten:
            self._cuts_left = 0  # Cuts need a bound on every row, and aggregates have none.
            self.is_stuck = not (self._thorough and self._aggregates.add_a_size())
        return [node]

    def _enter(self, node: _Node) -> None:
        for place in self._entered.keys() | node.limits.keys():
            if (limit := node.limits.get(place, ANY)) != self._entered.get(place, ANY):
                self._lp.limit(place, *limit)
        self._entered = node.limits
        self._lp.start_from(node.basis)

    def _note(self, node: _Node, undecided_runs: int) -> None:
        """Make it the lead, if it is nearer to whole numbers than that is."""
        doubt = (undecided_runs, *self._aggregates.doubt(), math.inf)
        if self._lead is None or doubt < self._lead[0]:
            self._lead, self.guide = (doubt, node), self._lp.x

    def _with_cuts(self, node: _Node, enough: float) -> list[_Node]:
        self._cuts_left -= 1
        value = tighten(self._lp, self._reduction.hints.aggregates, node.bound, enough)
        return [replace(node, bound=value, basis=self._lp.basis(), cut=True)] if value < math.inf else []

    def _gate_splits(self, pivots: Ints) -> list[Split]:
        """Where few runs are undecided, just the one with most at stake."""
        if len(pivots) < MANY_RUNS:
            pivots = pivots[:1]
        runs, doubts = (part.tolist() for part in self._gates.doubts(self._lp.x, pivots))
        return [
            Split(gate, 0, run, (doubt, doubt))
            for gate, run, doubt in zip(pivots.tolist(), runs, doubts, strict=True)
        ]

    def _children(self, node: _Node, splits: list[Split], value: float) -> list[_Node]:
        split = self._branching.choose(splits, node.limits, node.basis, value) if splits[1:] else splits[0]
        return [
            replace(
                node,
                limits={**node.limits, split.place: split.side(side, node.limits)},
                origin=_Origin(split, side, value),
            )
            for side in (0, 1)
        ]
