"""The steps into which the tail, the years after the horizon, is cut."""

import math
from itertools import pairwise

import numpy as np
from numpy.typing import ArrayLike

from fleetplan.solver.arrays import Axis, Floats, Ints
from fleetplan.solver.inputs.resolve.inputs import NEVER, Inputs

_SMALL_PROBLEM = 6  # Sites and workloads together.
_MOST_FINE_YEARS = 10
_MOST_YEARS = 100


class TailSteps:
    """Short steps until the hardware that a plan could leave has expired, and one long one for its sites.

    Periods count from the horizon's start, and discounting runs from its end. Arrays are [step].
    """

    def __init__(self, inputs: Inputs, until: int = 0) -> None:
        self.first = inputs.horizon
        per_year = 12 // inputs.months
        fine_years = min(math.ceil(_hardware_span(inputs) / per_year), _MOST_FINE_YEARS)
        self.fine_end = self.first + max(fine_years, 1) * per_year
        longest = min(max(_hardware_span(inputs), _site_span(inputs)), _MOST_YEARS * per_year)
        self.last_end = max(self.fine_end, self.first + longest, until)

        length = max(_step_months(inputs) // inputs.months, 1)
        edges = np.unique([*range(self.first, self.fine_end, length), self.fine_end, self.last_end])
        self.start, self.end = edges[:-1], edges[1:]
        self.is_fine = self.start < self.fine_end
        self.axis = Axis("period", [inputs.calendar.label(period) for period in self.start.tolist()])

        # Sites open and close by the year. The long step counts as one.
        self.year: Ints = (self.start - self.first) // per_year
        self.year_start: Ints = self.first + np.arange(self.year[-1] + 1) * per_year
        self.year_end: Ints = np.append(self.year_start[1:], self.last_end)
        self.years = Axis("period", [inputs.calendar.label(period) for period in self.year_start.tolist()])

        self._discounts = inputs.discount(np.arange(self.last_end - self.first))
        self._service = np.concatenate([[0.0], np.cumsum(self._discounts)])
        # What paying 1 in each period of a step is worth at the horizon's end.
        self.weight: Floats = self._worth(self.start, self.end)

    def __len__(self) -> int:
        return len(self.start)

    def share(self, first: ArrayLike, end: ArrayLike = NEVER) -> Floats:
        """[..., step]: the discounted share of each step that lies from `first` up to, and without, `end`."""
        first = np.clip(np.asarray(first)[..., None], self.start, self.end)
        end = np.clip(np.asarray(end)[..., None], first, self.end)
        return np.asarray(self._worth(first, end) / self.weight)

    def mean(self, by_period: Floats) -> Floats:
        """The discounted mean over each step, of values for each period of the tail."""
        edges = pairwise([0, *(self.end - self.first)])
        return np.array([np.average(by_period[a:b], weights=self._discounts[a:b]) for a, b in edges])

    def next_start(self, period: Ints) -> Ints:
        """The first period, from these on, in which a step starts."""
        return np.asarray(np.append(self.start, NEVER)[np.searchsorted(self.start, period)])

    def _worth(self, first: Ints, end: Ints) -> Floats:
        return np.asarray(self._service[end - self.first] - self._service[first - self.first])


def has_tail(inputs: Inputs) -> bool:
    """Whether a plan could leave anything, and that is to be valued."""
    return inputs.values_what_is_left and bool(len(inputs.sites) or _hardware_span(inputs))


def _step_months(inputs: Inputs) -> int:
    """A step's length: a year, or a quarter where there are seasons or where one rack counts.

    Within a step, units to spare make up for those that expire later in it. Quarters take thrice the time.
    """
    is_small = len(inputs.sites) + len(inputs.workloads) <= _SMALL_PROBLEM
    return 3 if is_small or any(workload.seasonal for workload in inputs.problem.workloads) else 12


def _hardware_span(inputs: Inputs) -> int:
    """For how many periods after the horizon a unit or a rental may still serve."""
    terms = inputs.periods_up(inputs.offers.whole("term_months"))
    spans = [*(terms - 1), *(inputs.signed_rentals.period("last_period") + 1 - inputs.horizon)]
    if len(inputs.sites):
        spans += [*inputs.service_life(inputs.systems)]
        for leases in (inputs.quotes, inputs.signed_orders):
            spans += [*inputs.periods_up(leases.whole("lease_term_months"))]
    return int(max([0, *spans]))


def _site_span(inputs: Inputs) -> int:
    """For how many periods after the horizon a build, contract, pod or late delivery may still serve."""
    builds, contracts = inputs.sites.part("build"), inputs.sites.part("contract")
    options = inputs.power_options
    delay = sum(inputs.periods_up(builds.whole(name)) for name in ("lead_time_months", "delay_months"))
    spans = [
        *(inputs.service_life(builds) + delay),
        *(inputs.periods_up(contracts.whole("term_months")) + delay),
        *(inputs.service_life(options) + inputs.periods_up(options.whole("lead_time_months"))),
        *inputs.service_life(inputs.equipment),
    ]
    if len(inputs.sites):
        spans.append(_hardware_span(inputs) + inputs.delivery_delay.max() - 1)
        late = inputs.signed_orders.period("delivery_period") - inputs.horizon
        spans += [*(late + _hardware_span(inputs))]
        spans += [
            inputs.calendar.index(row.last_period) + 1 - inputs.horizon
            for row in inputs.problem.existing_fleet
            if row.last_period
        ]
    return int(max([0, *spans]))
