"""Where a command may write. Each destination is checked before there is any waiting."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from fleetplan.cli.exits import CommandError
from fleetplan.cli.flags.force import Overwriting, chosen
from fleetplan.files import Replace, SaveError, write_problem
from fleetplan.files.writing import check_problem_destination
from fleetplan.v1 import Problem


def replacing() -> Replace:
    """What this command may replace."""
    return Replace.ANYTHING if chosen.get(Overwriting()).force else Replace.UNCHANGED


@contextmanager
def told_by_flag(flag: str) -> Iterator[None]:
    """A file that cannot be written is bad input to this flag."""
    try:
        yield
    except SaveError as error:
        raise CommandError(f"{flag}: {error}") from None


def check_problem_out(out: Sequence[str], inputs: Collection[Path]) -> None:
    with told_by_flag("--out"):
        for path in out:
            check_problem_destination(path, inputs, replacing())


def write_problem_out(problem: Problem, out: Sequence[str], inputs: Collection[Path]) -> None:
    with told_by_flag("--out"):
        for path in out:
            write_problem(problem, path, inputs=inputs, replace=replacing())
