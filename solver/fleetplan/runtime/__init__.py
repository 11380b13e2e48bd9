"""Runs solves in worker processes, which can be killed."""

from fleetplan.runtime.caps import Caps, OverCapError
from fleetplan.runtime.messages import trace_of
from fleetplan.runtime.pool import WorkerPool
from fleetplan.runtime.process import WorkerLostError

__all__ = ["Caps", "OverCapError", "WorkerLostError", "WorkerPool", "trace_of"]
