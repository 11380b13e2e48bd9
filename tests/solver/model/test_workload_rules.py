"""Replicas, blocks of hours, serverless offers and runs, on cases that can be checked on paper."""

import pytest

from tests.support.problems import (
    CASH,
    TOY,
    best,
    booked,
    bought,
    budget,
    by_token,
    chat,
    cloud,
    cut,
    hall,
    owned,
    paper,
    rack,
    rented,
    rows,
    run,
    solve,
    work,
)
from tests.support.shows import shows

_TWO_HALLS = [hall(id="a", it_power_kw=100), hall(id="b", it_power_kw=100)]


def test_a_replica_of_16_gpus_cannot_run_on_5():
    plan = best(paper(sites=[], cloud_offers=cloud(), workloads=work(5, gpus_per_replica={"rack": 16})))
    assert rows(plan.allocations, "gpus", "replicas") == [(16, 1)]
    assert rows(plan.periods, "busy_gpus", "buffer_gpus") == [(5, 11)]


@shows("keep_replicas_in_one_place")
def test_a_replica_does_not_span_two_sites(backend):
    # Two sites of 10 GPUs would hold 16 for 2,000. It is rented instead.
    load = work(16, gpus_per_replica={"rack": 16})
    plan = best(paper(sites=_TWO_HALLS, cloud_offers=cloud(), workloads=load), backend)
    assert (bought(plan), rented(plan)) == (0, 16)


@shows("keep_replicas_in_one_place")
def test_spares_can_cost_a_site_a_whole_replica(backend):
    # Each site can allocate 9 of its 10 GPUs, which is one replica of 5. The third is rented.
    problem = paper(sites=_TWO_HALLS, cloud_offers=cloud(), workloads=work(15, gpus_per_replica={"rack": 5}))
    plan = best(problem | {"policy": problem["policy"] | {"spare_fraction": 0.1}}, backend)
    assert (bought(plan), rented(plan)) == (2, 5)


def test_sizes_that_do_not_divide_each_other_are_packed_site_by_site():
    # 7 + 7 + 4 is under 20, and the sites hold two 7s, or four 4s. But neither holds a 7 and a 4.
    loads = [
        work(14, id="sevens", gpus_per_replica={"rack": 7}),
        work(4, id="four", gpus_per_replica={"rack": 4}),
    ]
    plan = best(paper(sites=_TWO_HALLS, cloud_offers=cloud(), workloads=loads))
    assert (bought(plan), rented(plan)) == (2, 4)


def test_the_least_demand_still_takes_a_whole_replica():
    assert bought(best(paper(workloads=work(1e-6, gpus_per_replica={"rack": 8})))) == 1


def test_replicas_stay_where_they_were():
    fleet = [owned(1, site="a"), owned(1, site="b")]
    loads = [work([0, 10], id="late", gpus_per_replica={"rack": 10}), work(10, gpus_per_replica={"rack": 10})]
    plan = best(paper(periods=2, sites=_TWO_HALLS, existing_fleet=fleet, workloads=loads))
    assert len({row.site for row in plan.allocations if row.workload == "work"}) == 1


def test_the_part_of_a_replica_that_nothing_needs_pays_no_serving_cost():
    load = work(5, gpus_per_replica={"rack": 8}, serving_cost_per_demand_hour={"us": 0.1})
    plan = best(paper(sites=hall(region="us"), workloads=load))
    assert booked(plan, "serving") == {"2027-Q1": 5 * 2190 * 0.1}


def test_growth_software_gain_and_compliance_overhead_compound_by_the_year():
    # Demand doubles, each GPU does 25% more, and 20% more of them are needed: 12, then 19.2, then 30.72.
    load = work(peak_demand=10, growth_per_year=1, software_gain_per_year=0.25, compliance_overhead=0.2)
    plan = best(paper(start="2027", periods=3, workloads=load))
    assert rows(plan.coverage, "demand") == pytest.approx([10, 20, 40])
    assert rows(plan.allocations, "gpus") == pytest.approx([12, 19.2, 30.72])


@pytest.mark.parametrize(
    ("fields", "required"),
    [
        ({"growth_per_year": 15}, [20, 40]),  # It doubles each quarter.
        ({"growth_per_year": 15, "daily_shape": [1, 3]}, [30, 60]),
        ({"growth_per_year": 15, "peak_demand": 12}, [12, 24]),
        ({"growth_per_year": -15 / 16}, [10, 5]),  # Falling demand is highest at the start.
    ],
)
def test_with_growth_and_no_peak_the_peak_is_the_rate_at_the_periods_end(fields, required):
    plan = best(paper(periods=2, workloads=work(**fields)))
    assert rows(plan.coverage, "required") == pytest.approx(required)
    assumed = dict(rows(plan.assumptions, "field", "value")).get("problem.workloads[0].peak_demand", "")
    assert ("period's end" in assumed) == (required[0] >= 20)


def test_workloads_that_peak_at_different_hours_share_gpus():
    loads = [work(20, id="day", daily_shape=[1, 3]), work(20, id="night", daily_shape=[3, 1])]
    assert bought(best(paper(workloads=loads))) == 6  # Both peaks of 30.
    plan = best(cut(paper(workloads=loads), 0, 12))
    assert (bought(plan), plan.periods[0].utilization) == (4, pytest.approx(1))
    assert rows(plan.coverage, "block", "demand")[:2] == [("00:00-12:00", 10), ("12:00-24:00", 30)]


def test_the_spike_buffer_is_held_in_each_block():
    plan = best(cut(paper(workloads=work(20, daily_shape=[1, 3], spike_buffer=0.5)), 0, 12))
    assert (rows(plan.coverage, "required"), bought(plan)) == ([15, 45], 5)


@shows("hold_mean_utilization")
def test_the_utilization_target_holds_for_the_mean_of_the_day(backend):
    # 20 / 0.5 is 40 GPUs. The busy block alone would ask for 30 / 0.5.
    plan = best(cut(paper(workloads=work(20, daily_shape=[1, 3], target_utilization=0.5)), 0, 12), backend)
    assert (bought(plan), plan.periods[0].utilization) == (4, pytest.approx(0.5))


def test_an_hourly_offer_takes_the_peak_and_an_owned_rack_the_base():
    # A GPU costs 1,000 to own. To rent, it costs 2,190 for the whole day, and 547.50 for the evening.
    load = work(15, daily_shape=[1, 1, 1, 3])
    problem = paper(systems=rack(unit_price=10_000), cloud_offers=cloud(hourly=True), workloads=load)
    plan = best(cut(problem, 0, 18))
    assert (bought(plan), rows(plan.rentals, "block", "gpus", "cost")) == (1, [("18:00-24:00", 20, 10_950)])
    assert rows(plan.periods, "rented_gpus", "hourly_gpus") == [(0, 5)]


def test_hourly_gpus_are_not_rented_for_hours_with_no_demand():
    # The target asks for a mean of 20 GPUs. The cheap offer has 20 at any hour, and the night must not count.
    offers = [cloud(hourly=True, max_gpus=20), cloud(id="dear", hourly=True, price_per_gpu_hour=2)]
    load = work(daily_shape=[0, 1], target_utilization=0.5)
    plan = best(cut(paper(sites=[], cloud_offers=offers, workloads=load), 0, 12))
    assert rows(plan.rentals, "block", "gpus") == [("12:00-24:00", 20)] * 2


@shows("pay_for_tokens")
def test_steady_demand_is_bought_and_the_same_volume_in_bursts_goes_to_serverless(backend):
    # 10 requests a second are 78.84 million a quarter, and cost 7,884. Racks cost 1,000, or 24,000.
    steady, bursts = (
        best(
            cut(paper(models=TOY, workloads=chat(daily_shape=shape), serverless_offers=by_token()), 0, 1),
            backend,
        )
        for shape in ([1], [1] + [0] * 23)
    )
    assert (bought(steady), list(steady.serverless)) == (1, [])
    assert (bought(bursts), booked(bursts, "serverless")) == (0, {"2027-Q1": 7884})
    assert rows(bursts.serverless, "share", "output_tokens") == [pytest.approx((1, 7884e6))]


@shows("pay_for_tokens")
def test_serverless_bills_the_traffic_and_never_the_buffer(backend):
    # Half of each prompt is cached, and free: 7,884 less a quarter.
    load = chat(target_utilization=0.5, spike_buffer=1)
    load["inference"]["cached_prompt_fraction"] = 0.5
    offer = by_token(price_per_million_cached_tokens=0)
    plan = best(paper(sites=[], models=TOY, workloads=load, serverless_offers=offer), backend)
    assert (plan.summary.npv_cost, rows(plan.coverage, "serverless_demand", "required")) == (5913, [(10, 0)])


def test_the_same_traffic_costs_the_same_in_tokens_as_in_requests():
    load = chat(1000, demand_unit="DEMAND_UNIT_OUTPUT_TOKENS_PER_SECOND")
    assert (
        best(paper(sites=[], models=TOY, workloads=load, serverless_offers=by_token())).summary.npv_cost
        == 7884
    )


@shows("limit_token_rates")
def test_a_rate_limit_leaves_the_rest_to_gpus(backend):
    # Serverless is cheaper than renting, but its 400 tokens a second are 4 requests of the 10.
    offer = by_token(max_output_tokens_per_second=400)
    plan = best(
        paper(sites=[], cloud_offers=cloud(), models=TOY, workloads=chat(), serverless_offers=offer), backend
    )
    assert (rented(plan), rows(plan.serverless, "share")) == (6, [pytest.approx(0.4)])
    assert rows(plan.bottlenecks, "subject") == ["tokens"]


def test_a_cash_budget_counts_serverless_bills():
    load = chat(unserved_cost_per_demand_hour=100)
    problem = paper(
        sites=[], models=TOY, workloads=load, serverless_offers=by_token(), finance=budget(3942, kind=CASH)
    )
    assert rows(best(problem).coverage, "unserved_demand") == [pytest.approx(5, abs=1e-3)]


def test_a_run_spreads_over_its_window_and_stops_when_it_is_done():
    load = run(15, earliest_start="2027-Q2", deadline="2027-Q3")
    plan = best(paper(periods=4, workloads=load))
    assert (bought(plan), rows(plan.runs, "period")) == (1, ["2027-Q2", "2027-Q3"])
    assert (sum(rows(plan.runs, "gpus")), plan.runs[-1].progress) == (15, 1)


@shows("keep_runs_in_one_place")
def test_a_run_stays_in_one_place(backend):
    plan = best(paper(sites=_TWO_HALLS, cloud_offers=cloud(), workloads=run(15)), backend)
    assert rows(plan.runs, "offer", "gpus") == [("cloud", 15)]


@shows("fit_runs")
def test_a_run_holds_its_gpus_at_every_hour(backend):
    plan = best(cut(paper(workloads=[run(10), work(5, daily_shape=[0, 1])]), 0, 12), backend)
    assert bought(plan) == 2
    assert bought(best(paper(workloads=run(10)), backend)) == 1


@shows("limit_run_sizes")
def test_a_run_that_cannot_grow_starts_sooner(backend):
    offer = cloud(price_per_gpu_hour=[2, 1])
    plan = best(paper(periods=2, sites=[], cloud_offers=offer, workloads=run(10, max_gpus=6)), backend)
    assert rows(plan.runs, "gpus") == [4, 6]


def test_work_left_undone_pays_its_price_and_is_called_out():
    load = run(15) | {"unserved_cost_per_demand_hour": 2}
    plan = best(paper(sites=hall(it_power_kw=100), workloads=load))
    assert plan.summary.penalty == pytest.approx(5 * 2190 * 2)
    assert "run misses its deadline of 2027-Q1, with 33% undone." in rows(plan.warnings, "description")


def _tokens_or_clean_gpus(**carbon):
    """A quarter's 7,884 million tokens cost 7,884 and emit 78.84 tonnes. Clean GPUs cost 21,900."""
    tokens, clean = by_token(carbon_kg_per_million_output_tokens=10), cloud(carbon_kg_per_gpu_hour=0)
    problem = paper(sites=[], cloud_offers=clean, models=TOY, workloads=chat(), serverless_offers=tokens)
    return problem | {"carbon": carbon}


@shows("pay_for_carbon")
def test_tokens_pay_for_their_carbon(backend):
    plan = best(_tokens_or_clean_gpus(price_per_tonne=100), backend)
    assert (booked(plan, "carbon"), plan.summary.carbon_tonnes) == ({"2027-Q1": 7884}, pytest.approx(78.84))
    assert rows(plan.serverless, "carbon_tonnes") == [pytest.approx(78.84)]
    assert rented(best(_tokens_or_clean_gpus(price_per_tonne=200), backend)) == 10


@shows("limit_carbon")
def test_tokens_count_toward_the_cap_on_carbon(backend):
    plan = best(_tokens_or_clean_gpus(max_tonnes_per_year=4 * 78.84 * 0.3), backend)
    assert (rented(plan), rows(plan.serverless, "share")) == (7, [pytest.approx(0.3)])


def test_a_cap_that_tokens_alone_would_pass_is_named_in_the_conflict():
    plan = solve(_tokens_or_clean_gpus(max_tonnes_per_year=300) | {"cloud_offers": []})
    (conflict,) = plan.conflicts
    changes = [change for remedy in conflict.remedies for change in remedy.changes]
    needed = dict(rows(changes, "field", "needed"))["problem.carbon.max_tonnes_per_year"]
    assert needed == pytest.approx(4 * 78.84, rel=0.01)


def _on_demand(load, **terms):
    return paper(sites=[], cloud_offers=cloud(hourly=True, **terms), workloads=load)


def test_a_run_on_an_hourly_offer_pays_for_its_hours(backend):
    # 1,095 GPU-hours at 1 each, on the one lot of 8 GPUs.
    problem = _on_demand(run(0.5), gpu_multiple=8, carbon_kg_per_gpu_hour=1)
    for each in (problem, cut(problem, 0, 8)):
        plan = best(each, backend)
        assert rows(plan.runs, "gpus", "hours", "progress") == [(8, pytest.approx(1095 / 8), 1)]
        assert (booked(plan, "rental"), sum(rows(plan.rentals, "cost"))) == ({"2027-Q1": 1095}, 1095)
        assert plan.summary.carbon_tonnes == pytest.approx(1.095)
        assert rows(plan.periods, "rented_gpus", "hourly_gpus", "utilization") == [(0, 0.5, 1)]
        assert not plan.warnings


def test_a_run_takes_more_replicas_for_fewer_hours_to_fill_the_lots_of_an_hourly_offer():
    plan = best(_on_demand(run(0.6) | {"gpus_per_replica": {"rack": 12}}, gpu_multiple=8))
    assert (rows(plan.runs, "gpus"), plan.summary.npv_cost) == ([24], 0.6 * 2190)


def test_a_run_buys_its_hours_where_they_are_cheapest_and_holds_no_gpus_elsewhere():
    problem = _on_demand(run(5), price_per_gpu_hour=[2, 3, 1], max_gpus=4, gpu_multiple=4)
    problem["horizon"]["periods"] = 3
    plan = best(problem)
    assert rows(plan.runs, "period", "hours") == [("2027-Q1", pytest.approx(2190 / 4)), ("2027-Q3", 2190)]
    assert rows(plan.rentals, "cost") == [2 * 2190, 4 * 2190]


def test_released_hours_do_not_count_toward_a_minimum_spend():
    deal = {"id": "deal", "offers": ["cloud"], "min_spend": 3000}
    plan = best(_on_demand(run(0.5), gpu_multiple=8) | {"cloud_commitments": [deal]})
    assert plan.summary.npv_cost == 3000


def test_a_run_cannot_release_part_of_a_lot_that_another_workload_needs():
    # The 9 GPUs of steady work take two lots of 8, and the run fits in the rest.
    plan = best(_on_demand([work(9), run(0.5)], gpu_multiple=8))
    assert (rented(plan), plan.summary.npv_cost) == (16, 16 * 2190)
