"""The figures that sum up a plan's scenarios."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence

import numpy as np

from fleetplan.schema.chances import quantile
from fleetplan.schema.fields import fields_of
from fleetplan.schema.periods import Calendar
from fleetplan.solver.arrays import ratio
from fleetplan.solver.inputs.resolve.inputs import Inputs
from fleetplan.solver.inputs.resolve.scenario_tree import TreeNode
from fleetplan.solver.pipeline.scenarios.formulation import JointModel
from fleetplan.solver.search import Ending, Outcome
from fleetplan.solver.search.stochastic.extensive_form import Risk
from fleetplan.v1 import CategoryTotal, CostRange, Plan, Saving, Summary, Uncertainty

_NOISE = 1e-6


def shortfalls_of(inputs: Inputs, plan: Plan) -> tuple[float, float]:
    """The shares of demand and of buffer that are missing, each in its worst period."""
    loads = inputs.loads
    missing, wanted = np.zeros((2, 2, inputs.horizon))  # Each has a row for demand and one for buffer.
    for row in plan.coverage:
        w = inputs.workloads.index[row.workload]
        period = inputs.calendar.index(row.period)
        gpus = loads.share[loads.blocks.labels.index(row.block), 0] / loads.best_rate[w, 0, period]
        buffer = max(row.required - row.demand + row.serverless_demand, row.missing_buffer)
        missing[:, period] += row.unserved_demand * gpus, row.missing_buffer * gpus
        wanted[:, period] += row.demand * gpus, buffer * gpus
    progress = {step.workload: step.progress for step in plan.runs}
    for w in np.flatnonzero(loads.is_run).tolist():
        period = loads.deadline[w]
        work = loads.demand[w, 0, period] / loads.best_rate[w, 0, period]
        missing[0, period] += work * (1 - progress.get(inputs.workloads.axis.labels[w], 0))
        wanted[0, period] += work
    worst = [float(shares.max()) for shares in ratio(missing, wanted, 0.0)]
    unserved, thin = (min(share, 1.0) if share > _NOISE else 0.0 for share in worst)
    return unserved, thin


def write_outlook(plan: Plan, uncertainty: Uncertainty, risk: Risk) -> None:
    """Write the outlook and the summary, from the plan's scenarios."""
    _write_means(plan, risk)
    scenarios, outlook = plan.scenarios, plan.outlook
    chances = risk.probabilities
    objectives = np.array([row.summary.objective for row in scenarios])
    plan.summary.objective = risk.objective(objectives)
    outlook.commit_periods = min(uncertainty.commit_periods, len(scenarios[0].periods))
    outlook.risk_weight, outlook.risk_level = uncertainty.risk_weight, uncertainty.risk_level
    outlook.expected_objective = chances @ objectives
    outlook.tail_objective = risk.tail_shares(objectives) @ objectives

    costs = np.array([row.summary.npv_cost for row in scenarios])
    p10, p50, p90 = (quantile(costs, chances, share) for share in (0.1, 0.5, 0.9))
    outlook.npv_cost.CopyFrom(CostRange(least=costs.min(), p10=p10, p50=p50, p90=p90, most=costs.max()))

    shortfalls = np.array([row.shortfall for row in scenarios])
    outlook.shortfall_probability = risk.chance_of(shortfalls > 0)
    outlook.mean_shortfall = chances @ shortfalls / (outlook.shortfall_probability or 1)
    outlook.worst_shortfall = shortfalls.max()
    outlook.buffer_shortfall_probability = risk.chance_of([row.buffer_shortfall > 0 for row in scenarios])


def write_groups(plan: Plan, groups: list[TreeNode], calendar: Calendar) -> None:
    """Write which scenarios share commitments. `commit_periods` already states the first group."""
    for members, periods in groups[1:]:
        plan.outlook.groups.add(
            scenarios=[plan.scenarios[index].id for index in members],
            first_period=calendar.label(periods[0]),
            last_period=calendar.label(periods[-1]),
        )


def _write_means(plan: Plan, risk: Risk) -> None:
    weighted = list(zip(risk.probabilities.tolist(), (row.summary for row in plan.scenarios), strict=True))
    for name, field in fields_of(plan.summary).items():
        if field.type == field.TYPE_DOUBLE and not field.has_presence:
            setattr(plan.summary, name, math.fsum(chance * getattr(own, name) for chance, own in weighted))
    totals: defaultdict[int, CategoryTotal] = defaultdict(CategoryTotal)
    for chance, own in weighted:
        for row in own.categories:
            total = totals[row.category]
            total.category, total.is_capex = row.category, row.is_capex
            total.amount += chance * row.amount
            total.present_value += chance * row.present_value
    plan.summary.categories.extend(totals[category] for category in sorted(totals))


def saving_of(
    joint: JointModel, outcomes: Sequence[Outcome], mean_gaps: Mapping[int, float], summary: Summary
) -> Saving | None:
    """What the plan saves on the `outcomes` of the mean plans' commitments. None if those were cut short.

    `mean_gaps` are by scenario. The mean plans get only a quick search, which is no merit of this plan.
    """
    failed = np.array([outcome.ending == Ending.INFEASIBLE for outcome in outcomes])
    if any(outcome.x is None for outcome, fails in zip(outcomes, failed, strict=True) if not fails):
        return None
    if failed.any():
        return Saving(
            failed_scenarios=[joint.scenarios[index].id for index in np.flatnonzero(failed).tolist()],
            failure_probability=joint.risk.chance_of(failed),
        )
    reached = joint.risk.objective(np.array([outcome.objective for outcome in outcomes]))
    bounds = [min(each.bound, each.objective) - mean_gaps[index] for index, each in enumerate(outcomes)]
    least = joint.risk.objective(np.array(bounds))
    saving = Saving(mean_plan_objective=reached, amount=_cents(reached - summary.objective))
    saving.low = _cents(least - summary.objective) if math.isfinite(least) else 0
    if summary.HasField("lower_bound"):
        saving.high = _cents(reached - summary.lower_bound)
    return saving


def _cents(amount: float) -> float:
    return max(0.0, round(amount, 2))
