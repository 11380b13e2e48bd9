"""Finds a table's header, and which of its columns hold what."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from statistics import mode

from fleetplan.files.traffic import names
from fleetplan.files.traffic.numbers import is_blank, is_number
from fleetplan.files.traffic.options import ProfileOptions, TrafficError
from fleetplan.files.traffic.times import CLOCK, is_date
from fleetplan.schema.words import listing, quoted, suggest

_MOST_TITLE_ROWS = 50
_ROWS_TO_JUDGE_BY = 200


@dataclass(frozen=True)
class Columns:
    """Positions in the header."""

    header: list[str]
    time: list[int]  # One column, or a date and a time of day.
    demands: list[int]
    input: int | None
    output: int | None
    groups: list[int]
    other_numbers: list[int]
    other_texts: list[int]


def find_header(sample: Sequence[list[str]]) -> int:
    """Its place in the sample. Titles and notes above it are narrower than the table, or name no time."""
    width = mode(sum(map(bool, cells)) for cells in sample[-_ROWS_TO_JUDGE_BY:])
    wordy = [
        place
        for place, cells in enumerate(sample[:_MOST_TITLE_ROWS])
        if len(cells) >= width
        and sum(map(bool, cells)) >= width - (width > 2 and not cells[0])  # pandas leaves its index unnamed.
        and not any(is_number(cell) or is_date(cell) for cell in cells)
    ]
    if not wordy:
        raise TrafficError("No row names the columns. Add a first row such as `time,requests`.")
    return next((place for place in wordy if any(map(names.is_time, sample[place]))), wordy[0])


def find_columns(header: list[str], sample: Sequence[list[str]], options: ProfileOptions) -> Columns:
    filled = [
        [cells[place] for cells in sample if not is_blank(cells[place])][:_ROWS_TO_JUDGE_BY]
        for place in range(len(header))
    ]
    time = _time(header, filled, options.time_column)
    demands = [_named(header, name, "--column") for name in options.columns]
    groups = [_named(header, name, "--group-by") for name in options.group_by]
    free = [place for place in range(len(header)) if place not in (*time, *demands, *groups)]
    numeric = [place for place in free if not filled[place] or _mostly(is_number, filled[place])]

    def length(given: str | None, flag: str, fits: Callable[[str], bool]) -> int | None:
        if given:
            return _named(header, given, flag)
        return _only(header, [place for place in numeric if fits(header[place])], flag)

    input = length(options.input_column, "--input-column", names.is_input)
    output = length(options.output_column, "--output-column", names.is_output)
    rest = [place for place in free if place not in (input, output)]
    if not demands and options.kind != "log":
        demands = [place for place in rest if names.is_demand(header[place])]
    rest = [place for place in rest if place not in demands and header[place] and filled[place]]
    return Columns(
        header,
        time,
        list(dict.fromkeys(demands)),
        input,
        output,
        groups,
        other_numbers=[place for place in rest if place in numeric],
        other_texts=[place for place in rest if place not in numeric],
    )


def quoted_names(header: list[str], places: Sequence[int], joiner: str = "and") -> str:
    return listing([quoted(header[place]) for place in places], joiner=joiner)


def _time(header: list[str], filled: list[list[str]], given: str | None) -> list[int]:
    places = range(len(header))
    dates = [place for place in places if _mostly(is_date, filled[place])]
    stamps = [place for place in places if names.is_time(header[place]) and _mostly(is_number, filled[place])]
    place = (
        _named(header, given, "--time-column") if given else _only(header, dates or stamps, "--time-column")
    )
    if place is None:
        raise TrafficError(
            "No column holds times, such as 2027-01-31 14:30. Name one with --time-column: "
            f"{quoted_names(header, places, 'or')}."
        )
    if place in dates and not any(CLOCK.search(cell.strip()) for cell in filled[place]):
        clocks = [each for each in places if _mostly(lambda cell: bool(CLOCK.match(cell)), filled[each])]
        return [place, *clocks[:1]]
    return [place]


def _mostly(test: Callable[[str], bool], cells: list[str]) -> bool:
    """A stray cell is left for the reader to refuse by its row."""
    return 2 * sum(map(test, cells)) > len(cells)


def _named(header: list[str], name: str, flag: str) -> int:
    places = [place for place, each in enumerate(header) if each.lower() == name.strip().lower()]
    if not places:
        raise TrafficError(f"{flag}: No column is named {quoted(name)}. {_suggestion(name, header)}")
    if len(places) > 1:
        raise TrafficError(f"{flag}: Several columns are named {quoted(name)}. Rename all but one.")
    return places[0]


def _suggestion(name: str, header: list[str]) -> str:
    return suggest(name, [each for each in header if each.isprintable()])


def _only(header: list[str], places: list[int], flag: str) -> int | None:
    if len(places) > 1:
        raise TrafficError(f"Say which column to use with {flag}: {quoted_names(header, places, 'or')}.")
    return places[0] if places else None
