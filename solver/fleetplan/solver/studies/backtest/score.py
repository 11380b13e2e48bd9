"""Adds up what really happened, in the same way for every policy."""

from fleetplan.schema.periods import Calendar, blocks_of
from fleetplan.solver.inputs.resolve.inputs import HOURS_PER_MONTH
from fleetplan.solver.model.categories import OPENING_VALUE
from fleetplan.solver.studies.backtest.terms import best_rate
from fleetplan.solver.studies.shared.single_scenario import PlainCase
from fleetplan.v1 import PolicyResult, Workload


class Score:
    """One policy's totals. `replay` is the history's calendar, whose labels are not the problem's."""

    def __init__(self, result: PolicyResult, replay: Calendar) -> None:
        self._result = result
        self._replay = replay
        self._busy = self._held = 0.0

    def add(self, actual: PlainCase, own: int) -> None:
        """Count the next period, which is `own` in this plan. The last takes all that lies past the end."""
        problem, plan = actual
        result = self._result
        calendar = Calendar.of(problem.horizon)
        period = len(result.periods)
        label, totals = calendar.label(own), plan.periods[own]
        rate = problem.finance.discount_rate
        is_last = period == self._replay.periods - 1
        lines = [line for line in plan.ledger if line.period == label or (is_last and line.period > label)]
        # Each later plan opens with what the earlier ones paid for, which is counted already.
        lines = [line for line in lines if not (period and line.category == OPENING_VALUE)]
        years = calendar.months / 12
        result.npv_cost += sum(line.present_value for line in lines) / (1 + rate) ** ((period - own) * years)
        row = result.periods.add(
            period=self._replay.label(period),
            ordered_gpus=sum(order.gpus for order in plan.orders if order.order_period == label),
            reserved_gpus=sum(
                each.gpus for each in plan.rentals if each.start_period == label < each.last_period
            ),
            owned_gpus=totals.owned_gpus,
            rented_gpus=totals.rented_gpus + round(totals.hourly_gpus),
            paid=round(totals.capex + totals.opex, 2),
        )
        workloads = {workload.id: workload for workload in problem.workloads}
        shares = {block.label: block.share for block in blocks_of(problem.horizon)}
        penalty = sum(_missed(workload, actual, label) for workload in problem.workloads)
        for cover in (each for each in plan.coverage if each.period == label):
            workload, share = workloads[cover.workload], shares[cover.block]
            row.demand_gpus += share * cover.demand / best_rate(workload)
            row.unserved_gpus += share * cover.unserved_demand / best_rate(workload)
            hourly = cover.unserved_demand * workload.unserved_cost_per_demand_hour
            hourly += cover.missing_buffer * workload.thin_buffer_cost_per_demand_hour
            penalty += hourly * share * HOURS_PER_MONTH * calendar.months
        row.forecast_gpus = row.demand_gpus
        result.penalty += penalty / (1 + rate) ** (period * years)
        self._busy += totals.busy_gpus
        self._held += totals.owned_gpus + totals.rented_gpus + totals.hourly_gpus

    def close(self) -> None:
        result = self._result
        result.npv_cost, result.penalty = round(result.npv_cost, 2), round(result.penalty, 2)
        result.objective = round(result.npv_cost + result.penalty, 2)
        demand = sum(row.demand_gpus for row in result.periods)
        result.shortfall = sum(row.unserved_gpus for row in result.periods) / demand if demand else 0
        result.utilization = self._busy / self._held if self._held else 0


def _missed(workload: Workload, actual: PlainCase, label: str) -> float:
    """The price of what a run leaves undone, at its deadline."""
    run = workload.training
    if run.deadline != label:
        return 0
    done = max((step.progress for step in actual.plan.runs if step.workload == workload.id), default=0)
    return (1 - done) * (run.gpu_hours or run.tokens / 3600) * workload.unserved_cost_per_demand_hour
