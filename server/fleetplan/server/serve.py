"""Starts and stops the server."""

import asyncio
import gc
import logging
import signal
from collections.abc import AsyncIterator, Callable
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import asdict, dataclass

from fleetplan.runtime import WorkerLostError
from fleetplan.server.api import Api
from fleetplan.server.engine import Engine
from fleetplan.server.jobs.runner import Runner
from fleetplan.server.jobs.store import Store
from fleetplan.server.jobs.upkeep import upkeep
from fleetplan.server.metrics import Metrics
from fleetplan.server.services.jobs import JobHandlers
from fleetplan.server.services.plain_calls import PlainCalls
from fleetplan.server.services.planner import PlannerHandlers, StudyHandlers
from fleetplan.server.services.workspace import WorkspaceHandlers
from fleetplan.server.settings import Settings, SetupError
from fleetplan.server.storage.database import Database, StorageError
from fleetplan.server.transport.connections import raise_the_limit_on_open_files
from fleetplan.server.transport.grpc import GrpcServer
from fleetplan.v1 import job_service_pb2, planner_service_pb2, study_service_pb2, workspace_service_pb2

_PLANNER = planner_service_pb2.DESCRIPTOR.services_by_name["PlannerService"]
_STUDIES = study_service_pb2.DESCRIPTOR.services_by_name["StudyService"]
_JOBS = job_service_pb2.DESCRIPTOR.services_by_name["JobService"]
_WORKSPACE = workspace_service_pb2.DESCRIPTOR.services_by_name["WorkspaceService"]
_SECONDS_TO_FINISH_PLANS = 5
_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Addresses:
    grpc: str
    http: str | None


@asynccontextmanager
async def running(settings: Settings) -> AsyncIterator[Addresses]:
    """Runs a server until the block ends, and then drains it. Raises SetupError."""
    settings.check()
    metrics = Metrics()
    engine = Engine(settings, metrics)
    async with AsyncExitStack() as stack:
        runner = None
        if settings.data_dir:
            store = Store(await stack.enter_async_context(Database(settings.data_dir, metrics)), metrics)
            await store.mend()
            runner = Runner(store, engine, settings, metrics)
        calls = PlainCalls(engine)
        services = {
            _PLANNER: PlannerHandlers(engine, calls),
            _STUDIES: StudyHandlers(calls),
            _JOBS: JobHandlers(runner),
            _WORKSPACE: WorkspaceHandlers(runner, calls),
        }
        api = Api(services, settings, metrics)
        grpc_server = GrpcServer(api, settings)
        http_address = None
        try:
            await stack.enter_async_context(engine)
        except WorkerLostError:
            raise SetupError(
                "A worker did not start. The machine may be short of memory, or too busy."
            ) from None
        if runner:
            try:
                await stack.enter_async_context(runner)
            except StorageError:
                raise SetupError(
                    f"The jobs in {settings.data_dir} cannot be read. Use `fleetplan restore`."
                ) from None
            await stack.enter_async_context(upkeep(runner.store, settings.keep_jobs_days))
        await stack.enter_async_context(grpc_server.serving())
        if settings.http_listen:
            from fleetplan.server.transport.http import serving_http
            from fleetplan.server.web.app import Pages

            pages = Pages(api, engine.checks, settings, runner.store.database if runner else None)
            http_address = await stack.enter_async_context(serving_http(api, engine.checks, settings, pages))
        try:
            yield Addresses(grpc_server.address, http_address)
        finally:
            _log.info("draining")
            api.draining = True
            await grpc_server.health.enter_graceful_shutdown()
            await _drain(api, calls, runner, settings.drain_seconds)


async def _drain(api: Api, calls: PlainCalls, runner: Runner | None, seconds: float) -> None:
    """Gives work in hand `seconds` to end. Then jobs are put back, and calls get their best plans so far."""
    await asyncio.gather(api.wait_until_idle(seconds), *([runner.drain(seconds)] if runner else []))
    calls.cut_short()
    await api.wait_until_idle(_SECONDS_TO_FINISH_PLANS)


async def serve(settings: Settings, on_ready: Callable[[Addresses], None]) -> None:
    """Runs a server until SIGINT or SIGTERM."""
    raise_the_limit_on_open_files()
    ending = asyncio.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        asyncio.get_running_loop().add_signal_handler(number, ending.set)
    async with running(settings) as addresses:
        gc.freeze()  # Otherwise each full collection would pause all calls to walk the libraries' objects.
        on_ready(addresses)
        _log.info("listening", extra=asdict(addresses))
        await ending.wait()
    _log.info("stopped")
