"""`fleetplan roll`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from fleetplan.cli import flags
from fleetplan.cli.command import CallsServer, WritesFiles, command
from fleetplan.cli.exits import CommandError, Exit
from fleetplan.cli.flags import OutputFormat, TrendChoice, argument, option, switch

if TYPE_CHECKING:
    from fleetplan.v1 import Horizon


@command("roll")
class RollCommand(WritesFiles, CallsServer):
    """Write next quarter's problem, with what the plan has signed and spent by then."""

    file: flags.ProblemFile
    plan: Annotated[Path, argument("PLAN", "The saved plan, or the decisions that were taken.")]
    to: Annotated[str, option("PERIOD", "The new start.  [default: the second period]")] = ""
    keep_end: Annotated[bool, switch("--keep-end", "Keep the horizon's last period, and not its length.")] = (
        False
    )
    trend: Annotated[TrendChoice, option(None, "How demand goes on into new periods.")] = TrendChoice.LINEAR
    deliveries: Annotated[
        Path | None, option("FILE", "A table of deliveries that did not go as planned.")
    ] = None
    forecast: Annotated[Path | None, option("FILE", "A table of the new demand, in any layout and unit.")] = (
        None
    )
    # These two change the problem that is written, and not the one that is read.
    new_overlays: flags.Overlays = None
    new_settings: flags.Settings = None
    change_cost_per_gpu: Annotated[
        float | None, option("MONEY", "The price of departing from the plan's later orders.")
    ] = None
    scenario: Annotated[str, option("ID", "Of a plan over scenarios, the one that came.")] = ""
    out: Annotated[
        list[str] | None, option("PATH", "Write .yaml, .json, .xlsx or a folder.  [default: print YAML]")
    ] = None
    catalog: flags.CatalogFile = None
    format: flags.Format = OutputFormat.TEXT
    server: flags.Server = None
    submit: flags.Submit = False

    def run(self) -> Exit:
        from fleetplan import v1
        from fleetplan.cli.reading import read_inputs, read_layers
        from fleetplan.cli.running import answer
        from fleetplan.files.actuals import DeliveriesFile

        inputs = read_inputs(self, self.file)
        request = v1.RollProblemRequest(
            plan=inputs.read_decisions(self.plan),
            to=self.to,
            keep_end=self.keep_end,
            trend=v1.Trend.Value(f"TREND_{self.trend.name}"),
            change_cost_per_gpu=self.change_cost_per_gpu,
            scenario=self.scenario,
        )
        layers = read_layers(inputs, self.new_overlays, self.new_settings)
        if self.forecast:
            horizon = self._new_horizon(inputs.problem.horizon)
            layers.insert(0, (str(self.forecast), inputs.read_forecast(self.forecast, horizon)))
        inputs.labels["overlays"] = " and ".join(label for label, _ in layers)
        for index, (label, overlay) in enumerate(layers):
            request.overlays.append(overlay)
            inputs.labels[f"overlays[{index}]"] = label
        if self.deliveries:
            request.deliveries.extend(inputs.read_table(DeliveriesFile, self.deliveries, "deliveries"))
        return answer(self, request, inputs)

    def _new_horizon(self, old: "Horizon") -> "Horizon":
        from copy import deepcopy

        from fleetplan.schema.periods import Calendar

        new = deepcopy(old)
        try:
            calendar = Calendar.of(old)
            passed = calendar.index(self.to) if self.to else 1
        except ValueError:
            raise CommandError(
                f"--to: Give a period that is written as the horizon's start is: {old.start}."
            ) from None
        new.start = calendar.label(passed)
        new.periods = old.periods - passed if self.keep_end else old.periods
        return new
