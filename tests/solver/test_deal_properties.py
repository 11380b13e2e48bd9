"""What must hold on seeded random problems that mix every rule. Every solve passes through the audit."""

from functools import cache
from itertools import islice

import pytest

from fleetplan.solver.audit import Misstatement, check_decisions
from fleetplan.solver.inputs.resolve.inputs import Inputs
from fleetplan.solver.model import Leeway, formulate
from fleetplan.solver.results import evaluate
from tests.support.conflicts import check_remedies
from tests.support.deals import deal_problem
from tests.support.neighbours import model_allows, neighbours
from tests.support.problems import INFEASIBLE, OPTIMAL, resolved, solve

_DECISIONS = (
    "orders",
    "builds",
    "rentals",
    "runs",
    "order_changes",
    "retirements",
    "exits",
    "equipment_orders",
    "power_purchases",
)


def seeds(quick, thorough):
    return [
        *range(quick),
        *(pytest.param(seed, marks=pytest.mark.thorough) for seed in range(quick, thorough)),
    ]


@cache
def solved(seed):
    problem = resolved(deal_problem(seed, periods=3))
    return problem, solve(problem)


@pytest.mark.parametrize("seed", seeds(1, 20))
def test_every_back_end_proves_the_same_optimum_under_the_audit(seed, backend):
    problem, expected = solved(seed)
    plan = expected if backend == "highs" else solve(problem, backend)
    assert plan.status == expected.status in (OPTIMAL, INFEASIBLE)
    assert plan.summary.objective == pytest.approx(expected.summary.objective, rel=1e-6)
    assert plan.status == INFEASIBLE or check_decisions(problem, plan) == []


@pytest.mark.thorough
def test_most_problems_have_a_plan_and_every_kind_of_decision_is_taken():
    plans = [solved(seed)[1] for seed in range(60)]
    assert sum(plan.status == OPTIMAL for plan in plans) >= 45
    assert [table for table in _DECISIONS if not any(getattr(plan, table) for plan in plans)] == []


@pytest.mark.parametrize("seed", seeds(2, 30))
def test_the_model_and_the_audit_agree_on_other_decisions_and_none_beats_the_bound(seed):
    problem, best = solved(seed)
    inputs, sound = Inputs(problem), []
    formulation = formulate(inputs)
    for decisions, broken in islice(neighbours(problem, best, seed), 30):
        if not broken:
            sound.append(decisions)
        elif {row.rule for row in broken} != {"max_tonnes_per_year"}:  # That hangs on the supply of energy.
            assert not model_allows(formulation, decisions), broken
    for decisions in sound[:6]:
        holding = formulate(inputs, Leeway(holding=decisions))
        plan, violations = evaluate(holding, decisions)
        assert model_allows(holding, plan), decisions
        assert [row for row in violations if isinstance(row, Misstatement)] == []
        if not violations:
            assert best.status == OPTIMAL
            assert plan.summary.objective >= best.summary.lower_bound - 1e-6 * abs(best.summary.lower_bound)


@pytest.mark.parametrize("seed", seeds(0, 8))
def test_every_remedy_of_a_problem_with_no_plan_mends_its_conflict(seed):
    while not (conflicts := list(solve(problem := deal_problem(seed, periods=2, strict=True)).conflicts)):
        seed += 1000
    check_remedies(problem, conflicts)
