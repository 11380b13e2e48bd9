"""Commands about a forecast that may be wrong."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from fleetplan.cli.flags import Overlays, ProblemFile, Settings
from fleetplan.cli.flags.studies import SOLVE_FLAGS, GivenPlan, StudyFlags, with_study_flags

app = typer.Typer()


@app.command()
@with_study_flags(without=(*SOLVE_FLAGS, "details", "out"))
def futures(
    file: ProblemFile,
    flags: StudyFlags,
    write_to: Annotated[
        list[str] | None,
        typer.Option(
            "--out",
            metavar="PATH",
            help="Save the problem with its scenarios: .yaml, .json, .xlsx or a folder of CSV files.",
        ),
    ] = None,
    overlays: Overlays = None,
    settings: Settings = None,
) -> None:
    """Show the scenarios that a problem's spreads give."""
    from fleetplan.cli import pricing, studies
    from fleetplan.v1 import SampleFuturesRequest

    sources = pricing.sources_of(file, overlays or (), settings or (), flags)
    raise typer.Exit(studies.answer(SampleFuturesRequest(), replace(flags, out=write_to), sources))


@app.command()
@with_study_flags()
def stress(
    file: ProblemFile,
    flags: StudyFlags,
    plan: GivenPlan = None,
    futures: Annotated[
        int | None, typer.Option(metavar="N", help="How many to draw.  [default: 200]")
    ] = None,
    growth_spread: Annotated[
        float | None,
        typer.Option(
            metavar="SHARE", help="Test with yearly growth this far off, not the problem's demand spreads."
        ),
    ] = None,
    confidence: Annotated[
        float | None,
        typer.Option(metavar="SHARE", help="Size the margins for this share of futures.  [default: 0.9]"),
    ] = None,
    future_gap: Annotated[
        float | None, typer.Option(metavar="G", help="Solve each future to this gap.  [default: 0.03]")
    ] = None,
    unserved_cost_per_gpu_hour: Annotated[
        float | None,
        typer.Option(
            metavar="MONEY",
            help="For unserved demand that has no price.  [default: 3 times the dearest GPU-hour]",
        ),
    ] = None,
    overlays: Overlays = None,
    settings: Settings = None,
) -> None:
    """Test what a plan signs now against futures that it was not made for."""
    from fleetplan.cli import pricing, risk
    from fleetplan.v1 import DemandSpread, StressTestPlanRequest

    request = StressTestPlanRequest(
        futures=None if futures is None else max(min(futures, 10**9), 0),
        confidence=confidence,
        future_gap=future_gap,
        unserved_cost_per_gpu_hour=unserved_cost_per_gpu_hour,
        demand_spreads=[] if growth_spread is None else [DemandSpread(growth_spread=growth_spread)],
    )
    sources = pricing.sources_of(file, overlays or (), settings or (), flags)
    raise typer.Exit(risk.add_to_plan(request, sources, plan, flags))


@app.command()
@with_study_flags()
def frontier(
    file: ProblemFile,
    flags: StudyFlags,
    plan: Annotated[
        Path | None,
        typer.Option("--plan", metavar="PLAN", help="The saved plan to add it to.  [default: make one]"),
    ] = None,
    risk_weight: Annotated[
        list[float] | None,
        typer.Option(
            metavar="W", help="A weight to try. It may be repeated.  [default: 0 0.25 0.5 0.75 0.95]"
        ),
    ] = None,
    overlays: Overlays = None,
    settings: Settings = None,
) -> None:
    """Show what it costs on average to make the worst futures cheaper."""
    from fleetplan.cli import pricing, risk
    from fleetplan.v1 import TraceFrontierRequest

    sources = pricing.sources_of(file, overlays or (), settings or (), flags)
    raise typer.Exit(risk.add_to_plan(TraceFrontierRequest(risk_weights=risk_weight), sources, plan, flags))
