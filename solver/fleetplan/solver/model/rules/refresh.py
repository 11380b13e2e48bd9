"""Retiring old units, and retrofitting old sites. r is a row of the existing fleet here."""

import numpy as np

from fleetplan.solver.arrays import PERIOD, ROW
from fleetplan.solver.inputs.resolve.inputs import Inputs
from fleetplan.solver.model import categories
from fleetplan.solver.model.assets import Asset
from fleetplan.solver.model.builder import ModelBuilder
from fleetplan.solver.model.linear import Linear
from fleetplan.solver.model.variables.fleet import Fleet


def retire_what_exists(model: ModelBuilder, inputs: Inputs, fleet: Fleet) -> None:
    """A unit is retired once.

    sum_t retired[r, t] <= units[r]                                                  (units)
    """
    existing = fleet.existing
    excess = existing.retired.sum(PERIOD) - Linear.constant(existing.count[:, 0])
    model.require("retired_once", existing.axes[:1], excess)
    model.oblige("the existing fleet", applies=bool(inputs.problem.existing_fleet))
    model.may_waive(
        "problem.existing_fleet[{}].may_retire",
        "the {row.system} in {row.site}",
        "let the {row.system} in {row.site} retire early",
        to=1,
        where=(existing.count > 0) & ~existing.may_retire,
    )


def sell_what_leaves(model: ModelBuilder, inputs: Inputs, fleet: Fleet) -> None:
    """A unit that leaves, early or not, is removed and sold.

    paid in t = leaving[r, t] * (removal_cost[r] - resale_value[r, t])               (money)
    """
    existing = fleet.existing
    resale = existing.table.series("resale_value")
    removal = existing.table.number("removal_cost")[:, None]
    leaving = existing.retired + existing.remaining * (inputs.now == existing.last + 1)
    model.spend(categories.FEE, existing.axes, leaving * removal, "removal")
    model.spend(categories.RESALE, existing.axes, leaving * -resale)


def write_down_what_exists(model: ModelBuilder, inputs: Inputs, fleet: Fleet) -> None:
    """An existing unit that has a cost is an asset. It is written down until it leaves, and then written off.

    book value = units * unit_cost * max(0, 1 - months since in_service_since / depreciation_months)   (money)
    """
    existing, rows = fleet.existing, fleet.existing.table
    cost, since = rows.number("unit_cost")[:, None], rows.period("in_service_since")[:, None]
    months = inputs.depreciation_months(inputs.systems)[existing.system, None]
    never_retired = existing.remaining * (inputs.now == inputs.horizon - 1)
    for units, leaves in ((existing.retired, inputs.now), (never_retired, existing.last + 1)):
        life = np.maximum(leaves - since, 0)
        fleet.books.own(Asset("existing", (rows.axis, inputs.periods), units * cost, since, life, months))


def retrofit_once(model: ModelBuilder, inputs: Inputs, fleet: Fleet) -> None:
    """Of the candidates that would replace one site, at most one is built, and only once that site is open.

    sum over its retrofits of built[s, t + downtime[s]] <= built[site, t]             (0 or 1)
    """
    sites, periods = fleet.sites, fleet.sites.builds.reach
    states = sites.states(periods)
    axes = (inputs.sites.axis, inputs.period_axis(periods))
    for name, state in (("retrofit_once", states.accepts), ("retrofit_when_open", states.live)):
        model.require(name, axes, -state * sites.is_replaced[:, None])


def place_units(model: ModelBuilder, inputs: Inputs, fleet: Fleet) -> None:
    """Units and pods run only in a live site, wait only for a late or dark one, and carry over to a retrofit.

    0 <= staying[k, s, t] = assigned[k, s, t] - waiting[k, s, t] - carried[k, its retrofits, t]   (units)
    staying <= most * live[s, t],   waiting <= most * waiting[s, t],   carried <= most * ready[s, t]

    Pods, unlike units, may stay behind in a site that is left.
    """
    sites = fleet.sites
    for held in (fleet.held_units, fleet.held_pods):
        name, kinds = held.axes[ROW].name, len(held.axes[ROW].labels)
        # The limits of a plain candidate keep out what the plan orders, but may rise to mend a conflict.
        may_come_early = (held.assigned.fixed_part() > 0) & (sites.live.fixed_part() < 1)
        doubtful = sites.is_unsteady[:, None] | may_come_early
        if not doubtful.any():
            continue
        model.require(f"{name}_exists", held.axes, -held.staying, where=held.absent.varies())
        model.require(f"{name}_was_there", held.axes, -held.running, where=held.abandoned.varies())
        for word, amounts, most, state in (
            ("runs", held.running * doubtful, model.most(held.running), sites.live),
            ("waits", held.waiting, model.most(held.waiting), sites.waiting),
            ("carries_over", held.carried, model.most(held.carried), sites.builds.ready),
            ("stays_behind", held.abandoned, model.most(held.abandoned), sites.exited),
        ):
            where = amounts.varies() | (amounts.fixed_part() > 0)
            model.require(f"{name}_{word}", held.axes, amounts - state.repeat(kinds) * most, where=where)


RULES = (retire_what_exists, sell_what_leaves, write_down_what_exists, retrofit_once, place_units)
