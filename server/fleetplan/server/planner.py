"""The RPCs of PlannerService."""

import asyncio
import math
import secrets
import time
from collections.abc import AsyncGenerator, Callable
from dataclasses import dataclass, field

from fleetplan import v1
from fleetplan.runtime import OverCapError, WorkerLostError
from fleetplan.server.calls import Call, CallError, Code, stopping
from fleetplan.server.engine import Engine
from fleetplan.solver import get_catalog
from fleetplan.solver.pipeline.finish import stopped_unstarted
from fleetplan.solver.pipeline.prepare import Prepared, sizing_of, validation_of


@dataclass(frozen=True)
class _Solve:
    call: Call
    id: str = field(default_factory=secrets.token_urlsafe)
    stop: asyncio.Event = field(default_factory=asyncio.Event)


class Planner:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._solves: dict[str, _Solve] = {}
        self._cut_short = False

    async def plan_fleet(self, request: v1.PlanFleetRequest, call: Call) -> v1.PlanFleetResponse:
        prepared = await self._prepare(request, call)
        return v1.PlanFleetResponse(plan=await self._plan(prepared, _Solve(call), lambda _: None))

    async def stream_plan(
        self, request: v1.StreamPlanRequest, call: Call
    ) -> AsyncGenerator[v1.StreamPlanResponse, None]:
        prepared, solve = await self._prepare(request, call), _Solve(call)
        updates: asyncio.Queue[v1.Progress | None] = asyncio.Queue()
        solving = asyncio.create_task(self._plan(prepared, solve, updates.put_nowait))
        solving.add_done_callback(lambda _: updates.put_nowait(None))
        try:
            while (progress := await updates.get()) is not None:
                yield v1.StreamPlanResponse(progress=progress, solve_id=solve.id)
            yield v1.StreamPlanResponse(plan=await solving, solve_id=solve.id)
        finally:
            solving.cancel()

    async def stop_plan(self, request: v1.StopPlanRequest, call: Call) -> v1.StopPlanResponse:
        solve = self._solves.get(request.solve_id)
        if solve is None or not call.caller.owns(solve.call.caller.name, solve.call.caller.team):
            raise CallError(Code.NOT_FOUND, "No running solve of yours has this id.")
        solve.stop.set()
        return v1.StopPlanResponse()

    async def validate_problem(
        self, request: v1.ValidateProblemRequest, call: Call
    ) -> v1.ValidateProblemResponse:
        engine = self._engine
        return await engine.check(
            call, lambda: validation_of(request.problem, engine.catalog, request.catalog)
        )

    async def get_catalog(self, request: v1.GetCatalogRequest, call: Call) -> v1.GetCatalogResponse:
        catalog = await self._engine.check(call, lambda: get_catalog(self._engine.catalog, request.catalog))
        return v1.GetCatalogResponse(catalog=catalog)

    async def size_workload(self, request: v1.SizeWorkloadRequest, call: Call) -> v1.SizeWorkloadResponse:
        return await self._engine.check(call, lambda: sizing_of(request, self._engine.catalog))

    def cut_short(self) -> None:
        """The server is about to stop. Each solve answers with its best plan so far, if it has one."""
        self._cut_short = True
        for solve in self._solves.values():
            solve.stop.set()

    async def _prepare(self, request: v1.PlanFleetRequest | v1.StreamPlanRequest, call: Call) -> Prepared:
        self._engine.solves.admit(call.caller.name)  # A call that would be refused is not worth checking.
        return await self._engine.check(call, lambda: self._engine.prepare(request))

    async def _plan(
        self, prepared: Prepared, solve: _Solve, report: Callable[[v1.Progress], None]
    ) -> v1.Plan:
        queue, caller = self._engine.solves, solve.call.caller.name
        queue.admit(caller)
        self._solves[solve.id] = solve
        try:
            with queue.join(caller) as turn:
                report(v1.Progress(phase=v1.Phase.PHASE_WAITING))
                served = await turn.wait(solve.stop)
                plan = await self._search(prepared, solve, report) if served else stopped_unstarted(prepared)
        finally:
            del self._solves[solve.id]
        if self._cut_short and plan.stop_reason == v1.StopReason.STOP_REASON_STOPPED:
            if not plan.HasField("summary"):
                raise stopping()
            description = "The server had to stop, so this is the best plan that it had found. Plan again."
            plan.warnings.add(code="SERVER_STOPPED", field="problem", description=description)
        return plan

    async def _search(
        self, prepared: Prepared, solve: _Solve, report: Callable[[v1.Progress], None]
    ) -> v1.Plan:
        """If the worker is lost, another finishes the best plan that it had reported."""
        pool, best = self._engine.pool, v1.Plan()
        try:
            return await pool.search(
                prepared,
                deadline=_due(solve.call),
                stop=solve.stop,
                on_progress=report,
                on_best=best.CopyFrom,
            )
        except OverCapError as passed:
            if not best.HasField("summary"):
                raise
            prepared.warnings.append(v1.Diagnostic(code="OVER_CAP", field="problem", description=str(passed)))
            return await pool.recover(prepared, best)
        except WorkerLostError:
            return await pool.recover(prepared, best)


def _due(call: Call) -> float:
    """When the plan must be ready, if it is to reach the caller in time even from a busy machine."""
    remaining = call.deadline - time.monotonic()
    return call.deadline - min(0.04 + 0.15 * remaining, 2) if math.isfinite(remaining) else math.inf
