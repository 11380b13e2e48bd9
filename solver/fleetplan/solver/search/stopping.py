"""How work that is no search heeds a clock: between its steps, or through an event."""

import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import TypeAlias, TypeVar

from fleetplan.solver.search.watch import Clock, OutOfTimeError

# Long work calls it between its steps. It raises OutOfTimeError if the work must be given up.
TimeCheck: TypeAlias = Callable[[], None]
Item = TypeVar("Item")

_SECONDS_BETWEEN_LOOKS = 0.02


def time_check(clock: Clock) -> TimeCheck:
    """A check that fails once the clock has run out or is cancelled."""

    def check() -> None:
        if clock.expired():
            raise OutOfTimeError

    return check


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

    if clock.expired():  # Before any work can start.
        stop.set()
    threading.Thread(target=watch, daemon=True).start()
    try:
        yield stop
    finally:
        done.set()
