"""Given a fleet that is sized in GPUs, places whole replicas in it that come as near as they can to that."""

from dataclasses import replace

import numpy as np
from scipy import sparse

from fleetplan.solver.arrays import Floats
from fleetplan.solver.formulate import Formulation
from fleetplan.solver.matrix import Matrix, Role
from fleetplan.solver.search.fitting import fitted

_LACK = 50  # What a GPU's worth of lacking capacity weighs, against one GPU that is used.
_WORTH_KEEPING = 0.1  # The share of that by which a GPU weighs less where it served the period before.
_NOISE = 1e-7


def place_replicas(formulation: Formulation, x: Floats, hint: Floats, done: list[int]) -> list[int]:
    """Set x's lazy columns, but for the periods that are `done`. Gives those in which they cannot fit."""
    matrix, placed = formulation.matrix, formulation.fleet.service.replicas.placed
    grid, weight, failed = placed.column_grid(), _weights(formulation), []
    lacks, capacities = _lacks(formulation, x)
    for period in np.setdiff1d(matrix.period[matrix.lazy], done).tolist():
        now = np.flatnonzero(matrix.lazy & (matrix.period == period))
        cost = weight.copy()
        before = grid[..., period - 1] if period else np.full(grid.shape[:-1], -1)
        cost[grid[..., period][(grid[..., period] >= 0) & (before >= 0) & (x[before] > 0)]] *= (
            1 - _WORTH_KEEPING
        )
        program = replace(matrix.restricted(x, now).with_lazy_rows([period]), cost=cost[now])
        targets = capacities[:, now]
        own = np.flatnonzero(np.diff(targets.indptr))
        found = fitted(_with_targets(program, targets[own], lacks[own]))
        if found is None and hint[now].any():
            held = np.where(program.role == Role.COUNT, hint[now], program.upper)
            found = fitted(replace(program, lower=held * (program.role == Role.COUNT), upper=held))
        if found is None:
            failed.append(period)
        else:
            x[now] = _topped_up(program, found[: len(now)], targets[own], lacks[own])
    return failed


def _weights(formulation: Formulation) -> Floats:
    """[column]: the GPUs that each takes. They weigh more where serving costs more."""
    replicas, pools = formulation.fleet.service.replicas, formulation.fleet.pools
    price = pools.serving_cost[:, pools.of_source]
    dearness = price / np.where(price.any(axis=1), price.max(axis=1, initial=0), 1)[:, None]
    gpus = replicas.gpus * (1 + 10 * dearness[replicas.workload, :, None, None])
    return gpus.coefficients(formulation.model.columns)


def _lacks(formulation: Formulation, x: Floats) -> tuple[Floats, sparse.csr_array]:
    """[workload, block and period]: the capacity that the fleet was sized for, and what each column brings."""
    service = formulation.fleet.service
    return service.capacity.value(x).ravel(), service.replicas.capacity.as_rows(formulation.model.columns)


def _with_targets(program: Matrix, capacities: sparse.csr_array, targets: Floats) -> Matrix:
    """With a column for what each target lacks."""
    count = len(targets)
    wide = program.with_columns(
        sparse.csr_array((len(program.row_upper), count)), np.full(count, _LACK), np.full(count, np.inf)
    )
    return wide.with_rows(sparse.hstack([-capacities, -sparse.eye_array(count)], format="csr"), -targets)


def _topped_up(program: Matrix, x: Floats, capacities: sparse.csr_array, targets: Floats) -> Floats:
    """While a target is missed, add the replica with room that takes the fewest GPUs for what it makes up."""
    rows, counts = program.rows.tocsc(), np.flatnonzero(program.role == Role.COUNT)
    takes, brings = rows[:, counts].maximum(0).toarray(), capacities[:, counts].toarray()
    while True:
        room, lack = program.row_upper - rows @ x, np.maximum(targets - capacities @ x, 0)
        fits = (takes <= np.maximum(room, 0)[:, None] + _NOISE).all(axis=0) & (
            x[counts] < program.upper[counts]
        )
        gain = np.minimum(brings, lack[:, None]).sum(axis=0) * fits
        if gain.max(initial=0) <= _NOISE:
            return x
        x[counts[np.argmax(gain / program.cost[counts])]] += 1
