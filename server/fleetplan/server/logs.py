"""Logs as lines of JSON. They hold names, ids, codes and times, and nothing from a problem or a plan."""

import contextlib
import json
import logging
import os
import queue
import re
import sys
import threading
import time
from contextvars import ContextVar
from datetime import UTC, datetime

from fleetplan.runtime import trace_of

# What every line of the current call or job says of it.
context: ContextVar[dict[str, object] | None] = ContextVar("log_context", default=None)
_MOST_UNWRITTEN_LINES = 10_000
_STANDARD = {*vars(logging.makeLogRecord({})), "message", "asctime"}


class JsonFormatter(logging.Formatter):
    """Formats a record as a line of JSON, with its fixed message and its `extra`.

    A record's arguments and an exception's text are left out, since either may quote a price or a token.
    """

    def format(self, record: logging.LogRecord) -> str:
        line: dict[str, object] = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "event": re.split(r"[\n(<]", str(record.msg))[0],  # Libraries put values after these.
        }
        line |= context.get() or {}
        if record.name.startswith("fleetplan."):
            line |= {key: value for key, value in vars(record).items() if key not in _STANDARD}
        else:
            line["logger"] = record.name
        if record.exc_info and record.exc_info[1]:
            line["trace"] = trace_of(record.exc_info[1])
        return json.dumps(line, default=str)


class _NonBlockingHandler(logging.Handler):
    """Writes from a thread, so that a reader who stalls loses lines and does not stall the server."""

    def __init__(self) -> None:
        super().__init__()
        self._lines: queue.Queue[str] = queue.Queue(_MOST_UNWRITTEN_LINES)
        threading.Thread(target=self._write, args=[sys.stderr.fileno()], daemon=True).start()

    def emit(self, record: logging.LogRecord) -> None:
        with contextlib.suppress(queue.Full):
            self._lines.put_nowait(self.format(record))

    def flush(self) -> None:
        give_up = time.monotonic() + 1
        while self._lines.unfinished_tasks and time.monotonic() < give_up:
            time.sleep(0.01)

    def _write(self, descriptor: int) -> None:
        while line := self._lines.get():
            with contextlib.suppress(OSError):
                os.write(descriptor, f"{line}\n".encode())
            self._lines.task_done()


def note(**facts: object) -> None:
    """Adds facts to the lines of the current call or job."""
    if (current := context.get()) is not None:
        current.update(facts)


def log_to_stderr(level: str) -> None:
    handler = _NonBlockingHandler()
    handler.setFormatter(JsonFormatter())
    logging.basicConfig(level=logging.WARNING, handlers=[handler], force=True)
    logging.getLogger("fleetplan").setLevel(level.upper())
    logging.captureWarnings(True)
