"""`fleetplan validate`."""

from fleetplan.cli import flags
from fleetplan.cli.command import CallsServer, command
from fleetplan.cli.flags import OutputFormat
from fleetplan.schema.words import count


@command("validate")
class ValidateCommand(CallsServer):
    """Check a problem without solving it.

    The JSON form also holds the problem with its defaults filled in.
    """

    file: flags.ProblemFile
    server: flags.Server = None
    catalog: flags.CatalogFile = None
    format: flags.Format = OutputFormat.TEXT

    def run(self) -> None:
        from fleetplan.cli.input_files import InputFiles, refusal
        from fleetplan.cli.planners import planner_for
        from fleetplan.files import to_json
        from fleetplan.v1 import ValidateProblemResponse

        inputs = InputFiles(self.file, self.catalog)
        found = ValidateProblemResponse()
        if inputs.can_be_validated:
            with planner_for(self) as planner:
                found = planner.validate(inputs.problem, catalog=inputs.catalog)
        if errors := inputs.errors(found.errors):
            inputs.warn()
            if self.as_json:
                print(to_json(ValidateProblemResponse(errors=errors)))
            raise refusal(inputs.describe(errors))
        if self.as_json:
            found.warnings.extend(inputs.warnings)
            print(to_json(found))
        else:
            warnings = [*inputs.warnings, *found.warnings]
            notes = f"{count(len(warnings), 'warning')} and {count(len(found.assumptions), 'assumed value')}"
            print(*inputs.describe(warnings, "warning"), f"{self.file} is valid, with {notes}.", sep="\n")
