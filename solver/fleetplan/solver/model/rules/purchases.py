"""Buying and leasing units: what they cost, and how many can be delivered."""

import numpy as np

from fleetplan.solver.arrays import SITE, SYSTEM, ratio
from fleetplan.solver.inputs.resolve.inputs import Inputs
from fleetplan.solver.model import categories
from fleetplan.solver.model.assets import Asset
from fleetplan.solver.model.booking import milestones
from fleetplan.solver.model.builder import ModelBuilder
from fleetplan.solver.model.linear import Linear
from fleetplan.solver.model.parts import Axes
from fleetplan.solver.model.variables.fleet import Fleet


def pay_for_units(model: ModelBuilder, inputs: Inputs, fleet: Fleet) -> None:
    """The price is paid by the quote's schedule. It is that of the period of signing, in every stage.

    value[q, s, o] = price[q, o] * ordered[q, s, o]                                  (money)
    """
    bought = fleet.purchases
    pay_by_quote(model, inputs, fleet, bought.axes, bought.units * bought.price)


def pay_by_quote(
    model: ModelBuilder, inputs: Inputs, fleet: Fleet, axes: Axes, value: Linear, memo: str = ""
) -> None:
    """Book a value, by [quote, anything, order period], as capex."""
    bought, quotes = fleet.purchases, inputs.order_terms
    deposit = quotes.number("deposit_fraction")[:, None, None]
    fleet.books.pay(categories.HARDWARE, axes, value * deposit, inputs.now, memo or "deposit")
    rest = 1 - deposit
    for share, when in milestones(inputs, [row.payments for row in quotes.rows], inputs.now, bought.delivery):
        fleet.books.pay(categories.HARDWARE, axes, value * share, when, memo or "milestone")
        rest = np.round(rest - share, 14)
    fleet.books.pay(categories.HARDWARE, axes, value * rest, bought.delivery, memo or "balance")
    months = inputs.depreciation_months(inputs.systems)[bought.system, None, None]
    fleet.books.own(Asset(memo or "units", axes, value, bought.delivery, bought.life, months))
    model.sign(value, capex=True)


def pay_for_leases(model: ModelBuilder, inputs: Inputs, fleet: Fleet) -> None:
    """A lease is billed in each period of its term, which starts with its delivery in v.

    bill in u = ordered[q, s, o] * m * lease_price_per_month[q, o],  for v <= u < v + term[q]   (money)
    """
    bought = fleet.purchases
    bill = bought.units * bought.lease_bill
    fleet.books.bill(categories.LEASE, bought.axes, bill, bought.delivery, bought.life)
    model.sign(bill * bought.life, capex=False)


def pay_order_costs(model: ModelBuilder, inputs: Inputs, fleet: Fleet) -> None:
    """Each delivery under a quote to a site pays its order cost once, however large it is.

    lots[q, s, o] <= most_lots[q, s, o] * any_order[q, s, o],  any_order in {0, 1}   (lots)
    """
    bought = fleet.purchases
    cost = inputs.order_terms.series("order_cost")[:, None, :]
    share = bought.lots * ratio((cost > 0).astype(float), bought.most_lots, 0.0)
    any_order = model.round_up("any_order", bought.axes, share, 1, bought.lead)
    fleet.books.pay(categories.ORDER, bought.axes, any_order * cost, bought.delivery)


def pay_for_adoptions(model: ModelBuilder, inputs: Inputs, fleet: Fleet) -> None:
    """A system that is new to the buyer pays its adoption cost once, in the period of its first order.

    lots[q, s, o] <= most_lots[q, s, o] * adopted[k, o],  adopted in {0, 1}          (lots)
    0 <= adopted[k, o] - adopted[k, o - 1] <= sum_q,s lots[q, s, o]
    """
    bought, adoptions = fleet.purchases, fleet.adoptions
    newly = adoptions.newly_adopted
    may = adoptions.adopted.varies()
    allowed = adoptions.adopted.take(bought.system).repeat(len(inputs.sites), axis=SITE) * bought.most_lots
    model.require("adopted_first", bought.axes, bought.lots - allowed, where=allowed.varies())
    model.require("stays_adopted", adoptions.axes, -newly, where=may)
    model.require("adopted_on_order", adoptions.axes, newly - adoptions.lots, where=may)
    cost = newly * adoptions.cost[:, None]
    model.spend(categories.ORDER, adoptions.axes, cost, "adoption")


def pay_freight_and_duty(model: ModelBuilder, inputs: Inputs, fleet: Fleet) -> None:
    """Each unit pays its site's freight and duty on delivery.

    cost = ordered[q, s, o] * (freight_per_unit[k, s] + duty_fraction[s] * price[q, o])   (money)
    """
    bought, sites = fleet.purchases, inputs.sites
    duty = bought.price * sites.number("duty_fraction")[:, None]
    for memo, per_unit in (("freight", fleet.capacity.freight[bought.system, :, None]), ("duty", duty)):
        fleet.books.pay(categories.ORDER, bought.axes, bought.units * per_unit, bought.delivery, memo)


def limit_deliveries(model: ModelBuilder, inputs: Inputs, fleet: Fleet) -> None:
    """The units that are due in one period, at all sites and under all quotes, fit the system's allocation.

    sum_q,s ordered[q, s, t - lead[q]] <= max_deliveries[k, t]                       (units)
    """
    bought = fleet.purchases
    model.limit(
        "problem.systems[{}].max_deliveries",
        (inputs.systems.axis, inputs.periods),
        bought.by_system(bought.when_due(bought.units).sum(SITE)),
        inputs.systems.limit("max_deliveries"),
        title="the vendor's allocation of {subject}",
        remedy="the vendor must deliver {amount} more {subject}",
        bottleneck="The vendor's allocation of {subject} is used up",
        lot=inputs.systems.number("order_multiple"),
        step=inputs.systems.number("max_units_per_rack"),
    )


def limit_installs(model: ModelBuilder, inputs: Inputs, fleet: Fleet) -> None:
    """A site installs only so many racks in a period, signed orders included.

    sum_k ceil(due[k, s, t] / units_per_rack[k, s]) <= max_new_racks[s, t]           (racks)
    """
    allowed = inputs.sites.limit("max_new_racks")
    if np.isinf(allowed).all():
        return
    share = ratio(np.isfinite(allowed).astype(float), fleet.capacity.units_per_rack[..., None], 0.0)
    model.limit(
        "problem.sites[{}].max_new_racks",
        fleet.sites.axes,
        model.round_up("new_racks", fleet.unit_axes, fleet.units_due * share, np.inf).sum(SYSTEM),
        allowed,
        title="{subject}'s pace of installing",
        remedy="{subject} must install {amount} more rack{s}",
        bottleneck="{subject} can install no more racks",
    )


RULES = (
    pay_for_units,
    pay_for_leases,
    pay_order_costs,
    pay_for_adoptions,
    pay_freight_and_duty,
    limit_deliveries,
    limit_installs,
)
