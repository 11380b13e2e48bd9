"""Traffic as a rate in each of a run of equal windows, whatever kind of file it came from."""

from dataclasses import dataclass, field

import numpy as np

from fleetplan.files.reading import FileError
from fleetplan.files.traffic.clock import Floats, PlanClock
from fleetplan.files.traffic.options import DAY, HOUR, MINUTE, Unit
from fleetplan.schema.words import count

_MOST_WINDOWS = 20_000_000
_JITTER = 0.15  # A share of the step, so that months, and days on which clocks change, count as even.


@dataclass(frozen=True)
class MeanLength:
    mean: float
    basis: str


@dataclass
class RateSeries:
    """A rate per second in each window, or NaN in a gap. `starts` are the windows' Unix times."""

    starts: Floats
    rates: Floats
    step: float
    clock: PlanClock
    basis: str = ""
    name: str = ""
    unit: Unit = "requests"
    gaps: dict[str, int] = field(default_factory=dict)  # Windows, by why they are gaps.
    # The `input`, `output` and `cached` tokens for each unit of demand.
    lengths: dict[str, MeanLength] = field(default_factory=dict)
    peak_window: float = 0  # The seconds that a peak is taken over by default, if one step is too few.
    unused: list[str] = field(default_factory=list)  # The file's other columns of figures.
    warnings: list[str] = field(default_factory=list)


def duration(seconds: float) -> str:
    units = ((DAY, "day"), (HOUR, "hour"), (MINUTE, "minute"))
    size, unit = next((each for each in units if seconds >= each[0]), (1, "second"))
    return count(float(f"{seconds / size:.3g}"), unit)


def even_step(instants: Floats) -> float | None:
    """The step between sorted, distinct times, if nearly all lie whole steps apart."""
    intervals = np.diff(instants)
    if not len(intervals):
        return None
    step = float(
        np.median(intervals[intervals <= np.quantile(intervals, 0.1, method="lower") * (1 + 2 * _JITTER)])
    )
    steps = intervals / step
    whole = (np.abs(steps - steps.round()) <= _JITTER) & (steps > 0.5)
    return step if whole.mean() >= 0.9 else None


def checked_windows(windows: int, span: tuple[float, float], clock: PlanClock) -> int:
    if windows > _MOST_WINDOWS:
        raise FileError(
            f"The times run from {clock.show(span[0])} to {clock.show(span[1])}, which is over "
            f"{_MOST_WINDOWS:,} windows. Remove stray times, or give less history."
        )
    return windows
