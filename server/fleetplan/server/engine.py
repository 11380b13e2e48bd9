"""What calls and jobs share: the catalog, the operator's limits, the workers and the queues for them."""

import asyncio
import copy
import math
import time
from collections.abc import Callable
from functools import partial
from typing import Any, Self

from google.protobuf.message import Message

from fleetplan import v1
from fleetplan.runtime import Caps, Parallelism, WorkerPool
from fleetplan.schema.fields import fields_of
from fleetplan.schema.studies import plan_in
from fleetplan.schema.warning_codes import WarningCode
from fleetplan.schema.words import listing, number
from fleetplan.server.calls import Call
from fleetplan.server.checks import LANES, Checks
from fleetplan.server.fair_queue import FairQueue
from fleetplan.server.metrics import Metrics
from fleetplan.server.settings import Settings
from fleetplan.server.status import invalid
from fleetplan.solver import get_catalog
from fleetplan.solver.executor import usable_cores
from fleetplan.solver.pipeline.prepare import Prepared, prepared_for
from fleetplan.solver.pipeline.timing import DEFAULT_SECONDS, seconds_of
from fleetplan.solver.studies.run import check_request

_SLOTS_FOR_NEWCOMERS = 1  # Or one caller's long solves could keep out everyone else for an hour.
_LEAST_SECONDS_TO_FINISH = 30
_MB_FOR_EACH_PROCESS = 512  # Or else a machine with many cores would pass the memory cap by default.


class Engine:
    """Use it as an async context manager, which warms the workers."""

    def __init__(self, settings: Settings, metrics: Metrics) -> None:
        self._settings, self.catalog = settings, settings.catalog
        self._whole_catalog = get_catalog(settings.catalog)
        # Jobs take at most `workers`, which leaves one more for plain calls.
        size = settings.workers + (settings.data_dir is not None)
        seconds = settings.max_solve_seconds
        caps = Caps(seconds + max(0.2 * seconds, _LEAST_SECONDS_TO_FINISH), settings.max_solve_memory_mb)
        processes = min(usable_cores(), max(settings.max_solve_memory_mb // _MB_FOR_EACH_PROCESS, 1))
        parallelism = Parallelism(settings.max_solve_processes or processes, settings.scheduler)
        self.pool = WorkerPool(
            size,
            more=LANES + _SLOTS_FOR_NEWCOMERS,
            caps=caps,
            parallelism=parallelism,
            on_loss=lambda why: metrics.workers_lost.labels(why).inc(),
        )
        self.solves = FairQueue(
            "solves", size, settings.max_queued, metrics, for_newcomers=_SLOTS_FOR_NEWCOMERS
        )
        self.checks = Checks(self.pool, settings.max_queued, metrics)

    async def __aenter__(self) -> Self:
        await self.pool.__aenter__()
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.pool.__aexit__()

    async def prepare(self, request: v1.PlanFleetRequest | v1.StreamPlanRequest, call: Call) -> Prepared:
        """Raises InvalidInputError."""
        prepared = await self.checks.check(call, partial(prepared_for, request, self.catalog), request)
        self.hold_to_limits(prepared)
        return prepared

    def hold_to_limits(self, prepared: Prepared) -> None:
        prepared.warnings.extend(self._limit(prepared.options))

    async def check_study(self, request: Any, call: Call) -> v1.Catalog:
        """The whole catalog that the study starts from. Raises InvalidInputError."""
        await self.checks.check(call, partial(check_request, request, self._whole_catalog), request)
        self._limited(request)
        return self._whole_catalog

    async def study(
        self,
        request: Message,
        catalog: v1.Catalog,
        stop: asyncio.Event,
        report: Callable[[v1.Progress], None],
        deadline: float = math.inf,
    ) -> Any:
        """As `WorkerPool.study`. All its solves together get the time that one may take."""
        request, warnings = self._limited(request)
        deadline = min(deadline, time.monotonic() + self._settings.max_solve_seconds)
        response = await self.pool.study(request, catalog, deadline=deadline, stop=stop, on_progress=report)
        if (plan := plan_in(response)) is not None:
            plan.warnings.extend(row for row in warnings if row not in plan.warnings)
        return response

    def _limited(self, request: Any) -> tuple[Message, list[v1.Diagnostic]]:
        if "options" not in fields_of(request):
            return request, []
        request = copy.deepcopy(request)
        return request, self._limit(request.options)

    def _limit(self, options: v1.SolveOptions) -> list[v1.Diagnostic]:
        """Refuses a solver that the operator has not listed, and cuts the time limit to the cap."""
        allowed = [f"pyomo:{name}" for name in self._settings.pyomo_solvers]
        if (backend := options.backend).startswith("pyomo:") and backend not in allowed:
            choices = listing(["highs", "scip", *allowed], joiner="or")
            remedy = f"Use {choices}, or ask the operator to add it to --pyomo-solvers."
            raise invalid(
                "BACKEND_NOT_ALLOWED", "options.backend", f"This server does not allow {backend}. {remedy}"
            )
        if (seconds_of(options) or DEFAULT_SECONDS) <= (most := self._settings.max_solve_seconds):
            return []
        options.time_limit.FromNanoseconds(round(most * 1e9))
        description = (
            f"The time limit was cut to {number(most)} s, which is the most that this server allows."
        )
        return [
            v1.Diagnostic(
                code=WarningCode.TIME_LIMIT_CAPPED, field="options.time_limit", description=description
            )
        ]
