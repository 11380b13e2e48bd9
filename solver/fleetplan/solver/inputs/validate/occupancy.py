"""Checks that existing units, installed pods and signed orders are in halls that are there to take them."""

from fleetplan.schema.periods import Calendar
from fleetplan.schema.words import quoted
from fleetplan.solver.inputs.validate.findings import Findings
from fleetplan.solver.inputs.validate.works import first_due, first_open, forced_exit
from fleetplan.v1 import Equipment, ExistingUnits, Problem, SignedOrder, Site


def check_tenants(problem: Problem, calendar: Calendar, findings: Findings) -> None:
    sites = {site.id: site for _, site in findings.sound(problem, "sites")}
    for path, row in findings.sound(problem, "existing_fleet"):
        if site := sites.get(row.site):
            _check_existing(row, path, site, calendar, findings)
    for path, order in findings.sound(problem, "signed_orders"):
        if (site := sites.get(order.site)) and site.HasField("build"):
            _check_order(order, path, site, calendar, findings)
    for path, equipment in findings.sound(problem, "equipment"):
        _check_pods(equipment, path, sites, calendar, findings)


def _not_built(site: Site, what: str) -> str:
    return (
        f"{quoted(site.id)} is not built yet, so it holds no {what}. "
        "Name another site, or say when its build started."
    )


def _check_existing(
    row: ExistingUnits, path: str, site: Site, calendar: Calendar, findings: Findings
) -> None:
    window, end = calendar.window(row.first_period, row.last_period), forced_exit(site, calendar)
    if site.HasField("build") and not site.build.started:
        findings.add("CONTRADICTION", f"{path}.site", _not_built(site, "units"))
    elif site.HasField("build") and (opens := first_open(site.build, calendar)) > window.start:
        description = f"{quoted(site.id)} opens in {calendar.label(opens)}. Give that period, or a later one."
        findings.add("CONTRADICTION", f"{path}.first_period", description)
    elif row.units and window and end is not None and end < window.stop and not row.may_retire:
        description = (
            f"The contract for {quoted(site.id)} does not renew, so these units must be gone by "
            f"{calendar.label(end)}. Give {calendar.label(end - 1)} or earlier, or set may_retire."
        )
        findings.add("EXISTING_FLEET_DOES_NOT_FIT", f"{path}.last_period", description)


def _check_order(order: SignedOrder, path: str, site: Site, calendar: Calendar, findings: Findings) -> None:
    promised, due = calendar.index(order.delivery_period), first_due(site.build, calendar)
    latest = min(max(promised, 0) + order.max_deferral_months // calendar.months, calendar.periods - 1)
    if promised < 0 and not site.build.started:
        findings.add("CONTRADICTION", f"{path}.site", _not_built(site, "units"))
    elif promised < calendar.periods and latest < due and not order.HasField("cancellation_fee"):
        description = (
            f"{quoted(site.id)} cannot take it before {calendar.label(due)}. "
            "Give a later period or another site, or let the order be deferred or cancelled."
        )
        findings.add("CONTRADICTION", f"{path}.delivery_period", description)


def _check_pods(
    equipment: Equipment, path: str, sites: dict[str, Site], calendar: Calendar, findings: Findings
) -> None:
    for index, pods in enumerate(equipment.installed):
        place, site = f"{path}.installed[{index}]", sites.get(pods.site, Site())
        if pods.since and calendar.index(pods.since) >= 0:
            description = f"{pods.since} is not before the horizon. Give {calendar.label(-1)} or earlier."
            findings.add("OUT_OF_RANGE", f"{place}.since", description)
        if equipment.sites and pods.site not in equipment.sites:
            description = f"{quoted(pods.site)} is not among this equipment's sites. Add it there."
            findings.add("CONTRADICTION", f"{place}.site", description)
        elif site.HasField("build") and (not site.build.started or first_due(site.build, calendar) > 0):
            findings.add("CONTRADICTION", f"{place}.site", _not_built(site, "pods"))
