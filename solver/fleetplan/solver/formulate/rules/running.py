"""The cost of running owned units and open sites."""

from fleetplan.solver.formulate.fleet import Fleet
from fleetplan.solver.formulate.model import Model
from fleetplan.solver.resolve.inputs import Inputs
from fleetplan.v1 import LedgerCategory


def pay_running_costs(model: Model, inputs: Inputs, fleet: Fleet) -> None:
    """Each unit in service pays for support, energy and rent, and each open site its fixed cost.

    support = units * support_cost_per_year * m / 12                                 (money)
    energy  = units * power_kw * average_power_fraction * PUE * H * electricity_price_per_kwh
    rent    = units * power_kw * m * rent_per_kw_month
    fixed   = open * m * fixed_cost_per_month
    """
    systems, sites, halls = inputs.systems, inputs.sites, fleet.halls
    support = systems.number("support_cost_per_year")[:, None, None] * inputs.months / 12
    drawn_kw = halls.facility_kw * systems.number("average_power_fraction")[:, None]
    energy = drawn_kw[..., None] * inputs.hours * sites.series("electricity_price_per_kwh")
    rent = halls.it_kw[..., None] * inputs.months * sites.series("rent_per_kw_month")
    fixed = inputs.months * sites.series("fixed_cost_per_month")
    axes = fleet.purchases.axes
    model.spend(LedgerCategory.LEDGER_CATEGORY_SUPPORT, axes, fleet.units * support)
    model.spend(LedgerCategory.LEDGER_CATEGORY_ENERGY, axes, fleet.units * energy)
    model.spend(LedgerCategory.LEDGER_CATEGORY_RENT, axes, fleet.units * rent)
    model.spend(LedgerCategory.LEDGER_CATEGORY_FIXED, fleet.site_axes, fleet.open * fixed)
