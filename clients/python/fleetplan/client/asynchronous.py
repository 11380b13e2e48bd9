"""The asyncio client."""

from collections.abc import AsyncGenerator
from typing import Self

import grpc

from fleetplan import v1
from fleetplan.client.calls import CHANNEL_OPTIONS, DEFAULT_ADDRESS, translated
from fleetplan.v1.planner_service_pb2_grpc import PlannerServiceStub


class AsyncClient:
    """As Client, but each call is awaited. Make it inside the event loop that will use it."""

    def __init__(self, address: str = DEFAULT_ADDRESS) -> None:
        self._address = address
        self._channel = grpc.aio.insecure_channel(address, CHANNEL_OPTIONS)
        self._stub = PlannerServiceStub(self._channel)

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
        timeout: float | None = None,
    ) -> v1.Plan:
        request = v1.PlanFleetRequest(problem=problem, options=options, catalog=catalog)
        with translated(self._address):
            return (await self._stub.PlanFleet(request, timeout=timeout)).plan

    async def stream(
        self,
        problem: v1.Problem,
        options: v1.SolveOptions | None = None,
        *,
        catalog: v1.Catalog | None = None,
        timeout: float | None = None,
    ) -> AsyncGenerator[v1.StreamPlanResponse, None]:
        request = v1.StreamPlanRequest(problem=problem, options=options, catalog=catalog)
        call = self._stub.StreamPlan(request, timeout=timeout)
        try:
            with translated(self._address):
                async for update in call:
                    yield update
        finally:
            call.cancel()

    async def stop(self, solve_id: str, *, timeout: float | None = None) -> None:
        with translated(self._address):
            await self._stub.StopPlan(v1.StopPlanRequest(solve_id=solve_id), timeout=timeout)

    async def validate(
        self, problem: v1.Problem, *, catalog: v1.Catalog | None = None, timeout: float | None = None
    ) -> v1.ValidateProblemResponse:
        request = v1.ValidateProblemRequest(problem=problem, catalog=catalog)
        with translated(self._address):
            return await self._stub.ValidateProblem(request, timeout=timeout)

    async def get_catalog(
        self, catalog: v1.Catalog | None = None, *, timeout: float | None = None
    ) -> v1.Catalog:
        with translated(self._address):
            return (
                await self._stub.GetCatalog(v1.GetCatalogRequest(catalog=catalog), timeout=timeout)
            ).catalog
