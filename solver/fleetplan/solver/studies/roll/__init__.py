"""RollProblem: writes the problem of a later period."""

from collections.abc import Iterator

from fleetplan.schema.overlays import as_overlay_error, overlaid
from fleetplan.schema.periods import Calendar
from fleetplan.schema.words import quoted, suggest
from fleetplan.solver.context import RunContext
from fleetplan.solver.inputs.resolve.catalog import laid_over
from fleetplan.solver.inputs.validate.findings import refusal
from fleetplan.solver.pipeline.base_plan import base_plan
from fleetplan.solver.pipeline.finish import is_made_for
from fleetplan.solver.pipeline.prepare import Prepared, prepare
from fleetplan.solver.studies.roll.forward import forward, intend
from fleetplan.solver.studies.roll.state import Roll
from fleetplan.solver.studies.shared.request import given_plan, with_defaults
from fleetplan.solver.studies.shared.single_scenario import (
    check_plan,
    in_scenario,
    nearest_scenario,
    priced,
    with_own_scenarios,
)
from fleetplan.v1 import (
    Catalog,
    InvalidInputError,
    Plan,
    Problem,
    RollProblemRequest,
    RollProblemResponse,
    Scenario,
)


def roll_problem(request: RollProblemRequest, context: RunContext) -> RollProblemResponse:
    settings = with_defaults(request)
    catalog = laid_over(context.catalog, request.catalog)
    prepared = prepare(request.problem, request.options, catalog)
    calendar = Calendar.of(request.problem.horizon)
    now = _new_start(settings, calendar)
    plan = base_plan(prepared, given_plan(request), context, adopt=None)
    prepared = with_own_scenarios(prepared, request.problem, plan)
    check_plan(plan, prepared.problem, "plan")
    scenario = _scenario(settings.scenario, prepared.problem, plan, now)
    followed = priced(prepared, in_scenario(prepared, plan, scenario), context, "plan")
    roll = Roll(
        request.problem, followed, now, calendar.periods - now if settings.keep_end else calendar.periods
    )
    problem = forward(roll, settings.trend, request.deliveries)
    _keep_replicas(roll, catalog)
    if settings.HasField("change_cost_per_gpu"):
        problem.intentions.change_cost_per_gpu = settings.change_cost_per_gpu
    problem = _overlaid(problem, request, catalog)
    if problem.intentions.change_cost_per_gpu and not problem.intentions.orders:
        intend(roll, problem)
    culprit = next((name for name in ("overlays", "deliveries") if getattr(request, name)), "plan")
    _filled(problem, catalog, culprit)
    notes = [*roll.notes, *_caveats(request, prepared, followed.plan, scenario)]
    # A plan over scenarios was followed in one scenario, which has no status of its own.
    told = plan if plan.scenarios else followed.plan
    return RollProblemResponse(
        problem=problem,
        notes=notes,
        plan_status=told.status,
        stop_reason=told.stop_reason,
        warnings=told.warnings,
    )


def _new_start(settings: RollProblemRequest, calendar: Calendar) -> int:
    allowed = range(1, calendar.periods if settings.keep_end else calendar.periods + 1)
    if not allowed:
        description = "The horizon has one period, so none would be left. Drop this."
        raise refusal("CONTRADICTION", "keep_end", description)
    label = settings.to or calendar.label(1)
    if label not in map(calendar.label, allowed):
        description = f"{quoted(label)} cannot be the new start. Give a period in {calendar.span(allowed)}."
        raise refusal("OUT_OF_RANGE", "to", description)
    return calendar.index(label)


def _scenario(name: str, problem: Problem, plan: Plan, now: int) -> Scenario | None:
    scenarios = {row.id: row for row in problem.uncertainty.scenarios}
    if name and name not in scenarios:
        description = f"There is no such scenario. {suggest(name, list(scenarios))}"
        raise refusal("UNKNOWN_ID", "scenario", description)
    if not name and len(plan.scenarios) > 1 and _have_parted(problem, plan, now):
        description = (
            f"The plan's scenarios differ before then. Say which one came. {suggest('', list(scenarios))}"
        )
        raise refusal("MISSING", "scenario", description)
    return scenarios.get(name) or nearest_scenario(problem, plan, now)


def _have_parted(problem: Problem, plan: Plan, now: int) -> bool:
    """Whether the plan's scenarios may have signed different things before the new start."""
    last = Calendar.of(problem.horizon).label(now - 1)  # Labels sort as periods do.
    return now > problem.uncertainty.commit_periods and not any(
        len(group.scenarios) == len(plan.scenarios) and group.last_period >= last
        for group in plan.outlook.groups
    )


def _keep_replicas(roll: Roll, catalog: Catalog) -> None:
    """Keep the replica sizes that the plan bought for, which sizing for the new horizon could change."""
    if not any(row.HasField("inference") for row in roll.next.workloads):
        return
    before = {row.id: row.replica_sizes for row in roll.filled.workloads}
    filled = {row.id: row for row in _filled(roll.next, catalog, "plan").workloads}
    for row in roll.next.workloads:
        if any(roll.index(change.period) <= roll.now for change in row.changes):
            continue  # Its sizes were for another job.
        for system in sorted({size.system for size in before[row.id]}):
            old = [size for size in before[row.id] if size.system == system]
            new = [size for size in filled[row.id].replica_sizes if size.system == system]
            if new and new != old:
                row.replica_sizes.extend(old)
                roll.notes.append(f"{row.id} keeps its sizes of replica on {system}, in replica_sizes.")


def _overlaid(problem: Problem, request: RollProblemRequest, catalog: Catalog) -> Problem:
    for index, overlay in enumerate(request.overlays):
        path = f"overlays[{index}]"
        problem = overlaid(problem, overlay, lambda changed: _filled(changed, catalog, "overlays"), path)
    return problem


def _filled(problem: Problem, catalog: Catalog, culprit: str) -> Problem:
    try:
        return prepare(problem, None, catalog).problem
    except InvalidInputError as invalid:
        errors = [as_overlay_error(error, problem, culprit) for error in invalid.errors]
        for error in errors:
            error.description = f"In the new problem, {error.description}"
        raise InvalidInputError(errors) from None


def _caveats(
    request: RollProblemRequest, prepared: Prepared, plan: Plan, scenario: Scenario | None
) -> Iterator[str]:
    if not request.HasField("plan"):
        yield "No plan was given, so the best one was made and followed."
    if request.plan.provenance.problem_digest and not is_made_for(prepared, request.plan):
        yield "The plan was made for a different problem, and was priced again on this one."
    if plan.conflicts:
        yield "The plan falls short of demand."
    if scenario:
        yield f"What was spent, and what is intended, are as in the scenario {scenario.id}."
    if request.problem.uncertainty.demand_spreads:
        yield "The spreads are as they were. Narrow them for what is known now, and add to any history."
    if request.problem.uncertainty.scenarios:
        yield "The scenarios keep their probabilities. Revise them for what is known now."
    if request.overlays:
        yield "Your overlays and settings went on top."
