"""RunWhatIfs: changes to a problem, each solved from the base plan and set beside it."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

from fleetplan.schema.words import listing, quoted
from fleetplan.solver.context import RunContext
from fleetplan.solver.inputs.validate.findings import Findings
from fleetplan.solver.pipeline.finish import in_view
from fleetplan.solver.pipeline.prepare import Prepared
from fleetplan.solver.pipeline.status import has_plan, note_cut_short
from fleetplan.solver.studies.accounts import yearly_statements
from fleetplan.solver.studies.shared.comparison import compare_variant, tell_residual_value
from fleetplan.solver.studies.shared.question import Question, changed
from fleetplan.solver.studies.shared.stranded import stranded_capital
from fleetplan.solver.studies.shared.variants import (
    SolvedVariant,
    VariantProblem,
    on_one_basis,
    solve_variant,
    with_best_known,
)
from fleetplan.v1 import (
    InvalidInputError,
    Overlay,
    Plan,
    PlanStatus,
    Problem,
    RunWhatIfsRequest,
    RunWhatIfsResponse,
    Statement,
    StopReason,
    Sweep,
    YearOutcome,
)

MOST_VARIANTS = 200
_MOST_SETTINGS = 2000  # Each may need the problem filled in again.


@dataclass(frozen=True)
class _Case:
    """One change that is asked about. `path` is the field of the request that asks for it."""

    name: str
    overlay: Overlay
    path: str
    sweep: str = ""
    value: str = ""


def run_what_ifs(request: RunWhatIfsRequest, context: RunContext) -> RunWhatIfsResponse:
    question = Question(request, context)
    cases = _cases(request, question)
    variants = _variants(question, cases)
    base = question.base(request.hold_periods)
    # A problem with no plan can still be asked what would give it one. Decisions that fail cannot.
    if not has_plan(base.plan) and (request.hold_periods or base.plan.evaluation.authorship):
        return RunWhatIfsResponse(plan=question.answer(base, "what_ifs"))
    task = partial(solve_variant, base, context.seconds_each(len(variants)))
    solved = context.executor.map(task, variants, context.cancel)
    unprepared = Plan(status=PlanStatus.PLAN_STATUS_NO_PLAN_FOUND, stop_reason=StopReason.STOP_REASON_STOPPED)
    solved += [SolvedVariant(unprepared)] * (len(cases) - len(variants))
    base = with_best_known(base, solved)
    solved = on_one_basis(base.plan, solved)
    response = RunWhatIfsResponse(plan=question.answer(base, "what_ifs"))
    if short := [case.name for case, each in zip(cases, solved, strict=True) if each.cut_short]:
        missing = f"the search did not finish for {listing(short)}"
        note_cut_short(response.plan, "what_ifs", missing)
    base_years = _years(base.prepared, base.plan)
    for index, (case, each) in enumerate(zip(cases, solved, strict=True)):
        result = response.plan.what_ifs.add(
            name=case.name,
            sweep=case.sweep,
            value=case.value,
            hold_periods=request.hold_periods,
            variant=compare_variant(question.formulation, base, each),
        )
        tell_residual_value(result.variant, base.plan, each.plan)
        if has_plan(each.plan) and (years := _years(variants[index].prepared, each.plan)):
            result.years.extend(_outcome(year, base_years.get(name)) for name, year in years.items())
            if base_years:
                problems = base.prepared.problem, variants[index].prepared.problem
                result.stranded_capital = stranded_capital(problems[0], base.plan, problems[1], each.plan)
        response.variants.append(in_view(each.plan, question.view))
    return response


def _years(prepared: Prepared, plan: Plan) -> dict[str, Statement]:
    """A plan's statements by fiscal year. A plan over scenarios has none."""
    if not has_plan(plan) or prepared.has_scenarios:
        return {}
    return {row.span: row for row in yearly_statements(prepared.problem, plan)}


def _outcome(year: Statement, base: Statement | None) -> YearOutcome:
    outcome = YearOutcome(year=year.span)
    for name in ("capex", "cash_flow", "net_income"):
        setattr(outcome, name, getattr(year, name))
        if base and base.months == year.months:
            setattr(outcome, f"{name}_change", round(getattr(year, name) - getattr(base, name), 2) + 0.0)
    return outcome


def _cases(request: RunWhatIfsRequest, question: Question) -> list[_Case]:
    findings = Findings()
    periods = question.prepared.problem.horizon.periods
    if request.hold_periods > periods:
        findings.add("OUT_OF_RANGE", "hold_periods", f"Give a number of periods from 0 to {periods}.")
    cases = []
    for index, what_if in enumerate(request.what_ifs):
        path, overlay = f"what_ifs[{index}].overlay", what_if.overlay
        if not overlay.set and not overlay.problem.ByteSize():
            findings.add("REQUIRED", path, "It changes nothing. Give a setting, or part of a problem.")
        cases.append(_Case(what_if.name or ", ".join(overlay.set) or f"What-if {index + 1}", overlay, path))
    asked = request.what_ifs or request.sweeps
    for index, sweep in enumerate(request.sweeps if asked else _usual_sweeps(question.prepared.problem)):
        path, name = f"sweeps[{index}]", sweep.name or sweep.setting
        if not sweep.setting.rstrip().endswith("=") or not sweep.values:
            description = "Give a setting that ends in its sign, such as workloads[*].demand*=, and values."
            findings.add("REQUIRED", path, description)
        for value in sweep.values:
            sign = {"*": "x", "+": "+", "-": "-"}.get(sweep.setting.rstrip()[-2:-1], "")
            label = f"{sweep.name} {sign}{value}" if sweep.name else sweep.setting + value
            cases.append(_Case(label, Overlay(set=[sweep.setting + value]), path, name, sign + value))
    if len(cases) > MOST_VARIANTS:
        description = f"They make {len(cases):,} variants, and the limit is {MOST_VARIANTS}. Ask for fewer."
        findings.add("TOO_LARGE", "sweeps" if request.sweeps else "what_ifs", description)
    if (settings := sum(len(case.overlay.set) for case in cases)) > _MOST_SETTINGS:
        description = (
            f"They have {settings:,} settings, and the limit is {_MOST_SETTINGS:,}. Use part of a problem."
        )
        findings.add("TOO_LARGE", "what_ifs", description)
    names: set[str] = set()
    for case in cases:
        if case.name in names:
            description = f"{quoted(case.name)} is asked twice. Rename or drop one."
            findings.add("DUPLICATE_ID", case.path, description)
        names.add(case.name)
    findings.raise_if_any()
    return cases


def _usual_sweeps(problem: Problem) -> Iterator[Sweep]:
    """The sweeps to run when none is asked for, as far as the problem has something for them to change."""
    for_sale = any(system.unit_price and system.orderable for system in problem.systems)
    if any(workload.demand and not workload.HasField("training") for workload in problem.workloads):
        yield Sweep(name="Demand", setting="workloads[*].demand*=", values=["0.8", "1.2"])
    if for_sale and problem.sites:
        name = "Unquoted prices" if problem.quotes else "Unit prices"
        yield Sweep(name=name, setting="systems[*].unit_price*=", values=["0.9", "1.1"])
    if any(quote.unit_price for quote in problem.quotes):
        yield Sweep(name="Quoted prices", setting="quotes[*].unit_price*=", values=["0.9", "1.1"])
    if problem.cloud_offers:
        yield Sweep(
            name="Cloud prices", setting="cloud_offers[*].price_per_gpu_hour*=", values=["0.8", "1.2"]
        )
    if problem.sites:
        yield Sweep(name="Electricity", setting="sites[*].electricity_price_per_kwh*=", values=["0.8", "1.2"])
    if problem.sites and (for_sale or problem.quotes):
        yield Sweep(name="Months late", setting="systems[*].delivery_delay_months+=", values=["3"])


def _variants(question: Question, cases: list[_Case]) -> list[VariantProblem]:
    """Each case's problem, until the study is stopped. Raises InvalidInputError with the faults of all."""
    variants = []
    findings = Findings()
    for case in cases:
        if question.context.cancel.is_set():
            break
        try:
            prepared = changed(
                question.request.problem, case.overlay, question.variant, question.catalog, case.path
            )
        except InvalidInputError as invalid:
            for error in invalid.errors:
                findings.add(error.code, case.path if case.sweep else error.field, error.description)
            continue
        if prepared.problem.currency_code != question.prepared.problem.currency_code:
            description = "Costs in two currencies cannot be compared. Keep the base's."
            findings.add("BAD_OVERLAY", case.path, description)
        variants.append(VariantProblem(prepared))
    findings.raise_if_any()
    return variants
