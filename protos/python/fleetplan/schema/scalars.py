"""Reads one value, as it was typed, as the type of its field."""

import re

from google.protobuf.descriptor import FieldDescriptor

from fleetplan.schema.fields import short_names
from fleetplan.schema.words import quoted, suggest

_NUMBER = re.compile(
    r"[-+]?(([0-9]+(_[0-9]+)*(\.[0-9]*)?|\.[0-9]+)(e[-+]?[0-9]+)?|\.?(nan|inf|infinity))", re.IGNORECASE
)
_LEADING_ZERO = re.compile(r"[-+]?0[0-9]")


def read_scalar(field: FieldDescriptor, text: str) -> str | float | bool:
    """Text as a field's type. Raises ValueError, with a remedy. NaN is left for validation to refuse."""
    if field.type == field.TYPE_STRING:
        return text
    if field.type == field.TYPE_BOOL:
        if text.lower() not in ("true", "false"):
            raise ValueError(f"{quoted(text)} is neither true nor false. Write one of those.")
        return text.lower() == "true"
    if field.enum_type is not None:
        short = short_names(field.enum_type)
        names = dict(short)
        for choice in field.enum_type.values:
            names[choice.name.lower()] = names[str(choice.number)] = choice.number
        if text.lower() not in names:
            raise ValueError(f"{quoted(text)} is not a known choice. {suggest(text, list(short))}")
        return names[text.lower()]
    value = _number(text)
    if field.type == field.TYPE_DOUBLE:
        return value
    if not value.is_integer() or abs(value) >= 2**31:
        raise ValueError(f"{quoted(text)} is not a whole number below two billion. Give one.")
    return int(value)


def _number(text: str) -> float:
    if _LEADING_ZERO.match(text):  # YAML reads [1,000] as 1 and 000.
        raise ValueError(f"{quoted(text)} starts with a zero. Write numbers without thousands separators.")
    if _NUMBER.fullmatch(text):
        return float(text.replace(".", "") if text[-1].isalpha() else text)
    if text.endswith("%") and _NUMBER.fullmatch(share := text[:-1].strip()) and share[-1].isdigit():
        raise ValueError(f"{quoted(text)} is not a number. Write it as a fraction: {float(share) / 100:g}.")
    raise ValueError(f"{quoted(text)} is not a number. Write digits alone, as in 1500000 or 1.5e6.")
