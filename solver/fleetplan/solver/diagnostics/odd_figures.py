"""Warns of figures that look to be in the wrong unit or currency."""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np

from fleetplan.schema.fields import rows_of
from fleetplan.schema.warning_codes import WarningCode
from fleetplan.schema.words import money, number
from fleetplan.solver.inputs.sizing import is_derived
from fleetplan.solver.inputs.validate.currencies import usd_rate
from fleetplan.v1 import Catalog, Diagnostic, Problem, System

# Real prices differ by a few times. A slip of units (cents, thousands, W for kW) differs by far more.
_FAR = 25
_USD_PER_KWH = 1.5
_USD_PER_KW_MONTH = 5000
_USD_PER_KW_BUILT = (0.1, 300_000)
_SPIKE_BUFFER = 2
_ABOVE_LIST = 3  # A price for the whole order, given as that of one unit
_LEASE_SHARE = (0.004, 0.25)  # Of a unit's price, for a month. Real ones are near 0.03.
_THROUGHPUT_SPREAD = 300

_unusual = WarningCode.UNUSUAL_RATE.at


def odd_figures(problem: Problem, catalog: Catalog) -> Iterator[Diagnostic]:
    usd = usd_rate(problem)
    prices = {
        system.id: usd * system.unit_price[0] for system in catalog.systems if any(system.unit_price[:1])
    }
    yield from _far_from_catalog(problem, catalog, prices, usd)
    if usd:
        yield from _odd_tariffs(problem, usd)
        yield from _odd_deals(problem, prices)
    yield from _odd_workloads(problem)
    if usd:
        yield from _odd_site_costs(problem, usd)
    yield from _odd_factors(problem)


def _far(name: str, path: str, values: Sequence[float], usual: float) -> Iterator[Diagnostic]:
    for value in values:
        if value and usual and not 1 / _FAR < value / usual < _FAR:
            side = "above" if value > usual else "below"
            times = f"{number(round(max(value / usual, usual / value), 0))} times {side}"
            description = f"{name} is {number(value)}, {times} the catalog's {number(usual)}. Check its unit."
            yield WarningCode.FAR_FROM_CATALOG.at(path, description)
            return


def _far_from_catalog(
    problem: Problem, catalog: Catalog, prices: dict[str, float], usd: float
) -> Iterator[Diagnostic]:
    known, unknown = {system.id: system for system in catalog.systems}, System()
    for path, system in rows_of(problem, "systems"):
        entry = known.get(system.id, unknown)
        for field, values, usual in (
            ("power_kw", [system.power_kw], entry.power_kw),
            ("unit_price", system.unit_price, prices.get(system.id, 0)),
            ("support_cost_per_year", [system.support_cost_per_year], usd * entry.support_cost_per_year),
        ):
            yield from _far(f"The {field} of {system.id}", f"{path}.{field}", values, usual)
    for path, deal in rows_of(problem, "quotes", "signed_orders"):
        values = [deal.unit_price] if isinstance(deal.unit_price, float) else deal.unit_price
        yield from _far(
            f"The unit_price of {deal.id}", f"{path}.unit_price", values, prices.get(deal.system, 0)
        )
    for path, offer in rows_of(problem, "cloud_offers"):
        usual = usd * known.get(offer.system, unknown).typical_rental_per_gpu_hour
        yield from _far(
            f"The price of {offer.id}", f"{path}.price_per_gpu_hour", offer.price_per_gpu_hour, usual
        )


def _odd_tariffs(problem: Problem, usd: float) -> Iterator[Diagnostic]:
    for path, row in rows_of(problem, "sites", "power_options"):
        if (price := max(row.electricity_price_per_kwh, default=0)) > usd * _USD_PER_KWH:
            yield _unusual(
                f"{path}.electricity_price_per_kwh",
                f"{row.id} pays {number(price)} {problem.currency_code} per kWh. "
                "Is that in cents, or per MWh?",
            )


def _odd_deals(problem: Problem, prices: dict[str, float]) -> Iterator[Diagnostic]:
    """Warn of prices that look to be for all of a contract's units, or for one GPU."""
    cost = partial(money, currency=problem.currency_code)
    for path, deal in rows_of(problem, "quotes", "signed_orders"):
        rent = np.max(deal.lease_price_per_month, initial=0)
        usual = prices.get(deal.system)
        if rent and usual and not _LEASE_SHARE[0] < rent / usual < _LEASE_SHARE[1]:
            yield _unusual(
                f"{path}.lease_price_per_month",
                f"{deal.id} leases each {deal.system} at {cost(rent)} a month, and one sells for about "
                f"{cost(usual)}. Is that the rent of one whole unit, for one month?",
            )
    for path, order in rows_of(problem, "signed_orders"):
        if order.units > 1 and _ABOVE_LIST < order.unit_price / prices.get(order.system, np.inf) < _FAR:
            yield _unusual(
                f"{path}.unit_price",
                f"{order.id} pays {cost(order.unit_price)} for each {order.system}, against the catalog's "
                f"{cost(prices[order.system])}. Is that the price of all {order.units:,}?",
            )
    for path, row in rows_of(problem, "existing_fleet"):
        if (resale := max(row.resale_value, default=0)) > _ABOVE_LIST * prices.get(row.system, np.inf):
            yield _unusual(
                f"{path}.resale_value",
                f"Each {row.system} in {row.site} resells for {cost(resale)}, and a new one costs about "
                f"{cost(prices[row.system])}. Is that the value of all {row.units:,}?",
            )


def _odd_workloads(problem: Problem) -> Iterator[Diagnostic]:
    for path, workload in rows_of(problem, "workloads"):
        if (spike := workload.spike_buffer) >= _SPIKE_BUFFER:
            yield _unusual(
                f"{path}.spike_buffer",
                f"{workload.id} holds {spike:.0%} above its peak. For {spike:g}%, write {spike / 100:g}.",
            )
        if is_derived(workload):  # A tight latency limit can part its rates widely.
            continue
        rates = sorted((rate, system) for system, rate in workload.throughput_per_gpu.items() if rate)
        (slow, slowest), (fast, fastest) = rates[0], rates[-1]
        if fast > _THROUGHPUT_SPREAD * slow:
            yield _unusual(
                f"{path}.throughput_per_gpu",
                f"{workload.id} runs {number(round(fast / slow, 0))} times faster on {fastest} than on "
                f"{slowest}. Are both rates per GPU, and in one unit?",
            )


def _odd_site_costs(problem: Problem, usd: float) -> Iterator[Diagnostic]:
    code = problem.currency_code
    for path, site in rows_of(problem, "sites"):
        if (rent := max(site.rent_per_kw_month)) > usd * _USD_PER_KW_MONTH:
            yield _unusual(
                f"{path}.rent_per_kw_month",
                f"{site.id} pays {number(rent)} {code} per kW-month. Is that per MW, or for the whole site?",
            )
        cost, kw = site.build.cost, max(site.it_power_kw or site.facility_power_kw)
        if cost and kw and not _USD_PER_KW_BUILT[0] < cost / usd / kw < _USD_PER_KW_BUILT[1]:
            yield _unusual(
                f"{path}.build.cost",
                f"Building {site.id} costs {number(cost)} {code} for {number(kw)} kW. Check both units.",
            )


def _odd_factors(problem: Problem) -> Iterator[Diagnostic]:
    """Warn of a percentage that is given as a factor. A real one may grow as large, but never starts so."""
    for path, row in rows_of(problem.uncertainty, "scenarios", "demand_spreads"):
        for field, value in row.ListFields():
            if field.name.endswith("_factor") and (first := float(np.ravel(value)[0])) >= _FAR:
                yield _unusual(
                    f"problem.uncertainty{path.removeprefix('problem')}.{field.name}",
                    f"A {field.name} of {first:g} is {first:g} times as much. For {first:g}%, write "
                    f"{first / 100:g}.",
                )
