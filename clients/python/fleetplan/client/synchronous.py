"""The blocking client."""

import time
from collections import deque
from collections.abc import Generator, Iterator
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


class Client(StudyMethods):
    """Calls raise `fleetplan.v1.InvalidInputError` for bad input, and ServiceError for anything else.

    `catalog` is laid over the server's own. `timeout` is the call's deadline, in seconds from now.
    `saved_plan` is an earlier plan to go on from.
    """

    def __init__(
        self,
        address: str = DEFAULT_ADDRESS,
        *,
        token: str | None = None,
        tls: Tls | None = None,
        allow_plaintext_token: bool = False,
        keepalive_seconds: float = KEEPALIVE_SECONDS,
    ) -> None:
        """Raises ValueError for a bad token or TLS file. Beyond loopback, a token needs TLS.

        A call pings its server after `keepalive_seconds` of silence, and waits as long again for the reply.
        """
        self._metadata = metadata_of(address, token, may_leave=bool(tls) or allow_plaintext_token)
        self._translated = partial(translated, address, tls=bool(tls))
        options = options_for(address, keepalive_seconds)
        self._channel = (
            grpc.secure_channel(address, credentials_of(tls), options)
            if tls
            else grpc.insecure_channel(address, options)
        )
        self._planner, self._jobs = PlannerServiceStub(self._channel), JobServiceStub(self._channel)
        self._studies = StudyServiceStub(self._channel)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._channel.close()

    def plan(
        self,
        problem: v1.Problem,
        options: v1.SolveOptions | None = None,
        *,
        catalog: v1.Catalog | None = None,
        saved_plan: v1.Plan | None = None,
        timeout: float | None = None,
    ) -> v1.Plan:
        """Make a plan. A timeout shortens the search, so that the best plan so far arrives in time."""
        request = v1.PlanFleetRequest(
            problem=problem, options=options, catalog=catalog, saved_plan=saved_plan
        )
        return self._call(self._planner.PlanFleet, request, timeout).plan

    def stream(
        self,
        problem: v1.Problem,
        options: v1.SolveOptions | None = None,
        *,
        catalog: v1.Catalog | None = None,
        saved_plan: v1.Plan | None = None,
        timeout: float | None = None,
    ) -> Generator[v1.StreamPlanResponse, None, None]:
        """Updates with `progress`, and last one with `plan`. Closing the generator cancels the solve."""
        request = v1.StreamPlanRequest(
            problem=problem, options=options, catalog=catalog, saved_plan=saved_plan
        )
        return self._stream(self._planner.StreamPlan, request, timeout)

    def stream_study(
        self, request: Message, *, timeout: float | None = None
    ) -> Generator[v1.StreamStudyResponse, None, None]:
        """As `stream`, for the request of any study. The last update has `study`."""
        return self._stream(self._studies.StreamStudy, wrapped(request, v1.StreamStudyRequest), timeout)

    def stop(self, solve_id: str, *, timeout: float | None = None) -> None:
        """End the search of a stream, which then yields its best plan so far."""
        self._call(self._planner.StopPlan, v1.StopPlanRequest(solve_id=solve_id), timeout)

    def validate(
        self, problem: v1.Problem, *, catalog: v1.Catalog | None = None, timeout: float | None = None
    ) -> v1.ValidateProblemResponse:
        """Every error, or else the warnings and the problem with its defaults filled in."""
        request = v1.ValidateProblemRequest(problem=problem, catalog=catalog)
        return self._call(self._planner.ValidateProblem, request, timeout)

    def get_catalog(self, catalog: v1.Catalog | None = None, *, timeout: float | None = None) -> v1.Catalog:
        return self._call(self._planner.GetCatalog, v1.GetCatalogRequest(catalog=catalog), timeout).catalog

    def size(
        self, request: v1.SizeWorkloadRequest, *, timeout: float | None = None
    ) -> v1.SizeWorkloadResponse:
        """Compare the catalog's systems on one workload."""
        return self._call(self._planner.SizeWorkload, request, timeout)

    def submit(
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
        """Store a job that makes a plan. With a `request_id`, the call is safe to repeat."""
        asked = v1.PlanFleetRequest(problem=problem, options=options, catalog=catalog, saved_plan=saved_plan)
        return self.submit_study(asked, request_id=request_id, display_name=display_name, timeout=timeout)

    def submit_study(
        self, request: Message, *, request_id: str = "", display_name: str = "", timeout: float | None = None
    ) -> v1.Job:
        """Stores a job for any study's request, or a PlanFleetRequest. Its `result` will have the answer."""
        work = wrapped(request, v1.JobRequest)
        submission = v1.SubmitJobRequest(request=work, request_id=request_id, display_name=display_name)
        return self._call(self._jobs.SubmitJob, submission, timeout).job

    def get_job(
        self,
        job_id: str,
        *,
        view: v1.JobView.ValueType = v1.JobView.JOB_VIEW_FULL,
        timeout: float | None = None,
    ) -> v1.Job:
        return self._call(self._jobs.GetJob, v1.GetJobRequest(job_id=job_id, view=view), timeout).job

    def list_jobs(
        self, filter: str = "", *, page_size: int = 0, timeout: float | None = None
    ) -> Iterator[v1.Job]:
        """Newest first. Pages are fetched as they are needed, and `timeout` is for each."""
        request = v1.ListJobsRequest(filter=filter, page_size=page_size)
        while True:
            page = self._call(self._jobs.ListJobs, request, timeout)
            yield from page.jobs
            if not page.next_page_token:
                return
            request.page_token = page.next_page_token

    def watch_job(
        self,
        job_id: str,
        *,
        view: v1.JobView.ValueType = v1.JobView.JOB_VIEW_FULL,
        timeout: float | None = None,
    ) -> Generator[v1.Job, None, None]:
        """The job as it changes, until it is done. The watch goes on through a restart of the server."""
        request, vigil = v1.WatchJobRequest(job_id=job_id, view=view), Vigil(timeout)
        while True:
            try:
                for update in self._stream(self._jobs.WatchJob, request, vigil.remaining()):
                    vigil.heard()
                    yield update.job
                return
            except ServiceError as error:
                if not vigil.outlasts(error):
                    raise
            time.sleep(vigil.PAUSE_SECONDS)

    def wait_job(
        self,
        job_id: str,
        *,
        view: v1.JobView.ValueType = v1.JobView.JOB_VIEW_FULL,
        timeout: float | None = None,
    ) -> v1.Job:
        """The job once it is done, however it ended. A timeout leaves the job running."""
        return deque(self.watch_job(job_id, view=view, timeout=timeout), maxlen=1)[0]

    def cancel_job(self, job_id: str, *, timeout: float | None = None) -> v1.Job:
        """Ask a job to end. `wait_job` then gives its best plan so far."""
        return self._call(self._jobs.CancelJob, v1.CancelJobRequest(job_id=job_id), timeout).job

    def delete_job(self, job_id: str, *, timeout: float | None = None) -> None:
        self._call(self._jobs.DeleteJob, v1.DeleteJobRequest(job_id=job_id), timeout)

    def _call(self, rpc: "grpc.UnaryUnaryMultiCallable[Any, T]", request: object, timeout: float | None) -> T:
        with self._translated():
            return rpc(request, timeout=timeout, metadata=self._metadata)

    def _stream(
        self, rpc: "grpc.UnaryStreamMultiCallable[Any, T]", request: object, timeout: float | None
    ) -> Generator[T, None, None]:
        call = rpc(request, timeout=timeout, metadata=self._metadata)
        try:
            with self._translated():
                yield from call
        finally:
            call.cancel()
