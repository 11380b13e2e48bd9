"""Follows one future a period at a time, with no foresight. The stress test and the backtest both do.

Each step solves the problem as it is known at the start of a period. All that was signed before is held. The
period just ended is met with short rentals and tokens, now that its demand is known, and the rest is planned
again. What that plan signs in the new period is held from then on.
"""

import threading
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from fleetplan.schema.decisions import DECISION_TABLES
from fleetplan.solver.arrays import Floats
from fleetplan.solver.audit import check_decisions
from fleetplan.solver.diagnostics.attempts import WITHOUT_CUTS, Attempt, first_success
from fleetplan.solver.inputs.resolve.inputs import Inputs
from fleetplan.solver.matrix import Matrix, Role
from fleetplan.solver.model import ANY_SHORTFALL, Formulation, formulate
from fleetplan.solver.pipeline.audited import audited
from fleetplan.solver.pipeline.start import columns_near
from fleetplan.solver.results.decisions import decisions_of
from fleetplan.solver.search import Clock, Goal, Outcome, search
from fleetplan.solver.search.backends import load_backend
from fleetplan.solver.search.clock import OutOfTimeError
from fleetplan.solver.studies.walk.recourse import Recourse, Shortfalls, recourse
from fleetplan.v1 import Plan, Problem

Known = Callable[[int], Problem]  # The filled problem, as it is known at the start of a period.
# Plans a period in its own way, around what is signed before it. It gives the plan whose commitments to sign.
Signer = Callable[[int, Plan], Plan]


@dataclass(frozen=True, eq=False)
class Step:
    """The best that is found at the start of the period `now`. After the last, it is all that happened."""

    now: int
    formulation: Formulation
    found: Recourse
    decisions: Plan

    @property
    def relative_gap(self) -> float:
        return self.found.absolute_gap / max(abs(float(self.formulation.matrix.cost @ self.found.x)), 1)


@dataclass(frozen=True)
class Walk:
    """How each step is solved."""

    backend: str
    goal: Goal
    emergency_price: float  # Of a GPU-hour that is missing, where its workload gives no price.
    seconds: float  # For all the steps of one future.

    def steps(
        self,
        known: Known,
        periods: range,
        signed: Plan,
        cancel: threading.Event,
        signer: Signer | None = None,
    ) -> Iterator[Step]:
        """A step for each period, and one after the last. `signed` has the commitments before the first.

        Raises OutOfTimeError rather than skip a step, or take one that was cut short.
        """
        stop_at = time.monotonic() + self.seconds
        clock = Clock(stop_at, stop_at + 1, cancel)
        last: Step | None = None
        for now in range(periods.start, periods.stop + 1):
            clock.check()
            leeway = replace(ANY_SHORTFALL, holding=signed)
            formulation = formulate(Inputs(known(now)), leeway, to_price=now == periods.stop)
            solve = partial(self._step, formulation, now, signed, last, clock)
            last = first_success(solve, WITHOUT_CUTS)
            yield last
            signed = last.decisions
            if signer and now < periods.stop:
                signed = _with_commitments(last, signer(now, signed))

    def _step(
        self,
        formulation: Formulation,
        now: int,
        signed: Plan,
        last: Step | None,
        clock: Clock,
        attempt: Attempt,
    ) -> Step:
        inputs, backend = formulation.inputs, load_backend(self.backend)
        settled = now - 1 if last else 0  # The periods that earlier steps have met.
        x = columns_near(formulation, signed)

        def best(matrix: Matrix, start: Floats | None) -> Outcome:
            goal = attempt.applied_to(self.goal)
            outcome = search(matrix, backend, goal, clock, start=start)
            if clock.ran_out.is_set():
                raise OutOfTimeError
            return outcome

        emergency = self.emergency_price * inputs.hours * inputs.discount(inputs.now)
        held = _held(formulation, x, now, settled)
        found = recourse(
            formulation, held, _past_shortfalls(formulation, last), emergency, best, self.goal.gap
        )
        found = found or _nothing_served(formulation, x)
        decisions = decisions_of(formulation, found.x)
        if not found.broken_limits:
            # Only the decisions are audited. To allocate and price them again would double the time.
            audited((decisions, check_decisions(inputs.problem, decisions)), "A plan of the walk")
        return Step(now, formulation, found, decisions)


def _held(formulation: Formulation, x: Floats, now: int, settled: int) -> Matrix:
    """The matrix with the commitments before `now` fixed at x, and all decisions in the settled periods."""
    held = np.zeros(len(x), dtype=bool)
    for decision in formulation.model.decisions:
        is_past = decision.taken < np.where(decision.binds, now, settled)
        held[decision.amounts.columns] = is_past.ravel()[decision.amounts.cells]
    matrix = formulation.matrix.fixed(held, x)
    # A count that a user gave need not be a whole lot.
    return replace(matrix, role=np.where(held & (x != np.round(x)), Role.FLOW, matrix.role))


def _past_shortfalls(formulation: Formulation, last: Step | None) -> Shortfalls:
    """What was missed in the periods that the last step settled, in this model's measure."""
    missed = np.zeros((2, *formulation.fleet.service.demand.shape))
    if last:
        before, periods = last.formulation, slice(last.now)
        rates = before.inputs.loads.best_rate[..., periods] / formulation.inputs.loads.best_rate[..., periods]
        missed[..., periods] = np.array(before.fleet.service.shortfalls(last.found.x))[..., periods] * rates
    return Shortfalls(*missed)


def _nothing_served(formulation: Formulation, signed: Floats) -> Recourse:
    """The outcome of commitments that break a rule that cannot bend: they are paid for, and serve nothing."""
    x = signed.copy()
    service = formulation.fleet.service
    service.unserved.assign(x, service.demand)
    return Recourse(x, 0, ["a rule of the problem"])


def _with_commitments(step: Step, plan: Plan) -> Plan:
    """The step's decisions before its period, and the other plan's from then on."""
    calendar = step.formulation.inputs.calendar
    joined = Plan()
    for table in DECISION_TABLES:
        for source, is_past in ((step.decisions, True), (plan, False)):
            for row in getattr(source, table.name):
                period = calendar.index(getattr(row, table.start)) if table.start else 0
                if (period < step.now) == is_past:
                    getattr(joined, table.name).append(row)
    return joined
