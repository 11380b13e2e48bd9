"""Finishes a plan over scenarios from each future's decisions, and audits the whole."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from fleetplan.schema.words import count, percent, quoted
from fleetplan.solver.audit import Violation
from fleetplan.solver.audit.scenarios import audit_scenarios
from fleetplan.solver.diagnostics.remarks import add_remarks
from fleetplan.solver.inputs.resolve.inputs import Inputs
from fleetplan.solver.inputs.resolve.scenario_tree import scenario_groups
from fleetplan.solver.inputs.resolve.scenarios import apply_scenario, without_uncertainty
from fleetplan.solver.model import Formulation, Leeway, formulate
from fleetplan.solver.pipeline.prepare import Prepared
from fleetplan.solver.pipeline.scenarios.formulation import commitments_in, risk_of
from fleetplan.solver.pipeline.scenarios.outlook import shortfalls_of, write_groups, write_outlook
from fleetplan.solver.results import evaluate, write_bound
from fleetplan.solver.results.decisions import columns_of
from fleetplan.solver.results.labels import write_labels
from fleetplan.solver.results.tail import assumption_of
from fleetplan.v1 import Diagnostic, Plan, PlanStatus, Scenario, ScenarioPlan
from fleetplan.v1.futures import future_plan, scenario_plan

_Finished = tuple[ScenarioPlan, list[Diagnostic], list[Violation]]


def evaluate_scenarios(
    prepared: Prepared,
    formulations: Iterable[Formulation],
    decisions: Plan,
    bound: float,
    leeway: Leeway | None = None,
) -> tuple[Plan, list[Violation]]:
    """As `evaluate`. `decisions.scenarios` has each future's, in the problem's order.

    `formulations` are the futures' too, with this `leeway` and with room for those decisions.
    """
    uncertainty, forecast = prepared.problem.uncertainty, without_uncertainty(prepared.problem)
    chosen = [future_plan(Plan(), row) for row in decisions.scenarios]
    finished, futures = [], []
    for scenario, formulation, own in zip(uncertainty.scenarios, formulations, chosen, strict=True):
        finished.append(_finished(prepared, scenario, formulation, own))
        futures.append(formulation.inputs)
    violations = [
        replace(each, description=f"In {quoted(future.id)}: {each.description}")
        for future, _, found in finished
        for each in found
    ]
    if violations:
        return Plan(), violations
    stated = formulate(Inputs(forecast), replace(leeway or Leeway(), holding=chosen[0]), with_tail=False)
    plan = commitments_in(stated, columns_of(stated, chosen[0]), uncertainty.commit_periods)
    # Once more, so that it counts on no discount that only one future's later orders earn.
    plan = commitments_in(stated, columns_of(stated, plan), uncertainty.commit_periods)
    write_labels(plan, forecast)
    plan.status = PlanStatus.PLAN_STATUS_BEST_EFFORT if stated.shortfalls else PlanStatus.PLAN_STATUS_FEASIBLE
    plan.scenarios.extend(future for future, _, _ in finished)
    write_outlook(plan, uncertainty, risk_of(uncertainty))
    write_groups(plan, scenario_groups(futures, uncertainty.commit_periods), stated.inputs.calendar)
    if plan.scenarios[0].HasField("tail"):
        plan.tail.first_period = plan.scenarios[0].tail.first_period
        plan.tail.assumption = assumption_of(prepared.problem, plan.tail)
    write_bound(plan.summary, bound)
    plan.warnings.extend(_merged(finished))
    return plan, audit_scenarios(prepared.problem, plan)


def formulations_for(prepared: Prepared, decisions: Plan) -> Iterator[Formulation]:
    """Each future's model, with room for its decisions. It is made only when it is asked for."""
    forecast = without_uncertainty(prepared.problem)
    for scenario, own in zip(prepared.problem.uncertainty.scenarios, decisions.scenarios, strict=True):
        yield formulate(Inputs(apply_scenario(forecast, scenario)), Leeway(holding=future_plan(Plan(), own)))


def _finished(prepared: Prepared, scenario: Scenario, formulation: Formulation, decisions: Plan) -> _Finished:
    plan, violations = evaluate(formulation, decisions, -math.inf)
    if violations:
        return ScenarioPlan(id=scenario.id), [], violations
    plan.ClearField("status")  # Only the whole has a proof to remark on.
    add_remarks(formulation, plan, prepared.assumptions, prepared.estimates)
    future = scenario_plan(plan, scenario.id, scenario.probability)
    future.shortfall, future.buffer_shortfall = shortfalls_of(formulation.inputs, plan)
    return future, list(plan.warnings), []


def _merged(finished: Sequence[_Finished]) -> Iterator[Diagnostic]:
    """One warning of each kind about each field, in the words of the dearest future that has it."""
    found: defaultdict[tuple[str, str], dict[str, tuple[ScenarioPlan, Diagnostic]]] = defaultdict(dict)
    for future, warnings, _ in sorted(finished, key=lambda each: -each[0].summary.objective):
        for warning in warnings:
            found[warning.code, warning.field].setdefault(future.id, (future, warning))
    for (code, field), by_id in found.items():
        (worst, warning), *others = cases = list(by_id.values())
        description = warning.description
        if len(cases) < len(finished) or any(other.description != description for _, other in others):
            chance = percent(math.fsum(future.probability for future, _ in cases))
            where = f"{count(len(others), 'other future')}, with a chance of {chance} in all"
            also = f" The like holds in {'every future' if len(cases) == len(finished) else where}."
            description = f"In {quoted(worst.id)}: {description}{also * bool(others)}"
        yield Diagnostic(code=code, field=field, description=description)
