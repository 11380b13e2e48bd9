"""Checks a problem as the user gave it: each field alone, then the fields that must agree."""

import re

from google.protobuf.message import Message

from fleetplan.solver.validate.fields import FieldChecker
from fleetplan.solver.validate.findings import Findings
from fleetplan.solver.validate.workloads import check_workload
from fleetplan.v1 import Catalog, Problem, Site
from fleetplan.v1 import field_rule_pb2 as rules
from fleetplan.v1.periods import Calendar
from fleetplan.v1.words import quoted


def check_problem(problem: Problem, catalog: Catalog, findings: Findings) -> None:
    calendar = _calendar(problem, findings)
    regions = {
        row.region
        for rows in (problem.sites, problem.cloud_offers, problem.serverless_offers)
        for row in rows
    }
    names: dict[int, set[str]] = {
        rules.REFERENCE_SYSTEM: {system.id for system in (*problem.systems, *catalog.systems)},
        rules.REFERENCE_SITE: {site.id for site in problem.sites},
        rules.REFERENCE_REGION: regions - {""},
        rules.REFERENCE_MODEL: {model.id for model in (*problem.models, *catalog.models)},
        rules.REFERENCE_WORKLOAD: {workload.id for workload in problem.workloads},
    }
    FieldChecker(findings, calendar, names).check(problem, "problem")
    if problem.currency_code and not re.fullmatch("[A-Z]{3}", problem.currency_code):
        description = f"{quoted(problem.currency_code)} is not a currency. Use a code such as USD or EUR."
        findings.add("BAD_TEXT", "problem.currency_code", description)
    for index, site in enumerate(problem.sites):
        _check_site(site, f"problem.sites[{index}]", findings)
    for index, workload in enumerate(problem.workloads):
        check_workload(workload, f"problem.workloads[{index}]", calendar, findings)
    _check_existing_sites(problem, findings)
    _check_blocks(problem, calendar, findings)
    _check_serverless(problem, findings)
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


def _check_blocks(problem: Problem, calendar: Calendar | None, findings: Findings) -> None:
    starts = list(problem.horizon.block_start_hours)
    if starts != sorted(set(starts)):
        description = "Give each block's first hour once, in rising order, as in [0, 8, 18]."
        findings.add("CONTRADICTION", "problem.horizon.block_start_hours", description)
    for index, offer in enumerate(problem.cloud_offers):
        if calendar and offer.hourly and offer.term_months > calendar.months:
            description = "An hourly offer has no term. Remove term_months, or hourly."
            findings.add("CONTRADICTION", f"problem.cloud_offers[{index}].term_months", description)


def _check_serverless(problem: Problem, findings: Findings) -> None:
    models = {workload.id: workload.inference.model for workload in problem.workloads}
    for index, offer in enumerate(problem.serverless_offers):
        for place, name in enumerate(offer.workloads):
            if models.get(name, offer.model) != offer.model:
                description = (
                    f"{quoted(name)} does not serve {quoted(offer.model)}. Remove it from this list."
                )
                findings.add(
                    "CONTRADICTION", f"problem.serverless_offers[{index}].workloads[{place}]", description
                )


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
    span, run = ("first_period", "last_period"), ("earliest_start", "deadline")
    for index, budget in enumerate(problem.finance.budgets):
        _check_window(budget, span, f"problem.finance.budgets[{index}]", calendar, findings, inside=True)
    for index, workload in enumerate(problem.workloads):
        _check_window(
            workload.training, run, f"problem.workloads[{index}].training", calendar, findings, inside=True
        )
    for index, existing in enumerate(problem.existing_fleet):
        _check_window(existing, span, f"problem.existing_fleet[{index}]", calendar, findings, inside=False)


def _check_window(
    row: Message, ends: tuple[str, str], path: str, calendar: Calendar, findings: Findings, *, inside: bool
) -> None:
    first, last = labels = [getattr(row, name) for name in ends]
    paths = [f"{path}.{name}" for name in ends]
    for label, field in zip(labels, paths, strict=True):
        if inside and label and findings.clean(field) and label not in calendar.labels:
            horizon = calendar.span(range(calendar.periods))
            findings.add(
                "OUT_OF_RANGE", field, f"{label} is outside the horizon. Give a period in {horizon}."
            )
    if first and last and findings.clean(*paths) and calendar.index(last) < calendar.index(first):
        findings.add("CONTRADICTION", paths[1], f"{last} comes before the first period, {first}. Swap them.")
