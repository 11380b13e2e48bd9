"""The calls that need a worker: their turns in the queue, their progress, and how they are stopped."""

import asyncio
import math
import secrets
import time
from collections.abc import AsyncGenerator, AsyncIterator, Callable, Coroutine
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from typing import Any, TypeVar

from fleetplan import v1
from fleetplan.server.calls import Call, CallError, Code
from fleetplan.server.fair_queue import FairQueue

T = TypeVar("T")


@dataclass
class Solve:
    call: Call
    id: str = field(default_factory=secrets.token_urlsafe)
    stop: asyncio.Event = field(default_factory=asyncio.Event)
    report: Callable[[v1.Progress], None] = lambda _: None

    def due(self) -> float:
        """When the answer must be ready, if it is to reach the caller in time even from a busy machine."""
        deadline = self.call.deadline
        remaining = deadline - time.monotonic()
        return deadline - min(0.04 + 0.15 * remaining, 2) if math.isfinite(remaining) else math.inf

    async def streamed(self, work: Coroutine[Any, Any, T]) -> AsyncGenerator[v1.Progress | T, None]:
        """What the work reports, and last its result."""
        updates: asyncio.Queue[v1.Progress | None] = asyncio.Queue()
        self.report = updates.put_nowait
        working = asyncio.create_task(work)
        working.add_done_callback(lambda _: updates.put_nowait(None))
        try:
            while (progress := await updates.get()) is not None:
                yield progress
            yield await working
        finally:
            working.cancel()


class Solves:
    def __init__(self, queue: FairQueue) -> None:
        self._queue = queue
        self._open: dict[str, Solve] = {}
        self.were_cut_short = False

    @asynccontextmanager
    async def turn(self, solve: Solve) -> AsyncIterator[bool]:
        """Holds a worker's slot. It gives False if the solve was stopped while it waited."""
        caller = solve.call.caller
        self._queue.admit(caller)
        self._open[solve.id] = solve
        try:
            with self._queue.join(caller) as turn:
                solve.report(v1.Progress(phase=v1.Phase.PHASE_WAITING))
                yield await turn.wait(solve.stop)
        finally:
            del self._open[solve.id]

    def stop(self, solve_id: str, call: Call) -> None:
        solve = self._open.get(solve_id)
        if solve is None or not call.caller.owns(solve.call.caller):
            raise CallError(Code.NOT_FOUND, "No running solve of yours has this id.")
        solve.stop.set()

    def cut_short(self) -> None:
        """The server is about to stop. Each solve answers with its best plan so far, if it has one."""
        self.were_cut_short = True
        for solve in self._open.values():
            solve.stop.set()
