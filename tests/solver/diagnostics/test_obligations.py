"""A plan says what it binds the buyer to, and what it buys only to keep a term."""

import pytest

from fleetplan import solver
from fleetplan.report.facts import wording
from fleetplan.report.sections import deals
from tests.support.futures import future, over
from tests.support.problems import best, cloud, message, owned, paper, quote, rack, rows, signed, work

QUOTED = rack(unit_price=None)


def tier(units, fraction):
    return [{"from_units": units, "fraction": fraction}]


def committed(least, **terms):
    commitment = {"id": "deal", "offers": ["cloud"], "min_spend": least} | terms
    return {"cloud_offers": cloud(), "cloud_commitments": commitment}


def rising(**terms):
    """One rack now and one in the next quarter, when it is cheaper."""
    return paper([10, 20], systems=QUOTED, quotes=quote(unit_price=[1000, 900], **terms))


def capped(share):
    return paper(
        systems=QUOTED,
        quotes=quote(),
        signed_orders=signed(units=2, vendor="north"),
        vendors={"id": "north", "max_share": share},
    )


_TOLD = {
    "The 10% discount under acme is a promise to order 1 more rack after 2027-Q1, 2 in all. Without them, "
    "the first order costs $100 more.": rising(discounts=tier(2, 0.1)),
    "The plan orders 1 x rack that no demand needs, for $400 under acme, to get 60% off.": paper(
        systems=QUOTED, quotes=quote(discounts=tier(2, 0.6))
    ),
    "The plan orders 2 x rack that no demand needs, for $2,000 under acme, to keep the promise of 3 units.": (
        paper(systems=QUOTED, quotes=quote(min_total_units=3))
    ),
    "The plan orders 3 x rack that no demand needs, for $3,000 under acme, "
    "to reach the minimum order of 4.": paper(systems=QUOTED, quotes=quote(min_order_units=4)),
    "The plan orders 1 x rack that no demand needs, for $1,000 under acme, to keep north within its share.": (
        capped(0.7)
    ),
    "$8,100 of deal's minimum spend buys nothing, and is due in 2027-Q1.": paper(
        sites=[], **committed(30_000)
    ),
    "Renting from cloud commits you to deal: $20,000 by 2027-Q1.": paper(
        sites=[], **committed(20_000, avoidable=True)
    ),
}
_UNTOLD = {
    "the first order earns the tier": rising(discounts=tier(1, 0.1)),
    "each unit earns its own": rising(discounts=tier(2, 0.1), discount_kind="DISCOUNT_KIND_INCREMENTAL"),
    "demand needs the minimum": paper(40, systems=QUOTED, quotes=quote(min_order_units=4)),
    "spares are needed": paper(
        35, systems=QUOTED, quotes=quote(min_order_units=4), policy={"spare_fraction": 0.1}
    ),
    "the commitment is avoided": paper(**committed(20_000, avoidable=True)),
    "the minimum is spent": paper(sites=[], **committed(20_000)),
}


def obligations(plan):
    codes = ("VOLUME_PROMISE", "MINIMUM_SPEND", "ORDERED_FOR_TERMS")
    return [row.description for row in plan.warnings if row.code in codes]


@pytest.mark.parametrize("words", _TOLD, ids=range(len(_TOLD)))
def test_an_obligation_is_the_first_caution(words):
    plan = best(_TOLD[words])
    assert obligations(plan) == wording.cautions(plan)[:1] == [words]


@pytest.mark.parametrize("case", _UNTOLD)
def test_there_is_no_warning_where(case):
    assert obligations(best(_UNTOLD[case])) == []


def test_what_was_signed_before_is_listed_with_what_is_still_to_pay():
    orders = [
        signed(paid=300),
        signed(id="spare", cancellation_fee=50),
        signed(id="old", delivery_period="2026-Q1"),
    ]
    rental = {"id": "running", "offer": "cloud", "gpus": 2}
    plan = best(paper(22, signed_orders=orders, cloud_offers=cloud(), signed_rentals=rental, systems=QUOTED))
    assert [(row[0], *row[-2:]) for row in deals.already_signed(plan).rows] == [
        ("po", "Kept", 700),
        ("spare", "Cancelled", 50),
        ("running", "Kept", 2 * 2190),
    ]


@pytest.mark.parametrize(
    ("tables", "words"),
    [
        (
            {
                "quotes": quote(
                    system="h200", unit_price=None, lease_price_per_month=900, lease_term_months=36
                )
            },
            "one whole unit",
        ),
        ({"signed_orders": signed(system="h200", units=8, unit_price=2_000_000)}, "price of all 8"),
        ({"existing_fleet": owned(20, system="h200", resale_value=1_500_000)}, "value of all 20"),
    ],
)
def test_a_figure_for_a_gpu_or_for_all_units_is_queried(tables, words):
    problem = paper(systems={"id": "h200"}, workloads=work(throughput_per_gpu={"h200": 1}), **tables)
    (warning,) = (row for row in solver.validate(message(problem)).warnings if row.code == "UNUSUAL_RATE")
    assert words in warning.description


def test_a_cost_below_zero_is_not_taken_for_a_penalty():
    plan = best(paper(existing_fleet=owned(2, may_retire=True, resale_value=500)))
    assert (plan.summary.npv_cost, rows(plan.warnings, "code")) == (-500, [])


def test_commitments_count_on_no_discount_that_a_scenario_misses_and_so_promise_nothing():
    plan = best(over(rising(discounts=tier(3, 0.1)), future("more", 0.5, [1, 1.5]), future("flat", 0.5)))
    assert [row.orders[0].capex for row in plan.scenarios] == [900, 1000]
    assert (rows(plan.orders, "capex"), obligations(plan)) == ([1000], [])


def test_commitments_get_the_discount_that_every_scenario_earns_and_say_what_it_takes():
    problem = rising(discounts=tier(2, 0.1) + tier(3, 0.2), deposit_fraction=0.5)
    plan = best(over(problem, future("more", 0.5, [1, 1.5]), future("flat", 0.5)))
    assert [row.orders[0].capex for row in plan.scenarios] == [800, 900]
    assert rows(plan.orders, "discount", "capex", "deposit") == [(100, 900, 450)]
    assert obligations(plan) == [
        "The 10% discount under acme is a promise to order 1 more rack after 2027-Q1, 2 in all. "
        "Without them, the first order costs $100 more."
    ]
