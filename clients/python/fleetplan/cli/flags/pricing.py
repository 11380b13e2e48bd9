"""Commands that price a plan, and report its accounts."""

from pathlib import Path
from typing import Annotated

import typer

from fleetplan.cli.flags import Overlays, ProblemFile, Settings
from fleetplan.cli.flags.studies import PLAN_FORMS, GivenPlan, StudyFlags, with_study_flags

app = typer.Typer()

BestEffort = Annotated[bool, typer.Option("--best-effort", help="Price it even if it falls short of demand.")]


@app.command()
@with_study_flags()
def evaluate(
    file: ProblemFile,
    plan: Annotated[Path | None, typer.Argument(metavar="PLAN", help=f"The plan: {PLAN_FORMS}.")] = None,
    complete: Annotated[
        bool, typer.Option("--complete", help="Keep the decisions, and let the optimizer add to them.")
    ] = False,
    compare: Annotated[
        bool,
        typer.Option("--compare", help="Set the best plan and rules of thumb beside it. PLAN is optional."),
    ] = False,
    best_effort: BestEffort = False,
    overlays: Overlays = None,
    settings: Settings = None,
    *,
    flags: StudyFlags,
) -> None:
    """Price your own plan, or list each limit that it breaks.

    Exit status: 0 a plan, 2 bad input, 3 a limit is broken, 4 no answer in time,
    5 a plan not to act on, 6 cut short, 1 the rest.
    """
    from fleetplan.cli import pricing

    sources = pricing.sources_of(file, overlays or (), settings or (), flags)
    raise typer.Exit(
        pricing.evaluate(sources, plan, flags, complete=complete, compare=compare, best_effort=best_effort)
    )


@app.command()
@with_study_flags()
def accounts(
    file: ProblemFile,
    plan: GivenPlan = None,
    best_effort: BestEffort = False,
    overlays: Overlays = None,
    settings: Settings = None,
    *,
    flags: StudyFlags,
) -> None:
    """Report cash flow, depreciation, unit costs, NPV, IRR and payback."""
    from fleetplan.cli import pricing

    sources = pricing.sources_of(file, overlays or (), settings or (), flags)
    raise typer.Exit(pricing.accounts(sources, plan, flags, best_effort=best_effort))
