"""The values that a plan relied on and its problem did not give."""

import re
from typing import Any

from google.protobuf.descriptor import FieldDescriptor

from fleetplan.report import column
from fleetplan.report.blocks import AnyBlock, Bullets, Medium, Paragraph, Section, Table, Tone
from fleetplan.report.facts.figures import grouped
from fleetplan.report.facts.names import exact_percent, heading, provenance
from fleetplan.schema.fields import rule_of, short_name
from fleetplan.schema.words import listing, money, number
from fleetplan.v1 import Assumption, Grade, Origin, Plan, Problem

_MOST_VALUES = 4
_NUMBER = re.compile(r"-?(0|[1-9][0-9]{0,17})(\.[0-9]+)?(e[-+]?[0-9]{1,2})?")
_ORIGINS = {Origin.ORIGIN_DEFAULT: "the default", Origin.ORIGIN_EXCHANGE_RATE: "your exchange rate"}


def sections(plan: Plan) -> list[Section]:
    """A page gathers the assumptions by origin, the details list them, and a sheet has a row for each."""
    policy = plan.policy
    margins = (
        "Unless a workload sets its own margins, mean demand may fill "
        f"{exact_percent(policy.target_utilization)} of capacity, and capacity must be "
        f"{exact_percent(policy.spike_buffer)} above the peak. Spares are "
        f"{exact_percent(policy.spare_fraction)} of owned GPUs, and the reserve is "
        f"{exact_percent(policy.contingency)} of capex. The problem did not give the values below."
    )
    by_origin = grouped(plan.assumptions, lambda row: row.origin)
    blocks: list[AnyBlock] = [
        Paragraph(margins),
        *_from_the_catalog(plan, by_origin[Origin.ORIGIN_CATALOG]),
        _gathered("Other currencies", plan, by_origin[Origin.ORIGIN_EXCHANGE_RATE]),
        _gathered("Rounded to whole periods", plan, by_origin[Origin.ORIGIN_ROUNDING]),
        _gathered("Defaults", plan, by_origin[Origin.ORIGIN_DEFAULT]),
        Bullets("In the files, and not used", list(plan.provenance.problem.left_out), sheet="Summary"),
        _listed(plan),
        _sheet(plan),
    ]
    return [Section("Assumptions", blocks, anchor="assumptions", fine_print=True)]


def _from_the_catalog(plan: Plan, rows: list[Assumption]) -> list[AnyBlock]:
    """A row for the values of one system or model that have one grade, and then the sources."""
    cited = dict.fromkeys(_citation(row) for row in plan.assumptions if row.source.citation)
    marks = {source: f"[{position}]" for position, source in enumerate(cited, 1)}

    def stated(row: Assumption) -> str:
        return f"{heading(_name(row))}: {_in_words(row, plan)} {marks.get(_citation(row), '')}".strip()

    groups = grouped(rows, lambda row: (row.subject, _basis(row)))
    records = [[*key, ". ".join(map(stated, alike))] for key, alike in groups.items()]
    columns = [*map(column.text, ("Of", "Basis", "Values"))]
    return [
        Table("From the catalog", records, columns, most=120, media=Medium.PAGE),
        Bullets("", [f"{mark} {source}" for source, mark in marks.items()], Tone.NOTE, media=Medium.PAGE),
    ]


def _gathered(title: str, plan: Plan, rows: list[Assumption]) -> Table:
    """A row for each value of each field. A default that each subject works out for itself takes one row."""
    records = []
    for name, its in grouped(rows, _name).items():
        by_value = dict(grouped(its, lambda row: _in_words(row, plan)))
        if len(by_value) > _MOST_VALUES and its[0].origin == Origin.ORIGIN_DEFAULT:
            by_value = {f"{len(by_value):,} values: see the workbook": its}
        for value, alike in by_value.items():
            records.append([heading(name), value, listing(list(dict.fromkeys(map(_subject, alike))), most=4)])
    return Table(title, records, [*map(column.text, ("Field", "Value", "Of"))], most=60, media=Medium.PAGE)


def _listed(plan: Plan) -> Bullets:
    def statement(row: Assumption) -> tuple[str, str]:
        is_cited = row.origin == Origin.ORIGIN_CATALOG
        origin = provenance(row.source) if is_cited else _ORIGINS.get(row.origin, row.source.note)
        value = value_of(row)
        return _name(row), f"{value if isinstance(value, str) else row.value}: {origin}"

    groups = grouped(plan.assumptions, statement)
    texts = [
        f"{name} of {listing(list(map(_subject, rows)))} is {rest}" for (name, rest), rows in groups.items()
    ]
    return Bullets("", texts, media=Medium.DETAILS)


def _sheet(plan: Plan) -> Table:
    columns = [
        column.text("Of", _subject),
        column.text("Field", _name),
        column.text("Value", value_of),
        column.text("Unit", lambda row: _unit(row).replace("money", plan.currency_code)),
        column.text("Basis", _basis),
        column.text("Source", "source.citation"),
        column.text("Date", "source.date"),
        column.text("Note", "source.note"),
        column.text("Path", "field"),
    ]
    rows = sorted(plan.assumptions, key=lambda row: -row.origin)
    note = "Each catalog value, default and rounding that the plan relied on, and the problem did not give."
    return Table.for_sheet("Assumptions", rows, columns, note, key_columns=2)


def value_of(row: Assumption) -> str | float:
    """The value as a number, as a choice by the short name that a problem gives it, or else as text."""
    field = _field(row)
    if field and field.enum_type and row.value in field.enum_type.values_by_name:
        return short_name(field.enum_type, field.enum_type.values_by_name[row.value].number)
    return float(row.value) if _NUMBER.fullmatch(row.value) else row.value


def _in_words(row: Assumption, plan: Plan) -> str:
    field, value, unit = _field(row), value_of(row), _unit(row)
    if row.origin == Origin.ORIGIN_ROUNDING:
        return f"{row.value}. {row.source.note}"
    if field and field.enum_type:
        return str(value).replace("_", " ")
    if isinstance(value, str) or not unit:
        return row.value
    if unit.startswith("money") and value == round(value, 2):
        return money(value, plan.currency_code, exact=True)
    return exact_percent(value) if unit == "fraction" else number(value)


def _name(row: Assumption) -> str:
    """The field's name, or `model` for a whole row of `models`."""
    return re.sub(r"s\[\d+\]$", "", row.field.rpartition(".")[2])


def _subject(row: Assumption) -> str:
    """What the value belongs to. A row that has no id goes by its number: `budget 2`."""
    around = row.field.rpartition(".")[0].rpartition(".")[2]
    return row.subject or re.sub(r"s?\[(\d+)\]", lambda match: f" {int(match[1]) + 1}", around)


def _field(row: Assumption) -> FieldDescriptor | None:
    message: Any = Problem.DESCRIPTOR
    field = None
    for name in re.sub(r"\[.*?\]", "", row.field).split(".")[1:]:
        field = message and message.fields_by_name.get(name)
        message = field and field.message_type
    return field


def _unit(row: Assumption) -> str:
    field = _field(row)
    return rule_of(field).unit if field and isinstance(value_of(row), float) else ""


def _basis(row: Assumption) -> str:
    """The grade of the value's source, or else its origin, such as `Default` or `Catalog`."""
    name = Grade.Name(row.source.grade) if row.source.grade else Origin.Name(row.origin)
    return name.partition("_")[2].replace("_", " ").capitalize()


def _citation(row: Assumption) -> str:
    return row.source.citation + (f" ({row.source.date})" if row.source.date else "")
