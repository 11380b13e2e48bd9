"""Caps on spending, and the tax that spending saves."""

import numpy as np

from fleetplan.solver.arrays import Axis
from fleetplan.solver.inputs.resolve.inputs import Inputs
from fleetplan.solver.model.builder import CAPEX, CAPEX_BUDGETS, NOT_SPENT, OPEX_BUDGETS, Model
from fleetplan.solver.model.linear import Linear
from fleetplan.solver.model.variables.fleet import Fleet
from fleetplan.v1 import BudgetKind, LedgerCategory

_NAMES = {
    BudgetKind.BUDGET_KIND_CAPEX: "capex budget",
    BudgetKind.BUDGET_KIND_CASH: "cash budget",
    BudgetKind.BUDGET_KIND_OPEX: "opex budget",
    BudgetKind.BUDGET_KIND_SIGNED: "signing budget",
}


def deduct_tax(model: Model, inputs: Inputs, fleet: Fleet) -> None:
    """Expenses and depreciation save tax. Resale is taxed.

    tax[t] = -tax_rate * (all amounts but capex + depreciation + write-offs)         (money)
    """
    if not (rate := inputs.problem.finance.tax_rate):
        return
    streams = [line.amounts for line in model.spending if line.category not in CAPEX]
    streams += [charge for asset in model.assets for charge in asset.charges(inputs)]
    length = max([inputs.horizon, *(stream.shape[-1] for stream in streams)])
    total = _by_period(streams, length)
    model.spend(LedgerCategory.LEDGER_CATEGORY_TAX, (inputs.period_axis(length),), total * -rate)


def limit_budgets(model: Model, inputs: Inputs, fleet: Fleet) -> None:
    """What each budget counts in its window, undiscounted, fits its amount.

    sum over the window of capex[t] * (1 + contingency, with includes_reserve) + opex[t] <= amount   (money)

    A budget's kind says whether each of the two counts, and whether it does so when paid or when signed.
    """
    budgets, horizon = inputs.problem.finance.budgets, inputs.horizon
    windows = [inputs.calendar.window(budget.first_period, budget.last_period) for budget in budgets]
    inside = np.array([np.isin(inputs.now, window) for window in windows]).reshape(-1, horizon)
    kinds = np.array([budget.kind for budget in budgets])[:, None]
    reserve = (
        1
        + inputs.problem.policy.contingency
        * np.array([budget.includes_reserve for budget in budgets])[:, None]
    )
    spent = [line for line in model.spending if line.category not in NOT_SPENT]
    used = Linear.zeros(len(budgets))
    for streams, weight in (
        ([line.amounts for line in spent if line.category in CAPEX], np.isin(kinds, CAPEX_BUDGETS) * reserve),
        ([line.amounts for line in spent if line.category not in CAPEX], np.isin(kinds, OPEX_BUDGETS)),
        (model.signed_capex, (kinds == BudgetKind.BUDGET_KIND_SIGNED) * reserve),
        (model.signed_opex, kinds == BudgetKind.BUDGET_KIND_SIGNED),
    ):
        if weight.any():
            used += (_by_period(streams, horizon).repeat(len(budgets)) * (inside * weight)).sum(1)
    names = [
        f"the {_NAMES[budget.kind]} for {inputs.calendar.span(window)}"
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


def _by_period(streams: list[Linear], length: int) -> Linear:
    total = Linear.zeros(length)
    for stream in streams:
        total += stream.sum(*range(len(stream.shape) - 1)).group(np.arange(stream.shape[-1]), length)
    return total
