"""`fleetplan list`."""

import sys
import textwrap
from itertools import islice
from typing import Annotated

from fleetplan.cli import flags
from fleetplan.cli.command import CallsServer, command
from fleetplan.cli.flags import OutputFormat, option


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
        from fleetplan.report.render.text import render
        from fleetplan.report.sections.jobs import sections
        from fleetplan.v1 import ListJobsResponse

        with job_client(self) as client:
            found = client.list_jobs(self.filter, page_size=self.limit + 1 if self.limit else 1000)
            jobs = list(islice(found, self.limit or None))
            has_more = next(found, None) is not None
        if self.as_json:
            print(to_json(ListJobsResponse(jobs=jobs)))
        elif jobs:
            print(textwrap.dedent(render(sections(jobs))))
        else:
            print("No job matches." if self.filter else "There are no jobs.")
        if has_more:
            print("There are older jobs. Raise --limit, or add --filter.", file=sys.stderr)
