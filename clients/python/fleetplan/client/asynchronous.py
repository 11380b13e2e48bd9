"""The asyncio client."""

import asyncio
from collections.abc import AsyncGenerator, AsyncIterator
from contextlib import aclosing
from functools import partial
from typing import Any, Self, TypeVar

import grpc
from google.protobuf.message import Message

from fleetplan import v1
from fleetplan.client.connection import (
    DEFAULT_ADDRESS,
    KEEPALIVE_SECONDS,
    Tls,
    credentials_of,
    metadata_of,
    options_for,
)
from fleetplan.client.errors import ServiceError, Vigil, translated
from fleetplan.client.studies import StudyMethods
from fleetplan.schema.studies import wrapped
from fleetplan.v1.job_service_pb2_grpc import JobServiceStub
from fleetplan.v1.planner_service_pb2_grpc import PlannerServiceStub
from fleetplan.v1.study_service_pb2_grpc import StudyServiceStub

T = TypeVar("T")


class AsyncClient(StudyMethods):
    """As Client, but each call is awaited. Make it inside the event loop that will use it."""

    def __init__(
        self,
        address: str = DEFAULT_ADDRESS,
        *,
        token: str | None = None,
        tls: Tls | None = None,
        allow_plaintext_token: bool = False,
        keepalive_seconds: float = KEEPALIVE_SECONDS,
    ) -> None:
        self._metadata = metadata_of(address, token, may_leave=bool(tls) or allow_plaintext_token)
        self._translated = partial(translated, address, tls=bool(tls))
        options = options_for(address, keepalive_seconds)
        self._channel = (
            grpc.aio.secure_channel(address, credentials_of(tls), options)
            if tls
            else grpc.aio.insecure_channel(address, options)
        )
        self._planner, self._jobs = PlannerServiceStub(self._channel), JobServiceStub(self._channel)
        self._studies = StudyServiceStub(self._channel)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def close(self) -> None:
        await self._channel.close()

    async def plan(
        self,
        problem: v1.Problem,
        options: v1.SolveOptions | None = None,
        *,
        catalog: v1.Catalog | None = None,
        saved_plan: v1.Plan | None = None,
        timeout: float | None = None,
    ) -> v1.Plan:
        request = v1.PlanFleetRequest(
            problem=problem, options=options, catalog=catalog, saved_plan=saved_plan
        )
        return (await self._call(self._planner.PlanFleet, request, timeout)).plan

    def stream(
        self,
        problem: v1.Problem,
        options: v1.SolveOptions | None = None,
        *,
        catalog: v1.Catalog | None = None,
        saved_plan: v1.Plan | None = None,
        timeout: float | None = None,
    ) -> AsyncGenerator[v1.StreamPlanResponse, None]:
        request = v1.StreamPlanRequest(
            problem=problem, options=options, catalog=catalog, saved_plan=saved_plan
        )
        return self._stream(self._planner.StreamPlan, request, timeout)

    def stream_study(
        self, request: Message, *, timeout: float | None = None
    ) -> AsyncGenerator[v1.StreamStudyResponse, None]:
        return self._stream(self._studies.StreamStudy, wrapped(request, v1.StreamStudyRequest), timeout)

    async def stop(self, solve_id: str, *, timeout: float | None = None) -> None:
        await self._call(self._planner.StopPlan, v1.StopPlanRequest(solve_id=solve_id), timeout)

    async def validate(
        self, problem: v1.Problem, *, catalog: v1.Catalog | None = None, timeout: float | None = None
    ) -> v1.ValidateProblemResponse:
        request = v1.ValidateProblemRequest(problem=problem, catalog=catalog)
        return await self._call(self._planner.ValidateProblem, request, timeout)

    async def get_catalog(
        self, catalog: v1.Catalog | None = None, *, timeout: float | None = None
    ) -> v1.Catalog:
        request = v1.GetCatalogRequest(catalog=catalog)
        return (await self._call(self._planner.GetCatalog, request, timeout)).catalog

    async def size(
        self, request: v1.SizeWorkloadRequest, *, timeout: float | None = None
    ) -> v1.SizeWorkloadResponse:
        return await self._call(self._planner.SizeWorkload, request, timeout)

    async def submit(
        self,
        problem: v1.Problem,
        options: v1.SolveOptions | None = None,
        *,
        catalog: v1.Catalog | None = None,
        saved_plan: v1.Plan | None = None,
        request_id: str = "",
        display_name: str = "",
        timeout: float | None = None,
    ) -> v1.Job:
        asked = v1.PlanFleetRequest(problem=problem, options=options, catalog=catalog, saved_plan=saved_plan)
        return await self.submit_study(
            asked, request_id=request_id, display_name=display_name, timeout=timeout
        )

    async def submit_study(
        self, request: Message, *, request_id: str = "", display_name: str = "", timeout: float | None = None
    ) -> v1.Job:
        work = wrapped(request, v1.JobRequest)
        submission = v1.SubmitJobRequest(request=work, request_id=request_id, display_name=display_name)
        return (await self._call(self._jobs.SubmitJob, submission, timeout)).job

    async def get_job(
        self,
        job_id: str,
        *,
        view: v1.JobView.ValueType = v1.JobView.JOB_VIEW_FULL,
        timeout: float | None = None,
    ) -> v1.Job:
        return (await self._call(self._jobs.GetJob, v1.GetJobRequest(job_id=job_id, view=view), timeout)).job

    async def list_jobs(
        self, filter: str = "", *, page_size: int = 0, timeout: float | None = None
    ) -> AsyncIterator[v1.Job]:
        request = v1.ListJobsRequest(filter=filter, page_size=page_size)
        while True:
            page = await self._call(self._jobs.ListJobs, request, timeout)
            for job in page.jobs:
                yield job
            if not page.next_page_token:
                return
            request.page_token = page.next_page_token

    async def watch_job(
        self,
        job_id: str,
        *,
        view: v1.JobView.ValueType = v1.JobView.JOB_VIEW_FULL,
        timeout: float | None = None,
    ) -> AsyncGenerator[v1.Job, None]:
        request, vigil = v1.WatchJobRequest(job_id=job_id, view=view), Vigil(timeout)
        while True:
            try:
                async with aclosing(self._stream(self._jobs.WatchJob, request, vigil.remaining())) as updates:
                    async for update in updates:
                        vigil.heard()
                        yield update.job
                return
            except ServiceError as error:
                if not vigil.outlasts(error):
                    raise
            await asyncio.sleep(vigil.PAUSE_SECONDS)

    async def wait_job(
        self,
        job_id: str,
        *,
        view: v1.JobView.ValueType = v1.JobView.JOB_VIEW_FULL,
        timeout: float | None = None,
    ) -> v1.Job:
        return [job async for job in self.watch_job(job_id, view=view, timeout=timeout) if job.done][-1]

    async def cancel_job(self, job_id: str, *, timeout: float | None = None) -> v1.Job:
        return (await self._call(self._jobs.CancelJob, v1.CancelJobRequest(job_id=job_id), timeout)).job

    async def delete_job(self, job_id: str, *, timeout: float | None = None) -> None:
        await self._call(self._jobs.DeleteJob, v1.DeleteJobRequest(job_id=job_id), timeout)

    async def _call(
        self, rpc: "grpc.aio.UnaryUnaryMultiCallable[Any, T]", request: object, timeout: float | None
    ) -> T:
        with self._translated():
            return await rpc(request, timeout=timeout, metadata=self._metadata)

    async def _stream(
        self, rpc: "grpc.aio.UnaryStreamMultiCallable[Any, T]", request: object, timeout: float | None
    ) -> AsyncGenerator[T, None]:
        call = rpc(request, timeout=timeout, metadata=self._metadata)
        try:
            with self._translated():
                async for update in call:
                    yield update
        finally:
            call.cancel()
