"""Checks the scenarios. Each message names its scenario, since a row's number says little."""

import math
import re

from fleetplan.schema.periods import Calendar
from fleetplan.schema.words import listing, quoted
from fleetplan.solver.inputs.validate.findings import Findings
from fleetplan.solver.inputs.validate.workloads import check_peak
from fleetplan.v1 import Problem, Scenario, Workload

PATH = "problem.uncertainty"
_TOLERANCE = 1e-6


def check_uncertainty(problem: Problem, calendar: Calendar | None, findings: Findings) -> None:
    uncertainty = problem.uncertainty
    for name, below in (("risk_weight", 0.9), ("risk_level", 0.99)):
        if getattr(uncertainty, name) == 1:
            findings.add("OUT_OF_RANGE", f"{PATH}.{name}", f"It must be below 1. Try {below}.")
    for index, label in enumerate(uncertainty.review_periods):
        path = f"{PATH}.review_periods[{index}]"
        if calendar and findings.clean(path) and calendar.index(label) < 0:
            description = f"{label} is before the horizon starts. Remove it, or give a later period."
            findings.add("OUT_OF_RANGE", path, description)
    for index, scenario in enumerate(uncertainty.scenarios):
        _check_scenario(problem, scenario, f"{PATH}.scenarios[{index}]", calendar, findings)
    paths = [f"{PATH}.scenarios[{index}].probability" for index in range(len(uncertainty.scenarios))]
    if paths and findings.clean(*paths):
        total = math.fsum(scenario.probability for scenario in uncertainty.scenarios)
        if abs(total - 1) > _TOLERANCE * (1 + 1e-9):
            each = listing([f"{quoted(row.id)} has {row.probability:.9g}" for row in uncertainty.scenarios])
            remedy = f"{'Add' if total < 1 else 'Take off'} {abs(total - 1):.6g} in all."
            description = f"The probabilities sum to {total:.9g}, and must sum to 1: {each}. {remedy}"
            findings.add("CONTRADICTION", f"{PATH}.scenarios", description)
    for error in findings.errors:
        if found := re.match(rf"{PATH}\.scenarios\[(\d+)\]\.(?!id$)", error.field):
            error.description = named(uncertainty.scenarios[int(found[1])], error.description)


def named(scenario: Scenario, description: str) -> str:
    """A description with the name of its scenario in front."""
    return f"In the scenario {quoted(scenario.id)}: {description}" if scenario.id else description


def _check_scenario(
    problem: Problem, scenario: Scenario, path: str, calendar: Calendar | None, findings: Findings
) -> None:
    if scenario.HasField("probability") and scenario.probability == 0:
        description = "Give a probability above 0, or remove the scenario."
        findings.add("OUT_OF_RANGE", f"{path}.probability", description)
    runs = {row.id for row in problem.workloads if row.HasField("training")} if scenario.workloads else ()
    for index, row in enumerate(scenario.workloads):
        if row.id in runs:
            description = f"{quoted(row.id)} is a training run, which has no demand. Remove this row."
            findings.add("CONTRADICTION", f"{path}.workloads[{index}].id", description)
        forecast = Workload(demand=row.demand, peak_demand=row.peak_demand)
        check_peak(forecast, f"{path}.workloads[{index}]", calendar, findings)
    first: dict[tuple[str, str], int] = {}
    for index, rate in enumerate(scenario.rates):
        if (earlier := first.setdefault((rate.workload, rate.system), index)) != index:
            description = f"Row {earlier} already changes this rate. Keep one."
            findings.add("CONTRADICTION", f"{path}.rates[{index}]", description)
    built = {row.id for row in problem.sites if not row.HasField("build")} if scenario.sites else ()
    for index, site in enumerate(scenario.sites):
        if site.delay_months and site.id in built:
            description = f"{quoted(site.id)} is open already. Only a site with a build can open late."
            findings.add("CONTRADICTION", f"{path}.sites[{index}].delay_months", description)
