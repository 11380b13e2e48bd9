"""`fleetplan futures`."""

from typing import Annotated

from fleetplan.cli import flags
from fleetplan.cli.command import CallsServer, WritesFiles, command
from fleetplan.cli.exits import Exit
from fleetplan.cli.flags import OutputFormat, option


@command("futures")
class FuturesCommand(WritesFiles, CallsServer):
    """Show the scenarios that a problem's spreads give."""

    file: flags.ProblemFile
    out: Annotated[
        list[str] | None,
        option("PATH", "Save the problem with its scenarios: .yaml, .json, .xlsx or a folder of CSV files."),
    ] = None
    overlays: flags.Overlays = None
    settings: flags.Settings = None
    catalog: flags.CatalogFile = None
    format: flags.Format = OutputFormat.TEXT
    server: flags.Server = None
    submit: flags.Submit = False

    def run(self) -> Exit:
        from fleetplan import v1
        from fleetplan.cli.reading import read_inputs
        from fleetplan.cli.running import answer

        return answer(self, v1.SampleFuturesRequest(), read_inputs(self, self.file))
