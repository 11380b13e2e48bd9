"""Checks a problem as the user gave it: each field alone, then the fields that must agree."""

import re

from fleetplan.solver.validate.fields import FieldChecker
from fleetplan.solver.validate.findings import Findings
from fleetplan.v1 import Catalog, Problem, Site, Workload
from fleetplan.v1 import field_rule_pb2 as rules
from fleetplan.v1.periods import Calendar
from fleetplan.v1.words import number, quoted


def check_problem(problem: Problem, catalog: Catalog, findings: Findings) -> None:
    calendar = _calendar(problem, findings)
    regions = {site.region for site in problem.sites} | {offer.region for offer in problem.cloud_offers}
    names: dict[int, set[str]] = {
        rules.REFERENCE_SYSTEM: {system.id for system in (*problem.systems, *catalog.systems)},
        rules.REFERENCE_SITE: {site.id for site in problem.sites},
        rules.REFERENCE_REGION: regions - {""},
    }
    FieldChecker(findings, calendar, names).check(problem, "problem")
    if problem.currency_code and not re.fullmatch("[A-Z]{3}", problem.currency_code):
        description = f"{quoted(problem.currency_code)} is not a currency. Use a code such as USD or EUR."
        findings.add("BAD_TEXT", "problem.currency_code", description)
    for index, site in enumerate(problem.sites):
        _check_site(site, f"problem.sites[{index}]", findings)
    for index, workload in enumerate(problem.workloads):
        _check_workload(workload, f"problem.workloads[{index}]", calendar, findings)
    _check_existing_sites(problem, findings)
    if calendar:
        _check_windows(problem, calendar, findings)


def _calendar(problem: Problem, findings: Findings) -> Calendar | None:
    alone = Findings()
    FieldChecker(alone).check(problem.horizon, "horizon")
    try:
        calendar = Calendar.of(problem.horizon)
    except ValueError:
        calendar = None
    if problem.horizon.start and not (calendar and calendar.label(0) < "9000"):
        description = f"{quoted(problem.horizon.start)} is not a period. Write 2027-Q1, 2027-01 or 2027."
        findings.add("BAD_PERIOD", "problem.horizon.start", description)
        return None
    return None if alone.errors else calendar


def _check_site(site: Site, path: str, findings: Findings) -> None:
    if not site.it_power_kw and not site.facility_power_kw:
        findings.add("MISSING", f"{path}.it_power_kw", "Give it_power_kw, facility_power_kw or both.")
    for field, _ in site.ListFields():
        if field.name.startswith("liquid_") and field.name != "liquid_cooling" and not site.liquid_cooling:
            description = "The site has no liquid cooling. Set liquid_cooling to true, or remove this figure."
            findings.add("CONTRADICTION", f"{path}.{field.name}", description)


def _check_workload(workload: Workload, path: str, calendar: Calendar | None, findings: Findings) -> None:
    means, peaks = list(workload.demand), list(workload.peak_demand)
    if peaks and findings.clean(f"{path}.demand", f"{path}.peak_demand"):
        for period in range(max(len(means), len(peaks))):
            mean, peak = means[period % len(means)], peaks[period % len(peaks)]
            if peak < mean:
                when = f" in {calendar.label(period)}" if calendar else ""
                findings.add(
                    "CONTRADICTION",
                    f"{path}.peak_demand[{period % len(peaks)}]",
                    f"The peak of {number(peak)} is below the mean of {number(mean)}{when}. "
                    "Raise the peak, or leave it out.",
                )
                break
    if workload.throughput_per_gpu and not any(workload.throughput_per_gpu.values()):
        description = "No system can serve this workload. Give at least one a throughput above 0."
        findings.add("OUT_OF_RANGE", f"{path}.throughput_per_gpu", description)
    unserved = workload.unserved_cost_per_demand_hour
    if workload.HasField("unserved_cost_per_demand_hour") and (
        0 <= unserved < workload.thin_buffer_cost_per_demand_hour
    ):
        description = f"A thin buffer may not cost more than unserved demand. Give {unserved:g} or less."
        findings.add("CONTRADICTION", f"{path}.thin_buffer_cost_per_demand_hour", description)


def _check_existing_sites(problem: Problem, findings: Findings) -> None:
    candidates = {site.id for site in problem.sites if site.HasField("build")}
    for index, existing in enumerate(problem.existing_fleet):
        if existing.site in candidates:
            findings.add(
                "CONTRADICTION",
                f"problem.existing_fleet[{index}].site",
                f"{quoted(existing.site)} is not built yet, so it holds no units. "
                "Name another site, or remove this one's build.",
            )


def _check_windows(problem: Problem, calendar: Calendar, findings: Findings) -> None:
    budgets = [(f"problem.finance.budgets[{i}]", row) for i, row in enumerate(problem.finance.budgets)]
    existing = [(f"problem.existing_fleet[{i}]", row) for i, row in enumerate(problem.existing_fleet)]
    for path, budget in budgets:
        for name, label in (("first_period", budget.first_period), ("last_period", budget.last_period)):
            if label and findings.clean(f"{path}.{name}") and label not in calendar.labels:
                horizon = calendar.span(range(calendar.periods))
                description = f"{label} is outside the horizon. Give a period in {horizon}."
                findings.add("OUT_OF_RANGE", f"{path}.{name}", description)
    for path, row in budgets + existing:
        first, last = row.first_period, row.last_period
        sound = first and last and findings.clean(f"{path}.first_period", f"{path}.last_period")
        if sound and calendar.index(last) < calendar.index(first):
            description = f"{last} comes before the first period, {first}. Swap them."
            findings.add("CONTRADICTION", f"{path}.last_period", description)
