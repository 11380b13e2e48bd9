"""Commands of the quarterly cycle."""

from enum import StrEnum, auto
from pathlib import Path
from typing import Annotated

import typer

from fleetplan.cli.flags import Overlays, ProblemFile, Settings
from fleetplan.cli.flags.studies import SOLVE_FLAGS, StudyFlags, with_study_flags

app = typer.Typer()


class Trend(StrEnum):
    LINEAR = auto()
    COMPOUND = auto()
    FLAT = auto()


@app.command()
@with_study_flags(without=(*SOLVE_FLAGS, "details", "out"))
def roll(
    file: ProblemFile,
    plan: Annotated[
        Path, typer.Argument(metavar="PLAN", help="The saved plan, or the decisions that were taken.")
    ],
    to: Annotated[
        str, typer.Option(metavar="PERIOD", help="The new start.  [default: the second period]")
    ] = "",
    keep_end: Annotated[
        bool, typer.Option("--keep-end", help="Keep the horizon's last period, and not its length.")
    ] = False,
    trend: Annotated[Trend, typer.Option(help="How demand goes on into new periods.")] = Trend.LINEAR,
    deliveries: Annotated[
        Path | None, typer.Option(metavar="FILE", help="A table of deliveries that did not go as planned.")
    ] = None,
    overlays: Overlays = None,
    settings: Settings = None,
    change_cost_per_gpu: Annotated[
        float | None,
        typer.Option(metavar="MONEY", help="The price of departing from the plan's later orders."),
    ] = None,
    scenario: Annotated[
        str, typer.Option(metavar="ID", help="Of a plan over scenarios, the one that came.")
    ] = "",
    write_to: Annotated[
        list[str] | None,
        typer.Option(
            "--out", metavar="PATH", help="Write .yaml, .json, .xlsx or a folder.  [default: print YAML]"
        ),
    ] = None,
    *,
    flags: StudyFlags,
) -> None:
    """Write next quarter's problem, with what the plan has signed and spent by then."""
    from dataclasses import replace

    from fleetplan import v1
    from fleetplan.cli import cycle

    request = v1.RollProblemRequest(
        to=to,
        keep_end=keep_end,
        trend=v1.Trend.Value(f"TREND_{trend.name}"),
        change_cost_per_gpu=change_cost_per_gpu,
        scenario=scenario,
    )
    flags = replace(flags, out=write_to)
    raise typer.Exit(cycle.roll(request, file, plan, deliveries, overlays or (), settings or (), flags))


@app.command()
@with_study_flags()
def diff(
    before: Annotated[Path, typer.Argument(metavar="A", help="The earlier saved plan, or problem.")],
    after: Annotated[Path, typer.Argument(metavar="B", help="The later one.")],
    plans: Annotated[
        tuple[Path, Path] | None,
        typer.Option(metavar="PLAN_A PLAN_B", help="The decisions for two problems.  [default: plan each]"),
    ] = None,
    inputs_only: Annotated[
        bool, typer.Option("--inputs-only", help="Compare the inputs, and plan nothing.")
    ] = False,
    *,
    flags: StudyFlags,
) -> None:
    """Show what changed in the inputs, the decisions and the cost.

    The exit status is that of B's plan.
    """
    from fleetplan.cli import cycle

    raise typer.Exit(cycle.diff((before, after), plans, flags, inputs_only=inputs_only))


@app.command()
@with_study_flags(without=("out",))
def backtest(
    file: ProblemFile,
    history: Annotated[Path, typer.Argument(metavar="HISTORY", help="Past demand by period: CSV or .xlsx.")],
    known_periods: Annotated[
        int | None,
        typer.Option(
            metavar="N", min=1, max=1000, help="How many are known at the start.  [default: up to 4]"
        ),
    ] = None,
    trend: Annotated[Trend, typer.Option(help="How the planner forecasts from the past.")] = Trend.LINEAR,
    buffer: Annotated[
        float | None, typer.Option(metavar="SHARE", help="The flat buffer.  [default: 0.25]")
    ] = None,
    unserved_cost_per_gpu_hour: Annotated[
        float | None,
        typer.Option(
            metavar="MONEY",
            help="The price of a shortfall, where a workload has none.  [default: 3 times the dearest GPU]",
        ),
    ] = None,
    overlays: Overlays = None,
    settings: Settings = None,
    *,
    flags: StudyFlags,
) -> None:
    """Replay past demand under four policies: the forecast, a flat buffer, scenarios and foresight.

    Exit status: 0 all four were replayed, 2 bad input, 4 some were not, 6 cut short, 1 the rest.
    """
    from fleetplan import v1
    from fleetplan.cli import cycle, pricing

    request = v1.RunBacktestRequest(
        known_periods=known_periods,
        trend=v1.Trend.Value(f"TREND_{trend.name}"),
        buffer=buffer,
        unserved_cost_per_gpu_hour=unserved_cost_per_gpu_hour,
    )
    sources = pricing.sources_of(file, overlays or (), settings or (), flags)
    raise typer.Exit(cycle.backtest(request, sources, history, flags))
