"""The figures that sum up a plan's futures."""

import math
from collections import defaultdict

import numpy as np

from fleetplan.schema.fields import fields_of
from fleetplan.schema.periods import Calendar
from fleetplan.solver.arrays import ratio
from fleetplan.solver.inputs.resolve.inputs import Inputs
from fleetplan.solver.inputs.resolve.scenario_tree import ScenarioGroup
from fleetplan.solver.search.stochastic.extensive_form import Risk
from fleetplan.v1 import CategoryTotal, CostRange, Plan, Uncertainty

_NOISE = 1e-6


def shortfalls_of(inputs: Inputs, plan: Plan) -> tuple[float, float]:
    """The shares of demand and of buffer that are missing, each in its worst period."""
    loads, (missing, wanted) = inputs.loads, np.zeros((2, 2, inputs.horizon))
    for row in plan.coverage:
        w, period = inputs.workloads.index[row.workload], inputs.calendar.index(row.period)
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
    unserved, thin = (min(share, 1.0) * (share > _NOISE) for share in ratio(missing, wanted, 0.0).max(axis=1))
    return float(unserved), float(thin)


def write_outlook(plan: Plan, uncertainty: Uncertainty, risk: Risk) -> None:
    """The summary too, from the plan's scenarios."""
    _write_means(plan, risk)
    futures, chances, outlook = plan.scenarios, risk.probabilities, plan.outlook
    objectives = np.array([future.summary.objective for future in futures])
    plan.summary.objective = risk.objective(objectives)
    outlook.commit_periods = min(uncertainty.commit_periods, len(futures[0].periods))
    outlook.risk_weight, outlook.risk_level = uncertainty.risk_weight, uncertainty.risk_level
    outlook.expected_objective = chances @ objectives
    outlook.tail_objective = risk.tail_shares(objectives) @ objectives

    costs = np.array([future.summary.npv_cost for future in futures])
    order = np.argsort(costs)
    p10, p50, p90 = costs[order][np.searchsorted(np.cumsum(chances[order]) + 1e-9, [0.1, 0.5, 0.9])]
    outlook.npv_cost.CopyFrom(CostRange(least=costs.min(), p10=p10, p50=p50, p90=p90, most=costs.max()))

    shortfalls = np.array([future.shortfall for future in futures])
    outlook.shortfall_probability = risk.chance_of(shortfalls > 0)
    outlook.mean_shortfall = chances @ shortfalls / (outlook.shortfall_probability or 1)
    outlook.worst_shortfall = shortfalls.max()
    outlook.buffer_shortfall_probability = risk.chance_of([row.buffer_shortfall > 0 for row in futures])


def write_groups(plan: Plan, groups: list[ScenarioGroup], calendar: Calendar) -> None:
    """The first group is left out, since `commit_periods` states it."""
    for futures, periods in groups[1:]:
        plan.outlook.groups.add(
            scenarios=[plan.scenarios[future].id for future in futures],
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
