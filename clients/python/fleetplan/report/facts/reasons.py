"""The main reasons for a plan, read from its own tables."""

from collections import Counter
from collections.abc import Iterator
from itertools import islice

from fleetplan.report.facts import figures, wording
from fleetplan.report.facts.differences import optional
from fleetplan.report.facts.figures import grouped
from fleetplan.schema.periods import Calendar
from fleetplan.schema.words import count, listing, number, percent
from fleetplan.v1 import Plan

_MOST_SYSTEMS = 2
_CHEAPEST = "Of the plans that keep every limit, none was found that costs much less."


def main_reasons(plan: Plan) -> list[str]:
    """Up to three: why capacity is needed, why these systems, and why to own them."""
    need = f"{_need(plan)} {_building(plan)}".strip()
    found = (need, _systems(plan), _owning(plan), _discounts(plan), _renting(plan))
    reasons = list(islice(filter(None, found), 3))
    is_proven = plan.summary.HasField("relative_gap") and not wording.alerts(plan)
    return [*reasons, _CHEAPEST] if len(reasons) < 3 and is_proven else reasons


def _need(plan: Plan) -> str:
    problem = plan.provenance.problem
    fastest = {row.id: max(row.throughput_per_gpu.values(), default=0) for row in problem.workloads}
    shares = figures.day_shares(plan)
    work = dict.fromkeys((row.period for row in plan.periods), 0.0)
    for row in plan.coverage:
        if fastest.get(row.workload):
            work[row.period] += row.demand * shares[row.block] / fastest[row.workload]
    (first, at_first), (last, at_last) = next(iter(work.items())), next(reversed(work.items()))
    clauses = []
    if at_first and at_last > 1.05 * at_first:
        clauses.append(f"the work to be done grows {at_last / at_first:.1f}-fold")
    elif at_first and at_last < 0.95 * at_first:
        clauses.append(f"the work to be done falls by {percent(1 - at_last / at_first)}")
    if gpus := _gpus_leaving(plan):
        clauses.append(f"{count(gpus, 'GPU')} of today's fleet leave service")
    if not clauses:
        return ""
    return f"From {first} to {last}, {', and '.join(clauses)}."


def _gpus_leaving(plan: Plan) -> int:
    problem, last = plan.provenance.problem, plan.periods[-1].period
    gpus = {system.id: system.gpus_per_unit for system in problem.systems}
    retired: Counter[str] = Counter()
    for retirement in plan.retirements:
        retired[retirement.existing] += retirement.units
    return sum(  # Labels sort as periods do.
        gpus[row.system] * (row.units if plan.horizon.start <= row.last_period < last else retired[row.id])
        for row in problem.existing_fleet
    )


def _systems(plan: Plan) -> str:
    by_system = grouped(plan.orders, lambda row: row.system)
    value = {name: sum(row.capex + row.lease_cost for row in rows) for name, rows in by_system.items()}
    largest = sorted(value, key=value.__getitem__, reverse=True)[:_MOST_SYSTEMS]
    whole = sum(value.values()) or 1
    return " ".join(
        f"{name} takes {percent(value[name] / whole)} of what is ordered: {why}."
        for name in largest
        if (why := next(_why_bought(plan, name), ""))
    )


def _why_bought(plan: Plan, system: str) -> Iterator[str]:
    """Why a system is bought, the most telling first."""
    used = figures.gpu_periods(plan)
    if not (served := {workload: gpus for (workload, its), gpus in used.items() if its == system and gpus}):
        return
    workload = max(served, key=served.__getitem__)
    systems = {row.id: row for row in plan.provenance.problem.systems}
    for_sale = {row.system for row in plan.provenance.problem.quotes}
    for_sale |= {row.id for row in systems.values() if row.orderable}
    costs = {
        row.system: cost
        for row in plan.estimates
        if row.workload == workload
        and row.system in for_sale
        and (cost := optional(row, "cost_per_million_tokens"))
    }
    cheaper = sorted((name for name in costs if costs[name] < costs.get(system, 0)), key=costs.__getitem__)
    if system in costs and not cheaper and len(costs) > 1:
        yield f"it is the cheapest for each token of {workload}"
    sites = [site for site in plan.provenance.problem.sites if _holds(plan, site.id, system)]
    air = [site.id for site in sites if not site.liquid_cooling]
    if air and cheaper and all(systems[name].liquid_heat_fraction for name in cheaper):
        yield f"it fits {listing(air, most=3)}, which cannot cool {cheaper[0]}"
    quoted = {row.id: row.system for row in plan.provenance.problem.quotes}
    limited = {
        quoted.get(row.subject, row.subject) for row in plan.bottlenecks if "max_deliveries" in row.field
    }
    if scarce := [name for name in cheaper if name in limited]:
        yield f"{scarce[0]} is cheaper for {workload}, but its vendor can deliver no more"
    yield f"it mostly serves {workload}"


def _holds(plan: Plan, site: str, system: str) -> bool:
    return any((row.site, row.system) == (site, system) for row in plan.orders)


def _owning(plan: Plan) -> str:
    offers = figures.cheapest_offers(plan)
    ordered = grouped((row for row in plan.orders if row.system in offers), lambda row: row.system)
    if not ordered:
        return ""
    system = max(ordered, key=lambda name: sum(row.capex + row.lease_cost for row in ordered[name]))
    best = offers[system]
    if not 0 < best.owned_cost_per_gpu_hour < best.rented_cost_per_gpu_hour:
        return ""
    cost = wording.money_of(plan)
    holding = "Owning" if any(row.capex for row in ordered[system]) else "Leasing"
    return (
        f"{holding} {system} costs {cost(best.owned_cost_per_gpu_hour)} a GPU-hour, where renting the same "
        f"work costs {cost(best.rented_cost_per_gpu_hour)} at best. It pays above "
        f"{percent(best.break_even_utilization)} utilization, and the plan runs it at "
        f"{percent(best.planned_utilization)}."
    )


def _building(plan: Plan) -> str:
    if not plan.builds:
        return ""
    build, calendar = plan.builds[0], Calendar.of(plan.horizon)
    months = (calendar.index(build.ready_period) - calendar.index(build.start_period)) * calendar.months
    kw = max((row.it_kw for row in plan.site_usage if row.site == build.site), default=0)
    use = f", and the plan fills {number(round(kw))} kW of it" if kw else ""
    return f"{build.site} takes {count(months, 'month')} to build, so it starts in {build.start_period}{use}."


def _discounts(plan: Plan) -> str:
    off = sum(row.discount for row in plan.orders)
    return f"Ordering in volume earns {wording.money_of(plan)(off)} of discounts." if off else ""


def _renting(plan: Plan) -> str:
    if not plan.rentals:
        return ""
    most = max(row.rented_gpus + round(row.hourly_gpus) for row in plan.periods)
    return f"Up to {count(most, 'rented GPU')} cover what cannot be owned in time, or would not pay to own."
