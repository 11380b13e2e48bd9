"""The workbook in LibreOffice, and the report in Chromium."""

import io
import json
import socket
import subprocess

import openpyxl
import pytest

from benchmarks.problems import generate
from fleetplan import solver
from fleetplan.files import read_problem, write_plan
from fleetplan.report import workbook_of
from fleetplan.v1 import MakePackRequest, SolveOptions
from tests.support.paths import EXAMPLES
from tests.support.plans import SHAPES, SYSTEM, assert_totals, deals_plan, opened, plan_of
from tests.support.viewers import filled, recalculated
from tools.chromium import chromium

pytestmark = pytest.mark.viewers


@pytest.fixture(scope="module")
def plans():
    problems = {"demo": read_problem(EXAMPLES / "enterprise.yaml"), "large": generate("large", 1)}
    solved = {name: solver.plan(each, SolveOptions(relative_gap=0.5)) for name, each in problems.items()}
    solved["pack"] = solver.make_pack(MakePackRequest(problem=problems["demo"])).plan
    unsure = read_problem(EXAMPLES / "minimal.yaml")
    unsure.uncertainty.demand_spreads.add(growth_spread=0.3)
    unsure.finance.tax_rate = 0.21
    solved["tree"] = solver.make_pack(MakePackRequest(problem=unsure, options={"relative_gap": 0.03})).plan
    return solved | {shape: plan_of(shape) for shape in SHAPES} | {"deals": deals_plan()}


def test_libreoffice_works_out_the_plans_totals_and_every_saved_value(plans, tmp_path):
    contents = {name: workbook_of(plan) for name, plan in plans.items()}
    for name, book in recalculated(tmp_path, contents).items():
        if plans[name].periods:
            assert_totals(book, plans[name])
        for sheet in opened(contents[name]):
            again = filled(book[sheet.title])
            for place, saved in filled(sheet).items():
                if again[place] != saved:
                    assert again[place] == pytest.approx(saved, abs=0.0051), (name, sheet.title, place)


def test_the_net_present_cost_follows_the_discount_rate_and_the_ledger(tmp_path):
    plan = plan_of("odd ids")
    book = openpyxl.load_workbook(io.BytesIO(workbook_of(plan)))
    ((sheet, cell),) = book.defined_names["Discount_rate"].destinations
    book[sheet][cell.replace("$", "")] = 0
    assert book["Ledger"]["C3"].value == "Amount"
    book["Ledger"]["C4"].value += 1000
    book.save(edited := io.BytesIO())
    summary = recalculated(tmp_path, {"edited": edited.getvalue()})["edited"]["Summary"]
    (cost,) = (row[2] for row in summary.iter_rows(values_only=True) if row[0] == "Net present cost")
    assert cost == pytest.approx(sum(line.amount for line in plan.ledger) + 1000, abs=0.01 * len(plan.ledger))


def visit(page):
    """Prints a page. Gives its console's messages, and the addresses that it asked for."""
    log = page.with_suffix(".log")
    flags = ("--enable-logging=stderr", f"--log-net-log={log}", f"--print-to-pdf={page.with_suffix('.pdf')}")
    messages = [line for line in chromium(page, *flags).stderr.splitlines() if ":CONSOLE" in line]
    events = (event.get("params", {}) for event in json.loads(log.read_text())["events"])
    # The browser's own requests come from no origin.
    return messages, [
        each["url"] for each in events if each.get("initiator", "not an origin") != "not an origin"
    ]


@pytest.mark.parametrize("name", ["demo", "large", "odd ids", "infeasible", "deals", "tree"])
def test_chromium_prints_the_report_with_no_error_and_no_request(plans, name, tmp_path):
    write_plan(plans[name], page := tmp_path / "plan.html")
    assert visit(page) == ([], [])
    text = subprocess.check_output(["pdftotext", page.with_suffix(".pdf"), "-"], text=True)
    assert page.with_suffix(".pdf").stat().st_size < 5e6  # It must go by email.
    assert "GPU fleet plan" in text
    assert "Made by fleetplan" in text
    assert (SYSTEM in text) == (name in ("odd ids", "infeasible", "deals"))


def test_the_paper_prints_on_six_pages_of_which_the_first_stands_alone(plans, tmp_path):
    write_plan(plans["pack"], page := tmp_path / "plan.html")
    visit(page)
    text = subprocess.check_output(["pdftotext", "-layout", page.with_suffix(".pdf"), "-"], text=True)
    first, *later = text.split("\f")
    assert all(words in first for words in ("Why", "To sign now", "Cash by year", "The largest risks"))
    assert "discounted at" in first  # The fine print comes last.
    assert any("The paper ends here" in each for each in later[:6])


def test_libreoffice_works_out_the_statements_to_the_cent(plans, tmp_path):
    content, years = workbook_of(plans["pack"]), plans["pack"].accounts.years
    formulas = {row[0]: row[1] for row in opened(content, formulas=True)["Statements"].values}
    rows = {row[0]: row[1:] for row in recalculated(tmp_path, {"pack": content})["pack"]["Statements"].values}
    lines = {"EBITDA": "ebitda", "Net income": "net_income", "Cash flow": "cash_flow"}
    for title, field in (lines | {"Closing book value": "closing_book_value"}).items():
        assert formulas[title].startswith("=")
        assert rows[title][: len(years)] == pytest.approx([getattr(row, field) for row in years], abs=0.005)


def test_an_error_or_a_request_would_be_noticed(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as own:
        address = f"http://127.0.0.1:{own.getsockname()[1]}/picture"
        (page := tmp_path / "page.html").write_text(f'<img src="{address}"><script>undefined()</script>')
        messages, requests = visit(page)
    assert messages
    assert address in requests
