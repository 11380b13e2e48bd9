"""A change to a problem that may make it feasible, and how to make that change."""

from typing import NamedTuple

from fleetplan.schema.fields import assign, locate, rule_of
from fleetplan.schema.periods import Calendar
from fleetplan.solver.inputs.resolve.defaults import fill_defaults
from fleetplan.v1 import Catalog, Change, Problem


class Fix(NamedTuple):
    """Changes to a problem, with the limit that they ease and what they do in words."""

    title: str
    words: str
    changes: list[Change]


def apply_changes(problem: Problem, changes: list[Change]) -> Problem:
    """A copy of a filled problem with a remedy's changes made."""
    changed = Problem()
    changed.CopyFrom(problem)
    calendar = Calendar.of(problem.horizon)
    for change in changes:
        row, field = locate(changed, change.field)
        values = getattr(row, field.name)
        if change.cleared:
            row.ClearField(field.name)
        elif change.added_id:
            values.append(change.added_id)
        elif change.needed_period:
            assign(row, field, change.needed_period)
        elif rule_of(field).series:
            values[:] = list(values) * (calendar.periods // len(values))
            values[calendar.index(change.period)] = change.needed
        else:
            assign(row, field, type(values)(change.needed))
    return fill_defaults(changed, Catalog())[0]
