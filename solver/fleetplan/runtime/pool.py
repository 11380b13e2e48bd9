"""One flat, warm pool of worker processes."""

import asyncio
import contextlib
import logging
import math
from collections.abc import Callable, Coroutine
from typing import Any, Self

from fleetplan.runtime.messages import Done, Recover, Solve, Stop
from fleetplan.runtime.process import WorkerLostError, WorkerProcess
from fleetplan.solver import SolverError
from fleetplan.solver.pipeline.prepare import Prepared
from fleetplan.v1 import Plan, Progress

_SECONDS_TO_WIND_DOWN = 0.15  # After that, a new worker is ready sooner than the old one is likely to be.
_log = logging.getLogger(__name__)


class WorkerPool:
    """Use it as an async context manager. A worker that is silent for `patience` seconds counts as hung."""

    def __init__(self, size: int, patience: float = 20) -> None:
        self._size, self._patience = size, patience
        self._idle: asyncio.Queue[WorkerProcess] = asyncio.Queue()
        self._workers: set[WorkerProcess] = set()
        self._chores: set[asyncio.Task[None]] = set()

    async def __aenter__(self) -> Self:
        await asyncio.gather(*(self._hire() for _ in range(self._size)))
        return self

    async def __aexit__(self, *_: object) -> None:
        for chore in self._chores:
            chore.cancel()
        await asyncio.gather(*self._chores, return_exceptions=True)
        await asyncio.gather(*(worker.kill() for worker in self._workers))

    @property
    def pids(self) -> list[int]:
        return [worker.pid for worker in self._workers]

    async def solve(
        self,
        prepared: Prepared,
        *,
        deadline: float = math.inf,
        stop: asyncio.Event | None = None,
        on_progress: Callable[[Progress], None] = lambda _: None,
    ) -> Plan:
        """Setting `stop` ends the search with the best plan so far. Cancelling frees the worker at once.

        If the worker dies or hangs, another finishes the best plan that it had reported.
        """
        decisions: Plan | None = None
        bound = -math.inf

        def note(update: object) -> None:
            nonlocal decisions, bound
            if isinstance(update, Plan):
                decisions = update
            elif isinstance(update, Progress):
                bound = update.lower_bound if update.HasField("lower_bound") else bound
                on_progress(update)

        with contextlib.suppress(WorkerLostError):
            return await self._run(Solve(prepared, deadline), stop or asyncio.Event(), note)
        _log.warning("A worker was lost. Finishing its best plan in another.")
        try:
            return await self._run(Recover(prepared, decisions, bound), asyncio.Event(), note)
        except WorkerLostError:
            raise SolverError("Two workers died on this problem. It may need more memory.") from None

    async def _run(self, task: Solve | Recover, stop: asyncio.Event, note: Callable[[object], None]) -> Plan:
        while not (worker := await self._idle.get()).alive:
            self._later(self._replace(worker))

        async def relay_stop() -> None:
            await stop.wait()
            worker.send(Stop())

        relay = asyncio.create_task(relay_stop())
        try:
            worker.send(task)
            done = await self._until_done(worker, note)
        except BaseException:
            self._later(self._reclaim(worker))
            raise
        finally:
            relay.cancel()
        self._release(worker, done)
        if isinstance(done.result, Exception):
            raise done.result
        return done.result

    async def _until_done(self, worker: WorkerProcess, note: Callable[[object], None]) -> Done:
        while not isinstance(message := await worker.receive(self._patience), Done):
            note(message)
        return message

    def _release(self, worker: WorkerProcess, done: Done | None) -> None:
        if done is None or done.spent:
            self._later(self._replace(worker))
        else:
            self._idle.put_nowait(worker)

    async def _reclaim(self, worker: WorkerProcess) -> None:
        """Get back a worker whose answer is no longer wanted."""
        done = None
        worker.send(Stop())
        with contextlib.suppress(WorkerLostError, TimeoutError):
            done = await asyncio.wait_for(self._until_done(worker, lambda _: None), _SECONDS_TO_WIND_DOWN)
        self._release(worker, done)

    async def _replace(self, worker: WorkerProcess) -> None:
        await worker.kill()
        self._workers.discard(worker)
        while True:
            try:
                return await self._hire()
            except (OSError, WorkerLostError):
                _log.exception("A worker did not start. Trying again.")
                await asyncio.sleep(1)

    async def _hire(self) -> None:
        worker = await WorkerProcess.start()
        self._workers.add(worker)
        self._idle.put_nowait(worker)

    def _later(self, chore: Coroutine[Any, Any, None]) -> None:
        task = asyncio.create_task(chore)
        self._chores.add(task)
        task.add_done_callback(self._chores.discard)
