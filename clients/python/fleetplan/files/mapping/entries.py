"""A mapping as it is written under `workbook:` in a problem file."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from fleetplan.files.reading import FileError, Place
from fleetplan.files.sheets.headings import find_heading, suggest_field
from fleetplan.files.sheets.layout import FieldPath, RowTable, SheetLayout, Topic
from fleetplan.files.tables.cells import Cell
from fleetplan.files.yaml_tree import YamlNode
from fleetplan.schema.words import quoted, suggest

UNUSED = "unused"
PUE = "pue"  # Both PUEs of a site, as far as it has both kinds of cooling.
# What a column may hold besides a field: which row it is for, and a series' period, unit or value.
_ROLES = ("id", "period", "unit", "value", PUE)
_TARGET = re.compile(r"(?:(?P<child>\w+)\[(?P<number>\d{1,2})\]\.)?(?P<name>.*?)(?: \((?P<unit>.+)\))?")
_ENTRY_KEYS = ("sheet", "table", "columns", "rows", "always", "only_with", "except")


class Target(NamedTuple):
    """What a column is read as, as in `it_power_kw (MW)` or `discounts[2].fraction`."""

    name: str
    unit: str = ""
    field: FieldPath | None = None
    child: RowTable | None = None  # The nested table whose row it fills.
    number: int = 0  # Of that row.


class MappedHeading(NamedTuple):
    heading: Cell  # At its line of the mapping.
    targets: list[Target]


@dataclass
class Entry:
    """How one table of a sheet is read."""

    sheet: Cell
    topic: Topic
    headings: list[MappedHeading]
    runs_down: bool  # Whether the headings are the labels of its rows.
    always: list[tuple[Target, Cell]]  # Values for every row.
    only_with: list[Cell]  # Headings under which a row must have a value.
    exceptions: list[Cell]  # The names of rows to leave out.


class MappingParser:
    """Reads a mapping, and raises FileError at the line of a fault."""

    def __init__(self, file: str, layout: SheetLayout) -> None:
        self._file, self._layout = file, layout

    def parse(self, node: YamlNode) -> tuple[Cell, list[Entry]]:
        """The name of the workbook, and the entries."""
        parts = self._parts(node, ("file", "tables"), required=("file", "tables"))
        if parts["tables"].items is None or parts["tables"].is_mapping:
            raise FileError("Expected a list: start each table with `- sheet:`.", self._at(parts["tables"]))
        return self._cell(parts["file"]), [self._entry(item) for item in parts["tables"].items]

    def _entry(self, node: YamlNode) -> Entry:
        parts = self._parts(node, _ENTRY_KEYS, required=("sheet", "table"))
        name = self._cell(parts["table"])
        topic = self._layout.find(name.text)
        if topic is None or topic.table.owners:
            names = [known for each, known in self._layout.names.items() if not each.table.owners]
            raise FileError(f"{quoted(name.text)} is no table. {suggest(name.text, names)}", name.place)
        if ("rows" in parts) == ("columns" in parts):
            remedy = "Give `columns` if its headings run across, or `rows` if they run down."
            raise FileError(f"This table needs its headings, once. {remedy}", self._at(node))
        headings = [
            MappedHeading(
                key, [self._target(topic, cell) for cell in self._cells(value) if cell.text != UNUSED]
            )
            for key, value in self._pairs(parts.get("rows") or parts["columns"])
        ]
        constants = self._pairs(parts["always"]) if "always" in parts else ()
        return Entry(
            self._cell(parts["sheet"]),
            topic,
            headings,
            runs_down="rows" in parts,
            always=[(self._target(topic, key), self._cell(value)) for key, value in constants],
            only_with=self._cells(parts["only_with"]) if "only_with" in parts else [],
            exceptions=self._cells(parts["except"]) if "except" in parts else [],
        )

    def _target(self, topic: Topic, cell: Cell) -> Target:
        if target := target_of(topic, cell.text):
            return target
        fields = [column.name for column in topic.table.columns]
        hint = suggest_field(cell.text, [*_ROLES[:-1]] if topic.column else fields)
        description = (
            f"{quoted(cell.text)} is no field of {topic.path}. {hint} To leave it out, write {UNUSED}."
        )
        raise FileError(description, cell.place, "UNKNOWN_FIELD")

    def _parts(
        self, node: YamlNode, known: tuple[str, ...], required: tuple[str, ...]
    ) -> dict[str, YamlNode]:
        parts = {}
        for key, value in self._pairs(node):
            if key.text not in known:
                description = f"{quoted(key.text)} is not a field here. {suggest(key.text, known)}"
                raise FileError(description, key.place, "UNKNOWN_FIELD")
            parts[key.text] = value
        if missing := next((name for name in required if name not in parts), None):
            raise FileError(f"This needs `{missing}`. Add it.", self._at(node), "MISSING")
        return parts

    def _pairs(self, node: YamlNode) -> Iterator[tuple[Cell, YamlNode]]:
        if not node.is_mapping or node.items is None:
            raise FileError("Expected names with values here, as in `name: value`.", self._at(node))
        seen = set()
        for key, value in zip(map(self._cell, node.items[::2]), node.items[1::2], strict=True):
            if key.text in seen:
                raise FileError(f"{quoted(key.text)} is given twice. Keep one.", key.place, "DUPLICATE_KEY")
            seen.add(key.text)
            yield key, value

    def _cells(self, node: YamlNode) -> list[Cell]:
        return [
            self._cell(item) for item in ([node] if node.items is None or node.is_mapping else node.items)
        ]

    def _cell(self, node: YamlNode) -> Cell:
        if not node.text:
            raise FileError("Expected a name here. Put it in quotes if it has a colon.", self._at(node))
        return Cell(self._at(node), node.text)

    def _at(self, node: YamlNode) -> Place:
        return Place(self._file, "", node.line)


def target_of(topic: Topic, text: str) -> Target | None:
    """What the text names in this table, if anything."""
    if not (parts := _TARGET.fullmatch(text)):
        return None
    name, unit, table = parts["name"], parts["unit"] or "", topic.table
    child = next((each for each in table.children if each.source.name == parts["child"]), None)
    if parts["child"] and not child:
        return None
    if topic.column:
        return Target(name, unit, topic.column if name == "value" else None) if name in _ROLES[:-1] else None
    if (name, table.name) in ((PUE, "sites"), ("period", "finance.budgets")):
        return Target(name)
    heading = find_heading(child or table, Cell(Place(), name))
    return heading and Target(name, unit, heading.column, child, int(parts["number"] or 0))
