"""Each rule of refresh, power and resilience, on a case that can be checked on paper."""

import pytest

from tests.support.problems import (
    REMAINING_LIFE,
    TOY,
    best,
    booked,
    bought,
    by_token,
    chat,
    cloud,
    hall,
    owned,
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

OLD = rack(id="old", orderable=False)
LIQUID = rack(liquid_heat_fraction=1)


def _refresh(demand, **tables):
    """Old racks do a tenth of the work of new ones."""
    workload = work(demand, throughput_per_gpu={"rack": 1, "old": 0.1})
    return paper(
        demand, **{"systems": [rack(), OLD], "workloads": workload, "cloud_offers": cloud()} | tables
    )


def _retrofit(**terms):
    return hall(id="cooled", liquid_cooling=True, build={"cost": 500, "replaces": "hall"} | terms)


@shows("sell_what_leaves")
def test_old_racks_leave_a_full_site_to_make_room_and_are_sold(backend):
    fleet = owned(10, system="old", may_retire=True, resale_value=[10, 20], removal_cost=50)
    plan = best(_refresh([10, 28], existing_fleet=fleet), backend)
    assert rows(plan.retirements, "period", "units", "it_kw") == [("2027-Q2", 2, 200)]
    assert (bought(plan), plan.summary.objective) == (2, 2000 + 2 * (50 - 20))


@shows("retire_what_exists")
def test_a_unit_is_sold_only_once(backend):
    fleet = [owned(1, may_retire=True, resale_value=100), owned(5)]
    assert best(paper([10, 10], existing_fleet=fleet), backend).summary.objective == -100


@shows("sell_what_leaves")
def test_a_unit_is_sold_when_its_time_is_up_and_one_that_stays_saves_a_new_one(backend):
    fleet = [owned(1, resale_value=70, last_period="2027-Q1"), owned(1, resale_value=100, removal_cost=10)]
    finance = {"terminal_value": REMAINING_LIFE, "obsolescence_per_year": 0}
    plan = best(paper([10, 10], existing_fleet=fleet, finance=finance), backend)
    assert (booked(plan, "resale"), booked(plan, "terminal_value")) == ({"2027-Q2": -70}, {"2027-Q3": -1000})


def test_a_retrofit_takes_over_the_old_sites_racks_and_has_room_for_only_the_rest(backend):
    sites, fleet = [hall(), _retrofit(lead_time_months=3)], owned(8, system="old")
    plan = best(_refresh([8, 38], systems=[LIQUID, OLD], sites=sites, existing_fleet=fleet), backend)
    assert rows(plan.placements, "period", "site", "system", "units") == [
        ("2027-Q1", "hall", "old", 8),
        ("2027-Q2", "cooled", "rack", 2),
        ("2027-Q2", "cooled", "old", 8),
    ]
    assert rented(plan) == 10


@shows("place_units")
def test_idle_racks_cost_money_to_run_unless_the_site_is_really_down_for_works(backend):
    sites = [hall(), _retrofit(lead_time_months=3, downtime_months=3)]
    plan = best(
        paper([0, 0], systems=rack(support_cost_per_year=400), sites=sites, existing_fleet=owned(1)), backend
    )
    assert (list(plan.builds), plan.summary.objective) == ([], 200)


def test_the_old_racks_serve_nothing_during_downtime(backend):
    sites = [hall(fixed_cost_per_month=1), _retrofit(lead_time_months=3, downtime_months=3)]
    problem = _refresh([1, 21], systems=[LIQUID, OLD], sites=sites, existing_fleet=owned(1, system="old"))
    plan = best(problem, backend)
    assert rows(plan.periods, "waiting_gpus", "rented_gpus") == [(10, 1), (0, 0)]
    assert booked(plan, "fixed") == {"2027-Q1": 3, "2027-Q2": 3}


@shows("retrofit_once")
def test_a_site_is_retrofitted_in_one_way_only(backend):
    # The old site has no limit that could stand in for the rule.
    sites = [hall(it_power_kw=0), _retrofit(), _retrofit(cost=600) | {"id": "other"}]
    plan = best(paper(200, systems=LIQUID, sites=sites, cloud_offers=cloud()), backend)
    assert (rows(plan.builds, "site", "replaces"), rented(plan)) == ([("cooled", "hall")], 100)


@shows("build_in_order")
def test_the_second_phase_waits_for_the_first_and_that_for_its_earliest_start(backend):
    sites = [
        hall(it_power_kw=0, build={"cost": 300, "earliest_start": "2027-Q2"}),
        hall(id="second", build={"cost": 10, "requires": "hall"}),
    ]
    plan = best(paper([10, 10], sites=sites, cloud_offers=cloud()), backend)
    assert rows(plan.builds, "site", "ready_period") == [("hall", "2027-Q2"), ("second", "2027-Q2")]


@shows("pay_for_builds")
def test_a_build_that_has_started_pays_only_its_later_stages(backend):
    stages = [{"fraction": 0.3, "months": 3}, {"fraction": 0.5, "after": "MILESTONE_EVENT_DELIVERY"}]
    site = hall(build={"cost": 1000, "lead_time_months": 6, "started": "2026-Q4", "payments": stages})
    plan = best(paper([0, 0], sites=site), backend)
    assert (booked(plan, "build"), list(plan.builds)) == ({"2027-Q1": 300, "2027-Q2": 500}, [])


def test_units_for_a_late_site_wait_paid_for_and_idle(backend):
    site = hall(build={"started": "2027-Q1", "delay_months": 3})
    problem = paper([10, 10], sites=site, signed_orders=signed(), cloud_offers=cloud())
    plan = best(problem, backend)
    assert rows(plan.periods, "capex", "waiting_gpus", "owned_gpus") == [(1000, 10, 0), (0, 0, 10)]


@shows("pay_least_rent")
@shows("owe_the_rest_of_the_term")
def test_rent_is_paid_on_the_least_billed_power_to_the_end_of_the_term(backend):
    site = hall(rent_per_kw_month=1, contract={"term_months": 6, "min_billed_kw": 300})
    plan = best(paper(sites=site), backend)
    assert booked(plan, "rent") == {"2027-Q1": 900, "2027-Q2": 900}


@shows("pay_for_leaving")
def test_an_idle_site_is_left_early_if_the_fee_is_less_than_staying_and_else_when_the_term_ends(backend):
    for exit_fee, left, cost in ((500, "2027-Q1", 500), (700, "2027-Q3", 610), (None, "2027-Q3", 610)):
        site = hall(
            fixed_cost_per_month=100, contract={"term_months": 6, "exit_fee": exit_fee, "end_fee": 10}
        )
        plan = best(paper([0] * 4, sites=site), backend)
        assert (rows(plan.exits, "period"), plan.summary.objective) == ([left], cost)


@shows("leave_when_allowed")
def test_a_site_whose_contract_ends_takes_no_rack_that_would_outlive_it(backend):
    site = hall(contract={"term_months": 3, "renews": False})
    plan = best(paper([10, 10], sites=site, cloud_offers=cloud()), backend)
    assert (bought(plan), rows(plan.exits, "period", "early")) == (0, [("2027-Q2", False)])


def test_pods_stay_behind_in_a_site_that_is_left(backend):
    site = hall(contract={"term_months": 3}, fixed_cost_per_month=100)
    pods = {"id": "fabric", "gpus_per_pod": 10, "power_kw": 5, "installed": [{"site": "hall", "pods": 1}]}
    plan = best(paper([0, 0], sites=site, equipment=pods), backend)
    assert (rows(plan.exits, "period"), rows(plan.periods, "it_kw")) == (["2027-Q2"], [5, 0])


@shows("build_for_signed_orders")
def test_a_site_is_built_for_a_signed_order_that_is_delayed_past_the_horizon(backend):
    late = rack(delivery_delay_months=6)
    plan = best(paper(0, systems=late, sites=hall(build={"cost": 70}), signed_orders=signed()), backend)
    assert (rows(plan.builds, "site"), plan.summary.objective) == (["hall"], 1070)


@pytest.mark.parametrize("tax_rate", [0, 0.25])
def test_paying_after_the_horizon_is_no_reason_to_order_what_serves_nothing(backend, tax_rate):
    """The rack comes in 2028, and is paid for in 2029. Money halves in worth each year."""
    later = {"fraction": 1, "after": "MILESTONE_EVENT_DELIVERY", "months": 12}
    problem = paper(
        start="2027",
        systems=rack(unit_price=None, delivery_delay_months=12),
        quotes=quote(payments=[later], order_cost=2),
        workloads=work(unserved_cost_per_demand_hour=0),
        finance={"discount_rate": 1, "terminal_value": REMAINING_LIFE, "tax_rate": tax_rate},
    )
    assert bought(best(problem, backend)) == 0
    forced = best(problem | {"pins": [{"exactly": 1}]}, backend)
    deducted = 1 + sum(200 / 2**year for year in range(1, 6))  # The order's cost, and the depreciation.
    assert forced.summary.objective == pytest.approx(1 + 1000 / 4 - tax_rate * deducted)


def test_an_owned_share_is_of_all_the_traffic_however_cheap_tokens_are(backend):
    free = by_token(price_per_million_input_tokens=0, price_per_million_output_tokens=0)
    workload = chat(40, min_owned_share=0.5, thin_buffer_cost_per_demand_hour=1)
    problem = paper(systems=rack(max_deliveries=1), workloads=workload, models=TOY, serverless_offers=free)
    plan = best(problem, backend)
    assert (bought(plan), rows(plan.coverage, "missing_buffer")) == (1, [pytest.approx(10)])


def _campus(demand, **option):
    """A rack takes 100 kW at the meter, and draws 80."""
    sites = [hall(id=name, campus="park", air_pue=1, electricity_price_per_kwh=0.001) for name in "ab"]
    options = [{"id": "more", "campus": "park", "power_kw": 100} | option] if option else []
    campus = {"id": "park", "grid_kw": 300}
    return paper(demand, sites=sites, campuses=campus, power_options=options, cloud_offers=cloud())


@shows("share_the_grid")
def test_two_sites_share_one_connection_until_an_upgrade_comes(backend):
    plan = best(_campus([40, 40], cost=500, lead_time_months=3), backend)
    assert rows(plan.campus_usage, "capacity_kw", "allocated_kw") == [(300, 300), (400, 400)]
    assert (booked(plan, "power"), rented(plan)) == ({"2027-Q1": 500}, 10)


@shows("supply_energy")
def test_a_dear_generator_supplies_only_what_the_grid_cannot_and_a_cheap_one_all_that_it_can(backend):
    for price, kw in ((0.002, 20), (0.0005, 100)):
        plan = best(_campus(40, electricity_price_per_kwh=price), backend)
        assert sum(rows(plan.power_supplies, "mean_kw")) == pytest.approx(kw)
        assert plan.summary.objective == pytest.approx(4000 + 2190 * ((320 - kw) * 0.001 + kw * price))


def test_a_tenth_of_headroom_keeps_the_tenth_rack_out(backend):
    plan = best(paper(100, sites=hall(power_headroom_fraction=0.1), cloud_offers=cloud()), backend)
    assert (bought(plan), rows(plan.site_usage, "it_kw_free")) == (9, [0])


def _two_grids(demand, **carbon):
    """A rack emits 175.2 tonnes a quarter in the first site. In the second it emits none, and costs 300."""
    sites = [hall(air_pue=1, carbon_kg_per_kwh=1), hall(id="clean", carbon_kg_per_kwh=0, rent_per_kw_month=1)]
    return paper(demand, sites=sites) | {"carbon": carbon}


@shows("pay_for_carbon")
def test_a_price_on_carbon_moves_the_rack_once_it_passes_the_rent(backend):
    plan = best(_two_grids(10, price_per_tonne=1), backend)
    assert (booked(plan, "carbon"), plan.summary.carbon_tonnes) == ({"2027-Q1": 175.2}, 175.2)
    assert rows(best(_two_grids(10, price_per_tonne=2), backend).orders, "site") == ["clean"]


@shows("limit_carbon")
def test_a_quarter_gets_a_quarter_of_the_years_carbon_and_what_is_carried(backend):
    for carried, racks in ((0, 1), (160, 2)):
        plan = best(_two_grids(30, max_tonnes_per_year=800, carried_tonnes=carried), backend)
        assert rows(plan.orders, "site", "units") == [("hall", racks), ("clean", 3 - racks)]


@shows("survive_outages")
def test_surviving_one_of_three_sites_takes_half_as_much_again_and_one_of_two_regions_twice(backend):
    sites = [hall(id="a", region="east"), hall(id="b", region="east"), hall(id="c", region="west")]
    for outage, racks in (("OUTAGE_SITE", 6), ("OUTAGE_REGION", 8)):
        assert bought(best(paper(sites=sites, workloads=work(40, survives_loss_of=outage)), backend)) == racks


@shows("own_a_share")
def test_a_share_is_owned_though_renting_is_cheaper(backend):
    problem = paper(workloads=work(40, min_owned_share=0.5), cloud_offers=cloud(price_per_gpu_hour=0.01))
    plan = best(problem, backend)
    assert (bought(plan), rented(plan)) == (2, 20)


@shows("limit_installs")
def test_a_site_that_installs_two_racks_a_quarter_starts_early_and_counts_signed_ones(backend):
    problem = paper(
        [0, 40],
        sites=hall(max_new_racks=2),
        signed_orders=signed(delivery_period="2027-Q2"),
        systems=rack(unit_price=[1000, 900]),
    )
    assert rows(best(problem, backend).orders, "order_period", "units") == [("2027-Q1", 2), ("2027-Q2", 1)]


def test_a_run_that_has_begun_stays_where_it_is_and_keeps_what_software_has_gained(backend):
    begun = run(10, offer="cloud") | {"software_gain_so_far": 1}
    assert rows(best(paper(workloads=begun, cloud_offers=cloud()), backend).runs, "offer", "gpus") == [
        ("cloud", 5)
    ]
