"""Random draws from a problem's spreads. Each is one path of demand, prices, supply, rates and delays."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from enum import IntEnum

import numpy as np

from fleetplan.schema.periods import Calendar
from fleetplan.solver.arrays import Floats, Ints
from fleetplan.solver.inputs.resolve.inputs import Inputs
from fleetplan.solver.inputs.resolve.signals import Signals, first_period
from fleetplan.solver.inputs.sampling.bands import (
    demand_band,
    drifting_band,
    share_of_whole,
    steady_band,
    whole_demand,
)
from fleetplan.solver.inputs.sampling.checks import spreads_by_workload
from fleetplan.solver.inputs.sizing.fitted import DEVIATIONS_IN_A_BAND
from fleetplan.v1 import DelayRisk, Estimate, Problem, Workload

# Each `NAME_spread` of the problem gives each draw's `NAME_factor`, which drifts over time.
FACTORS = ("price", "energy_price", "cloud_price", "cloud_supply")

_Generators = Callable[..., np.random.Generator]  # One for each source of chance, which some numbers name.


class Stream(IntEnum):
    """What draws are for. No two streams share a draw, whatever their seeds."""

    PLANNING = 0
    TESTING = 1


@dataclass(frozen=True, eq=False)
class SteadyRisk:
    """A figure that never changes, but is unknown until it shows.

    It is a delay in months, or how far one system's estimates are off, as a power of their error ratios.
    With neither `delay` nor `system`, it is a factor on every rate.
    """

    values: Floats  # [draw]
    shows: int  # The first period in which it can be seen, or else the last.
    delay: DelayRisk | None = None
    system: str = ""
    error_ratios: dict[str, float] = field(default_factory=dict)  # By workload.

    @property
    def is_delay(self) -> bool:
        return self.delay is not None


@dataclass(frozen=True, eq=False)
class Draws:
    """Many draws, or the scenarios that they are reduced to."""

    workloads: list[Workload]  # Those whose demand has a spread.
    demand: Floats  # [draw, workload, period]
    factors: dict[str, Floats]  # [draw, period]
    steady: list[SteadyRisk]

    def __len__(self) -> int:
        return len(self.demand)

    @property
    def total_demand(self) -> Floats:
        """[draw, period], in GPUs."""
        weights = np.array([gpus_per_demand(workload) for workload in self.workloads])
        return np.asarray(np.einsum("fwt,w->ft", self.demand, weights))

    def take(self, chosen: Ints) -> "Draws":
        """A copy of some draws."""
        factors = {name: paths[chosen] for name, paths in self.factors.items()}
        steady = [replace(risk, values=risk.values[chosen]) for risk in self.steady]
        return Draws(self.workloads, self.demand[chosen], factors, steady)


def draw(problem: Problem, estimates: Sequence[Estimate], count: int, stream: Stream) -> Draws:
    """Random draws from the spreads. A larger count or a further spread changes none that were there."""
    uncertainty, calendar = problem.uncertainty, Calendar.of(problem.horizon)

    def generator(*source: int) -> np.random.Generator:
        return np.random.default_rng([uncertainty.seed, stream, *source])

    pairs = spreads_by_workload(problem)
    correlation = uncertainty.demand_correlation
    places = {workload.id: place for place, workload in enumerate(problem.workloads)}
    shared = generator(1, 1).standard_normal((count, calendar.periods)) * math.sqrt(correlation)
    demand = np.zeros((count, len(pairs), calendar.periods))
    for w, (workload, index) in enumerate(pairs):
        place = places[workload.continues or workload.id]
        own = generator(2, place).standard_normal(shared.shape) * math.sqrt(1 - correlation)
        whole = whole_demand(problem, workload, calendar)
        band = demand_band(uncertainty.demand_spreads[index], whole, calendar)
        demand[:, w] = band.paths(shared + own) * share_of_whole(workload, whole, calendar)
    factors = {}
    for place, name in enumerate(FACTORS):
        if spread := getattr(uncertainty, f"{name}_spread"):
            shocks = generator(3, place).standard_normal((count, calendar.periods))
            factors[name] = drifting_band(spread, calendar).paths(shocks)
    steady = list(_steady_risks(Inputs(problem), estimates, count, generator))
    return Draws([workload for workload, _ in pairs], demand, factors, steady)


def _steady_risks(
    inputs: Inputs, estimates: Sequence[Estimate], count: int, generator: _Generators
) -> Iterator[SteadyRisk]:
    uncertainty, signals, last = inputs.problem.uncertainty, Signals(inputs), inputs.horizon - 1
    runs_from = np.minimum(first_period(signals.at_work), last)  # [workload, system]
    for place, risk in enumerate(uncertainty.delay_risks):
        months = np.where(generator(4, place).random(count) < risk.probability, float(risk.months), 0.0)
        if risk.system:
            due = first_period(signals.delivered)[inputs.systems.index[risk.system]]
        else:
            due = first_period(signals.opened)[inputs.sites.index[risk.site]]
        yield SteadyRisk(months, min(int(due), last), delay=risk)
    if uncertainty.throughput_spread:
        shocks = generator(3, len(FACTORS)).standard_normal((count, 1))
        factors = steady_band(uncertainty.throughput_spread).paths(shocks).ravel()
        yield SteadyRisk(factors, int(runs_from[inputs.loads.throughput > 0].min(initial=last)))
    for k, system in enumerate(inputs.systems.axis.labels if uncertainty.estimate_risk else ()):
        doubtful = [row for row in estimates if row.system == system and row.error_ratio > 1]
        ratios: dict[str, float] = {}
        shows = last
        for row in doubtful:
            w = inputs.workloads.index[row.workload]
            name = inputs.workloads.rows[w].continues or row.workload  # Its parts share the widest band.
            ratios[name] = max(ratios.get(name, 1), row.error_ratio)
            shows = min(shows, int(runs_from[w, k]))
        if ratios:
            powers = generator(5, k).standard_normal(count) / DEVIATIONS_IN_A_BAND
            yield SteadyRisk(powers, shows, system=system, error_ratios=ratios)


def gpus_per_demand(workload: Workload) -> float:
    """The GPUs of its fastest system that a unit of demand takes. With none, its peak counts as one."""
    return 1 / (max(workload.throughput_per_gpu.values(), default=0) or max(workload.demand, default=0) or 1)
