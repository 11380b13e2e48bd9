"""CheckFirmness: whether each thing to sign now stays in the plan if the problem is wrong."""

import threading
import time
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from fleetplan.schema.outcomes import was_interrupted
from fleetplan.solver.context import RunContext
from fleetplan.solver.inputs.validate.findings import refusal
from fleetplan.solver.pipeline.finish import in_view
from fleetplan.solver.pipeline.solve import solve
from fleetplan.solver.pipeline.start import Start
from fleetplan.solver.pipeline.status import has_plan, no_plan, note_cut_short, objective_of
from fleetplan.solver.studies.firmness.cases import WrongProblem, ways_to_be_wrong
from fleetplan.solver.studies.firmness.lines import LineKey, lines_of, whole_count, without
from fleetplan.solver.studies.shared.cheaper_plan import noise_in
from fleetplan.solver.studies.shared.comparison import compare_variant
from fleetplan.solver.studies.shared.question import BaseCase, Question
from fleetplan.solver.studies.shared.stranded import stranded_capital
from fleetplan.solver.studies.shared.variants import SolvedVariant, VariantProblem, solve_variant
from fleetplan.v1 import (
    CheckFirmnessRequest,
    CheckFirmnessResponse,
    FirmnessCase,
    Plan,
    PlanStatus,
    SignedLine,
    Verdict,
)

_MOST_WAITS = 12


class _PlannedTwice(NamedTuple):
    """The plans for one case: with what the base plan signs now held, and with nothing held."""

    held: Plan
    free: Plan


def check_firmness(request: CheckFirmnessRequest, context: RunContext) -> CheckFirmnessResponse:
    question = Question(request, context)
    if question.prepared.has_scenarios:
        description = (
            "A plan over scenarios signs now only what is firm in them all, and its triggers say what waits. "
            "To ask this of the bare forecast, add `--set uncertainty=null`."
        )
        raise refusal("UNSUPPORTED", "problem.uncertainty", description)
    base = question.base()
    plan = question.answer_in_full(base, "firmness")
    if has_plan(plan):
        write_firmness(question, base, plan, context)
    return CheckFirmnessResponse(plan=in_view(plan, question.view))


def write_firmness(question: Question, base: BaseCase, plan: Plan, context: RunContext) -> None:
    """Add the section to `plan`, which has the decisions of the base plan."""
    lines = lines_of(base.plan)
    cases = list(ways_to_be_wrong(base.prepared))
    waits = list(lines)[:_MOST_WAITS]
    tasks: list[WrongProblem | LineKey] = [*cases, *waits]
    done = context.executor.map(partial(_work, base, context.seconds_each(len(tasks))), tasks, context.cancel)
    plan.firmness.SetInParent()
    cut_short = False
    for task, result in zip(tasks, done, strict=True):
        if isinstance(task, LineKey) and isinstance(result, SolvedVariant):
            lines[task].waiting.CopyFrom(compare_variant(question.formulation, base, result))
            cut_short |= result.cut_short
        elif isinstance(task, WrongProblem) and isinstance(result, _PlannedTwice):
            plan.firmness.cases.append(case := _case(base, task, result))
            cut_short |= any(map(was_interrupted, result))
            if case.verdict == Verdict.VERDICT_FEASIBLE:
                _note_cuts(lines, task.name, base.plan if _is_as_good(base, result) else result.free)
    plan.firmness.lines.extend(lines.values())
    if cut_short or context.cancel.is_set():
        note_cut_short(plan, "firmness", "the search did not finish for every case and line")


def _note_cuts(lines: dict[LineKey, SignedLine], case: str, best: Plan) -> None:
    """Note on each line if the best plan for a case signs less of it now."""
    signed = lines_of(best)
    for key, line in lines.items():
        if (count := signed[key].count if key in signed else 0) < line.count:
            line.cuts.add(name=case, count=count, rest_later=whole_count(best, key) >= line.count)
        line.firm_count = min([line.count, *(cut.count for cut in line.cuts)])


def _work(
    base: BaseCase, seconds: float, task: WrongProblem | LineKey, cancel: threading.Event
) -> _PlannedTwice | SolvedVariant:
    if isinstance(task, LineKey):
        start = Start(without(base.plan, task), 1, base.start.effort)
        return solve_variant(
            replace(base, start=start), seconds, VariantProblem(base.prepared, tightens=True), cancel
        )
    if cancel.is_set():
        return _PlannedTwice(no_plan(), no_plan())
    prepared = replace(base.prepared, problem=task.problem)
    began = time.monotonic()
    start = Start(base.plan, 1, base.start.effort)
    held = solve(prepared, start=start, deadline=began + seconds / 2, cancel=cancel)
    start = Start(held if has_plan(held) else base.plan, 0, base.start.effort)
    free = solve(prepared, start=start, deadline=began + seconds, cancel=cancel)
    return _PlannedTwice(held, min(free, held, key=objective_of))


def _is_as_good(base: BaseCase, plans: _PlannedTwice) -> bool:
    """Whether signing as planned costs no more than the best plan found, to within the gap asked for."""
    best = objective_of(plans.free)
    allowed = max(base.prepared.options.relative_gap * abs(best), noise_in(best))
    return objective_of(plans.held) <= best + allowed


def _case(base: BaseCase, wrong: WrongProblem, plans: _PlannedTwice) -> FirmnessCase:
    held, free = plans
    case = FirmnessCase(name=wrong.name, short_name=wrong.short_name, verdict=Verdict.VERDICT_FEASIBLE)
    if not has_plan(free):
        is_infeasible = free.status == PlanStatus.PLAN_STATUS_INFEASIBLE
        case.verdict = Verdict.VERDICT_INFEASIBLE if is_infeasible else Verdict.VERDICT_UNKNOWN
        case.description = " ".join(row.description for row in free.conflicts)
    elif held.status == PlanStatus.PLAN_STATUS_INFEASIBLE:
        case.description = " ".join(row.description for row in held.conflicts)
    elif not has_plan(held):
        case.verdict = Verdict.VERDICT_UNKNOWN
    else:
        case.regret = round(objective_of(held) - objective_of(free), 2)
        before, after = (plan.summary.capex + plan.summary.opex for plan in (base.plan, held))
        case.spending_change = round(after - before, 2) + 0.0
        case.stranded_capital = stranded_capital(base.prepared.problem, base.plan, wrong.problem, held)
    return case
