"""When each site opens, goes dark and closes, and whether its build and its contract allow that."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from fleetplan.schema.words import listing
from fleetplan.solver.audit.facts import NEVER, Facts, Violation, at
from fleetplan.v1 import Plan, PowerOption, PowerPurchase, Site, SiteBuild


@dataclass(slots=True)
class Project:
    """A build or a power option that has started, or that the plan starts."""

    terms: SiteBuild | PowerOption
    starts: int
    due: int  # When it is promised.
    ready: int  # When it is done, after any delay.


@dataclass(slots=True)
class Timeline:
    """The periods in which things happen to a site. NEVER stands for what does not happen."""

    site: Site
    project: Project | None  # Its build.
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


def project_of(facts: Facts, terms: SiteBuild | PowerOption, chosen_start: str) -> Project | None:
    if not (start := terms.started or chosen_start):
        return None
    starts = facts.calendar.index(start)
    due = starts + facts.duration(terms.lead_time_months)
    delay = facts.duration(terms.delay_months) if isinstance(terms, SiteBuild) else 0
    return Project(terms, starts, due, due + delay)


def options_of(facts: Facts, purchases: Iterable[PowerPurchase]) -> dict[str, Project]:
    """The power options that have started, or that these purchases start."""
    starts = {row.power_option: row.start_period for row in purchases if row.start_period}
    options = {name: project_of(facts, row, starts.get(name, "")) for name, row in facts.options.items()}
    return {name: project for name, project in options.items() if project}


def timelines_of(facts: Facts, plan: Plan) -> dict[str, Timeline]:
    starts = {build.site: build.start_period for build in plan.builds}
    timelines = {}
    for name, site in facts.sites.items():
        if site.HasField("build"):
            project = project_of(facts, site.build, starts.get(name, ""))
            due, opens = (project.due, project.ready) if project else (NEVER, NEVER)
            term_start = opens
        else:
            project, due, opens = None, -NEVER, -NEVER
            term_start = facts.calendar.index(site.contract.start_period) if site.HasField("contract") else 0
        term = range(term_start, term_start + facts.duration(site.contract.term_months))
        timelines[name] = Timeline(site, project, due, opens, term)
    for row in plan.exits:
        timelines[row.site].left = facts.period_of[row.period]
    for name, new in timelines.items():
        if new.project and new.site.build.replaces:
            old = timelines[new.site.build.replaces]
            downtime = facts.duration(new.site.build.downtime_months)
            old.successor, old.replaced = name, new.opens
            old.orders_end = new.due - downtime
            old.dark = old.orders_end if downtime else new.opens
    return timelines


def check_timelines(facts: Facts, timelines: dict[str, Timeline]) -> Iterator[Violation]:
    label = facts.calendar.label
    retrofits = defaultdict(list)
    for name, timeline in timelines.items():
        build = timeline.site.build
        if timeline.project and build.replaces:
            retrofits[build.replaces].append(name)
        if timeline.project and build.requires and (first := timelines[build.requires]).due > timeline.due:
            state = f"is not due until {label(first.due)}" if first.project else "is not built"
            due = f"{name} is due in {label(timeline.due)}"
            yield Violation("requires", f"{due}, but it requires {build.requires}, which {state}.")
        if timeline.due > timeline.orders_end or timeline.opens > timeline.dark:
            state = f"does not open until {label(timeline.opens)}" if timeline.project else "is not built"
            yield Violation("replaces", f"{timeline.successor} replaces {name}, which {state}.")
        if timeline.site.HasField("contract"):
            yield from _check_contract(facts, name, timeline)
    for old, names in retrofits.items():
        if len(names) > 1:
            yield Violation("replaces", f"Each of {listing(names)} replaces {old}, so only one can be built.")


def _check_contract(facts: Facts, name: str, timeline: Timeline) -> Iterator[Violation]:
    label = facts.calendar.label
    contract = timeline.site.contract
    if timeline.left < NEVER:
        leaves = f"The plan leaves {name} in {label(timeline.left)}"
        if timeline.left <= timeline.opens:
            yield Violation("contract", f"{leaves}, before it has been open.")
        elif timeline.left < timeline.term.stop < NEVER and not contract.exit_fee:
            runs = f"runs through {label(timeline.term.stop - 1)}"
            yield Violation("exit_fee", f"{leaves}, but its contract {runs} and has no exit_fee.")
    end = max(timeline.term.stop, 0)
    if not contract.renews and end in facts.periods and timeline.left > end:
        description = f"The contract of {name} has renews: false, so exits must list it for {label(end)}."
        yield Violation("renews", description)
