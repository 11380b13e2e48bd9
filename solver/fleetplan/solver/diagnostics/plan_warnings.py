"""What a careful planner would query in a finished plan."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from fleetplan.schema.warning_codes import WarningCode
from fleetplan.schema.words import count, listing, money, number, percent
from fleetplan.solver.diagnostics.obligations import obligations
from fleetplan.solver.inputs.resolve.inputs import Inputs
from fleetplan.solver.inputs.resolve.steps import has_tail
from fleetplan.v1 import Assumption, Availability, Coverage, Diagnostic, Origin, Plan, PlanStatus

_WIDE_GAP = 0.05
_LOOSE_COST = 0.01
_IDLE_SHARE = 0.2
_SHORT_RUN = 0.25  # Of a period.
_STEEP_FALL = 0.1  # Over a year.
_NEGLIGIBLE = 1e-6


def plan_warnings(inputs: Inputs, plan: Plan, assumptions: Sequence[Assumption]) -> Iterator[Diagnostic]:
    yield from weak_proof(inputs, plan)
    yield from _shortfalls(inputs, plan)
    yield from _unfinished_runs(inputs, plan)
    yield from obligations(inputs, plan)
    yield from _short_runs(inputs, plan)
    yield from _idle_capacity(inputs, plan)
    yield from _falling_demand(inputs, plan)
    yield from _soft_figures(inputs, plan, assumptions)


def weak_proof(inputs: Inputs, plan: Plan) -> Iterator[Diagnostic]:
    """Warn if the gap is too wide to act on the plan, or hides much of its spending."""
    summary = plan.summary
    if plan.status == PlanStatus.PLAN_STATUS_FEASIBLE and not 0 < summary.relative_gap <= _WIDE_GAP:
        description = "Do not act on this plan: the search ended early, and a far better one may exist."
        yield WarningCode.WIDE_GAP.at("options.time_limit", description)
    elif summary.penalty > summary.npv_cost >= 0 and summary.absolute_gap > _LOOSE_COST * summary.npv_cost:
        yield WarningCode.PENALTY_DOMINATES.at(
            "problem.workloads",
            "The price of shortfalls dwarfs the spending, so the gap leaves room to spend "
            f"{money(min(summary.absolute_gap, summary.npv_cost), inputs.problem.currency_code)} less. "
            "Ask for a smaller gap, or lower that price.",
        )


def _shortfalls(inputs: Inputs, plan: Plan) -> Iterator[Diagnostic]:
    unserved: defaultdict[str, list[tuple[float, Coverage]]] = defaultdict(list)
    thin: defaultdict[str, list[tuple[float, Coverage]]] = defaultdict(list)
    for row in plan.coverage:
        if row.unserved_demand > _NEGLIGIBLE * row.demand:
            unserved[row.workload].append((row.unserved_demand / row.demand, row))
        elif row.missing_buffer > _NEGLIGIBLE * row.required:
            buffer = max(row.required - row.demand + row.serverless_demand, row.missing_buffer)
            thin[row.workload].append((row.missing_buffer / buffer, row))
    for code, found, lacks in (
        (WarningCode.UNSERVED_DEMAND, unserved, "has demand left unserved"),
        (WarningCode.THIN_BUFFER, thin, "is served, but lacks buffer"),
    ):
        for workload, rows in found.items():
            share, worst = max(rows, key=lambda pair: pair[0])
            when = inputs.calendar.span(sorted({inputs.calendar.index(row.period) for _, row in rows}))
            at_worst = f"{percent(share)} of it, in {worst.period} {worst.block}".strip()
            description = f"{workload} {lacks} in {when}: at worst {at_worst}."
            yield code.at(f"problem.workloads[{inputs.workloads.index[workload]}]", description)


def _unfinished_runs(inputs: Inputs, plan: Plan) -> Iterator[Diagnostic]:
    progress = {step.workload: step.progress for step in plan.runs}
    for w, run in enumerate(inputs.workloads.rows):
        if run.HasField("training") and (left := 1 - progress.get(run.id, 0)) > _NEGLIGIBLE:
            description = (
                f"{run.id} misses its deadline of {run.training.deadline}, with {percent(left)} undone."
            )
            yield WarningCode.UNFINISHED_RUN.at(f"problem.workloads[{w}]", description)


def _short_runs(inputs: Inputs, plan: Plan) -> Iterator[Diagnostic]:
    loads = inputs.loads
    for step in plan.runs:
        if step.HasField("hours") and step.hours < inputs.hours:
            continue
        w, k = inputs.workloads.index[step.workload], inputs.systems.index[step.system]
        could_do = step.gpus * loads.rate[w, k, inputs.calendar.index(step.period)]
        if (needed := loads.demand[w, 0, loads.deadline[w]] / could_do) < _SHORT_RUN:
            description = (
                f"{step.workload} needs its {count(step.gpus, 'GPU')} for {percent(needed)} of "
                f"{step.period}, and holds them for all of it. "
                "Only whole lots of an hourly cloud offer are billed by the hour."
            )
            yield WarningCode.SHORT_RUN.at(f"problem.workloads[{w}]", description)


def _idle_capacity(inputs: Inputs, plan: Plan) -> Iterator[Diagnostic]:
    shares = [
        row.surplus_gpus / max(row.owned_gpus + row.rented_gpus + row.hourly_gpus, 1) for row in plan.periods
    ]
    if idle := [period for period, share in enumerate(shares) if share > _IDLE_SHARE]:
        worst = max(idle, key=shares.__getitem__)
        row = plan.periods[worst]
        yield WarningCode.IDLE_CAPACITY.at(
            "problem.workloads",
            f"GPUs sit idle, beyond buffer and spares, in {inputs.calendar.span(idle)}: at worst "
            f"{number(round(row.surplus_gpus, 1))} ({percent(shares[worst])} of the fleet), in {row.period}.",
        )


def _falling_demand(inputs: Inputs, plan: Plan) -> Iterator[Diagnostic]:
    """Warn of demand that still falls at the horizon's end, since the tail holds it level."""
    if not (plan.orders and has_tail(inputs)):
        return
    for w, workload in enumerate(inputs.workloads.rows):
        last_year = workload.demand[-(12 // inputs.months + 1) :]
        if len(last_year) < 2 or workload.later_demand or workload.later_growth or workload.seasonal:
            continue
        first, before, last = last_year[0], last_year[-2], last_year[-1]
        if 0 < last < min(before, (1 - _STEEP_FALL) * first):
            yield WarningCode.DEMAND_FALLING.at(
                f"problem.workloads[{w}].later_growth",
                f"{workload.id}'s demand is still falling when the horizon ends, and the orders "
                "count on it staying level from then on. If it will go on falling, give its later_growth.",
            )


def _soft_figures(inputs: Inputs, plan: Plan, assumptions: Sequence[Assumption]) -> Iterator[Diagnostic]:
    ordered = list(dict.fromkeys(order.system for order in plan.orders))
    from_catalog = {
        row.subject
        for row in assumptions
        if row.origin == Origin.ORIGIN_CATALOG and row.field.endswith(".unit_price")
    }
    listed = {order.system for order in plan.orders if not order.quote}
    if unquoted := [system for system in ordered if system in from_catalog & listed]:
        description = (
            f"The plan orders {listing(unquoted)} at catalog prices. Give your quotes before you sign."
        )
        yield WarningCode.CATALOG_PRICE.at("problem.systems", description)
    for system in ordered:
        k = inputs.systems.index[system]
        if inputs.systems.rows[k].availability == Availability.AVAILABILITY_ANNOUNCED:
            description = f"The plan orders {system}, which is only announced. Its figures are preliminary."
            yield WarningCode.ANNOUNCED_HARDWARE.at(f"problem.systems[{k}]", description)
