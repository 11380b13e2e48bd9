"""A caller's view of one project on a real server."""

from contextlib import contextmanager

import pytest

from fleetplan import v1
from fleetplan.client import ServiceError
from tests.support.problems import message
from tests.support.processes import PATIENCE

BASIC = v1.JobView.JOB_VIEW_BASIC


class Member:
    """Somebody who works in the project of this name. Each call waits for the job that it starts."""

    def __init__(self, client, project="Fleet"):
        self.client, self.project = client, project

    def create(self):
        return self.client.create_project(v1.CreateProjectRequest(name=self.project)).project

    def overview(self):
        return self.client.get_project(v1.GetProjectRequest(project=self.project)).project

    def save(self, problem=None, *, after=0, case="", wait=True, **fields):
        request = v1.SaveVersionRequest(
            project=self.project, problem=message(problem), case_name=case, expected_version=after, **fields
        )
        request.options.relative_gap = request.options.relative_gap  # Exact, unless a gap is given.
        version = self.client.save_version(request).version
        return self._when_done(version.job, version) if wait else version

    def what_if(self, case, *settings, over=1):
        return self.save(case=case, base_version=over, overlays=[v1.Overlay(set=settings)])

    def get(self, version):
        return self.client.get_version(v1.GetVersionRequest(project=self.project, version=str(version)))

    def review(self, version, action, comment=""):
        request = v1.ReviewVersionRequest(
            project=self.project,
            version=str(version),
            action=f"PROJECT_ACTION_{action.upper()}",
            comment=comment,
        )
        return self.client.review_version(request).version

    def study(self, version, kind, against="", **fields):
        request = v1.StudyVersionRequest(
            project=self.project, version=str(version), study={kind: fields}, against_version=against
        )
        version = self.client.study_version(request).version
        return self._when_done(next(row.job for row in version.studies if row.job.kind == kind), version)

    def roll(self, after, **roll):
        request = v1.RollVersionRequest(project=self.project, expected_version=after, roll=roll)
        version = self.client.roll_version(request).version
        return self._when_done(version.job, version)

    def compare(self, *versions):
        request = v1.CompareVersionsRequest(project=self.project, versions=map(str, versions))
        return self.client.compare_versions(request)

    def delete(self, version):
        self.client.delete_version(v1.DeleteVersionRequest(project=self.project, version=str(version)))

    def log(self, **fields):
        """Each entry as who did what to which version, oldest first."""
        found = self.client.list_project_events(v1.ListProjectEventsRequest(project=self.project, **fields))
        return [
            (
                row.caller.partition("-")[0],
                v1.ProjectAction.Name(row.action).rpartition("_")[2].lower(),
                row.version,
            )
            for row in reversed(found.events)
        ]

    def _when_done(self, job, version):
        self.client.wait_job(job.id, view=BASIC, timeout=PATIENCE)
        return self.get(version.number)


@contextmanager
def refused(code, words=""):
    """The block must fail with this gRPC code, and with these words in its message."""
    with pytest.raises(ServiceError, match=words or None) as failure:
        yield
    assert failure.value.code.name == code
