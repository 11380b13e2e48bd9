"""Seeded problems as buyers state them: models, latency limits, catalog systems, quotes and a few sites."""

import random

from fleetplan import solver
from fleetplan.schema.periods import Calendar
from fleetplan.v1 import Problem

# A model, its precision, and the ranges of its prompt, its answer and the speed that a user expects.
_JOBS = [
    ("llama3.1-8b", "FP8", (400, 1200), (60, 250), (40, 70)),
    ("llama3.3-70b", "FP8", (1000, 3000), (250, 600), (25, 45)),
    ("qwen3-32b", "FP8", (2000, 6000), (200, 600), (20, 40)),
    ("qwen3-235b-a22b", "FP8", (1500, 4000), (300, 800), (25, 40)),
    ("gpt-oss-120b", "FP4", (1000, 4000), (400, 1000), (30, 60)),
    ("deepseek-r1", "FP4", (1500, 5000), (600, 1500), (20, 40)),
    ("kimi-k2", "FP4", (3000, 10000), (400, 900), (25, 45)),
]
_PRICES = {"b200": (410e3, 3), "gb200": (3.9e6, 6), "gb300": (4.8e6, 9)}  # With lead times, in months.
_B200S_PER_KW = 0.56
_OFFICE_HOURS = [0.5, 0.4, 0.45, 0.75, 1.2, 1.45, 1.5, 1.45, 1.35, 1.2, 1, 0.75]


def buyer_problem(rng: random.Random) -> Problem:
    """A problem whose demand grows until it would about fill the sites with B200s."""
    regions = rng.choice([["east"], ["east"], ["east", "west"]])
    periods = rng.choice([8, 12, 12, 12, 16])
    problem = Problem(horizon={"start": "2027-Q1", "periods": periods}, policy={"spare_fraction": 0.02})
    if rng.random() < 0.2:
        problem.horizon.block_start_hours.extend([8, 22])
    site_kw = rng.choice([900, 1400, 2000, 3000])
    for index in range(rng.randint(4, 7)):
        kw = round(site_kw * rng.uniform(0.5, 1.5), -1)
        _add_site(problem, rng, index, regions[index % len(regions)], kw)
    total_kw = sum(site.it_power_kw[0] for site in problem.sites)
    _add_supply(problem, rng, regions, total_kw)
    _add_workloads(problem, rng, regions, total_kw * _B200S_PER_KW * rng.uniform(0.6, 1))
    for year in range(2027, 2027 + periods // 4):
        amount = round(total_kw * 30e3 / (periods / 4) * rng.uniform(0.9, 1.6), -6)
        problem.finance.budgets.add(first_period=f"{year}-Q1", last_period=f"{year}-Q4", amount=amount)
    if rng.random() < 0.3:
        problem.finance.tax_rate = 0.21
    return problem


def _add_site(problem: Problem, rng: random.Random, index: int, region: str, kw: float) -> None:
    """Add a site. Every third is air-cooled and holds old servers, and every third is yet to be built."""
    price = round(rng.uniform(0.06, 0.14), 3)
    site = problem.sites.add(
        id=f"hall-{index}", region=region, it_power_kw=[kw], electricity_price_per_kwh=[price]
    )
    if index % 3 == 0:
        site.rack_positions.append(round(kw / rng.uniform(24, 30)))
        site.rent_per_kw_month.append(rng.randint(140, 195))
        problem.existing_fleet.add(
            system="h100",
            site=site.id,
            units=int(kw * rng.uniform(0.3, 0.65) / 10.2),
            last_period=Calendar.of(problem.horizon).label(rng.randint(4, 13)),
            may_retire=rng.random() < 0.5,
        )
        return
    site.liquid_cooling, site.max_rack_kw = True, 150
    site.rack_positions.append(round(kw / rng.uniform(85, 100)))
    site.fixed_cost_per_month.append(round(kw * rng.uniform(50, 70), -3))
    if index % 3 == 2:
        site.build.cost = round(kw * rng.uniform(10e3, 12e3), -4)
        site.build.lead_time_months = rng.choice([9, 12, 15])


def _add_supply(problem: Problem, rng: random.Random, regions: list[str], total_kw: float) -> None:
    problem.systems.add(id="h200")
    problem.systems.add(id="b200")
    for name in ("gb200", "gb300"):
        problem.systems.add(id=name, max_deliveries=[max(round(total_kw / 2200 * rng.uniform(0.6, 1.4)), 1)])
    for index in range(rng.randint(0, 5)):
        system = rng.choice(sorted(_PRICES))
        price, months = _PRICES[system]
        quote = problem.quotes.add(
            id=f"quote-{index}",
            vendor=rng.choice(["north", "south"]),
            system=system,
            unit_price=[round(price * rng.uniform(0.93, 1.04), -3)],
            lead_time_months=months,
            deposit_fraction=rng.choice([0.1, 0.2, 0.3]),
        )
        if rng.random() < 0.5:
            units = 64 if system == "b200" else rng.choice([8, 12])
            quote.discounts.add(from_units=units, fraction=round(rng.uniform(0.03, 0.08), 3))
    for region in regions:
        for name, months, price, most in (("on-demand", 3, 7, []), ("one-year", 12, 4.1, [total_kw * 0.15])):
            problem.cloud_offers.add(
                id=f"b200-{name}-{region}",
                system="b200",
                region=region,
                term_months=months,
                price_per_gpu_hour=[round(price * rng.uniform(0.92, 1.08), 2)],
                max_gpus=[round(gpus, -1) for gpus in most],
            )


def _add_workloads(problem: Problem, rng: random.Random, regions: list[str], b200s: float) -> None:
    periods = problem.horizon.periods
    jobs = rng.sample(_JOBS, rng.randint(2, 5))
    for model, precision, prompt, answer, speed in jobs:
        workload = problem.workloads.add(
            id=model, demand=[1e5], demand_unit="DEMAND_UNIT_REQUESTS_PER_SECOND"
        )
        job = workload.inference
        job.model, job.precision = model, f"PRECISION_{precision}"
        job.input_tokens, job.output_tokens = rng.randint(*prompt), rng.randint(*answer)
        job.min_tokens_per_second_per_user = rng.randint(*speed)
        if len(regions) > 1 and rng.random() < 0.3:
            workload.regions.append(rng.choice(regions))
        if problem.horizon.block_start_hours:
            workload.daily_shape.extend(_OFFICE_HOURS)
    rated = solver.validate(problem).resolved_problem.workloads
    for workload, rates in zip(problem.workloads, rated, strict=True):
        last = 0.7 * b200s / len(jobs) * rng.uniform(0.5, 1.5) * rates.throughput_per_gpu["b200"]
        growth = rng.uniform(1.08, 1.17)
        workload.demand[:] = [round(last / growth ** (periods - 1 - period), 1) for period in range(periods)]
        workload.software_gain_per_year = rng.choice([0, 0, 0.15])
    steady = round(b200s * rng.uniform(0.08, 0.2), -1)
    problem.workloads.add(
        id="research", gpu_equivalent="h100", demand=[steady], target_utilization=1, spike_buffer=0
    )
    if rng.random() < 0.7:
        tokens = round(b200s * rng.uniform(0.5e9, 1.5e9), -10)
        run = {"model": "llama3.1-70b", "tokens": tokens, "earliest_start": "2027-Q2", "deadline": "2027-Q4"}
        problem.workloads.add(id="training", training=run)
