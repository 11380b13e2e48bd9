"""`fleetplan list`."""

import sys
from itertools import islice
from typing import TYPE_CHECKING, Annotated

from fleetplan.cli import flags
from fleetplan.cli.command import CallsServer, command
from fleetplan.cli.flags import OutputFormat, option
from fleetplan.schema.words import percent

if TYPE_CHECKING:
    from fleetplan.v1 import Job


@command("list")
class ListCommand(CallsServer):
    """List your jobs and your team's, newest first."""

    server: flags.JobServer = flags.DEFAULT_SERVER
    filter: Annotated[str, option("TEXT", "Such as: state = failed AND create_time > 2027-01-01")] = ""
    limit: Annotated[int, option("N", "The most to list. 0 lists all.", min=0, max=10**9)] = 50
    format: flags.Format = OutputFormat.TEXT

    def run(self) -> None:
        from fleetplan.cli.remote import job_client
        from fleetplan.files import to_json
        from fleetplan.report.layout import table
        from fleetplan.schema.studies import state_of
        from fleetplan.v1 import ListJobsResponse

        with job_client(self) as client:
            found = client.list_jobs(self.filter, page_size=self.limit + 1 if self.limit else 1000)
            jobs = list(islice(found, self.limit or None))
            has_more = next(found, None) is not None
        if self.as_json:
            print(to_json(ListJobsResponse(jobs=jobs)))
        elif jobs:
            rows = [("Job", "Submitted (UTC)", "By", "Kind", "State", "Outcome", "Name")]
            for job in jobs:
                submitted = f"{job.create_time.ToDatetime():%Y-%m-%d %H:%M}"
                rows.append(
                    (job.id, submitted, job.caller, job.kind, state_of(job), _outcome(job), job.display_name)
                )
            print(*(line.lstrip() for line in table("<<<<<<<", rows)), sep="\n")
        else:
            print("No job matches." if self.filter else "There are no jobs.")
        if has_more:
            print("There are older jobs. Raise --limit, or add --filter.", file=sys.stderr)


def _outcome(job: "Job") -> str:
    """How a job ended, or how far it has got."""
    if not job.done and job.progress.solves:
        return f"{job.progress.solves_done:,} of {job.progress.solves:,} solves"
    if not job.done and job.progress.HasField("relative_gap"):
        return f"gap {percent(job.progress.relative_gap)}"
    return (job.error.code.lower() or job.outcome).replace("_", " ")
