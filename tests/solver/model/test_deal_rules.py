"""Each rule of deals, on a case that can be checked on paper. `problems.py` gives the standing figures."""

import pytest

from tests.support.problems import (
    REMAINING_LIFE,
    best,
    booked,
    bought,
    budget,
    cloud,
    hall,
    paper,
    quote,
    rack,
    rented,
    rows,
    run,
    signed,
    work,
)
from tests.support.shows import shows

UNSOLD = rack(orderable=False)
TIER = [{"from_units": 5, "fraction": 0.1}]


def test_the_cheap_quote_is_used_while_it_is_valid_and_the_quick_one_until_it_delivers(backend):
    quotes = [quote(id="quick"), quote(id="cheap", unit_price=800, lead_time_months=3, valid_until="2027-Q1")]
    plan = best(paper([10, 10, 30], systems=UNSOLD, quotes=quotes), backend)
    assert rows(plan.orders, "quote", "order_period", "units") == [
        ("quick", "2027-Q1", 1),
        ("cheap", "2027-Q1", 2),
    ]


def test_a_quote_takes_the_catalogs_price_off_the_table(backend):
    dear = quote(system="h200", unit_price=9e6, lead_time_months=0)
    problem = paper(systems=[{"id": "h200"}], quotes=dear, workloads=work(8, throughput_per_gpu={"h200": 1}))
    assert best(problem, backend).summary.capex == 9e6


@shows("pay_for_units")
def test_milestones_are_paid_after_the_order_and_the_delivery_even_past_the_horizon(backend):
    stages = [
        {"fraction": 0.2, "months": 3},
        {"fraction": 0.3, "months": 1, "after": "MILESTONE_EVENT_DELIVERY"},
    ]
    terms = quote(lead_time_months=6, deposit_fraction=0.1, payments=stages)
    plan = best(paper([0, 0, 10], systems=UNSOLD, quotes=terms), backend)
    assert booked(plan, "hardware") == {"2027-Q1": 100, "2027-Q2": 200, "2027-Q3": 400, "2027-Q4": 300}
    assert (plan.summary.capex, plan.summary.commitments_past_horizon) == (700, 300)


@shows("limit_quote_deliveries")
def test_a_quotes_allocation_holds_for_all_sites_together(backend):
    problem = paper(30, quotes=quote(unit_price=900, max_deliveries=2), sites=[hall(), hall(id="annex")])
    assert best(problem, backend).summary.objective == 2 * 900 + 1000


@shows("limit_deliveries")
def test_a_systems_allocation_holds_for_all_quotes_together(backend):
    problem = paper(
        30,
        systems=rack(max_deliveries=2),
        quotes=quote(unit_price=900, max_deliveries=1),
        cloud_offers=cloud(),
    )
    assert best(problem, backend).summary.objective == 900 + 1000 + 21_900


@shows("order_the_minimum")
def test_a_minimum_order_is_taken_only_if_it_is_cheaper_with_the_racks_that_are_not_needed(backend):
    for price, cost in ((600, 3 * 600), (700, 2 * 1000)):
        plan = best(paper(20, quotes=quote(unit_price=price, min_order_units=3)), backend)
        assert plan.summary.objective == cost


@shows("keep_volume_promises")
def test_a_promised_volume_is_ordered_less_what_is_signed(backend):
    problem = paper(quotes=quote(min_total_units=4), signed_orders=signed(quote="acme", paid=1000))
    assert rows(best(problem, backend).orders, "quote", "units") == [("acme", 3)]


@shows("take_volume_discounts")
def test_six_racks_in_two_orders_get_a_tier_that_starts_at_five(backend):
    for kind, capex in (("ALL_UNITS", [2700, 2700]), ("INCREMENTAL", [3000, 2800])):
        terms = quote(discounts=TIER, discount_kind=f"DISCOUNT_KIND_{kind}", max_deliveries=3)
        plan = best(paper([30, 60], systems=UNSOLD, quotes=terms), backend)
        assert (rows(plan.orders, "capex"), plan.summary.objective) == (capex, pytest.approx(sum(capex)))


def test_one_rack_more_is_bought_to_reach_a_tier_that_pays_for_it(backend):
    terms = quote(discounts=[{"from_units": 5, "fraction": 0.25}])
    plan = best(paper(40, systems=UNSOLD, quotes=terms), backend)
    assert rows(plan.orders, "units", "capex", "discount") == [(5, 3750, 1250)]


@shows("limit_vendor_shares")
def test_the_cheap_vendor_gets_three_racks_of_five_at_a_cap_of_sixty_percent(backend):
    problem = paper(50, quotes=quote(unit_price=900), vendors={"id": "acme", "max_share": 0.6})
    assert best(problem, backend).summary.objective == 3 * 900 + 2 * 1000


@shows("pay_for_leases")
def test_the_base_is_bought_the_half_year_is_leased_and_the_last_gpu_is_rented(backend):
    # A rack is 30,000 to buy, 24,000 to lease for two quarters, and 43,800 to rent for them.
    lease = quote(unit_price=None, lease_price_per_month=4000, lease_term_months=6)
    problem = paper([21, 20, 10, 10], systems=rack(unit_price=30_000), quotes=lease, cloud_offers=cloud())
    plan = best(problem, backend)
    assert rows(plan.orders, "quote", "capex", "lease_cost") == [("", 30_000, 0), ("acme", 0, 24_000)]
    assert booked(plan, "lease") == {"2027-Q1": 12_000, "2027-Q2": 12_000}
    assert rented(plan) == 1


def test_a_system_on_the_roadmap_is_neither_delivered_nor_rented_before_its_date(backend):
    old = rack(id="old", orderable=False)
    problem = paper(
        systems=[rack(available_from="2027-Q2"), old],
        workloads=work([10, 10], throughput_per_gpu={"rack": 1, "old": 1}),
        cloud_offers=[cloud(price_per_gpu_hour=0.5), cloud(id="dear", system="old")],
        periods=2,
    )
    plan = best(problem, backend)
    assert (rows(plan.rentals, "offer"), rows(plan.orders, "delivery_period")) == (["dear"], ["2027-Q2"])


def test_a_late_delivery_is_paid_for_and_serves_when_it_comes(backend):
    plan = best(paper([10, 10], systems=rack(delivery_delay_months=1), cloud_offers=cloud()), backend)
    assert rows(plan.orders, "order_period", "delivery_period") == [("2027-Q1", "2027-Q2")]
    assert (booked(plan, "hardware"), rented(plan)) == ({"2027-Q2": 1000}, 10)


@shows("pay_freight_and_duty")
def test_freight_and_duty_send_the_order_to_the_site_where_they_are_least(backend):
    sites = [hall(duty_fraction=0.2), hall(id="far", freight_per_unit={"rack": 100}, duty_fraction=0.05)]
    plan = best(paper(sites=sites), backend)
    assert (rows(plan.orders, "site"), booked(plan, "order")) == (["far"], {"2027-Q1": 150})


def test_software_is_paid_by_the_gpu(backend):
    assert booked(best(paper(systems=rack(software_cost_per_gpu_year=40)), backend), "software") == {
        "2027-Q1": 100
    }


@shows("pay_for_signed_orders")
def test_a_signed_order_pays_only_what_is_still_due(backend):
    order = signed(
        delivery_period="2027-Q2", paid=300, due=[{"period": "2027-Q1", "amount": 200}], delivery_cost=50
    )
    plan = best(paper([0, 10], signed_orders=order), backend)
    assert (bought(plan), booked(plan, "order")) == (0, {"2027-Q2": 50})
    assert booked(plan, "hardware") == {"2027-Q1": 200, "2027-Q2": 500}


def test_an_order_that_arrived_last_year_keeps_the_value_of_the_life_that_it_has_left(backend):
    finance = {"terminal_value": REMAINING_LIFE, "obsolescence_per_year": 0}
    plan = best(paper(start="2027", signed_orders=signed(delivery_period="2026"), finance=finance), backend)
    summary = plan.summary  # Four of its five years are left at the start, and three at the end.
    assert (summary.opening_value, summary.terminal_value, summary.npv_cost) == (800, 600, 200)


@shows("pay_for_order_changes")
def test_an_order_is_deferred_until_it_is_needed_and_one_that_never_is_is_cancelled(backend):
    orders = [
        signed(max_deferral_months=6, deferral_fee_per_month=10),
        signed(id="spare", paid=100, cancellation_fee=500),
    ]
    system = rack(unit_price=5000, support_cost_per_year=400)
    plan = best(paper([0, 10, 10], systems=system, signed_orders=orders[:1]), backend)
    assert rows(plan.order_changes, "deferral_months", "delivery_period", "fee") == [(3, "2027-Q2", 30)]
    assert plan.summary.objective == 30 + 1000 + 200
    plan = best(paper(0, signed_orders=orders[1:]), backend)
    assert (rows(plan.order_changes, "cancelled"), plan.summary.objective) == ([True], 500)


def test_a_cancelled_order_of_any_size_passes_the_audit():
    vast = signed(unit_price=1e15, units=8, delivery_period="2027-Q2", cancellation_fee=500.37)
    plan = best(paper([0, 0], signed_orders=vast, finance={"discount_rate": 0.1}))
    assert rows(plan.order_changes, "cancelled", "fee") == [(True, 500.37)]


@shows("pay_for_rentals")
def test_a_prepayment_is_paid_at_the_start_and_lowers_each_bill(backend):
    offer = cloud(term_months=6, prepaid_fraction=0.5)
    plan = best(paper([1, 1], sites=[], cloud_offers=offer), backend)
    assert booked(plan, "rental") == {"2027-Q1": 2190 + 1095, "2027-Q2": 1095}


def test_virtualization_costs_a_fifth_of_the_throughput_of_loose_gpus_replicas_and_runs(backend):
    offer = cloud(throughput_loss_fraction=0.2)
    for workload, gpus in ((work(8), 10), (work(8, gpus_per_replica={"rack": 4}), 12), (run(8), 10)):
        assert rented(best(paper(sites=[], cloud_offers=offer, workloads=workload), backend)) == gpus


@shows("pay_for_signed_rentals")
def test_a_running_contract_serves_and_is_billed_until_it_ends(backend):
    running = {"id": "old", "offer": "cloud", "gpus": 6, "start_period": "2026-Q2", "last_period": "2027-Q1"}
    problem = paper(
        [10, 10], sites=[], cloud_offers=cloud(), signed_rentals=running | {"price_per_gpu_hour": 2}
    )
    plan = best(problem, backend)
    assert rows(plan.rentals, "gpus") == [4, 10]
    assert booked(plan, "rental") == {"2027-Q1": 16 * 2190, "2027-Q2": 10 * 2190}


@shows("pay_minimum_spends")
def test_a_minimum_spend_is_used_up_before_anything_is_bought(backend):
    promise = {"id": "edp", "offers": ["cloud"], "min_spend": 30_000, "spent": 5000}
    plan = best(paper(cloud_offers=cloud(), cloud_commitments=promise), backend)
    assert (bought(plan), plan.summary.objective) == (0, pytest.approx(25_000))


@shows("pay_minimum_spends")
def test_a_discount_that_comes_with_a_commitment_is_taken_only_by_a_large_enough_buyer(backend):
    offers = [cloud(), cloud(id="committed", price_per_gpu_hour=0.5)]
    promise = {"id": "edp", "offers": ["committed"], "min_spend": 15_000, "avoidable": True}
    for gpus, cost in ((5, 5 * 2190), (10, 15_000)):
        plan = best(paper(gpus, sites=[], cloud_offers=offers, cloud_commitments=promise), backend)
        assert plan.summary.objective == pytest.approx(cost)


@shows("equip_units")
@shows("pay_for_pods")
def test_five_racks_need_two_pods_of_four_which_take_power_and_racks(backend):
    fabric = {"id": "fabric", "gpus_per_pod": 40, "cost": 300, "power_kw": 20, "rack_positions": 1}
    plan = best(paper(50, equipment=fabric), backend)
    assert rows(plan.equipment_orders, "pods", "capex") == [(2, 600)]
    assert (rows(plan.site_usage, "it_kw", "racks"), plan.summary.capex) == ([(540, 7)], 5600)


def test_the_fifth_rack_is_rented_where_its_pod_would_not_fit(backend):
    fabric = {
        "id": "fabric",
        "gpus_per_pod": 40,
        "cost": 1,
        "power_kw": 20,
        "installed": [{"site": "hall", "pods": 1}],
    }
    plan = best(paper(50, equipment=fabric, sites=hall(it_power_kw=530), cloud_offers=cloud()), backend)
    assert (bought(plan), rented(plan), list(plan.equipment_orders)) == (4, 10, [])


@shows("limit_budgets")
def test_an_opex_budget_leaves_capex_alone(backend):
    # Renting the one GPU would cost 2,190, and a rack costs 30,000.
    finance = budget(2000, kind="BUDGET_KIND_OPEX")
    plan = best(paper(1, systems=rack(unit_price=30_000), cloud_offers=cloud(), finance=finance), backend)
    assert (bought(plan), rows(plan.budgets, "spent")) == (1, [0])


@shows("limit_budgets")
def test_a_signing_budget_counts_a_rentals_whole_term_when_it_starts(backend):
    offers = [cloud(), cloud(id="yearly", price_per_gpu_hour=0.5, term_months=12)]
    finance = budget(4000, kind="BUDGET_KIND_SIGNED", last_period="2027-Q1")
    plan = best(paper([1] * 4, sites=[], cloud_offers=offers, finance=finance), backend)
    assert rows(plan.rentals, "offer") == ["cloud", "yearly"]
    assert rows(plan.periods, "signed_value") == [2190, 4380, 0, 0]


def test_labels_reach_orders_and_the_ledger_and_the_more_specific_row_wins(backend):
    terms = quote(unit_price=900, labels={"po": "4711", "account": "gpus"})
    site = hall(labels={"centre": "ml", "account": "halls"}, fixed_cost_per_month=1)
    plan = best(paper(quotes=terms, sites=site), backend)
    assert dict(plan.orders[0].labels) == {"po": "4711", "centre": "ml", "account": "gpus"}
    assert [line.labels["account"] for line in plan.ledger] == ["gpus", "halls"]


@shows("deduct_tax")
def test_tax_is_saved_on_expenses_and_on_depreciation_which_may_be_quicker_than_wear(backend):
    # 1,000 over 18 months is 667 and then 333. With 100 of support a year, a quarter of each is saved.
    system = rack(depreciation_months=18, support_cost_per_year=100)
    plan = best(paper([10, 10], start="2027", systems=system, finance={"tax_rate": 0.25}), backend)
    assert booked(plan, "tax") == {"2027": -191.67, "2028": -108.33}


@shows("deduct_tax")
def test_depreciation_is_deducted_past_the_horizon(backend):
    finance = {"tax_rate": 0.25, "terminal_value": REMAINING_LIFE, "obsolescence_per_year": 0}
    plan = best(paper(start="2027", systems=rack(depreciation_months=24), finance=finance), backend)
    assert booked(plan, "tax") == {"2027": -125, "2028": -125}


@shows("keep_pins")
def test_pins_force_and_forbid_and_the_plan_fills_in_the_rest(backend):
    pins = [
        {"site": "hall", "exactly": 0},
        {"decision": "DECISION_KIND_RENTALS", "at_least": 15},
        {"decision": "DECISION_KIND_BUILDS", "site": "idle", "exactly": 1},
    ]
    sites = [hall(), hall(id="annex"), hall(id="idle", it_power_kw=1, build={"cost": 7})]
    plan = best(paper(20, sites=sites, cloud_offers=cloud(), pins=pins), backend)
    assert (rows(plan.orders, "site", "units"), rented(plan)) == ([("annex", 1)], 15)
    assert rows(plan.builds, "site") == ["idle"]


@shows("price_changes_of_mind")
def test_an_intended_order_stays_unless_changing_it_saves_more_than_its_price(backend):
    order = {"system": "rack", "site": "hall", "order_period": "2027-Q1", "units": 1}
    for price, chosen, penalty in ((6, "", 0), (4, "acme", 80)):
        intentions = {"change_cost_per_gpu": price, "orders": [order]}
        plan = best(paper(quotes=quote(unit_price=900)) | {"intentions": intentions}, backend)
        assert (rows(plan.orders, "quote"), plan.summary.penalty) == ([chosen], penalty)
