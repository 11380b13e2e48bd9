"""Campuses, their own supplies of energy, and carbon. j is a power option here."""

from collections import defaultdict
from collections.abc import Iterator
from functools import partial
from itertools import groupby

import numpy as np

from fleetplan.schema.words import number
from fleetplan.solver.arrays import BLOCK, ROW, SITE, Axis
from fleetplan.solver.inputs.resolve.inputs import Inputs
from fleetplan.solver.model import categories
from fleetplan.solver.model.builder import ModelBuilder
from fleetplan.solver.model.limits import MEGAWATT, Binding, Limit, LimitKind
from fleetplan.solver.model.linear import Linear
from fleetplan.solver.model.variables.operations import Operations
from fleetplan.v1 import Plan


def share_the_grid(model: ModelBuilder, inputs: Inputs, fleet: Operations) -> None:
    """A campus's sites fit its connection and the options that it has bought.

    sum_s facility_kw[s, t] / (1 - headroom[s]) - sum_j added[j, t] <= grid_kw[t]    (kW)
    sum_s drawn[s, t] - sum_j (supplied[j, t], or added[j, t] if it is not metered) <= grid_kw[t]
    """
    power, count = fleet.power, len(inputs.campuses)
    if not count:
        return
    peak = power.allocated - power.added.group(power.option_campus, count)
    own = power.supplied.sum(SITE) + power.added * ~power.is_metered[:, None]
    mean = power.drawn.group(power.site_campus, count) - own.group(power.option_campus, count)
    metered = np.isin(np.arange(count), power.option_campus[power.is_metered])[:, None]
    # The two inequalities share one limit, so they lie along an axis of their own.
    both = peak.repeat(2, axis=BLOCK) * [[1], [0]] + (mean * metered).repeat(2, axis=BLOCK) * [[0], [1]]
    model.limit(
        "problem.campuses[{}].grid_kw",
        (inputs.campuses.axis, Axis("load", ["peak", "mean"]), inputs.periods),
        both,
        inputs.campuses.limit("grid_kw"),
        title="{subject}'s grid connection",
        remedy="{subject} needs {amount} kW more from the grid",
        bottleneck=partial(_full_connections, inputs),
        kind=LimitKind.FACILITY,
        step=MEGAWATT,
    )


def _full_connections(inputs: Inputs, limit: Limit, plan: Plan) -> Iterator[Binding]:
    """The connections that could not take one more of the largest unit on their campus."""
    campus_of = {site.id: site.campus for site in inputs.sites.rows}
    largest_kw: defaultdict[tuple[str, str], float] = defaultdict(float)
    for row in plan.placements:
        key = campus_of[row.site], row.period
        largest_kw[key] = max(largest_kw[key], row.facility_kw / row.units)
    full = defaultdict(list)
    for usage in plan.campus_usage:
        if usage.free_kw < largest_kw[usage.campus, usage.period]:
            full[usage.campus].append(inputs.calendar.index(usage.period))
    for campus, periods in full.items():
        description = f"{campus}'s grid connection is full in {inputs.calendar.span(periods)}."
        yield Binding(limit.field.format(inputs.campuses.index[campus]), campus, periods, description)


def supply_energy(model: ModelBuilder, inputs: Inputs, fleet: Operations) -> None:
    """What an option supplies is paid at its price, in place of the site's.

    sum_s supplied[j, s, t] <= added[j, t],   sum_j supplied[j, s, t] <= drawn[s, t]   (kW)
    """
    power, price = fleet.power, "electricity_price_per_kwh"
    if not power.supplied:
        return
    by_option, by_site = power.supplied.sum(SITE), power.supplied.sum(ROW)
    option_axes = (inputs.power_options.axis, inputs.periods)
    model.require("supply_exists", option_axes, by_option - power.added, where=by_option.varies())
    model.require("supply_drawn", fleet.site_axes, by_site - power.drawn, where=by_site.varies())
    energy = power.supplied * inputs.hours
    model.spend(categories.ENERGY, power.axes, energy * -inputs.sites.series(price), "not from the grid")
    model.spend(categories.ENERGY, power.axes, energy * power.own_figure(price), "own supply")


def pay_for_carbon(model: ModelBuilder, inputs: Inputs, fleet: Operations) -> None:
    """Each tonne that a site, a rental or a serverless offer emits is paid for.

    cost = tonnes[t] * price_per_tonne[t]                                            (money)
    """
    if price := list(inputs.problem.carbon.price_per_tonne):
        for table, tonnes in (
            (inputs.sites, fleet.power.site_tonnes),
            (inputs.offers, fleet.power.offer_tonnes),
            (inputs.serverless, fleet.service.serverless.emitted),
        ):
            model.spend(categories.CARBON, (table.axis, inputs.periods), tonnes * price)


def limit_carbon(model: ModelBuilder, inputs: Inputs, fleet: Operations) -> None:
    """Each fiscal year keeps to the cap, or to its share if only n months of it lie in the horizon.

    (tonnes in the year - carried_tonnes in the first) * 12 / n <= max_tonnes_per_year   (tonnes)
    """
    carbon = inputs.problem.carbon
    if not carbon.HasField("max_tonnes_per_year"):
        return
    fiscal = [inputs.calendar.year_of(period) for period in range(inputs.horizon)]
    years, year, periods = np.unique(fiscal, return_inverse=True, return_counts=True)
    tonnes = fleet.tonnes.group(year, len(years))
    tonnes -= Linear.constant((years == years[0]) * carbon.carried_tonnes)
    model.limit(
        "problem.carbon.max_tonnes_per_year",
        (Axis("cap", ["carbon"]), Axis("year", [str(label) for label in years])),
        (tonnes * (12 / (periods * inputs.months))).repeat(1),
        np.array([carbon.max_tonnes_per_year]),
        title="the cap on carbon",
        remedy="allow {amount} more tonne{s} of carbon a year",
        bottleneck=partial(_years_at_the_cap, inputs),
        kind=LimitKind.USAGE,
    )


def _years_at_the_cap(inputs: Inputs, limit: Limit, plan: Plan) -> Iterator[Binding]:
    """The fiscal years that emit over 98% of what they may."""
    carbon, calendar = inputs.problem.carbon, inputs.calendar
    for _, year in groupby(range(inputs.horizon), key=calendar.year_of):
        periods = list(year)
        cap = carbon.max_tonnes_per_year * len(periods) * inputs.months / 12
        if 0 in periods:
            cap += carbon.carried_tonnes
        tonnes = sum(plan.periods[period].carbon_tonnes for period in periods)
        if tonnes > 0.98 * cap:
            emits = f"emits {number(tonnes)} of the {number(cap)} tonnes allowed"
            yield Binding(limit.field, "", periods, f"{calendar.span(periods)} {emits}.")


RULES = (share_the_grid, supply_energy, pay_for_carbon, limit_carbon)
