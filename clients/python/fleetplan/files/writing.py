"""Writes a problem in any of the forms that are read."""

import csv
import io
import math
import os
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Any

import yaml
from google.protobuf.descriptor import FieldDescriptor
from google.protobuf.message import Message

from fleetplan.files.saved_plans import to_json
from fleetplan.files.saving import (
    AnyPath,
    Replace,
    SaveError,
    check_file,
    check_folder,
    save_file,
    save_folder,
)
from fleetplan.files.sheets.formatting import Content, format_number
from fleetplan.files.sheets.help_text import HELP, help_lines
from fleetplan.files.sheets.layout import SETTINGS, SheetLayout, layout_of
from fleetplan.files.sheets.opening import csv_files
from fleetplan.files.sheets.output import OutputSheets
from fleetplan.files.stamps import Kind
from fleetplan.schema.fields import is_map, rule_of, short_name, value_field
from fleetplan.schema.tables import escape_formula
from fleetplan.v1 import Problem

YAML_ENDINGS = (".yaml", ".yml")


def check_problem_destination(
    path: AnyPath, inputs: Collection[AnyPath], replace: Replace, kind: Kind = "problem"
) -> None:
    """Checks all that can be checked of `write_message` before there is a problem. Raises SaveError."""
    if ending := _ending_of(path):
        if ending not in (".json", ".xlsx", *YAML_ENDINGS):
            raise SaveError(
                f"{path}: Give a name that ends in .yaml, .json or .xlsx, or a folder's name for CSV."
            )
        check_file(path, kind, inputs, replace)
    else:
        check_folder(path, _tables_in(path, layout_of(Problem.DESCRIPTOR)), kind, inputs, replace)


def write_message(
    message: Message,
    path: AnyPath,
    inputs: Collection[AnyPath] = (),
    spare: Collection[str] = (),
    replace: Replace = Replace.ALIKE,
) -> None:
    """Writes a problem or a catalog. With `spare` fields it writes a template: empty columns, and help."""
    kind: Kind = "starter problem" if spare else "problem"
    check_problem_destination(path, inputs, replace, kind)
    ending = _ending_of(path)
    if ending == ".json":
        save_file(path, (to_json(message) + "\n").encode(), kind, inputs, replace)
    elif ending in YAML_ENDINGS:
        save_file(path, to_yaml(message).encode(), kind, inputs, replace)
    elif ending == ".xlsx":
        from fleetplan.files.sheets.to_xlsx import workbook_of  # XlsxWriter is slow to import.

        workbook = workbook_of(OutputSheets(message, spare), with_help=bool(spare))
        save_file(path, workbook, kind, inputs, replace)
    else:
        output = OutputSheets(message, spare)
        stale = _tables_in(path, output.layout)  # One that was left would be read as part of this problem.
        if replace is Replace.ALIKE and stale and f"{SETTINGS}.csv" not in stale:
            lost = Path(path, stale[0])
            raise SaveError(f"{lost} is not from an earlier problem, and would be lost. Give another folder.")
        save_folder(path, _csv_files_of(output, with_help=bool(spare)), kind, inputs, replace, stale)


def _ending_of(path: AnyPath) -> str:
    """The ending of a file's name in lower case, or nothing for a folder."""
    return "" if os.path.isdir(path) else Path(path).suffix.lower()  # noqa: PTH112


def _tables_in(folder: AnyPath, layout: SheetLayout) -> list[str]:
    """The names of a folder's files that would be read as a problem's tables."""
    try:
        files = csv_files(Path(folder)) if os.path.isdir(folder) else []  # noqa: PTH112
    except OSError as error:
        raise SaveError(f"{folder} cannot be written: {error.strerror}.") from None
    return [file.name for file in files if layout.find(file.stem)]


def to_yaml(message: Message) -> str:
    return yaml.safe_dump(
        _plain(message), sort_keys=False, default_flow_style=None, allow_unicode=True, width=110
    )


def _plain(message: Message) -> dict[str, Any]:
    """A message as a person would write it: a constant series as one number, and choices by short names."""
    plain: dict[str, Any] = {}
    for field, value in message.ListFields():
        if is_map(field):
            plain[field.name] = {key: _value(value_field(field), value[key]) for key in sorted(value)}
        elif field.is_repeated:
            items = [_value(field, item) for item in value]
            plain[field.name] = items[0] if rule_of(field).series and len(items) == 1 else items
        else:
            plain[field.name] = _value(field, value)
    return plain


def _value(field: FieldDescriptor, value: Any) -> Any:
    if field.message_type:
        return _plain(value)
    if field.enum_type:
        return short_name(field.enum_type, value)
    if isinstance(value, float) and value.is_integer() and value < 1e15 and math.copysign(1, value) > 0:
        return int(value)
    return value


def _csv_files_of(output: OutputSheets, *, with_help: bool) -> dict[str, bytes]:
    files = {f"{sheet.name}.csv": csv_of(output.lines(sheet)) for sheet in output.sheets}
    return files | ({f"{HELP}.csv": csv_of(help_lines(output.layout))} if with_help else {})


def csv_of(lines: Sequence[Sequence[Content]]) -> bytes:
    rows = [
        [escape_formula(cell) if isinstance(cell, str) else format_number(cell) for cell in line]
        for line in lines
    ]
    # Without quotes, another separator in a cell could be taken for the file's own.
    has_others = any(mark in cell for row in rows for cell in row for mark in ";|")
    text = io.StringIO()
    csv.writer(text, quoting=csv.QUOTE_ALL if has_others else csv.QUOTE_MINIMAL).writerows(rows)
    content = text.getvalue()
    return content.encode("utf-8" if content.isascii() else "utf-8-sig")  # Excel needs the byte-order mark.
