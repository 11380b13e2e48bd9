"""Reads a bare forecast, which is one table of demand, as an overlay for a problem."""

import json
from copy import deepcopy

from fleetplan.files.document import Document
from fleetplan.files.saving import AnyPath
from fleetplan.schema.periods import Calendar
from fleetplan.schema.words import quoted, suggest
from fleetplan.v1 import Catalog, Horizon, Overlay, Problem, Workload


class ForecastFile(Document[Problem]):
    """The demand of a problem's workloads over a new `horizon`. Figures outside that are left out."""

    def __init__(self, path: AnyPath, base: Problem, horizon: Horizon, catalog: Catalog) -> None:
        self._base, self._shift = base, Calendar.of(base.horizon).index(horizon.start)
        super().__init__(
            path, Problem(horizon=horizon), table="demand", is_overlay=True, beside=[base, catalog]
        )
        known = [row.id for row in base.workloads]
        for index, row in enumerate(self.message.workloads):
            if row.id.lower() not in map(str.lower, known):
                at = f"problem.workloads[{index}]"
                description = f"{quoted(row.id)} is no workload of the problem. {suggest(row.id, known)}"
                self._reading.fail("UNKNOWN_ID", at, self._reading.places[at], description)

    @property
    def overlay(self) -> Overlay:
        """The new demand. A workload that stated its peak keeps the ratio of that to its mean."""
        problem = deepcopy(self.message)
        problem.ClearField("horizon")
        before, settings = {row.id.lower(): row for row in self._base.workloads}, []
        for row in problem.workloads:
            old = before[row.id.lower()]
            row.id = old.id
            self._keep_peak_ratio(row, old)
            if old.HasField("growth_per_year"):  # The forecast takes its place.
                settings.append(f"workloads[{json.dumps(row.id)}].growth_per_year=null")
        return Overlay(problem=problem, set=settings)

    def _keep_peak_ratio(self, row: Workload, old: Workload) -> None:
        if not (old.peak_demand and old.demand):
            return
        peaks = list(row.peak_demand or row.demand)
        for period, mean in enumerate(row.demand):
            peak, demand = (
                series[min(period + self._shift, len(series) - 1)] for series in (old.peak_demand, old.demand)
            )
            peaks[period] = max(peaks[period], mean * peak / demand if demand else 0)
        row.peak_demand[:] = peaks
