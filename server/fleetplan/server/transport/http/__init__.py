"""The same API over HTTP and JSON, with a stored plan's tables as CSV, metrics and a health check."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from fleetplan.server.api import Api
from fleetplan.server.checks import Checks
from fleetplan.server.settings import Settings
from fleetplan.server.transport.http.app import HttpApp
from fleetplan.server.transport.http.listener import listening

__all__ = ["serving_http"]


@asynccontextmanager
async def serving_http(api: Api, checks: Checks, settings: Settings) -> AsyncIterator[str]:
    """Serves HTTP during the block, and gives its address. Raises SetupError if it cannot."""
    assert settings.http_listen
    async with listening(
        HttpApp(api, checks, settings), settings.http_listen, settings, api.metrics
    ) as address:
        yield address
