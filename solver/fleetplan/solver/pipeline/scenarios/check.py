"""Checks each scenario as the problem that it makes, which needs the catalog's values and the defaults."""

from fleetplan.schema.paths import by_id
from fleetplan.schema.warning_codes import WarningCode
from fleetplan.schema.words import quoted
from fleetplan.solver.inputs.resolve.scenarios import apply_scenario, without_uncertainty
from fleetplan.solver.inputs.validate.findings import Findings
from fleetplan.solver.inputs.validate.resolved import MAX_GPUS, MAX_SPREAD, check_magnitudes, magnitudes_of
from fleetplan.solver.inputs.validate.scenarios import PATH, named
from fleetplan.solver.search.clock import TimeCheck
from fleetplan.v1 import Diagnostic, Problem, Scenario


def check_scenarios(filled: Problem, findings: Findings, check_time: TimeCheck) -> list[Diagnostic]:
    """The warnings about the scenarios. Raises InvalidInputError if one makes an invalid problem."""
    if not filled.HasField("uncertainty"):
        return []
    if not filled.uncertainty.scenarios:
        description = "It has no scenarios and no spreads, so the plan is made for the forecast alone."
        return [Diagnostic(code=WarningCode.NO_SCENARIOS, field=PATH, description=description)]
    systems = {system.id for system in filled.systems}
    forecast = without_uncertainty(filled)
    magnitudes = magnitudes_of(forecast)
    workloads = {row.id: row for row in forecast.workloads}
    for index, scenario in enumerate(filled.uncertainty.scenarios):
        check_time()
        path = f"{PATH}.scenarios[{index}]"
        for place, row in enumerate(scenario.systems):
            if row.id not in systems:
                description = f"The problem makes no use of {quoted(row.id)}. Offer it, or remove this row."
                findings.add("UNKNOWN_ID", f"{path}.systems[{place}].id", named(scenario, description))
        for place, rate in enumerate(scenario.rates):
            parts = [row for row in workloads.values() if rate.workload in (row.id, row.continues)]
            if not any(row.throughput_per_gpu.get(rate.system) for row in parts):
                description = (
                    f"{quoted(rate.workload)} has no rate on {quoted(rate.system)}. Remove this row."
                )
                findings.add("CONTRADICTION", f"{path}.rates[{place}].system", named(scenario, description))
        at_risk = forecast
        if _factors_are_harmless(scenario, *magnitudes):
            restated = [workloads[row.id] for row in scenario.workloads]
            at_risk = Problem(horizon=forecast.horizon, policy=forecast.policy, workloads=restated)
        own = Findings()
        check_magnitudes(apply_scenario(at_risk, scenario), own)
        for error in own.errors[:1]:
            where = by_id(at_risk, error.field)
            findings.add(error.code, path, named(scenario, f"{where}: {error.description}"))
    findings.raise_if_any()
    return []


def _factors_are_harmless(scenario: Scenario, most_gpus: float, widest_spread: float) -> bool:
    """Whether they take no workload past a limit, so that only the scenario's own forecasts need a check.

    Without that, the time would grow with the workloads times the scenarios.
    """
    of_systems = [1, *(row.throughput_factor or 1 for row in scenario.systems)]
    of_rates = [1, *(row.throughput_factor for row in scenario.rates)]
    speeds = [min(of_systems) * min(of_rates), max(of_systems) * max(of_rates)]
    growth = max(scenario.demand_factor, default=1) / (scenario.throughput_factor or 1) / min(speeds)
    return most_gpus * growth < MAX_GPUS and widest_spread * max(speeds) / min(speeds) < MAX_SPREAD
