"""Runs solves in worker processes, which can be killed, and spreads them over cores or machines."""

from fleetplan.runtime.caps import Caps, OverCapError
from fleetplan.runtime.executors.cluster import Cluster
from fleetplan.runtime.executors.processes import Processes
from fleetplan.runtime.messages import trace_of
from fleetplan.runtime.parallel import Parallelism
from fleetplan.runtime.pool import WorkerPool
from fleetplan.runtime.process import WorkerLostError

__all__ = [
    "Caps",
    "Cluster",
    "OverCapError",
    "Parallelism",
    "Processes",
    "WorkerLostError",
    "WorkerPool",
    "trace_of",
]
