"""Finds the best solution of a matrix within a time limit. It knows no planning rule."""

import math
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, wait
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from fleetplan.solver.arrays import Floats
from fleetplan.solver.matrix import Matrix
from fleetplan.solver.search.backends import Backend
from fleetplan.solver.search.clock import Clock
from fleetplan.solver.search.interface import (
    BRIEF_EFFORT,
    FULL_EFFORT,
    QUICK_EFFORT,
    Effort,
    Ending,
    Goal,
    Incumbent,
)
from fleetplan.solver.search.lazy import solve_lazily

__all__ = [
    "BRIEF_EFFORT",
    "FULL_EFFORT",
    "QUICK_EFFORT",
    "Clock",
    "Effort",
    "Ending",
    "Goal",
    "Outcome",
    "abandoned_threads",
    "search",
]

_THREAD_NAME = "fleetplan-search"
_SECONDS_TO_HEED_A_CANCEL = 0.1
_SECONDS_TO_HAND_OVER = 2  # For a solver that has reported nothing yet, and may hold a plan.


@dataclass(frozen=True)
class Outcome:
    """How a search ended, with its best solution and its bound."""

    ending: Ending
    x: Floats | None
    objective: float
    bound: float
    rough: Floats | None = None  # Unchecked decisions to fall back on, if there is no solution.


def search(
    matrix: Matrix,
    backend: Backend,
    goal: Goal,
    clock: Clock,
    *,
    start: Floats | None = None,
    on_change: Callable[[Floats | None, float, float], None] = lambda *_: None,
) -> Outcome:
    """Solve from `start`, which must be feasible. `on_change` gets each new solution, objective and bound.

    The solver runs in a thread, so that one which overruns its time or ignores a cancel can be left
    behind, and its best solution so far still used.
    """
    empty = np.diff(matrix.rows.indptr) == 0
    if (matrix.row_lower[empty] > 1e-9).any() or (matrix.row_upper[empty] < -1e-9).any():
        return Outcome(Ending.INFEASIBLE, None, math.inf, -math.inf)
    scale = matrix.cost_scale()
    scaled = replace(matrix, cost=matrix.cost / scale)
    best = Incumbent(scaled, lambda x, objective, bound: on_change(x, objective * scale, bound * scale))
    # Each column at its cheaper bound gives a weak bound, which holds before anything is solved.
    best.prove(float(scaled.cost @ np.where(scaled.cost < 0, scaled.upper, scaled.lower)))
    if start is not None:
        best.offer(start)
    best.prove(goal.bound / scale)

    def run() -> Ending:
        solve = backend if goal.with_lazy_rows else partial(solve_lazily, backend)
        return solve(scaled, goal, clock, best)

    try:
        ending = _supervise(run, clock, best)
    finally:
        best.close()
    if ending == Ending.INFEASIBLE and best.x is not None:
        ending = Ending.STOPPED
    if ending == Ending.STOPPED:
        clock.ran_out.set()
    return Outcome(ending, best.x, best.objective * scale, best.bound * scale, best.rough)


def abandoned_threads() -> list[threading.Thread]:
    """The search threads that still run. After a solve returns, these are solvers that were left behind."""
    return [thread for thread in threading.enumerate() if thread.name == _THREAD_NAME]


def _supervise(solve: Callable[[], Ending], clock: Clock, best: Incumbent) -> Ending:
    """Run a solver in its own thread, and stop waiting for it once it overruns or ignores a cancel."""
    if clock.expired():
        return Ending.STOPPED
    result: Future[Ending] = Future()

    def run() -> None:
        try:
            result.set_result(solve())
        except BaseException as error:
            result.set_exception(error)

    threading.Thread(target=run, name=_THREAD_NAME).start()
    abandon_at = clock.abandon_at
    try:
        while not wait([result], timeout=0.02).done:
            if clock.cancel.is_set():
                patience = _SECONDS_TO_HAND_OVER if best.x is None else _SECONDS_TO_HEED_A_CANCEL
                abandon_at = min(abandon_at, time.monotonic() + patience)
            if time.monotonic() > abandon_at:
                return Ending.STOPPED
    except KeyboardInterrupt:
        clock.cancel.set()
        raise
    return result.result()
