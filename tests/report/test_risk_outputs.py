"""The frontier, and how scenarios, stress tests and frontiers reach every output."""

import json
from copy import deepcopy

import pytest
from python_calamine import CalamineWorkbook

from fleetplan import solver
from fleetplan.files import read_plan, read_problem, table_rows, write_plan, write_problem
from fleetplan.report import text_of
from fleetplan.report.sections.studies import frontier, stress
from fleetplan.solver.studies.frontier import mark_dominated
from fleetplan.v1 import (
    FrontierPoint,
    InvalidInputError,
    Plan,
    SolveOptions,
    StressTestPlanRequest,
    StressTestPlanResponse,
    TraceFrontierRequest,
    TraceFrontierResponse,
)
from tests.support.problems import cloud, message, paper, rack, rows
from tests.support.processes import run

BOOM = "<b>=boom"
EXACT = SolveOptions(relative_gap=0)
# The second rack costs 10,000. Without it the boom rents for 21,900, which is 4,380 on average.
GAMBLE = paper(10, systems=rack(unit_price=10_000), cloud_offers=cloud()) | {
    "uncertainty": {
        "scenarios": [
            {"id": "calm", "probability": 0.8},
            {"id": BOOM, "probability": 0.2, "demand_factor": 2},
        ]
    }
}


@pytest.fixture(scope="module")
def studied():
    asked = {"problem": message(GAMBLE), "options": EXACT}
    traced = solver.trace_frontier(TraceFrontierRequest(**asked, risk_weights=[0.3, 0.35])).plan
    return solver.stress_test_plan(StressTestPlanRequest(**asked, plan=traced, future_gap=0)).plan


def test_past_a_risk_weight_the_second_rack_is_bought(studied):
    # 14,380 * (1 - w) + 31,900 * w passes 20,000 at w = 0.32.
    assert rows(studied.frontier.points, "risk_weight", "expected_cost", "tail_cost", "committed_value") == [
        pytest.approx(point)
        for point in [
            (0, 14_380, 31_900, 10_000),
            (0.3, 14_380, 31_900, 10_000),
            (0.35, 20_000, 20_000, 20_000),
        ]
    ]
    assert "0.35 saves $11,900 in the worst 10% of scenarios, and costs $5,620 more" in frontier.headline(
        studied
    )


def test_a_stress_test_on_a_plans_own_scenarios_gives_its_expected_cost_and_says_that_they_are_not_fresh(
    studied,
):
    assert studied.stress_test.cost.mean.value == pytest.approx(studied.summary.objective)
    text = " ".join(text_of(StressTestPlanResponse(plan=studied)).split())
    assert "the buyer sees only the past" in text
    assert "the problem's own scenarios" in text


def test_a_beaten_point_is_marked_and_a_trade_off_within_the_gaps_is_doubted():
    costs = {0: (100, 200), 0.5: (120, 195), 0.9: (110, 190)}
    points = [
        FrontierPoint(risk_weight=w, expected_cost=a, tail_cost=b, absolute_gap=20)
        for w, (a, b) in costs.items()
    ]
    plan = Plan(currency_code="USD", frontier={"risk_level": 0.9, "points": mark_dominated(points)})
    assert rows(plan.frontier.points, "dominated") == [False, True, False]
    assert "not settled: gaps of up to $20 could hide" in frontier.headline(plan)
    assert "-$10 to +$30" in frontier.headline(plan)


def test_a_frontier_needs_scenarios_and_weights_below_one():
    with pytest.raises(InvalidInputError, match="Give less"):
        solver.trace_frontier(TraceFrontierRequest(problem=message(GAMBLE), risk_weights=[1]))
    with pytest.raises(InvalidInputError, match="two scenarios or more"):
        solver.trace_frontier(TraceFrontierRequest(problem=message(paper())))


@pytest.mark.thorough
def test_every_output_shows_the_scenarios_the_test_and_the_frontier(studied, tmp_path):
    for name in ("plan.html", "plan.xlsx", "plan.json"):
        write_plan(studied, tmp_path / name)
    assert read_plan(tmp_path / "plan.json") == studied
    page = (tmp_path / "plan.html").read_text()
    for words in (
        "Each scenario",
        "Cash paid so far",
        "Cost against risk",
        "likeliest scenario, calm",
    ):
        assert words in page
    assert BOOM not in page
    assert "&lt;b&gt;=boom" in page
    book = CalamineWorkbook.from_path(tmp_path / "plan.xlsx")
    cells = {name: book.get_sheet_by_name(name).to_python() for name in book.sheet_names}
    assert cells["Futures"][4][:3] == [BOOM, 0.2, 31_900]
    header, cost = cells["Stress test"][2:4]
    assert (cost[0], cost[header.index("P90")]) == ("Cost", 31_900)
    assert stress.headline(studied) in [row[0] for row in cells["Stress test"]]
    assert cells["Frontier"][5][:3] == pytest.approx([0.35, 20_000, 20_000])
    assert table_rows(studied, "stress_test")[0]["cost.p90.value"] == 31_900
    assert "$31,900" in text_of(TraceFrontierResponse(plan=studied))


@pytest.mark.parametrize(
    ("drawn", "futures", "words"), [(True, 99, "at worst"), (True, 100, "at P99"), (False, 2, "at P99")]
)
def test_the_dearest_of_a_few_drawn_scenarios_is_not_called_a_p99(studied, drawn, futures, words):
    plan = deepcopy(studied)
    plan.stress_test.drawn, plan.stress_test.futures = drawn, futures
    assert f"at P90 and $31,900 {words}." in stress.headline(plan)


@pytest.mark.thorough
def test_the_commands_chain_through_files(tmp_path):
    spread = {"demand_spreads": [{"low_factor": 0.5, "high_factor": 2}], "scenario_count": 3}
    write_problem(message(GAMBLE | {"uncertainty": spread}), tmp_path / "spread.yaml")
    write_problem(message(GAMBLE | {"uncertainty": None}), tmp_path / "plain.yaml")
    (tmp_path / "mine.yaml").write_text(
        "orders: [{system: rack, site: hall, order_period: 2027-Q1, units: 3}]"
    )
    spread, plain, listed, mine, saved = (
        tmp_path / name for name in ("spread.yaml", "plain.yaml", "listed.xlsx", "mine.yaml", "plan.json")
    )
    assert "high " in run("futures", spread, "--out", listed).stdout
    assert len(read_problem(listed).uncertainty.scenarios) == 3
    assert run("frontier", listed, "--risk-weight", "0.9", "--out", saved).returncode == 0
    both = json.loads(run("stress", listed, "--plan", saved, "--futures", "10", "--format", "json").stdout)
    assert (len(both["frontier"]["points"]), both["stress_test"]["futures"]) == (2, 10)
    assert "The plan says $30,000" in " ".join(
        run("stress", spread, "--plan", mine, "--futures", "10").stdout.split()
    )
    refused = run("stress", plain, "--growth-spread", "3")
    assert (refused.returncode, refused.stderr.partition(":")[0]) == (2, "--growth-spread")
