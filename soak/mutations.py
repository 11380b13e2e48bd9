"""Spoils requests: one field at a time by the descriptors, or as JSON, or as bytes."""

import json
import math
from collections.abc import Iterator, Mapping, Sequence
from random import Random
from typing import Any, TypeAlias

from google.protobuf.descriptor import Descriptor, FieldDescriptor

from fleetplan.schema.fields import assign, default_of, is_map, rule_of

FieldPath: TypeAlias = tuple[FieldDescriptor, ...]

_TEXTS = (
    *(
        "",
        " ",
        "x",
        "0",
        "-1",
        "1e999",
        "\0",
        "a\nb",
        "é\u202e😀",
        "x" * 101,
        "x" * 100_000,
        "../x",
        "%s{0}",
        "=1+1",
    ),
    *("'\"\\", "<b>", "(" * 2000, "0000", "9999-Q4", "2027-13", "2027", "2027-02", "EUR", "scip", "pyomo:x"),
)
_DOUBLES = (0, -0.0, -1, 5e-324, 1e-300, 1e-9, 0.5, 1, 1e9, 1e300, math.nan, math.inf, -math.inf)
_INTEGERS = (0, -1, 1, 2, 7, 1000, 2**31 - 1, -(2**31))
_JSON_VALUES: tuple[Any, ...] = (
    *(None, True, 0, -1, 1.5, 1e308, 10**400, math.nan, "", "NaN", "1", "1s", "\ud800", [], [None], [[]]),
    *([True], ["x"], [{}], [10**400], {}, {"": {}}, {"\ud800": 1}, {"x": None}),
)


def paths_in(kind: Descriptor, above: FieldPath = ()) -> Iterator[FieldPath]:
    """Every field that a message can hold, however deep."""
    for field in kind.fields:
        if field not in above:
            yield (*above, field)
            if field.message_type and not is_map(field):
                yield from paths_in(field.message_type, (*above, field))


def depth_reached(message: Any, path: FieldPath) -> int:
    """How many of the rows around a field the message already has."""
    inside = dict(message.ListFields()).get(path[0]) if len(path) > 1 else None
    if inside is None:
        return 0
    return 1 + max(depth_reached(row, path[1:]) for row in (inside if path[0].is_repeated else [inside]))


class Mutator:
    """Spoils requests. Half of its values are allowed by the field's rule, so that they reach the solver."""

    def __init__(self, random: Random, names: Mapping[int, Sequence[str]]) -> None:
        self._random, self._names = random, names  # What each kind of reference can name.

    def change_field(self, message: Any, path: FieldPath) -> None:
        field, random = path[0], self._random
        inside = getattr(message, field.name)
        if len(path) > 1:
            if not field.is_repeated:
                row = inside if message.HasField(field.name) else self._filled(inside)
            elif inside:
                row = max(
                    random.sample(list(inside), len(inside)), key=lambda row: depth_reached(row, path[1:])
                )
            else:
                row = self._filled(inside.add())
            self.change_field(row, path[1:])
        elif field in dict(message.ListFields()) and random.random() < 0.15:
            message.ClearField(field.name)
        else:
            self._set(message, field, allowed=random.random() < 0.5)

    def spoil_json(self, data: Any) -> bytes:
        """Gives one value another type, or misspells its name."""
        holder, key = self._random.choice(list(_places(root := [data])))
        if isinstance(key, str) and self._random.random() < 0.3:
            holder[self._random.choice([key[:-1], key.upper(), *_TEXTS])] = holder.pop(key)
        else:
            holder[key] = self._random.choice(_JSON_VALUES)
        return json.dumps(root[0]).encode()

    def spoil_bytes(self, body: bytes) -> bytes:
        random = self._random
        start = random.randint(0, len(body))
        end = start + random.choice([0, 1, 1, 8, len(body)])
        patch = random.choice([b"", random.randbytes(end - start or 3), body[start:end] * 2, b"[" * 5000])
        return body[:start] + patch + body[end:]

    def _filled(self, row: Any) -> Any:
        row.SetInParent()
        for field in row.DESCRIPTOR.fields:
            if rule_of(field).required:
                self._set(row, field, allowed=True)
        return row

    def _set(self, message: Any, field: FieldDescriptor, *, allowed: bool) -> None:
        random, inside = self._random, getattr(message, field.name)
        if field.message_type and is_map(field):
            key, value = field.message_type.fields
            inside[self._value(key, field, True)] = self._value(value, field, allowed)
        elif field.message_type and not field.is_repeated:
            inside.Clear()
            self._filled(inside) if allowed else inside.SetInParent()
        elif field.message_type and (allowed or not inside):
            self._filled(inside.add())
        elif field.message_type:
            inside.extend([inside[0]] * random.choice([1, rule_of(field).max_items or 100]))
        elif field.is_repeated:
            length = random.choice([1, len(inside) or 1] if allowed else [1, 2, len(inside) or 1, 1000])
            assign(
                message,
                field,
                [self._value(field, field, allowed) for _ in range(min(length, 20))] * (length // 20 or 1),
            )
        else:
            assign(message, field, self._value(field, field, allowed))

    def _value(self, kind: FieldDescriptor, ruled: FieldDescriptor, allowed: bool) -> Any:
        random, rule = self._random, rule_of(ruled)
        if kind.type == kind.TYPE_BYTES:
            return random.randbytes(random.choice([0, 1, 1000]))
        if kind.enum_type:
            return random.choice(list(kind.enum_type.values_by_number) if allowed else _INTEGERS)
        if kind.type == kind.TYPE_BOOL:
            return random.random() < 0.7
        if kind.type == kind.TYPE_STRING:
            names = self._names.get(rule.refers_to) or [f"name-{random.randint(1, 9)}"]
            return random.choice(names if allowed else _TEXTS)
        whole = kind.type != kind.TYPE_DOUBLE
        if not (allowed and rule.HasField("max")):
            return random.choice(_INTEGERS if whole else _DOUBLES)
        usual = default_of(ruled)
        near = (usual if isinstance(usual, int | float) else 10) * 10 ** random.uniform(-2, 2)
        value = min(max(random.choice([rule.min, rule.max, 1e-9, near, near, near]), rule.min), rule.max)
        return round(value) if whole else value


def _places(holder: Any) -> Iterator[tuple[Any, Any]]:
    for key in holder if isinstance(holder, dict) else range(len(holder)):
        yield holder, key
        if isinstance(holder[key], dict | list):
            yield from _places(holder[key])
