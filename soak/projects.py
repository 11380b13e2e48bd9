"""Steps that set up a project on a server that nobody kills."""

from fleetplan import v1
from fleetplan.client import Client
from soak.server import PATIENCE


def saved(client: Client, request: v1.SaveVersionRequest) -> int:
    """The number of the new version, once it is planned."""
    version = client.save_version(request).version
    client.wait_job(version.job.id, view=v1.JobView.JOB_VIEW_BASIC, timeout=PATIENCE)
    return version.number


def approve(client: Client, project: str, number: int) -> None:
    for action in (v1.ProjectAction.PROJECT_ACTION_PROPOSE, v1.ProjectAction.PROJECT_ACTION_APPROVE):
        client.review_version(v1.ReviewVersionRequest(project=project, version=str(number), action=action))
