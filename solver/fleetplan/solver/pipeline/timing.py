"""How long a search may take, and why it ended."""

import threading
from collections.abc import Sequence

from fleetplan.solver.matrix import Matrix, Role
from fleetplan.solver.pipeline.prepare import seconds_of
from fleetplan.solver.search import Clock, Goal
from fleetplan.v1 import Plan, PlanStatus, SolveOptions, StopReason

# What evaluating a plan takes, with room to spare for a busy machine.
_FINISHING_SECONDS = 0.04
_FINISHING_SECONDS_PER_COLUMN = 6e-5
_FINISHING_SECONDS_PER_COUNT = 1e-3


def clock_for(
    options: SolveOptions, futures: Sequence[Matrix], began: float, due: float, cancel: threading.Event
) -> Clock:
    """It leaves time to evaluate a plan for each of the matrices before the whole is due."""
    for matrix in futures:
        due -= _FINISHING_SECONDS + _FINISHING_SECONDS_PER_COLUMN * len(matrix.cost)
        due -= min(_FINISHING_SECONDS_PER_COUNT * int((matrix.role == Role.COUNT).sum()), 1)
    # A back end that reports only at its end needs time to do so.
    handing_over = 0 if options.backend == "highs" else min(0.15 * (due - began), 2)
    limit = seconds_of(options)
    stop_at = min(began + limit, due - handing_over)
    return Clock(stop_at, min(stop_at + max(1, 0.1 * limit), due), cancel)


def reason_of(plan: Plan, finished: bool, goal: Goal, clock: Clock) -> StopReason.ValueType:
    if finished and goal.quick and plan.status == PlanStatus.PLAN_STATUS_FEASIBLE:
        return StopReason.STOP_REASON_WORK_LIMIT
    if finished:
        return StopReason.STOP_REASON_FINISHED
    return StopReason.STOP_REASON_STOPPED if clock.cancel.is_set() else StopReason.STOP_REASON_TIME_LIMIT
