"""The gRPC server."""

from fleetplan.server.serve import CannotListenError, Settings, running, serve

__all__ = ["CannotListenError", "Settings", "running", "serve"]
