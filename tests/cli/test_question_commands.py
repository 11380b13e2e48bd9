"""`why`, `alternatives`, `what-if` and `plan --set`, and their part of the outputs."""

import json
import shlex
import zipfile

import pytest
from python_calamine import CalamineWorkbook
from typer.testing import CliRunner

from fleetplan.cli.exits import CommandError
from fleetplan.cli.main import app
from fleetplan.files import read_overlay, read_plan, read_problem
from fleetplan.schema.overlays import overlaid
from tests.support.docs import blocks
from tests.support.paths import ROOT
from tests.support.problems import REMAINING_LIFE, cloud, hall, paper, rack, resolved, work
from tests.support.thorough import first

_PROBLEM = paper(
    systems=[rack(), rack(id="dear", unit_price=1600)],
    sites=hall(it_power_kw=250),
    cloud_offers=cloud(),
    workloads=work(50, throughput_per_gpu={"rack": 1, "dear": 1}),
)


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "problem.json").write_text(json.dumps(_PROBLEM))
    (tmp_path / "<b>large.yaml").write_text("sites: [{id: hall, it_power_kw: 400}]")


def _run(line):
    """The screen, with its runs of spaces and its line breaks as single spaces."""
    workers = [] if line.startswith(("plan", "show")) or "--server" in line else ["--workers", "1"]
    done = CliRunner().invoke(app, [*shlex.split(line), *workers], catch_exceptions=False)
    assert done.exit_code == 0, done.output
    return " ".join(done.output.split())


@pytest.mark.thorough
def test_the_three_questions_chain_into_one_workbook_and_report(tmp_path):
    why = _run("why problem.json --out why.json")
    assert "hall's IT power, +1 MW confirmed $62,700 $62,700 $62,700" in why
    assert "Order dear dearer +$600 +$600 +$600" in why
    assert "It breaks even at $1,000, which is 38% off $1,600." in why
    others = _run(
        "alternatives problem.json --plan why.json --within 0.4 --goal least-capex --out others.json"
    )
    assert "Least capex dearer +$20,900" in others
    assert "Least capex: Capex of $1,000, not $2,000." in others
    what_if = _run(
        "what-if problem.json --plan others.json --overlay '<b>large.yaml' "
        "--sweep 'workloads[*].demand*=0.8,1.2' "
        "--set cloud_offers=null --name '=no cloud' --out-variants variants --out all.html --out all.xlsx"
    )
    assert "<b>large cheaper -$41,800 -$41,800 -$41,800" in what_if
    assert "=no cloud infeasible" in what_if
    assert read_plan(tmp_path / "variants/1-b-large.json").summary.npv_cost == 67_700 - 41_800

    page = (tmp_path / "all.html").read_text()
    assert all(f'<section id="{name}">' in page for name in ("why", "alternatives", "what-if"))
    assert "<b>large" not in page
    assert "x1.2: +$21,900</text>" in page
    book = CalamineWorkbook.from_path(tmp_path / "all.xlsx")
    cells = {name: book.get_sheet_by_name(name).to_python()[3:] for name in book.sheet_names}
    assert cells["Tornado"] == [["workloads[*].demand*=", -21_900, 21_900], ["<b>large", -41_800, 0]]
    assert cells["What if"][1][:2] == ["=no cloud", "infeasible"]
    assert [cells[name][0][2] for name in ("Worth of limits", "Passed over")] == [62_700, 600]
    assert cells["Alternatives"][0][3] == 20_900
    assert ["<b>large", -41_800, 0] in [row[:3] for row in cells["Chart data"]]
    with zipfile.ZipFile(tmp_path / "all.xlsx") as parts:
        assert any(
            b'<c:barDir val="bar"/>' in parts.read(name) for name in parts.namelist() if "charts/" in name
        )


def test_why_says_how_much_of_a_saving_comes_after_the_horizon(tmp_path):
    problem = paper(
        20,
        start="2027",
        sites=hall(it_power_kw=100),
        cloud_offers=cloud(),
        finance={"terminal_value": REMAINING_LIFE},
    )
    (tmp_path / "lasting.json").write_text(json.dumps(problem))
    assert """For "hall's IT power, +1 MW", $437,000 is saved then""" in _run("why lasting.json")
    assert "is saved then" not in _run("why problem.json")


def test_typed_decisions_are_questioned_and_the_answer_says_what_it_measures_from(tmp_path):
    (tmp_path / "own.yaml").write_text("rentals: [{offer: cloud, start_period: 2027-Q1, gpus: 50}]")
    said = _run("alternatives problem.json --plan own.yaml --goal least-capex")
    assert said.startswith("The plan's net present cost is $109,500. Your plan keeps every limit.")
    assert "Differences in cost are measured from a cheaper plan that turned up." in said
    assert "costs $41,800 less turned up, and comes with this one as cheaper_plan" in said


@pytest.mark.parametrize("command", first(1, ["what-if", "why", "alternatives", "accounts"]))
def test_decisions_that_break_a_limit_are_not_quietly_replaced(command, tmp_path):
    (tmp_path / "own.csv").write_text("offer,start_period,gpus\ncloud,2027-Q1,10")
    done = CliRunner().invoke(app, [command, "problem.json", "--plan", "own.csv", "--workers", "1"])
    assert (done.exit_code, done.output[:25]) == (3, "Your plan breaks 1 limit.")
    assert "What if" not in done.output


def test_a_plan_given_in_place_of_the_problem_is_one_error(tmp_path):
    (tmp_path / "own.yaml").write_text("orders: [{system: rack, site: hall, units: 1}]")
    with pytest.raises(CommandError, match=r"^own.yaml is a plan, not a problem"):
        _run("evaluate own.yaml problem.json")


def test_plan_lays_files_and_then_settings_over_the_problem(capfd):
    flags = ["--set", "sites[hall].it_power_kw+=100", "--overlay", "<b>large.yaml", "--format", "json"]
    assert app(["plan", "problem.json", *flags], standalone_mode=False) == 0
    made = capfd.readouterr().out
    assert json.loads(made)["summary"]["npv_cost"] == 5000


@pytest.mark.parametrize(
    ("line", "said"),
    first(
        3,
        [
            ("plan problem.json --set 'sites[hal].region=x'", "^--set: .*Did you mean 'hall'"),
            (
                "plan problem.json --set 'sites[hall].it_power_kw-=900'",
                r"^With --set: sites\[hall\].it_power_kw",
            ),
            ("plan problem.json --overlay missing.yaml", "^missing.yaml: The file cannot be read"),
            ("what-if problem.json --overlay problem.json --out problem.json", "^--out: "),
            (
                "what-if problem.json --set 'sites[hall].it_power_kw-=900'",
                r"^--set: sites\[hall\].it_power_kw",
            ),
            ("what-if problem.json --sweep policy.spike_buffer=0,x", "^--sweep: .*'x' is not a number"),
            ("what-if problem.json --hold-periods 99999999999", "^--hold-periods: "),
            ("why problem.json --plan problem.json", "This is a problem, not a plan"),
            ("alternatives problem.json --within 5", "^--within: "),
        ],
    ),
)
def test_bad_input_is_told_by_its_flag(line, said):
    with pytest.raises(CommandError, match=said):
        _run(line)


@pytest.mark.thorough
@pytest.mark.parametrize("command", ["why", "alternatives --within 0.4", "what-if"])
def test_a_server_gives_the_same_answer(command, address):
    line = f"{command} problem.json --set 'systems[rack].service_life_months*=2'"
    assert _run(f"{line} --server {address}") == _run(line)


@pytest.mark.thorough
def test_the_examples_of_the_manual_run(tmp_path, monkeypatch, capsys):
    (overlay,), (code,) = (blocks("docs/guide/questions.md", language) for language in ("yaml", "python"))
    (tmp_path / "overlay.yaml").write_text(overlay)
    monkeypatch.chdir(ROOT)
    laid = overlaid(
        read_problem("examples/enterprise.yaml"), read_overlay(tmp_path / "overlay.yaml"), resolved
    )
    sites = resolved(laid).sites
    assert [(site.id, site.rack_positions) for site in sites[2:]] == [("ohio-liquid", []), ("dallas", [])]
    exec(code, {})
    assert float(capsys.readouterr().out.split()[1]) > 0
