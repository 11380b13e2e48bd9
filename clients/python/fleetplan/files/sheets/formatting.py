"""Formats values for cells, so that the reader takes them back exactly."""

import json
import math
import re
from contextlib import suppress
from typing import Any

from fleetplan.files.reading import Place
from fleetplan.files.sheets.headings import is_total
from fleetplan.files.sheets.layout import FieldPath
from fleetplan.files.sheets.values import CellReader
from fleetplan.files.tables.cells import Cell
from fleetplan.files.tables.numbers import is_ambiguous
from fleetplan.schema.fields import short_name

Content = str | float

# Text that would be taken for a quotation, a note, an error or one of a workbook's escapes.
_MISREAD = re.compile(r"""^["#]|^(notes?|sources?):|^Err:|_x[0-9a-f]{4}_|^<r>""", re.IGNORECASE)


def in_quotes(text: str) -> str:
    escaped = json.dumps(text, ensure_ascii=not text.isprintable())
    return re.sub("_(?=x[0-9A-Fa-f]{4}_)", r"\\u005f", escaped)


def format_text(text: str) -> str:
    is_plain = text and text == text.strip() and text.isprintable()
    return text if is_plain and not _MISREAD.search(text) and not is_total(text) else in_quotes(text)


def format_number(number: float) -> str:
    return repr(number).removesuffix(".0")


def format_value(column: FieldPath, value: Any, cell_reader: CellReader) -> Content:
    """The cell for one value of a field, a list or a map."""
    field = column.leaf
    if field.type == field.TYPE_BOOL:
        return "yes" if value else "no"
    if field.enum_type is not None:
        return short_name(field.enum_type, value)
    if column.is_numeric:
        return float(value) if math.isfinite(value) else format_number(value)
    text = format_text(value)
    with suppress(ValueError):
        if cell_reader.text(column, Cell(Place(), text)) == value:
            return text
    return in_quotes(value)


def format_list(column: FieldPath, values: Any, cell_reader: CellReader) -> Content:
    items = [format_value(column, value, cell_reader) for value in values]
    if column.is_numeric:
        texts = [item if isinstance(item, str) else format_number(item) for item in items]
        # A fourth decimal keeps 1.234 from being read as a thousand and more.
        texts = [f"{text}0" if is_ambiguous(text) else text for text in texts]
        return items[0] if len(items) == 1 else "; ".join(texts)
    return "; ".join(
        in_quotes(value) if re.search("[;,]", str(item)) else str(item)
        for value, item in zip(values, items, strict=True)
    )
