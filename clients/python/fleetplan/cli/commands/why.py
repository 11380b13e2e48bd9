"""`fleetplan why`."""

from typing import Annotated

from fleetplan.cli import flags
from fleetplan.cli.command import StudyCommand, command
from fleetplan.cli.exits import Exit
from fleetplan.cli.flags import option


@command("why")
class WhyCommand(StudyCommand):
    """Say what each limit costs, and why a system or site was passed over."""

    file: flags.ProblemFile
    plan: flags.GivenPlan = None
    only: Annotated[
        list[str] | None,
        option("SYSTEM", "Ask just this: why not order only that system? It may be repeated."),
    ] = None
    max_confirmed: Annotated[
        int | None, option("N", "Solve again for this many limits, and choices passed over.  [default: 12]")
    ] = None
    thorough: flags.Thorough = False
    overlays: flags.Overlays = None
    settings: flags.Settings = None

    def run(self) -> Exit:
        from fleetplan import v1
        from fleetplan.cli.reading import read_inputs
        from fleetplan.cli.running import answer, as_int32

        inputs = read_inputs(self, self.file)
        request = v1.ExplainPlanRequest(plan=inputs.read_decisions(self.plan), thorough=self.thorough)
        request.only_systems.extend(self.only or ())
        inputs.labels["only_systems"] = "--only"
        if self.max_confirmed is not None:
            request.max_confirmed = as_int32(self.max_confirmed)
        return answer(self, request, inputs)
