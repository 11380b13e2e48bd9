"""A plan's tables, found from its descriptor, so that a new table or column needs no code here.

Each list of rows is a table, named by its path: `orders`, `conflicts.remedies`. A study's section, such
as `stress_test`, is a table of one row or none. All the rest makes the one row of `summary`.
"""

import csv
import io
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING, Any, TypeAlias

from google.protobuf.descriptor import Descriptor, EnumDescriptor, FieldDescriptor

from fleetplan.schema.absent_tables import why_absent
from fleetplan.schema.fields import is_map, key_of, rule_of, short_names, snake_case
from fleetplan.schema.words import quoted, suggest
from fleetplan.v1 import Plan, Problem

if TYPE_CHECKING:
    import pandas

Cell: TypeAlias = str | int | float | bool | None
_Path: TypeAlias = tuple[FieldDescriptor, ...]

_PLAN: Any = Plan.DESCRIPTOR
# A plan records its problem and may hold a cheaper plan. Neither is part of its tables.
_NOT_TABLES: Any = (Problem.DESCRIPTOR, _PLAN)
_LABELS = "labels"
LABEL = "labels."  # What starts the name of a label's column.
_FORMULA = re.compile(r"'*[=+\-@\t\r]")
SECTIONS = [
    field.name
    for field in _PLAN.fields
    if field.message_type
    and field.has_presence
    and field.name not in ("summary", "horizon", "provenance", "policy", "cheaper_plan")
]


@dataclass(frozen=True)
class TableColumn:
    """A column of a plan's table, with the Python type of its cells and the unit that the schema states."""

    name: str
    kind: type
    unit: str = ""


def table_names(plan: Plan | None = None) -> list[str]:
    """The tables that this plan has, with rows or without. With no plan, every table that one can have."""
    return [name for name in _tables() if plan is None or not _absence(plan, name)]


def check_table(plan: Plan, name: str) -> None:
    """Checks that a plan has a table. If not, a ValueError says where to look instead."""
    if reason := _absence(plan, name):
        raise ValueError(f"This plan has no table {quoted(name)}. {reason}")


def table_columns(name: str, plan: Plan | None = None) -> list[TableColumn]:
    """A table's columns.

    The rows of a table inside another start with the id, or else the number, of the row around them.
    The columns of labels come last, one for each key that the table has in `plan`.
    """
    path = _path_of(name)
    around = [TableColumn(snake_case(kind.name), str if key_of(kind) else int) for kind in _parents(path)]
    labels = [TableColumn(LABEL + key, str) for key in (_label_keys(plan, path) if plan else ())]
    return around + [_column(leaf) for leaf in _leaves(_row_type(path))] + labels


def table_rows(plan: Plan, name: str) -> list[dict[str, Cell]]:
    """A table's rows, as dicts.

    Choices have their short names, lists are joined by `; `, and what is unset is None.
    Raises ValueError if this plan has no such table.
    """
    check_table(plan, name)
    path, names = _path_of(name), [column.name for column in table_columns(name)]
    leaves, keys = _leaves(_row_type(path)), _label_keys(plan, path)
    return [
        dict(zip(names, (*around, *(_cell(row, leaf) for leaf in leaves)), strict=True))
        | {LABEL + key: row.labels.get(key) for key in keys}
        for around, row in _rows(plan, path, ())
    ]


def table_csv(plan: Plan, name: str) -> str:
    """A table as CSV. Text that a spreadsheet would run as a formula gets an apostrophe before it."""
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(column.name for column in table_columns(name, plan))
    writer.writerows(map(_csv_cell, row.values()) for row in table_rows(plan, name))
    return text.getvalue()


def table_dataframe(plan: Plan, name: str) -> "pandas.DataFrame":
    """A table as a DataFrame, with the same types whatever its rows hold. It needs the `pandas` extra."""
    try:
        import pandas
    except ImportError as error:
        raise ImportError(
            "A DataFrame needs pandas. Install it with `pip install pandas`, or use `table_rows`."
        ) from error
    dtypes: dict[type, Any] = {str: "string", int: "Int64", float: "float64", bool: "boolean"}
    columns = {column.name: dtypes[column.kind] for column in table_columns(name, plan)}
    return pandas.DataFrame(table_rows(plan, name), columns=list(columns)).astype(columns)


def escape_formula(text: str) -> str:
    """Text for a CSV cell, with an apostrophe before anything that a spreadsheet would run as a formula."""
    return "'" + text if _FORMULA.match(text) else text


def unescape_formula(text: str) -> str:
    """Undoes `escape_formula`."""
    return text[1:] if text.startswith("'") and _FORMULA.match(text) else text


def _absence(plan: Plan, name: str) -> str:
    has_rows = next(_rows(plan, _path_of(name), ()), None) is not None
    return "" if has_rows else why_absent(plan, name)


def _csv_cell(cell: Cell) -> Cell:
    if isinstance(cell, bool):
        return str(cell).lower()
    return escape_formula(cell) if isinstance(cell, str) else cell


@cache
def _tables() -> dict[str, _Path]:
    paths = [*_lists(_PLAN, ()), *((_PLAN.fields_by_name[name],) for name in SECTIONS)]
    return {"summary": ()} | {".".join(field.name for field in path): path for path in paths}


def _path_of(name: str) -> _Path:
    if name not in _tables():
        raise ValueError(f"A plan has no table {quoted(name)}. {suggest(name, table_names())}")
    return _tables()[name]


def _inner(field: FieldDescriptor) -> Descriptor | None:
    return None if is_map(field) else field.message_type


def _lists(kind: Descriptor, path: _Path) -> Iterator[_Path]:
    """The path to each list of messages inside a message."""
    for field in kind.fields:
        if (inner := _inner(field)) and field not in path and inner not in _NOT_TABLES:
            if field.is_repeated:
                yield (*path, field)
            yield from _lists(inner, (*path, field))


def _leaves(kind: Descriptor) -> list[_Path]:
    """The path to each field of a message that makes a column."""
    leaves: list[_Path] = []
    for field in kind.fields:
        if field.name == _LABELS or (kind is _PLAN and field.name in SECTIONS):
            continue
        if (inner := _inner(field)) is None:
            leaves.append((field,))
        elif not field.is_repeated and inner not in _NOT_TABLES:
            leaves += [(field, *rest) for rest in _leaves(inner)]
    return leaves


def _label_keys(plan: Plan, path: _Path) -> list[str]:
    if _LABELS not in _row_type(path).fields_by_name:
        return []
    return sorted({key for _, row in _rows(plan, path, ()) for key in row.labels})


def _row_type(path: _Path) -> Descriptor:
    kind: Descriptor = (path and path[-1].message_type) or _PLAN
    return kind


def _parents(path: _Path) -> list[Descriptor]:
    return [_row_type((field,)) for field in path[:-1] if field.is_repeated]


def _column(leaf: _Path) -> TableColumn:
    field = leaf[-1]
    kinds = {field.TYPE_DOUBLE: float, field.TYPE_BOOL: bool, field.TYPE_STRING: str, field.TYPE_ENUM: str}
    name = ".".join(step.name for step in leaf).removeprefix("summary.")
    return (
        TableColumn(name, str)
        if field.is_repeated
        else TableColumn(name, kinds.get(field.type, int), rule_of(field).unit)
    )


def _rows(message: Any, path: _Path, around: tuple[Cell, ...]) -> Iterator[tuple[tuple[Cell, ...], Any]]:
    """Each row at a path, with the ids or numbers of the rows around it."""
    if not path:
        yield around, message
        return
    inside = getattr(message, path[0].name)
    if not path[0].is_repeated:
        if message.HasField(path[0].name):
            yield from _rows(inside, path[1:], around)
    elif len(path) == 1:
        yield from ((around, row) for row in inside)
    else:
        key = key_of(_row_type(path[:1]))
        for number, row in enumerate(inside, 1):
            yield from _rows(row, path[1:], (*around, getattr(row, key) if key else number))


@cache
def _choices(enum: EnumDescriptor) -> dict[int, str]:
    return {number: name for name, number in short_names(enum).items()}


def _cell(row: Any, leaf: _Path) -> Cell:
    for field in leaf:
        if field.has_presence and not row.HasField(field.name):
            return None
        row = getattr(row, field.name)
    if field.is_repeated:
        return (
            "; ".join(f"{item}: {row[item]}" for item in sorted(row))
            if is_map(field)
            else "; ".join(map(str, row))
        )
    cell: Cell = _choices(field.enum_type).get(row) if field.enum_type else row
    return cell
