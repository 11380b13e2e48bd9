"""CSV as people save it: any common encoding and separator, read as a stream."""

import codecs
import csv
import io
import json
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from itertools import chain
from os import PathLike
from pathlib import Path

from fleetplan.files.reading import FileError, Place

_SEPARATORS = "\t;,|"  # A tie goes to the earlier, since `a;1,5` has a decimal comma.
_SAMPLE_CHARACTERS = 2**16
_LONGEST_LINE = 2**22


def _as_windows(error: UnicodeError) -> tuple[str, int]:
    """Decodes bytes that are not UTF-8 by the Windows code page, which Excel's plain "CSV" is in."""
    assert isinstance(error, UnicodeDecodeError)
    return error.object[error.start : error.end].decode("cp1252", "replace"), error.end


codecs.register_error("fleetplan.windows", _as_windows)


@dataclass(frozen=True)
class CsvFile:
    """An open CSV file. `rows` gives the number and the cells of each row that is not empty."""

    separator: str
    rows: Iterator[tuple[int, list[str]]]


@contextmanager
def open_delimited(path: str | PathLike[str]) -> Iterator[CsvFile]:
    """Opens a CSV file to be read in constant memory. Raises OSError, or FileError if it is no CSV."""
    with Path(path).open("rb") as file:
        encoding = json.detect_encoding(file.peek(4)[:4])
        with io.TextIOWrapper(file, encoding, "fleetplan.windows", newline="") as text:
            lines = iter(lambda: text.readline(_LONGEST_LINE), "")
            sample, size = [], 0
            for line in lines:
                sample.append(line)
                if (size := size + len(line)) > _SAMPLE_CHARACTERS:
                    break
            if any("\0" in line for line in sample):
                raise FileError("The file is not text. Save it as CSV.")
            if sample and (stated := re.match(r'"?sep=(.)', sample[0], re.IGNORECASE)):
                separator, sample[0] = stated[1], "\n"
            else:
                separator = max(_SEPARATORS, key=lambda candidate: _separator_score(sample, candidate))
            yield CsvFile(separator, _rows(chain(sample, lines), separator))


def _separator_score(sample: list[str], separator: str) -> tuple[int, int, bool]:
    """How many rows a separator splits, and how many evenly. If nothing splits any, the comma wins."""
    widths: Counter[int] = Counter()
    with suppress(csv.Error):  # The sample may end inside quotes. The rows before that still count.
        for row in csv.reader(sample, delimiter=separator, skipinitialspace=True, strict=True):
            widths[len(row)] += 1
    split = [rows for width, rows in widths.items() if width > 1]
    return sum(split), max(split, default=0), not split and separator == ","


def _rows(lines: Iterator[str], separator: str) -> Iterator[tuple[int, list[str]]]:
    number = 0
    try:
        for row in csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True):
            number += 1
            if any(row):
                yield number, row
    except csv.Error as error:
        description = f"This row is not valid CSV: {error}. Check its quotes."
        raise FileError(description, Place(row=number + 1)) from None
