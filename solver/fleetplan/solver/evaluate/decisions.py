"""Turns a solution's columns into orders, builds and rentals, and back."""

import numpy as np

from fleetplan.solver.arrays import Floats, cents
from fleetplan.solver.formulate import Formulation
from fleetplan.v1 import Plan


def decisions_of(formulation: Formulation, x: Floats) -> Plan:
    """A plan that holds its decisions and nothing else."""
    inputs, fleet = formulation.inputs, formulation.fleet
    label, plan = inputs.calendar.label, Plan()
    ordered = np.rint(fleet.purchases.units.value(x))
    for period, k, s in np.argwhere(ordered.transpose(2, 0, 1)).tolist():
        system, units = inputs.systems.rows[k], int(ordered[k, s, period])
        price = float(fleet.purchases.price[k, 0, period])
        deposit, balance = cents(
            units * price * np.array([system.deposit_fraction, 1 - system.deposit_fraction])
        )
        plan.orders.add(
            system=system.id,
            site=inputs.sites.rows[s].id,
            order_period=label(period),
            delivery_period=label(int(fleet.purchases.delivery[k, 0, period])),
            units=units,
            gpus=units * system.gpus_per_unit,
            unit_price=price,
            capex=round(deposit + balance, 2),
            deposit=deposit,
            it_kw=round(units * system.power_kw, 9),
        )
    openings = np.argwhere(fleet.opening.value(x) > 0.5).tolist()
    for start, s, ready in sorted(
        (ready - int(fleet.halls.build_lead[s]), s, ready) for s, ready in openings
    ):
        site = inputs.sites.rows[s]
        plan.builds.add(
            site=site.id, start_period=label(start), ready_period=label(ready), cost=round(site.build.cost, 2)
        )
    rented, prices = np.rint(fleet.rented.value(x)), inputs.offers.series("price_per_gpu_hour")
    for period, c in np.argwhere(rented.T).tolist():
        offer, term = inputs.offers.rows[c], int(fleet.term[c, 0])
        plan.rentals.add(
            offer=offer.id,
            start_period=label(period),
            gpus=int(rented[c, period]),
            system=offer.system,
            last_period=label(period + term - 1),
            price_per_gpu_hour=prices[c, period],
            cost=round(rented[c, period] * prices[c, period] * inputs.hours * term, 2),
        )
    return plan


def columns_of(formulation: Formulation, decisions: Plan) -> Floats:
    """The columns that stand for these decisions. Allocations are left at 0."""
    inputs, fleet = formulation.inputs, formulation.fleet
    period, site = inputs.calendar.index, inputs.sites.index
    ordered, built, rented = (
        np.zeros(part.shape) for part in (fleet.purchases.units, fleet.built, fleet.rented)
    )
    for order in decisions.orders:
        ordered[inputs.systems.index[order.system], site[order.site], period(order.order_period)] += (
            order.units
        )
    for build in decisions.builds:
        built[site[build.site], period(build.ready_period) :] = 1
    for rental in decisions.rentals:
        rented[inputs.offers.index[rental.offer], period(rental.start_period)] += rental.gpus
    x = np.zeros(formulation.model.columns)
    fleet.purchases.units.assign(x, ordered)
    fleet.built.assign(x, built)
    fleet.rented.assign(x, rented)
    formulation.model.complete(x)
    return x
