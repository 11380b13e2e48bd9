"""Reads a column of times: dates with a time of day, Unix times, or time since a start."""

import re
from contextlib import suppress
from datetime import UTC, date, datetime
from functools import lru_cache

import numpy as np
import pandas as pd

from fleetplan.files.reading import FileError, Place
from fleetplan.files.tables.cells import BadCellError
from fleetplan.files.tables.periods import days_of, read_period
from fleetplan.files.tables.units import read_unit
from fleetplan.files.traffic import names
from fleetplan.files.traffic.clock import EPOCH, Floats, PlanClock, fixed_offset, zones_of
from fleetplan.files.traffic.options import DAY, HOUR, MINUTE, ProfileOptions
from fleetplan.schema.words import quoted
from fleetplan.v1 import Horizon

CLOCK = re.compile(
    r"(?<![\d+])([01]?\d|2[0-4]):([0-5]\d)(?::([0-6]\d(?:[.,]\d+)?))?\s*(?:([ap])\.?m\.?)?"
    r"\s*(z|utc|gmt|(?:utc|gmt)?[+-]\d\d?:?(?:\d\d)?)?(?: utc)?]?$",
    re.IGNORECASE,
)
NO_TIME = "is not a time. Write it as the others are, or as in 2027-01-31 14:30, or remove the row"
_SECONDS = {"ns": 1e-9, "us": 1e-6, "ms": 1e-3, "s": 1, "min": MINUTE, "h": HOUR, "d": DAY, "excel": DAY}
_UNIX_TIMES = (5e8, 4.2e9)  # 1985 to 2103, which is less than the factor between two units.
_EXCEL_EPOCH = -25_569 * DAY
_EPOCH_UTC = EPOCH.replace(tzinfo=UTC)
_STRAY = 180 * DAY


def is_date(text: str) -> bool:
    return not np.isnan(_moment(text, None)[:2]).all()


def read_dates(texts: list[str], order: str | None) -> Floats:
    """For each text, its seconds with the month first and the day first, and 1 if it has a zone."""
    with suppress(ValueError):
        moments = list(map(datetime.fromisoformat, texts))
        seconds = [(each - (_EPOCH_UTC if each.tzinfo else EPOCH)).total_seconds() for each in moments]
        return np.column_stack([seconds, seconds, [each.tzinfo is not None for each in moments]])
    readings = np.array([_moment(text, order) for text in texts])
    if (unread := np.isnan(readings[:, :2]).all(axis=1)).any():
        raise BadCellError(int(unread.argmax()), NO_TIME + (", or check --date-order" if order else ""))
    return readings


def _moment(text: str, order: str | None) -> tuple[float, float, bool]:
    if not (clock := CLOCK.search(text.strip())):
        return *_days(text.strip(), order), False
    hour = int(clock[1]) % 12 + (12 if clock[4] in "pP" else 0) if clock[4] else int(clock[1])
    seconds = hour * HOUR + int(clock[2]) * MINUTE + float((clock[3] or "0").replace(",", "."))
    seconds -= fixed_offset(clock[5]) if clock[5] else 0
    month_first, day_first = _days(clock.string[: clock.start()].strip(" T,:[\xa0"), order)
    return month_first + seconds, day_first + seconds, bool(clock[5])


@lru_cache(4096)
def _days(text: str, order: str | None) -> tuple[float, float]:
    """A date's seconds with the month first and with the day first, or NaN where it cannot be read so."""
    text = re.sub(r"^(mon|tue|wed|thu|fri|sat|sun)[a-z]*,? ", "", text, flags=re.IGNORECASE)
    text = re.sub(r"^((?:19|20)\d\d)(\d\d)(\d\d)$", r"\1-\2-\3", text)
    text = f"20{text}" if order == "ymd" and re.match(r"\d\d\W\d", text) else text
    days: tuple[date, ...] = ()
    with suppress(ValueError):
        written = read_period(text, Horizon())
        days = written.days or (days_of(written, Horizon())[:1] if not text.isdigit() else ())
    readings = {"mdy": days, "dmy": days}
    if lead := re.fullmatch(r"(\d\d?)(\W)\d\d?\W\d+", text):
        readings = {"mdy": tuple(day for day in days if day.month == int(lead[1]))}
        readings["dmy"] = tuple(day for day in days if day.day == int(lead[1]))
        order = order or ("dmy" if lead[2] == "." else None)  # Dates with full stops are always day first.
    first, second = (readings.get(order or usual, days) for usual in ("mdy", "dmy"))
    return _seconds(first), _seconds(second)


def _seconds(days: tuple[date, ...]) -> float:
    return (days[0] - EPOCH.date()).days * DAY if days else np.nan


def settled_times(
    readings: Floats, rows: Floats, name: str, options: ProfileOptions
) -> tuple[pd.DataFrame, PlanClock]:
    """A whole column's seconds as its `wall` clock shows them, whether each is `zoned`, and their clock."""
    if readings.ndim == 1:
        wall, zoned, dated = _scaled(readings, name, options)
    else:
        wall = _in_one_order(readings, rows)
        zoned = bool(readings[:, 2].any())
        dated = True
    _refuse_strays(wall, rows, name)
    times = pd.DataFrame({"wall": wall, "zoned": zoned if readings.ndim == 1 else readings[:, 2] > 0})
    zone = zones_of(options)[0]
    if not dated:
        basis = "taking time 0 for midnight (--start says when it was)"
    elif zoned or options.file_time_zone:
        basis = f"in {zone} (--time-zone)"
    elif options.time_zone:
        basis = f"taking the file's times to be in {zone} (if not, give --file-time-zone)"
    else:
        basis = "on the file's own clock (--file-time-zone and --time-zone convert it)"
    return times, PlanClock(zone, basis, dated)


def _scaled(numbers: Floats, name: str, options: ProfileOptions) -> tuple[Floats, bool, bool]:
    """Numbers as seconds, and whether those have a zone and a date."""
    middle = float(np.median(numbers))
    unix = [
        _SECONDS[unit]
        for unit in ("s", "ms", "us", "ns")
        if _UNIX_TIMES[0] < middle * _SECONDS[unit] < _UNIX_TIMES[1]
    ]
    if not (sizes := [_SECONDS[options.time_unit]] if options.time_unit else unix or named_times(name)):
        raise FileError(
            f"Column {quoted(name)} holds numbers that are not Unix times. Say what they count "
            "with --time-unit s, ms, min, h, d or excel."
        )
    seconds = numbers * sizes[0]
    if options.time_unit == "excel":
        return (seconds + _EXCEL_EPOCH).round(3), False, True
    if middle * sizes[0] > _UNIX_TIMES[0]:
        return seconds, True, True
    if options.start:
        return seconds + _start(options), True, True
    if options.time_zone or options.file_time_zone:
        raise FileError("The times have no date, so a time zone needs --start: when time 0 was.")
    return seconds, False, False


def named_times(name: str) -> list[float]:
    """The seconds in each unit of time that a heading names, as `elapsed_ms` does."""
    words = re.sub(r"\btimes?\b", "", names.words(name))  # That word is no unit.
    return [float(word.size) for word in read_unit(words).counts if word.kind == "time"]


def _in_one_order(readings: Floats, rows: Floats) -> Floats:
    month_first, day_first = readings[:, 0], readings[:, 1]
    whole = [each for each in (month_first, day_first) if not np.isnan(each).any()]
    if not whole:
        odd = max(np.isnan(month_first).argmax(), np.isnan(day_first).argmax())
        fault = "This date is not in the order of the others. Mend it, or check --date-order."
        raise FileError(fault, Place(row=int(rows[odd])))
    if (differ := whole[0] != whole[-1]).any():
        fault = "This date can be read two ways. Give --date-order dmy or mdy."
        raise FileError(fault, Place(row=int(rows[differ.argmax()])))
    return whole[0]


def _refuse_strays(wall: Floats, rows: Floats, name: str) -> None:
    """Refuses a few times that lie far from the rest, as a mistyped year does."""
    times = np.unique(wall)
    if len(gaps := np.diff(times)) > 1 and gaps.max() > max(
        _STRAY, 20 * np.quantile(gaps, 0.5, method="lower")
    ):
        later = wall > times[gaps.argmax()]
        strays = np.flatnonzero(later if later.mean() < 0.5 else ~later)
        if len(strays) <= max(2, len(wall) / 100) or gaps.max() > 10 * _STRAY:
            day = np.datetime64(int(wall[strays[0]] // DAY), "D")
            fault = f"The time on {day} lies {gaps.max() / DAY:,.0f} days from the others."
            raise FileError(f"{fault} Mend or remove the stray row.", Place(row=int(rows[strays[0]])))
    if times[0] < -DAY or times[-1] > 2 * _UNIX_TIMES[1]:
        remedy = "Remove those rows, or check --time-unit."
        raise FileError(f"Column {quoted(name)} has times before 1970 or after 2200. {remedy}")


def _start(options: ProfileOptions) -> float:
    try:
        moment = datetime.fromisoformat(options.start or "")
        return moment.replace(tzinfo=moment.tzinfo or zones_of(options)[1]).timestamp()
    except (ValueError, OverflowError):
        raise FileError("--start is not a time. Give one as in 2027-01-31T14:30.") from None
