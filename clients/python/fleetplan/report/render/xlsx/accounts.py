"""The ledger, and the cash flow that formulas work out from it."""

import math
from typing import Any, NamedTuple

from fleetplan.report.facts.figures import NOT_PAID, categories, grouped, late_capex
from fleetplan.report.facts.names import category_name
from fleetplan.report.listings import MONEY, Listing, amounts, counts, texts
from fleetplan.report.render.xlsx.cells import FIRST_ROW, Book, Entry, Formula, Grid, at, total
from fleetplan.report.render.xlsx.sheets import headed
from fleetplan.schema.periods import Calendar
from fleetplan.schema.tables import table_rows
from fleetplan.v1 import Plan

DISCOUNT_RATE = "Discount_rate"
_NUMBER = "Period number"


class Accounts(NamedTuple):
    """What the summary draws on: an amount and a present value for each category, and the late bills."""

    categories: list[tuple[Entry, Entry]]
    past_horizon: Entry
    late_capex: Entry


def write_accounts(book: Book, plan: Plan) -> Accounts:
    if not plan.ledger:  # As in a basic view.
        _write_period_totals(book, plan)
        totals: list[tuple[Entry, Entry]] = [(row.amount, row.present_value) for row in categories(plan)]
        return Accounts(totals, plan.summary.commitments_past_horizon, late_capex(plan))
    note = (
        "Sums of the ledger, discounted at the summary's rate. "
        f"The horizon ends with {plan.periods[-1].period}. "
        "The plan rounds each line to the cent, and the rounding row holds the difference."
    )
    sheet = book.sheet("Cash flow", "Cash flow by category", note)
    return _write_cash_flow(book, sheet, plan, _write_ledger(book, plan))


def _write_ledger(book: Book, plan: Plan) -> Grid:
    calendar, columns = Calendar.of(plan.horizon), headed(plan, "ledger")
    rows = [
        [*(row | {"category": category_name(line.category)}).values(), calendar.index(line.period)]
        for line, row in zip(plan.ledger, table_rows(plan, "ledger") if plan.ledger else [], strict=True)
    ]
    sheet = book.sheet("Ledger", note="Every payment and credit, with its present value as planned.")
    whole = Listing([*columns, *counts(_NUMBER)], rows)
    return book.table(sheet, *whole.without())


def _write_period_totals(book: Book, plan: Plan) -> None:
    rows = [(row.period, row.capex, row.opex) for row in plan.periods]
    capex, opex = (f"{at(FIRST_ROW, column)}:{at(FIRST_ROW + len(rows) - 1, column)}" for column in (1, 2))
    book.table(
        book.sheet("Cash flow", note="This plan has no ledger."),
        [*texts("Period"), *amounts("Capex", "Running costs", unit=MONEY)],
        rows,
        [("Total", total([capex], plan.summary.capex), total([opex], plan.summary.opex))],
    )


def _write_cash_flow(book: Book, sheet: Any, plan: Plan, ledger: Grid) -> Accounts:
    """Columns: the period and its number, each kind of payment, their sum, credits, and the discounting."""
    calendar, summary = Calendar.of(plan.horizon), plan.summary
    lines = grouped(plan.ledger, lambda line: (calendar.index(line.period), line.category))
    periods = range(
        min(0, *(key[0] for key in lines)), max(calendar.periods - 1, *(key[0] for key in lines)) + 1
    )
    kinds = categories(plan)
    cash = 2 + sum(row.category not in NOT_PAID for row in kinds)
    places = {row.category: place + (row.category in NOT_PAID) for place, row in enumerate(kinds, 2)}
    factor, present = len(kinds) + 3, len(kinds) + 4
    last = FIRST_ROW + len(periods) - 1
    summed, discounted, rounding, valued = range(last + 2, last + 6)
    cells: dict[tuple[int, int], Entry] = {}
    factors = [(1 + plan.discount_rate) ** (-period * calendar.months / 12) for period in periods]

    def value(row: int, column: int) -> float:
        entry: Any = cells[row, column]
        return float(entry.value if isinstance(entry, Formula) else entry)

    def down(column: int) -> str:
        return f"{at(FIRST_ROW, column)}:{at(last, column)}"

    def across(row: int, columns: range) -> Formula:
        reach = [f"{at(row, columns[0])}:{at(row, columns[-1])}"] if columns else []
        return Formula(f"=SUM({''.join(reach) or 0})", math.fsum(value(row, column) for column in columns))

    for row, period, discount in zip(range(FIRST_ROW, last + 1), periods, factors, strict=True):
        cells[row, 0] = calendar.label(period)
        cells[row, 1] = period
        for category, column in places.items():
            cells[row, column] = Formula(
                f"=SUMIFS({ledger.column('Amount')},{ledger.column(_NUMBER)},{at(row, 1)},"
                f"{ledger.column('Category')},{at(FIRST_ROW - 1, column)})",
                round(math.fsum(line.amount for line in lines[period, category]), 2),
            )
        cells[row, cash] = across(row, range(2, cash))
        cells[row, factor] = Formula(f"=(1+{DISCOUNT_RATE})^(-{at(row, 1)}*{calendar.months}/12)", discount)
        net = across(row, range(cash, factor))
        cells[row, present] = Formula(f"{net.text}*{at(row, factor)}", net.value * discount)

    for row, label in enumerate(("Total", "Discounted", "Rounding", "Present value"), summed):
        cells[row, 0] = label
    for kind in kinds:
        column = places[kind.category]
        exact = math.fsum(value(row, column) * each for row, each in enumerate(factors, FIRST_ROW))
        cells[summed, column] = total([down(column)], kind.amount)
        cells[discounted, column] = Formula(f"=SUMPRODUCT({down(column)},{down(factor)})", exact)
        cells[rounding, column] = round(kind.present_value - exact, 6)
        cells[valued, column] = total(
            [f"{at(discounted, column)}:{at(rounding, column)}"], kind.present_value
        )
    for row in (summed, discounted, rounding, valued):
        cells[row, cash] = across(row, range(2, cash))
        if row != summed:
            cells[row, present] = across(row, range(cash, factor))

    names = [category_name(row.category) for row in kinds]
    names.insert(cash - 2, "Cash paid")
    columns = [*texts("Period"), *counts(_NUMBER), *amounts(*names, unit=MONEY)]
    columns += [*amounts("Discount factor"), *amounts("Present value", unit=MONEY)]
    table = [
        [cells.get((row, column)) for column in range(len(columns))] for row in range(FIRST_ROW, valued + 1)
    ]
    grid = book.table(sheet, columns, table[: len(periods)], table[-4:], frozen=1)

    def link(row: int, column: int) -> Formula:
        return Formula(f"={grid.qualified(at(row, column))}", value(row, column))

    def late(*names: str) -> str:
        sums = (
            f'SUMIFS({grid.column(name)},{grid.column(_NUMBER)},">={calendar.periods}")' for name in names
        )
        return "=" + "+".join(sums)

    return Accounts(
        [(link(summed, places[row.category]), link(valued, places[row.category])) for row in kinds],
        Formula(late("Cash paid"), summary.commitments_past_horizon),
        Formula(late(*(category_name(row.category) for row in kinds if row.is_capex)), late_capex(plan)),
    )
