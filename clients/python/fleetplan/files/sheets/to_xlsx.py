"""Writes a problem's sheets as a workbook to edit, with help text, formats and drop-downs."""

import io
import textwrap
from functools import cache
from itertools import count
from typing import Any

from xlsxwriter import Workbook
from xlsxwriter.utility import quote_sheetname, xl_range_abs

from fleetplan.files.saving import SaveError
from fleetplan.files.sheets.formatting import Content, format_number
from fleetplan.files.sheets.help_text import HELP, INTRODUCTION, about, comment_of, help_lines, summary_of
from fleetplan.files.sheets.layout import FieldPath
from fleetplan.files.sheets.output import OutputSheet, OutputSheets
from fleetplan.schema.fields import rule_of, short_names

_HEADER = 3  # The index of the header's row. A title, a line about it and each column's help are above.
_SPARE_ROWS = 200  # Drop-downs reach this far below a table.
_PROSE_WIDTH = 80
_FORMATS: dict[str, dict[str, Any]] = {
    "title": {"bold": True, "font_size": 14, "font_color": "#1F3864"},
    "line": {"font_color": "#595959", "font_size": 9},
    "help": {"font_color": "#595959", "font_size": 9, "text_wrap": True},
    "header": {"bold": True, "font_color": "white", "bg_color": "#1F3864", "num_format": "@"},
    "text": {"num_format": "@"},  # Or Excel would turn `2027-01` into a date.
    "general": {},
    "whole": {"num_format": "#,##0"},
    "percent": {"num_format": "0.0#%"},
}


class _ExactFloat(float):
    """A number that is written in full. XlsxWriter keeps 16 digits, and a double may need 17."""

    def __format__(self, _: str) -> str:
        return format_number(float(self))


def workbook_of(output: OutputSheets, *, with_help: bool) -> bytes:
    file = io.BytesIO()
    with Workbook(file, {"in_memory": True}) as book:
        writer = _Writer(book, output)
        for sheet in output.sheets:
            write = writer.table if sheet.topic.table.parent else writer.settings
            write(sheet)
        if with_help:
            writer.help()
    return file.getvalue()


class _Writer:
    def __init__(self, book: Any, output: OutputSheets) -> None:
        self._book, self._output = book, output
        plain = {"valign": "vcenter", "indent": 1}
        self._format = cache(
            lambda name, align="left": book.add_format(plain | _FORMATS[name] | {"align": align})
        )

    def settings(self, sheet: OutputSheet) -> None:
        worksheet = self._sheet(sheet.name, about(sheet.topic))
        header, *lines = self._output.lines(sheet)
        worksheet.write_row(_HEADER, 0, [*header, "notes"], self._format("header"))
        for row, slot, (name, value, unit) in zip(count(_HEADER + 1), sheet.slots, lines):
            note = comment_of(slot.column.field) if slot.column else ""
            styles = ("text", _format_of(slot.column, value), "text", "help")
            for index, (content, style) in enumerate(zip((name, value, unit, note), styles, strict=True)):
                _write(worksheet, row, index, content, self._format(style))
            self._add_validation(worksheet, (row, 1, row, 1), slot.column)
            worksheet.set_row(row, _height(note, _PROSE_WIDTH))
        for index, width in enumerate((34, 16, 20, _PROSE_WIDTH)):
            worksheet.set_column(index, index, width)

    def table(self, sheet: OutputSheet) -> None:
        table, keyed = sheet.topic
        unit = self._output.unit_of(table, keyed) if keyed else ""
        worksheet = self._sheet(sheet.name, about(sheet.topic) + (f" Unit: {unit}." if unit else ""))
        heights = [0]
        columns = zip(*self._output.lines(sheet), strict=True)
        for index, (slot, contents) in enumerate(zip(sheet.slots, columns, strict=True)):
            note = summary_of(slot.column.field) if slot.column and not keyed else ""
            heights.append(self._column(worksheet, index, slot.column, note, contents))
            cells = (_HEADER + 1, index, _HEADER + len(sheet.rows) + _SPARE_ROWS, index)
            if not keyed:
                self._add_validation(worksheet, cells, slot.column)
            elif slot.heading == table.noun and (ids := self._ids(table.noun)):
                worksheet.data_validation(*cells, {"validate": "list", "source": ids, "show_error": False})
        worksheet.set_row(_HEADER - 1, max(heights))
        worksheet.freeze_panes(_HEADER + 1, 1)

    def _column(
        self, worksheet: Any, index: int, column: FieldPath | None, note: str, contents: tuple[Content, ...]
    ) -> int:
        """Writes a column's help, heading and cells. Gives the height that the help needs."""
        heading, *cells = contents
        align = "right" if column and column.is_numeric else "left"
        longest = max((len(str(content)) for content in cells), default=0)
        width = 4 + max(len(str(heading)), min(longest, 40), 20 if note else 8)
        worksheet.set_column(index, index, width, self._format(_format_of(column, ""), align))
        _write(worksheet, _HEADER - 1, index, note, self._format("help", align))
        _write(worksheet, _HEADER, index, heading, self._format("header", align))
        for row, content in enumerate(cells, _HEADER + 1):
            if content != "":
                _write(worksheet, row, index, content, self._format(_format_of(column, content), align))
        return _height(note, width)

    def help(self) -> None:
        worksheet = self._sheet(HELP, "")
        worksheet.write_column(1, 0, INTRODUCTION, self._format("general"))
        header, *lines = help_lines(self._output.layout)
        top = len(INTRODUCTION) + 2
        worksheet.write_row(top, 0, header, self._format("header"))
        for row, (name, column, meaning) in enumerate(lines, top + 1):
            worksheet.write_row(row, 0, (name, column), self._format("text"))
            worksheet.write_string(row, 2, meaning, self._format("help"))
            worksheet.set_row(row, _height(meaning, _PROSE_WIDTH))
        for index, width in enumerate((20, 44, _PROSE_WIDTH)):
            worksheet.set_column(index, index, width)
        worksheet.autofilter(top, 0, top + len(lines), 2)
        worksheet.freeze_panes(top + 1, 0)

    def _sheet(self, name: str, line: str) -> Any:
        worksheet = self._book.add_worksheet(name)
        worksheet.write_string(0, 0, name, self._format("title"))
        _write(worksheet, 1, 0, line, self._format("line"))
        worksheet.set_row(0, 24)
        worksheet.set_landscape()
        worksheet.fit_to_pages(1, 0)
        return worksheet

    def _add_validation(
        self, worksheet: Any, cells: tuple[int, int, int, int], column: FieldPath | None
    ) -> None:
        """Shows the field's comment when one of the cells is chosen, with a drop-down if it has choices."""
        if column is None:
            return
        comment, field = comment_of(column.field), column.leaf
        options: dict[str, Any] = {"input_message": comment if len(comment) < 256 else comment[:252] + "..."}
        if field.enum_type is not None:
            choices: list[str] | str = list(short_names(field.enum_type))
        elif field.type in (field.TYPE_BOOL, field.TYPE_MESSAGE):
            choices = ["yes", "no"]
        else:  # Others are allowed too: a system of the catalog, or a period once the horizon has changed.
            choices = self._choices(column)
            options["show_error"] = False
        is_short = isinstance(choices, str) or len(",".join(choices)) < 256  # Excel's limit.
        options |= {"validate": "list", "source": choices} if choices and is_short else {"validate": "any"}
        worksheet.data_validation(*cells, options)

    def _choices(self, column: FieldPath) -> list[str] | str:
        if column.refers_to == "period":
            return calendar.labels if (calendar := self._output.cell_reader.calendar) else []
        return "" if column.is_map else self._ids(column.refers_to)

    def _ids(self, noun: str) -> str:
        """A formula for the ids of a table, so that the drop-down follows the table."""
        for sheet in self._output.sheets:
            table = sheet.topic.table
            if table.noun == noun and sheet.slots and sheet.slots[0].column is table.key:
                cells = xl_range_abs(_HEADER + 1, 0, _HEADER + len(sheet.rows) + _SPARE_ROWS, 0)
                return f"={quote_sheetname(sheet.name)}!{cells}"
        return ""


def _height(note: str, width: int) -> int:
    """The height in points of a note in small type that wraps in a column."""
    return 7 + 12 * len(textwrap.wrap(note, int(width * 1.15)))


def _format_of(column: FieldPath | None, content: Content) -> str:
    if column is None or not column.is_numeric:
        return "text"
    if rule_of(column.field).unit == "fraction":
        return "percent"
    is_large_and_whole = isinstance(content, float) and content.is_integer() and 1e4 <= content < 1e15
    return "whole" if is_large_and_whole else "general"


def _write(worksheet: Any, row: int, column: int, content: Content, style: Any) -> None:
    if isinstance(content, float):
        failed = worksheet.write_number(row, column, _ExactFloat(content), style)
    else:
        failed = (worksheet.write_string if content else worksheet.write_blank)(row, column, content, style)
    if failed:
        raise SaveError(
            f"{worksheet.name} has too many columns, or too long a text, for a workbook. Use CSV."
        )
