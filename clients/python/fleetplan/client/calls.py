"""The calls of the SDK, written once for the blocking and the asyncio client."""

from collections.abc import Callable, Generator
from functools import partial
from typing import Any, ClassVar, TypeVar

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
from fleetplan.client.errors import translated
from fleetplan.client.method_types import streaming, unary
from fleetplan.client.rpc_methods import RpcMethods
from fleetplan.schema.studies import wrapped
from fleetplan.v1.job_service_pb2_grpc import JobServiceStub
from fleetplan.v1.planner_service_pb2_grpc import PlannerServiceStub
from fleetplan.v1.study_service_pb2_grpc import StudyServiceStub
from fleetplan.v1.workspace_service_pb2_grpc import WorkspaceServiceStub

Response = TypeVar("Response")
T = TypeVar("T")


class BaseClient(RpcMethods):
    """A channel to a server, and the calls on it. A subclass says how a call is waited for."""

    _grpc: ClassVar[Any]  # The module that makes the channel: `grpc` or `grpc.aio`.

    def __init__(
        self,
        address: str = DEFAULT_ADDRESS,
        *,
        token: str | None = None,
        tls: Tls | None = None,
        allow_plaintext_token: bool = False,
        keepalive_seconds: float = KEEPALIVE_SECONDS,
    ) -> None:
        """Opens the channel. Raises ValueError for a bad token or TLS file.

        Beyond loopback, a token needs TLS.
        A call pings its server after `keepalive_seconds` of silence, and waits as long again for the reply.
        """
        self._metadata = metadata_of(address, token, may_leave=bool(tls) or allow_plaintext_token)
        self._translated = partial(translated, address, tls=bool(tls))
        options = options_for(address, keepalive_seconds)
        if tls:
            self._channel = self._grpc.secure_channel(address, credentials_of(tls), options)
        else:
            self._channel = self._grpc.insecure_channel(address, options)
        channel: grpc.Channel = self._channel
        self._planner = PlannerServiceStub(channel)
        self._jobs = JobServiceStub(channel)
        self._studies = StudyServiceStub(channel)
        self._workspace = WorkspaceServiceStub(channel)

    @unary
    def plan(
        self,
        problem: v1.Problem,
        options: v1.SolveOptions | None = None,
        *,
        catalog: v1.Catalog | None = None,
        saved_plan: v1.Plan | None = None,
        timeout: float | None = None,
    ) -> v1.Plan:
        """Makes a plan. A timeout shortens the search, so that the best plan so far arrives in time."""
        request = v1.PlanFleetRequest(
            problem=problem, options=options, catalog=catalog, saved_plan=saved_plan
        )
        return self._call(self._planner.PlanFleet, request, timeout, lambda response: response.plan)

    @streaming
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

    @streaming
    def stream_study(
        self, request: Message, *, timeout: float | None = None
    ) -> Generator[v1.StreamStudyResponse, None, None]:
        """Updates of any study with `progress`, and last one with `study`."""
        return self._stream(self._studies.StreamStudy, wrapped(request, v1.StreamStudyRequest), timeout)

    @unary
    def stop(self, solve_id: str, *, timeout: float | None = None) -> None:
        """Ends the search of a stream, which then yields its best plan so far."""
        return self._call(
            self._planner.StopPlan, v1.StopPlanRequest(solve_id=solve_id), timeout, lambda _: None
        )

    @unary
    def validate(
        self, problem: v1.Problem, *, catalog: v1.Catalog | None = None, timeout: float | None = None
    ) -> v1.ValidateProblemResponse:
        """Every error, or else the warnings and the problem with its defaults filled in."""
        request = v1.ValidateProblemRequest(problem=problem, catalog=catalog)
        return self._call(self._planner.ValidateProblem, request, timeout, lambda response: response)

    @unary
    def get_catalog(self, catalog: v1.Catalog | None = None, *, timeout: float | None = None) -> v1.Catalog:
        request = v1.GetCatalogRequest(catalog=catalog)
        return self._call(self._planner.GetCatalog, request, timeout, lambda response: response.catalog)

    @unary
    def size(
        self, request: v1.SizeWorkloadRequest, *, timeout: float | None = None
    ) -> v1.SizeWorkloadResponse:
        """Compares the catalog's systems on one workload."""
        return self._call(self._planner.SizeWorkload, request, timeout, lambda response: response)

    @unary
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
        """Stores a job that makes a plan. With a `request_id`, the call is safe to repeat."""
        asked = v1.PlanFleetRequest(problem=problem, options=options, catalog=catalog, saved_plan=saved_plan)
        return self._submit(asked, request_id, display_name, timeout)

    @unary
    def submit_study(
        self, request: Message, *, request_id: str = "", display_name: str = "", timeout: float | None = None
    ) -> v1.Job:
        """Stores a job for any study's request, or a PlanFleetRequest. Its `result` will have the answer."""
        return self._submit(request, request_id, display_name, timeout)

    @unary
    def get_job(
        self,
        job_id: str,
        *,
        view: v1.JobView.ValueType = v1.JobView.JOB_VIEW_FULL,
        timeout: float | None = None,
    ) -> v1.Job:
        request = v1.GetJobRequest(job_id=job_id, view=view)
        return self._call(self._jobs.GetJob, request, timeout, lambda response: response.job)

    @unary
    def cancel_job(self, job_id: str, *, timeout: float | None = None) -> v1.Job:
        """Asks a job to end. `wait_job` then gives its best plan so far."""
        request = v1.CancelJobRequest(job_id=job_id)
        return self._call(self._jobs.CancelJob, request, timeout, lambda response: response.job)

    @unary
    def delete_job(self, job_id: str, *, timeout: float | None = None) -> None:
        return self._call(self._jobs.DeleteJob, v1.DeleteJobRequest(job_id=job_id), timeout, lambda _: None)

    def _submit(self, request: Message, request_id: str, display_name: str, timeout: float | None) -> v1.Job:
        work = wrapped(request, v1.JobRequest)
        submission = v1.SubmitJobRequest(request=work, request_id=request_id, display_name=display_name)
        return self._call(self._jobs.SubmitJob, submission, timeout, lambda response: response.job)

    def _call(
        self,
        rpc: "grpc.UnaryUnaryMultiCallable[Any, Response]",
        request: Message,
        timeout: float | None,
        pick: Callable[[Response], T],
    ) -> T:
        """Makes a call, and gives the part of its response that `pick` picks."""
        raise NotImplementedError

    def _stream(
        self, rpc: "grpc.UnaryStreamMultiCallable[Any, T]", request: Message, timeout: float | None
    ) -> Generator[T, None, None]:
        raise NotImplementedError
