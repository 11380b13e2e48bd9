"""A plan over scenarios tells the person who signs it one story, in every output."""

import pytest

from fleetplan.report import report_of, text_of, workbook_of
from fleetplan.report.facts import wording
from fleetplan.report.facts.commitments import Commitment, most_gpus
from fleetplan.report.sections import purchase_orders, scenarios
from tests.support.futures import future, over
from tests.support.plans import first_section, opened, records
from tests.support.problems import best, budget, cloud, paper, quote, rack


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


def test_the_screen_says_which_scenario_has_no_room_for_its_reserve():
    problem = paper(finance=budget(1300))
    text = " ".join(text_of(best(over(problem, future("flat", 0.6), future("down", 0.4, 0.5)))).split())
    assert "In the likeliest scenario, the capex budget for 2027-Q1 does not cover its reserve" in text
