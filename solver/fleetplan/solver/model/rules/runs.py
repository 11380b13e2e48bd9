"""Training runs. `cover_demand` sees to it that each is done by its deadline."""

import numpy as np

from fleetplan.solver.arrays import ON_SYSTEM, PERIOD, PLACE
from fleetplan.solver.inputs.resolve.inputs import Inputs
from fleetplan.solver.model.builder import ModelBuilder
from fleetplan.solver.model.linear import Linear
from fleetplan.solver.model.variables.fleet import Fleet


def keep_runs_in_one_place(model: ModelBuilder, inputs: Inputs, fleet: Fleet) -> None:
    """A run has one system in one site or offer, and does all its work there.

    sum_t pace[r, k, t] * working[r, k, source, t] <= (1 + room) * placed[r, k, source]   (share of the run)
    sum_k,source placed[r, k, source] = 1

    `room` is the work of one more replica in each period, since replicas come whole.
    """
    runs = fleet.runs
    room = (runs.pace * runs.replica * (runs.most > 0)).sum(axis=PERIOD, keepdims=True)
    done = (runs.working * runs.pace).move(PERIOD, 0, 1)
    model.require("run_here", runs.place_axes, done - runs.placed * (1 + room))
    # The row above is slack by the solver's tolerance, which a very long run could hide a replica in.
    held = runs.replicas - runs.placed.spread(PERIOD, 0, inputs.horizon, inputs.horizon) * runs.most
    model.require("run_replicas_here", runs.axes, held)
    places = runs.placed.sum(ON_SYSTEM, PLACE, PERIOD) - Linear.constant(np.ones(len(runs.workload)))
    model.require("run_once", runs.axes[:1], places, equal=True)


def run_by_the_hour(model: ModelBuilder, inputs: Inputs, fleet: Fleet) -> None:
    """On an hourly offer, a run may release the whole lots that it holds for any part of the period.

    working[r, k, offer, t] = gpus * hours / H <= gpus[r, k, offer, t]               (GPUs)
    gpus - working <= gpu_multiple * whole_lots[r, k, offer, t] <= gpus
    """
    runs = fleet.runs
    hourly = runs.by_the_hour.varies()
    in_lots = runs.whole_lots * runs.lot
    model.require("run_hours", runs.axes, runs.by_the_hour - runs.gpus, where=hourly)
    model.require("run_lots_held", runs.axes, in_lots - runs.gpus, where=hourly)
    model.require("run_lots_released", runs.axes, runs.gpus - runs.by_the_hour - in_lots, where=hourly)


def fit_runs(model: ModelBuilder, inputs: Inputs, fleet: Fleet) -> None:
    """The runs in one site or offer fit its GPUs, at every hour.

    sum_r gpus[r, k, source, t] <= usable[k, source, b, t]                           (GPUs)
    """
    axes = (inputs.systems.axis, fleet.pools.sources, inputs.loads.blocks, inputs.periods)
    model.require("runs_fit", axes, -fleet.stocks.gpus, where=fleet.training.varies())


def limit_run_sizes(model: ModelBuilder, inputs: Inputs, fleet: Fleet) -> None:
    """A run holds no more GPUs than it can use.

    sum_k,source gpus[r, k, source, t] <= max_gpus[r]                                (GPUs)
    """
    runs, workloads = fleet.runs, inputs.workloads
    model.limit(
        "problem.workloads[{}].training.max_gpus",
        (workloads.axis, inputs.periods),
        runs.gpus.sum(ON_SYSTEM, PLACE).group(runs.workload, len(workloads)),
        np.array([workload.training.max_gpus or np.inf for workload in workloads.rows]),
        title="the cap on {subject}'s size",
        remedy="let {subject} use {amount} more GPU{s}",
        bottleneck=None,  # A run at its full size holds nothing back.
    )


RULES = (keep_runs_in_one_place, run_by_the_hour, fit_runs, limit_run_sizes)
