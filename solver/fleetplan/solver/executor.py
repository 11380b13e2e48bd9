"""Runs independent solves side by side. The solver starts no process: whoever has some hands them in."""

import os
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Protocol, TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")


class Executor(Protocol):
    """Anything that can run a task on many items at once."""

    @property
    def width(self) -> int:
        """How many tasks run at once. No result may depend on it."""

    def map(
        self, task: Callable[[Item, threading.Event], Result], items: Sequence[Item], cancel: threading.Event
    ) -> list[Result]:
        """The results, in the order of the items. The first exception is raised.

        A task may run on another machine, and more than once. So it is a module's function or a `partial`
        of one, all that it takes and gives can be pickled, and it is told of time in seconds, never by a
        clock's reading. Its event is set once `cancel` is, and it must then return soon with what it has.
        """


def usable_cores() -> int:
    """The cores that this process may run on, which in a container may be few of the machine's."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class Threads:
    """An executor with a thread for each core. Only the time inside a solver is spent in parallel."""

    def __init__(self, width: int | None = None) -> None:
        self.width = width or usable_cores()

    def map(
        self, task: Callable[[Item, threading.Event], Result], items: Sequence[Item], cancel: threading.Event
    ) -> list[Result]:
        with ThreadPoolExecutor(self.width) as threads:
            return list(threads.map(lambda item: task(item, cancel), items))
