"""Batch work, which goes in the troughs of the day, on cases that can be checked on paper."""

import pytest

from fleetplan import solver
from fleetplan.solver.audit import audit
from fleetplan.v1 import ReportAccountsRequest
from tests.support.deals import deal_problem
from tests.support.exported import exported_optimum
from tests.support.menus import with_menus
from tests.support.pricing import bare, priced
from tests.support.problems import (
    INFEASIBLE,
    OPTIMAL,
    REMAINING_LIFE,
    best,
    bought,
    cut,
    hall,
    menu,
    message,
    paper,
    resolved,
    rows,
    solve,
    work,
)
from tests.support.thorough import first

NIGHT, DAY = "00:00-12:00", "12:00-24:00"


def _beside_chat(demand, **fields):
    """Chat takes 10 GPUs by night and 30 by day."""
    loads = [
        work(20, id="chat", daily_shape=[1, 3], target_utilization=1),
        work(demand, id="docs", batch=True, **fields),
    ]
    return cut(paper(workloads=loads), 0, 12)


def _hours(plan):
    return {row.block: row.gpus for row in plan.allocations if row.workload == "docs"}


@pytest.mark.parametrize("sizes", [{}, {"replica_sizes": menu({2: 1})}, {"gpus_per_replica": {"rack": 2}}])
def test_batch_work_runs_on_the_gpus_that_the_night_leaves_idle(sizes, backend):
    plan = best(_beside_chat(10, **sizes), backend)
    assert (bought(plan), _hours(plan)) == (3, {NIGHT: pytest.approx(20)})
    assert [row.capacity for row in plan.coverage if row.workload == "docs"] == pytest.approx([10, 10])


def test_what_the_troughs_cannot_hold_is_bought():
    # A fourth rack leaves 30 idle by night and 10 by day, which is 20 over the day.
    assert [bought(best(_beside_chat(demand))) for demand in (10.1, 20, 20.1)] == [4, 4, 5]


def test_it_holds_no_buffer_unless_it_asks_for_one():
    problem = _beside_chat(10) | {"policy": {"target_utilization": 0.7, "spike_buffer": 0}}
    assert bought(best(problem)) == 3
    assert bought(best(_beside_chat(10, target_utilization=0.7))) == 4


def test_a_day_that_is_not_done_is_a_conflict_and_fails_the_audit():
    (conflict,) = solve(_beside_chat(15) | {"sites": [hall(it_power_kw=300)]}).conflicts
    assert "hall needs 100 kW more IT power in 2027-Q1" in rows(conflict.remedies, "description")
    assert "demand" in rows(audit(resolved(_beside_chat(11)), best(_beside_chat(10))), "rule")


def test_it_earns_its_revenue_whenever_it_runs():
    problem = message(_beside_chat(10, revenue_per_demand_hour=1))
    (period,) = solver.report_accounts(ReportAccountsRequest(problem=problem)).plan.accounts.periods
    assert period.revenue == 10 * 2190


def test_it_may_not_state_its_hours():
    (error,) = solver.validate(message(_beside_chat(10, daily_shape=[1, 0]))).errors
    assert (error.code, error.field) == ("CONTRADICTION", "problem.workloads[1].daily_shape")


@pytest.mark.parametrize("seed", first(2, range(60)))
@pytest.mark.thorough
def test_the_search_the_exported_model_and_evaluate_agree(seed):
    problem = cut(deal_problem(seed, periods=2), 0, 8, 20)
    if seed % 2:
        problem = with_menus(problem, seed)
    if seed % 3:
        problem["finance"] = problem.get("finance", {}) | {"terminal_value": REMAINING_LIFE}
    load = problem["workloads"][0]
    load["batch"] = True
    for name in ("daily_shape", "serving_cost_per_demand_hour"):
        load.pop(name, None)
    plan, optimum = solve(problem), exported_optimum(problem)
    assert plan.status == (INFEASIBLE if optimum is None else OPTIMAL)
    if optimum is not None:
        expected = pytest.approx(optimum, rel=2e-6, abs=0.05)
        assert (plan.summary.objective, priced(problem, bare(plan)).summary.objective) == (expected, expected)
