"""When each site is open after the horizon, and whether the tail's builds and power are on offer."""

from collections import Counter
from collections.abc import Iterator

from fleetplan.solver.audit.estate import Estate
from fleetplan.solver.audit.facts import NEVER, Facts, Violation, compare
from fleetplan.solver.audit.tail.steps import TailCalendar
from fleetplan.solver.audit.timelines import Project, options_of, project_of, timelines_of
from fleetplan.v1 import Plan, PowerOption, SiteBuild, Tail


class TailTimelines:
    """The dates of sites and power options, with the tail's own builds, purchases and exits."""

    def __init__(self, facts: Facts, steps: TailCalendar, plan: Plan) -> None:
        tail = plan.tail
        self.sites = timelines_of(facts, Plan(builds=[*plan.builds, *tail.builds], exits=plan.exits))
        self.given_up = {row.site: facts.calendar.index(row.period) for row in tail.exits}
        self.open: dict[str, list[float]] = {}  # The share of each step for which a site is paid for.
        self.live: dict[str, list[float]] = {}  # The share of each step for which it runs.
        self.closes: dict[str, int] = {}
        for name, timeline in self.sites.items():
            closes = self.given_up.get(name, NEVER)
            if timeline.site.HasField("contract"):
                notice = self.given_up.get(name, NEVER) if timeline.site.contract.renews else 0
                closes = min(timeline.left, max(timeline.term.stop, notice))
            self.closes[name] = min(closes, timeline.replaced)
            self.open[name] = steps.shares(timeline.opens, self.closes[name])
            if not timeline.site.HasField("contract"):  # It runs nothing in the step in which it lapses.
                closes = next((span.start for span in steps.spans if closes in span), closes)
            self.live[name] = steps.shares(timeline.opens, min(closes, timeline.dark))
        self.options = options_of(facts, (*plan.power_purchases, *tail.power_purchases))
        # The first period without each power option that is not renewed.
        renewed = {row.power_option for row in tail.power_purchases if not row.start_period}
        self.lapses = {
            name: worn_out(facts, project)
            for name, project in self.options.items()
            if project.terms.cost and name not in renewed
        }


def worn_out(facts: Facts, project: Project) -> int:
    return project.ready + facts.life(project.terms.service_life_months)


def check_renewals(facts: Facts, timelines: TailTimelines, tail: Tail) -> Iterator[Violation]:
    """Checks that power is renewed, and a site with no contract is given up, only as it wears out."""
    renewals = [(row.power_option, row.ready_period) for row in tail.power_purchases if not row.start_period]
    dates = [(name, timelines.options.get(name), period) for name, period in renewals]
    for row in tail.exits:
        if not facts.sites[row.site].HasField("contract"):
            dates.append((row.site, timelines.sites[row.site].project, row.period))
    for name, project, period in dates:
        if not project or period != facts.calendar.label(max(worn_out(facts, project), len(facts.periods))):
            yield Violation("service_life_months", f"{name} does not wear out in {period}.")
    lapsed = {name for name in timelines.given_up if not facts.sites[name].HasField("contract")}
    for name, timeline in timelines.sites.items():
        if timeline.project and name not in lapsed and (needed := timeline.site.build.requires) in lapsed:
            yield Violation("requires", f"{name} is kept, and {needed} is not.")


def check_projects(facts: Facts, left: Estate, tail: Tail) -> Iterator[Violation]:
    built = {name for name, timeline in left.timelines.items() if timeline.opens < NEVER}
    wanted = Counter(row.site for row in tail.builds)
    for build in tail.builds:
        if build.site not in facts.sites or build.site in built or wanted[build.site] > 1:
            yield Violation("builds", f"{build.site} cannot be built.")
            continue
        terms = facts.sites[build.site].build
        yield from _check_dates(facts, build.site, terms, build.start_period, build.ready_period)
        for needed in filter(None, (terms.requires, terms.replaces)):
            if needed not in built and needed not in wanted:
                yield Violation("builds", f"{build.site} is built, and {needed} is not.")
        rivals = [name for name in (*built, *wanted) if name != build.site and name in facts.sites]
        if terms.replaces and any(facts.sites[name].build.replaces == terms.replaces for name in rivals):
            yield Violation("replaces", f"{terms.replaces} is replaced twice.")
        yield from compare("builds", build.site, build, 0.01, cost=terms.cost)
        if build.replaces != terms.replaces:
            yield Violation("replaces", f"{build.site} does not replace what it is said to.")
    yield from _check_options(facts, left, tail)
    yield from _check_exits(facts, tail)


def _check_options(facts: Facts, left: Estate, tail: Tail) -> Iterator[Violation]:
    """Checks that each option is bought at most once, and renewed at most once. A renewal has no start."""
    times = Counter((row.power_option, bool(row.start_period)) for row in tail.power_purchases)
    times.update((name, True) for name in left.options)
    for row in tail.power_purchases:
        option = facts.options.get(row.power_option)
        if not option or times[option.id, bool(row.start_period)] > 1 or row.campus != option.campus:
            yield Violation("power_purchases", f"{row.power_option} cannot be bought.")
            continue
        figures = {"cost": option.cost, "power_kw": option.power_kw}
        yield from compare("power_purchases", option.id, row, 0.01, **figures)
        if row.start_period:
            yield from _check_dates(facts, option.id, option, row.start_period, row.ready_period)


def _check_exits(facts: Facts, tail: Tail) -> Iterator[Violation]:
    times = Counter(row.site for row in tail.exits)
    for row in tail.exits:
        site = facts.sites.get(row.site)
        if site and site.HasField("contract"):
            may = site.contract.renews and row.period in tail.steps
        else:
            may = _is_period(facts, row.period)
        if site and may and times[row.site] == 1:
            yield from compare("exits", row.site, row, 0.01, fee=site.contract.end_fee, early=False)
        else:
            yield Violation("exits", f"{row.site} cannot be given up in {row.period}.")


def _is_period(facts: Facts, label: str) -> bool:
    try:
        facts.calendar.index(label)
    except ValueError:
        return False
    return True


def _check_dates(
    facts: Facts, name: str, terms: SiteBuild | PowerOption, start: str, ready: str
) -> Iterator[Violation]:
    """Checks a project's dates. It may neither start, nor make a site go dark, inside the horizon."""
    try:
        project = project_of(facts, terms, start)
    except ValueError:
        project = None
    downtime = facts.duration(terms.downtime_months) if isinstance(terms, SiteBuild) else 0
    first = len(facts.periods)
    too_early = start < max(terms.earliest_start, facts.calendar.label(first))  # Labels sort as periods do.
    dates_agree = project and facts.calendar.label(project.ready) == ready and project.due - downtime >= first
    if too_early or not dates_agree:
        yield Violation("builds", f"{name} cannot start in {start} and be ready in {ready}.")
