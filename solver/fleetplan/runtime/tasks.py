"""What a pool asks of a worker. Deadlines are by `time.monotonic`, which a machine's processes share."""

import math
import threading
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeAlias

from google.protobuf.message import Message

from fleetplan.runtime.parallel import Parallelism
from fleetplan.solver.pipeline.finish import recover
from fleetplan.solver.pipeline.prepare import Prepared
from fleetplan.solver.pipeline.saved import Saved
from fleetplan.solver.pipeline.solve import solve
from fleetplan.v1 import Catalog, Plan

Send: TypeAlias = Callable[[object], None]


@dataclass(frozen=True)
class Solve:
    prepared: Prepared
    deadline: float
    parallelism: Parallelism

    @property
    def may_start_processes(self) -> bool:
        """A solver that is a program, or helpers for its scenarios."""
        prepared = self.prepared
        return prepared.options.backend.startswith("pyomo:") or prepared.problem.HasField("uncertainty")

    def run(self, cancel: threading.Event, send: Send) -> Plan:
        with self.parallelism.executor() as executor:
            return solve(
                self.prepared,
                deadline=self.deadline,
                cancel=cancel,
                on_progress=send,
                on_decisions=send,
                executor=executor,
            )


@dataclass(frozen=True)
class Recover:
    """Finish the plan that a lost worker had reported."""

    prepared: Prepared
    best: Plan  # Bare decisions, if any, with the bound in `summary`.
    may_start_processes = False

    def run(self, cancel: threading.Event, send: Send) -> Plan:
        bound = self.best.summary.lower_bound if self.best.summary.HasField("lower_bound") else -math.inf
        self.best.ClearField("summary")
        if self.prepared.saved_plan is None:
            return recover(self.prepared, self.best, bound)
        saved = Saved(self.prepared)
        return saved.no_dearer(recover(saved.prepared, self.best, bound))


@dataclass(frozen=True)
class Study:
    request: Message
    catalog: Catalog
    deadline: float
    parallelism: Parallelism
    may_start_processes = True

    def run(self, cancel: threading.Event, send: Send) -> Any:
        return self.parallelism.study(
            self.request, self.catalog, cancel=cancel, on_progress=send, deadline=self.deadline
        )


@dataclass(frozen=True)
class Check:
    """Work for a request that is no solve, such as validating it. To stop it, its worker is killed."""

    work: Callable[[], Any]  # It must be picklable.
    may_start_processes = False

    def run(self, cancel: threading.Event, send: Send) -> Any:
        return self.work()


Task: TypeAlias = Solve | Recover | Study | Check
