"""The plan that comes closest when none can keep every limit."""

from dataclasses import replace

import numpy as np
from scipy import sparse

from fleetplan.schema.warning_codes import WarningCode
from fleetplan.solver.diagnostics.attempts import Program, StrictSearch
from fleetplan.solver.matrix import Matrix
from fleetplan.solver.model import Formulation
from fleetplan.solver.search import Clock, Ending, Goal, Outcome
from fleetplan.solver.search.backends import Backend
from fleetplan.v1 import Plan, PlanStatus

NO_SHORTFALL = 1e-7  # GPUs
UNCONFIRMED = "The solver called the problem infeasible, and that could not be confirmed."


_EXACT_UP_TO = 200  # Integer columns
_ROUGH_GAP = 0.03
_WORSE_THAN_A_THIN_BUFFER = 100  # How many times worse unserved demand is.
_CLEAR_SHORTFALL = 0.01  # GPUs


def rough_share(matrix: Matrix) -> float:
    """The gap that each of a diagnosis's many solves settles for. It is 0 unless the problem is large."""
    return 0 if len(matrix.whole) <= _EXACT_UP_TO else _ROUGH_GAP


def affordable(goal: Goal, matrix: Matrix) -> Goal:
    """The goal for a diagnosis. A plan's wide gap would make it name shortfalls that are not there."""
    return replace(goal, gap=max(min(goal.gap, _ROUGH_GAP), rough_share(matrix)))


def probably_infeasible() -> Plan:
    description = "The problem looks infeasible, but time ran out before that was confirmed."
    warning = WarningCode.PROBABLY_INFEASIBLE.at("problem", description)
    return Plan(status=PlanStatus.PLAN_STATUS_NO_PLAN_FOUND, warnings=[warning])


def closest_solution(
    formulation: Program, backend: Backend, goal: Goal, clock: Clock, *, cheapest: bool
) -> Outcome:
    """The solution with the least unserved demand, then missing buffer, then cost if `cheapest`.

    The formulation must allow any shortfall. Each step starts from the last, and may not undo it. The
    outcome's bound is on the shortfall: above 0, it proves that the problem is infeasible.
    """
    matrix = formulation.matrix
    goal = goal if cheapest else affordable(goal, matrix)
    costs = [*formulation.shortfalls, matrix.cost] if cheapest else formulation.shortfalls
    outcome = Outcome(Ending.INFEASIBLE, None, np.inf, -np.inf)
    finished = True
    least_short = -np.inf
    for step, cost in enumerate(costs):
        its_clock = clock.share(1 / (len(costs) - step)) if outcome.x is not None else clock.share(0.7)
        posed = replace(matrix, cost=cost)
        outcome = StrictSearch(formulation, posed, backend, goal, its_clock, start=outcome.x).outcome()
        if outcome.x is None:
            return outcome
        if cost is not matrix.cost:
            outcome = _without_noise(formulation, posed, outcome, backend, goal, its_clock)
        least_short = least_short if cost is matrix.cost else max(least_short, outcome.bound)
        finished &= outcome.ending == Ending.SOLVED
        reached = np.array([outcome.objective * (1 + 1e-9) + NO_SHORTFALL / 10])
        matrix = matrix.with_rows(sparse.csr_array(cost[None]), reached)
    return replace(outcome, bound=least_short, ending=outcome.ending if finished else Ending.STOPPED)


def short_in_fractions(formulation: Formulation, backend: Backend, clock: Clock) -> Outcome | None:
    """For a large problem, the closest solution in fractions of units, if even that falls clearly short.

    It proves at once that there is no plan, though a whole plan may fall shorter still.
    """
    if not rough_share(formulation.matrix):
        return None
    unserved, missing_buffer = formulation.shortfalls
    relaxed = formulation.matrix.with_lazy_rows([]).relaxed()
    posed = replace(relaxed, cost=_WORSE_THAN_A_THIN_BUFFER * unserved + missing_buffer)
    found = StrictSearch(formulation, posed, backend, Goal(0), clock.share(0.3)).outcome()
    return found if found.ending == Ending.SOLVED and found.bound > _CLEAR_SHORTFALL else None


def _without_noise(
    formulation: Program, posed: Matrix, found: Outcome, backend: Backend, goal: Goal, clock: Clock
) -> Outcome:
    """The outcome, searched again without the shortfalls that are small enough to lie within its gap.

    Otherwise a conflict would name periods that can be served after all.
    """
    assert found.x is not None
    short = posed.cost * found.x
    order = np.argsort(short)
    is_doubtful = np.zeros(len(short), dtype=bool)
    is_doubtful[order] = np.cumsum(short[order]) <= found.objective - found.bound + NO_SHORTFALL
    is_doubtful &= posed.cost > 0
    if not (NO_SHORTFALL < short[is_doubtful].sum() < found.objective - NO_SHORTFALL) or clock.expired():
        return found
    narrowed = posed.fixed(is_doubtful, np.zeros(len(short)))
    again = StrictSearch(formulation, narrowed, backend, goal, clock.share(0.5)).outcome()
    is_as_close = again.x is not None and again.objective <= found.objective * (1 + goal.gap)
    return replace(found, x=again.x, objective=again.objective) if is_as_close else found
