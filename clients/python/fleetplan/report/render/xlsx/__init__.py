"""A plan as an Excel workbook."""

import io

import xlsxwriter

from fleetplan.report import changes, deals, listings, outlook
from fleetplan.report.charts import Charts
from fleetplan.report.facts import wording
from fleetplan.report.render.xlsx import native, risk, sheets
from fleetplan.report.render.xlsx.accounts import write_accounts
from fleetplan.report.render.xlsx.books import BOOK_TABLES, write_books
from fleetplan.report.render.xlsx.cells import FIRST_ROW, Book
from fleetplan.report.render.xlsx.diff import write_changes
from fleetplan.report.render.xlsx.questions import QUESTION_TABLES, write_questions
from fleetplan.report.render.xlsx.summary import CHART_COLUMN, SummarySheet
from fleetplan.schema.tables import SECTIONS, table_names
from fleetplan.v1 import Plan

# Tables that a sheet below shows in its own way. Every other table gets a plain sheet.
_SHOWN = {
    *BOOK_TABLES,
    *QUESTION_TABLES,
    *risk.TABLES,
    *changes.TABLES,
    *SECTIONS,
    *(
        "summary",
        "summary.categories",
        "orders",
        "builds",
        "rentals",
        "site_usage",
        "coverage",
        "demand_units",
    ),
    *("ledger", "budgets", "assumptions", "conflicts", "conflicts.remedies", "conflicts.remedies.changes"),
}
# How the years after the horizon are run, in detail that only the audit needs.
_LEFT_OUT = ("tail.pods", "tail.allocations", "tail.serverless", "tail.power_supplies", "scenarios.tail")


def workbook_of(whole: Plan) -> bytes:
    """Raises SaveError if a table has more rows than a sheet holds."""
    file, plan = io.BytesIO(), outlook.in_detail(whole)
    workbook = xlsxwriter.Workbook(file, {"in_memory": True})
    workbook.set_properties({"title": wording.title(plan)})
    book, accounts = Book(workbook, plan.currency_code), None
    summary, drawn = (
        book.sheet("Summary", wording.title(plan), wording.made_by(plan)),
        native.NativeCharts(book),
    )
    sheets.write_listing(book, "Remedies", listings.changes(plan), "Any one remedy mends its conflict.")
    sheets.write_listing(book, "Futures", outlook.futures(whole), "What each future costs, and does next.", 1)
    if plan.HasField("summary"):
        charts = Charts(plan)
        leading = charts.fleet_mix() + charts.cash()
        summary.set_column_pixels(CHART_COLUMN, CHART_COLUMN, native.WIDTH + 8)
        for index, chart in enumerate(leading):
            placing = {
                "y_offset": index * (native.HEIGHT + 12),
                "description": chart.title,
                "object_position": 2,
            }
            summary.insert_chart(FIRST_ROW - 1, CHART_COLUMN, drawn.draw(chart), placing)
        sheets.write_order_book(book, plan)
        own = "The plan's own orders and leases. A vendor's cap counts signed orders too."
        sheets.write_listing(book, "By quote", deals.by_quote(plan), own)
        sheets.write_listing(book, "Already signed", deals.already_signed(plan), "Fees are included.")
        power = charts.halls() + charts.campuses() + charts.carbon()
        if (
            others := charts.fleet_use()
            + charts.workloads()
            + power
            + charts.budgets()
            + risk.fan_charts(plan)
        ):
            drawn.write_gallery(others, " ".join(filter(None, charts.left_out().values())))
        sheets.write_halls(book, plan)
        sheets.write_capacity(book, plan)
        accounts = write_accounts(book, plan)
        sheets.write_listing(book, "Budgets", listings.budgets(plan), wording.uncovered_reserve(plan))
        sheets.write_listing(book, "By label", deals.by_label(plan), "What is paid inside the horizon.")
    SummarySheet(book, summary, whole).write(accounts)
    summary.fit_to_pages(1, 1)
    write_changes(book, plan)
    write_books(book, plan)
    risk.write_risk(book, whole)
    write_questions(book, plan)
    sheets.write_rates(book, plan)
    sheets.write_assumptions(book, plan)
    of_whole, of_plan = table_names(whole), table_names(plan)
    for table in table_names():
        source, has = (whole, of_whole) if table.startswith("scenarios") else (plan, of_plan)
        if table in has and table not in _SHOWN and not table.startswith(_LEFT_OUT):
            sheets.write_plain(book, source, table)
    drawn.write_data()
    workbook.close()
    return file.getvalue()
