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
# A helper that is silent for so many seconds counts as hung, since one at work sends heartbeats.
SILENCE_SECONDS = 60


class Helper:
    """A worker process in this process's group, so that whatever kills the group kills it too.

    Make it in a thread of its own. Its methods raise WorkerLostError or OSError if the process is lost.
    """

    def __init__(self) -> None:
        # The process inherits this mask. Ctrl-C is for the parent, which then asks for the best so far.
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
        self._outbox = self._process.stdin
        self._inbox = self._process.stdout
        self.pid = self._process.pid
        # A blocking write to a frozen helper would never end.
        os.set_blocking(self._outbox.fileno(), False)
        self._loaded = False
        self._heard = time.monotonic()

    def ready(self) -> bool:
        """Whether the process has loaded. It waits a moment to hear."""
        self._loaded = self._loaded or self._receive() is not None
        return self._loaded

    def run(self, item: MapItem, cancel: threading.Event, unwanted: threading.Event) -> Done | None:
        """The item's outcome, or None if `unwanted` is set first. The helper must then be killed."""
        self._send(item)
        self._heard = time.monotonic()
        told = False
        while not unwanted.is_set():
            if isinstance(message := self._receive(), Done):
                return message
            if cancel.is_set() and not told:
                self._send(Stop())
                told = True
        return None

    def kill(self) -> None:
        """Kills the process, and any solver that it runs as a program."""
        kill_children(self.pid)
        with self._process:
            self._process.kill()
        shutil.rmtree(self._scratch, ignore_errors=True)

    def _send(self, message: object) -> None:
        left = memoryview(encode(message))
        while left:
            if not _is_ready(selectors.EVENT_WRITE, self._outbox, SILENCE_SECONDS):
                raise WorkerLostError
            left = left[self._outbox.write(left) or 0 :]

    def _receive(self) -> object | None:
        if not _is_ready(selectors.EVENT_READ, self._inbox, _POLL_SECONDS):
            if time.monotonic() > self._heard + SILENCE_SECONDS:
                raise WorkerLostError
            return None
        self._heard = time.monotonic()
        message: object = pickle.loads(self._read(LENGTH.unpack(self._read(LENGTH.size))[0]))
        return message

    def _read(self, size: int) -> bytearray:
        body = bytearray()
        while len(body) < size:
            has_data = _is_ready(selectors.EVENT_READ, self._inbox, SILENCE_SECONDS)
            if not (has_data and (more := self._inbox.read(size - len(body)))):
                raise WorkerLostError
            body += more
        return body


def _is_ready(event: int, pipe: IO[bytes], seconds: float) -> bool:
    with selectors.PollSelector() as selector:
        selector.register(pipe, event)
        return bool(selector.select(seconds))
