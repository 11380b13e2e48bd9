"""Lays a message out as the sheets that a planner would make by hand."""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

from google.protobuf.message import Message

from fleetplan.files.products import built_in_id
from fleetplan.files.reading import Place
from fleetplan.files.sheets.formatting import Content, format_list, format_text, format_value, in_quotes
from fleetplan.files.sheets.headings import UNIT, axis_words, is_note, owner_names, split_unit
from fleetplan.files.sheets.layout import CURRENCY, ROW, FieldPath, RowTable, Topic, layout_of, normalized
from fleetplan.files.sheets.values import CellReader
from fleetplan.files.tables.cells import Cell
from fleetplan.schema.fields import is_set, rule_of


class Slot(NamedTuple):
    """A column of a sheet, or a row of the settings. `column` is the field that it holds, if any."""

    heading: str
    column: FieldPath | None = None

    @classmethod
    def of(cls, column: FieldPath) -> Self:
        return cls(column.name, column)


@dataclass(frozen=True)
class OutputSheet:
    """One sheet to write. The settings have one row, which is written downwards."""

    name: str
    topic: Topic
    slots: list[Slot]
    rows: list[list[Content]]


class _NamedRow(NamedTuple):
    message: Any
    names: list[str]  # The names of the rows that it is nested in, and then its own.


class OutputSheets:
    """A message as sheets. `spare` has the paths of fields that get a column although no row gives them."""

    def __init__(self, root: Message, spare: Collection[str] = ()) -> None:
        self.layout = layout_of(root.DESCRIPTOR)
        self.cell_reader = CellReader(root)
        self._spare = spare
        self._with_own_currency = {  # The tables in which some row has a currency of its own.
            table
            for table in self.layout.tables[1:]
            if any(getattr(row, CURRENCY, "") for row in table.rows_in(root))
        }
        self.sheets = list(self._sheets(self.layout.settings, [_NamedRow(root, [])], has_ids=False))

    def unit_of(self, table: RowTable, column: FieldPath) -> str:
        """The unit to show with a field, unless its name says it or a cell's format does."""
        unit, currency = rule_of(column.field).unit, self.cell_reader.currency
        if unit.startswith("money") and not self._with_own_currency.isdisjoint([*table.owners, table]):
            return ""
        if unit in ("fraction", "ratio") or "demand" in unit:
            return ""
        if normalized(unit) in normalized(column.name):
            return ""
        return unit.replace("money", currency) if re.fullmatch("[A-Z]{3}", currency) else unit

    def _sheets(self, table: RowTable, rows: list[_NamedRow], has_ids: bool) -> Iterator[OutputSheet]:
        keyed = [column for column in table.columns if has_ids and self._has_own_sheet(column, rows)]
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
        yield OutputSheet(self.layout.names[Topic(table)], Topic(table), slots + fields, lines)
        for column in keyed:
            yield self._keyed_sheet(Topic(table, column), column, rows)
        for child in table.children:
            groups = [(row, child.source.value(row.message)) for row in rows]
            ids = [[child.key.value(message) for message in group] for _, group in groups if child.key]
            by_id = bool(ids) and all(all(group) and len(set(group)) == len(group) for group in ids)
            nested = [
                _NamedRow(message, [*row.names, _name(child, message) if by_id else str(index)])
                for row, group in groups
                for index, message in enumerate(group, 1)
            ]
            if nested or any(path.startswith(f"{child.name}.") for path in self._spare):
                yield from self._sheets(child, nested, by_id)

    def _varies(self, column: FieldPath, row: Message) -> bool:
        """Whether a field takes a cell for each key, or for each period."""
        if column.is_series:
            calendar = self.cell_reader.calendar
            return calendar is not None and 1 < len(column.value(row)) == calendar.periods
        return column.is_map and bool(column.value(row))

    def _has_own_sheet(self, column: FieldPath, rows: list[_NamedRow]) -> bool:
        """Whether a series or a map gets a sheet of its own. Maps of text read best beside their rows."""
        return column.is_numeric and any(self._varies(column, row.message) for row in rows)

    def _cells(self, table: RowTable, row: Message, keyed: list[FieldPath]) -> Iterator[tuple[Slot, Content]]:
        for column in table.columns:
            if not is_set(column.holder(row), column.field):
                continue
            value = column.value(row)
            if self._varies(column, row):
                if column not in keyed:
                    for key, content in self._keyed_cells(table, column, row).items():
                        yield Slot(f"{column.name}: {key}", column), content
            elif column.field.is_repeated:
                yield Slot.of(column), format_list(column, value, self.cell_reader)
            elif column is table.key:
                yield Slot.of(column), _name(table, row)
            elif column.field.message_type is None:
                yield Slot.of(column), format_value(column, value, self.cell_reader)
            elif not value.ListFields():  # A message that has values needs no cell to say that it is there.
                yield Slot.of(column), "yes"

    def _keyed_cells(self, table: RowTable, column: FieldPath, row: Message) -> dict[str, Content]:
        values = column.value(row)
        if column.is_map:
            keyed = {self._key(table, column, key): values[key] for key in sorted(values)}
        else:
            labels = self.cell_reader.calendar.labels if self.cell_reader.calendar else []
            keyed = dict(zip(labels, values, strict=True))
        return {key: format_value(column, value, self.cell_reader) for key, value in keyed.items()}

    def _key(self, table: RowTable, column: FieldPath, key: str) -> str:
        text = format_text(key)
        reserved = (*UNIT, *axis_words(column), *owner_names(table), "value")
        reads_back = (
            not split_unit(text)[1] and self.cell_reader.name(column.refers_to, Cell(Place(), text)) == key
        )
        return (
            text if reads_back and normalized(text) not in reserved and not is_note(text) else in_quotes(key)
        )

    def _keyed_sheet(self, topic: Topic, column: FieldPath, rows: list[_NamedRow]) -> OutputSheet:
        table = topic.table
        given = [row for row in rows if self._varies(column, row.message)]
        cells = [self._keyed_cells(table, column, row.message) for row in given]
        keys = list(dict.fromkeys(key for row in cells for key in row))
        slots = [Slot(table.heading_of(owner)) for owner in [*table.owners, table]]
        lines = [
            [*row.names, *(own.get(key, "") for key in keys)] for row, own in zip(given, cells, strict=True)
        ]
        return OutputSheet(
            self.layout.names[topic], topic, slots + [Slot(key, column) for key in keys], lines
        )

    def lines(self, sheet: OutputSheet) -> list[list[Content]]:
        """A sheet's header and rows, as they are written."""
        table, keyed = sheet.topic
        headings = [slot.heading for slot in sheet.slots]
        if keyed:
            return [[*headings], *sheet.rows]
        units = [self.unit_of(table, slot.column) if slot.column else "" for slot in sheet.slots]
        if table.parent is None:
            settings = zip(headings, sheet.rows[0], units, strict=True)
            return [["setting", "value", "unit"], *map(list, settings)]
        # After a key, as in `labels: a`, a unit would be read as more of the key.
        header: list[Content] = [
            f"{heading} ({unit})" if unit and ":" not in heading else heading
            for heading, unit in zip(headings, units, strict=True)
        ]
        return [header, *sheet.rows]


def _name(table: RowTable, row: Message) -> str:
    """A row's id, which must not pass for a heading, or for a product of the catalog."""
    name = table.key.value(row) if table.key else ""
    is_product = built_in_id(table.noun, name) is not None
    return in_quotes(name) if is_product or normalized(name) in owner_names(table) else format_text(name)
