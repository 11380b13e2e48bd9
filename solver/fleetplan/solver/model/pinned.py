"""Reads decisions that a user or an earlier plan gives, and finds those that a pin counts."""

from collections.abc import Iterable

import numpy as np

from fleetplan.solver.arrays import Bools, Floats
from fleetplan.solver.inputs.resolve.inputs import Inputs
from fleetplan.solver.model.parts import Axes, shape_of
from fleetplan.v1 import DecisionKind, EquipmentOrder, IntendedOrder, Order, Pin, Rental


def ordered_in(inputs: Inputs, orders: Iterable[Order | IntendedOrder]) -> Floats:
    """The units of these orders by [terms, site, order period], less any that no terms can give."""
    units = np.zeros((len(inputs.order_terms), len(inputs.sites), inputs.horizon))
    for order in orders:
        staged = order.staged_months if isinstance(order, Order) else 0
        terms = inputs.order_terms.position.get((order.system, order.quote, staged))
        if terms is not None and 0 <= (period := inputs.calendar.index(order.order_period)) < inputs.horizon:
            units[terms, inputs.sites.index[order.site], period] += order.units
    return units


def rented_in(inputs: Inputs, rentals: Iterable[Rental]) -> Floats:
    """The GPUs of these rentals by [offer, block, start period]."""
    blocks = inputs.loads.blocks.labels
    gpus = np.zeros((len(inputs.offers), len(blocks), inputs.horizon))
    for rental in rentals:
        block = blocks.index(rental.block) if rental.block else 0
        period = inputs.calendar.index(rental.start_period)
        gpus[inputs.offers.index[rental.offer], block, period] += rental.gpus
    return gpus


def installed_in(inputs: Inputs, orders: Iterable[EquipmentOrder]) -> Floats:
    """The pods of these orders by [equipment, site, period]."""
    pods = np.zeros((len(inputs.equipment), len(inputs.sites), inputs.horizon))
    for order in orders:
        where = inputs.equipment.index[order.equipment], inputs.sites.index[order.site]
        pods[*where, inputs.calendar.index(order.period)] += order.pods
    return pods


def counted_by(pin: Pin, inputs: Inputs, axes: Axes) -> Bools:
    """The cells that match a pin. The last axis is the period in which each is decided."""
    window = inputs.calendar.window(pin.first_period, pin.last_period)
    cells = (inputs.now >= window.start) & (inputs.now < window.stop)
    for place, axis in enumerate(axes[:-1]):
        matches = [
            all(getattr(pin, field, "") in ("", name) for field, name in axis.ids(position).items())
            for position in range(len(axis.labels))
        ]
        cells = cells & np.expand_dims(np.array(matches, dtype=bool), tuple(range(1, len(axes) - place)))
    return np.asarray(cells)


def least_pinned(inputs: Inputs, kind: DecisionKind.ValueType, axes: Axes) -> Floats:
    """The largest count that any pin asks of each cell, together with the others that it matches."""
    least = np.zeros(shape_of(axes))
    for pin in inputs.problem.pins:
        if pin.decision == kind and (count := max(pin.exactly, pin.at_least)):
            least = np.maximum(least, count * counted_by(pin, inputs, axes))
    return least
