"""The cost of running owned units, pods and open sites."""

from fleetplan.solver.formulate.model import Model
from fleetplan.solver.formulate.operations import Operations
from fleetplan.solver.resolve.inputs import Inputs
from fleetplan.v1 import LedgerCategory


def pay_running_costs(model: Model, inputs: Inputs, fleet: Operations) -> None:
    """Each unit in service pays for support, software, energy and rent, and each open site its fixed cost.

    support  = units * support_cost_per_year * m / 12                                (money)
    software = units * gpus_per_unit * software_cost_per_gpu_year * m / 12
    energy   = units * power_kw * average_power_fraction * PUE * H * electricity_price_per_kwh
    rent     = units * power_kw * m * rent_per_kw_month
    fixed    = open * m * fixed_cost_per_month

    A pod pays for energy and rent.
    """
    systems, sites, halls = inputs.systems, inputs.sites, fleet.halls
    for category, yearly in (
        (LedgerCategory.LEDGER_CATEGORY_SUPPORT, systems.number("support_cost_per_year")),
        (
            LedgerCategory.LEDGER_CATEGORY_SOFTWARE,
            systems.number("software_cost_per_gpu_year") * inputs.gpus_per_unit,
        ),
    ):
        model.spend(category, fleet.unit_axes, fleet.units * (yearly[:, None, None] * inputs.months / 12))
    for axes, held, drawn_kw, it_kw in (
        (fleet.unit_axes, fleet.units, halls.drawn_kw, halls.it_kw),
        (fleet.pod_axes, fleet.running.pods, halls.pod_facility_kw, halls.pod_kw),
    ):
        energy = drawn_kw[..., None] * inputs.hours * sites.series("electricity_price_per_kwh")
        rent = it_kw[..., None] * inputs.months * sites.series("rent_per_kw_month")
        model.spend(LedgerCategory.LEDGER_CATEGORY_ENERGY, axes, held * energy)
        model.spend(LedgerCategory.LEDGER_CATEGORY_RENT, axes, held * rent)
    fixed = inputs.months * sites.series("fixed_cost_per_month")
    model.spend(LedgerCategory.LEDGER_CATEGORY_FIXED, fleet.site_axes, fleet.running.open * fixed)
