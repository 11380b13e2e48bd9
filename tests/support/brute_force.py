"""The optimum of a tiny problem, by listing every plan. It reads a plain dict, and uses no product code.

It values nothing that is left, as `terminal_value: none` does.
"""

import math
from collections import Counter
from functools import cache
from itertools import product

import numpy as np
from scipy.optimize import linprog

_EPSILON = 1e-9


def optimum(problem):
    """The least objective, or infinity if there is no plan."""
    return _BruteForce(problem).optimum()


def _at(row, field, t, default=0):
    values = np.atleast_1d(row.get(field, default))
    return float(values[t if len(values) > 1 else 0])


class _BruteForce:
    """A site's or an offer's choice is a Counter of what it pays, delivers and supplies. Choices add up."""

    def __init__(self, problem):
        self.problem, self.policy, self.finance = problem, problem["policy"], problem["finance"]
        self.start, self.T = problem["horizon"]["start"], problem["horizon"]["periods"]
        self.m = 3 if "Q" in self.start else 1 if "-" in self.start else 12
        self.H = 730 * self.m
        self.serve = cache(self.serve)

    def d(self, t):
        return (1 + self.finance.get("discount_rate", 0.1)) ** (-t * self.m / 12)

    def window(self, row):
        def index(label):
            year, _, part = label.partition("-")
            return int(year) * 12 // self.m + int(part.lstrip("Q") or 1)

        first = index(row.get("first_period", self.start)) - index(self.start)
        return range(
            first, index(row["last_period"]) - index(self.start) + 1 if "last_period" in row else self.T
        )

    def lead(self, row):
        return math.ceil(row.get("lead_time_months", 0) / self.m)

    def life(self, row):
        return row.get("service_life_months", 60) // self.m

    def pay(self, choice, kind, t, amount):
        choice[kind, t] += amount
        choice["npv"] += amount * self.d(t)

    def pue(self, system, site):
        f = system["liquid_heat_fraction"]
        return f * site.get("liquid_pue", 1.15) + (1 - f) * site.get("air_pue", 1.45)

    def fits(self, site, units):
        for t in range(self.T):
            used = Counter()
            for system in self.problem["systems"]:
                if not (n := units[system["id"], t]):
                    continue
                kw, f = system["power_kw"], system["liquid_heat_fraction"]
                per_rack = math.floor(
                    _EPSILON
                    + min(
                        system.get("max_units_per_rack", 1),
                        site.get("max_rack_kw", math.inf) / kw,
                        site.get("max_air_kw_per_rack", 40) / (kw * (1 - f)),
                        site.get("max_rack_weight_kg", math.inf) / system["weight_kg"],
                    )
                )
                barred = system["id"] not in site.get("allowed_systems", [system["id"]])
                if not per_rack or barred or (f and not site.get("liquid_cooling")):
                    return False
                used.update(
                    it_power_kw=n * kw,
                    facility_power_kw=n * kw * self.pue(system, site),
                    air_cooling_kw=n * kw * (1 - f),
                    liquid_cooling_kw=n * kw * f,
                    rack_positions=math.ceil(n / per_rack),
                )
            if any(amount > _at(site, limit, t, math.inf) + _EPSILON for limit, amount in used.items()):
                return False
        return True

    def fillings(self, site, slots, units):
        """Every list of deliveries that fits, with the units then standing."""
        if not slots:
            yield [], units
            return
        (system, v), n, units = slots[0], 0, units.copy()
        while self.fits(site, units):
            for deliveries, standing in self.fillings(site, slots[1:], units.copy()):
                yield ([(system, v, n), *deliveries] if n else deliveries), standing
            n += (lot := system.get("order_multiple", 1))
            units.update({(system["id"], t): lot for t in range(v, v + self.life(system))})

    def site_choices(self, site):
        existing = Counter()
        for row in self.problem["existing_fleet"]:
            if row["site"] == site["id"]:
                existing.update({(row["system"], t): row["units"] for t in self.window(row)})
        build = site.get("build")
        for opens in [*range(self.lead(build), self.T), self.T] if build else [0]:
            slots = [(k, v) for k in self.problem["systems"] for v in range(max(opens, self.lead(k)), self.T)]
            for deliveries, units in self.fillings(site, slots, existing):
                choice = Counter()
                if build and opens < self.T:
                    self.pay(choice, "capex", opens - self.lead(build), build["cost"])
                for delivery in deliveries:
                    self.buy(choice, *delivery)
                for t in range(opens, self.T):
                    self.run(choice, site, units, t)
                yield choice

    def buy(self, choice, system, v, n):
        o = v - self.lead(system)
        price, deposit = n * _at(system, "unit_price", o), system.get("deposit_fraction", 0)
        self.pay(choice, "capex", o, price * deposit)
        self.pay(choice, "capex", v, price * (1 - deposit))
        self.pay(choice, "opex", v, _at(system, "order_cost", o))
        choice["delivered", system["id"], v] += n

    def run(self, choice, site, units, t):
        self.pay(choice, "opex", t, self.m * _at(site, "fixed_cost_per_month", t))
        for system in self.problem["systems"]:
            n, kw = units[system["id"], t], system["power_kw"]
            kwh = self.H * kw * system.get("average_power_fraction", 0.8) * self.pue(system, site)
            each = kwh * _at(site, "electricity_price_per_kwh", t) + kw * self.m * _at(
                site, "rent_per_kw_month", t
            )
            self.pay(choice, "opex", t, n * (each + system.get("support_cost_per_year", 0) * self.m / 12))
            usable = n * system["gpus_per_unit"] * (1 - self.policy.get("spare_fraction", 0))
            choice["gpus", system["id"], site["region"], t] += usable

    def offer_choices(self, offer):
        term = math.ceil(offer.get("term_months", self.m) / self.m)
        for starts in product(
            range(0, int(max(offer["max_gpus"])) + 1, offer["gpu_multiple"]), repeat=self.T
        ):
            choice, pool = Counter(), ("gpus", offer["system"], offer["region"])
            for v, gpus in enumerate(starts):
                bill = gpus * self.H * _at(offer, "price_per_gpu_hour", v)
                for u in range(v, v + term):
                    self.pay(choice, "opex", u, bill)
                    choice[*pool, u] += gpus
            if all(choice[*pool, t] <= _at(offer, "max_gpus", t) for t in range(self.T)):
                yield choice

    def cash_left(self, plan):
        """What each cash budget leaves for serving costs. None if a budget or a vendor's limit is broken."""
        for system, v in product(self.problem["systems"], range(self.T)):
            if plan["delivered", system["id"], v] > _at(system, "max_deliveries", v, math.inf):
                return None
        left = []
        for budget in self.finance.get("budgets", []):
            window, cash = self.window(budget), "kind" in budget
            reserve = self.policy.get("contingency", 0.35) * budget.get("includes_reserve", False)
            free = budget["amount"] - sum(
                plan["capex", t] * (1 + reserve) + cash * plan["opex", t] for t in window
            )
            if free < -_EPSILON:
                return None
            if cash:
                left.append((window, free))
        return tuple(left)

    def serve(self, periods, supply, cash_left=()):
        """The least serving costs and penalties of these periods: a small program of its own."""
        columns, limits = [], dict(supply) | dict(enumerate(free for _, free in cash_left))
        whole = []
        for t, load in product(periods, self.problem["workloads"]):
            margins = {"target_utilization": 0.7, "spike_buffer": 0.25} | self.policy | load
            demand, peak = _at(load, "demand", t), _at(load, "peak_demand", t, load["demand"])
            required = max(demand / margins["target_utilization"], peak * (1 + margins["spike_buffer"]))
            cover, hours = (load["id"], t), self.H * self.d(t)
            limits[cover] = -required
            unserved = load.get("unserved_cost_per_demand_hour")
            thin = load.get("thin_buffer_cost_per_demand_hour", unserved)
            # All demand is served or shed. Shedding any leaves no GPU of the workload's unused.
            carry, shed, unused = ((name, cover) for name in ("carry", "shed", "unused"))
            limits |= {carry: -demand, shed: 0, unused: required}
            for price, most, weights in (
                (unserved, demand, {cover: -1, carry: -1, shed: 1}),
                (thin, required - demand, {cover: -1}),
            ):
                columns.append(((price or 0) * hours, 0 if price is None else most, weights))
            prices = load.get("serving_cost_per_demand_hour", {})
            if prices and unserved is not None:
                whole.append(len(columns))
                columns.append((0, 1, {shed: -demand, unused: required}))
            else:
                limits[shed] = demand
            for pool, _ in supply:
                _, system, region, when = pool
                rate = load["throughput_per_gpu"].get(system)
                if when == t and rate and required and region in load.get("regions", [region]):
                    # A GPU is filled as usual, or in full once the buffer is thin.
                    for filled in (demand / required, 1):
                        price = prices.get(region, 0) * rate * filled
                        paid = {b: price * self.H for b, (window, _) in enumerate(cash_left) if t in window}
                        weights = {cover: -rate, carry: -rate * filled, unused: rate * (1 - filled), pool: 1}
                        columns.append((price * hours, None, weights | paid))
        found = linprog(
            [cost for cost, _, _ in columns],
            [[weights.get(row, 0) for _, _, weights in columns] for row in limits],
            list(limits.values()),
            bounds=[(0, most) for _, most, _ in columns],
            integrality=[column in whole for column in range(len(columns))],
            options={"mip_rel_gap": 0},
        )
        return found.fun if found.success else math.inf

    def optimum(self):
        choices = [list(self.site_choices(site)) for site in self.problem["sites"]]
        choices += [list(self.offer_choices(offer)) for offer in self.problem["cloud_offers"]]
        least = math.inf
        for parts in sorted(product(*choices), key=lambda parts: sum(part["npv"] for part in parts)):
            plan = Counter()
            for part in parts:
                plan.update(part)
            if plan["npv"] >= least:  # Serving can only add to it.
                break
            if (cash_left := self.cash_left(plan)) is None:
                continue
            supply = tuple(sorted(item for item in plan.items() if item[0][0] == "gpus" and item[1]))
            by_period = (
                self.serve((t,), tuple(row for row in supply if row[0][3] == t)) for t in range(self.T)
            )
            if plan["npv"] + sum(by_period) < least:  # Cash budgets tie the periods together.
                least = min(least, plan["npv"] + self.serve(range(self.T), supply, cash_left))
        return least
