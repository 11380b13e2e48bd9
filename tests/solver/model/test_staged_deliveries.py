"""One purchase order with staged deliveries, on cases that can be checked on paper."""

import pytest

from fleetplan import solver
from fleetplan.v1 import RollProblemRequest
from tests.support.deals import deal_problem
from tests.support.exported import exported_optimum
from tests.support.pricing import bare, priced
from tests.support.problems import (
    INFEASIBLE,
    OPTIMAL,
    best,
    booked,
    hall,
    message,
    paper,
    quote,
    rack,
    rows,
    solve,
)
from tests.support.thorough import first

TIERS = [{"from_units": 3, "fraction": 0.2}]


def _growing(**terms):
    """One more rack is needed in each of three quarters. Money is discounted."""
    offer = quote(**{"staged_delivery_months": 6, "deposit_fraction": 0.1} | terms)
    return paper([10, 20, 30], systems=rack(orderable=False), quotes=offer, finance={"discount_rate": 0.1})


def _schedule(plan):
    return rows(plan.orders, "order_period", "delivery_period", "units")


ONE_ORDER = [("2027-Q1", "2027-Q1", 1), ("2027-Q1", "2027-Q2", 1), ("2027-Q1", "2027-Q3", 1)]


def test_a_quote_that_expires_is_signed_once_and_delivered_as_it_is_needed(backend):
    plan = best(_growing(valid_until="2027-Q1", unit_price=[1000, 5000, 5000]), backend)
    assert _schedule(plan) == ONE_ORDER
    assert rows(plan.orders, "staged_months", "unit_price") == [(0, 1000), (3, 1000), (6, 1000)]
    # The deposit on all three is paid on signing, and each balance on its delivery.
    assert booked(plan, "hardware") == {"2027-Q1": 300 + 900, "2027-Q2": 900, "2027-Q3": 900}
    assert plan.periods[0].signed_value == 3000


def test_with_nothing_to_gain_no_deposit_is_paid_early():
    assert rows(best(_growing()).orders, "staged_months") == [0, 0, 0]


def test_the_tier_is_counted_on_the_whole_order_and_on_no_other(backend):
    plan = best(_growing(discounts=TIERS), backend)
    assert (_schedule(plan), rows(plan.orders, "discount")) == (ONE_ORDER, [200] * 3)
    apart = {
        "orders": [
            {"quote": "acme", "site": "hall", "order_period": f"2027-Q{n}", "units": 1} for n in (1, 2, 3)
        ]
    }
    assert rows(priced(_growing(discounts=TIERS), apart).orders, "discount") == [0] * 3
    over_all = _growing(discounts=TIERS, discount_kind="DISCOUNT_KIND_ALL_UNITS")
    assert rows(priced(over_all, apart).orders, "discount") == [200] * 3


def test_a_minimum_order_counts_all_stages_and_an_allocation_each_delivery():
    assert _schedule(best(_growing(min_order_units=3, max_deliveries=1))) == ONE_ORDER
    too_short = _growing(valid_until="2027-Q1", max_deliveries=1, staged_delivery_months=3)
    assert solve(too_short).status == INFEASIBLE


def test_a_typed_order_is_staged_by_its_two_dates_as_far_as_the_quote_allows():
    orders = [
        {"quote": "acme", "site": "hall", "order_period": signed, "delivery_period": due, "units": units}
        for signed, due, units in ONE_ORDER
    ]
    assert rows(priced(_growing(), {"orders": orders}).orders, "staged_months") == [0, 3, 6]
    conflict, *_ = priced(_growing(staged_delivery_months=3), {"orders": orders}).conflicts
    assert "staged_delivery_months of 3" in conflict.description


def test_roll_carries_every_stage_with_its_deposit_and_its_share_of_the_allocation():
    problem = message(_growing(discounts=TIERS, max_deliveries=2))
    rolled = solver.roll_problem(
        RollProblemRequest(problem=problem, plan=best(problem), keep_end=True)
    ).problem
    waiting = [row for row in rolled.signed_orders if row.delivery_period > "2027-Q1"]
    assert rows(waiting, "delivery_period", "unit_price", "paid") == [
        ("2027-Q2", 800, 80),
        ("2027-Q3", 800, 80),
    ]
    assert (list(rolled.quotes[0].max_deliveries), rolled.quotes[0].min_total_units) == ([1, 1], 0)
    assert not best(rolled).orders


@pytest.mark.parametrize(
    ("terms", "field"),
    [
        ({"staged_delivery_months": 2}, "staged_delivery_months"),
        ({"discounts": TIERS, "discount_kind": "DISCOUNT_KIND_INCREMENTAL"}, "discount_kind"),
    ],
)
def test_stages_that_cannot_be_meant_are_refused(terms, field):
    assert rows(solver.validate(message(_growing(**terms))).errors, "field") == [f"problem.quotes[0].{field}"]


def test_a_discount_carries_the_labels_of_its_order():
    sites = [hall(id=name, it_power_kw=kw, labels={"team": name}) for name, kw in (("a", 100), ("b", 200))]
    plan = best(paper(30, systems=rack(orderable=False), quotes=quote(discounts=TIERS), sites=sites))
    discounts = [(line.labels["team"], line.amount) for line in plan.ledger if line.memo == "discount"]
    assert sorted(discounts) == [("a", -200), ("b", -400)]


@pytest.mark.parametrize("seed", first(3, range(60)))
@pytest.mark.thorough
def test_the_search_the_exported_model_and_evaluate_agree(seed):
    problem = deal_problem(seed, periods=3)
    for index, row in enumerate(problem.get("quotes", ())):
        row["staged_delivery_months"] = 12
        if row.get("discount_kind") == "DISCOUNT_KIND_INCREMENTAL" or index % 2:
            row.pop("discount_kind", None)
    plan, optimum = solve(problem), exported_optimum(problem)
    assert plan.status == (INFEASIBLE if optimum is None else OPTIMAL)
    if optimum is not None:
        expected = pytest.approx(optimum, rel=2e-6, abs=0.05)
        assert (plan.summary.objective, priced(problem, bare(plan)).summary.objective) == (expected, expected)
