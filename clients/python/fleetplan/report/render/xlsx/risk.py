"""The sheets of a stress test and of a frontier."""

from dataclasses import replace

from fleetplan.report import frontier, looks, stress
from fleetplan.report.charts import Chart, Series
from fleetplan.report.facts.figures import grouped
from fleetplan.report.listings import MONEY, SHARE, Listing, amounts, texts
from fleetplan.report.render.xlsx.cells import LINE_HEIGHT, Book, lines_in
from fleetplan.report.render.xlsx.sheets import write_listing
from fleetplan.schema.tables import Cell
from fleetplan.v1 import Plan, Sampled

TABLES = ("stress_test.outcomes", "frontier.points")
_PALE = replace(looks.LINE, colour=looks.MID.colour)
_FAN = {"P10": _PALE, "P50": looks.LINE, "P90": _PALE, "P99": replace(_PALE, dashed=True)}
_TEXT_WIDTH = 100  # Letters


def write_risk(book: Book, plan: Plan) -> None:
    if plan.HasField("stress_test"):
        _write_stress(book, plan)
        write_listing(book, "Stress futures", stress.outcomes(plan), "Each future of the stress test.", 1)
    if plan.HasField("frontier"):
        write_listing(book, "Frontier", frontier.points(plan), frontier.legend(plan))


def fan_charts(plan: Plan) -> list[Chart]:
    charts = []
    for measure, rows in grouped(plan.stress_test.fans, lambda row: row.measure).items():
        lines = [
            Series(name, look, [getattr(row, name.lower()) for row in rows]) for name, look in _FAN.items()
        ]
        if rows[0].HasField("planned"):
            lines.append(Series("The plan", looks.LIMIT, [row.planned for row in rows]))
        if title := stress.FAN_TITLES.get(measure):
            periods = [row.period for row in rows]
            charts.append(Chart(f"{title}, under stress", stress.fan_unit(plan, measure), periods, [], lines))
    return charts


def _write_stress(book: Book, plan: Plan) -> None:
    test = plan.stress_test
    rows = [
        _row(name, title, getattr(distribution, key), SHARE if key == "probability" else unit)
        for name, distribution, unit in stress.measures(test)
        for key, title in stress.STATISTICS.items()
    ]
    rows.append(_row("Contingency", "Needed", test.needed_reserve, MONEY))
    for name in ("contingency", "buffer"):
        if test.HasField(name):
            margin = getattr(test, name)
            figures = {"Needed": margin.needed, "Held": Sampled(value=margin.held)}
            figures["Chance that it is enough"] = margin.probability
            rows += [_row(name.capitalize(), title, figure, SHARE) for title, figure in figures.items()]
    columns = [
        *texts("Measure", "Figure"),
        *amounts("Amount", "Amount at least", "Amount at most", unit=MONEY),
        *amounts("Share", "Share at least", "Share at most", unit=SHARE),
    ]
    sheet, listing = book.sheet("Stress test"), Listing(columns, rows).without()
    book.table(sheet, *listing)
    wrapped = book.format({"text_wrap": True})
    for row, text in enumerate(
        [stress.headline(plan), *stress.margins(plan), *stress.caveats(plan)], len(rows) + 4
    ):
        sheet.merge_range(row, 0, row, len(listing.columns) - 1, "", wrapped)
        book.put(sheet, row, 0, text, wrapped)
        sheet.set_row(
            row, LINE_HEIGHT * lines_in(text, _TEXT_WIDTH * len(listing.columns) / len(columns)) + 4
        )


def _row(measure: str, title: str, figure: Sampled, unit: str) -> list[Cell]:
    cells, blanks = (figure.value, *stress.ends(figure)), (None,) * 3
    return [measure, title, *((*cells, *blanks) if unit == MONEY else (*blanks, *cells))]
