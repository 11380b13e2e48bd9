"""`roll`, `diff` and `backtest`, the files that they read, and the script of four quarters."""

import json
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
from python_calamine import CalamineWorkbook
from typer.testing import CliRunner

from fleetplan.cli.exits import CommandError
from fleetplan.cli.main import app
from fleetplan.files import read_deliveries, read_history, read_problem, write_plan
from fleetplan.v1 import InvalidInputError
from tests.support.paths import EXAMPLES
from tests.support.problems import best, cloud, message, paper, rack, rows, work

_NAME = "<b>work"
_PROBLEM = paper(
    periods=3,
    finance={"discount_rate": 0.1},
    systems=rack(lead_time_months=3),
    cloud_offers=cloud(),
    workloads=work([10, 20, 30], id=_NAME),
)
_TWO = message(paper(workloads=[work(id="chat"), work(id="code")]))


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("q1.json").write_text(json.dumps(_PROBLEM))


def _run(line):
    done = CliRunner().invoke(app, shlex.split(line), catch_exceptions=False)
    assert done.exit_code == 0, done.output
    return done.stdout


def _plan(problem, out):
    write_plan(best(read_problem(problem)), out)


def _file(text):
    Path("table.csv").write_text(text)
    return "table.csv"


@pytest.mark.thorough
@pytest.mark.parametrize("remote", [False, True])
def test_a_quarter_is_rolled_planned_and_compared(remote, request):
    server = f"--server {request.getfixturevalue('address')}" if remote else ""
    _plan("q1.json", "p1.json")
    late = _file("system,units,delivery_period,# why\nrack,1,Q3 2027,customs\n")
    text = _run(
        f"roll q1.json p1.json --to 2027-Q2 --deliveries {late} --set 'workloads[*].demand*=2' {server}"
    )
    assert re.match("#.* The horizon is now 2027-Q2 to 2027-Q4.", text)
    Path("q2.yaml").write_text(text)
    assert rows(read_problem("q2.yaml").signed_orders, "units", "delivery_period") == [
        (1, "2027-Q2"),
        (1, "2027-Q3"),
    ]
    _plan("q2.yaml", "p2.json")
    screen = _run(f"diff p1.json p2.json --out changes.html --out changes.xlsx {server or '--workers 1'}")
    assert all(words in " ".join(screen.split()) for words in ("+100%", "Changed decisions", "rose by"))
    page = Path("changes.html").read_text()
    assert "What changed since the earlier plan" in page
    assert _NAME not in page
    cells = CalamineWorkbook.from_path("changes.xlsx").get_sheet_by_name("Changed inputs").to_python()
    assert any("+100%" in row for row in cells)
    assert _run(f"diff q1.json q2.yaml --plans p1.json p2.json {server or '--workers 1'}") == screen


@pytest.mark.thorough
def test_bad_files_are_told_by_name_and_row():
    _plan("q1.json", "p1.json")
    for line, text, words in (
        ("roll q1.json p1.json --deliveries", "order,period\nnone,2027-Q2\n", "table.csv:2: No order"),
        ("roll q1.json p1.json --out q1.json --deliveries", "system,period\nrack,2027-Q3\n", "is an input"),
        ("roll p1.json q1.json --deliveries", "", "p1.json is a plan, not a problem"),
        ("backtest q1.json --workers 1", "period,demand\n2020-Q1,1\n2020-Q1,2\n", "table.csv:3: .*twice"),
    ):
        with pytest.raises(CommandError, match=words):
            _run(f"{line} {_file(text)}")


@pytest.mark.thorough
def test_the_backtest_prints_all_four_policies():
    history = _file("month,load\n" + "".join(f"2024-{month:02},{10 * month}\n" for month in range(1, 13)))
    screen = _run(f"backtest q1.json {history} --workers 2 --details")
    assert screen.startswith("Replayed 2024-Q3 to 2024-Q4.")
    assert all(
        screen.count(name) >= 2 for name in ("The forecast alone", "A flat buffer", "Perfect foresight")
    )


@pytest.mark.parametrize(
    "text",
    [
        'Quarter,Chat,code\nQ1 2024,"1,500",\n2024-04-01,n/a,2.5\n',
        "workload;period;demand;note\nchat;2024-Q1;1500;x\ncode;2024-04-01 00:00;2,5;\n",
    ],
    ids=["wide", "long"],
)
def test_a_history_is_read_wide_or_long(text):
    assert rows(read_history(_file(text), _TWO), "period", "workload", "demand") == [
        ("2024-Q1", "chat", 1500),
        ("2024-04-01", "code", 2.5),
    ]


@pytest.mark.parametrize(
    ("read", "text", "words"),
    [
        (read_history, "", "It is empty"),
        (read_history, "period,chat\n", "no values"),
        (read_history, "2024-Q1,5\n2024-Q2,6\n", "not the header"),
        (read_history, "period,chat\n2024-Q1,-5\n", "table.csv:2: .*0 or more"),
        (read_history, "period,chat\nspring,5\n", "table.csv:2: 'spring'"),
        (read_deliveries, "order,unit\npo,2\n", "'unit' is no column"),
        (read_deliveries, "order,units\npo,2.5\n", "whole number"),
        (read_deliveries, "order,period,delivery_period\npo,2027-Q1,2027-Q2\n", "Two columns give"),
    ],
)
def test_a_malformed_table_is_refused(read, text, words):
    with pytest.raises(InvalidInputError, match=words):
        read(_file(text), _TWO)


@pytest.mark.thorough
def test_the_script_runs_four_quarters_through_the_sdk(address):
    done = subprocess.run(
        [sys.executable, EXAMPLES / "quarterly.py", address], capture_output=True, text=True, check=False
    )
    assert done.returncode == 0, done.stderr
    assert [part[:7] for part in done.stdout.split("\n\n")] == ["2027-Q1", "2027-Q2", "2027-Q3", "2027-Q4"]
    news = ("Changed workloads[compute].demand", "4 units in 2027-Q4", "price_per_gpu_hour: 2.5 -> 2")
    assert all(words in done.stdout for words in news)
