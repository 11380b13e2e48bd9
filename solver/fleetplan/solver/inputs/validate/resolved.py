"""Checks that need the catalog's values and the defaults. Each skips rows that are already at fault."""

from fleetplan.schema.fields import entry_path, fields_of, is_set, rows_of
from fleetplan.schema.periods import Calendar
from fleetplan.schema.words import nearest, number, quoted
from fleetplan.solver.audit.demand import demand_by_period
from fleetplan.solver.audit.facts import Facts
from fleetplan.solver.audit.runs import work_of
from fleetplan.solver.inputs.validate.findings import Findings
from fleetplan.solver.inputs.validate.occupancy import check_fits
from fleetplan.v1 import Catalog, Problem, SignedRental, Workload

MAX_SPREAD = 1e6  # Past this, a whole workload could vanish in the tolerance on its fastest system.
MAX_GPUS = 1e9  # Counts are 32-bit.
_CARBON_FIGURES = {
    "sites": "carbon_kg_per_kwh",
    "cloud_offers": "carbon_kg_per_gpu_hour",
    "serverless_offers": "carbon_kg_per_million_output_tokens",
}


def check_resolved(problem: Problem, catalog: Catalog, findings: Findings) -> None:
    _check_own_hardware(problem, catalog, findings)
    if findings.clean("problem.horizon"):
        _check_lives(problem, findings)
        check_fits(problem, findings)
        check_magnitudes(problem, findings)
        _check_fleet_size(problem, findings)
    _check_carbon(problem, findings)


def _check_own_hardware(problem: Problem, catalog: Catalog, findings: Findings) -> None:
    owned = {row.system for _, row in rows_of(problem, "existing_fleet", "quotes", "signed_orders")}
    for index, system in enumerate(problem.systems):
        missing = [] if system.gpus_per_unit else ["gpus_per_unit"]
        if not system.power_kw and (system.id in owned or (system.orderable and system.unit_price)):
            missing.append("power_kw")
        for name in missing:
            path = f"problem.systems[{index}].{name}"
            if system.id and findings.clean(path):
                match = nearest(system.id, {known.id for known in catalog.systems} - {system.id})
                hint = f" Or did you mean {quoted(match)}?" if match else ""
                description = f"The catalog has no {name} for {quoted(system.id)}. Add it.{hint}"
                findings.add("MISSING", path, description)


def _check_lives(problem: Problem, findings: Findings) -> None:
    months = Calendar.of(problem.horizon).months
    assets = rows_of(problem, "systems", "equipment", "power_options")
    lives = {path: row.service_life_months for path, row in assets}
    for path, site in rows_of(problem, "sites"):
        if site.HasField("build"):
            lives[f"{path}.build"] = site.build.service_life_months
    for path, life in lives.items():
        if 0 < life < months:
            description = f"{life} months is less than one period. Give {months} or more."
            findings.add("OUT_OF_RANGE", f"{path}.service_life_months", description)


def _most_required(facts: Facts, workload: Workload) -> float:
    overhead = 1 + workload.compliance_overhead
    if workload.HasField("training"):
        return overhead * work_of(workload) / facts.hours
    blocks = [traffic for day in demand_by_period(facts, workload) for traffic in day.values()]
    return overhead * max(max(row.required, row.demand / workload.target_utilization) for row in blocks)


def magnitudes_of(problem: Problem) -> tuple[float, float]:
    """The most GPUs that any workload takes on any system, and the widest ratio between two of its rates."""
    facts = Facts(problem)
    gpus, spread = 0.0, 1.0
    for workload in problem.workloads:
        if rates := [rate for rate in workload.throughput_per_gpu.values() if rate]:
            gpus = max(gpus, _most_required(facts, workload) / min(rates))
            spread = max(spread, max(rates) / min(rates))
    return gpus, spread


def check_magnitudes(problem: Problem, findings: Findings) -> None:
    """Refuse rates that call for more GPUs than a plan can count, as those in the wrong unit do."""
    facts = Facts(problem)
    for path, workload in rows_of(problem, "workloads"):
        if not findings.clean(path, "problem.policy"):
            continue
        required = _most_required(facts, workload)
        for system, rate in sorted(workload.throughput_per_gpu.items()):
            field = entry_path(f"{path}.throughput_per_gpu", system)
            if rate and max(workload.throughput_per_gpu.values()) > MAX_SPREAD * rate:
                fault = f"Another system is over {number(MAX_SPREAD)} times faster."
                findings.add("OUT_OF_RANGE", field, f"{fault} Give all rates in one unit.")
            elif rate and required / rate > MAX_GPUS:
                description = (
                    f"At this rate the workload takes {number(required / rate)} GPUs, and the limit is "
                    f"{number(MAX_GPUS)}. Give demand and throughput in the same unit."
                )
                findings.add("OUT_OF_RANGE", field, description)


def _check_fleet_size(problem: Problem, findings: Findings) -> None:
    gpus_per_unit = {system.id: system.gpus_per_unit for system in problem.systems}
    gpus = 0
    for path, row in findings.sound(problem, "existing_fleet", "signed_orders", "signed_rentals"):
        rented = isinstance(row, SignedRental)
        gpus += row.gpus if rented else row.units * gpus_per_unit.get(row.system, 0)
        if gpus > MAX_GPUS:
            remedy = "Check this count." if rented else "Count units, not GPUs."
            description = f"What is owned and signed passes {number(MAX_GPUS)} GPUs. {remedy}"
            findings.add("OUT_OF_RANGE", f"{path}.{'gpus' if rented else 'units'}", description)
            break


def _check_carbon(problem: Problem, findings: Findings) -> None:
    """Where carbon has a price or a cap, check that nothing counts as clean for want of a figure."""
    capped = problem.carbon.HasField("max_tonnes_per_year")
    if not (capped or any(problem.carbon.price_per_tonne)):
        return
    for table, name in _CARBON_FIGURES.items():
        for path, row in rows_of(problem, table):
            if not is_set(row, fields_of(row)[name]):
                description = (
                    f"Carbon has a {'cap' if capped else 'price'}, so {quoted(row.id)} needs its {name}. "
                    "Add it, or give 0 if it emits nothing."
                )
                findings.add("MISSING", f"{path}.{name}", description)
