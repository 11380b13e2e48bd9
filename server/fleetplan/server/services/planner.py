"""The RPCs of PlannerService."""

from collections.abc import AsyncGenerator
from contextlib import aclosing
from functools import partial

from fleetplan import v1
from fleetplan.runtime import OverCapError, WorkerLostError
from fleetplan.schema.warning_codes import WarningCode
from fleetplan.server.calls import Call, stopping
from fleetplan.server.engine import Engine
from fleetplan.server.services.solves import Solve, Solves
from fleetplan.solver import get_catalog
from fleetplan.solver.pipeline.finish import stopped_unstarted
from fleetplan.solver.pipeline.prepare import Prepared, sizing_of, validation_of


class Planner:
    def __init__(self, engine: Engine, solves: Solves) -> None:
        self._engine, self._solves = engine, solves

    async def plan_fleet(self, request: v1.PlanFleetRequest, call: Call) -> v1.PlanFleetResponse:
        return v1.PlanFleetResponse(plan=await self._plan(await self._prepare(request, call), Solve(call)))

    async def stream_plan(
        self, request: v1.StreamPlanRequest, call: Call
    ) -> AsyncGenerator[v1.StreamPlanResponse, None]:
        prepared, solve = await self._prepare(request, call), Solve(call)
        async with aclosing(solve.streamed(self._plan(prepared, solve))) as updates:
            async for update in updates:
                if isinstance(update, v1.Progress):
                    yield v1.StreamPlanResponse(progress=update, solve_id=solve.id)
                else:
                    yield v1.StreamPlanResponse(plan=update, solve_id=solve.id)

    async def stop_plan(self, request: v1.StopPlanRequest, call: Call) -> v1.StopPlanResponse:
        self._solves.stop(request.solve_id, call)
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

    async def _prepare(self, request: v1.PlanFleetRequest | v1.StreamPlanRequest, call: Call) -> Prepared:
        self._engine.solves.admit(call.caller)  # A call that would be refused is not worth checking.
        return await self._engine.prepare(request, call)

    async def _plan(self, prepared: Prepared, solve: Solve) -> v1.Plan:
        async with self._solves.turn(solve) as served:
            plan = await self._search(prepared, solve) if served else stopped_unstarted(prepared)
        if self._solves.were_cut_short and plan.stop_reason == v1.StopReason.STOP_REASON_STOPPED:
            if not plan.HasField("summary"):
                raise stopping()
            description = "The server had to stop, so this is the best plan that it had found. Plan again."
            plan.warnings.add(code=WarningCode.SERVER_STOPPED, field="problem", description=description)
        return plan

    async def _search(self, prepared: Prepared, solve: Solve) -> v1.Plan:
        """If the worker is lost, another finishes the best plan that it had reported."""
        pool, best = self._engine.pool, v1.Plan()
        try:
            return await pool.search(
                prepared,
                deadline=solve.due(),
                stop=solve.stop,
                on_progress=solve.report,
                on_best=best.CopyFrom,
            )
        except OverCapError as passed:
            if not best.HasField("summary"):
                raise
            prepared.warnings.append(
                v1.Diagnostic(code=WarningCode.OVER_CAP, field="problem", description=str(passed))
            )
            return await pool.recover(prepared, best)
        except WorkerLostError:
            return await pool.recover(prepared, best)
