"""Which columns of a table of usage hold what, by their names and their first rows."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass

import pandas as pd

from fleetplan.files.reading import FileError
from fleetplan.files.tables.columns import has_no_value
from fleetplan.files.tables.numbers import POINT
from fleetplan.files.tables.units import Unit, is_unit, read_unit
from fleetplan.files.traffic import names
from fleetplan.files.traffic.measures import MeasuredColumn, is_usage, measure_of
from fleetplan.files.traffic.options import ProfileOptions
from fleetplan.files.traffic.times import CLOCK, is_date, named_times
from fleetplan.schema.words import quoted, suggest

_ROWS_TO_JUDGE_BY = 200


@dataclass(frozen=True)
class ColumnRoles:
    """The headings of each kind of column."""

    header: list[str]
    time: list[str]  # One column, or a date and a time of day.
    has_dates: bool  # If not, its times are numbers.
    demands: list[str]
    input: str | None  # These two are set only if they were named by a flag.
    output: str | None
    groups: list[str]
    labels: list[str]  # Those of `groups` among them.
    unused: list[str]  # Of figures.
    measures: dict[str, MeasuredColumn]


def find_columns(sample: pd.DataFrame, title: str, options: ProfileOptions) -> ColumnRoles:
    header = list(sample.columns)
    filled = {
        name: [text for text in sample[name].unique() if not has_no_value(text)][:_ROWS_TO_JUDGE_BY]
        for name in header
    }
    numeric = [name for name in header if _mostly(lambda text: _unit_of(text) is not None, filled[name])]
    dates = [name for name in header if _mostly(is_date, filled[name])]
    dates = [name for name in dates if name not in numeric or not (options.time_unit or named_times(name))]
    stamps = [name for name in numeric if names.is_time(name)]
    time = _time(filled, dates or stamps, options)
    units = {name: filter(None, map(_unit_of, filled[name] if name in numeric else [])) for name in header}
    cells = {name: read_unit(next(units[name], "")) for name in header}
    measures = {name: measure_of(name, cells[name], title) for name in header}
    groups = [_named(header, name, "--group-by") for name in options.group_by]
    input, output = (
        name and _named(header, name, flag)
        for name, flag in (
            (options.input_column, "--input-column"),
            (options.output_column, "--output-column"),
        )
    )
    demands = [_named(header, name, "--column") for name in dict.fromkeys(options.columns)]
    free = [
        name
        for name in header
        if name.strip() and name not in (*time, *dates, *groups, *demands, input, output)
    ]
    figures = [
        name for name in free if name in numeric and not names.token_part(name) and not names.is_label(name)
    ]
    if not demands and options.kind != "log":
        demands = _demands(
            [measures[name] for name in free if name in numeric or names.is_demand(name)], cells
        )
        demands = demands or (figures if options.kind and len(figures) == 1 else [])
    labels = [
        name
        for name in free
        if filled[name] and name not in demands and (name not in numeric or names.is_label(name))
    ]
    unused = [name for name in figures if name not in (*demands, *stamps)]
    return ColumnRoles(
        header,
        time,
        time[0] in dates or time[0] not in numeric,
        demands,
        input,
        output,
        groups,
        groups + labels,
        unused,
        measures,
    )


def _demands(measures: list[MeasuredColumn], cells: dict[str, Unit]) -> list[str]:
    """The columns of requests. If there is none, those of each service's tokens a second."""
    rates = [
        each.name
        for each in measures
        if each.seconds and is_usage(cells[each.name]) and not names.is_other_measure(each.name)
    ]
    rates = [name for name in rates if cells[name].seconds or not names.has(name, "rate|tps|tpm")]
    requests = [each.name for each in measures if names.is_demand(each.name) or each.name in rates]
    if len(served := [name for name in requests if names.has(name, "successful")]) == 1:
        return served  # The failed ones have no tokens, and would make the others seem shorter.
    if len(parts := [name for name in requests if not names.is_sum_of_others(name)]) > 1:
        return parts
    outputs = [each.name for each in measures if each.seconds and names.token_part(each.name) == "output"]
    return requests or (outputs if len(outputs) > 1 else [])


def _time(filled: dict[str, list[str]], likely: list[str], options: ProfileOptions) -> list[str]:
    if options.time_column:
        likely = [_named(list(filled), options.time_column, "--time-column")]
    starts = ([name for name in likely if names.has(name, start)] for start in names.STARTS)
    if (column := names.only(next(filter(None, starts), likely), "--time-column")) is None:
        remedy = f"Name one with --time-column: {names.choice(filled)}."
        raise FileError(f"No column holds times, such as 2027-01-31 14:30. {remedy}")
    if _mostly(is_date, filled[column]) and not any(CLOCK.search(text.strip()) for text in filled[column]):
        clocks = [
            name for name, texts in filled.items() if _mostly(lambda text: bool(CLOCK.match(text)), texts)
        ]
        return [column, *clocks[:1]]
    return [column]


def _unit_of(text: str) -> str | None:
    """The unit that is written with a number, which may be none. It is None if the text is no quantity."""
    with suppress(ValueError):
        unit = POINT.read(text.strip())[1]
        return unit if not unit or (not text[0].isalpha() and (is_unit(unit) or " " in text)) else None
    return None


def _mostly(test: Callable[[str], bool], texts: list[str]) -> bool:
    """Whether half of the texts pass a test. The reader refuses the others by their rows."""
    return 2 * sum(map(test, texts)) >= max(len(texts), 1)


def _named(header: Iterable[str], name: str, flag: str) -> str:
    columns = [each for each in header if each.strip().lower() == name.strip().lower()]
    if not columns:
        hint = suggest(name, [each for each in header if each.isprintable()])
        raise FileError(f"{flag}: No column is named {quoted(name)}. {hint}")
    if len(columns) > 1:
        raise FileError(f"{flag}: Several columns are named {quoted(name)}. Rename all but one.")
    return columns[0]
