"""Runs solves in worker processes, which can be killed."""

from fleetplan.runtime.pool import WorkerPool

__all__ = ["WorkerPool"]
