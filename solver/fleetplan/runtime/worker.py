"""A worker process: `python -m fleetplan.runtime.worker`. It ends when its standard input closes."""

import logging
import os
import pickle
import queue
import signal
import sys
import threading
import time
from typing import BinaryIO

from fleetplan.runtime.messages import (
    HEARTBEAT_SECONDS,
    LENGTH,
    Done,
    Heartbeat,
    Recover,
    Solve,
    Stop,
    encode,
)
from fleetplan.solver import SolverError
from fleetplan.solver.pipeline.finish import recover
from fleetplan.solver.pipeline.solve import solve
from fleetplan.solver.search import stragglers
from fleetplan.v1 import InvalidInputError, Plan


class _Worker:
    def __init__(self, inbox: BinaryIO, outbox: BinaryIO) -> None:
        self._inbox, self._outbox = inbox, outbox
        self._sending = threading.Lock()
        self._tasks: queue.SimpleQueue[tuple[Solve | Recover, threading.Event]] = queue.SimpleQueue()

    def run(self) -> None:
        threading.Thread(target=self._listen, daemon=True).start()
        threading.Thread(target=self._beat, daemon=True).start()
        while True:
            result = self._perform(*self._tasks.get())
            for thread in stragglers():
                thread.join(0.01)
            self._send(Done(result, spent=bool(stragglers())))

    def _perform(self, task: Solve | Recover, cancel: threading.Event) -> Plan | Exception:
        try:
            if isinstance(task, Recover):
                return recover(task.prepared, task.decisions, task.bound)
            return solve(
                task.prepared,
                deadline=task.deadline,
                cancel=cancel,
                on_progress=self._send,
                on_decisions=self._send,
            )
        except (InvalidInputError, SolverError) as error:
            return error
        except Exception as error:
            logging.exception("The solve failed")
            return SolverError(
                f"The solve failed with {type(error).__name__}. The server's log has the details."
            )

    def _listen(self) -> None:
        cancel = threading.Event()
        while header := self._inbox.read(LENGTH.size):
            message = pickle.loads(self._inbox.read(LENGTH.unpack(header)[0]))
            if isinstance(message, Stop):
                cancel.set()
            else:
                cancel = threading.Event()
                self._tasks.put((message, cancel))
        _end()

    def _beat(self) -> None:
        while True:
            self._send(Heartbeat())
            time.sleep(HEARTBEAT_SECONDS)

    def _send(self, message: object) -> None:
        try:
            with self._sending:
                self._outbox.write(encode(message))
                self._outbox.flush()
        except BrokenPipeError:
            _end()


def _end() -> None:
    """The pool is gone. Take along any solver that runs as a child process."""
    if os.getpgrp() == os.getpid():
        os.killpg(0, signal.SIGKILL)
    os._exit(0)


if __name__ == "__main__":
    # Solvers print to standard output, so the pipe to the pool moves out of their way.
    private_output = os.fdopen(os.dup(sys.stdout.fileno()), "wb")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
    _Worker(sys.stdin.buffer, private_output).run()
