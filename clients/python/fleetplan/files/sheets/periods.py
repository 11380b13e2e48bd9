"""Periods as people write them: `Q1 2027`, `FY27 Q1`, `Jan-27`, or a date."""

import re
from contextlib import suppress
from datetime import date, timedelta
from functools import lru_cache
from typing import NamedTuple

from fleetplan.schema.periods import Calendar

_MONTHS = "january february march april may june july august september october november december".split()  # noqa: SIM905
_GAP = r"[-\s/.,'\u2019_]*"
_YEAR = r"(?P<kind>fy|cy)?[\s']*(?P<year>\d{4}|\d\d)"
_SPELLINGS = [
    re.compile(spelling, re.ASCII)
    for spelling in (
        rf"{_YEAR}{_GAP}q(?P<quarter>[1-4])",
        rf"q(?P<quarter>[1-4]){_GAP}{_YEAR}",
        rf"(?P<quarter>[1-4])q{_GAP}{_YEAR}",
        rf"(?P<month>[a-z]{{3,9}}){_GAP}(?P<year>\d{{4}}|\d\d)",
        rf"(?P<year>\d{{4}}){_GAP}(?P<month>[a-z]{{3,9}})",
        r"(?P<year>\d{4})(-|/|-?m)(?P<month>\d\d?)",
        r"(?P<month>\d\d?)[-/.](?P<year>\d{4})",
        r"(?P<kind>fy|cy)[-\s']*(?P<year>\d{4}|\d\d)",
        r"(?P<year>\d{4})",
        r"(?P<year>\d{4})[-/.](?P<month>\d\d?)[-/.](?P<day>\d\d?)",
        r"(?P<either>\d\d?)[-/.](?P<other>\d\d?)[-/.](?P<year>\d{4}|\d\d)",
        rf"(?P<day>\d\d?){_GAP}(?P<month>[a-z]{{3,9}}){_GAP}(?P<year>\d{{4}}|\d\d)",
        r"(?P<month>[a-z]{3,9})\.? (?P<day>\d\d?),? (?P<year>\d{4})",
    )
]
_MIDNIGHT = re.compile(r"[t ]0?0:00(:00(\.0+)?)?z?$")
_LENGTHS = {1: "month", 3: "quarter", 12: "year"}


class _Parsed(NamedTuple):
    """A label and its length in months, or else each date that the text could be."""

    label: str = ""
    months: int = 0
    kind: str = ""  # `fy` or `cy`, if the text says which kind of year it is.
    days: tuple[date, ...] = ()


@lru_cache(maxsize=4096)
def _parse(text: str) -> _Parsed | None:
    text = _MIDNIGHT.sub("", " ".join(text[:40].lower().split()))
    if not (match := next(filter(None, (spelling.fullmatch(text) for spelling in _SPELLINGS)), None)):
        return None
    parts = {name: part for name, part in match.groupdict().items() if part}
    year = int(parts["year"]) + (2000 if len(parts["year"]) == 2 else 0)
    kind = parts.get("kind", "")
    if "quarter" in parts:
        return _Parsed(f"{year:04}-Q{parts['quarter']}", 3, kind)
    if "either" in parts:
        either, other = int(parts["either"]), int(parts["other"])
        return _dates(year, {(either, other), (other, either)})
    if "month" not in parts:
        return _Parsed(f"{year:04}", 12, kind)
    named = (number for number, name in enumerate(_MONTHS, 1) if name.startswith(parts["month"]))
    month = int(parts["month"]) if parts["month"].isdigit() else next(named, 0)
    if "day" in parts:
        return _dates(year, {(month, int(parts["day"]))})
    return _Parsed(f"{year:04}-{month:02}", 1) if 1 <= month <= 12 and 0 < year < 9999 else None


def _dates(year: int, readings: set[tuple[int, int]]) -> _Parsed | None:
    days = []
    for month, day in sorted(readings):
        with suppress(ValueError):
            days.append(date(year, month, day))
    return _Parsed(days=tuple(days)) if days and year < 9999 else None


def is_period(text: str) -> bool:
    return _parse(text) is not None


def start_label(text: str, year_start_month: int | None) -> str:
    """The label of the horizon's start, whose spelling sets the length. Raises ValueError with a clause."""
    parsed = _checked(text, year_start_month)
    if parsed.days:
        raise ValueError("does not say how long a period is. Write 2027-Q1, 2027-01 or 2027, as text")
    return parsed.label


@lru_cache(maxsize=4096)
def period_label(text: str, calendar: Calendar, year_start_month: int | None) -> str:
    """The label of a period, or of the one that a day or a month starts or ends. Raises ValueError."""
    parsed = _checked(text, year_start_month)
    length = _LENGTHS[calendar.months]
    if parsed.months == calendar.months:
        return parsed.label
    if parsed.months > 1:
        raise ValueError(
            f"is a {_LENGTHS[parsed.months]}, and the horizon is in {length}s. "
            f"Write a {length}, as in {calendar.label(0)}"
        )
    days = parsed.days
    if parsed.months:
        first = date.fromisoformat(f"{parsed.label}-01")
        days = (first, (first + timedelta(31)).replace(day=1) - timedelta(1))
    labels = sorted(
        {calendar.label(calendar.period_of(day)) for day in days if _starts_or_ends_period(day, calendar)}
    )
    if len(labels) != 1:
        remedy = f"Write the {length} itself, as in {calendar.label(0)}"
        raise ValueError(f"neither starts nor ends a {length}. {remedy}")
    return labels[0]


def _starts_or_ends_period(day: date, calendar: Calendar) -> bool:
    before = day - timedelta(1) if day.day == 1 and day > date(1, 2, 1) else day
    return calendar.period_of(before) != calendar.period_of(day + timedelta(1))


def _checked(text: str, year_start_month: int | None) -> _Parsed:
    if not (parsed := _parse(text)):
        raise ValueError("is not a period. Write one such as 2027-Q1, Jan 2027 or 2027")
    if parsed.kind == "fy" and year_start_month is None:
        raise ValueError("is fiscal, and no fiscal year is given. Set horizon.fiscal_year_start_month")
    if parsed.kind == "cy" and year_start_month not in (None, 1):
        raise ValueError("is of the calendar year, and the horizon is fiscal. Write the fiscal period")
    return parsed
