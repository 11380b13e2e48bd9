"""Rolling a problem forward. The paper cases are those of `tests/problems.py`."""

from functools import partial

import pytest

from fleetplan.solver.inputs.resolve.scenarios import apply_scenario
from fleetplan.v1 import Delivery, InvalidInputError, Overlay, Plan, Trend
from tests.support.by_hall import varied
from tests.support.cycle import assert_rolls_exactly, roll
from tests.support.deals import deal_problem
from tests.support.futures import future, over
from tests.support.generate import tiny
from tests.support.problems import (
    REMAINING_LIFE,
    best,
    budget,
    cloud,
    hall,
    message,
    owned,
    paper,
    quote,
    rack,
    resolved,
    rows,
    run,
    signed,
    solve,
    work,
)
from tests.support.thorough import first


def _rolls_exactly(problem, plan=None):
    """In one go to each period, and a period at a time."""
    plan = plan or best(problem)
    for periods in range(2, plan.horizon.periods):
        assert_rolls_exactly(problem, plan, periods)
    problems = []
    while plan.horizon.periods > 1:
        problem, plan = assert_rolls_exactly(problem, plan, 1)
        problems.append(problem)
    return problems


@pytest.mark.parametrize("seed", first(1, range(28)))
def test_the_rest_of_a_plan_costs_the_same_after_rolling(seed):
    make = (partial(deal_problem, periods=3), tiny, partial(deal_problem, periods=4), varied)[seed % 4]
    for attempt in range(seed, 10_000, 100):
        problem = make(attempt)
        plan = solve(problem, relative_gap=0.2)
        if plan.HasField("summary") and plan.horizon.periods > 1:
            break
    assert _rolls_exactly(problem, plan)
    assert roll(problem, plan).problem.horizon.periods == plan.horizon.periods


def test_a_placed_order_is_signed_with_its_balance_and_the_budget_shrinks():
    terms = rack(lead_time_months=6, deposit_fraction=0.25, order_cost=30)
    problem = paper([0, 0, 20], systems=terms, finance=budget(5000))
    rolled = roll(problem, best(problem)).problem
    fields = ("id", "units", "delivery_period", "unit_price", "paid", "delivery_cost")
    assert rows(rolled.signed_orders, *fields) == [("rack-hall-2027-Q1", 2, "2027-Q3", 1000, 500, 30)]
    assert rows(rolled.finance.budgets, "amount", "last_period") == [(4500, "2027-Q3")]
    assert not rolled.systems[0].HasField("order_multiple")


@pytest.mark.parametrize(
    ("trend", "demand"),
    [(Trend.TREND_LINEAR, [40, 55, 70]), (Trend.TREND_COMPOUND, [40, 80, 160]), (Trend.TREND_FLAT, [40] * 3)],
)
def test_series_shift_and_the_notes_say_how_they_were_extended(trend, demand):
    forecast = work([10, 20, 40], peak_demand=[50, 50, 50])
    problem = paper(periods=3, workloads=forecast, systems=rack(unit_price=[900, 800, 700]))
    answer = roll(problem, to="2027-Q3", trend=trend)
    (workload,) = answer.problem.workloads
    assert (workload.demand, workload.peak_demand) == (demand, [max(50, each) for each in demand])
    assert answer.problem.systems[0].unit_price == [700] * 3
    assert "In 2027-Q4 to 2028-Q1, these keep their last value: systems[rack].unit_price." in answer.notes


@pytest.mark.thorough
def test_a_late_order_is_not_delayed_twice_and_payments_by_the_order_keep_their_date():
    payments = [
        {"fraction": 0.2, "months": 6},
        {"fraction": 0.3, "after": "MILESTONE_EVENT_DELIVERY", "months": 3},
    ]
    problem = paper(
        [0, 0, 0, 10, 10],
        systems=rack(unit_price=None, delivery_delay_months=6),
        sites=hall(max_new_racks=[1, 1, 1, 0, 0]),
        quotes=quote(lead_time_months=3, payments=payments),
        finance={"discount_rate": 0.2, "tax_rate": 0.25, "terminal_value": REMAINING_LIFE},
    )
    orders = [rolled.signed_orders[0] for rolled in _rolls_exactly(problem)]
    assert rows(orders, "delivery_period", "overdue") == [
        ("2027-Q2", False),
        ("2027-Q4", True),
        ("2027-Q4", True),
        ("2027-Q4", False),
    ]
    assert rows(orders[0].due, "period", "amount", "fixed") == [
        ("2027-Q3", 200, True),
        ("2027-Q3", 300, False),
    ]


def test_a_discount_on_all_units_becomes_a_promise_and_what_is_owed_keeps_its_currency():
    tiers = [{"from_units": 3, "fraction": 0.5}]
    problem = paper(
        [10, 30],
        systems=rack(unit_price=None),
        quotes=quote(discounts=tiers, currency_code="EUR"),
        cloud_offers=cloud(term_months=6, price_per_gpu_hour=9, currency_code="EUR"),
        signed_rentals={"id": "old", "offer": "cloud", "gpus": 1},
        finance={"discount_rate": 0.1, "exchange_rates": {"EUR": 1.25}},
    )
    (rolled,) = _rolls_exactly(problem)
    assert rolled.quotes[0].min_total_units == 3
    assert rows(rolled.signed_orders, "unit_price", "currency_code") == [(500, "EUR")]
    assert rows(rolled.signed_rentals, "price_per_gpu_hour", "currency_code") == [(9, "EUR")]


@pytest.mark.thorough
def test_a_quicker_quote_cannot_reuse_the_allocation_that_a_signed_order_took():
    system = rack(lead_time_months=3, max_deliveries=2)
    problem = paper([0, 20, 20], systems=system, quotes=quote(unit_price=5000, lead_time_months=0))
    assert _rolls_exactly(problem)[0].systems[0].max_deliveries == [0, 2]


@pytest.mark.thorough
def test_a_run_keeps_its_place_and_growth_and_software_gains_go_on():
    serving = work(10, growth_per_year=15, software_gain_per_year=0.4641)
    problem = paper(periods=3, sites=[], cloud_offers=cloud(), workloads=[serving, run(30, max_gpus=10)])
    serving, training = _rolls_exactly(problem)[0].workloads
    assert (serving.demand, serving.software_gain_so_far) == ([20], pytest.approx(0.1))
    terms = training.training
    assert (terms.gpu_hours, terms.offer, terms.deadline) == (pytest.approx(20 * 2190), "cloud", "2027-Q3")


@pytest.mark.thorough
def test_replicas_keep_their_size_when_demand_falls_away():
    inference = {"model": "deepseek-r1", "input_tokens": 2000, "output_tokens": 800}
    serving = {"id": "chat", "inference": inference, "demand_unit": "DEMAND_UNIT_REQUESTS_PER_SECOND"}
    problem = paper(
        periods=2,
        systems={"id": "gb200"},
        sites=[],
        cloud_offers=cloud(system="gb200"),
        workloads=serving | {"demand": [5000, 1]},
    )
    (rolled,) = _rolls_exactly(problem)
    assert rolled.workloads[0].replica_sizes == resolved(problem).workloads[0].replica_sizes


@pytest.mark.thorough
def test_a_finished_run_that_was_the_only_workload_leaves_a_valid_problem():
    problem = paper(periods=2, workloads=run(10, deadline="2027-Q1"))
    assert _rolls_exactly(problem)[0].workloads[0].demand == [0]


@pytest.mark.thorough
def test_units_whose_life_has_just_ended_are_still_sold_and_then_removed():
    problem = paper([10, 0, 0], existing_fleet=owned(1, last_period="2027-Q1", resale_value=70))
    assert [len(rolled.existing_fleet) for rolled in _rolls_exactly(problem)] == [1, 0]


@pytest.mark.thorough
def test_a_site_that_was_left_takes_nothing_more():
    problem = paper([0, 0], sites=hall(contract={"term_months": 24, "exit_fee": 5}, fixed_cost_per_month=100))
    (rolled,) = _rolls_exactly(problem)
    rolled.workloads[0].demand[:] = [10]
    assert not solve(rolled).HasField("summary")


def test_carbon_pins_and_minimum_spends_take_what_was_used():
    commitment = {"id": "deal", "offers": ["cloud"], "min_spend": 30_000, "avoidable": True}
    problem = paper(
        [10, 10],
        sites=[],
        cloud_offers=cloud(carbon_kg_per_gpu_hour=1),
        cloud_commitments=commitment,
        pins={"decision": "DECISION_KIND_RENTALS", "at_most": 25},
    ) | {"carbon": {"max_tonnes_per_year": 100}}
    (rolled,) = _rolls_exactly(problem)
    assert rows(rolled.cloud_commitments, "spent", "avoidable") == [(21_900, False)]
    assert (rolled.carbon.carried_tonnes, rolled.pins[0].at_most) == (pytest.approx(25 - 21.9), 15)


_AWAITED = paper([30, 30], signed_orders=signed(units=3, paid=300), finance=budget(9000))


def test_a_short_delivery_leaves_the_rest_overdue_and_gives_its_money_back_to_the_budget():
    came = Delivery(order="po", units=1, delivery_period="2027-Q1")
    rolled = roll(_AWAITED, Plan(), deliveries=[came]).problem
    assert rows(rolled.signed_orders, "units", "delivery_period", "overdue", "paid") == [
        (1, "2027-Q1", False, 0),
        (2, "2027-Q2", True, 200),
    ]
    assert rolled.finance.budgets[0].amount == 9000 - 900


def test_naming_only_the_late_part_of_an_order_leaves_the_rest_as_planned():
    late = Delivery(order="po", units=1, delivery_period="2027-Q3")
    rolled = roll(_AWAITED, Plan(), deliveries=[late]).problem
    assert rows(rolled.signed_orders, "units", "delivery_period") == [(2, "2027-Q1"), (1, "2027-Q3")]


@pytest.mark.thorough
def test_a_new_forecast_goes_on_top_and_a_price_on_change_keeps_the_intended_order():
    sites = [hall(), hall(id="other", rent_per_kw_month=0.1)]
    problem, news = (
        paper([0, 20], sites=sites, finance={"discount_rate": 0.1}),
        "sites[hall].rent_per_kw_month=0.2",
    )
    plan = best(problem)
    for price, site in ((None, "other"), (50, "hall")):
        rolled = roll(problem, plan, keep_end=True, overlays=[Overlay(set=[news])], change_cost_per_gpu=price)
        assert rows(best(rolled.problem).orders, "site") == [site]


@pytest.mark.thorough
def test_a_plan_over_scenarios_rolls_as_the_one_that_came():
    scenarios = [
        {"id": "low", "probability": 0.4, "demand_factor": [1, 1, 0.5]},
        {"id": "high", "probability": 0.6, "demand_factor": [2, 3, 4]},
    ]
    problem = paper([10] * 3, sites=[], cloud_offers=cloud(), finance=budget(1e6, kind="BUDGET_KIND_CASH"))
    problem["uncertainty"] = {"scenarios": scenarios}
    plan = best(problem)
    for name, spent in (("", 21_900), ("high", 43_800)):
        rolled = roll(problem, plan, scenario=name).problem
        assert rolled.finance.budgets[0].amount == 1e6 - spent
        assert rolled.uncertainty.scenarios[1].demand_factor == [3, 4, 4]
    with pytest.raises(InvalidInputError, match="Say which one came"):
        roll(problem, plan, to="2027-Q3")


def test_a_plan_rolls_with_its_own_scenarios_if_the_spreads_now_give_others():
    spreads = {"demand_spreads": [{"growth_spread": 0.3}]}
    problem = paper([10, 20, 30], cloud_offers=cloud())
    plan = best(problem | {"uncertainty": spreads | {"scenario_count": 2}})
    rolled = roll(
        problem | {"uncertainty": spreads | {"review_periods": ["2027-Q2", "2027-Q3"]}},
        plan,
        to="2027-Q3",
        scenario="high",
    ).problem
    assert sum(row.units for row in rolled.signed_orders) == sum(
        row.units for row in plan.scenarios[1].orders if row.order_period < "2027-Q3"
    )
    assert rolled.uncertainty.review_periods == ["2027-Q3"]


def test_no_scenario_need_be_named_while_nothing_has_told_them_apart():
    problem = paper([0, 10, 10, 10], systems=rack(unit_price=[2000, 1000, 3000, 3000]))
    problem = over(problem, future("low", 0.5), future("high", 0.5, [1, 1, 2, 2]))
    plan = best(problem)
    assert sum(row.units for row in roll(problem, plan, to="2027-Q3").problem.signed_orders) == 2
    with pytest.raises(InvalidInputError, match="Say which one came"):
        roll(problem, plan, to="2027-Q4")


@pytest.mark.parametrize(
    ("fields", "words"),
    [
        ({"to": "2027-Q1"}, "to: .*2027-Q2 to 2027-Q3"),
        ({"to": "2027-Q3", "keep_end": True}, "to: .*in 2027-Q2"),
        ({"scenario": "boom"}, "no such scenario"),
        ({"deliveries": [Delivery(order="op", delivery_period="2027-Q2")]}, r"deliveries\[0\]: No order"),
        ({"deliveries": [Delivery(order="po", units=4, delivery_period="2027-Q2")]}, "3 units left"),
        ({"deliveries": [Delivery(order="po", delivery_period="soon")]}, "not a period"),
        ({"overlays": [Overlay(set=["sites[hall].air_pue=0"])]}, r"overlays: .*sites\[hall\].air_pue"),
        ({"plan": message({"horizon": {"start": "2026-Q4"}}, Plan)}, "It starts in 2026-Q4"),
        (
            {
                "plan": Plan(
                    orders=[{"system": "rack", "site": "hall", "order_period": "2027-Q1", "units": 9}]
                )
            },
            "it_power_kw",
        ),
    ],
)
def test_a_bad_request_names_its_field(fields, words):
    with pytest.raises(InvalidInputError, match=words):
        roll(_AWAITED, **{"plan": Plan()} | fields)


def test_the_peak_of_growing_demand_is_the_same_after_a_roll():
    problem = paper(periods=3, sites=[], cloud_offers=cloud(), workloads=work(10, growth_per_year=15))
    rolled = _rolls_exactly(problem)[0]
    assert not rolled.workloads[0].peak_demand
    assert resolved(rolled).workloads[0].peak_demand == pytest.approx([40, 80])


def test_seasonal_demand_goes_on_from_the_same_season():
    problem = paper([10, 30, 10, 10, 12, 36, 12, 12], sites=[], cloud_offers=cloud())
    rolled = roll(problem, best(problem), to="2027-Q3").problem
    assert list(rolled.workloads[0].demand) == [10, 10, 12, 36, 12, 12, 14, 42]


def test_the_seasons_outlast_a_horizon_of_under_a_year():
    forecast = work([10, 30, 10, 20], peak_demand=[20, 30, 10, 20], seasonal=True)
    problem = paper(periods=4, workloads=forecast, finance={"terminal_value": REMAINING_LIFE})
    (workload,) = _rolls_exactly(problem)[-1].workloads
    assert (workload.past_demand, workload.past_peak_demand) == ([10, 30, 10], [20, 30, 10])


@pytest.mark.parametrize(("demand", "past"), [([10, 20], [90, 30]), ([10], [90, 30, 20])])
def test_a_short_seasonal_horizon_goes_on_from_its_past(demand, past):
    problem = paper(periods=len(demand), workloads=work(demand, seasonal=True, past_demand=past))
    (workload,) = roll(problem).problem.workloads
    assert [*workload.past_demand, *workload.demand] == [*past[1:], *demand, 90]


def test_the_seasons_that_came_in_a_scenario_are_not_scaled_again():
    scenarios = [{"id": "low", "probability": 0.5}, {"id": "high", "probability": 0.5, "demand_factor": 2}]
    forecast = work([10, 30, 10, 20], seasonal=True)
    problem = paper(periods=4, workloads=forecast) | {"uncertainty": {"scenarios": scenarios}}
    rolled = resolved(roll(problem, to="2027-Q3", keep_end=True, scenario="high").problem)
    (workload,) = apply_scenario(rolled, rolled.uncertainty.scenarios[1]).workloads
    assert [*workload.past_demand, *workload.demand] == [20, 60, 20, 40]
