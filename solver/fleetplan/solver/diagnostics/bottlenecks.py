"""The limits that a plan runs into: where one more unit, or one more rental, would not fit."""

from collections.abc import Iterator
from operator import attrgetter

import numpy as np

from fleetplan.schema.periods import Calendar
from fleetplan.solver.arrays import Floats
from fleetplan.solver.model import Formulation
from fleetplan.solver.model.limits import Binding, Limit
from fleetplan.solver.results.decisions import columns_of
from fleetplan.v1 import Bottleneck, Plan


def bottlenecks(formulation: Formulation, plan: Plan) -> list[Bottleneck]:
    """Each limit that leaves the plan no room, the earliest first, in the words that its rule declares."""
    calendar = formulation.inputs.calendar
    x = columns_of(formulation, plan)
    found: list[Binding] = []
    for limit in sorted(formulation.model.limits, key=attrgetter("kind")):
        if isinstance(limit.bottleneck, str):
            found += _used_up(limit, limit.bottleneck, x, calendar)
        elif limit.bottleneck:
            found += limit.bottleneck(limit, plan)
    return [
        Bottleneck(field=field, subject=subject, periods=map(calendar.label, periods), description=words)
        for field, subject, periods, words in sorted(found, key=lambda binding: binding.periods[0])
    ]


def _used_up(limit: Limit, words: str, x: Floats, calendar: Calendar) -> Iterator[Binding]:
    """The subjects that use a limit, and have no room under it for one more lot."""
    for subject, used in enumerate(limit.used.value(x)):
        is_full = (used > 0) & (used + limit.lot[subject] > limit.allowed[subject])
        # A limit that has no axis of periods binds in all of them.
        in_period = is_full & np.ones(calendar.periods, dtype=bool)
        if periods := np.unique(np.nonzero(in_period)[-1]).tolist():
            label = limit.label(subject)
            description = f"{words.format(subject=label)} in {calendar.span(periods)}."
            yield Binding(limit.field.format(subject), label, periods, description)
