"""CSV as people save it: in any common encoding, with any common separator."""

import csv
import io
import json
import re
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain, islice
from pathlib import Path
from typing import TextIO

from fleetplan.files.reading import FileError, Place, in_file
from fleetplan.files.tables.cells import Line, Sheet

_SAMPLE_BYTES = 8 * 2**20
_SAMPLE_LINES = 200
_LONGEST_LINE = 2**22


@contextmanager
def open_text(path: Path) -> Iterator[TextIO]:
    """Opens a file as text, in the encoding that its start is in. Raises FileError."""
    from bs4.dammit import UnicodeDammit

    with in_file(path), io.BufferedReader(io.FileIO(path), _SAMPLE_BYTES) as file:
        sample = file.peek()
        if len(sample) != path.stat().st_size:  # The sample may end within a character.
            sample = sample.rpartition(b"\n")[0]
        encoding = UnicodeDammit(sample, [json.detect_encoding(sample), "windows-1252"]).original_encoding
        yield io.TextIOWrapper(file, encoding or "utf-8", "replace", newline="")


class CsvSheet(Sheet):
    def __init__(self, path: Path) -> None:
        super().__init__(path.stem, Place(str(path)))

    def lines(self) -> Iterator[Line]:
        with open_text(Path(self.place.file)) as file:
            lines = iter(lambda: file.readline(_LONGEST_LINE).removeprefix("\ufeff"), "")
            sample = list(islice(lines, _SAMPLE_LINES))
            if any("\0" in line for line in sample):
                raise FileError("The file is not text. Save it as CSV.")
            if sample and (stated := re.match(r'"?sep=(.)', sample[0], re.IGNORECASE)):
                self.separator, sample[0] = stated[1], "\n"
            else:
                self.separator = _separator("".join(sample)[: 2**16])
            rows = csv.reader(
                chain(sample, lines), delimiter=self.separator, skipinitialspace=True, strict=True
            )
            number = 0
            try:
                for number, texts in enumerate(rows, 1):
                    if any(texts):
                        yield number, texts
            except csv.Error as error:
                description = f"This row is not valid CSV: {error}. Check its quotes."
                raise FileError(description, Place(row=number + 1)) from None


def _separator(sample: str) -> str:
    from clevercsv import Detector

    dialect = Detector().detect(sample, delimiters=list(",;\t|"))
    return (dialect and dialect.delimiter) or ","
