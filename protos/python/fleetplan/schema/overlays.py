"""Lays part of a problem over another. Protobuf's own merge would join their series and double their rows."""

from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from google.protobuf.message import Message

from fleetplan.schema.fields import assign, is_map, key_of
from fleetplan.schema.identity import identity_of, spelt_identity
from fleetplan.schema.paths import Setting, by_id, parse_setting
from fleetplan.schema.settings import Editor
from fleetplan.schema.words import quoted
from fleetplan.v1.errors import InvalidInputError
from fleetplan.v1.explanation_pb2 import Diagnostic
from fleetplan.v1.overlay_pb2 import Overlay
from fleetplan.v1.problem_pb2 import Horizon, Problem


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
        lay_over(problem, overlay.problem, problem.horizon)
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


def as_overlay_error(error: Diagnostic, changed: Problem, path: str) -> Diagnostic:
    """A fault of the changed problem, as one of the overlay at `path`."""
    description = f"{by_id(changed, error.field)}: {error.description}"
    return Diagnostic(code=error.code, field=path, description=description)


def lay_over(lower: Message, upper: Message, horizon: Horizon) -> None:
    """Give `lower` each field that `upper` has. Raises ValueError if it is unclear which row is meant."""
    for field, value in upper.ListFields():
        beneath = getattr(lower, field.name)
        if is_map(field):
            beneath.update(value)
        elif field.message_type is None:
            assign(lower, field, value)
        elif field.is_repeated:
            _lay_rows(beneath, value, field, horizon)
        else:
            beneath.SetInParent()
            lay_over(beneath, value, horizon)


def _lay_rows(lower: Any, upper: Any, field: Any, horizon: Horizon) -> None:
    """Each row changes the one beneath that has its id, or else its identity. The others are added."""
    key = key_of(field.message_type)

    def name_of(row: Message) -> str | tuple[Any, ...]:
        return (key and getattr(row, key)) or identity_of(row, horizon)

    beneath, given = defaultdict(list), defaultdict(list)
    for row in lower:
        beneath[name_of(row)].append(row)
    for row in upper:
        given[name_of(row)].append(row)
    for name, rows in given.items():
        if not name:
            raise ValueError(f"A row of {field.name} has no {key}. Give the one of the row that it changes.")
        if isinstance(name, str) and len(rows) > 1:
            raise ValueError(f"Two rows of {field.name} are named {quoted(name)}. Keep one.")
    changes = []
    for row in upper:
        if row in (alike := beneath[name_of(row)]):  # It restates that row, and so changes no other.
            alike.remove(row)
            given[name_of(row)].remove(row)
        else:
            changes.append(row)
    for row in changes:
        alike = beneath[name_of(row)]
        if len(alike) * len(given[name_of(row)]) > 1:
            raise ValueError(
                f"Several rows of {field.name} are for {quoted(spelt_identity(row))}, so it is unclear "
                f"which changes which. Change one with a setting, by its place, as in {field.name}[0]."
            )
        lay_over(alike[0] if alike else lower.add(), row, horizon)


def _scale_peaks(problem: Problem, made: list[Setting]) -> None:
    """A peak that was given scales with its demand, unless the overlay has its own word on peaks."""
    if not any(setting.steps[-1].name == "peak_demand" for setting in made):
        for setting in made:
            *rows, last = setting.steps
            if last.name == "demand" and setting.sign == "*=":
                peak = setting._replace(steps=(*rows, last._replace(name="peak_demand")))
                with suppress(ValueError):  # None was given.
                    Editor(problem, lambda given: given).make(peak)
