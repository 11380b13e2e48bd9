"""Histories of traffic."""

from datetime import datetime, timedelta

MONDAY = datetime(2026, 3, 2)
BUSY_AT_NINE = [30 if hour == 9 else 6 for hour in range(24)]


def history(values, header="time,rps", step=3600, stamp=str, start=MONDAY):
    """A value of None leaves its row out."""
    times = (stamp(start + timedelta(seconds=step * index)) for index in range(len(values)))
    return "\n".join([header, *(f"{t},{v}" for t, v in zip(times, values, strict=True) if v is not None)])
