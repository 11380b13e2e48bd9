"""Starts and stops the server."""

import asyncio
import ipaddress
import signal
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from dataclasses import dataclass

import grpc
from grpc_health.v1 import health, health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha import reflection

from fleetplan.runtime import WorkerPool
from fleetplan.server.planner import Planner
from fleetplan.solver import get_catalog
from fleetplan.v1 import Catalog, planner_service_pb2, planner_service_pb2_grpc

_SERVICE = planner_service_pb2.DESCRIPTOR.services_by_name["PlannerService"].full_name
_SECONDS_TO_DRAIN = 5
_OPTIONS = (
    ("grpc.so_reuseport", 0),  # Or else a second server would silently share the port.
    (
        "grpc.max_receive_message_length",
        16 * 2**20,
    ),  # Above the limit on a problem, which has a better error.
)


class CannotListenError(Exception):
    """The address is malformed, refused or taken."""


@dataclass(frozen=True, kw_only=True)
class Settings:
    listen: str = "127.0.0.1:50051"  # Port 0 takes any free port.
    workers: int = 2
    catalog: Catalog | None = None  # An overlay on the built-in one.
    insecure: bool = False  # Allow an address beyond loopback.


@asynccontextmanager
async def running(settings: Settings) -> AsyncIterator[str]:
    """A server whose workers are warm. Gives the address that it listens on."""
    host = _host(settings)
    get_catalog(settings.catalog)
    server = grpc.aio.server(options=_OPTIONS)
    try:
        port = server.add_insecure_port(settings.listen)
    except RuntimeError:
        raise CannotListenError(f"Cannot listen on {settings.listen}. Is another server using it?") from None
    health_service = health.aio.HealthServicer()
    health_pb2_grpc.add_HealthServicer_to_server(health_service, server)
    reflection.enable_server_reflection((_SERVICE, health.SERVICE_NAME, reflection.SERVICE_NAME), server)
    async with WorkerPool(settings.workers) as pool:
        planner_service_pb2_grpc.add_PlannerServiceServicer_to_server(Planner(pool, settings.catalog), server)
        await health_service.set(_SERVICE, health_pb2.HealthCheckResponse.SERVING)
        await server.start()
        try:
            yield f"{host}:{port}"
        finally:
            await health_service.enter_graceful_shutdown()
            await server.stop(_SECONDS_TO_DRAIN)


async def serve(settings: Settings, on_ready: Callable[[str], None]) -> None:
    """Run until SIGINT or SIGTERM."""
    ending = asyncio.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        asyncio.get_running_loop().add_signal_handler(number, ending.set)
    async with running(settings) as address:
        on_ready(address)
        await ending.wait()


def _host(settings: Settings) -> str:
    host, _, port = settings.listen.rpartition(":")
    if not (host and port.isdecimal() and int(port) < 2**16):
        raise CannotListenError(
            f"{settings.listen!r} is not an address. Write HOST:PORT, as in 127.0.0.1:50051."
        )
    try:
        loopback = ipaddress.ip_address(host.strip("[]")).is_loopback
    except ValueError:
        loopback = host == "localhost"
    if not loopback and not settings.insecure:
        raise CannotListenError(
            f"{host} is beyond loopback, and calls are neither encrypted nor authenticated. "
            "Pass --insecure to listen there anyway."
        )
    return host
