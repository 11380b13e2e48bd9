"""Decisions from files, the commands `evaluate` and `accounts`, and their sheets and report sections."""

import json
from functools import cache

import openpyxl
import pytest

from fleetplan.cli.main import app
from fleetplan.files import read_decisions, read_plan, read_problem, write_plan
from fleetplan.report import report_of, text_of, workbook_of
from fleetplan.report.sections.studies import comparison
from fleetplan.v1 import InvalidInputError, Plan, ReportAccountsResponse
from tests.support import every_deal
from tests.support.docs import blocks
from tests.support.paths import EXAMPLES
from tests.support.plans import opened, records
from tests.support.pricing import accounted, bare, order, priced, rental
from tests.support.problems import (
    FEASIBLE,
    REMAINING_LIFE,
    cloud,
    hall,
    message,
    owned,
    paper,
    rack,
    rows,
    work,
)
from tests.support.processes import run, written
from tests.support.viewers import filled, recalculated

PROBLEM = paper([10, 25], cloud_offers=cloud())
DECISIONS = {"orders": [order(2)], "rentals": [rental(5, "2027-Q2")]}
ODD = "=1+1 <b>"


@cache
def studied():
    """It has every kind of asset and of flow, over parts of three years."""
    old = owned(
        2, id="old", last_period="2028-Q1", resale_value=40, unit_cost=900, in_service_since="2025-Q2"
    )
    problem = paper(
        periods=7,
        start="2027-Q3",
        systems=rack(unit_price=40_000, lead_time_months=3, deposit_fraction=0.9, depreciation_months=14),
        sites=[hall(it_power_kw=200), hall(id=ODD, build={"cost": 5000})],
        existing_fleet=old,
        cloud_offers=cloud(term_months=12),
        workloads=work([20, 40, 40, 40, 40, 40, 41], revenue_per_demand_hour=0.4, tokens_per_demand_second=9),
        finance={"discount_rate": 0.1, "tax_rate": 0.2, "terminal_value": REMAINING_LIFE},
    )
    return accounted(problem, priced(problem, compare=True))


def read(folder, name, text):
    (folder / name).parent.mkdir(exist_ok=True)
    (folder / name).write_text(text)
    return read_decisions(folder / name, message(PROBLEM))


@pytest.mark.parametrize(
    "name", ["plan.json", pytest.param("plan.xlsx", marks=pytest.mark.thorough), "folder"]
)
@pytest.mark.thorough
def test_every_decision_comes_back_from_each_form_of_a_saved_plan(name, tmp_path):
    plan = priced(every_deal.PROBLEM, every_deal.DECISIONS)
    assert plan.status == FEASIBLE, plan.conflicts
    write_plan(plan, tmp_path / name)
    again = priced(every_deal.PROBLEM, read_decisions(tmp_path / name, message(every_deal.PROBLEM)))
    assert (bare(again), again.summary.npv_cost) == (bare(plan), plan.summary.npv_cost)


def test_a_lone_sheet_is_known_by_its_columns_and_may_be_typed_freely(tmp_path):
    text = "Our plan\nSystem;Site;Delivery period;Units;Owner\nRACK;Hall;Q2 2027;2;Ann\nTotal;;;2;\n"
    assert read(tmp_path, "mine.csv", text) == Plan(orders=[order(2, "", delivery_period="2027-Q2")])
    assert read(tmp_path, "mine.csv", "offer,start_period,gpus\ncloud,2027-04-01,5\n") == Plan(
        rentals=[rental(5, "2027-Q2")]
    )


@pytest.mark.parametrize(
    ("name", "text", "words"),
    [
        ("orders.csv", "system,site,order_period,units\nrack,hall,2027-Q1,2.5\n", "orders.csv:D2"),
        ("orders.csv", "system,site,order_period,units\nrack,hall,2027-Q1,2 kW\n", "orders.csv:D2"),
        ("orders.csv", "system,site,order_period,unit\nrack,hall,2027-Q1,2\n", "has no count"),
        ("orders.csv", "a,b\n1,2\n", "name the columns system, site, order_period and units"),
        ("plan.yaml", "orders:\n  - {system: rack, unit: 2}\n", "plan.yaml:2: 'unit' is not a field"),
        ("plan.yaml", "workloads: []\n", "This is a problem, not a plan"),
        ("plan.json", '{"status": 1, "orders": 3}', "Expected a list"),
    ],
)
@pytest.mark.filterwarnings("ignore:.*Did you mean")
def test_what_cannot_be_read_is_told_by_its_place(name, text, words, tmp_path):
    with pytest.raises(InvalidInputError) as refusal:
        read(tmp_path, name, text)
    assert words in str(refusal.value)


def test_a_misnamed_sheet_is_not_passed_over_in_silence(tmp_path):
    read(tmp_path, "plan/orders.csv", "system,site,order_period,units\nrack,hall,2027-Q1,0")
    read(tmp_path, "plan/rental.csv", "offer,start_period,gpus\ncloud,2027-Q1,0")
    with pytest.warns(UserWarning, match="Did you mean 'rentals'"):
        read_decisions(tmp_path / "plan", message(PROBLEM))


def test_the_screen_lists_every_broken_limit():
    text = text_of(priced(PROBLEM, {"orders": [order(11, "2027-Q2")]}))
    assert text.startswith("Your plan breaks 2 limits.")
    assert all(words in text for words in ("it_power_kw", "work cannot be served"))


@pytest.mark.thorough
def test_each_output_has_the_accounts_and_the_comparison(tmp_path):
    plan = studied()
    write_plan(plan, tmp_path / "plan.json")
    assert read_plan(tmp_path / "plan.json") == plan
    page, irr = report_of(plan), f"an IRR of {plan.accounts.returns.irr:.1%}"
    assert "<b>" not in page
    for text in (
        page,
        text_of(plan, details=True),
        text_of(ReportAccountsResponse(plan=plan)) + text_of(plan),
    ):
        assert all(
            words in " ".join(text.split()) for words in (irr, "Best buy, just in time", "2029 (3 months)")
        )
    book = opened(workbook_of(plan))
    assert [row["Depreciation"] for row in records(book["Accounts by year"])] == rows(
        plan.accounts.years, "depreciation"
    )
    assert records(book["Cost by system"])[-1]["Cost"] == plan.accounts.total.cost


@pytest.mark.viewers
def test_depreciation_npv_and_irr_are_what_libreoffice_works_out(tmp_path):
    plans = {"studied": studied(), "deals": accounted(every_deal.PROBLEM, every_deal.DECISIONS)}
    contents = {name: workbook_of(plan) for name, plan in plans.items()}
    formulas = opened(contents["studied"], formulas=True)
    for sheet, function in (("Depreciation", "SLN("), ("Returns", "NPV("), ("Returns", "IRR(")):
        assert any(function in str(cell) for cell in filled(formulas[sheet]).values())
    for name, book in recalculated(tmp_path, contents).items():
        accounts, sums = plans[name].accounts, records(book["Depreciation"])[-1]
        charged = [amount for heading, amount in sums.items() if heading.startswith("Depreciation")]
        assert charged == pytest.approx(rows(accounts.years, "depreciation"), abs=0.02)
        for sheet in opened(contents[name]):
            again = filled(book[sheet.title])
            for place, saved in filled(sheet).items():
                assert again[place] == saved or again[place] == pytest.approx(saved, abs=0.011), (
                    sheet.title,
                    place,
                )
        if name == "studied":
            measures = {row["Period"]: row["Revenue"] for row in records(book["Returns"])}
            assert measures["IRR"] == pytest.approx(accounts.returns.irr, rel=1e-7)
            assert measures["NPV"] == pytest.approx(accounts.returns.npv, abs=0.0051)


@pytest.mark.thorough
@pytest.mark.parametrize("remote", [False, True])
def test_the_commands_answer_here_and_from_a_server(remote, tmp_path, request):
    where = ("--server", request.getfixturevalue("address")) if remote else ()
    problem, plan = written(tmp_path, PROBLEM), written(tmp_path, DECISIONS, "plan.yaml")
    done = run("evaluate", problem, plan, "--format", "json", *where)
    assert (done.returncode, json.loads(done.stdout)["summary"]["npv_cost"]) == (0, 2000 + 5 * 2190)
    done = run("evaluate", problem, plan, "--format", "json", "--set", "sites[hall].it_power_kw=100", *where)
    assert (done.returncode, json.loads(done.stdout)["conflicts"][0]["field"]) == (3, "it_power_kw")
    done = run("accounts", problem, "--plan", plan, "--out", tmp_path / "books.xlsx", *where)
    assert (done.returncode, "Against renting everything" in done.stdout) == (0, True)
    assert "Depreciation" in openpyxl.load_workbook(tmp_path / "books.xlsx").sheetnames
    done = run(
        "evaluate", problem, written(tmp_path, {"orders": [order(1, site="hal")]}, "plan.yaml"), *where
    )
    assert (done.returncode, "plan.yaml:3: orders[0].site" in done.stderr) == (2, True)


@pytest.mark.thorough
def test_a_comparison_needs_no_plan_and_nothing_is_written_over_one(tmp_path):
    problem, plan = written(tmp_path, PROBLEM), tmp_path / "plan.json"
    for command in ("evaluate", "plan"):
        assert "Best buy, just in time" in run(command, problem, "--compare").stdout
    plan.write_text(json.dumps(DECISIONS))
    assert [run("evaluate", problem, *more).returncode for more in ((), (plan, "--out", plan))] == [2, 2]


@pytest.mark.thorough
def test_the_manuals_plan_is_the_example_and_keeps_every_limit():
    example, problem = EXAMPLES / "plans/own.yaml", read_problem(EXAMPLES / "minimal.yaml")
    assert example.read_text().endswith(blocks("docs/guide/own-plan.md", "yaml")[0])
    assert priced(problem, read_decisions(example, problem)).status == FEASIBLE


@pytest.mark.parametrize(("flag", "value"), [("workers", 3), ("scheduler", "tcp://127.0.0.1:1")])
def test_plan_with_compare_solves_where_it_is_told_to(tmp_path, monkeypatch, flag, value):
    asked = []
    monkeypatch.setattr("fleetplan.cli.running.answer", lambda command, *_: asked.append(command))
    (file := tmp_path / "problem.json").write_text(json.dumps(paper()))
    app(["plan", str(file), "--compare", f"--{flag}", str(value)], standalone_mode=False)
    assert getattr(asked[0], flag) == value


def test_no_rule_of_thumb_is_called_the_best_while_another_is_unfinished():
    plan = Plan(currency_code="USD")
    plan.evaluation.comparison.add(
        approach="APPROACH_RENT_EVERYTHING", objective=900, saving=800, least_saving=800
    )
    unfinished = plan.evaluation.comparison.add(approach="APPROACH_JUST_IN_TIME")
    assert comparison.headline(plan) == ""
    assert comparison.verdict(plan).startswith("Time ran out for a rule of thumb")
    unfinished.infeasible = True
    assert comparison.headline(plan) == "It saves $800 over the best rule of thumb (rent everything)."
