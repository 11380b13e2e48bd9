"""Protobuf JSON, read strictly. Protobuf's own parser stops at one error, and takes `true` for 1."""

import json
from collections.abc import Iterator
from functools import cache
from itertools import islice
from typing import Any

from google.protobuf import json_format
from google.protobuf.descriptor import Descriptor, FieldDescriptor
from google.protobuf.message import Message

from fleetplan.schema.fields import is_map, rule_of, unknown_field_path, value_field
from fleetplan.schema.words import listing, quoted, suggest
from fleetplan.v1 import Diagnostic, InvalidInputError

_MOST_ERRORS = 50
_MOST_VALUES = 1_000_000  # About twice as many numbers as the largest problem has room for.
_DEEPEST = 32
_EXPECTED = {
    "google.protobuf.Duration": 'seconds as text, such as "60s"',
    "google.protobuf.Timestamp": 'a time such as "2027-01-31T09:00:00Z"',
    FieldDescriptor.CPPTYPE_BOOL: "true or false",
    FieldDescriptor.CPPTYPE_STRING: "text in quotes",
    FieldDescriptor.CPPTYPE_DOUBLE: "a number",
    FieldDescriptor.CPPTYPE_INT32: "a whole number below two billion",
    FieldDescriptor.CPPTYPE_INT64: "a whole number",
}


class _JsonObject(dict[str, Any]):
    """A JSON object that remembers the keys that came more than once."""

    def __init__(self, pairs: list[tuple[str, Any]]) -> None:
        self.repeats = []
        for key, value in pairs:
            if key in self:
                self.repeats.append(key)
            self[key] = value


def json_of(message: Message) -> dict[str, Any]:
    """A message as JSON data, with the proto field names and with zeros and empty tables written out."""
    return json_format.MessageToDict(
        message, preserving_proto_field_name=True, always_print_fields_with_no_presence=True
    )


def write_json(message: Message) -> bytes:
    return json.dumps(json_of(message), ensure_ascii=False, separators=(",", ":")).encode()


def read_json(body: bytes, message: Message) -> Message:
    """The message, filled from the body. Raises InvalidInputError with the path of each fault."""
    if body.count(b",") + body.count(b"[") > _MOST_VALUES:  # Counting is far quicker than parsing.
        description = f"The body has over {_MOST_VALUES:,} values. Merge rows that are alike."
        raise InvalidInputError([_error("TOO_LARGE", "", description)])
    try:
        data = json.loads(body, object_pairs_hook=_JsonObject)
        json.dumps(data, ensure_ascii=False).encode()  # Half of a surrogate pair would crash protobuf.
    except json.JSONDecodeError as error:
        fault = f"{error.msg} at line {error.lineno}, column {error.colno}"
    except (ValueError, RecursionError):
        fault = "it is not valid Unicode, or is nested too deeply, or holds an endless number"
    else:
        if errors := list(islice(_read(data, message, ""), _MOST_ERRORS)):
            raise InvalidInputError(errors)
        return message
    description = f"The body is not JSON: {fault}. Send one object, or {{}} for an empty request."
    raise InvalidInputError([_error("BAD_JSON", "", description)])


@cache
def _fields_by_json_name(descriptor: Descriptor) -> dict[str, FieldDescriptor]:
    return {name: field for field in descriptor.fields for name in (field.name, field.json_name)}


def _error(code: str, path: str, description: str) -> Diagnostic:
    return Diagnostic(code=code, field=path.removeprefix(".") or "request", description=description)


def _read(data: Any, message: Any, path: str) -> Iterator[Diagnostic]:
    if not isinstance(data, _JsonObject):
        yield _error("BAD_VALUE", path, 'Expected an object, as in {"name": value}.')
        return
    if path.count(".") > _DEEPEST:
        yield _error("TOO_LARGE", path, f"It is nested over {_DEEPEST} levels deep. Check its brackets.")
        return
    message.SetInParent()
    descriptor, seen = message.DESCRIPTOR, set()
    for name, value in data.items():
        field = _fields_by_json_name(descriptor).get(name)
        if field is None:
            remedy = suggest(name, list(descriptor.fields_by_name))
            description = f"{quoted(name)} is not a field here. {remedy}"
            yield _error("UNKNOWN_FIELD", unknown_field_path(path, name), description)
        elif field in seen or name in data.repeats:
            yield _error("DUPLICATE_KEY", f"{path}.{field.name}", "It is given twice. Keep one.")
        elif value is not None:
            seen.add(field)
            yield from _read_field(value, message, field, f"{path}.{field.name}")


def _read_field(value: Any, message: Any, field: FieldDescriptor, path: str) -> Iterator[Diagnostic]:
    holds_rows = field.message_type and field.message_type.file.package != "google.protobuf"
    if field.containing_oneof and (other := message.WhichOneof(field.containing_oneof.name)):
        yield _error("BAD_VALUE", path, f"It cannot be given with {other}. Keep one.")
    elif is_map(field) and isinstance(value, _JsonObject) and value.repeats:
        yield _error("DUPLICATE_KEY", path, f"{quoted(value.repeats[0])} is given twice. Keep one.")
    elif is_map(field) or not holds_rows:
        if not _try_assign(value, message, field):
            yield _error("BAD_VALUE", path, f"Expected {_expected(field)}.")
    elif not field.is_repeated:
        yield from _read(value, getattr(message, field.name), path)
    elif not isinstance(value, list):
        yield _error("BAD_VALUE", path, "Expected a list of rows, as in [{...}, {...}].")
    elif 0 < (most := rule_of(field).max_items) < len(value):
        description = f"It has {len(value):,} rows, over the limit of {most:,}. Merge some."
        yield _error("TOO_LARGE", path, description)
    else:
        for index, row in enumerate(value):
            yield from _read(row, getattr(message, field.name).add(), f"{path}[{index}]")


def _try_assign(value: Any, message: Message, field: FieldDescriptor) -> bool:
    """Sets a field that holds no rows, and says whether the value was of its type."""
    items = value.values() if isinstance(value, dict) else value if isinstance(value, list) else [value]
    # Protobuf would take `true` for 1, and 1.5 for an enum's 1.
    coerced = (bool, float) if field.enum_type else bool
    if field.type != field.TYPE_BOOL and any(isinstance(item, coerced) for item in items):
        return False
    try:
        json_format.ParseDict({field.name: value}, message)
    except (json_format.ParseError, OverflowError):
        return False
    return True


def _expected(field: FieldDescriptor) -> str:
    if is_map(field):
        return f"an object that gives each name {_expected(value_field(field))}"
    if rule_of(field).series:
        return "a list of numbers: [1000] holds throughout, or give one for each period"
    if field.enum_type:
        one = listing([value.name for value in field.enum_type.values[1:]], most=8, joiner="or")
    else:
        kind = field.message_type.full_name if field.message_type else field.cpp_type
        one = _EXPECTED.get(kind, "a value of the type that the field reference gives")
    return f"a list, each item being {one}" if field.is_repeated else one
