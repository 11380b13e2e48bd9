"""ExplainPlan: what each limit costs, and why each unused system and site is unused."""

import threading
import time
from dataclasses import replace
from functools import partial

from fleetplan.schema.warning_codes import WarningCode
from fleetplan.schema.words import count, listing, quoted
from fleetplan.solver.context import RunContext
from fleetplan.solver.highs import in_own_thread
from fleetplan.solver.pipeline.status import has_plan, note_cut_short
from fleetplan.solver.search import Clock, Effort
from fleetplan.solver.studies.shared.comparison import compare_variant
from fleetplan.solver.studies.shared.question import BaseCase, Question
from fleetplan.solver.studies.shared.request import with_defaults
from fleetplan.solver.studies.shared.variants import (
    SolvedVariant,
    VariantProblem,
    solve_variant,
    with_best_known,
)
from fleetplan.solver.studies.why.marginal_values import LimitIncrease, limit_increases
from fleetplan.solver.studies.why.unused import Unused, force, only, unused_by
from fleetplan.v1 import (
    ExplainPlanRequest,
    ExplainPlanResponse,
    MarginalValue,
    Overlay,
    Plan,
    Reasons,
    Verdict,
)

# Shares of the cost. A saving between them matters, and is small enough for a quick search to miss.
_EASY_TO_MISS = (0.0025, 0.02)
_LONGER_SEARCH = Effort(work_limit=4)
_NEARLY_FULL = 0.9


def explain_plan(request: ExplainPlanRequest, context: RunContext) -> ExplainPlanResponse:
    question = Question(request, context)
    most = with_defaults(request).max_confirmed
    asked = only(question.prepared.problem, request.only_systems) if request.only_systems else None
    base = question.base()
    if not has_plan(base.plan):
        return ExplainPlanResponse(plan=question.answer(base, "reasons"))
    clock = Clock(time.monotonic() + context.seconds_each(1) / 4, cancel=context.cancel)
    increases: list[LimitIncrease] = []
    if asked:
        unused, most = [asked], 1
    else:
        increases = in_own_thread(limit_increases, base.prepared.problem, base.plan, clock)
        unused = list(unused_by(question.formulation, base.plan))
    confirmed = [
        increase for increase in increases if question.small or request.thorough or _may_save(increase)
    ][:most]
    # The longest tasks go first, so that no core waits for one at the end.
    tasks: list[Unused | LimitIncrease] = [*unused[:most], *confirmed]
    done = context.executor.map(partial(_work, base, context.seconds_each(len(tasks))), tasks, context.cancel)
    base = with_best_known(base, (solved for solved, _ in done))
    reasons = Reasons()
    values = [_valued(increase) for increase in increases if increase not in confirmed]
    for task, (solved, price) in zip(tasks, done, strict=True):
        variant = compare_variant(question.formulation, base, solved)
        if isinstance(task, Unused):
            reasons.passed_over.add(
                description=task.description,
                subject=task.subject,
                variant=variant,
                price=task.price,
                break_even_price=price,
            )
        else:
            values.append(value := _valued(task))
            if variant.HasField("difference"):
                value.saving = abs(variant.difference)
                value.variant.CopyFrom(variant)
    reasons.marginal_values.extend(sorted(values, key=_rank))
    plan = question.answer(base, "reasons")
    plan.reasons.CopyFrom(reasons)
    short = [task.description for task, (solved, _) in zip(tasks, done, strict=True) if solved.cut_short]
    if short or clock.ran_out.is_set() or context.cancel.is_set():
        missing = listing([quoted(each) for each in short]) or "some estimates or break-even prices"
        note_cut_short(plan, "reasons", f"{missing} did not finish")
    if rest := [each.subject for each in unused[most:]]:
        description = f"{count(len(rest), 'more choice')} went untried: {listing(rest)}. Confirm more."
        plan.warnings.add(code=WarningCode.NOT_ALL_TRIED, field="max_confirmed", description=description)
    return ExplainPlanResponse(plan=plan)


def _may_save(increase: LimitIncrease) -> bool:
    """Whether it is worth a solve. A nearly full limit may keep out a whole rack, whatever its estimate."""
    return increase.estimate != 0 or increase.fullness >= _NEARLY_FULL


def _work(
    base: BaseCase, seconds: float, task: Unused | LimitIncrease, cancel: threading.Event
) -> tuple[SolvedVariant, float | None]:
    if cancel.is_set():
        return SolvedVariant(Plan()), None
    if isinstance(task, Unused):
        return force(base, seconds, task, cancel)
    if (
        base.start.effort.is_quick
        and _EASY_TO_MISS[0] < (task.estimate or 0) / max(abs(base.objective), 1) < _EASY_TO_MISS[1]
    ):
        base = replace(base, start=replace(base.start, effort=_LONGER_SEARCH))
    return solve_variant(
        base, seconds, VariantProblem(base.changed(Overlay(set=task.settings)), eases=True), cancel
    ), None


def _valued(increase: LimitIncrease) -> MarginalValue:
    return MarginalValue(
        description=increase.description,
        subject=increase.subject,
        set=increase.settings,
        estimated_saving=increase.estimate,
    )


def _rank(value: MarginalValue) -> tuple[bool, bool, float, float]:
    proven = value.variant.verdict == Verdict.VERDICT_CHEAPER
    return not proven, not value.HasField("saving"), -value.saving, -value.estimated_saving
