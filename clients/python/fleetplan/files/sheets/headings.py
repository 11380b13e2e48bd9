"""What the text at the head of a column names."""

import re
from collections import Counter
from collections.abc import Mapping
from functools import cache
from typing import NamedTuple

from fleetplan.files.reading import FileError
from fleetplan.files.sheets.layout import ROW, FieldPath, RowTable, normalized
from fleetplan.files.tables.cells import ERROR, Cell, Row
from fleetplan.files.tables.periods import PERIOD_WORDS, is_period
from fleetplan.files.tables.units import is_unit, unit_in
from fleetplan.schema.fields import rule_of
from fleetplan.schema.words import nearest, quoted, suggest

UNIT = ("unit", "units")
_NOTES = re.compile(r"(\w+ )?(notes?|comments?|remarks?)( ?\d+)?|description|help|read ?me", re.IGNORECASE)
_TOTAL = re.compile(r"(grand |sub[- ]?)?totals?([ :(].*)?|.* (sub)?totals?:?|sum:?", re.IGNORECASE)
_WITH_UNIT = re.compile(r"(.*?) ?[(\[]([^()\[\]]+)[)\]]\*?")
_LONGEST = 300


class Heading(NamedTuple):
    """A field, with the period or key that this column is for, and the unit of its numbers."""

    column: FieldPath
    key: Cell | None = None
    unit: str = ""


def is_note(text: str) -> bool:
    """Whether a sheet or a column with this name is for people alone."""
    return is_marked(text) or _NOTES.fullmatch(text[:_LONGEST]) is not None


def is_marked(text: str) -> bool:
    """Whether text starts with the # that leaves something out."""
    return text.startswith("#") and not ERROR.fullmatch(text)


def is_total(text: str) -> bool:
    return _TOTAL.fullmatch(text[:_LONGEST]) is not None


def split_unit(text: str) -> tuple[str, str]:
    """A name, and the unit in brackets after it, if it has one: `hall` and `MW` for `hall (MW)`."""
    parts = _WITH_UNIT.fullmatch(text[:_LONGEST])
    return (parts[1], parts[2]) if parts and is_unit(parts[2]) else (text, "")


def axis_words(column: FieldPath) -> tuple[str, ...]:
    """What may head a column of the periods of a series, or of the keys of a map."""
    return PERIOD_WORDS if column.is_series else (column.refers_to or "key",)


@cache
def owner_names(table: RowTable) -> dict[str, RowTable]:
    """The headings of the columns that say which row is meant. They give way to the table's fields."""
    names = {normalized(table.heading_of(owner)): owner for owner in [*table.owners, table]}
    if table.key:
        id_headings = (table.key.name, "name", normalized(table.name), normalized(f"{table.noun} id"))
        names |= dict.fromkeys(id_headings, table)
    taken = {normalized(column.name) for column in table.columns if column is not table.key}
    return {name: owner for name, owner in names.items() if name not in taken and name != ROW}


@cache
def _columns(table: RowTable) -> dict[str, FieldPath]:
    names = {normalized(column.name): column for column in table.columns}
    if table.parent is None:  # A setting may go by its last name, where no other has it.
        last_names = Counter(normalized(column.field.name) for column in table.columns)
        for column in table.columns:
            if last_names[name := normalized(column.field.name)] == 1:
                names.setdefault(name, column)
    return names


def without_units(columns: Mapping[str, FieldPath]) -> dict[str, FieldPath]:
    """Columns by their plain names, and by those with no unit: `IT power (MW)` finds `it_power_kw`."""
    return {
        name.removesuffix(normalized(rule_of(column.field).unit.removeprefix("money"))): column
        for name, column in columns.items()
    } | dict(columns)


def with_other_unit(stems: Mapping[str, FieldPath], text: str) -> Heading | None:
    """Reads a name that ends in a unit of its own, such as `it_power_mw` or `demand per day`."""
    for gap in list(re.finditer("[_ ]", text))[:8]:
        column = stems.get(normalized(text[: gap.start()]))
        unit = text[gap.end() :].replace("_", " ")
        if column and column.is_numeric and is_unit(unit.removeprefix("in ")):
            return Heading(column, unit=unit)
    return None


@cache
def _stems(table: RowTable) -> dict[str, FieldPath]:
    return without_units(_columns(table))


def find_heading(table: RowTable, cell: Cell) -> Heading | None:
    """Reads a heading such as `it_power_kw`, `IT power (MW)`, `demand: 2027-Q1` or `labels.team`."""
    text, columns = cell.text, _columns(table)
    name, colon, key = text.partition(":")
    if key and (column := columns.get(normalized(name))):
        key, unit = split_unit(key.strip()) if column.is_numeric else (key.strip(), "")
        if _takes(column, key):
            return Heading(column, cell._replace(text=key), unit)
    text = " ".join(text.removesuffix(colon).split())
    if len(text) > _LONGEST:
        return None
    parts = _WITH_UNIT.fullmatch(text)
    if parts and (column := _stems(table).get(normalized(parts[1]))):
        return Heading(column, unit=parts[2])
    if column := columns.get(normalized(text)):
        return Heading(column)
    for gap in list(re.finditer("[. ]", text))[:8]:
        column = columns.get(normalized(text[: gap.start()]))
        key, unit = split_unit(text[gap.end() :])
        if column and _takes(column, key) and (column.is_series or " " not in key):
            return Heading(column, cell._replace(text=key), unit)
    return with_other_unit(_stems(table), text)


def known_headings(table: RowTable, row: Row) -> int:
    names = {ROW, *owner_names(table)} - {normalized(table.name)}
    return sum(normalized(cell.text) in names or bool(find_heading(table, cell)) for cell in row.values())


def _takes(column: FieldPath, key: str) -> bool:
    return column.is_map or (column.is_series and is_period(key))


def suggest_field(text: str, names: list[str]) -> str:
    """A remedy for an unknown name. To take it must not change the unit of the figures under that name."""
    name = re.sub(r"\s+", "_", text)
    meant = nearest(name, names)
    unit = split_unit(text)[1] or unit_in(text, "months").text
    if meant and unit and unit_in(unit, "months")[1:] != unit_in(meant, "months")[1:]:
        return f"Did you mean {quoted(meant)}? If so, write {quoted(unit)} after it or with each figure."
    return suggest(name, names)


def unknown_heading(table: RowTable, cell: Cell) -> FileError:
    names = [column.name for column in table.columns] + [table.heading_of(owner) for owner in table.owners]
    kind = "a column of " + table.name if table.parent else "a setting"
    names += [] if table.parent else [column.field.name for column in table.columns]
    hint = suggest_field(cell.text, names)
    description = f"{quoted(cell.text)} is not {kind}. {hint} To leave it out, start it with #."
    return FileError(description, cell.place, "UNKNOWN_FIELD")
