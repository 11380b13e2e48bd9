"""The blocks of hours that a day is cut into."""

from typing import NamedTuple

from fleetplan.v1.problem_pb2 import Horizon

HOURS_PER_DAY = 24


class DayBlock(NamedTuple):
    label: str  # `08:00-18:00`, or empty for a day that is not cut.
    hours: list[int]

    @property
    def share(self) -> float:
        """Its share of the day, and so of any period."""
        return len(self.hours) / HOURS_PER_DAY


def blocks_of(horizon: Horizon) -> list[DayBlock]:
    starts = list(horizon.block_start_hours)
    if len(starts) < 2:
        return [DayBlock("", list(range(HOURS_PER_DAY)))]
    return [
        DayBlock(
            f"{start:02}:00-{(end - 1) % HOURS_PER_DAY + 1:02}:00",
            [hour % HOURS_PER_DAY for hour in range(start, end)],
        )
        for start, end in zip(starts, [*starts[1:], starts[0] + HOURS_PER_DAY], strict=True)
    ]
