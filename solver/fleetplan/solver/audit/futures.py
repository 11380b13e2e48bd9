"""Checks what joins the futures of a plan over scenarios. Each future has had its own audit."""

import math
from collections.abc import Iterator, Sequence
from typing import Any

from fleetplan.solver.audit.facts import Facts, Misstatement, Violation, compare, compare_table
from fleetplan.v1 import Plan, Problem, ScenarioPlan
from fleetplan.v1.decisions import DECISION_TABLES
from fleetplan.v1.words import quoted

_MEANS = (
    *("npv_cost", "capex", "opex", "penalty", "contingency_reserve", "terminal_value", "opening_value"),
    *("commitments_past_horizon", "resale_value", "tax_saved", "carbon_tonnes"),
)


def audit_futures(problem: Problem, plan: Plan) -> list[Violation]:
    scenarios = [(row.id, row.probability) for row in problem.uncertainty.scenarios]
    if [(row.id, row.probability) for row in plan.scenarios] != scenarios:
        return [Misstatement("scenarios", "The plan's scenarios are not those of the problem.")]
    return [*_check_commitments(Facts(problem), plan), *_check_summary(problem, plan), *_check_spread(plan)]


def _check_commitments(facts: Facts, plan: Plan) -> Iterator[Violation]:
    for table in DECISION_TABLES:
        names = [name for name in table.fields if name != table.end]

        def stated(rows: Sequence[Any], names: list[str] = names) -> list[tuple[Any, ...]]:
            return sorted(tuple(getattr(row, name) for name in names) for row in rows)

        for future in plan.scenarios:
            binding = [
                row for row in getattr(future, table.name) if _binds(facts, table.name, table.start, row)
            ]
            if stated(binding) != stated(getattr(plan, table.name)):
                description = f"The {table.name} that {quoted(future.id)} commits to are not the plan's."
                yield Violation("uncertainty", description)


def _binds(facts: Facts, table: str, start: str, row: Any) -> bool:
    if table == "runs" or (table == "rentals" and row.last_period == row.start_period):
        return False
    return not start or facts.period_of[getattr(row, start)] < facts.problem.uncertainty.commit_periods


def _mean(futures: Sequence[ScenarioPlan], values: Sequence[float]) -> float:
    weighted = math.fsum(future.probability * value for future, value in zip(futures, values, strict=True))
    return weighted / math.fsum(future.probability for future in futures)


def _check_summary(problem: Problem, plan: Plan) -> Iterator[Violation]:
    futures, summary, terms = plan.scenarios, plan.summary, problem.uncertainty
    means = {name: _mean(futures, [getattr(row.summary, name) for row in futures]) for name in _MEANS}
    costs = [row.summary.objective for row in futures]
    expected = _mean(futures, costs)
    tail = min(
        threshold + _mean(futures, [max(cost - threshold, 0) for cost in costs]) / (1 - terms.risk_level)
        for threshold in costs
    )
    objective = (1 - terms.risk_weight) * expected + terms.risk_weight * tail
    yield from compare("summary", "the whole", summary, objective=objective, **means)
    yield from compare("outlook", "the whole", plan.outlook, expected_objective=expected, tail_objective=tail)
    by_future = [{total.category: total for total in row.summary.categories} for row in futures]
    totals = {
        category: {
            name: _mean(futures, [getattr(own.get(category), name, 0) for own in by_future])
            for name in ("amount", "present_value")
        }
        for category in {category for own in by_future for category in own}
    }
    yield from compare_table("categories", [(row.category, row) for row in summary.categories], totals)
    if summary.HasField("lower_bound"):
        gap = summary.objective - summary.lower_bound
        if gap < 0:
            yield Misstatement("summary", "The bound lies above the objective, so it is no bound.")
        relative = gap / max(abs(objective), 1)
        yield from compare("summary", "the whole", summary, absolute_gap=gap, relative_gap=relative)


def _check_spread(plan: Plan) -> Iterator[Violation]:
    futures, outlook = plan.scenarios, plan.outlook
    costs = [row.summary.npv_cost for row in futures]
    chance_within = {cost: _mean(futures, [other <= cost for other in costs]) for cost in costs}
    ranks = {
        f"p{rank}": min(cost for cost, chance in chance_within.items() if chance >= rank / 100 - 1e-9)
        for rank in (10, 50, 90)
    }
    yield from compare("outlook", "the whole", outlook.npv_cost, least=min(costs), most=max(costs), **ranks)
    short = _mean(futures, [row.shortfall > 0 for row in futures])
    yield from compare(
        "outlook",
        "the whole",
        outlook,
        shortfall_probability=short,
        mean_shortfall=_mean(futures, [row.shortfall for row in futures]) / short if short else 0,
        worst_shortfall=max(row.shortfall for row in futures),
        buffer_shortfall_probability=_mean(futures, [row.buffer_shortfall > 0 for row in futures]),
    )
