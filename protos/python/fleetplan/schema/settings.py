"""Applies one setting, such as `sites[ohio].it_power_kw+=1000`, to a problem."""

import math
import operator
import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cached_property, partial
from typing import Any

from google.protobuf.message_factory import GetMessageClass

from fleetplan.schema.fields import assign, default_of, is_map, is_set, key_of, rule_of, value_field
from fleetplan.schema.identity import identifying, identity_of, read_identity, spelt_identity
from fleetplan.schema.paths import PathStep, Setting, unquoted
from fleetplan.schema.periods import MAX_PERIODS, Calendar
from fleetplan.schema.scalars import read_scalar
from fleetplan.schema.words import quoted, suggest
from fleetplan.v1 import InvalidInputError, Problem

_NULL = "null"
_SIGNS = {"+=": operator.add, "-=": operator.sub, "*=": operator.mul}
_NUMBER = Problem().finance.DESCRIPTOR.fields_by_name["discount_rate"]
_Filled = Callable[[], Any]  # Gives the same row with its defaults filled in, which is done only if needed.


class ProblemEditor:
    """Applies settings to a problem in place. A setting that cannot be applied raises ValueError."""

    def __init__(self, problem: Problem, fill: Callable[[Problem], Problem]) -> None:
        self._problem, self._fill, self._before = problem, fill, Problem()
        self._before.CopyFrom(problem)

    @cached_property
    def _filled(self) -> Problem:
        return self._fill(self._before)

    def list_default_systems(self) -> None:
        """Lists the systems that filling would add: those that other rows name, and any usual ones.

        To list just one of the usual ones would take the others off the market.
        """
        listed = {system.id for system in self._problem.systems}
        for system in self._filled.systems:
            if system.id not in listed:
                self._problem.systems.add(id=system.id, orderable=None if system.orderable else False)

    def apply(self, setting: Setting) -> None:
        first = setting.steps[0]
        if not setting.value:
            raise ValueError(f"The value is missing. Give one, or {_NULL} to unset the field.")
        if setting.value == _NULL and setting.sign != "=":
            raise ValueError(f"Write ={_NULL} to unset a field or drop a row.")
        if first.name == "systems" and first.selector and not self._problem.systems:
            self.list_default_systems()
        elif first.name == "systems" and first.is_wildcard:
            with suppress(InvalidInputError):  # A later setting may be what makes the problem whole.
                self.list_default_systems()
        if not self._change_within(self._problem, lambda: self._filled, setting.steps, setting):
            last = setting.steps[-1]
            raise ValueError(f"Nothing there has a value to change. Give {last.name} one with =.")
        if first.name == "systems" and first.selector and not self._problem.systems:
            raise ValueError("With no systems, the usual ones would be offered. Set orderable=false instead.")

    def _change_within(self, row: Any, filled: _Filled, steps: Sequence[PathStep], setting: Setting) -> bool:
        """Follows the steps from a row and applies the setting. Says whether anything was changed."""
        step, *rest = steps
        fields = row.DESCRIPTOR.fields_by_name
        if (field := fields.get(step.name)) is None:
            raise ValueError(f"{quoted(step.name)} is not a field here. {suggest(step.name, list(fields))}")
        holds_fields = field.message_type is not None and not is_map(field)
        if rest and not holds_fields:
            raise ValueError(f"{field.name} has no fields of its own. End the path there.")
        takes_brackets = is_map(field) or rule_of(field).series or (holds_fields and field.is_repeated)
        if step.selector is not None and not takes_brackets:
            raise ValueError(f"{field.name} has no rows or periods. Leave out the brackets.")
        if not rest and step.selector is None and setting.value == _NULL:
            row.ClearField(field.name)
            return True
        if not holds_fields:
            change = self._change_entries if is_map(field) else self._change_value
            return change(row, filled, field, step, setting)
        if not rest and setting.value != _NULL:
            raise ValueError(f"Name a field of {field.name}, or add whole rows with an overlay file.")
        inner = getattr(row, field.name)
        if field.is_repeated:
            return self._change_rows(inner, lambda: getattr(filled(), field.name), field, steps, setting)
        # A wildcard must not make a candidate of every site, or a run of every workload.
        if not row.HasField(field.name) and any(each.is_wildcard for each in setting.steps[: -len(steps)]):
            return False
        return self._change_within(inner, lambda: getattr(filled(), field.name), rest, setting)

    def _change_rows(
        self, rows: Any, filled_rows: _Filled, field: Any, steps: Sequence[PathStep], setting: Setting
    ) -> bool:
        step, *rest = steps
        key = key_of(field.message_type) or ""
        if step.selector is None:
            examples = f"{field.name}[{key or 0}] or {field.name}[*]"
            raise ValueError(f"Say which row of {field.name}, as in {examples}.")
        names = [(key and getattr(row, key)) or str(index) for index, row in enumerate(rows)]
        if step.is_wildcard:
            chosen = list(range(len(rows)))
        elif step.selector in names:
            chosen = [names.index(step.selector)]
        elif step.selector.isdecimal() and int(step.selector) < len(rows):
            chosen = [int(step.selector)]
        elif "=" in step.selector and identifying(field.message_type):
            chosen = self._rows_with_identity(rows, field, step.selector)
            if rest and len(chosen) > 1:
                example = f"{field.name}[{chosen[0]}]"
                raise ValueError(f"Several rows are for that. Name one by its place: {example}.")
        else:
            # The catalog's systems and models are rows only once the problem is filled.
            known = {getattr(row, key): row for row in filled_rows() if getattr(row, key)} if key else {}
            if step.selector not in known or not rest:
                choices = [*names, *(known.keys() - names if rest else ())]
                hint = suggest(step.selector, choices)
                raise ValueError(f"{field.name} has no {quoted(step.selector)}. {hint}")
            chosen = [len(rows)]
            added = rows.add(**{key: step.selector})
            if field.name == "systems":
                added.orderable = known[step.selector].orderable
        if not rest:
            for index in reversed(chosen):
                del rows[index]
            return True

        def filled_row(index: int, name: str) -> Any:
            if not name:
                return filled_rows()[index]
            return next(row for row in filled_rows() if getattr(row, key) == name)

        changed = False
        for index in chosen:
            filled = partial(filled_row, index, key and getattr(rows[index], key))
            changed |= self._change_within(rows[index], filled, rest, setting)
        return changed

    def _rows_with_identity(self, rows: Any, field: Any, selector: str) -> list[int]:
        """The indices of the rows without an id that a selector such as `kind=opex` names."""
        key, horizon = key_of(field.message_type), self._problem.horizon
        unnamed = {index: row for index, row in enumerate(rows) if not (key and getattr(row, key))}
        wanted = GetMessageClass(field.message_type)()
        read_identity(selector, wanted)
        identity = identity_of(wanted, horizon)
        if indices := [index for index, row in unnamed.items() if identity_of(row, horizon) == identity]:
            return indices
        choices = [spelt_identity(row) for row in unnamed.values()]
        raise ValueError(f"{field.name} has no row for {quoted(selector)}. {suggest(selector, choices)}")

    def _change_entries(
        self, row: Any, filled: _Filled, field: Any, step: PathStep, setting: Setting
    ) -> bool:
        entries = getattr(row, field.name)
        if step.selector is None:
            raise ValueError(f"Say which entry of {field.name}, as in {field.name}[name] or {field.name}[*].")
        if setting.value == _NULL:
            for name in list(entries) if step.is_wildcard else [step.selector]:
                if name not in entries:
                    raise ValueError(f"{field.name} has no {quoted(name)}. {suggest(name, sorted(entries))}")
                del entries[name]
            return True
        known = dict(entries)
        if step.is_wildcard or (setting.sign != "=" and step.selector not in known):
            known = dict(getattr(filled(), field.name)) | known
        chosen = sorted(known) if step.is_wildcard else [step.selector]
        names = [name for name in chosen if name in known or setting.sign == "="]
        for name in names:
            # A rate that is given comes with no replica size, so a derived one must bring its own along.
            if field.name == "throughput_per_gpu" and name not in entries:
                _copy_replica_sizes(row, filled(), name)
            entries[name] = _changed(value_field(field), known.get(name), setting.sign, setting.value)
        return bool(names)

    def _change_value(self, row: Any, filled: _Filled, field: Any, step: PathStep, setting: Setting) -> bool:
        texts = _items(setting.value) if field.is_repeated else [setting.value]
        if setting.sign == "=" and step.selector is None:
            values = [_changed(field, None, "=", text) for text in texts]
            assign(row, field, values if field.is_repeated else values[0])
            return True
        if setting.value == _NULL:
            raise ValueError("Part of a series cannot be unset. Give those periods a number.")
        if field.type not in (field.TYPE_DOUBLE, field.TYPE_INT32):
            raise ValueError(f"{setting.sign} needs a field that is a number. Use =.")
        holder = row if is_set(row, field) else filled()
        old: Any = getattr(holder, field.name) if is_set(holder, field) else default_of(field)
        # An unset delay is 0. Any other unset number may mean that there is no limit.
        if old is None and not field.name.endswith("delay_months"):
            return False
        old = old or 0
        if not field.is_repeated:
            assign(row, field, _changed(field, old, setting.sign, setting.value))
            return True
        values, indices = self._periods_to_change(list(old), field, step, len(texts))
        if len(texts) not in (1, len(indices)):
            raise ValueError(f"Give one value, or {len(indices)}.")
        for index, text in zip(indices, texts * (len(indices) // len(texts)), strict=True):
            values[index] = _changed(field, values[index], setting.sign, text)
        assign(row, field, values)
        return True

    def _periods_to_change(
        self, values: list[Any], field: Any, step: PathStep, given: int
    ) -> tuple[list[Any], range]:
        """A list's values, with one for each period if that is needed, and the indices to change."""
        if not rule_of(field).series or ((step.selector is None or step.is_wildcard) and given == 1):
            return values, range(len(values))
        horizon = self._problem.horizon
        if not 0 < horizon.periods <= MAX_PERIODS:
            raise ValueError("A change by period needs a valid horizon. Mend that first.")
        calendar = Calendar.of(horizon)
        values = values * calendar.periods if len(values) == 1 else values
        if step.selector is None or step.is_wildcard:
            return values, range(len(values))
        first, dots, last = step.selector.partition("..")
        if not (window := calendar.window(first.strip(), last.strip() if dots else first)):
            whole = calendar.span(range(calendar.periods))
            raise ValueError(f"{quoted(step.selector)} has no period in {whole}.")
        return values, range(window.start, min(window.stop, len(values)))


def _items(text: str) -> list[str]:
    listed = re.fullmatch(r"\[(.*)\]", text, re.DOTALL)
    if not listed:
        return [text]
    return [item.strip() for item in listed[1].split(",")] if listed[1].strip() else []


def _changed(field: Any, old: Any, sign: str, text: str) -> Any:
    if sign == "=":
        return read_scalar(field, unquoted(text))
    if isinstance(old, str):
        raise ValueError(f"{sign} needs a field that is a number. Use =.")
    value = _SIGNS[sign](old, read_scalar(_NUMBER, text))
    if field.type == field.TYPE_DOUBLE:
        return float(f"{value:.15g}")
    return read_scalar(field, str(math.floor(value + 0.5) if math.isfinite(value) else value))


def _copy_replica_sizes(workload: Any, filled: Any, system: str) -> None:
    if system in filled.gpus_per_replica:
        workload.gpus_per_replica[system] = filled.gpus_per_replica[system]
    sizes = (row for row in filled.replica_sizes if row.system == system)
    workload.replica_sizes.extend([row for row in sizes if row not in workload.replica_sizes])
