"""Writes the ledger from what the rules spend, and every total of spending from the ledger."""

import math
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from fleetplan.solver.arrays import Floats, cents
from fleetplan.solver.model import Formulation
from fleetplan.solver.model.categories import (
    CAPEX,
    CAPEX_BUDGETS,
    HARDWARE,
    NOT_SPENT,
    OPENING_VALUE,
    OPEX_BUDGETS,
    RESIDUAL_VALUE,
)
from fleetplan.solver.model.parts import Spending
from fleetplan.solver.model.variables.discounts import DISCOUNT
from fleetplan.v1 import BudgetKind, LedgerCategory, Plan


class _Line(NamedTuple):
    period: int
    category: LedgerCategory.ValueType
    amount: float
    present_value: float
    details: dict[str, Any]


def _total(amounts: Iterable[float]) -> float:
    return round(math.fsum(amounts), 2) + 0.0  # Adding 0.0 turns -0.0 into 0.0.


def write_ledger(plan: Plan, formulation: Formulation, x: Floats) -> None:
    lines = sorted(_lines(formulation, x), key=lambda line: (line.period, line.category))
    by_category: defaultdict[LedgerCategory.ValueType, list[_Line]] = defaultdict(list)
    capex: defaultdict[int, list[float]] = defaultdict(list)
    other: defaultdict[int, list[float]] = defaultdict(list)
    for line in lines:
        plan.ledger.add(
            category=line.category, amount=line.amount, present_value=line.present_value, **line.details
        )
        by_category[line.category].append(line)
        if line.category not in NOT_SPENT:
            by_period = capex if line.category in CAPEX else other
            by_period[line.period].append(line.amount)
    model = formulation.model
    nothing = np.zeros(len(plan.periods))
    signed_capex = sum((amounts.value(x) for amounts in model.signed_capex), nothing)
    signed_opex = sum((amounts.value(x) for amounts in model.signed_opex), nothing)
    for period, row in enumerate(plan.periods):
        row.capex, row.opex = _total(capex.pop(period, [])), _total(other.pop(period, []))
        row.signed_value = _total([signed_capex[period], signed_opex[period]])

    summary = plan.summary
    for category, its_lines in sorted(by_category.items()):
        summary.categories.add(
            category=category,
            amount=_total(line.amount for line in its_lines),
            present_value=_total(line.present_value for line in its_lines),
        )
    summary.npv_cost = _total(line.present_value for line in lines)
    summary.capex = _total(row.capex for row in plan.periods)
    summary.opex = _total(row.opex for row in plan.periods)
    summary.contingency_reserve = round(summary.capex * formulation.inputs.problem.policy.contingency, 2)
    summary.terminal_value = _total(-line.amount for line in by_category[RESIDUAL_VALUE])
    summary.resale_value = _total(-line.amount for line in by_category[LedgerCategory.LEDGER_CATEGORY_RESALE])
    summary.tax_saved = _total(-line.amount for line in by_category[LedgerCategory.LEDGER_CATEGORY_TAX])
    summary.opening_value = _total(line.amount for line in by_category[OPENING_VALUE])
    summary.commitments_past_horizon = _total(chain(*capex.values(), *other.values()))
    _write_budgets(plan, formulation, signed_capex)


def _amounts(formulation: Formulation, x: Floats) -> Iterable[tuple[Spending, Floats]]:
    """What each spending comes to. The model has discounts by quote, and they are shared among its orders."""
    lots = formulation.fleet.purchases.lots
    discounted = np.zeros(len(x))  # As negative parts of the lots, which are paid for as the lots are.
    lots.assign(discounted, -lots.value(x) * formulation.fleet.discounts.share_off(x))
    for spending in formulation.model.spending:
        if spending.memo != DISCOUNT:
            yield spending, spending.amounts.value(x)
        if spending.category == HARDWARE and discounted.any():
            yield replace(spending, memo=DISCOUNT), spending.amounts.value(discounted)


def _lines(formulation: Formulation, x: Floats) -> Iterable[_Line]:
    for spending, amounts in _amounts(formulation, x):
        cells = np.nonzero(np.abs(amounts) >= 0.005)
        exact, periods = amounts[cells], cells[-1]
        present = exact * formulation.inputs.discount(periods)
        ids = [[axis.ids(position) for position in range(len(axis.labels))] for axis in spending.axes]
        places = zip(*(index.tolist() for index in cells), strict=True)
        for place, amount, value in zip(places, cents(exact), cents(present), strict=True):
            details = {"memo": spending.memo}
            for its_ids, position in zip(ids, place, strict=True):
                details.update(its_ids[position])
            yield _Line(place[-1], spending.category, amount, value, details)


def _write_budgets(plan: Plan, formulation: Formulation, signed_capex: Floats) -> None:
    problem, calendar = formulation.inputs.problem, formulation.inputs.calendar
    for budget in problem.finance.budgets:
        window = calendar.window(budget.first_period, budget.last_period)
        rows = [plan.periods[period] for period in window]
        capex = _total(row.capex for row in rows if budget.kind in CAPEX_BUDGETS)
        spent = _total([capex, *(row.opex for row in rows if budget.kind in OPEX_BUDGETS)])
        if budget.kind == BudgetKind.BUDGET_KIND_SIGNED:
            capex = _total(signed_capex[list(window)])
            spent = _total(row.signed_value for row in rows)
        reserve = round(capex * problem.policy.contingency, 2) if budget.includes_reserve else 0
        plan.budgets.add(
            first_period=budget.first_period,
            last_period=budget.last_period,
            kind=budget.kind,
            amount=budget.amount,
            spent=spent,
            reserve=reserve,
            free=_total([budget.amount, -spent, -reserve]),
        )
