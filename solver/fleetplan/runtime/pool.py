"""A server's pool of worker processes, which are started before they are needed."""

import asyncio
import contextlib
import contextvars
import logging
from collections.abc import Callable, Coroutine, Sequence
from typing import Any, Self, TypeVar

from fleetplan.runtime.caps import Caps, OverCapError, resident_mb
from fleetplan.runtime.messages import Done, Stop
from fleetplan.runtime.process import WorkerLostError, WorkerProcess
from fleetplan.runtime.tasks import CheckTask, Task
from fleetplan.v1 import Progress

_SECONDS_TO_WIND_DOWN = 0.15  # After that, a new worker is ready sooner than the old one is likely to be.
_SECONDS_BEFORE_A_LONG_SOLVE_GIVES_WAY = 1
_log = logging.getLogger(__name__)
T = TypeVar("T")


class WorkerPool:
    """Runs tasks in worker processes. Use it as an async context manager.

    It starts `size` workers, and up to `more` others once it has more tasks than workers. A worker that is
    silent for `silence_seconds` counts as hung. Each imports the `preloaded` modules as it starts.
    Work that has run for `long_work_seconds` gets a lower priority, and its worker is replaced afterwards.
    That must be rare, or a busy server would spend its time starting workers. A solve that is meant to be
    long gives way sooner.
    """

    def __init__(
        self,
        size: int,
        *,
        more: int = 0,
        silence_seconds: float = 20,
        long_work_seconds: float = 10,
        caps: Caps | None = None,
        preloaded: Sequence[str] = (),
        on_loss: Callable[[str], None] = lambda _: None,
    ) -> None:
        self._long_work_seconds = long_work_seconds
        self._size = size
        self._silence_seconds = silence_seconds
        self._caps = caps or Caps()
        self._preloaded = preloaded
        self._on_loss = on_loss
        self._largest_size = size + more
        self._tasks = 0
        # The last one used is the likeliest to have the solver loaded.
        self._idle: asyncio.Queue[WorkerProcess] = asyncio.LifoQueue()
        # One more stands by, so that a worker which is killed is replaced at once.
        self._spares: asyncio.Queue[WorkerProcess] = asyncio.Queue()
        self._workers: set[WorkerProcess] = set()
        self._background: set[asyncio.Task[None]] = set()

    async def __aenter__(self) -> Self:
        spare, *workers = await asyncio.gather(
            *(WorkerProcess.start(*self._preloaded) for _ in range(self._size + 1))
        )
        self._spares.put_nowait(spare)
        for worker in workers:
            self._make_available(worker)
        return self

    async def __aexit__(self, *_: object) -> None:
        for work in self._background:
            work.cancel()
        await asyncio.gather(*self._background, return_exceptions=True)
        spares = [self._spares.get_nowait() for _ in range(self._spares.qsize())]
        await asyncio.gather(*(worker.kill() for worker in (*self._workers, *spares)))

    @property
    def pids(self) -> list[int]:
        return [worker.pid for worker in self._workers]

    async def check(self, work: Callable[[], T], seconds: float) -> T:
        """What `work` gives in a worker. Cancelling frees that at once.

        Raises TimeoutError once a worker has been at it for so many seconds, and WorkerLostError.
        """
        async with asyncio.timeout(None) as limit:

            def start_the_clock(_: object) -> None:
                if limit.when() is None:
                    limit.reschedule(asyncio.get_running_loop().time() + seconds)

            result: T = await self.run(CheckTask(work), asyncio.Event(), start_the_clock)
        return result

    async def run(self, task: Task, stop: asyncio.Event, on_message: Callable[[object], None]) -> Any:
        """What a task gives in a worker, or None if `stop` is set before it has one.

        Setting `stop` asks the task to end with what it has, and cancelling frees the worker at once.
        Raises WorkerLostError if the worker dies, hangs or passes a cap. A worker that is lost before the
        task's first Progress may have been dead already, so the task goes to the next.
        """
        begun = False
        untried = self._size

        def hear(update: object) -> None:
            nonlocal begun
            begun = begun or isinstance(update, Progress)
            on_message(update)

        while True:
            try:
                return await self._try_once(task, stop, hear)
            except WorkerLostError as lost:
                if begun or not untried or isinstance(lost, OverCapError):
                    raise
                untried -= 1

    async def _try_once(self, task: Task, stop: asyncio.Event, on_message: Callable[[object], None]) -> Any:
        self._tasks += 1
        if self._size < min(self._tasks, self._largest_size):
            self._size += 1
            self._in_background(self._add_worker())
        try:
            return await self._run_on_a_worker(task, stop, on_message)
        finally:
            self._tasks -= 1

    async def _run_on_a_worker(
        self, task: Task, stop: asyncio.Event, on_message: Callable[[object], None]
    ) -> Any:
        if (worker := await self._take(stop)) is None:
            return None

        async def relay_stop() -> None:
            await stop.wait()
            worker.send(Stop())

        async def enforce_caps() -> OverCapError:
            passed = await self._caps.passed_by(worker.pid, with_children=task.may_start_processes)
            worker.send_kill()
            return passed

        relay = asyncio.create_task(relay_stop())
        guard = asyncio.create_task(enforce_caps())
        grace = (
            _SECONDS_BEFORE_A_LONG_SOLVE_GIVES_WAY if task.is_meant_to_be_long else self._long_work_seconds
        )
        demotion = asyncio.get_running_loop().call_later(grace, worker.lower_priority)
        try:
            worker.send(task)
            done = await self._until_done(worker, on_message)
        except WorkerLostError as error:
            lost = guard.result() if guard.done() else error
            _log.warning("worker lost", extra={"reason": lost.reason})
            self._on_loss(lost.reason)
            self._release(worker, None)
            raise lost from None
        except BaseException:
            self._in_background(self._reclaim(worker))
            raise
        finally:
            relay.cancel()
            guard.cancel()
            demotion.cancel()
        self._release(worker, None if guard.done() else done)
        if done.trace:
            _log.error("solve failed", extra={"trace": done.trace})
        if isinstance(done.result, Exception):
            raise done.result
        return done.result

    async def _take(self, stop: asyncio.Event) -> WorkerProcess | None:
        """The next free worker, or None if `stop` comes first."""
        taking = asyncio.create_task(self._next_alive())
        stopping = asyncio.create_task(stop.wait())
        try:
            await asyncio.wait((taking, stopping), return_when=asyncio.FIRST_COMPLETED)
        except asyncio.CancelledError:
            if taking.done():
                self._idle.put_nowait(taking.result())
            raise
        finally:
            stopping.cancel()
            taking.cancel()
        return taking.result() if taking.done() else None

    async def _next_alive(self) -> WorkerProcess:
        while not (worker := await self._idle.get()).alive:
            self._in_background(self._replace(worker))
        return worker

    async def _until_done(self, worker: WorkerProcess, on_message: Callable[[object], None]) -> Done:
        while not isinstance(message := await worker.receive(self._silence_seconds), Done):
            on_message(message)
        return message

    def _release(self, worker: WorkerProcess, done: Done | None) -> None:
        """Frees a worker, or replaces it if its memory or its low priority would hamper the next task."""
        is_unfit = done is None or done.must_be_replaced or worker.has_low_priority
        if is_unfit or resident_mb(worker.pid) > self._caps.memory_mb / 2:
            self._in_background(self._replace(worker))
        else:
            self._idle.put_nowait(worker)

    async def _reclaim(self, worker: WorkerProcess) -> None:
        """Gets back a worker whose answer is no longer wanted."""
        done = None
        worker.send(Stop())
        with contextlib.suppress(WorkerLostError, TimeoutError):
            done = await asyncio.wait_for(self._until_done(worker, lambda _: None), _SECONDS_TO_WIND_DOWN)
        self._release(worker, done)

    async def _replace(self, worker: WorkerProcess) -> None:
        await worker.kill()
        self._workers.discard(worker)
        await self._add_worker()

    async def _add_worker(self) -> None:
        """Puts the spare to work, and starts another."""
        self._in_background(self._start_spare())
        self._make_available(await self._spares.get())

    async def _start_spare(self) -> None:
        while True:
            try:
                return self._spares.put_nowait(await WorkerProcess.start(*self._preloaded))
            except (OSError, WorkerLostError):
                _log.exception("worker did not start")
                await asyncio.sleep(1)

    def _make_available(self, worker: WorkerProcess) -> None:
        self._workers.add(worker)
        self._idle.put_nowait(worker)

    def _in_background(self, work: Coroutine[Any, Any, None]) -> None:
        task = asyncio.create_task(work, context=contextvars.Context())  # It belongs to no call's log.
        self._background.add(task)
        task.add_done_callback(self._background.discard)
