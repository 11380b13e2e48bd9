"""An infeasible problem says why, and each remedy that it offers is true."""

import pytest

from fleetplan.files import read_problem
from tests.support.conflicts import check_remedies, conflicts_of
from tests.support.generate import tiny
from tests.support.paths import EXAMPLES
from tests.support.problems import (
    BEST_EFFORT,
    CASH,
    INFEASIBLE,
    OPTIMAL,
    bought,
    budget,
    cloud,
    hall,
    owned,
    paper,
    quote,
    rack,
    rows,
    solve,
    work,
)
from tests.support.thorough import first


def needs(conflict):
    """The value that each one-change remedy needs, by field."""
    return {
        change.field.removeprefix("problem."): change.added_id or change.needed
        for remedy in conflict.remedies
        for change in remedy.changes
        if len(remedy.changes) == 1
    }


def test_a_full_site_needs_more_power_or_more_rented_gpus(backend):
    # 35 GPUs in Q2: two racks fit and 4 can be rented. A fourth rack takes 150 kW more, or rent 11 more.
    problem = paper([10, 35], sites=hall(it_power_kw=250), cloud_offers=cloud(max_gpus=4))
    (conflict,) = conflicts_of(problem, backend)
    assert (conflict.workloads, conflict.periods) == (["work"], ["2027-Q2"])
    assert needs(conflict) == {"sites[0].it_power_kw": 400, "cloud_offers[0].max_gpus": 15}
    assert {"hall needs 150 kW more IT power in 2027-Q2", "rent 11 more GPUs from cloud in 2027-Q2"} < set(
        rows(conflict.remedies, "description")
    )


def test_a_conflict_that_comes_only_from_whole_racks_says_so(backend):
    (conflict,) = conflicts_of(paper(25, sites=hall(it_power_kw=250)), backend)
    assert "come whole" in conflict.description
    assert needs(conflict) == {"sites[0].it_power_kw": 300}


def test_demand_before_the_first_delivery_blames_the_lead_time(backend):
    (conflict,) = conflicts_of(paper([0, 10, 10, 10], systems=rack(lead_time_months=9)), backend)
    assert "No order can arrive before 2027-Q4" in conflict.description
    assert needs(conflict) == {"systems[0].lead_time_months": 3}


_CASES = {
    "budget": (paper(30, finance=budget(2500)), {"finance.budgets[0].amount": 3000}),
    "reserve": (paper(finance=budget(1000, includes_reserve=True)), {"finance.budgets[0].amount": 1350}),
    "fixed costs alone": (
        paper(0, sites=hall(fixed_cost_per_month=100), finance=budget(250, kind=CASH)),
        {"finance.budgets[0].amount": 300},
    ),
    "vendor": (paper(30, systems=rack(max_deliveries=2)), {"systems[0].max_deliveries": 3}),
    "lots": (
        paper(systems=rack(order_multiple=4), sites=hall(it_power_kw=250)),
        {"sites[0].it_power_kw": 400, "systems[0].order_multiple": 2},
    ),
    "positions": (paper(30, sites=hall(rack_positions=2)), {"sites[0].rack_positions": 3}),
    "no liquid": (paper(systems=rack(liquid_heat_fraction=0.9)), {"sites[0].liquid_cooling": 1}),
    "weak floor": (
        paper(systems=rack(weight_kg=1500), sites=hall(max_rack_weight_kg=1000)),
        {"sites[0].max_rack_weight_kg": 1500},
    ),
    "barred": (paper(sites=hall(allowed_systems=["h100"])), {"sites[0].allowed_systems": "rack"}),
    "region": (
        paper(
            sites=[hall(region="us"), hall(id="eu", region="eu", it_power_kw=0)],
            workloads=work(regions=["eu"]),
        ),
        {"sites[1].it_power_kw": 100, "workloads[0].regions": "us"},
    ),
    "slow build": (
        paper([0, 10], sites=hall(build={"cost": 1, "lead_time_months": 18})),
        {"sites[0].build.lead_time_months": 3},
    ),
}


@pytest.mark.parametrize(("problem", "expected"), _CASES.values(), ids=_CASES)
def test_each_kind_of_limit_is_named_with_the_value_that_it_needs(backend, problem, expected):
    (conflict,) = conflicts_of(problem, backend)
    assert needs(conflict) == expected


def test_two_limits_that_must_both_rise_make_one_remedy(backend):
    (conflict,) = conflicts_of(paper(30, sites=hall(it_power_kw=200), finance=budget(2000)), backend)
    assert sorted(rows(conflict.remedies[0].changes, "needed")) == [300, 3000]


def test_two_promises_that_no_plan_can_keep_are_waived_together():
    quotes = [quote(id=name, min_total_units=1, lead_time_months=6) for name in ("acme", "zenith")]
    problem = paper(quotes=[*quotes, quote(id="sound", min_total_units=1)])
    (conflict,) = conflicts_of(problem)
    assert rows(conflict.remedies[0].changes, "subject") == ["acme", "zenith"]
    check_remedies(problem, [conflict])


def test_two_independent_conflicts_are_told_apart(backend):
    problem = paper(
        sites=[hall(id=name, region=name, it_power_kw=100) for name in ("us", "eu")],
        workloads=[work(20, id="us", regions=["us"]), work(30, id="eu", regions=["eu"])],
    )
    conflicts = list(conflicts_of(problem, backend))
    assert {conflict.workloads[0]: needs(conflict) for conflict in conflicts} == {
        "us": {"sites[0].it_power_kw": 200},
        "eu": {"sites[1].it_power_kw": 300},
    }
    check_remedies(problem, conflicts)


@pytest.mark.parametrize(
    "problem",
    [*(problem for problem, _ in _CASES.values()), read_problem(EXAMPLES / "infeasible.yaml")],
    ids=[*_CASES, "example"],
)
def test_every_remedy_mends_its_conflict(problem):
    check_remedies(problem, list(conflicts_of(problem)))


@pytest.mark.parametrize("seed", first(3, range(12)))
@pytest.mark.thorough
def test_every_remedy_of_a_random_problem_mends_its_conflict(seed):
    problem = tiny(seed, strict=True)
    while not (conflicts := list(solve(problem).conflicts)):
        seed += 1000
        problem = tiny(seed, strict=True)
    check_remedies(problem, conflicts)


def test_best_effort_serves_demand_before_any_buffer_and_then_spends_least(backend):
    # Three racks fit. Both demands take 25 GPUs, and the other 5 are buffer. The dear rack is no better.
    both = {"rack": 1, "dear": 1}
    workloads = [
        work(10, target_utilization=0.25, throughput_per_gpu=both),
        work(15, id="batch", throughput_per_gpu=both),
    ]
    systems = [rack(id="dear", unit_price=2000), rack()]
    plan = solve(
        paper(systems=systems, sites=hall(it_power_kw=300), workloads=workloads), backend, best_effort=True
    )
    assert (plan.status, len(plan.conflicts), plan.summary.npv_cost) == (BEST_EFFORT, 1, 3000)
    assert rows(plan.coverage, "unserved_demand", "missing_buffer") == [
        pytest.approx((0, 25)),
        pytest.approx((0, 0)),
    ]


def test_best_effort_pays_any_price_to_serve_one_more_gpu(backend):
    problem = paper(30, sites=hall(it_power_kw=200), cloud_offers=cloud(price_per_gpu_hour=1e6, max_gpus=1))
    assert rows(solve(problem, backend, best_effort=True).coverage, "unserved_demand") == [pytest.approx(9)]


def test_best_effort_changes_nothing_where_a_plan_exists(backend):
    plan = solve(paper(), backend, best_effort=True)
    assert (plan.status, bought(plan), len(plan.conflicts)) == (OPTIMAL, 1, 0)


def test_best_effort_never_breaks_a_budget_that_the_existing_fleet_alone_passes(backend):
    problem = paper(
        systems=rack(support_cost_per_year=400), existing_fleet=owned(1), finance=budget(99, kind=CASH)
    )
    plan = solve(problem, backend, best_effort=True)
    assert (plan.status, needs(plan.conflicts[0])) == (INFEASIBLE, {"finance.budgets[0].amount": 100})
