"""Best-first branch and bound on the shared binaries, with solutions and bounds from the subproblems."""

import heapq
import itertools
import math
from concurrent.futures import Executor, ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np

from fleetplan.solver.arrays import Floats, Ints, ratio
from fleetplan.solver.search import Ending, Outcome
from fleetplan.solver.search.interface import Goal, Incumbent
from fleetplan.solver.search.stochastic.extensive_form import ExtensiveForm
from fleetplan.solver.search.stochastic.relaxation import Relaxation
from fleetplan.solver.search.stochastic.subproblems import Subproblems

GAP_SHARES = (0.5, 0.2)  # The share of the gap to which each scenario is solved, at first and at last.
MANY_ROWS = 100_000  # With more, the LP may not end in time, and there is no memory for a second.
_MOST_VISITS = 400
_MOST_DIVES = 6
_WORTH_TRYING = 0.1  # The share of the gap that new commitments must save in the LP, over the best ones.
_WORTH_POLISHING = 2  # How many gaps a solution must cost over its LP.
_MOST_PRICINGS = 8  # A pricing finds a node's Lagrangian bound, and solves every scenario for it.


@dataclass(frozen=True, order=True)
class _CommitmentNode:
    bound: float
    order: int
    lower: Floats = field(compare=False)  # With `upper`, the bounds on the commitments.
    upper: Floats = field(compare=False)
    is_solved: bool = field(compare=False, default=False)  # Whether its bound is that of its own LP.
    dived: bool = field(compare=False, default=False)
    priced_at: float = field(compare=False, default=math.inf)  # The share of the gap at its last pricing.
    disputed: int | None = field(compare=False, default=None)  # A binary on which the scenarios differed.
    # Whether it is to be priced early, so that all the nodes under it share the bound of one pricing.
    awaits_prices: bool = field(compare=False, default=False)


class CommitmentTree:
    """The search tree. Its bounds and `best` are in units of `scale`, and the subproblems' are in money."""

    def __init__(
        self, subproblems: Subproblems, weights: Floats, scale: float, goal: Goal, best: Incumbent
    ) -> None:
        """`weights` are the scenarios' in the objective, as far as they are known."""
        self._subproblems, self._scale = subproblems, scale
        relaxation = partial(Relaxation, subproblems.form, weights, scale, subproblems.clock)
        self._relaxation = relaxation()  # It has solved the node in hand.
        # This one is for the second core.
        self._spare = relaxation() if subproblems.form.row_starts[-1] <= MANY_ROWS else None
        self._gap, self._best = goal.gap, best
        self._shares = list(GAP_SHARES[:1] if goal.effort.is_quick else GAP_SHARES)
        self._order = itertools.count()
        self._pricings_left = _MOST_PRICINGS if goal.gap else 0  # They seldom close a gap altogether.
        self._open: list[_CommitmentNode] = []
        self._promised = math.inf  # The LP's objective with the commitments that were last tried.
        self._tried: set[tuple[float, ...]] = set()

    @property
    def bound(self) -> float:
        return min(self._open[0].bound if self._open else math.inf, self._best.objective)

    def grow(self) -> None:
        """Go on until the gap is proven, or only branching on lots could do more.

        It always dives once, so that a start which is merely within the gap does not win by default.
        """
        with ThreadPoolExecutor(1) as second_core:
            if not self._start(second_core):
                return
            for _ in range(_MOST_VISITS):
                self._best.prove(self.bound)
                if self.bound >= self._best.bound_needed(self._gap) or not self._visit(second_core):
                    break
        self._best.prove(self.bound)

    def _start(self, second_core: Executor) -> bool:
        """Solve the root and dive, and say whether the root is feasible.

        If there is a solution already, the second core dives meanwhile, with that one's builds.
        """
        form, best = self._subproblems.form, self._best
        root = _CommitmentNode(
            -math.inf, 0, form.matrix.lower[: form.commitments], form.matrix.upper[: form.commitments]
        )
        diving = None
        if best.x is not None:
            basis = self._relaxation.basis_near(best.x)
            self._relaxation.start_from(basis)
            if self._spare:
                self._spare.start_from(basis)
            if self._spare and self._relaxation.is_binary.any():
                diving = second_core.submit(self._spare.dive_like, best.x, best.objective)
        if (value := self._relaxation.solve(root.lower, root.upper, math.inf)) == math.inf:
            return False
        best.prove(min(value, best.objective))
        if self._spare and diving:
            self._try_out(self._spare, diving.result())
        else:
            self._dive()
        self._push(replace(root, bound=value, awaits_prices=self._lp_cannot_prove_the_gap()))
        return True

    def _lp_cannot_prove_the_gap(self) -> bool:
        """Whether it falls short even with the best commitments, so that no branching on them will do."""
        best = self._best
        if best.x is None or best.within(self._gap):
            return False
        commitments = best.x[: self._subproblems.form.commitments]
        return self._relaxation.value_with(commitments) < best.bound_needed(self._gap)

    def _push(self, node: _CommitmentNode) -> None:
        if node.bound < self._best.objective:
            heapq.heappush(self._open, replace(node, order=-next(self._order)))

    def _solved_next(self, second_core: Executor, cutoff: float) -> _CommitmentNode:
        """Take the node of least bound, and solve its LP. If the next is new, that is solved too."""

        def solved(relaxation: Relaxation, node: _CommitmentNode) -> _CommitmentNode:
            value = relaxation.solve(node.lower, node.upper, cutoff)
            return replace(node, bound=max(min(value, cutoff), node.bound), is_solved=True)

        node = heapq.heappop(self._open)
        if not (self._spare and self._open) or self._open[0].is_solved:
            return solved(self._relaxation, node)
        beside = second_core.submit(solved, self._spare, heapq.heappop(self._open))
        node, other = solved(self._relaxation, node), beside.result()
        if other.bound < node.bound:
            node, other = other, node
            self._relaxation, self._spare = self._spare, self._relaxation
        self._push(other)
        return node

    def _visit(self, second_core: Executor) -> bool:
        """Take the next step with the node of least bound, and say whether there was one to take."""
        cutoff = self._best.bound_needed(0.9 * self._gap)
        node = self._solved_next(second_core, cutoff)
        if node.bound >= cutoff or (self._open and node.bound > self._open[0].bound):
            self._push(node)
        elif len(candidates := self._binaries_to_branch_on(node)):
            self._branch(node, int(candidates[0]))
        elif node.awaits_prices and self._pricings_left:
            self._push(self._priced(node))
        elif not node.dived:
            self._dive()
            self._push(replace(node, dived=True))
        elif not self._pricings_left:
            self._push(node)
            return False
        elif node.priced_at > self._shares[0]:
            self._push(self._priced(node))
        elif len(self._shares) > 1:
            self._shares.pop(0)
            self._subproblems.improve(self._best, self._shares[0] * self._gap)
            self._push(node)
        elif node.disputed is not None and node.priced_at == GAP_SHARES[-1]:
            self._branch(node, node.disputed)
        else:
            self._push(node)
            return False
        return True

    def _binaries_to_branch_on(self, node: _CommitmentNode) -> Ints:
        """The undecided binaries. While a node awaits prices, only those that all scenarios share."""
        candidates = self._relaxation.candidates()
        if node.awaits_prices and self._pricings_left:
            candidates = candidates[self._relaxation.is_shared_by_all[candidates]]
        return candidates

    def _branch(self, node: _CommitmentNode, column: int) -> None:
        chosen = np.arange(len(node.lower)) == column
        child = _CommitmentNode(node.bound, 0, node.lower, node.upper, awaits_prices=node.awaits_prices)
        self._push(replace(child, upper=np.where(chosen, 0, node.upper)))
        self._push(replace(child, lower=np.where(chosen, 1, node.lower)))

    def _priced(self, node: _CommitmentNode) -> _CommitmentNode:
        """The node with its Lagrangian bound, and with the binary on which the scenarios differ most."""
        self._pricings_left -= 1
        weights, prices = self._relaxation.prices()
        outcomes = self._subproblems.solve_priced(prices, node.lower, node.upper, self._shares[0] * self._gap)
        node = replace(node, bound=max(node.bound, weighted_bound(outcomes, weights) / self._scale))
        variance = _disagreement(self._subproblems.form, outcomes) * self._relaxation.is_binary
        disputed = int(variance.argmax()) if variance.any() else None
        return replace(node, priced_at=self._shares[0], disputed=disputed, awaits_prices=False)

    def _dive(self) -> None:
        if len(self._tried) >= _MOST_DIVES and self._best.x is not None:
            return
        self._try_out(self._relaxation, self._relaxation.dive(self._best.objective))

    def _try_out(self, relaxation: Relaxation, commitments: Floats | None) -> None:
        """Offer the solution with the commitments that a dive has just found, and polish it if that pays."""
        x = self._solution_with(relaxation, commitments)
        while x is not None and self._costs_more_than_it_seemed(x):
            with relaxation.holding_binaries(x) as is_feasible:
                commitments = relaxation.dive(self._best.objective) if is_feasible else None
                x = self._solution_with(relaxation, commitments)

    def _solution_with(self, relaxation: Relaxation, commitments: Floats | None) -> Floats | None:
        """The solution with these commitments, if they are new and show promise in the LP."""
        best = self._best
        if commitments is None or (key := tuple(commitments.tolist())) in self._tried:
            return None
        self._tried.add(key)
        self._promised = relaxation.value_with(commitments)
        if best.x is not None:
            saving = relaxation.value_with(best.x[: len(commitments)]) - self._promised
            if saving < _WORTH_TRYING * self._gap * abs(best.objective):
                return None
        x = self._subproblems.solution_with(commitments, self._shares[0] * self._gap)
        if x is not None:
            best.offer(x)
        return x

    def _costs_more_than_it_seemed(self, x: Floats) -> bool:
        """Whether a solution is worth polishing, by diving again with most of its binaries held.

        In the LP a scenario may take a third of a discount, or of a hall. Commitments that count on that cost
        far more than they seemed to. With those binaries held, the LP's costs are nearly the true ones.
        """
        objective = self._subproblems.form.matrix.cost @ x / self._scale
        loss = objective - self._promised
        return bool(loss > _WORTH_POLISHING * self._gap * abs(objective)) and not self._best.within(self._gap)


def _disagreement(form: ExtensiveForm, outcomes: list[Outcome]) -> Floats:
    """[commitment]: the variance of a yes or no, among the scenarios that share it and have a solution."""
    yes, asked = [], []
    for part, outcome in zip(form.parts, outcomes, strict=True):
        yes.append(np.zeros(len(part.cost)) if outcome.x is None else (outcome.x > 0.5).astype(float))
        asked.append(np.full(len(part.cost), float(outcome.x is not None)))
    share = ratio(form.by_commitment(yes), form.by_commitment(asked), 0.0)
    return share * (1 - share)


def weighted_bound(outcomes: list[Outcome], weights: Floats) -> float:
    """The weighted sum of the subproblems' bounds."""
    if any(outcome.ending == Ending.INFEASIBLE for outcome in outcomes):
        return math.inf
    return float(weights @ [min(outcome.bound, outcome.objective) for outcome in outcomes])
