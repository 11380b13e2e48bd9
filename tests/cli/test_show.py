"""`show` audits a saved plan again, and no command prints a file's control characters."""

import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
from typer.testing import CliRunner

from fleetplan.cli.main import app
from fleetplan.files import read_plan, write_plan
from tests.support.paths import FIRST_RELEASE
from tests.support.problems import best, paper

SCENARIOS = [{"id": "low", "probability": 0.5}, {"id": "high", "probability": 0.5, "demand_factor": 2}]
FAILED = "Do not act on this plan: it no longer passes the audit"


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def _shown(plan, *flags):
    write_plan(plan, "plan.json")
    return CliRunner().invoke(app, ["show", "plan.json", *flags], catch_exceptions=False)


def _more_units(plan):
    plan.orders[0].units += 1


def _lower_cost(plan):
    plan.summary.npv_cost -= 100


def _smaller_hall(plan):
    plan.provenance.problem.sites[0].it_power_kw[:] = [1]


def _no_systems(plan):
    plan.provenance.problem.ClearField("systems")


@pytest.mark.parametrize("more", [{}, {"uncertainty": {"scenarios": SCENARIOS}}], ids=["plain", "scenarios"])
def test_an_edited_plan_is_shown_as_one_not_to_act_on(more):
    sound = best(paper() | more)
    assert ((done := _shown(sound)).exit_code, done.stderr, FAILED in done.stdout) == (0, "", False)
    for edit in (_more_units, _lower_cost, _smaller_hall, _no_systems):
        edit(plan := type(sound).FromString(sound.SerializeToString()))
        done = _shown(plan, "--out", "again.json")
        assert (done.exit_code, done.stdout[: len(FAILED)]) == (5, FAILED), edit
        assert read_plan("again.json").warnings[0].code == "FAILS_AUDIT"


@pytest.mark.parametrize("name", ["plan.json", "futures.json", "accounts.json"])
def test_a_plan_of_the_first_release_is_held_only_to_its_sums(name):
    done = _shown(read_plan(FIRST_RELEASE / name))
    assert (done.exit_code, "Only its sums were checked" in done.stderr) == (0, True)
    for edit in (_more_units, _lower_cost):
        edit(plan := read_plan(FIRST_RELEASE / name))
        assert _shown(plan).exit_code == 5


def test_control_characters_are_spelt_out_on_both_streams():
    plan = read_plan(FIRST_RELEASE / "plan.json")
    plan.orders[0].site = "a\x1b[2J\x9b\x07"
    write_plan(plan, name := "\x1b[31m.json")
    command = [Path(sys.executable).with_name("fleetplan"), "show", name]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert r"a\u001b[2J\u009b\u0007" in done.stdout
    assert done.stderr.startswith(r"\u001b[31m.json")
    assert (done.stdout + done.stderr).replace("\n", "").isprintable()


def test_control_characters_spoil_neither_the_workbook_nor_the_page(tmp_path):
    text = (FIRST_RELEASE / "plan.json").read_text()
    plan = read_plan(FIRST_RELEASE / "plan.json")
    for name in (plan.orders[0].site, plan.orders[0].system, plan.coverage[0].workload, "USD"):
        text = text.replace(f'"{name}"', f'"{name}\\u001b"')
    (tmp_path / "edited.json").write_text(text)
    for name in ("plan.xlsx", "plan.html"):
        write_plan(read_plan(tmp_path / "edited.json"), tmp_path / name)
    assert "\x1b" not in (tmp_path / "plan.html").read_text()
    with zipfile.ZipFile(tmp_path / "plan.xlsx") as workbook:
        assert [name for name in workbook.namelist() if b"\x1b" in workbook.read(name)] == []
