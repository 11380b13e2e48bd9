"""The blocking client."""

from collections.abc import Generator
from typing import Self

import grpc

from fleetplan import v1
from fleetplan.client.calls import CHANNEL_OPTIONS, DEFAULT_ADDRESS, translated
from fleetplan.v1.planner_service_pb2_grpc import PlannerServiceStub


class Client:
    """Calls raise `fleetplan.v1.InvalidInputError` for bad input, and ServiceError for anything else.

    `catalog` is laid over the server's own. `timeout` is the call's deadline, in seconds from now.
    """

    def __init__(self, address: str = DEFAULT_ADDRESS) -> None:
        self._address = address
        self._channel = grpc.insecure_channel(address, CHANNEL_OPTIONS)
        self._stub = PlannerServiceStub(self._channel)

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
        timeout: float | None = None,
    ) -> v1.Plan:
        """Make a plan. A timeout shortens the search, so that the best plan so far arrives in time."""
        request = v1.PlanFleetRequest(problem=problem, options=options, catalog=catalog)
        with translated(self._address):
            return self._stub.PlanFleet(request, timeout=timeout).plan

    def stream(
        self,
        problem: v1.Problem,
        options: v1.SolveOptions | None = None,
        *,
        catalog: v1.Catalog | None = None,
        timeout: float | None = None,
    ) -> Generator[v1.StreamPlanResponse, None, None]:
        """Updates with `progress`, and last one with `plan`. Closing the generator cancels the solve."""
        request = v1.StreamPlanRequest(problem=problem, options=options, catalog=catalog)
        call = self._stub.StreamPlan(request, timeout=timeout)
        try:
            with translated(self._address):
                yield from call
        finally:
            call.cancel()

    def stop(self, solve_id: str, *, timeout: float | None = None) -> None:
        """End the search of a stream, which then yields its best plan so far."""
        with translated(self._address):
            self._stub.StopPlan(v1.StopPlanRequest(solve_id=solve_id), timeout=timeout)

    def validate(
        self, problem: v1.Problem, *, catalog: v1.Catalog | None = None, timeout: float | None = None
    ) -> v1.ValidateProblemResponse:
        """Every error, or else the warnings and the problem with its defaults filled in."""
        request = v1.ValidateProblemRequest(problem=problem, catalog=catalog)
        with translated(self._address):
            return self._stub.ValidateProblem(request, timeout=timeout)

    def get_catalog(self, catalog: v1.Catalog | None = None, *, timeout: float | None = None) -> v1.Catalog:
        with translated(self._address):
            return self._stub.GetCatalog(v1.GetCatalogRequest(catalog=catalog), timeout=timeout).catalog
