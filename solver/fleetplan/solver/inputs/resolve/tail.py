"""The years after the horizon as a problem of their own, in which the horizon's last period goes on."""

import numpy as np
from google.protobuf.message import Message

from fleetplan.schema.fields import is_map, rule_of
from fleetplan.solver.arrays import PERIOD, Bools, Floats, Ints
from fleetplan.solver.inputs.resolve.inputs import Inputs
from fleetplan.solver.inputs.resolve.scenarios import SERVERLESS_PRICES
from fleetplan.solver.inputs.resolve.steps import TailSteps
from fleetplan.v1 import Problem, Workload

_TABLES = (
    *("systems", "sites", "cloud_offers", "serverless_offers", "workloads"),
    *("quotes", "equipment", "campuses", "power_options"),
)
_SETTINGS = ("horizon", "policy", "finance", "carbon")


class TailInputs(Inputs):
    """The tail as arrays, with one period for each step. Its dates still count from the horizon's start."""

    def __init__(self, inputs: Inputs, until: int = 0) -> None:
        self.steps = steps = TailSteps(inputs, until)
        # What is left of a price after one period's fall, and of the last period's prices in each step.
        self.fall = float((1 - inputs.problem.finance.obsolescence_per_year) ** (inputs.months / 12))
        self.price_level = steps.mean(np.cumprod(np.full(steps.last_end - steps.first, self.fall)))
        super().__init__(self._continued(inputs))
        self.periods = steps.axis
        self.has_demand: Bools = self.loads.needed.max(axis=PERIOD) > 0  # [workload]

    def discount(self, period: Ints) -> Floats:
        """What paying 1 in each period of a step is worth at the horizon's end."""
        return self.steps.weight[period]

    def _continued(self, inputs: Inputs) -> Problem:
        later = Problem(**{name: getattr(inputs.problem, name) for name in (*_TABLES, *_SETTINGS)})
        later.horizon.periods = len(self.steps)
        later.finance.ClearField("budgets")
        _keep_last_values(later)
        for workload, stated in zip(later.workloads, inputs.problem.workloads, strict=True):
            mean, peak = _later_demand(inputs, stated, self.steps.last_end - self.steps.first)
            workload.demand[:], workload.peak_demand[:] = self.steps.mean(mean), self.steps.mean(peak)
            gained = (1 + stated.software_gain_per_year) ** ((inputs.horizon - 1) * inputs.months / 12)
            workload.software_gain_so_far = (1 + stated.software_gain_so_far) * gained - 1
            for name in ("training", "gpus_per_replica", "replica_sizes", "software_gain_per_year"):
                workload.ClearField(name)
        for offer in later.serverless_offers:
            for prices in (getattr(offer, name) for name in SERVERLESS_PRICES):
                prices[:] = (prices[0] if prices else 0) * self.price_level
        return later


def _keep_last_values(row: Message) -> None:
    """Cut each series of a row, and of the rows within it, to its last value."""
    for field, value in row.ListFields():
        if rule_of(field).series:
            del value[:-1]
        elif field.message_type and not is_map(field) and field.name != "sources":
            for inner in value if field.is_repeated else [value]:
                _keep_last_values(inner)


def _later_demand(inputs: Inputs, workload: Workload, periods: int) -> tuple[Floats, Floats]:
    """A workload's mean and peak in each period after the horizon. A training run has none."""
    if workload.HasField("training"):
        return np.zeros(periods), np.zeros(periods)
    per_year = 12 // inputs.months
    repeated = per_year if workload.seasonal else 1
    mean, peak = (
        np.append(past, np.broadcast_to(list(series), inputs.horizon))[-repeated:]
        for past, series in (
            (workload.past_demand, workload.demand),
            (workload.past_peak_demand, workload.peak_demand),
        )
    )
    year = np.arange(periods) // per_year
    if workload.later_demand:
        stated = np.array(workload.later_demand)[np.minimum(year, len(workload.later_demand) - 1)]
        if not mean.any():
            return stated, stated
        factor = stated / mean.mean()
    else:
        growth = 1 + np.pad(list(workload.later_growth), (0, periods))
        # A season grows over the same season of the year before, and any other period over the last.
        factor = np.cumprod(growth)[year] if workload.seasonal else np.cumprod(growth[year] ** (1 / per_year))
    return np.resize(mean, periods) * factor, np.resize(peak, periods) * factor
