"""A stress test against the audited planner, on seeded random problems that mix every rule."""

import pytest

from fleetplan import solver
from fleetplan.solver.inputs.resolve.scenarios import apply_scenario
from fleetplan.solver.inputs.sampling import fresh_scenarios
from fleetplan.solver.pipeline.prepare import prepare
from fleetplan.solver.pipeline.solve import solve
from fleetplan.solver.pipeline.start import Start
from fleetplan.v1 import SolveOptions, StressTestPlanRequest, Uncertainty
from tests.support.deals import deal_problem
from tests.support.problems import INFEASIBLE, OPTIMAL, message, resolved

EXACT = SolveOptions(relative_gap=0)


@pytest.mark.thorough
@pytest.mark.parametrize("seed", range(6))
def test_no_walk_beats_the_audited_plan_that_knows_its_future_and_a_sure_one_matches_it(seed):
    plain = message(deal_problem(seed, periods=3))
    plain.finance.ClearField("budgets")
    for workload in plain.workloads:
        workload.ClearField("replica_sizes")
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
    for outcome, scenario in zip(outcomes, fresh_scenarios(filled, [], 10), strict=True):
        prepared.problem.CopyFrom(apply_scenario(filled, scenario))
        audited = solve(prepared, start=Start(plan, hold_periods=1))
        gave_way = outcome.shortfall or outcome.buffer_shortfall or outcome.broken_limits
        if audited.status == INFEASIBLE:
            assert gave_way
        elif not gave_way:
            assert outcome.cost >= audited.summary.objective - 1e-6 * abs(outcome.cost) - 1
    request.problem.uncertainty.CopyFrom(Uncertainty(scenarios=[{"id": "sure", "probability": 1}]))
    (sure,) = solver.stress_test_plan(request).plan.stress_test.outcomes
    assert sure.cost == pytest.approx(plan.summary.objective, rel=1e-6, abs=1)
