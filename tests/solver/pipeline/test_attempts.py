"""A search whose answer is in doubt is tried again, and a solver that is broken is never hidden."""

import pytest

from fleetplan import solver
from fleetplan.solver.errors import NumericalError, SolverError
from fleetplan.solver.search import Ending, heuristic
from fleetplan.solver.search.backends import highs
from fleetplan.v1 import FindAlternativesRequest
from tests.support.futures import future, over
from tests.support.problems import OPTIMAL, cloud, message, paper, solve

PLAIN = paper([10, 20], cloud_offers=cloud())
SCENARIOS = over(PLAIN, future("low", 0.5, 0.5), future("high", 0.5, 1.5))


def says_infeasible(*_):
    return Ending.INFEASIBLE


def orders_nothing(matrix, goal, clock, best):
    best.offer(matrix.lower)
    return Ending.SOLVED


def raising(error):
    def backend(*_):
        raise error

    return backend


@pytest.mark.parametrize("problem", [PLAIN, SCENARIOS], ids=["plain", "scenarios"])
@pytest.mark.parametrize("fault", [says_infeasible, orders_nothing, raising(NumericalError("Lost."))])
@pytest.mark.thorough
def test_a_wrong_answer_is_put_right_with_tight_tolerances(problem, fault, monkeypatch):
    expected = solve(problem).summary.objective

    def backend(matrix, goal, clock, best):
        # Once the search over scenarios has a plan, it improves each scenario at the usual tolerances.
        chosen = highs.solve if goal.effort.tight_tolerances or best.x is not None else fault
        return chosen(matrix, goal, clock, best)

    monkeypatch.setattr(heuristic, "solve", backend)
    plan = solve(problem)
    assert (plan.status, plan.summary.objective) == (OPTIMAL, pytest.approx(expected))


def test_alternatives_pass_over_lost_accuracy_but_not_a_broken_solver(monkeypatch):
    request = FindAlternativesRequest(problem=message(PLAIN), plan=solve(PLAIN))
    monkeypatch.setattr(heuristic, "solve", raising(NumericalError("Lost.")))
    alternatives = solver.find_alternatives(request).plan.alternatives
    assert [row.HasField("variant") for row in alternatives] == [False] * 4
    monkeypatch.setattr(heuristic, "solve", raising(SolverError("It has no licence.")))
    with pytest.raises(SolverError, match="no licence"):
        solver.find_alternatives(request)
