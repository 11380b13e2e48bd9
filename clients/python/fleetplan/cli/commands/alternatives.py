"""`fleetplan alternatives`."""

from enum import StrEnum
from typing import Annotated

from fleetplan.cli import flags
from fleetplan.cli.command import StudyCommand, command
from fleetplan.cli.exits import Exit
from fleetplan.cli.flags import option


class GoalChoice(StrEnum):
    LEAST_CAPEX = "least-capex"
    LEAST_POWER = "least-power"
    LATEST_COMMITMENT = "latest-commitment"
    FEWEST_SYSTEMS = "fewest-systems"


@command("alternatives")
class AlternativesCommand(StudyCommand):
    """Find plans that cost little more, and are better in another way."""

    file: flags.ProblemFile
    plan: flags.GivenPlan = None
    within: Annotated[float | None, option("SHARE", "How much more they may cost.  [default: 0.02]")] = None
    goals: Annotated[
        list[GoalChoice] | None,
        option("GOAL", f"{', '.join(GoalChoice)}. It may be repeated.  [default: all]", name="--goal"),
    ] = None
    out_variants: flags.OutVariants = None
    thorough: flags.Thorough = False
    overlays: flags.Overlays = None
    settings: flags.Settings = None

    def run(self) -> Exit:
        from fleetplan import v1
        from fleetplan.cli.reading import read_inputs
        from fleetplan.cli.running import answer

        inputs = read_inputs(self, self.file)
        request = v1.FindAlternativesRequest(
            plan=inputs.read_decisions(self.plan),
            within=self.within,
            goals=[v1.AlternativeGoal.Value(f"ALTERNATIVE_GOAL_{goal.name}") for goal in self.goals or ()],
            thorough=self.thorough,
        )
        return answer(self, request, inputs)
