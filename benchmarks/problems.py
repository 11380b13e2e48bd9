"""Seeded synthetic problems. Demand grows until it about fills the sites, so power and money both bind."""

import math
import random
from itertools import accumulate
from typing import Any, NamedTuple

from benchmarks.buyers import buyer_problem
from benchmarks.deals import add_deals
from fleetplan.v1 import Problem


class ProblemKind(NamedTuple):
    sites: int
    periods: int
    workloads: int
    regions: int
    site_kw: tuple[int, int]  # The range of a liquid-cooled site's size. Air-cooled ones are larger.
    systems: int = 6
    candidates: float = 0.3  # The share of the sites that is yet to be built.
    firm: bool = False  # All demand must be met.
    replicas: bool = False  # Workloads count in whole replicas.
    deals: bool = False  # Most optional rules are on.
    scenarios: int = 0  # Of demand, with the first two periods committed.
    risk_weight: float = 0


KINDS = {
    "tiny": ProblemKind(2, 4, 2, 1, (300, 700), systems=4),
    "small": ProblemKind(4, 8, 4, 2, (1500, 6000), systems=4, candidates=0),
    "medium": ProblemKind(12, 12, 12, 3, (800, 7000)),
    "firm": ProblemKind(12, 12, 12, 3, (800, 7000), firm=True),
    "long": ProblemKind(4, 28, 5, 2, (700, 2000), candidates=0),
    "large": ProblemKind(48, 20, 40, 6, (800, 7000)),
    "huge": ProblemKind(200, 20, 150, 12, (800, 7000)),
    "deals": ProblemKind(12, 12, 12, 3, (800, 7000), deals=True),
    "replicas": ProblemKind(12, 12, 12, 3, (800, 7000), replicas=True),
    "large-replicas": ProblemKind(48, 20, 40, 6, (800, 7000), replicas=True),
    "small-futures": ProblemKind(4, 8, 4, 2, (1500, 6000), systems=4, candidates=0, scenarios=50),
    "medium-futures": ProblemKind(12, 12, 12, 3, (800, 7000), scenarios=20),
    "medium-cvar": ProblemKind(12, 12, 12, 3, (800, 7000), scenarios=20, risk_weight=0.5),
}


class _Hardware(NamedTuple):
    gpus: int
    kw: float
    liquid: float
    per_rack: int
    kg: int
    price: float
    lead_months: int
    speed: tuple[float, float]  # The range of its throughput per GPU, as a multiple of an H200's.


_HARDWARE = {
    "h200": _Hardware(8, 10.2, 0, 4, 130, 290e3, 3, (1, 1)),
    "b200": _Hardware(8, 14.3, 0, 4, 142, 430e3, 3, (2.3, 2.9)),
    "gb200": _Hardware(72, 132, 0.87, 1, 1360, 3.9e6, 6, (2.6, 4.3)),
    "gb300": _Hardware(72, 142, 0.9, 1, 1500, 4.9e6, 9, (3.5, 6)),
    "b200-liquid": _Hardware(8, 13, 0.75, 8, 110, 430e3, 6, (2.3, 2.9)),
    "b300": _Hardware(8, 14.5, 0, 4, 168, 560e3, 6, (3, 3.8)),
}
_H200S_PER_KW = 1.6  # What a kW of new hardware is worth.
_CAPEX_PER_KW = 33e3
_DEMAND_STEP = 0.15  # The deviation of its logarithm, from one period to the next.


def generate(kind_name: str, seed: int) -> Problem:
    rng = random.Random(f"{kind_name}-{seed}")
    return buyer_problem(rng) if kind_name == "buyer" else problem_of(KINDS[kind_name], rng)


def problem_of(kind: ProblemKind, rng: random.Random) -> Problem:
    regions = [f"region-{index}" for index in range(kind.regions)]
    sites = [_site(rng, kind, index, regions[index % len(regions)]) for index in range(kind.sites)]
    total_kw = sum(site["it_power_kw"][0] for site in sites)
    yearly_capex = total_kw * _CAPEX_PER_KW / (kind.periods / 4)
    problem = Problem(
        horizon={"start": "2027-Q1", "periods": kind.periods},
        systems=[_system(rng, kind, name, total_kw) for name in list(_HARDWARE)[: kind.systems]],
        sites=sites,
        workloads=[_workload(rng, kind, index, regions, total_kw) for index in range(kind.workloads)],
        cloud_offers=[offer for region in regions for offer in _offers(rng, kind, region, total_kw)],
        policy={"spare_fraction": 0.02},
    )
    for site in problem.sites:
        if not site.HasField("build"):
            units = int(site.it_power_kw[0] * rng.uniform(0.04, 0.12) / _HARDWARE["h200"].kw)
            last = f"2028-Q{rng.randint(1, 4)}"
            problem.existing_fleet.add(system="h200", site=site.id, units=units, last_period=last)
    for year in range(2027, 2027 + kind.periods // 4):
        amount = round(yearly_capex * rng.uniform(0.9, 1.6), -5)
        window = {"first_period": f"{year}-Q1", "last_period": f"{year}-Q4"}
        problem.finance.budgets.add(amount=amount, includes_reserve=True, **window)
    if kind.deals:
        add_deals(problem, rng)
    if kind.scenarios:
        problem.uncertainty.commit_periods, problem.uncertainty.risk_weight = 2, kind.risk_weight
    for index in range(kind.scenarios):
        walk = accumulate(rng.gauss(0, _DEMAND_STEP) for _ in range(kind.periods))
        factors = [round(math.exp(level), 3) for level in walk]
        problem.uncertainty.scenarios.add(
            id=f"future-{index}", probability=1 / kind.scenarios, demand_factor=factors
        )
    return problem


def _system(rng: random.Random, kind: ProblemKind, name: str, total_kw: float) -> dict[str, Any]:
    hardware = _HARDWARE[name]
    price = hardware.price * rng.uniform(0.9, 1.1)
    decline = rng.uniform(0.97, 0.99)
    is_rack = hardware.gpus > 8
    allotted = max(2, round(total_kw / hardware.kw / kind.periods * rng.uniform(0.3, 0.7)))
    return {
        "id": name,
        "gpus_per_unit": hardware.gpus,
        "power_kw": hardware.kw,
        "average_power_fraction": 0.8,
        "liquid_heat_fraction": hardware.liquid,
        "max_units_per_rack": hardware.per_rack,
        "weight_kg": hardware.kg,
        "unit_price": [round(price * decline**period, -2) for period in range(kind.periods)],
        "deposit_fraction": rng.choice([0, 0.2, 0.3]),
        "support_cost_per_year": round(0.04 * price, -2),
        "lead_time_months": hardware.lead_months,
        "order_multiple": rng.choice([1, 1, 2] if is_rack else [1, 1, 4, 8]),
        "max_deliveries": [allotted] if is_rack else [],
    }


def _site(rng: random.Random, kind: ProblemKind, index: int, region: str) -> dict[str, Any]:
    others = kind.sites - kind.regions  # The first site of each region is built already.
    candidate = index >= kind.regions and rng.random() < kind.candidates * kind.sites / others
    liquid = candidate or rng.random() < 0.5
    kw = round(rng.uniform(*kind.site_kw) * (1 if liquid else 2), -1)
    site: dict[str, Any] = {
        "id": f"site-{index}",
        "region": region,
        "it_power_kw": [kw],
        "air_pue": round(rng.uniform(1.3, 1.55), 2),
        "rack_positions": [round(kw / (rng.uniform(75, 105) if liquid else rng.uniform(22, 31)))],
        "max_rack_kw": rng.choice([135, 150] if liquid else [22, 32, 45]),
        "max_rack_weight_kg": rng.choice([1400, 1800, 2000]),
        "electricity_price_per_kwh": [round(rng.uniform(0.05, 0.16), 3)],
        "rent_per_kw_month": [rng.randint(30, 45) if candidate else rng.randint(115, 185)],
    }
    if liquid:
        site["liquid_cooling"], site["liquid_pue"] = True, round(rng.uniform(1.08, 1.2), 2)
        site["liquid_cooling_kw"] = [round(kw * rng.uniform(0.6, 0.9))]
        site["air_cooling_kw"] = [round(kw * rng.uniform(0.2, 0.4))]
    if candidate:
        site["build"] = {
            "cost": round(kw * rng.uniform(11e3, 13e3), -3),
            "lead_time_months": rng.choice([6, 12, 18]),
        }
        site["fixed_cost_per_month"] = [round(kw * rng.uniform(10, 19), -2)]
    elif rng.random() < 0.35:  # A grid connection that grows.
        upgrade = rng.randrange(1, kind.periods)
        site["facility_power_kw"] = [
            round(kw * (0.8 if period < upgrade else 1.5)) for period in range(kind.periods)
        ]
    return site


def _workload(
    rng: random.Random, kind: ProblemKind, index: int, regions: list[str], total_kw: float
) -> dict[str, Any]:
    rate = rng.uniform(250, 2500)
    final = total_kw * _H200S_PER_KW / kind.workloads * rng.uniform(0.3, 1.1) * rate * 0.7
    start = rng.uniform(0.15, 0.35)
    demand = [round(final * start ** (1 - period / (kind.periods - 1)), -1) for period in range(kind.periods)]
    names = list(_HARDWARE)[: kind.systems]
    workload: dict[str, Any] = {
        "id": f"load-{index}",
        "demand": demand,
        "throughput_per_gpu": {name: round(rate * rng.uniform(*_HARDWARE[name].speed)) for name in names},
    }
    if rng.random() < 0.3:
        peak = rng.uniform(1.1, 1.4)
        workload["peak_demand"] = [round(mean * peak, -1) for mean in demand]
    if rng.random() < 0.5:
        workload["regions"] = [rng.choice(regions)]
    if kind.replicas:
        in_server, in_rack = rng.choice([(1, 1), (2, 1), (8, 4), (8, 24)])
        workload["gpus_per_replica"] = {
            name: in_rack if _HARDWARE[name].gpus > 8 else in_server for name in names
        }
    if not kind.firm:
        workload["unserved_cost_per_demand_hour"] = round(rng.uniform(8, 12) / rate, 6)
    return workload


def _offers(rng: random.Random, kind: ProblemKind, region: str, total_kw: float) -> list[dict[str, Any]]:
    offers = []
    for system, months, price in (("h200", 3, 3.6), ("b200", 12, 4.6), ("gb200", 3, 7.7)):
        offer: dict[str, Any] = {"id": f"{system}-{months}m-{region}", "system": system, "region": region}
        offer |= {"term_months": months, "gpu_multiple": 8}
        offer["price_per_gpu_hour"] = [round(price * rng.uniform(0.9, 1.1), 2)]
        if not (kind.firm and system == "h200"):  # Where all demand must be met, one offer has no cap.
            offer["max_gpus"] = [round(total_kw / kind.regions * rng.uniform(0.06, 0.2))]
        offers.append(offer)
    return offers
