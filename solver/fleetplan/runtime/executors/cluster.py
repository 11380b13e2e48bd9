"""An executor on a Dask cluster. It needs the `distributed` extra, which is loaded only when first used."""

import asyncio
import contextlib
import logging
import math
import pickle
import queue
import secrets
import threading
import time
import traceback
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from importlib.metadata import version
from importlib.util import find_spec
from typing import Any, Self

from fleetplan.runtime.executors import OnCount
from fleetplan.runtime.messages import MapItem
from fleetplan.solver import SolverError
from fleetplan.solver.executor import Item, Result

_POLL_SECONDS = 0.1
_SECONDS_TO_LISTEN = 2  # The scheduler answers as soon as there is news. Asking often would swamp it.
_SAME_EVERYWHERE = ("fleetplan", "highspy")  # Another release of either may give another plan.
NEEDS_DASK = "A scheduler needs Dask. Install fleetplan with its extra, as in `pip install '.[distributed]'`."


@dataclass(frozen=True)
class ClusterTimeouts:
    """How many seconds to wait for a Dask cluster."""

    connect: float = 10
    answer: float = 30  # A scheduler that is frozen or cut off closes no connection.
    no_workers: float = 60
    wind_down: float = 5


def has_dask() -> bool:
    return find_spec("distributed") is not None


class Cluster:
    """An executor whose solves run on a Dask scheduler's workers. Use it as a context manager.

    The scheduler needs this release of fleetplan, and its workers need this release of HiGHS too. Dask runs
    again whatever a lost worker was doing. Failures of the cluster are raised as SolverError. Once the
    scheduler is lost or cannot be reached, every later call fails at once in the same way.
    """

    def __init__(
        self, address: str, *, on_count: OnCount = lambda *_: None, timeouts: ClusterTimeouts | None = None
    ) -> None:
        if not has_dask():
            raise SolverError(NEEDS_DASK)
        self._address = address
        self._on_count = on_count
        self._open = contextlib.ExitStack()
        self._timeouts = timeouts or ClusterTimeouts()
        self._failure = ""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._open.close()

    @property
    def width(self) -> int:
        return max(self._threads(), 1)

    def map(
        self, task: Callable[[Item, threading.Event], Result], items: Sequence[Item], cancel: threading.Event
    ) -> list[Result]:
        self._on_count(len(items), 0)
        results: dict[int, Any] = {}
        if items and not cancel.is_set():
            for index, result in self._spread(pickle.dumps(task), items, cancel):
                results[index] = result
                self._on_count(0, 1)
        # Whatever is missing was cancelled, and so returns at once.
        return [results[at] if at in results else task(item, cancel) for at, item in enumerate(items)]

    def _spread(
        self, task: bytes, items: Sequence[Any], cancel: threading.Event
    ) -> Iterator[tuple[int, Any]]:
        """Yields each index and result. A worker gets one item at a time, so the rest are free to cancel."""
        from distributed import Event

        name = f"fleetplan-{secrets.token_hex(8)}"
        ended = queue.SimpleQueue[Any]()
        with self._scheduler() as client:
            stop = Event(name, client)
        waiting = deque(enumerate(items))
        sent = dict[Any, int]()
        room = self.width
        last_seen_working = time.monotonic()
        give_up_at = math.inf
        try:
            while (sent or waiting) and time.monotonic() < give_up_at:
                while waiting and len(sent) < room:
                    index, item = waiting.popleft()
                    # Each carries the task. As shared data, it would draw all items to one worker.
                    arguments = task, pickle.dumps(item), name, installed_releases()
                    with self._scheduler() as client:
                        future = client.submit(run_on_worker, *arguments, key=(name, index))
                        future.add_done_callback(ended.put)
                    sent[future] = index
                try:
                    future = ended.get(timeout=_POLL_SECONDS)
                except queue.Empty:
                    if threads := self._threads():
                        room = threads
                        last_seen_working = time.monotonic()
                    elif time.monotonic() > last_seen_working + self._timeouts.no_workers:
                        cause = f"The Dask scheduler at {self._address} has no workers."
                        raise SolverError(f"{cause} Start some with `dask worker`.") from None
                else:
                    yield sent.pop(future), self._result(future)
                    last_seen_working = time.monotonic()
                if cancel.is_set() and give_up_at == math.inf:
                    waiting.clear()
                    with self._scheduler() as client:
                        client.sync(stop.set, callback_timeout=self._timeouts.answer)
                    give_up_at = time.monotonic() + self._timeouts.wind_down
        finally:
            with contextlib.suppress(SolverError), self._scheduler() as client:
                client.sync(client.cancel, list(sent), callback_timeout=self._timeouts.answer)
                client.sync(stop.clear, callback_timeout=self._timeouts.answer)

    def _result(self, future: Any) -> Any:
        """What a finished task returned. It raises what the task raised, or why Dask could not run it."""
        from distributed import KilledWorker

        with self._scheduler():
            failure = future.exception(self._timeouts.answer) if future.status == "error" else None
            reply = b"" if failure else future.result(self._timeouts.answer)
        if isinstance(failure, KilledWorker):
            remedy = "They may need more memory."
            raise SolverError(f"Dask's workers keep dying on one solve. {remedy}") from failure
        if failure:
            reason = " ".join(str(failure).split()).rstrip(".")
            remedy = (
                f"Install fleetplan {installed_releases()['fleetplan']} on the scheduler and on every worker."
            )
            raise SolverError(f"Dask could not run a solve ({reason}). {remedy}") from failure
        result, error = pickle.loads(reply)
        if error is not None:
            raise error
        return result

    def _threads(self) -> int:
        with self._scheduler() as client:
            return sum(client.nthreads(callback_timeout=self._timeouts.answer).values())

    @contextlib.contextmanager
    def _scheduler(self) -> Iterator[Any]:
        """The client, for calls to Dask and nothing else. Any error in one means that the scheduler is lost.

        Dask raises errors of many kinds for that, by how far it has got in closing the client.
        """
        if self._failure:
            raise SolverError(self._failure)
        client = self._client
        try:
            yield client
        except (Exception, asyncio.CancelledError) as error:
            remedy = "Check that it is running and can be reached, then try again."
            self._failure = f"The Dask scheduler at {self._address} was lost. {remedy}"
            raise SolverError(self._failure) from error

    @cached_property
    def _client(self) -> Any:
        try:
            client = _connect(self._address, self._timeouts)
        except Exception as error:
            remedy = "Give the address that `dask scheduler` printed, such as tcp://10.0.0.5:8786."
            self._failure = f"No Dask scheduler answers at {self._address}. {remedy}"
            raise SolverError(self._failure) from error
        return self._open.enter_context(_closed_quietly(client, self._timeouts))


def _connect(address: str, timeouts: ClusterTimeouts) -> Any:
    """A Dask client. Dask's own timeout does not cover a peer that accepts the connection and is silent."""
    from distributed import Client

    class ImpatientClient(Client):  # type: ignore[misc]
        def start(self, **settings: Any) -> None:
            try:
                # The extra second lets Dask's own timeout come first where it applies.
                super().start(callback_timeout=timeouts.connect + 1, **settings)
            except BaseException:
                with _closed_quietly(self, timeouts):  # Left open, it would hold up the process's exit.
                    raise

    return ImpatientClient(address, timeout=timeouts.connect, set_as_default=False)


@contextlib.contextmanager
def _closed_quietly(client: Any, timeouts: ClusterTimeouts) -> Iterator[Any]:
    """Closes the client at the end, and until then keeps it from logging the loss of its scheduler."""

    def is_connected(_: logging.LogRecord) -> bool:
        return bool(client.status == "running")

    log = logging.getLogger("distributed.client")
    log.addFilter(is_connected)
    try:
        yield client
    finally:
        with contextlib.suppress(Exception, asyncio.CancelledError):  # The scheduler may be gone.
            client.close(timeout=timeouts.wind_down)
        log.removeFilter(is_connected)


@cache
def installed_releases() -> dict[str, str]:
    return {package: version(package) for package in _SAME_EVERYWHERE}


def run_on_worker(task: bytes, item: bytes, name: str, releases: dict[str, str]) -> bytes:
    """A worker's reply: the task's result and its error. An error is returned, to tell it from Dask's own."""
    try:
        _check_releases(releases)
        return pickle.dumps((_run_watched(task, item, name), None))
    except Exception as error:
        error.add_note(f"On a Dask worker:\n{traceback.format_exc()}")
        return pickle.dumps((None, error))


def _check_releases(callers: dict[str, str]) -> None:
    for package, wanted in callers.items():
        if (own := installed_releases()[package]) != wanted:
            cause = f"A Dask worker has {package} {own}, which may give other plans than {wanted} does here."
            raise SolverError(f"{cause} Install {package} {wanted} on every worker.")


def _run_watched(task: bytes, item: bytes, name: str) -> Any:
    """The task's result. Dask cannot interrupt a solver, so a thread watches for the reasons to."""
    from distributed import Event, get_client, get_worker

    worker = get_worker()
    stop = Event(name, get_client())
    state = worker.state.tasks[worker.get_current_task()]
    cancel, over = threading.Event(), threading.Event()

    def watch() -> None:
        with contextlib.suppress(Exception):  # The scheduler may be gone.
            while not over.wait(_POLL_SECONDS):
                # A task is "cancelled" once nobody wants its result, as when the client was killed.
                if state.state == "cancelled" or stop.wait(_SECONDS_TO_LISTEN):
                    break
        cancel.set()

    threading.Thread(target=watch, daemon=True).start()
    try:
        return MapItem(task, pickle.loads(item)).run(cancel)
    finally:
        over.set()
