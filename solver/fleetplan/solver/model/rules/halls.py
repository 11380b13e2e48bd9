"""What a hall can hold."""

import numpy as np

from fleetplan.solver.arrays import ratio
from fleetplan.solver.inputs.resolve.inputs import Inputs
from fleetplan.solver.model.builder import Model
from fleetplan.solver.model.variables.operations import Operations


def limit_power_and_cooling(model: Model, inputs: Inputs, fleet: Operations) -> None:
    """Units and pods fit the hall's IT power, facility power, air cooling and liquid cooling.

    sum_k load[k, s] * units[k, s, t] <= limit[s, t] * live[s, t]                    (kW)

    where load is power_kw, power_kw * PUE, power_kw * (1 - f) and power_kw * f in turn. The first two are
    divided by 1 - power_headroom_fraction.
    """
    for kw in fleet.halls.kw_limits:
        model.limit(
            f"problem.sites[{{}}].{kw.field}",
            fleet.site_axes,
            fleet.power.load(kw.per_unit / kw.usable.T, kw.per_pod / kw.usable.T),
            kw.limit,
            gate=fleet.running.live,
            title=f"{{subject}}'s {kw.noun}",
            remedy=f"{{subject}} needs {{amount}} kW more {kw.noun}",
        )


def limit_rack_positions(model: Model, inputs: Inputs, fleet: Operations) -> None:
    """Whole racks fit the hall's positions, and two systems share no rack.

    sum_k ceil(units[k, s, t] / units_per_rack[k, s]) + pods' racks <= rack_positions[s, t] * live[s, t]
    """
    halls = fleet.halls
    per_rack = halls.units_per_rack[..., None]
    units = fleet.units * np.isfinite(halls.rack_positions)
    shared = units * ratio((per_rack > 1).astype(float), per_rack, 0.0)
    if not fleet.running.in_fractions:
        shared = model.round_up("racks", fleet.unit_axes, shared, np.inf)
    model.limit(
        "problem.sites[{}].rack_positions",
        fleet.site_axes,
        (shared + units * (per_rack == 1)).sum(0) + (fleet.running.pods * halls.pod_racks).sum(0),
        halls.rack_positions,
        gate=fleet.running.live,
        title="{subject}'s rack positions",
        remedy="{subject} needs {amount} more rack position{s}",
    )
