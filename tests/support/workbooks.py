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


def team_workbook(folder, power=2):
    """Two halls, a quote and a forecast, none of them under fleetplan's own names."""
    return save_workbook(
        folder / "ours.xlsx",
        Halls=[
            ["Our data halls"],
            ["Hall", "Critical IT (MW)", "Cooling", "Power price ($/kWh)", "Owner"],
            ["Austin", power, "liquid", 0.07, "Kim"],
            ["Reno", 0.5, "air", 0.09, "Lee"],
        ],
        Quotes=[
            ["Vendor", "System", "Unit price ($)", "Lead time (months)"],
            ["Acme", "HGX B200", 380_000, 0],
        ],
        Services=[
            ["Service", "Model", "Input tokens", "Output tokens"],
            ["Chat", "Llama 3.3 70B", 1000, 300],
        ],
        Forecast=[
            ["Forecast, output tokens per second"],
            ["Service", "Q1 2027", "Q2 2027", "Q3 2027", "Q4 2027"],
            ["Chat", 100_000, 150_000, 200_000, 250_000],
        ],
    )
