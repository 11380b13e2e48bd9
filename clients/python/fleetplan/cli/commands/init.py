"""`fleetplan init`."""

import shlex
from pathlib import Path
from typing import Annotated

from fleetplan.cli.command import WritesFiles, command
from fleetplan.cli.exits import CommandError
from fleetplan.cli.flags import argument

# Fields that the starter leaves unset, and most planners will want a cell for.
_SPARE = (
    "settings.currency_code",
    "settings.horizon.fiscal_year_start_month",
    "systems.unit_price",
    "systems.lead_time_months",
    "sites.build.cost",
    "sites.build.lead_time_months",
    "existing_fleet.system",
    "existing_fleet.site",
    "existing_fleet.units",
    "existing_fleet.last_period",
    "cloud_offers.term_months",
    "cloud_offers.max_gpus",
    "workloads.target_utilization",
    "workloads.inference.model",
    "workloads.inference.input_tokens",
    "workloads.inference.output_tokens",
    "workloads.demand_unit",
    "finance.budgets.first_period",
    "finance.budgets.last_period",
    "finance.budgets.kind",
)


@command("init")
class InitCommand(WritesFiles):
    """Write a short, commented problem to edit."""

    file: Annotated[Path, argument("FILE", "A .yaml or .xlsx name, or a folder for CSV.")] = Path(
        "problem.yaml"
    )

    def run(self) -> None:
        from importlib.resources import as_file, files

        from fleetplan.cli.output import replaceable
        from fleetplan.files import read_problem
        from fleetplan.files.saving import save_file
        from fleetplan.files.writing import YAML_ENDINGS, write_message

        starter = files("fleetplan.cli").joinpath("starter.yaml")
        try:
            if self.file.suffix.lower() in YAML_ENDINGS:
                save_file(self.file, starter.read_bytes(), "starter problem", (), replaceable(self))
            else:
                with as_file(starter) as source:
                    write_message(read_problem(source), self.file, spare=_SPARE, replace=replaceable(self))
        except OSError as error:
            raise CommandError(str(error)) from None
        print(
            f"Wrote {self.file}. Edit it, or plan it as it is: fleetplan plan {shlex.quote(str(self.file))}"
        )
