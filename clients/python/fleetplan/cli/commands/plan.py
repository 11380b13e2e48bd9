"""`fleetplan plan`."""

from typing import Annotated

from fleetplan.cli import flags
from fleetplan.cli.command import CallsServer, WritesFiles, command
from fleetplan.cli.exits import CommandError, Exit
from fleetplan.cli.flags import OutputFormat, switch


@command("plan")
class PlanCommand(WritesFiles, CallsServer):
    """Make a plan. Ctrl-C gives the best one so far.

    Exit status: 0 a plan, 2 bad input, 3 infeasible or best effort, 4 no plan found in time,
    5 a plan not to act on, 6 a comparison that was cut short, 1 the rest.
    """

    file: flags.ProblemFile
    saved: flags.SavedPlan = None
    server: flags.Server = None
    gap: flags.Gap = None
    time_limit: flags.PlanTimeLimit = None
    backend: flags.Backend = "highs"
    best_effort: flags.BestEffort = False
    compare: Annotated[bool, switch("--compare", "Set rules of thumb beside the plan.")] = False
    details: flags.Details = False
    out: flags.Out = None
    overlays: flags.Overlays = None
    settings: flags.Settings = None
    workers: flags.Workers = None
    scheduler: flags.Scheduler = None
    catalog: flags.CatalogFile = None
    format: flags.Format = OutputFormat.TEXT

    def run(self) -> Exit:
        from fleetplan import v1
        from fleetplan.cli.reading import read_inputs
        from fleetplan.cli.running import answer

        if self.compare and self.saved:
            remedy = f"Use `fleetplan evaluate {self.file} {self.saved} --compare`."
            raise CommandError(f"--compare cannot go with --plan. {remedy}")
        inputs = read_inputs(self, self.file)
        if self.compare:
            return answer(self, v1.EvaluatePlanRequest(compare=True), inputs)
        return answer(self, v1.PlanFleetRequest(saved_plan=inputs.read_start(self.saved)), inputs)
