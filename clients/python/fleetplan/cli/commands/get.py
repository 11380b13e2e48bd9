"""`fleetplan get`."""

from typing import Annotated

from fleetplan.cli import flags
from fleetplan.cli.command import CallsServer, WritesFiles, command
from fleetplan.cli.exits import CommandError, Exit
from fleetplan.cli.flags import OutputFormat, switch


@command("get")
class GetCommand(WritesFiles, CallsServer):
    """Print a job's plan or study, as the command that it came from does.

    The exit status is that of `plan`. It is 1 for a job that failed or is not done.
    """

    job_id: flags.JobId
    server: flags.JobServer = flags.DEFAULT_SERVER
    wait: Annotated[bool, switch("--wait", "Wait until the job is done.")] = False
    details: flags.Details = False
    out: flags.Out = None
    record: Annotated[
        bool, switch("--record", "Print all that is kept of the job, as JSON, in any state.")
    ] = False
    format: flags.Format = OutputFormat.TEXT

    def run(self) -> Exit:
        from fleetplan.cli.output import check_out, present
        from fleetplan.cli.progress import progress_line
        from fleetplan.cli.remote import job_client
        from fleetplan.files import to_json
        from fleetplan.schema.studies import state_of, unwrapped
        from fleetplan.v1 import Problem

        if self.record and (self.out or self.details):
            raise CommandError("--record prints the job, not its plan. Leave out --out and --details.")
        with job_client(self) as client:
            job = client.get_job(self.job_id)
            check_out(self, kind=job.kind)
            if self.wait and not job.done:
                with progress_line(getattr(unwrapped(job.request), "problem", Problem())) as show:
                    for job in client.watch_job(self.job_id):
                        if job.HasField("progress"):
                            show(job.progress)
        if self.record:
            print(to_json(job))
            return Exit.OK
        state = state_of(job)
        if not job.done:
            raise CommandError(f"Job {job.id} is {state}. Add --wait to wait for its plan.", Exit.FAILED)
        answer = unwrapped(job.result)
        status = Exit.NO_PLAN if answer is None else present(self, answer)
        if job.HasField("error"):
            is_best_so_far = answer is not None and job.error.code != "DATA_LOSS"
            kept = " This is the best plan that it had found." if is_best_so_far else ""
            ended = "was cancelled" if state == "cancelled" else "failed"
            status = Exit.BAD_INPUT if job.error.code == "INVALID_ARGUMENT" else Exit.FAILED
            raise CommandError(f"Job {job.id} {ended}. {job.error.message}{kept}", status)
        if state == "cancelled" and status == Exit.NO_PLAN:
            raise CommandError(f"Job {job.id} was cancelled before it had a plan.", status)
        return status
