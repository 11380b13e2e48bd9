"""Checks that existing units, installed pods and signed orders have sites that can take them."""

from collections import defaultdict
from collections.abc import Sequence

from fleetplan.schema.fields import fields_of, rule_of
from fleetplan.schema.periods import Calendar
from fleetplan.schema.words import quoted
from fleetplan.solver.audit.facts import Facts
from fleetplan.solver.audit.sites import check_site_limits
from fleetplan.solver.inputs.validate.findings import Findings
from fleetplan.solver.inputs.validate.works import first_due, first_open, forced_exit
from fleetplan.v1 import Equipment, ExistingUnits, Problem, SignedOrder, Site


def check_sites_are_open(problem: Problem, calendar: Calendar, findings: Findings) -> None:
    """Check that each site is built, and still held, while it has to hold something."""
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
    window = calendar.window(row.first_period, row.last_period)
    end = forced_exit(site, calendar)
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
    promised = calendar.index(order.delivery_period)
    due = first_due(site.build, calendar)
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
        place = f"{path}.installed[{index}]"
        site = sites.get(pods.site, Site())
        if pods.since and calendar.index(pods.since) >= 0:
            description = f"{pods.since} is not before the horizon. Give {calendar.label(-1)} or earlier."
            findings.add("OUT_OF_RANGE", f"{place}.since", description)
        if equipment.sites and pods.site not in equipment.sites:
            description = f"{quoted(pods.site)} is not among this equipment's sites. Add it there."
            findings.add("CONTRADICTION", f"{place}.site", description)
        elif site.HasField("build") and (not site.build.started or first_due(site.build, calendar) > 0):
            findings.add("CONTRADICTION", f"{place}.site", _not_built(site, "pods"))


def check_fits(problem: Problem, findings: Findings) -> None:
    """Check that the units which no plan can remove fit their sites. The problem must be filled."""
    facts = Facts(problem)
    systems = {system.id for _, system in findings.sound(problem, "systems")}
    # Each site as it is, followed by its retrofits.
    versions: dict[str, list[Site]] = {site.id: [site] for _, site in findings.sound(problem, "sites")}
    for site in problem.sites:
        if site.id in versions and site.build.replaces in versions:
            versions[site.build.replaces].append(versions[site.id][0])
        elif site.build.replaces:  # A retrofit that is at fault leaves unknown what its site will be.
            versions.pop(site.build.replaces, None)
    staying: defaultdict[str, list[tuple[str, ExistingUnits]]] = defaultdict(list)
    leaving = staying.copy()
    for path, row in findings.sound(problem, "existing_fleet"):
        if row.system in systems:
            (leaving if row.may_retire else staying)[row.site].append((path, row))
    for site, *retrofits in versions.values():
        rows, periods = staying[site.id], facts.periods
        if site.build.replaces and site.build.started:
            opens = max(first_open(site.build, facts.calendar), 0)
            rows, periods = staying[site.build.replaces] + rows, periods[opens:]
        elif works := next((retrofit.build for retrofit in retrofits if retrofit.build.started), None):
            closes = first_due(works, facts.calendar) - facts.calendar.periods_up(works.downtime_months)
            periods = periods[: max(closes, 0)]
        _check_staying(facts, site, rows, periods, findings)
        _check_retirable(facts, site, leaving[site.id], periods, findings)
    _check_signed(facts, systems, versions, findings)


def _check_staying(
    facts: Facts, site: Site, rows: Sequence[tuple[str, ExistingUnits]], periods: range, findings: Findings
) -> None:
    units: defaultdict[str, list[float]] = defaultdict(lambda: [0] * len(facts.periods))
    for _, row in rows:
        for period in facts.calendar.window(row.first_period, row.last_period):
            if row.units and period in periods:
                units[row.system][period] += row.units
    if not units:
        return
    for violation in check_site_limits(facts, site, units):
        description = f"{violation.description} Correct the existing fleet, or the site."
        findings.add("EXISTING_FLEET_DOES_NOT_FIT", rows[0][0], description)


def _check_retirable(
    facts: Facts, site: Site, rows: Sequence[tuple[str, ExistingUnits]], periods: range, findings: Findings
) -> None:
    """Check that the site takes one rack of each row that may retire. There may be too many of them."""
    for path, row in rows:
        is_there = row.units and set(periods) & set(facts.calendar.window(row.first_period, row.last_period))
        if is_there and (obstacle := _obstacle(facts, site, row.system)):
            description = f"{obstacle} Correct the existing fleet, or the site."
            findings.add("EXISTING_FLEET_DOES_NOT_FIT", path, description)


def _check_signed(
    facts: Facts, systems: set[str], versions: dict[str, list[Site]], findings: Findings
) -> None:
    """Check that each order's site, or a retrofit of it, takes one rack. How many fit is up to the plan."""
    obstacles: dict[tuple[str, str], str] = {}
    for path, order in findings.sound(facts.problem, "signed_orders"):
        if order.system in systems and order.site in versions:
            if (pair := (order.system, order.site)) not in obstacles:
                found = [_obstacle(facts, site, order.system) for site in versions[order.site]]
                obstacles[pair] = found[0] if all(found) else ""
            if obstacles[pair]:
                description = f"{obstacles[pair]} Name another site, or correct this one."
                findings.add("CONTRADICTION", f"{path}.site", description)


def _obstacle(facts: Facts, site: Site, system: str) -> str:
    """Why a site cannot take one rack of a system, or nothing if it can."""
    violations = check_site_limits(facts, site, {system: [1] * len(facts.periods)})
    return next((row.description for row in violations if not rule_of(fields_of(site)[row.rule]).series), "")
