"""Renting GPUs."""

import numpy as np

from fleetplan.solver.arrays import BLOCK, PERIOD, PLACE
from fleetplan.solver.inputs.resolve.inputs import Inputs
from fleetplan.solver.inputs.resolve.table import InputTable
from fleetplan.solver.model import categories
from fleetplan.solver.model.builder import ModelBuilder
from fleetplan.solver.model.linear import Linear
from fleetplan.solver.model.parts import ONCE
from fleetplan.solver.model.variables.fleet import Fleet
from fleetplan.solver.model.variables.operations import Operations


def pay_for_rentals(model: ModelBuilder, inputs: Inputs, fleet: Fleet) -> None:
    """A rental is billed in each period of its term, less what is prepaid.

    bill in u = rented[c, v] * H * price[c, v],  for v <= u < v + term[c]            (money)

    A rental from an hourly offer is for one block, and pays that block's share of H. What training
    runs release of it is not billed.
    """
    term = fleet.rentals.term[:, 0]
    axes = (inputs.offers.axis, inputs.periods)
    prepaid = inputs.offers.number("prepaid_fraction")[:, None]
    bill = fleet.rentals.bill - _unbilled(inputs, fleet)
    fleet.books.bill(categories.RENTAL, axes, bill, inputs.now, term, prepaid)
    model.sign(bill * term, capex=False)


def _unbilled(inputs: Inputs, fleet: Fleet) -> Linear:
    """The price of the hours that training runs release, by [offer, period]."""
    return fleet.runs.released * (inputs.hours * inputs.offers.series("price_per_gpu_hour"))


def pay_for_signed_rentals(model: ModelBuilder, inputs: Inputs, fleet: Fleet) -> None:
    """A signed contract is billed as any rental is, from the horizon's start on.

    bill in u = gpus * H * price_per_gpu_hour,  for start_period <= u <= last_period   (money)
    """
    rentals, signed = fleet.rentals, inputs.signed_rentals
    model.oblige("what is already signed", applies=len(signed) > 0)
    axes = (signed.naming("offer"), ONCE)
    prepaid = signed.number("prepaid_fraction")[:, None]
    start, term = rentals.signed_start, rentals.signed_term
    fleet.books.bill(categories.RENTAL, axes, rentals.signed_bill, start, term, prepaid)


def pay_minimum_spends(model: ModelBuilder, inputs: Inputs, fleet: Fleet) -> None:
    """What the bills in a commitment's window leave of its minimum is paid in its last period.

    owed = max(0, (min_spend - spent) * binds - bills)                               (money)

    `binds` is 1, or for an avoidable commitment whether any of its offers runs in the window.
    """
    table = InputTable("commitment", inputs.problem.cloud_commitments, inputs.calendar)
    if not len(table):
        return
    model.oblige("what is promised to vendors", applies=True)
    axes = (table.axis, ONCE)
    last = table.period("last_period")[:, None]
    window = (inputs.now >= table.period("first_period")[:, None]) & (inputs.now <= last)
    counted = table.lists(inputs.offers, "offers")[..., None] & window[:, None]

    def in_window(by_offer: Linear) -> Linear:
        return (by_offer.repeat(len(table)) * counted).sum(PLACE, PERIOD).reshape(len(table), 1)

    bills = in_window(fleet.rentals.accrued - _unbilled(inputs, fleet))
    gpus = in_window(fleet.rentals.running.sum(BLOCK))
    avoidable = np.array([[row.avoidable] for row in table.rows])
    binds = model.any_of("committed", axes, gpus * avoidable) + Linear.constant(~avoidable)
    least = np.maximum(table.number("min_spend") - table.number("spent"), 0)[:, None]
    size = np.maximum(least, 1)  # The column is a share of the minimum, to keep it in a sound range.
    unspent = model.positive_part("unspent", axes, (binds * least - bills) * (1 / size), last)
    fleet.books.pay(categories.RENTAL, axes, unspent * size, last, "minimum")
    model.may_waive(
        "problem.cloud_commitments[{}].min_spend",
        "the minimum spend of {subject}",
        "get out of the minimum spend of {subject}",
        to=0,
    )


def limit_rented_gpus(model: ModelBuilder, inputs: Inputs, fleet: Operations) -> None:
    """The GPUs running at once fit the offer.

    signed[c, t] + sum of rented[c, v] over v <= t < v + term[c]  <=  max_gpus[c, t]   (GPUs)
    """
    model.limit(
        "problem.cloud_offers[{}].max_gpus",
        (inputs.offers.axis, inputs.loads.blocks, inputs.periods),
        fleet.running.rented,
        inputs.offers.limit("max_gpus"),
        title="{subject}'s cap on GPUs",
        remedy="rent {amount} more GPU{s} from {subject}",
        bottleneck="{subject} has no more GPUs to rent",
        lot=inputs.offers.number("gpu_multiple"),
    )


RULES = (pay_for_rentals, pay_for_signed_rentals, pay_minimum_spends, limit_rented_gpus)
