"""Slips and weak answers that could mislead a buyer are called out."""

import datetime
import json
import subprocess
import sys
from pathlib import Path

import pytest

from benchmarks.problems import generate
from fleetplan import solver
from fleetplan.files import read_problem, to_json
from fleetplan.report import text_of
from fleetplan.v1 import InvalidInputError, SolveOptions
from tests.support.paths import EXAMPLES
from tests.support.problems import (
    INFEASIBLE,
    budget,
    cloud,
    hall,
    message,
    owned,
    paper,
    quote,
    rack,
    solve,
    work,
)

B200 = {"workloads": work(throughput_per_gpu={"b200": 1})}


@pytest.mark.parametrize(
    ("problem", "code", "field"),
    [
        (paper(policy={"spike_buffer": 5}), "UNUSUAL_RATE", "workloads[0].spike_buffer"),
        (paper(sites=hall(rent_per_kw_month=150_000)), "UNUSUAL_RATE", "sites[0].rent_per_kw_month"),
        (paper(sites=hall(build={"cost": 12.5})), "UNUSUAL_RATE", "sites[0].build.cost"),
        (
            paper(systems={"id": "b200", "unit_price": 0, "lead_time_months": 0}, **B200),
            "FAR_FROM_CATALOG",
            "systems[0].unit_price",
        ),
        (paper(workloads=work(throughput_per_gpu={"rack": 1, "b300": 2})), "NOT_ON_OFFER", "systems"),
        (
            paper(systems={"id": "b200", "orderable": False}, existing_fleet=owned(2, system="b200"), **B200)
            | {"currency_code": "EUR"},
            "NO_SUPPORT_COST",
            "systems[0].support_cost_per_year",
        ),
    ],
)
def test_a_costly_slip_gets_a_warning(problem, code, field):
    warnings = solver.validate(message(problem)).warnings
    assert [(row.code, row.field) for row in warnings] == [(code, f"problem.{field}")]


@pytest.mark.parametrize(
    ("text", "remedy"),
    [
        ("sites:\n  - id: hall\n    build:\n", "value is missing"),
        ("sites:\n  - id: hall\n    rack_positions:\n", "value is missing"),
        ("workloads: [{demand: [150,500, 200,500]}]", "thousands separators"),
        ("finance: {budgets: [{amount: 40,000,000}]}", "thousands separators"),
    ],
)
def test_a_blank_or_a_split_number_is_refused(text, remedy, tmp_path):
    (tmp_path / "problem.yaml").write_text(text)
    with pytest.raises(InvalidInputError) as caught:
        read_problem(tmp_path / "problem.yaml")
    assert all(remedy in error.description for error in caught.value.errors)


def test_null_a_list_with_no_rows_and_a_compact_list_are_read(tmp_path):
    (tmp_path / "problem.yaml").write_text("cloud_offers:\npolicy: null\nworkloads: [{demand: [150,500]}]")
    assert read_problem(tmp_path / "problem.yaml") == message({"workloads": [{"demand": [150, 500]}]})


def test_the_screen_of_a_search_that_found_nothing_opens_by_saying_so():
    plan = solver.plan(generate("small", 1), SolveOptions(time_limit=datetime.timedelta(microseconds=1)))
    assert text_of(plan).startswith("Do not act on this plan")


def test_a_gap_that_is_mostly_penalty_is_given_in_money_with_a_warning():
    problem = generate("small", 1)
    problem.ClearField("cloud_offers")
    for workload in problem.workloads:
        workload.unserved_cost_per_demand_hour *= 1e4
    plan = solver.plan(problem, SolveOptions(relative_gap=0.05))
    assert "PENALTY_DOMINATES" in [warning.code for warning in plan.warnings]
    assert "With shortfalls priced in, proven" in " ".join(text_of(plan).split())


def test_the_cut_in_demand_is_the_same_with_and_without_best_effort():
    # 768,000 of the 800,000 required can be had.
    for best_effort in (False, True):
        plan = solver.plan(read_problem(EXAMPLES / "infeasible.yaml"), SolveOptions(best_effort=best_effort))
        assert "4% less reasoning" in plan.conflicts[0].remedies[-1].description


def test_demand_a_millionth_above_a_full_site_is_an_answer_and_not_a_failure(backend):
    assert solve(paper(30 + 1e-6, systems=rack(), sites=hall(it_power_kw=300)), backend).status == INFEASIBLE


@pytest.mark.thorough
def test_the_plan_is_printed_though_pyomo_is_left_behind_holding_the_output(tmp_path):
    (tmp_path / "large.json").write_text(to_json(generate("large", 1)))
    command = [
        Path(sys.executable).with_name("fleetplan"),
        "plan",
        tmp_path / "large.json",
        "--format",
        "json",
    ]
    run = subprocess.run(
        [*command, "--backend", "pyomo:highs", "--time-limit", "1"], capture_output=True, check=False
    )
    ending = run.returncode, json.loads(run.stdout)["status"]
    assert ending in ((0, "PLAN_STATUS_FEASIBLE"), (5, "PLAN_STATUS_UNPROVEN"))


def real(**tables):
    return paper(**{"systems": {"id": "b200", "lead_time_months": 0}} | B200 | tables)


@pytest.mark.parametrize(
    ("problem", "name", "field", "cause"),
    [
        (
            real(sites=hall(electricity_price_per_kwh=9)),
            "electricity_price_per_kwh",
            "sites[0].electricity_price_per_kwh",
            "cents",
        ),
        (
            real(cloud_offers=cloud(system="b200", price_per_gpu_hour=44)),
            "price_per_gpu_hour",
            "cloud_offers[0].price_per_gpu_hour",
            "whole server",
        ),
        (
            real(quotes=quote(system="b200", unit_price=45_000)),
            "unit_price",
            "quotes[0].unit_price",
            "one GPU",
        ),
        (
            real(quotes=quote(system="b200", unit_price=450)),
            "unit_price",
            "quotes[0].unit_price",
            "thousands",
        ),
        (real(finance=budget(12.5)), "budgets", "finance.budgets[0].amount", "millions"),
    ],
)
def test_a_figure_that_cannot_be_meant_is_an_error_until_it_is_confirmed(problem, name, field, cause):
    (error,) = solver.validate(message(problem)).errors
    assert (error.field, cause in error.description, name in error.description) == (
        f"problem.{field}",
        True,
        True,
    )
    assert not solver.validate(message(problem | {"confirmed_figures": [name]})).errors


def test_prices_that_are_all_low_alike_are_not_taken_for_those_of_one_gpu():
    def errors(b200, gb200):
        systems = [{"id": "b200", "unit_price": b200}, {"id": "gb200", "unit_price": gb200}]
        return [row.field for row in solver.validate(message(real(systems=systems))).errors]

    assert errors(60_000, 600_000) == []
    assert errors(60_000, 3.9e6) == ["problem.systems[0].unit_price"]
    assert errors(60_000, 60_000) == ["problem.systems[0].unit_price", "problem.systems[1].unit_price"]


def test_dear_but_real_figures_and_a_budget_of_0_need_no_confirming():
    dear = real(
        sites=hall(electricity_price_per_kwh=0.45),
        cloud_offers=cloud(system="b200", price_per_gpu_hour=14.2),
        finance=budget(0),
    )
    assert not solver.validate(message(dear)).errors
    (error,) = solver.validate(message(dear | {"confirmed_figures": ["budget"]})).errors
    assert "budgets" in error.description
