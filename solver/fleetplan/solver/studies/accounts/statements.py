"""The register of assets, and income, cash flow and book value by period and by fiscal year."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby

import numpy as np

from fleetplan.solver.arrays import Floats
from fleetplan.solver.inputs.resolve.inputs import Inputs
from fleetplan.solver.model import Formulation
from fleetplan.solver.model.categories import CAPEX, NOT_SPENT, RENTAL
from fleetplan.v1 import Accounts, LedgerCategory, Plan, Statement

_CASH_FLOWS = ("revenue", "resale", "capex", "opex", "tax", "prepaid_change", "tax_expense")
_BOOK_MOVEMENTS = ("additions", "depreciation", "write_off")


@dataclass(frozen=True)
class RegisteredAsset:
    """One line of the register of assets."""

    kind: str
    name: str
    cost: float
    start: int
    end: int  # The first period without it.
    months: int

    def movements(self, inputs: Inputs) -> Floats:
        """Additions, depreciation and write-offs: before the horizon, and then in each period."""
        edges = np.arange(inputs.horizon + 1)  # The end of the period before each.
        served = np.clip(np.minimum(edges, self.end) - self.start, 0, None)
        worn = np.minimum(served * inputs.months / self.months, 1)
        so_far = np.array([edges > self.start, worn, (1 - worn) * (edges > self.end)])
        return np.asarray(np.diff(so_far, prepend=0) * self.cost)


def _register(formulation: Formulation, x: Floats) -> list[RegisteredAsset]:
    return sorted(_entries(formulation, x), key=lambda entry: (entry.start, entry.kind != "existing"))


def _entries(formulation: Formulation, x: Floats) -> Iterator[RegisteredAsset]:
    for asset in formulation.model.assets:
        costs = asset.cost.value(x)
        ends = asset.start + asset.life if asset.is_hardware else formulation.inputs.horizon
        terms = [
            np.broadcast_to(part, costs.shape) for part in (asset.start, ends, asset.depreciation_months)
        ]
        for cell in map(tuple, np.argwhere(np.abs(costs) >= 0.005).tolist()):
            places = zip(asset.axes[:-1], cell, strict=False)
            name = ", ".join(each for axis, at in places for each in axis.ids(at).values() if each)
            start, end, months = (int(part[cell]) for part in terms)
            yield RegisteredAsset(asset.memo, name, float(costs[cell]), start, max(end, start), months)


def write_statements(plan: Plan, formulation: Formulation, x: Floats, revenue: Floats) -> None:
    inputs, accounts = formulation.inputs, plan.accounts
    before, moved = _write_assets(plan, formulation, x)
    prepaid = _prepaid_changes(inputs, plan)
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
        } | dict(zip(_BOOK_MOVEMENTS, moved[:, period].tolist(), strict=True))
        # A prepayment saves tax when it is paid, and is an expense only as it is used up.
        flows["tax_expense"] = flows["tax"] + flows["prepaid_change"] * inputs.problem.finance.tax_rate
        accounts.periods.append(_statement(row.period, inputs.months, before, flows))
        before = accounts.periods[-1].closing_book_value
    _write_years(plan, inputs)
    for period in range(inputs.horizon):
        for category in sorted(set(LedgerCategory.values()) - {*CAPEX, *NOT_SPENT}):
            used = booked[period, category] - (prepaid[period] if category == RENTAL else 0)
            if amount := round(float(used), 2):
                accounts.expenses.add(span=inputs.periods.labels[period], category=category, amount=amount)
    for (period, category), amount in sorted(booked.items()):
        if period >= inputs.horizon and category not in NOT_SPENT:
            accounts.commitments.add(
                due_in=inputs.calendar.label(period), category=category, amount=round(amount, 2)
            )


def write_mean_statements(plan: Plan, inputs: Inputs, scenarios: Sequence[tuple[float, Accounts]]) -> None:
    """Write the statements of the scenarios' mean flows, which then tie to the cent as any others do."""

    def mean(period: int, name: str) -> float:
        return math.fsum(chance * getattr(own.periods[period], name) for chance, own in scenarios)

    before = round(mean(0, "opening_book_value"), 2)
    for period, label in enumerate(inputs.periods.labels):
        flows = {name: mean(period, name) for name in (*_CASH_FLOWS, *_BOOK_MOVEMENTS)}
        plan.accounts.periods.append(_statement(label, inputs.months, before, flows))
        before = plan.accounts.periods[-1].closing_book_value
    _write_years(plan, inputs)


def _write_assets(plan: Plan, formulation: Formulation, x: Floats) -> tuple[float, Floats]:
    """Write the register. Returns the opening book value, and the `_BOOK_MOVEMENTS` of each period."""
    inputs = formulation.inputs
    label = inputs.calendar.label
    totals = np.zeros((len(_BOOK_MOVEMENTS), inputs.horizon + 1))
    for entry in _register(formulation, x):
        if entry.end < 0:
            continue
        moved = entry.movements(inputs)
        totals += moved
        added, worn, gone = (float(by_period.sum()) for by_period in moved)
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
        flows = {
            name: math.fsum(getattr(row, name) for row in rows) for name in (*_CASH_FLOWS, *_BOOK_MOVEMENTS)
        }
        plan.accounts.years.append(
            _statement(str(year), len(rows) * inputs.months, rows[0].opening_book_value, flows)
        )


def _statement(span: str, months: int, opening: float, flows: dict[str, float]) -> Statement:
    row = Statement(span=span, months=months, opening_book_value=opening + 0.0)
    for name, amount in flows.items():
        setattr(row, name, round(amount, 2) + 0.0)
    earned = row.revenue + row.resale - row.opex
    charged = row.depreciation + row.write_off
    profit = earned + row.prepaid_change - charged
    row.cash_flow = round(earned - row.capex - row.tax, 2) + 0.0
    row.profit = round(profit, 2) + 0.0
    row.expenses = round(row.opex - row.prepaid_change, 2) + 0.0
    row.ebitda = round(row.revenue - row.expenses, 2) + 0.0
    row.net_income = round(row.profit - row.tax_expense, 2) + 0.0
    row.closing_book_value = round(opening + row.additions - charged, 2) + 0.0
    return row


def _prepaid_changes(inputs: Inputs, plan: Plan) -> Floats:
    """By period, what is prepaid on rentals, less what is used up of all prepayments so far."""
    ends = np.arange(-1, inputs.horizon)  # Of the period before the horizon, and of each one in it.
    balance = np.zeros(len(ends))
    for amount, term in _prepayments(inputs, plan):
        periods_left = np.maximum(term[-1] - ends, 0)
        balance += amount * periods_left / len(term) * (ends >= term.start)
    return np.diff(np.round(balance, 2))


def _prepayments(inputs: Inputs, plan: Plan) -> Iterator[tuple[float, range]]:
    """The amount and the term of each, for the plan's rentals and for those already signed."""
    index = inputs.calendar.index
    for rental in plan.rentals:
        yield rental.prepayment, range(index(rental.start_period), index(rental.last_period) + 1)
    for signed in inputs.problem.signed_rentals:
        term = range(index(signed.start_period), index(signed.last_period) + 1)
        bills = signed.gpus * signed.price_per_gpu_hour * inputs.hours * len(term)
        yield bills * signed.prepaid_fraction, term
