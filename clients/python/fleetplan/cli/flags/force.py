"""The flag `--force`. Every command that writes a plan, a problem or a model is given it here."""

from contextvars import ContextVar
from dataclasses import dataclass
from typing import Annotated

import typer

from fleetplan.cli.flags.shared import add_shared_flags


@dataclass(frozen=True, kw_only=True)
class Overwriting:
    force: Annotated[
        bool, typer.Option("--force", help="Replace a file even if it is not an unchanged earlier output.")
    ] = False


chosen: ContextVar[Overwriting] = ContextVar("overwriting")


def add_force_flag(group: typer.Typer) -> None:
    add_shared_flags(group, Overwriting, chosen, to_commands_with={"out", "write_to"})
