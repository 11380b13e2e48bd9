"""The same API over HTTP and JSON, with plans' tables as CSV, metrics, a health check and the pages."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from fleetplan.server.api import Api
from fleetplan.server.checks import Checks
from fleetplan.server.settings import Settings
from fleetplan.server.transport.http.app import HttpApp, Website
from fleetplan.server.transport.http.listener import listening

__all__ = ["serving_http"]


@asynccontextmanager
async def serving_http(
    api: Api, checks: Checks, settings: Settings, pages: Website | None = None
) -> AsyncIterator[str]:
    """Serves HTTP during the block, and gives its address. Raises SetupError if it cannot."""
    assert settings.http_listen
    app = HttpApp(api, checks, settings, pages)
    async with listening(app, settings.http_listen, settings, api.metrics) as address:
        yield address
