"""Checks a problem as the user gave it: each field alone, then the fields that must agree."""

from fleetplan.schema.fields import rows_of
from fleetplan.schema.periods import Calendar
from fleetplan.schema.words import quoted
from fleetplan.solver.inputs.validate.currencies import check_currencies
from fleetplan.solver.inputs.validate.deals import check_deals
from fleetplan.solver.inputs.validate.fields import FieldChecker
from fleetplan.solver.inputs.validate.findings import Findings
from fleetplan.solver.inputs.validate.labels import check_labels
from fleetplan.solver.inputs.validate.occupancy import check_sites_are_open
from fleetplan.solver.inputs.validate.pins import check_pins
from fleetplan.solver.inputs.validate.scenarios import check_uncertainty
from fleetplan.solver.inputs.validate.windows import check_windows
from fleetplan.solver.inputs.validate.workloads import check_run_places, check_workload
from fleetplan.solver.inputs.validate.works import check_works
from fleetplan.v1 import Catalog, Problem, Site
from fleetplan.v1 import field_rule_pb2 as rules


def check_problem(problem: Problem, catalog: Catalog, findings: Findings) -> None:
    calendar = _calendar(problem, findings)
    FieldChecker(findings, calendar, names_in(problem, catalog)).check(problem, "problem")
    check_currencies(problem, findings)
    check_labels(problem, findings)
    for path, site in rows_of(problem, "sites"):
        _check_site(site, path, findings)
    for path, workload in rows_of(problem, "workloads"):
        check_workload(workload, path, calendar, findings)
    check_run_places(problem, findings)
    _check_blocks(problem, calendar, findings)
    _check_serverless(problem, findings)
    check_pins(problem, findings)
    check_uncertainty(problem, calendar, findings)
    if calendar:
        check_windows(problem, calendar, findings)
        check_deals(problem, calendar, findings)
        check_works(problem, calendar, findings)
        check_sites_are_open(problem, calendar, findings)


def names_in(problem: Problem, catalog: Catalog) -> dict[int, set[str]]:
    """What each kind of reference may name."""
    places = (problem.sites, problem.cloud_offers, problem.serverless_offers)
    vendors = {quote.vendor or quote.id for quote in problem.quotes}
    return {
        rules.REFERENCE_SYSTEM: {system.id for system in (*problem.systems, *catalog.systems)},
        rules.REFERENCE_SITE: {site.id for site in problem.sites},
        rules.REFERENCE_REGION: {row.region for rows in places for row in rows} - {""},
        rules.REFERENCE_MODEL: {model.id for model in (*problem.models, *catalog.models)},
        rules.REFERENCE_WORKLOAD: {workload.id for workload in problem.workloads},
        rules.REFERENCE_QUOTE: {quote.id for quote in problem.quotes},
        rules.REFERENCE_OFFER: {offer.id for offer in problem.cloud_offers},
        rules.REFERENCE_CAMPUS: {campus.id for campus in problem.campuses},
        rules.REFERENCE_POWER_OPTION: {option.id for option in problem.power_options},
        rules.REFERENCE_VENDOR: (vendors | {order.vendor for order in problem.signed_orders}) - {""},
    }


def _calendar(problem: Problem, findings: Findings) -> Calendar | None:
    """The horizon's calendar, or None if the horizon is at fault."""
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
    for path, offer in rows_of(problem, "cloud_offers"):
        if calendar and offer.hourly and offer.term_months > calendar.months:
            description = "An hourly offer has no term. Remove term_months, or hourly."
            findings.add("CONTRADICTION", f"{path}.term_months", description)
        if offer.hourly and offer.prepaid_fraction > 0:
            description = "An hourly offer has no term to prepay. Remove prepaid_fraction, or hourly."
            findings.add("CONTRADICTION", f"{path}.prepaid_fraction", description)


def _check_serverless(problem: Problem, findings: Findings) -> None:
    models = {workload.id: workload.inference.model for workload in problem.workloads}
    for path, offer in rows_of(problem, "serverless_offers"):
        for place, name in enumerate(offer.workloads):
            if models.get(name, offer.model) != offer.model:
                fault = f"{quoted(name)} does not serve {quoted(offer.model)}."
                findings.add(
                    "CONTRADICTION", f"{path}.workloads[{place}]", f"{fault} Remove it from this list."
                )
