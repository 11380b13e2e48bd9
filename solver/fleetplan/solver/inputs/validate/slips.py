"""Refuses the figures that cannot be meant, unless the problem confirms them.

Each would still give a plan, and a wrong one. Lesser oddities get a warning in `diagnostics.odd_figures`.
"""

from collections.abc import Iterator
from typing import NamedTuple

from fleetplan.schema.fields import rows_of
from fleetplan.schema.words import listing, number, quoted
from fleetplan.solver.inputs.validate.currencies import usd_rate
from fleetplan.solver.inputs.validate.findings import Findings
from fleetplan.v1 import Catalog, Problem

TINY_BUDGET_USD = 10_000
_CONFIRMABLE = ("electricity_price_per_kwh", "price_per_gpu_hour", "unit_price", "budgets")
_USD_PER_GPU = (5_000, 150_000)
_MOST_USD_PER_KWH = 2.5
_TIMES_THE_USUAL_RENT = 6.5  # List prices on demand reach about six times a contract's.
_SPREAD_OF_PRICES = 2


class _Slip(NamedTuple):
    name: str  # What confirms it.
    path: str
    description: str


class _Price(NamedTuple):
    """What a problem pays for a unit of one of the catalog's systems."""

    path: str
    system: str
    gpus: int
    amount: float
    share: float  # Of the catalog's price.


def check_slips(filled: Problem, catalog: Catalog, findings: Findings) -> None:
    """Check a problem that is valid and has its defaults filled in."""
    for index, name in enumerate(filled.confirmed_figures):
        if name not in _CONFIRMABLE:
            description = f"{quoted(name)} needs no confirming. Use {listing(_CONFIRMABLE, joiner='or')}."
            findings.add("UNKNOWN_FIELD", f"problem.confirmed_figures[{index}]", description)
    for slip in _slips(filled, catalog):
        if slip.name not in filled.confirmed_figures:
            overrule = f"If it is meant, add {slip.name} to confirmed_figures."
            findings.add("UNLIKELY", slip.path, f"{slip.description} {overrule}")


def _slips(problem: Problem, catalog: Catalog) -> Iterator[_Slip]:
    usd, code = usd_rate(problem), problem.currency_code
    if not usd or not _has_real_hardware(problem, catalog, usd):
        return
    for path, row in rows_of(problem, "sites", "power_options"):
        if (price := max(row.electricity_price_per_kwh, default=0)) > usd * _MOST_USD_PER_KWH:
            description = f"{number(price)} {code} a kWh is no real price. Is it in cents, or per MWh?"
            yield _Slip("electricity_price_per_kwh", f"{path}.electricity_price_per_kwh", description)
    for index, budget in enumerate(problem.finance.budgets):
        if 0 < budget.amount < usd * TINY_BUDGET_USD:
            description = f"{number(budget.amount)} {code} buys no hardware. Is it in millions?"
            yield _Slip("budgets", f"problem.finance.budgets[{index}].amount", description)
    yield from _rents_of_servers(problem, catalog, usd)
    yield from _prices_in_other_units(list(_prices_of_known_systems(problem, catalog, usd)))


def _has_real_hardware(problem: Problem, catalog: Catalog, usd: float) -> bool:
    """Whether any system is the catalog's, or priced as GPUs are. If not, it is only an exercise."""
    known = {system.id for system in catalog.systems}
    least, most = _USD_PER_GPU
    gpus = {system.id: system.gpus_per_unit for system in problem.systems}
    deals = rows_of(problem, "systems", "quotes")
    prices = (price / gpus[getattr(row, "system", row.id)] for _, row in deals for price in row.unit_price)
    return not known.isdisjoint(gpus) or any(least < price / usd < most for price in prices)


def _rents_of_servers(problem: Problem, catalog: Catalog, usd: float) -> Iterator[_Slip]:
    """Rents of a whole server, where that of one GPU is wanted."""
    known = {system.id: system for system in catalog.systems}
    for path, offer in rows_of(problem, "cloud_offers"):
        usual = usd * known[offer.system].typical_rental_per_gpu_hour if offer.system in known else 0
        if usual and (price := max(offer.price_per_gpu_hour)) > _TIMES_THE_USUAL_RENT * usual:
            description = (
                f"{number(price)} an hour is {price / usual:.0f} times the usual rent of one "
                f"{offer.system} GPU. Is it the price of a whole server?"
            )
            yield _Slip("price_per_gpu_hour", f"{path}.price_per_gpu_hour", description)


def _prices_of_known_systems(problem: Problem, catalog: Catalog, usd: float) -> Iterator[_Price]:
    known = {system.id: system for system in catalog.systems if any(system.unit_price[:1])}
    gpus = {system.id: system.gpus_per_unit for system in problem.systems}
    for path, row in rows_of(problem, "systems", "quotes"):
        system = known.get(getattr(row, "system", row.id))
        if row.unit_price and system and gpus.get(system.id) == system.gpus_per_unit:
            share = row.unit_price[0] / (usd * system.unit_price[0])
            yield _Price(f"{path}.unit_price", system.id, system.gpus_per_unit, row.unit_price[0], share)


def _prices_in_other_units(prices: list[_Price]) -> Iterator[_Slip]:
    """Prices in thousands, in millions or for one GPU, where that of a whole unit is wanted."""
    # Prices that are all low alike, as those of used hardware are, are not for one GPU.
    levels = [price.share for price in prices if not _is_near(price.share * price.gpus, 1)]
    for price in prices:
        amount = number(price.amount)
        for scale, name in ((1e3, "thousands"), (1e6, "millions")):
            if _is_near(price.share * scale, 1):
                yield _Slip("unit_price", price.path, f"{amount} buys no {price.system}. Is it in {name}?")
        is_low_alike = any(_is_near(price.share, level) for level in levels)
        if price.gpus > _SPREAD_OF_PRICES and _is_near(price.share * price.gpus, 1) and not is_low_alike:
            description = (
                f"{amount} is about the price of one GPU, and a unit of {price.system} has {price.gpus}. "
                "Give the price of the whole unit."
            )
            yield _Slip("unit_price", price.path, description)


def _is_near(value: float, usual: float) -> bool:
    return usual / _SPREAD_OF_PRICES < value < usual * _SPREAD_OF_PRICES
