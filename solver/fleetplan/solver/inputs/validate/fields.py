"""Holds each field to the rule that the protos give it."""

import math
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import Any

from google.protobuf.descriptor import FieldDescriptor
from google.protobuf.message import Message
from google.protobuf.unknown_fields import UnknownFieldSet

from fleetplan.schema.fields import entry_path, fields_of, is_map, is_set, key_of, rule_of, short_names
from fleetplan.schema.periods import Calendar
from fleetplan.schema.words import listing, number, quoted, suggest
from fleetplan.solver.inputs.validate.findings import Findings
from fleetplan.v1 import field_rule_pb2 as rules

MAX_NAME_LENGTH = 100
MAX_TEXT_LENGTH = 1000
MAX_YEARS_AWAY = 100
_SUGGESTED_ERRORS = 50  # Looking for a near miss among thousands of ids is slow.
_UNKNOWN = {
    rules.REFERENCE_SYSTEM: "is not a system of the problem or of the catalog",
    rules.REFERENCE_SITE: "is not a site of the problem",
    rules.REFERENCE_REGION: "is not the region of any site or cloud offer",
    rules.REFERENCE_MODEL: "is not a model of the catalog, nor one of your own",
    rules.REFERENCE_WORKLOAD: "is not a workload of the problem",
    rules.REFERENCE_QUOTE: "is not a quote of the problem",
    rules.REFERENCE_OFFER: "is not a cloud offer of the problem",
    rules.REFERENCE_CAMPUS: "is not a campus of the problem",
    rules.REFERENCE_POWER_OPTION: "is not a power option of the problem",
    rules.REFERENCE_VENDOR: "is not the vendor of any quote or signed order",
}


@dataclass(frozen=True)
class FieldChecker:
    """Checks a message field by field. `names` holds the ids that each kind of reference may name.

    `calendar` is None while the horizon is at fault, and checks that need it are then left out.
    """

    findings: Findings
    calendar: Calendar | None = None
    names: Mapping[int, Collection[str]] = field(default_factory=dict)

    def check(self, message: Message, path: str) -> None:
        unknowns: Any = UnknownFieldSet(message)
        for unknown in sorted({entry.field_number for entry in unknowns}):
            description = f"Field number {unknown} is unknown to this version of fleetplan. Upgrade it."
            self.findings.add("UNKNOWN_FIELD", path, description)
        given = {described.name: value for described, value in message.ListFields()}
        prefix = f"{path}." if path else ""
        for described in fields_of(message).values():
            if described.name in given:
                self._check_field(described, given[described.name], prefix + described.name)
            elif rule_of(described).required and not is_set(message, described):
                self.findings.add("MISSING", prefix + described.name, "This field is required. Add it.")

    def _check_field(self, described: FieldDescriptor, value: Any, path: str) -> None:
        rule = rule_of(described)
        if is_map(described):
            for key in sorted(value):
                self._check_text(rule, key, entry_path(path, key))
                check = self._check_text if isinstance(value[key], str) else self._check_number
                check(rule, value[key], entry_path(path, key))
        elif rule.series:
            self._check_series(rule, value, path)
        elif described.is_repeated:
            for index, item in enumerate(value):
                self._check_value(described, item, f"{path}[{index}]")
            if described.message_type and (key_name := key_of(described.message_type)):
                self._check_unique([getattr(row, key_name) for row in value], path, key_name)
        else:
            self._check_value(described, value, path)

    def _check_value(self, described: FieldDescriptor, value: Any, path: str) -> None:
        if described.message_type:
            self.check(value, path)
        elif described.enum_type:
            if value not in described.enum_type.values_by_number:
                choices = listing(list(short_names(described.enum_type)), joiner="or")
                self.findings.add("OUT_OF_RANGE", path, f"{value} is not a known choice. Use {choices}.")
        elif isinstance(value, str):
            self._check_text(rule_of(described), value, path)
        elif rule_of(described).HasField("min"):
            self._check_number(rule_of(described), value, path)

    def _check_series(self, rule: rules.FieldRule, values: Any, path: str) -> None:
        if self.calendar and len(values) not in (1, self.calendar.periods):
            description = (
                f"It has {len(values)} values. Give one, which holds throughout, or one for each of the "
                f"horizon's {self.calendar.periods} periods."
            )
            self.findings.add("WRONG_LENGTH", path, description)
        low, high = rule.min, rule.max
        for index, value in enumerate(values):
            if not low <= value <= high:
                self._check_number(rule, value, f"{path}[{index}]")

    def _check_number(self, rule: rules.FieldRule, value: float, path: str) -> None:
        if rule.min <= value <= rule.max:
            return
        if not math.isfinite(value):
            remedy = "Give a number" + ("." if rule.required else ", or leave the field out.")
            self.findings.add("NOT_FINITE", path, f"{value} is not a finite number. {remedy}")
            return
        if value < rule.min:
            fault = "is negative" if value < 0 <= rule.min else "is too small"
            remedy = f"Give {number(rule.min)} or more."
        else:
            fault, remedy = "is too large", f"Give {number(rule.max)} or less."
            if rule.unit == "fraction" and value / 100 <= rule.max:
                remedy = f"It is a fraction: for {value:g}%, write {value / 100:g}."
        self.findings.add("OUT_OF_RANGE", path, f"{value:,.10g} {fault}. {remedy}")

    def _check_text(self, rule: rules.FieldRule, text: str, path: str) -> None:
        longest = MAX_NAME_LENGTH if rule.key or rule.refers_to else MAX_TEXT_LENGTH
        if len(text) > longest or not text.isprintable():
            description = f"{quoted(text)} must be one line of at most {longest} printable characters."
            self.findings.add("BAD_TEXT", path, description)
        elif rule.refers_to == rules.REFERENCE_PERIOD and self.calendar:
            self._check_period(self.calendar, text, path)
        elif rule.refers_to in self.names and text not in (known := self.names[rule.refers_to]):
            hint = suggest(text, sorted(known)) if len(self.findings.errors) < _SUGGESTED_ERRORS else ""
            description = f"{quoted(text)} {_UNKNOWN[rule.refers_to]}. {hint}".strip()
            self.findings.add("UNKNOWN_ID", path, description)

    def _check_period(self, calendar: Calendar, label: str, path: str) -> None:
        try:
            period = calendar.index(label)
        except ValueError as error:
            self.findings.add("BAD_PERIOD", path, f"{error}. Spell it as the horizon's start is spelt.")
            return
        if max(-period, period - calendar.periods) * calendar.months > 12 * MAX_YEARS_AWAY:
            description = f"{label} is over {MAX_YEARS_AWAY} years from the horizon. Give a nearer period."
            self.findings.add("OUT_OF_RANGE", path, description)

    def _check_unique(self, keys: list[str], path: str, key_name: str) -> None:
        first: dict[str, int] = {}
        for index, key in enumerate(keys):
            if key and first.setdefault(key, index) != index:
                description = f"{quoted(key)} is already the {key_name} of row {first[key]}. Rename one."
                self.findings.add("DUPLICATE_ID", f"{path}[{index}].{key_name}", description)
