"""Finishes a plan over scenarios from each scenario's decisions, and audits the whole."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from fleetplan.schema.fields import rows_of
from fleetplan.schema.warning_codes import WarningCode
from fleetplan.schema.words import count, percent, quoted
from fleetplan.solver.audit import Violation
from fleetplan.solver.audit.scenarios import audit_scenarios
from fleetplan.solver.diagnostics.remarks import add_remarks
from fleetplan.solver.inputs.resolve.inputs import Inputs
from fleetplan.solver.inputs.resolve.scenario_tree import groups_in, scenario_tree
from fleetplan.solver.inputs.resolve.scenarios import apply_scenario, without_uncertainty
from fleetplan.solver.model import Formulation, Leeway, formulate
from fleetplan.solver.pipeline.prepare import Prepared
from fleetplan.solver.pipeline.scenarios.formulation import commitments_in, risk_of
from fleetplan.solver.pipeline.scenarios.outlook import shortfalls_of, write_groups, write_outlook
from fleetplan.solver.pipeline.scenarios.triggers import triggers_of
from fleetplan.solver.pipeline.start import with_room_for
from fleetplan.solver.results import evaluate, write_bound
from fleetplan.solver.results.capital import write_price
from fleetplan.solver.results.decisions import columns_of
from fleetplan.solver.results.labels import write_labels
from fleetplan.solver.results.tail import assumption_of
from fleetplan.v1 import Diagnostic, Order, Plan, PlanStatus, Problem, Scenario, ScenarioPlan
from fleetplan.v1.futures import future_plan, scenario_plan

_Finished = tuple[ScenarioPlan, list[Diagnostic], list[Violation]]


def evaluate_scenarios(
    prepared: Prepared,
    formulations: Iterable[Formulation],
    decisions: Plan,
    bound: float,
    leeway: Leeway | None = None,
) -> tuple[Plan, list[Violation]]:
    """The whole plan, and how it fails the audit. `decisions.scenarios` is in the problem's order.

    `formulations` are the scenarios' too, with this `leeway` and with room for those decisions.
    """
    uncertainty = prepared.problem.uncertainty
    forecast = without_uncertainty(prepared.problem)
    chosen = [future_plan(Plan(), row) for row in decisions.scenarios]
    finished, inputs = [], []
    for scenario, formulation, own in zip(uncertainty.scenarios, formulations, chosen, strict=True):
        finished.append(_finished(prepared, scenario, formulation, own))
        inputs.append(formulation.inputs)
    violations = [
        replace(each, description=f"In {quoted(part.id)}: {each.description}")
        for part, _, found in finished
        for each in found
    ]
    if violations:
        return Plan(), violations
    leeway = leeway or Leeway()
    stated = formulate(Inputs(forecast), replace(leeway, holding=chosen[0]), with_tail=False)
    plan = commitments_in(stated, columns_of(stated, chosen[0]), uncertainty.commit_periods)
    _count_on_sure_discounts(plan, forecast, finished)
    write_labels(plan, forecast)
    plan.status = PlanStatus.PLAN_STATUS_BEST_EFFORT if stated.shortfalls else PlanStatus.PLAN_STATUS_FEASIBLE
    plan.scenarios.extend(part for part, _, _ in finished)
    write_outlook(plan, uncertainty, risk_of(uncertainty))
    tree = scenario_tree(inputs, uncertainty)
    write_groups(plan, groups_in(tree), stated.inputs.calendar)
    spent = np.array([row.summary.capex + row.summary.opex for row in plan.scenarios])
    plan.outlook.triggers.extend(triggers_of(tree, uncertainty, inputs, spent))
    if plan.scenarios[0].HasField("tail"):
        plan.tail.first_period = plan.scenarios[0].tail.first_period
        plan.tail.assumption = assumption_of(prepared.problem, plan.tail)
    write_bound(plan.summary, bound)
    plan.warnings.extend(_merged(finished))
    return plan, audit_scenarios(prepared.problem, plan, leeway.revocable)


def formulations_for(prepared: Prepared, decisions: Plan) -> Iterator[Formulation]:
    """Each scenario's model, with room for its decisions. It is made only when it is asked for."""
    forecast = without_uncertainty(prepared.problem)
    for scenario, own in zip(prepared.problem.uncertainty.scenarios, decisions.scenarios, strict=True):
        yield with_room_for(Inputs(apply_scenario(forecast, scenario)), future_plan(Plan(), own))


def _finished(prepared: Prepared, scenario: Scenario, formulation: Formulation, decisions: Plan) -> _Finished:
    plan, violations = evaluate(formulation, decisions, -math.inf)
    if violations:
        return ScenarioPlan(id=scenario.id), [], violations
    plan.ClearField("status")  # Only the whole has a proof to remark on.
    add_remarks(formulation, plan, prepared.assumptions, prepared.estimates)
    part = scenario_plan(plan, scenario.id, scenario.probability)
    part.shortfall, part.buffer_shortfall = shortfalls_of(formulation.inputs, plan)
    return part, list(plan.warnings), []


def _count_on_sure_discounts(plan: Plan, forecast: Problem, finished: Sequence[_Finished]) -> None:
    """Give the orders to sign now the least discount that any scenario earns, and warn of what it takes."""
    for path, quote in rows_of(forecast, "quotes"):
        if orders := [row for row in plan.orders if row.quote == quote.id]:
            least, warnings, _ = min(finished, key=lambda each: _share_off(each[0], orders[0]))
            for order in orders:
                write_price(order, quote, _share_off(least, order))
            promise = (WarningCode.VOLUME_PROMISE, f"{path}.discounts")
            plan.warnings.extend(each for each in warnings if (each.code, each.field) == promise)


def _share_off(scenario: ScenarioPlan, order: Order) -> float:
    """The share of its price that an order has off in a scenario."""
    key = (order.quote, order.order_period, order.staged_months)
    alike = [row for row in scenario.orders if (row.quote, row.order_period, row.staged_months) == key]
    listed = sum(row.units * row.unit_price for row in alike)
    return sum(row.discount for row in alike) / listed if listed else 0


def _merged(finished: Sequence[_Finished]) -> Iterator[Diagnostic]:
    """One warning of each kind about each field, in the words of the dearest scenario that has it.

    The likeliest come first. A scenario's own promises are left out, since only the commitments make any.
    """
    found: defaultdict[tuple[str, str], dict[str, tuple[ScenarioPlan, Diagnostic]]] = defaultdict(dict)
    for part, warnings, _ in sorted(finished, key=lambda each: -each[0].summary.objective):
        for warning in warnings:
            if warning.code != WarningCode.VOLUME_PROMISE:
                found[warning.code, warning.field].setdefault(part.id, (part, warning))
    chances = {key: math.fsum(part.probability for part, _ in by_id.values()) for key, by_id in found.items()}
    for (code, field), by_id in sorted(found.items(), key=lambda each: -chances[each[0]]):
        (worst, warning), *others = cases = list(by_id.values())
        description = warning.description
        if len(cases) < len(finished) or any(other.description != description for _, other in others):
            chance = percent(chances[code, field])
            where = f"{count(len(others), 'other scenario')}, with a chance of {chance} in all"
            also = f" The same goes for {'every scenario' if len(cases) == len(finished) else where}."
            description = f"In {quoted(worst.id)}: {description}{also if others else ''}"
        yield Diagnostic(code=code, field=field, description=description)
