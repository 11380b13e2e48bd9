"""Periods as people write them: `Q1 2027`, `FY27 Q1`, `Jan-27`, or a date."""

import re
from contextlib import suppress
from datetime import date, datetime, timedelta
from functools import lru_cache
from typing import NamedTuple

from fleetplan.schema.periods import Calendar
from fleetplan.v1 import Horizon

PERIOD_WORDS = ("period", "quarter", "month", "year", "date", "week", "day")
LENGTHS = {1: "month", 3: "quarter", 12: "year"}
_YEAR = r"(?P<kind>fy|cy)? ?(?P<year>\d{4}|\d\d)"
_LABELS = (
    rf"{_YEAR} ?q(?P<quarter>[1-4])",
    rf"q(?P<quarter>[1-4]) ?{_YEAR}",
    rf"(?P<quarter>[1-4])q ?{_YEAR}",
    rf"(?=fy|cy|\d{{4}}){_YEAR}",
)
_MIDNIGHT = re.compile(r"[t ]0?0:00(:00(\.0+)?)?(z|\+00:00)?$")


class WrittenPeriod(NamedTuple):
    """A label and its length in months, or else each date that the text could be, the month first."""

    label: str = ""
    months: int = 0
    kind: str = ""  # `fy` or `cy`, if the text says which kind of year it is.
    days: tuple[date, ...] = ()


@lru_cache(maxsize=4096)
def _parse(text: str) -> WrittenPeriod | None:
    plain = " ".join(re.split(r"[-\s/.,'\u2019_]+", _MIDNIGHT.sub("", text[:40].lower())))
    for label in _LABELS:
        if match := re.fullmatch(label, plain, re.ASCII):
            year, quarter = int(match["year"]), match.groupdict().get("quarter")
            year += 2000 if len(match["year"]) == 2 else 0
            suffix = f"-Q{quarter}" if quarter else ""
            return WrittenPeriod(f"{year:04}{suffix}", 3 if quarter else 12, match["kind"] or "")
    parts = re.findall(r"[a-z]+|\d+", re.sub(r"^(\d{4}) ?m(?=\d)", r"\1 ", plain))
    if not re.fullmatch("[a-z0-9 ]+", plain) or re.fullmatch(r"\d{4}[.,]\d+", text):
        return None
    if len(parts) == 2 and (parts[0].isalpha() or 4 in map(len, parts)):  # A month and its year.
        month, its_year = parts[::-1] if parts[0].isdigit() and len(parts[0]) == 4 else parts
        days = _dates([month, "28", its_year])
        return WrittenPeriod(f"{days[0]:%Y-%m}", 1) if days and days[0].day == 28 else None
    days = _dates(parts) if len(parts) == 3 else ()
    return WrittenPeriod(days=days) if days else None


def _dates(parts: list[str]) -> tuple[date, ...]:
    """Each date that a day, a month and a year in any usual order can be."""
    from dateutil.parser import parse

    if len(parts[0]) != 4 or parts[0].isalpha():
        parts = [*parts[:2], f"20{parts[2]}" if len(parts[2]) == 2 else parts[2]]
    days, starts = [], [part[:3] for part in parts]
    for is_day_first in (False, len(parts[0]) < 3):
        with suppress(ValueError, OverflowError):
            day = parse("/".join(parts), default=datetime.min, dayfirst=is_day_first, ignoretz=True)
            # A word that is no month, or a day taken for a year, leaves the default in place.
            is_whole = str(day.year) in parts and (day.month > 1 or not {"1", "01", "jan"}.isdisjoint(starts))
            days += [day.date()] if is_whole and 1900 < day.year < 9999 else []
    return tuple(dict.fromkeys(days))


def is_period(text: str) -> bool:
    return _parse(text) is not None


def months_in(text: str) -> int:
    """The length of the period that text names. It is 1 for a date, and 0 for any other text."""
    written = _parse(text)
    return (written.months or 1) if written else 0


def read_period(text: str, horizon: Horizon) -> WrittenPeriod:
    """What text says of a period. Raises ValueError with a clause, as do the functions below."""
    if not (written := _parse(text)):
        raise ValueError("is not a period. Write one such as 2027-Q1, Jan 2027 or 2027")
    if written.kind == "fy" and not horizon.fiscal_year_start_month:
        raise ValueError("is fiscal, and no fiscal year is given. Set horizon.fiscal_year_start_month")
    if written.kind == "cy" and horizon.fiscal_year_start_month > 1:
        raise ValueError("is of the calendar year, and the horizon is fiscal. Write the fiscal period")
    return written


def days_of(written: WrittenPeriod, horizon: Horizon) -> tuple[date, date]:
    """The first and the last day of a month, a quarter or a year."""
    own = Calendar.of(Horizon(start=written.label, fiscal_year_start_month=horizon.fiscal_year_start_month))
    return own.first_day(0), own.first_day(1) - timedelta(1)


def start_label(text: str, horizon: Horizon, *, date_starts_quarter: bool = False) -> str:
    """The label of the horizon's start, whose spelling sets the length."""
    if not (written := read_period(text, horizon)).days:
        return written.label
    if not date_starts_quarter:
        raise ValueError("does not say how long a period is. Write 2027-Q1, 2027-01 or 2027, as text")
    return period_label(
        text, Horizon(start="2000-Q1", fiscal_year_start_month=horizon.fiscal_year_start_month)
    )


def period_label(text: str, horizon: Horizon, edge: int | None = None) -> str:
    """The label of a period, or of the one that a day or a month starts or ends.

    With an `edge` of 0 or -1, a longer period gives the first or the last of the periods in it.
    """
    written, calendar = read_period(text, horizon), Calendar.of(horizon)
    length = LENGTHS[calendar.months]
    if written.months == calendar.months:
        return written.label
    days = written.days or days_of(written, horizon)
    if written.months > calendar.months and edge is not None:
        return calendar.label(calendar.period_of(days[edge]))
    if written.months > 1:
        remedy = f"Write a {length}, as in {calendar.label(0)}"
        raise ValueError(f"is a {LENGTHS[written.months]}, and the horizon is in {length}s. {remedy}")
    periods = {calendar.period_of(day) for day in days if _starts_or_ends_period(day, calendar)}
    if len(periods) != 1:
        fault = "can be read two ways" if periods else f"neither starts nor ends a {length}"
        raise ValueError(f"{fault}. Write the {length} itself, as in {calendar.label(0)}")
    return calendar.label(periods.pop())


def nearest_label(text: str, horizon: Horizon, edge: int | None = None) -> str:
    """As `period_label`, but for any day or month. An `edge` of 0 gives the first whole period from then, and
    -1 the last whole period until then.
    """
    written, calendar = read_period(text, horizon), Calendar.of(horizon)
    if written.months >= calendar.months:
        return period_label(text, horizon, edge)
    days = written.days or [days_of(written, horizon)[edge or 0]]
    if edge is None:
        periods = {calendar.period_of(day) for day in days}
    elif edge == 0:
        periods = {calendar.period_of(day - timedelta(1)) + 1 for day in days}
    else:
        periods = {calendar.period_of(day + timedelta(1)) - 1 for day in days}
    if len(periods) > 1:
        raise ValueError("can be read two ways. Write it as in 2027-01-31, or store it as a date")
    return calendar.label(periods.pop())


def _starts_or_ends_period(day: date, calendar: Calendar) -> bool:
    before = day - timedelta(1) if day.day == 1 else day
    return calendar.period_of(before) != calendar.period_of(day + timedelta(1))
