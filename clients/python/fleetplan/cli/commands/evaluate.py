"""`fleetplan evaluate`."""

from pathlib import Path
from typing import Annotated

from fleetplan.cli import flags
from fleetplan.cli.command import StudyCommand, command
from fleetplan.cli.exits import CommandError, Exit
from fleetplan.cli.flags import argument, switch


@command("evaluate")
class EvaluateCommand(StudyCommand):
    """Price your own plan, or list each limit that it breaks.

    Exit status: 0 a plan, 2 bad input, 3 a limit is broken, 4 no answer in time,
    5 a plan not to act on, 6 cut short, 1 the rest.
    """

    file: flags.ProblemFile
    plan: Annotated[Path | None, argument("PLAN", f"The plan: {flags.PLAN_FORMS}.")] = None
    complete: Annotated[
        bool, switch("--complete", "Keep the decisions, and let the optimizer add to them.")
    ] = False
    compare: Annotated[
        bool, switch("--compare", "Set the best plan and rules of thumb beside it. PLAN is optional.")
    ] = False
    best_effort: flags.PriceAnyway = False
    overlays: flags.Overlays = None
    settings: flags.Settings = None

    def run(self) -> Exit:
        from fleetplan import v1
        from fleetplan.cli.reading import read_inputs
        from fleetplan.cli.running import answer

        inputs = read_inputs(self, self.file)
        if self.plan is None and (self.complete or not self.compare):
            raise CommandError("Give a PLAN to price. Only --compare can do without.")
        plan = inputs.read_decisions(self.plan)
        return answer(
            self, v1.EvaluatePlanRequest(plan=plan, complete=self.complete, compare=self.compare), inputs
        )
