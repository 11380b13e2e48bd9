"""Turns an edit of a problem into overlays: that between two problems, or that which a remedy asks for."""

import json
from collections.abc import Iterator, Sequence
from functools import reduce
from typing import Any

from google.protobuf.descriptor import FieldDescriptor

from fleetplan.schema.fields import (
    assign,
    fields_of,
    is_map,
    is_set,
    key_of,
    locate,
    rule_of,
    short_name,
    value_field,
)
from fleetplan.schema.overlays import overlaid
from fleetplan.schema.paths import by_id, selector_of
from fleetplan.schema.periods import Calendar
from fleetplan.v1 import Change, InvalidInputError, Overlay, Problem


def overlays_between(old: Problem, new: Problem) -> list[Overlay]:
    """The overlays that make the new problem of the old. They touch nothing that is the same in both."""
    additions = Problem()
    periods = Calendar.of(old.horizon).labels if old.horizon == new.horizon else []
    settings = list(_settings(old, new, additions, "", periods))
    # An overlay applies its rows before its settings, and here a setting may first empty a list.
    overlays = [Overlay(set=settings)] if settings else []
    return overlays + ([Overlay(problem=additions)] if additions.ListFields() else [])


def commute(problem: Problem, some: Sequence[Overlay], others: Sequence[Overlay]) -> bool:
    """Whether two edits that `overlays_between` gave come to the same in either order, so neither is lost."""

    def edited(*overlays: Overlay) -> Problem:
        return reduce(lambda last, overlay: overlaid(last, overlay, lambda given: given), overlays, problem)

    try:
        return edited(*some, *others) == edited(*others, *some)
    except InvalidInputError:  # One changes a row that the other removes.
        return False


def _settings(old: Any, new: Any, additions: Any, path: str, periods: Sequence[str]) -> Iterator[str]:
    """The settings for what differs between two messages. What only rows can say goes into `additions`."""
    for name, field in fields_of(old).items():
        before, after = getattr(old, name), getattr(new, name)
        if before == after and is_set(old, field) == is_set(new, field):
            continue
        if not is_set(new, field):
            yield f"{path}{name}=null"
        elif is_map(field):
            yield from (f"{path}{name}{selector_of(key)}=null" for key in sorted(before) if key not in after)
            for key in sorted(key for key in after if before.get(key) != after[key]):
                if key in before:
                    yield f"{path}{name}{selector_of(key)}={_spelt(value_field(field), after[key])}"
                else:  # A setting for a new rate would bring derived replica sizes along.
                    getattr(additions, name)[key] = after[key]
        elif field.message_type and field.is_repeated:
            yield from _row_settings(before, after, getattr(additions, name), path + name, periods)
        elif field.message_type and not is_set(old, field):
            getattr(additions, name).CopyFrom(after)
        elif field.message_type:
            yield from _settings(before, after, getattr(additions, name), f"{path}{name}.", periods)
        elif rule_of(field).series and len(before) == len(after) == len(periods) > 1:
            for period, was, value in zip(periods, before, after, strict=True):
                if was != value:
                    yield f"{path}{name}[{period}]={_spelt(field, value)}"
        elif field.is_repeated and field.type == field.TYPE_STRING:  # A setting would split them at commas.
            assign(additions, field, after)
        else:
            yield f"{path}{name}={_whole_value(field, after)}"


def _row_settings(old: Any, new: Any, additions: Any, path: str, periods: Sequence[str]) -> Iterator[str]:
    key = key_of(new[0].DESCRIPTOR)
    before, after = ({key and getattr(row, key): row for row in rows} for rows in (old, new))
    if not key or "" in before or "" in after:
        yield from _unnamed_row_settings(old, new, additions, path, periods)
        return
    for name, row in after.items():
        if name not in before:
            additions.append(row)
            continue
        added = type(row)()
        yield from _settings(before[name], row, added, f"{path}{selector_of(str(name))}.", periods)
        if added.ListFields():
            setattr(added, key, name)
            additions.append(added)
    gone = [name for name in before if name not in after]
    if len(gone) == len(before) > 0:
        yield f"{path}=null"
    else:
        yield from (f"{path}{selector_of(str(name))}=null" for name in gone)


def _unnamed_row_settings(
    old: Any, new: Any, additions: Any, path: str, periods: Sequence[str]
) -> Iterator[str]:
    """Rows without ids are changed by their places. If that cannot say it all, the list is replaced."""
    if len(old) == len(new):
        added = type(new[0])()
        settings = [
            setting
            for place, rows in enumerate(zip(old, new, strict=True))
            for setting in _settings(rows[0], rows[1], added, f"{path}[{place}].", periods)
        ]
        if not added.ListFields():
            yield from settings
            return
    if old:
        yield f"{path}=null"
    additions.extend(new)


def remedy_overlay(changes: Sequence[Change], given: Problem, filled: Problem) -> Overlay:
    """A remedy's changes, which are stated for the `filled` problem, as settings for the `given` one."""
    labels = Calendar.of(filled.horizon).labels
    growing = {row.id for row in given.workloads if row.HasField("growth_per_year")}
    # Any other workload's peak is its demand, and should go on following that.
    with_peak = {row.id for row in given.workloads if row.peak_demand or row.growth_per_year > 0}
    settings: dict[str, None] = {}
    for change in changes:
        row: Any
        row, field = locate(filled, change.field)
        path, whose = by_id(filled, change.field), getattr(row, "id", "")
        if first_part := getattr(row, "continues", ""):  # Filling split a workload that changes at a date.
            path, whose = path.replace(selector_of(whose), selector_of(first_part), 1), first_part
        if field.name == "peak_demand" and whose not in with_peak:
            continue
        if field.name in ("demand", "peak_demand") and whose in growing:
            settings |= dict.fromkeys(_growth_written_out(filled, whose, whose in with_peak))
        if change.cleared:
            value = "null"
        elif change.added_id:
            value = _whole_value(field, [*getattr(row, field.name), change.added_id])
        elif rule_of(field).series:
            path += f"[{change.period}]" if len(labels) > 1 else ""
            value = _spelt(field, change.needed)
        else:
            value = change.needed_period or _spelt(field, change.needed)
        settings[f"{path}={value}"] = None
    return Overlay(set=settings)


def _growth_written_out(filled: Problem, workload: str, has_peak: bool) -> Iterator[str]:
    """The settings that put a workload's series in place of its growth, so that one period can change."""
    parts = [row for row in filled.workloads if workload in (row.id, row.continues)]
    path = f"workloads{selector_of(workload)}"
    yield f"{path}.growth_per_year=null"
    for name in ("demand", "peak_demand") if has_peak else ("demand",):
        totals = map(sum, zip(*(getattr(row, name) for row in parts), strict=True))
        yield f"{path}.{name}={_whole_value(fields_of(parts[0])[name], list(totals))}"


def _whole_value(field: FieldDescriptor, value: Any) -> str:
    if not field.is_repeated:
        return _spelt(field, value)
    items = [_spelt(field, item) for item in value]
    return items[0] if len(items) == 1 else f"[{', '.join(items)}]"


def _spelt(field: FieldDescriptor, value: Any) -> str:
    """One value as a setting has it."""
    if field.enum_type:
        return short_name(field.enum_type, value)
    if field.type == field.TYPE_BOOL:
        return "true" if value else "false"
    if field.type == field.TYPE_STRING:
        return json.dumps(value, ensure_ascii=False)
    return repr(float(value)).removesuffix(".0")
