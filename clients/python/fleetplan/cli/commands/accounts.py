"""`fleetplan accounts`."""

from fleetplan.cli import flags
from fleetplan.cli.command import StudyCommand, command
from fleetplan.cli.exits import Exit


@command("accounts")
class AccountsCommand(StudyCommand):
    """Report cash flow, depreciation, unit costs, NPV, IRR and payback."""

    file: flags.ProblemFile
    plan: flags.GivenPlan = None
    best_effort: flags.PriceAnyway = False
    overlays: flags.Overlays = None
    settings: flags.Settings = None

    def run(self) -> Exit:
        from fleetplan import v1
        from fleetplan.cli.reading import read_inputs
        from fleetplan.cli.running import answer

        inputs = read_inputs(self, self.file)
        return answer(self, v1.ReportAccountsRequest(plan=inputs.read_decisions(self.plan)), inputs)
