"""Going on from a saved plan, and the cheaper plans that studies hand over."""

import json
import math
from pathlib import Path

import pytest

from fleetplan import solver, v1
from fleetplan.cli.main import app
from fleetplan.files import read_plan, write_plan
from fleetplan.schema.json_codec import read_json
from fleetplan.solver.audit import audit
from fleetplan.solver.operations import OPERATIONS
from tests.support.outcomes import PROBLEM, UNCERTAIN, WHAT_IFS, run, rushed, stopped
from tests.support.problems import OPTIMAL, UNPROVEN, best, cloud, hall, message, paper, rack, resolved, rows
from tests.support.thorough import first


def _from(saved, problem=PROBLEM, **how):
    return solver.plan(message(problem), saved_plan=saved, **how)


@pytest.mark.parametrize("problem", first(1, [PROBLEM, UNCERTAIN]), ids=["forecast", "scenarios"])
def test_the_search_improves_on_a_weak_saved_plan(problem):
    plan = _from(rushed(problem), problem)
    assert (plan.status, plan.summary.objective) == (OPTIMAL, best(problem).summary.objective)
    assert "WIDE_GAP" not in rows(plan.warnings, "code")


@pytest.mark.parametrize("problem", [PROBLEM, UNCERTAIN], ids=["forecast", "scenarios"])
def test_a_search_that_is_stopped_at_once_gives_the_saved_plan_with_its_proof(problem):
    saved = best(problem)
    plan = _from(saved, problem, cancel=stopped())
    assert (plan.status, plan.summary, plan.orders) == (OPTIMAL, saved.summary, saved.orders)


def test_a_worker_that_is_lost_at_once_leaves_the_saved_plan():
    request = v1.PlanFleetRequest(problem=message(PROBLEM), saved_plan=best(PROBLEM))
    checked = OPERATIONS["plan"].check(request, None)
    assert OPERATIONS["plan"].recover(checked, v1.Plan()).summary.objective == 2000


def test_in_another_problem_the_saved_plan_is_priced_again_and_its_bound_is_dropped():
    plan = _from(best(PROBLEM), PROBLEM | {"systems": [rack(unit_price=3000)]}, cancel=stopped())
    assert (plan.status, plan.summary.objective) == (UNPROVEN, 6000)
    assert plan.summary.lower_bound < 2000


def test_a_bound_that_was_proven_with_commitments_held_is_not_kept():
    """The variant must go on renting, so its proof is of a far dearer plan than the best."""
    problem = paper(20, periods=2, cloud_offers=cloud(term_months=6), systems=rack(unit_price=10**6))
    cheap_racks = [{"overlay": {"set": ["systems[rack].unit_price=1000"]}}]
    request = v1.RunWhatIfsRequest(problem=message(problem), what_ifs=cheap_racks, hold_periods=1)
    (held,) = solver.run_what_ifs(request).variants
    assert held.summary.lower_bound == 87_600
    plan = _from(held, problem | {"systems": [rack()]})
    assert plan.provenance.problem_digest == held.provenance.problem_digest
    assert plan.summary.objective == 2000


def test_a_saved_plan_that_breaks_a_limit_is_only_a_start():
    smaller = PROBLEM | {"sites": [hall(it_power_kw=100)]}
    plan = _from(best(PROBLEM), smaller)
    assert plan.summary.objective == best(smaller).summary.objective
    assert "PLAN_REMADE" in rows(plan.warnings, "code")


@pytest.mark.parametrize("problem", first(1, [PROBLEM, UNCERTAIN]), ids=["forecast", "scenarios"])
@pytest.mark.parametrize("change", [{"units": -2}, {"site": "gone"}, {"order_period": "x"}])
def test_a_damaged_saved_plan_does_no_harm(problem, change):
    order = {"system": "rack", "site": "hall", "order_period": "2027-Q1", "units": 2} | change
    saved = v1.Plan(orders=[order], summary={"objective": math.nan, "lower_bound": math.inf})
    assert _from(saved, problem).summary.objective == best(problem).summary.objective


@pytest.mark.parametrize(
    ("study", "kind", "problem", "fields"),
    first(
        1,
        [
            (solver.run_what_ifs, v1.RunWhatIfsRequest, PROBLEM, {"what_ifs": WHAT_IFS}),
            (solver.explain_plan, v1.ExplainPlanRequest, PROBLEM, {}),
            (solver.find_alternatives, v1.FindAlternativesRequest, PROBLEM, {"goals": [1]}),
            (solver.evaluate_plan, v1.EvaluatePlanRequest, PROBLEM, {"compare": True}),
            (solver.trace_frontier, v1.TraceFrontierRequest, UNCERTAIN, {"risk_weights": [0.5]}),
        ],
    ),
)
def test_a_study_hands_over_a_cheaper_plan_and_no_other(study, kind, problem, fields):
    # With scenarios, a search that is stopped at once has no plan, so the weak one is made for dear racks.
    dear = problem | {"systems": [rack(unit_price=1e9)]}
    weak = _from(best(dear), problem, cancel=stopped()) if "uncertainty" in problem else rushed(problem)
    cheapest = best(problem)
    plan = study(kind(problem=message(problem), plan=weak, **fields)).plan
    assert (plan.summary, plan.cheaper_plan.summary.objective) == (weak.summary, cheapest.summary.objective)
    assert _from(plan, problem, cancel=stopped()).summary.objective == cheapest.summary.objective
    assert not study(kind(problem=message(problem), plan=cheapest, **fields)).plan.HasField("cheaper_plan")


def test_the_command_saves_a_cheaper_plan_and_goes_on_from_it(tmp_path, monkeypatch, capfd):
    monkeypatch.chdir(tmp_path)
    Path("problem.json").write_text(json.dumps(PROBLEM))
    write_plan(rushed(), "plan.json")
    assert "`fleetplan plan --plan`" in run("why problem.json --plan plan.json --out why.json")[1]
    run("accounts problem.json --plan why.json --out accounts.json")
    assert not audit(resolved(PROBLEM), read_plan("accounts.json").cheaper_plan)
    with pytest.raises(SystemExit) as ended:  # `plan` needs a real standard output, which `run` lacks.
        app(["plan", "problem.json", "--plan", "why.json", "--time-limit", "1e-6", "--out", "why.json"])
    assert ended.value.code == 0
    assert "Proven to be the best possible" in " ".join(capfd.readouterr().out.split())
    plan = read_plan("why.json")
    assert (plan.summary.objective, plan.HasField("cheaper_plan")) == (2000, False)


def test_a_chain_of_cheaper_plans_and_a_count_that_would_overflow_are_refused():
    chain = v1.Plan(cheaper_plan={"cheaper_plan": {}})
    deep = b'{"cheaper_plan":' * 600 + b"{}" + b"}" * 600
    for refused in (
        lambda: _from(chain),
        lambda: _from(v1.Plan(orders=[{"units": 2**31 - 1}])),
        lambda: solver.explain_plan(v1.ExplainPlanRequest(problem=message(PROBLEM), plan=chain)),
        lambda: read_json(deep, v1.Plan()),
    ):
        with pytest.raises(v1.InvalidInputError) as caught:
            refused()
        assert rows(caught.value.errors, "code") == ["TOO_LARGE"]
