"""A plan's assumptions, gathered so that people can read them."""

import re
from typing import Any

from google.protobuf.descriptor import FieldDescriptor

from fleetplan.report.facts.figures import grouped
from fleetplan.report.facts.names import exact_percent, heading
from fleetplan.report.listings import MONEY, SHARE, Listing, texts
from fleetplan.schema.fields import rule_of, short_name
from fleetplan.schema.words import listing, money, number
from fleetplan.v1 import Assumption, Grade, Origin, Plan, Problem, Source

_MOST_VALUES = 4
_NUMBER = re.compile(r"-?(0|[1-9][0-9]{0,17})(\.[0-9]+)?(e[-+]?[0-9]{1,2})?")


def field_of(row: Assumption) -> str:
    """Its name, or `model` for a whole row of `models`."""
    return re.sub(r"s\[\d+\]$", "", row.field.rpartition(".")[2])


def value_of(row: Assumption) -> str | float:
    """A number, a choice by the short name that a problem gives it, or else the text."""
    if (field := _field(row)) and (enum := field.enum_type) and row.value in enum.values_by_name:
        return short_name(enum, enum.values_by_name[row.value].number)
    return float(row.value) if _NUMBER.fullmatch(row.value) else row.value


def unit_of(row: Assumption, plan: Plan) -> str:
    field, is_number = _field(row), isinstance(value_of(row), float)
    return rule_of(field).unit.replace(MONEY, plan.currency_code) if field and is_number else ""


def basis_of(row: Assumption) -> str:
    """The grade of its source, or else its origin, such as `Default` or `Catalog`."""
    name = Grade.Name(row.source.grade) if row.source.grade else Origin.Name(row.origin)
    return name.partition("_")[2].replace("_", " ").capitalize()


def sources(plan: Plan) -> list[str]:
    """Each citation once."""
    return list(dict.fromkeys(_cited(row) for row in plan.assumptions if row.source.citation))


def margins(plan: Plan) -> str:
    policy = plan.policy
    return (
        f"Unless a workload sets its own margins, mean demand may fill "
        f"{exact_percent(policy.target_utilization)} of capacity, and capacity must be "
        f"{exact_percent(policy.spike_buffer)} above the peak. Spares are "
        f"{exact_percent(policy.spare_fraction)} of owned GPUs, and the reserve is "
        f"{exact_percent(policy.contingency)} of capex."
    )


def catalog_values(plan: Plan) -> Listing:
    """The values of one system or model that have one grade share a row. Marks count in `sources`."""
    marks = {source: f" [{position}]" for position, source in enumerate(sources(plan), 1)}
    rows = (row for row in plan.assumptions if row.origin == Origin.ORIGIN_CATALOG)

    def stated(row: Assumption) -> str:
        return f"{heading(field_of(row))}: {_in_words(row, plan)}{marks.get(_cited(row), '')}"

    groups = grouped(rows, lambda row: (row.subject, basis_of(row)))
    return Listing(
        texts("Of", "Basis", "Values"),
        [(*key, ". ".join(map(stated, alike))) for key, alike in groups.items()],
    )


def defaults(plan: Plan) -> Listing:
    """Rows that take the same default share a row, and so do those that each work out their own."""
    rows = (row for row in plan.assumptions if row.origin == Origin.ORIGIN_DEFAULT)
    lines = []
    for field, its in grouped(rows, field_of).items():
        by_value = dict(grouped(its, lambda row: _in_words(row, plan)))
        if len(by_value) > _MOST_VALUES:
            by_value = {f"{len(by_value):,} values: see the workbook": its}
        for value, alike in by_value.items():
            lines.append(
                (heading(field), value, listing(list(dict.fromkeys(map(subject_of, alike))), most=4))
            )
    return Listing(texts("Field", "Value", "Of"), lines)


def conversions(plan: Plan) -> Listing:
    rows = (row for row in plan.assumptions if row.origin == Origin.ORIGIN_EXCHANGE_RATE)
    alike = grouped(rows, lambda row: row.value)
    return Listing(
        texts("Currency", "Of"),
        [(value, listing(list(map(subject_of, its)))) for value, its in alike.items()],
    )


def roundings(plan: Plan) -> Listing:
    rows = (row for row in plan.assumptions if row.origin == Origin.ORIGIN_ROUNDING)
    alike = grouped(rows, lambda row: (heading(field_of(row)), f"{row.value}. {row.source.note}"))
    return Listing(
        texts("Field", "Value", "Of"),
        [(*key, listing(list(map(subject_of, its)), most=4)) for key, its in alike.items()],
    )


def subject_of(row: Assumption) -> str:
    """A row that has no id goes by its number: `budget 2`."""
    around = row.field.rpartition(".")[0].rpartition(".")[2]
    return row.subject or re.sub(r"s?\[(\d+)\]", lambda match: f" {int(match[1]) + 1}", around)


def _field(row: Assumption) -> FieldDescriptor | None:
    kind: Any = Problem.DESCRIPTOR
    field = None
    for name in re.sub(r"\[.*?\]", "", row.field).split(".")[1:]:
        field = kind and kind.fields_by_name.get(name)
        kind = field and field.message_type
    return field


def _in_words(row: Assumption, plan: Plan) -> str:
    field, value = _field(row), value_of(row)
    if field and field.enum_type:
        return str(value).replace("_", " ")
    if not field or isinstance(value, str) or not (unit := rule_of(field).unit):
        return row.value
    if unit.startswith(MONEY) and value == round(value, 2):
        return money(value, plan.currency_code, exact=True)
    return exact_percent(value) if unit == SHARE else number(value)


def _cited(row: Assumption) -> str:
    return row.source.citation + (f" ({row.source.date})" if row.source.date else "")


def provenance(source: Source) -> str:
    grade = Grade.Name(source.grade).removeprefix("GRADE_").replace("_", " ").lower() if source.grade else ""
    notes = ", ".join(filter(None, (grade, source.date)))
    return f"{source.citation}{f' [{notes}]' if notes else ''}. {source.note}".strip()
