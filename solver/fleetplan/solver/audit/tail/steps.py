"""The audit's own reading of the steps into which a tail is cut."""

import math
from collections.abc import Iterator, Sequence
from itertools import groupby, pairwise

from fleetplan.solver.audit.facts import NEVER, Facts, Misstatement, Violation
from fleetplan.v1 import Tail

_MOST_SHORT_YEARS = 10


def hardware_span(facts: Facts) -> int:
    """The number of periods after the horizon in which a unit or a rental may still serve."""
    problem = facts.problem
    spans = [0]
    spans += [facts.duration(offer.term_months) - 1 for offer in problem.cloud_offers]
    spans += [facts.period_after(row.last_period) - len(facts.periods) for row in problem.signed_rentals]
    if facts.sites:
        spans += [facts.life(system.service_life_months) for system in problem.systems]
        spans += [facts.duration(row.lease_term_months) for row in problem.quotes]
        spans += [facts.duration(row.lease_term_months) for row in problem.signed_orders]
    return max(spans)


def _end_of_short_steps(facts: Facts) -> int:
    years = min(max(math.ceil(facts.years(hardware_span(facts))), 1), _MOST_SHORT_YEARS)
    return len(facts.periods) + facts.duration(12 * years)


def check_steps(facts: Facts, tail: Tail) -> Iterator[Violation]:
    try:
        edges = [*map(facts.calendar.index, tail.steps), facts.calendar.index(tail.last_period) + 1]
    except ValueError as error:
        yield Misstatement("steps", f"{error}.")
        return
    starts_right = edges[0] == len(facts.periods) and tail.first_period == facts.calendar.label(edges[0])
    if not starts_right or edges != sorted(set(edges)) or _end_of_short_steps(facts) not in edges:
        description = "The steps do not run in order from the horizon's end until its units expire."
        yield Misstatement("steps", description)


class TailCalendar:
    """The steps of a tail. Periods count from the horizon's start, and discounting runs from its end."""

    def __init__(self, facts: Facts, tail: Tail) -> None:
        self._facts, self.labels = facts, list(tail.steps)
        self.first = len(facts.periods)
        self.end = facts.calendar.index(tail.last_period) + 1
        self.short_end = _end_of_short_steps(facts)
        self.spans = [range(*edges) for edges in pairwise([*map(facts.calendar.index, tail.steps), self.end])]
        self.short = [step for step, span in enumerate(self.spans) if span.start < self.short_end]
        self._discounts = {period: self.worth(period) for period in range(self.first, self.end)}
        self.weights = [self._total(span) for span in self.spans]

    def worth(self, period: int) -> float:
        """The present value of 1 paid in a period. It is 0 for what is paid before the tail, or never."""
        return self._facts.discount(period - self.first) if self.first <= period < NEVER else 0

    def shares(self, first: int, end: int = NEVER) -> list[float]:
        """The discounted share of each step that lies from `first` up to, and without, `end`."""
        inside = (range(max(first, span.start), min(end, span.stop)) for span in self.spans)
        return [self._total(part) / weight for part, weight in zip(inside, self.weights, strict=True)]

    def means(self, by_period: Sequence[float]) -> list[float]:
        """The discounted mean over each step, of values for each period of the tail."""
        return [
            math.fsum(by_period[period - self.first] * self._discounts[period] for period in span) / weight
            for span, weight in zip(self.spans, self.weights, strict=True)
        ]

    def year_of(self, period: int) -> int:
        """The year of the tail that holds a period. The last, long step counts as one year."""
        return int(self._facts.years(min(period, self.short_end) - self.first))

    def by_year(self) -> list[list[int]]:
        years = groupby(range(len(self.spans)), lambda step: self.year_of(self.spans[step].start))
        return [list(steps) for _, steps in years]

    def _total(self, periods: range) -> float:
        return math.fsum(self._discounts[period] for period in periods)
