"""Uploaded files make a problem, have their errors placed, and can name no other file."""

import tempfile

import pytest
import yaml

from fleetplan import v1
from fleetplan.files import read_problem
from fleetplan.server.web.grids import files_of, grids_of
from fleetplan.server.web.mapping_form import tables_in, with_answers, with_workbook
from fleetplan.server.workspace.work import file_of, read_upload
from tests.support.every_deal import PROBLEM
from tests.support.paths import EXAMPLES
from tests.support.problems import message, paper, resolved, rows
from tests.support.workbooks import save_workbook, team_workbook

SHEET = "id,it_power_kw,max_air_kw_per_rack,electricity_price_per_kwh\nhall,700,1000,0\n"


def _read(files, **fields):
    uploads = [
        v1.UploadedFile(name=name, content=content if isinstance(content, bytes) else content.encode())
        for name, content in files.items()
    ]
    return read_upload(v1.ReadUploadRequest(files=uploads, **fields), None)


def _yaml(**tables):
    return yaml.safe_dump(paper() | tables)


def test_a_file_names_another_of_the_upload_by_its_name_alone():
    for pointer in ("sites.csv", "data/sites.csv", "C:\\Plans\\sites.csv"):
        read = _read({"problem.yaml": _yaml(sites=pointer), "sites.csv": SHEET})
        assert read.problem.sites[0].it_power_kw == [700]


@pytest.mark.parametrize(
    "naming",
    [
        lambda path: {"sites": str(path)},
        lambda path: {"sites": f"../../../../../../../..{path}"},
        lambda path: {"workbook": {"file": str(path), "tables": []}},
        lambda path: {"workbook": {"file": "..", "tables": []}},
        lambda path: {"models": [{"id": "own", "config_file": str(path.parent)}]},
        lambda path: {"measurements": [{"model": "kimi-k2", "system": "b200", "results_file": str(path)}]},
    ],
)
def test_no_file_of_the_server_can_be_named(tmp_path, naming):
    (tmp_path / "sites.csv").write_text(SHEET)
    read = _read({"problem.yaml": _yaml(**naming(tmp_path / "sites.csv"))})
    assert not read.HasField("problem")
    assert any("not among the uploaded files" in error.description for error in read.errors)


@pytest.mark.parametrize("name", ["../x.yaml", "/tmp/x.yaml", "a\\b.yaml", "..", "é" * 200 + ".yaml"])
def test_a_name_with_a_folder_is_refused_and_nothing_is_left(tmp_path, monkeypatch, name):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    assert "not a plain file name" in _read({name: _yaml()}).errors[0].description
    assert not list(tmp_path.iterdir())


def test_a_teams_workbook_gets_a_mapping_and_its_error_comes_with_its_cell(tmp_path):
    read = _read({"ours.xlsx": team_workbook(tmp_path, power="lots").read_bytes()})
    ((file, sheet, row, column),) = rows(read.errors, "file", "sheet", "row", "column")
    (excerpt,) = read.excerpts
    assert (file, sheet) == ("ours.xlsx", "Halls")
    assert next(each.cells[column - 1] for each in excerpt.rows if each.number == row) == "lots"
    assert "upload-" not in str(read)

    files = {"ours.xlsx": team_workbook(tmp_path).read_bytes()}
    draft = _read(files)
    assert draft.problem.sites[0].it_power_kw == [2000]
    (line,) = (
        each for table in tables_in(draft.mapping) for each in table.lines if "it_power" in each.fields
    )
    corrected = _read(files, mapping=with_answers(draft.mapping, {line.line: "facility_power_kw (MW)"}))
    assert (corrected.problem.sites[0].it_power_kw, corrected.problem.sites[0].facility_power_kw) == (
        [],
        [2000],
    )
    wrong = _read(files, mapping=with_answers(draft.mapping, {line.line: "power"}))
    assert rows(wrong.errors, "file", "row") == [("mapping.yaml", line.line)]


def test_a_forecast_replaces_only_the_demand_from_a_table_or_from_a_whole_workbook(tmp_path):
    base = message(paper([10, 20]))
    table = "workload,2026-Q4,2027-Q1,2027-Q2\nwork,5,15,25\n"
    sheets = {"Cover": [["Our plan"]], "Demand": [["Service", "Q1 2027", "Q2 2027"], ["work", 15, 25]]}
    sheets["Demand"].insert(0, ["Demand forecast"])
    for files in (
        {"new.csv": table},
        {"all.xlsx": save_workbook(tmp_path / "all.xlsx", **sheets).read_bytes()},
    ):
        problem = _read(files, forecast_for=base).problem
        problem.ClearField("left_out")
        assert problem == message(paper([15, 25]))
    (error,) = _read({"new.csv": table.partition("\n")[0]}, forecast_for=base).errors
    assert "gives no demand" in error.description
    assert (
        "is not in workloads"
        in _read({"new.csv": table.replace("work,", "wrok,")}, forecast_for=base).errors[0].description
    )
    assert (
        "only demand" in _read({"new.yaml": "sites: [{id: other}]"}, forecast_for=base).errors[-1].description
    )


@pytest.mark.parametrize("name", ["enterprise", "quotes", "futures", "every rule"])
@pytest.mark.thorough
def test_a_problem_comes_back_unchanged_from_the_editors_grids_and_from_its_download(name):
    problem = message(PROBLEM) if name == "every rule" else read_problem(EXAMPLES / f"{name}.yaml")
    grids = grids_of(problem, resolved(problem))
    assert read_upload(v1.ReadUploadRequest(files=files_of(grids)), None).problem == problem
    assert _read({"problem.xlsx": file_of("problem.xlsx", problem)}).problem == problem


def test_a_corrected_mapping_follows_its_workbook_to_a_new_name(tmp_path):
    content = team_workbook(tmp_path).read_bytes()
    draft = _read({"ours.xlsx": content})
    name = 'ours: "final" #2.xlsx'
    assert _read({name: content}, mapping=with_workbook(draft.mapping, name)).problem == draft.problem
    assert with_workbook("not: [a mapping", name) == "not: [a mapping"


@pytest.mark.parametrize(
    "horizon", [{}, {"start": "soon", "periods": 2}, {"start": "2027-Q1", "periods": 10**9}]
)
def test_a_forecast_for_a_problem_with_no_sound_horizon_is_refused(horizon):
    with pytest.raises(v1.InvalidInputError, match=r"forecast_for\.horizon"):
        _read({"new.csv": "workload,2027-Q1\nwork,5"}, forecast_for=v1.Problem(horizon=horizon))
