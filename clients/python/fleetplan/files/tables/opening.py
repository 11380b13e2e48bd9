"""Opens a file of tables, by the ending of its name."""

from pathlib import Path

from fleetplan.files.reading import FileError, Place
from fleetplan.files.tables.cells import Sheet
from fleetplan.files.tables.delimited import CsvSheet

CSV_ENDINGS = (".csv", ".tsv")
WORKBOOK_ENDINGS = (".xlsx", ".xlsm")
OTHER_ENDINGS = (".xls", ".xlsb", ".ods", ".numbers")


def open_sheets(path: Path) -> list[Sheet]:
    """The sheets of a workbook, or any other file as one sheet of CSV. Raises FileError."""
    if path.suffix.lower() in OTHER_ENDINGS:
        raise FileError("This kind of file is not read. Save it as .xlsx.", Place(str(path)))
    if path.suffix.lower() not in WORKBOOK_ENDINGS:
        return [CsvSheet(path)]
    from fleetplan.files.tables.workbook import workbook_sheets

    return workbook_sheets(path)


def only_sheet(path: Path) -> Sheet:
    """The sheet of a file that must hold one table. Raises FileError."""
    sheets = [sheet for sheet in open_sheets(path) if not sheet.is_hidden]
    if len(sheets) != 1:
        raise FileError("It has several sheets. Keep one, or save it as CSV.", Place(str(path)))
    return sheets[0]
