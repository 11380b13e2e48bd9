"""Lays part of a problem over another. Protobuf's own merge would join their series and double their rows."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

from google.protobuf.message import Message

from fleetplan.v1.errors import InvalidInputError
from fleetplan.v1.explanation_pb2 import Diagnostic
from fleetplan.v1.overlay_pb2 import Overlay
from fleetplan.v1.paths import Setting, by_id, parse_setting
from fleetplan.v1.problem_pb2 import Problem
from fleetplan.v1.schema import assign, is_map, key_of, rule_of
from fleetplan.v1.settings import Editor
from fleetplan.v1.words import quoted


def overlaid(
    base: Problem, overlay: Overlay, fill: Callable[[Problem], Problem], path: str = "overlay"
) -> Problem:
    """A changed copy of the problem, which has yet to be validated.

    `fill` gives a problem with its defaults and catalog values filled in, and is called only if one of
    those is needed. Raises InvalidInputError, with fields under `path`, for settings that cannot be made.
    """
    problem, errors = Problem(), []
    problem.CopyFrom(base)
    if overlay.problem.systems and not problem.systems:
        with suppress(InvalidInputError):  # The base may need the overlay's systems to be valid at all.
            Editor(problem, fill).list_default_systems()
    try:
        lay_over(problem, overlay.problem)
    except ValueError as error:
        errors.append(Diagnostic(code="BAD_OVERLAY", field=f"{path}.problem", description=str(error)))
    made: list[Setting] = []
    for index, text in enumerate(overlay.set):
        try:
            setting = parse_setting(text)
            Editor(problem, fill).make(setting)
            made.append(setting)
        except InvalidInputError:
            if not errors:
                raise
        except ValueError as error:
            description = f"{quoted(text)}: {error}"
            errors.append(
                Diagnostic(code="BAD_SETTING", field=f"{path}.set[{index}]", description=description)
            )
    if errors:
        raise InvalidInputError(errors)
    _scale_peaks(problem, made)
    return problem


def blamed(error: Diagnostic, changed: Problem, path: str) -> Diagnostic:
    """A fault of the changed problem, as one of the overlay at `path`."""
    description = f"{by_id(changed, error.field)}: {error.description}"
    return Diagnostic(code=error.code, field=path, description=description)


def lay_over(lower: Message, upper: Message) -> None:
    """Give `lower` each field that `upper` has. Raises ValueError if a row's id is missing or repeated."""
    for field, value in upper.ListFields():
        beneath = getattr(lower, field.name)
        if is_map(field):
            beneath.update(value)
        elif field.message_type is None:
            assign(lower, field, value)
        elif field.is_repeated:
            _lay_rows(beneath, value, field)
        else:
            beneath.SetInParent()
            lay_over(beneath, value)


def _lay_rows(lower: Any, upper: Any, field: Any) -> None:
    key = key_of(field.message_type)

    def name_of(row: Message) -> str:
        return str(getattr(row, key)) if key else ""

    names = [name_of(row) for row in upper]
    if "" in names:
        if key and rule_of(field.message_type.fields_by_name[key]).required:
            raise ValueError(f"A row of {field.name} has no {key}. Give the one of the row that it changes.")
        for index in reversed([index for index, row in enumerate(lower) if not name_of(row)]):
            del lower[index]
    known, seen = {name_of(row): row for row in lower}, set()
    for name, row in zip(names, upper, strict=True):
        if name and name in seen:
            raise ValueError(f"Two rows of {field.name} are named {quoted(name)}. Keep one.")
        seen.add(name)
        lay_over(known[name] if name in known else lower.add(), row)


def _scale_peaks(problem: Problem, made: list[Setting]) -> None:
    """A peak that was given scales with its demand, unless the overlay has its own word on peaks."""
    if not any(setting.steps[-1].name == "peak_demand" for setting in made):
        for setting in made:
            *rows, last = setting.steps
            if last.name == "demand" and setting.sign == "*=":
                peak = setting._replace(steps=(*rows, last._replace(name="peak_demand")))
                with suppress(ValueError):  # None was given.
                    Editor(problem, lambda given: given).make(peak)
