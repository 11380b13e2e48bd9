"""When each site opens, goes dark and closes, and whether its build and its contract allow that."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from fleetplan.schema.words import listing
from fleetplan.solver.audit.facts import NEVER, Facts, Violation, at
from fleetplan.v1 import Plan, PowerOption, PowerPurchase, Site, SiteBuild


@dataclass(slots=True)
class Works:
    """A build or a power option that has started, or that the plan starts."""

    terms: SiteBuild | PowerOption
    starts: int
    due: int  # When it is promised.
    ready: int  # When it is done, after any delay.


@dataclass(slots=True)
class Hall:
    """The periods in which things happen to a site. NEVER stands for what does not happen."""

    site: Site
    works: Works | None  # Its build.
    due: int  # When it is promised to open.
    opens: int
    term: range  # That of its contract.
    left: int = NEVER  # When the plan exits it.
    orders_end: int = NEVER  # From then on a retrofit takes its new orders.
    dark: int = NEVER  # When it stops running, for a retrofit.
    replaced: int = NEVER  # When that retrofit, `successor`, opens.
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
    delay = facts.wait(terms.delay_months) if isinstance(terms, SiteBuild) else 0
    return Works(terms, starts, due, due + delay)


def options_of(facts: Facts, purchases: Iterable[PowerPurchase]) -> dict[str, Works]:
    """The power options that have started, or that these purchases start."""
    starts = {row.power_option: row.start_period for row in purchases if row.start_period}
    options = {name: works_of(facts, row, starts.get(name, "")) for name, row in facts.options.items()}
    return {name: works for name, works in options.items() if works}


def halls_of(facts: Facts, plan: Plan) -> dict[str, Hall]:
    starts = {build.site: build.start_period for build in plan.builds}
    halls = {}
    for name, site in facts.sites.items():
        if site.HasField("build"):
            works = works_of(facts, site.build, starts.get(name, ""))
            due, opens = (works.due, works.ready) if works else (NEVER, NEVER)
            term_start = opens
        else:
            works, due, opens = None, -NEVER, -NEVER
            term_start = facts.calendar.index(site.contract.start_period) if site.HasField("contract") else 0
        term = range(term_start, term_start + facts.wait(site.contract.term_months))
        halls[name] = Hall(site, works, due, opens, term)
    for row in plan.exits:
        halls[row.site].left = facts.period_of[row.period]
    for name, new in halls.items():
        if new.works and new.site.build.replaces:
            old = halls[new.site.build.replaces]
            downtime = facts.wait(new.site.build.downtime_months)
            old.successor, old.replaced = name, new.opens
            old.orders_end = new.due - downtime
            old.dark = old.orders_end if downtime else new.opens
    return halls


def check_halls(facts: Facts, halls: dict[str, Hall]) -> Iterator[Violation]:
    retrofits, label = defaultdict(list), facts.calendar.label
    for name, hall in halls.items():
        build = hall.site.build
        if hall.works and build.replaces:
            retrofits[build.replaces].append(name)
        if hall.works and build.requires and (first := halls[build.requires]).due > hall.due:
            state = f"is not due until {label(first.due)}" if first.works else "is not built"
            due = f"{name} is due in {label(hall.due)}"
            yield Violation("requires", f"{due}, but it requires {build.requires}, which {state}.")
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
        description = f"The contract of {name} has renews: false, so exits must list it for {label(end)}."
        yield Violation("renews", description)
