"""Writes a problem's sheets as CSV files."""

import csv
import io
from collections.abc import Sequence

from fleetplan.files.sheets.formatting import Content, format_number
from fleetplan.files.sheets.help_text import HELP, help_lines
from fleetplan.files.sheets.output import OutputSheets
from fleetplan.schema.tables import escape_formula


def csv_files_of(output: OutputSheets, *, with_help: bool) -> dict[str, bytes]:
    files = {f"{sheet.name}.csv": _encoded(output.lines(sheet)) for sheet in output.sheets}
    return files | ({f"{HELP}.csv": _encoded(help_lines(output.layout))} if with_help else {})


def _encoded(lines: Sequence[Sequence[Content]]) -> bytes:
    rows = [
        [escape_formula(cell) if isinstance(cell, str) else format_number(cell) for cell in line]
        for line in lines
    ]
    # Without quotes, another separator in a cell could be taken for the file's own.
    has_others = any(mark in cell for row in rows for cell in row for mark in ";|")
    text = io.StringIO()
    csv.writer(text, quoting=csv.QUOTE_ALL if has_others else csv.QUOTE_MINIMAL).writerows(rows)
    content = text.getvalue()
    return content.encode("utf-8" if content.isascii() else "utf-8-sig")  # Excel needs the byte-order mark.
