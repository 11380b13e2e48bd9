"""What a site can hold."""

from collections import defaultdict
from collections.abc import Iterator
from functools import partial

import numpy as np

from fleetplan.schema.words import listing
from fleetplan.solver.arrays import ROW, SYSTEM, ratio
from fleetplan.solver.inputs.resolve.inputs import Inputs
from fleetplan.solver.model.builder import ModelBuilder
from fleetplan.solver.model.limits import MEGAWATT, Binding, Limit, LimitKind
from fleetplan.solver.model.variables.operations import Operations
from fleetplan.v1 import Plan


def limit_power_and_cooling(model: ModelBuilder, inputs: Inputs, fleet: Operations) -> None:
    """Units and pods fit the site's IT power, facility power, air cooling and liquid cooling.

    sum_k load[k, s] * units[k, s, t] <= limit[s, t] * live[s, t]                    (kW)

    where load is power_kw, power_kw * PUE, power_kw * (1 - f) and power_kw * f in turn. The first two are
    divided by 1 - power_headroom_fraction.
    """
    for kw in fleet.capacity.kw_limits:
        model.limit(
            f"problem.sites[{{}}].{kw.field}",
            fleet.site_axes,
            fleet.power.load(kw.per_unit / kw.usable.T, kw.per_pod / kw.usable.T),
            kw.limit,
            when=fleet.running.live,
            title=f"{{subject}}'s {kw.noun}",
            remedy=f"{{subject}} needs {{amount}} kW more {kw.noun}",
            bottleneck=None,  # `_full_sites` names all that a site lacks in one sentence.
            kind=LimitKind.FACILITY,
            step=MEGAWATT,
        )
    model.may_waive(
        "problem.sites[{}].power_headroom_fraction", "{subject}'s headroom", "hold no headroom in {subject}"
    )


def limit_rack_positions(model: ModelBuilder, inputs: Inputs, fleet: Operations) -> None:
    """Whole racks fit the site's positions, and two systems share no rack.

    sum_k ceil(units[k, s, t] / units_per_rack[k, s]) + pods' racks <= rack_positions[s, t] * live[s, t]
    (racks)
    """
    capacity = fleet.capacity
    per_rack = capacity.units_per_rack[..., None]
    units = fleet.units * np.isfinite(capacity.rack_positions)
    shared = units * ratio((per_rack > 1).astype(float), per_rack, 0.0)
    if not fleet.running.in_fractions:
        shared = model.round_up("racks", fleet.unit_axes, shared, np.inf)
    unit_racks = (shared + units * (per_rack == 1)).sum(SYSTEM)
    model.limit(
        "problem.sites[{}].rack_positions",
        fleet.site_axes,
        unit_racks + (fleet.running.pods * capacity.pod_racks).sum(ROW),
        capacity.rack_positions,
        when=fleet.running.live,
        title="{subject}'s rack positions",
        remedy="{subject} needs {amount} more rack position{s}",
        bottleneck=partial(_full_sites, fleet),
        kind=LimitKind.FACILITY,
    )


def _full_sites(fleet: Operations, limit: Limit, plan: Plan) -> Iterator[Binding]:
    """The sites that lack the power, cooling or rack positions for one more unit."""
    inputs = fleet.inputs
    nouns = {kw.field: kw.noun for kw in fleet.capacity.kw_limits} | {"rack_positions": "rack positions"}
    full = defaultdict(list)
    for row in plan.site_usage:
        if row.binding_limits:
            period = inputs.calendar.index(row.period)
            full[row.site, tuple(row.binding_limits), row.next_system].append(period)
    for (site, fields, system), periods in full.items():
        lacks = listing([nouns[field] for field in fields])
        description = f"{site} lacks the {lacks} for one more {system} in {inputs.calendar.span(periods)}."
        yield Binding(f"problem.sites[{inputs.sites.index[site]}].{fields[0]}", site, periods, description)


RULES = (limit_power_and_cooling, limit_rack_positions)
