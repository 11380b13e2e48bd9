"""Solves the futures one by one, side by side: with the commitments held, or free at a price."""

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
from fleetplan.solver.search import QUICK_EFFORT, Clock, Goal, Outcome, Verdict, search
from fleetplan.solver.search.backends import Backend
from fleetplan.solver.search.clock import map_in_time
from fleetplan.solver.search.stochastic.extensive_form import ExtensiveForm, SharedColumns

Guesses = Sequence[Floats | None]  # One for each future, or none.


@dataclass(frozen=True, eq=False)
class Subproblems:
    whole: ExtensiveForm
    backend: Backend
    executor: Executor
    clock: Clock

    def solve_fixed(
        self, commitments: Floats, gap: float, starts: Guesses = (), guesses: Guesses = ()
    ) -> list[Outcome]:
        """The best that each future can do with them, from its solution or the decisions that are guesses."""
        parts = [
            within(part, shared, commitments, commitments)
            for part, shared in zip(self.whole.parts, self.whole.shared, strict=True)
        ]
        return self.solved(parts, gap, starts, guesses)

    def priced(self, prices: Sequence[Floats], lower: Floats, upper: Floats, gap: float) -> list[Outcome]:
        """Each future makes its own commitments within these bounds, at its own `prices`."""
        parts = []
        for part, shared, price in zip(self.whole.parts, self.whole.shared, prices, strict=True):
            cost = part.cost.copy()
            cost[shared.columns] = price
            parts.append(within(replace(part, cost=cost), shared, lower, upper))
        return self.solved(parts, gap)

    def solved(
        self, parts: Sequence[Matrix], gap: float, starts: Guesses = (), guesses: Guesses = ()
    ) -> list[Outcome]:
        items = [
            (part, Goal(gap, guess=decisions, effort=QUICK_EFFORT), start)
            for part, start, decisions in zip_longest(parts, starts, guesses)
        ]
        task = partial(_solve, self.backend, self.clock.remaining())
        return map_in_time(self.executor, task, items, self.clock)

    def joined(self, outcomes: Sequence[Outcome]) -> Floats | None:
        """What `held` found, as a solution of the whole, if every future has one."""
        found = [outcome.x for outcome in outcomes if outcome.x is not None]
        return self.whole.joined(found) if len(found) == len(outcomes) else None


def within(part: Matrix, shared: SharedColumns, lower: Floats, upper: Floats) -> Matrix:
    """One future's matrix, within bounds on all commitments. Bounds only ever narrow, so they may cross."""
    narrowed, columns = replace(part, lower=part.lower.copy(), upper=part.upper.copy()), shared.columns
    narrowed.lower[columns] = np.maximum(part.lower[columns], lower[shared.commitments])
    narrowed.upper[columns] = np.minimum(part.upper[columns], upper[shared.commitments])
    return narrowed


def _solve(
    backend: Backend, seconds: float, item: tuple[Matrix, Goal, Floats | None], stop: threading.Event
) -> Outcome:
    (matrix, goal, start), stop_at = item, time.monotonic() + seconds
    if stop.is_set():
        return Outcome(Verdict.STOPPED, None, math.inf, -math.inf)
    if (matrix.lower > matrix.upper).any():
        return Outcome(Verdict.INFEASIBLE, None, math.inf, -math.inf)
    try:
        return search(matrix, backend, goal, Clock(stop_at, stop_at + 1, stop), start=start)
    except SolverError:  # The whole problem's own search is left to decide.
        return Outcome(Verdict.STOPPED, None, math.inf, -math.inf)
