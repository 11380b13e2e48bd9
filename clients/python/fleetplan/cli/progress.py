"""The terminal while a solve runs: a line of progress, and Ctrl-C."""

import signal
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from fleetplan.schema.words import escaped, money, percent
from fleetplan.v1 import Phase, Problem, Progress


@contextmanager
def interruptible() -> Iterator[threading.Event]:
    """Gives an event that the first Ctrl-C sets. A second Ctrl-C ends the command."""
    cancel = threading.Event()

    def on_interrupt(*_: object) -> None:
        signal.signal(signal.SIGINT, signal.default_int_handler)
        cancel.set()

    before = signal.signal(signal.SIGINT, on_interrupt)
    try:
        yield cancel
    finally:
        signal.signal(signal.SIGINT, before)


@contextmanager
def progress_line(problem: Problem, hint: str = "") -> Iterator[Callable[[Progress], None]]:
    """Gives a function that shows progress on one line of a terminal, which is wiped at the end."""
    if not (sys.stdout.isatty() and sys.stderr.isatty()):
        yield lambda _: None
        return
    from rich import progress as bars
    from rich.console import Console

    currency = problem.currency_code or "USD"
    ending = f"  ({hint})" if hint else ""
    columns = (
        bars.SpinnerColumn(),
        bars.TimeElapsedColumn(),
        bars.TextColumn("{task.description}", markup=False),
    )
    console = Console(file=sys.__stderr__)  # Its own escape codes must pass, so it takes the bare stream.
    with bars.Progress(*columns, console=console, transient=True) as line:
        task = line.add_task("Checking", total=None)
        yield lambda progress: line.update(task, description=escaped(_words(progress, currency, ending)))


def _words(progress: Progress, currency: str, hint: str) -> str:
    parts = [Phase.Name(progress.phase).removeprefix("PHASE_").capitalize()]
    if progress.solves_done < progress.solves:
        return f"{parts[0]}  {progress.solves_done:,} of {progress.solves:,} solves{hint}"
    if progress.HasField("objective"):
        parts.append(f"best {money(progress.objective, currency)}")
    if progress.HasField("relative_gap"):
        parts += [f"bound {money(progress.lower_bound, currency)}", f"gap {percent(progress.relative_gap)}"]
    return "  ".join(parts) + (hint if progress.HasField("objective") else "")
