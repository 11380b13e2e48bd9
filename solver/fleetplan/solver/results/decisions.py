"""Turns a solution's columns into the tables of decisions, and back."""

import numpy as np

from fleetplan.solver.arrays import PERIOD, Floats
from fleetplan.solver.matrix import Role
from fleetplan.solver.model import Formulation
from fleetplan.solver.model.linear import Linear
from fleetplan.solver.model.pinned import installed_in, ordered_in, rented_in
from fleetplan.solver.results.capital import write_capital
from fleetplan.solver.results.service_tables import sized_in, write_placed
from fleetplan.v1 import Plan

_ROUNDING = 1e-12
_SOLVER_NOISE = 1e-6  # GPUs


def decisions_of(formulation: Formulation, x: Floats) -> Plan:
    """A plan that holds a solution's decisions, and the count of replicas in each pool."""
    fleet, plan = formulation.fleet, Plan()
    write_capital(plan, formulation, x)
    _write_runs(plan, formulation, np.rint(fleet.runs.gpus.value(x)), fleet.runs.working.value(x))
    _write_rentals(plan, formulation, np.rint(fleet.rentals.gpus.value(x)))
    _write_replicas(plan, formulation, x)
    write_placed(plan, formulation.fleet, x)
    return plan


def _write_replicas(plan: Plan, formulation: Formulation, x: Floats) -> None:
    """Writes the replicas of each pool, under the name of the pool's first source."""
    inputs, pools = formulation.inputs, formulation.fleet.pools
    replicas = np.rint(formulation.fleet.service.allocated.value(x * (formulation.matrix.role == Role.COUNT)))
    for w, k, pool, b, period in np.argwhere(replicas).tolist():
        site, offer = pools.places[int((pools.of_source == pool).argmax())]
        sized_in(plan, inputs).add(
            period=inputs.periods.labels[period],
            block=inputs.loads.blocks.labels[b],
            workload=inputs.workloads.axis.labels[w],
            system=inputs.systems.axis.labels[k],
            site=site,
            offer=offer,
            replicas=int(replicas[w, k, pool, b, period]),
        )


def replicas_of(formulation: Formulation, decisions: Plan) -> Floats:
    """The column values that stand for the replicas in a plan's allocations."""
    inputs, pools = formulation.inputs, formulation.fleet.pools
    allocated = formulation.fleet.service.allocated
    source_of = {place: source for source, place in enumerate(pools.places)}
    replicas, x = np.zeros(allocated.shape), np.zeros(formulation.model.columns)
    for row in sized_in(decisions, inputs):
        w = inputs.workloads.index[row.workload]
        b = inputs.loads.blocks.labels.index(row.block)
        pool = pools.drawn_by[w, source_of[row.site, row.offer]]
        k = inputs.systems.index[row.system]
        period = inputs.calendar.index(row.period)
        replicas[w, k, pool, b, period] += row.replicas
    allocated.assign(x, replicas)
    if inputs.loads.placed_kinds:
        formulation.fleet.service.replicas.placed.assign(x, _placed_in(formulation, decisions))
    return x


def _placed_in(formulation: Formulation, decisions: Plan) -> Floats:
    """A plan's replicas by [kind, source, block, period]. Kinds that this problem lacks are left out."""
    inputs, replicas = formulation.inputs, formulation.fleet.service.replicas
    workloads, systems = inputs.workloads.axis.labels, inputs.systems.axis.labels
    kind_of = {(workloads[w], systems[k], gpus): kind for kind, (w, k, gpus, *_) in enumerate(replicas.kinds)}
    source_of = {place: source for source, place in enumerate(formulation.fleet.pools.places)}
    placed = np.zeros(replicas.placed.shape)
    for row in decisions.allocations:
        kind = kind_of.get((row.workload, row.system, row.gpus_per_replica))
        if row.replicas and kind is not None:
            b, period = inputs.loads.blocks.labels.index(row.block), inputs.calendar.index(row.period)
            placed[kind, source_of[row.site, row.offer], b, period] += row.replicas
    return placed


def _write_rentals(plan: Plan, formulation: Formulation, rented: Floats) -> None:
    inputs, rentals = formulation.inputs, formulation.fleet.rentals
    label = inputs.calendar.label
    prices = inputs.offers.series("price_per_gpu_hour")
    released = np.zeros(prices.shape)  # The GPU-hours that the plan's runs give back early.
    for step in plan.runs:
        if step.HasField("hours"):
            cell = inputs.offers.index[step.offer], inputs.calendar.index(step.period)
            released[cell] += step.gpus * (inputs.hours - step.hours)
    for period, c, b in np.argwhere(np.moveaxis(rented, PERIOD, 0)).tolist():
        offer = inputs.offers.rows[c]
        term = int(rentals.term[c, 0, 0])
        gpus = int(rented[c, b, period])
        unbilled = released[c, period] * rentals.share[c, b, 0]
        cost = gpus * prices[c, period] * inputs.hours * rentals.share[c, b, 0] * term
        cost -= unbilled * prices[c, period]
        plan.rentals.add(
            offer=offer.id,
            start_period=label(period),
            block=inputs.loads.blocks.labels[b] if offer.hourly else "",
            gpus=gpus,
            system=offer.system,
            last_period=label(period + term - 1),
            price_per_gpu_hour=prices[c, period],
            cost=round(cost, 2),
            prepayment=round(cost * offer.prepaid_fraction, 2),
            released_gpu_hours=unbilled,
        )


def _write_runs(plan: Plan, formulation: Formulation, gpus: Floats, working: Floats) -> None:
    """Writes each run until it is done. Idle GPUs cost a solver nothing, so it may have given too many."""
    inputs, runs = formulation.inputs, formulation.fleet.runs
    done = np.zeros(len(gpus))
    for r, k, source, period in np.argwhere(gpus).tolist():
        pace, replica = runs.pace[r, k, source, period], runs.replica[r, k, 0, 0]
        held = int(gpus[r, k, source, period])
        hours = None
        in_lots = held - held % runs.lot[source, 0] if runs.hourly[source, 0] else 0  # These can be released.
        enough = in_lots + max(1 - _ROUNDING - done[r], 0) / pace
        held = int(min(held, np.ceil(enough / replica) * replica))
        if held > 0:
            worked: float = held
            if runs.hourly[source, 0]:
                needed = max(1 - done[r], 0) / pace
                worked = _worked(working[r, k, source, period], held - in_lots, min(needed, held))
                hours = worked / held * inputs.hours
            done[r] += worked * pace
            site, offer = formulation.fleet.pools.places[source]
            plan.runs.add(
                workload=runs.axes[0].labels[r],
                period=inputs.periods.labels[period],
                system=inputs.systems.axis.labels[k],
                site=site,
                offer=offer,
                gpus=held,
                progress=min(done[r], 1),
                hours=hours,
            )


def _worked(solved: float, least: float, most: float) -> float:
    """The mean GPUs at work on an hourly offer, kept to their range and without a solver's noise."""
    if solved > most - _SOLVER_NOISE:
        return max(most, least)
    return solved if solved > least + _SOLVER_NOISE else least


def columns_of(formulation: Formulation, decisions: Plan) -> Floats:
    """The column values that stand for these decisions. Allocations are left at 0."""
    inputs, fleet = formulation.inputs, formulation.fleet
    period = inputs.calendar.index
    x = np.zeros(formulation.model.columns)
    fleet.purchases.units.assign(x, ordered_in(inputs, decisions.orders))
    fleet.rentals.gpus.assign(x, rented_in(inputs, decisions.rentals))
    fleet.pods.bought.assign(x, installed_in(inputs, decisions.equipment_orders))

    def switch_on(binaries: Linear, starts: list[tuple[int, str]]) -> None:
        """Sets each row's binaries to 1 from its period onwards."""
        values = np.zeros(binaries.shape)
        for row, label in starts:
            values[row, period(label) :] = 1
        binaries.assign(x, values)

    sites, options = inputs.sites.index, inputs.power_options.index
    purchases = [(options[row.power_option], row.start_period) for row in decisions.power_purchases]
    switch_on(fleet.sites.builds.columns, [(sites[row.site], row.start_period) for row in decisions.builds])
    switch_on(fleet.power_options.columns, purchases)
    switch_on(fleet.sites.exited, [(sites[row.site], row.period) for row in decisions.exits])

    changed = np.zeros(fleet.signed.changed.shape)
    for change in decisions.order_changes:
        deferral = 0 if change.cancelled else change.deferral_months // inputs.months
        changed[inputs.signed_orders.index[change.signed_order], deferral] = change.cancelled or deferral > 0
    fleet.signed.changed.assign(x, changed)
    retired = np.zeros(fleet.existing.retired.shape)
    for row in decisions.retirements:
        retired[fleet.existing.table.index[row.existing], period(row.period)] += row.units
    fleet.existing.retired.assign(x, retired)
    _assign_runs(formulation, decisions, x)
    formulation.model.complete(x)
    return x


def _assign_runs(formulation: Formulation, decisions: Plan, x: Floats) -> None:
    inputs, runs = formulation.inputs, formulation.fleet.runs
    gpus, working, placed = (np.zeros(part.shape) for part in (runs.gpus, runs.by_the_hour, runs.placed))
    for step in decisions.runs:
        r = runs.axes[0].labels.index(step.workload)
        k = inputs.systems.index[step.system]
        source = formulation.fleet.pools.places.index((step.site, step.offer))
        period = inputs.calendar.index(step.period)
        share = step.hours / inputs.hours if step.HasField("hours") else 1
        gpus[r, k, source, period] += step.gpus
        working[r, k, source, period] += step.gpus * share
        placed[r, k, source] = 1
    runs.gpus.assign(x, gpus)
    runs.by_the_hour.assign(x, working)
    runs.placed.assign(x, placed)
    runs.whole_lots.assign(x, gpus // runs.lot)
