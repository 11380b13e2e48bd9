"""The pool's handle on one worker process."""

import asyncio
import contextlib
import os
import pickle
import secrets
import shutil
import signal
import sys
from pathlib import Path
from typing import Self

import psutil

from fleetplan.runtime.messages import LENGTH, SCRATCH_VARIABLE, encode

_SECONDS_TO_START = 60
# With every core solving, the server must still answer at once, and short work must pass long work.
_NICENESS, _NICENESS_FOR_LONG_WORK = 5, 12
COMMAND = (sys.executable, "-P", "-m", "fleetplan.runtime.worker")


def new_scratch() -> Path:
    """The path of a worker's scratch folder. A helper's is inside its worker's, and goes with that."""
    parent = os.environ.get(SCRATCH_VARIABLE) or os.environ.get("TMPDIR") or "/tmp"
    return Path(parent, f"fleetplan-{secrets.token_hex(8)}")


def environment_with(scratch: Path) -> dict[str, str]:
    return {"OPENBLAS_NUM_THREADS": "1", **os.environ, SCRATCH_VARIABLE: str(scratch)}


def kill_children(pid: int) -> None:
    with contextlib.suppress(psutil.Error):
        for child in psutil.Process(pid).children(recursive=True):
            with contextlib.suppress(psutil.Error):
                child.kill()


class WorkerLostError(Exception):
    """The process died, or fell silent."""

    reason = "died"


class WorkerProcess:
    """A worker process that leads its own process group, and the pipes to and from it."""

    def __init__(self, process: asyncio.subprocess.Process, scratch: Path) -> None:
        assert process.stdin
        assert process.stdout
        self._process = process
        self._outbox = process.stdin
        self._inbox = process.stdout
        self._scratch = scratch
        self.has_low_priority = False
        self._length: int | None = None  # Set if a cancelled `receive` had read a message's header.

    @classmethod
    async def start(cls, *preloaded: str) -> Self:
        """Starts a worker in a fresh interpreter, since gRPC does not survive a fork."""
        scratch = new_scratch()
        process = await asyncio.create_subprocess_exec(
            *COMMAND,
            *preloaded,
            stdin=asyncio.subprocess.PIPE,
            stdout=asyncio.subprocess.PIPE,
            process_group=0,
            env=environment_with(scratch),
        )
        worker = cls(process, scratch)
        try:
            worker._set_niceness(_NICENESS)
            await worker.receive(_SECONDS_TO_START)
        except BaseException:
            await worker.kill()
            raise
        return worker

    @property
    def pid(self) -> int:
        return self._process.pid

    @property
    def alive(self) -> bool:
        return self._process.returncode is None

    def lower_priority(self) -> None:
        """Lowers the priority of the worker and its helpers. Only root could raise it again."""
        self.has_low_priority = True
        self._set_niceness(_NICENESS_FOR_LONG_WORK)

    def _set_niceness(self, niceness: int) -> None:
        with contextlib.suppress(OSError):
            os.setpriority(os.PRIO_PGRP, self.pid, os.nice(0) + niceness)

    def send(self, message: object) -> None:
        """Sends a message. If the worker is dead, it is `receive` that fails."""
        self._outbox.write(encode(message))

    async def receive(self, silence_seconds: float) -> object:
        try:
            async with asyncio.timeout(silence_seconds):
                if self._length is None:
                    self._length = LENGTH.unpack(await self._inbox.readexactly(LENGTH.size))[0]
                body = await self._inbox.readexactly(self._length)
        except (asyncio.IncompleteReadError, TimeoutError) as error:
            raise WorkerLostError from error
        self._length = None
        return pickle.loads(body)

    def send_kill(self) -> None:
        """Kills the worker and its children without waiting, so it is safe during a `receive`."""
        if not self.alive and psutil.pid_exists(self.pid):  # It died while idle, and another has its number.
            return
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(self.pid, signal.SIGKILL)

    async def kill(self) -> None:
        self.send_kill()
        self._outbox.close()
        await self._inbox.read()
        await self._process.wait()
        shutil.rmtree(self._scratch, ignore_errors=True)
