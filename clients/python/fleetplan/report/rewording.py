"""Changes the words of sections, and leaves their figures, formulas and names for one another alone."""

from collections.abc import Callable, Mapping
from dataclasses import fields, is_dataclass, replace
from typing import Any, TypeVar

from fleetplan.report.blocks import Table

Part = TypeVar("Part")
_NOT_SHOWN = ("anchor", "sheet", "source", "formula", "input_name", "colour", "hatch", "style")


def reworded(part: Part, reword: Callable[[str], str]) -> Part:
    """A section, or any part of one, with each text that a reader sees passed through `reword`."""
    whole: Any = replace(part, records=part.rows) if isinstance(part, Table) else part
    new: Any = whole
    if isinstance(whole, str):
        new = reword(whole)
    elif is_dataclass(whole) and not isinstance(whole, type):
        names = [field.name for field in fields(whole) if field.name not in _NOT_SHOWN]
        new = replace(whole, **{name: reworded(getattr(whole, name), reword) for name in names})
    elif hasattr(whole, "_fields"):
        names = [name for name in whole._fields if name not in _NOT_SHOWN]
        new = whole._replace(**{name: reworded(getattr(whole, name), reword) for name in names})
    elif isinstance(whole, Mapping):
        new = {reworded(key, reword): reworded(value, reword) for key, value in whole.items()}
    elif isinstance(whole, list | tuple):
        new = type(whole)(reworded(each, reword) for each in whole)
    result: Part = new
    return result
