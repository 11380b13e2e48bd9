"""An executor on this machine's cores."""

import contextlib
import pickle
import threading
import time
from collections import deque
from collections.abc import Callable, Sequence
from typing import Any, Self

from fleetplan.runtime.executors import OnCount
from fleetplan.runtime.executors.helper import Helper
from fleetplan.runtime.messages import MapItem
from fleetplan.runtime.process import WorkerLostError
from fleetplan.solver.executor import Item, Result, usable_cores

_SECONDS_ALONE = 0.25  # Work that ends sooner would be over before a helper had loaded.
_MOST_LOSSES = 3


class Processes:
    """An executor of this process and `width - 1` helpers. Use it in a `with`, from one thread at a time.

    Helpers start only once there is work for them, and nothing waits until they have. What a lost one was
    doing goes to another, and at worst this process does it all.
    """

    def __init__(self, width: int | None = None, *, on_count: OnCount = lambda *_: None) -> None:
        if width is not None and width < 1:
            raise ValueError(f"The width is {width}. Give 1 or more.")
        self.width = width or usable_cores()
        self._on_count = on_count
        self._helpers: list[Helper | None] = [None] * (self.width - 1)
        self._seconds_alone = _SECONDS_ALONE

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for lane in range(len(self._helpers)):
            self._stop_helper(lane)

    @property
    def pids(self) -> list[int]:
        return [helper.pid for helper in self._helpers if helper]

    def map(
        self, task: Callable[[Item, threading.Event], Result], items: Sequence[Item], cancel: threading.Event
    ) -> list[Result]:
        batch = _Batch(items, self._on_count)
        began = time.monotonic()
        lanes = range(min(self.width, len(items)) - 1)
        pickled = pickle.dumps(task) if lanes else b""
        feeders = [
            threading.Thread(target=self._feed, args=(lane, pickled, batch, cancel), daemon=True)
            for lane in lanes
        ]
        for feeder in feeders:
            feeder.start()
        try:
            while (index := batch.take()) is not None:
                batch.finish(index, task(items[index], cancel))
        finally:
            batch.end()
            for feeder in feeders:
                feeder.join()
            self._seconds_alone -= time.monotonic() - began
        return batch.results()

    def _feed(self, lane: int, task: bytes, batch: "_Batch", cancel: threading.Event) -> None:
        batch.over.wait(max(self._seconds_alone, 0))
        for _ in range(_MOST_LOSSES):
            with contextlib.suppress(WorkerLostError, OSError):
                return self._keep_busy(lane, task, batch, cancel)
            self._stop_helper(lane)
        return None

    def _keep_busy(self, lane: int, task: bytes, batch: "_Batch", cancel: threading.Event) -> None:
        # Once cancelled, what is left returns at once, and is not worth sending to a helper.
        while batch.has_waiting() and not cancel.is_set():
            helper = self._helpers[lane] = self._helpers[lane] or Helper()
            if not helper.ready() or (index := batch.take(wait=False)) is None:
                continue
            try:
                done = helper.run(MapItem(task, batch.items[index]), cancel, batch.over)
            except (WorkerLostError, OSError):
                batch.put_back(index)
                raise
            except Exception as error:  # Such as an item that cannot be pickled.
                return batch.end(error)
            if done is None or done.must_be_replaced:
                self._stop_helper(lane)
            if done and isinstance(done.result, Exception):
                batch.end(done.result)
            elif done:
                batch.finish(index, done.result)
        return None

    def _stop_helper(self, lane: int) -> None:
        if helper := self._helpers[lane]:
            self._helpers[lane] = None
            helper.kill()


class _Batch:
    """The items of one `map`, which all lanes take from."""

    def __init__(self, items: Sequence[Any], on_count: OnCount) -> None:
        self.items = items
        self.over = threading.Event()
        self._on_count = on_count
        self._waiting = deque(range(len(items)))
        self._changed = threading.Condition()
        self._results: dict[int, Any] = {}
        self._error: Exception | None = None
        on_count(len(items), 0)

    def has_waiting(self) -> bool:
        return bool(self._waiting) and not self.over.is_set()

    def take(self, *, wait: bool = True) -> int | None:
        """The next item's index. With `wait`, it is None only once no item can return from a lost helper."""
        with self._changed:
            while wait and not (self._waiting or self.over.is_set() or len(self._results) == len(self.items)):
                self._changed.wait()
            return self._waiting.popleft() if self.has_waiting() else None

    def put_back(self, index: int) -> None:
        with self._changed:
            self._waiting.appendleft(index)
            self._changed.notify()

    def finish(self, index: int, result: Any) -> None:
        with self._changed:
            self._results[index] = result
            self._changed.notify()
            self._on_count(0, 1)

    def end(self, error: Exception | None = None) -> None:
        with self._changed:
            self._error = self._error or error
            self.over.set()
            self._changed.notify()

    def results(self) -> list[Any]:
        if self._error:
            raise self._error
        return [self._results[index] for index in range(len(self.items))]
