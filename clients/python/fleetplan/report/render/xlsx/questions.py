"""The sheets of reasons, alternatives and what-ifs, and the tornado chart."""

from fleetplan.report import looks, questions
from fleetplan.report.listings import MONEY, amounts, texts
from fleetplan.report.render.xlsx.cells import FIRST_ROW, Book
from fleetplan.report.render.xlsx.native import WIDTH
from fleetplan.report.render.xlsx.sheets import write_listing
from fleetplan.v1 import Plan

QUESTION_TABLES = ("reasons.marginal_values", "reasons.passed_over", "alternatives", "what_ifs")


def write_questions(book: Book, plan: Plan) -> None:
    for name, listing, note in (
        ("Worth of limits", questions.marginal_values(plan), questions.LIMITS),
        ("Passed over", questions.passed_over(plan), questions.PRICES),
        ("Alternatives", questions.alternatives(plan), "Audited plans for the same problem."),
        ("What if", questions.what_ifs(plan), f"{questions.held(plan)} {questions.UNSETTLED}"),
    ):
        write_listing(book, name, listing, f"{note} {questions.baseline(plan)}".strip(), 1)
    if swings := questions.swings(plan):
        _write_tornado(book, swings)


def _write_tornado(book: Book, swings: list[questions.Swing]) -> None:
    sheet = book.sheet(
        "Tornado", note="The change in cost at each end. What if has the ranges and the verdicts."
    )
    columns = [*texts("What if"), *amounts("Lowest", "Highest", unit=MONEY)]
    book.table(sheet, columns, [(swing.name, *swing.ends) for swing in swings])
    chart, last = book.workbook.add_chart({"type": "bar"}), FIRST_ROW + len(swings) - 1
    for column, look in ((1, looks.MID), (2, looks.DARK)):
        chart.add_series(
            {
                "name": [sheet.name, FIRST_ROW - 1, column],
                "categories": [sheet.name, FIRST_ROW, 0, last, 0],
                "values": [sheet.name, FIRST_ROW, column, last, column],
                "fill": {"color": look.colour},
                "overlap": 100,
                "gap": 60,
            }
        )
    font, peak = {"size": 9, "color": looks.MUTED}, max(abs(end) for swing in swings for end in swing.ends)
    chart.set_title(
        {"name": "Change in cost against the plan", "name_font": {"size": 12, "color": looks.INK}}
    )
    chart.set_y_axis({"reverse": True, "label_position": "low", "num_font": font})
    chart.set_x_axis(
        {
            "num_font": font,
            "num_format": '#,##0.0,,"M"' if peak >= 2e6 else "#,##0",
            "major_gridlines": {"visible": True, "line": {"color": looks.RULE}},
        }
    )
    chart.set_legend({"position": "bottom", "font": font})
    chart.set_size({"width": WIDTH, "height": 140 + 32 * len(swings)})
    sheet.insert_chart(FIRST_ROW - 1, len(columns) + 1, chart, {"description": "Tornado chart"})
