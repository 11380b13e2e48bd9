"""Standard output and error, made safe for a terminal whatever text a file or a server gave."""

import io
import os
import sys
from typing import TextIO

from fleetplan.schema.words import escaped


class _EscapingStream(io.TextIOWrapper):
    def write(self, text: str) -> int:
        super().write(escaped(text) if isinstance(text, str) else text)  # Click probes a stream with bytes.
        return len(text)


def guard_streams() -> None:
    """Replaces standard output and error with streams that let no control character through."""
    sys.stdout, sys.stderr = _guarded(sys.stdout), _guarded(sys.stderr)


def own_output() -> TextIO:
    """A guarded copy of standard output, which Pyomo takes over and keeps if its solve is abandoned."""
    return _EscapingStream(os.fdopen(os.dup(sys.stdout.fileno()), "wb"), sys.stdout.encoding, "replace")


def _guarded(stream: TextIO) -> TextIO:
    if not isinstance(stream, io.TextIOWrapper):  # It was closed when the command began.
        return stream
    return _EscapingStream(
        stream.buffer,
        stream.encoding,
        "backslashreplace",
        line_buffering=stream.line_buffering,
        write_through=stream.write_through,
    )
