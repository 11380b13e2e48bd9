"""Writes pages as a workbook to edit, with help text, formats and drop-downs."""

import io
import textwrap
from functools import cache
from typing import Any

from xlsxwriter import Workbook
from xlsxwriter.utility import quote_sheetname, xl_range_abs

from fleetplan.files.saving import SaveError
from fleetplan.files.sheets.guide import HELP, INTRODUCTION, about, comment_of, help_lines, summary_of
from fleetplan.files.sheets.layout import Column
from fleetplan.files.sheets.pages import Page, Pages
from fleetplan.files.sheets.spelling import Content, spell_number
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
        return spell_number(float(self))


def workbook_of(pages: Pages, *, with_help: bool) -> bytes:
    file = io.BytesIO()
    with Workbook(file, {"in_memory": True}) as book:
        writer = _Writer(book, pages)
        for page in pages.pages:
            write = writer.table if page.topic.table.parent else writer.settings
            write(page)
        if with_help:
            writer.help()
    return file.getvalue()


class _Writer:
    def __init__(self, book: Any, pages: Pages) -> None:
        self._book, self._pages = book, pages
        plain = {"valign": "vcenter", "indent": 1}
        self._format = cache(
            lambda name, align="left": book.add_format(plain | _FORMATS[name] | {"align": align})
        )

    def settings(self, page: Page) -> None:
        sheet = self._sheet(page.name, about(page.topic))
        header, *lines = self._pages.lines(page)
        sheet.write_row(_HEADER, 0, [*header, "notes"], self._format("header"))
        for row, (slot, (name, value, unit)) in enumerate(zip(page.slots, lines, strict=True), _HEADER + 1):
            note = comment_of(slot.column.field) if slot.column else ""
            styles = ("text", _format_of(slot.column, value), "text", "help")
            for index, (content, style) in enumerate(zip((name, value, unit, note), styles, strict=True)):
                _write(sheet, row, index, content, self._format(style))
            self._add_validation(sheet, (row, 1, row, 1), slot.column)
            sheet.set_row(row, _height(note, _PROSE_WIDTH))
        for index, width in enumerate((34, 16, 20, _PROSE_WIDTH)):
            sheet.set_column(index, index, width)

    def table(self, page: Page) -> None:
        table, keyed = page.topic
        unit = self._pages.unit_of(table, keyed) if keyed else ""
        sheet = self._sheet(page.name, about(page.topic) + (f" Unit: {unit}." if unit else ""))
        heights = [0]
        columns = zip(*self._pages.lines(page), strict=True)
        for index, (slot, contents) in enumerate(zip(page.slots, columns, strict=True)):
            note = summary_of(slot.column.field) if slot.column and not keyed else ""
            heights.append(self._column(sheet, index, slot.column, note, contents))
            cells = (_HEADER + 1, index, _HEADER + len(page.rows) + _SPARE_ROWS, index)
            if not keyed:
                self._add_validation(sheet, cells, slot.column)
            elif slot.heading == table.noun and (ids := self._ids(table.noun)):
                sheet.data_validation(*cells, {"validate": "list", "source": ids, "show_error": False})
        sheet.set_row(_HEADER - 1, max(heights))
        sheet.freeze_panes(_HEADER + 1, 1)

    def _column(
        self, sheet: Any, index: int, column: Column | None, note: str, contents: tuple[Content, ...]
    ) -> int:
        """Writes a column's help, heading and cells. Gives the height that the help needs."""
        heading, *cells = contents
        align = "right" if column and column.is_numeric else "left"
        longest = max((len(str(content)) for content in cells), default=0)
        width = 4 + max(len(str(heading)), min(longest, 40), 20 if note else 8)
        sheet.set_column(index, index, width, self._format(_format_of(column, ""), align))
        _write(sheet, _HEADER - 1, index, note, self._format("help", align))
        _write(sheet, _HEADER, index, heading, self._format("header", align))
        for row, content in enumerate(cells, _HEADER + 1):
            if content != "":
                _write(sheet, row, index, content, self._format(_format_of(column, content), align))
        return _height(note, width)

    def help(self) -> None:
        sheet = self._sheet(HELP, "")
        sheet.write_column(1, 0, INTRODUCTION, self._format("general"))
        header, *lines = help_lines(self._pages.layout)
        top = len(INTRODUCTION) + 2
        sheet.write_row(top, 0, header, self._format("header"))
        for row, (name, column, meaning) in enumerate(lines, top + 1):
            sheet.write_row(row, 0, (name, column), self._format("text"))
            sheet.write_string(row, 2, meaning, self._format("help"))
            sheet.set_row(row, _height(meaning, _PROSE_WIDTH))
        for index, width in enumerate((20, 44, _PROSE_WIDTH)):
            sheet.set_column(index, index, width)
        sheet.autofilter(top, 0, top + len(lines), 2)
        sheet.freeze_panes(top + 1, 0)

    def _sheet(self, name: str, line: str) -> Any:
        sheet = self._book.add_worksheet(name)
        sheet.write_string(0, 0, name, self._format("title"))
        _write(sheet, 1, 0, line, self._format("line"))
        sheet.set_row(0, 24)
        sheet.set_landscape()
        sheet.fit_to_pages(1, 0)
        return sheet

    def _add_validation(self, sheet: Any, cells: tuple[int, int, int, int], column: Column | None) -> None:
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
        sheet.data_validation(*cells, options)

    def _choices(self, column: Column) -> list[str] | str:
        if column.refers_to == "period":
            return calendar.labels if (calendar := self._pages.context.calendar) else []
        return "" if column.is_map else self._ids(column.refers_to)

    def _ids(self, noun: str) -> str:
        """A formula for the ids of a table, so that the drop-down follows the table."""
        for page in self._pages.pages:
            if page.topic.table.noun == noun and page.slots and page.slots[0].column is page.topic.table.key:
                cells = xl_range_abs(_HEADER + 1, 0, _HEADER + len(page.rows) + _SPARE_ROWS, 0)
                return f"={quote_sheetname(page.name)}!{cells}"
        return ""


def _height(note: str, width: int) -> int:
    """The height in points of a note in small type that wraps in a column."""
    return 7 + 12 * len(textwrap.wrap(note, int(width * 1.15)))


def _format_of(column: Column | None, content: Content) -> str:
    if column is None or not column.is_numeric:
        return "text"
    if rule_of(column.field).unit == "fraction":
        return "percent"
    is_large_and_whole = isinstance(content, float) and content.is_integer() and 1e4 <= content < 1e15
    return "whole" if is_large_and_whole else "general"


def _write(sheet: Any, row: int, column: int, content: Content, style: Any) -> None:
    if isinstance(content, float):
        failed = sheet.write_number(row, column, _ExactFloat(content), style)
    else:
        failed = (sheet.write_string if content else sheet.write_blank)(row, column, content, style)
    if failed:
        raise SaveError(f"{sheet.name} has too many columns, or too long a text, for a workbook. Use CSV.")
