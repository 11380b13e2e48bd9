"""Replaying a history. A rack of 10 GPUs costs 10,000 and takes a quarter to come."""

import threading
from dataclasses import replace
from datetime import date, timedelta

import pytest

from fleetplan.schema.periods import Calendar
from fleetplan.solver.studies import run_backtest
from fleetplan.solver.studies.backtest.history import history_of
from fleetplan.v1 import DemandRecord, Horizon, InvalidInputError, Problem, RunBacktestRequest, SolveOptions
from tests.support.cycle import CONTEXT
from tests.support.deals import deal_problem
from tests.support.problems import REMAINING_LIFE, best, cloud, message, paper, rack, rows, work

_TERMS = {
    "systems": rack(unit_price=10_000, lead_time_months=3, deposit_fraction=0.3),
    "cloud_offers": cloud(max_gpus=20),
    "finance": {"discount_rate": 0.1, "terminal_value": REMAINING_LIFE, "tax_rate": 0.2},
}
_PROBLEM = paper(periods=3, workloads=work(unserved_cost_per_demand_hour=5), **_TERMS)
_PROBLEM["uncertainty"] = {"scenario_count": 2}
_QUARTERLY = Problem(horizon={"start": "2027-Q1", "periods": 2}, workloads=[{"id": "work"}])


def _backtest(demands, start="2020-Q1", problem=_PROBLEM, context=CONTEXT, gap=0, workload="", **fields):
    label = Calendar.of(Horizon(start=start)).label
    history = [
        DemandRecord(period=label(period), workload=workload, demand=demand)
        for period, demand in enumerate(demands)
        if demand is not None
    ]
    request = RunBacktestRequest(
        problem=message(problem), history=history, options=SolveOptions(relative_gap=gap), **fields
    )
    return run_backtest(request, context).backtest


@pytest.fixture(scope="module")
def surge():
    return _backtest([10, 18, 31, 40, 50, 110, 100]).results


def test_each_policy_orders_for_what_it_knows():
    results = _backtest([20, 40, 50], problem=paper(periods=2, **_TERMS), known_periods=1, buffer=1).results
    assert [row.periods[0].ordered_gpus for row in results] == [20, 40, 20, 50]
    assert rows(results, "shortfall") == pytest.approx([30 / 90, 20 / 90, 30 / 90, 20 / 90])


@pytest.mark.thorough
def test_a_surprise_is_met_by_renting_and_the_rest_goes_unserved(surge):
    forecast, buffer, _, foresight = surge
    fields = ("period", "forecast_gpus", "demand_gpus", "ordered_gpus", "rented_gpus", "unserved_gpus")
    assert rows(forecast.periods[:2], *fields) == [
        ("2021-Q1", 50, 50, 60, 20, 30),
        ("2021-Q2", 60, 110, 10, 20, 30),
    ]
    assert buffer.periods[0].ordered_gpus == 80
    assert forecast.shortfall == pytest.approx((30 + 30 + 10) / 260)
    assert foresight.objective < buffer.objective < forecast.objective


@pytest.mark.thorough
def test_the_sum_of_the_periods_is_the_price_of_the_same_decisions_as_one_plan(surge):
    for result in surge:
        labels = ("2027-Q1", "2027-Q2", "2027-Q3")
        pins = [
            {
                "decision": f"DECISION_KIND_{kind}",
                "first_period": label,
                "last_period": label,
                "exactly": count,
            }
            for label, row in zip(labels, result.periods, strict=True)
            for kind, count in (("ORDERS", row.ordered_gpus // 10), ("RENTALS", row.rented_gpus))
        ]
        whole = best(
            paper(
                periods=3,
                workloads=work([50, 110, 100], unserved_cost_per_demand_hour=5),
                pins=pins,
                **_TERMS,
            )
        )
        assert (result.npv_cost, result.penalty) == pytest.approx(
            (whole.summary.npv_cost, whole.summary.penalty), abs=0.2
        )


@pytest.mark.thorough
def test_changing_the_scenario_changes_no_earlier_decision(surge):
    slump = _backtest([10, 18, 31, 40, 50, 5, 0]).results
    signing = ("forecast_gpus", "ordered_gpus", "reserved_gpus", "owned_gpus")
    for one, other in zip(surge[:3], slump[:3], strict=True):
        assert one.periods[0] == other.periods[0]
        assert rows(one.periods[:2], *signing) == rows(other.periods[:2], *signing)
    assert surge[3].periods[0].ordered_gpus > slump[3].periods[0].ordered_gpus


@pytest.mark.thorough
@pytest.mark.parametrize(
    ("demands", "start", "replayed"),
    [
        ([20, 30], "2020-Q1", [30]),
        ([20] * 8, "2020-Q1", [20] * 4),
        ([90, 70, 50, 30, 10, 0, 0, 0], "2020-Q1", [10, 0, 0, 0]),
        ([0] * 5, "2020-Q1", [0, 0]),
        ([0, 0, 0, 10, 1000, 20], "2020-Q1", [10, 1000, 20]),
        ([10, None, 30, 40, None, 90, None, 70], "2020-Q1", [40, 90, 90, 70]),
        (range(12), "2020-01", [7 - 1 / 92, 10]),
    ],
    ids=["short", "flat", "falling", "zero", "launch", "gaps", "monthly"],
)
def test_any_history_is_replayed_and_nothing_beats_foresight(demands, start, replayed):
    backtest = _backtest(demands, start, paper(periods=3, **_TERMS))
    for result in backtest.results:
        assert rows(result.periods, "demand_gpus") == pytest.approx(replayed), result.failure
        assert result.objective >= backtest.results[3].objective - 0.1
    assert any("gaps" in note for note in backtest.notes) == (None in demands)


@pytest.mark.thorough
@pytest.mark.parametrize("seed", range(2))
def test_a_problem_with_any_rules_is_replayed(seed):
    problem = deal_problem(seed, periods=2, richness=0.5) | {"uncertainty": {"scenario_count": 2}}
    demands = [max(problem["workloads"][0]["demand"]) * share for share in (0.5, 0.6, 0.8, 0.8, 1, 0.7, 0.9)]
    start = problem["horizon"]["start"]
    *lived, foresight = _backtest(demands, start, problem, gap=0.05, workload="work-0").results
    assert [row.failure for row in (*lived, foresight)] == [""] * 4
    for result in lived:
        assert result.objective >= foresight.objective - 0.05 * abs(foresight.objective)


def test_a_stopped_backtest_gives_no_totals():
    cancel = threading.Event()
    cancel.set()
    results = _backtest([10] * 6, context=replace(CONTEXT, cancel=cancel)).results
    assert set(rows(results, "failure", "objective")) == {
        ("In 2020-Q4: It was stopped, or its time ran out.", 0)
    }


@pytest.mark.parametrize(
    ("fields", "words"),
    [
        ({"demands": [10]}, "covers 1 period"),
        ({"demands": [10, 20], "known_periods": 2}, "of which 2 must be known"),
        ({"demands": [10, 20], "start": "2020"}, "as short as the problem's"),
        ({"demands": [10, 20], "workload": "wrok"}, "Did you mean 'work'"),
    ],
)
def test_a_bad_history_is_refused(fields, words):
    with pytest.raises(InvalidInputError, match=words):
        _backtest(**fields)


@pytest.mark.parametrize(
    ("labels", "parts"),
    [
        ([f"2021-{month:02}" for month in range(1, 13)], []),
        ([f"2021-{month:02}" for month in range(2, 12)], ["2021-Q1", "2021-Q4"]),
        ([f"2021-{month:02}-28" for month in range(1, 12)], ["2021-Q4"]),
        ([f"2021-{month:02}-15" for month in (2, 5, 8, 11)], []),
        ([str(date(2021, 1, 7) + timedelta(weeks=week)) for week in range(52)], []),
        ([str(date(2021, 1, 1) + timedelta(day)) for day in range(300)], ["2021-Q4"]),
    ],
)
def test_a_part_of_a_period_is_not_taken_for_the_whole(labels, parts):
    history = history_of([DemandRecord(period=label, demand=5) for label in labels], _QUARTERLY, 0)
    assert (history.part_periods, len(history.records["work"])) == (parts, 4 - len(parts))


def test_months_are_weighted_by_their_days():
    demands = {"2021-01": 0, "2021-02": 90, "2021-03": 0, "2021-Q2": 1}
    records = [DemandRecord(period=label, demand=demand) for label, demand in demands.items()]
    assert history_of(records, _QUARTERLY, 1).records == {"work": {-1: 28, 0: 1}}
