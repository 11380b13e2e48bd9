"""Reads columns of numbers, with either decimal mark."""

import math
import re
from collections.abc import Iterable, Sequence

import numpy as np

from fleetplan.files.traffic.clock import Floats
from fleetplan.files.traffic.options import TrafficError
from fleetplan.v1.words import quoted

_NO_VALUE = {"", "-", "\u2013", "\u2014", "na", "n/a", "#n/a", "nan", "null", "none", "undefined", "\\n"}
_SPACES = re.compile(r"[\s'\u2019]")
_WRITTEN = {
    comma: re.compile(rf"[-+]?(\d*|[1-9]\d{{0,2}}({group}\d{{2,3}})*{group}\d{{3}})({mark}\d*)?(e[-+]?\d+)?")
    for comma, group, mark in ((False, ",", r"\."), (True, r"\.", ","))
}
_LARGEST = 1e19


def is_blank(cell: str) -> bool:
    return cell.strip().lower() in _NO_VALUE


def is_number(cell: str) -> bool:
    return any(_read(cell, comma) is not None for comma in _WRITTEN) and not is_blank(cell)


def has_decimal_comma(cells: Iterable[str], separator: str) -> bool:
    """Raises TrafficError if some cell can be read both ways and no other settles it."""
    doubtful = None
    for cell in cells:
        point, comma = _read(cell, False), _read(cell, True)
        if (point is None) != (comma is None):
            return point is None
        if point != comma and not is_blank(cell) and (separator == ";" or ("," in cell and separator != ",")):
            doubtful = cell
    if doubtful:
        raise TrafficError(f"{quoted(doubtful)} can be read two ways. Give --decimal-mark point or comma.")
    return False


def read_numbers(cells: Sequence[str], rows: Sequence[int], column: str, decimal_comma: bool) -> Floats:
    """NaN stands for a blank."""
    numbers = None
    if not decimal_comma:
        try:
            numbers = np.array([float(cell or "nan") for cell in cells])
        except ValueError:
            numbers = None
    if numbers is None:
        read = {cell: _read(cell, decimal_comma) for cell in set(cells)}
        numbers = np.array([-1.0 if read[cell] is None else read[cell] for cell in cells])
    numbers[np.isinf(numbers)] = np.nan  # What a query gives when it divides by zero.
    if len(bad := np.flatnonzero((numbers < 0) | (numbers > _LARGEST))):
        raise TrafficError(
            f"{quoted(cells[bad[0]])} in column {quoted(column)} is not a number from 0 to {_LARGEST:g}. "
            "Write digits alone, or leave it blank.",
            rows[bad[0]],
        )
    return numbers


def _read(cell: str, decimal_comma: bool) -> float | None:
    text = _SPACES.sub("", cell).lower()
    if text in _NO_VALUE or text.lstrip("+") == "inf":
        return math.nan
    if not _WRITTEN[decimal_comma].fullmatch(text):
        return None
    try:
        return float(text.replace(".", "").replace(",", ".") if decimal_comma else text.replace(",", ""))
    except ValueError:
        return None
