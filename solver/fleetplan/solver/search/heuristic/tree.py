"""Lifts the bound by best-first branch and cut on one LP: on the binaries first, and then on aggregates."""

import heapq
import itertools
import math
from dataclasses import dataclass, field, replace

import numpy as np
from scipy import sparse

from fleetplan.solver.arrays import Floats, Ints
from fleetplan.solver.search.heuristic.binaries import MANY_CHAINS, Binaries
from fleetplan.solver.search.heuristic.branching import (
    DOWN,
    UNBOUNDED,
    UP,
    Aggregates,
    Branch,
    NodeBounds,
    PseudoCosts,
)
from fleetplan.solver.search.heuristic.cuts import add_cuts
from fleetplan.solver.search.heuristic.lp import LpBasis, WarmLp
from fleetplan.solver.search.heuristic.reduction import Reduction
from fleetplan.solver.search.pace import Pace

MOST_NODES_CUT = 4  # How many nodes get cuts. The cuts stay in the LP, and slow every later node.
_PAST_THE_TARGET = 5e-4  # Once its bound is past the target by this share, a node's solve is put off.


@dataclass(frozen=True, order=True)
class _LpNode:
    bound: float
    order: int
    bounds: NodeBounds = field(compare=False)
    basis: LpBasis = field(compare=False)
    has_cuts: bool = field(compare=False, default=False)
    # Until it is solved: the branch and the side that made it, and its parent's value.
    origin: tuple[Branch, int, float] | None = field(compare=False, default=None)


class BranchAndCut:
    """A search tree that only proves bounds. It finds no solutions, but offers nodes to dive from."""

    def __init__(self, reduction: Reduction, root: WarmLp, value: float, *, binaries_only: bool) -> None:
        """Start from a root that is solved to this value. `binaries_only` leaves out cuts and aggregates."""
        self._reduction, self._binaries_only = reduction, binaries_only
        self._lp = root.fork(root.basis())
        self._lp.expect_basis_changes()
        self._binaries = Binaries(reduction.reduced)
        self._aggregates = Aggregates(self._lp, reduction.hints)
        self._pseudo_costs = PseudoCosts(self._lp)
        self._cuts_left = 0 if binaries_only else MOST_NODES_CUT
        self._order = itertools.count()
        self._open = [_LpNode(value, 0, {}, root.basis())]
        self._bounds_in_force: NodeBounds = {}
        self._dive_node: tuple[tuple[float, ...], _LpNode] | None = None  # With its fractionality.
        self._root: WarmLp | None = root
        self.guide = root.x  # The LP's solution in the node that was last chosen for a dive.
        self.is_stuck = False  # Whether the node with the least bound has nothing left to branch on.

    @property
    def bound(self) -> float:
        """A bound on all solutions under the cutoffs that `grow` was given."""
        return self._open[0].bound if self._open else math.inf

    def grow(self, pace: Pace, cutoff: float, target: float) -> None:
        """Do about the work that the pace allows, or stop at a bound of `target`. Nodes over `cutoff` go."""
        before = self._lp.work
        while self.bound < target and not self.is_stuck and pace.allows(self._lp.work - before):
            children = self._visit(self._open[0], cutoff, target)
            heapq.heappop(self._open)  # It stays until here, so that the bound holds if time runs out.
            for child in children:
                heapq.heappush(self._open, replace(child, order=-next(self._order)))

    def halt(self) -> None:
        """Make `grow` raise OutOfTimeError soon, from another thread. The tree is then of no more use."""
        self._lp.halt.set()

    def take_dive_lp(self) -> WarmLp | None:
        """An LP to dive in: first the root, and then the least fractional node since the last call."""
        if root := self._root:
            self._root = None
            return root
        if self._dive_node is None:
            return None
        _, node = self._dive_node
        self._dive_node = None
        lp = self._lp.fork(node.basis)
        for variable, limits in node.bounds.items():
            lp.narrow(variable, *limits)
        return lp

    def cuts(self) -> tuple[sparse.csr_array, Floats]:
        """The cuts found and their upper bounds, in the full matrix's columns."""
        matrix, reduction = self._lp.matrix, self._reduction
        is_cut = np.isfinite(matrix.row_upper)
        is_cut[: len(reduction.reduced.row_upper)] = False
        rows = matrix.rows[is_cut]
        shape = (rows.shape[0], len(reduction.full.cost))
        widened = sparse.csr_array((rows.data, reduction.kept[rows.indices], rows.indptr), shape=shape)
        return widened, matrix.row_upper[is_cut]

    def undecided(self, target: float) -> tuple[Floats, Floats, float]:
        """The columns' ranges over all nodes whose bound is under `target`, and the other nodes' bound."""
        alive = [node for node in self._open if node.bound < target]
        lower, upper = self._reduction.reduced.lower.copy(), self._reduction.reduced.upper.copy()
        for column in self._binaries.columns.tolist():
            least, most = zip(*(node.bounds.get(column, UNBOUNDED) for node in alive), strict=True)
            lower[column] = max(lower[column], min(least))
            upper[column] = min(upper[column], max(most))
        others = [node.bound for node in self._open if node.bound >= target]
        return lower, upper, min(others, default=math.inf)

    def _visit(self, node: _LpNode, cutoff: float, target: float) -> list[_LpNode]:
        """Take one step with the node of least bound, and give the nodes that take its place."""
        lp = self._lp
        self._enter(node)
        enough = min(cutoff, target + _PAST_THE_TARGET * abs(target))
        value = lp.solve(enough)
        if node.origin:
            self._pseudo_costs.learn(*node.origin, min(value, enough))
        if value == math.inf:
            return [replace(node, bound=enough, origin=None)] if enough < cutoff else []
        node = replace(node, bound=max(value, node.bound), basis=lp.basis(), origin=None)
        if node.bound >= target:
            return [node]
        candidates = self._binaries.candidates(lp.x)
        runner_up = min(self._open[1:3], default=None)  # One of the top's two children in the heap.
        is_overtaken = runner_up is not None and runner_up.bound < node.bound
        wants_cuts = not len(candidates) or (runner_up is None and len(candidates) >= MANY_CHAINS)
        if self._cuts_left and not node.has_cuts and wants_cuts:
            return [node] if is_overtaken else self._with_cuts(node, target)
        fractionality = (len(candidates), *self._aggregates.fractionality(), math.inf)
        if self._dive_node is None or fractionality < self._dive_node[0]:
            self._dive_node = (fractionality, node)
            self.guide = lp.x
        if len(candidates):
            return self._children(replace(node, has_cuts=False), self._binary_branches(candidates), value)
        if branches := self._aggregates.branches():
            return self._children(node, branches, value)
        if not is_overtaken:
            self._cuts_left = 0  # Cuts need a bound on every row, and the aggregates' rows have none.
            self.is_stuck = self._binaries_only or not self._aggregates.add_next_size()
        return [node]

    def _enter(self, node: _LpNode) -> None:
        in_force = self._bounds_in_force
        for variable in in_force.keys() | node.bounds.keys():
            if (limits := node.bounds.get(variable, UNBOUNDED)) != in_force.get(variable, UNBOUNDED):
                self._lp.narrow(variable, *limits)
        self._bounds_in_force = node.bounds
        self._lp.start_from(node.basis)

    def _with_cuts(self, node: _LpNode, target: float) -> list[_LpNode]:
        self._cuts_left -= 1
        value = add_cuts(self._lp, self._reduction.hints.aggregates, node.bound, target)
        return [replace(node, bound=value, basis=self._lp.basis(), has_cuts=True)] if value < math.inf else []

    def _binary_branches(self, candidates: Ints) -> list[Branch]:
        """A branch for each candidate, or where they are few, just for the one with most at stake."""
        if len(candidates) < MANY_CHAINS:
            candidates = candidates[:1]
        chains, distances = self._binaries.chains_of(self._lp.x, candidates)
        rows = zip(candidates.tolist(), chains.tolist(), distances.tolist(), strict=True)
        return [Branch(column, 0, chain, (distance, distance)) for column, chain, distance in rows]

    def _children(self, node: _LpNode, branches: list[Branch], value: float) -> list[_LpNode]:
        branch = branches[0]
        if len(branches) > 1:
            branch = self._pseudo_costs.choose(branches, node.bounds, node.basis, value)
        children = []
        for side in (DOWN, UP):
            bounds = {**node.bounds, branch.variable: branch.range_on(side, node.bounds)}
            children.append(replace(node, bounds=bounds, origin=(branch, side, value)))
        return children
