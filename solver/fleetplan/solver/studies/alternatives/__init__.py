"""FindAlternatives: plans that cost little more than the best, and are better in one other way."""

import math
import threading
import time
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy import sparse

from fleetplan.schema.words import count, percent
from fleetplan.solver.arrays import Floats
from fleetplan.solver.context import RunContext
from fleetplan.solver.diagnostics.attempts import StrictSearch
from fleetplan.solver.errors import NumericalError
from fleetplan.solver.inputs.resolve.inputs import Inputs
from fleetplan.solver.inputs.validate.findings import refusal
from fleetplan.solver.matrix import Matrix, Role
from fleetplan.solver.model import Formulation
from fleetplan.solver.pipeline.finish import finish, in_view
from fleetplan.solver.pipeline.start import columns_near, is_small, plain_formulation
from fleetplan.solver.pipeline.status import has_plan, note_cut_short, objective_of
from fleetplan.solver.pipeline.timing import seconds_of
from fleetplan.solver.results import decisions_of, evaluate
from fleetplan.solver.search import QUICK_EFFORT, Clock, Goal, search
from fleetplan.solver.search.backends import load_backend
from fleetplan.solver.studies.alternatives.measures import REALLY_BETTER, Measure, measure_of
from fleetplan.solver.studies.alternatives.scenarios import look_over_scenarios, mean_measure
from fleetplan.solver.studies.shared.cheaper_plan import noise_in
from fleetplan.solver.studies.shared.comparison import compare_variant
from fleetplan.solver.studies.shared.question import BaseCase, Question
from fleetplan.solver.studies.shared.request import with_defaults
from fleetplan.solver.studies.shared.variants import SolvedVariant
from fleetplan.v1 import (
    AlternativeGoal,
    FindAlternativesRequest,
    FindAlternativesResponse,
    Plan,
    StopReason,
    Verdict,
)

_MOST_TRIES = 3
_ROUGH = Goal(2e-3, effort=QUICK_EFFORT)


class _Costs(NamedTuple):
    """The range of objectives in which alternatives are looked for."""

    least: float  # Of the rough matrix, whose lots may be fractions.
    most: float


def find_alternatives(request: FindAlternativesRequest, context: RunContext) -> FindAlternativesResponse:
    question = Question(request, context)
    within = with_defaults(request).within
    every = AlternativeGoal.values()[1:]
    if set(request.goals) - set(every):
        description = "Choose among least_capex, least_power, latest_commitment and fewest_systems."
        raise refusal("BAD_VALUE", "goals", description)
    goals = list(dict.fromkeys(request.goals)) or every
    base = question.base()
    if not has_plan(base.plan):
        return FindAlternativesResponse(plan=question.answer(base, "alternatives"))
    formulation = question.formulation
    most = base.objective + within * abs(base.objective)
    if base.prepared.has_scenarios:
        task = partial(look_over_scenarios, base, most, context.seconds_each(len(goals)))
    else:
        costs = _Costs(_least_rough_cost(formulation, base, context), most)
        task = partial(_look_for, base, costs, context.seconds_each(len(goals)))
    searches = context.executor.map(task, goals, context.cancel)
    found = [plan for plans, _ in searches for plan in plans]
    base = replace(base, best=min([base.best, *found], key=objective_of))
    response = FindAlternativesResponse(plan=question.answer(base, "alternatives"))
    if short := sum(cut_short for _, cut_short in searches):
        missing = f"the search did not finish for {short} of {count(len(goals), 'goal')}"
        note_cut_short(response.plan, "alternatives", missing)
    for goal, (_, cut_short) in zip(goals, searches, strict=True):
        measure = measure_of(goal, formulation, columns_near(formulation, base.plan))
        value_of = partial(_value_of, measure, formulation)
        if base.prepared.has_scenarios:
            value_of = partial(mean_measure, goal, base.prepared.problem, base.plan)
        row = response.plan.alternatives.add(goal=goal, base_value=value_of(base.plan))
        # The search for one goal may do better at another than that one's own search did.
        ranked = sorted((value_of(plan), objective_of(plan), i) for i, plan in enumerate(found))
        if not ranked or not _really_better(ranked[0][0], row.base_value):
            where = "before time ran out" if cut_short else f"within {percent(within)} of the cost"
            row.description = f"None that really differs was found {where}."
            response.variants.add()
            continue
        row.value, objective, chosen = ranked[0]
        row.description = f"{measure.in_words(row.value, row.base_value)}."
        row.variant.CopyFrom(compare_variant(formulation, base, SolvedVariant(found[chosen], tightens=True)))
        if objective - base.objective > max(base.objective - base.bound, noise_in(objective)):
            # These are two plans for one problem, so what lies between them is known exactly.
            row.variant.least_difference = row.variant.greatest_difference = row.variant.difference
            row.variant.verdict = Verdict.VERDICT_DEARER
        response.variants.append(found[chosen])
        in_view(response.variants[-1], question.view)
    return response


def _value_of(measure: Measure, formulation: Formulation, plan: Plan) -> float:
    return measure.value(columns_near(formulation, plan))


def _really_better(value: float, base: float) -> bool:
    return value < base and value <= base * (1 - REALLY_BETTER)


def _look_for(
    base: BaseCase, costs: _Costs, seconds: float, goal: AlternativeGoal.ValueType, cancel: threading.Event
) -> tuple[list[Plan], bool]:
    """The plans that were found, and whether the search was cut short."""
    if cancel.is_set():
        return [], True
    searching = _GoalSearch(base, goal, seconds, cancel)
    return searching.plans(costs), searching.ran_out.is_set()


def _in_fractions(matrix: Matrix) -> Matrix:
    """The rough matrix: only binaries are whole numbers, and no replicas are fitted."""
    program = matrix.without_lazy()
    stays = np.isin(program.role, (Role.BINARY, Role.CONSTANT))
    return replace(program, role=np.where(stays, program.role, Role.FLOW))


def _least_rough_cost(formulation: Formulation, base: BaseCase, context: RunContext) -> float:
    """The base's objective, less what it would save if its lots could be fractions."""
    if is_small(formulation):
        return base.objective
    stop_at = time.monotonic() + min(seconds_of(base.prepared.options), context.seconds_each(1) / 4)
    clock = Clock(stop_at, stop_at, context.cancel)
    backend = load_backend(base.prepared.options.backend)
    return min(search(_in_fractions(formulation.matrix), backend, _ROUGH, clock).objective, base.objective)


class _GoalSearch:
    """The search for one goal: the least measure that some cost allows, then the cheapest plan with that.

    The first step is exact on a small problem. On a larger one it has lots in fractions, so the plan comes
    out dearer than was allowed for, and the allowance is adjusted.
    """

    def __init__(
        self, base: BaseCase, goal: AlternativeGoal.ValueType, seconds: float, cancel: threading.Event
    ) -> None:
        self._base = base
        self._backend = load_backend(base.prepared.options.backend)
        self._deadline = time.monotonic() + 0.8 * seconds
        self._cancel = cancel
        self.ran_out = threading.Event()  # Set once any of its searches is cut short.
        self._formulation = plain_formulation(Inputs(base.prepared.problem))
        self._x = columns_near(self._formulation, base.plan)
        self._measure = measure_of(goal, self._formulation, self._x)
        self._exact = is_small(self._formulation)

    def _clock(self) -> Clock:
        stop_at = min(time.monotonic() + seconds_of(self._base.prepared.options), self._deadline)
        return Clock(stop_at, stop_at + 1, self._cancel, self.ran_out)

    def plans(self, costs: _Costs) -> list[Plan]:
        """Audited plans that cost at most `costs.most`, and each better at the goal than the last."""
        plans: list[Plan] = []
        least, most = costs
        allowed = max(most - 1.5 * (self._base.objective - least), least + (most - least) / 4)
        # A plan's cost is only known to within the gap, so aiming closer than half of that is no use.
        close_enough = self._base.prepared.options.relative_gap * abs(most) / 2
        best, failed = self._measure.value(self._x), -math.inf
        for _ in range(1 if self._exact else _MOST_TRIES):
            if self._clock().expired():
                break
            x = self._least_measure(allowed)
            if x is None or not _really_better(value := self._measure.value(x), best):
                if plans:
                    break
                allowed = (allowed + most) / 2
            elif value <= failed or (plan := self._cheapest(x)) is None:
                allowed = (allowed + least) / 2
            elif (spare := most - objective_of(plan)) < -noise_in(most):
                failed = value
                allowed = max(allowed + 1.3 * spare, (allowed + 3 * least) / 4)
            else:
                plans.append(plan)
                if spare < close_enough:
                    break
                best = value
                allowed += 0.7 * spare
        return plans

    def _least_measure(self, allowed: float) -> Floats | None:
        matrix = self._formulation.matrix
        size = np.abs(matrix.cost[matrix.role != Role.CONSTANT]).max(initial=1)
        affordable = matrix.with_rows(sparse.csr_array(matrix.cost[None] / size), np.array([allowed / size]))
        program = self._measure.minimized(affordable)
        with suppress(NumericalError):
            if self._exact:
                x = search(replace(program, hints=None), self._backend, Goal(0), self._clock()).x
            else:
                rough = search(_in_fractions(program), self._backend, _ROUGH, self._clock()).x
                x = None if rough is None else program.with_lazy_zeros(rough)
            return None if x is None else x[: len(matrix.cost)]
        return None

    def _cheapest(self, x: Floats) -> Plan | None:
        """The cheapest plan found that measures no more than x. It keeps the binaries of a rough x."""
        base, formulation = self._base, self._formulation
        goal = Goal(base.prepared.options.relative_gap, base.start.effort, guess=x if self._exact else None)
        matrix = self._measure.capped(formulation.matrix, x)
        if not self._exact:
            matrix = matrix.fixed(matrix.role == Role.BINARY, x)
        with suppress(NumericalError):
            found = StrictSearch(formulation, matrix, self._backend, goal, self._clock()).outcome().x
            if found is not None:
                plan, violations = evaluate(formulation, decisions_of(formulation, found), base.bound)
                if not violations:
                    return finish(base.prepared, formulation, plan, StopReason.STOP_REASON_WORK_LIMIT)
        return None
