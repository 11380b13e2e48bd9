"""Reads a bare forecast, which is a table of demand or a mapping to one, as an overlay for a problem."""

import json
from collections.abc import Sequence
from copy import deepcopy
from pathlib import Path

from fleetplan.files.document import Document
from fleetplan.files.reading import Place
from fleetplan.files.saving import AnyPath
from fleetplan.files.writing import YAML_ENDINGS
from fleetplan.schema.periods import Calendar
from fleetplan.schema.words import number, quoted, suggest
from fleetplan.v1 import Catalog, Horizon, Overlay, Problem, Workload

_SUSPECT_CHANGE = 3  # A figure with no unit that is this many times off the last forecast is in another unit.


class ForecastFile(Document[Problem]):
    """The demand of a problem's workloads over a new `horizon`. Figures outside that are left out."""

    def __init__(
        self, path: AnyPath, base: Problem, horizon: Horizon, catalog: Catalog, *, is_upload: bool = False
    ) -> None:
        self._base = base
        self._shift = Calendar.of(base.horizon).index(horizon.start)
        blank = Problem(horizon=horizon, workloads=[Workload(id=row.id) for row in base.workloads])
        table = None if Path(path).suffix.lower() in YAML_ENDINGS else "demand"
        super().__init__(
            path, blank, table=table, is_overlay=True, is_upload=is_upload, beside=[base, catalog]
        )
        if Problem(horizon=horizon, workloads=blank.workloads, left_out=blank.left_out) != blank:
            description = "A forecast gives only demand. Remove the rest, or read this as a whole problem."
            self._reading.fail("BAD_FILE", self.root, Place(str(path)), description)
        if not (self.errors or any(row.demand for row in blank.workloads)):
            description = "It gives no demand in the horizon. Give a row of figures for each workload."
            self._reading.fail("BAD_FILE", self.root, Place(str(path)), description)
        for index, row in list(enumerate(blank.workloads))[len(base.workloads) :]:
            hint = suggest(row.id, [old.id for old in base.workloads])
            field = f"problem.workloads[{index}]"
            description = f"{quoted(row.id)} is not a workload of the problem. {hint}"
            self._reading.fail("UNKNOWN_ID", field, self._reading.places[field], description)
        for index, (row, old) in enumerate(zip(blank.workloads, base.workloads, strict=False)):
            if old.demand_unit and not self._assigner.has_unit(row.id):
                self._check_size(row, old, f"problem.workloads[{index}].demand")

    @property
    def overlay(self) -> Overlay:
        """The new demand. A workload that stated its peak keeps the ratio of that to its mean."""
        overlay = Overlay(problem=Problem(left_out=self.message.left_out))
        for row, old in zip(deepcopy(self.message).workloads, self._base.workloads, strict=True):
            if row.demand:
                self._keep_peak_ratio(row, old)
                overlay.problem.workloads.append(row)
                if old.HasField("growth_per_year"):  # The forecast takes its place.
                    overlay.set.append(f"workloads[{json.dumps(row.id)}].growth_per_year=null")
        return overlay

    def _as_forecast(self, series: Sequence[float], period: int) -> float:
        """What an old series said of a period of the new horizon, or else its last value."""
        return series[min(period + self._shift, len(series) - 1)]

    def _check_size(self, row: Workload, old: Workload, path: str) -> None:
        if not (row.demand and old.demand):
            return
        new, before = row.demand[0], self._as_forecast(old.demand, 0)
        if new > 0 < before and max(new / before, before / new) > _SUSPECT_CHANGE:
            description = (
                f"{row.id} would go from {number(round(before, 1))} to {number(new)} a second, and no unit "
                "is stated. Give one in a title above the table, such as tokens/s or M requests/day."
            )
            self._reading.fail("AMBIGUOUS", path, self._reading.places[path], description)

    def _keep_peak_ratio(self, row: Workload, old: Workload) -> None:
        if not (old.peak_demand and old.demand):
            return
        peaks = list(row.peak_demand or row.demand)
        for period, mean in enumerate(row.demand):
            if old_mean := self._as_forecast(old.demand, period):
                peaks[period] = max(
                    peaks[period], mean * self._as_forecast(old.peak_demand, period) / old_mean
                )
        row.peak_demand[:] = peaks
