"""The RPCs of PlannerService and StudyService."""

from collections.abc import AsyncGenerator
from functools import partial

from google.protobuf.message import Message

from fleetplan import v1
from fleetplan.schema.studies import STUDIES, unwrapped
from fleetplan.schema.words import listing
from fleetplan.server.calls import Call
from fleetplan.server.engine import Engine
from fleetplan.server.services.plain_calls import PlainCalls
from fleetplan.server.status import invalid
from fleetplan.solver import get_catalog
from fleetplan.solver.pipeline.prepare import sizing_of, validation_of


class PlannerHandlers:
    """The handlers of PlannerService."""

    def __init__(self, engine: Engine, calls: PlainCalls) -> None:
        self._engine, self._calls = engine, calls

    async def plan_fleet(self, request: v1.PlanFleetRequest, call: Call) -> v1.PlanFleetResponse:
        return v1.PlanFleetResponse(plan=await self._calls.answer(request, call))

    def stream_plan(
        self, request: v1.StreamPlanRequest, call: Call
    ) -> AsyncGenerator[v1.StreamPlanResponse, None]:
        return self._calls.stream(request, call, v1.StreamPlanResponse)

    async def stop_plan(self, request: v1.StopPlanRequest, call: Call) -> v1.StopPlanResponse:
        self._calls.stop(request.solve_id, call)
        return v1.StopPlanResponse()

    async def validate_problem(
        self, request: v1.ValidateProblemRequest, call: Call
    ) -> v1.ValidateProblemResponse:
        work = partial(validation_of, request.problem, self._engine.catalog, request.catalog)
        return await self._engine.checks.check(call, work, request)

    async def get_catalog(self, request: v1.GetCatalogRequest, call: Call) -> v1.GetCatalogResponse:
        work = partial(get_catalog, self._engine.catalog, request.catalog)
        return v1.GetCatalogResponse(catalog=await self._engine.checks.check(call, work, request))

    async def size_workload(self, request: v1.SizeWorkloadRequest, call: Call) -> v1.SizeWorkloadResponse:
        work = partial(sizing_of, request, self._engine.catalog)
        return await self._engine.checks.check(call, work, request)


class StudyHandlers:
    """The handlers of StudyService. The same one serves every study."""

    def __init__(self, calls: PlainCalls) -> None:
        self._calls = calls
        for name in STUDIES:
            setattr(self, name, calls.answer)

    def stream_study(
        self, request: v1.StreamStudyRequest, call: Call
    ) -> AsyncGenerator[v1.StreamStudyResponse, None]:
        return self._calls.stream(study_in(request.study, "study"), call, v1.StreamStudyResponse)


def study_in(envelope: v1.StudyRequest, path: str) -> Message:
    """The study's own request. Raises InvalidInputError, for the field at `path`, if there is none."""
    request: Message | None = unwrapped(envelope)
    if request is None:
        raise invalid("MISSING", path, f"Say which study: set {listing(list(STUDIES), joiner='or')}.")
    return request
