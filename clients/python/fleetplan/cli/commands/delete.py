"""`fleetplan delete`."""

from fleetplan.cli import flags
from fleetplan.cli.command import CallsServer, command


@command("delete")
class DeleteCommand(CallsServer):
    """Erase a job that is done, with its problem and its plan."""

    job_id: flags.JobId
    server: flags.JobServer = flags.DEFAULT_SERVER

    def run(self) -> None:
        from fleetplan.cli.remote import job_client

        with job_client(self) as client:
            client.delete_job(self.job_id)
        print(f"Job {self.job_id} is deleted.")
