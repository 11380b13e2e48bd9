"""What is said of a plan survives every command, and a study that was cut short says so."""

import json
from pathlib import Path

import pytest
from python_calamine import CalamineWorkbook

from fleetplan import solver, v1
from fleetplan.cli.output import exit_of
from fleetplan.files import read_plan, read_problem, write_plan
from fleetplan.report import text_of
from fleetplan.schema.outcomes import outcome_of
from fleetplan.schema.studies import name_of
from tests.support.outcomes import PROBLEM, UNCERTAIN, WHAT_IFS, run, rushed, stopped
from tests.support.problems import FEASIBLE, OPTIMAL, UNPROVEN, best, message, paper, rows
from tests.support.thorough import first

STOPPED = v1.StopReason.STOP_REASON_STOPPED
COMPLETE, CUT_SHORT = v1.StudyStatus.STUDY_STATUS_COMPLETE, v1.StudyStatus.STUDY_STATUS_CUT_SHORT
# To add nothing keeps every limit, at a great price.


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, problem in (("problem", PROBLEM), ("uncertain", UNCERTAIN)):
        Path(f"{name}.json").write_text(json.dumps(problem))


@pytest.mark.parametrize(
    ("name", "command"),
    first(
        4,
        [
            ("problem", "show rushed.json"),
            ("problem", "accounts problem.json --plan rushed.json"),
            ("problem", "accounts problem.json --plan rushed.json --set 'systems[rack].unit_price=900'"),
            ("problem", "evaluate problem.json rushed.json"),
            ("problem", "evaluate problem.json rushed.json --compare"),
            ("problem", "why problem.json --plan rushed.json"),
            ("problem", "alternatives problem.json --plan rushed.json --goal least-capex"),
            ("problem", "what-if problem.json --plan rushed.json --set 'systems[rack].unit_price=900'"),
            ("problem", "stress problem.json --plan rushed.json --growth-spread 0.1 --futures 10"),
            ("problem", "diff problem.json rushed.json"),
            ("uncertain", "accounts uncertain.json --plan rushed.json"),
            ("uncertain", "evaluate uncertain.json rushed.json"),
            ("uncertain", "frontier uncertain.json --plan rushed.json --risk-weight 0.5"),
        ],
    ),
)
def test_a_plan_that_is_not_to_be_acted_on_says_so_after_every_command(name, command):
    write_plan(rushed(read_problem(f"{name}.json")), "rushed.json")
    status, screen = run(f"{command} --out after.json")
    after = read_plan("after.json")
    assert (status, after.status, after.stop_reason) == (5, UNPROVEN, STOPPED)
    assert screen.startswith("Do not act on this plan")
    assert rows(after.warnings, "code").count("WIDE_GAP") == 1


def test_a_roll_says_that_it_followed_a_plan_that_is_not_to_be_acted_on():
    write_plan(rushed(), "rushed.json")
    status, text = run("roll problem.json rushed.json")
    assert (status, text.startswith("# Do not act on this plan")) == (5, True)
    response = solver.roll_problem(v1.RollProblemRequest(problem=message(PROBLEM), plan=rushed()))
    assert (response.plan_status, response.stop_reason, outcome_of(response)) == (
        UNPROVEN,
        STOPPED,
        "unproven",
    )


def test_a_diff_says_that_the_earlier_plan_is_not_to_be_acted_on():
    write_plan(rushed(), "rushed.json")
    assert run("diff rushed.json problem.json")[1].startswith("Do not rely on this comparison")


def test_pricing_again_keeps_a_proof_to_a_wider_gap_and_the_servers_warnings():
    saved = best(PROBLEM)
    saved.summary.lower_bound *= 0.98
    saved.warnings.add(code="TIME_LIMIT_CAPPED", description="The time limit was cut.")
    write_plan(saved, "saved.json")
    status, screen = run("accounts problem.json --plan saved.json --out after.json")
    assert (status, read_plan("after.json").status) == (0, OPTIMAL)
    assert "The time limit was cut." in screen


def test_a_plan_that_was_edited_is_the_users_own():
    edited = rushed()
    edited.orders.add(system="rack", site="hall", order_period="2027-Q1", units=2)
    plan = solver.evaluate_plan(v1.EvaluatePlanRequest(problem=message(PROBLEM), plan=edited)).plan
    assert (plan.status, outcome_of(plan)) == (FEASIBLE, "feasible")


@pytest.mark.parametrize(
    ("kind", "problem", "fields", "code"),
    first(
        2,
        [
            (v1.RunWhatIfsRequest, PROBLEM, {"what_ifs": WHAT_IFS}, "WHAT_IFS_CUT_SHORT"),
            (v1.ExplainPlanRequest, PROBLEM, {}, "REASONS_CUT_SHORT"),
            (v1.FindAlternativesRequest, PROBLEM, {"goals": [1]}, "ALTERNATIVES_CUT_SHORT"),
            (v1.EvaluatePlanRequest, PROBLEM, {"compare": True}, "COMPARISON_CUT_SHORT"),
            (v1.ReportAccountsRequest, PROBLEM, {}, "ACCOUNTS_CUT_SHORT"),
            (v1.StressTestPlanRequest, UNCERTAIN, {}, "NOT_TESTED"),
            (v1.TraceFrontierRequest, UNCERTAIN, {"risk_weights": [0.5]}, "FRONTIER_CUT_SHORT"),
        ],
    ),
)
def test_a_study_that_was_cut_short_says_so_until_it_is_run_again(kind, problem, fields, code):
    study = getattr(solver, name_of(kind()))
    short = study(kind(problem=message(problem), plan=best(problem), **fields), cancel=stopped())
    assert (short.plan.status, short.plan.study_status) == (OPTIMAL, CUT_SHORT)
    assert (outcome_of(short), exit_of(short)) == ("cut_short", 6)
    assert code in rows(short.plan.warnings, "code")
    whole = study(kind(problem=message(problem), plan=short.plan, **fields))
    assert (whole.plan.study_status, outcome_of(whole)) == (COMPLETE, "optimal")


def test_a_search_for_alternatives_that_was_cut_short_does_not_claim_that_there_are_none():
    request = v1.FindAlternativesRequest(problem=message(PROBLEM), plan=best(PROBLEM), goals=[1])
    (row,) = solver.find_alternatives(request, cancel=stopped()).plan.alternatives
    assert row.description == "None that really differs was found before time ran out."


def test_a_study_that_ended_before_it_had_a_plan_was_cut_short():
    plan = solver.explain_plan(v1.ExplainPlanRequest(problem=message(paper())), cancel=stopped()).plan
    assert (plan.study_status, exit_of(plan)) == (CUT_SHORT, 4)


@pytest.mark.thorough
def test_every_output_opens_by_saying_that_a_study_was_cut_short():
    request = v1.RunWhatIfsRequest(problem=message(PROBLEM), plan=best(PROBLEM), what_ifs=WHAT_IFS)
    write_plan(solver.run_what_ifs(request, cancel=stopped()).plan, "short.json")
    status, screen = run("accounts problem.json --plan short.json --out a.html --out a.xlsx --out tables")
    alert = "The study was cut short: the search did not finish for Dearer racks. Give it more time."
    assert (status, screen.startswith(alert)) == (6, True)
    assert f'<p class="alert"><strong>{alert}</strong></p>' in Path("a.html").read_text()
    top = CalamineWorkbook.from_path("a.xlsx").get_sheet_by_index(0).to_python()[:6]
    assert alert in [cell for row in top for cell in row]
    assert "cut_short" in Path("tables/summary.csv").read_text()


def test_a_backtest_that_was_cut_short_says_so():
    history = [{"period": f"2025-Q{quarter}", "demand": 20} for quarter in (1, 2, 3, 4)]
    request = v1.RunBacktestRequest(problem=message(PROBLEM), history=history, known_periods=2)
    response = solver.run_backtest(request, cancel=stopped())
    assert (response.backtest.study_status, outcome_of(response)) == (CUT_SHORT, "cut_short")
    assert text_of(response).startswith("The study was cut short")
