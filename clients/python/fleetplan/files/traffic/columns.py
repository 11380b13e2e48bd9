"""Finds a table's header, and which of its columns hold what."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from statistics import mode

from fleetplan.files.reading import FileError
from fleetplan.files.traffic import names
from fleetplan.files.traffic.numbers import is_blank, is_number
from fleetplan.files.traffic.options import ProfileOptions
from fleetplan.files.traffic.times import CLOCK, is_date
from fleetplan.schema.words import listing, quoted, suggest

_MOST_TITLE_ROWS = 50
_ROWS_TO_JUDGE_BY = 200


@dataclass(frozen=True)
class ColumnRoles:
    """A table's header, and the position in it of each kind of column."""

    header: list[str]
    time: list[int]  # One column, or a date and a time of day.
    demands: list[int]
    input: int | None
    output: int | None
    groups: list[int]
    other_numbers: list[int]
    other_texts: list[int]


def find_header(sample: Sequence[list[str]]) -> int:
    """The header's index in the sample. Titles above it are narrower than the table, or name no time."""
    width = mode(sum(map(bool, cells)) for cells in sample[-_ROWS_TO_JUDGE_BY:])
    candidates = []
    for index, cells in enumerate(sample[:_MOST_TITLE_ROWS]):
        unnamed = 1 if width > 2 and not cells[0] else 0  # pandas leaves its index unnamed.
        is_wide = len(cells) >= width and sum(map(bool, cells)) + unnamed >= width
        if is_wide and not any(is_number(cell) or is_date(cell) for cell in cells):
            candidates.append(index)
    if not candidates:
        raise FileError("No row names the columns. Add a first row such as `time,requests`.")
    return next((index for index in candidates if any(map(names.is_time, sample[index]))), candidates[0])


def find_columns(header: list[str], sample: Sequence[list[str]], options: ProfileOptions) -> ColumnRoles:
    filled = [
        [cells[column] for cells in sample if not is_blank(cells[column])][:_ROWS_TO_JUDGE_BY]
        for column in range(len(header))
    ]
    time = _time(header, filled, options.time_column)
    demands = [_named(header, name, "--column") for name in options.columns]
    groups = [_named(header, name, "--group-by") for name in options.group_by]
    free = [column for column in range(len(header)) if column not in (*time, *demands, *groups)]
    numeric = [column for column in free if not filled[column] or _mostly(is_number, filled[column])]

    def length(given: str | None, flag: str, fits: Callable[[str], bool]) -> int | None:
        if given:
            return _named(header, given, flag)
        return _only(header, [column for column in numeric if fits(header[column])], flag)

    input = length(options.input_column, "--input-column", names.is_input)
    output = length(options.output_column, "--output-column", names.is_output)
    rest = [column for column in free if column not in (input, output)]
    if not demands and options.kind != "log":
        demands = [column for column in rest if names.is_demand(header[column])]
    rest = [column for column in rest if column not in demands and header[column] and filled[column]]
    return ColumnRoles(
        header,
        time,
        list(dict.fromkeys(demands)),
        input,
        output,
        groups,
        other_numbers=[column for column in rest if column in numeric],
        other_texts=[column for column in rest if column not in numeric],
    )


def quoted_names(header: list[str], columns: Sequence[int], joiner: str = "and") -> str:
    return listing([quoted(header[column]) for column in columns], joiner=joiner)


def _time(header: list[str], filled: list[list[str]], given: str | None) -> list[int]:
    columns = range(len(header))
    dates = [column for column in columns if _mostly(is_date, filled[column])]
    stamps = [
        column for column in columns if names.is_time(header[column]) and _mostly(is_number, filled[column])
    ]
    flag = "--time-column"
    column = _named(header, given, flag) if given else _only(header, dates or stamps, flag)
    if column is None:
        raise FileError(
            "No column holds times, such as 2027-01-31 14:30. Name one with --time-column: "
            f"{quoted_names(header, columns, 'or')}."
        )
    if column in dates and not any(CLOCK.search(cell.strip()) for cell in filled[column]):
        clocks = [each for each in columns if _mostly(lambda cell: bool(CLOCK.match(cell)), filled[each])]
        return [column, *clocks[:1]]
    return [column]


def _mostly(test: Callable[[str], bool], cells: list[str]) -> bool:
    """Whether over half of the cells pass a test. The reader refuses the others by their rows."""
    return 2 * sum(map(test, cells)) > len(cells)


def _named(header: list[str], name: str, flag: str) -> int:
    columns = [column for column, each in enumerate(header) if each.lower() == name.strip().lower()]
    if not columns:
        hint = suggest(name, [each for each in header if each.isprintable()])
        raise FileError(f"{flag}: No column is named {quoted(name)}. {hint}")
    if len(columns) > 1:
        raise FileError(f"{flag}: Several columns are named {quoted(name)}. Rename all but one.")
    return columns[0]


def _only(header: list[str], columns: list[int], flag: str) -> int | None:
    if len(columns) > 1:
        raise FileError(f"Say which column to use with {flag}: {quoted_names(header, columns, 'or')}.")
    return columns[0] if columns else None
