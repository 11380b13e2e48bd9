"""A worker process: `python -m fleetplan.runtime.worker [MODULE ...]`. It ends when its input closes."""

import contextlib
import importlib
import os
import pickle
import queue
import shutil
import signal
import sys
import tempfile
import threading
import time
from pathlib import Path
from typing import BinaryIO

from fleetplan.runtime.messages import (
    HEARTBEAT_SECONDS,
    LENGTH,
    SCRATCH_VARIABLE,
    Done,
    Heartbeat,
    MapItem,
    Stop,
    encode,
    trace_of,
)
from fleetplan.runtime.process import kill_children
from fleetplan.runtime.tasks import CheckTask, Task
from fleetplan.solver import SolverError
from fleetplan.solver.search import abandoned_threads
from fleetplan.v1 import InvalidInputError


class _Worker:
    def __init__(self, inbox: BinaryIO, outbox: BinaryIO, scratch: str) -> None:
        self._inbox, self._outbox, self._scratch = inbox, outbox, scratch
        self._sending = threading.Lock()
        self._busy = threading.Event()
        self._tasks: queue.SimpleQueue[tuple[Task | MapItem, threading.Event]] = queue.SimpleQueue()

    def run(self) -> None:
        threading.Thread(target=self._listen, daemon=True).start()
        threading.Thread(target=self._send_heartbeats, daemon=True).start()
        self._send(Heartbeat())
        while True:
            task, cancel = self._tasks.get()
            self._busy.set()
            result, trace = self._outcome(task, cancel)
            for thread in abandoned_threads():
                thread.join(0.01)
            self._busy.clear()
            self._send(Done(result, must_be_replaced=bool(abandoned_threads()), trace=trace))

    def _outcome(self, task: Task | MapItem, cancel: threading.Event) -> tuple[object, list[str]]:
        if isinstance(task, MapItem | CheckTask) or task.may_start_processes:
            # An upload is read from files, and a solver that is a program gets its model in one.
            with contextlib.suppress(OSError):  # On a read-only disk, solvers that need no file still work.
                Path(self._scratch).mkdir(0o700, exist_ok=True)
                tempfile.tempdir = self._scratch
        try:
            return task.run(cancel) if isinstance(task, MapItem) else task.run(cancel, self._send), []
        except InvalidInputError as error:
            return error, []
        except Exception as error:
            if isinstance(error, SolverError) or isinstance(task, MapItem):
                return error, trace_of(error)
            message = f"The work failed with {type(error).__name__}. The server's log says where."
            return SolverError(message), trace_of(error)

    def _listen(self) -> None:
        cancel = threading.Event()
        try:
            while header := self._inbox.read(LENGTH.size):
                message = pickle.loads(self._inbox.read(LENGTH.unpack(header)[0]))
                if isinstance(message, Stop):
                    cancel.set()
                else:
                    cancel = threading.Event()
                    self._tasks.put((message, cancel))
        finally:  # The parent may have died halfway through a message.
            self._end()

    def _send_heartbeats(self) -> None:
        """Sends heartbeats only during a task, since an idle worker's would pile up unread."""
        while self._busy.wait():
            self._send(Heartbeat())
            time.sleep(HEARTBEAT_SECONDS)

    def _send(self, message: object) -> None:
        try:
            with self._sending:
                self._outbox.write(encode(message))
                self._outbox.flush()
        except BrokenPipeError:
            self._end()

    def _end(self) -> None:
        """Ends the worker, with its helpers, solver programs and files, once its parent is gone."""
        shutil.rmtree(self._scratch, ignore_errors=True)
        if os.getpgrp() == os.getpid():
            os.killpg(0, signal.SIGKILL)
        kill_children(os.getpid())
        os._exit(0)


if __name__ == "__main__":
    # What solvers print must reach neither the pipe to the pool nor, since it holds costs, the server's log.
    private_output = os.fdopen(os.dup(sys.stdout.fileno()), "wb")
    for stream in (sys.stdout, sys.stderr):
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
    for module in ("fleetplan.solver.studies.run", *sys.argv[1:]):  # So that no caller waits for them.
        importlib.import_module(module)
    _Worker(sys.stdin.buffer, private_output, os.environ[SCRATCH_VARIABLE]).run()
