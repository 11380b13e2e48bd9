"""Seeded random problems."""

from random import Random

from tests.support.problems import CASH

_LABELS = {
    1: ["2027-11", "2027-12", "2028-01"],
    3: ["2027-Q4", "2028-Q1", "2028-Q2"],
    12: ["2027", "2028", "2029"],
}


def tiny(seed, *, strict=False):
    """Mixes every feature, in so little room that all plans can be listed. `strict` ones seldom have any."""
    return _Tiny(seed, strict).problem()


def unvalued(problem):
    """With no residual value, which brute force does not know of."""
    return problem | {"finance": problem["finance"] | {"terminal_value": "TERMINAL_VALUE_NONE"}}


class _Tiny(Random):
    def __init__(self, seed, strict):
        super().__init__(seed)
        self.strict = strict
        self.months = self.choice([1, 3, 3, 12])
        self.halls, self.periods = self.choice([(1, 3), (2, 2)])
        self.labels = _LABELS[self.months][: self.periods]

    def some(self, chance, **fields):
        return {name: value for name, value in fields.items() if self.random() < chance}

    def series(self, low, high, digits=2):
        return [round(self.uniform(low, high), digits) for _ in range(self.choice([1, self.periods]))]

    def problem(self):
        sites = [self.site(index) for index in range(self.halls)]
        offers = [self.offer()] if self.random() < 0.8 else []
        regions = sorted({row["region"] for row in sites + offers})
        existing = {"system": "air", "site": "hall-0", "units": 1}
        existing |= self.some(0.5, last_period=self.choice(self.labels))
        return {
            "horizon": {"start": self.labels[0], "periods": self.periods},
            "systems": [self.system("air", 4, 10, 0), self.system("wet", 8, 14.3, 0.8)],
            "sites": sites,
            "existing_fleet": [existing] if self.random() < 0.4 else [],
            "cloud_offers": offers,
            "workloads": [self.workload(index, regions) for index in range(self.randint(1, 2))],
            "policy": self.some(
                0.5, target_utilization=0.9, spike_buffer=0.1, spare_fraction=0.05, contingency=0.2
            ),
            "finance": self.some(
                0.4, discount_rate=self.choice([0, 0.3]), obsolescence_per_year=self.choice([0, 0.4])
            )
            | self.some(0.25, terminal_value="TERMINAL_VALUE_NONE")
            | self.some(0.5, budgets=[self.budget() for _ in range(self.randint(1, 2))]),
        }

    def system(self, name, gpus, power, liquid):
        return {
            "id": name,
            "gpus_per_unit": gpus,
            "power_kw": power,
            "weight_kg": 10 * power,
            "liquid_heat_fraction": liquid,
            "unit_price": self.series(2000 * gpus, 4000 * gpus),
        } | self.some(
            0.35,
            average_power_fraction=0.6,
            max_units_per_rack=self.randint(2, 3),
            deposit_fraction=0.3,
            order_cost=self.series(0, 3000),
            support_cost_per_year=self.randint(100, 2000),
            lead_time_months=self.randint(0, self.months),
            service_life_months=self.randint(2 * self.months, 4 * self.months),
            order_multiple=self.randint(1, 2),
            max_deliveries=self.series(0.6, 2.4, 0),
        )

    def site(self, index):
        room = 39 if index == 0 else 29
        site = {
            "id": f"hall-{index}",
            "region": self.choice("ab"),
            "electricity_price_per_kwh": self.series(0, 0.2),
        }
        if self.random() < 0.7:
            site["it_power_kw"] = self.series(room - 12, room)
        if "it_power_kw" not in site or self.random() < 0.3:
            site["facility_power_kw"] = self.series(room, room + 10)
        site |= self.some(
            0.25,
            air_pue=1.3,
            air_cooling_kw=self.series(10, 25),
            max_rack_kw=self.choice([12, 28.6]),
            max_air_kw_per_rack=15,
            max_rack_weight_kg=250,
            rack_positions=self.series(0.6, 3.4, 0),
            allowed_systems=["air"],
            rent_per_kw_month=self.series(10, 100),
            fixed_cost_per_month=self.series(0, 500),
        )
        if self.random() < 0.75:
            site |= {"liquid_cooling": True} | self.some(
                0.3, liquid_pue=1.1, liquid_cooling_kw=self.series(10, 25)
            )
        if index and self.random() < 0.6:
            site["build"] = {"cost": self.randint(0, 20000)} | self.some(
                0.5, lead_time_months=self.randint(0, self.months), service_life_months=5 * self.months
            )
        return site

    def offer(self):
        return {
            "id": "cloud",
            "system": self.choice(["air", "wet"]),
            "region": self.choice("ab"),
            "price_per_gpu_hour": self.series(0.2, 3),
            "gpu_multiple": 6,
            "max_gpus": self.series(5, 17, 0),
        } | self.some(0.5, term_months=self.randint(1, 3 * self.months))

    def workload(self, index, regions):
        scale = self.choice([1, 1000])
        demand = self.series(0, (30 if self.strict else 12) * scale)
        rates = {"air": scale} | self.some(0.8, wet=round(self.uniform(0.8, 2), 2) * scale)
        price = self.uniform(1, 6) / scale
        return (
            {"id": f"work-{index}", "demand": demand, "throughput_per_gpu": rates}
            | self.some(0.1 if self.strict else 0.5, unserved_cost_per_demand_hour=price)
            | self.some(
                0.3,
                peak_demand=[1.4 * mean for mean in demand],
                regions=[self.choice(regions)],
                target_utilization=1,
                spike_buffer=0,
                thin_buffer_cost_per_demand_hour=price * self.random(),
                serving_cost_per_demand_hour={self.choice(regions): self.uniform(0, 1) / scale},
            )
        )

    def budget(self):
        first, last = sorted(self.choices(self.labels, k=2))
        return {"amount": self.randint(10000, 90000)} | self.some(
            0.4, first_period=first, last_period=last, kind=CASH, includes_reserve=True
        )


def hard():
    """The cloud has no limit, so a first plan is easy. Proving the best at gap 0 takes far too long."""
    random, periods = Random(1), 16
    systems = [
        {
            "id": f"system-{k}",
            "gpus_per_unit": gpus,
            "power_kw": round(gpus * random.uniform(1.5, 1.9), 1),
            "max_units_per_rack": 72 // gpus,
            "unit_price": [round(gpus * random.uniform(48000, 52000)) for _ in range(periods)],
            "order_cost": random.randint(100_000, 300_000),
            "order_multiple": random.randint(1, 3),
            "lead_time_months": 3,
            "service_life_months": random.randint(24, 42),
        }
        for k, gpus in enumerate([8, 16, 36, 72])
    ]
    sites = [
        {
            "id": f"hall-{s}",
            "it_power_kw": random.randint(500, 900),
            "rack_positions": random.randint(5, 9),
            "max_air_kw_per_rack": random.randint(100, 150),
            "electricity_price_per_kwh": round(random.uniform(0.07, 0.1), 4),
        }
        for s in range(8)
    ]
    workloads = [
        {
            "id": f"work-{w}",
            "demand": [round(random.uniform(0.8, 1.2) * 50_000 * (t + 3)) for t in range(periods)],
            "throughput_per_gpu": {system["id"]: random.randint(900, 1100) for system in systems},
        }
        for w in range(3)
    ]
    return {
        "horizon": {"start": "2027-Q1", "periods": periods},
        "systems": systems,
        "sites": sites,
        "cloud_offers": [{"id": "cloud", "system": "system-0", "price_per_gpu_hour": 5}],
        "workloads": workloads,
        "finance": {
            "budgets": [
                {"amount": 61_000_000, "first_period": f"{year}-Q1", "last_period": f"{year}-Q4"}
                for year in range(2027, 2031)
            ]
        },
    }
