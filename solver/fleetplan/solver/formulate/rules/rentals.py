"""Renting GPUs."""

import numpy as np

from fleetplan.solver.formulate.fleet import Fleet
from fleetplan.solver.formulate.model import CREDIT, Model
from fleetplan.solver.resolve.inputs import Inputs
from fleetplan.v1 import LedgerCategory


def pay_for_rentals(model: Model, inputs: Inputs, fleet: Fleet) -> None:
    """A rental is billed in each period of its term. Periods past the horizon are credited as well.

    bill in u   = rented[c, v] * H * price[c, v],  for v <= u < v + term[c]          (money)
    credit in u = bill * worth(u - v),             for u >= T

    A rental from an hourly offer is for one block, and pays that block's share of H.
    """
    start, longest = np.arange(inputs.horizon), int(fleet.term.max(initial=1))
    length = inputs.horizon + longest - 1
    axes = (inputs.offers.axis, inputs.period_axis(length))
    price, term = inputs.offers.series("price_per_gpu_hour")[:, None], fleet.term[:, 0]
    bill = (fleet.rented * (inputs.hours * fleet.rented_share * price)).sum(1)
    model.spend(LedgerCategory.LEDGER_CATEGORY_RENTAL, axes, bill.spread(1, start, term, length))
    if inputs.credits_terminal_value:
        age = np.arange(longest)[:, None, None]
        kept = inputs.worth(age) * ((age < term) & (start + age >= inputs.horizon))
        model.spend(
            CREDIT, axes, (bill.repeat(longest) * -kept).move(2, start + age, length).sum(0), "rental"
        )


def limit_rented_gpus(model: Model, inputs: Inputs, fleet: Fleet) -> None:
    """The GPUs running at once fit the offer.

    sum of rented[c, v] over v <= t < v + term[c]  <=  max_gpus[c, t]                (GPUs)
    """
    model.limit(
        "problem.cloud_offers[{}].max_gpus",
        fleet.offer_axes,
        fleet.running,
        inputs.offers.limit("max_gpus"),
        title="{subject}'s cap on GPUs",
        remedy="rent {amount} more GPU{s} from {subject}",
    )
