"""The audit's own account of the world after the horizon: a problem with one period for each step."""

import math
from collections.abc import Iterable
from typing import TypeVar

from google.protobuf.message import Message

from fleetplan.schema.fields import is_map, rule_of
from fleetplan.solver.audit.facts import Facts, at
from fleetplan.solver.audit.tail.steps import TailCalendar
from fleetplan.solver.audit.tail.timelines import TailTimelines
from fleetplan.v1 import Problem, Site, TailPods, TailRental, TailSource, TailUnits, Workload

EXISTING = TailSource.TAIL_SOURCE_EXISTING  # The existing fleet's.
LEFT = TailSource.TAIL_SOURCE_LEFT  # Ordered or rented within the horizon.
FRESH = TailSource.TAIL_SOURCE_FRESH  # Got in the tail.
_Row = TypeVar("_Row", TailUnits, TailPods, TailRental)
_KW_LIMITS = ("it_power_kw", "facility_power_kw", "air_cooling_kw", "liquid_cooling_kw")
_TOKEN_PRICES = tuple(f"price_per_million_{kind}_tokens" for kind in ("input", "cached", "output"))
_WITHOUT_SERIES = ("sources", "models", "measurements")  # Long tables that need not be walked.


def with_tolerance(limit: float) -> float:
    """A limit, widened by the tolerance of the linear program that chose the tail."""
    return limit + 1e-6 * abs(limit) + 1e-4


def overshoots(used: float, limit: float) -> bool:
    return not used <= with_tolerance(limit)


def fresh(rows: Iterable[_Row]) -> list[_Row]:
    return [row for row in rows if row.source == FRESH]


class TailFacts(Facts):
    """The facts of the tail. Its periods are steps, and every series holds its last value."""

    def __init__(self, horizon: Facts, steps: TailCalendar, timelines: TailTimelines) -> None:
        self.steps, self._horizon = steps, horizon
        fall = 1 - horizon.problem.finance.obsolescence_per_year
        later = range(1, steps.end - steps.first + 1)
        self.price_levels = steps.means([math.pow(fall, horizon.years(periods)) for periods in later])

        problem = Problem()
        problem.CopyFrom(horizon.problem)
        problem.ClearField("uncertainty")
        _hold_last_values(problem)
        problem.horizon.periods = len(steps.spans)
        for workload in problem.workloads:
            self._continue_workload(workload)
        for site in problem.sites:
            _open_for(site, timelines.open[site.id], timelines.live[site.id])
        for campus in problem.campuses:
            campus.grid_kw[0] = with_tolerance(campus.grid_kw[0])
        for offer in problem.serverless_offers:
            for prices in (getattr(offer, name) for name in _TOKEN_PRICES):
                prices[:] = [at(prices, 0) * level for level in self.price_levels]
        super().__init__(problem)
        self.labels = steps.labels
        self.period_of = {label: step for step, label in enumerate(self.labels)}

    def span(self, periods: list[int]) -> str:
        return ", ".join(self.labels[step] for step in periods)

    def _continue_workload(self, workload: Workload) -> None:
        """Gives a workload its later demand. Runs and software gains stop, and replicas need not be whole."""
        horizon, stated = self._horizon, self._horizon.workloads[workload.id]
        later = _LaterDemand(horizon, stated)
        mean, peak = zip(*map(later.after, range(self.steps.end - self.steps.first)), strict=True)
        workload.demand[:], workload.peak_demand[:] = self.steps.means(mean), self.steps.means(peak)
        gain = math.pow(1 + stated.software_gain_per_year, horizon.years(horizon.periods[-1]))
        workload.software_gain_so_far = gain + gain * stated.software_gain_so_far - 1
        for field in ("software_gain_per_year", "training", "gpus_per_replica", "replica_sizes"):
            workload.ClearField(field)


class _LaterDemand:
    def __init__(self, facts: Facts, workload: Workload) -> None:
        self._workload, self._per_year = workload, facts.duration(12)
        known = list(zip(workload.past_demand, workload.past_peak_demand, strict=True))
        known += [(at(workload.demand, period), at(workload.peak_demand, period)) for period in facts.periods]
        self._pattern = known[-self._per_year :] if workload.seasonal else known[-1:]
        self._level = math.fsum(mean for mean, _ in self._pattern) / len(self._pattern)

    def after(self, periods: int) -> tuple[float, float]:
        """The mean and the peak, when so many periods of the tail have passed."""
        workload = self._workload
        mean, peak = self._pattern[periods % len(self._pattern)]
        year, part = divmod(periods, self._per_year)
        if workload.later_demand:
            stated = workload.later_demand[min(year, len(workload.later_demand) - 1)]
            if not self._level:
                return stated, stated
            return mean * stated / self._level, peak * stated / self._level
        factor = math.prod(1 + growth for growth in workload.later_growth[:year])
        if year < len(workload.later_growth):
            grown = 1 if workload.seasonal else (part + 1) / self._per_year
            factor *= math.pow(1 + workload.later_growth[year], grown)
        return mean * factor, peak * factor


def _hold_last_values(message: Message) -> None:
    for field, value in message.ListFields():
        if rule_of(field).series:
            value[:] = [value[-1]]
        elif field.message_type and not is_map(field) and field.name not in _WITHOUT_SERIES:
            for row in value if field.is_repeated else [value]:
                _hold_last_values(row)


def _open_for(site: Site, open_shares: list[float], live_shares: list[float]) -> None:
    """Scales a site's limits and standing costs to its share of each step. Racks are checked apart."""
    for limit in (getattr(site, name) for name in _KW_LIMITS):
        if limit:
            limit[:] = [with_tolerance(limit[0] * share) for share in live_shares]
    for cost in (site.fixed_cost_per_month, site.contract.min_billed_kw):
        if cost:
            cost[:] = [cost[0] * share for share in open_shares]
    site.ClearField("rack_positions")
