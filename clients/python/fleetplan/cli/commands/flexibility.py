"""`fleetplan flexibility`."""

from fleetplan.cli import flags
from fleetplan.cli.command import StudyCommand, command
from fleetplan.cli.exits import Exit


@command("flexibility")
class FlexibilityCommand(StudyCommand):
    """Say what the right to cancel, shorter lead times and terms, and measuring first are worth."""

    file: flags.ProblemFile
    plan: flags.GivenPlan = None
    thorough: flags.Thorough = False
    overlays: flags.Overlays = None
    settings: flags.Settings = None

    def run(self) -> Exit:
        from fleetplan import v1
        from fleetplan.cli.reading import read_inputs
        from fleetplan.cli.running import answer

        inputs = read_inputs(self, self.file)
        request = v1.PriceFlexibilityRequest(plan=inputs.read_decisions(self.plan), thorough=self.thorough)
        return answer(self, request, inputs)
