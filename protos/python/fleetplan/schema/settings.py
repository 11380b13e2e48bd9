"""Makes one setting, such as `sites[ohio].it_power_kw+=1000`, in a problem."""

import math
import operator
import re
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

from google.protobuf.message_factory import GetMessageClass

from fleetplan.schema.fields import assign, default_of, fields_of, is_map, is_set, key_of, rule_of
from fleetplan.schema.identity import identifying, identity_of, read_identity, spelt_identity
from fleetplan.schema.paths import Setting, Step, unquoted
from fleetplan.schema.periods import Calendar
from fleetplan.schema.scalars import read_scalar
from fleetplan.schema.words import quoted, suggest
from fleetplan.v1.problem_pb2 import Problem

_NULL = "null"
_SIGNS = {"+=": operator.add, "-=": operator.sub, "*=": operator.mul}
_NUMBER = Problem().finance.DESCRIPTOR.fields_by_name["discount_rate"]
_Twin = Callable[[], Any]  # Gives the same row in the filled problem.


class Editor:
    """It changes the problem in place, and raises ValueError with a remedy."""

    def __init__(self, problem: Problem, fill: Callable[[Problem], Problem]) -> None:
        self._problem, self._fill, self._before = problem, fill, Problem()
        self._before.CopyFrom(problem)

    @cached_property
    def _filled(self) -> Problem:
        return self._fill(self._before)

    def list_default_systems(self) -> None:
        """Or else listing one system would take the others off the market."""
        for system in self._filled.systems:
            self._problem.systems.add(id=system.id, orderable=None if system.orderable else False)

    def make(self, setting: Setting) -> None:
        first = setting.steps[0]
        if not setting.value:
            raise ValueError(f"The value is missing. Give one, or {_NULL} to unset the field.")
        if setting.value == _NULL and setting.sign != "=":
            raise ValueError(f"Write ={_NULL} to unset a field or drop a row.")
        if first.name == "systems" and first.pick and not self._problem.systems:
            self.list_default_systems()
        if not self._within(self._problem, lambda: self._filled, setting.steps, setting):
            raise ValueError(
                f"Nothing there has a value to change. Give {setting.steps[-1].name} one with =."
            )
        if first.name == "systems" and first.pick and not self._problem.systems:
            raise ValueError("With no systems, the usual ones would be offered. Set orderable=false instead.")

    def _within(self, row: Any, twin: _Twin, steps: Sequence[Step], setting: Setting) -> bool:
        """Whether anything was changed."""
        (step, *rest), fields = steps, row.DESCRIPTOR.fields_by_name
        if (field := fields.get(step.name)) is None:
            raise ValueError(f"{quoted(step.name)} is not a field here. {suggest(step.name, list(fields))}")
        holds_fields = field.message_type is not None and not is_map(field)
        if rest and not holds_fields:
            raise ValueError(f"{field.name} has no fields of its own. End the path there.")
        if step.pick is not None and not (
            is_map(field) or rule_of(field).series or (holds_fields and field.is_repeated)
        ):
            raise ValueError(f"{field.name} has no rows or periods. Leave out the brackets.")
        if not rest and step.pick is None and setting.value == _NULL:
            row.ClearField(field.name)
            return True
        if not holds_fields:
            change = self._change_entries if is_map(field) else self._change_value
            return change(row, twin, field, step, setting)
        if not rest and setting.value != _NULL:
            raise ValueError(f"Name a field of {field.name}, or add whole rows with an overlay file.")
        inner = getattr(row, field.name)
        if field.is_repeated:
            return self._change_rows(inner, lambda: getattr(twin(), field.name), field, steps, setting)
        # A wildcard must not make a candidate of every site, or a run of every workload.
        if not row.HasField(field.name) and any(each.every for each in setting.steps[: -len(steps)]):
            return False
        return self._within(inner, lambda: getattr(twin(), field.name), rest, setting)

    def _change_rows(
        self, rows: Any, twins: _Twin, field: Any, steps: Sequence[Step], setting: Setting
    ) -> bool:
        (step, *rest), key = steps, key_of(field.message_type) or ""
        if step.pick is None:
            raise ValueError(
                f"Say which row of {field.name}, as in {field.name}[{key or 0}] or {field.name}[*]."
            )
        names = [(key and getattr(row, key)) or str(index) for index, row in enumerate(rows)]
        if step.every:
            chosen = list(range(len(rows)))
        elif step.pick in names:
            chosen = [names.index(step.pick)]
        elif step.pick.isdecimal() and int(step.pick) < len(rows):
            chosen = [int(step.pick)]
        elif "=" in step.pick and identifying(field.message_type):
            chosen = self._rows_about(rows, field, step.pick)
            if rest and len(chosen) > 1:
                raise ValueError(
                    f"Several rows are for that. Name one by its place: {field.name}[{chosen[0]}]."
                )
        else:
            # The catalog's systems and models are rows only once the problem is filled.
            known = {getattr(row, key): row for row in twins() if getattr(row, key)} if key else {}
            if step.pick not in known or not rest:
                choices = [*names, *(known.keys() - names if rest else ())]
                raise ValueError(f"{field.name} has no {quoted(step.pick)}. {suggest(step.pick, choices)}")
            added, chosen = rows.add(**{key: step.pick}), [len(names)]
            if field.name == "systems":
                added.orderable = known[step.pick].orderable
        if not rest:
            for index in reversed(chosen):
                del rows[index]
            return True

        def twin_of(index: int) -> _Twin:
            name = key and getattr(rows[index], key)
            return lambda: (
                next(row for row in twins() if getattr(row, key) == name) if name else twins()[index]
            )

        changed = [self._within(rows[index], twin_of(index), rest, setting) for index in chosen]
        return any(changed)

    def _rows_about(self, rows: Any, field: Any, pick: str) -> list[int]:
        """The places of the rows without an id that a pick such as `kind=opex` names."""
        key, horizon = key_of(field.message_type), self._problem.horizon
        unnamed = {index: row for index, row in enumerate(rows) if not (key and getattr(row, key))}
        wanted = GetMessageClass(field.message_type)()
        read_identity(pick, wanted)
        identity = identity_of(wanted, horizon)
        if places := [index for index, row in unnamed.items() if identity_of(row, horizon) == identity]:
            return places
        choices = [spelt_identity(row) for row in unnamed.values()]
        raise ValueError(f"{field.name} has no row for {quoted(pick)}. {suggest(pick, choices)}")

    def _change_entries(self, row: Any, twin: _Twin, field: Any, step: Step, setting: Setting) -> bool:
        entries, kind = getattr(row, field.name), field.message_type.fields_by_name["value"]
        if step.pick is None:
            raise ValueError(f"Say which entry of {field.name}, as in {field.name}[name] or {field.name}[*].")
        if setting.value == _NULL:
            for name in list(entries) if step.every else [step.pick]:
                if name not in entries:
                    raise ValueError(f"{field.name} has no {quoted(name)}. {suggest(name, sorted(entries))}")
                del entries[name]
            return True
        known = dict(entries)
        if step.every or (setting.sign != "=" and step.pick not in known):
            known = dict(getattr(twin(), field.name)) | known
        names = [
            name
            for name in (sorted(known) if step.every else [step.pick])
            if name in known or setting.sign == "="
        ]
        for name in names:
            # A rate that is given comes with no replica size, so a derived one must bring its own along.
            if field.name == "throughput_per_gpu" and name not in entries:
                _take_replicas(row, twin(), name)
            entries[name] = _changed(kind, known.get(name), setting.sign, setting.value)
        return bool(names)

    def _change_value(self, row: Any, twin: _Twin, field: Any, step: Step, setting: Setting) -> bool:
        texts = _items(setting.value) if field.is_repeated else [setting.value]
        if setting.sign == "=" and step.pick is None:
            values = [_changed(field, None, "=", text) for text in texts]
            assign(row, field, values if field.is_repeated else values[0])
            return True
        if setting.value == _NULL:
            raise ValueError("Part of a series cannot be unset. Give those periods a number.")
        if field.type not in (field.TYPE_DOUBLE, field.TYPE_INT32):
            raise ValueError(f"{setting.sign} needs a field that is a number. Use =.")
        holder = row if is_set(row, field) else twin()
        old: Any = getattr(holder, field.name) if is_set(holder, field) else default_of(field)
        if old is None and not field.name.endswith("delay_months"):  # Elsewhere, unset may mean no limit.
            return False
        old = old or 0
        if not field.is_repeated:
            assign(row, field, _changed(field, old, setting.sign, setting.value))
            return True
        values, places = self._spread(list(old), field, step, len(texts))
        if len(texts) not in (1, len(places)):
            raise ValueError(f"Give one value, or {len(places)}.")
        for place, text in zip(places, texts * (len(places) // len(texts)), strict=True):
            values[place] = _changed(field, values[place], setting.sign, text)
        assign(row, field, values)
        return True

    def _spread(self, values: list[Any], field: Any, step: Step, given: int) -> tuple[list[Any], range]:
        """A list's values, one for each period if that is needed, and the places to change."""
        if not rule_of(field).series or ((step.pick is None or step.every) and given == 1):
            return values, range(len(values))
        horizon = self._problem.horizon
        if not 0 < horizon.periods <= rule_of(fields_of(horizon)["periods"]).max:
            raise ValueError("A change by period needs a valid horizon. Mend that first.")
        calendar = Calendar.of(horizon)
        values = values * calendar.periods if len(values) == 1 else values
        if step.pick is None or step.every:
            return values, range(len(values))
        first, dots, last = step.pick.partition("..")
        if not (window := calendar.window(first.strip(), last.strip() if dots else first)):
            raise ValueError(
                f"{quoted(step.pick)} has no period in {calendar.span(range(calendar.periods))}."
            )
        return values, range(window.start, min(window.stop, len(values)))


def _items(text: str) -> list[str]:
    listed = re.fullmatch(r"\[(.*)\]", text, re.DOTALL)
    return [item.strip() for item in listed[1].split(",")] if listed else [text]


def _changed(field: Any, old: Any, sign: str, text: str) -> Any:
    if sign == "=":
        return read_scalar(field, unquoted(text))
    if isinstance(old, str):
        raise ValueError(f"{sign} needs a field that is a number. Use =.")
    value = _SIGNS[sign](old, read_scalar(_NUMBER, text))
    if field.type == field.TYPE_DOUBLE:
        return float(f"{value:.15g}")
    return read_scalar(field, str(math.floor(value + 0.5) if math.isfinite(value) else value))


def _take_replicas(workload: Any, filled: Any, system: str) -> None:
    if system in filled.gpus_per_replica:
        workload.gpus_per_replica[system] = filled.gpus_per_replica[system]
    sizes = (row for row in filled.replica_sizes if row.system == system)
    workload.replica_sizes.extend([row for row in sizes if row not in workload.replica_sizes])
