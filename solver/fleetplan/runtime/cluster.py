"""An executor on a Dask cluster. It needs the `distributed` extra, which is loaded only when first used."""

import contextlib
import math
import pickle
import queue
import secrets
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from functools import cache, cached_property
from importlib.metadata import version
from importlib.util import find_spec
from typing import Any, Self

from fleetplan.runtime.parts import OnCount, Part
from fleetplan.solver import SolverError
from fleetplan.solver.executor import Item, Result

_SECONDS_TO_CONNECT = 10
_SECONDS_WITHOUT_WORKERS = 60
_SECONDS_TO_WIND_DOWN = 5
_SECONDS_BETWEEN_LOOKS = 0.1
_SECONDS_TO_LISTEN = 2  # The scheduler answers as soon as there is news. Asking often would swamp it.
NEEDS_DASK = "A scheduler needs Dask. Install fleetplan with its extra, as in `pip install '.[distributed]'`."


def has_dask() -> bool:
    return find_spec("distributed") is not None


class Cluster:
    """Use it as a context manager. The scheduler and its workers need this release of fleetplan.

    Dask runs again whatever a lost worker was doing. Failures of the cluster are raised as SolverError.
    """

    def __init__(self, address: str, *, on_count: OnCount = lambda *_: None) -> None:
        if not has_dask():
            raise SolverError(NEEDS_DASK)
        self._address, self._on_count, self._open = address, on_count, contextlib.ExitStack()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._open.close()

    @property
    def width(self) -> int:
        with self._explained():
            return max(self._threads(), 1)

    def map(
        self, task: Callable[[Item, threading.Event], Result], items: Sequence[Item], cancel: threading.Event
    ) -> list[Result]:
        self._on_count(len(items), 0)
        results: dict[int, Any] = {}
        if items and not cancel.is_set():
            with self._explained():
                for index, result in self._spread(pickle.dumps(task), items, cancel):
                    results[index] = result
                    self._on_count(0, 1)
        # Whatever is missing was cancelled, and so returns at once.
        return [results[at] if at in results else task(item, cancel) for at, item in enumerate(items)]

    def _spread(
        self, task: bytes, items: Sequence[Any], cancel: threading.Event
    ) -> Iterator[tuple[int, Any]]:
        """A worker is sent one item at a time. The rest wait here, where cancelling them is free."""
        from distributed import Event

        client, name, release = self._client, f"fleetplan-{secrets.token_hex(8)}", _release()
        stop, ended = Event(name, client), queue.SimpleQueue[Any]()
        waiting, sent = deque(enumerate(items)), dict[Any, int]()
        room, manned, give_up_at = self.width, time.monotonic(), math.inf
        try:
            while (sent or waiting) and time.monotonic() < give_up_at:
                while waiting and len(sent) < room:
                    index, item = waiting.popleft()
                    # Each carries the task. As shared data, it would draw them all to the worker that has it.
                    future = client.submit(_run, task, pickle.dumps(item), name, release, key=(name, index))
                    future.add_done_callback(ended.put)
                    sent[future] = index
                try:
                    future = ended.get(timeout=_SECONDS_BETWEEN_LOOKS)
                    yield sent.pop(future), pickle.loads(future.result())
                    manned = time.monotonic()
                except queue.Empty:
                    if threads := self._threads():
                        room, manned = threads, time.monotonic()
                    elif time.monotonic() > manned + _SECONDS_WITHOUT_WORKERS:
                        raise SolverError(f"The Dask scheduler at {self._address} has no workers.") from None
                if cancel.is_set() and give_up_at == math.inf:
                    waiting.clear()
                    stop.set()
                    give_up_at = time.monotonic() + _SECONDS_TO_WIND_DOWN
        finally:
            with contextlib.suppress(Exception):  # The scheduler may be gone.
                client.cancel(list(sent))
                stop.clear()

    @cached_property
    def _client(self) -> Any:
        from distributed import Client

        try:
            client = Client(self._address, timeout=_SECONDS_TO_CONNECT, set_as_default=False)
        except (OSError, ValueError, TypeError) as error:
            remedy = "Give the address that `dask scheduler` printed, such as tcp://10.0.0.5:8786."
            raise SolverError(f"No Dask scheduler answers at {self._address}. {remedy}") from error
        self._open.callback(client.close)
        return client

    def _threads(self) -> int:
        return sum(self._client.nthreads().values())

    @contextlib.contextmanager
    def _explained(self) -> Iterator[None]:
        from distributed import KilledWorker

        try:
            yield
        except KilledWorker as error:
            raise SolverError("Dask's workers keep dying on one solve. They may need more memory.") from error
        except (OSError, CancelledError) as error:
            raise SolverError(f"The Dask scheduler at {self._address} was lost.") from error


@cache
def _release() -> str:
    return version("fleetplan")


def _run(task: bytes, item: bytes, name: str, release: str) -> bytes:
    """On a worker. Dask cannot interrupt a solver, so a thread watches for the reasons to."""
    from distributed import Event, get_client, get_worker

    if (own := _release()) != release:
        raise SolverError(f"A Dask worker has fleetplan {own}. Install {release} on every worker.")
    worker, stop = get_worker(), Event(name, get_client())
    state = worker.state.tasks[worker.get_current_task()]
    cancel, over = threading.Event(), threading.Event()

    def watch() -> None:
        with contextlib.suppress(Exception):  # The scheduler may be gone.
            while not over.wait(_SECONDS_BETWEEN_LOOKS):
                # A task is "cancelled" once nobody wants its result, as when the client was killed.
                if state.state == "cancelled" or stop.wait(_SECONDS_TO_LISTEN):
                    break
        cancel.set()

    threading.Thread(target=watch, daemon=True).start()
    try:
        return pickle.dumps(Part(task, pickle.loads(item)).run(cancel))
    finally:
        over.set()
