"""Deals, works and changes on the screen, in tables, in the workbook and in the report."""

import csv
import io

import pytest

from fleetplan.files import table_csv, table_dataframe
from fleetplan.report import report_of, text_of, workbook_of
from fleetplan.report.facts import wording
from fleetplan.report.facts.commitments import ACTIONS, signed_now
from fleetplan.report.sections import cash, fleet, orders
from tests.support.plans import MARKUP, assert_totals, deals_plan, opened, plan_of, records
from tests.support.problems import best, cloud, paper, rows


@pytest.fixture(scope="module")
def plan():
    return deals_plan()


@pytest.fixture(scope="module")
def book(plan):
    return opened(workbook_of(plan))


def test_the_decision_names_every_step_of_the_first_period(plan):
    assert wording.decision(plan) == (
        "Order 2 x rack from north now, for $1,800. Lease 1 x rack from south now, for $600. "
        "Start retrofitting hall, for $300. Start building new. Commit to the least rent of new sites. "
        "Add 500 kW of gas. Install 1 pod of fabric. Rent 5 GPUs. Defer late by 3 months. Cancel spare. "
        "Retire 2 x rack. Leave colo."
    )


def test_what_is_to_sign_now_is_the_signed_value_and_the_fees(plan):
    now = signed_now(plan)
    assert list(dict.fromkeys(rows(now, "action"))) == [each for each in ACTIONS if each != "Adopt"]
    assert [row.value for row in now if row.action == "Contract"] == [10 * 2 * 24]
    fees = 3 * 1 + 7 + 2 * 4 + 9
    assert sum(rows(now, "value")) == pytest.approx(plan.periods[0].signed_value + fees)
    total, order, *_ = orders.to_sign(plan).rows
    assert total[-1] == pytest.approx(sum(rows(now, "value")))
    assert "buy (north), 10% off" in order


def test_the_screen_fits_and_leaves_no_step_out(plan):
    screen, details = text_of(plan), text_of(plan, details=True)
    assert "more (see --details)" not in screen
    assert max(map(len, screen.splitlines())) <= 100
    assert len(screen.splitlines()) <= 40
    assert "Resale brings in $100." in " ".join(screen.split())
    listed = details.partition("To sign now")[2].partition("\n\n")[0].splitlines()[1:]
    assert [line.split("  ")[1] for line in listed] == rows(signed_now(plan), "action")
    for title in ("Leases", "By quote", "Works and changes", "Campuses", "Energy from power options"):
        assert f"\n{title}\n" in details
    assert "EUR, converted at 2: your exchange rate" in details


def test_the_workbooks_totals_hold_with_resale_tax_and_capex_past_the_horizon(plan, book):
    assert_totals(book, plan)
    stated = {row[0]: row[1] for row in book["Summary"].iter_rows(values_only=True)}
    assert stated["Of which for assets"] == 450
    assert stated["Resale of existing units"] == 100
    assert stated["Tax saved"] == plan.summary.tax_saved != 0
    paid = {row["Period"]: row["Cash paid"] for row in records(book["Cash flow"])}
    assert [paid[row.period] for row in plan.periods] == pytest.approx(
        [row.capex + row.opex for row in plan.periods]
    )


def test_each_label_is_a_column_and_its_values_stay_text(plan, book):
    order = records(book["Order book"])[0]
    assert (order["Quote"], order["Vendor"], order["Discount"]) == ("buy", "north", 200)
    assert (order["Label: po"], order["Label: team"]) == ("0042", MARKUP)
    assert {row["Label: po"] for row in records(book["Ledger"])} == {"0042", None}
    assert next(csv.DictReader(io.StringIO(table_csv(plan, "orders"))))["labels.team"] == f"'{MARKUP}"
    ledger = table_dataframe(plan, "ledger")
    assert ledger[(ledger["labels.po"] == "0042") & (ledger.category == "hardware")].amount.sum() == 1800
    assert "label" not in table_csv(plan_of("no sites"), "ledger")


def test_the_rows_of_each_label_add_up_to_the_plan(plan):
    for key in ("po", "team"):
        _, _, capex, opex = zip(*(row for row in cash.by_label(plan).rows if row[0] == key), strict=True)
        assert (sum(capex), sum(opex)) == pytest.approx((plan.summary.capex, plan.summary.opex))


def test_each_budgets_chart_ends_at_what_it_takes(plan):
    charts = cash.budget_charts(plan).charts
    assert [chart.title.split()[0] for chart in charts] == ["Capex", "Cash", "Opex", "Signing"]
    for chart, budget in zip(charts, plan.budgets, strict=True):
        assert sum(bar.values[-1] for bar in chart.bars) == pytest.approx(
            budget.spent + budget.reserve, abs=0.01
        )


@pytest.mark.thorough
def test_the_report_has_its_sections_only_where_a_plan_has_deals(plan):
    page, plain = report_of(plan), report_of(plan_of("no sites"))
    for words in (
        'id="deals"',
        'id="power"',
        "By label",
        "tonnes of CO2e",
        "Other currencies",
        "2 retired",
        "1 leased",
    ):
        assert words in page
        assert words not in plain
    assert "<script>" not in page


@pytest.mark.thorough
def test_a_basic_view_has_the_same_totals():
    plan = deals_plan(view="PLAN_VIEW_BASIC")
    assert_totals(opened(workbook_of(plan)), plan)
    assert "Leave" in report_of(plan)


def test_the_fleets_chart_counts_rentals_that_were_already_signed():
    running = {"id": "running", "offer": "cloud", "gpus": 4}
    (chart,) = fleet.mix_chart(best(paper([10, 10], sites=[], cloud_offers=cloud(), signed_rentals=running)))
    assert [(bar.label, bar.values) for bar in chart.bars] == [
        ("rack, rented", [6, 10]),
        ("Rentals already signed", [4, 0]),
    ]
