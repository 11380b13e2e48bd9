"""Reads columns of numbers, quickly where they are plainly written."""

import math
from collections.abc import Iterable, Sequence
from contextlib import suppress

import numpy as np

from fleetplan.files.reading import FileError, Place
from fleetplan.files.tables.numbers import Notation, is_ambiguous
from fleetplan.files.traffic.clock import Floats
from fleetplan.files.traffic.options import ProfileOptions
from fleetplan.schema.words import quoted

_NO_VALUE = {"", "-", "\u2013", "\u2014", "na", "n/a", "#n/a", "nan", "null", "none", "undefined", "\\n"}
_DIVIDED_BY_ZERO = {"inf", "+inf", "#div/0!"}
_MARKS = {"point": ".", "comma": ","}
_LARGEST = 1e19


def is_blank(cell: str) -> bool:
    text = cell.strip().lower()
    return text in _NO_VALUE or text in _DIVIDED_BY_ZERO


def is_number(cell: str) -> bool:
    return not is_blank(cell) and _read(cell, Notation(frozenset("."))) is not None


def notation_of(cells: Iterable[str], separator: str, options: ProfileOptions) -> Notation:
    if options.decimal_mark:
        return Notation(frozenset(_MARKS[options.decimal_mark]))
    return Notation.of(filter(is_number, {cell.strip() for cell in cells}), comma_separated=separator != ";")


def read_numbers(cells: Sequence[str], rows: Sequence[int], column: str, notation: Notation) -> Floats:
    """A column's cells as numbers, with NaN for a blank. `rows` are their numbers, for an error."""
    numbers = _read_plain(cells, notation)
    if numbers is None:
        read = {cell: _read(cell, notation) for cell in set(cells)}
        numbers = np.array([-1.0 if read[cell] is None else read[cell] for cell in cells])
    numbers[np.isposinf(numbers)] = np.nan
    if len(bad := np.flatnonzero((numbers < 0) | (numbers > _LARGEST))):
        cell = cells[bad[0]]
        if is_ambiguous(cell.strip()) and not cell.strip().startswith("-"):
            fault = "can be read two ways. Give --decimal-mark point or comma"
        else:
            fault = f"is not a number from 0 to {_LARGEST:g}. Write digits alone, or leave it blank"
        raise FileError(f"{quoted(cell)} in column {quoted(column)} {fault}.", Place(row=rows[bad[0]]))
    return numbers


def _read_plain(cells: Sequence[str], notation: Notation) -> Floats | None:
    point_is_decimal = notation.marks == {"."} or (notation.comma_separated and not notation.marks)
    if point_is_decimal or "." not in "".join(cells):
        plain = [cell.replace(",", ".") for cell in cells] if notation.marks == {","} else cells
        with suppress(ValueError):
            return np.array([float(cell or "nan") for cell in plain])
    return None


def _read(cell: str, notation: Notation) -> float | None:
    if is_blank(cell):
        return math.nan
    try:
        number, unit = notation.read(cell.strip())
        return None if unit else float(number)
    except (ValueError, OverflowError):
        return None
