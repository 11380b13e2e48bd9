"""Buying units: what they cost, and how many the vendor can deliver."""

import numpy as np

from fleetplan.solver.arrays import ratio
from fleetplan.solver.formulate.fleet import Fleet
from fleetplan.solver.formulate.model import CREDIT, Model
from fleetplan.solver.resolve.inputs import Inputs
from fleetplan.v1 import LedgerCategory


def pay_for_units(model: Model, inputs: Inputs, fleet: Fleet) -> None:
    """The deposit is paid on order and the rest on delivery. Service left at the end is credited.

    value[k, s, o] = price[k, o] * ordered[k, s, o]                                  (money)
    credit at T    = value[k, s, o] * left(v) * worth(T - v),  where v = o + lead[k]
    """
    bought, horizon = fleet.purchases, inputs.horizon
    value = bought.units * bought.price
    hardware = LedgerCategory.LEDGER_CATEGORY_HARDWARE
    model.spend(hardware, bought.axes, value * bought.deposit_fraction, "deposit")
    model.spend(hardware, bought.axes, bought.delivered(value * (1 - bought.deposit_fraction)), "balance")
    if inputs.credits_terminal_value:
        kept = inputs.left(bought.life, bought.delivery) * inputs.worth(
            np.maximum(horizon - bought.delivery, 0)
        )
        axes = (*bought.axes[:2], inputs.period_axis(horizon + 1))
        model.spend(CREDIT, axes, (value * -kept).move(2, horizon, horizon + 1), "units")


def pay_order_costs(model: Model, inputs: Inputs, fleet: Fleet) -> None:
    """Each delivery of a system to a site pays its order cost once, however large it is.

    lots[k, s, o] <= most_lots[k, s, o] * any_order[k, s, o],  any_order in {0, 1}   (lots)
    """
    bought = fleet.purchases
    cost = inputs.systems.series("order_cost")[:, None, :]
    share = bought.lots * ratio((cost > 0).astype(float), bought.most_lots, 0.0)
    any_order = model.round_up("any_order", bought.axes, share, 1, bought.lead)
    model.spend(LedgerCategory.LEDGER_CATEGORY_ORDER, bought.axes, bought.delivered(any_order * cost))


def limit_deliveries(model: Model, inputs: Inputs, fleet: Fleet) -> None:
    """The units that arrive in one period, at all sites together, fit the vendor's allocation.

    sum_s ordered[k, s, t - lead[k]] <= max_deliveries[k, t]                         (units)
    """
    model.limit(
        "problem.systems[{}].max_deliveries",
        (inputs.systems.axis, inputs.periods),
        fleet.purchases.delivered(fleet.purchases.units).sum(1),
        inputs.systems.limit("max_deliveries"),
        title="the vendor's allocation of {subject}",
        remedy="the vendor must deliver {amount} more {subject}",
    )
