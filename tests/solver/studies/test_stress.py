"""A plan's commitments against other futures, on problems that can be worked on paper."""

import threading

import numpy as np
import pytest
from scipy import stats

from fleetplan import solver
from fleetplan.files import read_problem
from fleetplan.report.sections.studies import stress
from fleetplan.solver.errors import SolverError
from fleetplan.solver.executor import Threads
from fleetplan.solver.inputs.resolve.inputs import Inputs
from fleetplan.solver.search import Goal
from fleetplan.solver.studies.stress.buffer import lead_periods
from fleetplan.solver.studies.stress.news import News
from fleetplan.solver.studies.stress.statistics import Sample
from fleetplan.solver.studies.walk import Walk
from fleetplan.v1 import FanMeasure, InvalidInputError, Plan, Scenario, SolveOptions, StressTestPlanRequest
from tests.support.paths import EXAMPLES
from tests.support.problems import (
    BEST_EFFORT,
    INFEASIBLE,
    REMAINING_LIFE,
    best,
    budget,
    cloud,
    hall,
    message,
    paper,
    rack,
    resolved,
    rows,
)

HOURS = 2190
WIDE = [{"low_factor": 0.7, "high_factor": 1.5}]


def futures(*factors):
    return {
        "scenarios": [
            {"id": str(place), "probability": 1 / len(factors)}
            | (row if isinstance(row, dict) else {"demand_factor": row})
            for place, row in enumerate(factors)
        ]
    }


def stressed(problem, uncertainty=None, plan=None, *, how=None, **asked):
    """The plan for the forecast alone, unless one is given."""
    request = message({"future_gap": 0} | asked, StressTestPlanRequest)
    request.problem.CopyFrom(message(problem | {"uncertainty": uncertainty}))
    request.options.CopyFrom(SolveOptions(relative_gap=0))
    request.plan.CopyFrom(best(problem) if plan is None else plan)
    return solver.stress_test_plan(request, **how or {}).plan


def ordering(units):
    return Plan(orders=[{"system": "rack", "site": "hall", "order_period": "2027-Q1", "units": units}])


def test_too_little_is_rented_and_too_much_stands_idle():
    test = stressed(paper(20, cloud_offers=cloud()), futures(0.5, 1, 1.5)).stress_test
    assert rows(test.outcomes, "cost", "idle_capital") == [(2000, 1000), (2000, 0), (2000 + 10 * HOURS, 0)]
    assert (test.planned_cost, test.cost.p50.value, test.cost.p90.value) == (2000, 2000, 2000 + 10 * HOURS)
    assert test.cost.probability.value == pytest.approx(1 / 3)
    assert (test.drawn, test.cost.p50.HasField("low"), test.shortfall.probability.value) == (False, False, 0)


def test_the_gap_of_the_walk_is_no_chance_of_costing_more():
    problem = read_problem(EXAMPLES / "minimal.yaml")
    request = StressTestPlanRequest(problem=problem, plan=solver.plan(problem))
    request.problem.uncertainty.scenarios.add(id="as forecast", probability=1)
    test = solver.stress_test_plan(request).plan.stress_test
    assert test.cost.mean.value > test.planned_cost
    assert test.cost.probability.value == 0


@pytest.mark.parametrize(
    ("commit_periods", "costs"), [(1, [1000, 3000 + 5 * HOURS]), (2, [2000, 2000 + 15 * HOURS])]
)
def test_only_what_is_signed_in_the_first_periods_is_held(commit_periods, costs):
    problem = paper([10, 20], cloud_offers=cloud(), finance={"discount_rate": 1e-9})
    uncertainty = futures(0.5, 1.5) | {"commit_periods": commit_periods}
    plan = ordering(1)
    plan.orders.add(system="rack", site="hall", order_period="2027-Q2", units=1)
    assert rows(stressed(problem, uncertainty, plan).stress_test.outcomes, "cost") == pytest.approx(costs)


def test_a_surprise_is_rented_for_in_its_own_period_and_ordered_for_only_after_it():
    """With foresight both would cost only their racks: 1,000 and 3,000."""
    problem = paper([10, 10, 10, 10], cloud_offers=cloud())
    outcomes = stressed(problem, futures([1, 1, 3, 3], [1, 3, 1, 1])).stress_test.outcomes
    assert rows(outcomes, "cost") == [3000 + 20 * HOURS] * 2


def test_futures_that_have_been_alike_have_signed_and_paid_alike():
    problem = resolved(
        paper(
            [10, 20, 30, 40, 50],
            systems=rack(lead_time_months=3),
            cloud_offers=cloud(),
            finance={"discount_rate": 0.1},
        )
    )
    late = {"systems": [{"id": "rack", "price_factor": [1, 1, 1, 1, 9]}], "demand_factor": [1, 2, 2, 0, 0]}
    walked = []
    for scenario in (late, {"demand_factor": [1, 2, 2, 5, 9]}):
        known = News(problem, message(scenario, Scenario)).known
        *_, last = Walk("highs", Goal(0), 3, 60).steps(known, range(1, 5), ordering(2), threading.Event())
        orders = [row for row in rows(last.decisions.orders, "order_period", "units") if row[0] <= "2027-Q4"]
        walked.append((orders, rows(last.decisions.rentals, "start_period", "gpus")[:3]))
    assert walked[0] == walked[1]
    assert walked[0][0] == [("2027-Q1", 2), ("2027-Q2", 1), ("2027-Q3", 5), ("2027-Q4", 2)]


@pytest.mark.parametrize(
    ("change", "figure", "known_from"),
    [
        ({"demand_factor": [1, 2, 2, 2]}, lambda known: known.workloads[0].demand[-1], 2),
        ({"price_factor": [1, 1, 2, 2]}, lambda known: known.systems[0].unit_price[-1], 2),
        ({"throughput_factor": 2}, lambda known: known.workloads[0].throughput_per_gpu["rack"], 3),
        (
            {"rates": [{"workload": "work", "system": "rack", "throughput_factor": 2}]},
            lambda known: known.workloads[0].throughput_per_gpu["rack"],
            3,
        ),
        (
            {"systems": [{"id": "rack", "delay_months": 3}]},
            lambda known: known.systems[0].delivery_delay_months,
            3,
        ),
    ],
)
def test_each_kind_of_news_is_known_only_once_it_has_come(change, figure, known_from):
    problem = resolved(paper(periods=4, systems=rack(lead_time_months=6)))
    news = News(problem, message(change, Scenario))
    assert [figure(news.known(now)) != figure(problem) for now in range(1, 5)] == [
        now >= known_from for now in range(1, 5)
    ]


def test_a_build_that_was_started_is_paid_for_in_a_scenario_that_does_not_need_it():
    problem = paper([1, 10], sites=hall(build={"cost": 5000, "lead_time_months": 3}), cloud_offers=cloud())
    assert rows(stressed(problem, futures(0, 1)).stress_test.outcomes, "cost") == [5000, 6000 + HOURS]


def test_demand_that_eats_into_the_buffer_is_served_and_what_passes_it_has_a_price():
    problem = paper(16, policy={"spike_buffer": 0.25})
    test = stressed(problem, futures(1.2, 2.5), unserved_cost_per_gpu_hour=2).stress_test
    assert rows(test.outcomes, "shortfall", "npv_cost") == [(0, 2000), (0.5, 2000)]
    assert rows(test.outcomes, "cost") == pytest.approx([2000, 2000 + 20 * HOURS * 2])
    assert rows(test.outcomes, "needed_buffer") == pytest.approx([0.2, 1.5])
    assert rows(test.outcomes, "buffer_shortfall") == pytest.approx([4 / 4.8, 1])
    assert (test.buffer.held, test.buffer.probability.value) == (0.25, 0.5)


def test_by_default_unserved_demand_costs_more_than_any_way_to_serve_it():
    scarce, plenty = (
        stressed(paper(10, cloud_offers=cloud(max_gpus=most)), futures(2)).stress_test for most in (5, 10)
    )
    assert (scarce.shortfall.mean.value, scarce.unserved_cost_per_gpu_hour) == (0.25, 3)
    assert scarce.cost.mean.value > plenty.cost.mean.value
    assert scarce.needed_reserve.value > plenty.needed_reserve.value == 10 * HOURS


def test_a_workloads_own_price_of_unserved_demand_counts_once():
    problem = paper(10)
    problem["workloads"][0]["unserved_cost_per_demand_hour"] = 5
    (outcome,) = stressed(problem, futures(2)).stress_test.outcomes
    assert (outcome.cost, outcome.shortfall) == (1000 + 10 * HOURS * 5, 0.5)


@pytest.mark.parametrize(("amount", "overrun"), [(1500, 1500), (10_000, 0)])
def test_a_budget_changes_the_overrun_and_neither_margin(amount, overrun):
    problem = paper([10] * 3, policy={"contingency": 0.5}, finance=budget(amount), cloud_offers=cloud())
    plan = stressed(problem, futures(1, [1, 3, 3]))
    test = plan.stress_test
    assert rows(test.outcomes, "budget_overrun", "cash") == [(0, 1000), (overrun, 3000 + 20 * HOURS)]
    assert ("that of passing a budget is 50%" in stress.headline(plan)) == bool(overrun)
    assert (test.forecast_cash, test.needed_reserve.value, test.buffer.needed.value) == (
        1000,
        2000 + 20 * HOURS,
        2,
    )
    assert (test.contingency.held, test.contingency.probability.value) == (0.5, 0.5)
    assert ("50% pass a budget" in stress.alarm(plan)) == bool(overrun)


def test_a_budget_that_holds_the_plan_back_calls_for_no_contingency_if_the_forecast_holds():
    """The plan pays less inside the horizon by renting. Without the budget it would buy."""
    problem = paper([10, 20], systems=rack(unit_price=30_000), cloud_offers=cloud(), finance=budget(30_000))
    problem["finance"]["terminal_value"] = REMAINING_LIFE
    plan = stressed(problem, futures(1))
    test = plan.stress_test
    assert plan.summary.capex + plan.summary.opex < test.forecast_cash == 60_000
    assert (test.needed_reserve.value, test.budget_overrun.p99.value) == (0, 0)


@pytest.mark.parametrize(("slow_racks", "periods"), [(1, 1), (2, 2)])
def test_a_token_order_does_not_set_the_lead_time_for_the_buffer(slow_racks, periods):
    orders = [
        {"order_period": "2027-Q1", "delivery_period": "2027-Q2", "gpus": 100},
        {"order_period": "2027-Q1", "delivery_period": "2027-Q3", "gpus": 10 * slow_racks},
    ]
    assert lead_periods(Inputs(resolved(paper([0, 10, 10]))), Plan(orders=orders)) == periods


@pytest.mark.parametrize(("lead_months", "needed"), [(0, 0.5), (3, 0.8)])
def test_the_buffer_covers_what_demand_does_between_an_order_and_its_period(lead_months, needed):
    problem = paper([0, 10, 10, 10], systems=rack(lead_time_months=lead_months))
    test = stressed(problem, futures([1, 1.2, 1.8, 1.8])).stress_test
    assert (test.lead_periods, test.buffer.needed.value) == (lead_months // 3, pytest.approx(needed))


def test_a_late_delivery_is_a_shortfall_and_a_contract_beyond_the_supply_is_named():
    problem = paper([10, 10], cloud_offers=cloud(term_months=6, max_gpus=10))
    late = {"systems": [{"id": "rack", "delay_months": 3}]}
    assert rows(stressed(problem, futures(late)).stress_test.outcomes, "shortfall") == [1]
    renting = Plan(rentals=[{"offer": "cloud", "start_period": "2027-Q1", "gpus": 10}])
    (outcome,) = stressed(problem, futures({"cloud_supply_factor": [1, 0.5]}), renting).stress_test.outcomes
    assert (outcome.cost, len(outcome.broken_limits)) == (20 * HOURS, 1)
    assert "cloud" in outcome.broken_limits[0]


def test_decisions_that_fall_short_are_tested_as_they_are_and_those_that_cannot_be_signed_are_not():
    plan = stressed(paper([20, 20]), futures(1), ordering(1))
    assert (plan.status, "PLAN_REMADE" in rows(plan.warnings, "code")) == (BEST_EFFORT, True)
    assert rows(plan.stress_test.outcomes, "shortfall", "npv_cost") == [(0.5, 2000)]
    plan = stressed(paper(20), futures(1), ordering(11))
    assert (plan.status, plan.HasField("stress_test")) == (INFEASIBLE, False)


def test_the_budget_that_a_plan_breaks_is_named():
    plan = stressed(paper(20, finance=budget(1500)), futures(1), ordering(2))
    assert (rows(plan.conflicts, "field"), rows(plan.warnings, "code")) == (
        ["problem.finance.budgets[0].amount"],
        [],
    )


def test_a_scenario_whose_decisions_break_a_limit_unnoticed_is_never_reported(monkeypatch):
    monkeypatch.setattr("fleetplan.solver.studies.walk.decisions_of", lambda *_: ordering(11))
    with pytest.raises(SolverError, match="failed the audit"):
        stressed(paper(20), futures(1))


def test_a_percentage_given_as_a_factor_is_queried():
    problem = message(paper(1) | {"uncertainty": futures(120, [1])})
    (warning,) = solver.validate(problem).warnings
    assert warning.field == "problem.uncertainty.scenarios[0].demand_factor"
    assert "write 1.2" in warning.description


@pytest.mark.thorough
def test_drawn_scenarios_give_the_same_figures_at_any_width_and_bracket_the_true_ones():
    problem = paper(100, cloud_offers=cloud())
    one, two = (
        stressed(problem, demand_spreads=WIDE, futures=40, how={"executor": Threads(width)}).stress_test
        for width in (1, 3)
    )
    assert one == two
    assert one.buffer.needed.low < 0.5 < one.buffer.needed.high
    assert one.cost.p90.low < 10_000 + 50 * HOURS < one.cost.p90.high
    assert not one.cost.p99.HasField("high")
    (demand,) = (row for row in one.fans if row.measure == FanMeasure.FAN_MEASURE_DEMAND)
    assert demand.p1 < demand.p10 < demand.planned == 100 < demand.p90 < demand.p99


def test_a_test_that_is_cut_short_counts_no_scenario_after_one_that_did_not_finish():
    cancel = threading.Event()

    class Tiring(Threads):
        def map(self, task, items, stop):
            done = [task(item, stop) for item in items[:5]]  # The first is the forecast's own.
            quick = task(items[-1], stop)
            cancel.set()
            assert stop.wait(30)
            return done + [task(item, stop) for item in items[5:-1]] + [quick]

    how = {"executor": Tiring(), "cancel": cancel}
    test = stressed(paper(10), demand_spreads=WIDE, futures=10, how=how).stress_test
    assert (test.futures, test.futures_asked, rows(test.outcomes, "probability")) == (4, 10, [0.25] * 4)


@pytest.mark.parametrize(
    ("asked", "field"),
    [
        ({}, "problem.uncertainty"),
        ({"demand_spreads": [{"growth_spread": 2}]}, "demand_spreads[0].growth_spread"),
        ({"demand_spreads": WIDE, "confidence": 90}, "confidence"),
    ],
)
def test_a_bad_request_is_refused(asked, field):
    with pytest.raises(InvalidInputError) as raised:
        stressed(paper(), plan=Plan(), **asked)
    assert rows(raised.value.errors, "field") == [field]


def test_each_interval_holds_the_true_figure_nineteen_times_in_twenty():
    sample, held = Sample(np.full(200, 1 / 200), drawn=True), []
    for values in np.random.default_rng(0).gamma(4, size=(300, 200)):
        found = sample.distribution(values, threshold=stats.gamma.ppf(0.95, 4))
        truth = {
            "mean": 4,
            "p50": stats.gamma.ppf(0.5, 4),
            "p90": stats.gamma.ppf(0.9, 4),
            "probability": 0.05,
        }
        held.append(
            [getattr(found, name).low <= true <= getattr(found, name).high for name, true in truth.items()]
        )
    assert all(0.92 < share < 0.995 for share in np.mean(held, axis=0))


@pytest.mark.parametrize("count", [10, 25, 100])
def test_a_fresh_future_passes_the_stated_p90_one_time_in_ten_however_small_the_sample(count):
    sample = Sample(np.full(count, 1 / count), drawn=True)
    stated = [sample.quantile(values, 0.9) for values in np.random.default_rng(0).random((2000, count))]
    assert 1 - np.mean(stated) == pytest.approx(0.1, abs=0.005)
