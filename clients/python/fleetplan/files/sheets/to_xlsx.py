"""Writes pages as a workbook to edit, with help text, formats and drop-downs."""

import io
from functools import cache
from typing import Any

from xlsxwriter import Workbook
from xlsxwriter.utility import quote_sheetname, xl_range_abs

from fleetplan.files.saving import SaveError
from fleetplan.files.sheets.guide import HELP, INTRODUCTION, comment_of, help_lines, summary_of
from fleetplan.files.sheets.layout import Column
from fleetplan.files.sheets.pages import Page, Pages
from fleetplan.files.sheets.spelling import Content
from fleetplan.files.sheets.values import is_numeric
from fleetplan.v1 import field_rule_pb2 as rules
from fleetplan.v1.schema import rule_of, short_names

_HEADER = 2  # The index of the header's row. The title and the help are above it.
_SPARE_ROWS = 200  # Drop-downs reach this far below a table.
_LOOKS: dict[str, dict[str, Any]] = {
    "title": {"bold": True, "font_size": 14, "font_color": "#1F3864"},
    "line": {"font_color": "#595959", "font_size": 9},
    "help": {"font_color": "#595959", "font_size": 9, "text_wrap": True, "valign": "top"},
    "header": {"bold": True, "font_color": "white", "bg_color": "#1F3864", "num_format": "@"},
    "text": {"num_format": "@", "valign": "top"},  # Or Excel would turn `2027-01` into a date.
    "general": {"valign": "top"},
    "whole": {"num_format": "#,##0", "valign": "top"},
    "percent": {"num_format": "0.0#%", "valign": "top"},
}


class _Exact(float):
    """XlsxWriter keeps 16 digits, and a double may need 17."""

    def __format__(self, _: str) -> str:
        return repr(float(self)).removesuffix(".0")


def workbook_of(pages: Pages, *, with_help: bool) -> bytes:
    file = io.BytesIO()
    with Workbook(file, {"in_memory": True}) as book:
        writer = _Writer(book, pages)
        for page in pages.pages:
            (writer.table if page.topic.table.parent else writer.settings)(page)
        if with_help:
            writer.help()
    return file.getvalue()


class _Writer:
    def __init__(self, book: Any, pages: Pages) -> None:
        self._book, self._pages = book, pages
        self._look = cache(lambda name, align="left": book.add_format(_LOOKS[name] | {"align": align}))

    def settings(self, page: Page) -> None:
        sheet = self._sheet(page.name, "What holds for the whole plan. A blank takes the default.")
        header, *lines = self._pages.lines(page)
        sheet.write_row(_HEADER, 0, [*header, "notes"], self._look("header"))
        for row, (slot, (name, value, unit)) in enumerate(zip(page.slots, lines, strict=True), _HEADER + 1):
            note = comment_of(slot.column.field) if slot.column else ""
            looks = ("text", _look_of(slot.column, value), "text", "help")
            for index, (content, look) in enumerate(zip((name, value, unit, note), looks, strict=True)):
                _write(sheet, row, index, content, self._look(look))
            self._guide(sheet, (row, 1, row, 1), slot.column)
            sheet.set_row(row, 6 + 12 * (1 + len(note) // 95))
        for index, width in enumerate((32, 16, 18, 75)):
            sheet.set_column(index, index, width)

    def table(self, page: Page) -> None:
        table, spread = page.topic
        field = (spread or table.source).field
        unit = self._pages.unit_of(spread) if spread else ""
        about = comment_of(field).partition(" Unit: ")[0] + (f" Unit: {unit}." if unit else "")
        helps = [summary_of(slot.column.field) if slot.column and not spread else "" for slot in page.slots]
        sheet = self._sheet(page.name, about if spread else "")
        header, *lines = self._pages.lines(page)
        height = 1
        for index, (slot, heading, note) in enumerate(zip(page.slots, header, helps, strict=True)):
            align = "right" if slot.column and is_numeric(slot.column) else "left"
            indent = max((len(str(line[index])) for line in lines), default=0) + 3
            width = max(len(str(heading)) + 3, min(indent, 40), 18 if note else 12)
            sheet.set_column(index, index, width, self._look(_look_of(slot.column, ""), align))
            if note:
                _write(sheet, _HEADER - 1, index, note, self._look("help", align))
                height = max(height, 2 + len(note) // width)
            _write(sheet, _HEADER, index, heading, self._look("header", align))
            for row, line in enumerate(lines, _HEADER + 1):
                if line[index] != "":
                    _write(
                        sheet, row, index, line[index], self._look(_look_of(slot.column, line[index]), align)
                    )
            cells = (_HEADER + 1, index, _HEADER + len(lines) + _SPARE_ROWS, index)
            if slot.column and not spread:
                self._guide(sheet, cells, slot.column)
            elif spread and slot.heading == table.noun and (ids := self._ids(table.noun)):
                sheet.data_validation(*cells, {"validate": "list", "source": ids, "show_error": False})
        if not spread:
            sheet.write_string(0, 1, comment_of(field).partition(". ")[0] + ".", self._look("line"))
        sheet.set_row(_HEADER - 1, 4 + 12 * height)
        sheet.freeze_panes(_HEADER + 1, 1)

    def help(self) -> None:
        sheet = self._sheet(HELP, "")
        sheet.write_column(1, 0, INTRODUCTION)
        header, *lines = help_lines(self._pages.layout)
        sheet.write_row(top := len(INTRODUCTION) + 2, 0, header, self._look("header"))
        for row, (name, column, meaning) in enumerate(lines, top + 1):
            sheet.write_row(row, 0, (name, column), self._look("text"))
            sheet.write_string(row, 2, meaning, self._look("help"))
        for index, width in enumerate((20, 42, 90)):
            sheet.set_column(index, index, width)
        sheet.autofilter(top, 0, top + len(lines), 2)
        sheet.freeze_panes(top + 1, 0)

    def _sheet(self, name: str, about: str) -> Any:
        sheet = self._book.add_worksheet(name)
        sheet.write_string(0, 0, name.replace("_", " ").capitalize(), self._look("title"))
        if about:
            sheet.write_string(1, 0, about, self._look("line"))
        sheet.set_landscape()
        sheet.fit_to_pages(1, 0)
        return sheet

    def _guide(self, sheet: Any, cells: tuple[int, int, int, int], column: Column | None) -> None:
        """The whole comment shows when a cell is chosen, with a drop-down where there are choices."""
        if column is None:
            return
        comment, field = comment_of(column.field), column.leaf
        options: dict[str, Any] = {"input_message": comment if len(comment) < 256 else comment[:252] + "..."}
        if field.enum_type is not None:
            choices: list[str] | str = list(short_names(field.enum_type))
        elif field.type in (field.TYPE_BOOL, field.TYPE_MESSAGE):
            choices = ["yes", "no"]
        else:  # Others are allowed too: a system of the catalog, or a period once the horizon has changed.
            choices, options["show_error"] = self._names(column), False
        is_short = isinstance(choices, str) or len(",".join(choices)) < 256  # Excel's limit.
        options |= {"validate": "list", "source": choices} if choices and is_short else {"validate": "any"}
        sheet.data_validation(*cells, options)

    def _names(self, column: Column) -> list[str] | str:
        refers_to, calendar = rule_of(column.field).refers_to, self._pages.context.calendar
        if refers_to == rules.REFERENCE_PERIOD:
            return calendar.labels if calendar else []
        noun = rules.Reference.Name(refers_to).removeprefix("REFERENCE_").lower()
        return "" if column.is_map else self._ids(noun)

    def _ids(self, noun: str) -> str:
        """A formula for the ids of a table, so that the drop-down follows the table."""
        for page in self._pages.pages:
            if page.topic.table.noun == noun and page.slots and page.slots[0].column is page.topic.table.key:
                cells = xl_range_abs(_HEADER + 1, 0, _HEADER + len(page.rows) + _SPARE_ROWS, 0)
                return f"={quote_sheetname(page.name)}!{cells}"
        return ""


def _look_of(column: Column | None, content: Content) -> str:
    if column is None or not is_numeric(column):
        return "text"
    if rule_of(column.field).unit == "fraction":
        return "percent"
    return (
        "whole"
        if isinstance(content, float) and content.is_integer() and 1e4 <= content < 1e15
        else "general"
    )


def _write(sheet: Any, row: int, column: int, content: Content, look: Any) -> None:
    if content == "":
        sheet.write_blank(row, column, None, look)
    elif (
        sheet.write_string(row, column, content, look)
        if isinstance(content, str)
        else sheet.write_number(row, column, _Exact(content), look)
    ):
        raise SaveError(
            f"The sheet {sheet.name} has too many columns, or too long a text, for a workbook. Use CSV."
        )
