"""A plan's assumptions, gathered so that people can read them."""

import re
from typing import Any

from fleetplan.files.outputs.figures import grouped
from fleetplan.files.outputs.listings import MONEY, SHARE, Listing, texts
from fleetplan.files.outputs.names import exact_percent, heading
from fleetplan.v1 import Assumption, Grade, Origin, Plan, Problem
from fleetplan.v1.schema import rule_of
from fleetplan.v1.words import listing, money, number

_NUMBER = re.compile(r"-?(0|[1-9][0-9]{0,17})(\.[0-9]+)?(e[-+]?[0-9]{1,2})?")


def field_of(row: Assumption) -> str:
    """Its name, or `model` for a whole row of `models`."""
    return re.sub(r"s\[\d+\]$", "", row.field.rpartition(".")[2])


def value_of(row: Assumption) -> str | float:
    return float(row.value) if _NUMBER.fullmatch(row.value) else row.value


def basis_of(row: Assumption) -> str:
    """The grade of its source, or else `Default` or `Catalog`."""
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
    rows = (row for row in plan.assumptions if row.origin != Origin.ORIGIN_DEFAULT)

    def stated(row: Assumption) -> str:
        return f"{heading(field_of(row))}: {_in_words(row, plan)}{marks.get(_cited(row), '')}"

    groups = grouped(rows, lambda row: (row.subject, basis_of(row)))
    return Listing(
        texts("Of", "Basis", "Values"),
        [(*key, ". ".join(map(stated, alike))) for key, alike in groups.items()],
    )


def defaults(plan: Plan) -> Listing:
    """Rows that take the same default share a row."""
    rows = (row for row in plan.assumptions if row.origin == Origin.ORIGIN_DEFAULT)
    groups = grouped(rows, lambda row: (heading(field_of(row)), _in_words(row, plan)))
    return Listing(
        texts("Field", "Value", "Of"),
        [(*key, listing(list(dict.fromkeys(map(_subject, alike))), most=4)) for key, alike in groups.items()],
    )


def _subject(row: Assumption) -> str:
    """A row that has no id goes by its number: `budget 2`."""
    around = row.field.rpartition(".")[0].rpartition(".")[2]
    return row.subject or re.sub(r"s?\[(\d+)\]", lambda match: f" {int(match[1]) + 1}", around)


def _in_words(row: Assumption, plan: Plan) -> str:
    kind: Any = Problem.DESCRIPTOR
    field, value = None, value_of(row)
    for name in re.sub(r"\[.*?\]", "", row.field).split(".")[1:]:
        field = kind and kind.fields_by_name.get(name)
        kind = field and field.message_type
    if field and field.enum_type and row.value in field.enum_type.values_by_name:
        return (
            row.value.removeprefix(field.enum_type.values[0].name.removesuffix("UNSPECIFIED"))
            .replace("_", " ")
            .lower()
        )
    if not field or isinstance(value, str) or not (unit := rule_of(field).unit):
        return row.value
    if unit.startswith(MONEY) and value == round(value, 2):
        return money(value, plan.currency_code, exact=True)
    return exact_percent(value) if unit == SHARE else number(value)


def _cited(row: Assumption) -> str:
    return row.source.citation + (f" ({row.source.date})" if row.source.date else "")
