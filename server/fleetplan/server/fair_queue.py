"""A bounded queue that is fair between callers."""

import asyncio
import time
from collections import Counter, deque
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Self

from fleetplan.server.calls import Caller, CallError, Code
from fleetplan.server.metrics import Metrics


@dataclass(eq=False)
class Turn:
    """A place in the queue, and then a slot. Leaving the `with` block gives up either."""

    caller: Caller
    _leave: Callable[["Turn"], None]
    granted: asyncio.Event = field(default_factory=asyncio.Event)
    granted_at: float = 0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._leave(self)

    async def wait(self, stop: asyncio.Event | None = None) -> bool:
        """Waits for the slot, and says whether it came before `stop` did."""
        if not self.granted.is_set():
            waits = [asyncio.create_task(event.wait()) for event in (self.granted, stop) if event]
            try:
                await asyncio.wait(waits, return_when=asyncio.FIRST_COMPLETED)
            finally:
                for wait in waits:
                    wait.cancel()
        return self.granted.is_set()


class FairQueue:
    """A queue for a fixed number of slots, with a line for each caller.

    A free slot goes to the caller who holds fewest, and among equals to the one served longest ago.
    Beyond its `slots`, it has a few more `for_newcomers`, which only a caller who holds none may take.
    """

    def __init__(self, name: str, slots: int, places: int, metrics: Metrics, for_newcomers: int = 0) -> None:
        self._slots, self._places, self._for_newcomers = slots, places, for_newcomers
        self._lines: dict[Caller, deque[Turn]] = {}
        self._ahead: deque[Turn] = deque()
        self._held: Counter[Caller] = Counter()
        self._usual_seconds = 1.0
        metrics.waiting.labels(name).set_function(self._waiting)
        metrics.running.labels(name).set_function(self._held.total)

    def admit(self, caller: Caller) -> None:
        """Refuses a caller who has as many places as are free, so that nobody takes them all."""
        own = len(self._lines.get(caller, ()))
        if not self._has_room_for(caller) and own >= self._places - self._waiting():
            seconds = round(min(max(self._usual_seconds / self._slots, 1), 60))
            message = f"The server is busy, and your share of its queue is full. Try again in {seconds} s."
            raise CallError(Code.RESOURCE_EXHAUSTED, message, retry_seconds=seconds)

    def join(self, caller: Caller, *, ahead: bool = False) -> Turn:
        """Gives the caller a turn. It never refuses, since work that was admitted must not be dropped.

        Work that has had its wait in another queue goes `ahead` of all lines, and takes no place.
        """
        turn = Turn(caller, self._leave)
        (self._ahead if ahead else self._lines.setdefault(caller, deque())).append(turn)
        self._grant()
        return turn

    def _waiting(self) -> int:
        return sum(map(len, list(self._lines.values())))

    def _leave(self, turn: Turn) -> None:
        if turn.granted.is_set():
            self._held -= Counter([turn.caller])
            self._usual_seconds += (time.monotonic() - turn.granted_at - self._usual_seconds) / 5
            self._move_to_back(turn.caller)
        elif turn in self._ahead:
            self._ahead.remove(turn)
        else:
            self._lines[turn.caller].remove(turn)
            if not self._lines[turn.caller]:
                del self._lines[turn.caller]
        self._grant()

    def _grant(self) -> None:
        while turn := self._next():
            (self._ahead if turn in self._ahead else self._lines[turn.caller]).remove(turn)
            self._move_to_back(turn.caller)
            self._held[turn.caller] += 1
            turn.granted_at = time.monotonic()
            turn.granted.set()

    def _next(self) -> Turn | None:
        firsts = sorted((line[0] for line in self._lines.values()), key=lambda turn: self._held[turn.caller])
        return next((turn for turn in (*self._ahead, *firsts) if self._has_room_for(turn.caller)), None)

    def _has_room_for(self, caller: Caller) -> bool:
        return self._held.total() < self._slots + (0 if self._held[caller] else self._for_newcomers)

    def _move_to_back(self, caller: Caller) -> None:
        if line := self._lines.pop(caller, None):
            self._lines[caller] = line
