"""Given a fleet that is sized in GPUs, places whole replicas in it that come as near as they can to that."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from scipy import sparse

from fleetplan.solver.arrays import Floats, Ints
from fleetplan.solver.matrix import Matrix, Role
from fleetplan.solver.model import Formulation
from fleetplan.solver.model.variables.replicas import Replicas
from fleetplan.solver.results.replicas import without_spares
from fleetplan.solver.search.fitting import fit_counts, fits

_WORTH_KEEPING = 0.1  # The share by which a GPU weighs less where it served the period before.
_NOISE = 1e-7


def place_replicas(formulation: Formulation, x: Floats, hint: Floats, done: list[int]) -> list[int]:
    """Places replicas in x, which has them already in the periods `done`. Gives the periods with no fit."""
    matrix, placed = formulation.matrix, formulation.fleet.service.replicas.placed
    grid, weight = placed.column_grid(), _weights(formulation)
    failed = []
    service = formulation.fleet.service
    # For each workload, block and period: the capacity that it was sized for, and what each column brings.
    targets = service.capacity.value(x).ravel()
    capacities = service.replicas.capacity.as_rows(len(x)).tocsc()
    for period, (columns, rows) in matrix.lazy_programs(x).items():
        cost = weight.copy()
        before = grid[..., period - 1] if period else np.full(grid.shape[:-1], -1)
        served = (grid[..., period] >= 0) & (before >= 0) & (x[before] > 0)
        cost[grid[..., period][served]] *= 1 - _WORTH_KEEPING
        program = replace(rows, cost=cost[columns])
        found = x[columns] if period in done else fit_counts(program, hint[columns])
        if found is None:
            failed.append(period)
        else:
            brought = capacities[:, columns].tocsr()
            own = np.flatnonzero(np.diff(brought.indptr))
            x[columns] = _near_targets(program, found, brought[own], targets[own])
            _merge(service.replicas, x, grid[..., period], program, columns)
    return failed


def _weights(formulation: Formulation) -> Floats:
    """The GPUs that each column takes, weighted more where serving costs more."""
    replicas, pools = formulation.fleet.service.replicas, formulation.fleet.pools
    price = pools.serving_cost[:, pools.of_source]  # By workload and source.
    highest: Floats = np.array([by_source.max(initial=0) or 1 for by_source in price])
    relative_price = price / highest[:, None]
    gpus = replicas.gpus * (1 + 10 * relative_price[replicas.workload, :, None, None])
    return gpus.coefficients(formulation.model.columns)


def _near_targets(program: Matrix, x: Floats, capacities: sparse.csr_array, targets: Floats) -> Floats:
    """Gives back capacity above the targets, and uses the room that this leaves for missed targets."""
    largest_first = np.argsort(-program.cost, kind="stable")[: np.count_nonzero(program.cost)]

    def trimmed(x: Floats) -> Floats:
        held = program.with_rows(-capacities, -np.minimum(targets, capacities @ x))
        return without_spares(held, x, largest_first)

    lean = trimmed(x)
    fuller = _topped_up(program, lean.copy(), capacities, targets)
    return lean if np.array_equal(fuller, lean) else trimmed(fuller)


def _topped_up(program: Matrix, x: Floats, capacities: sparse.csr_array, targets: Floats) -> Floats:
    """Adds replicas while a target is missed: the one with room that gains most for each GPU first."""
    rows = program.rows.tocsc()
    counts = np.flatnonzero(program.role == Role.COUNT)
    takes, brings = rows[:, counts].maximum(0).tocoo(), capacities[:, counts].tocoo()
    while True:
        room = program.row_upper - rows @ x
        lack = np.maximum(targets - capacities @ x, 0)
        gain = np.bincount(brings.col, np.minimum(brings.data, lack[brings.row]), len(counts))
        gain[takes.col[takes.data > np.maximum(room, 0)[takes.row] + _NOISE]] = 0
        gain[x[counts] >= program.upper[counts]] = 0
        if gain.max(initial=0) <= _NOISE:
            return x
        x[counts[np.argmax(gain / program.cost[counts])]] += 1


def _merge(replicas: Replicas, x: Floats, grid: Ints, program: Matrix, columns: Ints) -> None:
    """In each place, swaps a workload's replicas for any that do as much in fewer GPUs, and fit.

    `grid` holds the columns of one period, by [kind, source, block]. `program` is in the period's `columns`.
    """
    counts = np.where((grid >= 0) & replicas.is_whole[:, None, None], x[grid], 0)
    places = {(*replicas.kinds[kind][:2], source, b) for kind, source, b in np.argwhere(counts > 0).tolist()}
    for w, k, source, b in places:
        kinds = np.flatnonzero((replicas.workload == w) & (replicas.system == k))
        kinds = kinds[np.argsort(-replicas.size[kinds])]
        sizes, held = replicas.size[kinds], counts[kinds, source, b]
        throughputs = sizes * np.array([replicas.kinds[kind].relative_rate for kind in kinds])
        fewest = min(_covers(throughputs, throughputs @ held), key=lambda cover: sizes @ cover)
        if sizes @ fewest < sizes @ held:
            x[grid[kinds, source, b]] = fewest
            if not fits(program, x[columns]):
                x[grid[kinds, source, b]] = held


def _covers(throughputs: Floats, work: float) -> Iterator[Floats]:
    """Counts that do the work: as many of each size as it fills, down to one size that takes all the rest."""
    counts = np.zeros(len(throughputs))
    for index, each in enumerate(throughputs):
        needed = max(work - throughputs @ counts, 0) / each
        counts[index] = np.ceil(needed - _NOISE / each)
        yield counts.copy()
        counts[index] = np.floor(needed)
