"""What an owned GPU costs by the hour, and draws at the meter."""

from fleetplan.schema.fields import default_of
from fleetplan.v1 import Site, System

_HOURS_PER_MONTH = 730


def usual_pue(system: System) -> float:
    """A system's PUE in a site that has the default figures."""
    liquid, air = (default_of(Site.DESCRIPTOR.fields_by_name[name]) for name in ("liquid_pue", "air_pue"))
    return float(system.liquid_heat_fraction * liquid + (1 - system.liquid_heat_fraction) * air)


def metered_kw_per_gpu(system: System, pue: float) -> float:
    return system.power_kw * system.average_power_fraction * pue / system.gpus_per_unit


def owning_cost_per_gpu_hour(
    system: System, *, electricity_price_per_kwh: float, pue: float, discount_rate: float
) -> float | None:
    """The first price as an annuity over the system's life, with support and energy. None with no price.

    The system must have its defaults filled in.
    """
    if not system.unit_price:
        return None
    annuity = sum((1 + discount_rate) ** (-month / 12) for month in range(system.service_life_months))
    monthly = system.unit_price[0] / annuity + system.support_cost_per_year / 12
    energy = metered_kw_per_gpu(system, pue) * electricity_price_per_kwh
    return float(monthly / _HOURS_PER_MONTH / system.gpus_per_unit + energy)
