"""The RPCs of PlannerService."""

import asyncio
import math
import secrets
import time
from collections.abc import AsyncIterator

import grpc

from fleetplan import v1
from fleetplan.runtime import WorkerPool
from fleetplan.server.status import Context, reported
from fleetplan.solver import get_catalog
from fleetplan.solver.pipeline.prepare import Prepared, prepare, validation_of
from fleetplan.v1.planner_service_pb2_grpc import PlannerServiceServicer


class Planner(PlannerServiceServicer):
    """Requests are checked here, in threads, so that bad input is refused even while all workers are busy."""

    def __init__(self, pool: WorkerPool, catalog: v1.Catalog | None) -> None:
        self._pool, self._catalog = pool, catalog
        self._stops: dict[str, asyncio.Event] = {}

    async def PlanFleet(self, request: v1.PlanFleetRequest, context: Context) -> v1.PlanFleetResponse:
        async with reported(context):
            prepared = await asyncio.to_thread(self._prepare, request)
            return v1.PlanFleetResponse(plan=await self._pool.solve(prepared, deadline=_deadline(context)))

    async def StreamPlan(
        self, request: v1.StreamPlanRequest, context: Context
    ) -> AsyncIterator[v1.StreamPlanResponse]:
        async with reported(context):
            prepared = await asyncio.to_thread(self._prepare, request)
            updates: asyncio.Queue[v1.Progress | None] = asyncio.Queue()
            updates.put_nowait(v1.Progress(phase=v1.Phase.PHASE_WAITING))
            solve_id = secrets.token_urlsafe()
            stop = self._stops[solve_id] = asyncio.Event()
            solving = asyncio.create_task(
                self._pool.solve(
                    prepared, deadline=_deadline(context), stop=stop, on_progress=updates.put_nowait
                )
            )
            solving.add_done_callback(lambda _: self._stops.pop(solve_id))
            solving.add_done_callback(lambda _: updates.put_nowait(None))
            # A cancelled call may leave this generator suspended, so its `finally` would come too late.
            context.add_done_callback(lambda _: solving.cancel())  # type: ignore[arg-type]
            while (progress := await updates.get()) is not None:
                yield v1.StreamPlanResponse(progress=progress, solve_id=solve_id)
            yield v1.StreamPlanResponse(plan=await solving, solve_id=solve_id)

    async def StopPlan(self, request: v1.StopPlanRequest, context: Context) -> v1.StopPlanResponse:
        if request.solve_id not in self._stops:
            await context.abort(grpc.StatusCode.NOT_FOUND, "No running solve has this id.")
        self._stops[request.solve_id].set()
        return v1.StopPlanResponse()

    async def ValidateProblem(
        self, request: v1.ValidateProblemRequest, context: Context
    ) -> v1.ValidateProblemResponse:
        return await asyncio.to_thread(validation_of, request.problem, self._catalog, request.catalog)

    async def GetCatalog(self, request: v1.GetCatalogRequest, context: Context) -> v1.GetCatalogResponse:
        async with reported(context):
            return v1.GetCatalogResponse(
                catalog=await asyncio.to_thread(get_catalog, self._catalog, request.catalog)
            )

    def _prepare(self, request: v1.PlanFleetRequest | v1.StreamPlanRequest) -> Prepared:
        return prepare(request.problem, request.options, get_catalog(self._catalog, request.catalog))


def _deadline(context: Context) -> float:
    """When the plan must be ready, if it is to reach the caller in time."""
    remaining = context.time_remaining()
    return math.inf if remaining is None else time.monotonic() + remaining - min(0.04 + 0.03 * remaining, 1)
