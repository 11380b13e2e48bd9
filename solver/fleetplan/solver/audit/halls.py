"""When each hall opens, goes dark and closes, and whether its works and its contract allow that."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from fleetplan.schema.words import listing
from fleetplan.solver.audit.facts import NEVER, Facts, Violation, at
from fleetplan.v1 import Plan, PowerOption, Site, SiteBuild


@dataclass(slots=True)
class Works:
    """A build or a power option that has started, or that the plan starts."""

    terms: SiteBuild | PowerOption
    starts: int
    due: int
    ready: int


@dataclass(slots=True)
class Hall:
    site: Site
    works: Works | None
    due: int
    opens: int
    term: range  # Of its contract.
    left: int = NEVER
    orders_end: int = NEVER  # From then on a retrofit takes its new orders.
    dark: int = NEVER
    replaced: int = NEVER
    successor: str = ""

    def running(self, facts: Facts) -> range:
        return facts.within(self.opens, min(self.dark, self.left))

    def billed(self, facts: Facts) -> range:
        return facts.within(self.opens, min(self.replaced, self.left))

    @property
    def leaving_fee(self) -> float:
        contract = self.site.contract
        return at(contract.exit_fee, self.left) if self.left < self.term.stop else contract.end_fee


def works_of(facts: Facts, terms: SiteBuild | PowerOption, chosen_start: str) -> Works | None:
    if not (start := terms.started or chosen_start):
        return None
    starts = facts.calendar.index(start)
    due = starts + facts.wait(terms.lead_time_months)
    return Works(
        terms, starts, due, due + facts.wait(terms.delay_months if isinstance(terms, SiteBuild) else 0)
    )


def halls_of(facts: Facts, plan: Plan) -> dict[str, Hall]:
    starts, halls = {build.site: build.start_period for build in plan.builds}, {}
    for name, site in facts.sites.items():
        if site.HasField("build"):
            works = works_of(facts, site.build, starts.get(name, ""))
            due, opens = (works.due, works.ready) if works else (NEVER, NEVER)
            bound = opens
        else:
            works, due, opens = None, -NEVER, -NEVER
            bound = facts.calendar.index(site.contract.start_period) if site.HasField("contract") else 0
        halls[name] = Hall(
            site, works, due, opens, range(bound, bound + facts.wait(site.contract.term_months))
        )
    for row in plan.exits:
        halls[row.site].left = facts.period_of[row.period]
    for name, new in halls.items():
        if new.works and new.site.build.replaces:
            old, downtime = halls[new.site.build.replaces], facts.wait(new.site.build.downtime_months)
            old.successor, old.replaced, old.orders_end = name, new.opens, new.due - downtime
            old.dark = new.due - downtime if downtime else new.opens
    return halls


def check_halls(facts: Facts, halls: dict[str, Hall]) -> Iterator[Violation]:
    retrofits, label = defaultdict(list), facts.calendar.label
    for name, hall in halls.items():
        build = hall.site.build
        if hall.works and build.replaces:
            retrofits[build.replaces].append(name)
        if hall.works and build.requires and (first := halls[build.requires]).due > hall.due:
            state = f"is not due until {label(first.due)}" if first.works else "is not built"
            description = (
                f"{name} is due in {label(hall.due)}, but it requires {build.requires}, which {state}."
            )
            yield Violation("requires", description)
        if hall.due > hall.orders_end or hall.opens > hall.dark:
            state = f"does not open until {label(hall.opens)}" if hall.works else "is not built"
            yield Violation("replaces", f"{hall.successor} replaces {name}, which {state}.")
        if hall.site.HasField("contract"):
            yield from _check_contract(facts, name, hall)
    for old, names in retrofits.items():
        if len(names) > 1:
            yield Violation("replaces", f"Each of {listing(names)} replaces {old}, so only one can be built.")


def _check_contract(facts: Facts, name: str, hall: Hall) -> Iterator[Violation]:
    contract, label = hall.site.contract, facts.calendar.label
    if hall.left < NEVER and hall.left <= hall.opens:
        yield Violation("contract", f"The plan leaves {name} in {label(hall.left)}, before it has been open.")
    elif hall.left < hall.term.stop < NEVER and not contract.exit_fee:
        yield Violation(
            "exit_fee",
            f"The plan leaves {name} in {label(hall.left)}, but its contract runs through "
            f"{label(hall.term.stop - 1)} and has no exit_fee.",
        )
    end = max(hall.term.stop, 0)
    if not contract.renews and end in facts.periods and hall.left > end:
        yield Violation(
            "renews", f"The contract of {name} has renews: false, so exits must list it for {label(end)}."
        )
