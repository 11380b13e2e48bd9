"""Spreads become draws that have the stated percentiles, and a tree that keeps their mean."""

from collections import Counter

import numpy as np
import pytest
from scipy import stats

from fleetplan import solver
from fleetplan.schema.periods import Calendar
from fleetplan.solver.inputs.resolve.inputs import Inputs
from fleetplan.solver.inputs.resolve.scenario_tree import scenario_tree
from fleetplan.solver.inputs.resolve.scenarios import apply_scenario
from fleetplan.solver.inputs.sampling import fresh_scenarios
from fleetplan.solver.inputs.sampling.draws import Stream, draw
from fleetplan.solver.inputs.sampling.strata import stratified
from fleetplan.solver.pipeline.prepare import prepare
from fleetplan.v1 import SampleFuturesRequest
from tests.support.problems import LLAMA_CHAT, cloud, hall, message, paper, rack, resolved, rows, run, work

HISTORY = [50, 60, 66, 85, 90]
WIDE = {"low_factor": 0.5, "high_factor": 2}


def spread(row, demand=100, *, periods=5, tables=None, **uncertainty):
    rows = [row] if isinstance(row, dict) else row
    return paper(demand, periods=periods, **tables or {}) | {
        "uncertainty": {"demand_spreads": rows} | uncertainty
    }


def drawn(problem, count=20_000, stream=Stream.TESTING):
    return draw(resolved(problem), [], count, stream)


def _from_history(ahead):
    steps = np.diff(np.log(HISTORY))
    return np.exp(stats.t.ppf(0.9, 3) * steps.std(ddof=1) * np.sqrt(ahead + ahead**2 / 4))


@pytest.mark.parametrize(
    ("row", "demand", "low", "high"),
    [
        ({"low_demand": [100, 90, 80, 70, 60], "high_demand": [100, 120, 140, 160, 300]}, 100, 60, 300),
        (WIDE, 100, 50, 200),
        ({"low_demand": 0, "high_demand": 150}, 100, 0, 150),
        ({"low_demand": 0, "high_demand": [0, 0, 0, 40, 40]}, 0, 0, 40),
        ({"growth_spread": 0.2}, [100, 110, 125, 140, 160], 140, 180),  # 60% a year, give or take 20.
        ({"history": HISTORY}, 100, 100 / _from_history(5), 100 * _from_history(5)),
    ],
)
def test_a_year_on_the_low_base_and_high_cases_are_p10_p50_and_p90(row, demand, low, high):
    last = drawn(spread(row, demand)).demand[:, 0, -1]
    expected = [low, np.ravel(demand)[-1], high]
    assert np.quantile(last, [0.1, 0.5, 0.9]) == pytest.approx(expected, rel=0.02, abs=1.5)


def test_a_surprise_persists_and_workloads_go_together_as_closely_as_stated():
    two = {"workloads": [work(100), work(100, id="other")]}
    logs = np.log(drawn(spread({"history": HISTORY}, tables=two, demand_correlation=0.4)).demand / 100)
    assert np.corrcoef(logs[:, 0, -1], logs[:, 1, -1])[0, 1] == pytest.approx(0.4, abs=0.02)
    walk = np.log(_from_history(2)) / np.log(_from_history(5))
    assert np.corrcoef(logs[:, 0, 1], logs[:, 0, 4])[0, 1] == pytest.approx(walk, abs=0.02)


def test_a_seed_repeats_its_draws_and_a_test_never_meets_those_of_a_plan():
    problem = spread(WIDE)
    few = drawn(problem, 50).demand
    assert (drawn(spread(WIDE, price_spread=0.1), 80).demand[:50] == few).all()
    for others in drawn(spread(WIDE, seed=1), 50), drawn(problem, 50, Stream.PLANNING):
        assert not np.isin(others.demand, few).any()


@pytest.mark.parametrize("count", [8, 32, 64])
def test_fresh_scenarios_fill_each_eighth_of_the_range_alike_however_early_a_test_stops(count):
    problem = spread(WIDE, periods=1)
    futures = list(fresh_scenarios(resolved(problem), [], 100))
    eighths = np.quantile(drawn(problem, 10_000).demand, np.arange(1, 8) / 8)
    demands = [future.workloads[0].demand[0] for future in futures[:count]]
    assert np.bincount(np.searchsorted(eighths, demands)).tolist() == [count // 8] * 8
    assert rows(fresh_scenarios(resolved(problem), [], count), "workloads") == rows(
        futures[:count], "workloads"
    )


@pytest.mark.parametrize(
    ("problem", "figure"),
    [
        (spread({"growth_spread": 0.3}), lambda draws: draws.demand[:, 0, -1]),
        (spread([], price_spread=0.2), lambda draws: draws.factors["price"][:, -1]),
        (
            spread({"low_factor": 1, "high_factor": 1}, throughput_spread=0.2),
            lambda draws: draws.steady[0].values,
        ),
    ],
)
def test_stratified_draws_have_no_bias_and_less_noise(problem, figure):
    draws = drawn(problem, 75)
    everything = figure(draws)
    means = np.array([figure(stratified(draws, 16, seed)).mean() for seed in range(60)])
    assert abs(means.mean() - everything.mean()) < 3 * means.std() / np.sqrt(60)
    assert means.std() < 0.6 * everything.std() / np.sqrt(16)
    assert sorted(figure(stratified(draws, 75, 0))) == sorted(everything)


def test_a_further_spread_leaves_each_fresh_scenario_its_demand():
    plain, with_prices = (resolved(spread(WIDE, **terms)) for terms in ({}, {"price_spread": 0.3}))
    assert rows(fresh_scenarios(plain, [], 20), "workloads") == rows(
        fresh_scenarios(with_prices, [], 20), "workloads"
    )


@pytest.mark.parametrize("count", [1, 3, 7, 200])
def test_scenarios_keep_each_periods_mean(count):
    problem = spread({"growth_spread": 0.5}, scenario_count=count, price_spread=0.3)
    scenarios = resolved(problem).uncertainty.scenarios
    draws = drawn(problem, 10_000, Stream.PLANNING)
    chances = np.array(rows(scenarios, "probability"))
    demand = np.array([scenario.workloads[0].demand for scenario in scenarios])
    assert (len(set(rows(scenarios, "id"))), chances.sum()) == (count, pytest.approx(1))
    assert chances @ demand == pytest.approx(draws.demand[:, 0].mean(axis=0), rel=1e-5)
    assert chances @ np.array(rows(scenarios, "price_factor")) == pytest.approx(
        draws.factors["price"].mean(axis=0), rel=1e-5
    )


@pytest.mark.parametrize(
    ("count", "reviews", "widths"),
    [(None, ["2027-Q4", "2028-Q3"], [3, 9]), (27, ["2027-Q4", "2028-Q2", "2028-Q4"], [3, 9, 27])],
)
def test_spreads_give_a_tree_that_branches_at_each_review_and_keeps_most_of_the_spread(
    count, reviews, widths
):
    problem = spread({"growth_spread": 0.2}, periods=12, scenario_count=count, price_spread=0.1)
    filled = resolved(problem)
    scenarios = filled.uncertainty.scenarios
    tree = scenario_tree([Inputs(apply_scenario(filled, row)) for row in scenarios], filled.uncertainty)
    starts = Counter(Calendar.of(filled.horizon).label(node.periods[0]) for node in tree[2:])
    assert (filled.uncertainty.review_periods, dict(starts)) == (
        reviews,
        dict(zip(reviews, widths, strict=True)),
    )
    demand = np.array([row.workloads[0].demand for row in scenarios])
    kept = np.sqrt(np.diag(np.cov(demand.T, aweights=rows(scenarios, "probability"), bias=True)))
    assert (kept[1:] > 0.85 * drawn(problem).demand[:, 0, 1:].std(axis=0)).all()


def test_the_tree_branches_at_the_reviews_given_if_it_has_scenarios_enough():
    reviews = ["2027-Q3", "2027-Q4"]
    filled = resolved(spread({"growth_spread": 0.2}, review_periods=reviews, scenario_count=4))
    paths = {row.id: list(row.workloads[0].demand) for row in filled.uncertainty.scenarios}
    assert list(paths) == ["low-low", "low-high", "high-low", "high-high"]
    assert paths["low-low"][:2] == paths["low-high"][:2] != paths["high-low"][:2]
    assert paths["low-low"][2] < paths["low-high"][2]
    for terms, words in (
        ({"scenario_count": 3}, "at least 4 scenarios"),
        ({"review_periods": ["2026-Q4"]}, "before"),
    ):
        (error,) = solver.validate(message(spread(WIDE, **{"review_periods": reviews} | terms))).errors
        assert ("review_periods" in error.field, words in error.description) == (True, True)


def test_a_delay_is_not_given_away_by_the_demand_of_an_earlier_stage():
    tables = {"systems": rack(lead_time_months=18)}
    risk = {"system": "rack", "probability": 0.3, "months": 6}
    filled = resolved(spread({"growth_spread": 0.2}, periods=12, tables=tables, delay_risks=[risk]))
    late = {(row.id.split("-")[0], bool(row.systems)) for row in filled.uncertainty.scenarios}
    assert late == {(first, is_late) for first in ("low", "mid", "high") for is_late in (False, True)}


@pytest.mark.parametrize(
    ("lead_months", "reviews"),
    [(0, ["2027-Q2", "2028-Q1"]), (3, ["2027-Q3", "2028-Q1"]), (6, ["2027-Q4", "2028-Q3"])],
)
def test_a_review_follows_at_once_on_a_rate_that_shows_early(lead_months, reviews):
    tables = {"systems": rack(lead_time_months=lead_months)}
    filled = resolved(spread({"growth_spread": 0.2}, periods=12, tables=tables, throughput_spread=0.3))
    assert filled.uncertainty.review_periods == reviews


def test_branches_that_differ_only_in_a_rate_are_not_named_for_demand():
    filled = resolved(
        spread(
            {"growth_spread": 0.2},
            periods=12,
            tables={"systems": rack(lead_time_months=0)},
            throughput_spread=0.3,
        )
    )
    rates = {row.id.split("-")[0]: row.throughput_factor for row in filled.uncertainty.scenarios}
    assert (list(rates), len(set(rates.values()))) == (["case1", "case2", "case3", "case4"], 4)


def test_each_systems_estimates_err_on_their_own_by_their_bands_and_a_given_rate_never_does():
    given = work(1, throughput_per_gpu={"b200": 1})
    tables = {"systems": [{"id": "h200"}, {"id": "b200"}], "workloads": [LLAMA_CHAT, given]}
    prepared = prepare(message(spread([], tables=tables, estimate_risk=True)), None, solver.get_catalog())
    futures = list(fresh_scenarios(prepared.problem, prepared.estimates, 4000))
    assert rows(futures[0].rates, "workload", "system") == [("chat", "h200"), ("chat", "b200")]
    factors = np.array([rows(future.rates, "throughput_factor") for future in futures])
    bands = [row.error_ratio for row in prepared.estimates if row.workload == "chat"]
    assert np.quantile(factors, 0.95, axis=0) == pytest.approx(bands, rel=0.04)
    assert abs(np.corrcoef(np.log(factors).T)[0, 1]) < 0.05
    scenario = prepared.problem.uncertainty.scenarios[0]
    before, after = prepared.problem.workloads, apply_scenario(prepared.problem, scenario).workloads
    assert after[0].throughput_per_gpu["b200"] / before[0].throughput_per_gpu["b200"] == pytest.approx(
        scenario.rates[1].throughput_factor
    )
    assert after[1].throughput_per_gpu["b200"] == 1


def test_prices_and_delays_keep_their_spread_and_do_not_follow_demand():
    risk = {"system": "rack", "probability": 0.3, "months": 6}
    scenarios = resolved(spread(WIDE, price_spread=0.2, delay_risks=[risk])).uncertainty.scenarios
    chances = rows(scenarios, "probability")
    logs = np.log([(row.workloads[0].demand[-1], row.price_factor[-1]) for row in scenarios])
    (of_demand, both), (_, of_price) = np.cov(logs.T, aweights=chances, bias=True)
    assert abs(both) < 0.2 * np.sqrt(of_demand * of_price)
    assert np.sqrt(of_price) > 0.85 * np.log(1.2 / 0.8) / 2 / stats.norm.ppf(0.9)
    assert {row.price_factor[0] for row in scenarios} == {1}  # Today's price is known.
    late = [row for row in scenarios if row.systems]
    assert sum(rows(late, "probability")) == pytest.approx(0.3, abs=min(chances))
    assert {row.systems[0].delay_months for row in late} == {6}


def test_a_delay_alone_makes_two_scenarios():
    problem = spread([], delay_risks=[{"system": "rack", "probability": 0.25, "months": 3}])
    scenarios = resolved(problem).uncertainty.scenarios
    found = sorted((len(row.systems), round(row.probability, 2)) for row in scenarios)
    assert found == [(0, 0.75), (1, 0.25)]


def test_the_peak_moves_with_demand_and_a_row_that_names_nothing_takes_the_rest():
    tables = {"workloads": [work(100, peak_demand=150), work(10, id="steady"), run(1)]}
    rest = [WIDE, {"workloads": ["steady"], "low_factor": 1, "high_factor": 1}]
    moved, steady = resolved(spread(rest, tables=tables)).uncertainty.scenarios[-1].workloads
    assert moved.demand[0] > 200
    assert moved.peak_demand[0] == pytest.approx(1.5 * moved.demand[0], rel=1e-5)
    assert set(steady.demand) == {10}


def test_saved_scenarios_are_those_of_a_plan_and_stale_ones_get_a_warning():
    problem = spread(WIDE, scenario_count=3)
    answer = solver.sample_futures(SampleFuturesRequest(problem=message(problem)))
    saved = answer.problem
    assert rows(saved.uncertainty.scenarios, "id", "probability") == [
        ("low", 0.25),
        ("mid", 0.5),
        ("high", 0.25),
    ]
    assert answer.demands[2].gpus == saved.uncertainty.scenarios[2].workloads[0].demand
    assert resolved(saved) == resolved(problem)
    assert "SPREADS_UNUSED" not in rows(solver.validate(saved).warnings, "code")
    saved.workloads[0].demand[0] = 200
    assert "SPREADS_UNUSED" in rows(solver.validate(saved).warnings, "code")


@pytest.mark.parametrize(
    ("spreads", "delay", "field", "words"),
    [
        ([{}], None, "demand_spreads[0]", "Give just one of"),
        ([WIDE | {"growth_spread": 0.1}], None, "demand_spreads[0]", "Give just one of"),
        ([{"low_factor": 0.5}], None, "demand_spreads[0].high_factor", "both the low case and the high"),
        ([{"low_demand": 1, "high_demand": 500}], None, "demand_spreads[0].workloads", "for one workload"),
        (
            [{"workloads": ["work"], "low_demand": [1, 1, 101, 1, 1], "high_demand": 500}],
            None,
            "demand_spreads[0].low_demand",
            "In 2027-Q3 it is 101, which is above",
        ),
        (
            [{"workloads": ["work"], "growth_spread": 1}],
            None,
            "demand_spreads[0].growth_spread",
            "less than 1",
        ),
        ([{"history": [1, 2, 3]}], None, "demand_spreads[0].history", "at least 4"),
        ([{"history": [0, 1, 2, 3]}], None, "demand_spreads[0].history", "all above 0"),
        ([WIDE | {"workloads": ["run"]}], None, "demand_spreads[0].workloads", "training run"),
        ([WIDE | {"workloads": ["wrok"]}], None, "demand_spreads[0].workloads[0]", "Did you mean 'work'"),
        ([WIDE, WIDE], None, "demand_spreads[1].workloads", "Row 0 already"),
        ([], {}, "delay_risks[0]", "either a system or a site"),
        ([], {"site": "hall"}, "delay_risks[0].site", "no build"),
        ([], {"system": "gb300"}, "delay_risks[0].system", "not on offer"),
    ],
)
def test_a_bad_spread_is_told_by_its_place(spreads, delay, field, words):
    tables = {"workloads": [work(100), work(id="other"), run(1)], "sites": hall(), "cloud_offers": cloud()}
    risks = [] if delay is None else [delay | {"probability": 0.1, "months": 3}]
    (error,) = solver.validate(message(spread(spreads, tables=tables, delay_risks=risks))).errors
    assert error.field == f"problem.uncertainty.{field}"
    assert words in error.description


def test_drawn_scenarios_keep_the_peak_that_growth_gives():
    problem = paper(periods=2, workloads=work(10, growth_per_year=15))
    spread = {"demand_spreads": [{"low_factor": 0.5, "high_factor": 2}], "scenario_count": 3}
    scenarios = resolved(problem | {"uncertainty": spread}).uncertainty.scenarios
    assert len(scenarios) == 3
    for (row,) in (scenario.workloads for scenario in scenarios):
        assert row.peak_demand == pytest.approx([2 * demand for demand in row.demand], rel=1e-3)


def test_demand_where_none_is_forecast_goes_to_one_part_of_a_workload_that_changes():
    change = {"period": "2027-Q4", "throughput_per_gpu": {"rack": 2}}
    band = {"low_demand": [0, 0, 5, 5], "high_demand": [0, 50, 20, 20]}
    problem = spread(band, periods=4, tables={"workloads": work([0, 0, 10, 10], changes=[change])})
    first_part, second_part = drawn(problem, 100).demand.swapaxes(0, 1)
    assert first_part[:, 1].any()
    assert not second_part[:, :3].any()
    assert not first_part[:, 3].any()


def test_a_peak_stays_where_the_mean_demand_is_nothing():
    problem = spread(
        {"growth_spread": 0.2}, periods=2, tables={"workloads": work([0, 10], peak_demand=[50, 20])}
    )
    for scenario in resolved(problem).uncertainty.scenarios:
        (load,) = scenario.workloads
        assert list(load.peak_demand) == pytest.approx([50, 2 * load.demand[1]], rel=1e-5)
