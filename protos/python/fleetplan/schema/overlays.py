"""Lays part of a problem over another. Protobuf's own merge would join their series and double their rows."""

from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from copy import deepcopy
from typing import Any

from google.protobuf.message import Message

from fleetplan.schema.fields import assign, is_map, key_of
from fleetplan.schema.identity import identity_of, spelt_identity
from fleetplan.schema.paths import Setting, by_id, parse_setting
from fleetplan.schema.settings import ProblemEditor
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
    errors = []
    problem = Problem()
    problem.CopyFrom(base)
    if overlay.problem.systems and not problem.systems:
        with suppress(InvalidInputError):  # The base may need the overlay's systems to be valid at all.
            ProblemEditor(problem, fill).list_default_systems()
    try:
        _merge(problem, overlay.problem, problem.horizon)
    except ValueError as error:
        errors.append(Diagnostic(code="BAD_OVERLAY", field=f"{path}.problem", description=str(error)))
    applied: list[Setting] = []
    for index, text in enumerate(overlay.set):
        try:
            setting = parse_setting(text)
            ProblemEditor(problem, fill).apply(setting)
            applied.append(setting)
        except InvalidInputError:
            if not errors:
                raise
        except ValueError as error:
            field, description = f"{path}.set[{index}]", f"{quoted(text)}: {error}"
            errors.append(Diagnostic(code="BAD_SETTING", field=field, description=description))
    if errors:
        raise InvalidInputError(errors)
    _scale_peaks(problem, applied)
    return problem


def as_overlay_error(error: Diagnostic, changed: Problem, path: str) -> Diagnostic:
    """A fault of the changed problem, reported as a fault of the overlay at `path`."""
    description = f"{by_id(changed, error.field)}: {error.description}"
    return Diagnostic(code=error.code, field=path, description=description)


def _merge(base: Message, changes: Message, horizon: Horizon) -> None:
    """Gives `base` each field that `changes` has. Raises ValueError if it is unclear which row is meant."""
    for field, value in changes.ListFields():
        existing = getattr(base, field.name)
        if is_map(field):
            existing.update(value)
        elif field.message_type is None:
            assign(base, field, value)
        elif field.is_repeated:
            _merge_rows(existing, value, field, horizon)
        else:
            existing.SetInParent()
            _merge(existing, value, horizon)


def _merge_rows(base: Any, changes: Any, field: Any, horizon: Horizon) -> None:
    """Merges each row into the base's row with its id, or else its identity. The others are added."""
    key = key_of(field.message_type)

    def name_of(row: Message) -> str | tuple[Any, ...]:
        return (key and getattr(row, key)) or identity_of(row, horizon)

    existing, given = defaultdict(list), defaultdict(list)
    for row in base:
        existing[name_of(row)].append(row)
    for row in changes:
        given[name_of(row)].append(row)
    for name, rows in given.items():
        if not name:
            raise ValueError(f"A row of {field.name} has no {key}. Give the one of the row that it changes.")
        if isinstance(name, str) and len(rows) > 1:
            raise ValueError(f"Two rows of {field.name} are named {quoted(name)}. Keep one.")
    changing = []
    for row in changes:
        if row in (alike := existing[name_of(row)]):  # It restates that row, and so changes no other.
            alike.remove(row)
            given[name_of(row)].remove(row)
        else:
            changing.append(row)
    for row in changing:
        alike = existing[name_of(row)]
        if len(alike) * len(given[name_of(row)]) > 1:
            raise ValueError(
                f"Several rows of {field.name} are for {quoted(spelt_identity(row))}, so it is unclear "
                f"which changes which. Change one with a setting, by its place, as in {field.name}[0]."
            )
        _merge(alike[0] if alike else base.add(), row, horizon)


def _scale_peaks(problem: Problem, applied: list[Setting]) -> None:
    """Scales a peak that was given along with its demand, unless the overlay sets that peak itself."""
    scaled, marked = deepcopy(problem), deepcopy(problem)
    for setting in applied:
        *rows, last = setting.steps
        with suppress(ValueError):  # No peak was given.
            if last.name == "peak_demand":
                ProblemEditor(marked, lambda given: given).apply(setting._replace(sign="=", value="-1"))
            elif last.name == "demand" and setting.sign == "*=":
                peak = setting._replace(steps=(*rows, last._replace(name="peak_demand")))
                ProblemEditor(scaled, lambda given: given).apply(peak)
    for row, with_demand, mark in zip(*map(_forecasts, (problem, scaled, marked)), strict=True):
        if mark.peak_demand == row.peak_demand:
            row.peak_demand[:] = with_demand.peak_demand


def _forecasts(problem: Problem) -> list[Any]:
    """Each row that has a demand and its peak."""
    return [*problem.workloads, *(row for each in problem.uncertainty.scenarios for row in each.workloads)]
