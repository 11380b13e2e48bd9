"""What every study makes of the plan that it is given."""

import pytest

from fleetplan import solver, v1
from tests.support.futures import future, over
from tests.support.problems import cloud, message, paper, rack, rows, solve

SCENARIOS = over(paper([10, 20], cloud_offers=cloud()), future("low", 0.5, 0.5), future("high", 0.5, 1.5))
WHAT_IFS = [{"overlay": {"set": ["workloads[*].demand*=2"]}}]


def what_if(problem, plan):
    return solver.run_what_ifs(v1.RunWhatIfsRequest(problem=message(problem), plan=plan, what_ifs=WHAT_IFS))


def frontier(problem, plan):
    return solver.trace_frontier(
        v1.TraceFrontierRequest(problem=message(problem), plan=plan, risk_weights=[0])
    )


def accounts(problem, plan):
    return solver.report_accounts(v1.ReportAccountsRequest(problem=message(problem), plan=plan))


@pytest.mark.parametrize("study", [what_if, accounts])
def test_a_saved_plan_keeps_its_proof_and_what_tidying_cost(study):
    problem = paper([0, 10], systems=rack(unit_price=[1000, 1001]))
    saved = solver.plan(message(problem), v1.SolveOptions(relative_gap=0.01))
    assert saved.summary.tidying_cost == 1
    plan = study(problem, saved).plan
    assert (plan.status, plan.summary, plan.orders) == (saved.status, saved.summary, saved.orders)


@pytest.mark.parametrize("study", [what_if, frontier])
def test_a_plan_over_scenarios_is_kept_only_while_it_passes_the_audit(study):
    saved = solve(SCENARIOS)
    assert "PLAN_REMADE" not in rows(study(SCENARIOS, saved).plan.warnings, "code")
    saved.scenarios[0].orders.add(system="rack", site="hall", order_period="never", units=1)
    plan = study(SCENARIOS, saved).plan
    assert "PLAN_REMADE" in rows(plan.warnings, "code")
    assert plan.summary.objective == pytest.approx(saved.summary.objective)
