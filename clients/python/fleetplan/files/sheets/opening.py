"""Finds the sheets of a workbook or a folder, and the one that a pointer such as `plan.xlsx#Halls` means."""

import re
from pathlib import Path

from fleetplan.files.reading import FileError, Place, Reading, in_file
from fleetplan.files.sheets.layout import SETTINGS, SheetLayout, Topic, normalized
from fleetplan.files.tables.cells import Sheet
from fleetplan.files.tables.opening import CSV_ENDINGS, open_sheets
from fleetplan.schema.words import listing, quoted

_PROBLEM_SHEETS = (SETTINGS, "sites", "workloads", "demand", "forecast")
_POINTER = re.compile(r"([^\0]+?\.(?:csv|tsv|xlsx|xlsm))(?:#(.+))?", re.IGNORECASE)


def is_pointer(text: str) -> bool:
    return len(text) < 1000 and _POINTER.fullmatch(text) is not None


def csv_files(folder: Path) -> list[Path]:
    files = sorted(file for file in folder.iterdir() if not file.name.startswith((".", "~")))
    return [file for file in files if file.suffix.lower() in CSV_ENDINGS]


def check_shown(sheet: Sheet) -> None:
    if sheet.is_hidden:
        remedy = "Unhide it, or start its name with # to leave it out."
        raise FileError(f"The sheet is hidden, so it may not be meant. {remedy}", sheet.place, "HIDDEN")


def is_problem_workbook(path: Path) -> bool:
    """Whether a workbook has a sheet that a problem has, and a plan's workbook never does."""
    try:
        return any(normalized(sheet.name) in _PROBLEM_SHEETS for sheet in open_sheets(path))
    except FileError:
        return False


class SheetOpener:
    """Opens each workbook, folder or CSV file once."""

    def __init__(self, layout: SheetLayout, reading: Reading) -> None:
        self._layout, self._reading = layout, reading
        self._opened: dict[Path, list[Sheet]] = {}

    def sheets(self, path: Path) -> list[Sheet]:
        if path not in self._opened:
            self._opened[path] = self._open(path)
        return self._opened[path]

    def pointed_at(self, pointer: str, place: Place, topic: Topic) -> Sheet:
        """The sheet that is named, or the only one, or the one that has the topic's own name."""
        match = _POINTER.fullmatch(pointer)
        path = self._reading.file_named(match[1] if match else pointer, place)
        name = match[2] if match else None
        sheets = self.sheets(path)
        if name:
            found = [sheet for sheet in sheets if normalized(sheet.name) == normalized(name)]
        else:
            found = [sheet for sheet in sheets if len(sheets) == 1 or self._layout.find(sheet.name) == topic]
        if len(found) != 1:
            fault = f"No sheet is named {quoted(name or self._layout.names[topic])}."
            choices = listing([quoted(sheet.name) for sheet in sheets], joiner="or")
            remedy = f"Add #SHEET to the file's name, with {choices}."
            raise FileError(f"{fault} {remedy}", Place(str(path)), "UNKNOWN_TABLE")
        return found[0]

    def _open(self, path: Path) -> list[Sheet]:
        if path not in self._reading.files:
            self._reading.files.append(path)
        return self._folder(path) if path.is_dir() else open_sheets(path)

    def _folder(self, folder: Path) -> list[Sheet]:
        with in_file(folder):
            files = csv_files(folder)
            others = sorted(file for file in folder.iterdir() if file.is_file() and file not in files)
        if not files:
            fault = f"The folder cannot be read as {self._reading.expected}: it has no CSV files."
            raise FileError(f"{fault} Check its path.", Place(str(folder)))
        tables = {self._layout.find(file.stem) for file in files} | {None}
        for file in others:
            if self._layout.find(file.name.partition(".")[0]) not in tables:
                description = "Only the CSV files of a folder are read. Save this as CSV, or move it away."
                self._reading.skip(FileError(description, Place(str(file))))
        self._reading.files += files
        return [sheet for file in files for sheet in open_sheets(file)]
