"""The work for a call that is no solve: validating, sizing, reading uploads, converting and drawing.

It runs in workers, where it can be capped and killed. It has two lanes with a worker each, so that slow work
holds up no quick work, and bad input is refused even while all the solves' workers are busy.
"""

from collections.abc import Callable
from contextlib import suppress
from typing import TypeVar

from google.protobuf.message import Message

from fleetplan.runtime import WorkerPool
from fleetplan.server.calls import Call, CallError, Code
from fleetplan.server.fair_queue import FairQueue
from fleetplan.server.metrics import Metrics

LANES = 2
_QUICK_SECONDS, _MOST_SECONDS = 1, 120
_LEAST_PLACES = 200
# In bytes, the most that is likely to be done within the quick lane's time.
_QUICK_TO_CHECK, _QUICK_TO_CONVERT = 16_000, 250_000
_CONVERTED_AT_ONCE = 2_000  # So few bytes take less time to convert than to send to a worker.
T = TypeVar("T")


class Checks:
    """Runs checks and conversions in their lanes. Each `work` must be picklable."""

    def __init__(self, pool: WorkerPool, places: int, metrics: Metrics) -> None:
        self._pool = pool
        places = max(places, _LEAST_PLACES)
        self._quick = FairQueue("checks", 1, places, metrics)
        self._slow = FairQueue("slow_checks", 1, places, metrics)

    async def check(self, call: Call, work: Callable[[], T], request: Message) -> T:
        """What `work` finds of the request. It is refused if the caller's share of either lane is full."""
        return await self.run(call, work, may_be_quick=request.ByteSize() <= _QUICK_TO_CHECK)

    async def run(self, call: Call, work: Callable[[], T], *, may_be_quick: bool) -> T:
        """What `work` gives. It is refused as a check is."""
        for lane in (self._quick, self._slow):
            lane.admit(call.caller)
        return await self._run(call, work, may_be_quick=may_be_quick)

    async def convert(self, call: Call, work: Callable[[], T], size: int) -> T:
        """What `work` makes of so many bytes. It is never refused, since they may be a finished plan."""
        if size <= _CONVERTED_AT_ONCE:
            return work()
        return await self._run(call, work, may_be_quick=size <= _QUICK_TO_CONVERT)

    async def _run(self, call: Call, work: Callable[[], T], *, may_be_quick: bool) -> T:
        """Runs work in the quick lane if it may be quick, and in the slow one if that is not enough."""
        if may_be_quick:
            with suppress(TimeoutError):
                return await self._in_lane(self._quick, _QUICK_SECONDS, call, work)
        try:
            return await self._in_lane(self._slow, _MOST_SECONDS, call, work)
        except TimeoutError:
            message = f"The request took over {_MOST_SECONDS} s to check or convert. Make it smaller."
            raise CallError(Code.RESOURCE_EXHAUSTED, message) from None

    async def _in_lane(self, lane: FairQueue, seconds: float, call: Call, work: Callable[[], T]) -> T:
        with lane.join(call.caller) as turn:
            await turn.wait()
            return await self._pool.check(work, seconds)
