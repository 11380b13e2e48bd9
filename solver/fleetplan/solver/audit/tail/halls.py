"""When each hall is open after the horizon, and whether the works that the tail does are on offer."""

from collections import Counter
from collections.abc import Iterator

from fleetplan.solver.audit.estate import Estate
from fleetplan.solver.audit.facts import NEVER, Facts, Violation
from fleetplan.solver.audit.halls import Works, halls_of, works_of
from fleetplan.solver.audit.tail.steps import Steps
from fleetplan.v1 import Plan, PowerOption, SiteBuild, Tail


class TailHalls:
    """`open` and `live` are the share of each step for which a site is so."""

    def __init__(self, facts: Facts, steps: Steps, plan: Plan) -> None:
        tail = plan.tail
        self.halls = halls_of(facts, Plan(builds=[*plan.builds, *tail.builds], exits=plan.exits))
        self.given_up = {row.site: facts.calendar.index(row.period) for row in tail.exits}
        self.open, self.live = dict[str, list[float]](), dict[str, list[float]]()
        for name, hall in self.halls.items():
            closes = hall.left
            if hall.site.HasField("contract"):
                notice = self.given_up.get(name, NEVER) if hall.site.contract.renews else 0
                closes = min(closes, max(hall.term.stop, notice))
            self.open[name] = steps.shares(hall.opens, min(closes, hall.replaced))
            self.live[name] = steps.shares(hall.opens, min(closes, hall.dark))
        starts = {
            row.power_option: row.start_period for row in (*plan.power_purchases, *tail.power_purchases)
        }
        self.options: dict[str, Works] = {
            name: works
            for name, option in facts.options.items()
            if (works := works_of(facts, option, starts.get(name, "")))
        }


def check_works(facts: Facts, left: Estate, tail: Tail) -> Iterator[Violation]:
    built = {name for name, hall in left.halls.items() if hall.opens < NEVER}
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
    bought = Counter([*left.options, *(row.power_option for row in tail.power_purchases)])
    for row in tail.power_purchases:
        if (option := facts.options.get(row.power_option)) is None or bought[option.id] > 1:
            yield Violation("power_purchases", f"{row.power_option} cannot be bought.")
        else:
            yield from _check_dates(facts, option.id, option, row.start_period, row.ready_period)
    for leaving in tail.exits:
        if (
            leaving.site not in facts.sites
            or not facts.sites[leaving.site].contract.renews
            or leaving.period not in tail.steps
        ):
            yield Violation("exits", f"{leaving.site} cannot be given up in {leaving.period}.")


def _check_dates(
    facts: Facts, name: str, terms: SiteBuild | PowerOption, start: str, ready: str
) -> Iterator[Violation]:
    """Work may start inside the horizon, but no hall goes dark there for it."""
    try:
        works = works_of(facts, terms, start)
    except ValueError:
        works = None
    downtime = facts.wait(terms.downtime_months) if isinstance(terms, SiteBuild) else 0
    if (
        not works
        or start < max(terms.earliest_start, facts.labels[0])  # Labels sort as periods do.
        or facts.calendar.label(works.ready) != ready
        or (works.due - downtime if downtime else works.ready) < len(facts.periods)
    ):
        yield Violation("builds", f"{name} cannot start in {start} and be ready in {ready}.")
