"""A workbook's mapping as a form, with a line for each heading. The mapping's own text stays the record."""

import json
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import yaml

from fleetplan.files.mapping.draft.writing import DOUBT
from fleetplan.files.mapping.entries import UNUSED
from fleetplan.files.sheets.layout import layout_of
from fleetplan.v1 import Problem

_NO_MAPPING = (yaml.YAMLError, LookupError, AttributeError, TypeError, ValueError, RecursionError)


class MappedLine(NamedTuple):
    """A heading and what it is read as. That stands at the index `start` of its `line`, from line 1."""

    line: int
    heading: str
    fields: str
    doubt: str
    start: int


class MappedTable(NamedTuple):
    sheet: str
    table: str
    doubt: str
    lines: list[MappedLine]


def tables_in(mapping: str) -> list[MappedTable]:
    """The mapping's tables. Text that is no mapping has none, and reading the upload says why."""
    try:
        entries = _parts(_parts(yaml.compose(mapping, yaml.SafeLoader))["workbook"])["tables"].value
        return [_table(_parts(entry), mapping.split("\n")) for entry in entries]
    except _NO_MAPPING:
        return []


def with_answers(mapping: str, answers: Mapping[int, str]) -> str:
    """The mapping with other fields for the headings on these lines. A line that changes loses its doubt."""
    lines = mapping.split("\n")
    for table in tables_in(mapping):
        for number, _, fields, _, start in table.lines:
            if (answer := " ".join(answers.get(number, fields).split()) or UNUSED) != fields:
                lines[number - 1] = lines[number - 1][:start] + answer
    return "\n".join(lines)


def with_workbook(mapping: str, name: str) -> str:
    """The mapping for a workbook of this name, since a mended file is often saved under a new one."""
    try:
        file = _parts(_parts(yaml.compose(mapping, yaml.SafeLoader))["workbook"])["file"]
    except _NO_MAPPING:
        return mapping
    return (
        mapping[: file.start_mark.index]
        + json.dumps(name, ensure_ascii=False)
        + mapping[file.end_mark.index :]
    )


def fields_of(table: str) -> list[str]:
    """The fields that a heading of this table can be read as."""
    topic = layout_of(Problem.DESCRIPTOR).find(table)
    return [column.name for column in topic.table.columns] if topic and not topic.column else []


def _parts(node: Any) -> dict[str, Any]:
    return {key.value: value for key, value in node.value}


def _table(parts: dict[str, Any], lines: list[str]) -> MappedTable:
    headings = parts.get("columns") or parts["rows"]
    doubt = _doubt_in(lines[parts["table"].start_mark.line])
    return MappedTable(
        str(parts["sheet"].value), str(parts["table"].value), doubt, list(_lines(headings, lines))
    )


def _lines(headings: Any, lines: list[str]) -> Iterator[MappedLine]:
    for heading, fields in [] if headings.flow_style else headings.value:
        start, end = fields.start_mark, fields.end_mark
        if start.line == end.line:
            text = lines[start.line]
            written = text[start.column : end.column]
            yield MappedLine(start.line + 1, str(heading.value), written, _doubt_in(text), start.column)


def _doubt_in(line: str) -> str:
    doubt = line.partition(DOUBT)[2].strip()
    return doubt[:1].upper() + doubt[1:]
