"""Caps on spending."""

import numpy as np

from fleetplan.solver.arrays import Axis
from fleetplan.solver.formulate.fleet import Fleet
from fleetplan.solver.formulate.linear import Linear
from fleetplan.solver.formulate.model import CAPEX, CREDIT, Model
from fleetplan.solver.resolve.inputs import Inputs
from fleetplan.v1 import BudgetKind


def limit_budgets(model: Model, inputs: Inputs, fleet: Fleet) -> None:
    """What is paid in each budget's window, undiscounted, fits its amount.

    sum over the window of capex[t] * (1 + contingency, with includes_reserve)
                         + other_payments[t] (in a cash budget)             <= amount   (money)
    """
    budgets, horizon = inputs.problem.finance.budgets, inputs.horizon
    windows = [inputs.calendar.window(budget.first_period, budget.last_period) for budget in budgets]
    capex_weight, other_weight = np.zeros((2, len(budgets), horizon))
    for row, (budget, window) in enumerate(zip(budgets, windows, strict=True)):
        capex_weight[row, list(window)] = 1 + inputs.problem.policy.contingency * budget.includes_reserve
        other_weight[row, list(window)] = budget.kind == BudgetKind.BUDGET_KIND_CASH
    used = Linear.constant(np.zeros(len(budgets)))
    for spending in model.spending:
        weight = capex_weight if spending.category in CAPEX else other_weight
        if spending.category != CREDIT and weight.any():
            by_period = spending.by_period
            inside = by_period.move(0, np.arange(by_period.shape[0]), horizon)
            used += (inside.repeat(len(budgets)) * weight).sum(1)
    names = [
        f"the {'cash' if budget.kind == BudgetKind.BUDGET_KIND_CASH else 'capex'} budget for "
        + inputs.calendar.span(window)
        for budget, window in zip(budgets, windows, strict=True)
    ]
    model.limit(
        "problem.finance.budgets[{}].amount",
        (Axis("budget", names),),
        used,
        np.array([budget.amount for budget in budgets], dtype=float),
        title="{subject}",
        remedy="{subject} needs {money} more",
    )
