"""The `fleetplan` command."""

import os
import sys
from typing import Annotated

import typer

from fleetplan.cli.exits import CommandError, Exit, leave
from fleetplan.cli.flags import cycle, files, jobs, planning, pricing, questions, risk, service, sizing
from fleetplan.cli.flags.connection import add_connection_flags
from fleetplan.cli.flags.force import add_force_flag
from fleetplan.cli.terminal import guard_streams

app = typer.Typer(
    help="Plan GPU fleet procurement: what to order, when, and for which hall.\n\n"
    "Start with `fleetplan init`, and then `fleetplan plan problem.yaml`.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for group in (files, planning, pricing, questions, risk, cycle, sizing, jobs, service):
    add_connection_flags(group.app)
    add_force_flag(group.app)
    app.add_typer(group.app)


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"fleetplan {version('fleetplan')}")
        raise typer.Exit


@app.callback()
def _common(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None: ...


def main() -> None:
    os.environ.setdefault("GRPC_VERBOSITY", "NONE")  # Its own log lines would only repeat our errors.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # More would only spin while numpy loads.
    guard_streams()
    try:
        app(prog_name="fleetplan")
    except CommandError as error:
        print(error, file=sys.stderr)
        status: int = error.status
    except SystemExit as ending:
        status = ending.code if isinstance(ending.code, int) else Exit.FAILED
    leave(status)
