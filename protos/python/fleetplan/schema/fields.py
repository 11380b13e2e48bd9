"""Reads the field rules in the protos, so that no code keeps a copy of the schema."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from typing import Any

from google.protobuf.descriptor import Descriptor, EnumDescriptor, FieldDescriptor
from google.protobuf.message import Message

from fleetplan.v1 import field_rule_pb2
from fleetplan.v1.field_rule_pb2 import FieldRule

_PATH_STEP = re.compile(r"(\w+)(?:\[(\d+)\])?")


@cache
def rule_of(field: FieldDescriptor) -> FieldRule:
    options: Any = field.GetOptions()
    rule: FieldRule = options.Extensions[field_rule_pb2.rule]
    return rule


def fields_of(message: Message) -> Mapping[str, FieldDescriptor]:
    descriptor: Any = message.DESCRIPTOR
    fields: Mapping[str, FieldDescriptor] = descriptor.fields_by_name
    return fields


def is_map(field: FieldDescriptor) -> bool:
    return field.message_type is not None and field.message_type.GetOptions().map_entry


def value_field(field: FieldDescriptor) -> FieldDescriptor:
    """The field that has the type of one value: that of a map's entries, or else the field itself."""
    return field.message_type.fields_by_name["value"] if field.message_type and is_map(field) else field


def is_set(message: Message, field: FieldDescriptor) -> bool:
    """Whether a field was given. Lists and plain scalars count as given when they are not empty."""
    return message.HasField(field.name) if field.has_presence else bool(getattr(message, field.name))


@cache
def key_of(descriptor: Descriptor) -> str | None:
    """The name of the field that identifies a row, if rows of this kind have one."""
    return next((field.name for field in descriptor.fields if rule_of(field).key), None)


def short_names(enum: EnumDescriptor) -> dict[str, int]:
    """An enum's values by the names that files may use: `cash` for BUDGET_KIND_CASH."""
    prefix = enum.values[0].name.removesuffix("UNSPECIFIED")
    return {value.name.removeprefix(prefix).lower(): value.number for value in enum.values[1:]}


def short_name(enum: EnumDescriptor, number: int) -> str:
    """An enum's value by its short name, or by its number if it has none."""
    return next((name for name, value in short_names(enum).items() if value == number), str(number))


@cache
def default_of(field: FieldDescriptor) -> Any:
    """The value that an unset field takes, or None if it stays unset or depends on other fields."""
    rule = rule_of(field)
    if not rule.HasField("fallback"):
        return None
    if field.enum_type is not None:
        return field.enum_type.values_by_name[rule.fallback].number
    if field.type == field.TYPE_STRING:
        return rule.fallback
    value = json.loads(rule.fallback)
    return (value,) if rule.series else value


def snake_case(name: str) -> str:
    """The name of a message or an RPC as a field or a method has it: `plan_fleet` for `PlanFleet`."""
    return re.sub(r"\B(?=[A-Z])", "_", name).lower()


def assign(message: Message, field: FieldDescriptor, value: Any) -> None:
    """Replaces a field's value. Protobuf's own merge would append to a series."""
    if is_map(field):
        message.ClearField(field.name)
        getattr(message, field.name).update(value)
    elif field.is_repeated:
        message.ClearField(field.name)
        getattr(message, field.name).extend(value)
    else:
        setattr(message, field.name, value)


def keep_rows(table: Any, kept: Sequence[bool]) -> None:
    """Delete the rows of a repeated field that are not marked as kept."""
    for index in reversed(range(len(kept))):
        if not kept[index]:
            del table[index]


def rows_of(problem: Message, *tables: str) -> Iterator[tuple[str, Any]]:
    """Each row of some of a problem's lists, with its path."""
    for table in tables:
        for index, row in enumerate(getattr(problem, table)):
            yield f"problem.{table}[{index}]", row


def rows_with(problem: Message, name: str) -> Iterator[tuple[str, Any]]:
    """Each row of a problem's lists that gives a field of this name, with its path."""
    for table in fields_of(problem).values():
        if table.is_repeated and table.message_type and name in table.message_type.fields_by_name:
            yield from ((path, row) for path, row in rows_of(problem, table.name) if getattr(row, name))


def entry_path(path: str, key: str) -> str:
    """The path of one entry of a map."""
    return f"{path}[{json.dumps(key, ensure_ascii=False)}]"


def unknown_field_path(path: str, name: str) -> str:
    """The path of a field that does not exist. A name that would garble a path is written as `_`."""
    return f"{path}.{name}" if re.fullmatch(r"\w{1,100}", name) else f"{path}._"


def is_within(path: str, parent: str) -> bool:
    """Whether `path` is `parent` or something inside it."""
    return path == parent or path.startswith((parent + ".", parent + "["))


def locate(root: Message, path: str) -> tuple[Message, FieldDescriptor]:
    """The row and field that a path such as `problem.sites[0].build.cost` names, given the problem."""
    *steps, (name, _) = _PATH_STEP.findall(path)[1:]
    row: Any = root
    for step, index in steps:
        row = getattr(row, step)[int(index)] if index else getattr(row, step)
    return row, row.DESCRIPTOR.fields_by_name[name]
