"""The series in the saved answer to a Prometheus range query."""

import json
from pathlib import Path
from typing import Any

import numpy as np

from fleetplan.files.reading import FileError
from fleetplan.files.traffic import names
from fleetplan.files.traffic.clock import Floats, PlanClock, zones_of
from fleetplan.files.traffic.history import TimeGrid, history_of
from fleetplan.files.traffic.options import Kind, ProfileOptions
from fleetplan.files.traffic.series import RateSeries
from fleetplan.schema.words import quoted

_REMEDY = "Save the answer of /api/v1/query_range, or give a CSV file."
_LATEST = 2**32


def is_json(path: Path) -> bool:
    with path.open("rb") as file:
        head = file.read(4096)
    return head.decode(json.detect_encoding(head), "ignore").lstrip().startswith(("{", "[{", "[\n"))


def read_prometheus(path: Path, options: ProfileOptions) -> list[RateSeries]:
    if options.kind == "log" or options.columns or options.group_by:
        raise FileError(
            "--column, --group-by and --kind log are for CSV files. Pick and group series in the query, "
            "as in sum by (model_name) (rate(...))."
        )
    try:
        results = _results(json.loads(path.read_bytes()))
    except (ValueError, TypeError, LookupError, AttributeError, RecursionError, OverflowError):
        raise FileError(f"This is not the JSON of a Prometheus range query. {_REMEDY}") from None
    zone = zones_of(options)[0]
    clock = PlanClock(zone, f"in {zone} (--time-zone)")
    keys = sorted({key for labels, _ in results for key in labels})
    distinguishing = [key for key in keys if len({labels.get(key) for labels, _ in results}) > 1]
    found = []
    for labels, samples in results:
        metric = labels.get("__name__", "")
        instants, first = np.unique(samples[:, 0], return_index=True)
        values = np.where(np.isinf(samples[first, 1]), np.nan, samples[first, 1])
        if (values < 0).any():
            raise FileError("The query has values below zero. Use rate() of a counter of requests.")
        # rate() drops the metric's name, so a name that ends in _total is the counter itself.
        default_kind: Kind = "counter" if names.is_total(metric) else "per-second"
        if metric and not (options.kind or names.kind_in(metric) or default_kind == "counter"):
            raise FileError(
                f"The metric {quoted(metric)} is not named as a rate or a counter. If it is one, give --kind "
                "per-second or counter."
            )
        series, _ = history_of(TimeGrid(instants, clock), metric, values, options, default_kind)
        shown = distinguishing or [key for key in keys if names.names_a_service(key)]
        series.name = "-".join(labels[key] for key in shown if key in labels)
        if not metric and not (options.unit and options.kind):
            series.warnings.append(
                "The file does not say what the query counts. If it was read wrongly, give --unit and --kind."
            )
        found.append(series)
    return found


def _results(answer: Any) -> list[tuple[dict[str, str], Floats]]:
    """Each series' labels, and its times and values side by side."""
    if answer.get("status") == "error":
        raise FileError(f"The query failed: {quoted(str(answer.get('error')))}. Run it again.")
    data = answer.get("data", answer)
    if data["resultType"] != "matrix":
        raise FileError(f"This is the answer to a query for one instant. {_REMEDY}")
    if not data["result"]:
        raise FileError("The query matched no series. Check its metric, labels and range.")
    results = []
    for result in data["result"]:
        samples = np.array([(float(time), float(value)) for time, value in result["values"]])
        if not ((samples[:, 0] >= 0) & (samples[:, 0] < _LATEST)).all():
            raise ValueError
        results.append(({key: str(label) for key, label in result.get("metric", {}).items()}, samples))
    return results
