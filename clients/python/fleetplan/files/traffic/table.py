"""Reads the columns that matter of a file of usage, a chunk of rows at a time."""

import unicodedata
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, tzinfo
from itertools import chain

import numpy as np
import pandas as pd

from fleetplan.files.reading import FileError, Place
from fleetplan.files.tables.cells import BadCellError
from fleetplan.files.tables.columns import read_column
from fleetplan.files.tables.numbers import Notation, is_ambiguous
from fleetplan.files.traffic import names
from fleetplan.files.traffic.clock import Floats, PlanClock, offsets_at, zones_of
from fleetplan.files.traffic.columns import ColumnRoles, find_columns
from fleetplan.files.traffic.measures import MeasuredColumn, measure_of
from fleetplan.files.traffic.options import ProfileOptions
from fleetplan.files.traffic.source import UsageSource
from fleetplan.files.traffic.times import NO_TIME, read_dates, settled_times
from fleetplan.files.traffic.tokens import TokenCount, token_counts
from fleetplan.schema.words import quoted

_MOST_SERIES = 1000
_LARGEST = 1e19


@dataclass(frozen=True)
class UsageTable:
    """A file's rows, numbered from 0."""

    columns: ColumnRoles
    times: pd.DataFrame  # See `settled_times`.
    clock: PlanClock
    file_zone: tzinfo  # That of times which state none.
    figures: pd.DataFrame
    tokens: dict[str, TokenCount]
    labels: pd.DataFrame  # Without the columns that have a value for each row, as ids do.

    @property
    def has_ids(self) -> bool:
        return len(self.labels.columns) < len(self.columns.labels)

    @property
    def is_report(self) -> bool:
        """Whether it counts tokens by account, as a provider's usage report does."""
        return bool(self.tokens) and any(map(names.names_an_account, self.columns.header))

    def rows_by(self, columns: list[str]) -> list[tuple[str, np.ndarray]]:
        """The name and the rows of each combination of labels in these columns."""
        if not columns:
            return [("", np.arange(len(self.times)))]
        groups = self.labels[columns].groupby(columns, sort=False, observed=True)
        return [
            ("-".join(str(label) or "blank" for label in key), rows.index.to_numpy()) for key, rows in groups
        ]

    def instants(self, by: list[str]) -> Floats:
        """The Unix times. Where clocks went back, the order among rows with the same labels decides."""
        instants, zoned = self.times["wall"].to_numpy(copy=True), self.times["zoned"].to_numpy()
        for _, rows in self.rows_by(by) if self.file_zone is not UTC and not zoned.all() else []:
            instants[rows] -= np.where(zoned[rows], 0, offsets_at(instants[rows], self.file_zone))
        return instants


def read_table(source: UsageSource, options: ProfileOptions) -> UsageTable:
    if (sample := next(source.chunks, None)) is None:
        raise FileError("There are no rows under the header. Give a longer history.")
    columns = find_columns(sample, source.title, options)
    numeric_time = [] if columns.has_dates else columns.time[:1]
    texts = sample[_figure_columns(sample, columns) + numeric_time].to_numpy().ravel()
    notation = Notation.of(map(str.strip, texts), comma_separated=source.separator != ";")
    if options.decimal_mark:
        notation = Notation(frozenset("." if options.decimal_mark == "point" else ","))
    rows = []
    times = []
    figures = []
    labels = {name: _LabelColumn() for name in columns.labels}
    for chunk in chain([sample], source.chunks):
        chunk = chunk.reindex(columns=chunk.columns.union(columns.header, sort=False), fill_value="")
        rows.append(chunk.index.to_numpy())
        times.append(_times(chunk, columns, notation, options))
        measures = [
            columns.measures.setdefault(name, measure_of(name)) for name in _figure_columns(chunk, columns)
        ]
        figures.append(
            pd.DataFrame({each.name: _figures(chunk, each, notation) for each in measures}, range(len(chunk)))
        )
        labels = {name: column for name, column in labels.items() if column.add(chunk[name])}
    settled, clock = settled_times(np.concatenate(times), np.concatenate(rows), columns.time[0], options)
    numbers = pd.concat(figures, ignore_index=True)
    named = pd.DataFrame({name: column.values() for name, column in labels.items()}, numbers.index)
    if columns.groups and (
        set(columns.groups) - set(labels) or len(named[columns.groups].drop_duplicates()) > _MOST_SERIES
    ):
        raise FileError(f"--group-by gives over {_MOST_SERIES:,} series. Use other columns.")
    tokens = token_counts(numbers.drop(columns=columns.demands), columns.input, columns.output)
    return UsageTable(columns, settled, clock, zones_of(options)[1], numbers, tokens, named)


def _figure_columns(chunk: pd.DataFrame, columns: ColumnRoles) -> list[str]:
    """The columns to keep as numbers. A log of JSON may bring a new count of tokens in any row."""
    tokens = [name for name in chunk.columns if names.token_part(name) and name not in columns.labels]
    return list(dict.fromkeys(filter(None, [*columns.demands, columns.input, columns.output, *tokens])))


@contextmanager
def _placed(texts: list[str], name: str, rows: pd.Index) -> Iterator[None]:
    try:
        yield
    except BadCellError as error:
        text = texts[error.index].strip()
        is_mark = is_ambiguous(text) and "could be" in str(error)
        fault = "can be read two ways. Give --decimal-mark point or comma" if is_mark else error
        raise FileError(
            f"{quoted(text)} in column {quoted(name)} {fault}.", Place(row=rows[error.index])
        ) from None


def _figures(chunk: pd.DataFrame, measure: MeasuredColumn, notation: Notation) -> Floats:
    with _placed(texts := chunk[measure.name].tolist(), measure.name, chunk.index):
        numbers = read_column(texts, notation, measure.size_of) * measure.scale
        if (bad := (numbers < 0) | (numbers > _LARGEST)).any():
            raise BadCellError(
                int(bad.argmax()), f"is not a number from 0 to {_LARGEST:g}. Mend it, or leave it blank"
            )
    return numbers


def _times(chunk: pd.DataFrame, columns: ColumnRoles, notation: Notation, options: ProfileOptions) -> Floats:
    name, *clock = columns.time
    texts = (chunk[name] + " " + chunk[clock[0]] if clock else chunk[name]).tolist()
    with _placed(texts, name, chunk.index):
        if columns.has_dates:
            return read_dates(texts, options.date_order)
        numbers = _figures(chunk, MeasuredColumn(name, "", 0), notation)
        if np.isnan(numbers).any():
            raise BadCellError(int(np.isnan(numbers).argmax()), NO_TIME)
    return numbers


class _LabelColumn:
    """A column of text, as a code for each row. `Chat` and `chat` are one label, spelt as it first was."""

    def __init__(self) -> None:
        self._codes: list[np.ndarray] = []
        self._labels: dict[str, tuple[int, str]] = {}

    def add(self, texts: "pd.Series[str]") -> bool:
        """Adds rows, and says whether the labels are still few enough to keep."""
        places, distinct = pd.factorize(texts)
        keys = {text: unicodedata.normalize("NFKC", text.strip()).casefold() for text in distinct}
        codes = [
            self._labels.setdefault(key, (len(self._labels), text.strip()))[0] for text, key in keys.items()
        ]
        self._codes.append(np.array(codes, np.int16)[places])
        return len(self._labels) <= _MOST_SERIES

    def values(self) -> "pd.Categorical[str]":
        return pd.Categorical.from_codes(
            np.concatenate(self._codes), pd.Index([text for _, text in self._labels.values()])
        )
