"""The most time and memory that one solve may take."""

import asyncio
import contextlib
import math
import time
from dataclasses import dataclass

import psutil

from fleetplan.runtime.process import WorkerLostError
from fleetplan.schema.words import number

_POLL_SECONDS = 0.2


class OverCapError(WorkerLostError):
    """The worker was killed for passing a cap. Another would pass it too."""

    def __init__(self, reason: str, cap: str) -> None:
        super().__init__(
            f"The solve passed the server's {reason} cap of {cap}. "
            "Make the problem smaller, or ask the operator for a higher cap."
        )
        self.reason = reason


@dataclass(frozen=True)
class Caps:
    """The limits past which a worker is killed."""

    seconds: float = math.inf
    memory_mb: float = math.inf

    async def passed_by(self, pid: int, *, with_children: bool) -> OverCapError:
        """Waits for a worker to pass a cap. It watches from outside, as a solver may hold the worker up."""
        due = time.monotonic() + self.seconds
        while time.monotonic() < due:
            await asyncio.sleep(_POLL_SECONDS)
            if await asyncio.to_thread(resident_mb, pid, with_children=with_children) > self.memory_mb:
                return OverCapError("memory", f"{number(self.memory_mb)} MB")
        return OverCapError("time", f"{number(self.seconds)} seconds")


def resident_mb(pid: int, *, with_children: bool = False) -> float:
    """A process's resident memory. To add that of its helpers and solver programs is slow."""
    resident = 0
    with contextlib.suppress(psutil.Error, OSError):  # The server may be out of open files just now.
        worker = psutil.Process(pid)
        for process in (worker, *(worker.children(recursive=True) if with_children else ())):
            with contextlib.suppress(psutil.Error):
                resident += process.memory_info().rss
    return resident / 2**20
