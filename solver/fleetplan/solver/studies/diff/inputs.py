"""The fields in which two filled problems differ."""

import math
from collections.abc import Iterator, Sequence
from typing import Any

from google.protobuf.descriptor import FieldDescriptor
from google.protobuf.message import Message

from fleetplan.schema.fields import fields_of, is_map, is_set, key_of, rule_of, short_name
from fleetplan.schema.paths import selector_of
from fleetplan.schema.periods import Calendar
from fleetplan.schema.words import listing, number
from fleetplan.solver.studies.shared.series import value_in
from fleetplan.v1 import InputDiff, Problem, Workload
from fleetplan.v1 import field_rule_pb2 as rules

_SHOWN_VALUES = 4


class InputDiffer:
    """Compares two problems field by field.

    `labels` are the periods that both cover. `ends` pairs the two horizons' first and last periods.
    """

    def __init__(
        self, before: Problem, after: Problem, labels: list[str], ends: set[tuple[str, str]]
    ) -> None:
        self._problems = (before, after)
        self._labels = labels
        self._ends = ends
        self._calendars = [Calendar.of(problem.horizon) for problem in self._problems]

    def changes(self) -> list[InputDiff]:
        return list(self._messages("", *self._problems))

    def _messages(self, prefix: str, old: Message, new: Message) -> Iterator[InputDiff]:
        for field in fields_of(old).values():
            path, rule = prefix + field.name, rule_of(field)
            a, b = getattr(old, field.name), getattr(new, field.name)
            if rule.descriptive or path in ("horizon.start", "horizon.periods") or _follows(field, old, new):
                continue
            if is_map(field):
                for key in sorted({*a, *b}):
                    yield from _values(path + selector_of(key), field, a.get(key), b.get(key))
            elif rule.series:
                yield from self._series(path, a, b)
            elif field.message_type and field.is_repeated:
                yield from self._rows(path, a, b)
            elif field.message_type:
                yield from self._messages(f"{path}.", a, b)
            elif rule.refers_to != rules.REFERENCE_PERIOD or field.is_repeated or (a, b) not in self._ends:
                given = [getattr(row, field.name) if is_set(row, field) else None for row in (old, new)]
                yield from _values(path, field, *given)

    def _series(self, path: str, *both: Sequence[float]) -> Iterator[InputDiff]:
        old, new = (
            [value_in(series, calendar.index(label)) if series else None for label in self._labels]
            for series, calendar in zip(both, self._calendars, strict=True)
        )
        if changed := [place for place, pair in enumerate(zip(old, new, strict=True)) if not _same(*pair)]:
            a, b = ([value for place in changed if (value := side[place]) is not None] for side in (old, new))
            periods = [self._calendars[0].index(self._labels[place]) for place in changed]
            yield InputDiff(
                field=path,
                periods=self._calendars[0].span(periods) if len(changed) < len(self._labels) else "",
                before=_in_brief(a),
                after=_in_brief(b),
                relative_change=sum(b) / sum(a) - 1 if b and sum(a) else None,
            )

    def _rows(self, path: str, old: Sequence[Message], new: Sequence[Message]) -> Iterator[InputDiff]:
        """The changes in a table. Rows pair by id, or with none, first with equal rows and then with like."""
        others: dict[str, list[Message]] = {}
        for row in new:
            others.setdefault(_name(row), []).append(row)
        changed = []
        for row in old:
            like = others.get(_name(row), [])
            if equal := next((each for each in like if not any(self._messages("", row, each))), None):
                like.remove(equal)
            else:
                changed.append(row)
        for row in changed:
            place = f"{path}[{_name(row)}]" if _name(row) else path
            if like := others.get(_name(row), []):
                yield from self._messages(f"{place}.", row, like.pop(0))
            else:
                yield InputDiff(field=place, before=_described(row))
        for name, rows in others.items():
            for row in rows:
                yield InputDiff(field=f"{path}[{name}]" if name else path, after=_described(row))


def _follows(field: FieldDescriptor, *rows: Message) -> bool:
    """Whether it only repeats another field on both sides."""
    return field.name == "peak_demand" and all(
        isinstance(row, Workload) and row.peak_demand == row.demand for row in rows
    )


def _same(a: Any, b: Any) -> bool:
    """Whether two values are equal. An empty value is the same as none, but a 0 is not."""
    if isinstance(a, float) and isinstance(b, float):
        return math.isclose(a, b, rel_tol=1e-9)
    return bool((a or None) == (b or None) and (a == 0) == (b == 0))


def _values(path: str, field: FieldDescriptor, a: Any, b: Any) -> Iterator[InputDiff]:
    if not _same(a, b):
        numbers = type(a) in (int, float) and type(b) is type(a) and a and not field.enum_type
        yield InputDiff(
            field=path,
            before=_words(field, a),
            after=_words(field, b),
            relative_change=b / a - 1 if numbers else None,
        )


def _words(field: FieldDescriptor, value: Any) -> str:
    if value is None or isinstance(value, str):
        return value or ""
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, int | float):
        return short_name(field.enum_type, int(value)) if field.enum_type else _figure(value)
    return listing([_words(field, item) for item in value], most=_SHOWN_VALUES)


def _figure(value: float) -> str:
    return number(value) if abs(value) >= 1000 else f"{value:.6g}"


def _in_brief(values: list[float]) -> str:
    shown = [_figure(value) for value in values]
    if len(set(shown)) == 1:
        return shown[0]
    return ", ".join(shown) if len(shown) < _SHOWN_VALUES else f"{shown[0]} ... {shown[-1]}"


def _name(row: Message) -> str:
    descriptor: Any = row.DESCRIPTOR
    if (key := key_of(descriptor)) and getattr(row, key):
        return selector_of(getattr(row, key)).removeprefix("[").removesuffix("]")
    kinds = (rules.REFERENCE_UNSPECIFIED, rules.REFERENCE_PERIOD)
    return ", ".join(
        _words(field, value)
        for field, value in row.ListFields()
        if not is_map(field) and (field.enum_type or rule_of(field).refers_to not in kinds)
    )


def _described(row: Message) -> str:
    """A row in words, by its first few plain fields."""
    fields = [
        f"{field.name} {_in_brief(list(value)) if rule_of(field).series else _words(field, value)}"
        for field, value in row.ListFields()
        if value and not (field.message_type or rule_of(field).key or rule_of(field).descriptive)
    ]
    return ", ".join(fields[:_SHOWN_VALUES]) or "given"
