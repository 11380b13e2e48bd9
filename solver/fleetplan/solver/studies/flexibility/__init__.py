"""PriceFlexibility: what more flexible terms, and measuring first, would save over the scenarios."""

import math
import threading
import time
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from fleetplan.schema.words import listing, quoted
from fleetplan.solver.context import RunContext
from fleetplan.solver.inputs.validate.findings import refusal
from fleetplan.solver.model import Leeway
from fleetplan.solver.pipeline.finish import in_view
from fleetplan.solver.pipeline.status import has_plan, note_cut_short
from fleetplan.solver.search import Clock
from fleetplan.solver.studies.flexibility.estimate import in_fractions
from fleetplan.solver.studies.flexibility.measuring import has_estimates, worth_of_measuring
from fleetplan.solver.studies.flexibility.terms import Term, terms_for
from fleetplan.solver.studies.shared.comparison import compare_variant
from fleetplan.solver.studies.shared.question import BaseCase, Question
from fleetplan.solver.studies.shared.variants import SolvedVariant, VariantProblem, solve_variant
from fleetplan.v1 import (
    MarginalValue,
    Overlay,
    Plan,
    PriceFlexibilityRequest,
    PriceFlexibilityResponse,
    Verdict,
)

_SHARE_TO_ESTIMATE = 0.25  # Of a term's time.


class _Priced(NamedTuple):
    """The plan under a term, and the objective that it would have in fractions."""

    solved: SolvedVariant
    in_fractions: float


def price_flexibility(request: PriceFlexibilityRequest, context: RunContext) -> PriceFlexibilityResponse:
    question = Question(request, context)
    if not question.prepared.has_scenarios:
        description = (
            "Flexibility is worth something only if the forecast may be wrong. Add a spread, such as "
            "`uncertainty: {demand_spreads: [{growth_spread: 0.2}]}`."
        )
        raise refusal("MISSING", "problem.uncertainty", description)
    base = question.base()
    plan = question.answer_in_full(base, "flexibility")
    if has_plan(plan):
        write_flexibility(question, base, plan, context)
    return PriceFlexibilityResponse(plan=in_view(plan, question.view))


def write_flexibility(question: Question, base: BaseCase, plan: Plan, context: RunContext) -> None:
    """Add the section to `plan`, which has the decisions of the base plan."""
    terms = list(terms_for(base.prepared.problem, base.plan))
    # Measuring takes longest, so it goes first.
    tasks: list[Term | None] = [*([None] if has_estimates(base.prepared) else []), *terms]
    seconds = context.seconds_each(len(tasks) + context.executor.width)
    before = in_fractions(base.prepared.problem, Leeway(), base.plan, _clock(seconds, context.cancel))
    done = context.executor.map(partial(_work, base, seconds), tasks, context.cancel)
    values, short = [], []
    for term, result in zip(tasks, done, strict=True):
        if isinstance(result, _Priced):
            assert term
            value, cut_short = _valued(question, base, term, result, before), result.solved.cut_short
        else:
            value, cut_short = result
        values.append(value)
        short += [quoted(value.description)] if cut_short else []
    plan.flexibility.SetInParent()
    plan.flexibility.values.extend(sorted(values, key=worth_of, reverse=True))
    if short:
        note_cut_short(plan, "flexibility", f"the search did not finish for {listing(short)}")


def worth_of(value: MarginalValue) -> float:
    """What to rank a term by. A saving that is not settled may be nothing but the gaps."""
    is_settled = value.variant.verdict == Verdict.VERDICT_CHEAPER
    return max(value.saving if is_settled else 0, value.estimated_saving)


def _clock(seconds: float, cancel: threading.Event) -> Clock:
    stop_at = time.monotonic() + _SHARE_TO_ESTIMATE * seconds
    return Clock(stop_at, stop_at, cancel)


def _work(
    base: BaseCase, seconds: float, term: Term | None, cancel: threading.Event
) -> _Priced | tuple[MarginalValue, bool]:
    if term is None:
        return worth_of_measuring(base, seconds, cancel)
    leeway = Leeway(revocable=term.revocable)
    prepared = base.changed(Overlay(set=[term.setting])) if term.setting else base.prepared
    rough = in_fractions(prepared.problem, leeway, base.plan, _clock(seconds, cancel))
    base = replace(base, start=replace(base.start, revocable=term.revocable))
    variant = VariantProblem(prepared, eases=bool(term.revocable))
    return _Priced(solve_variant(base, (1 - _SHARE_TO_ESTIMATE) * seconds, variant, cancel), rough)


def _valued(question: Question, base: BaseCase, term: Term, priced: _Priced, before: float) -> MarginalValue:
    value = MarginalValue(
        description=term.description, subject=term.subject, set=filter(None, [term.setting])
    )
    value.variant.CopyFrom(compare_variant(question.formulation, base, priced.solved))
    if value.variant.HasField("difference"):
        value.saving = max(-value.variant.difference, 0.0) + 0.0
    estimate = before - priced.in_fractions - priced.solved.later
    if has_plan(priced.solved.plan) and math.isfinite(estimate):  # With no plan, `later` is not known.
        value.estimated_saving = round(max(estimate, 0), 2)
    return value
