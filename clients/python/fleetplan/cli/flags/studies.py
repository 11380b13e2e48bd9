"""The flags that all studies share. A command takes them as one `StudyFlags`, by `@with_study_flags()`."""

import functools
import inspect
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

import typer

from fleetplan.cli.flags import CatalogFile, Format, Output, Scheduler, Server, Workers
from fleetplan.cli.flags.planning import Backend, Details, Gap, Out

Command = Callable[..., Any]
PLAN_FORMS = "a saved plan, or decisions in YAML, JSON, .xlsx or CSV"
GivenPlan = Annotated[
    Path | None, typer.Option("--plan", metavar="PLAN", help=f"The plan: {PLAN_FORMS}.  [default: make one]")
]
StudyTimeLimit = Annotated[
    float | None,
    typer.Option(
        metavar="SECONDS", help="The time for all solves together.  [default: 3600, and 60 for each]"
    ),
]
SOLVE_FLAGS = ("gap", "time_limit", "backend", "workers", "scheduler")


@dataclass(frozen=True, kw_only=True)
class StudyFlags:
    gap: Gap = None
    time_limit: StudyTimeLimit = None
    backend: Backend = "highs"
    details: Details = False
    out: Out = None
    catalog: CatalogFile = None
    format: Output = Format.TEXT
    workers: Workers = None
    scheduler: Scheduler = None
    server: Server = None
    submit: Annotated[
        bool, typer.Option("--submit", help="Leave it with --server as a job, and print the job's id.")
    ] = False

    @property
    def as_json(self) -> bool:
        return self.format == Format.JSON


def with_study_flags(*, without: tuple[str, ...] = ()) -> Callable[[Command], Command]:
    """Spells out the command's parameter `flags`. Those named in `without` keep their defaults."""
    shared = {
        name: flag for name, flag in inspect.signature(StudyFlags).parameters.items() if name not in without
    }

    def decorate(command: Command) -> Command:
        @functools.wraps(command)
        def flagged(**given: Any) -> Any:
            return command(flags=StudyFlags(**{name: given.pop(name) for name in shared}), **given)

        own = {name: flag for name, flag in inspect.signature(command).parameters.items() if name != "flags"}
        # Typer reads a command's flags from these two.
        vars(flagged)["__signature__"] = inspect.Signature([*own.values(), *shared.values()])
        flagged.__annotations__ = {name: flag.annotation for name, flag in (own | shared).items()}
        return flagged

    return decorate
