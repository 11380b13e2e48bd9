"""Solves each scenario on its own, in parallel: with the commitments fixed, or free at a price."""

import math
import threading
import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import zip_longest

import numpy as np

from fleetplan.solver.arrays import Floats
from fleetplan.solver.errors import SolverError
from fleetplan.solver.executor import Executor
from fleetplan.solver.matrix import Matrix
from fleetplan.solver.search import QUICK_EFFORT, Clock, Effort, Ending, Goal, Outcome, search
from fleetplan.solver.search.backends import Backend
from fleetplan.solver.search.clock import map_in_time
from fleetplan.solver.search.interface import Incumbent
from fleetplan.solver.search.stochastic.extensive_form import ExtensiveForm, SharedColumns
from fleetplan.solver.search.warm_start import with_moves_penalized

Points = Sequence[Floats | None]  # One for each scenario, or empty.

_LEAST_REPAIRS = 4  # So many are tried, or else one for every two scenarios.
_FIRST_FEW = 2  # So many try new commitments before the rest, on any executor, so that results agree.


@dataclass(frozen=True, eq=False)
class Subproblems:
    """The scenarios of an extensive form, each as a MIP of its own that gets a quick search."""

    form: ExtensiveForm
    backend: Backend
    executor: Executor
    clock: Clock
    effort: Effort = QUICK_EFFORT

    def solve(
        self, parts: Sequence[Matrix], gap: float, starts: Points = (), guesses: Points = ()
    ) -> list[Outcome]:
        """The outcome of each matrix. A start must be feasible, and a guess need not be."""
        items = [
            (part, Goal(gap, guess=guess, effort=self.effort), start)
            for part, start, guess in zip_longest(parts, starts, guesses)
        ]
        task = partial(_solve_one, self.backend, self.clock.remaining())
        return map_in_time(self.executor, task, items, self.clock)

    def solve_fixed(
        self, commitments: Floats, gap: float, starts: Points = (), guesses: Points = ()
    ) -> list[Outcome]:
        """The best that each scenario can do with these commitments."""
        parts = [self._fixed(scenario, commitments) for scenario in range(len(self.form.parts))]
        return self.solve(parts, gap, starts, guesses)

    def solve_priced(
        self, prices: Sequence[Floats], lower: Floats, upper: Floats, gap: float
    ) -> list[Outcome]:
        """The best that each scenario can do if it makes its own commitments, at its own prices."""
        parts = []
        for part, shared, price in zip(self.form.parts, self.form.shared, prices, strict=True):
            cost = part.cost.copy()
            cost[shared.columns] = price
            parts.append(_within(replace(part, cost=cost), shared, lower, upper))
        return self.solve(parts, gap)

    def joined(self, outcomes: Sequence[Outcome]) -> Floats | None:
        """What `solve_fixed` found as a solution of the extensive form, if every scenario has one."""
        found = [outcome.x for outcome in outcomes if outcome.x is not None]
        return self.form.joined(found) if len(found) == len(outcomes) else None

    def solution_with(self, commitments: Floats, gap: float) -> Floats | None:
        """A solution of the extensive form with these commitments, or with nearly these.

        A scenario in which they are infeasible may move them, and no later one may move them back.
        """
        lower, upper = np.zeros(len(commitments)), np.full(len(commitments), np.inf)
        found: dict[int, Floats | None] = dict.fromkeys(range(len(self.form.parts)))
        stale = list(found)  # The scenarios that are yet to be solved with the commitments.
        repairs_left = max(_LEAST_REPAIRS, len(found) // 2)
        while True:
            for batch in (stale[:_FIRST_FEW], stale[_FIRST_FEW:]):
                parts = [self._fixed(index, commitments) for index in batch]
                outcomes = self.solve(parts, gap, guesses=[found[index] for index in batch])
                found.update(zip(batch, (outcome.x for outcome in outcomes), strict=True))
                stale = stale[len(batch) :]
                if all(outcome.x is None for outcome in outcomes):
                    break  # The rest would most likely fail too, and that is slow.
            failed = [index for index, x in found.items() if x is None and index not in stale]
            if not failed:
                return self.form.joined([x for x in found.values() if x is not None])
            if not repairs_left:
                return None
            if (moved := self._nearest_feasible(failed[0], commitments, lower, upper)) is None:
                return None
            repairs_left -= 1
            lower = np.where(moved > commitments, moved, lower)
            upper = np.where(moved < commitments, moved, upper)
            has_moved = [(moved != commitments)[shared.commitments].any() for shared in self.form.shared]
            commitments = moved
            stale = sorted({failed[0], *stale, *np.flatnonzero(has_moved).tolist()})

    def improve(self, best: Incumbent, gap: float) -> None:
        """Keep the best solution's commitments, and let each scenario do better with them."""
        if (x := best.x) is not None:
            outcomes = self.solve_fixed(x[: self.form.commitments], gap, self.form.split(x))
            if (better := self.joined(outcomes)) is not None:
                best.offer(better)

    def _fixed(self, scenario: int, commitments: Floats) -> Matrix:
        return _within(self.form.parts[scenario], self.form.shared[scenario], commitments, commitments)

    def _nearest_feasible(self, scenario: int, wanted: Floats, lower: Floats, upper: Floats) -> Floats | None:
        part, shared = self.form.parts[scenario], self.form.shared[scenario]
        target = np.zeros(len(part.cost))
        target[shared.columns] = wanted[shared.commitments]
        is_shared = np.isin(np.arange(len(part.cost)), shared.columns)
        moving = with_moves_penalized(_within(part, shared, lower, upper), target, is_shared)
        moving.cost[: len(target)] = 0
        moving.cost[len(target) :] += 1  # Even a column that costs nothing should stay where it is.
        (outcome,) = self.solve([moving], gap=0.5)
        if outcome.x is None:
            return None
        moved = wanted.copy()
        moved[shared.commitments] = outcome.x[shared.columns]
        return moved


def _within(part: Matrix, shared: SharedColumns, lower: Floats, upper: Floats) -> Matrix:
    """One scenario's matrix, within bounds on all commitments. Bounds only ever narrow, so they may cross."""
    narrowed = replace(part, lower=part.lower.copy(), upper=part.upper.copy())
    narrowed.lower[shared.columns] = np.maximum(part.lower[shared.columns], lower[shared.commitments])
    narrowed.upper[shared.columns] = np.minimum(part.upper[shared.columns], upper[shared.commitments])
    return narrowed


def _solve_one(
    backend: Backend, seconds: float, item: tuple[Matrix, Goal, Floats | None], stop: threading.Event
) -> Outcome:
    matrix, goal, start = item
    stop_at = time.monotonic() + seconds
    if stop.is_set():
        return Outcome(Ending.STOPPED, None, math.inf, -math.inf)
    if (matrix.lower > matrix.upper).any():
        return Outcome(Ending.INFEASIBLE, None, math.inf, -math.inf)
    try:
        return search(matrix, backend, goal, Clock(stop_at, stop_at + 1, stop), start=start)
    except SolverError:  # The search of the extensive form is left to decide.
        return Outcome(Ending.STOPPED, None, math.inf, -math.inf)
