"""What a user can say about a traffic file. Each option is also a flag of `fleetplan profile`."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, get_args, get_origin, get_type_hints

from fleetplan.files.reading import FileError
from fleetplan.schema.words import listing, quoted

Kind = Literal["log", "count", "counter", "per-second", "per-minute", "per-hour", "per-day"]
Unit = Literal["requests", "output-tokens"]

MINUTE, HOUR, DAY, WEEK = 60, 3600, 86_400, 604_800


@dataclass(frozen=True, kw_only=True)
class ProfileOptions:
    """How to read a traffic file. What is unset is told from the file, or asked for if that is unclear."""

    model: str | None = None
    peak_percentile: float = 99
    peak_window: float | None = None  # Seconds.
    zeros_are_real: bool = False
    missing_is_zero: bool = False
    time_zone: str | None = None
    file_time_zone: str | None = None
    start: str | None = None
    kind: Kind | None = None
    unit: Unit | None = None
    columns: Sequence[str] = ()
    group_by: Sequence[str] = ()
    time_column: str | None = None
    input_column: str | None = None
    output_column: str | None = None
    lengths: Literal["sums", "means"] | None = None
    time_unit: Literal["ns", "us", "ms", "s", "min", "h", "d", "excel"] | None = None
    date_order: Literal["dmy", "mdy", "ymd"] | None = None
    decimal_mark: Literal["point", "comma"] | None = None

    def check(self) -> None:
        for name, hint in get_type_hints(type(self)).items():
            choices = next((get_args(part) for part in get_args(hint) if get_origin(part) is Literal), ())
            if choices and (value := getattr(self, name)) not in (None, *choices):
                flag = "--" + name.replace("_", "-")
                remedy = f"Use {listing(choices, most=8, joiner='or')}."
                raise FileError(f"{flag} cannot be {quoted(str(value))}. {remedy}")
        if not 50 <= self.peak_percentile <= 100:
            raise FileError("--peak-percentile must be from 50 to 100, as in 99 or 99.9.")
        if self.peak_window is not None and not 1 <= self.peak_window <= WEEK:
            raise FileError(f"--peak-window must be from 1 to {WEEK} seconds.")
        if self.kind == "log" and self.columns:
            raise FileError("Each row of a log is one request. Drop --column, or give another --kind.")
