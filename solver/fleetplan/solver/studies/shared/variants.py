"""Solves one variant from the base plan, and learns what it can of the base problem on the way."""

import math
import threading
import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from fleetplan.schema.outcomes import was_interrupted
from fleetplan.solver.highs import in_own_thread
from fleetplan.solver.inputs.resolve.inputs import Inputs
from fleetplan.solver.model import Formulation
from fleetplan.solver.pipeline.finish import stopped_unstarted
from fleetplan.solver.pipeline.prepare import Prepared
from fleetplan.solver.pipeline.solve import solve
from fleetplan.solver.pipeline.start import columns_near, formulated, known_to
from fleetplan.solver.pipeline.status import bound_of, has_plan, objective_of
from fleetplan.solver.results import evaluate
from fleetplan.solver.search import Clock
from fleetplan.solver.search.warm_start import complete_decisions
from fleetplan.solver.studies.shared.cheaper_plan import noise_in
from fleetplan.solver.studies.shared.containment import never_cheaper
from fleetplan.solver.studies.shared.question import BaseCase
from fleetplan.solver.studies.shared.scenario_parts import parts_of
from fleetplan.solver.studies.shared.tail_difference import same_work_and_prices, tail_difference
from fleetplan.v1 import Plan


@dataclass(frozen=True)
class VariantProblem:
    """A variant's problem, and how it relates to the base's, if that is known without their matrices."""

    prepared: Prepared
    eases: bool = False  # Every plan for the base is one for it too, at no higher cost.
    tightens: bool = False  # Every plan for it is one for the base too, at no higher cost.


@dataclass(frozen=True)
class SolvedVariant:
    """The plan of a variant, and what it shows of the base problem."""

    plan: Plan
    eases: bool = False
    tightens: bool = False
    in_base: Plan | None = None  # Its decisions in the base problem, if they beat the base there.
    later: float = 0.0  # What its objective and its bound need added, to be set beside the base's.
    left_out: float = 0.0  # The difference in the tail, where `later` does not count it.

    @property
    def cut_short(self) -> bool:
        return not self.plan.status or was_interrupted(self.plan)


class _Models(NamedTuple):
    base: Formulation
    variant: Formulation


def solve_variant(
    base: BaseCase, seconds: float, variant: VariantProblem, cancel: threading.Event
) -> SolvedVariant:
    """Solve a variant from the base plan, within so many seconds."""
    if cancel.is_set():
        return SolvedVariant(stopped_unstarted(variant.prepared))
    if models := _models_of(base, variant.prepared):
        return _solved_plainly(base, seconds, variant, models, cancel)
    plan = solve(variant.prepared, start=base.start, deadline=time.monotonic() + seconds, cancel=cancel)
    if not (has_plan(base.plan) and has_plan(plan)):
        return SolvedVariant(plan, variant.eases, variant.tightens)
    later, left_out = _in_the_tail(base, variant.prepared, plan)
    return SolvedVariant(plan, variant.eases, variant.tightens, later=later, left_out=left_out)


def as_variant(base: BaseCase, prepared: Prepared, plan: Plan) -> SolvedVariant:
    """A plan that was made on its own, with what `solve_variant` would know of its problem and the base's."""
    models = _models_of(base, prepared)
    later, left_out = _in_the_tail(base, prepared, plan)
    eases = models is not None and never_cheaper(models.base, models.variant, later)
    tightens = models is not None and never_cheaper(models.variant, models.base, -later)
    return SolvedVariant(plan, eases, tightens, later=later, left_out=left_out)


def on_one_basis(base: Plan, solved: Sequence[SolvedVariant]) -> list[SolvedVariant]:
    """One answer's variants. If one would mislead without the tail, all count it, so that they compare."""
    if not any(_points_the_wrong_way(base, each) for each in solved):
        return list(solved)
    return [
        SolvedVariant(each.plan, in_base=each.in_base, later=each.left_out) if each.left_out else each
        for each in solved
    ]


def _in_the_tail(base: BaseCase, variant: Prepared, plan: Plan) -> tuple[float, float]:
    """The difference in the tail, as `later` and as `left_out`. A change of work or prices leaves it out."""
    before, after = base.prepared.problem, variant.problem
    difference = tail_difference(parts_of(before, base.plan), parts_of(after, plan))
    return (difference, 0.0) if same_work_and_prices(before, after) else (0.0, difference)


def _points_the_wrong_way(base: Plan, solved: SolvedVariant) -> bool:
    """Whether the objective is proven to move one way, and the cost of all the years moves the other.

    More demand does that where it costs little in the horizon, and gives spare units work after it.
    """
    if not (has_plan(base) and has_plan(plan := solved.plan)):
        return False
    net = objective_of(plan) - objective_of(base)
    is_proven = objective_of(plan) < bound_of(base) or objective_of(base) < bound_of(plan)
    return is_proven and net * (net + solved.left_out) < 0


def _models_of(base: BaseCase, variant: Prepared) -> _Models | None:
    """Both problems' models. Matrices are compared only where neither problem has scenarios."""
    if base.prepared.has_scenarios or variant.has_scenarios:
        return None
    return _Models(*(formulated(Inputs(each.problem), base.start) for each in (base.prepared, variant)))


def _solved_plainly(
    base: BaseCase, seconds: float, variant: VariantProblem, models: _Models, cancel: threading.Event
) -> SolvedVariant:
    """A variant that has no scenarios. It may share a bound or a plan with the base."""
    later, left_out = _in_the_tail(base, variant.prepared, Plan())
    deadline = time.monotonic() + seconds
    eases, tightens = variant.eases, variant.tightens
    if not (eases or tightens):
        eases = never_cheaper(models.base, models.variant, later)
        tightens = never_cheaper(models.variant, models.base, -later)
    start = replace(base.start, bound=base.bound - later if tightens else -math.inf)
    plan = solve(variant.prepared, start=start, deadline=deadline, cancel=cancel)
    clock = Clock(deadline, deadline, cancel)
    in_base = _in_base(base, models.base, plan, clock) if has_plan(plan) else None
    return SolvedVariant(plan, eases, tightens, in_base, later, left_out)


def with_best_known(base: BaseCase, solved: Iterable[SolvedVariant]) -> BaseCase:
    """The base, with the best plan and bound that any variant has shown for its problem."""
    best, bound = base.best, base.bound
    for each in solved:
        best = min(best, each.in_base or best, key=objective_of)
        bound = max(bound, bound_of(each.plan) + each.later) if each.eases else bound
    return replace(base, best=best, bound=min(bound, objective_of(best)))


def _in_base(base: BaseCase, formulation: Formulation, plan: Plan, clock: Clock) -> Plan | None:
    """A variant's decisions in the base problem, if they beat the base. That is no saving of its change."""
    matrix = formulation.matrix.with_lazy_rows([])
    scaled = replace(matrix, cost=matrix.cost / matrix.cost_scale())
    x = in_own_thread(complete_decisions, scaled, columns_near(formulation, plan), clock)
    if x is None or matrix.cost @ x >= base.objective - noise_in(base.objective) or not has_plan(base.plan):
        return None
    priced, violations = evaluate(formulation, known_to(formulation, plan))
    return None if violations else priced
