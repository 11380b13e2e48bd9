"""Problems at the edges: a hair from a limit, very large or small, or with parts missing."""

import pytest

from tests.support.problems import (
    CASH,
    INFEASIBLE,
    OPTIMAL,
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
    solve,
    work,
)


@pytest.mark.parametrize("price", [1000, 3_900_000])
@pytest.mark.parametrize(("short", "racks"), [(0, 3), (0.01, 2), (1, 2)])
def test_a_budget_a_cent_short_buys_one_rack_fewer(backend, price, short, racks):
    offer = cloud(price_per_gpu_hour=price / 1000)
    problem = paper(30, systems=rack(unit_price=price), cloud_offers=offer, finance=budget(3 * price - short))
    assert bought(best(problem, backend)) == racks


@pytest.mark.parametrize(("price", "short"), [(5e7, 0.01), (5e9, 1)])
def test_a_miss_too_small_for_the_solver_to_tell_still_gets_a_plan_within_budget(backend, price, short):
    # Two racks, and ten GPUs at 2.19 times the price of a rack each.
    offer = cloud(price_per_gpu_hour=price / 1000)
    plan = solve(
        paper(30, systems=rack(unit_price=price), cloud_offers=offer, finance=budget(3 * price - short)),
        backend,
    )
    assert (bought(plan), plan.summary.objective) == (2, pytest.approx(23.9 * price))
    assert (plan.status == OPTIMAL) != ("NEAR_MISS" in rows(plan.warnings, "code"))


def test_a_near_miss_of_one_budget_does_not_cost_the_exact_fit_of_another(backend):
    # Q1's one rack takes exactly its budget. Q2's misses by a dollar, and nothing can be rented before Q2.
    budgets = [{"amount": 5e9, "last_period": "2027-Q1"}, {"amount": 1e10 - 1, "first_period": "2027-Q2"}]
    offer = cloud(price_per_gpu_hour=5e6, max_gpus=[0, 99])
    plan = solve(
        paper([10, 30], systems=rack(unit_price=5e9), cloud_offers=offer, finance={"budgets": budgets}),
        backend,
    )
    assert rows(plan.orders, "units") == [1, 1]


@pytest.mark.parametrize("short", [0.01, 1])
def test_a_budget_a_cent_short_of_a_mix_of_systems_is_kept(backend, short):
    # One of each serves all 17 for 6,800,018. Short of that, two small ones serve 14.
    systems = [rack(unit_price=3_900_007), rack(id="small", gpus_per_unit=7, unit_price=2_900_011)]
    load = work(17, throughput_per_gpu={"rack": 1, "small": 1})
    offer = cloud(price_per_gpu_hour=1000)
    problem = paper(systems=systems, workloads=load, cloud_offers=offer, finance=budget(6_800_018 - short))
    assert rows(best(problem, backend).orders, "system", "units") == [("small", 2)]


@pytest.mark.parametrize("short", [0.01, 1])
@pytest.mark.parametrize(("kind", "price"), [("BUDGET_KIND_CAPEX", 3_900_000), (CASH, 390_000_000)])
def test_a_budget_a_cent_short_of_the_only_plan_is_infeasible_by_that_cent(backend, short, kind, price):
    problem = paper(30, systems=rack(unit_price=price), finance=budget(3 * price - short, kind=kind))
    plan = solve(problem, backend)
    assert plan.status == INFEASIBLE
    assert rows(plan.conflicts[0].remedies[0].changes, "needed") == [3 * price]


@pytest.mark.parametrize(("short", "racks"), [(0, 3), (1e-3, 2), (1e-5, 2)])
def test_power_a_hair_short_takes_one_rack_fewer(backend, short, racks):
    site = hall(it_power_kw=396.3 - short)
    assert (
        bought(best(paper(30, systems=rack(power_kw=132.1), sites=site, cloud_offers=cloud()), backend))
        == racks
    )


@pytest.mark.parametrize(("over", "racks"), [(0, 3), (1e-2, 4), (1e-4, 4)])
def test_demand_a_hair_above_three_racks_takes_a_fourth(backend, over, racks):
    assert bought(best(paper(216 + over, systems=rack(gpus_per_unit=72)), backend)) == racks


@pytest.mark.parametrize("over", [1e-5, 3e-6, 1e-6, 3e-7, 1e-7, 1e-9])
@pytest.mark.parametrize("room", [300, 400])
def test_demand_within_solvers_tolerances_of_three_racks_still_gets_an_answer(backend, over, room):
    plan = solve(paper(216 + over, systems=rack(gpus_per_unit=72), sites=hall(it_power_kw=room)), backend)
    assert bought(plan) in (3, 4) or (room == 300 and plan.status == INFEASIBLE)


def test_rounding_in_the_buffer_does_not_buy_another_rack(backend):
    assert 21 / 0.7 > 30
    assert bought(best(paper(21, policy={"target_utilization": 0.7}), backend)) == 3


def test_a_tiny_workload_beside_a_vast_one_is_still_served(backend):
    systems = [rack(), rack(id="other")]
    workloads = [work(1e7), work(0.001, id="tiny", throughput_per_gpu={"other": 1})]
    plan = best(paper(systems=systems, sites=hall(it_power_kw=1e9), workloads=workloads), backend)
    assert sorted(rows(plan.orders, "system", "units")) == [("other", 1), ("rack", 1_000_000)]


def test_a_vast_price_on_unserved_demand_does_not_hide_the_cheaper_system(backend):
    systems = [rack(unit_price=1001), rack(id="cheap")]
    load = work(throughput_per_gpu={"rack": 1, "cheap": 1}, unserved_cost_per_demand_hour=1e9)
    assert best(paper(systems=systems, workloads=load), backend).summary.objective == pytest.approx(1000)


def test_zero_demand_orders_nothing(backend):
    plan = best(paper([0, 0], cloud_offers=cloud()), backend)
    assert (bought(plan), rented(plan), plan.summary.objective) == (0, 0, 0)
    assert rows(plan.periods, "utilization") == [0, 0]


def test_free_hardware_still_makes_a_plan(backend):
    plan = best(paper(systems=rack(unit_price=0)), backend)
    assert (plan.summary.objective, plan.coverage[0].capacity) == (0, pytest.approx(10))


def test_with_nowhere_to_run_only_priced_or_zero_demand_has_a_plan(backend):
    assert solve(paper(sites=[]), backend).status == INFEASIBLE
    assert best(paper(0, sites=[]), backend).summary.objective == 0
    priced = paper(sites=[], workloads=work(unserved_cost_per_demand_hour=1))
    assert best(priced, backend).summary.objective == pytest.approx(21900)


def test_a_limit_of_zero_is_a_limit(backend):
    for tables in (
        {"sites": hall(it_power_kw=0)},
        {"systems": rack(max_deliveries=0)},
        {"finance": budget(0)},
    ):
        assert bought(best(paper(cloud_offers=cloud(), **tables), backend)) == 0


@pytest.mark.parametrize(
    ("start", "bills"),
    [
        ("2027-12", {"2027-12": 730, "2028-01": 730}),
        ("2027-Q4", {"2027-Q4": 2190, "2028-Q1": 2190}),
        ("2027", {"2027": 8760, "2028": 8760}),
    ],
)
def test_the_spelling_of_the_start_sets_the_period(backend, start, bills):
    assert (
        booked(best(paper([1, 1], start=start, sites=[], cloud_offers=cloud()), backend), "rental") == bills
    )


def test_an_existing_fleet_is_cut_to_the_horizon(backend):
    existing = [
        owned(1, first_period="2020-Q1", last_period="2027-Q1"),
        owned(2, first_period="2027-Q2", last_period="2040-Q1"),
        owned(4, last_period="2026-Q4"),
        owned(4, first_period="2030-Q1"),
    ]
    assert rows(best(paper([0, 0], existing_fleet=existing), backend).periods, "owned_gpus") == [10, 20]


def test_rates_of_100_percent_are_allowed(backend):
    # All worth is lost within the year, and the second year's rack costs half.
    finance = {
        "discount_rate": 1,
        "obsolescence_per_year": 1,
        "terminal_value": "TERMINAL_VALUE_REMAINING_LIFE",
    }
    assert best(paper([10, 20], start="2027", finance=finance), backend).summary.objective == pytest.approx(
        1500
    )


def test_another_currency_is_carried_through_to_the_remedies(backend):
    plan = solve(paper(currency_code="JPY", finance=budget(900)), backend)
    assert plan.currency_code == "JPY"
    assert "JPY 100 more" in plan.conflicts[0].remedies[0].description


@pytest.mark.filterwarnings("error")
def test_the_least_numbers_above_zero_count_as_zero():
    finance = {"discount_rate": 5e-324, "obsolescence_per_year": 0, "terminal_value": REMAINING_LIFE}
    loads = [work(), work(5e-324, id="dust", gpus_per_replica={"rack": 2})]
    plan = best(paper(finance=finance, workloads=loads))
    assert plan.summary.objective == pytest.approx(1000 / 20)  # One quarter of five years.
