"""Each planning rule, on a case that can be checked on paper. `problems.py` gives the standing figures."""

import pytest

from tests.support.exported import exported_optimum
from tests.support.problems import (
    CASH,
    REMAINING_LIFE,
    best,
    booked,
    bought,
    budget,
    cloud,
    hall,
    owned,
    paper,
    rack,
    rented,
    rows,
    work,
)
from tests.support.shows import shows


@shows("pay_for_units")
def test_the_deposit_is_paid_on_order_and_the_rest_on_delivery_at_the_price_of_the_order(backend):
    # Two racks at 2027's 1,000: 600 now, and 1,400 a year on, which at 25% is worth 1,120.
    system = rack(unit_price=[1000, 1], deposit_fraction=0.3, lead_time_months=1)
    plan = best(paper([0, 15], start="2027", systems=system, finance={"discount_rate": 0.25}), backend)
    assert rows(plan.orders, "order_period", "delivery_period", "units") == [("2027", "2028", 2)]
    assert booked(plan, "hardware") == {"2027": 600, "2028": 1400}
    assert plan.summary.objective == pytest.approx(1720)


@shows("pay_for_units")
def test_life_left_at_the_end_is_worth_less_where_prices_fall(backend):
    # Four payments that fall by 20% a year repay 1,000. The first, 338.75, is used up, and three are saved.
    finance = {"terminal_value": REMAINING_LIFE, "obsolescence_per_year": 0.2}
    plan = best(paper(start="2027", systems=rack(service_life_months=48), finance=finance), backend)
    assert booked(plan, "terminal_value") == {"2028": -661.25}
    assert plan.summary.objective == pytest.approx(1000 / (1 + 0.8 + 0.8**2 + 0.8**3))


def test_a_life_of_eight_months_is_two_quarters(backend):
    system = rack(service_life_months=8, unit_price=[1000, 1001, 900])
    plan = best(paper([10, 10, 10], systems=system), backend)
    assert rows(plan.orders, "delivery_period", "units") == [("2027-Q1", 1), ("2027-Q3", 1)]


def test_a_lead_time_of_four_months_is_bridged_by_renting_for_two_quarters(backend):
    plan = best(paper([10, 10, 10], systems=rack(lead_time_months=4), cloud_offers=cloud()), backend)
    assert rows(plan.periods, "owned_gpus", "rented_gpus") == [(0, 10), (0, 10), (10, 0)]


def test_orders_come_in_multiples(backend):
    # 35 GPUs are four racks, and the next multiple of three is six.
    assert bought(best(paper(35, systems=rack(order_multiple=3)), backend)) == 6


@pytest.mark.parametrize("terms", [{"orderable": False}, {"unit_price": None}])
def test_what_is_not_for_sale_is_rented(backend, terms):
    plan = best(paper(systems=rack(**terms), cloud_offers=cloud()), backend)
    assert (bought(plan), rented(plan)) == (0, 10)


@shows("pay_order_costs")
def test_an_order_cost_merges_two_deliveries_into_one(backend):
    # Together: 2,000 + 300. Apart, the second rack is 100 cheaper, and freight is 300 dearer.
    plan = best(paper([10, 20], systems=rack(unit_price=[1000, 900], order_cost=300)), backend)
    assert rows(plan.orders, "delivery_period", "units") == [("2027-Q1", 2)]
    assert (plan.summary.capex, plan.summary.opex) == (2000, 300)


@shows("limit_deliveries")
def test_a_vendors_allocation_covers_all_sites_and_forces_an_early_order(backend):
    # Three racks are needed in Q2, when they are cheaper, but only two can come then: 1,000 + 2 * 900.
    system = rack(unit_price=[1000, 900], max_deliveries=2)
    plan = best(paper([0, 30], systems=system, sites=[hall(), hall(id="annex")]), backend)
    assert rows(plan.periods, "owned_gpus") == [10, 30]
    assert plan.summary.objective == pytest.approx(2800)


@shows("keep_built_sites_open")
def test_a_built_site_stays_open_after_its_racks_retire(backend):
    # The build, one rack, and two quarters at 300: 500 + 1,000 + 600.
    site = hall(build={"cost": 500}, fixed_cost_per_month=100)
    plan = best(paper([10, 0], systems=rack(service_life_months=3), sites=site), backend)
    assert booked(plan, "fixed") == {"2027-Q1": 300, "2027-Q2": 300}
    assert plan.summary.objective == pytest.approx(2100)


@shows("deliver_to_open_sites")
def test_one_rack_in_a_vast_candidate_pays_for_the_whole_build_even_in_fractions(backend):
    # 5,000 + 1,000. By power alone, the relaxation would pay for a ten-thousandth of the site.
    problem = paper(sites=hall(it_power_kw=1e6, build={"cost": 5000}))
    assert best(problem, backend).summary.objective == pytest.approx(6000)
    assert exported_optimum(problem, relaxed=True) == pytest.approx(6000)


@shows("pay_for_builds")
def test_a_build_is_paid_when_it_starts_and_saves_building_later(backend):
    # It opens in 2028, and 9 of its 10 years are left. The rack's one year is used up.
    site = hall(build={"cost": 5000, "lead_time_months": 12, "service_life_months": 120})
    finance = {
        "terminal_value": REMAINING_LIFE,
    }
    system = rack(service_life_months=12)
    plan = best(paper([0, 10], start="2027", systems=system, sites=site, finance=finance), backend)
    assert rows(plan.builds, "start_period", "ready_period") == [("2027", "2028")]
    assert (booked(plan, "build"), booked(plan, "terminal_value")) == ({"2027": 5000}, {"2029": -4500})


@shows("pay_for_builds")
def test_a_build_dearer_than_renting_is_left_alone(backend):
    # Renting is 21,900. Building is 21,000 + 1,000.
    plan = best(paper(sites=hall(build={"cost": 21000}), cloud_offers=cloud()), backend)
    assert (len(plan.builds), len(plan.site_usage), rented(plan)) == (0, 0, 10)


@shows("limit_power_and_cooling")
def test_a_300_kw_site_takes_two_racks_and_the_rest_is_rented(backend):
    # Two racks of 120 kW fit, and three do not: 2,000 + 20 * 2,190.
    problem = paper([20, 40], systems=rack(power_kw=120), sites=hall(it_power_kw=300), cloud_offers=cloud())
    plan = best(problem, backend)
    assert (bought(plan), rented(plan), plan.summary.objective) == (2, 20, pytest.approx(45800))


@shows("limit_power_and_cooling")
def test_facility_power_and_each_kind_of_cooling_limit_a_site(backend):
    # A rack gives 80 kW to liquid and 20 to air, and draws 80 * 1.15 + 20 * 1.45 = 121 kW.
    for limit, racks in [
        ({"facility_power_kw": 363}, 3),
        ({"air_cooling_kw": 59}, 2),
        ({"liquid_cooling_kw": 159}, 1),
    ]:
        site = hall(liquid_cooling=True, **limit)
        problem = paper([50, 50], systems=rack(liquid_heat_fraction=0.8), sites=site, cloud_offers=cloud())
        assert bought(best(problem, backend)) == racks


@shows("limit_power_and_cooling")
def test_existing_units_take_power_until_they_retire(backend):
    existing = owned(2, last_period="2027-Q1")
    problem = paper([40, 40], sites=hall(it_power_kw=300), existing_fleet=existing, cloud_offers=cloud())
    assert rows(best(problem, backend).orders, "delivery_period", "units") == [("2027-Q1", 1), ("2027-Q2", 2)]


@shows("limit_rack_positions")
def test_two_systems_share_no_rack(backend):
    # One old server takes one of the two positions, so only four new ones fit, and not seven.
    systems = [rack(max_units_per_rack=4), rack(id="old", max_units_per_rack=4, orderable=False)]
    problem = paper(
        [70, 70],
        systems=systems,
        sites=hall(rack_positions=2),
        existing_fleet=owned(1, system="old"),
        cloud_offers=cloud(),
    )
    assert set(rows(best(problem, backend).placements, "system", "units", "racks")) == {
        ("old", 1, 1),
        ("rack", 4, 1),
    }


@pytest.mark.parametrize(
    ("limit", "units"),
    [
        ({}, 5),  # By height.
        ({"max_rack_kw": 42.9}, 3),  # An exact fit of 14.3 kW each.
        ({"max_rack_kw": 42.8}, 2),
        ({"max_air_kw_per_rack": 28.6}, 4),  # Half the heat goes to air.
        ({"max_rack_weight_kg": 199}, 1),
        ({"max_rack_kw": 14}, 0),
        ({"liquid_cooling": False}, 0),
        ({"allowed_systems": ["h100"]}, 0),
        ({"rack_positions": 0}, 0),
    ],
)
def test_one_rack_holds_what_its_tightest_limit_allows(backend, limit, units):
    system = rack(power_kw=14.3, weight_kg=100, liquid_heat_fraction=0.5, max_units_per_rack=5)
    site = hall(rack_positions=1, liquid_cooling=True) | limit
    assert bought(best(paper(100, systems=system, sites=site, cloud_offers=cloud()), backend)) == units


@shows("pay_running_costs")
def test_existing_units_pay_for_energy_rent_and_support_and_an_open_site_its_fixed_cost(backend):
    site = hall(air_pue=1.5, electricity_price_per_kwh=0.1, rent_per_kw_month=10, fixed_cost_per_month=7)
    system = rack(average_power_fraction=0.5, support_cost_per_year=400)
    plan = best(paper(systems=system, sites=site, existing_fleet=owned(2)), backend)
    assert booked(plan, "energy") == {"2027-Q1": 32850}  # 200 kW * 0.5 * 1.5 * 2,190 h * 0.1
    assert booked(plan, "rent") == {"2027-Q1": 6000}  # 200 kW * 3 months * 10
    assert booked(plan, "support") == {"2027-Q1": 200}  # 2 * 400 / 4
    assert booked(plan, "fixed") == {"2027-Q1": 21}


@shows("pay_for_rentals")
def test_a_rental_is_billed_for_its_whole_term_at_the_price_of_its_start(backend):
    # 10 GPUs round up to 16, and four months to two quarters, each 16 * 2,190.
    offer = cloud(price_per_gpu_hour=[1, 9], term_months=4, gpu_multiple=8)
    plan = best(paper([10, 0], sites=[], cloud_offers=offer), backend)
    assert booked(plan, "rental") == {"2027-Q1": 35040, "2027-Q2": 35040}


@shows("pay_for_rentals")
def test_bills_past_the_horizon_are_paid_in_full_and_the_rental_saves_a_later_one(backend):
    # Three years at 8,760. As prices halve, the two past the horizon are worth (2 + 1) / (4 + 2 + 1) of it.
    for terminal_value, credit in [(REMAINING_LIFE, 11262.86), ("TERMINAL_VALUE_NONE", 0)]:
        finance = {"terminal_value": terminal_value, "obsolescence_per_year": 0.5}
        problem = paper(1, start="2027", sites=[], cloud_offers=cloud(term_months=36), finance=finance)
        summary = best(problem, backend).summary
        assert (summary.commitments_past_horizon, summary.npv_cost) == (17520, round(26280 - credit, 2))


@shows("limit_rented_gpus")
def test_max_gpus_counts_the_rentals_still_running(backend):
    # The six from Q1 still run in Q2, which leaves two of the eight. The last two come dearer.
    offers = [cloud(max_gpus=8, term_months=6), cloud(id="dear", price_per_gpu_hour=5)]
    plan = best(paper([6, 10], sites=[], cloud_offers=offers), backend)
    assert [row.gpus for row in plan.rentals if row.offer == "dear"] == [2]


@shows("allocate_what_exists")
def test_spares_come_off_owned_gpus_and_not_off_rented_ones(backend):
    # Two racks give 18 of their 20 GPUs.
    problem = paper(20, sites=hall(it_power_kw=200), cloud_offers=cloud(), policy={"spare_fraction": 0.1})
    plan = best(problem, backend)
    assert rows(plan.periods, "owned_gpus", "spare_gpus", "rented_gpus") == [(20, pytest.approx(2), 2)]


@shows("allocate_what_exists")
def test_two_workloads_share_a_rack_but_not_a_gpu(backend):
    # 14 + 32 / 2 = 30 GPUs.
    workloads = [work(14), work(32, id="fast", throughput_per_gpu={"rack": 2})]
    assert bought(best(paper(workloads=workloads), backend)) == 3


def test_a_workload_stays_in_its_regions(backend):
    problem = paper(sites=hall(region="us"), cloud_offers=cloud(region="eu"), workloads=work(regions=["eu"]))
    assert rows(best(problem, backend).allocations, "offer", "gpus") == [("cloud", pytest.approx(10))]


@shows("cover_demand")
def test_the_larger_buffer_counts_and_the_two_do_not_multiply(backend):
    # 70 / 0.7 = 100 beats 70 * 1.25. Then a peak of 96 * 1.25 = 120 beats that.
    policy = {"target_utilization": 0.7, "spike_buffer": 0.25}
    load = work(70, peak_demand=[70, 96])
    plan = best(paper(periods=2, sites=[], cloud_offers=cloud(), workloads=load, policy=policy), backend)
    assert rows(plan.rentals, "gpus") == [100, 120]


@shows("cover_demand")
def test_a_shortfall_is_priced_as_buffer_first_and_is_not_spending(backend):
    # 30 are required and 10 fit. 15 of buffer at 1, and 5 of demand at 4: 35 * 2,190.
    load = work(
        15, target_utilization=0.5, unserved_cost_per_demand_hour=4, thin_buffer_cost_per_demand_hour=1
    )
    plan = best(paper(sites=hall(it_power_kw=100), workloads=load), backend)
    assert rows(plan.coverage, "unserved_demand", "missing_buffer") == [pytest.approx((5, 15))]
    assert (plan.summary.npv_cost, plan.summary.objective) == (1000, pytest.approx(77650))


def test_a_cheap_buffer_is_given_up_while_demand_must_still_be_served(backend):
    load = work(target_utilization=0.5, thin_buffer_cost_per_demand_hour=0)
    assert bought(best(paper(workloads=load), backend)) == 1


@shows("pay_serving_costs")
def test_serving_is_paid_on_demand_and_goes_where_it_is_cheapest(backend):
    # 20 GPUs are held, but only the demand of 10 pays: 10 * 2,190 * 0.1.
    load = work(target_utilization=0.5, serving_cost_per_demand_hour={"near": 0.1, "far": 0.2})
    sites = [hall(id="far", region="far"), hall(id="near", region="near", fixed_cost_per_month=1)]
    plan = best(paper(sites=sites, workloads=load), backend)
    assert (rows(plan.orders, "site"), booked(plan, "serving")) == (["near"], {"2027-Q1": 2190})


@shows("carry_all_traffic")
def test_a_thin_buffer_saves_no_serving_cost(backend):
    # A buffer GPU costs 1 and its lack 1.1, and the demand of 10 pays 2 either way.
    load = work(
        target_utilization=0.5, serving_cost_per_demand_hour={"us": 2}, thin_buffer_cost_per_demand_hour=1.1
    )
    for cap, held in ((100, 20), (12, 12)):
        plan = best(paper(sites=[], cloud_offers=cloud(region="us", max_gpus=cap), workloads=load), backend)
        assert (rented(plan), booked(plan, "serving")) == (held, {"2027-Q1": 10 * 2 * 2190})


def test_traffic_that_a_thin_buffer_displaces_goes_to_the_cheapest_region_with_room():
    # Of 14 GPUs, half are filled as usual: 2 near and 5 far. The other 3 of demand go 2 near, then 1 far.
    prices = {"near": 0.1, "far": 0.2}
    load = work(
        target_utilization=0.5, serving_cost_per_demand_hour=prices, thin_buffer_cost_per_demand_hour=5
    )
    offers = [cloud(id="far", region="far", max_gpus=10), cloud(id="near", region="near", max_gpus=4)]
    plan = best(paper(sites=[], cloud_offers=offers, workloads=load))
    assert booked(plan, "serving") == {"2027-Q1": pytest.approx((4 * 0.1 + 6 * 0.2) * 2190)}


@shows("use_the_buffer_first")
def test_demand_is_not_called_unserved_to_save_its_serving_cost(backend):
    # Either shortfall costs 5. With 12 GPUs all 10 of demand are served, and with 6 GPUs 6 are.
    load = work(
        target_utilization=0.5, serving_cost_per_demand_hour={"us": 2}, unserved_cost_per_demand_hour=5
    )
    for cap, served in ((12, 10), (6, 6)):
        plan = best(paper(sites=[], cloud_offers=cloud(region="us", max_gpus=cap), workloads=load), backend)
        assert booked(plan, "serving") == {"2027-Q1": served * 2 * 2190}
        assert plan.summary.lower_bound == pytest.approx((cap + served * 2 + (20 - cap) * 5) * 2190)


@shows("limit_budgets")
def test_a_capex_budget_may_count_the_reserve(backend):
    # 3,000 buys three racks, or two at 1,350 with their reserve.
    for includes_reserve, racks in [(False, 3), (True, 2)]:
        plan = best(
            paper(40, cloud_offers=cloud(), finance=budget(3000, includes_reserve=includes_reserve)), backend
        )
        assert (bought(plan), plan.summary.contingency_reserve) == (racks, 350 * racks)
    assert rows(plan.budgets, "spent", "reserve", "free") == [(2000, 700, 300)]


@shows("limit_budgets")
def test_a_cash_budget_counts_running_costs_in_its_window_alone(backend):
    # Q2 pays 600 to run two racks, so 1,499 cannot buy one at 900 too. Both are bought in Q1.
    system = rack(unit_price=[1000, 900], support_cost_per_year=1200)
    plan = best(
        paper([0, 20], systems=system, finance=budget(1499, kind=CASH, first_period="2027-Q2")), backend
    )
    assert rows(plan.orders, "order_period", "units") == [("2027-Q1", 2)]
