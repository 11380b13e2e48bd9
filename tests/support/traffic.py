"""Histories, logs and queries of traffic."""

import json
from datetime import UTC, datetime, timedelta

MONDAY = datetime(2026, 3, 2)
UNIX_MONDAY = int(MONDAY.replace(tzinfo=UTC).timestamp())
DAY = 86_400
BUSY_AT_NINE = [30 if hour == 9 else 6 for hour in range(24)]


def history(values, header="time,rps", step=3600, stamp=str, start=MONDAY):
    """A value of None leaves its row out."""
    times = (stamp(start + timedelta(seconds=step * index)) for index in range(len(values)))
    return "\n".join([header, *(f"{t},{v}" for t, v in zip(times, values, strict=True) if v is not None)])


def log(seconds, header="timestamp", cells=""):
    return "\n".join([header, *(f"{UNIX_MONDAY + second:.3f}{cells}" for second in seconds)])


def prometheus(*series, step=60, **remarks):
    result = [
        {"metric": labels, "values": [[UNIX_MONDAY + step * at, str(v)] for at, v in enumerate(values) if v]}
        for labels, values in series
    ]
    return json.dumps({"status": "success", "data": {"resultType": "matrix", "result": result}, **remarks})
