"""Workbooks that are laid out as a planning team might keep them."""

import datetime

import openpyxl


def save_workbook(path, **sheets):
    """Saves each sheet's rows. None leaves a cell empty, and a date is shown as its month."""
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
        for cell in (cell for row in sheet.iter_rows() for cell in row if cell.is_date):
            cell.number_format = "mmm-yy"
    book.save(path)
    return path


def months(year, month, count):
    return [
        datetime.date(year + (month - 1 + step) // 12, (month - 1 + step) % 12 + 1, 1)
        for step in range(count)
    ]
