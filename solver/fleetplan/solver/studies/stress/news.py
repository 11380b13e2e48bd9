"""What a buyer knows of a future at the start of each period, and so forecasts for the rest of it."""

from collections.abc import MutableSequence
from copy import deepcopy

import numpy as np

from fleetplan.schema.fields import keep_rows
from fleetplan.solver.arrays import Floats
from fleetplan.solver.inputs.resolve.inputs import Inputs
from fleetplan.solver.inputs.resolve.scenarios import apply_scenario
from fleetplan.solver.inputs.resolve.signals import Signals, first_period
from fleetplan.solver.inputs.sampling.draws import FACTORS
from fleetplan.solver.studies.shared.series import value_in
from fleetplan.v1 import Problem, Scenario


class News:
    """One future, as it comes to light.

    Demand is known once its period is over, and a price or a cap in its own period. Each is then expected to
    stay as far from the forecast as it last was. A rate is known once the system could have been at work,
    and a delay once a delivery or an opening has failed to come.
    """

    def __init__(self, forecast: Problem, future: Scenario) -> None:
        self._future = future
        self._forecast, self.actual = Inputs(forecast), Inputs(apply_scenario(forecast, future))
        expected = Signals(self._forecast)
        self._delivery_due = first_period(expected.delivered)
        self._opening_due = first_period(expected.opened)
        self._at_work_from = first_period(Signals(self.actual).at_work)  # [workload, system]
        self._at_work_from[self.actual.loads.throughput == 0] = self.actual.horizon
        names = [row.continues or row.id for row in forecast.workloads]
        self._parts = np.equal.outer(names, names)  # [workload, workload]: whether they are parts of one.

    def known(self, now: int) -> Problem:
        """The problem at the start of a period. After the last, it is the future as it was."""
        if now >= self.actual.horizon:
            return self.actual.problem
        seen = deepcopy(self._future)
        self._forecast_demand(seen, now)
        self._forecast_prices(seen, now)
        self._hide_what_has_not_shown(seen, now)
        return apply_scenario(self._forecast.problem, seen)

    def _forecast_demand(self, seen: Scenario, now: int) -> None:
        seen.ClearField("demand_factor")
        seen.ClearField("workloads")
        demand = self._updated("demand", now)
        peak = np.maximum(self._updated("peak_demand", now), demand)
        for w in np.flatnonzero(~self.actual.loads.is_run).tolist():
            seen.workloads.add(id=self.actual.workloads.axis.labels[w], demand=demand[w], peak_demand=peak[w])

    def _updated(self, field: str, now: int) -> Floats:
        """[workload, period]: what came before `now`, and then the forecast times its latest error."""
        expected, came = (inputs.workloads.series(field) for inputs in (self._forecast, self.actual))
        updated = came.copy()
        for w, (whole, whole_came) in enumerate(zip(self._parts @ expected, self._parts @ came, strict=True)):
            measured = np.flatnonzero(whole[:now])
            error = whole_came[measured[-1]] / whole[measured[-1]] if len(measured) else 1
            unforeseen = 0 if whole[now - 1] else came[w, now - 1]  # It is expected to stay.
            updated[w, now:] = np.maximum(expected[w, now:] * error, unforeseen)
        return updated

    def _forecast_prices(self, seen: Scenario, now: int) -> None:
        series: list[MutableSequence[float]] = [getattr(seen, f"{name}_factor") for name in FACTORS]
        series += [row.price_factor for row in seen.systems]
        series += [row.energy_price_factor for row in seen.sites]
        series += [each for row in seen.cloud_offers for each in (row.price_factor, row.max_gpus)]
        for values in series:
            values[:] = [value_in(values, min(period, now)) for period in range(len(values))]

    def _hide_what_has_not_shown(self, seen: Scenario, now: int) -> None:
        inputs = self.actual
        has_worked = self._at_work_from < now
        if not has_worked.any():
            seen.ClearField("throughput_factor")
        for row in seen.systems:
            k = inputs.systems.index[row.id]
            if not has_worked[:, k].any():
                row.ClearField("throughput_factor")
            if self._delivery_due[k] >= now:
                row.ClearField("delay_months")
        for site in seen.sites:
            if self._opening_due[inputs.sites.index[site.id]] >= now:
                site.ClearField("delay_months")
        any_part_has = self._parts @ has_worked
        cells = [
            (inputs.workloads.index[row.workload], inputs.systems.index[row.system]) for row in seen.rates
        ]
        keep_rows(seen.rates, [any_part_has[cell] for cell in cells])
