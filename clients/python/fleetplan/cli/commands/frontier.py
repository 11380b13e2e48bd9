"""`fleetplan frontier`."""

from pathlib import Path
from typing import Annotated

from fleetplan.cli import flags
from fleetplan.cli.command import StudyCommand, command
from fleetplan.cli.exits import Exit
from fleetplan.cli.flags import option


@command("frontier")
class FrontierCommand(StudyCommand):
    """Show what it costs on average to make the worst scenarios cheaper."""

    file: flags.ProblemFile
    plan: Annotated[
        Path | None, option("PLAN", "The saved plan to add it to.  [default: make one]", name="--plan")
    ] = None
    risk_weight: Annotated[
        list[float] | None,
        option("W", "A weight to try. It may be repeated.  [default: 0 0.25 0.5 0.75 0.95]"),
    ] = None
    overlays: flags.Overlays = None
    settings: flags.Settings = None

    def run(self) -> Exit:
        from fleetplan import v1
        from fleetplan.cli.reading import read_inputs
        from fleetplan.cli.running import answer

        inputs = read_inputs(self, self.file)
        request = v1.TraceFrontierRequest(
            plan=inputs.read_decisions(self.plan), risk_weights=self.risk_weight
        )
        paths = ["risk_weights", *(f"risk_weights[{index}]" for index in range(len(request.risk_weights)))]
        inputs.labels |= dict.fromkeys(paths, "--risk-weight")
        return answer(self, request, inputs)
