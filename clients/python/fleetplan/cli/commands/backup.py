"""`fleetplan backup`."""

from pathlib import Path
from typing import Annotated

from fleetplan.cli.command import Command, command
from fleetplan.cli.flags import argument, setting


@command("backup")
class BackupCommand(Command):
    """Copy a server's jobs and projects to one file, even while it runs."""

    file: Annotated[Path, argument("FILE", "A new file to write.")]
    data_dir: Annotated[Path, setting("--data-dir", "DIR", "The server's folder.")]

    def run(self) -> None:
        from fleetplan.cli.administration import fail_if_damaged, reporting_setup_errors
        from fleetplan.server.storage.backups import back_up

        with reporting_setup_errors():
            contents = back_up(self.data_dir, self.file)
        print(f"Wrote {contents} to {self.file}.")
        fail_if_damaged(contents.damaged)
