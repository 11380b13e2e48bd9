"""Building candidate sites."""

import numpy as np

from fleetplan.solver.formulate.fleet import Fleet
from fleetplan.solver.formulate.model import CREDIT, Model
from fleetplan.solver.resolve.inputs import Inputs
from fleetplan.v1 import LedgerCategory


def keep_built_sites_open(model: Model, inputs: Inputs, fleet: Fleet) -> None:
    """A candidate opens at most once, and then stays open.

    open[s, t - 1] <= open[s, t]
    """
    could_be_open_before = np.arange(inputs.horizon) > fleet.halls.build_lead[:, None]
    where = fleet.halls.candidate[:, None] & could_be_open_before
    model.require("stays_open", fleet.site_axes, fleet.opening * -1.0, where=where)


def deliver_to_open_sites(model: Model, inputs: Inputs, fleet: Fleet) -> None:
    """Nothing arrives at a site that is not open.

    lots[k, s, o] <= most_lots[k, s, o] * open[s, o + lead[k]]                       (lots)

    A site's own limits say the same. These rows are kept only where they say it more tightly, which is
    where the site is larger than demand could fill.
    """
    bought = fleet.purchases
    order_period = np.arange(inputs.horizon) - bought.lead
    open_on_delivery = fleet.built.repeat(len(inputs.systems)).move(2, order_period, inputs.horizon)
    where = (
        fleet.halls.candidate[:, None] & (bought.most_lots > 0) & (bought.useful_lots < bought.fitting_lots)
    )
    model.require(
        "open_on_delivery", bought.axes, bought.lots - open_on_delivery * bought.most_lots, where=where
    )


def pay_for_builds(model: Model, inputs: Inputs, fleet: Fleet) -> None:
    """A build is paid for when it starts. The part of its life past the horizon is credited.

    paid in v - lead[s] = cost[s] * (open[s, v] - open[s, v - 1])                    (money)
    credit at T         = cost[s] * (open[s, v] - open[s, v - 1]) * left(v)
    """
    horizon, now = inputs.horizon, np.arange(inputs.horizon)
    builds = [site.build for site in inputs.sites.rows]
    value = fleet.opening * np.array([build.cost for build in builds])[:, None]
    paid = value.move(1, now - fleet.halls.build_lead[:, None], horizon)
    model.spend(LedgerCategory.LEDGER_CATEGORY_BUILD, fleet.site_axes, paid)
    if inputs.credits_terminal_value:
        months = np.array([build.service_life_months for build in builds], dtype=np.int64)
        kept = inputs.left(np.maximum(inputs.periods_down(months), 1)[:, None], now)
        axes = (inputs.sites.axis, inputs.period_axis(horizon + 1))
        model.spend(CREDIT, axes, (value * -kept).move(1, horizon, horizon + 1), "build")
