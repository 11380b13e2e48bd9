"""The server: its services, written once, and the transports that carry them."""

from fleetplan.server.serve import Addresses, running, serve
from fleetplan.server.settings import Settings, SetupError

__all__ = ["Addresses", "Settings", "SetupError", "running", "serve"]
