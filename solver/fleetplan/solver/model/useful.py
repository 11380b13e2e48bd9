"""The most GPUs that demand could fill. More never helps, so this bounds orders and rentals."""

from typing import NamedTuple

import numpy as np

from fleetplan.solver.arrays import PERIOD, Floats, later_max, ratio
from fleetplan.solver.inputs.resolve.inputs import Inputs
from fleetplan.solver.inputs.resolve.tail import TailInputs
from fleetplan.solver.model.variables.pools import Pools


class UsefulGpus(NamedTuple):
    """The most GPUs that could be used, by [system, source, period]. The sources are sites, then offers."""

    from_then_on: Floats  # In the horizon.
    later: Floats  # In any step of the tail. It has one period.


def useful_gpus(inputs: Inputs, pools: Pools, later: TailInputs | None) -> UsefulGpus:
    now = _from_then_on(inputs, pools)
    in_tail = _from_then_on(later, Pools(later)) if later else np.zeros_like(now)
    return UsefulGpus(now, in_tail[..., :1])


def _from_then_on(inputs: Inputs, pools: Pools) -> Floats:
    loads = inputs.loads
    gpus = np.zeros((len(inputs.systems), len(pools), inputs.horizon))
    early = loads.needed.max(axis=PERIOD, keepdims=True)  # A run may go at any time in its window.
    needed = np.where(loads.window, early, loads.needed)
    for efficiency in np.unique(pools.efficiency):
        rate = loads.rate * loads.best_replica_rate[..., None]
        replica = loads.best_replica[..., None]
        each = ratio(needed[:, None], rate * efficiency, 0.0)
        each = np.where(replica > 0, np.ceil(ratio(each, replica.astype(float), 0.0)) * replica, each)
        gpus += np.einsum("wkt,wp->kpt", each, pools.may_use & (pools.efficiency == efficiency))
    most = later_max(gpus)
    return np.asarray(np.where(most > 0, np.maximum(most, 1), 0)[:, pools.of_source])
