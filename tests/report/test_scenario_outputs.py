"""A plan over scenarios tells the person who signs it one story, in every output."""

import pytest

from fleetplan.report import report_of, text_of
from fleetplan.report.facts import wording
from fleetplan.report.sections import purchase_orders, scenarios
from tests.support.futures import future, over
from tests.support.plans import first_section
from tests.support.problems import best, cloud, paper, quote, rack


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
    assert "Also rent 10 GPUs for 2027-Q1 alone, at $21,900." in text_of(plan)


def test_the_purchase_order_to_sign_now_counts_on_no_discount_that_only_one_scenario_earns(plan):
    every, _, payments = purchase_orders.sections(plan, scenarios.likeliest_plan(plan))[0].blocks
    assert [(order.order_period, order.capex) for (order,) in every.records] == [
        ("2027-Q1", 1000),
        ("2027-Q2", 900),
        ("2027-Q4", 900),
    ]
    assert payments.note == "In this scenario, the first orders earn a further $100 of discount."
