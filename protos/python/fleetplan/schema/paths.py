"""Paths as people type them, with rows named by id: `sites[ohio].it_power_kw[2028-Q1..]`."""

import json
import re
from typing import Any, NamedTuple

from google.protobuf.message import Message

from fleetplan.schema.fields import key_of
from fleetplan.schema.identity import identifying, spelt_identity
from fleetplan.schema.words import quoted

EVERY = "*"
_STEP = r'(\w+)(?:\[("(?:[^"\\]|\\.)*"|[^\]"][^\]]*)\])?'
_SETTING = re.compile(rf"\s*(?P<path>{_STEP}(?:\.{_STEP})*)\s*(?P<sign>[-+*]?=)(?P<value>.*)", re.DOTALL)


class Step(NamedTuple):
    name: str
    pick: str | None  # What stands in its brackets.
    every: bool = False


class Setting(NamedTuple):
    steps: tuple[Step, ...]
    sign: str  # One of =, +=, -= and *=.
    value: str


def parse_setting(text: str) -> Setting:
    """Raises ValueError, with a remedy."""
    if not (match := _SETTING.fullmatch(text)):
        raise ValueError(
            "This is not a setting. Write a path, then =, +=, -= or *=, then a value, as in "
            "sites[ohio].it_power_kw+=1000."
        )
    return Setting(steps_of(match["path"]), match["sign"], match["value"].strip())


def steps_of(path: str) -> tuple[Step, ...]:
    found = re.findall(_STEP, path.removeprefix("problem."))
    return tuple(Step(name, unquoted(pick) if pick else None, pick == EVERY) for name, pick in found)


def unquoted(text: str) -> str:
    """Raises ValueError if it opens a quote that JSON cannot read."""
    try:
        return str(json.loads(text)) if text.startswith('"') else text.strip()
    except ValueError:
        raise ValueError(f"The quotes of {quoted(text)} do not close. Write them as JSON does.") from None


def selector_of(name: str) -> str:
    """An id in brackets, and in quotes if it needs them."""
    plain = re.fullmatch(r"\w([\w .-]*\w)?", name)
    return f"[{name if plain else json.dumps(name, ensure_ascii=False)}]"


def by_id(problem: Message, path: str, *, by_identity: bool = False) -> str:
    """`sites[ohio].it_power_kw` for `problem.sites[1].it_power_kw`. What it cannot follow stays as it is.

    A row without an id goes by its place, or with `by_identity` by what it is about.
    """
    rest, named = path.removeprefix("problem."), ""
    row: Any = problem
    while (match := re.match(r"(\w+)(?:\[(\d+)\])?(\.|$)", rest)) and (
        (field := row.DESCRIPTOR.fields_by_name.get(match[1])) and field.message_type
    ):
        row, pick = getattr(row, field.name), ""
        if field.is_repeated:
            if match[2] is None or int(match[2]) >= len(row):
                break
            row, key = row[int(match[2])], key_of(field.message_type)
            unnamed = spelt_identity(row) if by_identity and identifying(field.message_type) else match[2]
            pick = selector_of((key and getattr(row, key)) or unnamed)
        named, rest = named + field.name + pick + match[3], rest[match.end() :]
    return named + rest
