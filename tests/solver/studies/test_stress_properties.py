"""A stress test against the audited planner, on seeded random problems that mix every rule."""

import pytest

from fleetplan import solver
from fleetplan.solver.inputs.resolve.scenarios import apply_scenario
from fleetplan.solver.inputs.sampling import fresh_scenarios
from fleetplan.solver.pipeline.prepare import prepare
from fleetplan.solver.pipeline.solve import solve
from fleetplan.solver.pipeline.start import Start
from fleetplan.v1 import SolveOptions, StressTestPlanRequest
from tests.support.deals import deal_problem
from tests.support.problems import INFEASIBLE, OPTIMAL, message, resolved

EXACT = SolveOptions(relative_gap=0)


@pytest.mark.thorough
@pytest.mark.parametrize("seed", range(6))
def test_a_scenario_costs_what_its_audited_plan_does_or_else_shows_what_gave_way(seed):
    plain = message(deal_problem(seed, periods=3))
    if (plan := solver.plan(plain, EXACT)).status != OPTIMAL:
        pytest.skip("It has no plan to test.")
    problem = type(plain)()
    problem.CopyFrom(plain)
    spreads = problem.uncertainty
    spreads.demand_spreads.add(low_factor=[0.6], high_factor=[1.6])
    spreads.price_spread = spreads.energy_price_spread = spreads.cloud_supply_spread = 0.5
    spreads.throughput_spread = 0.1
    spreads.delay_risks.add(system=plain.systems[0].id, probability=0.3, months=3)
    request = StressTestPlanRequest(problem=problem, plan=plan, options=EXACT, futures=10, future_gap=0)
    outcomes = solver.stress_test_plan(request).plan.stress_test.outcomes
    filled, prepared = resolved(problem), prepare(plain, EXACT, solver.get_catalog())
    for outcome, scenario in zip(outcomes, fresh_scenarios(filled, 10), strict=True):
        prepared.problem.CopyFrom(apply_scenario(filled, scenario))
        audited = solve(prepared, start=Start(plan, hold_periods=1))
        if audited.status == INFEASIBLE:
            assert audited.conflicts[0].workloads or outcome.budget_overrun or outcome.broken_limits
        else:
            assert outcome.cost == pytest.approx(audited.summary.objective, rel=1e-6, abs=1)
            assert (outcome.budget_overrun, list(outcome.broken_limits)) == (0, [])
