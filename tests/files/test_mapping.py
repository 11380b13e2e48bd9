"""A team's own workbook, through the mapping that `fleetplan import` drafts."""

import re

import pytest
from typer.testing import CliRunner

from fleetplan import solver
from fleetplan.cli.exits import CommandError
from fleetplan.cli.main import app
from fleetplan.files import read_problem
from fleetplan.report import report_of
from fleetplan.v1 import InvalidInputError
from tests.support.problems import rows
from tests.support.workbooks import months, save_workbook

DAY = 86_400
INPUTS = [
    ["Capacity model"],
    [],
    ["Finance", None, None, None, "Quotes"],
    [
        "WACC",
        "11%",
        "per Treasury",
        None,
        "SKU",
        "Supplier",
        "Price ($K)",
        "Lead time (weeks)",
        "Tier 1 qty",
        "Tier 1 discount",
    ],
    ["Headcount", 40, None, None, "HGX B200", "Acme", 450, 10, 20, "5%"],
    ["Spares", "2%", None, None, "GB200 NVL72", "Acme", 3900, 26, "-", "-"],
]
HALLS = [
    [None, "North", "South", "Total"],
    ["Critical load (MW)", 2, 0.5, 2.5],
    ["Cooling", "Liquid", "Air"],
    ["PUE", 1.2, 1.5],
    ["Energy (¢/kWh)", 7, 9],
    ["Owner", "Facilities", "Facilities"],
]
FLEET = [["Where", "Accelerator", "# GPUs"], ["South", "H100 SXM", 64]]
CLOUD = [
    ["Contract", "GPU", "Rate ($/node-hr)", "Term (years)", "Committed GPUs"],
    ["reserved", "B200", 32, 1, 16],
    ["spot", "B200", 64, "n/a", 0],
]
SERVICES = [["Service", "Model", "ISL", "OSL", "Peak/avg"], ["Chat", "Llama 3.3 70B", 2000, 400, 1.5]]
BUDGET = [["$M", 2027], ["Capex", 30]]


def forecast(first_month, count=7):
    days = months(2027, first_month, count)
    return [
        ["Requests per day (millions)"],
        [],
        ["Month", "Chat", "Total"],
        *([day, 8.64, 8.64] for day in days),
    ]


SHEETS = {
    "Inputs": INPUTS,
    "Halls": HALLS,
    "Fleet": FLEET,
    "Cloud": CLOUD,
    "Services": SERVICES,
    "Budget": BUDGET,
}


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path


def imported(**sheets):
    save_workbook("book.xlsx", **sheets)
    done = CliRunner().invoke(app, "import book.xlsx", catch_exceptions=False)
    assert done.exit_code == 0, done.output
    return done.stdout


def edited(folder, old, new):
    text = (folder / "book.yaml").read_text()
    assert old in text
    (folder / "book.yaml").write_text(text.replace(old, new))
    return read_problem("book.yaml")


def test_a_drafted_mapping_reads_every_table_in_its_own_units():
    assert "Correct these" not in imported(**SHEETS, Demand=forecast(1))
    problem = read_problem("book.yaml")
    assert (problem.horizon.start, problem.horizon.periods) == ("2027-Q1", 2)
    assert (problem.finance.discount_rate, problem.policy.spare_fraction) == (0.11, 0.02)
    assert rows(problem.finance.budgets, "first_period", "last_period", "amount") == [
        ("2027-Q1", "2027-Q2", 30e6)
    ]
    assert rows(problem.sites, "id", "it_power_kw", "electricity_price_per_kwh", "air_pue", "liquid_pue") == [
        ("North", [2000], [0.07], 1.2, 1.2),
        ("South", [500], [0.09], 1.5, 0),
    ]
    assert rows(problem.existing_fleet, "site", "system", "units") == [("South", "h100", 8)]
    assert rows(problem.quotes, "system", "unit_price", "lead_time_months") == [
        ("b200", [450e3], 3),
        ("gb200", [3.9e6], 6),
    ]
    assert [rows(quote.discounts, "from_units", "fraction") for quote in problem.quotes] == [[(20, 0.05)], []]
    assert rows(problem.systems, "id", "orderable") == [("b200", False), ("gb200", False)]
    assert rows(problem.cloud_offers, "price_per_gpu_hour", "term_months") == [([4], 12), ([8], 0)]
    assert rows(problem.signed_rentals, "offer", "gpus") == [("reserved", 16)]
    # 100 requests a second, of 400 tokens each.
    assert rows(problem.workloads, "demand", "peak_demand") == [([40_000] * 2, [60_000] * 2)]


def test_the_plan_and_its_report_list_what_was_not_used():
    imported(**SHEETS, Demand=forecast(1), Staff=[["Team", "People"], ["Infra", 12]])
    plan = solver.plan(read_problem("book.yaml"))
    (warning,) = (row.description for row in plan.warnings if row.code == "LEFT_OUT")
    for what in ("'Headcount'", "'Owner'", "the row 'Total'", "the figures for 2027-Q3", "the sheet 'Staff'"):
        assert what in warning
    assert "Headcount" in report_of(plan)


def test_next_quarters_workbook_plans_with_the_same_mapping_though_its_tables_moved():
    imported(**SHEETS, Demand=forecast(1))
    moved = [["Read me first"], [], *([None, *row[::-1], "x"] for row in FLEET)]
    save_workbook("book.xlsx", **SHEETS | {"Fleet": moved}, Demand=forecast(4, count=9))
    problem = read_problem("book.yaml")
    assert (problem.horizon.start, problem.horizon.periods, problem.existing_fleet[0].units) == (
        "2027-Q2",
        3,
        8,
    )
    assert "what stands under 'x' in the sheet 'Fleet'" in problem.left_out


def test_a_heading_whose_unit_changed_is_refused_at_its_line_of_the_mapping():
    imported(**SHEETS, Demand=forecast(1))
    save_workbook(
        "book.xlsx",
        **SHEETS | {"Halls": [HALLS[0], ["Critical load (kW)", 2000, 500], *HALLS[2:]]},
        Demand=forecast(1),
    )
    with pytest.raises(
        InvalidInputError, match=r"book.yaml:\d+: 'Halls' has no heading 'Critical load \(MW\)'"
    ):
        read_problem("book.yaml")


@pytest.mark.parametrize(("counted", "is_asked"), [("tokens", True), ("output tokens", False)])
def test_a_column_of_output_lengths_does_not_say_that_the_forecast_counts_output_tokens(counted, is_asked):
    header = ["Service", "Model", "Input tokens", "Output tokens", "Q1 2027", "Q2 2027"]
    said = imported(Plan=[[f"Billions of {counted} per day"], header, ["Chat", "Qwen3 32B", 900, 90, 1, 2]])
    assert ("are these output tokens?" in said) == is_asked


def test_years_between_quarters_are_subtotals_and_a_forecast_may_stand_beside_its_services():
    header = ["Product", "Model", "Input", "Output", "Q3 2027", "Q4 2027", 2027, "Q1 2028"]
    imported(
        Plan=[["All figures in B output tokens/day"], [], header, ["Chat", "Qwen3 32B", 900, 90, 1, 2, 3, 4]]
    )
    problem = read_problem("book.yaml")
    assert list(problem.workloads[0].demand) == pytest.approx([1e9 / DAY, 2e9 / DAY, 4e9 / DAY])
    assert (problem.horizon.start, problem.workloads[0].inference.input_tokens) == ("2027-Q3", 900)


def test_the_draft_marks_a_figure_with_no_unit_and_a_setting_with_several_values(folder):
    said = imported(
        Sites=[["Site", "Capacity", "Power price"], ["North", 4, 0.07]],
        Terms=[["Item", "Base", "Downside"], ["Hurdle rate", "9%", "12%"]],
        Forecast=[["Service", "Q1 2027", "Q2 2027"], ["Chat", 5, 6]],
    )
    for doubt in ("taken to be kW", "9% is taken, and not 12%", "no unit of time is stated"):
        assert doubt in said
    assert edited(folder, "it_power_kw", "it_power_kw (MW)").sites[0].it_power_kw == [4000]
    problem = edited(folder, "      table: demand", "      always: {unit: M tokens/day}\n      table: demand")
    assert problem.workloads[0].demand[0] == pytest.approx(5e6 / DAY)


def test_the_problem_file_adds_to_the_workbooks_rows_and_may_leave_some_out(folder):
    imported(**SHEETS, Demand=forecast(1))
    edited(folder, "workbook:\n", "workloads: [{id: Chat, spike_buffer: 5%}]\nworkbook:\n")
    problem = edited(folder, "      table: cloud_offers\n", "      table: cloud_offers\n      except: spot\n")
    assert rows(problem.workloads, "spike_buffer", "demand") == [(0.05, [40_000] * 2)]
    assert rows(problem.cloud_offers, "id") == ["reserved"]
    assert "the rows of 'spot' in the sheet 'Cloud'" in problem.left_out


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("it_power_kw (MW)", "it_powr_kw (MW)", "Did you mean 'it_power_kw'"),
        ("it_power_kw (MW)", "it_power_kw (MWh)", "is not in kW"),
        ("sheet: Halls", "sheet: Rooms", "no sheet 'Rooms'. It has 'Inputs', 'Halls'"),
        ("table: sites", "table: site_list", "'site_list' is no table"),
        ("WACC:", "IRR:", "no value labelled 'IRR'"),
        ("file: book.xlsx", "file: gone.xlsx", "cannot be read"),
        ("  tables:", "  table:", "Did you mean 'tables'"),
    ],
)
def test_a_fault_of_the_mapping_names_its_place_and_remedy(folder, old, new, message):
    imported(**SHEETS, Demand=forecast(1))
    with pytest.raises(InvalidInputError, match=re.escape(message)):
        edited(folder, old, new)


def test_odd_headings_stay_text_in_the_mapping():
    odd = ["a: b # c", "null", "[x], {y}", 'say "no"\nor not', "*star", "7"]
    imported(Sites=[["Site", "IT power (MW)", "Power price", *odd], ["North", 4, 0.07, *"uvwxyz"]])
    (left_out,) = read_problem("book.yaml").left_out
    assert all(" ".join(heading.split()) in left_out for heading in odd)


def test_a_corrected_mapping_is_not_replaced_and_a_workbook_without_tables_is_refused(folder):
    imported(**SHEETS, Demand=forecast(1))
    edited(folder, "WACC:", "WACC: ")
    with pytest.raises(CommandError, match="--force"):
        imported(**SHEETS)
    with pytest.raises(CommandError, match="No table"):
        imported(Cover=[["Nothing here"]])


def test_as_the_horizon_moves_on_a_budget_is_cut_to_it_or_left_out():
    imported(**SHEETS | {"Budget": [["$M", 2026, 2027], ["Capex", 10, 30]]}, Demand=forecast(4))
    problem = read_problem("book.yaml")
    assert rows(problem.finance.budgets, "first_period", "last_period", "amount") == [
        ("2027-Q2", "2027-Q3", 30e6)
    ]
    assert (
        sum("2026-Q1 to 2026-Q4" in what or "spending in 2027-Q1" in what for what in problem.left_out) == 2
    )


def test_a_scale_for_the_whole_sheet_reaches_each_of_its_tables_and_rows_get_ids_that_differ():
    prices = [
        ["All $ in thousands"],
        [],
        ["Quotes"],
        ["Vendor", "System", "Unit price", "Lead time (months)"],
        ["Acme", "HGX B200", 450, 3],
        ["Acme", "HGX H200", 300, 2],
        [],
        ["Capex budget"],
        ["Year", "Budget"],
        [2027, 30_000],
    ]
    imported(Prices=prices, Services=SERVICES, Demand=forecast(1))
    problem = read_problem("book.yaml")
    assert rows(problem.quotes, "system", "unit_price") == [("b200", [450e3]), ("h200", [300e3])]
    assert len({quote.id for quote in problem.quotes}) == 2
    assert problem.finance.budgets[0].amount == 30e6


def test_a_table_that_starts_with_systems_is_no_list_of_sites():
    hardware = [["Hardware", "Unit cost", "Power (kW)", "Lead time (months)"], ["HGX B200", 450_000, 14.3, 3]]
    imported(Costs=hardware, Services=SERVICES, Demand=forecast(1))
    problem = read_problem("book.yaml")
    assert (rows(problem.quotes, "system", "unit_price"), problem.sites) == ([("b200", [450e3])], [])


def test_tokens_that_a_title_calls_input_and_output_are_not_all_output():
    demand = [
        ["Tokens per second, input + output"],
        [],
        ["Service", "Q1 2027", "Q2 2027"],
        ["Chat", 2400, 4800],
    ]
    imported(Services=SERVICES, Demand=demand)
    assert list(read_problem("book.yaml").workloads[0].demand) == pytest.approx([400, 800])
