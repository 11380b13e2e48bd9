"""Chooses an executor, and runs a study on it."""

import math
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from google.protobuf.message import Message

from fleetplan.runtime.executors.cluster import Cluster
from fleetplan.runtime.executors.parts import OnCount
from fleetplan.runtime.executors.processes import Processes
from fleetplan.v1 import Catalog, Phase, Progress

_SECONDS_BETWEEN_COUNTS = 0.1


@dataclass(frozen=True)
class Parallelism:
    """Where independent solves run: on a Dask scheduler's workers, or else in processes here."""

    processes: int | None = None  # By default, one for each core.
    scheduler: str | None = None

    def executor(self, on_count: OnCount = lambda *_: None) -> Processes | Cluster:
        """It costs nothing until it is used."""
        if self.scheduler:
            return Cluster(self.scheduler, on_count=on_count)
        return Processes(self.processes, on_count=on_count)

    def study(
        self,
        request: Message,
        catalog: Catalog,
        *,
        cancel: threading.Event,
        on_progress: Callable[[Progress], None],
        deadline: float = math.inf,
    ) -> Any:
        """Its response. `catalog` is a whole one."""
        from fleetplan.solver.studies.context import Context
        from fleetplan.solver.studies.run import run_study

        tally = _Tally(on_progress)
        tally.report(Progress(phase=Phase.PHASE_FORMULATING))
        with self.executor(tally.count) as executor:
            return run_study(request, Context(catalog, executor, cancel, deadline, tally.report))


class _Tally:
    """Adds the executor's counts to a study's own progress."""

    def __init__(self, listener: Callable[[Progress], None]) -> None:
        self._listener, self._began, self._sent = listener, time.monotonic(), -math.inf
        self._latest, self._solves, self._done = Progress(), 0, 0

    def report(self, progress: Progress) -> None:
        self._latest = progress
        self._send(progress.phase)

    def count(self, added: int, done: int) -> None:
        self._solves += added
        self._done += done
        if self._done == self._solves or time.monotonic() > self._sent + _SECONDS_BETWEEN_COUNTS:
            self._send(Phase.PHASE_SEARCHING)

    def _send(self, phase: Phase.ValueType) -> None:
        self._sent, progress = time.monotonic(), Progress()
        progress.CopyFrom(self._latest)
        progress.phase, progress.solves, progress.solves_done = phase, self._solves, self._done
        progress.elapsed.FromNanoseconds(round((self._sent - self._began) * 1e9))
        self._listener(progress)
