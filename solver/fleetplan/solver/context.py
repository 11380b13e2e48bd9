"""What an operation is handed beside its request."""

import math
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, field, replace

from fleetplan.solver.executor import Executor, Threads
from fleetplan.solver.inputs.resolve.catalog import get_catalog
from fleetplan.v1 import Catalog, Plan, Progress


@dataclass(frozen=True)
class RunContext:
    """The catalog, the executor and the time that an operation has, and whom it tells of its progress."""

    catalog: Catalog = field(default_factory=get_catalog)  # The request's own goes on top of it.
    executor: Executor = field(default_factory=Threads)
    cancel: threading.Event = field(default_factory=threading.Event)
    deadline: float = math.inf  # By `time.monotonic`: when the whole answer is due.
    on_progress: Callable[[Progress], None] = lambda _: None
    on_decisions: Callable[[Plan], None] | None = None  # Gets each better plan's bare decisions.

    def seconds_each(self, tasks: int) -> float:
        """Each task's share of the time until the deadline, less some for putting the answer together."""
        rounds = max(math.ceil(tasks / self.executor.width), 1)
        return 0.9 * (self.deadline - time.monotonic()) / rounds

    def within(self, seconds: float) -> "RunContext":
        """A context whose deadline is so many seconds away, for a step that must leave time for others."""
        return replace(self, deadline=time.monotonic() + seconds)
