"""Prices the tail's annuities afresh, from the cash flows of one purchase."""

import math
from collections.abc import Iterable, Iterator
from functools import cache

from fleetplan.solver.audit.assets import stages_of
from fleetplan.solver.audit.facts import NEVER, Facts, at
from fleetplan.solver.audit.halls import Works
from fleetplan.solver.audit.purchases import mean_discount, own_quote
from fleetplan.solver.audit.tail.facts import TailFacts
from fleetplan.solver.audit.tail.halls import TailHalls, worn_out
from fleetplan.solver.audit.tax import write_down
from fleetplan.v1 import (
    DiscountKind,
    Equipment,
    PowerOption,
    Quote,
    SiteBuild,
    System,
    Tail,
    TailSource,
    Workload,
)


class Prices:
    """Cash flows count their periods from the day of delivery. Annuities are as expenses, before tax."""

    def __init__(self, horizon: Facts, later: TailFacts) -> None:
        self._facts, self._later, self._steps = horizon, later, later.steps
        self._tax_rate = horizon.problem.finance.tax_rate
        self._unit, self._rental, self._pod = (
            cache(self._unit_annuity),
            cache(self._rental_annuity),
            cache(self._pod_annuity),
        )

    def annuities(self, halls: TailHalls, tail: Tail) -> Iterator[tuple[int, float]]:
        """For fresh units and pods, and for works: a step, and what is paid in each of its periods."""
        step_of, levels = self._later.period_of, self._later.price_levels
        for row in tail.units:
            if (
                row.source == TailSource.TAIL_SOURCE_FRESH
                and self.first_delivery(row.system, row.quote) < NEVER
            ):
                step = step_of[row.period]
                yield step, row.units * self._unit(row.system, row.quote, row.site) * levels[step]
        for pods in tail.pods:
            if pods.source == TailSource.TAIL_SOURCE_FRESH:
                step = step_of[pods.period]
                yield step, pods.pods * self._pod(pods.equipment, pods.site) * levels[step]
        built = {row.site for row in tail.builds}
        bought = {row.power_option for row in tail.power_purchases if row.start_period}
        for name, hall in halls.halls.items():
            if hall.works:
                yield from self._works(
                    hall.works, self._tenancy(name), halls.closes[name], is_fresh=name in built
                )
        for name, works in halls.options.items():
            yield from self._works(works, NEVER, halls.lapses.get(name, NEVER), is_fresh=name in bought)

    def rental(self, offer: str, step: int) -> float:
        """For one GPU-hour."""
        return self._rental(offer) * self._later.price_levels[step]

    def dearest_rental(self, workload: Workload, step: int) -> float:
        """For an hour of one unit of its demand, after tax."""
        prices = [
            self.rental(name, step) / rate
            for name, offer in self._later.offers.items()
            if (rate := self._later.rate(workload, offer.system, step, name))
            and (not workload.regions or offer.region in workload.regions)
        ]
        return max(prices, default=0) * (1 - self._tax_rate)

    def resale(self, system: str, last_period: str) -> float:
        """For one ordered unit, by the lowest price of its system on any terms."""
        facts, prices = self._facts, []
        for terms in self._quotes_of(system):
            if terms.unit_price:
                off = max((tier.fraction for tier in terms.discounts), default=0)
                prices.append(
                    min(terms.unit_price) * (1 - off) * min(self._worth(self._stages(system, terms)), 1)
                )
        prices += [
            row.unit_price
            for row in facts.signed_orders.values()
            if row.system == system and row.HasField("unit_price")
        ]
        left = facts.calendar.index(last_period) + 1 - self._steps.first
        share = left / facts.life(facts.systems[system].service_life_months)
        return min(prices, default=0) * facts.problem.finance.resale_fraction * share

    def first_delivery(self, system: str, quote: str) -> int:
        """NEVER unless the quote outlasts the horizon, or is the last of its system's to expire."""
        facts, hardware, offered = self._facts, self._facts.systems[system], self._quotes_of(system)
        ends = {
            row.id: facts.calendar.index(row.valid_until) if row.valid_until else NEVER for row in offered
        }
        if quote not in ends or ends[quote] < min(self._steps.first, max(ends.values())):
            return NEVER
        terms = self._terms(system, quote)
        placed = facts.calendar.index(terms.valid_from) if terms.valid_from else -NEVER
        exists = facts.calendar.index(hardware.available_from) if hardware.available_from else -NEVER
        return max(placed + facts.wait(terms.lead_time_months), exists) + facts.wait(
            hardware.delivery_delay_months
        )

    def unit_life(self, system: str, quote: str, site: str) -> int:
        term = self._facts.wait(self._terms(system, quote).lease_term_months)
        return min(
            term or self._facts.life(self._facts.systems[system].service_life_months), self._tenancy(site)
        )

    def pod_life(self, equipment: str, site: str) -> int:
        return min(
            self._facts.life(self._facts.equipment[equipment].service_life_months), self._tenancy(site)
        )

    def _tenancy(self, name: str) -> int:
        """The most periods for which the tail can have a site."""
        site = self._facts.sites[name]
        if not site.HasField("contract") or site.contract.renews:
            return NEVER
        term = self._facts.wait(site.contract.term_months)
        if site.HasField("build"):
            return term
        return max(self._facts.calendar.index(site.contract.start_period) + term - self._steps.first, 1)

    def _quotes_of(self, system: str) -> list[Quote]:
        hardware = self._facts.systems[system]
        own = [own_quote(hardware)] if hardware.orderable and hardware.unit_price else []
        return own + [row for row in self._facts.problem.quotes if row.system == system]

    def _terms(self, system: str, quote: str) -> Quote:
        return self._facts.quotes[quote] if quote else own_quote(self._facts.systems[system])

    def _stages(self, system: str, terms: Quote) -> list[tuple[int, float]]:
        facts = self._facts
        placed = -facts.wait(terms.lead_time_months) - facts.wait(facts.systems[system].delivery_delay_months)
        stages = [(placed, terms.deposit_fraction), *stages_of(facts, terms.payments, placed, 0)]
        return [*stages, (0, 1 - sum(fraction for _, fraction in stages))]

    def _unit_annuity(self, system: str, quote: str, site_id: str) -> float:
        facts, terms, site = self._facts, self._terms(system, quote), self._facts.sites[site_id]
        valid = facts.calendar.window("", terms.valid_until)
        last, life = valid[-1] if valid else 0, self.unit_life(system, quote, site_id)
        used = self._volume(system)
        volume = max(used, terms.min_order_units, terms.order_multiple)
        incremental = terms.discount_kind == DiscountKind.DISCOUNT_KIND_INCREMENTAL
        price, off = (
            at(terms.unit_price, last),
            mean_discount(terms, range(1 if incremental else volume, volume + 1)),
        )
        expenses = [
            (
                0,
                at(terms.order_cost, last) / volume
                + price * site.duty_fraction
                + site.freight_per_unit.get(system, 0),
            )
        ]
        bill = at(terms.lease_price_per_month, last) * facts.months
        expenses += [(period, bill) for period in range(facts.wait(terms.lease_term_months))]
        capital = self._capital(self._stages(system, terms), facts.systems[system], life)
        whole_order = volume * (price * (1 - off) * capital + self._worth(expenses))
        return whole_order / used / self._falling_payments(life)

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
        return kind.cost * self._capital([(0, 1)], kind, life) / self._falling_payments(life)

    def _rental_annuity(self, name: str) -> float:
        offer = self._facts.offers[name]
        term, prepaid = self._facts.wait(offer.term_months), offer.prepaid_fraction
        bills = [(0, prepaid * term), *((period, 1 - prepaid) for period in range(term))]
        return offer.price_per_gpu_hour[-1] * self._worth(bills) / self._falling_payments(term)

    def _works(
        self, works: Works, tenancy: int, kept_until: int, *, is_fresh: bool
    ) -> Iterator[tuple[int, float]]:
        """A fresh one pays for its life. After that, any pays for as long as it is kept."""
        terms, start = works.terms, works.starts - works.ready
        stages, life = (
            stages_of(self._facts, terms.payments, start, 0),
            self._facts.life(terms.service_life_months),
        )
        stages.append((start, 1 - sum(fraction for _, fraction in stages)))
        annuity = terms.cost * self._capital(stages, terms, NEVER)
        annuity /= self._worth((period, 1) for period in range(min(life, tenancy)))
        new = self._steps.shares(works.ready, works.ready + min(life, tenancy) * is_fresh)
        renewed = self._steps.shares(worn_out(self._facts, works), kept_until)
        for step, shares in enumerate(zip(new, renewed, strict=True)):
            yield step, annuity * sum(shares)

    def _capital(
        self, stages: list[tuple[int, float]], kind: System | SiteBuild | PowerOption | Equipment, life: int
    ) -> float:
        """The expense that costs as much after tax as capex of 1 does."""
        saved = self._tax_rate * self._worth(write_down(self._facts, kind, 1, 0, life))
        return max(self._worth(stages) - saved, 0) / (1 - self._tax_rate)

    def _worth(self, flows: Iterable[tuple[int, float]]) -> float:
        return math.fsum(amount * self._facts.discount(period) for period, amount in flows)

    def _falling_payments(self, count: int) -> float:
        left = 1 - self._facts.problem.finance.obsolescence_per_year
        return self._worth((period, math.pow(left, self._facts.years(period))) for period in range(count))
