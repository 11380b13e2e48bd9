"""Turns a request log or a history of rates into workloads."""

import re
from collections import Counter
from os import PathLike
from pathlib import Path

from fleetplan.files.traffic.clock import zones_of
from fleetplan.files.traffic.options import ProfileOptions, TrafficError
from fleetplan.files.traffic.prometheus import is_json, read_prometheus
from fleetplan.files.traffic.spreadsheet import read_spreadsheet
from fleetplan.files.traffic.summary import Profile, Trend, summarize
from fleetplan.files.tree import UnreadableError
from fleetplan.schema.words import listing, quoted
from fleetplan.v1 import Diagnostic, InvalidInputError

__all__ = ["Profile", "ProfileOptions", "Trend", "profile_traffic"]


def profile_traffic(path: str | PathLike[str], options: ProfileOptions | None = None) -> list[Profile]:
    """One profile for each series in a CSV file or a saved Prometheus query. Raises InvalidInputError."""
    try:
        return _profiles(Path(path), options or ProfileOptions())
    except OSError as error:
        row, description = 0, f"The file cannot be read: {error.strerror}. Check its path."
    except UnreadableError as error:
        row, description = error.line, str(error)
    except TrafficError as error:
        row, description = error.row, str(error)
    place = f"{path}:{row}" if row else path
    raise InvalidInputError(
        [Diagnostic(code="BAD_FILE", field="traffic", description=f"{place}: {description}")]
    )


def _profiles(path: Path, options: ProfileOptions) -> list[Profile]:
    options.check()
    zones_of(options)  # A misspelt zone should not wait for a long log.
    found = (
        read_prometheus(path, options)
        if path.is_file() and is_json(path)
        else read_spreadsheet(path, options)
    )
    taken: Counter[str] = Counter()
    for series in found:
        name = re.sub(r"[^\w.]+", "-", series.name or path.stem).strip("-")[:60] or "traffic"
        taken[name] += 1
        series.name = name if taken[name] == 1 else f"{name}-{taken[name]}"
    profiles = [summarize(series, options) for series in found if (series.rates > 0).any()]
    if not profiles:
        raise TrafficError("There is just one row, or every value is zero or blank. Give a longer history.")
    if empty := [quoted(series.name) for series in found if not (series.rates > 0).any()]:
        profiles[0].warnings.append(f"Left out, with one row or no traffic: {listing(empty)}.")
    return profiles
