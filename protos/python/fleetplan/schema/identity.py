"""The identity of a row that has no id, such as a budget's kind and window. The protos name its fields."""

import json
import re
from contextlib import suppress
from typing import Any

from google.protobuf.descriptor import Descriptor, FieldDescriptor

from fleetplan.schema.fields import default_of, is_set, rule_of, short_name
from fleetplan.schema.periods import Calendar
from fleetplan.schema.scalars import read_scalar
from fleetplan.schema.words import quoted, suggest
from fleetplan.v1.problem_pb2 import Horizon

_TERM = re.compile(r'\s*(\w+)\s*=\s*("(?:[^"\\]|\\.)*"|[^,"]*)\s*(?:,|$)')


def identifying(kind: Descriptor) -> list[FieldDescriptor]:
    return [field for field in kind.fields if rule_of(field).identifies]


def identity_of(row: Any, horizon: Horizon) -> tuple[Any, ...]:
    """A value that is equal for rows about the same thing, whether or not they spell out their defaults."""
    return tuple(_comparable_value(row, field, horizon) for field in identifying(row.DESCRIPTOR))


def spelt_identity(row: Any) -> str:
    """A row's identity as a setting writes it: `kind=opex,first_period=2027-Q1`."""
    fields, terms = identifying(row.DESCRIPTOR), []
    for field in fields:
        if is_set(row, field):
            values = getattr(row, field.name) if field.is_repeated else [getattr(row, field.name)]
            terms += [f"{field.name}={_spelt(field, value)}" for value in values]
    return ",".join(terms) or f"{fields[0].name}="


def read_identity(text: str, row: Any) -> None:
    """Gives an empty row the fields that `text` spells. Raises ValueError, with a remedy."""
    fields = {field.name: field for field in identifying(row.DESCRIPTOR)}
    if _TERM.sub("", text):
        raise ValueError(f"{quoted(text)} names no row. Write FIELD=VALUE, with commas between several.")
    for name, spelt in _TERM.findall(text):
        if name not in fields:
            raise ValueError(f"{quoted(name)} does not tell these rows apart. {suggest(name, list(fields))}")
        if spelt := spelt.strip():
            value = read_scalar(fields[name], json.loads(spelt) if spelt.startswith('"') else spelt)
            if fields[name].is_repeated:
                getattr(row, name).append(value)
            else:
                setattr(row, name, value)


def _comparable_value(row: Any, field: FieldDescriptor, horizon: Horizon) -> Any:
    if not is_set(row, field):
        return default_of(field)
    value = getattr(row, field.name)
    if field.is_repeated:
        return frozenset(value)
    if field.name in ("first_period", "last_period"):
        with suppress(ValueError):  # Validation reports a bad period or horizon.
            period = Calendar.of(horizon).index(value)
            is_open = period <= 0 if field.name == "first_period" else period >= horizon.periods - 1
            return None if is_open else period
    return value


def _spelt(field: FieldDescriptor, value: Any) -> str:
    text = short_name(field.enum_type, value) if field.enum_type else str(value)
    return text if re.fullmatch(r"[\w.+-]+", text) else json.dumps(text, ensure_ascii=False)
