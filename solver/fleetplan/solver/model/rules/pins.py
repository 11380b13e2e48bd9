"""Decisions that the user fixes, forbids, or would rather not change."""

import numpy as np

from fleetplan.solver.arrays import Axis
from fleetplan.solver.inputs.resolve.inputs import Inputs
from fleetplan.solver.model.builder import ModelBuilder
from fleetplan.solver.model.linear import Linear
from fleetplan.solver.model.parts import Axes
from fleetplan.solver.model.pinned import counted_by, ordered_in
from fleetplan.solver.model.variables.fleet import Fleet
from fleetplan.v1 import DecisionKind


def keep_pins(model: ModelBuilder, inputs: Inputs, fleet: Fleet) -> None:
    """Each pin's count lies in its range.

    at_least <= the sum of the decisions that match <= at_most                     (units, GPUs or works)
    """
    sites, options = fleet.sites, fleet.power_options
    decisions: dict[int, tuple[Axes, Linear]] = {
        DecisionKind.DECISION_KIND_ORDERS: (fleet.purchases.axes, fleet.purchases.units),
        DecisionKind.DECISION_KIND_BUILDS: (sites.axes, sites.builds.newly_chosen),
        DecisionKind.DECISION_KIND_RENTALS: (fleet.rentals.axes, fleet.rentals.gpus),
        DecisionKind.DECISION_KIND_RETIREMENTS: (fleet.existing.axes, fleet.existing.retired),
        DecisionKind.DECISION_KIND_EXITS: (sites.axes, sites.leaving),
        DecisionKind.DECISION_KIND_POWER_PURCHASES: (options.axes, options.newly_chosen),
    }
    model.oblige("the pins", applies=bool(inputs.problem.pins))
    for index, pin in enumerate(inputs.problem.pins):
        axes, amounts = decisions[pin.decision]
        count = (amounts * counted_by(pin, inputs, axes)).total().reshape(1)
        given = {field.name: value for field, value in pin.ListFields()}
        for field, sign in (("at_least", -1.0), ("at_most", 1.0)):
            if (bound := given.get("exactly", given.get(field))) is not None:
                excess = (count - Linear.constant([bound])) * sign
                model.require(f"pin_{field}", (Axis("pin", [str(index)]),), excess)


def price_changes_of_mind(model: ModelBuilder, inputs: Inputs, fleet: Fleet) -> None:
    """Each GPU more or fewer than an earlier plan intended has a price.

    penalty in o = change_cost_per_gpu * gpus_per_unit * |ordered[q, s, o] - intended[q, s, o]|   (money)
    """
    intentions, bought = inputs.problem.intentions, fleet.purchases
    if not intentions.change_cost_per_gpu:
        return
    covered = np.isin(inputs.now, inputs.calendar.window("", intentions.last_period))
    ordered = bought.units.group(inputs.order_terms.quote, len(inputs.order_terms))  # All in the first stage.
    more = (ordered - Linear.constant(ordered_in(inputs, intentions.orders))) * covered
    dropped = model.positive_part("dropped", bought.axes, -more, bought.lead)
    changed = more + dropped * 2  # The absolute value of `more`.
    model.penalize((changed * (bought.gpus_per_unit * intentions.change_cost_per_gpu)).by_period())


RULES = (keep_pins, price_changes_of_mind)
