"""The RPCs of JobService."""

import asyncio
from collections.abc import AsyncGenerator
from contextlib import suppress
from typing import Any

from google.protobuf.message import Message

from fleetplan import v1
from fleetplan.schema.studies import name_of
from fleetplan.schema.words import quoted
from fleetplan.server import logs
from fleetplan.server.calls import Call, CallError, Code
from fleetplan.server.jobs.damage import DamagedError
from fleetplan.server.jobs.listing import condition_of, page_token_after
from fleetplan.server.jobs.live import LiveJob
from fleetplan.server.jobs.runner import Runner, new_job
from fleetplan.server.jobs.store import owner_of
from fleetplan.server.services.planner import study_in
from fleetplan.server.status import check_fields, invalid
from fleetplan.server.storage.database import StorageError
from fleetplan.solver.operations import OPERATIONS, CheckedRequest

_USUAL_PAGE, _LARGEST_PAGE = 50, 1000


class JobHandlers:
    """The handlers of JobService. `runner` is None on a server that keeps no jobs."""

    def __init__(self, runner: Runner | None) -> None:
        self._runner_if_any = runner
        self._adding = asyncio.Lock()

    @property
    def _runner(self) -> Runner:
        if self._runner_if_any is None:
            raise CallError(
                Code.FAILED_PRECONDITION,
                "This server keeps no jobs. Start it with `fleetplan serve --data-dir DIR`, "
                "or use `fleetplan plan` (PlanFleet), which waits for its plan.",
            )
        return self._runner_if_any

    async def submit_job(self, request: v1.SubmitJobRequest, call: Call) -> v1.SubmitJobResponse:
        runner = self._runner
        check_fields(
            v1.SubmitJobRequest(
                request=v1.JobRequest(), request_id=request.request_id, display_name=request.display_name
            )
        )
        asked = _asked_in(request.request)
        kind = name_of(asked)
        # A repeat is answered even if the queue is now full, or the catalog has lost one of its systems.
        if (job := await self._repeated(request, call)) is None:
            runner.queue.admit(call.caller)
            checked = await runner.engine.check(OPERATIONS[kind], asked, call)
            # A caller who leaves must not leave a job that is stored but not queued.
            job = await asyncio.shield(self._add(request, kind, checked, call))
        logs.note(job_id=job.id)
        return v1.SubmitJobResponse(job=job)

    async def get_job(self, request: v1.GetJobRequest, call: Call) -> v1.GetJobResponse:
        job, _ = await self._find(request, call)
        return v1.GetJobResponse(job=await self._viewed(job, request.view))

    async def list_jobs(self, request: v1.ListJobsRequest, call: Call) -> v1.ListJobsResponse:
        runner = self._runner
        size = page_size_of(request)
        found = await runner.store.find(
            call.caller, *condition_of(request.filter, request.page_token), size + 1
        )
        token = page_token_after(found[size - 1], request.filter) if len(found) > size else ""
        return v1.ListJobsResponse(jobs=map(runner.with_progress, found[:size]), next_page_token=token)

    async def watch_job(
        self, request: v1.WatchJobRequest, call: Call
    ) -> AsyncGenerator[v1.WatchJobResponse, None]:
        job, live = await self._find(request, call)
        while not job.done:
            yield v1.WatchJobResponse(job=job)
            job = await _running(live).changed_from(job)
        yield v1.WatchJobResponse(job=await self._viewed(job, request.view))

    async def cancel_job(self, request: v1.CancelJobRequest, call: Call) -> v1.CancelJobResponse:
        job, live = await self._find(request, call)
        if not job.done:
            await _running(live).cancel()
        return v1.CancelJobResponse(job=live.job if live else job)

    async def delete_job(self, request: v1.DeleteJobRequest, call: Call) -> v1.DeleteJobResponse:
        job, live = await self._find(request, call)
        if live and not job.done:
            raise CallError(Code.FAILED_PRECONDITION, f"Job {job.id} is not done. Cancel it first.")
        await self._runner.store.delete(job.id)
        return v1.DeleteJobResponse()

    async def _add(
        self, request: v1.SubmitJobRequest, kind: str, checked: CheckedRequest, call: Call
    ) -> v1.Job:
        async with self._adding:
            if repeated := await self._repeated(request, call):
                return repeated
            job = new_job(kind, checked, call.caller, request.display_name, request.request_id)
            await self._runner.add(job, request.request, checked)
            return job

    async def _repeated(self, request: v1.SubmitJobRequest, call: Call) -> v1.Job | None:
        store = self._runner.store
        for job in await store.requested(call.caller, request.request_id) if request.request_id else ():
            if stored := await store.parts(job.id, "request"):  # It may just have been deleted.
                if v1.JobRequest.FromString(stored["request"]) == request.request:
                    return job
                message = f"Job {job.id} has this request id, and another problem or options. Use a new id."
                raise CallError(Code.ALREADY_EXISTS, message)
        return None

    async def _find(self, request: Any, call: Call) -> tuple[v1.Job, LiveJob | None]:
        """The job that a request names. Another caller's job fails just as one that does not exist."""
        runner = self._runner
        check_fields(request)
        live = runner.live.get(request.job_id)
        found = [live.job] if live else await runner.store.find(call.caller, "id = ?", [request.job_id])
        if not (found and call.caller.owns(owner_of(found[0]))):
            raise _not_found(request.job_id)
        logs.note(job_id=found[0].id)
        return found[0], live

    async def _viewed(self, basic: v1.Job, view: v1.JobView.ValueType) -> v1.Job:
        if view == v1.JobView.JOB_VIEW_BASIC:
            return basic
        job = v1.Job()
        store = self._runner.store
        job.CopyFrom(basic)
        names = ("request", "inputs", "result") if job.done else ("request", "inputs")
        try:
            if not (parts := await store.parts(job.id, *names)):
                raise _not_found(job.id)
        except DamagedError as damage:
            if not job.done:
                raise
            job = damage.marking(basic)
            parts = damage.intact
            with suppress(StorageError):
                await store.put(job, {})
        for name, body in parts.items():
            getattr(job, name).MergeFromString(body)
        return job


def page_size_of(request: Any) -> int:
    """How many rows a request for a list gets. Raises InvalidInputError for any fault in the request."""
    check_fields(request)
    if request.page_size < 0:
        raise invalid("OUT_OF_RANGE", "page_size", f"{request.page_size} is negative. Give 0 or more.")
    return int(min(request.page_size or _USUAL_PAGE, _LARGEST_PAGE))


def _asked_in(envelope: v1.JobRequest) -> Message:
    """The operation's own request. Raises InvalidInputError if there is none."""
    if envelope.HasField("study"):
        return study_in(envelope.study, "request.study")
    if not envelope.HasField("plan"):
        raise invalid("MISSING", "request", "Say what to do: set plan or study.")
    return envelope.plan


def _running(live: LiveJob | None) -> LiveJob:
    if live is None:
        raise CallError(Code.FAILED_PRECONDITION, "This job is of a kind that needs a newer server.")
    return live


def _not_found(job_id: str) -> CallError:
    return CallError(Code.NOT_FOUND, f"You have no job {quoted(job_id)}. `fleetplan list` shows yours.")
