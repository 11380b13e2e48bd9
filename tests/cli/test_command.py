"""The `fleetplan` command, run as a user runs it."""

import json
import os
import pty
import select
import signal
import socket
import subprocess

import pytest
from google.protobuf import json_format

from fleetplan.v1 import Plan
from tests.support.generate import hard
from tests.support.paths import EXAMPLES
from tests.support.problems import hall, paper, solve
from tests.support.processes import PATIENCE, run, started, written


@pytest.fixture(params=["local", "server"])
def where(request):
    """The flags that have the work done here, or by a server."""
    return ["--server", request.getfixturevalue("address")] if request.param == "server" else []


def assert_one_screen(text):
    assert len(text.splitlines()) <= 40
    assert max(map(len, text.splitlines())) <= 100


def test_json_is_the_whole_plan_and_nothing_else(tmp_path, backend):
    done = run("plan", written(tmp_path, paper()), "--format", "json", "--backend", backend, "--gap", 0)
    assert (done.returncode, done.stderr) == (0, "")
    assert json.loads(done.stdout)["summary"]["npv_cost"] == 1000
    assert json_format.Parse(done.stdout, Plan()) == solve(paper(), backend)


def test_init_writes_a_problem_that_plans_and_never_overwrites_one(tmp_path):
    assert run("init", cwd=tmp_path).returncode == 0
    done = run("plan", "problem.yaml", "--gap", 0.05, cwd=tmp_path)
    assert (done.returncode, done.stderr, done.stdout[:6]) == (0, "", "Order ")
    assert_one_screen(done.stdout)
    (tmp_path / "problem.yaml").write_text("mine")
    assert (run("init", cwd=tmp_path).returncode, (tmp_path / "problem.yaml").read_text()) == (2, "mine")


@pytest.mark.parametrize(
    ("example", "flags", "status", "opening"),
    [
        ("minimal", [], 0, "Order "),
        pytest.param("enterprise", ["--gap", 0.1], 0, "Order ", marks=pytest.mark.thorough),
        ("infeasible", [], 3, "No plan keeps every limit. Mend"),
        pytest.param(
            "infeasible",
            ["--best-effort"],
            3,
            "No plan keeps every limit. The closest",
            marks=pytest.mark.thorough,
        ),
    ],
)
def test_each_example_leads_with_its_decision_on_one_screen_and_is_silent_in_a_pipe(
    address, example, flags, status, opening
):
    done = run("plan", EXAMPLES / f"{example}.yaml", "--server", address, *flags)
    assert (done.returncode, done.stderr) == (status, "")
    assert done.stdout.startswith(opening)
    assert "\x1b" not in done.stdout
    assert_one_screen(done.stdout)


def test_no_plan_in_time_is_status_4(tmp_path):
    done = run("plan", written(tmp_path, hard()), "--time-limit", 1e-6)
    assert done.returncode == 4
    assert "--time-limit" in done.stdout


def test_bad_input_is_status_2_with_every_error_by_its_line(tmp_path, where):
    (tmp_path / "p.yaml").write_text(
        "horizon: {start: 2027-Q1, periods: 2}\n"
        "workloads:\n"
        "  - id: chat\n"
        "    demnad: [1, 2]\n"
        "    throughput_per_gpu: {h2000: 1}\n"
        "    spike_buffer: lots\n"
        "policy: {target_utilization: 70}\n"
    )
    done = run("plan", "p.yaml", "--format", "json", *where, cwd=tmp_path)
    assert (done.returncode, done.stdout) == (2, "")
    *errors, total = done.stderr.splitlines()
    assert ([error.split()[0] for error in errors], total) == (
        [f"p.yaml:{line}:" for line in (4, 5, 6, 7)],
        "4 errors.",
    )
    assert errors[0].endswith("Did you mean 'demand'?")


@pytest.mark.thorough
def test_more_errors_than_a_status_can_hold_are_all_counted(tmp_path, address):
    done = run("plan", written(tmp_path, paper(sites=[hall() for _ in range(151)])), "--server", address)
    assert (done.returncode, "The same goes for 149 more" in done.stderr) == (2, True)


def test_bad_flags_are_named_as_they_were_typed(tmp_path):
    done = run("plan", written(tmp_path, paper()), "--gap", 5, "--time-limit", "nan", "--backend", "cplx")
    assert done.returncode == 2
    assert {line.split(":")[0] for line in done.stderr.splitlines()[:-1]} == {
        "--gap",
        "--time-limit",
        "--backend",
    }


def test_a_missing_file_is_status_2_and_a_missing_server_status_1(tmp_path):
    assert run("plan", tmp_path / "missing.yaml").returncode == 2
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        done = run("plan", written(tmp_path, paper()), "--server", f"127.0.0.1:{deaf.getsockname()[1]}")
    assert (done.returncode, done.stderr.count("\n")) == (1, 1)


@pytest.mark.thorough
def test_validate_gives_warnings_by_line_or_the_filled_problem(tmp_path, address):
    written(tmp_path, paper(sites=hall(electricity_price_per_kwh=9)))
    done = run("validate", "problem.yaml", cwd=tmp_path)
    assert done.returncode == 0
    assert ": warning: sites[0].electricity_price_per_kwh: " in done.stdout
    as_json = run("validate", "problem.yaml", "--format", "json", "--server", address, cwd=tmp_path)
    assert json.loads(as_json.stdout)["resolved_problem"]["sites"][0]["air_pue"] == 1.45


@pytest.mark.thorough
def test_catalog_lists_systems_and_suggests_one_for_a_slip(address):
    listed = run("catalog").stdout
    assert "vera-rubin" in listed
    for table in listed.split("\nModels\n"):
        assert_one_screen(table)
    assert "power_kw" in run("catalog", "gb300", "--server", address).stdout
    slip = run("catalog", "gb-300", "--server", address)
    assert (slip.returncode, "Did you mean 'gb300'?" in slip.stderr) == (2, True)


@pytest.mark.thorough
def test_export_takes_its_format_from_the_name_and_never_overwrites_its_input(tmp_path):
    file = written(tmp_path, paper())
    before = file.read_text()
    assert run("export", file, "--out", tmp_path / "model.lp").returncode == 0
    assert (tmp_path / "model.lp").read_text().rstrip().endswith("end")
    assert (run("export", file, "--out", file).returncode, file.read_text()) == (2, before)


def test_help_imports_nothing_heavy():
    done = run("--help", env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"})
    imported = {line.split("|")[-1].strip().split(".")[0] for line in done.stderr.splitlines()}
    assert (done.returncode, "typer" in imported) == (0, True)
    assert not imported & {"numpy", "scipy", "grpc", "highspy", "ortools", "pyomo", "yaml"}


@pytest.mark.thorough
def test_a_plain_plan_imports_neither_the_studies_nor_a_server_nor_charts(tmp_path):
    done = run("plan", written(tmp_path, paper()), env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"})
    imported = {line.split("|")[-1].strip() for line in done.stderr.splitlines()}
    assert (done.returncode, "fleetplan.solver" in imported) == (0, True)
    assert not imported & {"fleetplan.solver.studies", "fleetplan.runtime", "grpc", "matplotlib"}


def _read_until(terminal, words):
    shown = b""
    while words.encode() not in shown:
        assert select.select([terminal], [], [], PATIENCE)[0], shown
        shown += os.read(terminal, 65536)


def test_a_terminal_shows_progress_and_ctrl_c_gives_the_best_plan_so_far(tmp_path, where):
    terminal, screen = pty.openpty()
    command = ("plan", written(tmp_path, hard()), "--gap", 0, *where)
    plain = {"PATH": os.environ["PATH"], "TERM": "xterm", "COLUMNS": "100"}
    try:
        with started(*command, stdin=subprocess.DEVNULL, stdout=screen, stderr=screen, env=plain) as process:
            _read_until(terminal, "Ctrl-C takes this plan")
            process.send_signal(signal.SIGINT)
            _read_until(terminal, "What it costs")
            assert process.wait(PATIENCE) in (0, 5)  # By the gap that it had proven.
    finally:
        os.close(terminal)
        os.close(screen)
