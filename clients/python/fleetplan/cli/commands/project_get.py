"""`fleetplan project-get`."""

import sys
from typing import Annotated

from fleetplan.cli import flags
from fleetplan.cli.command import CallsServer, WritesFiles, command
from fleetplan.cli.exits import CommandError, Exit
from fleetplan.cli.flags import OutputFormat, option


@command("project-get")
class ProjectGetCommand(WritesFiles, CallsServer):
    """Print a version's plan with its studies, once they are done. The exit status is that of `plan`."""

    project: flags.ProjectName
    version: flags.VersionName = "approved"
    problem_file: Annotated[
        str, option("PATH", "Also write its problem: .yaml, .json, .xlsx or a folder.", name="--out-problem")
    ] = ""
    details: flags.Details = False
    out: flags.Out = None
    server: flags.JobServer = flags.DEFAULT_SERVER
    format: flags.Format = OutputFormat.TEXT

    def run(self) -> Exit:
        from fleetplan import v1
        from fleetplan.cli.output import check_out, present, replaceable, told_by_flag
        from fleetplan.cli.projects import project_client
        from fleetplan.files import write_problem
        from fleetplan.report.facts import projects

        check_out(self)
        with project_client(self) as client:
            version = client.get_version(
                v1.GetVersionRequest(project=self.project, version=self.version)
            ).version
            for job in (version.job, *(study.job for study in version.studies)):
                client.wait_job(job.id, view=v1.JobView.JOB_VIEW_BASIC)
            found = client.get_version(
                v1.GetVersionRequest(project=self.project, version=str(version.number))
            )
        print(f"{projects.title(version)}, by {version.author}: {projects.review(version)}.", file=sys.stderr)
        if self.problem_file:
            with told_by_flag("--out-problem"):
                write_problem(found.problem, self.problem_file, replace=replaceable(self))
        for job in (found.version.job, *(study.job for study in found.version.studies)):
            if job.HasField("error"):
                print(f"Its job {job.kind} failed. {job.error.message}", file=sys.stderr)
        if not found.HasField("plan"):
            raise CommandError("It has no plan. Save it again to plan it.", Exit.NO_PLAN)
        return present(self, found.plan)
