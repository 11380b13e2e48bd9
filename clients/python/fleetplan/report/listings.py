"""Tables laid out for people. They hold numbers, which each output formats by their unit."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from fleetplan.report.facts import figures
from fleetplan.report.facts.commitments import Commitment, signed_now
from fleetplan.report.facts.figures import grouped
from fleetplan.report.facts.names import about, category_name, heading
from fleetplan.schema.tables import LABEL, Cell, Column
from fleetplan.schema.words import count, money, percent
from fleetplan.v1 import Plan

MONEY, PRICE, SHARE = "money", "money each", "fraction"
_ADDED = ("value", "units", "gpus", "it_kw", "deposit", "discount")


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


def order_book(rows: Sequence[Commitment]) -> Listing:
    keys = sorted({key for row in rows for key in row.labels})
    columns = [
        *texts("Order date", "Action", "System", "Site or offer", "Quote", "Vendor", "Details"),
        *texts("Ready in", "Through", "Hours"),
        *counts("Units", "GPUs"),
        *amounts("IT kW"),
        *amounts("Price each", unit=PRICE),
        *amounts("Discount", "Deposit", "Value", unit=MONEY),
        *texts(*(heading(LABEL + key) for key in keys)),
    ]
    return Listing(
        columns,
        [
            (
                *(row.start, row.action, row.system, row.place, row.quote, row.vendor, row.details),
                *(row.ready, row.through, row.block, row.units, row.gpus, row.it_kw),
                *(row.price, row.discount, row.deposit, row.value, *map(row.labels.get, keys)),
            )
            for row in rows
        ],
    )


def to_sign_now(plan: Plan, most: int) -> Listing:
    """Past `most` rows, what differs only by its site or offer shares a row."""
    now = signed_now(plan)
    if len(now) > most:
        alike = grouped(
            now,
            lambda row: (row.action, row.system, row.ready, row.through, row.block, row.quote, row.details),
        )
        now = [_merged(rows) for rows in alike.values()]
    brief = [row._replace(details=row.terms, labels={}) for row in now]
    return order_book(brief).without("Order date", "Quote", "Vendor", "Price each", "Discount")


def _merged(rows: list[Commitment]) -> Commitment:
    if len(rows) == 1:
        return rows[0]
    given = {name: [getattr(row, name) for row in rows if getattr(row, name) is not None] for name in _ADDED}
    sums: dict[str, Any] = {name: sum(values) for name, values in given.items() if values}
    details = rows[0].details and f"{rows[0].details} each"
    place = count(len(rows), "offer" if rows[0].action == "Rent" else "site")
    return rows[0]._replace(place=place, details=details, **sums)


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
