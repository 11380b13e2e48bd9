"""Time zones, applied to millions of times at once."""

import re
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from functools import lru_cache
from typing import Any
from zoneinfo import ZoneInfo

import numpy as np
from numpy.typing import NDArray

from fleetplan.files.reading import FileError
from fleetplan.files.traffic.options import DAY, HOUR, ProfileOptions
from fleetplan.schema.words import quoted

Floats = NDArray[np.floating[Any]]

EPOCH = datetime(1970, 1, 1)
_QUARTER_HOUR = 900  # Clocks change only on a quarter of an hour.


@dataclass(frozen=True)
class PlanClock:
    """The plan's time zone. `basis` says in words what the hours of its day rest on."""

    zone: tzinfo
    basis: str
    dated: bool = True  # False if the file only counts time from a start.

    def local(self, instants: Floats) -> Floats:
        """Unix times as the seconds that this zone's clocks show."""
        quarters, index = np.unique(instants // _QUARTER_HOUR, return_inverse=True)
        moments = (datetime.fromtimestamp(quarter * _QUARTER_HOUR, self.zone) for quarter in quarters)
        offsets: Floats = np.array([_offset_of(moment) for moment in moments])
        return instants + offsets[index]

    def show(self, instant: float) -> str:
        moment = datetime.fromtimestamp(instant, self.zone).replace(tzinfo=None)
        day = f"{moment:%Y-%m-%d}" if self.dated else f"day {(moment - EPOCH).days + 1}"
        return f"{day} {moment:%H:%M}"


def zones_of(options: ProfileOptions) -> tuple[tzinfo, tzinfo]:
    """The plan's zone, and that of times which state none."""
    plan = _zone_named(options.time_zone or "UTC", "--time-zone")
    return plan, _zone_named(options.file_time_zone, "--file-time-zone") if options.file_time_zone else plan


def _zone_named(name: str, flag: str) -> tzinfo:
    if name.upper() in ("UTC", "GMT", "Z"):
        return UTC
    if offset := re.fullmatch(r"(?:UTC|GMT)?([+-])(1[0-4]|0?\d)(?::?([0-5]\d))?", name, re.IGNORECASE):
        size = timedelta(hours=int(offset[2]), minutes=int(offset[3] or 0))
        return timezone(-size if offset[1] == "-" else size)
    try:
        return ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        remedy = "Give one as in America/New_York or +05:30."
        raise FileError(f"{flag}: {quoted(name)} is no time zone. {remedy}") from None


def _offset_of(moment: datetime) -> float:
    return (moment.utcoffset() or timedelta()).total_seconds()


@lru_cache(256)
def fixed_offset(zone: str) -> float:
    """The seconds ahead of UTC of a zone that is written after a time, such as `Z` or `+05:30`."""
    return _offset_of(EPOCH.replace(tzinfo=_zone_named(zone, "In the file")))


def offsets_at(wall: Floats, zone: tzinfo) -> Floats:
    """The UTC offset of each of a series' clock readings. In a repeated hour, their order decides."""
    quarters, index = np.unique(wall // _QUARTER_HOUR, return_inverse=True)
    moments = [(EPOCH + timedelta(seconds=each * _QUARTER_HOUR)).replace(tzinfo=zone) for each in quarters]
    first, second = (np.array([_offset_of(each.replace(fold=fold)) for each in moments]) for fold in (0, 1))
    offsets = first[index]
    ambiguous = np.flatnonzero((first > second)[index])
    if wall[0] > wall[-1]:  # The file has its latest rows first.
        ambiguous = np.flip(ambiguous)
    readings = wall[ambiguous]
    # The second pass starts where the readings jump back, or, in an hourly series, stand still.
    moves = np.diff(readings, prepend=-np.inf)
    hourly = not (wall % HOUR).any()
    turns = np.where((moves < -_QUARTER_HOUR) | hourly & (moves == 0), readings, -np.inf)
    second_pass = ambiguous[readings - np.maximum.accumulate(turns) < DAY]
    offsets[second_pass] = second[index[second_pass]]
    return offsets
