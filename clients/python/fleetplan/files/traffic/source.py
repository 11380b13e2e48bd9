"""A file of usage as chunks of text, whether it is CSV, a sheet or JSON."""

import json
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice, pairwise
from pathlib import Path

import pandas as pd

from fleetplan.files.reading import FileError, Place
from fleetplan.files.tables.cells import Line, Row, first
from fleetplan.files.tables.columns import has_no_value
from fleetplan.files.tables.header import HeadedTable, find_table, has_figures, is_figure
from fleetplan.files.tables.opening import only_sheet
from fleetplan.files.tables.units import is_unit
from fleetplan.files.traffic import names
from fleetplan.files.traffic.json_records import Record, flat
from fleetplan.files.traffic.times import is_date

_CHUNK_ROWS = 5000


@dataclass(frozen=True)
class UsageSource:
    """Each chunk has a column of text for each heading, and the rows' numbers as its index."""

    chunks: Iterator[pd.DataFrame]
    title: str = ""
    separator: str = ","


def json_source(records: Iterator[tuple[int, Record]]) -> UsageSource:
    chunks = iter(lambda: list(islice(records, _CHUNK_ROWS)), [])
    return UsageSource(
        _frame([record for _, record in chunk], [line for line, _ in chunk]) for chunk in chunks
    )


def _frame(records: list[Record], rows: Iterable[int]) -> pd.DataFrame:
    return pd.DataFrame(records, pd.Index(rows), dtype=object).fillna("")


def sheet_source(path: Path) -> UsageSource:
    table = find_table(only_sheet(path), _known_headings)
    if is_figure(first(table.header)) or any(is_date(cell.text) for cell in table.header.values()):
        raise FileError("No row names the columns. Add a first row such as `time,requests`.")
    return UsageSource(_sheet_chunks(table), table.title, table.sheet.separator)


def _known_headings(row: Row) -> int:
    texts = [cell.text for cell in row.values()]
    if has_figures(row) or any(map(is_date, texts)) or (len(texts) == 1 and " " in texts[0]):
        return 0
    return sum(bool(names.is_time(text) or names.is_demand(text) or names.token_part(text)) for text in texts)


def _sheet_chunks(table: HeadedTable) -> Iterator[pd.DataFrame]:
    """Rows as wide as the header, without comments and the headers of files that were joined."""
    header = [table.header[at].text if at in table.header else "" for at in range(1, table.width + 1)]
    columns = [name + " " * header[:at].count(name) for at, name in enumerate(header)]  # Each is unique.
    lines: Iterator[Line] = (line for line in table.lines if line[1] != header and line[1][0][:2] != "# ")
    while chunk := list(islice(lines, _CHUNK_ROWS)):
        for number, texts in [line for line in chunk if len(line[1]) != table.width]:
            if any(map(str.strip, texts[table.width :])):
                raise FileError(
                    "This row has more cells than the header. Check its separators.", Place(row=number)
                )
            texts[:] = (texts + [""] * table.width)[: table.width]
        rows = [number for number, _ in chunk]
        frame = pd.DataFrame([texts for _, texts in chunk], rows, columns, dtype=object)
        for before, name in pairwise(columns):
            if name.strip().lower() == "unit" and all(map(is_unit, frame[name])):
                values = frame[before]
                frame[before] = values.where(values.map(has_no_value), values + " " + frame.pop(name))
        objects = [
            _frame([_object(text, name) for text in frame[name]], rows)
            for name in ("metadata", "usage")
            if name in columns
        ]
        yield pd.concat([frame, *objects], axis=1)


def _object(text: str, name: str) -> Record:
    """The values in a cell of JSON, as a database's export of a log has."""
    with suppress(ValueError, AttributeError, RecursionError):
        return flat(json.loads(text), f"{name}.")
    return {}
