"""The residual and opening values, on cases that can be checked on paper.

Unless a test says otherwise a rack lasts a year, so its annuity is 250 a quarter and the tail has four.
"""

import pytest

from fleetplan import solver
from fleetplan.v1 import TailSource
from tests.support.futures import future, over
from tests.support.pricing import order, priced
from tests.support.problems import (
    REMAINING_LIFE,
    best,
    booked,
    bought,
    cloud,
    hall,
    message,
    owned,
    paper,
    quote,
    rack,
    rented,
    resolved,
    rows,
    run,
    signed,
    work,
)
from tests.support.shows import shows

RACK = rack(service_life_months=12)
QUOTED = RACK | {"orderable": False}
TWO_YEARS = rack(service_life_months=24)
RENT = 21_900  # For a rack's GPUs for a quarter, at 1 an hour.


def _valued(demand=10, *, finance=None, **tables):
    return paper(
        demand, finance={"terminal_value": REMAINING_LIFE} | (finance or {}), **{"systems": RACK} | tables
    )


def _near(*amounts):
    return pytest.approx(amounts, abs=0.02)


def _costs(plan):
    """Of the tail: with nothing left, and with what the plan leaves."""
    return plan.tail.cost_with_nothing_left, plan.tail.cost


def _values(plan):
    return plan.summary.opening_value, plan.summary.terminal_value, plan.summary.npv_cost


def _fresh(plan):
    """The fresh units in each step."""
    units = dict.fromkeys(plan.tail.steps, 0)
    for row in plan.tail.units:
        units[row.period] += row.units * (row.source == TailSource.TAIL_SOURCE_FRESH)
    return tuple(units.values())


def _last_resorts(plan):
    return [
        row.value
        for row in plan.assumptions
        if row.field.endswith("unserved_cost_per_demand_hour") and "after it" in row.value
    ]


def test_a_rack_is_worth_the_annuities_that_it_saves(backend):
    # It serves three of the tail's four quarters, and so saves 3 * 250.
    plan = best(_valued(), backend)
    assert (_costs(plan), _values(plan)) == (_near(1000, 250), _near(0, 750, 250))
    assert (plan.tail.first_period, plan.tail.last_period, _fresh(plan)) == (
        "2027-Q2",
        "2028-Q1",
        _near(0, 0, 0, 1),
    )
    assert booked(plan, "terminal_value") == {"2027-Q2": -750}


@shows("run_what_is_left")
def test_only_the_racks_that_the_plan_bought_are_left(backend):
    # The cloud costs 219 a quarter, and a rack 250. So none is bought, and nothing is saved.
    plan = best(_valued(cloud_offers=cloud(price_per_gpu_hour=0.01)), backend)
    assert (bought(plan), _costs(plan)) == (0, _near(4 * 219, 4 * 219))


def test_the_annuity_repays_the_price_with_interest():
    # Money halves each year, so a + a / 2 = 1,000. The second year saves a, which is a / 2 today.
    plan = best(_valued(start="2027", systems=TWO_YEARS, finance={"discount_rate": 1}))
    assert _values(plan) == _near(0, 666.67, 1000 - 333.33)


def test_the_residual_value_is_after_tax():
    # The price saves 250 of tax, and each annuity would have saved a quarter of itself.
    plan = best(_valued(finance={"tax_rate": 0.25}))
    assert _values(plan) == _near(0, 0.75 * 750, 0.75 * 250)


def test_falling_prices_lower_the_residual_value():
    # Next year a rack costs 500, and its payments a + a / 2 repay that. The one left saves the first.
    plan = best(_valued(start="2027", systems=TWO_YEARS, finance={"obsolescence_per_year": 0.5}))
    assert (_costs(plan), _values(plan)) == (_near(500, 166.67), _near(0, 333.33, 666.67))
    assert "prices then fall 50% a year" in plan.tail.assumption


def test_a_rack_that_costs_more_to_run_than_to_rent_is_switched_off():
    # Its site charges 3 * 100 * 10 a quarter, and the cloud 2,190.
    problem = _valued(sites=hall(rent_per_kw_month=10), cloud_offers=cloud(price_per_gpu_hour=0.1))
    plan = priced(problem, {"orders": [order(1)]})
    assert (_costs(plan), list(plan.tail.units)) == (_near(4 * 2190, 4 * 2190), [])


def _room_for_one_rack(**tables):
    """From 2027-Q2 a rack is on offer that does twice the work, and demand doubles. The site holds one."""
    better = rack(id="better", service_life_months=12, available_from="2027-Q2")
    workload = work(later_demand=[20], throughput_per_gpu={"rack": 1, "better": 2})
    return _valued(systems=[RACK, better], workloads=workload, cloud_offers=cloud(), **tables)


@pytest.mark.parametrize("limit", [{"it_power_kw": 100}, {"air_cooling_kw": 100}, {"rack_positions": 1}])
def test_a_rack_that_is_bought_keeps_its_place_for_its_life(limit):
    # For three quarters the tail rents the other half. The better rack comes only in the fourth.
    plan = priced(_room_for_one_rack(sites=hall(**limit)), {"orders": [order(1)]})
    assert (_fresh(plan), _costs(plan)) == (_near(0, 0, 0, 1), _near(1000, 3 * RENT + 250))


@pytest.mark.parametrize(
    ("terms", "fresh"),
    [
        ({"last_period": "2027-Q4"}, (0, 0, 0, 1)),
        ({"last_period": "2027-Q4", "may_retire": True}, (1, 1, 1, 1)),
        ({"last_period": "2027-Q4", "resale_value": 10}, (1, 1, 1, 1)),
        ({}, (1, 1, 1, 1)),
    ],
)
def test_an_existing_rack_makes_room_if_it_may_retire_is_sold_or_has_no_date(terms, fresh):
    problem = _room_for_one_rack(sites=hall(it_power_kw=100), existing_fleet=owned(1, id="old", **terms))
    assert _fresh(best(problem)) == _near(*fresh)


def test_a_rack_keeps_its_place_in_the_retrofit_of_its_site():
    retrofit = hall(id="new", it_power_kw=100, build={"cost": 0, "lead_time_months": 0, "replaces": "hall"})
    problem = _room_for_one_rack(
        sites=[hall(it_power_kw=100), retrofit], existing_fleet=owned(1, last_period="2027-Q4")
    )
    plan = priced(problem, {"builds": [{"site": "new", "start_period": "2027-Q1"}]})
    assert _fresh(plan) == _near(0, 0, 0, 1, 1)


def test_a_year_of_rent_is_no_bridge_to_racks_that_come_a_quarter_later():
    # The year's offer is half the price, but 4 * RENT / 2 is more than one quarter on demand.
    problem = _valued(
        systems=[RACK | {"available_from": "2027-Q3"}, QUOTED | {"id": "other"}],
        workloads=work(0, later_demand=[10], throughput_per_gpu={"rack": 1, "other": 1}),
        cloud_offers=[
            cloud(system="other"),
            cloud(id="year", system="other", price_per_gpu_hour=0.5, term_months=12),
        ],
    )
    assert best(problem).tail.cost == pytest.approx(RENT + 3 * 250)


def test_a_spare_rack_that_expires_with_the_others_earns_nothing():
    assert _values(priced(_valued(), {"orders": [order(2)]})) == _near(0, 750, 1250)


def test_a_rental_that_runs_on_is_paid_for_once_and_saves_its_rent():
    plan = best(_valued(sites=[], cloud_offers=cloud(term_months=12)))
    assert (plan.summary.commitments_past_horizon, *_values(plan)) == _near(3 * RENT, 0, 3 * RENT, RENT)


def test_with_no_terminal_value_nothing_is_credited_or_charged():
    plan = best(paper(20, systems=RACK, existing_fleet=owned(1, resale_value=300)))
    assert (plan.HasField("tail"), _values(plan)) == (False, (0, 0, 1000))


@shows("sell_what_is_left")
def test_a_rack_earns_its_use_or_its_resale_and_never_both(backend):
    # One of two is needed later, and saves 750. The other sells for 0.8 * 1,000 * 3 / 4.
    plan = best(_valued(workloads=work(20, later_demand=[10]), finance={"resale_fraction": 0.8}), backend)
    assert rows(plan.tail.sales, "last_period", "units") == [("2027-Q4", pytest.approx(1))]
    assert _values(plan) == _near(0, 750 + 600, 650)


@pytest.mark.parametrize(("resale", "residual"), [(400, 500), (700, 700 - 50)])
def test_an_existing_rack_is_sold_only_for_more_than_its_use(resale, residual):
    # It would serve two more quarters.
    fleet = owned(1, last_period="2027-Q3", resale_value=resale, removal_cost=50)
    assert _values(best(_valued(existing_fleet=fleet)))[1:2] == _near(residual)


def test_an_existing_rack_that_leaves_after_the_horizon_is_still_removed():
    plan = best(_valued(existing_fleet=owned(1, last_period="2027-Q3", removal_cost=50)))
    assert _costs(plan) == _near(1000, 2 * 250 + 50)


def test_resale_goes_by_the_lowest_price_and_a_leased_rack_has_none():
    lease = quote(id="lease", unit_price=None, lease_price_per_month=10, lease_term_months=12)
    problem = _valued(
        workloads=work(later_demand=[0]),
        quotes=[quote(unit_price=400), lease],
        finance={"resale_fraction": 0.8},
    )
    plans = [priced(problem, {"orders": [order(1, quote=name)]}) for name in ("", "acme", "lease")]
    assert tuple(plan.summary.terminal_value for plan in plans) == _near(240, 240, 0)  # 0.8 * 400 * 3 / 4


@shows("pay_annuities")
def test_a_fresh_rack_pays_for_its_freight_its_duty_and_its_order(backend):
    # 1,000 + 60 + 100 + 40 over four quarters.
    site = hall(freight_per_unit={"rack": 60}, duty_fraction=0.1)
    plan = best(_valued(systems=RACK | {"order_cost": 40}, sites=site), backend)
    assert (_costs(plan), _values(plan)) == (_near(1200, 300), _near(0, 900, 300))


@pytest.mark.parametrize(("until", "price"), [("2027-Q1", 2000), ("2027-Q2", 1000)])
def test_fresh_racks_come_from_the_quotes_that_outlast_the_horizon(until, price):
    quotes = [quote(valid_until=until), quote(id="dear", unit_price=2000)]
    assert _costs(best(_valued(systems=QUOTED, quotes=quotes))) == _near(price, price / 4)


def test_where_every_quote_has_expired_the_last_known_price_goes_on():
    quotes = [quote(valid_until="2027-Q1"), quote(id="last", unit_price=[3000, 2000], valid_until="2027-Q2")]
    assert _costs(best(_valued([10, 10], systems=QUOTED, quotes=quotes))) == _near(2000, 1000)


@pytest.mark.parametrize("racks", [1, 2, 3])
def test_an_expired_quote_goes_on_for_a_site_that_nothing_else_on_offer_can_use(racks):
    # Only one liquid rack fits. Each rack serves one of its four quarters here, however many are needed.
    liquid = RACK | {"id": "liquid", "liquid_heat_fraction": 1}
    problem = _valued(
        systems=[QUOTED, liquid],
        sites=[hall(), hall(id="small", it_power_kw=100, liquid_cooling=True)],
        quotes=quote(valid_until="2027-Q1"),
        workloads=work(10 * racks, throughput_per_gpu={"rack": 1, "liquid": 1}),
        cloud_offers=cloud(),
    )
    plan = best(problem)
    assert (bought(plan), _values(plan)) == (racks, _near(0, 750 * racks, 250 * racks))


@pytest.mark.parametrize("least", ["min_order_units", "order_multiple"])
def test_a_bulk_price_that_demand_could_never_earn_does_not_cheapen_fresh_racks(least):
    # Fifty at 500 are no way to get one. Were they, the rack would seem to cost 625, and the cloud's 438 win.
    plan = best(
        _valued(quotes=quote(unit_price=500, **{least: 50}), cloud_offers=cloud(price_per_gpu_hour=0.02))
    )
    assert (bought(plan), _values(plan)) == (1, _near(0, 750, 250))


@pytest.mark.parametrize(("opens", "rented_for"), [(None, 0), ("2027-Q1", 2)])
def test_fresh_racks_wait_only_for_a_quote_that_opened_less_than_its_lead_time_ago(opens, rented_for):
    # An order in 2027-Q1 comes in 2027-Q4, which is the tail's third quarter.
    seller, load = quote(lead_time_months=9, valid_from=opens), work(0, later_demand=[10])
    plan = best(_valued(systems=QUOTED, quotes=seller, workloads=load, cloud_offers=cloud()))
    assert _costs(plan)[1:] == _near(rented_for * RENT + (4 - rented_for) * 250)


@pytest.mark.parametrize(("later", "cost"), [([10, 10, 0], 8 * 125), ([10, 0], 4 * 219)])
def test_a_fresh_rack_is_not_given_back_when_demand_falls(backend, later, cost):
    # Over its two years a rack costs 125 a quarter, and the cloud 219. For one year it still costs all 1,000.
    load, offer = work(0, later_demand=later), cloud(price_per_gpu_hour=0.01)
    plan = best(_valued(systems=TWO_YEARS, workloads=load, cloud_offers=offer), backend)
    assert _costs(plan) == _near(cost, cost)


@shows("limit_fresh_deliveries")
def test_fresh_racks_come_no_faster_than_the_last_cap_allows(backend):
    # Three are needed. One is left and one more comes each quarter, so the first quarter rents one.
    problem = _valued(
        systems=RACK | {"max_deliveries": 1}, workloads=work(later_demand=[30]), cloud_offers=cloud()
    )
    plan = best(problem, backend)
    assert (_fresh(plan), _costs(plan)) == (_near(1, 2, 2, 3), _near(12 * 250, 8 * 250 + RENT))


@shows("limit_fresh_vendor_shares")
def test_a_vendor_supplies_only_its_share_of_the_fresh_racks(backend):
    quotes = [quote(), quote(id="zenith", unit_price=2000)]
    problem = _valued(20, systems=QUOTED, quotes=quotes, vendors={"id": "acme", "max_share": 0.5})
    assert _costs(best(problem, backend)) == _near(1000 + 2000, 250 + 500)


@shows("equip_running_units")
def test_racks_need_pods_after_the_horizon_too(backend):
    # The pod lasts two quarters, at 200 each. The plan's own serves one of the tail's four.
    pod = {"id": "fabric", "gpus_per_pod": 10, "cost": 400, "service_life_months": 6}
    assert _costs(best(_valued(equipment=pod), backend)) == _near(1000 + 4 * 200, 250 + 3 * 200)


@shows("limit_rented_gpus")
def test_rentals_that_are_left_count_against_their_offers_cap(backend):
    # Each quarter has 4 GPUs at 2,190 and 6 at 4,380. The first 4 are paid for in one of them.
    offers = [cloud(max_gpus=4, term_months=6), cloud(id="dear", price_per_gpu_hour=2)]
    whole = 4 * (4 * 2190 + 6 * 4380)
    assert _costs(best(_valued(sites=[], cloud_offers=offers), backend)) == _near(whole, whole - 4 * 2190)


@shows("limit_later_carbon")
def test_the_carbon_cap_goes_on(backend):
    # One rack emits 100 * 8,760 kg a year, which is the cap. The other 10 GPUs are rented.
    problem = _valued(
        systems=RACK | {"average_power_fraction": 1},
        sites=hall(air_pue=1, carbon_kg_per_kwh=1),
        cloud_offers=cloud(carbon_kg_per_gpu_hour=0),
        workloads=work(later_demand=[20]),
    )
    plan = best(problem | {"carbon": {"max_tonnes_per_year": 876}}, backend)
    assert _costs(plan) == _near(1000 + 4 * RENT, 250 + 4 * RENT)


def _annex(**build):
    return hall(id="annex", build={"cost": 800, "service_life_months": 12} | build)


@shows("build_later")
def test_the_tail_builds_a_site_whole_and_only_after_the_one_that_it_requires(backend):
    # A second rack needs a tenth of the annex, and pays for all of it and of the shell: 800 + 400.
    shell = _annex(cost=400) | {"id": "shell", "it_power_kw": 0}
    sites = [hall(it_power_kw=100), shell, _annex(requires="shell")]
    plan = best(_valued(sites=sites, workloads=work(later_demand=[20]), cloud_offers=cloud()), backend)
    assert (list(plan.builds), sorted(rows(plan.tail.builds, "site"))) == ([], ["annex", "shell"])
    assert _costs(plan) == _near(8 * 250 + 1200, 5 * 250 + 1200)
    assert "annex is built from 2027-Q2" in plan.tail.assumption


def test_a_site_that_the_plan_built_is_worth_its_annuity_only_if_it_is_needed():
    # It saves three quarters of 200, beside the rack's 750.
    decisions = {"builds": [{"site": "annex", "start_period": "2027-Q1"}], "orders": [order(1, site="annex")]}
    for sites, residual in (([_annex()], 750 + 600), ([hall(), _annex()], 750)):
        plan = priced(_valued(sites=sites, cloud_offers=cloud()), decisions)
        assert _values(plan)[1:2] == _near(residual)


def _with_a_long_tail(problem):
    """A site that is never worth building lasts five years, and so the tail does."""
    return problem | {"sites": [*problem["sites"], _annex(cost=1e9, service_life_months=60) | {"id": "far"}]}


def _generated(grid_kw):
    """The rack needs 100 kW, and a generator that gives them lasts a year."""
    generator = {"id": "gas", "campus": "campus", "power_kw": 100, "cost": 400, "service_life_months": 12}
    tables = {"campuses": {"id": "campus", "grid_kw": grid_kw}, "power_options": generator}
    return _valued([10, 10], sites=hall(campus="campus", air_pue=1), cloud_offers=cloud(), **tables)


def test_a_generator_that_only_bridges_to_the_grid_is_not_paid_for_again():
    # Its 400, and half of the rack.
    for problem in (_generated([0, 100]), _with_a_long_tail(_generated([0, 100]))):
        plan = best(problem)
        assert (len(plan.power_purchases), list(plan.tail.power_purchases)) == (1, [])
        assert _values(plan) == _near(0, 500, 400 + 500)


@shows("renew_what_wears_out")
def test_a_generator_that_is_still_needed_is_renewed_at_its_annuity(backend):
    # It saves two quarters of 100, and pays for the tail's other 18.
    plan = best(_with_a_long_tail(_generated(0)), backend)
    assert rows(plan.tail.power_purchases, "start_period", "ready_period") == [("", "2028-Q1")]
    assert _costs(plan) == _near(20 * 350, 18 * 350)


@pytest.mark.parametrize("terms", [{}, {"contract": {"term_months": 12}}])
def test_a_site_that_was_built_for_one_run_is_given_up_when_it_wears_out(terms):
    # Its 800, the rack, and a year of its fixed cost.
    problem = _valued(workloads=run(10), sites=_annex() | {"fixed_cost_per_month": 10} | terms)
    plan = best(_with_a_long_tail(problem))
    assert (rows(plan.tail.exits, "site"), _values(plan)) == (["annex"], _near(0, -90, 800 + 1000 + 120))


def test_a_site_with_room_to_spare_is_renewed_for_the_end_of_the_long_last_step():
    # It lasts eight quarters, at 100 each, and the last four of the tail's eight are one step.
    plan = best(_valued(sites=_annex(service_life_months=24), cloud_offers=cloud()))
    assert (list(plan.tail.exits), _values(plan)) == ([], _near(0, 750 + 700, 250 + 100))


@shows("hold_contracts")
def test_a_rack_serves_no_longer_than_its_sites_contract(backend):
    # The site has one quarter left, for which a fresh rack would cost all its 1,000. Three are rented.
    site = hall(contract={"term_months": 6, "renews": False})
    plan = best(_valued(sites=site, cloud_offers=cloud()), backend)
    assert _costs(plan) == _near(1000 + 3 * RENT, 3 * RENT)


@shows("hold_contracts")
def test_a_site_that_is_not_needed_is_given_up_when_its_term_ends(backend):
    # The ledger has the least rent of 300 for the term's two quarters. Only the end fee is the tail's.
    colo = hall(
        id="colo", rent_per_kw_month=1, contract={"term_months": 6, "min_billed_kw": 100, "end_fee": 70}
    )
    plan = best(_valued(0, sites=colo), backend)
    assert (rows(plan.tail.exits, "site"), booked(plan, "rent")) == (
        ["colo"],
        {"2027-Q1": 300, "2027-Q2": 300},
    )
    assert (_costs(plan), plan.summary.npv_cost) == (_near(0, 70), pytest.approx(670))


def test_later_demand_goes_by_the_year_and_its_last_value_goes_on():
    plan = best(
        _valued(
            0, start="2027", systems=rack(service_life_months=36), workloads=work(0, later_demand=[10, 30])
        )
    )
    assert (bought(plan), _fresh(plan)) == (0, _near(1, 3, 3))


def test_later_demand_keeps_the_peaks_ratio_to_the_mean():
    plan = best(_valued(workloads=work(peak_demand=20, later_demand=[30])))
    assert (bought(plan), _fresh(plan)) == (2, _near(4, 4, 4, 6))


def test_later_growth_compounds_by_the_period_and_then_stops():
    # Sixteen times in a year is twice in each quarter. The plan's rack serves for seven of them.
    plan = best(_valued(systems=TWO_YEARS, sites=hall(it_power_kw=2000), workloads=work(later_growth=[15])))
    assert _fresh(plan) == _near(1, 3, 7, 15, 15, 15, 15, 16)


def test_growth_and_software_gains_stop_with_the_horizon():
    # In the second year, demand of 40 meets GPUs that do twice the work. So it stays.
    load = work(10, growth_per_year=3, peak_demand=10, software_gain_per_year=1)
    plan = best(_valued(start="2027", periods=2, systems=TWO_YEARS, workloads=load))
    assert _costs(plan)[:1] == _near(2 * 2 * 500)


@pytest.mark.parametrize(("seasonal", "quarters"), [(True, 1), (False, 4)])
def test_a_season_at_the_horizons_end_comes_once_a_year(seasonal, quarters):
    # The cloud costs 438 a quarter, so a rack pays only if it works for three of its four.
    load, offer = work([0, 0, 0, 10], seasonal=seasonal), cloud(price_per_gpu_hour=0.02)
    plan = best(_valued(periods=4, workloads=load, cloud_offers=offer))
    assert (bought(plan), plan.summary.npv_cost) == ((0, 438) if seasonal else (1, 250))


def test_two_years_that_rise_and_fall_alike_are_seasons():
    plan = best(_valued([0, 0, 0, 10] * 2, cloud_offers=cloud(price_per_gpu_hour=0.02)))
    assert (bought(plan), "seasonal demand repeats" in plan.tail.assumption) == (0, True)


def test_each_scenario_has_its_own_tail():
    # Both need the rack now. It saves two quarters in one, and nothing in the other.
    problem = over(_valued([10, 10]), future("on", 0.5, [1, 1]), future("off", 0.5, [1, 0]))
    plan = best(problem)
    assert tuple(row.summary.terminal_value for row in plan.scenarios) == _near(500, 0)
    assert _values(plan) == _near(0, 250, 750)


@pytest.mark.parametrize(
    ("changes", "price", "source"),
    [
        ({"workloads": work(later_demand=[20], unserved_cost_per_demand_hour=7)}, 7, None),
        (
            {"cloud_offers": [cloud(max_gpus=0), cloud(id="dear", price_per_gpu_hour=3, max_gpus=0)]},
            3,
            "the dearest cloud offer",
        ),
        ({"systems": RACK | {"typical_rental_per_gpu_hour": 2}}, 2, "the catalog's typical rental"),
        ({}, 2 * 250 / RENT, "twice the cost of owning"),
        ({"cloud_offers": cloud(price_per_gpu_hour=0.001, max_gpus=0)}, 250 / RENT, "the cost of owning"),
    ],
)
def test_demand_that_no_site_can_hold_goes_to_the_last_resort(changes, price, source):
    plan = best(_valued(**{"sites": hall(it_power_kw=100), "workloads": work(later_demand=[20])} | changes))
    assert _costs(plan) == _near(1000 + 4 * RENT * price, 250 + 4 * RENT * price)
    assumed = f"none in the horizon, and after it {price:.3g}, from {source}"
    assert _last_resorts(plan) == ([assumed] if source else [])


def test_no_last_resort_is_assumed_where_the_cloud_has_room_for_all():
    assert _last_resorts(best(_valued(cloud_offers=cloud()))) == []


@pytest.mark.parametrize(
    ("fleet", "values"),
    [
        # Three quarters of its life, of which two are left at the end.
        ({"existing_fleet": owned(1, last_period="2027-Q3")}, (750, 500, 250)),
        # What it cost then does not count.
        (
            {"existing_fleet": owned(1, last_period="2027-Q3", unit_cost=9000, in_service_since="2026-Q4")},
            (750, 500, 250),
        ),
        # With no last period it is as good as new, now and at the end.
        ({"existing_fleet": owned(1)}, (1000, 1000, 0)),
        ({"existing_fleet": owned(1, last_period="2027-Q3", resale_value=900)}, (900, 900, 0)),
        # Two fifths are paid for, and the rest is in the ledger.
        ({"signed_orders": signed(paid=400)}, (400, 750, 250)),
    ],
)
def test_what_is_owned_at_the_start_is_charged_at_todays_price_for_the_life_that_it_has_left(fleet, values):
    assert _values(best(_valued(**fleet))) == _near(*values)


def test_a_rack_that_cannot_be_bought_again_is_charged_at_the_rent_that_it_saves():
    fleet = owned(1, last_period="2027-Q3")
    plan = best(_valued(systems=QUOTED, existing_fleet=fleet, cloud_offers=cloud()))
    assert (_values(plan), plan.tail.opening_value_in_use) == (
        _near(2 * RENT, 2 * RENT, 0),
        pytest.approx(2 * RENT - 750),
    )


@shows("write_down_what_exists")
def test_tax_deducts_the_depreciation_and_the_write_off_of_what_exists(backend):
    # It is a quarter old, so 750 is left: 250 in the quarter that it serves, and 500 when it leaves.
    fleet = owned(1, unit_cost=1000, in_service_since="2026-Q4", last_period="2027-Q1")
    plan = best(paper([10, 0], systems=RACK, existing_fleet=fleet, finance={"tax_rate": 0.2}), backend)
    assert booked(plan, "tax") == {"2027-Q1": -50, "2027-Q2": -100}


@shows("run_by_the_hour")
def test_a_run_on_an_hourly_offer_works_no_more_hours_than_its_gpus_have(backend):
    # It needs 12 GPUs for the quarter. Only 8 are to be had at 1, so it takes all 12 at 2.
    offers = [cloud(hourly=True, max_gpus=8), cloud(id="dear", hourly=True, price_per_gpu_hour=2)]
    plan = best(paper(sites=[], cloud_offers=offers, workloads=run(12)), backend)
    assert (rows(plan.runs, "offer"), plan.summary.npv_cost) == (["dear"], 12 * 2 * 2190)


def test_a_training_run_is_rented_where_its_racks_would_have_no_later_work():
    # The run rents for 438. A rack's first quarter is only 250 of its price, but the other 750 would be lost.
    plan = best(_valued(workloads=run(10), cloud_offers=cloud(price_per_gpu_hour=0.02)))
    assert (bought(plan), rented(plan), plan.summary.npv_cost) == (0, 10, 438)
    assert "no more training runs come" in plan.tail.assumption


def test_none_of_overpaying_comes_back():
    # The dearer quote is paid a year late, when its 1,150 is worth 1,045.45.
    late = [{"fraction": 1, "after": "MILESTONE_EVENT_DELIVERY", "months": 12}]
    quotes = [quote(), quote(id="dear", unit_price=1150, payments=late)]
    problem = _valued(systems=QUOTED, quotes=quotes, finance={"discount_rate": 0.1})
    plan, dear = best(problem), priced(problem, {"orders": [order(1, quote="dear")]})
    assert rows(plan.orders, "quote") == ["acme"]
    assert (dear.summary.npv_cost - plan.summary.npv_cost,) == _near(45.45)


def test_racks_that_have_no_site_are_not_ordered_to_earn_a_discount():
    # The site holds one. Four more, to come after the horizon, would take 10% off all five.
    tier = quote(discounts=[{"from_units": 5, "fraction": 0.1}], discount_kind="DISCOUNT_KIND_ALL_UNITS")
    problem = _valued(
        [0, 10], systems=QUOTED | {"delivery_delay_months": 3}, sites=hall(it_power_kw=100), quotes=tier
    )
    assert bought(best(problem)) == 1


def test_a_cheaper_lease_is_taken_though_most_of_its_bills_fall_after_the_horizon():
    # 12 * 70 against 1,000. Its three later quarters save what fresh leases would cost.
    lease = quote(unit_price=None, lease_price_per_month=70, lease_term_months=12)
    plan = best(_valued(quotes=lease))
    assert (rows(plan.orders, "quote"), _values(plan)) == (["acme"], _near(0, 630, 210))


@pytest.mark.parametrize("periods", [1, 3, 8, 12])
@pytest.mark.thorough
def test_the_first_order_does_not_hang_on_the_horizons_length(periods):
    # At 10% a year, a rack of five years costs about 62 a quarter. The cloud costs 66 or 59.
    for rent, racks in ((66, 1), (59, 0)):
        tables = {
            "systems": rack(service_life_months=60),
            "cloud_offers": cloud(price_per_gpu_hour=rent / RENT),
        }
        assert bought(best(_valued(periods=periods, finance={"discount_rate": 0.1}, **tables))) == racks


def _needed_later(*sites, **finance):
    """Work that comes only after a horizon of one year. It costs 87,600 a year to rent, and 200 to own."""
    problem = paper(
        start="2027", sites=list(sites), cloud_offers=cloud(), workloads=work(0, later_demand=[10])
    )
    return problem | {"finance": {"discount_rate": 0.1} | finance}


def test_a_site_that_is_needed_just_after_the_horizon_is_started_inside_it(backend):
    plan = best(_needed_later(hall(build={"cost": 100, "lead_time_months": 12})), backend)
    assert (rows(plan.builds, "start_period", "ready_period"), plan.summary.capex) == (
        [("2027", "2028")],
        100,
    )
    assert not plan.tail.builds


def test_the_tail_starts_no_site_inside_the_horizon_so_a_budget_delays_it(backend):
    site = hall(build={"cost": 100, "lead_time_months": 12})
    plan = best(_needed_later(site, budgets=[{"amount": 99}]), backend)
    assert (list(plan.builds), rows(plan.tail.builds, "start_period", "ready_period")) == (
        [],
        [("2028", "2029")],
    )


def test_a_phase_that_is_due_after_the_horizon_still_needs_the_one_before(backend):
    first = hall(id="first", it_power_kw=1, build={"cost": 50, "lead_time_months": 12})
    second = hall(id="second", build={"cost": 100, "lead_time_months": 12, "requires": "first"})
    assert rows(best(_needed_later(first, second), backend).builds, "site") == ["first", "second"]


def test_undated_units_serve_on_for_their_own_systems_life():
    def residual_value(*others):
        systems = [rack(service_life_months=24), *others]
        problem = paper(start="2027", systems=systems, existing_fleet=owned(1))
        return best(problem | {"finance": {"discount_rate": 0}}).summary.terminal_value

    assert residual_value() == residual_value(rack(id="lasting", service_life_months=96)) == 1000


@pytest.mark.parametrize(
    ("demand", "stated", "warned"),
    [
        ([30, 20], {}, True),
        ([30, 20], {"later_growth": [0]}, False),
        ([30, 20, 20], {}, False),
        ([20, 30], {}, False),
    ],
)
def test_demand_that_is_still_falling_at_the_end_is_queried(demand, stated, warned):
    problem = paper(demand, workloads=work(demand, **stated), finance={"terminal_value": REMAINING_LIFE})
    assert ("DEMAND_FALLING" in rows(best(problem).warnings, "code")) == warned


def test_a_stated_rate_of_fall_goes_on_after_the_horizon():
    def residual_value(**later):
        falling = work(40, growth_per_year=-0.75, **later)
        return best(_valued(systems=TWO_YEARS, workloads=falling)).summary.terminal_value

    assert residual_value() == residual_value(later_growth=[-0.75] * 5) < residual_value(later_growth=[0])


def test_that_fall_is_not_laid_on_a_scenario_with_a_forecast_of_its_own():
    rising = {"id": "rising", "probability": 1, "workloads": [{"id": "work", "demand": [40]}]}
    problem = _valued(workloads=work(40, growth_per_year=-0.75)) | {"uncertainty": {"scenarios": [rising]}}
    assert not resolved(problem).workloads[0].later_growth


@pytest.mark.parametrize(
    ("stated", "field"),
    [
        ({"seasonal": True, "past_demand": [10, 10]}, "seasonal"),
        ({"past_demand": [10, 10, 10]}, "past_demand"),
        ({"seasonal": True, "past_demand": [10, 10, 10], "past_peak_demand": [10]}, "past_peak_demand"),
        (
            {"seasonal": True, "past_demand": [10, 10, 10], "past_peak_demand": [10, 9, 10]},
            "past_peak_demand",
        ),
    ],
)
def test_past_demand_must_complete_a_seasonal_year(stated, field):
    errors = solver.validate(message(paper(periods=1, workloads=work(**stated)))).errors
    assert rows(errors, "field") == [f"problem.workloads[0].{field}"]
