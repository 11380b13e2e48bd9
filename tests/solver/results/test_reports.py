"""What a plan tells beside its decisions: room, use, allocations, limits, warnings and assumptions."""

import pytest

from fleetplan import solver
from fleetplan.v1 import Origin
from tests.support.problems import best, budget, cloud, hall, message, owned, paper, rack, rows, work


def test_site_usage_gives_what_is_used_and_free_and_the_limit_that_binds():
    site = hall(it_power_kw=[450, 250], rack_positions=3, air_pue=1.5)
    roomy, full = best(paper([20, 20], sites=site)).site_usage
    assert (roomy.racks, roomy.racks_free, roomy.it_kw, roomy.it_kw_free, roomy.facility_kw) == (
        2,
        1,
        200,
        250,
        300,
    )
    assert (roomy.room_units, roomy.binding_limits) == (1, [])
    assert (full.room_units, full.binding_limits, full.next_system) == (0, ["it_power_kw"], "rack")
    assert not full.HasField("facility_kw_free")


def test_gpus_are_busy_buffer_spare_or_surplus():
    # Of 50 GPUs, 5 are spare and 20 are allocated, of which demand fills 10.
    plan = best(paper(existing_fleet=owned(5), policy={"target_utilization": 0.5, "spare_fraction": 0.1}))
    counts = rows(plan.periods, "busy_gpus", "buffer_gpus", "spare_gpus", "surplus_gpus", "utilization")
    assert counts == [pytest.approx((10, 10, 5, 25, 0.2))]


def test_among_equally_cheap_allocations_work_stays_where_it_was(backend):
    # Only the second hall has GPUs at first. The work stays there when the first gets some.
    existing = [owned(2, first_period="2027-Q2"), owned(1, site="second")]
    plan = best(paper([8, 8, 14, 14], sites=[hall(), hall(id="second")], existing_fleet=existing), backend)
    assert [row.gpus for row in plan.allocations if row.site == "second"][:2] == pytest.approx([8, 8])
    third, fourth = (
        {row.site: row.gpus for row in plan.allocations if row.period == q} for q in ("2027-Q3", "2027-Q4")
    )
    assert third["second"] >= 8
    assert (fourth, sum(fourth.values())) == (pytest.approx(third), pytest.approx(14))


def test_two_workloads_do_not_swap_systems_from_one_period_to_the_next(backend):
    both = {"rack": 1, "other": 1}
    problem = paper(
        periods=4,
        systems=[rack(), rack(id="other")],
        existing_fleet=[owned(1), owned(1, system="other")],
        workloads=[work(10, throughput_per_gpu=both), work(10, id="batch", throughput_per_gpu=both)],
    )
    plan = best(problem, backend)
    shares = {(row.workload, row.system, round(row.gpus, 6)) for row in plan.allocations}
    assert len(plan.allocations) == 4 * len(shares)


def test_a_cheaper_allocation_beats_staying_put():
    sites = [hall(region="dear"), hall(id="second", region="cheap", it_power_kw=[0, 100])]
    existing = [owned(1), owned(1, site="second", first_period="2027-Q2")]
    load = work(serving_cost_per_demand_hour={"dear": 0.001})
    plan = best(paper(periods=2, sites=sites, existing_fleet=existing, workloads=load))
    assert rows(plan.allocations, "site") == ["hall", "second"]


@pytest.mark.parametrize(
    ("tables", "fields"),
    [
        ({}, []),
        ({"sites": hall(it_power_kw=250)}, ["sites[0].it_power_kw"]),
        ({"sites": hall(rack_positions=2)}, ["sites[0].rack_positions"]),
        ({"systems": rack(max_deliveries=2)}, ["systems[0].max_deliveries"]),
        ({"finance": budget(2500)}, ["finance.budgets[0].amount"]),
        ({"finance": budget(9000)}, []),
        (
            {"sites": [], "cloud_offers": [cloud(max_gpus=8), cloud(id="dear", price_per_gpu_hour=2)]},
            ["cloud_offers[0].max_gpus"],
        ),
    ],
)
def test_bottlenecks_are_the_limits_that_leave_no_room(tables, fields):
    plan = best(paper(30, **{"cloud_offers": cloud()} | tables))
    assert rows(plan.bottlenecks, "field", "periods") == [
        (f"problem.{field}", ["2027-Q1"]) for field in fields
    ]


def _h200(**fields):
    load = work(0, throughput_per_gpu={"h200": 1})
    return {"periods": 4, "systems": {"id": "h200"} | fields, "workloads": load, "cloud_offers": []}


@pytest.mark.parametrize(
    ("tables", "code", "words"),
    [
        (
            {"systems": rack(liquid_heat_fraction=1)},
            "SYSTEM_FITS_NOWHERE",
            "In hall, it needs liquid cooling",
        ),
        ({"sites": hall(max_rack_kw=50)}, "SYSTEM_FITS_NOWHERE", "100 kW and max_rack_kw is 50"),
        ({"systems": rack(unit_price=None)}, "NO_PRICE", "cannot be ordered"),
        ({"systems": rack(lead_time_months=1)}, "ARRIVES_TOO_LATE", "none can arrive"),
        ({"systems": [rack(), rack(id="spare")]}, "SYSTEM_SERVES_NOTHING", "spare"),
        ({"sites": hall(max_rack_weight_kg=900)}, "WEIGHT_UNKNOWN", "floor"),
        ({"sites": hall(electricity_price_per_kwh=9)}, "UNUSUAL_RATE", "cents"),
        (
            {
                "systems": [rack(), rack(id="slow")],
                "workloads": work(throughput_per_gpu={"rack": 1, "slow": 0.001}),
            },
            "UNUSUAL_RATE",
            "1,000 times",
        ),
        (_h200(unit_price=3000), "FAR_FROM_CATALOG", "times below"),
        (_h200(unit_price=3e8), "FAR_FROM_CATALOG", "times above"),
        (
            _h200() | {"cloud_offers": cloud(system="h200", price_per_gpu_hour=0.03)},
            "FAR_FROM_CATALOG",
            "cloud",
        ),
        ({"existing_fleet": owned(4)}, "IDLE_CAPACITY", "75%"),
        ({"workloads": work(unserved_cost_per_demand_hour=0)}, "UNSERVED_DEMAND", "100%"),
        ({"workloads": work(spike_buffer=1, thin_buffer_cost_per_demand_hour=0)}, "THIN_BUFFER", "2027-Q1"),
    ],
)
def test_a_plan_warns_of_what_a_careful_planner_would_query(tables, code, words):
    (warning,) = best(paper(**{"cloud_offers": cloud()} | tables)).warnings
    assert warning.code == code
    assert words in warning.description


def test_a_plain_problem_draws_no_warning():
    assert best(paper()).warnings == []


def test_assumptions_list_each_default_relied_on_and_nothing_that_was_given():
    assumed = {row.field: row for row in best(paper()).assumptions}
    pue = assumed["problem.sites[0].air_pue"]
    assert (pue.subject, pue.value, pue.origin) == ("hall", "1.45", Origin.ORIGIN_DEFAULT)
    assert not {
        "problem.finance.discount_rate",
        "problem.systems[0].power_kw",
        "problem.sites[0].liquid_pue",
    } & set(assumed)


def test_the_defaults_are_those_of_the_contract():
    problem = paper(
        sites=hall(liquid_cooling=True, max_air_kw_per_rack=None, build={}),
        cloud_offers=cloud(gpu_multiple=None),
    )
    filled = solver.validate(message(problem | {"policy": {}, "finance": {}})).resolved_problem
    margins = rows([filled.policy], "target_utilization", "spike_buffer", "spare_fraction", "contingency")
    assert margins == [(0.7, 0.25, 0, 0.35)]
    assert rows([filled.finance], "discount_rate", "obsolescence_per_year") == [(0.1, 0)]
    assert rows(filled.systems, "average_power_fraction", "service_life_months", "orderable") == [
        (0.8, 60, True)
    ]
    assert rows(filled.sites, "air_pue", "liquid_pue", "max_air_kw_per_rack") == [(1.45, 1.15, 40)]
    assert rows(filled.cloud_offers, "term_months", "gpu_multiple") == [(3, 10)]
    assert (filled.sites[0].build.service_life_months, filled.currency_code) == (180, "USD")
