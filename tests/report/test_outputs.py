"""A plan's tables, `--out`, and saved plans."""

import csv
import io
import json
import sys

import pytest
from typer.testing import CliRunner

from fleetplan.cli.exits import CommandError
from fleetplan.cli.main import app
from fleetplan.files import (
    SaveError,
    read_plan,
    read_problem,
    table_csv,
    table_dataframe,
    table_names,
    table_rows,
    to_json,
    write_plan,
    write_problem,
)
from fleetplan.schema.studies import STUDY_SECTIONS
from fleetplan.v1 import InvalidInputError, Plan
from tests.support.commands import invoke
from tests.support.docs import blocks
from tests.support.paths import EXAMPLES, FIRST_RELEASE
from tests.support.plans import SHAPES, SYSTEM, book_of, plan_of
from tests.support.problems import message, paper
from tests.support.processes import written


def test_every_list_in_a_plan_is_a_table_with_all_its_rows():
    plan = plan_of("odd ids")
    for field in Plan.DESCRIPTOR.fields:
        if field.is_repeated and (getattr(plan, field.name) or field.name in table_names(plan)):
            assert len(table_rows(plan, field.name)) == len(getattr(plan, field.name))
    (summary,) = table_rows(plan, "summary")
    assert (summary["status"], summary["npv_cost"]) == ("optimal", plan.summary.npv_cost)
    assert table_rows(plan, "site_usage")[0]["racks_free"] is None


def test_a_table_inside_another_says_which_row_it_is_in():
    change = table_rows(plan_of("infeasible"), "conflicts.remedies.changes")[0]
    assert (change["conflict"], change["remedy"], change["current"], change["needed"]) == (1, 1, 1000, 5000)
    assert table_rows(plan_of("infeasible"), "summary")[0]["npv_cost"] is None


def test_an_unknown_table_gets_a_suggestion():
    with pytest.raises(ValueError, match="Did you mean 'orders'"):
        table_rows(Plan(), "order")


def _over_scenarios():
    return read_plan(FIRST_RELEASE / "futures.json")


@pytest.mark.parametrize(
    ("make", "table", "instead"),
    [
        (_over_scenarios, "ledger", "Read scenarios.ledger"),
        (_over_scenarios, "runs", "Read scenarios.runs"),
        (_over_scenarios, "scenarios.tail.units", "nothing after the horizon"),
        (lambda: plan_of("odd ids"), "accounts.years", "`fleetplan accounts`.* in ledger"),
        (lambda: plan_of("odd ids"), "scenarios.ledger", "Read ledger"),
        (lambda: plan_of("odd ids"), "what_ifs", "`fleetplan what-if`"),
        (lambda: plan_of("infeasible"), "ledger", "Read summary and conflicts"),
        (lambda: Plan(summary={}, provenance={"problem_digest": "a"}), "ledger", "basic view"),
    ],
)
def test_a_table_that_a_plan_lacks_is_an_error_that_names_the_right_one(tmp_path, make, table, instead):
    with pytest.raises(ValueError, match=instead):
        table_csv(make(), table)
    write_plan(make(), tmp_path)
    assert not (tmp_path / f"{table}.csv").exists()


def test_a_table_that_is_rightly_empty_has_its_header():
    assert table_csv(_over_scenarios(), "exits").splitlines() == ["site,period,early,fee"]


def test_each_section_of_a_study_names_its_command():
    for section in STUDY_SECTIONS:
        with pytest.raises(ValueError, match="adds it"):
            table_rows(Plan(summary={}), section)


def test_csv_guards_text_and_leaves_negative_numbers_alone():
    plan = plan_of("odd ids")
    lines = list(csv.DictReader(io.StringIO(table_csv(plan, "ledger"))))
    assert [float(line["amount"]) for line in lines] == [line.amount for line in plan.ledger]
    assert min(line.amount for line in plan.ledger) < 0
    assert {line["system"] for line in lines} - {""} == {"'" + SYSTEM}


def test_a_dataframe_has_the_same_types_with_no_rows_and_says_when_pandas_is_missing(monkeypatch):
    frame = table_dataframe(plan_of("odd ids"), "orders")
    assert (frame.units.sum(), frame.system[0]) == (3, SYSTEM)
    assert frame.dtypes.equals(table_dataframe(Plan(summary={}), "orders").dtypes)
    monkeypatch.setitem(sys.modules, "pandas", None)
    with pytest.raises(ImportError, match="pip install pandas"):
        table_dataframe(Plan(), "orders")


def test_out_may_be_repeated_and_leaves_what_json_prints_alone(tmp_path, monkeypatch, capfd):
    monkeypatch.chdir(tmp_path)
    flags = ["--out", "plan.json", "--out", "Plan.XLSX", "--out", "tables.v2/"]
    status = app(["plan", str(written(tmp_path, paper())), "--format", "json", *flags], standalone_mode=False)
    saved = (tmp_path / "plan.json").read_text()
    assert (status, *capfd.readouterr()) == (0, saved, "")
    assert saved == to_json(read_plan(tmp_path / "plan.json")) + "\n"
    assert (tmp_path / "Plan.XLSX").read_bytes().startswith(b"PK")
    tables = {file.stem for file in (tmp_path / "tables.v2").glob("*.csv")}
    assert tables == set(table_names(read_plan(tmp_path / "plan.json")))


@pytest.mark.parametrize("shape", SHAPES)
def test_a_saved_plan_comes_back_whole_bare_or_in_a_servers_answer(tmp_path, shape):
    write_plan(plan_of(shape), file := tmp_path / "plan.json")
    assert read_plan(file) == plan_of(shape)
    file.write_text(f'{{"plan": {file.read_text()}}}', encoding="utf-16")
    assert read_plan(file) == plan_of(shape)


def test_show_writes_a_saved_plans_files_and_gives_its_status_but_never_overwrites_it(tmp_path):
    write_plan(plan_of("infeasible"), file := tmp_path / "plan.json")
    done = CliRunner().invoke(app, ["show", str(file), "--out", str(tmp_path / "plan.html")])
    assert (done.exit_code, done.stdout[:25]) == (3, "No plan keeps every limit")
    assert "The conflict" in (tmp_path / "plan.html").read_text()
    with pytest.raises(CommandError, match="is an input"):
        invoke("show", file, "--out", file)
    with pytest.raises(CommandError, match="is a plan, not a problem"):
        invoke("plan", file)


def test_a_folder_written_again_keeps_no_rows_of_the_earlier_plan(tmp_path):
    for shape in ("odd ids", "infeasible"):
        write_plan(plan_of(shape), tmp_path)
    assert ((tmp_path / "orders.csv").exists(), (tmp_path / "conflicts.csv").exists()) == (False, True)


@pytest.mark.parametrize(
    ("out", "cause"),
    [
        ("plan.pdf", "cannot be written as .pdf"),
        ("plan.csv", "folder of CSV files"),
        ("missing/plan.xlsx", "does not exist"),
        ("problem.json", "is an input"),
        ("link.json", "is an input"),
        ("folder.html", "is a folder"),
        ("notes", "is a file"),
        ("-", "Give a name"),
        ("folder.html/", "budgets.csv exists, and has no stamp"),
    ],
)
def test_a_bad_out_is_refused_before_the_solve(tmp_path, monkeypatch, out, cause):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(
        "fleetplan.cli.local.LocalPlanner.answer", lambda *_, **__: pytest.fail("It was solved.")
    )
    (problem := tmp_path / "problem.json").write_text(json.dumps(paper()))
    (tmp_path / "link.json").symlink_to(problem)
    (tmp_path / "folder.html").mkdir()
    (tmp_path / "folder.html/budgets.csv").write_text("amount")
    (tmp_path / "notes").touch()
    with pytest.raises(CommandError, match=cause) as refusal:
        invoke("plan", problem, "--out", out)
    assert refusal.value.status == 2


def test_a_plans_workbook_replaces_an_earlier_plans_but_never_a_problems(tmp_path):
    (file := tmp_path / "plan.xlsx").write_bytes(book_of("odd ids"))
    write_plan(plan_of("infeasible"), file)
    write_problem(problem := message(paper()), file)
    with pytest.raises(SaveError, match="holds a problem"):
        write_plan(plan_of("infeasible"), file)
    assert read_problem(file) == problem


def test_a_failed_write_leaves_the_old_file_and_stops_no_other_output(tmp_path, monkeypatch, capsys):
    write_plan(plan_of("infeasible"), old := tmp_path / "plan.xlsx")
    write_plan(plan_of("odd ids"), saved := tmp_path / "saved.json")
    before = old.read_bytes()
    monkeypatch.setattr("fleetplan.report.render.xlsx.sheets.MOST_ROWS", 2)
    with pytest.raises(CommandError, match="more than a sheet holds") as failure:
        invoke("show", saved, "--out", old, "--out", tmp_path / "p.json")
    assert (failure.value.status, old.read_bytes()) == (1, before)
    assert capsys.readouterr().out.startswith("Order ")
    assert read_plan(tmp_path / "p.json") == plan_of("odd ids")


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda text: text[:100], "it is not JSON"),
        (lambda _: json.dumps(paper()), "It has no status"),
        (lambda text: text.replace('"orders"', '"odrers"'), "odrers"),
        (lambda text: text.replace('"periods": 4', '"periods": 5'), "for each period"),
        (lambda text: text.replace('"delivery_period": "', '"delivery_period": "x'), "is not a period"),
        (lambda text: text.replace('"block": ""', '"block": "noon"'), "unknown block 'noon'"),
        (lambda text: text.replace("500.01", '"NaN"'), "has nan"),
    ],
)
def test_what_is_not_a_saved_plan_is_refused_with_the_cause(tmp_path, spoil, cause):
    (file := tmp_path / "plan.json").write_text(spoil(to_json(plan_of("odd ids"))))
    with pytest.raises(InvalidInputError, match=cause):
        read_plan(file)


def test_the_example_in_the_docs_runs(tmp_path, monkeypatch, capsys):
    (code,) = blocks("docs/guide/outputs.md", "python")
    (tmp_path / "examples").symlink_to(EXAMPLES)
    monkeypatch.chdir(tmp_path)
    exec(code, {})
    assert "hardware" in capsys.readouterr().out
