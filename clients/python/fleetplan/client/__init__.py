"""The Python SDK: a client of a fleetplan server, sync or async."""

from fleetplan.client.asynchronous import AsyncClient
from fleetplan.client.connection import Tls
from fleetplan.client.errors import ServiceError
from fleetplan.client.synchronous import Client

__all__ = ["AsyncClient", "Client", "ServiceError", "Tls"]
