"""Commands that question a plan."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from fleetplan.cli.flags import Overlays, ProblemFile, Settings
from fleetplan.cli.flags.studies import GivenPlan, StudyFlags, with_study_flags

app = typer.Typer()

Thorough = Annotated[
    bool, typer.Option("--thorough", help="Prove each variant within --gap. It is slower, and settles more.")
]
OutVariants = Annotated[
    Path | None,
    typer.Option("--out-variants", metavar="FOLDER", help="Save each variant's whole plan here, as JSON."),
]


class Goal(StrEnum):
    LEAST_CAPEX = "least-capex"
    LEAST_POWER = "least-power"
    LATEST_COMMITMENT = "latest-commitment"
    FEWEST_SYSTEMS = "fewest-systems"


@app.command()
@with_study_flags()
def why(
    file: ProblemFile,
    plan: GivenPlan = None,
    max_confirmed: Annotated[
        int | None,
        typer.Option(metavar="N", help="Solve again for this many limits, and unused things.  [default: 12]"),
    ] = None,
    thorough: Thorough = False,
    overlays: Overlays = None,
    settings: Settings = None,
    *,
    flags: StudyFlags,
) -> None:
    """Say what each limit costs, and why a system or site was passed over."""
    from fleetplan.cli.questions import Asking

    asking = Asking(file, plan, thorough, flags, overlays or (), settings or ())
    raise typer.Exit(asking.why(max_confirmed))


@app.command()
@with_study_flags()
def alternatives(
    file: ProblemFile,
    plan: GivenPlan = None,
    within: Annotated[
        float | None, typer.Option(metavar="SHARE", help="How much more they may cost.  [default: 0.02]")
    ] = None,
    goal: Annotated[
        list[Goal] | None,
        typer.Option(
            "--goal", metavar="GOAL", help=f"{', '.join(Goal)}. It may be repeated.  [default: all]"
        ),
    ] = None,
    folder: OutVariants = None,
    thorough: Thorough = False,
    overlays: Overlays = None,
    settings: Settings = None,
    *,
    flags: StudyFlags,
) -> None:
    """Find plans that cost little more, and are better in another way."""
    from fleetplan.cli.questions import Asking

    asking = Asking(file, plan, thorough, flags, overlays or (), settings or ())
    raise typer.Exit(asking.alternatives(within, [each.name for each in goal or ()], folder))


@app.command("what-if")
@with_study_flags()
def what_if(
    file: ProblemFile,
    plan: GivenPlan = None,
    settings: Annotated[
        list[str] | None,
        typer.Option(
            "--set",
            metavar="SETTING",
            help="A change, as in 'sites[ohio].it_power_kw+=1000'. All of them together are one what-if.",
        ),
    ] = None,
    name: Annotated[str, typer.Option("--name", metavar="TEXT", help="What to call that one.")] = "",
    overlays: Annotated[
        list[Path] | None,
        typer.Option(
            "--overlay", metavar="FILE", help="Part of a problem. Each file is a what-if of its own."
        ),
    ] = None,
    sweeps: Annotated[
        list[str] | None,
        typer.Option(
            "--sweep",
            metavar="SETTING",
            help="One with several values, as in 'workloads[*].demand*=0.8,1.2'.",
        ),
    ] = None,
    hold_periods: Annotated[
        int, typer.Option(metavar="N", help="Keep what the plan signs in its first N periods.")
    ] = 0,
    folder: OutVariants = None,
    thorough: Thorough = False,
    *,
    flags: StudyFlags,
) -> None:
    """Set changes to the problem beside its plan. With none, sweep demand, prices and delays."""
    from fleetplan.cli.questions import Asking

    asking = Asking(file, plan, thorough, flags)
    raise typer.Exit(asking.what_if(name, settings or (), overlays or (), sweeps or (), hold_periods, folder))
