"""A command replaces only its own kind of output, unchanged, unless it is forced."""

import json
import shlex
from pathlib import Path

import pytest
import typer

from fleetplan.cli.exits import CommandError
from fleetplan.cli.main import app
from fleetplan.files import SaveError, read_plan, write_plan, write_problem
from tests.support.plans import plan_of
from tests.support.problems import message, paper


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("problem.json").write_text(json.dumps(paper(periods=2)))
    Path("own.yaml").write_text("orders: []")
    write_plan(plan_of("infeasible"), "saved.json")


def run(line):
    return app(shlex.split(line), standalone_mode=False)


@pytest.mark.parametrize(
    ("line", "name"),
    [
        ("show saved.json --out out.json", "out.json"),
        ("show saved.json --out out", "out/summary.csv"),
        ("convert problem.json out.xlsx", "out.xlsx"),
        ("convert problem.json out", "out/sites.csv"),
        ("export problem.json --out out.lp", "out.lp"),
        ("init out.yaml", "out.yaml"),
    ],
)
@pytest.mark.thorough
def test_a_command_can_be_run_again_until_its_output_is_edited(capfd, line, name):
    run(line)
    run(line)
    edited = (file := Path(name)).read_bytes() + b" "
    file.write_bytes(edited)
    with pytest.raises(CommandError, match=f"{name} was changed after fleetplan wrote it.*--force"):
        run(line)
    assert file.read_bytes() == edited
    run(f"{line} --force")
    assert file.read_bytes() != edited
    run(line)


@pytest.mark.parametrize(
    "line",
    [
        "plan problem.json --out 1-mine.json",
        "plan problem.json --compare --out 1-mine.json",
        "why problem.json --out 1-mine.json",
        "what-if problem.json --set policy.spike_buffer=0 --out-variants .",
        "stress problem.json --out 1-mine.json",
        "diff problem.json problem.json --out 1-mine.json",
        "roll problem.json own.yaml --out 1-mine.json",
        "futures problem.json --out 1-mine.json",
    ],
)
def test_a_file_of_the_users_is_refused_before_any_solve(monkeypatch, line):
    monkeypatch.setattr("fleetplan.cli.local.LocalPlanner.answer", lambda *_: pytest.fail("It was solved."))
    Path("1-mine.json").write_text("mine")
    with pytest.raises(CommandError, match="has no stamp") as refusal:
        run(line)
    assert refusal.value.status == 2


def test_another_kind_of_output_and_a_damaged_stamp_are_refused_and_an_empty_file_is_not(capfd):
    with pytest.raises(CommandError, match="holds a plan, and not a problem"):
        run("convert problem.json saved.json")
    Path("empty.json").touch()
    run("show saved.json --out empty.json")
    assert read_plan("empty.json") == read_plan("saved.json")
    Path(".empty.json.fleetplan").write_text("[1]")
    with pytest.raises(CommandError, match="has no stamp"):
        run("show saved.json --out empty.json")


def test_force_never_replaces_an_input():
    with pytest.raises(CommandError, match="is an input"):
        run("convert problem.json problem.json --force")


def test_every_command_with_out_has_force():
    for name, command in typer.main.get_command(app).commands.items():
        flags = {flag for parameter in command.params for flag in parameter.opts}
        assert "--force" in flags or "--out" not in flags, name


def test_the_library_replaces_a_file_with_no_stamp_but_not_the_tables_of_a_problem():
    Path("mine.json").write_text("mine")
    write_plan(plan_of("infeasible"), "mine.json")
    assert read_plan("mine.json") == plan_of("infeasible")
    write_problem(message(paper(finance={"budgets": [{"amount": 1}]})), "tables")
    with pytest.raises(SaveError, match="not from an earlier plan"):
        write_plan(plan_of("infeasible"), "tables")
