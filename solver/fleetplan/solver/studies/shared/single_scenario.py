"""A given plan as a plain one: for a single scenario, priced, and with every table."""

from copy import deepcopy
from dataclasses import replace
from typing import NamedTuple

from fleetplan.schema.decisions import DECISION_TABLES
from fleetplan.solver.context import RunContext
from fleetplan.solver.inputs.resolve.scenarios import apply_scenario, without_uncertainty
from fleetplan.solver.inputs.validate.findings import refusal
from fleetplan.solver.inputs.validate.plans import check_found
from fleetplan.solver.pipeline.prepare import Prepared
from fleetplan.solver.pipeline.pricing.price import price
from fleetplan.solver.studies.shared.series import value_in
from fleetplan.v1 import Diagnostic, InvalidInputError, Plan, PlanView, Problem, Scenario

_TABLES = (
    *(table.name for table in DECISION_TABLES),
    "allocations",
    "sized_allocations",
    "ledger",
    "summary",
)


class PlainCase(NamedTuple):
    """A problem with no scenarios, and a plan for it."""

    problem: Problem  # With its defaults filled in.
    plan: Plan


def in_scenario(prepared: Prepared, plan: Plan, scenario: Scenario | None) -> PlainCase:
    """The problem and the plan if this scenario comes. A plan with no tables for it is taken as it is."""
    if scenario is None:
        return PlainCase(without_uncertainty(prepared.problem), plan)
    for own in plan.scenarios:
        if own.id == scenario.id:
            plan = Plan(**{name: getattr(own, name) for name in _TABLES})
            break
    return PlainCase(apply_scenario(prepared.problem, scenario), plan)


def priced(prepared: Prepared, given: PlainCase, context: RunContext, path: str) -> PlainCase:
    """Price a plan, which may fall short of demand. Raises InvalidInputError if it breaks another limit."""
    lenient = prepared.with_options(best_effort=True, view=PlanView.PLAN_VIEW_FULL)
    plan = price(replace(lenient, problem=given.problem), given.plan, context, path)
    if plan.HasField("summary"):
        return PlainCase(given.problem, plan)
    faults = [f"{row.description} Correct the plan, or the problem." for row in plan.conflicts]
    raise InvalidInputError(
        Diagnostic(code="CONTRADICTION", field=path, description=description)
        for description in faults or ["Time ran out before it was priced. Raise the time limit."]
    )


def nearest_scenario(problem: Problem, plan: Plan, periods: int) -> Scenario | None:
    """The plan's scenario that is least late, then nearest to the forecast so far, then likeliest."""
    known = {row.id for row in plan.scenarios}

    def distance(scenario: Scenario) -> tuple[int, float, float]:
        pairs = [
            (value_in(theirs.demand, period), value_in(ours.demand, period))
            for theirs, ours in zip(
                apply_scenario(problem, scenario).workloads, problem.workloads, strict=True
            )
            for period in range(periods)
        ]
        late = sum(row.delay_months for rows in (scenario.systems, scenario.sites) for row in rows)
        return late, sum(abs(a - b) / max(a, b) for a, b in pairs if a != b), -scenario.probability

    return min((row for row in problem.uncertainty.scenarios if row.id in known), key=distance, default=None)


def with_own_scenarios(prepared: Prepared, given: Problem, plan: Plan) -> Prepared:
    """The request with the scenarios that were drawn for the plan, if its spreads now give others."""
    own = plan.provenance.problem.uncertainty
    if given.uncertainty.scenarios or not (prepared.has_scenarios and own.scenarios):
        return prepared
    if [row.id for row in own.scenarios] == [row.id for row in prepared.problem.uncertainty.scenarios]:
        return prepared
    problem = deepcopy(prepared.problem)
    problem.uncertainty.CopyFrom(own)
    return replace(prepared, problem=problem)


def check_plan(plan: Plan, problem: Problem, path: str) -> None:
    """Refuse a saved plan that has no decisions, or that is for another horizon or other scenarios."""
    check_found(plan, path)
    if plan.horizon.start not in ("", problem.horizon.start):
        description = (
            f"It starts in {plan.horizon.start[:20]}, and the problem in {problem.horizon.start}. "
            "Give the plan that was made for this problem."
        )
        raise refusal("CONTRADICTION", path, description)
    if {row.id for row in plan.scenarios} not in (set(), {row.id for row in problem.uncertainty.scenarios}):
        description = "Its scenarios are not the problem's. Give the plan that was made for this problem."
        raise refusal("CONTRADICTION", path, description)
