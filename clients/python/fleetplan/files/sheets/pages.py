"""Lays a message out as the sheets that a planner would make by hand."""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

from google.protobuf.message import Message

from fleetplan.files.sheets.headings import UNIT, axis_words, is_note, owner_names
from fleetplan.files.sheets.layout import CURRENCY, ROW, Column, Table, Topic, folded, layout_of, rows_of
from fleetplan.files.sheets.spelling import Content, as_cell, in_quotes, spell, spell_list, spell_text
from fleetplan.files.sheets.values import Context
from fleetplan.schema.fields import is_set, rule_of


class Slot(NamedTuple):
    """A column of a page, or a row of the settings. `column` is the field that it holds, if any."""

    heading: str
    column: Column | None = None

    @classmethod
    def of(cls, column: Column) -> Self:
        return cls(column.name, column)


@dataclass(frozen=True)
class Page:
    """One sheet to write. The settings have one row, which is written downwards."""

    name: str
    topic: Topic
    slots: list[Slot]
    rows: list[list[Content]]


class _Row(NamedTuple):
    message: Any
    names: list[str]  # The names of the rows that it is nested in, and then its own.


class Pages:
    """A message as sheets. `spare` has the paths of fields that get a column although no row gives them."""

    def __init__(self, root: Message, spare: Collection[str] = ()) -> None:
        self.layout, self.context, self._spare = layout_of(root.DESCRIPTOR), Context(root), spare
        self._with_own_currency = {  # The tables in which some row has a currency of its own.
            table
            for table in self.layout.tables[1:]
            if any(getattr(row, CURRENCY, "") for row in rows_of(table, root))
        }
        self.pages = list(self._pages(self.layout.settings, [_Row(root, [])], has_ids=False))

    def unit_of(self, table: Table, column: Column) -> str:
        """The unit to show with a field, unless its name says it or a cell's format does."""
        unit, currency = rule_of(column.field).unit, self.context.currency
        if unit.startswith("money") and not self._with_own_currency.isdisjoint([*table.owners, table]):
            return ""
        if unit in ("fraction", "ratio") or "demand" in unit:
            return ""
        if folded(unit) in folded(column.name):
            return ""
        return unit.replace("money", currency) if re.fullmatch("[A-Z]{3}", currency) else unit

    def _pages(self, table: Table, rows: list[_Row], has_ids: bool) -> Iterator[Page]:
        keyed = [column for column in table.columns if has_ids and self._has_own_page(column, rows)]
        cells = [dict(self._cells(table, row.message, keyed)) for row in rows]
        slots = [Slot(table.heading_of(owner)) for owner in table.owners]
        has_children = any(child.source.value(row.message) for child in table.children for row in rows)
        if table.parent is not None and not has_ids and (has_children or not all(cells)):
            slots.append(Slot(ROW))
        spare = [column for column in table.columns if Topic(table, column).path in self._spare]
        used = dict.fromkeys([*(slot for row in cells for slot in row), *map(Slot.of, spare)])
        order = sorted(table.columns, key=lambda column: column is not table.key)
        fields = sorted(used, key=lambda slot: order.index(slot.column or order[0]))
        lines = [
            [*row.names[: len(slots)], *(own.get(slot, "") for slot in fields)]
            for row, own in zip(rows, cells, strict=True)
        ]
        yield Page(self.layout.names[Topic(table)], Topic(table), slots + fields, lines)
        for column in keyed:
            yield self._keyed_page(Topic(table, column), column, rows)
        for child in table.children:
            groups = [(row, child.source.value(row.message)) for row in rows]
            ids = [[child.key.value(message) for message in group] for _, group in groups if child.key]
            by_id = bool(ids) and all(all(group) and len(set(group)) == len(group) for group in ids)
            nested = [
                _Row(message, [*row.names, _name(child, message) if by_id else str(index)])
                for row, group in groups
                for index, message in enumerate(group, 1)
            ]
            if nested or any(path.startswith(f"{child.name}.") for path in self._spare):
                yield from self._pages(child, nested, by_id)

    def _varies(self, column: Column, row: Message) -> bool:
        """Whether a field takes a cell for each key, or for each period."""
        if column.is_series:
            calendar = self.context.calendar
            return calendar is not None and 1 < len(column.value(row)) == calendar.periods
        return column.is_map and bool(column.value(row))

    def _has_own_page(self, column: Column, rows: list[_Row]) -> bool:
        """Whether a series or a map gets a sheet of its own. Maps of text read best beside their rows."""
        return column.is_numeric and any(self._varies(column, row.message) for row in rows)

    def _cells(self, table: Table, row: Message, keyed: list[Column]) -> Iterator[tuple[Slot, Content]]:
        for column in table.columns:
            if not is_set(column.holder(row), column.field):
                continue
            value = column.value(row)
            if self._varies(column, row):
                if column not in keyed:
                    for key, content in self._keyed_cells(table, column, row).items():
                        yield Slot(f"{column.name}: {key}", column), content
            elif column.field.is_repeated:
                yield Slot.of(column), spell_list(column, value, self.context)
            elif column is table.key:
                yield Slot.of(column), _name(table, row)
            elif column.field.message_type is None:
                yield Slot.of(column), spell(column, value, self.context)
            elif not value.ListFields():  # A message that has values needs no cell to say that it is there.
                yield Slot.of(column), "yes"

    def _keyed_cells(self, table: Table, column: Column, row: Message) -> dict[str, Content]:
        values = column.value(row)
        if column.is_map:
            keyed = {self._key(table, column, key): values[key] for key in sorted(values)}
        else:
            labels = self.context.calendar.labels if self.context.calendar else []
            keyed = dict(zip(labels, values, strict=True))
        return {key: spell(column, value, self.context) for key, value in keyed.items()}

    def _key(self, table: Table, column: Column, key: str) -> str:
        text = spell_text(key)
        is_word = folded(text) in (*UNIT, *axis_words(column), *owner_names(table), "value") or is_note(text)
        return in_quotes(key) if is_word or self.context.name(column, as_cell(text)) != key else text

    def _keyed_page(self, topic: Topic, column: Column, rows: list[_Row]) -> Page:
        table = topic.table
        given = [row for row in rows if self._varies(column, row.message)]
        cells = [self._keyed_cells(table, column, row.message) for row in given]
        keys = list(dict.fromkeys(key for row in cells for key in row))
        slots = [Slot(table.heading_of(owner)) for owner in [*table.owners, table]]
        lines = [
            [*row.names, *(own.get(key, "") for key in keys)] for row, own in zip(given, cells, strict=True)
        ]
        return Page(self.layout.names[topic], topic, slots + [Slot(key, column) for key in keys], lines)

    def lines(self, page: Page) -> list[list[Content]]:
        """A page's header and rows, as they are written."""
        headings = [slot.heading for slot in page.slots]
        if page.topic.column:
            return [[*headings], *page.rows]
        units = [self.unit_of(page.topic.table, slot.column) if slot.column else "" for slot in page.slots]
        if page.topic.table.parent is None:
            return [["setting", "value", "unit"], *map(list, zip(headings, page.rows[0], units, strict=True))]
        # After a key, as in `labels: a`, a unit would be read as more of the key.
        header: list[Content] = [
            f"{heading} ({unit})" if unit and ":" not in heading else heading
            for heading, unit in zip(headings, units, strict=True)
        ]
        return [header, *page.rows]


def _name(table: Table, row: Message) -> str:
    """A row's id, which must not pass for a heading."""
    name = table.key.value(row) if table.key else ""
    return in_quotes(name) if folded(name) in owner_names(table) else spell_text(name)
