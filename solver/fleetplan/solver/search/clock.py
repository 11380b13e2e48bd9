"""The clock that limits a solve, and the ways in which work heeds it: between steps, or by an event."""

import math
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import TypeAlias, TypeVar

from fleetplan.solver.executor import Executor, Result

# Long work calls one, such as `Clock.check`, between its steps. It raises if the work must be given up.
TimeCheck: TypeAlias = Callable[[], None]
Item = TypeVar("Item")

_SECONDS_BETWEEN_LOOKS = 0.02


class OutOfTimeError(Exception):
    """The clock ran out."""


@dataclass(frozen=True)
class Clock:
    """A deadline that can also be cancelled. Times are those of `time.monotonic`."""

    stop_at: float = math.inf  # Solvers are asked to stop by then.
    abandon_at: float = math.inf  # One that overruns until then is no longer waited for.
    cancel: threading.Event = field(default_factory=threading.Event)

    # Set once this clock, or a share of it, has cut something short.
    ran_out: threading.Event = field(default_factory=threading.Event)

    def remaining(self) -> float:
        return 0.0 if self.cancel.is_set() else max(self.stop_at - time.monotonic(), 0.0)

    def expired(self) -> bool:
        if over := not self.remaining():
            self.ran_out.set()
        return over

    def check(self) -> None:
        """Raise OutOfTimeError if the clock has run out or is cancelled."""
        if self.expired():
            raise OutOfTimeError

    def share(self, fraction: float) -> "Clock":
        """A clock for a step that may take this share of the time left."""
        return replace(self, stop_at=time.monotonic() + fraction * self.remaining())


def in_time(items: Iterable[Item], check_time: TimeCheck) -> Iterator[Item]:
    """The items, with a check before each."""
    for item in items:
        check_time()
        yield item


@contextmanager
def stop_event(clock: Clock) -> Iterator[threading.Event]:
    """An event that is set once the clock has run out or is cancelled."""
    stop, done = threading.Event(), threading.Event()

    def watch() -> None:
        while not clock.expired():
            if done.wait(_SECONDS_BETWEEN_LOOKS):
                return
        stop.set()

    if clock.expired():  # The thread below might not notice until work has started.
        stop.set()
    threading.Thread(target=watch, daemon=True).start()
    try:
        yield stop
    finally:
        done.set()


def map_in_time(
    executor: Executor, task: Callable[[Item, threading.Event], Result], items: Sequence[Item], clock: Clock
) -> list[Result]:
    """The task's result for each item. A task may start late, so all are told when the clock runs out."""
    with stop_event(clock) as stop:
        return executor.map(task, items, stop)
