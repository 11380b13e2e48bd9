"""Chooses an executor, and runs an operation on it."""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

from fleetplan.runtime.executors import OnCount
from fleetplan.runtime.executors.cluster import Cluster
from fleetplan.runtime.executors.processes import Processes
from fleetplan.solver.context import RunContext
from fleetplan.v1 import Phase, Progress

_SECONDS_BETWEEN_COUNTS = 0.1


@dataclass(frozen=True)
class Parallelism:
    """Where independent solves run: on a Dask scheduler's workers, or else in processes here."""

    processes: int | None = None  # By default, one for each core.
    scheduler: str | None = None

    def run(self, work: Callable[[RunContext], Any], context: RunContext, *, count_solves: bool) -> Any:
        """What `work` gives with an executor in its context. The executor costs nothing until it is used."""
        if not count_solves:
            with self._executor(lambda *_: None) as executor:
                return work(replace(context, executor=executor))
        counter = _SolveCounter(context.on_progress)
        counter.report(Progress(phase=Phase.PHASE_FORMULATING))
        with self._executor(counter.count) as executor:
            return work(replace(context, executor=executor, on_progress=counter.report))

    def _executor(self, on_count: OnCount) -> Processes | Cluster:
        if self.scheduler:
            return Cluster(self.scheduler, on_count=on_count)
        return Processes(self.processes, on_count=on_count)


class _SolveCounter:
    """Adds the executor's counts of solves to an operation's own progress."""

    def __init__(self, listener: Callable[[Progress], None]) -> None:
        self._listener = listener
        self._began = time.monotonic()
        self._sent = -math.inf
        self._latest = Progress()
        self._solves = 0
        self._done = 0

    def report(self, progress: Progress) -> None:
        self._latest = progress
        self._send(progress.phase)

    def count(self, added: int, done: int) -> None:
        self._solves += added
        self._done += done
        if self._done == self._solves or time.monotonic() > self._sent + _SECONDS_BETWEEN_COUNTS:
            self._send(Phase.PHASE_SEARCHING)

    def _send(self, phase: Phase.ValueType) -> None:
        self._sent = time.monotonic()
        progress = Progress()
        progress.CopyFrom(self._latest)
        progress.phase, progress.solves, progress.solves_done = phase, self._solves, self._done
        progress.elapsed.FromNanoseconds(round((self._sent - self._began) * 1e9))
        self._listener(progress)
