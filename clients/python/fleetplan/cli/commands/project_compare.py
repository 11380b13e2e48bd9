"""`fleetplan project-compare`."""

from typing import Annotated

from fleetplan.cli import flags
from fleetplan.cli.command import CallsServer, command
from fleetplan.cli.flags import OutputFormat, argument


@command("project-compare")
class ProjectCompareCommand(CallsServer):
    """Set the plans of two to four versions side by side, once they are planned."""

    project: flags.ProjectName
    versions: Annotated[list[str], argument("VERSION...", "The others are set against the first.")]
    server: flags.JobServer = flags.DEFAULT_SERVER
    format: flags.Format = OutputFormat.TEXT

    def run(self) -> None:
        from fleetplan import v1
        from fleetplan.cli.projects import project_client, show
        from fleetplan.report.sections.projects import side_by_side

        with project_client(self) as client:
            request = v1.CompareVersionsRequest(project=self.project)
            for name in self.versions:
                version = client.get_version(v1.GetVersionRequest(project=self.project, version=name)).version
                client.wait_job(version.job.id, view=v1.JobView.JOB_VIEW_BASIC)
                request.versions.append(str(version.number))
            compared = client.compare_versions(request)
        show(self, compared, side_by_side(compared), compared.plans[0].currency_code)
