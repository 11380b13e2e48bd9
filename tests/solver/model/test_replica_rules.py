"""Menus of replica sizes, on cases that can be checked on paper."""

import pytest

from tests.support.problems import (
    TOY,
    best,
    booked,
    bought,
    by_token,
    chat,
    cloud,
    cut,
    hall,
    menu,
    owned,
    paper,
    rack,
    rented,
    rows,
    run,
    work,
)
from tests.support.shows import shows

EIGHTS = menu({8: 1})
FULL = [hall(id="a", it_power_kw=100), hall(id="b", it_power_kw=100)]  # One rack each.


def _sizes(plan, workload="work"):
    """By size, the count of replicas."""
    counts = {}
    for row in plan.allocations:
        if row.workload == workload:
            counts[row.gpus_per_replica] = counts.get(row.gpus_per_replica, 0) + row.replicas
    return counts


def test_a_lone_rack_with_spares_runs_smaller_replicas(backend):
    # 70.56 of its 72 GPUs may be used. Two 24s, two 8s and three 2s do 48 + 15.2 + 4.8 of the 70 required.
    load = work(56, replica_sizes=menu({2: 0.8, 8: 0.95, 24: 0.999, 72: 1}), target_utilization=0.8)
    plan = best(
        paper(systems=rack(gpus_per_unit=72), workloads=load, policy={"spare_fraction": 0.02}), backend
    )
    assert (bought(plan), _sizes(plan)) == (1, {24: 2, 8: 2, 2: 3})
    assert rows(plan.sized_allocations, "gpus") == [pytest.approx(70)]
    assert rows(plan.coverage, "capacity", "lost_to_rounding") == [pytest.approx((70, 70 - 67.952))]


@shows("fit_replicas_into_domains")
def test_a_replica_that_takes_most_of_a_rack_shares_it_only_with_small_ones(backend):
    racks = rack(gpus_per_unit=72, nvlink_domain_gpus=72)

    def racks_for(*loads):
        return bought(best(paper(systems=racks, workloads=list(loads)), backend))

    # Two racks have the GPUs for three replicas of 48, but each rack holds only one.
    assert racks_for(work(144, replica_sizes=menu({48: 1}))) == 3
    # The 24 GPUs beside each of two take a replica of 24. The 16 beside each of two of 56 take only 8s.
    assert (
        racks_for(work(96, replica_sizes=menu({48: 1})), work(48, id="b", replica_sizes=menu({24: 1}))) == 2
    )
    large = work(112, replica_sizes=menu({56: 1}))
    assert racks_for(large, work(24, id="b", replica_sizes=menu({24: 1}))) == 3
    assert racks_for(large, work(32, id="b", replica_sizes=EIGHTS)) == 2


@shows("leave_gaps_in_domains")
def test_a_rack_of_72_holds_four_replicas_of_16(backend):
    def racks_for(*loads):
        racks = rack(gpus_per_unit=72, nvlink_domain_gpus=72)
        return bought(best(paper(systems=racks, workloads=list(loads)), backend))

    small, large = (
        work(gpus, id="b", gpus_per_replica={"rack": size}) for gpus, size in ((16, 8), (144, 144))
    )
    for size in ({"gpus_per_replica": {"rack": 16}}, {"replica_sizes": menu({16: 1})}):
        assert racks_for(work(9 * 16, **size)) == 3  # Though two have the GPUs.
        assert racks_for(work(8 * 16, **size), small) == 2
        assert racks_for(work(9 * 16, **size), large) == 5


def test_exact_sizes_and_those_on_menus_that_take_most_of_a_rack_do_not_share_one():
    loads = [work(96, replica_sizes=menu({48: 1})), work(112, id="b", gpus_per_replica={"rack": 56})]
    assert bought(best(paper(systems=rack(gpus_per_unit=72, nvlink_domain_gpus=72), workloads=loads))) == 4


def test_a_workload_with_an_exact_size_on_any_system_gets_no_allowance():
    def racks_for(**sizes):
        systems = [rack(gpus_per_unit=100), rack(id="other", orderable=False)]
        rates = {"rack": 1, "other": 1}
        load = work(97, target_utilization=0.97, throughput_per_gpu=rates, replica_sizes=menu({49: 1}))
        return bought(best(paper(systems=systems, workloads=load | sizes)))

    # 100 GPUs are required, and two replicas on one rack carry 98.
    assert (racks_for(), racks_for(gpus_per_replica={"other": 2})) == (1, 2)


def test_a_racks_spares_stand_beside_a_replica_that_takes_most_of_it(backend):
    racks, load = rack(gpus_per_unit=72, nvlink_domain_gpus=72), work(68, replica_sizes=menu({68: 1}))
    assert bought(best(paper(systems=racks, workloads=load, policy={"spare_fraction": 0.05}), backend)) == 1


@shows("place_whole_replicas")
def test_replicas_from_a_menu_span_no_two_sites(backend):
    # Two sites of 10 GPUs hold two replicas of 8, and 20 GPUs' work takes a third.
    plan = best(paper(sites=FULL, cloud_offers=cloud(), workloads=work(20, replica_sizes=EIGHTS)), backend)
    assert (bought(plan), rented(plan), _sizes(plan)) == (2, 8, {8: 3})


@shows("cover_demand_in_replicas")
def test_a_workload_with_no_buffer_loses_nothing_to_rounding(backend):
    # 8.1 is within 3% of one replica, but all of it is peak demand.
    plan = best(paper(workloads=work(8.1, replica_sizes=EIGHTS)), backend)
    assert (bought(plan), _sizes(plan), rows(plan.coverage, "lost_to_rounding")) == (2, {8: 2}, [0])


@shows("cover_demand_in_replicas")
def test_a_workload_of_less_than_one_replica_gets_a_whole_one(backend):
    plan = best(paper(sites=[], cloud_offers=cloud(), workloads=work(3, replica_sizes=EIGHTS)), backend)
    assert (rented(plan), rows(plan.sized_allocations, "gpus")) == (8, [3])


@pytest.mark.parametrize(("allowance", "racks", "lost"), [(None, 1, 0.2), (0.02, 2, 0), (0, 2, 0)])
def test_the_allowance_is_the_most_that_rounding_may_take_of_the_buffer(allowance, racks, lost):
    # 8.2 is required, and one replica is 2.4% short of that.
    load = work(4.1, replica_sizes=EIGHTS, target_utilization=0.5)
    plan = best(paper(workloads=load, policy={"rounding_allowance": allowance}))
    assert (bought(plan), *rows(plan.coverage, "lost_to_rounding")) == (racks, pytest.approx(lost))
    assert rows(plan.coverage, "missing_buffer") == [0]


def test_the_fleet_has_all_that_is_required_in_gpus_even_where_replicas_could_do_with_less():
    load = work(5.1, replica_sizes=menu({10: 1}), target_utilization=0.5)
    assert bought(best(paper(workloads=load))) == 2


def test_a_size_that_is_given_stays_exact_beside_a_menu():
    given = work(4.1, id="given", gpus_per_replica={"rack": 8}, target_utilization=0.5)
    plan = best(paper(workloads=[given, work(4, replica_sizes=menu({4: 1}))]))
    assert (bought(plan), _sizes(plan, "given"), _sizes(plan)) == (2, {8: 2}, {4: 1})


def test_a_workload_with_no_menu_loses_nothing_to_rounding():
    # Its fewest GPUs are one fast replica of 4, which does 12. Beside the menu's it gets a slow one of 8.
    systems = [rack(), rack(id="fast", gpus_per_unit=6)]
    given = work(
        6, id="given", throughput_per_gpu={"rack": 1, "fast": 3}, gpus_per_replica={"rack": 8, "fast": 4}
    )
    load = work(2, throughput_per_gpu={"fast": 1}, replica_sizes=menu({6: 1}, "fast"))
    fleet = [owned(1), owned(1, system="fast")]
    plan = best(paper(systems=systems, existing_fleet=fleet, workloads=[given, load]))
    assert (bought(plan), _sizes(plan, "given")) == (0, {8: 1})
    assert rows(plan.coverage, "lost_to_rounding") == [0, 0]


def test_demand_that_replicas_cannot_serve_pays_its_price(backend):
    # One GPU's work for a quarter costs 219 unserved, against 1,000 for a second rack.
    load = work(9, replica_sizes=EIGHTS, unserved_cost_per_demand_hour=0.1)
    plan = best(paper(workloads=load), backend)
    assert (bought(plan), plan.summary.penalty) == (1, pytest.approx(219))
    assert rows(plan.coverage, "unserved_demand") == [pytest.approx(1)]


def test_buffer_that_is_lost_beyond_the_allowance_pays_its_price(backend):
    # Of the 10 required, 0.3 may go to rounding, and a replica does 8.
    load = work(5, replica_sizes=EIGHTS, target_utilization=0.5, thin_buffer_cost_per_demand_hour=0.1)
    plan = best(paper(workloads=load), backend)
    assert (bought(plan), plan.summary.penalty) == (1, pytest.approx(1.7 * 219))


@shows("cover_demand_in_replicas")
def test_a_thin_buffer_is_no_leave_to_miss_demand(backend):
    load = work(9, replica_sizes=EIGHTS, target_utilization=0.9, thin_buffer_cost_per_demand_hour=0.001)
    assert bought(best(paper(workloads=load), backend)) == 2


def test_what_a_replica_cannot_take_goes_to_a_serverless_offer(backend):
    # The ninth request a second costs 788.40 by the token, against 1,000 for a second rack.
    load = chat(9, replica_sizes=EIGHTS)
    plan = best(paper(workloads=load, models=TOY, serverless_offers=by_token()), backend)
    assert (bought(plan), plan.summary.npv_cost) == (1, pytest.approx(1788.4))
    assert rows(plan.serverless, "share") == [pytest.approx(1 / 9)]


def test_each_block_of_hours_has_its_own_replicas():
    load = work(6, replica_sizes=menu({4: 1}), daily_shape=[1, 3])
    plan = best(cut(paper(sites=[], cloud_offers=cloud(hourly=True), workloads=load), 0, 12))
    assert (rows(plan.rentals, "gpus"), rows(plan.allocations, "replicas")) == ([4, 12], [1, 3])


@shows("cover_demand_in_replicas")
def test_replicas_hold_the_utilization_target_over_the_day(backend):
    # The target asks for a mean of 10. A replica of 8 covers each block's peak of 5, and is 20% short.
    load = work(5, replica_sizes=EIGHTS, target_utilization=0.5)
    assert bought(best(cut(paper(workloads=load), 0, 12), backend)) == 2


@shows("guard_replicas")
def test_replicas_survive_an_outage(backend):
    # In GPUs, a rack in each site carries 9 if the other is lost. In replicas of 8 that takes two in each.
    load = work(9, replica_sizes=EIGHTS, survives_loss_of="OUTAGE_SITE")
    plan = best(paper(sites=[hall(id="a"), hall(id="b")], workloads=load), backend)
    assert rows(plan.allocations, "site", "replicas") == [("a", 2), ("b", 2)]


@shows("guard_replicas")
def test_the_owned_share_is_of_replicas_too(backend):
    # Half of 18 fits one rack in GPUs, and takes two in replicas of 8. Renting is all but free.
    load = work(18, replica_sizes=EIGHTS, min_owned_share=0.5)
    assert bought(best(paper(cloud_offers=cloud(price_per_gpu_hour=0.001), workloads=load), backend)) == 2


def test_a_run_takes_its_gpus_from_those_that_replicas_could_use(backend):
    # 5 and 4 GPUs fit one rack, but a replica of 8 beside the run's 4 does not.
    plan = best(paper(workloads=[work(5, replica_sizes=EIGHTS), run(4)]), backend)
    assert (bought(plan), rows(plan.allocations, "workload", "gpus")) == (2, [("work", 8), ("run", 4)])


def test_room_that_is_left_makes_up_for_rounding_where_the_fit_is_tight():
    # 6.1 is required, of which the allowance would let 0.1 go. The priced workload has no room for its 8.
    priced = work(2, id="priced", replica_sizes=EIGHTS, unserved_cost_per_demand_hour=0.001)
    load = work(3.05, replica_sizes=menu({1: 1}), target_utilization=0.5)
    plan = best(paper(sites=FULL[0], workloads=[priced, load]))
    assert (_sizes(plan), rows(plan.coverage, "lost_to_rounding")) == ({1: 7}, [0, 0])


def test_serving_is_paid_only_on_the_traffic_that_replicas_carry():
    # The site has room for one replica, so one of the 9 goes unserved, whatever the GPUs could do.
    prices = {"unserved_cost_per_demand_hour": 1, "thin_buffer_cost_per_demand_hour": 0.1}
    load = work(9, replica_sizes=EIGHTS, target_utilization=0.75, serving_cost_per_demand_hour={"east": 0.5})
    plan = best(paper(sites=hall(it_power_kw=100, region="east"), workloads=load | prices))
    assert booked(plan, "serving") == {"2027-Q1": 8 * 0.5 * 2190}


def test_gpus_in_a_replica_are_no_surplus():
    plan = best(paper(workloads=work(3, replica_sizes=EIGHTS)))
    assert rows(plan.periods, "busy_gpus", "buffer_gpus", "surplus_gpus") == [(3, 5, 2)]


def test_small_replicas_do_not_stand_in_for_a_large_one_that_takes_fewer_gpus():
    # One 72, three 24s and some 8s would also do the work of 138, but in 168 GPUs or more.
    load = work(138 * 0.7, replica_sizes=menu({8: 0.09, 24: 0.87, 72: 1}), target_utilization=0.7)
    plan = best(paper(systems=rack(gpus_per_unit=72), existing_fleet=owned(3), workloads=load))
    assert _sizes(plan) == {72: 2}
