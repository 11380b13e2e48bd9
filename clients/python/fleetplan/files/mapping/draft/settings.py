"""Drafts the settings of a table that has a label and a value in each row."""

import re

from fleetplan.files.mapping.draft import vocabulary
from fleetplan.files.mapping.draft.entry import DraftEntry, DraftLine, fits, line_for, own_name, topic_named
from fleetplan.files.mapping.tables import KeptTable, plain, value_beside
from fleetplan.files.tables.cells import Row
from fleetplan.files.tables.header import is_figure
from fleetplan.schema.words import listing

_EXCHANGE_RATE = re.compile(r"\b([A-Z]{3}) ?(?:/|:|-|to) ?([A-Z]{3})\b")


def as_settings(table: KeptTable) -> DraftEntry:
    """An entry with a line for each label that is a setting's, which may be none."""
    entry = DraftEntry(table, "settings", [], runs_down=True)
    values = {cell.text for row in table.rows for cell in row.values()}
    for row in table.rows:
        lines = (_line(entry, row, column, values) for column in row)
        if line := next(filter(None, lines), None):
            entry.lines.append(line)
    return entry


def _line(entry: DraftEntry, row: Row, column: int, values: set[str]) -> DraftLine | None:
    """The line for the cell in this column, if that is the label of a setting which has none yet."""
    heading = plain(row[column].text)
    topic = topic_named("settings")
    value, unit = value_beside(row, column)
    if value is None or is_figure(row[column]):
        return None
    if (codes := _EXCHANGE_RATE.search(heading)) and is_figure(value):
        if codes[1] in values:  # It is the problem's own currency.
            return DraftLine(
                heading, doubt=f"for prices in {codes[2]}, give its cost in finance.exchange_rates"
            )
        doubt = f"is this what one {codes[1]} costs in the problem's currency?"
        return DraftLine(heading, [f"finance.exchange_rates.{codes[1]}"], doubt)
    names = [*own_name(topic, heading), *vocabulary.SETTINGS]
    name = next((name for name in names if fits(name, heading, topic, [value])), None)
    if name is None or entry.line_of(name.target):
        return None
    if others := [cell.text for at, cell in row.items() if at > value.place.column and is_figure(cell)]:
        name = name._replace(doubt=f"{value.text} is taken, and not {listing(others, joiner='or')}")
    return line_for(heading, name, topic, entry.source, [unit or value])
