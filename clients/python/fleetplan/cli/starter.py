"""`fleetplan init` and `fleetplan convert`."""

import shlex
from importlib.resources import as_file, files
from pathlib import Path

from fleetplan.cli.destinations import replacing
from fleetplan.cli.exits import CommandError
from fleetplan.cli.sources import Sources
from fleetplan.files import read_problem
from fleetplan.files.saving import save_file
from fleetplan.files.writing import YAML_ENDINGS, write_message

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


def write_starter(file: Path) -> None:
    starter = files("fleetplan.cli").joinpath("starter.yaml")
    try:
        if file.suffix.lower() in YAML_ENDINGS:
            save_file(file, starter.read_bytes(), "starter problem", (), replacing())
        else:
            with as_file(starter) as source:
                write_message(read_problem(source), file, spare=_SPARE, replace=replacing())
    except OSError as error:
        raise CommandError(str(error)) from None
    print(f"Wrote {file}. Edit it, or plan it as it is: fleetplan plan {shlex.quote(str(file))}")


def convert_problem(source: Path, target: Path) -> None:
    sources = Sources(source, None)
    sources.warn()
    with sources.explained():
        if not sources.errors():
            try:
                write_message(sources.problem, target, sources.files, replace=replacing())
            except OSError as error:
                raise CommandError(str(error)) from None
    print(f"Wrote {target}.")
