"""Renders sections as an Excel workbook. Sheets come in the order in which blocks first name them."""

import io
from collections import defaultdict
from collections.abc import Iterable

import xlsxwriter

from fleetplan.report.blocks import AnyBlock, Bullets, Charts, Medium, Section, Table, shown_in
from fleetplan.report.render.xlsx.cells import CellWriter
from fleetplan.report.render.xlsx.charts import ChartWriter, can_draw
from fleetplan.report.render.xlsx.sheets import SheetWriter


def render(sections: Iterable[Section], currency: str, title: str, subtitle: str) -> bytes:
    """The workbook, whose first sheet has the title. Raises TooManyRowsError."""
    file = io.BytesIO()
    workbook = xlsxwriter.Workbook(file, {"in_memory": True})
    workbook.set_properties({"title": title})
    cells = CellWriter(workbook, currency)
    charts = ChartWriter(cells)
    for name, blocks in _blocks_by_sheet(sections).items():
        drawn = [block for block in blocks if isinstance(block, Charts)]
        written = [block for block in blocks if not isinstance(block, Charts)]
        if not written:
            charts.write_gallery(name, drawn)
            continue
        sheet = cells.add_sheet(name) if workbook.worksheets() else cells.add_sheet(name, title, subtitle)
        columns_used = SheetWriter(cells, sheet, written).write()
        charts.write_beside(sheet, columns_used, drawn)
    charts.write_data()
    cells.write_formulas()
    workbook.close()
    return file.getvalue()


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
