"""Reads YAML or JSON into a message by its descriptor."""

import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import pairwise
from pathlib import Path
from typing import Any

from google.protobuf.descriptor import FieldDescriptor
from google.protobuf.message import Message

from fleetplan.files.products import built_in_id
from fleetplan.files.reading import FILE_COLUMNS, FileError, Place, Reading, in_file, placeholder
from fleetplan.files.sheets.assigning import FieldAssigner
from fleetplan.files.sheets.headings import Heading, suggest_field, with_other_unit, without_units
from fleetplan.files.sheets.layout import CURRENCY, FieldPath, column_of, normalized
from fleetplan.files.sheets.opening import is_pointer
from fleetplan.files.sheets.values import START, FieldCell, with_plain_spaces
from fleetplan.files.tables.cells import Cell
from fleetplan.files.tables.numbers import Notation
from fleetplan.files.tables.periods import is_period
from fleetplan.files.yaml_tree import MAX_BYTES, YamlNode, parse
from fleetplan.schema.fields import assign, entry_path, fields_of, is_map, rule_of, unknown_field_path
from fleetplan.schema.scalars import read_scalar
from fleetplan.schema.words import nearest, quoted
from fleetplan.v1 import Problem

_NO_SEPARATORS = "A comma here splits a number in two. Write numbers without thousands separators."
_MAPPING = "workbook"
_LABEL = re.compile(r"\d{4}(-Q[1-4]|-\d\d)?")
# The remedy for an empty file, by what it was meant to hold.
_IF_EMPTY = {
    "a problem": "`fleetplan init` writes a problem to start from.",
    "an overlay": "Add the fields that it changes, or a list `set` of settings.",
    "a catalog": "Add the systems or models that it adds or changes.",
    "a plan": "Add the plan's decisions, or write `orders: []` if you mean to order nothing.",
}


def _has_separators(items: list[YamlNode]) -> bool:
    """Whether a list looks like [150,500, 200,500]: a space after some commas, three digits after others."""
    gaps = [
        (after.columns[0] - before.columns[1], after.text or "")
        for before, after in pairwise(items)
        if before.line == after.line
    ]
    return any(gap > 1 for gap, _ in gaps) and any(
        gap == 1 and re.fullmatch(r"\d{3}(\.\d+)?", text) for gap, text in gaps
    )


class YamlReader:
    """Reads one file. `pointers` gathers the tables that it gives as other files: name, place and file.

    What is not plainly written, such as `$12.5M`, goes to the assigner, which reads it as it does a cell.
    """

    def __init__(self, reading: Reading, assigner: FieldAssigner) -> None:
        self._assigner, self._numbers = assigner, set[str]()
        self._later: list[tuple[Message, str, Message, FieldCell]] = []
        self._currency_rows: list[Message] = []
        self.mapping: YamlNode | None = None
        self._reading, self._places = reading, reading.places
        self.pointers: list[tuple[str, Place, str]] = []

    def read(self, message: Message) -> None:
        """Fills the message. Raises FileError if nothing can be read."""
        reading = self._reading
        with in_file(reading.file), Path(reading.file).open("rb") as file:
            if (tree := parse(file.read(MAX_BYTES + 1))) is None:
                raise FileError(f"The file is empty. {_IF_EMPTY[reading.expected]}")
            reading.is_complete = tree.is_mapping
            self._read_message(tree, message, reading.root)
        # A point is always the decimal mark here, so only a comma needs other numbers to show what it is.
        notation = Notation.of(self._numbers, comma_separated=True) if self._later else Notation()
        for row, path, currency_row, entry in self._later:
            self._assigner.add(row, path, currency_row, entry._replace(notation=notation), is_typed=True)

    def _at(self, line: int) -> Place:
        return Place(self._reading.file, "", line)

    def _fail(self, code: str, path: str, line: int, description: str) -> None:
        self._reading.fail(code, path, self._at(line), description)

    def _fail_duplicate(self, name: str, path: str, line: int, earlier_line: int) -> None:
        description = f"{quoted(name)} was already given on line {earlier_line}. Keep one."
        self._fail("DUPLICATE_KEY", path, line, description)

    def _entries(self, node: YamlNode, path: str) -> Iterator[tuple[str, int, YamlNode]]:
        """Each key of a mapping, its line and its value. Its own keys override those that `<<` merges."""
        if not node.is_mapping or node.items is None:
            self._fail("BAD_VALUE", path, node.line, "Expected names with values here, as in `name: value`.")
            return
        seen: dict[str, int] = {}
        merged: list[YamlNode] = []
        for key, value in zip(node.items[::2], node.items[1::2], strict=True):
            if key.text is None:
                self._fail("BAD_KEY", path, key.line, "A key must be a name. Put it in quotes if it is one.")
            elif key.text.isdecimal() and value.is_blank:  # YAML reads {amount: 40,000} as two keys.
                self._fail("BAD_VALUE", path, key.line, _NO_SEPARATORS)
            elif key.text in seen:
                self._fail_duplicate(key.text, path, key.line, seen[key.text])
            elif key.text == "<<" and key.is_unquoted:
                merged += [value] if value.is_mapping or value.items is None else value.items
            else:
                seen[key.text] = key.line
                yield key.text, key.line, value
        for other in merged:
            for name, line, value in self._entries(other, path):
                if name not in seen:
                    seen[name] = line
                    yield name, line, value

    def _read_message(self, node: YamlNode, message: Message, path: str) -> None:
        descriptor: Any = message.DESCRIPTOR
        entries = list(self._entries(node, path))
        has_currency = CURRENCY in descriptor.fields_by_name or not self._currency_rows
        self._currency_rows.append(message if has_currency else self._currency_rows[-1])
        for name, line, value in entries:
            field = descriptor.fields_by_name.get(name) or descriptor.fields_by_camelcase_name.get(name)
            if name == "set" and path == self._reading.root and self._reading.is_overlay:
                self._read_settings(value)
            elif name == _MAPPING and isinstance(message, Problem):
                self.mapping = value
            elif self._note_pointer(message, field, f"{path}.{name}", value):
                continue
            elif field is not None:
                self._read_entry(value, message, field, f"{path}.{field.name}", line)
            elif heading := _with_unit(name, descriptor):
                field = heading.column.field
                self._read_entry(value, message, field, f"{path}.{field.name}", line, heading.unit)
            else:
                meant = self._fail_unknown(name, descriptor, path, line)
                # Read on as if it were spelt right, so that the field is not also reported as missing.
                if (
                    meant
                    and f"{path}.{meant}" not in self._places
                    and all(meant != key for key, _, _ in entries)
                ):
                    self._read_entry(value, message, fields_of(message)[meant], f"{path}.{meant}", line)
        self._currency_rows.pop()

    def _fail_unknown(self, name: str, descriptor: Any, path: str, line: int) -> str | None:
        """Reports a key that is no field, and gives the field that it seems to be a misspelling of."""
        names = list(descriptor.fields_by_name)
        child = _child_with_field(name, descriptor)
        remedy = f"It is a field of {quoted(child)}." if child else suggest_field(name, names)
        description = f"{quoted(name)} is not a field here. {remedy}"
        self._fail("UNKNOWN_FIELD", unknown_field_path(path, name), line, description)
        return None if child else nearest(name, names)

    def _read_entry(
        self, node: YamlNode, message: Message, field: FieldDescriptor, path: str, line: int, unit: str = ""
    ) -> None:
        if path in self._places:
            self._fail_duplicate(field.name, path, line, self._places[path].row)
            return
        self._places[path] = self._at(line)
        if node.is_blank and not rule_of(field).max_items:  # A list of rows may well have none.
            self._fail("BAD_VALUE", path, line, "The value is missing. Give one, or remove the line.")
        elif not node.is_null:
            self._read_field(node, message, field, path, unit)
        if not node.is_blank and (node.is_null or node.items == []):
            self._reading.emptied.add(path)

    def _read_settings(self, node: YamlNode) -> None:
        for item in [node] if node.items is None or node.is_mapping else node.items:
            if item.text is None:
                description = "Expected a setting. Put it in quotes if it is one."
                self._fail("BAD_VALUE", "set", item.line, description)
            else:
                self._reading.settings.append(item.text)

    def _note_pointer(self, row: Message, field: FieldDescriptor | None, path: str, value: YamlNode) -> bool:
        """Whether the value names a file that stands in for a table, or for the figures of a row."""
        if value.text is None:
            return False
        if row.DESCRIPTOR in FILE_COLUMNS and path.endswith(f"].{FILE_COLUMNS[row.DESCRIPTOR]}"):
            self._reading.named_files.append((row, path.rpartition(".")[0], self._at(value.line), value.text))
        elif "[" not in path and (field is None or field.message_type) and is_pointer(value.text):
            self.pointers.append((path.partition(".")[2], self._at(value.line), value.text))
        else:
            return False
        return True

    def _read_field(self, node: YamlNode, row: Message, field: FieldDescriptor, path: str, unit: str) -> None:
        column, errors = column_of(field), len(self._reading.errors)
        if field.message_type is not None and not column.is_map:
            target = getattr(row, field.name)
            if not field.is_repeated:
                target.SetInParent()
                self._read_message(node, target, path)
            for index, item in enumerate(self._items(node, field, path) if field.is_repeated else ()):
                self._read_message(item, target.add(), f"{path}[{index}]")
            return
        if column.is_map:
            scalars = [(key, entry_path(path, key), item) for key, _, item in self._entries(node, path)]
        elif field.is_repeated:
            scalars = [("", f"{path}[{at}]", item) for at, item in enumerate(self._items(node, field, path))]
        else:
            scalars = [("", path, node)]
        values = [self._scalar(item, column, at) for _, at, item in scalars]
        is_plain = (
            None not in values
            and not unit
            and not any(self._is_renamed(column, key) for key, _, _ in scalars)
        )
        if not is_plain and len(self._reading.errors) == errors:
            for key, _, item in scalars:
                cell = Cell(self._at(item.line), item.text or "")
                entry = FieldCell(column, cell, cell._replace(text=key) if column.is_map else None, (unit,))
                self._later.append((row, path.rpartition(".")[0], self._currency_rows[-1], entry))
        elif column.is_map:
            self._places |= {at: self._at(item.line) for _, at, item in scalars}
        # Until it is read, text stays as it was typed, since sheets may refer to it so.
        is_text = column.leaf.type == field.TYPE_STRING
        values = [
            value if value is not None else (is_text and item.text) or placeholder(column.leaf)
            for value, (_, _, item) in zip(values, scalars, strict=True)
        ]
        keyed = {key: value for (key, _, _), value in zip(scalars, values, strict=True)}
        assign(row, field, keyed if column.is_map else values if field.is_repeated else values[0])

    def _items(self, node: YamlNode, field: FieldDescriptor, path: str) -> list[YamlNode]:
        if node.is_mapping or (node.items is None and field.message_type is not None):
            if rule_of(field).series:
                self._fail("BAD_VALUE", path, node.line, "Expected one number, or a list as in [1, 2].")
            else:
                self._fail("BAD_VALUE", path, node.line, "Expected a list: start each row with `- `.")
            return []
        items = [node] if node.items is None else node.items
        if 0 < (most := rule_of(field).max_items) < len(items):
            description = f"{field.name} has {len(items):,} rows, over the limit of {most:,}. Merge some."
            raise FileError(description, self._at(node.line), "TOO_LARGE")
        if rule_of(field).series and _has_separators(items):
            self._fail("BAD_VALUE", path, node.line, _NO_SEPARATORS)
            return []
        self._places |= {f"{path}[{index}]": self._at(item.line) for index, item in enumerate(items)}
        return items

    def _scalar(self, node: YamlNode, column: FieldPath, path: str) -> Any:
        """A value that is plainly written, or else None."""
        text = node.text and with_plain_spaces(node.text)
        if text is None:
            fault = "The value is missing. Give one." if node.is_null else "Expected a single value here."
        elif column.is_series and is_pointer(text):
            fault = f"A file gives every row's series. Write `{column.name}: FILE` at the top level."
        elif column.is_numeric and re.match(r"[-+]?0[0-9]", text):  # YAML reads [1,000] as 1 and 000.
            fault = f"{quoted(text)} starts with a zero. Write numbers without thousands separators."
        else:
            if column.is_numeric:
                self._numbers.add(text)
            with suppress(ValueError):
                if column.is_map or not self._is_renamed(column, text):
                    return read_scalar(column.leaf, text)
            return None
        self._fail("BAD_VALUE", path, node.line, fault)
        return None

    def _is_renamed(self, column: FieldPath, text: str) -> bool:
        """Whether text may be another spelling of a period or of a product."""
        if column.field is START or column.refers_to == "period":
            return not _LABEL.fullmatch(text) and is_period(text)
        if self._reading.is_overlay and not self._reading.beside:  # The name may be one of its base's.
            return False
        kind = column.field.containing_type.name.lower() if column.name == "id" else ""  # type: ignore[union-attr]
        return built_in_id(column.refers_to or kind, text) is not None


def _with_unit(name: str, descriptor: Any) -> Heading | None:
    columns = {normalized(field.name): column_of(field) for field in descriptor.fields}
    return with_other_unit(without_units(columns), name)


def _child_with_field(name: str, descriptor: Any) -> str:
    """The one field here that has a field of this name, as when a line is indented too little."""
    homes = [
        field.name
        for field in descriptor.fields
        if field.message_type and not is_map(field) and name in field.message_type.fields_by_name
    ]
    return homes[0] if len(homes) == 1 else ""
