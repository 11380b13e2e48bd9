"""`fleetplan catalog`."""

from typing import Annotated

from fleetplan.cli import flags
from fleetplan.cli.command import CallsServer, command
from fleetplan.cli.flags import OutputFormat, argument


@command("catalog")
class CatalogCommand(CallsServer):
    """List the hardware and models that fleetplan knows."""

    system: Annotated[str | None, argument("[ID]", "Show this system's or model's figures and sources.")] = (
        None
    )
    server: flags.Server = None
    catalog: flags.CatalogFile = None
    format: flags.Format = OutputFormat.TEXT

    def run(self) -> None:
        from fleetplan.cli.catalog_text import catalog_entry
        from fleetplan.cli.planners import planner_for
        from fleetplan.cli.reading import read_inputs

        inputs = read_inputs(self)
        with inputs.reporting_errors(), planner_for(self) as planner:
            catalog = planner.get_catalog(inputs.catalog)
        print(catalog_entry(catalog, self.system, as_json=self.as_json))
