"""The terms of quotes that go by volume."""

import numpy as np

from fleetplan.solver.arrays import PERIOD, SITE, Axis, Floats
from fleetplan.solver.inputs.resolve.inputs import Inputs
from fleetplan.solver.inputs.resolve.table import InputTable
from fleetplan.solver.model.builder import ModelBuilder
from fleetplan.solver.model.linear import Linear
from fleetplan.solver.model.rules.purchases import pay_by_quote
from fleetplan.solver.model.variables.discounts import DISCOUNT
from fleetplan.solver.model.variables.fleet import Fleet


def limit_quote_deliveries(model: ModelBuilder, inputs: Inputs, fleet: Fleet) -> None:
    """The units that are due in one period fit their quote's own allocation.

    sum_s ordered[q, s, t - lead[q]] <= max_deliveries[q, t]                         (units)
    """
    bought, quotes = fleet.purchases, inputs.quotes
    model.limit(
        "problem.quotes[{}].max_deliveries",
        (Axis("quote", list(quotes.index)), inputs.periods),
        bought.over_stages(bought.when_due(bought.units).sum(SITE)).take(quotes.listed),
        quotes.limit("max_deliveries")[quotes.listed],
        title="{subject}'s allocation",
        remedy="{subject} must deliver {amount} more unit{s}",
        bottleneck="{subject}'s allocation is used up",
        lot=quotes.number("order_multiple")[quotes.listed],
        step=inputs.systems.number("max_units_per_rack")[quotes.system[quotes.listed]],
    )


def order_the_minimum(model: ModelBuilder, inputs: Inputs, fleet: Fleet) -> None:
    """A quote is not used in a period, or is used for its minimum order at least.

    min_order_units[q] * any_order[q, o] <= sum_s ordered[q, s, o]                   (units)
    """
    bought, quotes = fleet.purchases, inputs.quotes
    least = quotes.number("min_order_units")[:, None]
    axes = (quotes.axis, inputs.periods)
    ordered = bought.over_stages(bought.units.sum(SITE)) * (least > quotes.number("order_multiple")[:, None])
    most = bought.over_stages(Linear.constant(bought.most_units)).fixed_part()
    used = model.any_of("quote_used", axes, ordered, most)
    model.require("min_order", axes, used * least - ordered)
    model.may_waive(
        "problem.quotes[{}].min_order_units",
        "{subject}'s minimum order",
        "{subject} must take orders of under {value} units",
    )


def keep_volume_promises(model: ModelBuilder, inputs: Inputs, fleet: Fleet) -> None:
    """What was promised to a vendor is ordered.

    min_total_units[q] <= signed[q] + sum_s,o ordered[q, s, o]                       (units)
    """
    least = inputs.quotes.number("min_total_units")
    lack = Linear.constant(least) - fleet.discounts.total_volume
    model.require("min_total", (inputs.quotes.axis,), lack * (least > 0))
    model.oblige("what is promised to vendors", applies=bool(least.any()))
    model.may_waive(
        "problem.quotes[{}].min_total_units",
        "the volume promised for {subject}",
        "get out of the promise of {value} units for {subject}",
    )


def take_volume_discounts(model: ModelBuilder, inputs: Inputs, fleet: Fleet) -> None:
    """Units in a tier j of a quote get its step off the price.

    units[j, o] <= ordered[q, o],   units[j, o] <= most[q, o] * reached[j, o]        (units)
    all units:    from_units[j] * reached[j] <= the whole volume
    per order:    from_units[j] * reached[j, o] <= the volume of o, in all its stages
    incremental:  units[j, up to o] + (from_units[j] - 1) * reached[j, o] <= the volume up to o
    """
    tiers = fleet.discounts
    model.require("tier_ordered", tiers.axes, tiers.units - tiers.ordered)
    model.require("tier_open", tiers.axes, tiers.units - tiers.reached * tiers.most, where=tiers.most > 0)
    both = tiers.binaries.varies() & tiers.binaries.lag(1).varies() & tiers.incremental
    model.require("tier_stays", tiers.axes, tiers.binaries.lag(1) - tiers.binaries, where=both)
    needed = tiers.binaries * (tiers.threshold - tiers.incremental) + tiers.units.so_far() * tiers.incremental
    model.require("tier_volume", tiers.axes, needed - tiers.volume, where=tiers.binaries.varies())
    axes = (inputs.order_terms.axis, Axis("site", [""]), inputs.periods)
    pay_by_quote(model, inputs, fleet, axes, tiers.units_off * -fleet.purchases.price, DISCOUNT)


def limit_vendor_shares(model: ModelBuilder, inputs: Inputs, fleet: Fleet) -> None:
    """No vendor supplies more than its share.

    gpus[vendor] <= max_share[vendor] * all gpus bought, leased or signed for        (GPUs)
    """
    vendors = InputTable("vendor", inputs.problem.vendors, inputs.calendar)
    bought, signed = fleet.purchases, fleet.signed
    excess = Linear.zeros(len(vendors))
    for table, gpus in (
        (inputs.order_terms, (bought.units * bought.gpus_per_unit).sum(SITE, PERIOD)),
        (inputs.signed_orders, signed.volume * inputs.gpus_per_unit[signed.system]),
    ):
        excess += over_shares(vendors, table, gpus.reshape(len(table), 1)).sum(PERIOD)
    model.require("vendor_share", (vendors.axis,), excess)
    model.may_waive(
        "problem.vendors[{}].max_share",
        "the cap on {subject}'s share",
        "lift the cap on {subject}'s share",
        to=1,
        where=vendors.number("max_share") < 1,
    )


def over_shares(vendors: InputTable, deals: InputTable, gpus: Linear) -> Linear:
    """The GPUs by which each vendor passes its share, by [vendor, period], given them by [deal, period]."""
    theirs = deals.among(vendors, "vendor") == np.arange(len(vendors))[:, None]
    weights: Floats = theirs - vendors.number("max_share")[:, None]
    deal_axis = 1
    return (gpus.repeat(len(vendors)) * weights[..., None]).sum(deal_axis)


RULES = (
    limit_quote_deliveries,
    order_the_minimum,
    keep_volume_promises,
    take_volume_discounts,
    limit_vendor_shares,
)
