"""What a command is: a class whose fields are its flags, and whose `run` does the work.

A command takes a group of flags by inheriting it. The groups' fields are keyword-only, so `--help` lists a
command's own flags first.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, dataclass_transform

import typer

from fleetplan.cli import flags
from fleetplan.cli.exits import Exit
from fleetplan.cli.flags import OutputFormat, setting, switch


class Command:
    """The base of all commands, with a default for each shared flag that a command may lack."""

    catalog: Path | None = None
    overlays: list[Path] | None = None
    settings: list[str] | None = None
    gap: float | None = None
    time_limit: float | None = None
    backend: str = "highs"
    best_effort: bool = False
    server: str | None = None
    workers: int | None = None
    scheduler: str | None = None
    submit: bool = False
    format: OutputFormat = OutputFormat.TEXT
    details: bool = False
    out: list[str] | None = None
    out_variants: Path | None = None
    pack_folder: Path | None = None
    force: bool = False

    @property
    def as_json(self) -> bool:
        return self.format == OutputFormat.JSON

    def run(self) -> Exit | None:
        """Does the work, and gives the exit status unless that is 0. Raises CommandError."""
        raise NotImplementedError


@dataclass(kw_only=True, eq=False, repr=False)
class WritesFiles(Command):
    """The flag of a command that writes a plan, a problem or a model."""

    force: Annotated[
        bool, switch("--force", "Replace a file even if it is not an unchanged earlier output.")
    ] = False


@dataclass(kw_only=True, eq=False, repr=False)
class CallsServer(Command):
    """The flags that say how to reach `--server`. None takes the token, since others can read arguments."""

    token_file: Annotated[
        Path | None, setting("--token-file", "FILE", "Holds your token. Or put the token in FLEETPLAN_TOKEN.")
    ] = None
    tls: Annotated[bool, setting("--tls", None, "Use TLS. The next three imply it.")] = False
    server_ca: Annotated[
        Path | None, setting("--server-ca", "FILE", "Trust this authority, not the public ones.")
    ] = None
    client_cert: Annotated[
        Path | None, setting("--client-cert", "FILE", "Your certificate, for mutual TLS.")
    ] = None
    client_key: Annotated[Path | None, setting("--client-key", "FILE", "Its key.")] = None
    allow_plaintext_token: Annotated[
        bool, setting("--allow-plaintext-token", None, "Send a token beyond loopback without TLS.")
    ] = False


@dataclass(kw_only=True, eq=False, repr=False)
class _StudyFlags(Command):
    gap: flags.Gap = None
    time_limit: flags.StudyTimeLimit = None
    backend: flags.Backend = "highs"
    details: flags.Details = False
    out: flags.Out = None
    catalog: flags.CatalogFile = None
    format: flags.Format = OutputFormat.TEXT
    workers: flags.Workers = None
    scheduler: flags.Scheduler = None
    server: flags.Server = None
    submit: flags.Submit = False


class StudyCommand(WritesFiles, CallsServer, _StudyFlags):
    """The flags of a study that solves. `--help` lists the last of these groups first."""


app = typer.Typer(
    help="Plan GPU fleet procurement: what to order, when, and for which site.\n\n"
    "Start with `fleetplan init`, and then `fleetplan plan problem.yaml`. Or open `fleetplan ui`.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)


@dataclass_transform(field_specifiers=(field,))
def command(name: str) -> Callable[[type[Command]], type[Command]]:
    """Makes a class a dataclass, and a command with this name. Its docstring is its help."""
    return lambda kind: app.command(name)(dataclass(eq=False, repr=False)(kind))
