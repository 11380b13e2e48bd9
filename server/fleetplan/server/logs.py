"""Logs as lines of JSON. They hold names, ids, codes and times, and nothing from a problem or a plan."""

import json
import logging
from contextvars import ContextVar
from datetime import UTC, datetime

from fleetplan.runtime import trace_of

# What every line of the current call or job says of it.
context: ContextVar[dict[str, object] | None] = ContextVar("log_context", default=None)
_STANDARD = {*vars(logging.makeLogRecord({})), "message", "asctime"}


class JsonFormatter(logging.Formatter):
    """A line has the record's fixed message and its `extra`.

    A record's arguments and an exception's text are left out, since either may quote a price or a token.
    """

    def format(self, record: logging.LogRecord) -> str:
        line: dict[str, object] = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "event": str(record.msg).partition("\n")[0],
        }
        line |= context.get() or {}
        if record.name.startswith("fleetplan."):
            line |= {key: value for key, value in vars(record).items() if key not in _STANDARD}
        else:
            line["logger"] = record.name
        if record.exc_info and record.exc_info[1]:
            line["trace"] = trace_of(record.exc_info[1])
        return json.dumps(line, default=str)


def note(**facts: object) -> None:
    """Add to the lines of the current call or job."""
    if (current := context.get()) is not None:
        current.update(facts)


def log_to_stderr(level: str) -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(JsonFormatter())
    logging.basicConfig(level=logging.WARNING, handlers=[handler], force=True)
    logging.getLogger("fleetplan").setLevel(level.upper())
    logging.captureWarnings(True)
