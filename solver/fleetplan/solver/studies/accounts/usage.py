"""What each supply of GPUs holds, and what it does for each workload, read from a plan's tables."""

from collections import defaultdict
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from fleetplan.schema.fields import rows_with
from fleetplan.solver.arrays import Floats, ratio
from fleetplan.solver.inputs.resolve.inputs import Inputs
from fleetplan.solver.inputs.validate.findings import Findings
from fleetplan.v1 import DemandUnit, Plan, Problem, Tail, TailSource, Workload

PERIOD = -1  # The axis of periods, which is the last.
_WORKLOAD, _SUPPLY = range(2)  # The other axes of what is served.
_SYSTEM, _SITE = range(2)  # The other axes of what is placed.


class GpuSupply(NamedTuple):
    """A system in the buyer's own sites, a cloud offer, or with no system a serverless offer."""

    system: str
    offer: str


def tokens_per_demand_hour(workload: Workload) -> float:
    """The output tokens in an hour of one unit of demand, or 0 if they are unknown."""
    if not workload.HasField("inference"):
        return 3600 * workload.tokens_per_demand_second
    in_requests = workload.demand_unit == DemandUnit.DEMAND_UNIT_REQUESTS_PER_SECOND
    return 3600 * (workload.inference.output_tokens if in_requests else 1)


def check_revenue(problem: Problem) -> None:
    findings = Findings()
    for path, workload in rows_with(problem, "revenue_per_million_tokens"):
        if not tokens_per_demand_hour(workload):
            description = (
                "Its tokens are unknown. Give tokens_per_demand_second, or use revenue_per_demand_hour."
            )
            findings.add("MISSING", f"{path}.revenue_per_million_tokens", description)
    findings.raise_if_any()


class GpuUsage:
    """The hours of a plan's GPUs, and what they are used for.

    `held` and `energy` are by [supply, period], and `allocated`, `busy` and `served` by workload first.
    `served` is in demand-hours, `energy` in kWh, and the others in GPU-hours.
    """

    def __init__(self, inputs: Inputs, plan: Plan) -> None:
        self.inputs = inputs
        self.supplies = [
            *(GpuSupply(row.id, "") for row in inputs.systems.rows),
            *(GpuSupply(row.system, row.id) for row in inputs.offers.rows),
            *(GpuSupply("", row.id) for row in inputs.serverless.rows),
        ]
        self.index = {supply.offer or (supply.system,): at for at, supply in enumerate(self.supplies)}
        self.period = {label: period for period, label in enumerate(inputs.periods.labels)}
        shares = zip(inputs.loads.blocks.labels, inputs.loads.share[:, 0].tolist(), strict=True)
        self._hours = {"": inputs.hours} | {block: share * inputs.hours for block, share in shares}
        self.held, self.energy = np.zeros((2, len(self.supplies), inputs.horizon))
        self.allocated, self.busy, self.served = np.zeros((3, len(inputs.workloads), *self.held.shape))
        self.site_kw = np.zeros((len(inputs.sites), len(self.supplies)))  # Summed over the periods.
        self._own(plan)
        self._rent(plan)
        self._serve(plan)
        self.tokens: Floats = np.array([tokens_per_demand_hour(row) for row in inputs.workloads.rows])

    def supply_of(self, system: str, offer: str) -> int | None:
        return self.index.get(offer or (system,))

    @property
    def revenue(self) -> Floats:
        """The revenue in each period."""
        workloads = self.inputs.workloads
        by_token = workloads.series("revenue_per_million_tokens") * self.tokens[:, None] / 1e6
        price = workloads.series("revenue_per_demand_hour") + by_token
        return np.asarray((self.served.sum(axis=_SUPPLY) * price).sum(axis=_WORKLOAD))

    def existing_hours(self, plan: Plan) -> Floats:
        """The part of `held` that is the existing fleet's."""
        inputs = self.inputs
        units = inputs.existing_units.sum(axis=_SITE)
        ends = {row.id: row.last_period for row in inputs.problem.existing_fleet}
        for row in plan.retirements:
            gone = list(inputs.calendar.window(row.period, ends[row.existing]))
            units[inputs.systems.index[row.system], gone] -= row.units
        hours = np.zeros(self.held.shape)
        hours[: len(units)] = units * inputs.gpus_per_unit[:, None] * inputs.hours
        return np.minimum(hours, self.held)

    def tail_hours(self, tail: Tail) -> Floats:
        """The discounted GPU-hours that what is left gives in the tail, by [existing or new, supply].

        A unit that is sold counts as if it served out its life.
        """
        inputs, index = self.inputs, self.inputs.calendar.index
        hours = np.zeros((2, len(self.supplies)))

        def hours_in(first: int, end: int) -> float:
            return float(inputs.discount(np.arange(first, end)).sum() * inputs.hours)

        edges = [*map(index, tail.steps), index(tail.last_period) + 1] if tail.steps else []
        step_hours = {label: hours_in(*span) for label, span in zip(tail.steps, pairwise(edges), strict=True)}
        for row in tail.units:
            if row.source != TailSource.TAIL_SOURCE_FRESH:
                k = inputs.systems.index[row.system]
                is_new = row.source == TailSource.TAIL_SOURCE_LEFT
                hours[int(is_new), k] += row.units * inputs.gpus_per_unit[k] * step_hours[row.period]
        for sale in tail.sales:
            k = inputs.systems.index[sale.system]
            end = edges[0] + inputs.service_life(inputs.systems)[k]
            if sale.last_period:
                end = index(sale.last_period) + 1
            hours[int(not sale.existing), k] += sale.units * inputs.gpus_per_unit[k] * hours_in(edges[0], end)
        for rental in tail.rentals:
            if rental.source == TailSource.TAIL_SOURCE_LEFT:
                hours[1, self.index[rental.offer]] += rental.gpus * step_hours[rental.period]
        return hours

    def _own(self, plan: Plan) -> None:
        """Count the owned GPUs. A site's energy, its pods' too, is shared by what each system draws."""
        inputs = self.inputs
        fraction = inputs.systems.number("average_power_fraction")
        drawn = np.zeros((len(inputs.systems), len(inputs.sites), inputs.horizon))
        for row in plan.placements:
            k, s = inputs.systems.index[row.system], inputs.sites.index[row.site]
            period = self.period[row.period]
            self.held[k, period] += row.gpus * inputs.hours
            self.site_kw[s, k] += row.it_kw
            drawn[k, s, period] = row.facility_kw * fraction[k]
        metered = np.zeros(drawn.shape[1:])
        for site in plan.site_usage:
            metered[inputs.sites.index[site.site], self.period[site.period]] = site.energy_kwh
        self.energy[: len(drawn)] = (drawn * ratio(metered, drawn.sum(axis=_SYSTEM), 0.0)).sum(axis=_SITE)

    def _rent(self, plan: Plan) -> None:
        for row in (*plan.rentals, *self.inputs.signed_rentals.rows):
            window = list(self.inputs.calendar.window(row.start_period, row.last_period))
            self.held[self.index[row.offer], window] += row.gpus * self._hours[getattr(row, "block", "")]
        for row in plan.rentals:
            self.held[self.index[row.offer], self.period[row.start_period]] -= row.released_gpu_hours

    def _serve(self, plan: Plan) -> None:
        inputs, loads = self.inputs, self.inputs.loads
        cover = {(row.workload, row.period, row.block): row for row in plan.coverage}
        allocations = plan.sized_allocations or plan.allocations
        active: defaultdict[tuple[str, str, str], float] = defaultdict(float)
        for row in allocations:
            active[row.workload, row.period, row.block] += row.capacity - row.standby
        for row in allocations:
            w = inputs.workloads.index[row.workload]
            key = row.workload, row.period, row.block
            cell = w, self.index[row.offer or (row.system,)], self.period[row.period]
            hours = self._hours[row.block]
            self.allocated[cell] += row.gpus * hours
            if loads.is_run[w]:
                self.busy[cell] += row.gpus * hours
            elif (need := cover[key]).capacity and active[key]:
                kept = need.demand - need.serverless_demand
                self.busy[cell] += row.gpus * hours * min(kept / need.capacity, 1)
                whole = need.capacity if loads.is_batch[w] else active[key]  # For batch work, the day's mean.
                share = (row.capacity - row.standby) / whole
                self.served[cell] += (kept - need.unserved_demand) * hours * share
        for sent in plan.serverless:
            cell = inputs.workloads.index[sent.workload], self.index[sent.offer], self.period[sent.period]
            self.served[cell] += (
                sent.share * cover[sent.workload, sent.period, sent.block].demand * self._hours[sent.block]
            )
        done: defaultdict[str, float] = defaultdict(float)
        for step in plan.runs:
            w = inputs.workloads.index[step.workload]
            cell = w, self.index[step.offer or (step.system,)], self.period[step.period]
            self.served[cell] += (
                (step.progress - done[step.workload]) * loads.demand[w, 0].sum() * inputs.hours
            )
            done[step.workload] = step.progress
            if step.HasField("hours"):
                released = step.gpus * (inputs.hours - step.hours)
                self.allocated[cell] -= released
                self.busy[cell] -= released
