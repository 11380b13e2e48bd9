"""Turns a request log or a history of rates into workloads."""

import re
from collections import Counter
from os import PathLike
from pathlib import Path

from fleetplan.files.reading import FileError, in_file
from fleetplan.files.traffic.clock import zones_of
from fleetplan.files.traffic.csv_series import read_csv_series
from fleetplan.files.traffic.options import ProfileOptions
from fleetplan.files.traffic.prometheus import is_json, read_prometheus
from fleetplan.files.traffic.summary import GrowthTrend, Profile, summarize
from fleetplan.schema.words import listing, quoted
from fleetplan.v1 import InvalidInputError

__all__ = ["GrowthTrend", "Profile", "ProfileOptions", "profile_traffic"]


def profile_traffic(path: str | PathLike[str], options: ProfileOptions | None = None) -> list[Profile]:
    """One profile for each series in a CSV file or a saved Prometheus query. Raises InvalidInputError."""
    try:
        with in_file(path):
            return _profiles(Path(path), options or ProfileOptions())
    except FileError as error:
        raise InvalidInputError([error.diagnostic("traffic")]) from None


def _profiles(path: Path, options: ProfileOptions) -> list[Profile]:
    options.check()
    zones_of(options)  # A misspelt zone is refused before a long log is read.
    read = read_prometheus if path.is_file() and is_json(path) else read_csv_series
    found = read(path, options)
    taken: Counter[str] = Counter()
    for series in found:
        name = re.sub(r"[^\w.]+", "-", series.name or path.stem).strip("-")[:60] or "traffic"
        taken[name] += 1
        series.name = name if taken[name] == 1 else f"{name}-{taken[name]}"
    profiles = [summarize(series, options) for series in found if (series.rates > 0).any()]
    if not profiles:
        raise FileError("There is just one row, or every value is zero or blank. Give a longer history.")
    if empty := [quoted(series.name) for series in found if not (series.rates > 0).any()]:
        profiles[0].warnings.append(f"Left out, with one row or no traffic: {listing(empty)}.")
    return profiles
