"""Warns where an error in a rate, within its band, would make other hardware the cheaper choice."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

import numpy as np

from fleetplan.solver.formulate import Formulation
from fleetplan.solver.resolve.inputs import HOURS_PER_MONTH
from fleetplan.solver.sizing import owning_cost_per_gpu_hour
from fleetplan.v1 import Diagnostic, Estimate, Plan
from fleetplan.v1.words import listing, percent


def close_calls(formulation: Formulation, plan: Plan, estimates: Sequence[Estimate]) -> Iterator[Diagnostic]:
    """A workload's choice is the system, bought or rented, that does most of its work.

    Its rivals are the systems that could be had in the same way, compared by the cost of the same work.
    """
    ordered = {order.system for order in plan.orders}
    work: defaultdict[str, Counter[tuple[str, bool]]] = defaultdict(Counter)
    for row in plan.allocations if estimates else ():
        if row.offer or row.system in ordered:
            work[row.workload].update({(row.system, bool(row.offer)): row.capacity})
    rates = {(row.workload, row.system): row for row in estimates}
    for workload, shares in work.items():
        (chosen, rented), w = shares.most_common(1)[0][0], formulation.inputs.workloads.index[workload]
        hourly = _rents(formulation, w) if rented else _costs_to_own(formulation, w)
        known = {system: rates[workload, system] for system in hourly if (workload, system) in rates}
        if chosen not in known or not hourly[chosen]:
            continue
        cost = {system: hourly[system] / rate.throughput_per_gpu for system, rate in known.items()}
        # How much slower the choice would have to be, which is how much less it costs.
        lead = {system: 1 - cost[chosen] / cost[system] for system in cost if cost[system] > cost[chosen]}
        rivals = [
            system
            for system in sorted(lead, key=lead.__getitem__)
            if lead[system] <= max(known[chosen].error_band, 1 - 1 / (1 + known[system].error_band))
        ]
        if rivals:
            band = percent(max(known[system].error_band for system in (chosen, rivals[0])))
            yield Diagnostic(
                code="CLOSE_CALL",
                field=f"problem.workloads[{w}]",
                description=f"{workload} could flip from {chosen} to {listing(rivals, most=3, joiner='or')}: "
                f"its lead is {percent(lead[rivals[0]])}, and the rates may be {band} off. Measure them.",
            )


def _rents(formulation: Formulation, w: int) -> dict[str, float]:
    """By system, the least price of a GPU-hour where the workload may run."""
    pools, prices = formulation.fleet.pools, dict[str, float]()
    for offer, pool in zip(formulation.inputs.offers.rows, pools.of_offer, strict=True):
        if pools.may_use[w, pool]:
            prices[offer.system] = min(prices.get(offer.system, np.inf), offer.price_per_gpu_hour[0])
    return prices


def _costs_to_own(formulation: Formulation, w: int) -> dict[str, float]:
    """By system for sale, what a GPU-hour costs in the cheapest hall that could hold it for the workload."""
    inputs, halls, pools = formulation.inputs, formulation.fleet.halls, formulation.fleet.pools
    possible = formulation.fleet.purchases.most_lots.any(axis=2) & pools.may_use[w, pools.of_site]
    energy, rent = (
        inputs.sites.series(name)[:, 0] for name in ("electricity_price_per_kwh", "rent_per_kw_month")
    )
    costs = {}
    for k in np.flatnonzero(possible.any(axis=1)):
        system, pue = inputs.systems.rows[k], halls.facility_kw[k] / halls.it_kw[k]
        per_kw = np.where(
            possible[k], energy * pue * system.average_power_fraction + rent / HOURS_PER_MONTH, np.inf
        )
        hardware = owning_cost_per_gpu_hour(
            system, electricity_price_per_kwh=0, pue=1, discount_rate=inputs.problem.finance.discount_rate
        )
        costs[system.id] = (hardware or 0) + float(per_kw.min()) * system.power_kw / system.gpus_per_unit
    return costs
