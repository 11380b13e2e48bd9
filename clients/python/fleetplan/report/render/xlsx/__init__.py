"""Renders sections as an Excel workbook. It opens on its contents."""

import io
from collections import defaultdict
from collections.abc import Iterable, Mapping

import xlsxwriter

from fleetplan.report.blocks import (
    AnyBlock,
    Bullets,
    Charts,
    Medium,
    Paragraph,
    Section,
    Table,
    Tone,
    shown_in,
)
from fleetplan.report.render.xlsx.cells import CellWriter
from fleetplan.report.render.xlsx.charts import ChartWriter, can_draw
from fleetplan.report.render.xlsx.contents import write_contents
from fleetplan.report.render.xlsx.sheets import SheetWriter


def render(
    sections: Iterable[Section],
    currency: str,
    title: str,
    subtitle: str,
    to_read: Mapping[str, str],
    data: Mapping[str, str],
) -> bytes:
    """The workbook. Raises TooManyRowsError.

    The sheets that `to_read` describes go first, and the others in the order in which blocks first name them.
    The contents say what `to_read` and `data` do of each.
    """
    file = io.BytesIO()
    workbook = xlsxwriter.Workbook(file, {"in_memory": True})
    workbook.set_properties({"title": title})
    cells = CellWriter(workbook, currency)
    charts = ChartWriter(cells)
    contents = cells.add_sheet("Contents", title, subtitle)
    sheets = _blocks_by_sheet(sections)
    for name in dict.fromkeys([*(name for name in to_read if name in sheets), *sheets]):
        blocks = sheets[name]
        drawn = [block for block in blocks if isinstance(block, Charts)]
        written = [block for block in blocks if not isinstance(block, Charts)]
        if not written:
            charts.write_gallery(name, drawn)
            continue
        is_first = len(workbook.worksheets()) == 1
        sheet = cells.add_sheet(name, title, subtitle) if is_first else cells.add_sheet(name)
        columns_used = SheetWriter(cells, sheet, written).write()
        charts.write_beside(sheet, columns_used, drawn)
    charts.write_data()
    write_contents(cells, contents, _alerts(sheets), to_read, data)
    cells.write_formulas()
    workbook.close()
    return file.getvalue()


def _alerts(sheets: Mapping[str, list[AnyBlock]]) -> list[str]:
    """What the first sheet raises the alarm about. Nobody should have to leave the contents to see it."""
    paragraphs = [block for block in next(iter(sheets.values()), []) if isinstance(block, Paragraph)]
    return [each.lead or each.text for each in paragraphs if Tone.ALERT in each.tone]


def _blocks_by_sheet(sections: Iterable[Section]) -> dict[str, list[AnyBlock]]:
    """Each sheet's blocks. A table that names the sheet opens it, and else each section gets a heading."""
    sheets: dict[str, list[AnyBlock]] = defaultdict(list)
    for section in shown_in(sections, Medium.WORKBOOK):
        has_own_table = any(
            isinstance(each, Table) and each.sheet == section.sheet for each in section.blocks
        )
        if section.sheet and section.title and not has_own_table:
            sheets[section.sheet].append(Bullets(section.title, []))
        for block in section.blocks:
            name = block.sheet or section.sheet
            if isinstance(block, Table) and block.sheet:
                sheets[name].insert(0, block)
            elif name and (not isinstance(block, Charts) or can_draw(block)):
                sheets[name].append(block)
    return sheets
