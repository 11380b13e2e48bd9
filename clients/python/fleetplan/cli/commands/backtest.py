"""`fleetplan backtest`."""

from dataclasses import field
from pathlib import Path
from typing import Annotated

from fleetplan.cli import flags
from fleetplan.cli.command import StudyCommand, command
from fleetplan.cli.exits import Exit
from fleetplan.cli.flags import TrendChoice, argument, option


@command("backtest")
class BacktestCommand(StudyCommand):
    """Replay past demand under four policies: the forecast, a flat buffer, scenarios and foresight.

    Exit status: 0 all four were replayed, 2 bad input, 4 some were not, 6 cut short, 1 the rest.
    """

    file: flags.ProblemFile
    history: Annotated[Path, argument("HISTORY", "Past demand by period: CSV or .xlsx.")]
    known_periods: Annotated[
        int | None, option("N", "How many are known at the start.  [default: up to 4]", min=1, max=1000)
    ] = None
    trend: Annotated[TrendChoice, option(None, "How the planner forecasts from the past.")] = (
        TrendChoice.LINEAR
    )
    buffer: Annotated[float | None, option("SHARE", "The flat buffer.  [default: 0.25]")] = None
    unserved_cost_per_gpu_hour: Annotated[
        float | None,
        option(
            "MONEY",
            "The price of a shortfall, where a workload has none.  [default: 3 times the dearest GPU]",
        ),
    ] = None
    overlays: flags.Overlays = None
    settings: flags.Settings = None
    # A backtest has no plan to write, so it does not take these two flags.
    out: None = field(default=None, init=False)
    force: bool = field(default=False, init=False)

    def run(self) -> Exit:
        from fleetplan import v1
        from fleetplan.cli.reading import read_inputs
        from fleetplan.cli.running import answer
        from fleetplan.files.actuals import HistoryFile

        inputs = read_inputs(self, self.file)
        request = v1.RunBacktestRequest(
            history=inputs.read_table(HistoryFile, self.history, "history"),
            known_periods=self.known_periods,
            trend=v1.Trend.Value(f"TREND_{self.trend.name}"),
            buffer=self.buffer,
            unserved_cost_per_gpu_hour=self.unserved_cost_per_gpu_hour,
        )
        return answer(self, request, inputs)
