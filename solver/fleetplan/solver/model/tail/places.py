"""The rule that the tail does not count on scrapping units early to make room for better ones."""

import numpy as np

from fleetplan.solver.arrays import PERIOD, ROW, SITE, SYSTEM, Bools, Ints, ratio
from fleetplan.solver.inputs.resolve.tail import TailInputs
from fleetplan.solver.model.builder import ModelBuilder
from fleetplan.solver.model.linear import Linear
from fleetplan.solver.model.tail.fleet import TailFleet


def keep_places(model: ModelBuilder, inputs: TailInputs, fleet: TailFleet) -> Ints:
    """A unit that is switched off keeps its power, cooling and rack, as it would inside the horizon.

    sum_k load[k, s] * (settled + fresh)[k, s, j] + the pods' load <= limit[s, T - 1]   (kW, or racks)

    The settled units fit in the horizon's last period, so these rows rule out only a plan that has already
    broken a limit. It returns the rows, so that they can be lifted for such a plan.
    """
    if not fleet.left.has_caps:
        return np.zeros(0, dtype=np.int64)
    capacity, sites = fleet.capacity, fleet.horizon.sites
    fresh = fleet.fresh_by_system
    units = fresh + _by_standing_site(fleet, fleet.settled)
    most_settled = model.most(sites.of_family(fleet.settled))[:, sites.family]
    contested = fresh.varies().any(axis=SYSTEM) & (most_settled > 0).any(axis=SYSTEM)

    loads = [
        (kw.field, kw.per_unit / kw.usable.T, kw.per_pod / kw.usable.T, kw.limit) for kw in capacity.kw_limits
    ]
    racks_per_unit = ratio(np.ones(1), capacity.units_per_rack, 0.0)
    loads.append(("rack_positions", racks_per_unit, capacity.pod_racks[..., 0], capacity.rack_positions))
    rows = []
    for field, per_unit, per_pod, allowed in loads:
        used = (units * per_unit[..., None]).sum(ROW) + (fleet.running.pods * per_pod[..., None]).sum(ROW)
        block = model.limit(
            f"problem.sites[{{}}].{field}",
            fleet.site_axes,
            used * contested,
            allowed,
            name=f"places_{field}",
            title="{subject}'s room",
            remedy="",
            bottleneck=None,
        )
        rows.append(block.positions)
    return np.concatenate(rows)


def _by_standing_site(fleet: TailFleet, units: Linear) -> Linear:
    """Units by the site that they were got for, counted where they stand when the horizon ends.

    That is the same site or its retrofit. A site that is not running then gets 0 or less.
    """
    sites, held = fleet.horizon.sites, fleet.horizon.held_units
    of_family = sites.of_family(held.assigned).take(sites.family, axis=SITE)
    is_last = fleet.horizon.inputs.now == fleet.steps.first - 1
    elsewhere: Linear = ((of_family - held.running) * is_last).sum(PERIOD)
    elsewhere = elsewhere.repeat(len(fleet.steps), axis=PERIOD)
    may_move: Bools = (sites.is_unsteady | (sites.replaces >= 0))[:, None]
    return sites.of_family(units).take(sites.family, axis=SITE) - elsewhere * may_move
