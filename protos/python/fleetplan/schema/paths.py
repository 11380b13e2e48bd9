"""Paths as people type them, with rows named by id: `sites[ohio].it_power_kw[2028-Q1..]`."""

import json
import re
from typing import Any, NamedTuple

from google.protobuf.message import Message

from fleetplan.schema.fields import key_of
from fleetplan.schema.identity import identifying, spelt_identity
from fleetplan.schema.words import quoted

_STEP = r'(\w+)(?:\[("(?:[^"\\]|\\.)*"|[^\]"][^\]]*)\])?'
_SETTING = re.compile(rf"\s*(?P<path>{_STEP}(?:\.{_STEP})*)\s*(?P<sign>[-+*]?=)(?P<value>.*)", re.DOTALL)


class PathStep(NamedTuple):
    name: str
    selector: str | None  # What stands in its brackets: an id, a map's key or some periods.
    is_wildcard: bool = False  # Whether that is `*`.


class Setting(NamedTuple):
    steps: tuple[PathStep, ...]
    sign: str  # One of =, +=, -= and *=.
    value: str


def parse_setting(text: str) -> Setting:
    """Reads a setting such as `sites[ohio].it_power_kw+=1000`. Raises ValueError, with a remedy."""
    if not (match := _SETTING.fullmatch(text)):
        raise ValueError(
            "This is not a setting. Write a path, then =, +=, -= or *=, then a value, as in "
            "sites[ohio].it_power_kw+=1000."
        )
    return Setting(_steps_of(match["path"]), match["sign"], match["value"].strip())


def _steps_of(path: str) -> tuple[PathStep, ...]:
    found = re.findall(_STEP, path.removeprefix("problem."))
    return tuple(
        PathStep(name, unquoted(selector) if selector else None, selector == "*") for name, selector in found
    )


def unquoted(text: str) -> str:
    """Text without its JSON quotes, if it has them. Raises ValueError if they do not close."""
    try:
        return str(json.loads(text)) if text.startswith('"') else text.strip()
    except ValueError:
        raise ValueError(f"The quotes of {quoted(text)} do not close. Write them as JSON does.") from None


def selector_of(name: str) -> str:
    """An id in brackets, and in quotes if it needs them."""
    plain = re.fullmatch(r"\w([\w .-]*\w)?", name)
    return f"[{name if plain else json.dumps(name, ensure_ascii=False)}]"


def by_id(problem: Message, path: str, *, by_identity: bool = False) -> str:
    """A path with ids for indices: `sites[ohio].it_power_kw` for `problem.sites[1].it_power_kw`.

    A row without an id keeps its index, or with `by_identity` goes by its identity. Any part of the path
    that cannot be followed stays as it is.
    """
    named, rest = "", path.removeprefix("problem.")
    row: Any = problem
    while match := re.match(r"(\w+)(?:\[(\d+)\])?(\.|$)", rest):
        name, index, dot = match.groups()
        field = row.DESCRIPTOR.fields_by_name.get(name)
        if field is None or field.message_type is None:
            break
        row = getattr(row, name)
        if field.is_repeated:
            if index is None or int(index) >= len(row):
                break
            row, key = row[int(index)], key_of(field.message_type)
            unnamed = spelt_identity(row) if by_identity and identifying(field.message_type) else index
            name += selector_of((key and getattr(row, key)) or unnamed)
        named += name + dot
        rest = rest[match.end() :]
    return named + rest
