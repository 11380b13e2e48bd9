"""Reads the columns that matter of a CSV file into arrays, a chunk of rows at a time."""

import unicodedata
from array import array
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from os import PathLike

import numpy as np

from fleetplan.files.delimited import open_delimited
from fleetplan.files.reading import FileError, Place
from fleetplan.files.traffic import names
from fleetplan.files.traffic.clock import Floats, PlanClock
from fleetplan.files.traffic.columns import ColumnRoles, find_columns, find_header
from fleetplan.files.traffic.numbers import notation_of, read_numbers
from fleetplan.files.traffic.options import ProfileOptions
from fleetplan.files.traffic.times import TimeColumn

_CHUNK_ROWS = 2000
MOST_SERIES = 1000

Row = tuple[int, list[str]]


class TextColumn:
    """A column of text, as a code for each row. `Chat` and `chat` are one label, spelt as it first was."""

    def __init__(self) -> None:
        self.codes = array("i")
        self.texts: list[str] = []
        self._code_of: dict[str, int] = {}

    def add(self, cells: Sequence[str]) -> None:
        codes = {}
        for cell in dict.fromkeys(cells):
            key = unicodedata.normalize("NFKC", cell.strip()).casefold()
            codes[cell] = self._code_of.setdefault(key, len(self.texts))
            if codes[cell] == len(self.texts):
                self.texts.append(cell.strip())
        self.codes.extend(map(codes.__getitem__, cells))


@dataclass(frozen=True)
class CsvTable:
    columns: ColumnRoles
    times: TimeColumn
    clock: PlanClock
    numbers: dict[int, Floats]
    labels: dict[int, TextColumn]


def read_table(path: str | PathLike[str], options: ProfileOptions) -> CsvTable:
    with open_delimited(path) as file:
        sample = list(islice(file.rows, _CHUNK_ROWS))
        if not sample:
            raise FileError("The file is empty. Give a request log or a history of rates.")
        top = find_header([cells for _, cells in sample])
        chunks = _chunks(chain(sample[top + 1 :], file.rows), sample[top][1])
        if not (first := next(chunks, [])):
            raise FileError("There are no rows under the header. Give a longer history.")
        header = [name.strip() for name in sample[top][1]]
        columns = find_columns(header, [cells for _, cells in first], options)
        numeric, textual = _wanted(columns, options)
        figures = (cells[place] for _, cells in first for place in (*numeric, *columns.time))
        notation = notation_of(figures, file.separator, options)
        times = TimeColumn(header[columns.time[0]], first[0][1][columns.time[0]].strip(), notation, options)
        numbers = {place: array("d") for place in numeric}
        labels = {place: TextColumn() for place in textual}
        for chunk in chain([first], chunks):
            rows, by_row = zip(*chunk, strict=True)
            cells = list(zip(*by_row, strict=False))
            when = [cells[place] for place in columns.time]
            times.add(when[0] if len(when) == 1 else list(map(" ".join, zip(*when, strict=True))), rows)
            for place, values in numbers.items():
                values.frombytes(read_numbers(cells[place], rows, header[place], notation).tobytes())
            for place, column in list(labels.items()):
                column.add(cells[place])
                if len(column.texts) > MOST_SERIES:
                    if place in columns.groups:
                        raise FileError(f"--group-by gives over {MOST_SERIES:,} series. Use another column.")
                    del labels[place]
    arrays = {place: np.frombuffer(values) for place, values in numbers.items()}
    return CsvTable(columns, times, times.finish(), dict(arrays), labels)


def _wanted(columns: ColumnRoles, options: ProfileOptions) -> tuple[list[int], list[int]]:
    """The columns to keep as numbers, and as text. A log is long, so it keeps as few as it can."""
    lengths = [place for place in (columns.input, columns.output) if place is not None]
    if columns.demands or options.is_history:
        demands = columns.demands or (columns.other_numbers if len(columns.other_numbers) == 1 else [])
        return [*demands, *lengths], columns.groups or columns.other_texts
    services = [place for place in columns.other_texts if names.names_a_service(columns.header[place])]
    return lengths, columns.groups or services


def _chunks(rows: Iterator[Row], header: list[str]) -> Iterator[list[Row]]:
    """Rows as wide as the header, without comments and the headers of files that were joined."""
    width = len(header)
    while read := list(islice(rows, _CHUNK_ROWS)):
        chunk = [
            (number, cells) for number, cells in read if cells != header and not cells[0].startswith("# ")
        ]
        for number, cells in [(number, cells) for number, cells in chunk if len(cells) != width]:
            if any(map(str.strip, cells[width:])):
                raise FileError(
                    "This row has more cells than the header. Check its separators.", Place(row=number)
                )
            cells += [""] * (width - len(cells))
        if chunk:
            yield chunk
