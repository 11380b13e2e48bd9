"""Takes each job to its end: queues it, runs it, runs it again if need be, and stores how it ended."""

import asyncio
import logging
import time
import uuid
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any, Self

from fleetplan import v1
from fleetplan.runtime import OverCapError, WorkerLostError
from fleetplan.schema.outcomes import outcome_of
from fleetplan.schema.studies import plan_in, state_of, unwrapped, wrapped
from fleetplan.server import logs
from fleetplan.server.calls import Caller
from fleetplan.server.engine import Engine
from fleetplan.server.fair_queue import FairQueue, Turn
from fleetplan.server.jobs.damage import DamagedError
from fleetplan.server.jobs.live import LiveJob
from fleetplan.server.jobs.store import Store, owner_of
from fleetplan.server.jobs.versions import versions_for
from fleetplan.server.metrics import Metrics
from fleetplan.server.settings import Settings
from fleetplan.server.status import call_error, is_shortage
from fleetplan.server.storage.database import StorageError, Work
from fleetplan.solver.operations import OPERATIONS, CheckedRequest

MOST_FAILED_ATTEMPTS = 3
_SECONDS_BETWEEN_CHECKPOINTS = 2
_SECONDS_BETWEEN_TRIES = 2
_State = v1.JobState
_log = logging.getLogger(__name__)


def new_job(
    kind: str, checked: CheckedRequest, caller: Caller, display_name: str, request_id: str = ""
) -> v1.Job:
    job = v1.Job(
        id=uuid.uuid4().hex,
        state=_State.JOB_STATE_QUEUED,
        kind=kind,
        display_name=display_name,
        request_id=request_id,
        caller=caller.name,
        team=caller.team,
        versions=versions_for(OPERATIONS[kind], checked),
        currency_code=checked.problem.currency_code if isinstance(checked, v1.PlanInputs) else "",
    )
    job.create_time.FromDatetime(datetime.now(UTC))
    return job


class Runner:
    """Runs the jobs. Use it as an async context manager, which resumes those that were left unfinished."""

    def __init__(self, store: Store, engine: Engine, settings: Settings, metrics: Metrics) -> None:
        self.store, self.engine, self._metrics = store, engine, metrics
        self.queue = FairQueue("jobs", settings.workers, settings.max_queued, metrics)
        self.live: dict[str, LiveJob] = {}
        self._tasks: dict[LiveJob, asyncio.Task[None]] = {}
        self._draining = False

    async def __aenter__(self) -> Self:
        for job in await self.store.unfinished():
            if job.kind not in OPERATIONS:  # It waits for the newer release that accepted it.
                _log.warning("job of an unknown kind", extra={"job_id": job.id, "kind": job.kind})
                continue
            parts = {}
            with suppress(DamagedError):  # It runs again from its inputs in any case.
                parts = await self.store.parts(job.id, "checkpoint")
            live = LiveJob(job, self.store, parts.get("checkpoint", b""))
            await live.put_back()
            self._start(live)
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.drain(0)

    async def add(
        self,
        job: v1.Job,
        request: v1.JobRequest,
        checked: CheckedRequest,
        along_with: Work[object] | None = None,
    ) -> None:
        """Stores a job that `new_job` made, and queues it. `along_with` is written at the same time."""
        self.queue.admit(owner_of(job))
        parts = {"request": request, "inputs": wrapped(checked, v1.JobInputs)}
        await self.store.put(
            job, {name: part.SerializeToString() for name, part in parts.items()}, along_with
        )
        self._start(LiveJob(job, self.store))

    def with_progress(self, job: v1.Job) -> v1.Job:
        """A job from the store, which now has the latest word from its solve."""
        if (live := self.live.get(job.id)) and live.job.HasField("progress"):
            job.progress.CopyFrom(live.job.progress)
        return job

    async def drain(self, seconds: float) -> None:
        """Starts no more jobs, gives those that are running some time, and puts back the rest."""
        self._draining = True
        busy = [task for live, task in self._tasks.items() if live.job.state == _State.JOB_STATE_RUNNING]
        if busy:
            await asyncio.wait(busy, timeout=seconds)
        left = dict(self._tasks)
        for task in left.values():
            task.cancel()
        await asyncio.gather(*left.values(), return_exceptions=True)
        for live in left:
            await live.put_back()
            live.end_watches()

    def _start(self, live: LiveJob) -> None:
        self.live[live.job.id] = live
        task = self._tasks[live] = asyncio.create_task(
            self._run_to_end(live, self.queue.join(owner_of(live.job)))
        )
        task.add_done_callback(lambda _: self._tasks.pop(live))

    async def _run_to_end(self, live: LiveJob, turn: Turn) -> None:
        job = live.job
        began = time.monotonic()
        facts: dict[str, object] = {"job_id": job.id, "caller": job.caller}
        logs.context.set((logs.context.get() or {}) | facts)
        with turn:
            await turn.wait(live.control.stop)
            if self._draining:
                await asyncio.Future()  # Until `drain` cancels this.
            result, ending = await self._ending(live)
            await live.save_when_possible(result, done=True, end_time=datetime.now(UTC), **ending)
        del self.live[job.id]
        state = state_of(live.job)
        self._metrics.jobs.labels(job.kind, state).inc()
        _log.info("job ended", extra={"state": state, "seconds": round(time.monotonic() - began, 3)})

    async def _ending(self, live: LiveJob) -> tuple[bytes, dict[str, Any]]:
        """Runs the job, and gives its result, if any, with the fields that say how it ended."""
        result = None
        ending: dict[str, Any] = {"state": _State.JOB_STATE_SUCCEEDED}
        try:
            result = await self._run_through_shortages(live)
        except Exception as error:
            failure = call_error(error)
            ending = {
                "state": _State.JOB_STATE_FAILED,
                "error": v1.JobError(code=failure.code.name, message=failure.message),
            }
        if result is None and live.control.checkpoint:
            result = await self._recover(live)
        if live.control.stop.is_set():
            ending = {"state": _State.JOB_STATE_CANCELLED}
        if result is None:
            return b"", ending
        ending["outcome"] = outcome_of(result)
        if (plan := plan_in(result)) is not None and plan.HasField("summary"):
            ending |= {"summary": plan.summary, "currency_code": plan.currency_code}
        return wrapped(result, v1.JobResult).SerializeToString(), ending

    async def _run_through_shortages(self, live: LiveJob) -> Any:
        """Runs the job, and waits whenever the server lacks open files or memory, or cannot use its disk."""
        while True:
            try:
                return await self._run(live)
            except (OSError, StorageError) as error:
                if isinstance(error, OSError) and not is_shortage(error):
                    raise
                _log.warning("job put back", exc_info=error)
            await live.put_back()
            with suppress(TimeoutError):
                await asyncio.wait_for(live.control.stop.wait(), _SECONDS_BETWEEN_TRIES)

    async def _run(self, live: LiveJob) -> Any:
        """The job's answer, or None if it is cancelled while it is not running."""
        operation = OPERATIONS[live.job.kind]
        control = live.control
        while not control.stop.is_set():
            with self.engine.solves.join(owner_of(live.job), ahead=True) as turn:
                if not await turn.wait(control.stop):
                    break
                checked = await self._stored_request(live)
                await live.save_if_possible(
                    state=_State.JOB_STATE_RUNNING,
                    start_time=datetime.now(UTC),
                    versions=versions_for(operation, checked),
                    progress=v1.Progress(phase=v1.Phase.PHASE_FORMULATING),
                )
                keeping = asyncio.create_task(live.keep_checkpoints(_SECONDS_BETWEEN_CHECKPOINTS))
                try:
                    return await self.engine.run(operation, checked, control)
                except WorkerLostError as lost:
                    await live.save_if_possible(failed_attempts=live.job.failed_attempts + 1)
                    if isinstance(lost, OverCapError) or live.job.failed_attempts >= MOST_FAILED_ATTEMPTS:
                        raise
                finally:
                    keeping.cancel()
        return None

    async def _recover(self, live: LiveJob) -> v1.Plan | None:
        """The plan that the checkpoint comes to, for a job that will not run again."""
        stopped, lost = v1.StopReason.STOP_REASON_STOPPED, v1.StopReason.STOP_REASON_WORKER_LOST
        for _ in range(MOST_FAILED_ATTEMPTS):
            try:
                with self.engine.solves.join(owner_of(live.job), ahead=True) as turn:
                    await turn.wait()
                    checked = await self._stored_request(live)
                    reason = stopped if live.control.stop.is_set() else lost
                    return await self.engine.recover(OPERATIONS[live.job.kind], checked, live.control, reason)
            except Exception as error:
                _log.warning("best so far not finished", exc_info=error)
                if isinstance(error, OverCapError) or not isinstance(error, WorkerLostError):
                    break
        return None

    async def _stored_request(self, live: LiveJob) -> CheckedRequest:
        """Reads the job's inputs. It drops another release's checkpoint, whose bound may not hold here."""
        stored = await self.store.parts(live.job.id, "inputs")
        if not stored:
            raise DamagedError(["inputs"])
        checked: CheckedRequest = unwrapped(v1.JobInputs.FromString(stored["inputs"]))
        if versions_for(OPERATIONS[live.job.kind], checked).fleetplan != live.job.versions.fleetplan:
            live.control.checkpoint = b""
        return checked
