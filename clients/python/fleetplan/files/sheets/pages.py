"""Lays a message out as the sheets that a planner would make by hand."""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

from google.protobuf.message import Message

from fleetplan.files.sheets.headings import UNIT, axis_words, is_note, owner_names
from fleetplan.files.sheets.layout import CURRENCY, ROW, Column, Table, Topic, folded, layout_of, rows_of
from fleetplan.files.sheets.spelling import Content, as_cell, in_quotes, spell, spell_list, spell_text
from fleetplan.files.sheets.values import Context, is_numeric
from fleetplan.schema.fields import is_set, rule_of


class Slot(NamedTuple):
    """A column of a page, or a row of the settings. `column` is the field that it holds, if any."""

    heading: str
    column: Column | None = None


@dataclass(frozen=True)
class Page:
    """The settings have one row, which is written downwards."""

    name: str
    topic: Topic
    slots: list[Slot]
    rows: list[list[Content]]


class _Row(NamedTuple):
    message: Any
    names: list[str]  # Of the rows that it is nested in, and then its own.


class Pages:
    """`spare` has the paths of fields that get a column although no row gives them."""

    def __init__(self, root: Message, spare: Collection[str] = ()) -> None:
        descriptor: Any = root.DESCRIPTOR
        self.layout, self.context, self._spare = layout_of(descriptor), Context(root), spare
        self._mixed = {  # The tables in which some row has a currency of its own.
            table
            for table in self.layout.tables[1:]
            if any(getattr(row, CURRENCY, "") for row in rows_of(table, root))
        }
        self.pages = list(self._pages(self.layout.settings, [_Row(root, [])], has_ids=False))

    def unit_of(self, table: Table, column: Column) -> str:
        """The unit to show with a field, unless its name says it or a cell's format does."""
        unit, currency = rule_of(column.field).unit, self.context.currency
        if unit.startswith("money") and not self._mixed.isdisjoint([*table.owners, table]):
            return ""
        if unit in ("fraction", "ratio") or "demand" in unit:
            return ""
        if folded(unit) in folded(column.name):
            return ""
        return unit.replace("money", currency) if re.fullmatch("[A-Z]{3}", currency) else unit

    def _pages(self, table: Table, rows: list[_Row], has_ids: bool) -> Iterator[Page]:
        spread = [column for column in table.columns if has_ids and self._needs_page(column, rows)]
        cells = [dict(self._cells(table, row.message, spread)) for row in rows]
        slots = [Slot(table.heading_of(owner)) for owner in table.owners]
        has_children = any(child.source.value(row.message) for child in table.children for row in rows)
        is_labelled = table.parent is not None and not has_ids and (has_children or not all(cells))
        slots += [Slot(ROW)] * is_labelled
        spare = [column for column in table.columns if Topic(table, column).path in self._spare]
        used = dict.fromkeys([*(slot for row in cells for slot in row), *map(self._slot, spare)])
        order = sorted(table.columns, key=lambda column: column is not table.key)
        fields = sorted(used, key=lambda slot: order.index(slot.column or order[0]))
        lines = [
            [*row.names[: len(slots)], *(own.get(slot, "") for slot in fields)]
            for row, own in zip(rows, cells, strict=True)
        ]
        yield Page(self.layout.names[Topic(table)], Topic(table), slots + fields, lines)
        for column in spread:
            yield self._spread_page(Topic(table, column), column, rows)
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

    def _needs_page(self, column: Column, rows: list[_Row]) -> bool:
        """Labels read best beside their rows."""
        return (
            column.spreads and is_numeric(column) and any(self._varies(column, row.message) for row in rows)
        )

    def _slot(self, column: Column) -> Slot:
        return Slot(column.name, column)

    def _cells(self, table: Table, row: Message, spread: list[Column]) -> Iterator[tuple[Slot, Content]]:
        for column in table.columns:
            if not is_set(column.holder(row), column.field):
                continue
            value = column.value(row)
            if self._varies(column, row):
                if column not in spread:
                    for key, content in self._spread(table, column, row).items():
                        yield Slot(f"{column.name}: {key}", column), content
            elif column.field.is_repeated:
                yield self._slot(column), spell_list(column, value, self.context)
            elif column.field.message_type is None:
                yield (
                    self._slot(column),
                    _name(table, row) if column is table.key else spell(column, value, self.context),
                )
            elif not value.ListFields():  # Any value in it says as much.
                yield self._slot(column), "yes"

    def _spread(self, table: Table, column: Column, row: Message) -> dict[str, Content]:
        values = column.value(row)
        if column.is_map:
            keyed = {self._key(table, column, key): values[key] for key in sorted(values)}
        else:
            keyed = dict(
                zip(self.context.calendar.labels if self.context.calendar else (), values, strict=True)
            )
        return {key: spell(column, value, self.context) for key, value in keyed.items()}

    def _key(self, table: Table, column: Column, key: str) -> str:
        text = spell_text(key)
        is_word = folded(text) in (*UNIT, *axis_words(column), *owner_names(table), "value") or is_note(text)
        return in_quotes(key) if is_word or self.context.name(column, as_cell(text)) != key else text

    def _spread_page(self, topic: Topic, column: Column, rows: list[_Row]) -> Page:
        table = topic.table
        given = [row for row in rows if self._varies(column, row.message)]
        cells = [self._spread(table, column, row.message) for row in given]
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
