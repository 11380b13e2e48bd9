"""Random rows for `tests.support.deals`: what vendors, providers and landlords offer."""

from random import Random

from fleetplan.schema.periods import Calendar
from fleetplan.v1 import Horizon

GPUS = {"air": 4, "wet": 8}


class _Dice(Random):
    def __init__(self, seed, periods, strict, richness):
        super().__init__(seed)
        self.strict, self.richness = strict, self.choice([0.5, 0.75, 1]) if richness is None else richness
        self.periods, start = (
            periods or self.randint(3, 4),
            self.choice(["2027-11", "2027-Q3", "2027-Q3", "2027"]),
        )
        self.horizon = {"start": start, "periods": self.periods}
        self.calendar = Calendar.of(Horizon(**self.horizon))
        self.m = self.calendar.months
        self.gpu = 730 * self.m  # What a GPU costs for a period, at 1 an hour.

    def chance(self, odds):
        return self.random() < odds * self.richness

    def some(self, odds, **fields):
        return {name: value for name, value in fields.items() if self.chance(odds)}

    def series(self, low, high, digits=2):
        return [round(self.uniform(low, high), digits) for _ in range(self.choice([1, self.periods]))]

    def label(self, first=0, past_end=0):
        return self.calendar.label(self.randint(first, max(first, self.periods - 1 + past_end)))

    def months(self, least, most):
        """That round up to so many periods."""
        return max(self.randint(least, most) * self.m - self.choice([0, 0, self.m // 3]), least)

    def money(self, low, high):
        """In periods of one GPU."""
        return round(self.uniform(low, high) * self.gpu, 2)

    def milestones(self):
        events = ["MILESTONE_EVENT_ORDER", "MILESTONE_EVENT_DELIVERY"]
        return [
            {"fraction": self.choice([0.1, 0.25]), "after": self.choice(events), "months": self.months(0, 2)}
            for _ in range(self.randint(1, 2))
        ]

    def tags(self, name):
        return self.some(0.25, labels={"cost_centre": name, self.choice(["po", "account"]): f"{name}-1"})


class Sellers(_Dice):
    def price(self, system):
        return self.series(1.2 * self.gpu * GPUS[system], 3 * self.gpu * GPUS[system])

    def system(self, name, power, liquid):
        plain = {"id": name, "gpus_per_unit": GPUS[name], "power_kw": power, "liquid_heat_fraction": liquid}
        return (
            plain
            | {"service_life_months": self.randint(2 * self.m, 7 * self.m)}
            | ({} if self.chance(0.3) else {"unit_price": self.price(name)})
            | self.some(
                0.3,
                max_units_per_rack=2,
                deposit_fraction=0.3,
                order_cost=self.series(0, self.gpu),
                support_cost_per_year=self.randint(100, 2000),
                lead_time_months=self.months(0, 1),
                max_deliveries=self.series(1, 4, 0),
                software_cost_per_gpu_year=self.randint(50, 500),
                depreciation_months=self.randint(self.m, 8 * self.m),
            )
            | self.some(0.15, available_from=self.label(), delivery_delay_months=self.months(1, 2))
            | self.tags(name)
        )

    def lease(self, system):
        rent = round(self.uniform(300, 800) * GPUS[system], 2)
        return {"lease_price_per_month": rent, "lease_term_months": self.months(1, 4)}

    def quote(self, index):
        system = self.choice(list(GPUS))
        quote = {"id": f"quote-{index}", "system": system} | self.tags(f"quote-{index}")
        first, last = sorted([self.label(-1), self.label(0, 1)])
        quote |= self.some(
            0.25,
            vendor=self.choice(["acme", "zenith"]),
            valid_from=first,
            valid_until=last,
            lead_time_months=self.months(0, 1),
            order_cost=self.series(0, self.gpu),
            order_multiple=2,
            max_deliveries=self.series(1, 4, 0),
            min_order_units=self.randint(2, 3),
        ) | self.some(0.1, min_total_units=self.randint(1, 2))
        if self.chance(0.3):
            return quote | self.lease(system)
        tiers = [{"from_units": self.randint(1, 3), "fraction": 0.15}, {"from_units": 4, "fraction": 0.4}]
        if self.chance(0.6):
            kind = self.choice(["DISCOUNT_KIND_ALL_UNITS", "DISCOUNT_KIND_INCREMENTAL"])
            quote |= {"discounts": tiers[: self.randint(1, 2)], "discount_kind": kind}
        return (
            quote
            | {"unit_price": self.price(system)}
            | self.some(0.4, deposit_fraction=0.2, payments=self.milestones())
        )

    def signed_order(self, index, quotes, sites):
        due = self.randint(-2, self.periods)
        site = self.choice([row for row in sites if "build" not in row or due >= 0])
        system = "wet" if site.get("liquid_cooling") and self.random() < 0.5 else "air"
        order = {"id": f"po-{index}", "system": system, "site": site["id"], "units": 1}
        order |= {"delivery_period": self.calendar.label(due)} | self.tags(order["id"])
        order |= self.some(0.4, delivery_cost=self.money(0, 1))
        if own := [row["id"] for row in quotes if row["system"] == system]:
            order |= self.some(0.6, quote=self.choice(own))
        if due >= 0:
            order |= self.some(
                0.6, max_deferral_months=2 * self.m, deferral_fee_per_month=self.randint(0, 100)
            )
            if "build" in site or self.chance(0.5):
                order["cancellation_fee"] = self.money(0, 4)
        if self.chance(0.25):
            return order | self.lease(system)
        price = self.price(system)[0]
        payments = [{"period": self.label(0, 1), "amount": round(price / 4, 2)}]
        paid = self.some(0.6, paid=round(price / 5, 2)) if due >= 0 else {}
        return order | {"unit_price": price} | paid | self.some(0.5, due=payments)

    def offer(self, index):
        offer = {"id": f"cloud-{index}", "system": self.choice(list(GPUS)), "region": self.choice("ab")}
        offer |= {"price_per_gpu_hour": self.series(0.7, 2.5), "gpu_multiple": self.choice([2, 4])}
        offer |= self.some(
            0.35, max_gpus=self.series(8, 20, 0), throughput_loss_fraction=0.1, carbon_kg_per_gpu_hour=0.4
        ) | self.tags(offer["id"])
        if index and "block_start_hours" in self.horizon:
            return offer | {"hourly": True}
        return offer | self.some(0.5, term_months=self.months(1, 3), prepaid_fraction=0.4)

    def signed_rental(self):
        first, last = sorted([self.label(-2), self.label(0, 2)])
        return (
            {"id": "reserved", "offer": "cloud-0", "gpus": self.randint(1, 6)}
            | self.tags("reserved")
            | self.some(
                0.6, start_period=first, last_period=last, price_per_gpu_hour=0.9, prepaid_fraction=0.5
            )
        )

    def commitment(self, offers):
        first, last = sorted([self.label(-1), self.label()])
        row = {"id": "pledge", "offers": [offer["id"] for offer in offers[: self.randint(1, 2)]]}
        row |= {"min_spend": self.money(5, 30)} | self.some(0.4, first_period=first, last_period=last)
        return row | self.tags("pledge") | self.choice([{}, {"avoidable": True}, {"spent": self.money(0, 5)}])


class Landlords(_Dice):
    def site(self, name, *, liquid):
        site = {"id": name, "region": self.choice("ab"), "liquid_cooling": liquid} | self.tags(name)
        site |= {"it_power_kw": self.series(32, 60), "electricity_price_per_kwh": self.series(0.02, 0.15)}
        return (
            site
            | self.some(
                0.25,
                facility_power_kw=self.series(45, 70),
                air_cooling_kw=self.series(28, 40),
                rack_positions=self.series(3, 6, 0),
                rent_per_kw_month=self.series(10, 60),
                fixed_cost_per_month=self.series(0, 500),
                power_headroom_fraction=0.1,
                max_new_racks=self.series(1, 2, 0),
                freight_per_unit={"air": self.money(0, 0.5), "wet": self.money(0, 1)},
                duty_fraction=0.08,
            )
            | self.some(0.6, carbon_kg_per_kwh=self.series(0.05, 0.7))
        )

    def works(self):
        works = {"cost": self.money(0, 8), "lead_time_months": self.months(0, 2) if self.chance(0.8) else 0}
        works |= self.some(
            0.35,
            service_life_months=self.randint(2, 9) * self.m,
            payments=self.milestones(),
            depreciation_months=self.randint(self.m, 6 * self.m),
        )
        return works | (
            self.some(0.2, started=self.label(-2, -2)) or self.some(0.25, earliest_start=self.label(0, -1))
        )

    def contract(self, site):
        terms = {"term_months": self.months(2, 5)} | self.some(
            0.6,
            min_billed_kw=self.series(5, 30),
            exit_fee=self.series(0, 2 * self.gpu),
            end_fee=self.money(0, 1),
        )
        terms |= self.some(0.3, renews=False)
        if "build" not in site:
            terms |= self.some(0.5, start_period=self.calendar.label(-self.randint(0, 2)))
        return site | {"contract": terms, "rent_per_kw_month": self.series(10, 80)}

    def sites(self):
        sites = [self.site("old", liquid=self.random() < 0.3)]
        if self.chance(0.5):
            colo = self.site("colo", liquid=self.random() < 0.7)
            sites.append(self.contract(colo))
        for name in ("new", "annex"):
            if self.chance(0.7 if name == "new" else 0.4):
                sites.append(self.candidate(name, sites))
        return sites

    def candidate(self, name, sites):
        build = self.works() | self.some(0.2, delay_months=self.months(1, 2))
        site = self.site(name, liquid=True) | {"build": build}
        if name == "annex":
            build.pop("started", None)
            build |= self.some(0.6, requires="new") if sites[-1]["id"] == "new" else {}
        if self.chance(0.5):
            plain = [
                row["id"] for row in sites if "contract" not in row and "replaces" not in row.get("build", {})
            ]
            build |= {"replaces": self.choice(plain)} | self.some(
                0.5, downtime_months=min(self.m, build["lead_time_months"])
            )
        return self.contract(site) if self.chance(0.25) else site

    def existing(self, index, site):
        row = {"system": "air", "site": site["id"], "units": self.randint(1, 2)} | self.tags(f"fleet-{index}")
        row |= self.some(
            0.45,
            id=f"fleet-{index}",
            last_period=self.label(0, 1),
            resale_value=self.series(0, 3 * self.gpu),
            removal_cost=self.money(0, 0.5),
        )
        return row | ({"may_retire": True} if "contract" in site or self.chance(0.6) else {})

    def equipment(self, name, sites):
        row = {"id": name, "gpus_per_pod": self.choice([8, 12, 16]), "cost": self.money(0, 4)} | self.tags(
            name
        )
        row |= self.some(
            0.45,
            power_kw=self.randint(1, 3),
            rack_positions=1,
            systems=[self.choice(list(GPUS))],
            sites=[site["id"] for site in self.sample(sites, self.randint(1, len(sites)))],
            service_life_months=self.randint(2, 5) * self.m,
            depreciation_months=self.randint(self.m, 4 * self.m),
        )
        places = [
            site["id"]
            for site in sites
            if "build" not in site and site["id"] in row.get("sites", [site["id"]])
        ]
        if places and self.chance(0.4):
            since = self.some(0.6, since=self.calendar.label(-self.randint(1, 2)))
            row["installed"] = [{"site": self.choice(places), "pods": 1} | since]
        return row

    def power_option(self, index):
        row = {"id": f"power-{index}", "campus": "campus", "power_kw": self.randint(10, 40)} | self.works()
        return (
            row
            | self.tags(row["id"])
            | self.some(
                0.6, electricity_price_per_kwh=self.series(0.01, 0.2), carbon_kg_per_kwh=self.series(0, 0.8)
            )
        )
