"""The cost of running owned units, pods and open sites."""

from fleetplan.solver.arrays import Floats
from fleetplan.solver.inputs.resolve.inputs import Inputs
from fleetplan.solver.inputs.resolve.sites import SiteCapacity
from fleetplan.solver.model import categories
from fleetplan.solver.model.booking import Category
from fleetplan.solver.model.builder import ModelBuilder
from fleetplan.solver.model.variables.operations import Operations


def pay_running_costs(model: ModelBuilder, inputs: Inputs, fleet: Operations) -> None:
    """Each unit in service pays for support, software, energy and rent, and each open site its fixed cost.

    support  = units * support_cost_per_year * m / 12                                (money)
    software = units * gpus_per_unit * software_cost_per_gpu_year * m / 12
    energy   = units * power_kw * average_power_fraction * PUE * H * electricity_price_per_kwh
    rent     = units * power_kw * m * rent_per_kw_month
    fixed    = open * m * fixed_cost_per_month

    A pod pays for energy and rent.
    """
    for category, cost in unit_running_costs(inputs, fleet.capacity).items():
        model.spend(category, fleet.unit_axes, fleet.units * cost)
    for category, cost in _hosting_costs(
        inputs, fleet.capacity.pod_facility_kw, fleet.capacity.pod_kw
    ).items():
        model.spend(category, fleet.pod_axes, fleet.running.pods * cost)
    fixed = inputs.months * inputs.sites.series("fixed_cost_per_month")
    model.spend(categories.FIXED, fleet.site_axes, fleet.running.open * fixed)


def unit_running_costs(inputs: Inputs, capacity: SiteCapacity) -> dict[Category, Floats]:
    """What one unit costs to run for a period. Each array broadcasts to [system, site, period]."""
    support = inputs.systems.number("support_cost_per_year")
    software = inputs.systems.number("software_cost_per_gpu_year") * inputs.gpus_per_unit
    return {
        categories.SUPPORT: support[:, None, None] * inputs.months / 12,
        categories.SOFTWARE: software[:, None, None] * inputs.months / 12,
        **_hosting_costs(inputs, capacity.drawn_kw, capacity.it_kw),
    }


def _hosting_costs(inputs: Inputs, drawn_kw: Floats, it_kw: Floats) -> dict[Category, Floats]:
    energy = drawn_kw[..., None] * inputs.hours * inputs.sites.series("electricity_price_per_kwh")
    rent = it_kw[..., None] * inputs.months * inputs.sites.series("rent_per_kw_month")
    return {categories.ENERGY: energy, categories.RENT: rent}


RULES = (pay_running_costs,)
