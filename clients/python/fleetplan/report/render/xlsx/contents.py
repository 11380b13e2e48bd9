"""Writes the sheet of contents, which links to every other."""

from collections.abc import Mapping
from typing import Any

from xlsxwriter.utility import quote_sheetname

from fleetplan.report.charts import ALERT
from fleetplan.report.render.xlsx.cells import BODY, HEADER, TOP_ROW, CellWriter

_WIDTHS = (32, 95)  # Letters
_LINE_HEIGHT = 15  # Points


def write_contents(
    writer: CellWriter, sheet: Any, alerts: list[str], to_read: Mapping[str, str], data: Mapping[str, str]
) -> None:
    """Writes the alerts, and lists the other sheets with what `to_read` or else `data` says of each."""
    names = [each.name for each in writer.workbook.worksheets() if each is not sheet]
    groups = {
        "To read": {name: to_read[name] for name in names if name in to_read},
        "The data behind them": {name: data.get(name, "") for name in names if name not in to_read},
    }
    for index, width in enumerate(_WIDTHS):
        sheet.set_column(index, index, width)
    row = TOP_ROW
    for alert in alerts:
        style = writer.format({"bold": True, "font_color": ALERT, "text_wrap": True})
        sheet.merge_range(row, 0, row, 1, "", style)
        writer.put(sheet, row, 0, alert, style)
        sheet.set_row(row, _LINE_HEIGHT * (len(alert) // sum(_WIDTHS) + 2))
        row += 1
    for title, sheets in groups.items():
        if sheets:
            writer.put(sheet, row, 0, title, writer.format(HEADER))
            writer.put(sheet, row, 1, None, writer.format(HEADER))
        for name, about in sheets.items():
            row += 1
            link = writer.format(BODY | {"underline": 1})
            sheet.write_url(row, 0, f"internal:{quote_sheetname(name)}!A1", link, name)
            writer.put(sheet, row, 1, about, writer.format(BODY))
        row += 2
