"""What a worker and its parent say to each other: pickles, each behind its length, over private pipes."""

import functools
import pickle
import struct
import threading
import traceback
from dataclasses import dataclass
from pathlib import Path
from typing import Any

LENGTH = struct.Struct("!Q")
HEARTBEAT_SECONDS = 0.25
SCRATCH_VARIABLE = "FLEETPLAN_WORKER_SCRATCH"  # Names a folder that goes when its worker does.


def encode(message: object) -> bytes:
    body = pickle.dumps(message)
    return LENGTH.pack(len(body)) + body


def trace_of(error: BaseException) -> list[str]:
    """Where an error arose, and its type. Its text may quote a price, and so is not for a log."""
    frames = traceback.extract_tb(error.__traceback__)
    places = [f"{'/'.join(Path(at.filename).parts[-2:])}:{at.lineno} {at.name}" for at in frames]
    return [*places, type(error).__name__]


class Stop:
    """Asks a worker to end its search with the best plan so far."""


class Heartbeat:
    """Says that a worker is up, or still at work."""


@dataclass(frozen=True)
class Done:
    """A worker's last message about a task."""

    result: Any  # What the task gave, or raised.
    must_be_replaced: bool  # An abandoned solver is still running in the worker.
    trace: list[str]  # Where a failure arose, unless it is the input's fault.


@dataclass(frozen=True)
class MapItem:
    """One item of an executor's `map` with its task, as they travel to another process."""

    task: bytes  # It is pickled once for all items, and loaded once by each process.
    item: Any

    def run(self, cancel: threading.Event) -> Any:
        return _loaded(self.task)(self.item, cancel)


_loaded = functools.lru_cache(maxsize=1)(pickle.loads)
