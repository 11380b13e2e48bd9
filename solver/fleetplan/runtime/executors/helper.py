"""An executor's handle on one worker process. Unlike the pool's, it blocks, and needs no event loop."""

import os
import pickle
import selectors
import shutil
import signal
import subprocess
import threading
import time
from typing import IO

from fleetplan.runtime.messages import LENGTH, Done, MapItem, Stop, encode
from fleetplan.runtime.process import COMMAND, WorkerLostError, environment_with, kill_children, new_scratch

_POLL_SECONDS = 0.02
_SECONDS_OF_SILENCE = 60  # One that is at work sends heartbeats.


class Helper:
    """It stays in this process's group, so that whatever kills the group kills it.

    Make it in a thread of its own. Its methods raise WorkerLostError or OSError if the process is lost.
    """

    def __init__(self) -> None:
        # It inherits this. Ctrl-C is for the parent, which then asks it for its best so far.
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
        self._scratch = new_scratch()
        self._process = subprocess.Popen(
            COMMAND,
            bufsize=0,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env=environment_with(self._scratch),
        )
        assert self._process.stdin
        assert self._process.stdout
        self._outbox, self._inbox, self.pid = self._process.stdin, self._process.stdout, self._process.pid
        os.set_blocking(
            self._outbox.fileno(), False
        )  # Or a frozen one would hold up a long message for good.
        self._loaded, self._heard = False, time.monotonic()

    def ready(self) -> bool:
        """Waits a moment for it to have loaded."""
        self._loaded = self._loaded or self._receive() is not None
        return self._loaded

    def run(self, item: MapItem, cancel: threading.Event, unwanted: threading.Event) -> Done | None:
        """None if it became unwanted first. The helper is then still at work, and must be killed."""
        self._send(item)
        self._heard, told = time.monotonic(), False
        while not unwanted.is_set():
            if isinstance(message := self._receive(), Done):
                return message
            if cancel.is_set() and not told:
                self._send(Stop())
                told = True
        return None

    def kill(self) -> None:
        """With any solver that it runs as a program."""
        kill_children(self.pid)
        with self._process:
            self._process.kill()
        shutil.rmtree(self._scratch, ignore_errors=True)

    def _send(self, message: object) -> None:
        left = memoryview(encode(message))
        while left:
            if not _is_ready(selectors.EVENT_WRITE, self._outbox, _SECONDS_OF_SILENCE):
                raise WorkerLostError
            left = left[self._outbox.write(left) or 0 :]

    def _receive(self) -> object | None:
        if not _is_ready(selectors.EVENT_READ, self._inbox, _POLL_SECONDS):
            if time.monotonic() > self._heard + _SECONDS_OF_SILENCE:
                raise WorkerLostError
            return None
        self._heard = time.monotonic()
        message: object = pickle.loads(self._read(LENGTH.unpack(self._read(LENGTH.size))[0]))
        return message

    def _read(self, size: int) -> bytearray:
        body = bytearray()
        while len(body) < size:
            has_data = _is_ready(selectors.EVENT_READ, self._inbox, _SECONDS_OF_SILENCE)
            if not (has_data and (more := self._inbox.read(size - len(body)))):
                raise WorkerLostError
            body += more
        return body


def _is_ready(event: int, pipe: IO[bytes], seconds: float) -> bool:
    with selectors.PollSelector() as selector:
        selector.register(pipe, event)
        return bool(selector.select(seconds))
