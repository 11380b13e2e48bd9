"""The rules of docs/reference/rules.md written straight into Pyomo, to check the formulation against.

It leaves out what cannot stand or serve, states money in thousands and demand in GPUs, and is otherwise
literal. It shares no code with fleetplan's formulation, and takes a problem with its defaults filled in.
It has the core rules alone: no replicas, blocks of hours, serverless offers, runs or residual value.
"""

import math
from collections import defaultdict

import pyomo.environ as pyo

from fleetplan.schema.periods import Calendar
from fleetplan.v1 import BudgetKind

MONEY = 1000


def at(series, period):
    return series[period if len(series) > 1 else 0]


class PlainModel:
    def __init__(self, problem):
        self.problem, self.calendar = problem, Calendar.of(problem.horizon)
        self.end, self.months = self.calendar.periods, self.calendar.months
        self.hours, self.periods = 730 * self.months, range(self.end)
        self.model = model = pyo.ConcreteModel()
        model.whole, model.real = pyo.VarList(domain=pyo.NonNegativeIntegers), pyo.VarList(bounds=(0, None))
        model.rows = pyo.ConstraintList()
        self.capex, self.opex, self.penalty = (defaultdict(list) for _ in range(3))
        self.supply = defaultdict(list)  # By period: (system, region, GPUs).
        self.deliveries = defaultdict(list)
        for site in problem.sites:
            self.add_site(site)
        for system in problem.systems:
            for t in self.periods if system.max_deliveries else ():
                self.require(sum(self.deliveries[system.id, t]) <= at(system.max_deliveries, t))
        for offer in problem.cloud_offers:
            self.add_offer(offer)
        for t in self.periods:
            self.serve(t)
        self.add_accounts()

    def require(self, holds):
        if holds is not True:
            self.model.rows.add(holds)

    def variable(self, kind, most=None):
        variable = kind.add()
        variable.setub(most)
        return variable

    def d(self, t):
        return (1 + self.problem.finance.discount_rate) ** (-t * self.months / 12)

    def add_site(self, site):
        is_open = [1] * self.end
        if site.HasField("build"):
            lead = math.ceil(site.build.lead_time_months / self.months)
            opens = {v: self.variable(self.model.whole, 1) for v in self.periods[lead:]}
            self.require(sum(opens.values()) <= 1)
            is_open = [sum(opens[v] for v in opens if v <= t) for t in self.periods]
            for v, opening in opens.items():
                self.capex[v - lead].append(site.build.cost * opening)
        loads = defaultdict(list)
        for system in self.problem.systems:
            self.add_holding(system, site, loads)
        for t in self.periods:
            self.opex[t].append(self.months * at(site.fixed_cost_per_month, t) * is_open[t])
        for (limit, t), terms in loads.items():
            self.require(sum(terms) <= at(getattr(site, limit), t) * is_open[t])

    def add_holding(self, system, site, loads):
        kw, f = system.power_kw, system.liquid_heat_fraction
        per_rack = system.max_units_per_rack
        for limit, load in (
            ("max_rack_kw", kw),
            ("max_air_kw_per_rack", kw * (1 - f)),
            ("max_rack_weight_kg", system.weight_kg),
        ):
            if site.HasField(limit) and load:
                per_rack = min(per_rack, math.floor(getattr(site, limit) / load + 1e-9))
        barred = site.allowed_systems and system.id not in site.allowed_systems
        if not per_rack or barred or (f and not site.liquid_cooling):
            return
        held = defaultdict(list)
        for row in self.problem.existing_fleet:
            if (row.system, row.site) == (system.id, site.id):
                for t in self.calendar.window(row.first_period, row.last_period):
                    held[t].append(row.units)
        if system.orderable and system.unit_price:
            self.add_orders(system, site, held)
        pue = f * site.liquid_pue + (1 - f) * site.air_pue
        shares = {"it_power_kw": 1, "facility_power_kw": pue, "air_cooling_kw": 1 - f, "liquid_cooling_kw": f}
        for t, terms in held.items():
            units = sum(terms)
            for limit, share in shares.items():
                if getattr(site, limit) and share:
                    loads[limit, t].append(kw * share * units)
            if site.rack_positions:
                racks = self.variable(self.model.whole)
                self.require(units <= per_rack * racks)
                loads["rack_positions", t].append(racks)
            energy = (
                self.hours * kw * system.average_power_fraction * pue * at(site.electricity_price_per_kwh, t)
            )
            monthly = system.support_cost_per_year / 12 + kw * at(site.rent_per_kw_month, t)
            self.opex[t].append((energy + self.months * monthly) * units)
            gpus = system.gpus_per_unit * (1 - self.problem.policy.spare_fraction) * units
            self.supply[t].append((system.id, site.region, gpus))

    def add_orders(self, system, site, held):
        lead, life = (
            math.ceil(system.lead_time_months / self.months),
            system.service_life_months // self.months,
        )
        most = max(site.it_power_kw or site.facility_power_kw) / system.power_kw
        for v in self.periods[lead:]:
            lots = self.variable(self.model.whole, math.floor(most / system.order_multiple + 1e-9))
            units, price = system.order_multiple * lots, at(system.unit_price, v - lead)
            self.deliveries[system.id, v].append(units)
            self.capex[v - lead].append(price * system.deposit_fraction * units)
            self.capex[v].append(price * (1 - system.deposit_fraction) * units)
            if fee := at(system.order_cost, v - lead):
                ordered = self.variable(self.model.whole, 1)
                self.require(lots <= lots.ub * ordered)
                self.opex[v].append(fee * ordered)
            for t in self.periods[v : v + life]:
                held[t].append(units)

    def add_offer(self, offer):
        running = defaultdict(list)
        for v in self.periods:
            gpus = offer.gpu_multiple * self.variable(self.model.whole)
            bill = self.hours * at(offer.price_per_gpu_hour, v) * gpus
            for u in range(v, v + math.ceil(offer.term_months / self.months)):
                running[u].append(gpus)
                self.opex[u].append(bill)
        for t in self.periods:
            self.supply[t].append((offer.system, offer.region, sum(running[t])))
            if offer.max_gpus:
                self.require(sum(running[t]) <= at(offer.max_gpus, t))

    def serve(self, t):
        taken = defaultdict(list)
        for load in self.problem.workloads:
            demand, rates = at(load.demand, t), dict(load.throughput_per_gpu)
            required = max(
                demand / load.target_utilization, at(load.peak_demand, t) * (1 + load.spike_buffer)
            )
            best, cover = max(rates.values()), [self.variable(self.model.real, 0)]
            for source, (system, region, _) in enumerate(self.supply[t]):
                if rates.get(system) and (not load.regions or region in load.regions):
                    gpus = self.variable(self.model.real)
                    taken[source].append(gpus)
                    cover.append(rates[system] / best * gpus)
                    if required and (price := load.serving_cost_per_demand_hour.get(region)):
                        self.opex[t].append(price * self.hours * rates[system] * demand / required * gpus)
            for price, most in (
                ("unserved_cost_per_demand_hour", demand),
                ("thin_buffer_cost_per_demand_hour", required - demand),
            ):
                if load.HasField(price):
                    cover.append(self.variable(self.model.real, most / best))
                    self.penalty[t].append(getattr(load, price) * self.hours * best * cover[-1])
            self.require(sum(cover) >= required / best)
        for source, gpus in taken.items():
            self.require(sum(gpus) <= self.supply[t][source][2])

    def add_accounts(self):
        finance, nothing = self.problem.finance, self.variable(self.model.real, 0)
        for budget in finance.budgets:
            window = self.calendar.window(budget.first_period, budget.last_period)
            reserve = 1 + self.problem.policy.contingency * budget.includes_reserve
            paid = reserve * sum(term for t in window for term in self.capex[t])
            if budget.kind == BudgetKind.BUDGET_KIND_CASH:
                paid += sum(term for t in window for term in self.opex[t])
            self.require(nothing + paid / MONEY <= budget.amount / MONEY)
        streams = (self.capex, self.opex, self.penalty)
        total = sum(self.d(t) * sum(terms) for stream in streams for t, terms in stream.items())
        self.model.cost = pyo.Objective(expr=nothing + total / MONEY)


def optimum(problem):
    results = pyo.SolverFactory("appsi_highs").solve(PlainModel(problem).model, options={"mip_rel_gap": 0})
    return results.problem.upper_bound * MONEY
