"""Seeded small problems that mix deals, refresh, power and resilience with all the other rules.

Prices are set so that buying, leasing, renting and going short come close, and the limits bind.
"""

from tests.support.deal_rows import GPUS, Landlords, Sellers
from tests.support.problems import TOY

_BUDGETS = ("CAPEX", "CASH", "OPEX", "SIGNED")


def deal_problem(seed, *, periods=None, strict=False, richness=None):
    """Most are feasible, and `strict` ones often are not. `richness`, up to 1, scales each rule's chance."""
    return _Deals(seed, periods, strict, richness).problem()


class _Deals(Sellers, Landlords):
    def rows(self, odds, most, make):
        return [make(index) for index in range(self.randint(1, most))] if self.chance(odds) else []

    def problem(self):
        self.horizon |= self.some(0.2, block_start_hours=[8, 20])
        sites, quotes = self.sites(), self.rows(0.9, 3, self.quote)
        offers = [self.offer(index) for index in range(self.randint(1, 2))]
        workloads = [self.workload(index, offers) for index in range(self.randint(1, 2))]
        problem = {
            "horizon": self.horizon,
            "systems": [self.system("air", 10, 0), self.system("wet", 14.3, 0.8)],
            "sites": sites,
            "existing_fleet": [
                self.existing(index, site)
                for index, site in enumerate(sites)
                if "build" not in site and self.chance(0.7)
            ],
            "cloud_offers": offers,
            "workloads": workloads + self.rows(0.25, 1, lambda _: self.run(sites, offers)),
            "quotes": quotes,
            "vendors": self.rows(0.3 * bool(quotes), 1, lambda _: self.vendor(quotes)),
            "signed_orders": self.rows(0.6, 2, lambda index: self.signed_order(index, quotes, sites)),
            "signed_rentals": self.rows(0.3, 1, lambda _: self.signed_rental()),
            "cloud_commitments": self.rows(0.35, 1, lambda _: self.commitment(offers)),
            "equipment": self.rows(
                0.45, 2, lambda index: self.equipment(["fabric", "cooling"][index], sites)
            ),
            "policy": self.some(0.6, target_utilization=0.9, spike_buffer=0.1, spare_fraction=0.05),
            "finance": self.finance(),
        }
        problem |= self.power(sites) | self.by_token(workloads[0])
        if problem["carbon"]:
            for row in sites:
                row.setdefault("carbon_kg_per_kwh", 0)
            for row in offers:
                row.setdefault("carbon_kg_per_gpu_hour", 0)
        problem |= {"pins": self.rows(0.3, 2, lambda _: self.pin(problem))}
        problem |= self.some(0.2, intentions=self.intentions(problem))
        for workload in workloads:
            workload |= self.later_demand(workload)
        problem["finance"] |= self.some(0.3, resale_fraction=self.choice([0.3, 0.9]))
        for system in problem["systems"]:
            system |= self.some(0.3, adoption_cost=self.money(1, 8))
        return {name: value for name, value in problem.items() if value}

    def later_demand(self, workload):
        last = workload["demand"][-1]
        stated = {"later_demand": [last * self.uniform(0, 2), last * self.choice([0, 1.5])]}
        grown = {"later_growth": [self.uniform(-0.5, 1), self.uniform(0, 0.5)]}
        has_a_year = self.periods * self.calendar.months >= 12
        return self.choice([{}, {}, stated, grown]) | self.some(0.3 * has_a_year, seasonal=True)

    def vendor(self, quotes):
        quote = self.choice(quotes)
        return {"id": quote.get("vendor", quote["id"]), "max_share": self.choice([0.4, 0.6, 0.75])}

    def workload(self, index, offers):
        scale, price = self.choice([1, 1000]), self.uniform(2, 6)
        demand = self.series(3 * scale, 14 * scale)
        rates = {"air": scale, "wet": round(self.uniform(0.9, 2), 2) * scale}
        row = {"id": f"work-{index}", "demand": demand, "throughput_per_gpu": rates} | self.tags(
            f"work-{index}"
        )
        if self.random() < (0.2 if self.strict else 0.85):
            row["unserved_cost_per_demand_hour"] = price / scale
        if "block_start_hours" in self.horizon:
            row["daily_shape"] = [self.randint(1, 4) for _ in range(6)]
        return (
            row
            | self.some(0.1, regions=[offers[0]["region"]])
            | self.some(
                0.25,
                peak_demand=[1.3 * mean for mean in demand],
                thin_buffer_cost_per_demand_hour=price * self.uniform(0.2, 1) / scale,
                serving_cost_per_demand_hour={offers[-1]["region"]: self.uniform(0, 0.5) / scale},
                gpus_per_replica={"air": self.choice([2, 3]), "wet": self.choice([2, 4])},
                survives_loss_of=self.choice(["OUTAGE_SITE", "OUTAGE_REGION"]),
                min_owned_share=self.choice([0.3, 0.7]),
                software_gain_per_year=0.2,
                software_gain_so_far=0.1,
            )
        )

    def run(self, sites, offers):
        first, last = sorted([self.label(), self.label()])
        terms = {"gpu_hours": self.money(2, 10)} | self.some(
            0.5, earliest_start=first, deadline=last, max_gpus=6
        )
        terms |= self.choice([{}, {"system": "air"}, {"site": sites[0]["id"]}, {"offer": offers[0]["id"]}])
        row = {
            "id": "run",
            "training": terms,
            "gpu_equivalent": "air",
            "throughput_per_gpu": {"air": 1, "wet": 1.5},
        }
        return row if self.strict else row | {"unserved_cost_per_demand_hour": self.uniform(1, 5)}

    def by_token(self, workload):
        if not self.chance(0.2):
            return {}
        workload["inference"] = {"model": "toy", "input_tokens": 100, "output_tokens": 100}
        workload["demand_unit"] = "DEMAND_UNIT_REQUESTS_PER_SECOND"
        price = self.uniform(1, 4) / workload["throughput_per_gpu"]["air"]
        offer = {"id": "tokens", "model": "toy", "region": self.choice("ab")} | self.tags("tokens")
        offer |= {"price_per_million_input_tokens": price, "price_per_million_output_tokens": price}
        offer["carbon_kg_per_million_output_tokens"] = price / 2
        limit = self.some(0.5, max_output_tokens_per_second=50 * max(workload["demand"]))
        return {"models": [TOY], "serverless_offers": [offer | limit]}

    def power(self, sites):
        carbon = self.some(
            0.3, price_per_tonne=self.series(20, 300), max_tonnes_per_year=self.randint(120, 300)
        )
        if "max_tonnes_per_year" in carbon:
            carbon |= self.some(0.4, carried_tonnes=self.randint(-3, 10))
        if not self.chance(0.5):
            return {"carbon": carbon}
        for site in self.sample(sites, self.randint(max(len(sites) - 1, 1), len(sites))):
            site["campus"] = "campus"
        campuses = [{"id": "campus", "grid_kw": self.series(35, 70)}]
        return {"carbon": carbon, "campuses": campuses, "power_options": self.rows(0.9, 2, self.power_option)}

    def finance(self):
        return (
            self.some(0.35, discount_rate=self.choice([0, 0.3]), obsolescence_per_year=self.choice([0, 0.4]))
            | self.some(0.2, terminal_value="TERMINAL_VALUE_NONE")
            | self.some(0.4, tax_rate=0.25)
            | self.some(0.45, budgets=[self.budget() for _ in range(self.randint(1, 2))])
        )

    def budget(self):
        first, last = sorted([self.label(), self.label()])
        kind = self.choice(_BUDGETS)
        amount = self.money(20, 60) if kind in ("CAPEX", "SIGNED") else self.money(40, 100)
        return {"amount": amount, "kind": f"BUDGET_KIND_{kind}"} | self.some(
            0.5, first_period=first, last_period=last, includes_reserve=True
        )

    def pin(self, problem):
        sites, first, last = problem["sites"], *sorted([self.label(), self.label()])
        choices = [
            ("ORDERS", self.some(0.6, system=self.choice(list(GPUS)), site=self.choice(sites)["id"])),
            ("RENTALS", self.some(0.5, offer="cloud-0")),
            *(("ORDERS", {"quote": row["id"]}) for row in problem["quotes"][:1]),
            *(
                ("BUILDS", {"site": row["id"]})
                for row in sites
                if "started" not in row.get("build", ["started"])
            ),
            *(("EXITS", {"site": row["id"]}) for row in sites if "contract" in row),
            *(
                ("RETIREMENTS", {"site": row["site"]})
                for row in problem["existing_fleet"]
                if "may_retire" in row
            ),
            *(("POWER_PURCHASES", {}) for row in problem.get("power_options", []) if "started" not in row),
        ]
        kind, names = self.choice(choices)
        bound = self.choice([{"exactly": 0}, {"at_least": 1}, {"at_most": 1}, {"at_least": 1, "at_most": 4}])
        return (
            {"decision": f"DECISION_KIND_{kind}"}
            | names
            | bound
            | self.some(0.3, first_period=first, last_period=last)
        )

    def intentions(self, problem):
        sellers = [
            {"system": "air"},
            *({"system": row["system"], "quote": row["id"]} for row in problem["quotes"]),
        ]
        orders = [
            self.choice(sellers)
            | {
                "site": self.choice(problem["sites"])["id"],
                "order_period": label,
                "units": self.randint(1, 3),
            }
            for label in self.sample(self.calendar.labels, 2 if self.periods > 1 else 1)
        ]
        return {"change_cost_per_gpu": self.money(0.1, 1.5), "orders": orders} | self.some(
            0.5, last_period=self.label()
        )
