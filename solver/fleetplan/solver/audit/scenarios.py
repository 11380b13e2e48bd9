"""Checks what joins the scenarios of a plan. Each scenario has had its own audit."""

import math
from collections import defaultdict
from collections.abc import Container, Iterator, Sequence
from copy import deepcopy
from typing import Any

from fleetplan.schema.decisions import DECISION_TABLES, DecisionTable
from fleetplan.schema.fields import keep_rows
from fleetplan.schema.words import quoted
from fleetplan.solver.audit.facts import Facts, Misstatement, Violation, compare, compare_table
from fleetplan.solver.audit.information import indistinguishable_scenarios
from fleetplan.v1 import Plan, Problem, ScenarioPlan

_MEANS = (
    *("npv_cost", "capex", "opex", "penalty", "contingency_reserve", "terminal_value", "opening_value"),
    *("commitments_past_horizon", "resale_value", "tax_saved", "carbon_tonnes"),
)


def audit_scenarios(
    problem: Problem, plan: Plan, revocable: tuple[str, str] | None = None
) -> list[Violation]:
    """`revocable` is a system and a quote whose orders are no commitments, so scenarios may part on them."""
    scenarios = [(row.id, row.probability) for row in problem.uncertainty.scenarios]
    if [(row.id, row.probability) for row in plan.scenarios] != scenarios:
        return [Misstatement("scenarios", "The plan's scenarios are not those of the problem.")]
    facts = Facts(problem)
    binding = _without_orders(plan, *revocable) if revocable else plan
    return [
        *_check_commitments(facts, binding),
        *_check_nonanticipativity(facts, binding),
        *_check_summary(problem, plan),
        *_check_distribution(plan),
    ]


def _without_orders(plan: Plan, system: str, quote: str) -> Plan:
    rest = deepcopy(plan)
    for orders in (rest.orders, *(scenario.orders for scenario in rest.scenarios)):
        keep_rows(orders, [(order.system, order.quote) != (system, quote) for order in orders])
    return rest


def _check_commitments(facts: Facts, plan: Plan) -> Iterator[Violation]:
    periods = range(facts.problem.uncertainty.commit_periods)
    for table in DECISION_TABLES:
        for scenario in plan.scenarios:
            if _signed(facts, table, scenario, periods) != _decisions(table, getattr(plan, table.name)):
                description = f"The {table.name} that {quoted(scenario.id)} commits to are not the plan's."
                yield Violation("uncertainty", description)


def _check_nonanticipativity(facts: Facts, plan: Plan) -> Iterator[Violation]:
    """Checks that scenarios that look alike so far sign the same, and that the outlook lists them."""
    scenarios = {row.id: row for row in plan.scenarios}
    spans: defaultdict[tuple[str, ...], list[str]] = defaultdict(list)
    for period, names in indistinguishable_scenarios(facts):
        label = facts.labels[period]
        spans[names].append(label)
        for table in DECISION_TABLES:
            first, *others = (_signed(facts, table, scenarios[name], [period]) for name in names)
            for name, signed in zip(names[1:], others, strict=True):
                if signed != first:
                    description = (
                        f"The {table.name} of {quoted(names[0])} and {quoted(name)} differ in {label}, "
                        "though nothing has told the two apart by then."
                    )
                    yield Violation("uncertainty", description)
    stated = [(tuple(row.scenarios), row) for row in plan.outlook.groups]
    expected = {names: {"first_period": span[0], "last_period": span[-1]} for names, span in spans.items()}
    yield from compare_table("outlook.groups", stated, expected)


def _signed(facts: Facts, table: DecisionTable, plan: ScenarioPlan, periods: Container[int]) -> list[Any]:
    """A table's binding decisions that are taken in these periods. What has no date is decided at once."""
    rows = []
    for row in getattr(plan, table.name):
        period = facts.period_of[getattr(row, table.start)] if table.start else 0
        if period in periods and _is_commitment(table.name, row):
            rows.append(row)
    return _decisions(table, rows)


def _is_commitment(table: str, row: Any) -> bool:
    return table != "runs" and not (table == "rentals" and row.last_period == row.start_period)


def _decisions(table: DecisionTable, rows: Sequence[Any]) -> list[Any]:
    """The fields that state each row's decision, without the dates that a delay moves."""
    return sorted(tuple(getattr(row, name) for name in table.fields if name != table.end) for row in rows)


def _mean(scenarios: Sequence[ScenarioPlan], values: Sequence[float]) -> float:
    weighted = math.fsum(
        scenario.probability * value for scenario, value in zip(scenarios, values, strict=True)
    )
    return weighted / math.fsum(scenario.probability for scenario in scenarios)


def _check_summary(problem: Problem, plan: Plan) -> Iterator[Violation]:
    scenarios, summary, terms = plan.scenarios, plan.summary, problem.uncertainty
    means = {name: _mean(scenarios, [getattr(row.summary, name) for row in scenarios]) for name in _MEANS}
    costs = [row.summary.objective for row in scenarios]
    expected = _mean(scenarios, costs)
    cvar = min(
        threshold + _mean(scenarios, [max(cost - threshold, 0) for cost in costs]) / (1 - terms.risk_level)
        for threshold in costs
    )
    objective = (1 - terms.risk_weight) * expected + terms.risk_weight * cvar
    yield from compare("summary", "the whole", summary, objective=objective, **means)
    yield from compare("outlook", "the whole", plan.outlook, expected_objective=expected, tail_objective=cvar)
    by_scenario = [{total.category: total for total in row.summary.categories} for row in scenarios]
    totals = {
        category: {
            name: _mean(scenarios, [getattr(own.get(category), name, 0) for own in by_scenario])
            for name in ("amount", "present_value")
        }
        for category in {category for own in by_scenario for category in own}
    }
    yield from compare_table("categories", [(row.category, row) for row in summary.categories], totals)
    if summary.HasField("lower_bound"):
        gap = summary.objective - summary.lower_bound
        if gap < 0:
            yield Misstatement("summary", "The bound lies above the objective, so it is no bound.")
        relative = gap / max(abs(objective), 1)
        yield from compare("summary", "the whole", summary, absolute_gap=gap, relative_gap=relative)


def _check_distribution(plan: Plan) -> Iterator[Violation]:
    scenarios, outlook = plan.scenarios, plan.outlook
    costs = [row.summary.npv_cost for row in scenarios]
    chance_within = {cost: _mean(scenarios, [other <= cost for other in costs]) for cost in costs}
    ranks = {
        f"p{rank}": min(cost for cost, chance in chance_within.items() if chance >= rank / 100 - 1e-9)
        for rank in (10, 50, 90)
    }
    yield from compare("outlook", "the whole", outlook.npv_cost, least=min(costs), most=max(costs), **ranks)
    short = _mean(scenarios, [row.shortfall > 0 for row in scenarios])
    figures = {
        "shortfall_probability": short,
        "mean_shortfall": _mean(scenarios, [row.shortfall for row in scenarios]) / short if short else 0,
        "worst_shortfall": max(row.shortfall for row in scenarios),
        "buffer_shortfall_probability": _mean(scenarios, [row.buffer_shortfall > 0 for row in scenarios]),
    }
    yield from compare("outlook", "the whole", outlook, **figures)
