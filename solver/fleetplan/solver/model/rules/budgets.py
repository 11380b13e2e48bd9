"""Caps on spending, and the tax that spending saves."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from fleetplan.schema.words import money
from fleetplan.solver.arrays import PERIOD, Axis
from fleetplan.solver.inputs.resolve.inputs import Inputs
from fleetplan.solver.model import categories
from fleetplan.solver.model.builder import ModelBuilder
from fleetplan.solver.model.limits import Binding, Limit, LimitKind
from fleetplan.solver.model.linear import Linear
from fleetplan.solver.model.variables.fleet import Fleet
from fleetplan.v1 import BudgetKind, Plan

_NAMES = {
    BudgetKind.BUDGET_KIND_CAPEX: "capex budget",
    BudgetKind.BUDGET_KIND_CASH: "cash budget",
    BudgetKind.BUDGET_KIND_OPEX: "opex budget",
    BudgetKind.BUDGET_KIND_SIGNED: "signing budget",
}


def deduct_tax(model: ModelBuilder, inputs: Inputs, fleet: Fleet) -> None:
    """Expenses and depreciation save tax. Resale is taxed.

    tax[t] = -tax_rate * (all amounts but capex + depreciation + write-offs)         (money)
    """
    if not (rate := inputs.problem.finance.tax_rate):
        return
    streams = [line.amounts for line in model.spending if line.category not in categories.CAPEX]
    streams += [charge for asset in model.assets for charge in asset.charges(inputs)]
    length = max([inputs.horizon, *(stream.shape[PERIOD] for stream in streams)])
    total = _by_period(streams, length)
    model.spend(categories.TAX, (inputs.period_axis(length),), total * -rate)


def limit_budgets(model: ModelBuilder, inputs: Inputs, fleet: Fleet) -> None:
    """What each budget counts in its window, undiscounted, fits its amount.

    sum over the window of capex[t] * (1 + contingency, with includes_reserve) + opex[t] <= amount   (money)

    A budget's kind says whether each of the two counts, and whether it does so when paid or when signed.
    """
    budgets = inputs.problem.finance.budgets
    windows = [inputs.calendar.window(budget.first_period, budget.last_period) for budget in budgets]
    inside = np.array([np.isin(inputs.now, window) for window in windows]).reshape(-1, inputs.horizon)
    kinds = np.array([budget.kind for budget in budgets])[:, None]
    has_reserve = np.array([budget.includes_reserve for budget in budgets])[:, None]
    reserve = np.where(has_reserve, 1 + inputs.problem.policy.contingency, 1)
    spent = [line for line in model.spending if line.category not in categories.NOT_SPENT]
    capex = [line.amounts for line in spent if line.category in categories.CAPEX]
    opex = [line.amounts for line in spent if line.category not in categories.CAPEX]
    used = Linear.zeros(len(budgets))
    for streams, weight in (
        (capex, np.isin(kinds, categories.CAPEX_BUDGETS) * reserve),
        (opex, np.isin(kinds, categories.OPEX_BUDGETS)),
        (model.signed_capex, (kinds == BudgetKind.BUDGET_KIND_SIGNED) * reserve),
        (model.signed_opex, kinds == BudgetKind.BUDGET_KIND_SIGNED),
    ):
        if weight.any():
            used += (_by_period(streams, inputs.horizon).repeat(len(budgets)) * (inside * weight)).sum(PERIOD)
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
        bottleneck=partial(_spent_budgets, fleet),
        kind=LimitKind.BUDGET,
        step=1e6,
    )


def _spent_budgets(fleet: Fleet, limit: Limit, plan: Plan) -> Iterator[Binding]:
    """The budgets that have under 1% left, or too little for one more lot of units."""
    problem, lot_price = fleet.inputs.problem, _lot_price(fleet, plan)
    for index, (budget, usage) in enumerate(zip(problem.finance.budgets, plan.budgets, strict=True)):
        one_more = 0 if budget.kind == BudgetKind.BUDGET_KIND_OPEX else lot_price
        if budget.includes_reserve:
            one_more *= 1 + problem.policy.contingency
        if usage.free < max(one_more, 0.01 * usage.amount):
            name = limit.label(index)
            free, amount = (money(each, problem.currency_code) for each in (usage.free, usage.amount))
            window = fleet.inputs.calendar.window(budget.first_period, budget.last_period)
            description = f"{name[0].upper()}{name[1:]} has {free} left of {amount}."
            yield Binding(limit.field.format(index), "", list(window), description)


def _lot_price(fleet: Fleet, plan: Plan) -> float:
    """The price of the dearest lot that the plan orders, or else of the cheapest that it could buy."""
    inputs, bought, quotes = fleet.inputs, fleet.purchases, fleet.inputs.order_terms
    if plan.orders:
        lot = dict(zip(quotes.position, bought.multiple.ravel().tolist(), strict=True))
        return float(max(order.unit_price * lot[order.system, order.quote, 0] for order in plan.orders))
    prices = (bought.price * bought.multiple)[quotes.priced & ~quotes.is_lease & inputs.serves[bought.system]]
    return float(prices.min()) if prices.size and len(inputs.sites) else 0


def _by_period(streams: list[Linear], length: int) -> Linear:
    """The sum of these amounts in each of the first `length` periods."""
    total = Linear.zeros(length)
    for stream in streams:
        total += stream.by_period().group(np.arange(stream.shape[PERIOD]), length)
    return total


RULES = (deduct_tax, limit_budgets)
