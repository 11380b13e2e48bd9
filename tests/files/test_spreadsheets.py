"""Tables as people save them: what gives the same problem, and what is refused with its cell."""

import csv
import io
import json
import zipfile
from datetime import date

import openpyxl
import pytest
import xlsxwriter
from openpyxl.styles import Font

from fleetplan import solver
from fleetplan.cli.exits import CommandError
from fleetplan.cli.input_files import InputFiles
from fleetplan.files import read_measurements, read_problem, write_problem
from fleetplan.files.tables import cells
from fleetplan.schema.periods import Calendar
from fleetplan.v1 import Horizon, InvalidInputError
from tests.support.commands import invoke
from tests.support.problems import message, rows

pytestmark = pytest.mark.filterwarnings("error::UserWarning")  # Nothing is left out unless a test says so.

_SITE = {"id": "hall", "it_power_kw": 1500, "electricity_price_per_kwh": 0.09, "liquid_cooling": True}
_CHAT = {"id": "chat", "demand": [1000, 2000, 3500.5], "throughput_per_gpu": {"b200": 900}}
CLEAN = message(
    {
        "horizon": {"start": "2027-Q1", "periods": 3},
        "sites": [_SITE],
        "workloads": [_CHAT],
        "policy": {"target_utilization": 0.7},
        "finance": {"budgets": [{"amount": 3.2e6, "last_period": "2027-Q2"}]},
    }
)
_SETTINGS = "horizon.start,2027-Q1\nhorizon.periods,3\npolicy.target_utilization,0.7\n"
_SITES = "id,it_power_kw,electricity_price_per_kwh,liquid_cooling\n"
_DEMAND = "workload,2027-Q1,2027-Q2,2027-Q3\n"
_TABLES = {
    "settings": _SETTINGS,
    "sites": _SITES + "hall,1500,0.09,yes\n",
    "workloads": "id\nchat\n",
    "demand": _DEMAND + "chat,1000,2000,3500.5\n",
    "throughput": "workload,b200\nchat,900\n",
    "budgets": "amount,last_period\n3200000,2027-Q2\n",
}


@pytest.fixture
def folder(tmp_path):
    def folder(**changes):
        for name, text in (_TABLES | changes).items():
            if text is not None:
                (tmp_path / f"{name}.csv").write_bytes(text.encode() if isinstance(text, str) else text)
        return tmp_path

    return folder


@pytest.fixture
def workbook(tmp_path):
    """The same tables, from another library than the one that fleetplan writes with."""

    def workbook(edit):
        book = openpyxl.Workbook()
        for name, text in _TABLES.items():
            sheet = book.create_sheet(name)
            for row in csv.reader(io.StringIO(text)):
                sheet.append([float(cell) if cell.replace(".", "").isdigit() else cell for cell in row])
        edit(book)
        book.save(tmp_path / "p.xlsx")
        return tmp_path / "p.xlsx"

    return workbook


def put(sheet, cell, **attributes):
    return lambda book: [setattr(book[sheet][cell], name, value) for name, value in attributes.items()]


def refusal(path):
    with pytest.raises(InvalidInputError) as caught:
        read_problem(path)
    (error,) = caught.value.errors
    return error.description


def _heads(*labels):
    return {"demand": f"workload,{','.join(labels)}\nchat,1000,2000,3500.5"}


_SAME = {
    "clean": {},
    "semicolons": {"demand": "workload;2027-Q1;2027-Q2;2027-Q3\nchat;1.000;2 000;3.500,5"},
    "stated separator": {"sites": "sep=;\n" + _SITES.replace(",", ";") + "hall;1500;0,09;TRUE"},
    "thousands with a clue": {"sites": _SITES + 'hall,"1,500",0.09,Y'},
    "utf-16 and tabs": {"sites": _TABLES["sites"].replace(",", "\t").encode("utf-16")},
    "byte-order mark": {"sites": _TABLES["sites"].encode("utf-8-sig")},
    "windows": {"budgets": "amount,last_period,notes\r\n3200000,2027-Q2,café".encode("cp1252")},
    "title and blanks": {"sites": f"Sites\nAs of,2026-12-01\n,,\n{_SITES}\nhall,1500,0.09,yes\nSource: me"},
    "case and notes": {
        "sites": "Site,IT power (kW),Comments,ELECTRICITY PRICE PER KWH,Liquid Cooling,#owner\n"
        "hall,1500,1.234,0.09,Yes,me\n# old,900,,0.2,no,me",
        "throughput": ",B200\nChat,900",
        "Notes": "anything",
    },
    "units in cells": {
        "sites": _SITES + "hall,1.5 MW,$90/MWh,yes",
        "budgets": "amount,last_period\n$3.2M,Q2 2027",
        "settings": "Setting,Value\nStart,Q1 2027\nPeriods,3\nTarget utilization,70%",
        "demand": _DEMAND + "chat,1k,2000 tokens/s,3.5005e3",
    },
    "units in headings": {
        "sites": "id,IT power (MW),electricity price (USD per MWh),liquid_cooling\nhall,1.5,$90,yes",
        "budgets": "amount ($M),last_period\n3.2,30/06/2027",
    },
    "quarters": _heads("Q1 2027", "2Q27", "2027q3"),
    "months that end quarters": _heads("Mar-27", "June 2027", "2027-09"),
    "dates": _heads("2027-01-01 00:00:00", "01.04.2027", "7/1/2027"),
    "down the rows": {"demand": "Forecast\nQuarter,chat,notes\n2027-Q3,3500.5,x\n2027-Q1,1000\n2027-Q2,2000"},
    "long": {"demand": "period,workload,demand\n2027-Q1,chat,1000\n2027-Q2,chat,2000\n2027-Q3,chat,3500.5"},
    "periods last": {"demand": "chat,period\n1000,2027-Q1\n2000,2027-Q2\n3500.5,2027-Q3"},
    "a column of units": {"demand": "id,unit,2027-Q1,2027-Q2,2027-Q3\nchat,k tokens/s,1,2,3.5005"},
    "turned matrix": {"throughput": "system,chat\nb200,900"},
    "a title that repeats a scale": {"budgets": "Budgets in millions\namount ($M),last_period\n3.2,2027-Q2"},
    "a row marked in its notes": {"sites": f"notes,{_SITES},hall,1500,0.09,yes\n# closed,old,900,0.2,no"},
    "a scale in a title": {"budgets": "Budget $m\namount,last_period\n3.2,2027-Q2"},
    "a scale in words": {"budgets": "Budgets in millions\namount,last_period\n3.2,2027-Q2"},
    "a rate in a title": {"demand": f"Thousands of tokens/s\n{_DEMAND}chat,1,2,3.5005"},
    "a rate in a sentence": {"demand": f"We count tokens per minute here.\n{_DEMAND}chat,60k,120k,210030"},
    "a scale in a footnote": {"demand": f"{_DEMAND}chat,1,2,3.5005\nNote: all in thousands"},
    "a unit after an id": {"demand": "period,chat (k tokens/s)\n2027-Q1,1\n2027-Q2,2\n2027-Q3,3.5005"},
    "a product by its name": {"throughput": "workload,NVIDIA HGX B200\nchat,900"},
    "a title like a heading": {"workloads": "Demand forecast\nid\nchat"},
    "no list of workloads": {"workloads": None},
    "all in one table": {
        "workloads": "id,2027-Q1,2027-Q2,2027-Q3,throughput_per_gpu: b200\nchat,1000,2000,3500.5,900",
        "demand": None,
        "throughput": None,
    },
}


def what_was_read(path):
    problem = read_problem(path)
    problem.ClearField("left_out")
    return problem


@pytest.mark.parametrize("kind", _SAME)
def test_files_as_people_save_them_give_the_same_problem(folder, kind):
    assert what_was_read(folder(**_SAME[kind])) == CLEAN


@pytest.mark.parametrize(
    ("table", "text", "cell"),
    [
        ("sites", f"Owner,{_SITES}facilities,hall,1500,0.09,yes", ":A1"),
        ("sites", _SITES + "hall,1500,0.09,yes,,ask about the lease", ":F2"),
        ("sites", _TABLES["sites"] + "\nFrom the October review", ":A4"),
        ("demand", _DEMAND[:-1] + ",Team\nchat,1000,2000,3500.5,product", ":E1"),
        ("demand", "period,chat,Event\n2027-Q1,1000\n2027-Q2,2000,launch\n2027-Q3,3500.5", ":C1"),
        ("settings", _SETTINGS + "Prepared by,finance", ":A4"),
        ("settings", _SETTINGS[:-1] + ",as agreed", ":C3"),
        ("Workings", "users,growth\n100,#REF!", ""),
        ("Lists", "yes\nno", ""),
    ],
)
def test_a_persons_own_words_and_sheets_are_left_out_with_a_warning(folder, table, text, cell):
    with pytest.warns(UserWarning, match=f"/{table}.csv{cell}: .* left out") as told:
        assert what_was_read(folder(**{table: text})) == CLEAN
    assert len(told) == 1


def test_commands_say_what_they_left_out_apart_from_their_output(workbook, tmp_path, capsys):
    def edit(book):
        book.create_sheet("Scratch").append(["=1/0"])
        book["Scratch"].sheet_state = "hidden"

    path = workbook(edit)
    for command in (
        lambda: invoke("export", path),
        lambda: invoke("convert", path, tmp_path / "p.json"),
    ):
        command()
        assert capsys.readouterr().err.startswith(f"{path}:Scratch: warning: 'Scratch' is not a known table")
    invoke("validate", path, "--format", "json")
    assert "LEFT_OUT" in [row["code"] for row in json.loads(capsys.readouterr().out)["warnings"]]


def test_a_working_sheet_takes_nothing_from_the_limit_on_cells(folder, monkeypatch):
    monkeypatch.setattr(cells, "MAX_CELLS", 50)
    with pytest.warns(UserWarning, match="left out"):
        problem = read_problem(folder(calc="1\n" * 100))
    assert (problem.sites, list(problem.left_out)) == (CLEAN.sites, ["the figures in 'calc.csv'"])


def test_a_column_of_figures_is_a_workloads_though_its_name_ends_in_notes(folder):
    forecast = "period,chat,clinical notes\n2027-Q1,1,4\n2027-Q2,2,5\n2027-Q3,3,6"
    problem = read_problem(folder(workloads=None, demand=forecast))
    assert [(row.id, row.demand[0]) for row in problem.workloads] == [("chat", 1), ("clinical notes", 4)]


def test_an_id_matches_however_its_accents_are_stored(folder):
    problem = read_problem(folder(systems="id\ncaf\u00e9", existing_fleet="system,site\ncafe\u0301,hall"))
    assert problem.existing_fleet[0].system == "caf\u00e9"


def test_a_cell_may_name_an_id_in_another_letter_case(folder):
    fleet = 'system,site\nH100,HALL\nmybox,hall\n"""OURS""",hall'
    problem = read_problem(folder(systems="id\nMyBox", existing_fleet=fleet))
    assert rows(problem.existing_fleet, "system", "site") == [
        (system, "hall") for system in ("h100", "MyBox", "OURS")
    ]


@pytest.mark.parametrize(
    ("table", "text", "cell", "words"),
    [
        ("sites", "id,Racks\nhall,30", ":B1", "is not a column"),
        ("sites", "id,Cooling\nhall,liquid", ":B1", "is not a column"),
        ("sites", "id,it_powr_kw\nhall,tbd", ":B1", "Did you mean 'it_power_kw'?"),
        ("sites", "Hall,it_power_kw,air_pue\nhall,1,1", ":A1", "is not a column"),
        ("sites", "Rent in thousands\nid,IT power (MW)\nhall,1", ":A1", "unclear which figures are in it"),
        ("budgets", "amount,Type\n1,cash", ":B1", "is not a column"),
        ("budgets", "notes,amount\n,1\n,2\nTotal,3", ":A4", "looks like a total"),
        ("sites", "id;it_power_kw\nhall;1.5;MW", ":C2", "no heading"),
        ("demand", "period,chat,In\n2027-Q1,1,k tokens/s\n2027-Q2,2\n2027-Q3,3", ":C1", "not in workloads"),
        ("budgets", "amount,Currency\n1,EUR", ":B1", "is not a column"),
        ("demand", _DEMAND[:-1] + ",Growth\nchat,1,2,3,5%", ":E1", "is not a period"),
        ("Installed", "system,site,units\nh100,hall,4", "", "Did you mean 'existing_fleet'?"),
        ("Peaks", _TABLES["demand"], "", "Did you mean 'peak_demand'?"),
        ("budgets", 'amount\n"1,234"', ":A2", "could be 1234 or 1.234"),
        ("budgets", "amount;kind\n1.234;cash", ":A2", "could be 1234 or 1.234"),
        ("budgets", 'amount\n1.5\n"2,5"', ":A3", "decimal comma"),
        ("budgets", "amount,notes\n1,234,", ":A2", "longer than the header"),
        ("budgets", "amount\n€3M", ":A2", "not in USD. Convert it"),
        ("budgets", "amount ($M)\n3k", ":A2", "one in its heading"),
        ("budgets", "amount\n=A1*2", ":A2", "never calculated"),
        ("budgets", "amount,last_period\n1,2027-05-15", ":B2", "neither starts nor ends a quarter"),
        ("existing_fleet", "system,in_service_since\nh100,2027", ":B2", "is a year"),
        ("budgets", 'amount\n"1', ":2", "not valid CSV"),
        ("budgets", "", "", "empty"),
        ("demand", "Tokens (k),2027-Q1,2027-Q2,2027-Q3\nchat,1,2,3", ":B2", "over what time"),
        ("demand", _DEMAND + "chat,1,,3", ":C2", "blank"),
        ("demand", _DEMAND + "chat,1,#REF!,3", ":C2", "the error '#REF!'"),
        ("demand", _DEMAND + "chat,1,2,3\nTotal,1,2,3", ":A3", "looks like a total"),
        ("demand", _DEMAND + "caht,1,2,3", ":A2", "Did you mean 'chat'?"),
        ("demand", "workload,2027-Q1,2027-Q3\nchat,1,3", ":C1", "lacks 2027-Q2"),
        ("demand", _DEMAND[:-1] + ",2027-Q4\nchat,1,2,3,4", ":E1", "outside 2027-Q1 to 2027-Q3"),
        ("demand", _DEMAND[:-1] + ",Q3 2027\nchat,1,2,3,4", ":E1", "already given"),
        ("demand", _DEMAND[:-1] + ",Total\nchat,1,2,3,6", ":E1", "looks like a total"),
        ("demand", "workload,FY27 Q1,2027-Q2,2027-Q3\nchat,1,2,3", ":B1", "no fiscal year is given"),
        ("sites", "id,it_powr_kw\nhall,1", ":B1", "Did you mean 'it_power_kw'?"),
        ("sites", "id,#REF!\nhall,1", ":B1", "is not a column"),
        ("sites", "id,it_power_kw,IT power (MW)\nhall,1,1", ":C1", "repeats a column"),
        ("sites", "id,it_power_kw\nhall,900 kVA", ":B2", "not in kW"),
        ("sites", "id,it_power_kw\nhall,-", ":B2", "not a number"),
        ("sites", "id,,it_power_kw\nhall,x,1", ":B2", "no heading"),
        ("sites", "id,build,build.cost\nhall,no,5", ":B2", "says no"),
        ("sites", "a,1,0.1,no\n" + _TABLES["sites"], ":A1", "above the header"),
        ("workloads", "id,spike_buffer (%)\nchat,0.25", ":B2", "could be 0.25% or 25%"),
        ("settings", _SETTINGS + "discount_rat,0.1", ":A4", "Did you mean 'discount_rate'?"),
        ("site", "id\nother", "", "Did you mean 'sites'?"),
        ("throughput_per_gpu", "workload,b200\nchat,1", "", "already given"),
    ],
)
def test_what_is_ambiguous_is_refused_with_its_cell_and_cause(folder, table, text, cell, words):
    place, _, cause = refusal(folder(**{table: text})).partition(": ")
    assert place.endswith(f"/{table}.csv{cell}")
    assert words in cause


@pytest.mark.parametrize(
    "edit",
    [
        put("demand", "C1", value=date(2027, 6, 30)),
        put("demand", "C1", value=date(2027, 4, 15), number_format="mmm-yy"),
        put("settings", "B3", number_format="0%"),
        put("sites", "B2", value=1.5, number_format='0.0 "MW"'),
        put("budgets", "A2", number_format='"$"#,##0.0,,"M"'),
        put("budgets", "A2", number_format='_("$"* #,##0_);_("$"* (#,##0);_("$"* "-"_);_(@_)'),
        put("sites", "D2", value=True),
        lambda book: [
            book["sites"].insert_rows(1),
            put("sites", "A1", value="Halls")(book),
            book["sites"].merge_cells("A1:D1"),
        ],
        lambda book: book.create_sheet("# workings").append(["=1/0"]),
    ],
)
def test_a_workbooks_dates_and_formats_give_the_same_problem(workbook, edit):
    assert read_problem(workbook(edit)) == CLEAN


@pytest.mark.parametrize(
    ("edit", "place", "words"),
    [
        (put("sites", "B2", value="=1000+500"), "sites!B2", "never calculated"),
        (put("sites", "B2", value="#DIV/0!"), "sites!B2", "the error '#DIV/0!'"),
        (put("sites", "B2", value=date(2027, 1, 5)), "sites!B2", "not a number"),
        (put("sites", "B2", font=Font(strike=True)), "sites!B2", "struck through"),
        (put("budgets", "A2", number_format="#,##0 [$€-407]"), "budgets!A2", "not in USD"),
        (
            lambda book: [
                put("budgets", "A1", value="amount ($M)")(book),
                put("budgets", "A2", number_format="0.0,,")(book),
            ],
            "budgets!A2",
            "scaled by both",
        ),
        (lambda book: book["demand"].merge_cells("D2:D3"), "demand!D2", "merged"),
        (lambda book: setattr(book["sites"].row_dimensions[2], "hidden", True), "sites!A2", "row is hidden"),
        (
            lambda book: book["sites"].column_dimensions.group("B", hidden=True),
            "sites!B1",
            "column is hidden",
        ),
        (lambda book: setattr(book["budgets"], "sheet_state", "hidden"), "budgets", "sheet is hidden"),
        (
            lambda book: setattr(book["budgets"], "title", "My budget"),
            "'My budget'",
            "Did you mean 'budgets'?",
        ),
    ],
)
def test_a_workbooks_traps_are_refused(workbook, edit, place, words):
    found, _, cause = refusal(workbook(edit)).partition(": ")
    assert found.endswith(f"p.xlsx:{place}")
    assert words in cause


def test_a_formula_counts_by_its_saved_value_unless_a_script_left_none(tmp_path):
    def saved(*value):
        with xlsxwriter.Workbook(tmp_path / "p.xlsx") as book:
            sheet = book.add_worksheet("budgets")
            sheet.write("A1", "amount")
            sheet.write_formula("A2", "=2*3", None, *value)
        return tmp_path / "p.xlsx"

    assert rows(read_problem(saved(6)).finance.budgets, "amount") == [6]
    assert "never calculated" in refusal(saved())


def test_a_workbook_that_unpacks_past_the_limit_or_is_none_is_refused(tmp_path):
    with zipfile.ZipFile(tmp_path / "p.xlsx", "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr("xl/sharedStrings.xml", bytes(32 * 2**20 + 1))
    assert "unpacks to over 32 MiB" in refusal(tmp_path / "p.xlsx")
    (tmp_path / "p.xlsx").write_text("id,it_power_kw")
    assert "no .xlsx workbook" in refusal(tmp_path / "p.xlsx")


def test_a_fiscal_year_is_named_for_the_year_in_which_it_ends(folder):
    fiscal = _SETTINGS + "fiscal_year_start_month,2"
    problem = read_problem(folder(settings=fiscal, **_heads("2026-02-01", "FY27 Q2", "Oct-26")))
    assert problem.workloads == CLEAN.workloads
    days = [
        Calendar.of(Horizon(start=start, fiscal_year_start_month=month)).first_day(1)
        for start, month in (("2027-Q1", 10), ("2027", 10), ("2027-01", 10), ("2027-Q1", 1), ("2027", None))
    ]
    assert list(map(str, days)) == ["2027-01-01", "2027-10-01", "2027-02-01", "2027-04-01", "2028-01-01"]


def test_a_date_starts_the_horizon_only_if_it_shows_a_month(tmp_path):
    def saved(number_format):
        book = openpyxl.Workbook()
        book.active.title = "settings"
        book.active.append(["start", date(2027, 1, 1)])
        book.active["B1"].number_format = number_format
        book.save(tmp_path / "p.xlsx")
        return tmp_path / "p.xlsx"

    assert read_problem(saved("mmm-yy")).horizon.start == "2027-01"
    assert "how long a period is" in refusal(saved("yyyy-mm-dd"))


_POINTING = """\
horizon: {start: 2027-Q1, periods: 3}
sites: p.xlsx#Sites
workloads: [{id: chat, throughput_per_gpu: {b200: 900}}]
demand: demand.csv
policy: {target_utilization: 0.7}
finance: {budgets: p.xlsx}
"""


def test_yaml_may_point_at_tables_and_at_the_forecast_alone(folder, workbook):
    book, path = workbook(lambda _: None), folder() / "p.yaml"
    path.write_text(_POINTING)
    assert read_problem(path) == CLEAN
    assert InputFiles(path, None).files == [path, book, path.with_name("demand.csv")]
    with pytest.raises(CommandError, match="is an input"):
        invoke("convert", path, book)
    path.write_text(_POINTING.replace("id: chat,", "id: chat, demand: 5,"))
    assert f"already given at {path}:3" in refusal(path)


@pytest.mark.parametrize("name", ["p.yaml", "."])
def test_a_model_may_come_from_a_config_beside_the_file(tmp_path, name):
    config = {"model_type": "llama", "hidden_size": 64, "num_hidden_layers": 2, "num_attention_heads": 4}
    (tmp_path / "m.json").write_text(json.dumps(config | {"intermediate_size": 256, "vocab_size": 100}))
    (tmp_path / "p.yaml").write_text("models: [{id: own, config_file: m.json, layers: 3}]")
    (tmp_path / "models.csv").write_text("id,config_file,layers\nown,m.json,3")
    assert rows(read_problem(tmp_path / name).models, "id", "hidden_size", "layers") == [("own", 64, 3)]


def test_measurements_are_read_from_a_table(tmp_path):
    (tmp_path / "runs.csv").write_text("Model;System;Max TTFT (s)\nm;b200;0,5")
    assert rows(read_measurements(tmp_path / "runs.csv"), "system", "max_ttft_ms") == [("b200", 500)]


def test_validation_names_the_sheet_and_the_cell(workbook):
    edits = put("demand", "C2", value=-1), put("sites", "C2", value=None), put("settings", "B3", value=70)
    sources = InputFiles(workbook(lambda book: [edit(book) for edit in edits]), None)
    lines = sources.describe(solver.validate(sources.problem).errors)
    assert [line.split(":")[1] for line in lines] == ["demand!C2", "settings!B3", "sites!C2"]


def test_an_id_like_a_formula_stays_text(tmp_path):
    problem = message({"sites": [{"id": "=1+1<script>"}]})
    write_problem(problem, tmp_path / "p.xlsx")
    write_problem(problem, tmp_path / "csv")
    cell = openpyxl.load_workbook(tmp_path / "p.xlsx")["sites"]["A5"]
    assert (cell.value, cell.data_type) == ("=1+1<script>", "s")
    assert (tmp_path / "csv/sites.csv").read_text() == "id\n'=1+1<script>\n"


def test_the_templates_hold_the_starter_with_units_help_and_drop_downs(tmp_path):
    paths = [tmp_path / name for name in ("p.yaml", "p.xlsx", "csv")]
    for path in paths:
        invoke("init", path)
        assert read_problem(path) == read_problem(paths[0])
        write_problem(read_problem(path), other := path.with_stem("other"))
        with pytest.raises(CommandError, match="holds a problem, and not a starter problem"):
            invoke("init", other)
    book = openpyxl.load_workbook(paths[1])
    for column, value in enumerate(("h100", "main-hall", 4), 1):
        book["existing_fleet"].cell(5, column, value)
    book.save(paths[1])
    assert rows(read_problem(paths[1]).existing_fleet, "system", "units") == [("h100", 4)]
    budgets = book["budgets"]
    assert (budgets["C3"].value, budgets["C4"].value) == ("The cap. Required.", "amount (USD)")
    assert '"capex,cash,opex,signed"' in [rule.formula1 for rule in budgets.data_validations.dataValidation]
    assert all(row["meaning"] for row in csv.DictReader((paths[2] / "help.csv").read_text().splitlines()))
