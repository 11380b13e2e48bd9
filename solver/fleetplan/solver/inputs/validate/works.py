"""Checks builds, retrofits, power options and colocation contracts."""

from collections.abc import Mapping

from fleetplan.schema.periods import Calendar
from fleetplan.schema.words import count, quoted
from fleetplan.solver.inputs.validate.deals import check_payments
from fleetplan.solver.inputs.validate.findings import Findings
from fleetplan.v1 import PowerOption, Problem, Site, SiteBuild


def first_due(build: SiteBuild, calendar: Calendar) -> int:
    """The period in which started works are due, or the first in which others could be."""
    earliest = max(calendar.index(build.earliest_start), 0) if build.earliest_start else 0
    start = calendar.index(build.started) if build.started else earliest
    return start + calendar.periods_up(build.lead_time_months)


def first_open(build: SiteBuild, calendar: Calendar) -> int:
    """The first period in which a site could open, after any delay."""
    return first_due(build, calendar) + calendar.periods_up(build.delay_months)


def forced_exit(site: Site, calendar: Calendar) -> int | None:
    """The period in which a contract that does not renew is over, if that is known before planning."""
    contract = site.contract
    if contract.renews or not contract.HasField("renews"):
        return None
    if site.HasField("build"):
        start = first_open(site.build, calendar) if site.build.started else None
    else:
        start = calendar.index(contract.start_period) if contract.start_period else 0
    return None if start is None else start + calendar.periods_up(contract.term_months)


def check_works(problem: Problem, calendar: Calendar, findings: Findings) -> None:
    for path, option in findings.sound(problem, "power_options"):
        _check_schedule(option, path, findings)
    rows = list(findings.sound(problem, "sites"))
    sites = {site.id: site for _, site in rows}
    under_way: dict[str, str] = {}  # For each site, the retrofit that has started.
    for path, site in rows:
        _check_schedule(site.build, f"{path}.build", findings)
        _check_retrofit(site, f"{path}.build", sites, findings)
        _check_phase(site, f"{path}.build.requires", sites, calendar, findings)
        _check_contract(site, f"{path}.contract", calendar, findings)
        old = site.build.replaces
        if old and site.build.started and under_way.setdefault(old, site.id) != site.id:
            description = f"{quoted(under_way[old])} is already replacing {quoted(old)}. Remove one of them."
            findings.add("CONTRADICTION", f"{path}.build.started", description)


def _check_schedule(works: SiteBuild | PowerOption, path: str, findings: Findings) -> None:
    check_payments(works.payments, 0, path, findings)
    if works.started and works.started < works.earliest_start:  # Labels sort as periods do.
        description = f"{works.started} is before earliest_start, {works.earliest_start}. Remove one of them."
        findings.add("CONTRADICTION", f"{path}.started", description)


def _check_retrofit(site: Site, path: str, sites: Mapping[str, Site], findings: Findings) -> None:
    build, old = site.build, sites.get(site.build.replaces, Site())
    if build.replaces == site.id:
        description = "A site cannot replace itself. Give it one row as it is, and one as it would be."
        findings.add("CONTRADICTION", f"{path}.replaces", description)
    elif old.build.replaces:
        description = (
            f"{quoted(old.id)} is a retrofit, and cannot be replaced in turn. "
            f"Name {quoted(old.build.replaces)}, and price both works together."
        )
        findings.add("CONTRADICTION", f"{path}.replaces", description)
    elif old.HasField("contract"):
        description = f"{quoted(old.id)} has a contract, so it cannot be replaced. Remove this, or that."
        findings.add("CONTRADICTION", f"{path}.replaces", description)
    if build.downtime_months and not build.replaces:
        description = "Only a site that is replaced goes dark. Add replaces, or remove this."
        findings.add("CONTRADICTION", f"{path}.downtime_months", description)
    elif build.downtime_months > build.lead_time_months:
        description = (
            f"Downtime is part of the lead time, which is {count(build.lead_time_months, 'month')}. "
            "Shorten it, or raise lead_time_months."
        )
        findings.add("CONTRADICTION", f"{path}.downtime_months", description)


def _check_phase(
    site: Site, path: str, sites: Mapping[str, Site], calendar: Calendar, findings: Findings
) -> None:
    if not (needed := sites.get(site.build.requires)):
        return
    chain = {site.id}
    link = needed
    while link.id not in chain and link.build.requires in sites:
        chain.add(link.id)
        link = sites[link.build.requires]
    due, needed_due = first_due(site.build, calendar), first_due(needed.build, calendar)
    if not needed.HasField("build"):
        description = f"{quoted(needed.id)} is open already. Name a site that has a build, or remove this."
        findings.add("CONTRADICTION", path, description)
    elif link.id == site.id and site.id == min(chain):  # One error for each circle.
        description = f"{quoted(site.id)} ends up requiring itself. Remove one requires from the circle."
        findings.add("CONTRADICTION", path, description)
    elif site.build.started and due < needed_due:
        description = (
            f"These works have started and are due in {calendar.label(due)}, and {quoted(needed.id)} cannot "
            f"be due before {calendar.label(needed_due)}. Remove this, or correct the dates."
        )
        findings.add("CONTRADICTION", path, description)


def _check_contract(site: Site, path: str, calendar: Calendar, findings: Findings) -> None:
    start = site.contract.start_period
    if start and site.HasField("build"):
        description = "A candidate's term begins when it opens. Remove this."
        findings.add("CONTRADICTION", f"{path}.start_period", description)
    elif start and calendar.index(start) > 0:
        description = (
            f"{start} is after the horizon's start. For a site that opens later, remove this and give "
            f"the site a build with started: {start}."
        )
        findings.add("OUT_OF_RANGE", f"{path}.start_period", description)
    elif (end := forced_exit(site, calendar)) is not None and end < 0:
        description = (
            f"The term's last period was {calendar.label(end - 1)}, and it does not renew. "
            "Remove the site, or correct the contract."
        )
        findings.add("CONTRADICTION", f"{path}.term_months", description)
