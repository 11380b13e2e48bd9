"""Adds deals, refresh, power and resilience to a synthetic problem."""

import random

from fleetplan.schema.periods import Calendar
from fleetplan.v1 import Problem, Site, System


def add_deals(problem: Problem, rng: random.Random) -> None:
    labels = Calendar.of(problem.horizon).labels
    racks = [system for system in problem.systems if system.gpus_per_unit > 8]
    open_sites = [site for site in problem.sites if not site.HasField("build")]
    for system in racks:
        _quotes(problem, system, labels, rng)
    _signed(problem, open_sites, labels, rng)
    _refresh(problem, open_sites, rng)
    _power(problem, rng)
    problem.vendors.add(id="vendor-0", max_share=0.35)
    problem.equipment.add(
        id="fabric",
        gpus_per_pod=576,
        cost=2.5e6,
        power_kw=40,
        rack_positions=1,
        systems=[row.id for row in racks],
    )
    for system in problem.systems:
        system.software_cost_per_gpu_year = 500
    for offer in problem.cloud_offers:
        offer.prepaid_fraction = 0.25 if offer.term_months > 3 else 0
        offer.throughput_loss_fraction = 0.05 if offer.system == "h200" else 0
    roaming = [workload for workload in problem.workloads if not workload.regions]
    for workload in roaming[:1]:
        workload.survives_loss_of = "OUTAGE_REGION"
    for workload in roaming[1:2]:
        workload.min_owned_share = 0.6
    problem.finance.tax_rate = 0.21
    yearly = problem.finance.budgets[0].amount
    problem.finance.budgets.add(amount=1.5 * yearly, kind="BUDGET_KIND_SIGNED", last_period=labels[3])


def _quotes(problem: Problem, system: System, labels: list[str], rng: random.Random) -> None:
    system.orderable = False
    allotted = system.max_deliveries[0]
    for index in range(3):
        level = rng.uniform(0.96, 1.06)
        quote = problem.quotes.add(
            id=f"{system.id}-{index}",
            system=system.id,
            vendor=f"vendor-{index}",
            unit_price=[round(price * level, -2) for price in system.unit_price],
            lead_time_months=rng.choice([3, 6, 9]),
            deposit_fraction=0.2,
            payments=[{"fraction": 0.1, "after": "MILESTONE_EVENT_DELIVERY", "months": 3}],
            max_deliveries=[round(allotted * rng.uniform(0.4, 0.8)) + 1],
        )
        if index == 2:
            quote.min_order_units, quote.valid_until = 4, labels[len(labels) // 2]
        else:
            quote.discounts.add(from_units=round(allotted * rng.uniform(1.5, 3)), fraction=0.06)
            quote.discount_kind = "DISCOUNT_KIND_INCREMENTAL" if index else "DISCOUNT_KIND_ALL_UNITS"
    problem.quotes.add(
        id=f"{system.id}-lease",
        system=system.id,
        lease_price_per_month=[round(price * 0.026, -2) for price in system.unit_price],
        lease_term_months=36,
    )


def _signed(problem: Problem, open_sites: list[Site], labels: list[str], rng: random.Random) -> None:
    server = problem.systems[0]
    for index, site in enumerate(rng.sample(open_sites, 2)):
        value = 16 * server.unit_price[0]
        problem.signed_orders.add(
            id=f"order-{index}",
            system=server.id,
            site=site.id,
            units=16,
            delivery_period=labels[1 + index],
            unit_price=server.unit_price[0],
            paid=0.2 * value,
            max_deferral_months=6,
            deferral_fee_per_month=0.003 * value,
            cancellation_fee=0.1 * value,
        )
    offer = next(offer for offer in problem.cloud_offers if offer.term_months > 3)
    gpus = int(offer.max_gpus[0] // 16 * 8)
    problem.signed_rentals.add(id="running", offer=offer.id, gpus=gpus, last_period=labels[2])
    least = round(gpus * offer.price_per_gpu_hour[0] * 8760 * 1.5, -3)
    problem.cloud_commitments.add(id="commitment", offers=[offer.id], min_spend=least, last_period=labels[7])


def _refresh(problem: Problem, open_sites: list[Site], rng: random.Random) -> None:
    by_air = [site for site in open_sites if not site.liquid_cooling]
    for row in problem.existing_fleet:
        if row.site in {site.id for site in by_air}:
            row.units *= 3
        row.may_retire, row.removal_cost = True, 2000
        row.resale_value.extend(round(90e3 * 0.9**period) for period in range(problem.horizon.periods))
        row.ClearField("last_period")

    for index, old in enumerate(by_air[:2]):
        new = problem.sites.add()
        new.CopyFrom(old)
        new.MergeFrom(
            Site(id=f"{old.id}-liquid", liquid_cooling=True, max_rack_kw=150, max_rack_weight_kg=2000)
        )
        new.build.cost = round(old.it_power_kw[0] * rng.uniform(1500, 3000), -3)
        new.build.replaces = old.id
        new.build.lead_time_months, new.build.downtime_months = 9, 3 * index
    for site in [site for site in open_sites if site not in by_air[:2]][-2:]:
        site.contract.term_months = 24
        site.contract.min_billed_kw.append(round(0.4 * site.it_power_kw[0]))
        site.contract.exit_fee.append(round(site.it_power_kw[0] * 600, -3))
    for site in problem.sites:
        site.max_new_racks.append(max(site.rack_positions[0] // 3, 4))


def _power(problem: Problem, rng: random.Random) -> None:
    for site in problem.sites:
        site.carbon_kg_per_kwh.append(round(rng.uniform(0.1, 0.6), 2))
        site.power_headroom_fraction, site.duty_fraction = 0.05, rng.choice([0, 0, 0.03])
    for offer in problem.cloud_offers:
        offer.carbon_kg_per_gpu_hour = 0.4
    problem.carbon.price_per_tonne.append(60)
    sharing = [site for site in problem.sites if site.region == problem.sites[0].region]
    for site in sharing:
        site.campus = "campus"
    kw = sum(site.it_power_kw[0] for site in sharing if not site.build.replaces)
    problem.campuses.add(id="campus", grid_kw=[round(0.7 * kw)])
    terms = {"campus": "campus", "power_kw": round(0.25 * kw)}
    problem.power_options.add(id="substation", cost=round(250 * kw, -3), lead_time_months=18, **terms)
    problem.power_options.add(
        id="turbines",
        cost=round(400 * kw, -3),
        lead_time_months=6,
        electricity_price_per_kwh=[0.11],
        carbon_kg_per_kwh=[0.5],
        **terms,
    )
