"""Campuses, their own supplies of energy, and carbon. j is a power option here."""

import numpy as np

from fleetplan.solver.arrays import Axis
from fleetplan.solver.inputs.resolve.inputs import Inputs
from fleetplan.solver.model.builder import Model
from fleetplan.solver.model.linear import Linear
from fleetplan.solver.model.variables.operations import Operations
from fleetplan.v1 import LedgerCategory


def share_the_grid(model: Model, inputs: Inputs, fleet: Operations) -> None:
    """A campus's halls fit its connection and the options that it has bought.

    sum_s facility_kw[s, t] / (1 - headroom[s]) - sum_j added[j, t] <= grid_kw[t]    (kW)
    sum_s drawn[s, t] - sum_j (supplied[j, t], or added[j, t] if it is not metered) <= grid_kw[t]
    """
    power, count = fleet.power, len(inputs.campuses)
    if not count:
        return
    peak = power.allocated - power.added.group(power.option_campus, count)
    own = power.supplied.sum(1) + power.added * ~power.is_metered[:, None]
    mean = power.drawn.group(power.site_campus, count) - own.group(power.option_campus, count)
    metered = np.isin(np.arange(count), power.option_campus[power.is_metered])[:, None]
    both = peak.repeat(1, axis=1).move(1, 0, 2) + (mean * metered).repeat(1, axis=1).move(1, 1, 2)
    model.limit(
        "problem.campuses[{}].grid_kw",
        (inputs.campuses.axis, Axis("load", ["peak", "mean"]), inputs.periods),
        both,
        inputs.campuses.limit("grid_kw"),
        title="{subject}'s grid connection",
        remedy="{subject} needs {amount} kW more from the grid",
    )


def supply_energy(model: Model, inputs: Inputs, fleet: Operations) -> None:
    """What an option supplies is paid at its price, in place of the site's.

    sum_s supplied[j, s, t] <= added[j, t],   sum_j supplied[j, s, t] <= drawn[s, t]   (kW)
    """
    power, price = fleet.power, "electricity_price_per_kwh"
    if not power.supplied:
        return
    by_option, by_site = power.supplied.sum(1), power.supplied.sum(0)
    model.require(
        "supply_exists",
        (inputs.power_options.axis, inputs.periods),
        by_option - power.added,
        where=by_option.varies(),
    )
    model.require("supply_drawn", fleet.site_axes, by_site - power.drawn, where=by_site.varies())
    energy = power.supplied * inputs.hours
    model.spend(
        LedgerCategory.LEDGER_CATEGORY_ENERGY,
        power.axes,
        energy * -inputs.sites.series(price),
        "not from the grid",
    )
    model.spend(
        LedgerCategory.LEDGER_CATEGORY_ENERGY, power.axes, energy * power.own_figure(price), "own supply"
    )


def pay_for_carbon(model: Model, inputs: Inputs, fleet: Operations) -> None:
    """Each tonne that a site, a rental or a serverless offer emits is paid for.

    cost = tonnes[t] * price_per_tonne[t]                                            (money)
    """
    if price := list(inputs.problem.carbon.price_per_tonne):
        for table, tonnes in (
            (inputs.sites, fleet.power.site_tonnes),
            (inputs.offers, fleet.power.offer_tonnes),
            (inputs.serverless, fleet.service.serverless.emitted),
        ):
            model.spend(LedgerCategory.LEDGER_CATEGORY_CARBON, (table.axis, inputs.periods), tonnes * price)


def limit_carbon(model: Model, inputs: Inputs, fleet: Operations) -> None:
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
    )
