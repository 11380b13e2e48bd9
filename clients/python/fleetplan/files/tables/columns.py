"""Reads a long column of quantities, quickly where they are plainly written."""

import math
from collections.abc import Callable, Sequence
from contextlib import suppress
from fractions import Fraction

import numpy as np
from numpy.typing import NDArray

from fleetplan.files.tables.cells import BadCellError, Stored
from fleetplan.files.tables.numbers import POINT, Notation
from fleetplan.files.tables.units import Unit, read_unit

_NO_VALUE = ("", "-", "\u2013", "\u2014", "na", "n/a", "#n/a", "nan", "null", "none", "undefined", "\\n")
_DIVIDED_BY_ZERO = ("inf", "+inf", "#div/0!")


def has_no_value(text: str) -> bool:
    return text.strip().lower() in _NO_VALUE + _DIVIDED_BY_ZERO


def read_column(
    texts: Sequence[str], notation: Notation, size_of: Callable[[Unit], Fraction | float]
) -> NDArray[np.float64]:
    """Each cell's number, with NaN for none. Raises BadCellError.

    `size_of` is given the unit written in a cell, if it has one. It gives what to multiply by, or raises
    ValueError with a clause.
    """
    if not any(isinstance(text, Stored) for text in texts[:50]) and (plain := _plain(texts, notation)):
        numbers = np.array(plain)
        return np.where(np.isposinf(numbers), np.nan, numbers)
    read: dict[str, float] = {}
    for index, text in enumerate(texts):
        try:
            if fault := getattr(text, "fault", ""):
                raise ValueError(f"cannot be used. {fault.removesuffix('.')}")
            if text not in read:
                read[text] = _read(text, POINT if getattr(text, "is_number", False) else notation, size_of)
        except (ValueError, OverflowError) as error:
            raise BadCellError(index, str(error)) from None
    return np.array([read[text] for text in texts])


def _plain(texts: Sequence[str], notation: Notation) -> list[float] | None:
    point_is_decimal = notation.marks == {"."} or (notation.comma_separated and not notation.marks)
    if point_is_decimal or "." not in "".join(texts):
        plain = [text.replace(",", ".") for text in texts] if notation.marks == {","} else texts
        with suppress(ValueError):
            return [float(text or "nan") for text in plain]
    return None


def _read(text: str, notation: Notation, size_of: Callable[[Unit], Fraction | float]) -> float:
    if has_no_value(text):
        return math.nan
    digits, written = notation.read(text.strip())
    return float(digits) * float(size_of(read_unit(written))) if written else float(digits)
