"""Solves one variant from the base plan, and learns what it can of the base problem on the way."""

import math
import threading
import time
from collections.abc import Iterable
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
from fleetplan.solver.studies.shared.question import Base
from fleetplan.solver.studies.shared.tail_difference import (
    later_difference,
    points_the_wrong_way,
    same_work_and_prices,
)
from fleetplan.v1 import Plan


@dataclass(frozen=True)
class Trial:
    """A variant's problem. Its maker may know how that stands to the base, or else the matrices may show."""

    prepared: Prepared
    eases: bool = False  # Every plan for the base is one for it too, at no higher cost.
    tightens: bool = False  # The other way round.


@dataclass(frozen=True)
class Tried:
    plan: Plan
    eases: bool = False
    tightens: bool = False
    in_base: Plan | None = None  # Its decisions in the base problem, if they beat the base there.
    later: float = 0.0  # What its objective and its bound need added, to be set beside the base's.

    @property
    def cut_short(self) -> bool:
        return not self.plan.status or was_interrupted(self.plan)


class _Models(NamedTuple):
    base: Formulation
    variant: Formulation


def attempt(base: Base, seconds: float, trial: Trial, cancel: threading.Event) -> Tried:
    if cancel.is_set():
        return Tried(stopped_unstarted(trial.prepared))
    problems = base.prepared.problem, trial.prepared.problem
    models = None  # One matrix says nothing of futures.
    if not (base.prepared.has_scenarios or trial.prepared.has_scenarios):
        models = _Models(*(formulated(Inputs(problem), base.start) for problem in problems))
    if same_work_and_prices(*problems):
        return _solved(base, seconds, trial, models, cancel, later_difference(*problems))
    tried = _solved(base, seconds, trial, models, cancel, later=0.0)
    if points_the_wrong_way(base.plan, tried.plan):
        return replace(tried, eases=False, tightens=False, later=later_difference(*problems))
    return tried


def _solved(
    base: Base, seconds: float, trial: Trial, models: _Models | None, cancel: threading.Event, later: float
) -> Tried:
    deadline, start = time.monotonic() + seconds, base.start
    if models is None:
        return Tried(solve(trial.prepared, start=start, deadline=deadline, cancel=cancel), later=later)
    eases, tightens = trial.eases, trial.tightens
    if not (eases or tightens):
        eases = never_cheaper(models.base, models.variant, later)
        tightens = never_cheaper(models.variant, models.base, -later)
    start = replace(start, bound=base.bound - later if tightens else -math.inf)
    plan = solve(trial.prepared, start=start, deadline=deadline, cancel=cancel)
    clock = Clock(deadline, deadline, cancel)
    in_base = _in_base(base, models.base, plan, clock) if has_plan(plan) else None
    return Tried(plan, eases, tightens, in_base, later)


def learned(base: Base, tried: Iterable[Tried]) -> Base:
    """With the best plan and bound that any variant has shown for the base problem."""
    best, bound = base.best, base.bound
    for each in tried:
        best = min(best, each.in_base or best, key=objective_of)
        bound = max(bound, bound_of(each.plan) + each.later) if each.eases else bound
    return replace(base, best=best, bound=min(bound, objective_of(best)))


def _in_base(base: Base, formulation: Formulation, plan: Plan, clock: Clock) -> Plan | None:
    """A variant's search may stumble on a better plan for the base. That is no saving from its change."""
    matrix = formulation.matrix.with_lazy_rows([])
    scaled = replace(matrix, cost=matrix.cost / matrix.cost_scale())
    x = in_own_thread(complete_decisions, scaled, columns_near(formulation, plan), clock)
    if x is None or matrix.cost @ x >= base.objective - noise_in(base.objective) or not has_plan(base.plan):
        return None
    priced, violations = evaluate(formulation, known_to(formulation, plan))
    return None if violations else priced
