"""Checks that the units which no plan can remove fit their halls. The problem must be filled."""

from collections import defaultdict
from collections.abc import Sequence

from fleetplan.schema.fields import fields_of, rule_of
from fleetplan.solver.audit.facts import Facts
from fleetplan.solver.audit.sites import check_site_limits
from fleetplan.solver.inputs.validate.findings import Findings
from fleetplan.solver.inputs.validate.works import first_due, first_open
from fleetplan.v1 import ExistingUnits, Problem, Site


def check_fits(problem: Problem, findings: Findings) -> None:
    facts = Facts(problem)
    systems = {system.id for _, system in findings.sound(problem, "systems")}
    forms: dict[str, list[Site]] = {site.id: [site] for _, site in findings.sound(problem, "sites")}
    for site in problem.sites:
        if site.id in forms and site.build.replaces in forms:
            forms[site.build.replaces].append(forms[site.id][0])
        elif site.build.replaces:  # A retrofit that is at fault leaves its hall's future unknown.
            forms.pop(site.build.replaces, None)
    staying: defaultdict[str, list[tuple[str, ExistingUnits]]] = defaultdict(list)
    leaving = staying.copy()
    for path, row in findings.sound(problem, "existing_fleet"):
        if row.system in systems:
            (leaving if row.may_retire else staying)[row.site].append((path, row))
    for site, *retrofits in forms.values():
        rows, periods = staying[site.id], facts.periods
        if site.build.replaces and site.build.started:
            rows, periods = staying[site.build.replaces] + rows, periods[_opening(site, facts) :]
        elif works := next((retrofit.build for retrofit in retrofits if retrofit.build.started), None):
            dark = first_due(works, facts.calendar) - facts.calendar.periods_up(works.downtime_months)
            periods = periods[: max(dark, 0)]
        _check_existing(facts, site, rows, periods, findings)
        _check_retirable(facts, site, leaving[site.id], periods, findings)
    _check_signed(facts, systems, forms, findings)


def _opening(site: Site, facts: Facts) -> int:
    return max(first_open(site.build, facts.calendar), 0)


def _check_existing(
    facts: Facts, site: Site, rows: Sequence[tuple[str, ExistingUnits]], periods: range, findings: Findings
) -> None:
    units: defaultdict[str, list[float]] = defaultdict(lambda: [0] * len(facts.periods))
    for _, row in rows:
        for period in facts.calendar.window(row.first_period, row.last_period):
            if row.units and period in periods:
                units[row.system][period] += row.units
    for violation in check_site_limits(facts, site, units) if units else ():
        description = f"{violation.description} Correct the existing fleet, or the site."
        findings.add("EXISTING_FLEET_DOES_NOT_FIT", rows[0][0], description)


def _check_retirable(
    facts: Facts, site: Site, rows: Sequence[tuple[str, ExistingUnits]], periods: range, findings: Findings
) -> None:
    """There may be too many of them, but the hall that they stand in must take one rack."""
    for path, row in rows:
        is_there = row.units and set(periods) & set(facts.calendar.window(row.first_period, row.last_period))
        if is_there and (obstacle := _obstacle(facts, site, row.system)):
            findings.add(
                "EXISTING_FLEET_DOES_NOT_FIT", path, f"{obstacle} Correct the existing fleet, or the site."
            )


def _check_signed(facts: Facts, systems: set[str], forms: dict[str, list[Site]], findings: Findings) -> None:
    """How many fit is the plan's concern. Here the hall, or a retrofit of it, must take one rack."""
    obstacles: dict[tuple[str, str], str] = {}
    for path, order in findings.sound(facts.problem, "signed_orders"):
        if order.system in systems and order.site in forms:
            if (pair := (order.system, order.site)) not in obstacles:
                found = [_obstacle(facts, site, order.system) for site in forms[order.site]]
                obstacles[pair] = found[0] if all(found) else ""
            if obstacles[pair]:
                description = f"{obstacles[pair]} Name another site, or correct this one."
                findings.add("CONTRADICTION", f"{path}.site", description)


def _obstacle(facts: Facts, site: Site, system: str) -> str:
    violations = check_site_limits(facts, site, {system: [1] * len(facts.periods)})
    return next((row.description for row in violations if not rule_of(fields_of(site)[row.rule]).series), "")
