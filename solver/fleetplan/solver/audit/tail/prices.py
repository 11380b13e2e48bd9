"""Prices the tail's annuities afresh, from the cash flows of one purchase."""

import math
from collections.abc import Iterable, Iterator
from functools import cache

from fleetplan.solver.audit.facts import NEVER, Facts, at
from fleetplan.solver.audit.payments import Schedule, order_schedule, project_schedule
from fleetplan.solver.audit.purchases import mean_discount, own_quote, quotes_of
from fleetplan.solver.audit.tail.facts import TailFacts, fresh
from fleetplan.solver.audit.tail.timelines import TailTimelines, worn_out
from fleetplan.solver.audit.tax import write_down
from fleetplan.solver.audit.timelines import Project
from fleetplan.v1 import DiscountKind, Equipment, PowerOption, Quote, SiteBuild, System, Tail, Workload


class Prices:
    """The tail's prices as annuities: expenses before tax. Cash flows count periods from delivery."""

    def __init__(self, horizon: Facts, later: TailFacts) -> None:
        self._facts, self._later, self._steps = horizon, later, later.steps
        self._tax_rate = horizon.problem.finance.tax_rate
        self._unit = cache(self._unit_annuity)
        self._rental = cache(self._rental_annuity)
        self._pod = cache(self._pod_annuity)

    def annuities(self, timelines: TailTimelines, tail: Tail) -> Iterator[tuple[int, float]]:
        """What fresh units, fresh pods and projects cost: a step, and what is paid in each of its periods."""
        step_of, levels = self._later.period_of, self._later.price_levels
        for row in fresh(tail.units):
            if self.first_delivery(row.system, row.quote) < NEVER:
                step = step_of[row.period]
                yield step, row.units * self._unit(row.system, row.quote, row.site) * levels[step]
        for pods in fresh(tail.pods):
            step = step_of[pods.period]
            yield step, pods.pods * self._pod(pods.equipment, pods.site) * levels[step]
        built = {row.site for row in tail.builds}
        bought = {row.power_option for row in tail.power_purchases if row.start_period}
        for name, timeline in timelines.sites.items():
            if timeline.project:
                tenancy, closes = self._tenancy(name), timelines.closes[name]
                yield from self._project(timeline.project, tenancy, closes, is_fresh=name in built)
        for name, project in timelines.options.items():
            lapses = timelines.lapses.get(name, NEVER)
            yield from self._project(project, NEVER, lapses, is_fresh=name in bought)

    def rental(self, offer: str, step: int) -> float:
        """The price of one GPU-hour."""
        return self._rental(offer) * self._later.price_levels[step]

    def dearest_rental(self, workload: Workload, step: int) -> float:
        """The highest cloud price, after tax, of an hour of one unit of a workload's demand."""
        prices = [
            self.rental(name, step) / rate
            for name, offer in self._later.offers.items()
            if (rate := self._later.rate(workload, offer.system, step, name))
            and (not workload.regions or offer.region in workload.regions)
        ]
        return max(prices, default=0) * (1 - self._tax_rate)

    def resale(self, system: str, last_period: str) -> float:
        """What one ordered unit sells for, going by the lowest price of its system on any terms."""
        facts, prices = self._facts, []
        for terms in quotes_of(facts, facts.systems[system]):
            if terms.unit_price:
                off = max((tier.fraction for tier in terms.discounts), default=0)
                timing = min(self._present_value(self._stages(system, terms)), 1)
                prices.append(min(terms.unit_price) * (1 - off) * timing)
        signed = [row for row in facts.signed_orders.values() if row.system == system]
        prices += [row.unit_price for row in signed if row.HasField("unit_price")]
        left = facts.period_after(last_period) - self._steps.first
        share = left / facts.life(facts.systems[system].service_life_months)
        return min(prices, default=0) * facts.problem.finance.resale_fraction * share

    def first_delivery(self, system: str, quote: str) -> int:
        """When a quote can first deliver: NEVER, unless it outlasts the horizon or its system's others."""
        facts, hardware = self._facts, self._facts.systems[system]
        offered = quotes_of(facts, hardware)
        ends = {
            row.id: facts.calendar.index(row.valid_until) if row.valid_until else NEVER for row in offered
        }
        if quote not in ends or ends[quote] < min(self._steps.first, max(ends.values())):
            return NEVER
        terms = self._terms(system, quote)
        placed = facts.calendar.index(terms.valid_from) if terms.valid_from else -NEVER
        exists = facts.calendar.index(hardware.available_from) if hardware.available_from else -NEVER
        promised = max(placed + facts.duration(terms.lead_time_months), exists)
        return promised + facts.duration(hardware.delivery_delay_months)

    def unit_life(self, system: str, quote: str, site: str) -> int:
        term = self._facts.duration(self._terms(system, quote).lease_term_months)
        life = term or self._facts.life(self._facts.systems[system].service_life_months)
        return min(life, self._tenancy(site))

    def pod_life(self, equipment: str, site: str) -> int:
        life = self._facts.life(self._facts.equipment[equipment].service_life_months)
        return min(life, self._tenancy(site))

    def _tenancy(self, name: str) -> int:
        """The most periods for which the tail can have a site."""
        site = self._facts.sites[name]
        if not site.HasField("contract") or site.contract.renews:
            return NEVER
        term = self._facts.duration(site.contract.term_months)
        if site.HasField("build"):
            return term
        return max(self._facts.calendar.index(site.contract.start_period) + term - self._steps.first, 1)

    def _terms(self, system: str, quote: str) -> Quote:
        return self._facts.quotes[quote] if quote else own_quote(self._facts.systems[system])

    def _stages(self, system: str, terms: Quote) -> Schedule:
        facts = self._facts
        delay = facts.duration(facts.systems[system].delivery_delay_months)
        return order_schedule(facts, terms, -facts.duration(terms.lead_time_months) - delay, 0)

    def _unit_annuity(self, system: str, quote: str, site_id: str) -> float:
        facts = self._facts
        terms = self._terms(system, quote)
        site = self._facts.sites[site_id]
        valid = facts.calendar.window("", terms.valid_until)
        last = valid[-1] if valid else 0
        life = self.unit_life(system, quote, site_id)
        used = self._volume(system)
        volume = max(used, terms.min_order_units, terms.order_multiple)
        incremental = terms.discount_kind == DiscountKind.DISCOUNT_KIND_INCREMENTAL
        price = at(terms.unit_price, last)
        off = mean_discount(terms, range(1 if incremental else volume, volume + 1))
        order_cost = at(terms.order_cost, last) / volume
        expenses = [(0, order_cost + price * site.duty_fraction + site.freight_per_unit.get(system, 0))]
        bill = at(terms.lease_price_per_month, last) * facts.months
        expenses += [(period, bill) for period in range(facts.duration(terms.lease_term_months))]
        capital = self._capital(self._stages(system, terms), facts.systems[system], life)
        whole_order = volume * (price * (1 - off) * capital + self._present_value(expenses))
        return whole_order / used / self._annuity_factor(life)

    def _volume(self, system: str) -> int:
        """The units that would serve all the mean demand that the system can."""
        gpus = math.fsum(
            max(workload.demand) / workload.target_utilization / rate
            for workload in self._later.workloads.values()
            if (rate := self._later.rate(workload, system, 0))
        )
        return max(math.ceil(gpus / self._facts.systems[system].gpus_per_unit - 1e-6), 1)

    def _pod_annuity(self, equipment: str, site: str) -> float:
        kind, life = self._facts.equipment[equipment], self.pod_life(equipment, site)
        return kind.cost * self._capital([(0, 1)], kind, life) / self._annuity_factor(life)

    def _rental_annuity(self, name: str) -> float:
        offer = self._facts.offers[name]
        term = self._facts.duration(offer.term_months)
        prepaid = offer.prepaid_fraction
        bills = [(0, prepaid * term), *((period, 1 - prepaid) for period in range(term))]
        return offer.price_per_gpu_hour[-1] * self._present_value(bills) / self._annuity_factor(term)

    def _project(
        self, project: Project, tenancy: int, kept_until: int, *, is_fresh: bool
    ) -> Iterator[tuple[int, float]]:
        """A project's annuity in each step. A fresh one pays for its life, and any once it is worn out."""
        terms = project.terms
        stages = project_schedule(self._facts, terms, project.starts - project.ready, 0)
        life = min(self._facts.life(terms.service_life_months), tenancy)
        annuity = terms.cost * self._capital(stages, terms, NEVER)
        annuity /= self._present_value((period, 1) for period in range(life))
        new = self._steps.shares(project.ready, project.ready + life if is_fresh else project.ready)
        renewed = self._steps.shares(worn_out(self._facts, project), kept_until)
        for step, shares in enumerate(zip(new, renewed, strict=True)):
            yield step, annuity * sum(shares)

    def _capital(
        self, stages: Schedule, kind: System | SiteBuild | PowerOption | Equipment, life: int
    ) -> float:
        """The expense that costs as much after tax as capex of 1 does."""
        saved = self._tax_rate * self._present_value(write_down(self._facts, kind, 1, 0, life))
        return max(self._present_value(stages) - saved, 0) / (1 - self._tax_rate)

    def _present_value(self, flows: Iterable[tuple[int, float]]) -> float:
        return math.fsum(amount * self._facts.discount(period) for period, amount in flows)

    def _annuity_factor(self, count: int) -> float:
        """The present value of so many payments that start at 1 and fall as prices do."""
        left = 1 - self._facts.problem.finance.obsolescence_per_year
        return self._present_value(
            (period, math.pow(left, self._facts.years(period))) for period in range(count)
        )
