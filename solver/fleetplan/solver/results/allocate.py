"""Given the decisions, chooses which GPUs serve which workload.

It settles whole replicas first, and then finds the cheapest allocation by pool around them. Many are usually
as cheap, so it goes through the periods in turn, and takes the one that moves the fewest GPUs from where
they were the period before. Where workloads have menus of sizes, replicas of those are placed last.
"""

from dataclasses import dataclass, replace

import numpy as np

from fleetplan.solver.arrays import OFFER, Floats
from fleetplan.solver.highs import in_own_thread
from fleetplan.solver.matrix import Role
from fleetplan.solver.model import Formulation
from fleetplan.solver.model.variables.operations import Operations
from fleetplan.solver.results.disaggregate import Disaggregator, Shares
from fleetplan.solver.results.linear_programs import optimal_face
from fleetplan.solver.results.placing import place_replicas
from fleetplan.solver.results.replicas import with_replicas

_NO_SHARE = 1e-12
_NO_KW = 1e-9


@dataclass(frozen=True)
class AllocatedSolution:
    x: Floats  # The whole solution, allocations and shortfalls included.
    shares: list[Shares]  # By period.


def allocate(formulation: Formulation, decisions: Floats, hint: Floats) -> AllocatedSolution | None:
    """The cheapest allocation, or None if demand cannot be served. `hint` has replicas that may fit."""
    return in_own_thread(_allocate, formulation, decisions, hint)


def _allocate(formulation: Formulation, decisions: Floats, hint: Floats) -> AllocatedSolution | None:
    """Allocates, and then fits replicas. In periods where they do not fit, it chooses the two together."""
    joint_periods: list[int] = []
    while True:
        with_rows = replace(formulation, matrix=formulation.matrix.with_lazy_rows(joint_periods))
        if (found := _cheapest(with_rows, decisions, hint)) is None:
            return None
        if not (failed := place_replicas(formulation, found.x, hint, joint_periods)):
            return restated(formulation.fleet, found.x, found.shares)
        joint_periods += failed


def _cheapest(formulation: Formulation, decisions: Floats, hint: Floats) -> AllocatedSolution | None:
    matrix, service = formulation.matrix, formulation.fleet.service
    is_free = np.isin(matrix.role, (Role.FLOW, Role.COUNT)) & ~formulation.tail_columns
    runs, derived = formulation.fleet.runs, formulation.model.derived
    for settled in (runs.replicas, runs.whole_lots, runs.by_the_hour, *(columns for columns, _ in derived)):
        is_free[settled.columns] = False
    free = np.flatnonzero(is_free)
    shares = [Shares() for _ in range(formulation.inputs.horizon)]
    if (x := with_replicas(formulation, decisions, free, hint)) is None:
        return None
    if len(free):
        whole = matrix.role == Role.COUNT
        held = matrix.fixed(whole, x)
        cheapest = held.relaxed().restricted(x, free)
        excess = (service.capacity + service.serverless.taken * service.required) * service.may_overshoot
        no_more_than_required = [excess.coefficients(len(x))] if len(excess.cells) else []
        for cost in (*formulation.shortfalls, matrix.cost, *no_more_than_required):
            if (found := optimal_face(replace(cheapest, cost=cost[free]))) is None:
                return None
            cheapest, x[free] = found
        disaggregator = Disaggregator(formulation.fleet, x)
        for period in range(formulation.inputs.horizon):
            if len(in_period := np.flatnonzero(cheapest.period == period)):
                before = shares[period - 1] if period else {}
                program = cheapest.restricted(x[free], in_period)
                shares[period] = disaggregator.settle(period, program, free[in_period], before)
    return AllocatedSolution(x, shares)


def restated(fleet: Operations, x: Floats, shares: list[Shares]) -> AllocatedSolution:
    """Rewrites x from the final shares, so that every table and cost is drawn from the same figures."""
    service, pools = fleet.service, fleet.pools
    allocated = np.zeros(service.allocated.shape)
    for period, amounts in enumerate(shares):
        w, k, source, b = np.array(list(amounts), dtype=np.int64).reshape(-1, 4).T
        np.add.at(allocated[..., period], (w, k, pools.drawn_by[w, source], b), list(amounts.values()))
    service.allocated.assign(x, allocated)
    service.standby.assign(x, np.clip(service.standby.value(x), 0, service.by_pool.value(x)))
    sent = service.serverless.share.value(x)
    total = np.maximum(sent.sum(axis=OFFER), 1)
    service.serverless.share.assign(x, np.where(sent > _NO_SHARE, sent, 0) / total)
    kw = fleet.power.supplied.value(x)
    fleet.power.supplied.assign(x, np.where(kw > _NO_KW, kw, 0))
    unserved, missing = service.shortfalls(x)
    served = service.kept(service.demand).value(x) - unserved
    service.traffic.overflow.assign(x, service.traffic.cheapest_overflow(x, served))
    service.unserved.assign(x, unserved)
    service.missing_buffer.assign(x, missing)
    return AllocatedSolution(x, shares)
