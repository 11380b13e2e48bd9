"""What a column of usage counts and over what time, by its cells, its heading and the table's title."""

import re
from dataclasses import dataclass

from fleetplan.files.tables.units import Unit, read_unit, unit_in
from fleetplan.files.traffic import names
from fleetplan.schema.words import quoted

_QUERY = re.compile(r"\b(i?rate|increase)\s*\(.*\[(.*?)(?::.*)?\]")
_SEVERAL = re.compile(r"(?:\bper |/ ?)(\d+ ?[a-z]+)", re.IGNORECASE)  # As in `requests per 5 min`.
_LETTER_IN_A_NAME = re.compile(r"(?<![(\[])\b([bt]|m(?= [rq]ps))\b(?!\)| tok)", re.IGNORECASE)  # `b_rps`.
_HOW_OFTEN = re.compile(r"\b(hourly|daily|weekly|monthly|quarterly|yearly|annual)\b", re.IGNORECASE)
_PER = re.compile(r"\bper |/ ?[a-z]|\b[rqt]p[smh]\b", re.IGNORECASE)
_DIVISORS = ("time", "interval", "step", "bucket", "request")
_SHORT_TIMES = {"m": "min", "w": "week"}
_NO_UNIT = Unit()


@dataclass(frozen=True)
class MeasuredColumn:
    """A column's name, and the unit that is stated for it."""

    name: str
    counted: str  # `request`, `token`, or nothing if that is not said.
    seconds: float  # What its values are per, or 0 if that is not said.
    scale: float = 1
    window: float = 0  # The range of its query, which each value is a mean over.
    hint: float = 0  # What a title's `Daily` would make them per. It may only say what the file covers.
    is_odd: bool = False  # Whether its heading has a unit or arithmetic that is not understood.

    @property
    def subject(self) -> str:
        return quoted(self.name) if self.name else "The query"

    def size_of(self, cell: Unit) -> float:
        """What to multiply a cell's number by, beyond `scale`. Raises ValueError with a clause."""
        if not is_usage(cell):
            raise ValueError(f"is in {quoted(cell.text)}, which counts neither requests nor tokens")
        if cell.seconds not in (None, self.seconds) or _counted(cell) not in ("", self.counted):
            raise ValueError(
                f"is in {quoted(cell.text)}, unlike its heading or other cells. Keep to one unit"
            )
        if cell.scale != 1 and self.scale != 1:
            raise ValueError("has one scale of its own and one in its heading. Keep one of the two")
        return float(cell.scale)


def is_usage(unit: Unit) -> bool:
    """Whether a unit can be that of requests or tokens."""
    is_counted = all(word.kind.endswith(("request", "token")) for word in unit.counts)
    return is_counted and [word.kind for word in unit.per] in ([], ["time"])


def _counted(unit: Unit) -> str:
    return next((kind for kind in ("token", "request") if kind in unit.counted), "")


def measure_of(name: str, cell: Unit = _NO_UNIT, title_text: str = "") -> MeasuredColumn:
    """The measure of a column, given the unit of its first cell that has one."""
    plain = re.sub(r"\{.*?\}", "", name)  # A query's labels say nothing of its unit.
    heading = unit_in(_LETTER_IN_A_NAME.sub("", plain.replace("_", " ")))
    counted = "token" if names.token_part(name) else _counted(heading) or _counted(cell)
    if query := _QUERY.search(plain):
        window = _duration(query[2])
        has_no_range = query[1] == "increase" and not window and not query[2].endswith("__interval")
        if has_no_range or re.search(r"[*/]|quantile", plain):
            return MeasuredColumn(
                name, counted, float(cell.seconds or 0), window=window, is_odd=not cell.seconds
            )
        return MeasuredColumn(name, counted, window if query[1] == "increase" else 1, window=window)
    title = unit_in(title_text)
    is_a_length = counted == "token" and names.is_mean(name)
    if is_a_length or not is_usage(title) or (counted and _counted(title) not in ("", counted)):
        title = _NO_UNIT
    several = _duration("".join(_SEVERAL.findall(plain)))
    is_hint = bool(_HOW_OFTEN.search(title_text)) and not _PER.search(title_text)
    stated = several or heading.seconds or cell.seconds or (not is_hint and title.seconds)
    return MeasuredColumn(
        name,
        counted or _counted(title),
        float(stated or (1 if names.has(plain, "rate") else 0)),
        float(heading.scale if heading.scale != 1 else title.scale),
        hint=float(title.seconds or 0) if is_hint else 0,
        is_odd=not several and any(word.kind not in _DIVISORS for word in heading.per),
    )


def _duration(text: str) -> float:
    """The seconds in `1h30m` or `5 min`, or 0 if the text is no duration."""
    parts = re.findall(r"(\d{1,9}) ?([a-z]+)", text.lower())
    return float(
        sum(int(size) * (read_unit(f"/{_SHORT_TIMES.get(unit, unit)}").seconds or 0) for size, unit in parts)
    )
