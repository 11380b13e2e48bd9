"""The series in a CSV file, which is a request log or a history."""

from collections.abc import Iterator
from os import PathLike

import numpy as np

from fleetplan.files.reading import FileError
from fleetplan.files.traffic import names
from fleetplan.files.traffic.clock import Floats
from fleetplan.files.traffic.columns import quoted_names
from fleetplan.files.traffic.csv_table import MOST_SERIES, CsvTable, read_table
from fleetplan.files.traffic.history import KINDS, TimeGrid, history_of, mean_length
from fleetplan.files.traffic.options import ProfileOptions
from fleetplan.files.traffic.request_log import from_log
from fleetplan.files.traffic.series import MeanLength, RateSeries, even_step
from fleetplan.schema.words import count, number, quoted

_LEAST_HISTORY_STEP = 10  # Seconds. Rows with lengths that come faster than this are requests.

Rows = np.ndarray | slice


def read_csv_series(path: str | PathLike[str], options: ProfileOptions) -> list[RateSeries]:
    table = read_table(path, options)
    if table.columns.demands or options.is_history:
        return list(_histories(table, options))
    return list(_logs(table, options))


def _groups(table: CsvTable, places: list[int]) -> list[tuple[str, Rows]]:
    """The name and the rows of each combination of labels in these columns."""
    if not places:
        return [("", slice(None))]
    keys = np.zeros((), np.intp)
    for place in places:
        found, keys = np.unique(keys * MOST_SERIES + table.labels[place].codes, return_inverse=True)
        if len(found) > MOST_SERIES:
            raise FileError(f"--group-by gives over {MOST_SERIES:,} series. Use fewer columns.")
    members = np.split(np.argsort(keys, kind="stable"), np.bincount(keys).cumsum()[:-1])
    texts = [(table.labels[place].texts, table.labels[place].codes) for place in places]
    return [("-".join(text[codes[rows[0]]] or "blank" for text, codes in texts), rows) for rows in members]


def _length_columns(table: CsvTable) -> dict[str, int]:
    places = {"input_tokens": table.columns.input, "output_tokens": table.columns.output}
    return {field: place for field, place in places.items() if place is not None}


def _logs(table: CsvTable, options: ProfileOptions) -> Iterator[RateSeries]:
    header, groups = table.columns.header, _groups(table, table.columns.groups)
    timed = [np.sort(table.times.instants(rows)) for _, rows in groups]
    span = min(each[0] for each in timed), max(each[-1] for each in timed)
    if options.kind is None:
        _refuse_if_even(table, max(timed, key=len))
    for (name, rows), instants in zip(groups, timed, strict=True):
        series = from_log(instants, span, table.clock, options)
        series.name, series.basis = name, f"a log of {count(len(instants), 'request')}"
        for field, place in _length_columns(table).items():
            lengths = table.numbers[place][rows]
            if len(given := lengths[~np.isnan(lengths)]):
                middle, high = map(number, np.percentile(given, [50, 90]).round())
                basis = f"mean of {quoted(header[place])}; median {middle}, 90th percentile {high}"
                blanks = f"; {len(lengths) - len(given):,} blank" if len(given) < len(lengths) else ""
                series.lengths[field] = MeanLength(float(given.mean()), basis + blanks)
        series.warnings += [
            f"It mixes {len(labels.texts)} values of {quoted(header[place])}. --group-by parts them."
            for place, labels in table.labels.items()
            if not table.columns.groups and len(labels.texts) > 1
        ]
        yield series


def _refuse_if_even(table: CsvTable, instants: Floats) -> None:
    """Refuses a supposed log whose times are even. It is likelier a history with unfamiliar headings."""
    columns = table.columns
    distinct, repeats = np.unique(instants[:10_000], return_counts=True)
    if not (step := even_step(distinct)):
        return
    # Any log is even to the second, but its rows do not then come at a steady rate.
    steady = (repeats == np.median(repeats)).mean() >= 0.9 and np.median(np.diff(distinct)) < 1.5 * step
    slow = step >= _LEAST_HISTORY_STEP
    if (steady and slow) if _length_columns(table) else (columns.other_numbers and (steady or slow)):
        choice = quoted_names(columns.header, columns.other_numbers, "or")
        which = f", and pick from {choice} with --column" if len(columns.other_numbers) > 1 else ""
        raise FileError(
            "The times are evenly spaced, but no column is named as requests or a rate. Say what the values "
            f"are with {KINDS}{which}. If each row is one request, give --kind log."
        )


def _histories(table: CsvTable, options: ProfileOptions) -> Iterator[RateSeries]:
    header, lengths = table.columns.header, _length_columns(table)
    demands = [place for place in table.numbers if place not in lengths.values()]
    if not demands and table.columns.output is not None and not table.columns.other_numbers:
        demands, lengths = [table.columns.output], {}
    if not demands:
        choices = quoted_names(header, table.columns.other_numbers, "or") or "none holds numbers"
        raise FileError(f"Say which columns hold demand with --column: {choices}.")
    for group, rows in _groups(table, table.columns.groups or _distinguishing_column(table)):
        instants, values, copies = _distinct_rows(table, rows)
        grid = TimeGrid(instants, table.clock)
        for place in demands:
            name = header[place]
            series, kind = history_of(grid, name, values[place], options)
            own = names.without_unit(name) if len(demands) > 1 or not group else ""
            series.name = "-".join(filter(None, (group, own or (name if len(demands) > 1 else ""))))
            if copies:
                series.warnings.append(f"{count(copies, 'row')} repeated another exactly, and counted once.")
            if lengths and (len(demands) > 1 or series.unit != "requests"):
                series.warnings.append("Lengths need one column of requests. Pick it with --column.")
            else:
                for field, column in lengths.items():
                    length = mean_length(grid, header[column], values[column], values[place], kind, options)
                    if length:
                        series.lengths[field] = length
            yield series


def _distinguishing_column(table: CsvTable) -> list[int]:
    """The column of text that tells apart rows of the same time, if that is needed and one does."""
    instants = table.times.instants(slice(None))
    places = np.unique(instants, return_inverse=True)[1]
    distinct = {
        place: len(np.unique(places * MOST_SERIES + labels.codes)) for place, labels in table.labels.items()
    }
    distinguishing = [place for place, rows in distinct.items() if rows > places.max() + 1]
    if distinguishing:
        return [max(distinguishing, key=distinct.__getitem__)]
    # Services that were recorded one after the other share no time.
    services = [place for place in table.labels if names.names_a_service(table.columns.header[place])]
    return [place for place in services if len(table.labels[place].texts) > 1][:1]


def _distinct_rows(table: CsvTable, rows: Rows) -> tuple[Floats, dict[int, Floats], int]:
    """The sorted distinct times, each column's values at them, and the number of repeated rows."""
    instants = table.times.instants(rows)
    distinct, first, place_of = np.unique(instants, return_index=True, return_inverse=True)
    values = {place: numbers[rows][first] for place, numbers in table.numbers.items()}
    for place, kept in values.items():
        differ = ~np.isclose(kept[place_of], table.numbers[place][rows], rtol=0, atol=0, equal_nan=True)
        if differ.any():
            raise FileError(
                f"Rows for {table.clock.show(instants[differ][0])} differ. Give --group-by for each column "
                "that tells them apart, --time-zone if the clocks went back then, or --kind log if each row "
                "is one request."
            )
    return distinct, values, len(instants) - len(distinct)
