"""Checks each scenario as the problem that it makes, which needs the catalog's values and the defaults."""

from fleetplan.solver.resolve.futures import future_of, without_uncertainty
from fleetplan.solver.search.stopping import TimeCheck
from fleetplan.solver.validate.findings import Findings
from fleetplan.solver.validate.futures import PATH, named
from fleetplan.solver.validate.resolved import check_magnitudes
from fleetplan.v1 import Diagnostic, Problem
from fleetplan.v1.paths import by_id
from fleetplan.v1.words import quoted


def check_futures(filled: Problem, findings: Findings, check_time: TimeCheck) -> list[Diagnostic]:
    """Raises InvalidInputError, or else returns any warning."""
    if not filled.HasField("uncertainty"):
        return []
    if not filled.uncertainty.scenarios:
        description = "It has no scenarios and no spreads, so the plan is made for the forecast alone."
        return [Diagnostic(code="NO_SCENARIOS", field=PATH, description=description)]
    systems, forecast = {system.id for system in filled.systems}, without_uncertainty(filled)
    for index, scenario in enumerate(filled.uncertainty.scenarios):
        check_time()
        path, own = f"{PATH}.scenarios[{index}]", Findings()
        for place, row in enumerate(scenario.systems):
            if row.id not in systems:
                description = f"The problem makes no use of {quoted(row.id)}. Offer it, or remove this row."
                findings.add("UNKNOWN_ID", f"{path}.systems[{place}].id", named(scenario, description))
        check_magnitudes(future_of(forecast, scenario), own)
        for error in own.errors[:1]:
            where = by_id(filled, error.field)
            findings.add(error.code, path, named(scenario, f"{where}: {error.description}"))
    findings.raise_if_any()
    return []
