"""The `fleetplan` command: it finds each module in `commands`, and runs the command that was asked for."""

import importlib
import inspect
import os
import pkgutil
import sys
from typing import Annotated

import typer

from fleetplan.cli import commands
from fleetplan.cli.command import Command, app
from fleetplan.cli.exits import CommandError, Exit, leave
from fleetplan.cli.terminal import guard_streams

__all__ = ["app", "main"]

# `--help` lists these commands in this order, and any others after them.
_HELP_ORDER = """
    ui init import convert plan pack show validate catalog export evaluate accounts firm why alternatives
    what-if futures stress frontier roll diff backtest size profile submit get list cancel delete projects
    project-save project-get project-study project-compare project-review project-roll project-delete serve
    token backup restore
"""


def _load_commands() -> None:
    for module in pkgutil.iter_modules(commands.__path__):
        importlib.import_module(f"{commands.__name__}.{module.name}")
    places = {name: place for place, name in enumerate(_HELP_ORDER.split())}
    app.registered_commands.sort(key=lambda each: places.get(each.name or "", len(places)))


def _skip_unused_flags(arguments: list[str]) -> None:
    """Leaves only the help of each command that is not named. Building every flag slows the start."""
    for each in app.registered_commands:
        if each.name not in arguments:
            each.help = inspect.getdoc(each.callback)
            each.callback = lambda: None


def _run(command: Command, **_: object) -> None:
    """Runs the command that typer has made from the arguments."""
    raise typer.Exit(command.run() or Exit.OK)


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"fleetplan {version('fleetplan')}")
        raise typer.Exit


@app.callback(result_callback=_run)
def _common(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None: ...


def main() -> None:
    os.environ.setdefault("GRPC_VERBOSITY", "NONE")  # Its own log lines would only repeat our errors.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # More would only spin while numpy loads.
    guard_streams()
    _skip_unused_flags(sys.argv[1:])
    try:
        app(prog_name="fleetplan")
    except CommandError as error:
        print(error, file=sys.stderr)
        status: int = error.status
    except SystemExit as ending:
        status = ending.code if isinstance(ending.code, int) else Exit.FAILED
    leave(status)


_load_commands()
