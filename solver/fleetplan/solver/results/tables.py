"""Writes a plan's tables of hardware: where it stands, how full the sites are, and how busy it is."""

from typing import Any

import numpy as np

from fleetplan.solver.arrays import (
    BLOCK,
    OFFER,
    ON_SYSTEM,
    PERIOD,
    POOL,
    ROW,
    SITE,
    SOURCE,
    SYSTEM,
    WORKLOAD,
    Floats,
    Ints,
    ratio,
    tidy,
)
from fleetplan.solver.model import Formulation
from fleetplan.solver.results.allocate import AllocatedSolution
from fleetplan.v1 import Plan


def write_tables(plan: Plan, formulation: Formulation, allocation: AllocatedSolution) -> None:
    units = np.rint(formulation.fleet.units.value(allocation.x))
    _write_placements(plan, formulation, units)
    pods = np.rint(formulation.fleet.held_pods.running.value(allocation.x))
    _write_site_usage(plan, formulation, units, pods, formulation.fleet.sites.live.value(allocation.x))
    _write_periods(plan, formulation, allocation.x, units, pods)


def _write_placements(plan: Plan, formulation: Formulation, units: Floats) -> None:
    inputs, capacity = formulation.inputs, formulation.fleet.capacity
    racks = capacity.racks(units)
    it_kw, facility_kw = (tidy(units * kw[..., None]) for kw in (capacity.it_kw, capacity.facility_kw))
    for period, s, k in np.argwhere(units.T).tolist():
        plan.placements.add(
            period=inputs.periods.labels[period],
            site=inputs.sites.axis.labels[s],
            system=inputs.systems.axis.labels[k],
            units=int(units[k, s, period]),
            racks=int(racks[k, s, period]),
            gpus=int(units[k, s, period] * inputs.gpus_per_unit[k]),
            it_kw=it_kw[k, s, period],
            facility_kw=facility_kw[k, s, period],
        )


def _next_systems(formulation: Formulation, units: Floats) -> Ints:
    """The system by which to judge each site's room in each period, or -1 if none can stand there."""
    inputs, capacity = formulation.inputs, formulation.fleet.capacity
    stands, power = capacity.units_per_rack > 0, capacity.it_kw
    stands_and_sells = stands & inputs.for_sale[:, None]
    candidates = np.where(stands_and_sells.any(axis=SYSTEM), stands_and_sells, stands)
    least_power = np.where(candidates, power, np.inf).argmin(axis=SYSTEM)
    smallest = np.where(candidates.any(axis=SYSTEM), least_power, -1)
    arrived = np.diff(units - inputs.existing_units, axis=PERIOD, prepend=0) > 0
    chosen = np.empty(units.shape[1:], dtype=np.int64)
    latest = np.full(len(smallest), -1)
    for period in range(inputs.horizon):
        new, held = arrived[..., period], units[..., period] > 0
        latest = np.where(new.any(axis=SYSTEM), (new * power).argmax(axis=SYSTEM), latest)
        standing = np.where(held.any(axis=SYSTEM), (held * power).argmax(axis=SYSTEM), smallest)
        chosen[:, period] = np.where(latest >= 0, latest, standing)
    return chosen


def _write_site_usage(
    plan: Plan, formulation: Formulation, units: Floats, pods: Floats, is_open: Floats
) -> None:
    inputs, capacity = formulation.inputs, formulation.fleet.capacity
    figures: dict[str, Any] = {}
    for kw in capacity.kw_limits:
        name, used = kw.field.replace("_power", ""), kw.taken(units, pods)
        figures |= {name: tidy(used).tolist(), f"{name}_free": tidy(kw.limit * kw.usable - used).tolist()}
        if name == "facility_kw":
            figures["headroom_kw"] = tidy(used / kw.usable - used).tolist()
    racks, room = capacity.all_racks(units, pods), capacity.room(units, pods)
    next_system = _next_systems(formulation, units)
    for period, s in np.argwhere(is_open.T > 0.5).tolist():
        row = plan.site_usage.add(
            period=inputs.periods.labels[period],
            site=inputs.sites.axis.labels[s],
            racks=int(racks[s, period]),
            **{name: values[s][period] for name, values in figures.items() if values[s][period] < np.inf},
        )
        if capacity.rack_positions[s, period] < np.inf:
            row.racks_free = int(capacity.rack_positions[s, period]) - row.racks
        if (k := next_system[s, period]) >= 0:
            more = {field: counts[k, s, period] for field, counts in room.items()}
            row.next_system = inputs.systems.axis.labels[k]
            row.room_units = int(min(*more.values(), 2**31 - 1))
            row.binding_limits.extend(field for field, count in more.items() if count < 1)


def _write_periods(plan: Plan, formulation: Formulation, x: Floats, units: Floats, pods: Floats) -> None:
    inputs, fleet = formulation.inputs, formulation.fleet
    service, share = fleet.service, inputs.loads.share
    owned = (units * inputs.gpus_per_unit[:, None, None]).sum(axis=(SYSTEM, SITE))
    by_block = fleet.rentals.hourly & inputs.loads.day_is_cut
    running = np.rint(fleet.rentals.running.value(x))
    rented = (running * ~by_block)[:, 0].sum(axis=OFFER)
    hourly = (running * by_block * share).sum(axis=(OFFER, BLOCK))
    in_hourly_runs = np.rint((fleet.runs.gpus * fleet.runs.hourly).by_period().value(x))
    if inputs.loads.day_is_cut:
        hourly -= in_hourly_runs
    else:
        rented -= in_hourly_runs
    hourly += fleet.runs.by_the_hour.by_period().value(x)
    serving = service.gpus.sum(ON_SYSTEM, POOL).value(x) * share
    filled = np.minimum(1, ratio(service.kept(service.demand).value(x), service.capacity.value(x), 0.0))
    training = fleet.runs.working.by_period().value(x)
    in_replicas = (service.replicas.gpus.sum(ROW, SOURCE).value(x) * share).sum(axis=BLOCK)
    allocated = np.maximum(serving.sum(axis=(WORKLOAD, BLOCK)), in_replicas) + training
    busy = (serving * filled).sum(axis=(WORKLOAD, BLOCK)) + training
    spare, everything = owned * inputs.problem.policy.spare_fraction, owned + rented + hourly
    buffer, surplus = allocated - busy, everything - spare - allocated
    figures = {
        "busy_gpus": tidy(busy),
        "buffer_gpus": tidy(buffer),
        "spare_gpus": tidy(spare),
        "surplus_gpus": np.where(np.abs(surplus) < 5e-7, 0.0, tidy(surplus)),
        "utilization": tidy(ratio(busy, everything, 0.0)),
        "hourly_gpus": tidy(hourly),
        "it_kw": tidy(fleet.capacity.kw_limits[0].taken(units, pods).sum(axis=SITE)),
    }
    racks = fleet.capacity.all_racks(units, pods).sum(axis=SITE)
    waiting = np.rint((fleet.held_units.waiting * inputs.gpus_per_unit[:, None, None]).by_period().value(x))
    for period, label in enumerate(inputs.periods.labels):
        plan.periods.add(
            period=label,
            owned_gpus=int(owned[period]),
            rented_gpus=int(rented[period]),
            waiting_gpus=int(waiting[period]),
            racks=int(racks[period]),
            **{name: values[period] for name, values in figures.items()},
        )
