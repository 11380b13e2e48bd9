"""The buffer that a scenario calls for.

Later orders can follow demand. So a buffer has to cover only the surprise that comes before the first order
placed after the commitments can arrive.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from fleetplan.solver.arrays import Floats
from fleetplan.solver.inputs.resolve.inputs import Inputs
from fleetplan.v1 import Plan

_WORKLOAD_AXIS, _BLOCK_AXIS = range(2)


@dataclass(frozen=True, eq=False)
class Exposure:
    """The periods that the commitments must carry. Amounts are in GPUs, with the workloads pooled."""

    peak: Floats  # The forecast's, in each of those periods.
    required: Floats  # The peak with the policy's margins.

    @classmethod
    def of(cls, forecast: Inputs, plan: Plan, commit_periods: int) -> Self:
        """The exposure of a plan, by its longest lead time, or the shortest on offer if it orders nothing."""
        index = forecast.calendar.index
        leads = [index(order.delivery_period) - index(order.order_period) for order in plan.orders]
        on_offer = forecast.periods_up(forecast.systems.whole("lead_time_months"))[forecast.for_sale]
        periods = commit_periods + max(leads, default=min(on_offer.tolist(), default=0))
        return cls(_peak(forecast)[:periods], _pooled(forecast, forecast.loads.needed)[:periods])

    @property
    def held_buffer(self) -> float:
        return min(self._over_the_peak(self.required), default=0)

    def needed_buffer(self, scenario: Inputs) -> float:
        return max(self._over_the_peak(_peak(scenario)[: len(self.peak)]), default=0)

    def _over_the_peak(self, gpus: Floats) -> list[float]:
        shares: list[float] = np.round(gpus[self.peak > 0] / self.peak[self.peak > 0] - 1, 12).tolist()
        return shares


def _peak(inputs: Inputs) -> Floats:
    return _pooled(inputs, inputs.loads.peak.max(axis=_BLOCK_AXIS))


def _pooled(inputs: Inputs, rates: Floats) -> Floats:
    """The rates in GPUs, summed over workloads. Training runs have no forecast to miss, and are left out."""
    return np.asarray((rates / inputs.loads.best_rate[:, 0])[~inputs.loads.is_run].sum(axis=_WORKLOAD_AXIS))
