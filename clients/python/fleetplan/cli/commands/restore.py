"""`fleetplan restore`."""

from pathlib import Path
from typing import Annotated

from fleetplan.cli.command import Command, command
from fleetplan.cli.flags import argument, setting


@command("restore")
class RestoreCommand(Command):
    """Put a backup in place of a server's jobs, and move those aside."""

    file: Annotated[Path, argument("FILE", "A file that `fleetplan backup` wrote.")]
    data_dir: Annotated[Path, setting("--data-dir", "DIR", "The folder of a server that is not running.")]

    def run(self) -> None:
        from fleetplan.cli.administration import fail_if_damaged, reporting_setup_errors
        from fleetplan.server.storage.backups import restore

        with reporting_setup_errors():
            contents, earlier = restore(self.file, self.data_dir)
        print(f"Restored {contents} to {self.data_dir}.")
        if earlier:
            print(
                f"The database that was there is now in {earlier}. Delete that once you have no use for it."
            )
        fail_if_damaged(contents.damaged)
