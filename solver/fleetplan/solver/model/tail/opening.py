"""The opening value: what is owned at the start, at today's price for the life that it has left.

It is the same for every plan. Without it, a fleet that is already paid for would make costs negative.
"""

import numpy as np

from fleetplan.solver.arrays import ROW, Axis, Floats, Ints, ratio
from fleetplan.solver.inputs.resolve.inputs import Inputs
from fleetplan.solver.model import categories
from fleetplan.solver.model.booking import milestones
from fleetplan.solver.model.builder import ModelBuilder
from fleetplan.solver.model.linear import Linear
from fleetplan.solver.model.variables.fleet import Fleet
from fleetplan.solver.model.variables.works import CapitalWorks


def charge_opening_value(model: ModelBuilder, inputs: Inputs, fleet: Fleet) -> float:
    """Charge the value of all that is there at the start, and give the total."""
    total = 0.0
    for memo, axis, values in opening_values(inputs, fleet):
        amounts = Linear.constant(values[:, None])
        model.spend(categories.OPENING_VALUE, (axis, inputs.period_axis(1)), amounts, memo)
        total += values.sum()
    return total


def opening_values(inputs: Inputs, fleet: Fleet) -> tuple[tuple[str, Axis, Floats], ...]:
    """Each kind of thing that is there at the start: its memo in the ledger, its rows, and their values."""
    return (
        ("existing", fleet.existing.axes[ROW], _existing(inputs, fleet)),
        ("units", fleet.signed.axes[ROW], _signed_orders(inputs, fleet)),
        ("prepayment", inputs.signed_rentals.naming("offer"), _prepaid_rentals(inputs, fleet)),
        ("build", inputs.sites.axis, _started(inputs, fleet.sites.builds)),
        ("power", inputs.power_options.axis, _started(inputs, fleet.power_options)),
        ("pods", *_installed_pods(inputs, fleet)),
    )


def _price_today(inputs: Inputs, system: Ints, otherwise: Floats) -> Floats:
    """The lowest price at which each system can be ordered in the first period, or else its own."""
    quotes = inputs.quotes
    valid = (quotes.period("valid_from") <= 0) & (quotes.period("valid_until") >= 0)
    lowest = np.full(len(inputs.systems), np.inf)
    np.minimum.at(lowest, quotes.system[valid], quotes.series("unit_price", np.inf)[valid, 0])
    price = np.where(np.isinf(lowest), inputs.systems.series("unit_price", np.inf)[:, 0], lowest)[system]
    return np.where(np.isinf(price), otherwise, price)


def _share_left(inputs: Inputs, life: Ints, first: Ints, end: Ints) -> Floats:
    """What service from `first` up to `end` is worth today, as a share of a whole life."""
    start = np.maximum(first, 0)
    return np.asarray(inputs.share_left(life, end - start) * inputs.discount(start))


def _existing(inputs: Inputs, fleet: Fleet) -> Floats:
    existing, rows = fleet.existing, fleet.existing.table
    life = inputs.service_life(inputs.systems)[existing.system]
    first, end = existing.first[:, 0], existing.last[:, 0] + 1
    price = _price_today(inputs, existing.system, rows.number("unit_cost"))
    in_use = price * _share_left(inputs, life, first, end)
    sold = (rows.series("resale_value")[:, 0] - rows.number("removal_cost")) * (end >= 0)
    return np.asarray(existing.count[:, 0] * np.maximum(in_use, sold))


def _signed_orders(inputs: Inputs, fleet: Fleet) -> Floats:
    """The value of the share of each signed order that is paid for. The rest is in the ledger."""
    signed, orders = fleet.signed, inputs.signed_orders
    price = orders.number("unit_price")
    life = signed.life[:, 0]
    first = signed.delivery[:, 0]
    paid_for = np.minimum(ratio(orders.number("paid"), price, 0.0), signed.units[:, 0])
    when_new = paid_for * _price_today(inputs, signed.system, price)
    return when_new * _share_left(inputs, life, first, first + life)


def _prepaid_rentals(inputs: Inputs, fleet: Fleet) -> Floats:
    rentals = fleet.rentals
    start, end = rentals.signed_start[:, 0], (rentals.signed_start + rentals.signed_term)[:, 0]
    periods = np.array([inputs.discount(np.arange(count)).sum() for count in end.tolist()])
    prepaid = rentals.signed_bill.fixed_part()[:, 0] * inputs.signed_rentals.number("prepaid_fraction")
    return np.asarray(prepaid * periods * (start < 0))


def _started(inputs: Inputs, works: CapitalWorks) -> Floats:
    """What was paid before the horizon for works that had started by then."""
    terms, ready = works.terms, (works.due + works.delay)[:, 0]
    start, paid = terms.period("started"), np.ones(len(terms))
    for share, when in milestones(inputs, [row.payments for row in terms.rows], start, ready):
        paid -= share * (when >= 0)
    life = inputs.service_life(terms)
    left = inputs.share_left(life, life + np.minimum(ready, 0))
    return np.asarray(terms.number("cost") * paid * left * (start < 0))


def _installed_pods(inputs: Inputs, fleet: Fleet) -> tuple[Axis, Floats]:
    pods, equipment = fleet.pods, inputs.equipment
    e, s, count, end = np.array(pods.installed, dtype=np.int64).reshape(-1, 4).T
    ids = [
        {"equipment": equipment.rows[kind].id, "site": inputs.sites.rows[site].id}
        for kind, site in zip(e, s, strict=True)
    ]
    value = count * equipment.number("cost")[e] * inputs.share_left(pods.life[e, 0, 0], end)
    return Axis("pods", [row["equipment"] for row in ids], ids), value
