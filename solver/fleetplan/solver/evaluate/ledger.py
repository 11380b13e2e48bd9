"""Writes the ledger from what the rules spend, and every total of spending from the ledger."""

import math
from collections import defaultdict
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from fleetplan.solver.arrays import Floats, cents
from fleetplan.solver.formulate import Formulation
from fleetplan.solver.formulate.model import CAPEX, CREDIT
from fleetplan.v1 import BudgetKind, LedgerCategory, Plan


class _Line(NamedTuple):
    period: int
    category: LedgerCategory.ValueType
    amount: float
    present_value: float
    details: dict[str, Any]


def _total(amounts: Iterable[float]) -> float:
    return round(math.fsum(amounts), 2) + 0.0


def write_ledger(plan: Plan, formulation: Formulation, x: Floats) -> None:
    lines = sorted(_lines(formulation, x), key=lambda line: line[:2])
    by_category: defaultdict[LedgerCategory.ValueType, list[_Line]] = defaultdict(list)
    capex: defaultdict[int, list[float]] = defaultdict(list)
    other: defaultdict[int, list[float]] = defaultdict(list)
    for line in lines:
        plan.ledger.add(
            category=line.category, amount=line.amount, present_value=line.present_value, **line.details
        )
        by_category[line.category].append(line)
        if line.category != CREDIT:
            (capex if line.category in CAPEX else other)[line.period].append(line.amount)
    for period, row in enumerate(plan.periods):
        row.capex, row.opex = _total(capex[period]), _total(other.pop(period, []))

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
    summary.terminal_value = _total(-line.amount for line in by_category[CREDIT])
    summary.commitments_past_horizon = _total(amount for amounts in other.values() for amount in amounts)
    _write_budgets(plan, formulation)


def _lines(formulation: Formulation, x: Floats) -> Iterable[_Line]:
    for spending in formulation.model.spending:
        amounts = spending.amounts.value(x)
        cells = np.nonzero(np.abs(amounts) >= 0.005)
        exact, periods = amounts[cells], cells[-1]
        present = exact * formulation.inputs.discount(periods)
        names = [axis.name for axis in spending.axes]
        labels = [
            [axis.labels[i] for i in index.tolist()] for axis, index in zip(spending.axes, cells, strict=True)
        ]
        for period, amount, value, *where in zip(
            periods.tolist(), cents(exact), cents(present), *labels, strict=True
        ):
            yield _Line(
                period,
                spending.category,
                amount,
                value,
                dict(zip(names, where, strict=True), memo=spending.memo),
            )


def _write_budgets(plan: Plan, formulation: Formulation) -> None:
    problem, calendar = formulation.inputs.problem, formulation.inputs.calendar
    for budget in problem.finance.budgets:
        rows = [plan.periods[period] for period in calendar.window(budget.first_period, budget.last_period)]
        capex = _total(row.capex for row in rows)
        cash = _total(row.opex for row in rows) if budget.kind == BudgetKind.BUDGET_KIND_CASH else 0
        reserve = round(capex * problem.policy.contingency, 2) if budget.includes_reserve else 0
        plan.budgets.add(
            first_period=budget.first_period,
            last_period=budget.last_period,
            kind=budget.kind,
            amount=budget.amount,
            spent=_total([capex, cash]),
            reserve=reserve,
            free=_total([budget.amount, -capex, -cash, -reserve]),
        )
