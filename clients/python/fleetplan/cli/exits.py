"""How the command ends."""

import contextlib
import os
import sys
import threading
from enum import IntEnum
from typing import NoReturn


class Exit(IntEnum):
    """The exit statuses."""

    OK = 0
    FAILED = 1
    BAD_INPUT = 2
    INFEASIBLE = 3
    NO_PLAN = 4
    UNPROVEN = 5
    CUT_SHORT = 6


class CommandError(Exception):
    """A message for standard error, and the status to end with."""

    def __init__(self, message: str, status: Exit = Exit.BAD_INPUT) -> None:
        super().__init__(message)
        self.status = status


def leave(status: int) -> NoReturn:
    """Ends the process, without waiting for a solver that was abandoned in a thread."""
    if all(thread.daemon or thread is threading.main_thread() for thread in threading.enumerate()):
        sys.exit(status)
    with contextlib.suppress(BrokenPipeError):
        sys.stdout.flush()
    os._exit(status)
