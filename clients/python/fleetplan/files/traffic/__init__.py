"""Turns a request log, a history of rates or a provider's usage report into workloads."""

import re
from collections import Counter
from itertools import chain
from os import PathLike
from pathlib import Path

from fleetplan.files.reading import FileError, in_file
from fleetplan.files.tables.delimited import open_text
from fleetplan.files.traffic.clock import zones_of
from fleetplan.files.traffic.history import history_series
from fleetplan.files.traffic.json_records import json_records, json_values
from fleetplan.files.traffic.options import ProfileOptions
from fleetplan.files.traffic.prometheus import is_prometheus, prometheus_series
from fleetplan.files.traffic.request_log import is_log, log_series
from fleetplan.files.traffic.series import RateSeries
from fleetplan.files.traffic.source import UsageSource, json_source, sheet_source
from fleetplan.files.traffic.summary import GrowthTrend, Profile, summarize
from fleetplan.files.traffic.table import read_table
from fleetplan.schema.words import listing, quoted
from fleetplan.v1 import InvalidInputError

__all__ = ["GrowthTrend", "Profile", "ProfileOptions", "profile_traffic"]


def profile_traffic(path: str | PathLike[str], options: ProfileOptions | None = None) -> list[Profile]:
    """One profile for each series in a log, a history or a usage report. Raises InvalidInputError."""
    try:
        with in_file(path):
            return _profiles(Path(path), options or ProfileOptions())
    except FileError as error:
        raise InvalidInputError([error.diagnostic("traffic")]) from None


def _profiles(path: Path, options: ProfileOptions) -> list[Profile]:
    options.check()
    zones_of(options)  # A misspelt zone is refused before a long log is read.
    found = _series(path, options)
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


def _series(path: Path, options: ProfileOptions) -> list[RateSeries]:
    with open_text(path) as text:
        if not re.match(r"\s*(\{|\[\s*[{\]]|\[\d+,)", text.read(100).removeprefix("\ufeff")):
            return _table_series(sheet_source(path), options)
        text.seek(0)
        values, warnings = json_values(text), list[str]()
        if is_prometheus((start := next(values))[1]):
            if next(values, None):
                raise FileError("The file holds several answers. Give one query's, over the whole range.")
            return list(prometheus_series(start[1], options))
        found = _table_series(json_source(json_records(chain([start], values), warnings)), options)
    for series in found:
        series.warnings += warnings
    return found


def _table_series(source: UsageSource, options: ProfileOptions) -> list[RateSeries]:
    table = read_table(source, options)
    found = list((log_series if is_log(table, options) else history_series)(table, options))
    for series in found:
        series.unused = table.columns.unused
    return found
