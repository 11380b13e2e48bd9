"""Commands that plan or check a problem."""

from enum import StrEnum, auto
from pathlib import Path
from typing import Annotated

import typer

from fleetplan.cli.exits import CommandError
from fleetplan.cli.flags import (
    CatalogFile,
    Format,
    Output,
    Overlays,
    ProblemFile,
    Scheduler,
    Server,
    Settings,
    Workers,
)

app = typer.Typer()

Gap = Annotated[
    float | None, typer.Option(metavar="G", help="Stop once proven this close to the best.  [default: 0.005]")
]
TimeLimit = Annotated[
    float | None, typer.Option(metavar="SECONDS", help="Stop searching after this long.  [default: 60]")
]
Backend = Annotated[str, typer.Option(metavar="NAME", help="highs, scip or pyomo:SOLVER.")]
BestEffort = Annotated[bool, typer.Option("--best-effort", help="If infeasible, give the closest plan too.")]
Details = Annotated[bool, typer.Option("--details", help="Print every table, not just one screen.")]
Out = Annotated[
    list[str] | None,
    typer.Option(
        metavar="PATH",
        help="Also write a workbook (.xlsx), a report (.html), the plan (.json) or a folder of CSV files. "
        "It may be repeated.",
    ),
]
SavedPlan = Annotated[
    Path | None,
    typer.Option(
        "--plan", metavar="SAVED", help="Go on from this saved plan, or a cheaper one that it holds."
    ),
]


class ModelFormat(StrEnum):
    MPS = auto()
    LP = auto()


@app.command()
def plan(
    file: ProblemFile,
    saved: SavedPlan = None,
    server: Server = None,
    gap: Gap = None,
    time_limit: TimeLimit = None,
    backend: Backend = "highs",
    best_effort: BestEffort = False,
    compare: Annotated[bool, typer.Option("--compare", help="Set rules of thumb beside the plan.")] = False,
    details: Details = False,
    out: Out = None,
    overlays: Overlays = None,
    settings: Settings = None,
    workers: Workers = None,
    scheduler: Scheduler = None,
    catalog: CatalogFile = None,
    format: Output = Format.TEXT,
) -> None:
    """Make a plan. Ctrl-C gives the best one so far.

    Exit status: 0 a plan, 2 bad input, 3 infeasible or best effort, 4 no plan found in time,
    5 a plan not to act on, 6 a comparison that was cut short, 1 the rest.
    """
    from fleetplan.cli import commands

    if compare and saved:
        raise CommandError(
            f"--compare cannot go with --plan. Use `fleetplan evaluate {file} {saved} --compare`."
        )
    if compare:
        from fleetplan.cli import pricing
        from fleetplan.cli.flags.studies import StudyFlags

        flags = StudyFlags(
            gap=gap,
            time_limit=time_limit,
            backend=backend,
            details=details,
            out=out,
            catalog=catalog,
            format=format,
            workers=workers,
            scheduler=scheduler,
            server=server,
        )
        sources = pricing.sources_of(file, overlays or (), settings or (), flags)
        raise typer.Exit(
            pricing.evaluate(sources, None, flags, complete=False, compare=True, best_effort=best_effort)
        )
    options = commands.solve_options(gap, time_limit, backend, best_effort)
    raise typer.Exit(
        commands.plan(
            file,
            catalog,
            server,
            options,
            as_json=format == Format.JSON,
            details=details,
            out=out or (),
            overlays=overlays or (),
            settings=settings or (),
            saved=saved,
            workers=workers,
            scheduler=scheduler,
        )
    )


@app.command()
def show(
    file: Annotated[Path, typer.Argument(metavar="PLAN", help="A plan that was saved as JSON.")],
    details: Details = False,
    out: Out = None,
    format: Output = Format.TEXT,
) -> None:
    """Print a saved plan, or write its workbook or report.

    The exit status is the one that `plan` gave, or 5 if the plan no longer passes the audit.
    """
    from fleetplan.cli import showing

    raise typer.Exit(showing.show(file, as_json=format == Format.JSON, details=details, out=out or ()))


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
        str | None, typer.Argument(metavar="[ID]", help="Show this system's or model's figures and sources.")
    ] = None,
    server: Server = None,
    catalog: CatalogFile = None,
    format: Output = Format.TEXT,
) -> None:
    """List the hardware and models that fleetplan knows."""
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
