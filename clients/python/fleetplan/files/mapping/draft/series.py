"""Drafts a table that holds one series, such as the forecast, or one map, such as the throughputs."""

import re

from fleetplan.files.mapping.draft import vocabulary
from fleetplan.files.mapping.draft.entry import DraftEntry, DraftLine, has_periods
from fleetplan.files.mapping.tables import KeptTable
from fleetplan.files.products import product_named
from fleetplan.files.sheets.headings import UNIT, is_note, is_total
from fleetplan.files.sheets.layout import normalized
from fleetplan.files.tables.cells import Cell
from fleetplan.files.tables.header import is_figure
from fleetplan.files.tables.periods import is_period
from fleetplan.files.tables.units import is_all_unit, unit_in

_WORKINGS = re.compile(r"growth|\b(yoy|qoq|mom)\b|%", re.IGNORECASE)  # Rows that are worked out from others.
_SAYS_OUTPUT = re.compile(r"(output|generated|completion) tok|tokens? (out|generated)|\(output\)")


def as_series(table: KeptTable) -> DraftEntry | None:
    """The entry, if the table's periods run across or down, or its headings are systems."""
    columns = {name: table.below(at) for name, at in table.headings.items() if not is_total(name)}
    systems = [name for name in columns if product_named(vocabulary.SYSTEM, name)]
    if len(systems) > 1 and re.search("throughput|per gpu", f"{table.title} {table.sheet.name}".lower()):
        return DraftEntry(table, "throughput", [DraftLine(next(iter(columns)), ["id"])])

    labels = {
        name: cells for name, cells in columns.items() if cells and not is_period(name) and not is_note(name)
    }
    if not (roles := _roles(labels, runs_across=sum(map(is_period, columns)) > 1)):
        return None
    units = [cell for name, role in roles.items() if role == "unit" for cell in labels[name]]
    stated = " ; ".join(
        cell.text for cell in (*table.grid.titles, *table.grid.header.values(), *units)
    ).lower()
    if not (series := next((name for name in vocabulary.SERIES if re.search(name.pattern, stated)), None)):
        return None

    # Without a column of ids, the other headings are the ids, and need no lines.
    names = labels if "id" in roles.values() else roles
    entry = DraftEntry(
        table, series.target, [DraftLine(name, [roles[name]] if name in roles else []) for name in names]
    )
    ids = [cell.text for cell in entry.cells_of("id")]
    entry.exceptions = [name for name in dict.fromkeys(ids) if _WORKINGS.search(name)]
    for line in entry.lines:
        if (
            not line.targets
            and "value" in roles.values()
            and len({cell.text for cell in labels[line.heading]}) > 1
        ):
            line.doubt = "if this parts the rows of one period, name those to leave out under `except`"
    if series.target.endswith("demand"):
        # A column such as `Output tokens`, beside the forecast, says nothing of the forecast's unit.
        beside = {line.heading.lower() for line in entry.lines if not line.targets}
        about = [part for part in stated.split(" ; ") if part not in beside]
        entry.doubt = _doubt_of_demand(" ; ".join([*about, *dict.fromkeys(ids)]).lower())
    return entry


def _roles(labels: dict[str, list[Cell]], *, runs_across: bool) -> dict[str, str]:
    """Which of the columns that no period heads hold the period, the unit, the id and the value."""
    roles = {}
    if not runs_across:
        if not (periods := next((name for name, cells in labels.items() if has_periods(cells)), None)):
            return {}
        roles[periods] = "period"
    for name, cells in labels.items():
        is_of_units = normalized(name) in UNIT or all(is_all_unit(cell.text) for cell in cells)
        if is_of_units and "unit" not in roles.values():
            roles[name] = "unit"
    figures = [name for name, cells in labels.items() if name not in roles and any(map(is_figure, cells))]
    words = [name for name in labels if name not in roles and name not in figures]
    if not words:
        return {} if runs_across else roles
    named = [name for name in words if re.search(vocabulary.WORKLOAD.pattern, name.lower())]
    roles[max(named or words, key=lambda name: len({cell.text for cell in labels[name]}))] = "id"
    if figures and not runs_across:
        roles[figures[0]] = "value"
    return roles


def _doubt_of_demand(about: str) -> str:
    unit = unit_in(about)
    if not unit.seconds and "gpu" not in about:
        return (
            "no unit of time is stated. Unless it is per second, add `always: {unit: tokens/day}` or the like"
        )
    if unit.counted == "token" and not _SAYS_OUTPUT.search(about):
        return "are these output tokens? If they count prompts too, add `always: {unit: total tokens}`"
    return ""
