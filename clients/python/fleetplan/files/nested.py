"""Reads YAML or JSON into a message by its descriptor."""

import re
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path
from typing import Any

from google.protobuf.descriptor import FieldDescriptor
from google.protobuf.message import Message

from fleetplan.files.reading import CONFIG_FILE, Place, Reading, RefusedError, stand_in, unreadable
from fleetplan.files.sheets.opening import is_pointer
from fleetplan.files.tree import MAX_BYTES, Node, UnreadableError, parse
from fleetplan.schema.fields import entry_path, is_map, rule_of
from fleetplan.schema.scalars import read_scalar
from fleetplan.schema.words import nearest, quoted, suggest
from fleetplan.v1 import Model

_NO_SEPARATORS = "A comma here splits a number in two. Write numbers without thousands separators."


def _has_separators(items: list[Node]) -> bool:
    """As in [150,500, 200,500]: some commas have a space after them, and others three digits."""
    gaps = [
        (after.columns[0] - before.columns[1], after.text or "")
        for before, after in pairwise(items)
        if before.line == after.line
    ]
    return any(gap > 1 for gap, _ in gaps) and any(
        gap == 1 and re.fullmatch(r"\d{3}(\.\d+)?", text) for gap, text in gaps
    )


class NestedReader:
    """`pointers` gathers each table that is given as another file: its name, its place and that file."""

    def __init__(self, reading: Reading) -> None:
        self._reading, self._places = reading, reading.places
        self.pointers: list[tuple[str, Place, str]] = []

    def read(self, message: Message) -> None:
        """Raises RefusedError if nothing can be read."""
        try:
            with Path(self._reading.file).open("rb") as file:
                tree = parse(file.read(MAX_BYTES + 1))
            self._reading.whole = tree.is_mapping
            self._read_message(tree, message, self._reading.root)
        except OSError as error:
            raise unreadable(self._reading.file, error) from None
        except UnreadableError as error:
            raise RefusedError(error.code, self._at(error.line), str(error)) from None

    def _at(self, line: int) -> Place:
        return Place(self._reading.file, "", line)

    def _fail(self, code: str, path: str, line: int, description: str) -> None:
        self._reading.fail(code, path, self._at(line), description)

    def _entries(self, node: Node, path: str) -> Iterator[tuple[str, int, Node]]:
        """Each key of a mapping, its line and its value. Its own keys override those that `<<` merges."""
        if not node.is_mapping or node.items is None:
            self._fail("BAD_VALUE", path, node.line, "Expected names with values here, as in `name: value`.")
            return
        seen: dict[str, int] = {}
        merged: list[Node] = []
        for key, value in zip(node.items[::2], node.items[1::2], strict=True):
            if key.text is None:
                self._fail("BAD_KEY", path, key.line, "A key must be a name. Put it in quotes if it is one.")
            elif key.text.isdecimal() and value.is_blank:  # As the tail of {amount: 40,000} is.
                self._fail("BAD_VALUE", path, key.line, _NO_SEPARATORS)
            elif key.text in seen:
                self._fail(
                    "DUPLICATE_KEY",
                    path,
                    key.line,
                    f"{quoted(key.text)} was already given on line {seen[key.text]}. Keep one.",
                )
            elif key.text == "<<" and key.is_bare:
                merged += [value] if value.is_mapping or value.items is None else value.items
            else:
                seen[key.text] = key.line
                yield key.text, key.line, value
        for other in merged:
            for name, line, value in self._entries(other, path):
                if name not in seen:
                    seen[name] = line
                    yield name, line, value

    def _read_message(self, node: Node, message: Message, path: str) -> None:
        descriptor: Any = message.DESCRIPTOR
        entries = list(self._entries(node, path))
        for name, line, value in entries:
            field = descriptor.fields_by_name.get(name) or descriptor.fields_by_camelcase_name.get(name)
            if name == "set" and path == self._reading.root and self._reading.settings is not None:
                self._read_settings(value, self._reading.settings)
                continue
            if self._note_pointer(message, field, f"{path}.{name}", value):
                continue
            if field is None:
                names = list(descriptor.fields_by_name)
                home = _home_of(name, descriptor)
                remedy = f"It is a field of {quoted(home)}." if home else suggest(name, names)
                shown = name if re.fullmatch(r"\w{1,100}", name) else "_"
                description = f"{quoted(name)} is not a field here. {remedy}"
                self._fail("UNKNOWN_FIELD", f"{path}.{shown}", line, description)
                # Read on as if it were spelt right, so that the field is not also reported as missing.
                meant = None if home else nearest(name, names)
                if (
                    meant is None
                    or f"{path}.{meant}" in self._places
                    or any(meant == entry[0] for entry in entries)
                ):
                    continue
                field = descriptor.fields_by_name[meant]
            if (field_path := f"{path}.{field.name}") in self._places:
                earlier = self._places[field_path].row
                description = f"{quoted(field.name)} was already given on line {earlier}. Keep one."
                self._fail("DUPLICATE_KEY", field_path, line, description)
                continue
            self._places[field_path] = self._at(line)
            if value.is_blank and not rule_of(field).max_items:  # A list of rows may well have none.
                self._fail(
                    "BAD_VALUE", field_path, line, "The value is missing. Give one, or remove the line."
                )
            elif not value.is_null:
                self._read_field(value, message, field, field_path)
            if not value.is_blank and (value.is_null or value.items == []):
                self._reading.emptied.add(field_path)

    def _read_settings(self, node: Node, settings: list[str]) -> None:
        for item in [node] if node.items is None or node.is_mapping else node.items:
            if item.text is None:
                self._fail(
                    "BAD_VALUE", "set", item.line, "Expected a setting. Put it in quotes if it is one."
                )
            else:
                settings.append(item.text)

    def _note_pointer(self, row: Message, field: FieldDescriptor | None, path: str, value: Node) -> bool:
        """Whether the value names a file that stands in for a table, or for a model's shape."""
        if value.text is None:
            return False
        if isinstance(row, Model) and path.endswith(f"].{CONFIG_FILE}"):
            self._reading.configs.append((row, path.rpartition(".")[0], self._at(value.line), value.text))
        elif "[" not in path and (field is None or field.message_type) and is_pointer(value.text):
            self.pointers.append((path.partition(".")[2], self._at(value.line), value.text))
        else:
            return False
        return True

    def _read_field(self, node: Node, message: Message, field: FieldDescriptor, path: str) -> None:
        target = getattr(message, field.name)
        if is_map(field):
            assert field.message_type
            for key, line, value in self._entries(node, path):
                self._places[entry_path(path, key)] = self._at(line)
                target[key] = self._scalar(
                    value, field.message_type.fields_by_name["value"], entry_path(path, key)
                )
        elif field.is_repeated:
            self._read_list(node, target, field, path)
        elif field.message_type is not None:
            target.SetInParent()
            self._read_message(node, target, path)
        else:
            setattr(message, field.name, self._scalar(node, field, path))

    def _read_list(self, node: Node, target: Any, field: FieldDescriptor, path: str) -> None:
        if node.is_mapping or (node.items is None and field.message_type is not None):
            expected = (
                "one number, or a list as in [1, 2]"
                if rule_of(field).series
                else "a list: start each row with `- `"
            )
            self._fail("BAD_VALUE", path, node.line, f"Expected {expected}.")
            return
        items = [node] if node.items is None else node.items
        if 0 < (most := rule_of(field).max_items) < len(items):
            raise UnreadableError(
                "TOO_LARGE",
                node.line,
                f"{field.name} has {len(items):,} rows, over the limit of {most:,}. Merge some.",
            )
        if rule_of(field).series and _has_separators(items):
            self._fail("BAD_VALUE", path, node.line, _NO_SEPARATORS)
            return
        for index, item in enumerate(items):
            self._places[f"{path}[{index}]"] = self._at(item.line)
            if field.message_type is None:
                target.append(self._scalar(item, field, f"{path}[{index}]"))
            else:
                self._read_message(item, target.add(), f"{path}[{index}]")

    def _scalar(self, node: Node, field: FieldDescriptor, path: str) -> Any:
        try:
            if node.text is None:
                raise ValueError(
                    "The value is missing. Give one." if node.is_null else "Expected a single value here."
                )
            if rule_of(field).series and is_pointer(node.text):
                raise ValueError(
                    f"A file gives every row's series. Write `{field.name}: FILE` at the top level."
                )
            return read_scalar(field, node.text)
        except ValueError as error:
            self._fail("BAD_VALUE", path, node.line, str(error))
            return stand_in(field)


def _home_of(name: str, descriptor: Any) -> str:
    """The one field here that has a field of this name, as when a line is indented too little."""
    homes = [
        field.name
        for field in descriptor.fields
        if field.message_type and not is_map(field) and name in field.message_type.fields_by_name
    ]
    return homes[0] if len(homes) == 1 else ""
