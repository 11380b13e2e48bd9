"""What calls and jobs share: the catalog, the operator's limits, the workers and the queues for them."""

import asyncio
import math
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Any, Self

from google.protobuf.message import Message

from fleetplan import v1
from fleetplan.runtime import Caps, Parallelism, WorkerPool
from fleetplan.runtime.tasks import RecoverTask, RunTask
from fleetplan.schema.warning_codes import WarningCode
from fleetplan.schema.words import listing, number
from fleetplan.server.calls import Call
from fleetplan.server.checks import LANES, Checks
from fleetplan.server.fair_queue import FairQueue
from fleetplan.server.metrics import Metrics
from fleetplan.server.settings import Settings
from fleetplan.server.status import invalid
from fleetplan.solver import get_catalog
from fleetplan.solver.executor import usable_cores
from fleetplan.solver.operations import CheckedRequest, Operation
from fleetplan.solver.pipeline.timing import DEFAULT_SECONDS, seconds_of

_SLOTS_FOR_NEWCOMERS = 1  # Without one, a caller's long solves could keep everyone else out for an hour.
_LEAST_SECONDS_TO_FINISH = 30
_FOR_PAGES = ("fleetplan.server.web.tabs", "fleetplan.server.web.grids")  # They load slower than a page may.
_MB_FOR_EACH_PROCESS = 512  # This keeps a machine with many cores within the memory cap.


@dataclass
class RunControl:
    """How a call or a job stops its operation, and hears from it."""

    stop: asyncio.Event = field(default_factory=asyncio.Event)
    report: Callable[[v1.Progress], None] = lambda _: None
    checkpoint: bytes = b""  # The best Plan so far, as bare decisions with their objective and bound.


class Engine:
    """Checks and runs operations in workers. Use it as an async context manager, which starts those."""

    def __init__(self, settings: Settings, metrics: Metrics) -> None:
        self._settings = settings
        self.catalog = settings.catalog
        get_catalog(settings.catalog)  # A faulty catalog is refused before the server starts.
        # Jobs take at most `workers`, which leaves one more for plain calls.
        size = settings.workers + (settings.data_dir is not None)
        seconds = settings.max_solve_seconds
        caps = Caps(seconds + max(0.2 * seconds, _LEAST_SECONDS_TO_FINISH), settings.max_solve_memory_mb)
        processes = min(usable_cores(), max(settings.max_solve_memory_mb // _MB_FOR_EACH_PROCESS, 1))
        self._parallelism = Parallelism(settings.max_solve_processes or processes, settings.scheduler)
        self.pool = WorkerPool(
            size,
            more=LANES + _SLOTS_FOR_NEWCOMERS,
            caps=caps,
            preloaded=_FOR_PAGES if settings.http_listen and settings.data_dir else (),
            on_loss=lambda why: metrics.workers_lost.labels(why).inc(),
        )
        self.solves = FairQueue(
            "solves", size, settings.max_queued, metrics, for_newcomers=_SLOTS_FOR_NEWCOMERS
        )
        self.checks = Checks(self.pool, settings.max_queued, metrics)

    async def __aenter__(self) -> Self:
        await self.pool.__aenter__()
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.pool.__aexit__()

    async def check(self, operation: Operation[Any], request: Message, call: Call) -> CheckedRequest:
        """The request once it is checked, and held to the operator's limits. Raises InvalidInputError."""
        work = partial(operation.check, request, self.catalog)
        checked: CheckedRequest = await self.checks.check(call, work, request)
        self._hold_to_limits(operation, checked)
        return checked

    async def run(
        self,
        operation: Operation[Any],
        checked: CheckedRequest,
        control: RunControl,
        deadline: float = math.inf,
    ) -> Any:
        """The operation's answer, or None if it was stopped before it had one. Raises WorkerLostError."""
        self._hold_to_limits(operation, checked)  # They may have changed since a job was submitted.
        if operation.has_many_solves:
            deadline = min(deadline, time.monotonic() + self._settings.max_solve_seconds)
        listener = _Listener(control)
        task = RunTask(operation, checked, deadline, self._parallelism)
        answer = await self.pool.run(task, control.stop, listener.hear)
        if answer is None:
            answer = operation.answer_if_unstarted(checked)
        # A run that was cut short may not have caught up with the one before it.
        was_cut_short = operation.keeps_best_plan and answer.stop_reason != v1.StopReason.STOP_REASON_FINISHED
        if was_cut_short and listener.earlier_objective < _objective(answer):
            recovered = await self.recover(operation, checked, control, answer.stop_reason)
            return min(answer, recovered, key=_objective)
        return answer

    async def recover(
        self,
        operation: Operation[Any],
        checked: CheckedRequest,
        control: RunControl,
        reason: v1.StopReason.ValueType = v1.StopReason.STOP_REASON_WORKER_LOST,
    ) -> v1.Plan:
        """The finished plan that the checkpoint comes to. `reason` is why its search ended."""
        task = RecoverTask(operation, checked, v1.Plan.FromString(control.checkpoint))
        plan: v1.Plan = await self.pool.run(task, asyncio.Event(), lambda _: None)
        if plan.stop_reason == v1.StopReason.STOP_REASON_WORKER_LOST:
            plan.stop_reason = reason
        return plan

    def _hold_to_limits(self, operation: Operation[Any], checked: CheckedRequest) -> None:
        """Refuses a solver that the operator has not listed, and cuts the time limit to the cap."""
        if (options := operation.options_in(checked)) is None:
            return
        allowed = [f"pyomo:{name}" for name in self._settings.pyomo_solvers]
        if options.backend.startswith("pyomo:") and options.backend not in allowed:
            choices = listing(["highs", "scip", *allowed], joiner="or")
            remedy = f"Use {choices}, or ask the operator to add it to --pyomo-solvers."
            description = f"This server does not allow {options.backend}. {remedy}"
            raise invalid("BACKEND_NOT_ALLOWED", "options.backend", description)
        cap = self._settings.max_solve_seconds
        if (seconds_of(options) or DEFAULT_SECONDS) > cap:
            options.time_limit.FromNanoseconds(round(cap * 1e9))
            text = f"The time limit was cut to {number(cap)} s, which is the most that this server allows."
            checked.warnings.add(
                code=WarningCode.TIME_LIMIT_CAPPED, field="options.time_limit", description=text
            )


class _Listener:
    """Passes on a run's progress, and makes its best plan the checkpoint unless an earlier run did better."""

    def __init__(self, control: RunControl) -> None:
        self._control = control
        self._best: v1.Plan | None = None
        self.earlier_objective = _objective(v1.Plan.FromString(control.checkpoint))

    def hear(self, message: object) -> None:
        if isinstance(message, v1.Plan):  # Its objective comes with the next Progress.
            self._best = message
        elif isinstance(message, v1.Progress):
            if self._best is not None and message.objective <= self.earlier_objective:
                self._best.summary.objective = message.objective
                if message.HasField("lower_bound"):
                    self._best.summary.lower_bound = message.lower_bound
                self._control.checkpoint = self._best.SerializeToString()
            self._control.report(message)


def _objective(plan: v1.Plan) -> float:
    return plan.summary.objective if plan.HasField("summary") else math.inf
