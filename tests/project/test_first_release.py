"""What release 0.1.0 saved still opens, with its own figures.

That release wrote the plans and the database in `first_release/`, for the problem there. Never edit them.
"""

import json
import shlex
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from python_calamine import CalamineWorkbook
from typer.testing import CliRunner

from fleetplan.cli.main import app
from fleetplan.files import read_plan, read_problem, write_plan
from fleetplan.server.storage.file import FILE_NAME
from fleetplan.solver.operations import prepared_from
from fleetplan.solver.pipeline.solve import solve
from fleetplan.v1 import JobInputs, JobResult
from tests.support.paths import FIRST_RELEASE
from tests.support.problems import best, rows
from tests.support.processes import serving

SAVED = ["plan.json", "futures.json", "accounts.json"]
OLD_COST, NEW_COST = "$585,341", "$793,989"


@pytest.fixture(autouse=True)
def _in_a_copy(tmp_path, monkeypatch):
    shutil.copytree(FIRST_RELEASE, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def database():
    Path("data").mkdir()
    with closing(sqlite3.connect(Path("data", FILE_NAME))) as db:
        db.executescript(Path("jobs.sql").read_text())
        yield db


def _run(line):
    done = CliRunner().invoke(app, shlex.split(line), catch_exceptions=False)
    assert done.exit_code == 0, done.output
    return " ".join(done.stdout.split())


@pytest.mark.parametrize("name", SAVED)
def test_a_plan_keeps_its_own_figures_in_every_output(name):
    plan, saved = read_plan(name), json.loads(Path(name).read_text())["summary"]
    assert (plan.summary.npv_cost, plan.summary.terminal_value) == (
        saved["npv_cost"],
        saved["terminal_value"],
    )
    assert (plan.HasField("tail"), plan.summary.opening_value) == (False, 0)

    screen = _run(f"show {name} --details --out plan.html --out plan.xlsx --out tables --out again.json")
    for text in (screen, Path("plan.html").read_text()):
        assert OLD_COST in text
        assert "$1.52M of residual value" in text
        assert "the cost that what is left will save" not in text  # Its credit had another meaning.
    book = CalamineWorkbook.from_path("plan.xlsx")
    cells = [cell for row in book.get_sheet_by_name("Summary").to_python() for cell in row]
    shown = (plan.scenarios or [plan])[0].summary  # The totals are those of one future.
    assert pytest.approx(shown.npv_cost, abs=0.01) in cells
    assert read_plan("again.json") == plan


@pytest.mark.parametrize(
    "command", ["evaluate problem.yaml plan.json", "accounts problem.yaml --plan plan.json"]
)
def test_its_decisions_are_priced_again_by_the_new_rule(command):
    assert NEW_COST in _run(command)


def test_it_is_rolled_with_what_it_signed():
    _run("roll problem.yaml plan.json --out next.yaml")
    assert rows(read_problem("next.yaml").signed_orders, "delivery_period", "units") == [("2027-Q1", 1)]


def test_it_is_set_beside_a_new_plan_with_its_own_cost():
    write_plan(best(read_problem("problem.yaml")), "new.json")
    assert f"Net present cost {OLD_COST} {NEW_COST}" in _run("diff plan.json new.json")


@pytest.mark.thorough
def test_a_server_gives_a_stored_plan_with_its_own_figures(database):
    ((job,),) = database.execute("SELECT id FROM jobs").fetchall()
    with serving("--data-dir", Path("data").absolute()) as (_, address):
        assert OLD_COST in _run(f"get {job} --server {address} --out stored.json")
    assert read_plan("stored.json").ledger == read_plan("plan.json").ledger


def test_a_stored_result_is_the_plan_that_was_saved(database):
    ((result,),) = database.execute("SELECT body FROM parts WHERE name = 'result'").fetchall()
    assert JobResult.FromString(result).plan.summary == read_plan("plan.json").summary


def test_a_job_that_was_stored_unfinished_is_planned_with_the_defaults_that_it_was_given(database):
    ((inputs,),) = database.execute("SELECT body FROM parts WHERE name = 'inputs'").fetchall()
    plan = solve(prepared_from(JobInputs.FromString(inputs).plan))
    assert rows(plan.orders, "units") == [1, 1]
    assert "prices then fall" in plan.tail.assumption
