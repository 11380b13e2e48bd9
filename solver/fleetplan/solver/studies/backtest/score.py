"""Adds up what really happened, in the same way for every policy."""

from fleetplan.schema.periods import Calendar, blocks_of
from fleetplan.solver.studies.backtest.terms import best_rate
from fleetplan.solver.studies.shared.single_scenario import PlainCase
from fleetplan.v1 import PolicyResult, ReplayedPeriod


def score(result: PolicyResult, actual: PlainCase, replay: Calendar) -> None:
    """Write a policy's totals. `replay` is the history's calendar, whose labels are not the problem's."""
    plan = actual.plan
    for period, label in enumerate(replay.labels):
        result.periods.append(_replayed(actual, period, label))
    result.npv_cost, result.penalty = round(plan.summary.npv_cost, 2), round(plan.summary.penalty, 2)
    result.objective = round(result.npv_cost + result.penalty, 2)
    demand = sum(row.demand_gpus for row in result.periods)
    result.shortfall = sum(row.unserved_gpus for row in result.periods) / demand if demand else 0
    held = sum(row.owned_gpus + row.rented_gpus + row.hourly_gpus for row in plan.periods)
    result.utilization = sum(row.busy_gpus for row in plan.periods) / held if held else 0


def _replayed(actual: PlainCase, period: int, name: str) -> ReplayedPeriod:
    problem, plan = actual
    totals = plan.periods[period]
    label = totals.period
    row = ReplayedPeriod(
        period=name,
        ordered_gpus=sum(order.gpus for order in plan.orders if order.order_period == label),
        reserved_gpus=sum(
            each.gpus for each in plan.rentals if each.start_period == label < each.last_period
        ),
        owned_gpus=totals.owned_gpus,
        rented_gpus=totals.rented_gpus + round(totals.hourly_gpus),
        paid=round(totals.capex + totals.opex, 2),
    )
    rates = {workload.id: best_rate(workload) for workload in problem.workloads}
    shares = {block.label: block.share for block in blocks_of(problem.horizon)}
    for cover in (each for each in plan.coverage if each.period == label):
        row.demand_gpus += shares[cover.block] * cover.demand / rates[cover.workload]
        row.unserved_gpus += shares[cover.block] * cover.unserved_demand / rates[cover.workload]
    row.forecast_gpus = row.demand_gpus
    return row
