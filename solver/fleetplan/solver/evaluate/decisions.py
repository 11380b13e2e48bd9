"""Turns a solution's columns into orders, builds, rentals and runs, and back."""

import numpy as np

from fleetplan.solver.arrays import Floats, cents
from fleetplan.solver.formulate import Formulation
from fleetplan.solver.matrix import Role
from fleetplan.v1 import Plan

_ROUNDING = 1e-12


def decisions_of(formulation: Formulation, x: Floats) -> Plan:
    """A plan that holds its decisions, and the count of replicas in each pool."""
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
    _write_rentals(plan, formulation, np.rint(fleet.rented.value(x)))
    _write_runs(plan, formulation, np.rint(fleet.runs.gpus.value(x)))
    _write_replicas(plan, formulation, x)
    return plan


def _write_replicas(plan: Plan, formulation: Formulation, x: Floats) -> None:
    """A pool goes by its first source."""
    inputs, pools = formulation.inputs, formulation.fleet.pools
    replicas = np.rint(formulation.fleet.service.allocated.value(x * (formulation.matrix.role == Role.COUNT)))
    for w, k, pool, b, period in np.argwhere(replicas).tolist():
        site, offer = pools.places[int((pools.of_source == pool).argmax())]
        plan.allocations.add(
            period=inputs.periods.labels[period],
            block=inputs.loads.blocks.labels[b],
            workload=inputs.workloads.axis.labels[w],
            system=inputs.systems.axis.labels[k],
            site=site,
            offer=offer,
            replicas=int(replicas[w, k, pool, b, period]),
        )


def replicas_of(formulation: Formulation, decisions: Plan) -> Floats:
    """The columns that stand for the replicas in its allocations."""
    inputs, pools, allocated = (
        formulation.inputs,
        formulation.fleet.pools,
        formulation.fleet.service.allocated,
    )
    source_of = {place: source for source, place in enumerate(pools.places)}
    replicas, x = np.zeros(allocated.shape), np.zeros(formulation.model.columns)
    for row in decisions.allocations:
        w, b = inputs.workloads.index[row.workload], inputs.loads.blocks.labels.index(row.block)
        pool = pools.drawn_by[w, source_of[row.site, row.offer]]
        replicas[w, inputs.systems.index[row.system], pool, b, inputs.calendar.index(row.period)] += (
            row.replicas
        )
    allocated.assign(x, replicas)
    return x


def _write_rentals(plan: Plan, formulation: Formulation, rented: Floats) -> None:
    inputs, fleet = formulation.inputs, formulation.fleet
    label, prices = inputs.calendar.label, inputs.offers.series("price_per_gpu_hour")
    for period, c, b in np.argwhere(rented.transpose(2, 0, 1)).tolist():
        offer, term, gpus = inputs.offers.rows[c], int(fleet.term[c, 0, 0]), int(rented[c, b, period])
        plan.rentals.add(
            offer=offer.id,
            start_period=label(period),
            block=inputs.loads.blocks.labels[b] if offer.hourly else "",
            gpus=gpus,
            system=offer.system,
            last_period=label(period + term - 1),
            price_per_gpu_hour=prices[c, period],
            cost=round(gpus * prices[c, period] * inputs.hours * fleet.rented_share[c, b, 0] * term, 2),
        )


def _write_runs(plan: Plan, formulation: Formulation, gpus: Floats) -> None:
    """Idle GPUs cost a solver nothing, so it may give a run too many. Here a run stops once it is done."""
    inputs, runs = formulation.inputs, formulation.fleet.runs
    done = np.zeros(len(gpus))
    for r, k, source, period in np.argwhere(gpus).tolist():
        pace, replica = runs.pace[r, k, 0, period], runs.replica[r, k, 0, 0]
        enough = np.ceil((1 - _ROUNDING - done[r]) / (pace * replica)) * replica
        if (held := int(min(gpus[r, k, source, period], enough))) > 0:
            done[r] += held * pace
            site, offer = formulation.fleet.pools.places[source]
            plan.runs.add(
                workload=runs.axes[0].labels[r],
                period=inputs.periods.labels[period],
                system=inputs.systems.axis.labels[k],
                site=site,
                offer=offer,
                gpus=held,
                progress=min(done[r], 1),
            )


def columns_of(formulation: Formulation, decisions: Plan) -> Floats:
    """The columns that stand for these decisions. Allocations are left at 0."""
    inputs, fleet = formulation.inputs, formulation.fleet
    period, site = inputs.calendar.index, inputs.sites.index
    runs, blocks = fleet.runs, inputs.loads.blocks.labels
    parts = (fleet.purchases.units, fleet.built, fleet.rented, runs.gpus, runs.placed)
    ordered, built, rented, training, placed = values = [np.zeros(part.shape) for part in parts]
    for order in decisions.orders:
        ordered[inputs.systems.index[order.system], site[order.site], period(order.order_period)] += (
            order.units
        )
    for build in decisions.builds:
        built[site[build.site], period(build.ready_period) :] = 1
    for rental in decisions.rentals:
        block = blocks.index(rental.block) if rental.block else 0
        rented[inputs.offers.index[rental.offer], block, period(rental.start_period)] += rental.gpus
    for step in decisions.runs:
        r, k = runs.axes[0].labels.index(step.workload), inputs.systems.index[step.system]
        source = fleet.pools.places.index((step.site, step.offer))
        training[r, k, source, period(step.period)] += step.gpus
        placed[r, k, source] = 1
    x = np.zeros(formulation.model.columns)
    for part, value in zip(parts, values, strict=True):
        part.assign(x, value)
    formulation.model.complete(x)
    return x
