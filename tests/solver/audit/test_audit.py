"""Break a sound plan in each way, or tighten its problem under it, and the audit names what is wrong."""

import copy
import math
from functools import cache
from importlib import import_module

import pytest

from fleetplan.schema.fields import assign, locate
from fleetplan.solver import SolverError
from fleetplan.solver.audit import Violation, audit
from fleetplan.v1 import Plan
from tests.support.problems import (
    CASH,
    REMAINING_LIFE,
    best,
    budget,
    cloud,
    hall,
    owned,
    paper,
    rack,
    resolved,
    rows,
    solve,
    work,
)

# It keeps one rack, orders one for the hall and two for an annex that it builds, and rents in both quarters.
_PROBLEM = paper(
    periods=2,
    systems=rack(
        weight_kg=1000,
        liquid_heat_fraction=0.5,
        lead_time_months=3,
        deposit_fraction=0.2,
        order_cost=50,
        support_cost_per_year=40,
    ),
    sites=[
        hall(
            region="us",
            it_power_kw=200,
            liquid_cooling=True,
            rack_positions=5,
            electricity_price_per_kwh=0.001,
            rent_per_kw_month=1,
            fixed_cost_per_month=5,
        ),
        hall(id="annex", region="us", it_power_kw=200, liquid_cooling=True, build={"cost": 500}),
    ],
    existing_fleet=owned(1),
    cloud_offers=cloud(region="us", term_months=6, gpu_multiple=2),
    workloads=work([10, 30], target_utilization=0.5, serving_cost_per_demand_hour={"us": 0.01}),
    policy={"spare_fraction": 0.1},
    finance={"discount_rate": 0.1, "terminal_value": REMAINING_LIFE}
    | budget(1e6, kind=CASH, includes_reserve=True),
)


@cache
def _sound():
    return resolved(_PROBLEM), best(_PROBLEM)


@pytest.fixture
def problem():
    return copy.deepcopy(_sound()[0])


@pytest.fixture
def plan():
    return copy.deepcopy(_sound()[1])


def broken_rules(problem, plan):
    return set(rows(audit(problem, plan), "rule"))


def test_a_sound_plan_passes(problem, plan):
    assert audit(problem, plan) == []
    assert (len(plan.orders), len(plan.builds), len(plan.rentals), len(plan.summary.categories)) == (
        2,
        1,
        2,
        11,
    )


@pytest.mark.parametrize(
    ("path", "value", "rule"),
    [
        ("systems[0].orderable", False, None),
        ("systems[0].lead_time_months", 4, None),
        ("systems[0].order_multiple", 2, None),
        ("systems[0].max_deliveries", [2], None),
        ("systems[0].unit_price", [1001], "orders"),
        ("systems[0].order_cost", [51], "ledger"),
        ("systems[0].support_cost_per_year", 41, "ledger"),
        ("systems[0].service_life_months", 57, "tail"),
        ("sites[0].it_power_kw", [199.99], None),
        ("sites[0].facility_power_kw", [259], None),
        ("sites[0].air_cooling_kw", [99], None),
        ("sites[0].liquid_cooling_kw", [99], None),
        ("sites[0].rack_positions", [1], None),
        ("sites[0].max_rack_kw", 99, None),
        ("sites[0].max_air_kw_per_rack", 49, None),
        ("sites[0].max_rack_weight_kg", 999, None),
        ("sites[0].liquid_cooling", False, None),
        ("sites[0].allowed_systems", ["h100"], None),
        ("sites[0].electricity_price_per_kwh", [0.002], "ledger"),
        ("sites[0].rent_per_kw_month", [2], "ledger"),
        ("sites[0].fixed_cost_per_month", [6], "ledger"),
        ("sites[1].build.lead_time_months", 3, None),
        ("cloud_offers[0].gpu_multiple", 64, None),
        ("cloud_offers[0].max_gpus", [20], None),
        ("workloads[0].regions", ["eu"], None),
        ("workloads[0].demand", [21, 30], None),
        ("workloads[0].target_utilization", 0.4, "buffer"),
        ("workloads[0].target_utilization", 0.6, "allocations"),
        ("policy.spare_fraction", 0.2, "allocations"),
        ("policy.contingency", 0.3, "summary"),
        ("finance.discount_rate", 0.2, "ledger"),
        ("finance.obsolescence_per_year", 0.2, "tail"),
    ],
)
def test_a_plan_made_for_other_terms_is_caught(problem, plan, path, value, rule):
    row, field = locate(problem, f"problem.{path}")
    assign(row, field, value)
    assert (rule or field.name) in broken_rules(problem, plan)


def test_a_budget_passed_by_two_cents_is_caught(problem, plan):
    usage = plan.budgets[0]
    problem.finance.budgets[0].amount = usage.amount = usage.spent + usage.reserve - 0.02
    usage.free = -0.02
    assert rows(audit(problem, plan), "description")[0].startswith("The plan passes the budget")


def test_units_in_a_site_that_was_never_built_are_caught(problem, plan):
    del plan.builds[:]
    assert "build" in broken_rules(problem, plan)


def test_a_site_built_twice_is_caught(problem, plan):
    plan.builds.append(plan.builds[0])
    assert broken_rules(problem, plan) == {"builds"}


def test_a_system_that_cannot_serve_the_workload_is_caught(problem, plan):
    problem.workloads[0].throughput_per_gpu["rack"] = 0
    assert broken_rules(problem, plan) == {"throughput_per_gpu"}


_TABLES = [
    "orders",
    "builds",
    "rentals",
    "placements",
    "allocations",
    "coverage",
    "periods",
    "ledger",
    "site_usage",
    "budgets",
]
_ADVICE = {"room_units", "tidying_cost"}  # No limit or total rests on these.


def _fields(table, *types):
    fields = Plan.DESCRIPTOR.fields_by_name[table].message_type.fields
    return [field.name for field in fields if field.type in types and not field.is_repeated]


@pytest.mark.parametrize("table", [*_TABLES, "summary"])
def test_every_misstated_figure_is_caught(problem, plan, table):
    kind, missed = type(Plan.DESCRIPTOR.fields[0]), []
    for name in set(_fields(table, kind.TYPE_DOUBLE, kind.TYPE_INT32)) - _ADVICE:
        for error in (1, -1, math.nan) if name in _fields(table, kind.TYPE_DOUBLE) else (1, -1):
            broken = copy.deepcopy(plan)
            row = broken.summary if table == "summary" else getattr(broken, table)[0]
            setattr(row, name, getattr(row, name) + error)
            missed += [] if audit(problem, broken) else [(name, error)]
    assert missed == []


@pytest.mark.parametrize("table", _TABLES)
def test_every_name_that_the_problem_lacks_is_caught(problem, plan, table):
    missed = []
    for name in set(_fields(table, Plan.DESCRIPTOR.fields[0].TYPE_STRING)) - {"memo", "next_system"}:
        broken = copy.deepcopy(plan)
        setattr(getattr(broken, table)[0], name, "nonesuch")
        missed += [] if audit(problem, broken) else [name]
    assert missed == []


@pytest.mark.parametrize("table", _TABLES)
def test_a_row_that_is_dropped_or_doubled_is_caught(problem, plan, table):
    doubled = copy.deepcopy(plan)
    getattr(doubled, table).append(getattr(plan, table)[0])
    del getattr(plan, table)[0]
    assert audit(problem, plan)
    assert audit(problem, doubled)


def test_a_bound_above_the_objective_is_caught(problem, plan):
    summary = plan.summary
    summary.lower_bound, summary.absolute_gap, summary.relative_gap = (
        summary.objective + 1,
        -1,
        -1 / summary.objective,
    )
    assert rows(audit(problem, plan), "description") == [
        "The lower bound lies above the plan's own objective."
    ]


def test_a_plan_that_fails_the_audit_never_leaves(monkeypatch):
    monkeypatch.setattr(
        import_module("fleetplan.solver.results"), "audit", lambda *_: [Violation("orders", "Wrong.")]
    )
    with pytest.raises(SolverError, match="failed the audit"):
        solve(paper())
