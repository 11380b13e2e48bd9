"""Remedies that drop a pin, or waive a term that a rule has declared."""

from collections.abc import Iterator

import numpy as np

from fleetplan.schema.fields import locate, rows_of
from fleetplan.solver.diagnostics.fixes import Fix
from fleetplan.solver.model import Formulation
from fleetplan.solver.model.limits import Waiver
from fleetplan.v1 import Change, Problem

# Only a few remedies are shown, so the terms that are easiest to change are tried first. Others come last.
_EASIEST_FIRST = (
    "workloads",
    "systems",
    "quotes",
    "vendors",
    "sites",
    "power_options",
    "signed_orders",
    "existing_fleet",
)


def waivers(formulation: Formulation) -> list[Fix]:
    """A fix for each pin, then for each term that can be left out, then for each that needs another value."""
    problem = formulation.inputs.problem
    tables = {table: rank for rank, table in enumerate(_EASIEST_FIRST)}
    ranked = [
        ((waiver.to is not None, tables.get(waiver.table, len(tables)), index), fix)
        for waiver in formulation.model.waivers
        for index, fix in _waived(problem, waiver)
    ]
    ranked.sort(key=lambda pair: pair[0])
    return [*_dropped_pins(problem), *(fix for _, fix in ranked)]


def _waived(problem: Problem, waiver: Waiver) -> Iterator[tuple[int, Fix]]:
    """The index of each row that the waiver applies to, and its fix."""
    for index, row in enumerate(getattr(problem, waiver.table)):
        path = waiver.field.format(index)
        holder, field = locate(problem, path)
        value = getattr(holder, field.name)
        applies = value if waiver.where is None else np.ravel(waiver.where)[index]
        if not applies:
            continue
        change = Change(field=path, subject=row.id, cleared=waiver.to is None, needed=waiver.to)
        if waiver.to is not None and (not field.has_presence or holder.HasField(field.name)):
            change.current = value
        words = {"subject": row.id, "value": value, "row": row}
        yield index, Fix(waiver.title.format(**words), waiver.remedy.format(**words), [change])


def _dropped_pins(problem: Problem) -> Iterator[Fix]:
    for path, pin in rows_of(problem, "pins"):
        on = pin.quote or pin.system or pin.offer or pin.power_option or pin.site
        name = path.removeprefix("problem.") + (f" on {on}" if on else "")
        changes = [
            Change(field=f"{path}.at_least", subject=on, needed=0),  # A pin is invalid without a count.
            Change(field=f"{path}.exactly", subject=on, cleared=True),
            Change(field=f"{path}.at_most", subject=on, cleared=True),
        ]
        yield Fix(name, f"drop {name}", changes)
