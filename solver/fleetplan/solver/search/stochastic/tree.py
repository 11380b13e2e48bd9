"""Best-first branch and bound on the shared binaries, with solutions and bounds from the subproblems."""

import heapq
import itertools
import math
from concurrent.futures import Executor, ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np

from fleetplan.solver.arrays import Bools, Floats, ratio
from fleetplan.solver.search import BRIEF_EFFORT, Ending, Outcome
from fleetplan.solver.search.heuristic.lp import LpBasis
from fleetplan.solver.search.interface import Goal, Incumbent
from fleetplan.solver.search.stochastic.extensive_form import ExtensiveForm
from fleetplan.solver.search.stochastic.relaxation import Relaxation
from fleetplan.solver.search.stochastic.subproblems import Subproblems
from fleetplan.solver.search.stochastic.trials import FIRST_SHARE, LAST_SHARE, Trials

MANY_ROWS = 100_000  # With more, the LP may not end in time, and there is no memory for a second.
_ROWS_OF_A_SLOW_DIVE = 40_000
_MOST_VISITS = 400
_MOST_PRICINGS = 8  # A pricing finds a node's Lagrangian bound, and solves every scenario for it.


@dataclass(frozen=True, order=True)
class _CommitmentNode:
    bound: float
    order: int
    lower: Floats = field(compare=False)  # With `upper`, the bounds on the commitments.
    upper: Floats = field(compare=False)
    basis: LpBasis = field(compare=False)  # Its parent's, until it is solved.
    is_solved: bool = field(compare=False, default=False)  # Whether its bound is that of its own LP.
    dived: bool = field(compare=False, default=False)
    priced_at: float = field(compare=False, default=math.inf)  # The share of the gap at its last pricing.
    disputed: int | None = field(compare=False, default=None)  # A binary on which the scenarios differed.
    is_lifted: bool = field(compare=False, default=False)  # Whether it or an ancestor has been priced.
    ancestors: tuple["_CommitmentNode", ...] = field(compare=False, default=())  # From the root down.

    def holds(self, other: "_CommitmentNode") -> bool:
        """Whether the other node is this one or lies under it."""
        return bool((self.lower <= other.lower).all() and (other.upper <= self.upper).all())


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
        self._least_share = FIRST_SHARE if goal.effort.is_quick else LAST_SHARE
        self._order = itertools.count(1)
        self._pricings_left = _MOST_PRICINGS if goal.gap else 0  # They seldom close a gap altogether.
        self._open: list[_CommitmentNode] = []
        self._prices_early = False  # Whether no branching can prove the gap without a pricing.
        self._lift = 0.0  # What a pricing is expected to add to the bound of an LP.
        self._trials = Trials(subproblems, scale, goal.gap, best)

    @property
    def bound(self) -> float:
        return min(self._open[0].bound if self._open else math.inf, self._best.objective)

    def grow(self) -> None:
        """Go on until the gap is proven, or only branching on lots could do more.

        It always dives once, so that a start which is merely within the gap is not kept whole by default.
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

        If there is a solution already, the second core dives meanwhile, and keeps some of its commitments.
        """
        form, best, spare = self._subproblems.form, self._best, self._spare
        lower, upper = form.matrix.lower[: form.commitments], form.matrix.upper[: form.commitments]
        diving = None
        if best.x is not None:
            basis = self._relaxation.basis_near(best.x)
            self._relaxation.start_from(basis)
            if spare and (is_kept := self._kept_in_the_first_dive()).any():
                spare.start_from(basis)
                diving = second_core.submit(self._trials.dive_like, spare, best.x, is_kept)
        if (value := self._relaxation.solve(lower, upper, math.inf)) == math.inf:
            return False
        self._open = [_CommitmentNode(value, 0, lower, upper, self._relaxation.basis())]
        best.prove(self.bound)
        if not (spare and diving):
            self._trials.dive(self._relaxation)
        elif (x := diving.result()) is not None and not best.within(self._gap):
            self._polish_and_branch(second_core, spare, x)
        self._plan_early_pricing()
        return True

    def _kept_in_the_first_dive(self) -> Bools:
        """The commitments in which it follows the start: the binaries that all scenarios share.

        In a large LP with later commitments, it keeps the lots that all share too. The LP then falls into
        parts, and takes a tenth of the time.
        """
        of_all = self._relaxation.is_shared_by_all
        is_large = self._subproblems.form.row_starts[-1] > _ROWS_OF_A_SLOW_DIVE
        if is_large and not of_all.all():
            return of_all
        return np.asarray(of_all & self._relaxation.is_binary)

    def _polish_and_branch(self, second_core: Executor, spare: Relaxation, x: Floats) -> None:
        """Polish the first dive's solution if need be, and meanwhile branch on what all scenarios share.

        The branching gets as much work as the root took, since the polishing takes about that too.
        """
        if not self._trials.costs_more_than_it_seemed(x):
            return
        relaxation, cutoff, most_work = self._relaxation, self._cutoff, 2 * self._relaxation.work
        polishing = second_core.submit(self._trials.polish, spare, x)
        while relaxation.work < most_work:
            least = heapq.heappop(self._open)
            node = _solved(relaxation, least, cutoff)
            if node.bound < cutoff and len(candidates := relaxation.candidates(of_all=True)):
                self._branch(node, int(candidates[0]))
            else:
                self._push(node)
                if least.is_solved:
                    break
            self._best.prove(self.bound)
        polishing.result()

    @property
    def _cutoff(self) -> float:
        return self._best.bound_needed(0.9 * self._gap)

    def _plan_early_pricing(self) -> None:
        """Price nodes early if the LP falls short even with the best commitments, so no branching will do.

        Until a pricing shows its lift, it is taken to be what those commitments cost over their LP, less
        half of the gap that the scenarios are allowed.
        """
        best = self._best
        if best.x is None or best.within(self._gap):
            return
        in_the_lp = self._relaxation.value_with(best.x[: self._subproblems.form.commitments])
        self._prices_early = in_the_lp < best.bound_needed(self._gap)
        self._lift = best.bound_needed(self._trials.scenario_gap / 2) - in_the_lp

    def _pricing_may_prove_the_gap(self, node: _CommitmentNode) -> bool:
        return node.bound + self._lift >= self._best.bound_needed(self._gap)

    def _push(self, node: _CommitmentNode) -> None:
        heapq.heappush(self._open, replace(node, order=-next(self._order)))

    def _solved_next(self, second_core: Executor, cutoff: float) -> _CommitmentNode:
        """Take the node of least bound, and solve its LP. If the next is new, that is solved too."""
        node = heapq.heappop(self._open)
        if not (self._spare and self._open) or self._open[0].is_solved:
            return _solved(self._relaxation, node, cutoff)
        beside = second_core.submit(_solved, self._spare, heapq.heappop(self._open), cutoff)
        node, other = _solved(self._relaxation, node, cutoff), beside.result()
        if other.bound < node.bound:
            node, other = other, node
            self._relaxation, self._spare = self._spare, self._relaxation
        self._push(other)
        return node

    def _visit(self, second_core: Executor) -> bool:
        """Take the next step with the node of least bound, and say whether there was one to take."""
        cutoff = self._cutoff
        node = self._solved_next(second_core, cutoff)
        is_to_be_priced = self._prices_early and not node.is_lifted and self._pricings_left > 0
        if node.bound >= cutoff or (self._open and node.bound > self._open[0].bound):
            self._push(node)
        elif is_to_be_priced and self._pricing_may_prove_the_gap(node):
            self._price(node)
        elif len(candidates := self._relaxation.candidates(of_all=is_to_be_priced)):
            self._branch(node, int(candidates[0]))
        elif is_to_be_priced and len(self._relaxation.candidates()):  # A leaf may hold a better solution.
            self._price(node)
        elif not node.dived:
            self._trials.dive(self._relaxation)
            self._push(replace(node, dived=True))
        elif not self._pricings_left:
            self._push(node)
            return False
        elif node.priced_at > self._trials.share:
            self._price(node)
        elif self._trials.share > self._least_share:
            self._trials.tighten()
            self._push(node)
        elif node.disputed is not None and node.priced_at == LAST_SHARE:
            self._branch(node, node.disputed)
        else:
            self._push(node)
            return False
        return True

    def _branch(self, node: _CommitmentNode, column: int) -> None:
        chosen = np.arange(len(node.lower)) == column
        child = _CommitmentNode(node.bound, 0, node.lower, node.upper, node.basis)
        child = replace(child, is_lifted=node.is_lifted, ancestors=(*node.ancestors, node))
        self._push(replace(child, upper=np.where(chosen, 0, node.upper)))
        self._push(replace(child, lower=np.where(chosen, 1, node.lower)))

    def _price(self, node: _CommitmentNode) -> None:
        """Price the node, or else the highest ancestor at which that may prove the gap.

        An ancestor's bound holds for all the open nodes under it, which saves a pricing for each.
        """
        ancestor = next(filter(self._pricing_may_prove_the_gap, node.ancestors), None)
        if ancestor is None or node.is_lifted:
            self._push(self._priced(node))
            return
        bound = self._priced(_solved(self._relaxation, ancestor, math.inf)).bound
        self._open = sorted(
            replace(each, bound=max(each.bound, bound), is_lifted=True) if ancestor.holds(each) else each
            for each in [node, *self._open]
        )

    def _priced(self, node: _CommitmentNode) -> _CommitmentNode:
        """The node with its Lagrangian bound, and with the binary on which the scenarios differ most."""
        self._pricings_left -= 1
        weights, prices = self._relaxation.prices()
        subproblems = self._subproblems
        if not node.is_lifted:  # A longer search mostly finds better solutions, and only the bound is wanted.
            subproblems = replace(subproblems, effort=BRIEF_EFFORT)
        outcomes = subproblems.solve_priced(prices, node.lower, node.upper, self._trials.scenario_gap)
        bound = max(node.bound, weighted_bound(outcomes, weights) / self._scale)
        if not node.is_lifted and bound < math.inf:
            self._lift = min(bound, self._best.objective) - node.bound
        variance = _disagreement(self._subproblems.form, outcomes) * self._relaxation.is_binary
        disputed = int(variance.argmax()) if variance.any() else None
        return replace(node, bound=bound, priced_at=self._trials.share, disputed=disputed, is_lifted=True)


def _solved(relaxation: Relaxation, node: _CommitmentNode, cutoff: float) -> _CommitmentNode:
    relaxation.start_from(node.basis)
    value = min(relaxation.solve(node.lower, node.upper, cutoff), cutoff)
    return replace(node, bound=max(value, node.bound), basis=relaxation.basis(), is_solved=True)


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
