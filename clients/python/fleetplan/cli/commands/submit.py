"""`fleetplan submit`."""

from typing import Annotated

from fleetplan.cli import flags
from fleetplan.cli.command import CallsServer, command
from fleetplan.cli.exits import Exit
from fleetplan.cli.flags import option


@command("submit")
class SubmitCommand(CallsServer):
    """Have a server make a plan as a job, and print the job's id."""

    file: flags.ProblemFile
    saved: flags.SavedPlan = None
    server: flags.JobServer = flags.DEFAULT_SERVER
    name: Annotated[str, option("TEXT", "To know it by.  [default: the file's name]", name="--name")] = ""
    request_id: Annotated[str, option("TEXT", "Submitting again with this id gives the same job.")] = ""
    gap: flags.Gap = None
    time_limit: flags.TimeLimit = None
    backend: flags.Backend = "highs"
    best_effort: flags.BestEffort = False
    catalog: flags.CatalogFile = None

    def run(self) -> Exit:
        from fleetplan import v1
        from fleetplan.cli.reading import read_inputs
        from fleetplan.cli.running import submit

        inputs = read_inputs(self, self.file)
        request = v1.PlanFleetRequest(saved_plan=inputs.read_start(self.saved))
        return submit(self, request, inputs, self.name, self.request_id)
