"""`fleetplan projects`."""

import sys
from typing import Annotated

from fleetplan.cli import flags
from fleetplan.cli.command import CallsServer, command
from fleetplan.cli.exits import CommandError
from fleetplan.cli.flags import OutputFormat, argument, option, switch


@command("projects")
class ProjectsCommand(CallsServer):
    """List your team's projects, or one project's cases, versions or log."""

    project: Annotated[str, argument("[PROJECT]", "Its name or its id.")] = ""
    versions: Annotated[bool, switch("--versions", "List every version, and not each case's newest.")] = False
    log: Annotated[bool, switch("--log", "List who did what.")] = False
    before: Annotated[int, option("N", "With those two, go on from an earlier list.", min=0, max=10**9)] = 0
    server: flags.JobServer = flags.DEFAULT_SERVER
    format: flags.Format = OutputFormat.TEXT

    def run(self) -> None:
        from fleetplan import v1
        from fleetplan.cli.projects import project_client, show
        from fleetplan.report.sections.projects import event_list, project_list, version_list

        if (self.versions or self.log) and (not self.project or self.versions == self.log):
            raise CommandError("Name one project, and give either --versions or --log.")
        next_before = 0
        with project_client(self) as client:
            if self.log:
                log = client.list_project_events(
                    v1.ListProjectEventsRequest(project=self.project, before=self.before)
                )
                show(self, log, event_list(log.events))
                next_before = log.next_before
            elif self.versions:
                page = client.list_versions(v1.ListVersionsRequest(project=self.project, before=self.before))
                show(self, page, version_list(page.versions))
                next_before = page.next_before
            elif self.project:
                project = client.get_project(v1.GetProjectRequest(project=self.project)).project
                show(self, project, project_list([project]) + version_list(project.cases))
            else:
                found = client.list_projects(v1.ListProjectsRequest())
                show(self, found, project_list(found.projects))
        if next_before:
            print(f"For older ones, add --before {next_before}.", file=sys.stderr)
