"""`fleetplan project-roll`."""

from typing import Annotated

from fleetplan.cli import flags
from fleetplan.cli.command import CallsServer, command
from fleetplan.cli.flags import OutputFormat, option, switch


@command("project-roll")
class ProjectRollCommand(CallsServer):
    """Save next quarter's problem as a new version, with what the approved plan has signed by then."""

    project: flags.ProjectName
    version: flags.VersionName = "approved"
    to: Annotated[str, option("PERIOD", "The new start.  [default: the second period]")] = ""
    keep_end: Annotated[bool, switch("--keep-end", "Keep the horizon's last period, and not its length.")] = (
        False
    )
    case: flags.CaseName = ""
    after: flags.After = 0
    note: flags.Note = ""
    server: flags.JobServer = flags.DEFAULT_SERVER
    format: flags.Format = OutputFormat.TEXT

    def run(self) -> None:
        from fleetplan import v1
        from fleetplan.cli.projects import project_client, tell_saved

        with project_client(self) as client:
            request = v1.RollVersionRequest(
                project=self.project,
                version=self.version,
                roll=v1.RollProblemRequest(to=self.to, keep_end=self.keep_end),
                case_name=self.case,
                expected_version=self.after,
                note=self.note,
            )
            version = client.roll_version(request).version
        tell_saved(self, version)
        if not self.as_json:
            print(*version.roll_notes, sep="\n")
