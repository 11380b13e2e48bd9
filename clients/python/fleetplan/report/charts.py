"""The kinds of chart, and their colours.

A page draws them all. A workbook draws bars, fans and tornadoes. A terminal draws the first chart of a
block, if that is a fan or a tornado.
"""

from collections.abc import Mapping, Sequence
from typing import Literal, NamedTuple, TypeAlias

INK, MUTED, RULE, WASH, ALERT = "#14263c", "#5b6777", "#d5dae1", "#f2f4f7", "#b3261e"


class Look(NamedTuple):
    """How a bar or a line is painted. `hatch` is in matplotlib's notation, and tells looks apart in grey."""

    colour: str
    hatch: str = ""
    pale: bool = False
    dashed: bool = False

    @property
    def fill(self) -> str:
        if not self.pale:
            return self.colour
        paler = (round(255 - 0.2 * (255 - part)) for part in bytes.fromhex(self.colour.removeprefix("#")))
        return "#" + bytes(paler).hex()

    @property
    def hatch_colour(self) -> str:
        return self.colour if self.pale else "#ffffff"


# These looks are grey, so that a colour can always mean one thing.
DARK, MID, LIGHT = Look("#33445a"), Look("#8f9bab", "///"), Look("#8f9bab", pale=True)
CROSSED, DOTTED = Look(MUTED, "xxx", pale=True), Look(MUTED, "...", pale=True)
LINE, DASHED, LIMIT = Look(INK), Look(INK, dashed=True), Look(ALERT, dashed=True)


class ChartSeries(NamedTuple):
    """A value for each period. None leaves a gap."""

    label: str
    look: Look
    values: Sequence[float | None]


class BarChart(NamedTuple):
    """Stacked bars over periods, with lines across them."""

    title: str
    unit: str
    periods: Sequence[str]
    bars: Sequence[ChartSeries]
    lines: Sequence[ChartSeries] = ()


class FanChart(NamedTuple):
    """Two bands around a middle line, over periods, and perhaps a line to compare with."""

    title: str
    unit: str
    periods: Sequence[str]
    lines: Mapping[str, Sequence[float]]  # Five, by name, from the lowest to the highest.
    reference: ChartSeries | None = None
    is_money: bool = False


class Trace(NamedTuple):
    """Points of a scatter chart. A `rule` is an upright line at its point, and `strokes` join pairs."""

    label: str
    style: Literal["steps", "line", "crosses", "rule", "strokes"]
    points: Sequence[tuple[float, float]]


class ScatterChart(NamedTuple):
    """Points on two axes of numbers, with `notes` beside some of them."""

    title: str
    unit: str
    traces: Sequence[Trace]
    x_label: str = ""
    notes: Sequence[tuple[tuple[float, float], str]] = ()
    y_is_share: bool = False
    corner: tuple[float, float] | None = None  # Makes the axes run from 0 to here.


class TornadoBar(NamedTuple):
    """A change in money, and the range in which it lies. `kind` is a key of the chart's legend."""

    label: str
    value: float
    range: tuple[float, float]
    kind: str


class TornadoRow(NamedTuple):
    """The bars on either side of zero. A side may have none."""

    name: str
    left: TornadoBar | None
    right: TornadoBar | None

    @property
    def ends(self) -> tuple[float, float]:
        return self.left.value if self.left else 0, self.right.value if self.right else 0


class Tornado(NamedTuple):
    """What each of several changes does to an amount of money."""

    title: str
    rows: Sequence[TornadoRow]
    legend: Mapping[str, Look]
    range_label: str


class TimelineBar(NamedTuple):
    """A stretch from the start of one period to the start of another, both counted from 0."""

    start: int
    end: int
    label: str


class TimelineChart(NamedTuple):
    """Bands of bars on a time axis, each with a name and a look. Bars that are not pale end in a diamond."""

    title: str
    periods: Sequence[str]
    bands: Sequence[tuple[str, Look, Sequence[TimelineBar]]]


class Meters(NamedTuple):
    """Many small bars, each with a name and how full it is."""

    shares: Sequence[tuple[str, float]]


Chart: TypeAlias = BarChart | FanChart | ScatterChart | Tornado | TimelineChart | Meters


def clipped(text: str, most: int) -> str:
    """A label that is shortened in the middle, since names often differ only at their ends."""
    return text if len(text) <= most else f"{text[: most // 2 - 1]}…{text[-most // 2 :]}"
