"""Checks that nothing counts as clean for want of a figure, where carbon has a price or a cap."""

from fleetplan.schema.fields import fields_of, is_set, rows_of
from fleetplan.schema.words import quoted
from fleetplan.solver.inputs.validate.findings import Findings
from fleetplan.v1 import Problem

_FIGURES = {
    "sites": "carbon_kg_per_kwh",
    "cloud_offers": "carbon_kg_per_gpu_hour",
    "serverless_offers": "carbon_kg_per_million_output_tokens",
}


def check_carbon(problem: Problem, findings: Findings) -> None:
    capped = problem.carbon.HasField("max_tonnes_per_year")
    if not (capped or any(problem.carbon.price_per_tonne)):
        return
    for table, name in _FIGURES.items():
        for path, row in rows_of(problem, table):
            if not is_set(row, fields_of(row)[name]):
                description = (
                    f"Carbon has a {'cap' if capped else 'price'}, so {quoted(row.id)} needs its {name}. "
                    "Add it, or give 0 if it emits nothing."
                )
                findings.add("MISSING", f"{path}.{name}", description)
