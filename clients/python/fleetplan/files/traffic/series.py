"""Traffic as a rate in each of a run of equal windows, whatever kind of file it came from."""

from dataclasses import dataclass, field

import numpy as np

from fleetplan.files.traffic.clock import Clock, Floats
from fleetplan.files.traffic.options import DAY, HOUR, MINUTE, TrafficError, Unit
from fleetplan.schema.words import count

_MOST_WINDOWS = 20_000_000
_JITTER = 0.15  # As a share of the step. It lets months, and days on which clocks change, be even.


@dataclass(frozen=True)
class Length:
    mean: float
    basis: str


@dataclass
class Series:
    """`rates` are per second, and NaN in a gap. `starts` are the windows' Unix times."""

    starts: Floats
    rates: Floats
    step: float
    clock: Clock
    basis: str = ""
    name: str = ""
    unit: Unit = "requests"
    gaps: dict[str, int] = field(default_factory=dict)  # Windows, by why they are gaps.
    lengths: dict[str, Length] = field(default_factory=dict)  # By the field of an Inference.
    warnings: list[str] = field(default_factory=list)


def duration(seconds: float) -> str:
    units = ((DAY, "day"), (HOUR, "hour"), (MINUTE, "minute"))
    size, unit = next((each for each in units if seconds >= each[0]), (1, "second"))
    return count(float(f"{seconds / size:.3g}"), unit)


def even_step(instants: Floats) -> float | None:
    """The step between sorted, distinct times, if nearly all lie whole steps apart."""
    apart = np.diff(instants)
    if not len(apart):
        return None
    step = float(np.median(apart[apart <= np.quantile(apart, 0.1, method="lower") * (1 + 2 * _JITTER)]))
    steps = apart / step
    whole = (np.abs(steps - steps.round()) <= _JITTER) & (steps > 0.5)
    return step if whole.mean() >= 0.9 else None


def checked_windows(windows: int, span: tuple[float, float], clock: Clock) -> int:
    if windows > _MOST_WINDOWS:
        raise TrafficError(
            f"The times run from {clock.show(span[0])} to {clock.show(span[1])}, which is over "
            f"{_MOST_WINDOWS:,} windows. Remove stray times, or give less history."
        )
    return windows
