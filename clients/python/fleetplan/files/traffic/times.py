"""Reads a column of times: ISO 8601, other dates, Unix times, or time since a start."""

import re
from array import array
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime
from functools import lru_cache

import numpy as np

from fleetplan.files.reading import FileError, Place
from fleetplan.files.tables.numbers import Notation
from fleetplan.files.traffic.clock import EPOCH, Floats, PlanClock, fixed_offset, offsets_at, zones_of
from fleetplan.files.traffic.names import time_unit_in
from fleetplan.files.traffic.numbers import is_number, read_numbers
from fleetplan.files.traffic.options import DAY, HOUR, MINUTE, ProfileOptions
from fleetplan.schema.words import quoted

CLOCK = re.compile(
    r"(?<![\d+])([01]?\d|2[0-4]):([0-5]\d)(?::([0-6]\d(?:[.,]\d+)?))?\s*(?:([ap])\.?m\.?)?"
    r"\s*(z|utc|gmt|(?:utc|gmt)?[+-]\d\d?:?(?:\d\d)?)?(?: utc)?]?$",
    re.IGNORECASE,
)
_NAMED = ("%d %b %Y", "%d %B %Y", "%b %d %Y", "%B %d %Y", "%d %b %y", "%a %d %b %Y", "%b %Y", "%B %Y")
_PLAIN = ("%Y %m %d", "%Y %m", "%Y%m%d", *_NAMED)
_FORMATS = {
    "dmy": (*_PLAIN, "%d %m %Y", "%d %m %y"),
    "mdy": (*_PLAIN, "%m %d %Y", "%m %d %y"),
    "ymd": (*_PLAIN, "%y %m %d"),
}
_COMPACT_DATE = re.compile(r"(19|20)\d\d(0[1-9]|1[0-2])[0-3]\d")
_SECONDS = {"ns": 1e-9, "us": 1e-6, "ms": 1e-3, "s": 1, "min": MINUTE, "h": HOUR, "d": DAY, "excel": DAY}
_UNIX_TIMES = (5e8, 4.2e9)  # 1985 to 2103, which is less than the factor between two units.
_EXCEL_EPOCH = -25_569 * DAY
_EPOCH_UTC = EPOCH.replace(tzinfo=UTC)


def is_date(cell: str) -> bool:
    day = _split(cell)[0]
    return not is_number(cell) and any(_day(day, order) is not None for order in _FORMATS)


class TimeColumn:
    """A column of times, read in chunks. Which part of a date is the day is settled when all are in."""

    def __init__(self, name: str, first: str, notation: Notation, options: ProfileOptions) -> None:
        self._name, self._notation, self._options = name, notation, options
        compact = _COMPACT_DATE.fullmatch(first) and not (options.time_unit or time_unit_in(name))
        self._numeric = is_number(first) and not compact
        self._seconds, self._zoned, self._day_codes = array("d"), array("b"), array("i")
        self._days: dict[str, tuple[int, int]] = {"1970-01-01": (0, 0)}  # Each date's code and first row.

    def add(self, cells: Sequence[str], rows: Sequence[int]) -> None:
        if self._numeric:
            numbers = read_numbers(cells, rows, self._name, self._notation)
            if len(blank := np.flatnonzero(np.isnan(numbers))):
                raise self._unreadable(cells[blank[0]], rows[blank[0]])
            self._seconds.frombytes(numbers.tobytes())
            return
        try:
            moments = list(map(datetime.fromisoformat, cells))
        except ValueError:
            self._add_slowly(cells, rows)
        else:
            self._seconds.extend([(m - (_EPOCH_UTC if m.tzinfo else EPOCH)).total_seconds() for m in moments])
            self._zoned.extend([moment.tzinfo is not None for moment in moments])
            self._day_codes.extend([0] * len(moments))

    def _add_slowly(self, cells: Sequence[str], rows: Sequence[int]) -> None:
        for cell, row in zip(cells, rows, strict=True):
            day, clock = _split(cell)
            if day not in self._days:
                if all(_day(day, order) is None for order in _FORMATS):
                    raise self._unreadable(cell, row)
                self._days[day] = len(self._days), row
            seconds = 0.0
            if clock:
                hour = int(clock[1])
                if clock[4]:
                    hour = hour % 12 + (12 if clock[4] in "pP" else 0)
                seconds = hour * HOUR + int(clock[2]) * MINUTE + float((clock[3] or "0").replace(",", "."))
            zone = clock[5] if clock else None
            self._seconds.append(seconds - (fixed_offset(zone) if zone else 0))
            self._zoned.append(bool(zone))
            self._day_codes.append(self._days[day][0])

    def _unreadable(self, cell: str, row: int) -> FileError:
        fault = f"{quoted(cell)} in column {quoted(self._name)} is not a time."
        remedy = "Write it as the others are, or as in 2027-01-31 14:30, or remove the row."
        return FileError(f"{fault} {remedy}", Place(row=row))

    def finish(self) -> PlanClock:
        """Settles what the times mean, and gives their clock. Call it once, before `instants`."""
        options, self._wall = self._options, np.frombuffer(self._seconds)
        if self._numeric:
            dated = self._scale_numbers()
        else:
            dated, self._has_zone = True, np.frombuffer(self._zoned, bool)
            self._wall += self._settle_days()[np.frombuffer(self._day_codes, np.intc)]
        if not 0 <= self._wall.min() + DAY <= self._wall.max() + DAY < 2 * _UNIX_TIMES[1]:
            raise FileError(
                f"Column {quoted(self._name)} has times before 1970 or after 2200. Remove those rows, or "
                "check --time-unit."
            )
        if not dated:
            return PlanClock(UTC, "taking time 0 for midnight (--start says when it was)", dated=False)
        zone = zones_of(options)[0]
        if self._has_zone.any() or options.file_time_zone:
            return PlanClock(zone, f"in {zone} (--time-zone)")
        if options.time_zone:
            return PlanClock(zone, f"taking the file's times to be in {zone} (if not, give --file-time-zone)")
        return PlanClock(zone, "on the file's own clock (--file-time-zone and --time-zone convert it)")

    def instants(self, rows: np.ndarray | slice) -> Floats:
        """The Unix times of one series."""
        wall, zoned = self._wall[rows], self._has_zone[rows]
        _, zone = zones_of(self._options)
        return wall if zone is UTC or zoned.all() else np.where(zoned, wall, wall - offsets_at(wall, zone))

    def _scale_numbers(self) -> bool:
        """Turns the numbers into seconds, and says whether they have dates."""
        options, middle = self._options, float(np.median(self._wall))
        unix = (u for u in ("s", "ms", "us", "ns") if _UNIX_TIMES[0] < middle * _SECONDS[u] < _UNIX_TIMES[1])
        evident = next(unix, None) or time_unit_in(self._name)
        unit = options.time_unit or evident
        if unit is None:
            raise FileError(
                f"Column {quoted(self._name)} holds numbers that are not Unix times. Say what they count "
                "with --time-unit s, ms, min, h, d or excel."
            )
        self._wall *= _SECONDS[unit]
        zoned = dated = unit != "excel" and middle * _SECONDS[unit] > _UNIX_TIMES[0]
        if unit == "excel":
            self._wall, dated = (self._wall + _EXCEL_EPOCH).round(3), True
        elif options.start and not dated:
            self._wall += _start(options)
            zoned = dated = True
        elif not dated and (options.time_zone or options.file_time_zone):
            raise FileError("The times have no date, so a time zone needs --start: when time 0 was.")
        self._has_zone = np.full(len(self._wall), zoned)
        return dated

    def _settle_days(self) -> Floats:
        dates, stated = list(self._days), self._options.date_order
        usual = ["dmy"] if "." in dates[-1] else ["dmy", "mdy"]  # Dates with full stops are always day first.
        orders = [stated] if stated else usual
        readings = [[_day(date, order) for date in dates] for order in orders]
        whole = [days for days in readings if None not in days]
        if not whole:
            odd = dates[max(days.index(None) for days in readings)]
            fault = "is not in the order of the others. Mend it, or check --date-order"
            raise self._bad_date(odd, fault)
        if whole[0] != whole[-1]:
            odd = next(date for date, one, other in zip(dates, *whole, strict=True) if one != other)
            raise self._bad_date(odd, "can be read two ways. Give --date-order dmy or mdy")
        return np.array(whole[0], float)

    def _bad_date(self, date: str, fault: str) -> FileError:
        return FileError(f"The date {quoted(date)} {fault}.", Place(row=self._days[date][1]))


def _split(cell: str) -> tuple[str, re.Match[str] | None]:
    cell = cell.strip()
    # In 31/Jan/2027:14:30:00, as web servers write it, the year is not an hour.
    clock = CLOCK.search(cell)
    return (cell[: clock.start()] if clock else cell).strip(" T,:[\xa0"), clock


@lru_cache(4096)
def _day(date: str, order: str) -> float | None:
    spaced = re.sub(r"[-/.,\s]+", " ", date[:40]).strip()
    for layout in _FORMATS[order]:
        with suppress(ValueError):
            return (datetime.strptime(spaced, layout) - EPOCH).total_seconds()
    return None


def _start(options: ProfileOptions) -> float:
    try:
        moment = datetime.fromisoformat(options.start or "")
        return moment.replace(tzinfo=moment.tzinfo or zones_of(options)[1]).timestamp()
    except (ValueError, OverflowError):
        raise FileError("--start is not a time. Give one as in 2027-01-31T14:30.") from None
