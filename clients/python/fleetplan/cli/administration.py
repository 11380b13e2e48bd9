"""What the commands for a server's operator share."""

from collections.abc import Iterator
from contextlib import contextmanager

from fleetplan.cli.exits import CommandError, Exit
from fleetplan.schema.words import count
from fleetplan.server import SetupError


@contextmanager
def reporting_setup_errors() -> Iterator[None]:
    try:
        yield
    except SetupError as error:
        raise CommandError(str(error), Exit.FAILED) from None


def fail_if_damaged(damaged: int) -> None:
    """Ends a backup or a restore whose copy holds damaged records."""
    if damaged:
        message = f"The copy is made, but it holds {count(damaged, 'damaged record')}."
        raise CommandError(f"{message} Keep your earlier backups.", Exit.FAILED)
