"""DiffPlans: what changed between two problems and their plans."""

import math
from contextlib import suppress
from copy import deepcopy

from fleetplan.schema.outcomes import is_unproven, was_interrupted
from fleetplan.schema.warning_codes import WarningCode
from fleetplan.schema.words import money
from fleetplan.solver.context import RunContext
from fleetplan.solver.inputs.resolve.catalog import laid_over
from fleetplan.solver.inputs.validate.findings import refusal
from fleetplan.solver.pipeline.finish import in_view
from fleetplan.solver.pipeline.prepare import prepare
from fleetplan.solver.pipeline.status import clear_section, has_plan, note_cut_short, warn
from fleetplan.solver.studies.diff.bridge import Cost, bridge, planned, stepping_stones
from fleetplan.solver.studies.diff.inputs import InputDiffer
from fleetplan.solver.studies.diff.outcomes import cost_changes, decision_changes
from fleetplan.solver.studies.diff.sides import Side, side_of
from fleetplan.solver.studies.roll.forward import forward
from fleetplan.solver.studies.roll.state import Roll
from fleetplan.solver.studies.shared.series import resized
from fleetplan.solver.studies.shared.single_scenario import in_scenario, nearest_scenario, priced
from fleetplan.v1 import (
    Catalog,
    Diff,
    DiffPlansRequest,
    DiffPlansResponse,
    InvalidInputError,
    LedgerCategory,
    Plan,
    PlanStatus,
    Problem,
    Trend,
)

_RESIDUAL = LedgerCategory.LEDGER_CATEGORY_TERMINAL_VALUE


def diff_plans(request: DiffPlansRequest, context: RunContext) -> DiffPlansResponse:
    catalog = laid_over(context.catalog, request.catalog)
    before = side_of("before", request.before, request.options, catalog)
    after = side_of("after", request.after, request.options, catalog)
    labels = [label for label in before.calendar.labels if label in after.calendar.labels]
    if not labels:
        one, other = (side.calendar.span(range(side.calendar.periods)) for side in (before, after))
        description = f"One covers {one}, and the other {other}. Give two that share a period."
        raise refusal("CONTRADICTION", "after", description)
    diff = Diff(first_period=labels[0], last_period=labels[-1])
    if not request.inputs_only:
        # Each side gets as long as the other, and some time is left for the bridge.
        seconds = context.seconds_each(1) / 3
        before, after = (side.planned(context.within(seconds)) for side in (before, after))
    earlier = _compare_inputs(diff, before, after, labels, catalog, context)
    if request.inputs_only:
        return DiffPlansResponse(plan=Plan(diff=diff))
    assert before.plan
    assert after.plan
    _compare_plans(diff, before, after, labels, context)
    plan = deepcopy(after.plan)
    clear_section(plan, "diff")
    if diff.costs and not (before.prepared.has_scenarios or after.prepared.has_scenarios):
        stones = _write_bridge(diff, earlier, before, after, catalog, context)
        if any(map(was_interrupted, stones)):
            note_cut_short(plan, "diff", "the search did not finish for every step of the bridge")
    plan.diff.CopyFrom(diff)
    _note_earlier(plan, before.plan)
    return DiffPlansResponse(plan=in_view(plan, request.options.view))


def _compare_inputs(
    diff: Diff, before: Side, after: Side, labels: list[str], catalog: Catalog, context: RunContext
) -> Problem:
    """Write the inputs that differ. Gives the earlier problem as it was compared, which may be rolled."""
    old, new = deepcopy(before.prepared.problem), deepcopy(after.prepared.problem)
    if now := before.calendar.index(labels[0]):
        if rolled := _rolled(before, now, catalog, context):
            old = rolled
            diff.notes.append(
                f"The earlier problem was rolled to {labels[0]} first, so what its plan signed and spent "
                "until then is no change."
            )
            _note_payments(diff, old, new)
        else:
            diff.notes.append(
                f"Without an earlier plan to roll, what was signed before {labels[0]} shows as new."
            )
    elif after.calendar.index(labels[0]):
        diff.notes.append("The second starts before the first. To see a quarter's news, swap them.")
    for problem, side in ((old, before), (new, after)):
        problem.intentions.ClearField("orders")  # They are the earlier plan's, and show among the decisions.
        problem.intentions.ClearField("last_period")
        side.clear_what_was_drawn(problem)
    diff.inputs.extend(InputDiffer(old, new, labels, _ends(before, after)).changes())
    return old


def _ends(before: Side, after: Side) -> set[tuple[str, str]]:
    """The first periods of the two horizons, and their last."""
    old, new = before.calendar.labels, after.calendar.labels
    return {(old[0], new[0]), (old[-1], new[-1])}


def _write_bridge(
    diff: Diff, earlier: Problem, before: Side, after: Side, catalog: Catalog, context: RunContext
) -> list[Plan]:
    """Write the change in cost by its cause. Gives the plans that were made on the way."""
    assert after.plan
    later = deepcopy(after.prepared.problem)
    if not earlier.horizon.start == later.horizon.start == diff.first_period:
        return []
    labels = after.calendar.labels[: after.calendar.index(diff.last_period) + 1]
    old, new = (resized(problem, len(labels)) for problem in (earlier, later))
    for problem in (old, new):
        problem.ClearField("intentions")  # They would hold every step to the earlier plan.
    stones = stepping_stones(old, new, labels, _ends(before, after))
    problems = [old, *stones.values()] if stones else []
    plans = planned(problems, after.plan, after.prepared.options, catalog, context)
    same_start = before.calendar.label(0) == after.calendar.label(0)
    costs = [_cost_of(plan, with_opening_value=same_start) if has_plan(plan) else None for plan in plans]
    changes = {row.category: row.after - row.before for row in diff.costs}
    change = Cost(sum(changes.values()), changes.get(_RESIDUAL, 0))
    first, *rest = costs or [Cost(0, 0)]
    if first is None:
        diff.notes.append(
            "There is no bridge, since the earlier problem has no plan for these periods alone."
        )
    else:
        diff.bridge.extend(bridge(first, dict(zip(stones, rest, strict=True)), change))
    return plans


def _cost_of(plan: Plan, *, with_opening_value: bool) -> Cost:
    net = plan.summary.npv_cost - (0 if with_opening_value else plan.summary.opening_value)
    return Cost(net, sum(line.present_value for line in plan.ledger if line.category == _RESIDUAL))


def _note_payments(diff: Diff, old: Problem, new: Problem) -> None:
    """Note payments that late deliveries moved into the periods compared, where they look like new costs."""
    planned, actual = (sum(row.paid for row in problem.signed_orders) for problem in (old, new))
    if round(planned - actual) > 0 and old.currency_code == new.currency_code:
        diff.notes.append(
            f"{money(round(planned - actual), new.currency_code)} less had been paid on signed orders by "
            f"{diff.first_period} than was planned. What is still owed of that raises the cost shown, "
            "though it is only paid later."
        )


def _rolled(side: Side, now: int, catalog: Catalog, context: RunContext) -> Problem | None:
    if side.plan:
        with suppress(InvalidInputError):
            problem = side.prepared.problem
            plain = in_scenario(side.prepared, side.plan, nearest_scenario(problem, side.plan, now))
            followed = priced(side.prepared, plain, context, "plan")
            roll = Roll(problem, followed, now, side.calendar.periods - now)
            side.clear_what_was_drawn(roll.next)
            return prepare(forward(roll, Trend.TREND_FLAT), None, catalog, is_derived=True).problem
    return None


def _compare_plans(diff: Diff, before: Side, after: Side, labels: list[str], context: RunContext) -> None:
    old, new = before.plan, after.plan
    assert old
    assert new
    if lacking := [word for word, plan in (("earlier", old), ("later", new)) if not plan.HasField("summary")]:
        diff.notes.append(f"There is no {' and no '.join(lacking)} plan, so only the inputs are compared.")
        return
    starts = (before.calendar.label(0), after.calendar.label(0))
    diff.decisions.extend(decision_changes(before.likeliest().plan, after.likeliest().plan, starts, labels))
    if old.scenarios or new.scenarios:
        diff.notes.append(
            "Over scenarios, costs are means, and decisions are those of the one nearest the forecast."
        )
    if old.currency_code != new.currency_code:
        diff.notes.append("Their currencies differ, so costs are not compared.")
        return
    try:
        diff.costs.extend(cost_changes(before, after, labels, context))
    except InvalidInputError as invalid:
        reason = invalid.errors[0].description.partition(" Correct")[0]
        diff.notes.append(f"Costs are not compared, since a plan cannot be ended in {labels[-1]}. {reason}")
        return
    if before.calendar.labels[-1] != after.calendar.labels[-1]:
        diff.notes.append(
            f"The longer plan was ended in {labels[-1]} and priced again, without what is due later. It was "
            "made for the later periods too, so it may cost more up to then, even with no news."
        )
    if old.summary.penalty or new.summary.penalty:
        were, are = (money(round(plan.summary.penalty), new.currency_code) for plan in (old, new))
        diff.notes.append(
            f"Penalties are no part of the cost. Over each whole plan they were {were}, and are {are}."
        )
    _write_range(diff, old, new)


def _write_range(diff: Diff, old: Plan, new: Plan) -> None:
    """Write the range of the change in cost, since either plan may be dearer than need be by its gap."""
    change = sum(row.after - row.before for row in diff.costs)
    least, greatest = change - _gap_of(new), change + _gap_of(old)
    if math.isfinite(least):
        diff.least_change = round(least, 2)
    if math.isfinite(greatest):
        diff.greatest_change = round(greatest, 2)
    differs = abs(change) >= 1 or bool(diff.inputs)
    diff.tie = differs and least <= 0 <= greatest and greatest - least >= 1


def _gap_of(plan: Plan) -> float:
    """The most by which a plan may be dearer than the best. A user's own decisions have no gap."""
    unknown = is_unproven(plan) and not plan.summary.HasField("absolute_gap")
    return math.inf if unknown else plan.summary.absolute_gap


def _note_earlier(plan: Plan, earlier: Plan) -> None:
    """Warn on the later plan, which is the answer, of what is wrong with the earlier one."""
    if is_unproven(earlier):
        description = "Do not rely on this comparison: the earlier plan may be far from the best."
        warn(plan, WarningCode.EARLIER_PLAN_UNPROVEN, "before", description)
    elif earlier.status == PlanStatus.PLAN_STATUS_NO_PLAN_FOUND:
        note_cut_short(plan, "diff", "no earlier plan was found")
