"""`fleetplan project-review`."""

from enum import StrEnum, auto
from typing import Annotated

from fleetplan.cli import flags
from fleetplan.cli.command import CallsServer, command
from fleetplan.cli.flags import argument, option


class ReviewAction(StrEnum):
    PROPOSE = auto()
    COMMENT = auto()
    APPROVE = auto()
    REJECT = auto()


@command("project-review")
class ProjectReviewCommand(CallsServer):
    """Propose a version, comment on it, approve it or reject it."""

    project: flags.ProjectName
    number: Annotated[
        int, argument("NUMBER", "The version's. A name could stand for one that you have not read.")
    ]
    action: Annotated[ReviewAction, argument("ACTION", "propose, comment, approve or reject.")]
    comment: Annotated[str, option("TEXT", "What you have to say. A comment and a rejection need it.")] = ""
    server: flags.JobServer = flags.DEFAULT_SERVER

    def run(self) -> None:
        from fleetplan import v1
        from fleetplan.cli.projects import project_client
        from fleetplan.report.facts import projects

        action = v1.ProjectAction.Value(f"PROJECT_ACTION_{self.action.name}")
        with project_client(self) as client:
            request = v1.ReviewVersionRequest(
                project=self.project, version=str(self.number), action=action, comment=self.comment
            )
            version = client.review_version(request).version
        print(f"{projects.title(version)}: {projects.review(version)}.")
