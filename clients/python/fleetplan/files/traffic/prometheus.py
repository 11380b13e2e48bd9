"""The series in the saved answer to a Prometheus range query."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from fleetplan.files.reading import FileError
from fleetplan.files.traffic import names
from fleetplan.files.traffic.clock import Floats, PlanClock, zones_of
from fleetplan.files.traffic.grid import TimeGrid, time_base
from fleetplan.files.traffic.measures import measure_of
from fleetplan.files.traffic.options import ProfileOptions
from fleetplan.files.traffic.series import RateSeries
from fleetplan.schema.words import escaped, quoted

_REMEDY = "Save the answer of /api/v1/query_range, or give a CSV file."
_LATEST = 2**32


def is_prometheus(value: Any) -> bool:
    match value:
        case {"resultType": _} | {"data": {"resultType": _}} | {"status": "error", "errorType": _}:
            return True
    return False


def prometheus_series(answer: dict[str, Any], options: ProfileOptions) -> Iterator[RateSeries]:
    if options.kind == "log" or options.columns or options.group_by:
        raise FileError(
            "--column, --group-by and --kind log are for tables. Pick and group series in the query, "
            "as in sum by (model_name) (rate(...))."
        )
    try:
        remarks, results = _remarks(answer), _results(answer.get("data", answer))
    except (ValueError, TypeError, LookupError, AttributeError, OverflowError):
        raise FileError(f"This is not the JSON of a Prometheus range query. {_REMEDY}") from None
    zone = zones_of(options)[0]
    clock = PlanClock(zone, f"in {zone} (--time-zone)")
    keys = sorted({key for labels, _ in results for key in labels})
    distinguishing = [key for key in keys if len({labels.get(key) for labels, _ in results}) > 1]
    for labels, samples in results:
        measure = measure_of(metric := labels.get("__name__", ""))
        instants, first = np.unique(samples[:, 0], return_index=True)
        values = np.where(np.isinf(samples[first, 1]), np.nan, samples[first, 1])
        if (values < 0).any():
            raise FileError("The query has values below zero. Use rate() of a counter of requests.")
        # rate() drops the metric's name, so a name that ends in _total is the counter itself.
        if metric and not (options.kind or measure.seconds or names.is_total(metric)):
            raise FileError(
                f"The metric {quoted(metric)} is not named as a rate or a counter. If it is one, give --kind "
                "per-second or counter."
            )
        base = time_base(measure, values, options, "counter" if metric else 1)
        series = TimeGrid(instants, clock).series(values, base, measure, options)
        series.name = "-".join(
            labels.get(key, "") for key in distinguishing or filter(names.names_a_service, keys)
        )
        series.warnings += remarks
        if not metric and not (options.unit and options.kind):
            series.warnings.append(
                "The file does not say what the query counts. If it was read wrongly, give --unit and --kind."
            )
        yield series


def _remarks(answer: dict[str, Any]) -> list[str]:
    """What Prometheus says of the query. An error, or a warning that data may be missing, is refused."""
    if answer.get("status") == "error":
        raise FileError(f"The query failed: {quoted(str(answer.get('error')))}. Run it again.")
    warnings = [*answer.get("warnings", []), *(["isPartial"] if answer.get("isPartial") else [])]
    if faults := [escaped(each[:200]) for each in warnings if not each.startswith("PromQL info")]:
        raise FileError(
            f"Prometheus warns that the answer may lack data: {'; '.join(faults[:3])}. Run the query again, "
            "or delete the warning from the file to use it as it is."
        )
    return [f"Prometheus says: {escaped(each[:200])}" for each in warnings + answer.get("infos", [])]


def _results(data: Any) -> list[tuple[dict[str, str], Floats]]:
    """Each series' labels, and its times and values side by side."""
    if data["resultType"] != "matrix":
        raise FileError(f"This is the answer to a query for one instant. {_REMEDY}")
    if not data["result"]:
        raise FileError("The query matched no series. Check its metric, labels and range.")
    results = []
    for result in data["result"]:
        samples = np.array(result["values"], float)
        if samples.shape[1] != 2 or not ((samples[:, 0] >= 0) & (samples[:, 0] < _LATEST)).all():
            raise ValueError
        results.append(({key: str(label) for key, label in result.get("metric", {}).items()}, samples))
    return results
