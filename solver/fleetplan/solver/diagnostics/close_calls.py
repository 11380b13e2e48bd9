"""Warns where an error in a rate, within its band, would make other hardware the cheaper choice."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from enum import Enum, auto
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from fleetplan.schema.warning_codes import WarningCode
from fleetplan.schema.words import listing, number, percent
from fleetplan.solver.arrays import BLOCK, PERIOD, SYSTEM
from fleetplan.solver.inputs.resolve.deals import at_best_price
from fleetplan.solver.inputs.resolve.inputs import HOURS_PER_MONTH
from fleetplan.solver.inputs.sizing import owning_cost_per_gpu_hour
from fleetplan.solver.inputs.sizing.fitted import DEVIATIONS_IN_A_BAND
from fleetplan.solver.inputs.sizing.serving import tpot_limit_ms
from fleetplan.solver.model import Formulation
from fleetplan.v1 import Diagnostic, Estimate, Plan, Problem, System, Workload


class _Way(Enum):
    """How capacity is paid for."""

    OWNED = auto()
    RENTED = auto()
    TOKENS = auto()


class _Option(NamedTuple):
    """One way to serve a workload."""

    name: str  # A system, or a serverless offer.
    way: _Way


class _CloseCall(NamedTuple):
    """A workload whose choice of hardware an error in one rate could change."""

    workload: str
    chosen: _Option
    rival: _Option
    lead: float  # The rival's cost over that of the choice.
    doubtful: Estimate  # Of the two rates, the one with the wider band.
    hourly_cost: float

    @property
    def at_stake(self) -> float:
        """The workload's cost, times the chance that the rate is off by more than the lead."""
        deviation = math.log(self.doubtful.error_ratio) / DEVIATIONS_IN_A_BAND
        return self.hourly_cost * NormalDist().cdf(-math.log(self.lead) / deviation)


def close_calls(formulation: Formulation, plan: Plan, estimates: Sequence[Estimate]) -> Iterator[Diagnostic]:
    """One warning for all choices of hardware that could flip within the error of their rates.

    It names the measurement that settles the one with the most at stake.
    """
    if not estimates:
        return
    calls = sorted(_calls(formulation, plan, estimates), key=lambda call: -call.at_stake)
    if not calls:
        return
    first = calls[0]
    w = formulation.inputs.workloads.index[first.workload]
    description = (
        f"{first.workload} could flip from {first.chosen.name} to {first.rival.name}, which would cost "
        f"{percent(first.lead - 1)} more: the rate on {first.doubtful.system} may be off by a factor of "
        f"{first.doubtful.error_ratio:.1f}. "
    )
    if others := [name for name in dict.fromkeys(call.workload for call in calls) if name != first.workload]:
        description += f"The choice is close for {listing(others, most=4)} too. "
    what = _what_to_measure(formulation.inputs.workloads.rows[w], first.doubtful.system)
    yield WarningCode.CLOSE_CALL.at(f"problem.workloads[{w}]", f"{description}Measure this first: {what}.")


def _what_to_measure(workload: Workload, system: str) -> str:
    if not workload.HasField("inference"):
        return f"the throughput of {workload.id} on {system}"
    job = workload.inference
    speed = 1000 / tpot_limit_ms(job)
    limit = f"{speed:,.0f} tokens a second for each user" if speed else "full load"
    lengths = f"{number(job.input_tokens)} tokens in and {number(job.output_tokens)} out"
    return f"{job.model} on {system}, {lengths}, at {limit}"


def _calls(formulation: Formulation, plan: Plan, estimates: Sequence[Estimate]) -> Iterator[_CloseCall]:
    """A system's rivals are those that could be had in the same way, and tokens compete with every way."""
    rates: defaultdict[str, dict[str, Estimate]] = defaultdict(dict)
    for estimate in estimates:
        rates[estimate.workload][estimate.system] = estimate
    for workload, chosen in _choices(formulation, plan).items():
        cost = _costs(formulation, formulation.inputs.workloads.index[workload], rates[workload])
        if not cost.get(chosen):
            continue
        for rival in cost:
            competes = rival.way == chosen.way or _Way.TOKENS in (rival.way, chosen.way)
            two = [rates[workload][option.name] for option in (chosen, rival) if option.way != _Way.TOKENS]
            if competes and two:
                doubtful = max(two, key=lambda row: row.error_ratio)
                lead = cost[rival] / cost[chosen]
                if 1 < lead <= doubtful.error_ratio:
                    yield _CloseCall(workload, chosen, rival, lead, doubtful, cost[chosen])


def _choices(formulation: Formulation, plan: Plan) -> dict[str, _Option]:
    """What is bought, rented or billed by the token to do most of each workload's work."""
    inputs = formulation.inputs
    ordered = {order.system for order in plan.orders}
    work: defaultdict[str, defaultdict[_Option, float]] = defaultdict(lambda: defaultdict(float))
    for row in plan.sized_allocations or plan.allocations:
        if row.offer or row.system in ordered:
            work[row.workload][_Option(row.system, _Way.RENTED if row.offer else _Way.OWNED)] += row.capacity
    for usage in plan.serverless:
        when = inputs.loads.blocks.labels.index(usage.block), inputs.calendar.index(usage.period)
        required = inputs.loads.required[inputs.workloads.index[usage.workload], *when]
        work[usage.workload][_Option(usage.offer, _Way.TOKENS)] += usage.share * required
    return {workload: max(shares, key=shares.__getitem__) for workload, shares in work.items()}


def _costs(formulation: Formulation, w: int, rates: dict[str, Estimate]) -> dict[_Option, float]:
    """What each way to serve the whole workload would cost by the hour, on average over the horizon."""
    inputs, serverless = formulation.inputs, formulation.fleet.service.serverless
    loads = inputs.loads
    costs = {}
    for way, prices in ((_Way.OWNED, _costs_to_own(formulation, w)), (_Way.RENTED, _rents(formulation, w))):
        for system, price in prices.items():
            if system in rates and rates[system].throughput_per_gpu:
                gpus = loads.needed[w] / loads.rate[w, inputs.systems.index[system]]
                costs[_Option(system, way)] = price * float(gpus.mean())
    for o in np.flatnonzero(serverless.share.varies()[:, w].any(axis=(BLOCK, PERIOD))):
        bills = serverless.bill[o, w].sum(axis=BLOCK)
        costs[_Option(inputs.serverless.rows[o].id, _Way.TOKENS)] = float(bills.mean()) / inputs.hours
    return costs


def _rents(formulation: Formulation, w: int) -> dict[str, float]:
    """The least price of a GPU-hour of each system, where the workload may run."""
    pools = formulation.fleet.pools
    prices: dict[str, float] = {}
    for offer, pool in zip(formulation.inputs.offers.rows, pools.of_offer, strict=True):
        if pools.may_use[w, pool]:
            price = offer.price_per_gpu_hour[0] / (1 - offer.throughput_loss_fraction)
            prices[offer.system] = min(prices.get(offer.system, np.inf), price)
    return prices


def _costs_to_own(formulation: Formulation, w: int) -> dict[str, float]:
    """What a GPU-hour of each system for sale costs, in the cheapest site where the workload may run."""
    inputs, capacity, pools = formulation.inputs, formulation.fleet.capacity, formulation.fleet.pools
    bought = formulation.fleet.purchases
    possible = bought.by_system(bought.lots).sum(PERIOD).varies() & pools.may_use[w, pools.of_site]
    energy = inputs.sites.series("electricity_price_per_kwh")[:, 0]
    rent = inputs.sites.series("rent_per_kw_month")[:, 0]
    costs = {}
    for k in np.unique(np.nonzero(possible)[SYSTEM]):
        system = inputs.systems.rows[k]
        pue = capacity.facility_kw[k] / capacity.it_kw[k]
        per_kw = energy * pue * system.average_power_fraction + rent / HOURS_PER_MONTH
        running = float(per_kw[possible[k]].min()) * system.power_kw / system.gpus_per_unit
        costs[system.id] = _least_hardware_cost(system, inputs.problem) + running
    return costs


def _least_hardware_cost(system: System, problem: Problem) -> float:
    """The least cost of a GPU-hour, bought or leased, at first prices and before any volume discount."""
    quotes = [quote for quote in problem.quotes if quote.system == system.id]
    support = system.support_cost_per_year / 12
    costs = [
        (rent + support) / HOURS_PER_MONTH / system.gpus_per_unit
        for quote in quotes
        for rent in quote.lease_price_per_month[:1]
    ]
    bought = owning_cost_per_gpu_hour(
        at_best_price(system, problem),
        electricity_price_per_kwh=0,
        pue=1,
        discount_rate=problem.finance.discount_rate,
    )
    if bought is not None and (system.orderable or any(quote.unit_price for quote in quotes)):
        costs.append(bought)
    return min(costs) + system.software_cost_per_gpu_year / 12 / HOURS_PER_MONTH
