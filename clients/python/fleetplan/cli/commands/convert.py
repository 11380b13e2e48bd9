"""`fleetplan convert`."""

from pathlib import Path
from typing import Annotated

from fleetplan.cli.command import WritesFiles, command
from fleetplan.cli.exits import CommandError
from fleetplan.cli.flags import argument


@command("convert")
class ConvertCommand(WritesFiles):
    """Write a problem in another form. Every value is kept, and notes and comments are not."""

    source: Annotated[Path, argument("IN", "YAML, JSON, .xlsx or a folder of CSV files.")]
    target: Annotated[Path, argument("OUT", "The same. A name with no ending is a folder.")]

    def run(self) -> None:
        from fleetplan.cli.input_files import InputFiles, refusal
        from fleetplan.cli.output import replaceable
        from fleetplan.files.writing import write_message

        inputs = InputFiles(self.source, None)
        inputs.warn()
        if errors := inputs.errors():
            raise refusal(inputs.describe(errors))
        try:
            with inputs.reporting_errors():
                write_message(inputs.problem, self.target, inputs.files, replace=replaceable(self))
        except OSError as error:
            raise CommandError(str(error)) from None
        print(f"Wrote {self.target}.")
