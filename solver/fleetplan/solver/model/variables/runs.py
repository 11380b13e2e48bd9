"""Training runs: where each goes, and the GPUs that it holds there."""

import numpy as np

from fleetplan.solver.arrays import ON_SYSTEM, PERIOD, PLACE, ROW, Axis, Bools, Floats, Ints, ratio
from fleetplan.solver.inputs.resolve.inputs import Inputs
from fleetplan.solver.matrix import Role
from fleetplan.solver.model.builder import ModelBuilder
from fleetplan.solver.model.parts import ONCE
from fleetplan.solver.model.variables.pools import Pools


class Runs:
    """The replicas that each training run holds. Arrays are [run, system, source, period]."""

    def __init__(self, model: ModelBuilder, inputs: Inputs, pools: Pools, stocked: Bools) -> None:
        """Add the columns. `stocked` says where GPUs could be, by [system, source, period]."""
        loads = inputs.loads
        self.workload: Ints = np.flatnonzero(loads.is_run)
        runs, deadline = self.workload, loads.deadline[self.workload]
        names = Axis("workload", [inputs.workloads.axis.labels[w] for w in runs.tolist()])
        self.axes = (names, inputs.systems.axis, pools.sources, inputs.periods)
        self.replica: Ints = loads.replica[runs, :, None, None]
        # The share of the run that one GPU does in one period.
        pace = loads.rate[runs] / loads.demand[runs, 0, deadline][:, None, None]
        self.pace: Floats = pace[:, :, None] * pools.efficiency[pools.of_source, None]
        allowed = pools.may_use[runs][:, None, pools.of_source, None] & loads.window[runs, None, None]
        allowed = allowed & _held_to(inputs, pools, runs)
        hourly = [False] * len(inputs.sites) + [offer.hourly for offer in inputs.offers.rows]
        self.hourly: Bools = np.array(hourly, dtype=bool)[:, None]  # [source, 1]
        multiple = [1] * len(inputs.sites) + [offer.gpu_multiple for offer in inputs.offers.rows]
        # [source, 1]: the GPUs that are rented, and released, together.
        self.lot: Ints = np.array(multiple, dtype=np.int64)[:, None]
        # On an hourly offer, the fewest replicas that fill whole lots. Elsewhere 1.
        self.filling: Ints = np.where(self.hourly, self.lot // np.gcd(self.lot, self.replica), 1)
        enough = np.ceil(ratio(np.ones(1), self.pace * self.replica * self.filling, 0.0)) * self.filling
        self.most: Floats = np.where(allowed & stocked, enough, 0.0)
        self.replicas = model.add_columns(
            "run_replicas", self.axes, Role.COUNT, self.most, lot_size=self.replica
        )
        model.decide("runs", self.axes, self.replicas, binds=False)
        self.gpus = self.replicas * self.replica
        most_hourly = self.most * self.replica * self.hourly  # GPUs
        self.whole_lots = model.add_columns("run_lots", self.axes, Role.COUNT, most_hourly // self.lot)
        # Means over the period's hours: the GPUs that work on an hourly offer, and that work anywhere.
        self.by_the_hour = model.add_columns("run_hourly_gpus", self.axes, Role.FLOW, most_hourly)
        self.working = self.gpus * ~self.hourly + self.by_the_hour
        # [offer, period]: the rented GPUs that runs give back early, likewise as a mean.
        offer_of_source = np.arange(len(hourly)) - len(inputs.sites)
        given_back = self.gpus * self.hourly - self.by_the_hour
        self.released = given_back.sum(ROW, ON_SYSTEM).group(offer_of_source, len(inputs.offers))
        model.aggregate(self.replicas.sum(PLACE, PERIOD))
        self.place_axes = (*self.axes[:PERIOD], ONCE)
        may_go = self.most.any(axis=PERIOD, keepdims=True)
        self.placed = model.add_columns("run_here", self.place_axes, Role.BINARY, may_go)


def _held_to(inputs: Inputs, pools: Pools, runs: Ints) -> Bools:
    """Whether each run's own system, site or offer allows a place, by [run, system, source, 1]."""
    systems = inputs.systems.axis.labels
    cells = [
        run.system in ("", system) and (run.site, run.offer) in (("", ""), place)
        for run in (inputs.workloads.rows[w].training for w in runs)
        for system in systems
        for place in pools.places
    ]
    return np.array(cells, dtype=bool).reshape(len(runs), len(systems), len(pools.places), 1)
