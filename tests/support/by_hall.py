"""Seeded random problems with replicas, blocks of hours, serverless offers and runs, and their optimum.

The optimum comes from a plain MIP with a whole number for each workload in each hall. It reads a dict, and
uses no product code.
"""

import math
from collections import Counter
from itertools import product
from random import Random

import numpy as np
from scipy.optimize import Bounds, LinearConstraint, milp

from tests.support.problems import CASH, TOY, paper

_HOURS, _LABELS = 2190, ["2027-Q1", "2027-Q2"]
_PERIODS = range(len(_LABELS))


def varied(seed, *, strict=False):
    """`strict` ones seldom have a plan."""
    random = Random(seed)

    def some(chance, **fields):
        return {name: value for name, value in fields.items() if random.random() < chance}

    def between(low, high):
        return round(random.uniform(low, high), 2)

    def workload(name):
        price = between(1, 6)
        return (
            {"id": name, "throughput_per_gpu": {"small": 1} | some(0.7, large=between(1, 2))}
            | some(
                0.6, gpus_per_replica=some(0.8, small=random.choice([1, 2, 6]), large=random.choice([3, 8]))
            )
            | some(0.05 if strict else 0.4, unserved_cost_per_demand_hour=price)
            | some(0.3, software_gain_per_year=0.3, compliance_overhead=0.2)
            | some(0.15, regions=["a"], thin_buffer_cost_per_demand_hour=price * random.random())
        )

    def serving(name):
        demand = [between(0, 24 if strict else 9) for _ in _PERIODS]
        request = {"model": "toy", "input_tokens": 300, "output_tokens": 100}
        return (
            workload(name)
            | {"demand": demand, "inference": request | some(0.5, cached_prompt_fraction=0.4)}
            | {"demand_unit": "DEMAND_UNIT_REQUESTS_PER_SECOND"}
            | some(0.6, daily_shape=[random.choice([0, 1, 1, 2]) for _ in range(3)] + [1.5])
            | some(0.3, peak_demand=[1.7 * mean for mean in demand], target_utilization=0.6, spike_buffer=0.2)
            | some(0.3, serving_cost_per_demand_hour={"a": between(0, 1), "b": between(0, 1)})
        )

    terms = {"gpu_hours": between(1, 16) * _HOURS} | some(0.3, max_gpus=8)
    run = workload("run") | {
        "training": terms | random.choice([{}, {"deadline": _LABELS[0]}, {"earliest_start": _LABELS[1]}])
    }
    hall = {"max_air_kw_per_rack": 100, "electricity_price_per_kwh": 0}
    offer = {"gpu_multiple": 4, "max_gpus": 8 if strict else 12}
    tokens = {
        "id": "tokens",
        "model": "toy",
        "region": "b",
        "price_per_million_input_tokens": between(0.3, 2),
    }
    tokens |= {"price_per_million_output_tokens": between(1, 4), "price_per_million_cached_tokens": 0.1}
    return paper(
        systems=[
            {"id": "small", "gpus_per_unit": 4, "power_kw": 10, "unit_price": between(6000, 14000)},
            {"id": "large", "gpus_per_unit": 8, "power_kw": 20, "unit_price": between(16000, 40000)},
        ],
        sites=[
            hall | {"id": f"hall-{s}", "region": "aab"[s], "it_power_kw": random.choice([10, 20, 30])}
            for s in range(3)
        ],
        cloud_offers=[
            offer
            | {"id": "quarterly", "system": "large", "region": "b", "price_per_gpu_hour": between(2, 4)},
            offer
            | {
                "id": "hourly",
                "system": "small",
                "region": "a",
                "price_per_gpu_hour": between(1, 3),
                "hourly": True,
            },
        ],
        serverless_offers=[tokens | some(0.9 if strict else 0.4, max_output_tokens_per_second=400)]
        * (random.random() < 0.6),
        models=[TOY],
        workloads=[serving("chat"), serving("code")] + ([run] if random.random() < 0.5 else []),
        policy=some(0.4, spare_fraction=0.1),
        finance=some(0.25, budgets=[{"amount": random.randint(40_000, 120_000), "kind": CASH}]),
    ) | {
        "horizon": {
            "start": _LABELS[0],
            "periods": 2,
            "block_start_hours": random.choice([[], [0, 12], [3, 9, 18]]),
        }
    }


def optimum(problem):
    """The least objective of a `varied` problem, or infinity if there is no plan."""
    return _Plain(problem).optimum()


class _Plain:
    def __init__(self, problem):
        self.problem, self.columns, self.rows, self.cash = problem, [], [], Counter()
        starts = problem["horizon"]["block_start_hours"] or [0]
        self.blocks = [range(a, b) for a, b in zip(starts, [*starts[1:], starts[0] + 24], strict=True)]
        self.shares = [len(block) / 24 for block in self.blocks]
        self.slots = list(product(range(len(self.blocks)), _PERIODS))
        self.hourly_prices = {}  # By the id of a place's rows.
        self.places, self.tokens = [], {slot: Counter() for slot in self.slots}

    def column(self, *, pays=0.0, penalty=0.0, most=math.inf, whole=False):
        self.columns.append((pays + penalty, most, whole))
        self.cash[len(self.columns) - 1] = pays
        return len(self.columns) - 1

    def at_most(self, terms, limit):
        self.rows.append((terms, limit))

    def at_least(self, terms, limit):
        self.at_most({column: -weight for column, weight in terms.items()}, -limit)

    def optimum(self):
        self.supply()
        for load in self.problem["workloads"]:
            (self.run if "training" in load else self.serve)(load)
        for offer, sent in product(self.problem["serverless_offers"], self.tokens.values()):
            self.at_most(sent, offer.get("max_output_tokens_per_second", math.inf))
        for budget in self.problem["finance"].get("budgets", []):
            self.at_most(self.cash, budget["amount"])
        cost, most, whole = zip(*self.columns, strict=True)
        matrix = [[terms.get(column, 0) for column in range(len(cost))] for terms, _ in self.rows]
        limits = LinearConstraint(matrix, ub=[limit for _, limit in self.rows])
        found = milp(
            cost, constraints=limits, integrality=whole, bounds=Bounds(0, most), options={"mip_rel_gap": 0}
        )
        return found.fun if found.success else math.inf

    def supply(self):
        """A row for each place, block and period, which workloads then add their GPUs to."""
        usable = 1 - self.problem["policy"].get("spare_fraction", 0)
        for site in self.problem["sites"]:
            power = {}
            for system in self.problem["systems"]:
                units = self.column(pays=system["unit_price"], whole=True)  # Buying early costs no more.
                power[units] = system["power_kw"]
                self.place(
                    site,
                    system["id"],
                    {slot: {units: -usable * system["gpus_per_unit"]} for slot in self.slots},
                )
            self.at_most(power, site["it_power_kw"])
        for offer in self.problem["cloud_offers"]:
            lots, bill = {}, 4 * _HOURS * offer["price_per_gpu_hour"]
            for b, t in self.slots:
                if offer.get("hourly") or b == 0:
                    share = self.shares[b] if offer.get("hourly") else 1
                    most = offer["max_gpus"] // 4 * (not offer.get("hourly") or self.is_asked(b, t))
                    lots[b, t] = self.column(pays=bill * share, most=most, whole=True)
                lots.setdefault((b, t), lots[0, t])
            self.place(offer, offer["system"], {slot: {column: -4} for slot, column in lots.items()})

    def is_asked(self, b, t):
        return any(
            t in self.window(load)
            if "training" in load
            else load["demand"][t] and self.shape(load)[self.blocks[b]].any()
            for load in self.problem["workloads"]
        )

    def window(self, load):
        terms = load["training"]
        return [
            t for t in _PERIODS if terms.get("earliest_start", "") <= _LABELS[t] <= terms.get("deadline", "9")
        ]

    def shape(self, load):
        steps = np.array(load.get("daily_shape", [1]), dtype=float)
        return np.tile(np.repeat(steps / steps.mean(), 24 // len(steps)), 2)

    def place(self, source, system, rows):
        self.places.append((source["region"], system, rows))
        if source.get("hourly"):
            self.hourly_prices[id(rows)] = source["price_per_gpu_hour"]
        for terms in rows.values():
            self.at_most(terms, 0)

    def places_for(self, load):
        for region, system, rows in self.places:
            if system in load["throughput_per_gpu"] and region in load.get("regions", [region]):
                first = load["throughput_per_gpu"][system] / (1 + load.get("compliance_overhead", 0))
                rates = [first * (1 + load.get("software_gain_per_year", 0)) ** (t / 4) for t in _PERIODS]
                yield region, rows, rates, load.get("gpus_per_replica", {}).get(system)

    def shortfall(self, price, hours):
        return self.column(penalty=(price or 0) * hours, most=0 if price is None else math.inf)

    def run(self, load):
        terms, places = load["training"], {}
        done = {self.shortfall(load.get("unserved_cost_per_demand_hour"), 1): 1}
        for _, rows, rates, size in self.places_for(load):
            places[here := self.column(most=1, whole=True)] = 1
            for t in self.window(load):
                replicas = self.column(most=terms.get("max_gpus", 40) // (size or 1), whole=True)
                self.at_most({replicas: 1, here: -40}, 0)
                done[replicas] = (size or 1) * rates[t] * _HOURS
                if price := self.hourly_prices.get(id(rows)):
                    released = self.column(pays=-price * (size or 1) * _HOURS)
                    lots = self.column(whole=True)
                    self.at_most({released: size or 1, lots: -4}, 0)
                    self.at_most({lots: 4, replicas: -(size or 1)}, 0)
                    done[released] = -done[replicas]
                for b in range(len(self.blocks)):
                    rows[b, t][replicas] = size or 1
        self.at_most(places, 1)
        self.at_least(done, terms["gpu_hours"])

    def serve(self, load):
        margins, shape = self.problem["policy"] | load, self.shape(load)
        unserved_price = load.get("unserved_cost_per_demand_hour")
        thin_price = load.get("thin_buffer_cost_per_demand_hour", unserved_price)
        for t in _PERIODS:
            mean, on_average = load["demand"][t], Counter()
            top = max(load.get("peak_demand", load["demand"])[t], mean * shape.max())
            for b, (block, share) in enumerate(zip(self.blocks, self.shares, strict=True)):
                demand, peak = mean * shape[block].mean(), top * shape[block].max() / shape.max()
                steady, required = (
                    demand / margins["target_utilization"],
                    peak * (1 + margins["spike_buffer"]),
                )
                required = required if len(self.blocks) > 1 else max(required, steady)
                unserved, thin = (
                    self.shortfall(price, _HOURS * share) for price in (unserved_price, thin_price)
                )
                carried, served, unused = {unserved: 1}, {unserved: 1}, {}
                filled = demand / (required or 1)
                on_average.update({unserved: share, thin: share})
                for region, rows, rates, size in self.places_for(load):
                    price = load.get("serving_cost_per_demand_hour", {}).get(region, 0)
                    count = self.column(whole=bool(size))
                    active, traffic = self.column(), self.column(pays=price * _HOURS * share)
                    self.at_most({active: filled, traffic: -1}, 0)
                    self.at_most({traffic: 1, active: -1}, 0)
                    served[traffic] = 1
                    unused |= {active: 1, traffic: -1}
                    rows[b, t][count], carried[active] = size or 1, 1
                    self.at_most({active: 1, count: -(size or 1) * rates[t]}, 0)
                    on_average[count] = (size or 1) * rates[t] * share
                sent = self.serverless(load, demand * share)
                self.tokens[b, t][sent], on_average[sent] = peak * 100, steady * share
                self.at_least(served | {sent: demand}, demand)
                if unserved_price is not None and "serving_cost_per_demand_hour" in load:
                    sheds = self.column(most=1, whole=True)
                    self.at_most({unserved: 1, sheds: -demand}, 0)
                    self.at_most(unused | {sheds: required}, required)
                self.at_least(carried | {sent: required, thin: 1}, required)
            self.at_least(on_average, mean / margins["target_utilization"])

    def serverless(self, load, requests_per_second):
        if not self.problem["serverless_offers"] or "regions" in load:
            return self.column(most=0)
        (offer,), cached = (
            self.problem["serverless_offers"],
            load["inference"].get("cached_prompt_fraction", 0),
        )
        price = 300 * ((1 - cached) * offer["price_per_million_input_tokens"] + cached * 0.1)
        price += 100 * offer["price_per_million_output_tokens"]
        return self.column(pays=price / 1e6 * requests_per_second * _HOURS * 3600, most=1)
