"""The buffer that a future calls for.

Orders follow the forecast as it is updated. So a buffer has to cover only the surprise that comes between the
last order that could arrive for a period, and that period.
"""

from collections import defaultdict
from collections.abc import Mapping

import numpy as np

from fleetplan.schema.chances import quantile, weighed_scenarios
from fleetplan.solver.arrays import BLOCK, WORKLOAD, Floats
from fleetplan.solver.inputs.resolve.inputs import Inputs
from fleetplan.v1 import Plan

_NEARLY_ALL = 0.9  # So that one slow rack does not set the buffer for a whole fleet.


def lead_periods(forecast: Inputs, plan: Plan) -> int:
    """The lead time within which nearly all of the plan's GPUs come, or else the shortest on offer."""
    index = forecast.calendar.index
    gpus: defaultdict[int, float] = defaultdict(float)
    for chance, scenario in weighed_scenarios(plan):
        for order in scenario.orders:
            gpus[index(order.delivery_period) - index(order.order_period)] += chance * order.gpus
    if gpus:
        return int(quantile(gpus.keys(), gpus.values(), _NEARLY_ALL))
    on_offer = forecast.periods_up(forecast.quotes.whole("lead_time_months"))[forecast.quotes.priced]
    return int(min(on_offer.tolist(), default=0))


def held_buffer(forecast: Inputs) -> float:
    """The least share by which the policy's margins pass the peak, in any period."""
    return min(_over(_pooled(forecast, forecast.loads.needed), peak_of(forecast)), default=0)


def needed_buffer(first: Floats, updated: Mapping[int, Floats], came: Floats, lead: int) -> float:
    """The most by which a period's peak passed what was expected of it a lead time before.

    `first` is the peak that the plan was made for, and `updated` the one expected in each later period.
    """
    expected = [updated.get(period - lead, first)[period] for period in range(len(came))]
    return max(_over(came, np.array(expected)), default=0)


def peak_of(inputs: Inputs) -> Floats:
    """[period]: the workloads' peaks, pooled in GPUs."""
    return _pooled(inputs, inputs.loads.peak.max(axis=BLOCK))


def _over(gpus: Floats, peak: Floats) -> list[float]:
    shares: list[float] = np.round(gpus[peak > 0] / peak[peak > 0] - 1, 12).tolist()
    return shares


def _pooled(inputs: Inputs, rates: Floats) -> Floats:
    """The rates in GPUs, summed over workloads. Training runs have no forecast to miss, and are left out."""
    return np.asarray((rates / inputs.loads.best_rate[:, 0])[~inputs.loads.is_run].sum(axis=WORKLOAD))
