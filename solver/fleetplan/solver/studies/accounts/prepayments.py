"""Prepayments on rentals, which profit spreads evenly over their terms."""

from collections.abc import Iterator

import numpy as np

from fleetplan.solver.arrays import Floats
from fleetplan.solver.inputs.resolve.inputs import Inputs
from fleetplan.v1 import Plan


def prepaid_changes(inputs: Inputs, plan: Plan) -> Floats:
    """[period]: what is prepaid in it, less what it uses up of all prepayments so far."""
    ends = np.arange(-1, inputs.horizon)  # Of the period before the horizon, and of each one in it.
    balance = np.zeros(len(ends))
    for amount, term in _prepayments(inputs, plan):
        periods_left = np.maximum(term[-1] - ends, 0)
        balance += amount * periods_left / len(term) * (ends >= term.start)
    return np.diff(np.round(balance, 2))


def _prepayments(inputs: Inputs, plan: Plan) -> Iterator[tuple[float, range]]:
    """The amount and the term of each, for the plan's rentals and for those already signed."""
    index = inputs.calendar.index
    for rental in plan.rentals:
        yield rental.prepayment, range(index(rental.start_period), index(rental.last_period) + 1)
    for signed in inputs.problem.signed_rentals:
        term = range(index(signed.start_period), index(signed.last_period) + 1)
        bills = signed.gpus * signed.price_per_gpu_hour * inputs.hours * len(term)
        yield bills * signed.prepaid_fraction, term
