"""The workbook's ledger, and the cash flow that live formulas work out from it."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import replace

from fleetplan.report import column
from fleetplan.report.blocks import CellValue, Quantity, Section, Table, TotalRow
from fleetplan.report.facts.figures import NOT_PAID, categories, grouped
from fleetplan.report.facts.names import category_name
from fleetplan.report.sections import raw_tables
from fleetplan.schema.periods import Calendar
from fleetplan.v1 import Plan

DISCOUNT_RATE = "Discount_rate"  # The name of its cell, on the summary.


def sections(plan: Plan) -> list[Section]:
    return [Section("", [_cash_flow(plan), _ledger(plan)] if plan.ledger else [_period_totals(plan)])]


def total(terms: Iterable[str], value: float) -> Quantity:
    """A formula that adds its terms up to the cent."""
    return Quantity(value, f"ROUND(SUM({','.join(terms) or 0}),2)")


def _period_totals(plan: Plan) -> Table:
    """The cash flow of a plan with no ledger, as in a basic view."""
    columns = [column.text("Period"), column.money("Capex"), column.money("Running costs", "opex")]
    sums = {"Capex": plan.summary.capex, "Running costs": plan.summary.opex}
    row = TotalRow("Total", {name: total([f"{{{name}:all}}"], value) for name, value in sums.items()})
    return Table.for_sheet("Cash flow", plan.periods, columns, "This plan has no ledger.", totals=[row])


def _ledger(plan: Plan) -> Table:
    calendar, raw = Calendar.of(plan.horizon), raw_tables.table(plan, "ledger")
    category = [each.heading for each in raw.columns].index("Category")
    for row, line in zip(raw.records, plan.ledger, strict=True):
        row[category] = category_name(line.category)
        row.append(calendar.index(line.period))
    note = "Every payment and credit, with its present value as planned."
    return replace(raw, columns=[*raw.columns, column.count("Period number")], note=note)


def _cash_flow(plan: Plan) -> Table:
    """A row for each period: each kind of payment, their sum, what is not paid, and the discounting."""
    calendar = Calendar.of(plan.horizon)
    lines = grouped(plan.ledger, lambda line: (calendar.index(line.period), category_name(line.category)))
    dated = [period for period, _ in lines]
    kinds = {category_name(row.category): row for row in categories(plan)}
    paid = [name for name, row in kinds.items() if row.category not in NOT_PAID]
    not_paid = [name for name in kinds if name not in paid]

    def added(cells: Mapping[str, Quantity], names: list[str]) -> Quantity:
        terms = ",".join(f"{{{name}}}" for name in names)
        return Quantity(math.fsum(cells[name].value for name in names), f"SUM({terms or 0})")

    rows: list[list[CellValue]] = []
    discounted = dict.fromkeys(kinds, 0.0)
    for period in range(min(0, *dated), max(calendar.periods - 1, *dated) + 1):
        factor = (1 + plan.discount_rate) ** (-period * calendar.months / 12)
        cells = {}
        for name in kinds:
            amount = round(math.fsum(line.amount for line in lines[period, name]), 2)
            matching = f'{{Ledger!Period number:all}},{{Period number}},{{Ledger!Category:all}},"{name}"'
            cells[name] = Quantity(amount, f"SUMIFS({{Ledger!Amount:all}},{matching})")
            discounted[name] += amount * factor
        cells["Cash paid"] = added(cells, paid)
        net = added(cells, ["Cash paid", *not_paid])
        discount = Quantity(factor, f"(1+{DISCOUNT_RATE})^(-{{Period number}}*{calendar.months}/12)")
        present = Quantity(net.value * factor, f"{net.formula}*{{Discount factor}}")
        amounts = [cells[name] for name in (*paid, "Cash paid", *not_paid)]
        rows.append([calendar.label(period), period, *amounts, discount, present])

    sums: dict[str, dict[str, Quantity]] = {
        "Total": {},
        "Discounted": {},
        "Rounding": {},
        "Present value": {},
    }
    for name, kind in kinds.items():
        sums["Total"][name] = total([f"{{{name}:all}}"], kind.amount)
        sums["Discounted"][name] = Quantity(
            discounted[name], f"SUMPRODUCT({{{name}:all}},{{Discount factor:all}})"
        )
        sums["Rounding"][name] = Quantity(round(kind.present_value - discounted[name], 6))
        sums["Present value"][name] = total(
            [f"{{{name}:Discounted}}", f"{{{name}:Rounding}}"], kind.present_value
        )
    for label, cells in sums.items():
        cells["Cash paid"] = added(cells, paid)
        if label != "Total":
            cells["Present value"] = added(cells, ["Cash paid", *not_paid])

    columns = [
        column.text("Period"),
        column.count("Period number"),
        *map(column.money, (*paid, "Cash paid", *not_paid)),
    ]
    columns += [column.number("Discount factor"), column.money("Present value")]
    note = (
        "Sums of the ledger, discounted at the summary's rate. The horizon ends with "
        f"{plan.periods[-1].period}. The plan rounds each line to the cent, and the rounding row holds the "
        "difference."
    )
    totals = [TotalRow(label, cells) for label, cells in sums.items()]
    return Table.for_sheet("Cash flow", rows, columns, note, totals=totals, key_columns=1)
