"""The commands and their flags. Each imports what it needs when it runs, which keeps `--help` quick."""

import os
import sys
from enum import StrEnum, auto
from pathlib import Path
from typing import Annotated

import typer

from fleetplan.cli.exits import CommandError, Exit, leave

app = typer.Typer(
    help="Plan GPU fleet procurement: what to order, when, and for which hall.\n\n"
    "Start with `fleetplan init`, and then `fleetplan plan problem.yaml`.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)


class Format(StrEnum):
    TEXT = auto()
    JSON = auto()


class ModelFormat(StrEnum):
    MPS = auto()
    LP = auto()


ProblemFile = Annotated[Path, typer.Argument(metavar="FILE", help="The problem, in YAML or JSON.")]
CatalogFile = Annotated[
    Path | None, typer.Option(metavar="FILE", help="A catalog to lay over the built-in one.")
]
Server = Annotated[
    str | None, typer.Option(metavar="HOST:PORT", help="Ask this server, and do no work here.")
]
Output = Annotated[Format, typer.Option(help="json prints the whole answer, and nothing else.")]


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


@app.command()
def init(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="Where to write it.")] = Path("problem.yaml"),
) -> None:
    """Write a short, commented problem to edit."""
    from fleetplan.cli.starter import write_starter

    write_starter(file)


@app.command()
def plan(
    file: ProblemFile,
    server: Server = None,
    gap: Annotated[
        float | None,
        typer.Option(metavar="G", help="Stop once proven this close to the best.  [default: 0.005]"),
    ] = None,
    time_limit: Annotated[
        float | None, typer.Option(metavar="SECONDS", help="Stop searching after this long.  [default: 60]")
    ] = None,
    backend: Annotated[str, typer.Option(metavar="NAME", help="highs, scip or pyomo:SOLVER.")] = "highs",
    best_effort: Annotated[
        bool, typer.Option("--best-effort", help="If infeasible, give the closest plan too.")
    ] = False,
    details: Annotated[
        bool, typer.Option("--details", help="Print every table, not just one screen.")
    ] = False,
    catalog: CatalogFile = None,
    format: Output = Format.TEXT,
) -> None:
    """Make a plan. Ctrl-C gives the best one so far.

    Exit status: 0 a plan, 2 bad input, 3 infeasible or best effort, 4 no plan found in time, 1 the rest.
    """
    from fleetplan.cli import commands

    options = commands.solve_options(gap, time_limit, backend, best_effort)
    raise typer.Exit(
        commands.plan(file, catalog, server, options, as_json=format == Format.JSON, details=details)
    )


@app.command()
def validate(
    file: ProblemFile, server: Server = None, catalog: CatalogFile = None, format: Output = Format.TEXT
) -> None:
    """Check a problem without solving it.

    The JSON form also holds the problem with its defaults filled in.
    """
    from fleetplan.cli import commands

    commands.validate(file, catalog, server, as_json=format == Format.JSON)


@app.command("catalog")
def show_catalog(
    system: Annotated[
        str | None, typer.Argument(metavar="[SYSTEM]", help="Show this one's figures and sources.")
    ] = None,
    server: Server = None,
    catalog: CatalogFile = None,
    format: Output = Format.TEXT,
) -> None:
    """List the hardware that fleetplan knows."""
    from fleetplan.cli import commands

    commands.show_catalog(system, catalog, server, as_json=format == Format.JSON)


@app.command()
def export(
    file: ProblemFile,
    out: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write here, not to standard output.")
    ] = None,
    format: Annotated[
        ModelFormat | None, typer.Option(help="[default: by the ending of --out, or else mps]")
    ] = None,
    catalog: CatalogFile = None,
) -> None:
    """Write the mixed-integer model as MPS or LP."""
    from fleetplan.cli import commands

    as_lp = format == ModelFormat.LP if format else out is not None and out.suffix.lower() == ".lp"
    commands.export(file, catalog, out, "lp" if as_lp else "mps")


@app.command()
def serve(
    listen: Annotated[
        str, typer.Option(metavar="HOST:PORT", help="Port 0 takes any free port.")
    ] = "127.0.0.1:50051",
    workers: Annotated[int, typer.Option(min=1, max=256, metavar="N", help="Solves to run at once.")] = 2,
    catalog: CatalogFile = None,
    insecure: Annotated[
        bool, typer.Option("--insecure", help="Allow an address beyond loopback, in plain text.")
    ] = False,
) -> None:
    """Run the gRPC server."""
    from fleetplan.cli import commands

    commands.serve(listen, workers, catalog, insecure)


def main() -> None:
    os.environ.setdefault("GRPC_VERBOSITY", "NONE")  # Its own log lines would only repeat our errors.
    try:
        app(prog_name="fleetplan")
    except CommandError as error:
        print(error, file=sys.stderr)
        status: int = error.status
    except SystemExit as ending:
        status = ending.code if isinstance(ending.code, int) else Exit.FAILED
    leave(status)
