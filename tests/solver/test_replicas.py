"""Menus of replica sizes through the rest of the product: audit, diagnoses, studies, files and outputs."""

import re
import shlex
import threading
from functools import cache
from random import Random

import pytest
from python_calamine import CalamineWorkbook
from typer.testing import CliRunner

from fleetplan import solver
from fleetplan.cli.main import app
from fleetplan.files import read_problem, write_plan, write_problem
from fleetplan.schema.overlays import overlaid
from fleetplan.solver.audit import audit
from fleetplan.v1 import Overlay, Plan, PlanStatus, SolveOptions
from tests.support.conflicts import check_remedies, conflicts_of
from tests.support.cycle import assert_rolls_exactly
from tests.support.deals import deal_problem
from tests.support.exported import exported_optimum
from tests.support.futures import future, over
from tests.support.generate import hard, tiny
from tests.support.menus import with_menus
from tests.support.pricing import accounted, bare, order, priced
from tests.support.problems import (
    CASH,
    INFEASIBLE,
    OPTIMAL,
    best,
    bought,
    budget,
    hall,
    menu,
    message,
    owned,
    paper,
    rack,
    resolved,
    rows,
    solve,
    work,
)
from tests.support.thorough import first

EIGHTS = menu({8: 1})
# A rack of 10 holds a replica of 8 and one of 2, which do 9.8 of the 10 required.
ROUNDED = paper(workloads=work(5, replica_sizes=menu({2: 0.9, 8: 1}), target_utilization=0.5))


@cache
def _rounded():
    return best(ROUNDED)


def _copy(plan):
    return Plan.FromString(plan.SerializeToString())


def _run(line):
    done = CliRunner().invoke(app, shlex.split(line), catch_exceptions=False)
    assert done.exit_code == 0, done.output
    return " ".join(done.stdout.split())


def _seeded(seed):
    return with_menus(tiny(seed) if seed % 2 else deal_problem(seed, periods=2), seed)


def _with_uneven_sizes(seed):
    """Exact sizes and menus, of which most leave gaps in a domain of 12."""
    random, sizes = Random(seed), (2, 4, 5, 7, 8, 12, 16)
    loads = []
    for name in "abc":
        exact = {"gpus_per_replica": {"rack": random.choice(sizes)}}
        offered = {"replica_sizes": menu(dict.fromkeys(random.sample(sizes, 2), 1))}
        loads.append(work(random.randint(5, 45), id=name, **random.choice([exact, offered])))
    return paper(
        systems=rack(gpus_per_unit=random.choice([12, 24]), nvlink_domain_gpus=12),
        sites=[hall(id="small", it_power_kw=300), hall(id="large", it_power_kw=3000)],
        workloads=loads,
        policy={"spare_fraction": random.choice([0, 0.05, 0.2])},
    )


@pytest.mark.parametrize("make", [_seeded, _with_uneven_sizes])
@pytest.mark.parametrize("seed", first(2, range(60)))
def test_the_search_the_exported_model_and_evaluate_agree(make, seed):
    problem = make(seed)
    plan, optimum = solve(problem), exported_optimum(problem)
    assert plan.status == (INFEASIBLE if optimum is None else OPTIMAL)
    if optimum is not None:
        expected = pytest.approx(optimum, rel=2e-6, abs=0.05)
        assert plan.summary.objective == expected
        assert priced(problem, bare(plan)).summary.objective == expected


@pytest.mark.parametrize("seed", first(4, range(60)))
def test_enough_racks_are_on_offer_for_the_gaps_that_uneven_sizes_leave(seed):
    assert solve(_with_uneven_sizes(seed)).status == OPTIMAL


@pytest.mark.parametrize("seed", first(0, range(30)))
def test_scip_agrees_and_the_bound_of_a_rough_search_holds(seed):
    problem = _seeded(seed)
    exact, rough = solve(problem, "scip"), solve(problem, relative_gap=0.05)
    assert rough.status == exact.status
    slack = 2e-6 * abs(exact.summary.objective) + 0.05
    assert rough.summary.lower_bound - slack <= exact.summary.objective <= rough.summary.objective + slack
    assert exact.summary.objective == pytest.approx(solve(problem).summary.objective, abs=slack)


@pytest.mark.parametrize(
    ("table", "figures", "rule"),
    [
        ("allocations", {"gpus_per_replica": 4}, "replica_sizes"),
        ("allocations", {"gpus": 3}, "gpus_per_replica"),
        ("allocations", {"capacity": 2}, "allocations"),  # At the best rate, which this size lacks.
        ("allocations", {"gpus": 4, "replicas": 2, "capacity": 3.6}, "allocations"),  # There is no room.
        ("sized_allocations", {"gpus": 9.8, "capacity": 9.8}, "buffer"),
        ("sized_allocations", {"gpus": 11, "capacity": 11}, "allocations"),
        ("coverage", {"lost_to_rounding": 0}, "coverage"),
        ("periods", {"surplus_gpus": 0.2}, "periods"),
    ],
)
def test_the_audit_finds_a_figure_that_was_changed(table, figures, rule):
    plan = _copy(_rounded())
    for name, value in figures.items():
        setattr(getattr(plan, table)[0], name, value)
    assert rule in rows(audit(resolved(ROUNDED), plan), "rule")


@pytest.mark.parametrize(
    "loads",
    [
        [work(18, replica_sizes=menu({6: 1}))],
        [work(12, replica_sizes=menu({6: 1})), work(5, id="other", replica_sizes=menu({5: 1}))],
    ],
)
def test_the_audit_finds_replicas_that_fit_the_gpus_and_not_the_domains(loads):
    plan = best(paper(workloads=loads))
    with_domains = paper(systems=rack(nvlink_domain_gpus=10), workloads=loads)
    assert rows(audit(resolved(with_domains), plan), "rule") == ["replica_sizes"]


def test_the_audit_finds_replicas_of_an_exact_size_that_would_span_two_domains():
    load = work(20, gpus_per_replica={"rack": 4})  # Five fit in the GPUs of two racks of 10.
    with_domains = paper(systems=rack(nvlink_domain_gpus=10), workloads=load)
    (violation,) = audit(resolved(with_domains), best(paper(workloads=load)))
    assert violation.description.endswith("where a domain of 10 holds only 2 of 4 GPUs.")


def test_the_audit_holds_both_rules():
    problem, plan = resolved(ROUNDED), _copy(_rounded())
    assert audit(problem, plan) == []
    problem.policy.rounding_allowance = 0.01
    assert "rounding_allowance" in rows(audit(problem, plan), "rule")
    for table in ("allocations", "sized_allocations"):
        plan = _copy(_rounded())
        plan.ClearField(table)
        assert "demand" in rows(audit(resolved(ROUNDED), plan), "rule")


def test_a_plan_that_fits_in_gpus_and_not_in_replicas_is_refused_with_the_reason():
    problem, plan = paper(workloads=work(9, replica_sizes=EIGHTS)), {"orders": [order(1)]}
    (conflict,) = priced(problem, plan).conflicts
    assert "short by 1 of the 9 required" in conflict.description
    assert "takes at least 8 GPUs" in conflict.description
    assert rows(priced(problem, plan, best_effort=True).coverage, "unserved_demand") == [pytest.approx(1)]
    assert bought(priced(problem, plan, complete=True)) == 2


def test_a_conflict_names_the_smallest_replica_and_its_remedies_work():
    # 9.7 must be held in replicas, and one does 8. So demand must fall by 1.7 / 9.7, and not by 1.7 / 10.
    problem = paper(workloads=work(5, replica_sizes=EIGHTS, target_utilization=0.5), finance=budget(1000))
    (conflict,) = conflicts_of(problem)
    assert "A replica of work takes at least 8 GPUs" in conflict.description
    assert "18% less work" in conflict.remedies[-1].description
    check_remedies(problem, [conflict])


def test_a_budget_is_not_kept_by_leaving_the_buffer_idle_while_demand_goes_unserved():
    # The budget pays for serving 4 GPUs' work, so only 4 of the rack's 10 may be allocated.
    prices = {"unserved_cost_per_demand_hour": 5, "thin_buffer_cost_per_demand_hour": 1}
    load = work(8, target_utilization=0.5, serving_cost_per_demand_hour={"east": 1}, **prices)
    limit = budget(4 * 2190, kind=CASH)
    problem = paper(sites=hall(region="east"), existing_fleet=owned(1), workloads=load, finance=limit)
    assert rows(best(problem).coverage, "unserved_demand") == [pytest.approx(4)]
    assert (
        solve(
            problem
            | {"workloads": [work(8, target_utilization=0.5, serving_cost_per_demand_hour={"east": 1})]},
            best_effort=True,
        )
        .budgets[0]
        .free
        == 0
    )


@pytest.mark.thorough
def test_a_long_search_has_a_plan_early_though_no_fleet_that_is_sized_in_gpus_can_be_mended():
    # One server in the edge site would do in GPUs. Whole replicas take a second, and so the annex.
    problem, stop = hard(), threading.Event()
    edge = hall(id="edge", region="edge", it_power_kw=16, allowed_systems=["system-0"])
    problem["systems"][0]["order_multiple"] = 1
    problem["sites"] += [edge, edge | {"id": "annex", "build": {"cost": 5e6}}]
    rates, sizes = {"system-0": 1}, menu({5: 1}, "system-0")
    load = work([0] * 15 + [4.5], throughput_per_gpu=rates, regions=["edge"], replica_sizes=sizes)
    problem["workloads"].append(load)
    problem["finance"] = {"terminal_value": "TERMINAL_VALUE_NONE"}

    def at_the_first_plan(progress):
        if progress.HasField("objective"):
            stop.set()

    options = SolveOptions(relative_gap=0)
    plan = solver.plan(message(problem), options, on_progress=at_the_first_plan, cancel=stop)
    assert (plan.status, rows(plan.builds, "site")) == (PlanStatus.PLAN_STATUS_UNPROVEN, ["annex"])


def test_each_scenario_has_replicas_that_fit():
    load = work([8, 8], replica_sizes=EIGHTS)
    problem = paper([8, 8], systems=rack(unit_price=[1000, 900]), workloads=load)
    plan = best(over(problem, future("same", 0.5), future("more", 0.5, [1, 1.1])))
    assert [rows(own.allocations, "replicas") for own in plan.scenarios] == [[1, 1], [1, 2]]
    assert plan.summary.npv_cost == 1450


def test_a_saved_plan_is_priced_and_accounted_as_it_was():
    assert priced(ROUNDED, _rounded()).sized_allocations == _rounded().sized_allocations
    assert accounted(ROUNDED, _rounded()).accounts.total.utilization == pytest.approx(0.5)


def test_a_plan_with_menus_rolls():
    problem = paper(
        [9, 17], systems=rack(unit_price=[1000, 900]), workloads=work([9, 17], replica_sizes=EIGHTS)
    )
    assert rows(assert_rolls_exactly(problem, best(problem), 1)[1].allocations, "replicas") == [3]


def test_a_plan_whose_rows_lack_their_size_is_still_shown_and_priced(tmp_path):
    problem = paper(workloads=work(9, gpus_per_replica={"rack": 8}))
    old = best(problem)
    old.allocations[0].ClearField("gpus_per_replica")  # As the first release wrote it.
    old.provenance.ClearField("rules_edition")
    write_plan(old, tmp_path / "old.json")
    assert "16 rack (2 x 8)" in _run(f"show {tmp_path}/old.json --details")
    for now in (problem, paper(workloads=work(9, replica_sizes=EIGHTS))):
        assert rows(priced(now, old).allocations, "replicas", "gpus_per_replica") == [(2, 8)]


@pytest.mark.parametrize("name", ["problem.yaml", "problem.xlsx", "folder"])
def test_every_form_of_file_keeps_a_menu(name, tmp_path):
    problem = message(ROUNDED)
    problem.policy.rounding_allowance, problem.systems[0].adoption_cost = 0.05, 300
    write_problem(problem, tmp_path / name)
    assert read_problem(tmp_path / name) == problem


def test_a_setting_changes_a_size_and_an_overlay_adds_to_the_menu():
    def sizes(**overlay):
        changed = overlaid(message(ROUNDED), message(overlay, Overlay), resolved)
        return rows(changed.workloads[0].replica_sizes, "gpus")

    assert sizes(set=["workloads[work].replica_sizes[0].gpus=4"]) == [4, 8]
    assert sizes(set=["workloads[work].replica_sizes=null"]) == []
    more = {"workloads": [{"id": "work", "replica_sizes": menu({1: 0.5, 8: 1})}]}
    assert sizes(problem=more) == [2, 8, 1]
    assert sizes(problem=more, set=["workloads[work].replica_sizes[system=rack,gpus=2]=null"]) == [8, 1]


@pytest.mark.parametrize(
    ("fields", "code"),
    [
        ({"replica_sizes": EIGHTS * 2}, "DUPLICATE_ID"),
        ({"replica_sizes": EIGHTS, "gpus_per_replica": {"rack": 8}}, "CONTRADICTION"),
        ({"replica_sizes": menu({8: 1}, "nothing")}, "UNKNOWN_ID"),
        ({"replica_sizes": menu({8: 1.5})}, "OUT_OF_RANGE"),
    ],
)
def test_a_faulty_menu_is_refused(fields, code):
    assert rows(solver.validate(message(paper(workloads=work(**fields)))).errors, "code") == [code]


def test_every_output_shows_the_sizes_and_what_rounding_took(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_plan(_rounded(), "plan.json")
    sentence = "Rounding to whole replicas takes up to 2% of capacity (work, 2027-Q1)."
    assert sentence in _run("show plan.json")
    details = _run("show plan.json --details --out plan.html --out plan.xlsx")
    assert "10 rack (1 x 8 + 1 x 2)" in details
    assert "work 1 2027-Q1 10 0.2 2%" in details
    report = (tmp_path / "plan.html").read_text()
    assert "What rounding to whole replicas takes" in report
    assert "1 x 8 + 1 x 2" in report
    *_, header, row = CalamineWorkbook.from_path("plan.xlsx").get_sheet_by_name("Capacity").to_python()
    cells = dict(zip(header, row, strict=True))
    assert cells["Lost to rounding"] == pytest.approx(0.2)
    assert cells["GPUs that serve it (replicas x GPUs)"] == "10 rack (1 x 8 + 1 x 2)"

    write_plan(best(paper(workloads=work(8, replica_sizes=EIGHTS))), "exact.json")
    assert "ounding to whole replicas" not in _run("show exact.json --details")


def test_size_shows_the_menu():
    text = _run("size --model llama3.1-70b --input-tokens 1000 --output-tokens 1000")
    menus = text.partition("Sizes that a plan may use")[2]
    assert re.search(r"h100 1 \(\d\d%\), 2 \(\d+%\)", menus)
