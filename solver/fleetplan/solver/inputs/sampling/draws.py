"""Random draws from a problem's spreads. Each is one path of demand, prices, supply and delays."""

import math
from dataclasses import dataclass
from enum import IntEnum

import numpy as np

from fleetplan.schema.periods import Calendar
from fleetplan.solver.arrays import Floats, ratio
from fleetplan.solver.inputs.sampling.bands import (
    demand_band,
    drifting_band,
    series,
    steady_band,
    whole_demand,
)
from fleetplan.solver.inputs.sampling.checks import spreads_by_workload
from fleetplan.v1 import Problem, Workload

# Each `NAME_spread` of the problem gives each draw's `NAME_factor`.
FACTORS = ("price", "energy_price", "cloud_price", "cloud_supply", "throughput")


class Stream(IntEnum):
    """What draws are for. No two streams share a draw, whatever their seeds."""

    PLANNING = 0
    TESTING = 1


@dataclass(frozen=True, eq=False)
class Draws:
    """Many draws, or the scenarios that they are reduced to."""

    workloads: list[Workload]  # Those whose demand has a spread.
    demand: Floats  # [draw, workload, period]
    factors: dict[str, Floats]  # [draw, period], or [draw, 1] for one that never changes.
    delays: Floats  # [draw, risk], in months.


def draw(problem: Problem, count: int, stream: Stream) -> Draws:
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
        demand[:, w] = band.paths(shared + own) * ratio(series(workload.demand, calendar), whole, 1.0)
    factors = {}
    for place, name in enumerate(FACTORS):
        if spread := getattr(uncertainty, f"{name}_spread"):
            band = steady_band(spread) if name == "throughput" else drifting_band(spread, calendar)
            factors[name] = band.paths(generator(3, place).standard_normal((count, len(band.middle))))
    delays = np.zeros((count, len(uncertainty.delay_risks)))
    for place, risk in enumerate(uncertainty.delay_risks):
        delays[:, place] = (generator(4, place).random(count) < risk.probability) * risk.months
    return Draws([workload for workload, _ in pairs], demand, factors, delays)


def gpus_per_demand(workload: Workload) -> float:
    """The GPUs of its fastest system that a unit of demand takes. With none, its peak counts as one."""
    return 1 / (max(workload.throughput_per_gpu.values(), default=0) or max(workload.demand, default=0) or 1)
