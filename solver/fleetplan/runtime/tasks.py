"""What a pool asks of a worker. Deadlines are by `time.monotonic`, which a machine's processes share."""

import threading
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeAlias

from fleetplan.runtime.parallel import Parallelism
from fleetplan.solver.context import RunContext
from fleetplan.solver.operations import CheckedRequest, Operation
from fleetplan.solver.pipeline.timing import DEFAULT_SECONDS, seconds_of
from fleetplan.v1 import Phase, Plan, Progress

Send: TypeAlias = Callable[[object], None]


@dataclass(frozen=True)
class RunTask:
    """Runs an operation. It sends Progress, and the bare decisions of each better Plan that it keeps."""

    operation: Operation[Any]
    checked: CheckedRequest
    deadline: float
    parallelism: Parallelism

    @property
    def may_start_processes(self) -> bool:
        return self.operation.may_start_processes(self.checked)

    @property
    def is_meant_to_be_long(self) -> bool:
        """Whether its caller asked for more than the default time."""
        options = self.operation.options_in(self.checked)
        return options is not None and seconds_of(options) > DEFAULT_SECONDS

    def run(self, cancel: threading.Event, send: Send) -> Any:
        context = RunContext(cancel=cancel, deadline=self.deadline, on_progress=send, on_decisions=send)
        work = partial(self.operation.run, self.checked)
        return self.parallelism.run(work, context, count_solves=self.operation.has_many_solves)


@dataclass(frozen=True)
class RecoverTask:
    """Finishes the best plan that an earlier run had reported."""

    operation: Operation[Any]
    checked: CheckedRequest
    best: Plan
    may_start_processes = False
    is_meant_to_be_long = False

    def run(self, cancel: threading.Event, send: Send) -> Plan:
        send(Progress(phase=Phase.PHASE_EVALUATING))  # This tells the pool that the task has begun.
        return self.operation.recover(self.checked, self.best)


@dataclass(frozen=True)
class CheckTask:
    """Work for a request that is no solve, such as validating it. To stop it, its worker is killed."""

    work: Callable[[], Any]  # It must be picklable.
    may_start_processes = False
    is_meant_to_be_long = False

    def run(self, cancel: threading.Event, send: Send) -> Any:
        return self.work()


Task: TypeAlias = RunTask | RecoverTask | CheckTask
