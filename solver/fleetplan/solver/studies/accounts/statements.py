"""Cash flow, profit and book value, by period and by fiscal year."""

import math
from collections import defaultdict
from itertools import groupby

import numpy as np

from fleetplan.solver.arrays import Floats, cents
from fleetplan.solver.inputs.resolve.inputs import Inputs
from fleetplan.solver.model import Formulation
from fleetplan.solver.model.categories import NOT_SPENT
from fleetplan.solver.studies.accounts.assets import register
from fleetplan.solver.studies.accounts.prepayments import prepaid_changes
from fleetplan.v1 import LedgerCategory, Plan, Statement

_FLOWS = (
    "revenue",
    "resale",
    "capex",
    "opex",
    "tax",
    "prepaid_change",
    "additions",
    "depreciation",
    "write_off",
)


def write_statements(plan: Plan, formulation: Formulation, x: Floats, revenue: Floats) -> None:
    inputs, accounts = formulation.inputs, plan.accounts
    before, moved = _write_assets(plan, formulation, x)
    prepaid = prepaid_changes(inputs, plan)
    booked: defaultdict[tuple[int, LedgerCategory.ValueType], float] = defaultdict(float)
    for line in plan.ledger:
        booked[inputs.calendar.index(line.period), line.category] += line.amount
    for period, row in enumerate(plan.periods):
        earned = round(float(revenue[period]), 2)
        flows = {
            "revenue": earned,
            "resale": -booked[period, LedgerCategory.LEDGER_CATEGORY_RESALE],
            "capex": row.capex,
            "opex": row.opex,
            "tax": booked[period, LedgerCategory.LEDGER_CATEGORY_TAX]
            + earned * inputs.problem.finance.tax_rate,
            "prepaid_change": float(prepaid[period]),
        } | dict(zip(_FLOWS[-3:], moved[:, period].tolist(), strict=True))
        accounts.periods.append(_statement(row.period, inputs.months, before, flows))
        before = accounts.periods[-1].closing_book_value
    _write_years(plan, inputs)
    for (period, category), amount in sorted(booked.items()):
        if period >= inputs.horizon and category not in NOT_SPENT:
            accounts.commitments.add(
                due_in=inputs.calendar.label(period), category=category, amount=round(amount, 2)
            )


def _write_assets(plan: Plan, formulation: Formulation, x: Floats) -> tuple[float, Floats]:
    """Gives the opening book value, and the additions, depreciation and write-offs of each period."""
    inputs = formulation.inputs
    totals, label = np.zeros((3, inputs.horizon + 1)), inputs.calendar.label
    for entry in register(formulation, x):
        if entry.end < 0:
            continue
        totals += (moved := entry.movements(inputs))
        added, worn, gone = moved.sum(axis=1).tolist()
        plan.accounts.assets.add(
            kind=entry.kind,
            name=entry.name,
            in_service_since=label(entry.start),
            written_off_in=label(entry.end) if entry.end < inputs.horizon else "",
            cost=round(entry.cost, 2),
            depreciation_months=entry.months,
            depreciation=round(float(moved[1, 1:].sum()), 2),
            write_off=round(gone, 2) + 0.0,
            closing_book_value=round(added - worn - gone, 2) + 0.0,
        )
    # Depreciation takes up the rounding, so that what is fully written down stands at exactly 0.
    book = np.round(np.cumsum(totals[0] - totals[1] - totals[2]), 2)
    added, _, gone = np.round(totals[:, 1:], 2)
    return float(book[0]), np.array([added, added - gone - np.diff(book), gone])


def _write_years(plan: Plan, inputs: Inputs) -> None:
    by_year = groupby(enumerate(plan.accounts.periods), lambda pair: inputs.calendar.year_of(pair[0]))
    for year, pairs in by_year:
        rows = [row for _, row in pairs]
        flows = {name: math.fsum(getattr(row, name) for row in rows) for name in _FLOWS}
        plan.accounts.years.append(
            _statement(str(year), len(rows) * inputs.months, rows[0].opening_book_value, flows)
        )


def _statement(span: str, months: int, opening: float, flows: dict[str, float]) -> Statement:
    row = Statement(span=span, months=months, opening_book_value=opening + 0.0)
    for name, amount in flows.items():
        setattr(row, name, round(amount, 2) + 0.0)
    earned, charged = row.revenue + row.resale - row.opex, row.depreciation + row.write_off
    profit = earned + row.prepaid_change - charged
    row.cash_flow, row.profit, row.closing_book_value = cents(
        np.array([earned - row.capex - row.tax, profit, opening + row.additions - charged])
    )
    return row
