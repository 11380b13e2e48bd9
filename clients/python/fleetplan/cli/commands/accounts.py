"""`fleetplan accounts`."""

from pathlib import Path
from typing import Annotated

from fleetplan.cli import flags
from fleetplan.cli.command import StudyCommand, command
from fleetplan.cli.exits import CommandError, Exit
from fleetplan.cli.flags import option


@command("accounts")
class AccountsCommand(StudyCommand):
    """Report income, cash flow, assets, unit costs, NPV, IRR and payback."""

    file: flags.ProblemFile
    plan: flags.GivenPlan = None
    spending: Annotated[
        Path | None, option("FILE", "A table of what was really spent, to lay against the plan.")
    ] = None
    best_effort: flags.PriceAnyway = False
    overlays: flags.Overlays = None
    settings: flags.Settings = None

    def run(self) -> Exit:
        from fleetplan import v1
        from fleetplan.cli.reading import read_inputs
        from fleetplan.cli.running import answer
        from fleetplan.files.actuals import SpendingFile

        inputs = read_inputs(self, self.file)
        request = v1.ReportAccountsRequest(plan=inputs.read_decisions(self.plan))
        if self.spending:
            if not self.plan:
                raise CommandError(
                    "--spending is laid against the plan that was approved. Give it as --plan."
                )
            request.actual_spending.extend(inputs.read_table(SpendingFile, self.spending, "actual_spending"))
        return answer(self, request, inputs)
