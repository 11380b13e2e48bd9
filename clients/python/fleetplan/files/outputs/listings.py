"""Tables laid out for people. They hold numbers, which each output formats by their unit."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from fleetplan.files.outputs import figures
from fleetplan.files.outputs.figures import Commitment, grouped
from fleetplan.files.outputs.names import about, category_name
from fleetplan.files.outputs.tables import Cell, Column
from fleetplan.v1 import Plan
from fleetplan.v1.words import count, money, percent

MONEY, PRICE, SHARE = "money", "money each", "fraction"


class Listing(NamedTuple):
    columns: Sequence[Column]
    rows: Sequence[Sequence[Cell]]

    def without(self, *names: str) -> "Listing":
        """Less the named columns, and any that are empty."""
        kept = [
            index
            for index, column in enumerate(self.columns)
            if column.name not in names and any(row[index] not in (None, "") for row in self.rows)
        ]
        return Listing([self.columns[i] for i in kept], [[row[i] for i in kept] for row in self.rows])

    def in_words(self, currency: str) -> list[list[str]]:
        return [
            [_in_words(cell, column, currency) for cell, column in zip(row, self.columns, strict=True)]
            for row in self.rows
        ]


def texts(*names: str) -> list[Column]:
    return [Column(name, str) for name in names]


def counts(*names: str) -> list[Column]:
    return [Column(name, int) for name in names]


def amounts(*names: str, unit: str = "") -> list[Column]:
    return [Column(name, float, unit) for name in names]


def _in_words(cell: Cell, column: Column, currency: str) -> str:
    if cell is None or isinstance(cell, str):
        return cell or ""
    if column.unit.startswith(MONEY):
        return money(cell, currency)
    return percent(cell) if column.unit == SHARE else about(cell)


def order_book(rows: Iterable[Commitment]) -> Listing:
    columns = [
        *texts("Order date", "Action", "System", "Site or offer", "Ready in", "Through", "Hours"),
        *counts("Units", "GPUs"),
        *amounts("IT kW"),
        *amounts("Price each", unit=PRICE),
        *amounts("Deposit", "Value", unit=MONEY),
    ]
    return Listing(
        columns,
        [
            (
                *(row.start, row.action, row.system, row.place),
                *((row.start, row.end) if row.action == "Rent" else (row.end, "")),
                *(row.block, row.units, row.gpus, row.it_kw, row.price, row.deposit, row.value),
            )
            for row in rows
        ],
    )


def to_sign_now(plan: Plan, most: int) -> Listing:
    """Past `most` rows, what differs only by its site or offer shares a row."""
    now = [row for row in figures.commitments(plan) if row.start == plan.horizon.start]
    if len(now) > most:
        now = [
            _merged(rows)
            for rows in grouped(now, lambda row: (row.action, row.system, row.end, row.block)).values()
        ]
    return order_book(now).without("Order date", "Price each")


def _merged(rows: list[Commitment]) -> Commitment:
    if len(rows) == 1:
        return rows[0]
    added = ("value", "units", "gpus", "it_kw", "deposit")
    sums: dict[str, Any] = {
        name: sum(getattr(row, name) for row in rows) for name in added if getattr(rows[0], name) is not None
    }
    return rows[0]._replace(place=count(len(rows), "offer" if rows[0].action == "Rent" else "site"), **sums)


def costs(plan: Plan) -> Listing:
    return Listing(
        [*texts("Category"), *amounts("Amount", "Present value", unit=MONEY)],
        [(category_name(row.category), row.amount, row.present_value) for row in figures.categories(plan)],
    )


def budgets(plan: Plan) -> Listing:
    return Listing(
        [*texts("Kind", "From", "Through"), *amounts("Budget", "Spent", "Reserve", "Left", unit=MONEY)],
        [
            (
                figures.budget_kind(row).capitalize(),
                row.first_period,
                row.last_period,
                row.amount,
                row.spent,
                row.reserve,
                row.free,
            )
            for row in plan.budgets
        ],
    )


def changes(plan: Plan) -> Listing:
    """What each remedy of each conflict would change."""
    return Listing(
        [
            *counts("Conflict", "Remedy"),
            *texts("Of", "Field", "Period"),
            *amounts("Now", "Needed"),
            *texts("Add"),
        ],
        [
            (
                *(c, r, row.subject, row.field.rpartition(".")[2], row.period),
                *(
                    row.current if row.HasField("current") else None,
                    row.needed if row.HasField("needed") else None,
                ),
                row.added_id,
            )
            for c, conflict in enumerate(plan.conflicts, 1)
            for r, remedy in enumerate(conflict.remedies, 1)
            for row in remedy.changes
        ],
    )
