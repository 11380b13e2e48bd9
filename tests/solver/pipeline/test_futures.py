"""Planning over scenarios, on problems that can be solved on paper."""

import threading

import numpy as np
import pytest

from fleetplan import solver
from fleetplan.files import read_plan, read_problem, write_plan
from fleetplan.report import text_of
from fleetplan.solver.audit.scenarios import audit_scenarios
from fleetplan.solver.inputs.resolve.scenarios import apply_scenario, mean_problem
from fleetplan.solver.pipeline.prepare import prepare
from fleetplan.solver.pipeline.recheck import violations
from fleetplan.solver.pipeline.saved import recover
from fleetplan.solver.pipeline.scenarios.formulation import JointModel
from fleetplan.solver.pipeline.scenarios.outlook import saving_of
from fleetplan.solver.pipeline.solve import solve as solve_prepared
from fleetplan.solver.search import Ending, Outcome
from fleetplan.v1 import Phase, Plan, PlanStatus, RunWhatIfsRequest, SolveOptions, StopReason, Summary
from tests.support.exported import exported_optimum
from tests.support.futures import future, over
from tests.support.paths import EXAMPLES
from tests.support.problems import (
    BEST_EFFORT,
    INFEASIBLE,
    best,
    bought,
    budget,
    cloud,
    hall,
    message,
    paper,
    quote,
    rack,
    rented,
    resolved,
    rows,
    run,
    solve,
    work,
)

LOW, HIGH = future("low", 0.8), future("high", 0.2, 3)
# A rack costs 1,000, and as many rented GPUs 2,190. The second and third are needed one time in five.
NEWSVENDOR = over(paper(cloud_offers=cloud(price_per_gpu_hour=0.1)), LOW, HIGH)


@pytest.fixture(scope="module")
def newsvendor():
    return best(NEWSVENDOR)


def test_it_buys_for_the_likely_scenario_and_rents_in_the_other(backend):
    plan = best(NEWSVENDOR, backend)
    assert (bought(plan), rented(plan)) == (1, 0)
    assert [(row.id, bought(row), rented(row)) for row in plan.scenarios] == [("low", 1, 0), ("high", 1, 20)]
    assert plan.summary.objective == plan.summary.lower_bound == pytest.approx(1000 + 0.2 * 4380)


@pytest.mark.thorough
def test_the_outlook_gives_the_spread_and_the_saving_over_the_mean_plan(newsvendor):
    outlook, spread = newsvendor.outlook, newsvendor.outlook.npv_cost
    assert (spread.least, spread.p50, spread.p90, spread.most) == (1000, 1000, 5380, 5380)
    assert (outlook.tail_objective, outlook.shortfall_probability) == (pytest.approx(5380), 0)
    assert (newsvendor.summary.capex, newsvendor.summary.opex) == pytest.approx((1000, 876))
    # For a mean demand of 20, two racks are best. One time in four, the work of three more is then rented.
    plan = best(over(NEWSVENDOR, future("low", 0.75), future("high", 0.25, 5)))
    saving = plan.outlook.saving
    assert saving.mean_plan_objective == pytest.approx(2000 + 0.25 * 3 * 2190)
    assert saving.amount == saving.low == saving.high == pytest.approx(1000 - 0.25 * 2190)


@pytest.mark.thorough
def test_a_weight_on_the_dearest_scenarios_buys_for_them(backend):
    # The dearest 40% are half `high`. One more rack saves 2,190 * (0.1 * 0.2 + 0.9 * 0.5), which is 1,029.
    plan = best(over(NEWSVENDOR, LOW, HIGH, risk_weight=0.9, risk_level=0.6), backend)
    assert (bought(plan), plan.summary.objective) == (3, pytest.approx(3000))
    plan = best(over(NEWSVENDOR, LOW, HIGH, risk_weight=0.8, risk_level=0.6), backend)
    assert (bought(plan), plan.summary.objective) == (1, pytest.approx(1000 + 4380 * (0.04 + 0.4)))


@pytest.mark.thorough
def test_only_what_binds_in_the_first_periods_is_shared():
    offers = [cloud(id="year", term_months=6, price_per_gpu_hour=0.01, max_gpus=5), cloud()]
    problem = paper([5, 15], systems=rack(unit_price=[2000, 1000]), cloud_offers=offers)
    late = future("high", 0.5, [1, 3])
    plan = best(over(problem, future("low", 0.5), late))
    assert (bought(plan), rows(plan.rentals, "offer", "gpus")) == (0, [("year", 5)])
    assert [bought(row) for row in plan.scenarios] == [1, 4]
    assert bought(best(over(problem, future("low", 0.5), late, commit_periods=2))) == 4


@pytest.mark.thorough
def test_a_scenario_bears_orders_and_pods_that_only_another_has_a_use_for():
    pods = {"id": "fabric", "gpus_per_pod": 10, "cost": 50, "systems": ["rack"]}
    idle = future("idle", 0.5, 0, systems=[{"id": "rack", "delay_months": 3}])
    plan = best(over(paper(30, equipment=pods), future("busy", 0.5), idle))
    assert (bought(plan), rows(plan.equipment_orders, "pods")) == (3, [3])


@pytest.mark.thorough
def test_units_for_a_late_site_wait_paid_for():
    problem = paper([10, 10], sites=hall(build={"cost": 1}), cloud_offers=cloud())
    plan = best(over(problem, LOW, future("late", 0.2, sites=[{"id": "hall", "delay_months": 3}])))
    late = plan.scenarios[1]
    assert (rows(late.periods, "waiting_gpus"), rented(late), late.summary.capex) == ([10, 0], 10, 1001)
    assert (plan.builds[0].ready_period, late.builds[0].ready_period) == ("2027-Q1", "2027-Q2")


@pytest.mark.thorough
def test_a_shortfall_has_a_chance_a_size_and_a_warning_that_names_its_scenario():
    plan = best(over(paper(workloads=work(unserved_cost_per_demand_hour=0.1)), LOW, HIGH))
    assert rows(plan.scenarios, "shortfall") == pytest.approx([0, 2 / 3])
    assert (plan.outlook.shortfall_probability, plan.outlook.mean_shortfall) == pytest.approx((0.2, 2 / 3))
    assert any(row.description.startswith("In 'high': work has demand left") for row in plan.warnings)


def test_the_least_saving_allows_for_the_gap_of_the_plan_for_the_mean():
    joint = JointModel(resolved(NEWSVENDOR))
    outcomes = [Outcome(Ending.SOLVED, np.zeros(0), objective=2000, bound=1990)] * 2
    saving = saving_of(joint, outcomes, {0: 30, 1: 80}, Summary(objective=1900))
    assert (saving.amount, saving.low) == (100, 100 - 10 - (0.8 * 30 + 0.2 * 80))


@pytest.mark.thorough
def test_the_mean_plan_may_fail_outright():
    saving = best(over(paper(), LOW, HIGH)).outlook.saving
    assert (saving.failed_scenarios, saving.failure_probability) == (["high"], 0.2)
    assert not saving.HasField("amount")


def test_a_scenario_changes_what_it_names_and_nothing_that_is_signed():
    problem = paper(
        periods=2,
        workloads=work(peak_demand=30, growth_per_year=1),
        sites=hall(electricity_price_per_kwh=0.1),
        quotes=quote(unit_price=[900, 800]),
        cloud_offers=cloud(max_gpus=100),
        signed_rentals={"id": "old", "offer": "cloud", "gpus": 40},
    )
    changes = {
        "workloads": [{"id": "work", "demand": 4}],
        "price_factor": 2,
        "energy_price_factor": [1, 3],
        "cloud_price_factor": 2,
        "cloud_supply_factor": 0.5,
        "throughput_factor": 2,
        "systems": [{"id": "rack", "price_factor": [1, 0.5], "throughput_factor": 3, "delay_months": 4}],
        "sites": [{"id": "hall", "energy_price_factor": 2}],
        "cloud_offers": [{"id": "cloud", "price_factor": 3, "max_gpus": 20}],
    }
    filled = resolved(over(problem, future("all", 0.25, [1, 2], **changes), future("none", 0.75)))
    changed, same = (apply_scenario(filled, scenario) for scenario in filled.uncertainty.scenarios)
    assert same == resolved(problem)
    assert changed.workloads[0].demand == changed.workloads[0].peak_demand == [4, 8]
    assert changed.workloads[0].throughput_per_gpu == {"rack": 6}
    assert (changed.systems[0].unit_price, changed.quotes[0].unit_price) == ([2000, 1000], [1800, 800])
    assert changed.sites[0].electricity_price_per_kwh == pytest.approx([0.2, 0.6])
    assert (changed.cloud_offers[0].price_per_gpu_hour, changed.cloud_offers[0].max_gpus) == ([6], [40, 10])
    assert changed.signed_rentals == same.signed_rentals
    mean = mean_problem([changed, same], [0.25, 0.75])
    assert (mean.systems[0].unit_price, mean.systems[0].delivery_delay_months) == ([1250, 1000], 3)
    assert (mean.workloads[0].demand[0], mean.workloads[0].throughput_per_gpu["rack"]) == (8.5, 2.25)


@pytest.mark.parametrize(
    ("scenarios", "terms", "words"),
    [
        ([LOW, future("high", 0.1)], {}, "sum to 0.9, and must sum to 1: 'low' has 0.8 and 'high' has 0.1"),
        ([future("all", 1), future("none", 0)], {}, "'none': Give a probability above 0"),
        ([LOW, future("high", 20)], {}, "'high': 20 is too large"),
        ([LOW, HIGH | {"demand_factor": [1, 2, 3]}], {}, "'high': It has 3 values"),
        ([LOW, HIGH | {"workloads": [{"id": "work"}]}], {}, "'high': This field is required"),
        ([LOW, HIGH | {"workloads": [{"id": "wrok", "demand": 1}]}], {}, "'high': 'wrok' is not a workload"),
        ([LOW, HIGH | {"workloads": [{"id": "run", "demand": 1}]}], {}, "'high': 'run' is a training run"),
        ([LOW, HIGH | {"workloads": [{"id": "work", "demand": 2, "peak_demand": 1}]}], {}, "below the mean"),
        ([LOW, HIGH | {"workloads": [{"id": "work", "demand": 1e15}]}], {}, "'high': workloads[work]"),
        ([LOW, HIGH | {"sites": [{"id": "hall", "delay_months": 3}]}], {}, "'hall' is open already"),
        ([LOW, HIGH | {"systems": [{"id": "h200"}]}], {}, "'high': The problem makes no use of 'h200'"),
        ([LOW, HIGH | {"id": "low"}], {}, "already the id"),
        ([LOW, HIGH], {"risk_level": 1}, "below 1"),
        ([LOW, HIGH], {"risk_weight": 1}, "below 1"),
    ],
)
def test_a_bad_scenario_is_named(scenarios, terms, words):
    problem = over(paper(workloads=[work(), run(1)]), *scenarios, **terms)
    (error,) = solver.validate(message(problem)).errors
    assert words in error.description


def test_uncertainty_with_no_scenarios_is_not_silently_ignored():
    assert "NO_SCENARIOS" in rows(solver.validate(message(over(paper(), risk_weight=0.5))).warnings, "code")


def test_a_scenario_that_nothing_can_serve_is_named_and_the_closest_plan_serves_the_rest():
    problem = over(paper(), LOW, future("vast", 0.2, 11))
    plan = solve(problem)
    (conflict,) = plan.conflicts
    assert (plan.status, conflict.scenarios, len(plan.scenarios)) == (INFEASIBLE, ["vast"], 0)
    assert conflict.description.startswith("No commitment can serve the scenario 'vast'.")
    assert "hall needs 100 kW more IT power in 2027-Q1" in rows(conflict.remedies, "description")
    plan = solve(problem, best_effort=True)
    assert (plan.status, bought(plan), plan.conflicts[0].scenarios) == (BEST_EFFORT, 10, ["vast"])
    assert rows(plan.scenarios, "shortfall") == pytest.approx([0, 1 / 11])
    assert not any(violations(plan.provenance.problem, plan))


def test_a_study_prices_a_plan_again_if_one_scenarios_ledger_was_edited():
    problem = message(over(paper(), LOW, future("high", 0.2, 3)))
    plan = solve(problem)
    plan.scenarios[0].ledger[0].amount += 500
    request = RunWhatIfsRequest(
        problem=problem, plan=plan, what_ifs=[{"overlay": {"set": ["workloads[*].demand*=1.1"]}}]
    )
    assert "PLAN_REMADE" in rows(solver.run_what_ifs(request).plan.warnings, "code")


@pytest.mark.thorough
def test_scenarios_that_can_each_be_served_but_not_together_are_named():
    """The three racks that `high` needs would break the budget at the prices of `dear`."""
    futures = future("calm", 0.4), future("dear", 0.2, price_factor=2), future("mild", 0.2), HIGH
    plan = solve(over(paper([0, 10], finance=budget(3000)), *futures, commit_periods=2))
    (conflict,) = plan.conflicts
    assert (plan.status, conflict.scenarios) == (INFEASIBLE, ["dear", "high"])
    assert "'dear' and 'high' can each be served" in conflict.description
    assert rows(conflict.remedies[0].changes, "field", "needed") == [
        ("problem.uncertainty.commit_periods", 1)
    ]


@pytest.mark.parametrize(
    "tamper",
    [
        lambda plan: setattr(plan.scenarios[1].orders[0], "units", 2),
        lambda plan: plan.ClearField("orders"),
        lambda plan: plan.rentals.extend(plan.scenarios[1].rentals),
        lambda plan: plan.scenarios.pop(),
        lambda plan: setattr(plan.summary, "objective", 1000),
        lambda plan: setattr(plan.summary, "lower_bound", 2000),
        lambda plan: setattr(plan.summary, "opex", 0),
        lambda plan: setattr(plan.summary.categories[0], "amount", 1),
        lambda plan: setattr(plan.outlook, "tail_objective", 1876),
        lambda plan: setattr(plan.outlook.npv_cost, "p90", 1000),
        lambda plan: setattr(plan.outlook, "shortfall_probability", 0.2),
    ],
)
def test_the_audit_of_the_whole_finds_what_was_tampered_with(newsvendor, tamper):
    plan, filled = Plan.FromString(newsvendor.SerializeToString()), resolved(NEWSVENDOR)
    assert not audit_scenarios(filled, plan)
    tamper(plan)
    assert audit_scenarios(filled, plan)


@pytest.mark.thorough
def test_the_basic_view_leaves_out_each_scenarios_large_tables():
    plan = best(NEWSVENDOR, view="PLAN_VIEW_BASIC")
    assert all(row.periods and row.orders and not row.ledger for row in plan.scenarios)


@pytest.mark.thorough
def test_progress_only_improves_and_a_lost_workers_last_report_makes_a_plan(newsvendor):
    prepared, reports, steps = prepare(message(NEWSVENDOR), None, solver.get_catalog()), [], []
    solve_prepared(prepared, on_decisions=reports.append, on_progress=steps.append)
    costs = [step.objective for step in steps if step.HasField("objective")]
    assert costs == sorted(costs, reverse=True)
    assert costs[-1] == pytest.approx(1876)
    plan = recover(prepared, reports[-1], bound=1000)
    assert (plan.stop_reason, plan.summary.lower_bound) == (StopReason.STOP_REASON_WORKER_LOST, 1000)
    assert plan.scenarios == newsvendor.scenarios
    assert recover(prepared, Plan()).status == PlanStatus.PLAN_STATUS_NO_PLAN_FOUND


def test_a_cancelled_search_leaves_the_plan_to_add_nothing_if_that_is_sound():
    cancel = threading.Event()

    def watch(progress):
        if progress.phase == Phase.PHASE_SEARCHING:
            cancel.set()

    problem = over(paper(workloads=work(unserved_cost_per_demand_hour=1)), LOW, HIGH)
    plan = solver.plan(message(problem), on_progress=watch, cancel=cancel)
    assert (plan.stop_reason, rows(plan.scenarios, "shortfall")) == (StopReason.STOP_REASON_STOPPED, [1, 1])
    assert "WIDE_GAP" in rows(plan.warnings, "code")


@pytest.mark.parametrize("format", ["mps", "lp"])
@pytest.mark.thorough
def test_the_exported_model_is_that_of_all_scenarios(format):
    problem = over(NEWSVENDOR, LOW, HIGH, risk_weight=0.8, risk_level=0.6)
    assert exported_optimum(problem, format) == pytest.approx(1000 + 4380 * 0.44)
    text = solver.export_model(message(problem), format)
    assert "rent_lots(cloud,2027_Q1)@high" in text
    assert "order_lots(rack,hall,2027_Q1)@" not in text


def test_the_screen_says_what_is_shared_what_is_a_mean_and_what_each_scenario_does(newsvendor):
    text = " ".join(text_of(newsvendor).split())
    assert "Mean net present cost, 2027-Q1: $1,876" in text
    assert "To sign in 2027-Q1, whatever comes Order 1 x rack" in text
    assert (
        "Left open until the need is known: for 2027-Q1 alone, rent 0 to 20 GPUs, for up to $4,380." in text
    )
    assert "high 20% $5,380" in text
    assert "below show the likeliest scenario, low" in text_of(newsvendor, details=True)


@pytest.mark.thorough
def test_a_saved_plan_comes_back_and_its_files_hold_every_scenario(newsvendor, tmp_path):
    for name in ("plan.json", "tables"):
        write_plan(newsvendor, tmp_path / name)
    assert read_plan(tmp_path / "plan.json") == newsvendor
    assert "high,cloud,2027-Q1,20" in (tmp_path / "tables" / "scenarios.rentals.csv").read_text()
    assert "cloud" not in (tmp_path / "tables" / "rentals.csv").read_text()


@pytest.mark.thorough
def test_a_dearer_rack_in_one_scenario_leaves_the_commitment_at_the_problems_price():
    plan = best(over(paper(systems=rack()), LOW, future("dear", 0.2, price_factor=2)))
    assert (plan.orders[0].capex, plan.summary.capex) == (1000, pytest.approx(1200))


@pytest.mark.thorough
def test_a_server_gives_the_same_plan(client, newsvendor):
    assert client.plan(message(NEWSVENDOR), SolveOptions(relative_gap=0)) == newsvendor


@pytest.mark.thorough
def test_a_hopeless_scenario_has_the_conflict_that_it_would_have_alone():
    problem = read_problem(EXAMPLES / "minimal.yaml")
    problem.cloud_offers[0].max_gpus.append(256)
    problem.systems.add(id="gb200")
    problem.systems.add(id="b200", delivery_delay_months=3)
    (alone,) = solver.plan(problem).conflicts
    problem.systems[1].ClearField("delivery_delay_months")
    problem.uncertainty.scenarios.add(id="calm", probability=0.5)
    problem.uncertainty.scenarios.add(id="late", probability=0.5, systems=[{"id": "b200", "delay_months": 3}])
    (conflict,) = solver.plan(problem).conflicts
    assert conflict.description == f"No commitment can serve the scenario 'late'. {alone.description}"
