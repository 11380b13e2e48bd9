"""Reads a file into a message by its descriptor, and remembers the line of each field."""

import math
import os
import re
from collections.abc import Iterable, Iterator
from itertools import pairwise
from pathlib import Path
from typing import Any, Generic, TypeVar

from google.protobuf.descriptor import FieldDescriptor
from google.protobuf.message import Message

from fleetplan.files.scalars import read_scalar
from fleetplan.files.tree import MAX_BYTES, Node, UnreadableError, parse
from fleetplan.v1 import Diagnostic, InvalidInputError
from fleetplan.v1.schema import entry_path, is_map, is_within, rule_of
from fleetplan.v1.words import nearest, quoted, suggest

Root = TypeVar("Root", bound=Message)

_MOST_ERRORS = 200
_LAST_STEP = re.compile(r'(\.\w+|\[\d+\]|\[".*"\])$')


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


class Document(Generic[Root]):
    """What could be read of a file. `errors` is what could not. If nothing could, it is not `legible`."""

    def __init__(self, path: str | os.PathLike[str], message: Root) -> None:
        self.name, self.message = os.fspath(path), message
        self.root = message.DESCRIPTOR.name.lower()
        self.errors: list[Diagnostic] = []
        self.legible = False
        self.files = [Path(path)]
        self._lines: dict[str, int] = {}
        self._error_lines: dict[tuple[str, str], int] = {}
        try:
            with Path(path).open("rb") as file:
                tree = parse(file.read(MAX_BYTES + 1))
            self._read_message(tree, message, self.root)
            self.legible = tree.is_mapping
        except OSError as error:
            self._fail(
                "BAD_FILE", self.root, 0, f"The file cannot be read: {error.strerror}. Check its path."
            )
        except UnreadableError as error:
            self._fail(error.code, self.root, error.line, str(error))

    def checked(self) -> Root:
        if self.errors:
            raise InvalidInputError(
                Diagnostic(
                    code=row.code, field=row.field, description=f"{self.place(row)}: {row.description}"
                )
                for row in self.errors
            )
        return self.message

    def line(self, diagnostic: Diagnostic) -> int:
        """The line of its field, or else of the nearest thing around that. 0 for the file as a whole."""
        path = diagnostic.field
        if line := self._error_lines.get((path, diagnostic.description)):
            return line
        while path not in self._lines and (step := _LAST_STEP.search(path)):
            path = path[: step.start()]
        return self._lines.get(path, 0)

    def place(self, diagnostic: Diagnostic) -> str:
        return f"{self.name}:{line}" if (line := self.line(diagnostic)) else self.name

    def with_own_errors(self, others: Iterable[Diagnostic]) -> list[Diagnostic]:
        """The reader's errors, and those of `others` that do not merely follow from them."""
        unread = [error.field for error in self.errors if error.code == "BAD_VALUE"]
        return self.errors + [row for row in others if not any(is_within(row.field, path) for path in unread)]

    def _fail(self, code: str, path: str, line: int, description: str) -> None:
        self.errors.append(Diagnostic(code=code, field=path, description=description))
        self._error_lines[path, description] = line
        if len(self.errors) == _MOST_ERRORS:
            raise UnreadableError(
                "TOO_MANY_ERRORS", line, "Reading stopped here. Mend these errors, and try again."
            )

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
            elif key.text == "<<":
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
            if field is None:
                names = list(descriptor.fields_by_name)
                shown = name if re.fullmatch(r"\w{1,100}", name) else "_"
                description = f"{quoted(name)} is not a field here. {suggest(name, names)}"
                self._fail("UNKNOWN_FIELD", f"{path}.{shown}", line, description)
                # Read on as if it were spelt right, so that the field is not also reported as missing.
                meant = nearest(name, names)
                if (
                    meant is None
                    or f"{path}.{meant}" in self._lines
                    or any(meant == entry[0] for entry in entries)
                ):
                    continue
                field = descriptor.fields_by_name[meant]
            if (field_path := f"{path}.{field.name}") in self._lines:
                description = (
                    f"{quoted(field.name)} was already given on line {self._lines[field_path]}. Keep one."
                )
                self._fail("DUPLICATE_KEY", field_path, line, description)
                continue
            self._lines[field_path] = line
            if value.is_blank and not rule_of(field).max_items:  # A list of rows may well have none.
                self._fail(
                    "BAD_VALUE", field_path, line, "The value is missing. Give one, or remove the line."
                )
            elif not value.is_null:
                self._read_field(value, message, field, field_path)

    def _read_field(self, node: Node, message: Message, field: FieldDescriptor, path: str) -> None:
        target = getattr(message, field.name)
        if is_map(field):
            assert field.message_type
            for key, line, value in self._entries(node, path):
                self._lines[entry_path(path, key)] = line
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
            self._lines[f"{path}[{index}]"] = item.line
            if field.message_type is None:
                target.append(self._scalar(item, field, f"{path}[{index}]"))
            else:
                self._read_message(item, target.add(), f"{path}[{index}]")

    def _scalar(self, node: Node, field: FieldDescriptor, path: str) -> Any:
        """In place of what cannot be read stands a value that validation will refuse at the same path."""
        try:
            if node.text is None:
                raise ValueError(
                    "The value is missing. Give one." if node.is_null else "Expected a single value here."
                )
            return read_scalar(field, node.text)
        except ValueError as error:
            self._fail("BAD_VALUE", path, node.line, str(error))
            stand_ins = {field.TYPE_DOUBLE: math.nan, field.TYPE_STRING: "?", field.TYPE_BOOL: True}
            return stand_ins.get(field.type, -1)
