"""Draws futures from a problem's spreads."""

import math
from dataclasses import dataclass
from enum import IntEnum

import numpy as np

from fleetplan.schema.periods import Calendar
from fleetplan.solver.arrays import Floats
from fleetplan.solver.inputs.sampling.bands import demand_band, drifting_band, steady_band
from fleetplan.solver.inputs.sampling.checks import spreads_by_workload
from fleetplan.v1 import Problem, Workload

# Each `NAME_spread` of the problem gives each future's `NAME_factor`.
FACTORS = ("price", "energy_price", "cloud_price", "cloud_supply", "throughput")


class Stream(IntEnum):
    """No two streams share a future, whatever their seeds."""

    PLANNING = 0
    TESTING = 1


@dataclass(frozen=True, eq=False)
class Draws:
    """The first axis of each array runs over the futures."""

    workloads: list[Workload]  # Those whose demand has a spread.
    demand: Floats  # [future, workload, period]
    factors: dict[str, Floats]  # [future, period], or [future, 1] for one that never changes.
    delays: Floats  # [future, risk], in months.


def draw(problem: Problem, count: int, stream: Stream) -> Draws:
    """A larger count adds futures, and a further spread adds to each. Neither changes what was drawn."""
    uncertainty, calendar = problem.uncertainty, Calendar.of(problem.horizon)

    def chance(*source: int) -> np.random.Generator:
        return np.random.default_rng([uncertainty.seed, stream, *source])

    pairs, together = spreads_by_workload(problem), uncertainty.demand_correlation
    places = {workload.id: place for place, workload in enumerate(problem.workloads)}
    shared = chance(1, 1).standard_normal((count, calendar.periods)) * math.sqrt(together)
    demand = np.zeros((count, len(pairs), calendar.periods))
    for w, (workload, index) in enumerate(pairs):
        own = chance(2, places[workload.id]).standard_normal(shared.shape) * math.sqrt(1 - together)
        band = demand_band(uncertainty.demand_spreads[index], workload.demand, calendar)
        demand[:, w] = band.paths(shared + own)
    factors = {}
    for place, name in enumerate(FACTORS):
        if spread := getattr(uncertainty, f"{name}_spread"):
            band = steady_band(spread) if name == "throughput" else drifting_band(spread, calendar)
            factors[name] = band.paths(chance(3, place).standard_normal((count, len(band.middle))))
    delays = np.zeros((count, len(uncertainty.delay_risks)))
    for place, risk in enumerate(uncertainty.delay_risks):
        delays[:, place] = (chance(4, place).random(count) < risk.probability) * risk.months
    return Draws([workload for workload, _ in pairs], demand, factors, delays)


def gpus_per_demand(workload: Workload) -> float:
    """On its fastest system, so that workloads add up. With no system, its largest demand counts as one."""
    return 1 / (max(workload.throughput_per_gpu.values(), default=0) or max(workload.demand, default=0) or 1)
