"""`fleetplan cancel`."""

from fleetplan.cli import flags
from fleetplan.cli.command import CallsServer, command


@command("cancel")
class CancelCommand(CallsServer):
    """End a job. It keeps its best plan so far."""

    job_id: flags.JobId
    server: flags.JobServer = flags.DEFAULT_SERVER

    def run(self) -> None:
        from fleetplan.cli.remote import job_client
        from fleetplan.schema.studies import PLAN, state_of
        from fleetplan.v1 import JobView

        with job_client(self) as client:
            client.cancel_job(self.job_id)
            job = client.wait_job(self.job_id, view=JobView.JOB_VIEW_BASIC)
        if state_of(job) != "cancelled":
            print(f"Job {job.id} had already {state_of(job)}.")
        elif job.HasField("error"):
            print(f"Job {job.id} is cancelled. {job.error.message}")
        elif job.outcome in ("", "no_plan_found"):
            print(f"Job {job.id} is cancelled. It had no plan yet.")
        else:
            kept = "its best plan so far" if job.kind == PLAN else "what it had found"
            print(f"Job {job.id} is cancelled. `fleetplan get` prints {kept}.")
