"""The kinds of job: a plan, and each study."""

import asyncio
import contextlib
import dataclasses
import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from importlib.metadata import PackageNotFoundError, version
from typing import Any, Protocol

from fleetplan import v1
from fleetplan.schema.outcomes import outcome_of
from fleetplan.schema.studies import STUDIES, name_of, unwrapped
from fleetplan.server.calls import Call
from fleetplan.server.engine import Engine
from fleetplan.server.services.studies import asked_in
from fleetplan.server.status import invalid
from fleetplan.solver.pipeline.prepare import Prepared

_SOLVER_PACKAGES = {"highs": "highspy", "scip": "ortools", "gurobi": "gurobipy"}


@dataclass
class Work:
    """What a kind is handed. What it leaves in `checkpoint` outlives its worker and the server."""

    stop: asyncio.Event
    report: Callable[[v1.Progress], None]
    checkpoint: bytes = b""


class Kind(Protocol):
    """Requests, inputs and results are the messages of `field` in JobRequest, JobInputs and JobResult."""

    field: str

    async def resolve(self, request: Any, call: Call) -> Any:
        """The inputs. Raises InvalidInputError."""

    def versions(self, inputs: Any) -> v1.Versions: ...

    async def run(self, inputs: Any, work: Work) -> Any:
        """The result. It raises WorkerLostError to be run again."""

    async def salvage(self, inputs: Any, work: Work) -> Any:
        """The result that the checkpoint comes to, for a job that will not run again."""

    def outcome(self, result: Any) -> str: ...


def kinds_on(engine: Engine) -> dict[str, Kind]:
    return {"plan": _Plans(engine), **dict.fromkeys(STUDIES, _Studies(engine))}


def kind_of(request: v1.JobRequest) -> str:
    """Raises InvalidInputError if it asks for nothing."""
    if request.HasField("study"):
        return name_of(asked_in(request.study, "request.study"))
    if not request.HasField("plan"):
        raise invalid("MISSING", "request", "Say what to do: set plan or study.")
    return "plan"


class _Plans:
    field = "plan"

    def __init__(self, engine: Engine) -> None:
        self._engine = engine

    async def resolve(self, request: v1.PlanFleetRequest, call: Call) -> v1.PlanInputs:
        return v1.PlanInputs(**vars(await self._engine.prepare(request, call)))

    def versions(self, inputs: v1.PlanInputs) -> v1.Versions:
        return _versions(inputs.options.backend, inputs.catalog_version)

    async def run(self, inputs: v1.PlanInputs, work: Work) -> v1.Plan:
        prepared = prepared_from(inputs)
        self._engine.hold_to_limits(prepared)  # They may have changed since it was submitted.
        earlier = _objective(v1.Plan.FromString(work.checkpoint))

        def keep(best: v1.Plan) -> None:
            if best.summary.objective <= earlier:
                work.checkpoint = best.SerializeToString()

        plan = await self._engine.pool.search(prepared, stop=work.stop, on_progress=work.report, on_best=keep)
        # A run that was cut short may not have caught up with the one before it.
        if plan.stop_reason != v1.StopReason.STOP_REASON_FINISHED and earlier < _objective(plan):
            return min(plan, await self._finish(prepared, work, plan.stop_reason), key=_objective)
        return plan

    async def salvage(self, inputs: v1.PlanInputs, work: Work) -> v1.Plan:
        stopped, lost = v1.StopReason.STOP_REASON_STOPPED, v1.StopReason.STOP_REASON_WORKER_LOST
        return await self._finish(prepared_from(inputs), work, stopped if work.stop.is_set() else lost)

    def outcome(self, result: v1.Plan) -> str:
        return outcome_of(result)

    async def _finish(self, prepared: Prepared, work: Work, reason: v1.StopReason.ValueType) -> v1.Plan:
        plan = await self._engine.pool.recover(prepared, v1.Plan.FromString(work.checkpoint))
        if plan.stop_reason == v1.StopReason.STOP_REASON_WORKER_LOST:
            plan.stop_reason = reason
        return plan


class _Studies:
    """A study keeps no checkpoint. One that is interrupted starts again from its inputs."""

    field = "study"

    def __init__(self, engine: Engine) -> None:
        self._engine = engine

    async def resolve(self, request: v1.StudyRequest, call: Call) -> v1.StudyInputs:
        catalog = await self._engine.check_study(unwrapped(request), call)
        return v1.StudyInputs(request=request, catalog=catalog)

    def versions(self, inputs: v1.StudyInputs) -> v1.Versions:
        options = getattr(unwrapped(inputs.request), "options", v1.SolveOptions())
        return _versions(options.backend or "highs", inputs.catalog.version)

    async def run(self, inputs: v1.StudyInputs, work: Work) -> v1.StudyResponse | None:
        request = unwrapped(inputs.request)
        response = await self._engine.study(request, inputs.catalog, work.stop, work.report)
        return None if response is None else v1.StudyResponse(**{name_of(request): response})

    async def salvage(self, inputs: v1.StudyInputs, work: Work) -> None:
        return None

    def outcome(self, result: v1.StudyResponse) -> str:
        return outcome_of(unwrapped(result))


def prepared_from(inputs: v1.PlanInputs) -> Prepared:
    """A copy. PlanInputs has the fields of Prepared, by the same names."""
    copy, described = v1.PlanInputs.FromString(inputs.SerializeToString()), inputs.DESCRIPTOR.fields_by_name
    values: dict[str, Any] = {}
    for field in dataclasses.fields(Prepared):
        value = getattr(copy, field.name)
        values[field.name] = list(value) if described[field.name].is_repeated else value
    if not copy.HasField("saved_plan"):
        values["saved_plan"] = None
    return Prepared(**values)


def _versions(backend: str, catalog: str) -> v1.Versions:
    packages = (_SOLVER_PACKAGES.get(name, name) for name in backend.split(":"))
    solver = ", ".join(f"{name} {_version(name)}".strip() for name in packages)
    return v1.Versions(fleetplan=_version("fleetplan"), catalog=catalog, solver=solver)


def _objective(plan: v1.Plan) -> float:
    return plan.summary.objective if plan.HasField("summary") else math.inf


@cache
def _version(package: str) -> str:
    """Empty for a solver that is a program, not a package."""
    with contextlib.suppress(PackageNotFoundError):
        return version(package)
    return ""
