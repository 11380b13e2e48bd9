"""`fleetplan project-delete`."""

from typing import Annotated

from fleetplan.cli import flags
from fleetplan.cli.command import CallsServer, command
from fleetplan.cli.exits import CommandError
from fleetplan.cli.flags import argument, switch


@command("project-delete")
class ProjectDeleteCommand(CallsServer):
    """Erase a version, or a whole project. What is approved cannot be erased."""

    project: flags.ProjectName
    number: Annotated[int | None, argument("[NUMBER]", "The version's.")] = None
    whole: Annotated[bool, switch("--whole", "Erase the project, with every version and its log.")] = False
    server: flags.JobServer = flags.DEFAULT_SERVER

    def run(self) -> None:
        from fleetplan import v1
        from fleetplan.cli.projects import project_client

        if self.whole == (self.number is not None):
            raise CommandError("Give either a version's number or --whole.")
        with project_client(self) as client:
            if self.whole:
                client.delete_project(v1.DeleteProjectRequest(project=self.project))
            else:
                client.delete_version(v1.DeleteVersionRequest(project=self.project, version=str(self.number)))
        print("The project is deleted." if self.whole else f"Version {self.number} is deleted.")
