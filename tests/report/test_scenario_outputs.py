"""A plan over scenarios tells the person who signs it one story, in every output."""

import pytest

from fleetplan.report import report_of, text_of, workbook_of
from fleetplan.report.facts import wording
from fleetplan.report.facts.commitments import Commitment, most_gpus
from fleetplan.report.sections import purchase_orders, scenarios
from tests.support.futures import future, over
from tests.support.plans import first_section, opened, records
from tests.support.problems import best, budget, cloud, hall, paper, quote, rack, rows, work


@pytest.fixture(scope="module")
def plan():
    """A rack takes a quarter to come, so the first is rented. Only growth earns the discount on three."""
    offer = quote(lead_time_months=3, discounts=[{"from_units": 3, "fraction": 0.1}])
    problem = paper(
        [10, 10, 20, 15, 20],
        systems=rack(orderable=False),
        quotes=offer,
        cloud_offers=cloud(),
        finance={"discount_rate": 0.1},
    )
    return best(over(problem, future("flat", 0.4), future("up", 0.6, [1, 1, 1, 1.2, 1.5])))


def test_the_first_page_has_what_is_signed_before_any_news(plan):
    assert "Before any news, order 1 rack of rack in 2027-Q2." in first_section(report_of(plan))


def test_the_headline_has_the_rental_that_every_scenario_needs_now(plan):
    assert wording.decision(plan).endswith("For 2027-Q1 alone, rent 10 GPUs.")
    assert wording.recommendation(plan).endswith("For 2027-Q1 alone, rent 10 GPUs, for $21,900.")
    assert "For 2027-Q1 alone, also rent 10 GPUs, for $21,900." in text_of(plan)


def test_the_purchase_order_to_sign_now_counts_on_no_discount_that_only_one_scenario_earns(plan):
    every, _, payments = purchase_orders.sections(plan, scenarios.likeliest_plan(plan))[0].blocks
    assert [(order.order_period, order.capex) for (order,) in every.records] == [
        ("2027-Q1", 1000),
        ("2027-Q2", 900),
        ("2027-Q4", 900),
    ]
    assert payments.note == "In this scenario, the first orders earn a further $100 of discount."


def test_the_order_book_prices_that_order_as_the_purchase_order_does(plan):
    lines = records(opened(workbook_of(plan))["Order book"])
    *orders, total = (line["Value"] for line in lines if line["Action"] == "Order")
    assert (orders, total) == ([1000, 900, 900], 2800)


@pytest.mark.parametrize(("first_ends", "most"), [("2027-Q1", 20), ("2027-Q2", 30)])
def test_rentals_add_up_only_where_they_overlap(first_ends, most):
    first = Commitment("2027-Q1", "Rent", 0, through=first_ends, gpus=10)
    second = Commitment("2027-Q2", "Rent", 0, through="2027-Q3", gpus=20)
    assert most_gpus([first, second]) == most


@pytest.mark.parametrize(("amount", "more"), [(3500, "."), (3000, ". The chance that a budget lacks some")])
def test_each_output_names_the_scenario_that_has_least_room_for_its_reserve(amount, more):
    """The reserve is 60% of capex, which is $1,000, $2,000 or $3,000."""
    problem = paper([10, 10], finance=budget(amount), policy={"contingency": 0.6})
    futures = future("flat", 0.7), future("up", 0.2, [1, 2]), future("boom", 0.1, [1, 3])
    plan = best(over(problem, *futures))
    expected = (
        "In the scenario boom, the capex budget for 2027-Q1 to 2027-Q2 does not cover its reserve of $1,800: "
        f"it has ${amount - 3000} left{more}"
    )
    assert expected in " ".join(text_of(plan).split())
    assert expected in first_section(report_of(plan))
    assert wording.uncovered_reserve(plan).endswith("is 30%.") == (amount == 3000)


def test_a_warning_of_an_unlikely_scenario_follows_one_of_a_likely_one():
    workload = work([10, 10], unserved_cost_per_demand_hour=1)
    problem = paper([10, 10], workloads=workload, sites=hall(it_power_kw=100))
    plan = best(over(problem, future("slump", 0.9, [1, 0]), future("boom", 0.1, [1, 2])))
    assert rows(plan.warnings, "code") == ["IDLE_CAPACITY", "UNSERVED_DEMAND"]
