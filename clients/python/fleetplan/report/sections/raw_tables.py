"""A plain sheet for each table of a plan that no section lays out, so that a new table needs no code."""

from collections.abc import Collection

from fleetplan.report.blocks import CellType, Column, Section, Table
from fleetplan.report.facts.names import heading
from fleetplan.schema.tables import SECTIONS, TableColumn, table_columns, table_names, table_rows
from fleetplan.v1 import Plan

_LAID_OUT = (
    *(
        "summary",
        "summary.categories",
        "orders",
        "builds",
        "rentals",
        "site_usage",
        "coverage",
        "demand_units",
    ),
    *("ledger", "budgets", "assumptions", "conflicts", "conflicts.remedies", "conflicts.remedies.changes"),
)
# How the tail is run, in detail that only the audit needs.
_LEFT_OUT = ("tail.pods", "tail.allocations", "tail.serverless", "tail.power_supplies", "scenarios.tail")
_OFTEN_UNUSED = ("carbon_tonnes", "waiting_gpus")
_LONGEST_SHEET_NAME = 31


def sections(plan: Plan, likeliest: Plan, of_studies: Collection[str]) -> list[Section]:
    """The tables of scenarios come from the plan, and the rest from its likeliest scenario."""
    of_plan, of_likeliest = table_names(plan), table_names(likeliest)
    tables = []
    for name in table_names():
        source, present = (plan, of_plan) if name.startswith("scenarios") else (likeliest, of_likeliest)
        if (
            name in present
            and name not in (*_LAID_OUT, *SECTIONS, *of_studies)
            and not name.startswith(_LEFT_OUT)
        ):
            tables.append(table(source, name))
    return [Section("", tables)]


def table(plan: Plan, name: str) -> Table:
    """One of a plan's tables as it is, with a list for each record."""
    rows = table_rows(plan, name)
    unused = [field for field in _OFTEN_UNUSED if not any(row.get(field) for row in rows)]
    fields = [field for field in table_columns(name, plan) if field.name not in unused]
    records = [[row[field.name] for field in fields] for row in rows]
    columns = [Column(_type_of(field), heading(field.name)) for field in fields]
    sheet = heading(name)[-_LONGEST_SHEET_NAME:]
    return Table.for_sheet(sheet, records, columns, f"The plan's {name} table, as it is.")


def _type_of(field: TableColumn) -> CellType:
    if field.kind is not float:
        return CellType.COUNT if field.kind is int else CellType.TEXT
    if field.unit.startswith("money"):
        return CellType.MONEY if field.unit == "money" else CellType.PRICE
    return CellType.SHARE if field.unit == "fraction" else CellType.NUMBER
