"""Reads the cells of an .xlsx file.

The XML is read directly, since what must be refused is what libraries smooth over: an error or a formula
with no value comes back from them as a blank, and a hidden row as any other.
"""

import io
import re
from datetime import date, timedelta
from functools import cache, partial
from pathlib import Path
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from fleetplan.files.reading import FileError, Place, in_file
from fleetplan.files.sheets.archive import MAX_UNPACKED_BYTES, Archive, undamaged
from fleetplan.files.sheets.grid import Cell, CellGrid, CellLimit, Row, Sheet, Value
from fleetplan.files.sheets.styles import CellStyle, read_styles
from fleetplan.schema.words import quoted

_LAST_COLUMN = 16_384
_YES = ("1", "true")
_UNCALCULATED = "The formula was never calculated. Open the workbook, recalculate it and save it."


def workbook_sheets(path: Path, cell_limit: CellLimit) -> list[Sheet]:
    with in_file(path), path.open("rb") as file:
        data = file.read(MAX_UNPACKED_BYTES + 1)
    with undamaged(Place(str(path))):
        return _Workbook(str(path), data, cell_limit).sheets


class _Workbook:
    def __init__(self, name: str, data: bytes, cell_limit: CellLimit) -> None:
        self._cell_limit = cell_limit
        self._archive = archive = Archive(name, data)
        main = archive.links("")["officeDocument"]
        book, parts = archive.xml(main), archive.links(main)
        strings = archive.xml(parts["sharedStrings"]) if "sharedStrings" in parts else ()
        self._strings = list(map(_text, strings))
        self._styles = dict(enumerate(read_styles(archive.xml(parts["styles"])) if "styles" in parts else []))
        options = {name: value for part in book for name, value in part.items()}
        self._epoch = date(1904, 1, 1) if options.get("date1904") in _YES else date(1899, 12, 30)
        # A script that writes formulas stores 0 for each, and asks for a calculation on opening.
        self._zeros_are_placeholders = options.get("fullCalcOnLoad") in _YES
        self._is_stale = options.get("calcMode") == "manual" and options.get("calcOnSave") in ("0", "false")
        self.sheets = []
        for sheet in book.iterfind("{*}sheets/{*}sheet"):
            part = parts[{name.rpartition("}")[2]: value for name, value in sheet.items()}["id"]]
            place = Place(name, sheet.attrib["name"])
            is_hidden = sheet.get("state", "visible") != "visible"
            self.sheets.append(Sheet(place.sheet, place, partial(self._grid, part, place, is_hidden)))

    def _grid(self, part: str, place: Place, is_hidden: bool, most_rows: int | None) -> CellGrid:
        cell_limit = CellLimit() if most_rows else self._cell_limit
        rows: dict[int, Row] = {}
        hidden_columns: set[int] = set()
        number = 0
        with undamaged(place):
            for _, element in ElementTree.iterparse(io.BytesIO(self._archive.read(part))):
                tag = element.tag.rpartition("}")[2]
                if tag == "row":
                    number = int(element.get("r", number + 1))
                    if row := self._row(element, place._replace(row=number), hidden_columns):
                        rows[number] = {column: cell_limit.spend(cell) for column, cell in row.items()}
                    element.clear()
                    if len(rows) == most_rows:
                        break
                elif tag == "col" and _is_hidden(element, "width") and len(hidden_columns) < _LAST_COLUMN:
                    last = min(int(element.attrib["max"]), _LAST_COLUMN)
                    hidden_columns.update(range(max(int(element.attrib["min"]), 1), last + 1))
                elif tag == "mergeCell":
                    _mark_merged(rows, element.attrib["ref"])
        if is_hidden and rows and not most_rows:
            remedy = "Unhide it, or start its name with # to leave it out."
            raise FileError(f"The sheet is hidden, so it may not be meant. {remedy}", place, "HIDDEN")
        return CellGrid(list(rows.values()))

    def _row(self, element: Element, place: Place, hidden_columns: set[int]) -> Row:
        row, column, is_hidden = {}, 0, _is_hidden(element, "ht")
        namespace = element.tag.removesuffix("row")
        for entry in element:
            column = (
                _column_number(address.rstrip("0123456789")) if (address := entry.get("r")) else column + 1
            )
            if not len(entry):
                continue
            style = self._styles.get(int(entry.get("s", 0))) or CellStyle()
            value, fault = self._value(entry, namespace, style)
            if value == "" and not fault:
                continue
            if is_hidden or column in hidden_columns:
                fault = f"This {'row' if is_hidden else 'column'} is hidden, so it may not be meant. "
                fault += "Unhide it or delete it, and clear any filter."
            elif style.is_struck:
                fault = "The cell is struck through, so it may not be meant. Delete it, or clear its format."
            where = Place(place.file, place.sheet, place.row, column)
            row[column] = Cell(where, value, style.shown, fault, style.is_scaled)
        return row

    def _value(self, entry: Element, namespace: str, style: CellStyle) -> tuple[Value, str]:
        """A cell's value, and the reason why it cannot be trusted, if any."""
        kind, saved = entry.get("t", "n"), entry.findtext(namespace + "v")
        if entry.find(namespace + "f") is not None and kind != "inlineStr":
            is_missing = saved is None or (not saved and kind != "str")
            if is_missing or self._is_stale or (saved == "0" and self._zeros_are_placeholders):
                return "", _UNCALCULATED
        if kind == "inlineStr":
            return "".join(map(_text, entry.iterfind(namespace + "is"))), ""
        if not saved:
            return "", ""
        if kind == "e":
            return saved, f"The cell holds the error {quoted(saved)}. Mend its formula."
        if kind in ("s", "str"):
            return self._strings[int(saved)] if kind == "s" else saved.strip(), ""
        if kind in ("b", "d"):
            return saved in _YES if kind == "b" else date.fromisoformat(saved[:10]), ""
        if style.is_date and 0 <= float(saved) < 2_900_000:
            return self._epoch + timedelta(float(saved)), ""
        return float(saved), ""


def _text(element: Element) -> str:
    """Plain or rich text, without its phonetic hints."""
    runs = [run for run in element if not run.tag.endswith("rPh")]
    text = "".join((run.text if run.tag.endswith("}t") else run.findtext("{*}t")) or "" for run in runs)
    return re.sub("_x(00[0-9A-Fa-f]{2})_", lambda escape: chr(int(escape[1], 16)), text).strip()


def _is_hidden(element: Element, size: str) -> bool:
    return element.get("hidden") in _YES or float(element.get(size, 1)) == 0


@cache
def _column_number(letters: str) -> int:
    if not re.fullmatch("[A-Z]{1,3}", letters):
        raise ValueError(letters)
    return sum(26**power * (ord(letter) - ord("A") + 1) for power, letter in enumerate(reversed(letters)))


def _mark_merged(rows: dict[int, Row], span: str) -> None:
    letters, number = re.findall("([A-Z]+)([0-9]+)", span)[0]
    if cell := rows.get(int(number), {}).get(_column_number(letters)):
        fault = f"The cells {span[:30]} are merged, so it is unclear which have the value."
        rows[int(number)][cell.place.column] = cell._replace(fault=f"{fault} Unmerge and fill them.")
