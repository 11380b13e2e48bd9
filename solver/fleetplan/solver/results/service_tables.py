"""Writes a plan's tables of service: what serves each workload, and how well."""

from typing import TypeAlias

import numpy as np
from google.protobuf.internal.containers import RepeatedCompositeFieldContainer

from fleetplan.solver.arrays import OFFER, PERIOD, Floats, ratio
from fleetplan.solver.inputs.resolve.inputs import Inputs
from fleetplan.solver.model import Formulation
from fleetplan.solver.model.variables.operations import Operations
from fleetplan.solver.results.allocate import AllocatedSolution
from fleetplan.v1 import Allocation, Plan, Tail

_Rows: TypeAlias = "RepeatedCompositeFieldContainer[Allocation]"
_NOISE = 1e-12


def write_service(plan: Plan, formulation: Formulation, allocation: AllocatedSolution) -> None:
    write_allocations(sized_in(plan, formulation.inputs), formulation.fleet, allocation)
    if formulation.inputs.loads.placed_kinds:
        write_placed(plan, formulation.fleet, allocation.x)
        runs = {row.id for row in formulation.inputs.workloads.rows if row.HasField("training")}
        plan.allocations.extend(row for row in plan.sized_allocations if row.workload in runs)
        plan.allocations.sort(key=lambda row: (row.period, formulation.inputs.workloads.index[row.workload]))
    write_serverless(plan, formulation.fleet, allocation.x)
    _write_coverage(plan, formulation, allocation.x)


def sized_in(plan: Plan, inputs: Inputs) -> _Rows:
    """The table of the allocations that the fleet is sized by."""
    return plan.sized_allocations if inputs.loads.placed_kinds else plan.allocations


def write_placed(plan: Plan, fleet: Operations, x: Floats) -> None:
    """Writes the whole replicas that are fitted to a fleet, and the loose GPUs beside them."""
    inputs, replicas = fleet.inputs, fleet.service.replicas
    placed = replicas.placed.value(x)
    placed = np.where(replicas.is_whole[:, None, None, None], np.rint(placed), placed)
    for kind, source, b, period in np.argwhere(placed > _NOISE).tolist():
        w, k, size, *_ = replicas.kinds[kind]
        amount = placed[kind, source, b, period]
        plan.allocations.add(
            period=inputs.periods.labels[period],
            block=inputs.loads.blocks.labels[b],
            workload=inputs.workloads.axis.labels[w],
            system=inputs.systems.axis.labels[k],
            site=fleet.pools.places[source][0],
            offer=fleet.pools.places[source][1],
            gpus=amount * (size or 1),
            replicas=round(amount) if size else 0,
            gpus_per_replica=size,
            capacity=amount * replicas.each[kind, source, 0, period] * inputs.loads.best_rate[w, 0, period],
        )


def write_allocations(rows: _Rows, fleet: Operations, allocation: AllocatedSolution) -> None:
    inputs, loads = fleet.inputs, fleet.inputs.loads
    service, runs, pools = fleet.service, fleet.runs, fleet.pools
    idle = ratio(service.standby.value(allocation.x), service.by_pool.value(allocation.x), 0.0)
    training = runs.replicas.value(allocation.x)
    replica, pool_of = loads.replica.tolist(), pools.of_source.tolist()
    efficiency = pools.efficiency[pools.of_source].tolist()
    for period, label in enumerate(inputs.periods.labels):
        shares = dict(allocation.shares[period])
        rate = loads.rate[..., period].tolist()
        for r, k, source in np.argwhere(training[..., period]).tolist():
            for b in range(len(loads.share)):
                shares[int(runs.workload[r]), k, source, b] = round(training[r, k, source, period])
        for (w, k, source, b), amount in sorted(shares.items()):
            gpus = amount * (replica[w][k] or 1)
            capacity = gpus * rate[w][k] * efficiency[source]
            rows.add(
                period=label,
                block=loads.blocks.labels[b],
                workload=inputs.workloads.axis.labels[w],
                system=inputs.systems.axis.labels[k],
                site=pools.places[source][0],
                offer=pools.places[source][1],
                gpus=gpus,
                replicas=round(amount) if replica[w][k] else 0,
                gpus_per_replica=replica[w][k],
                capacity=capacity,
                standby=capacity * idle[w, pool_of[source], b, period],
            )


def write_serverless(plan: Plan | Tail, fleet: Operations, x: Floats) -> None:
    serverless = fleet.service.serverless
    offers, workloads, blocks, periods = (axis.labels for axis in serverless.axes)
    share = serverless.share.value(x)
    for period, w, b, o in np.argwhere(share.swapaxes(OFFER, PERIOD)).tolist():
        sent = share[o, w, b, period]
        plan.serverless.add(
            period=periods[period],
            block=blocks[b],
            workload=workloads[w],
            offer=offers[o],
            share=sent,
            output_tokens=sent * serverless.output_tokens[w, b, period],
            cost=round(sent * serverless.bill[o, w, b, period], 2),
            carbon_tonnes=sent * serverless.tonnes[o, w, b, period],
        )


def _write_coverage(plan: Plan, formulation: Formulation, x: Floats) -> None:
    service, loads = formulation.fleet.service, formulation.inputs.loads
    workloads, blocks, periods = (axis.labels for axis in service.axes)
    sent = np.minimum(service.serverless.taken.value(x), 1)
    unserved, missing = service.shortfalls(x)
    lost = (service.capacity - service.replicas.capacity).value(x) * loads.has_menu[:, None, None]
    columns = {
        "demand": loads.demand,
        "serverless_demand": loads.demand * sent,
        "required": loads.required * (1 - sent),
        "capacity": service.capacity.value(x) * loads.best_rate,
        "unserved_demand": unserved * loads.best_rate,
        "missing_buffer": missing * loads.best_rate,
        "lost_to_rounding": np.where(lost > 1e-7, lost, 0) * loads.best_rate,
    }
    figures = np.stack(list(columns.values()), axis=-1).tolist()
    for period, label in enumerate(periods):
        for w in np.flatnonzero(~loads.is_run).tolist():
            for b, block in enumerate(blocks):
                values = dict(zip(columns, figures[w][b][period], strict=True))
                plan.coverage.add(period=label, workload=workloads[w], block=block, **values)
