"""Given the decisions, chooses which GPUs serve which workload.

First it finds the cheapest allocation by pool. Many are usually as cheap, so it then goes through the
periods in turn, and takes the one that moves the fewest GPUs from where they were the period before.
"""

from collections import defaultdict, deque
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from typing import Any, TypeAlias

import numpy as np
from scipy import sparse

from fleetplan.solver.arrays import Floats, Ints
from fleetplan.solver.formulate import Formulation
from fleetplan.solver.matrix import Matrix, Role
from fleetplan.solver.search.backends import highs

Shares: TypeAlias = dict[tuple[int, int, int], float]  # GPUs by workload, system and source.

_NOTHING = 1e-9  # GPUs
_TIE = 1e-7  # Scaled cost


@dataclass(frozen=True)
class Allocation:
    x: Floats  # The whole solution, allocations and shortfalls included.
    shares: list[Shares]  # By period.
    capacity: Floats  # [workload, period]


def allocate(formulation: Formulation, decisions: Floats) -> Allocation | None:
    """None if the decisions cannot serve what must be served."""
    # HiGHS fixes its number of threads once for each calling thread. The caller's may be set otherwise.
    with ThreadPoolExecutor(1) as own_thread:
        return own_thread.submit(_allocate, formulation, decisions).result()


def _allocate(formulation: Formulation, decisions: Floats) -> Allocation | None:
    x = decisions.copy()
    flows = np.flatnonzero(formulation.matrix.role == Role.FLOW)
    cheapest = formulation.matrix.restricted(x, flows)
    shares: list[Shares] = [{} for _ in range(formulation.inputs.horizon)]
    if len(flows):
        for cost in (*formulation.shortfalls, formulation.matrix.cost):
            if (found := _optimal_face(replace(cheapest, cost=cost[flows]))) is None:
                return None
            cheapest, x[flows] = found
        spreader = _Spreader(formulation, x)
        for period in range(formulation.inputs.horizon):
            now = np.flatnonzero(cheapest.period == period)
            if len(now):
                before = shares[period - 1] if period else {}
                shares[period] = spreader.settle(
                    period, cheapest.restricted(x[flows], now), flows[now], before
                )
    return _tidied(formulation, x, shares)


def _solve(program: Matrix) -> Any:
    solver = highs.load(replace(program, cost=program.cost / program.cost_scale()), presolve="off")
    solver.run()
    return solver.getSolution() if solver.getModelStatus() == highs.Status.kOptimal else None


def _optimal_face(program: Matrix) -> tuple[Matrix, Floats] | None:
    """The program narrowed to its optimal solutions, and one of them.

    A column or row with a nonzero dual value stays where it is in every optimal solution.
    """
    if (solution := _solve(program)) is None:
        return None
    x, activity = np.array(solution.col_value), np.array(solution.row_value)
    held, tight = np.abs(solution.col_dual) > _TIE, np.abs(solution.row_dual) > _TIE
    face = replace(
        program,
        lower=np.where(held, x, program.lower),
        upper=np.where(held, x, program.upper),
        row_lower=np.where(tight, activity, program.row_lower),
        row_upper=np.where(tight, activity, program.row_upper),
    )
    return face, x


class _Spreader:
    """Turns allocations by pool into allocations by site and offer, and writes its choices back to x."""

    def __init__(self, formulation: Formulation, x: Floats) -> None:
        self._x, self._fleet = x, formulation.fleet
        self._pools = formulation.fleet.pools
        self._usable = formulation.fleet.usable.value(x)
        self._allocated, self._lent = (
            np.full(part.shape, -1) for part in (self._fleet.allocated, self._fleet.lent)
        )
        self._allocated.flat[self._fleet.allocated.cells] = self._fleet.allocated.columns
        self._lent.flat[self._fleet.lent.cells] = self._fleet.lent.columns

    def _pool(self, workload: int, source: int) -> int:
        """The pool through which a workload draws on a source."""
        pools = self._pools
        return pools.anywhere if pools.draws_on[workload, -1] else int(pools.of_source[source])

    def settle(self, period: int, program: Matrix, columns: Ints, before: Shares) -> Shares:
        allocated = self._allocated[..., period]
        before = {
            (w, k, source): gpus
            for (w, k, source), gpus in before.items()
            if self._usable[k, source, period] > 0 and allocated[w, k, self._pool(w, source)] >= 0
        }
        solution = _solve(self._least_change(period, program, columns, before))
        kept: Shares = {}
        if solution is not None:  # Else rounding has closed the face, and the allocation in x stands.
            values = solution.col_value
            self._x[columns] = values[: len(columns)]
            kept = dict(zip(before, values[len(columns) :], strict=True))
        return self._fill(period, kept)

    def _least_change(self, period: int, program: Matrix, columns: Ints, before: Shares) -> Matrix:
        """Add a column for the part of each earlier share that is kept.

        The GPUs moved are (allocated - kept) + (before - kept), so this minimizes allocated - 2 * kept.
        What is kept must fit its source, its workload's allocation, and what its pool lends.
        """
        allocated, lent = self._allocated[..., period], self._lent[..., period]
        cost = np.isin(columns, allocated).astype(float)
        program = replace(program, cost=cost).with_columns(
            sparse.csr_array((len(program.row_upper), len(before))),
            np.full(len(before), -2.0),
            np.array(list(before.values())),
        )
        place = {column: position for position, column in enumerate(columns.tolist())}
        within_source: defaultdict[tuple[int, int], list[int]] = defaultdict(list)
        within_column: defaultdict[int, list[int]] = defaultdict(list)
        for keep, (w, k, source) in enumerate(before, len(columns)):
            pool = self._pool(w, source)
            within_source[k, source].append(keep)
            within_column[place[allocated[w, k, pool]]].append(keep)
            if pool == self._pools.anywhere:
                within_column[place[lent[k, self._pools.of_source[source]]]].append(keep)
        terms = [
            *([(keep, 1.0) for keep in keeps] for keeps in within_source.values()),
            *([(column, -1.0), *((keep, 1.0) for keep in keeps)] for column, keeps in within_column.items()),
        ]
        flat = np.array([term for row in terms for term in row]).reshape(-1, 2)
        starts = np.cumsum([0, *map(len, terms)])
        rows = sparse.csr_array(
            (flat[:, 1], flat[:, 0].astype(int), starts), shape=(len(terms), len(program.cost))
        )
        upper = [self._usable[k, source, period] for k, source in within_source] + [0.0] * len(within_column)
        return program.with_rows(rows, np.array(upper))

    def _fill(self, period: int, kept: Shares) -> Shares:
        """Place the rest of each allocation in the first sources with room, owned ones before rented."""
        allocated, pools = self._allocated[..., period], self._pools
        wanted = np.where(allocated >= 0, self._x[allocated], 0.0)
        free = self._usable[..., period].copy()
        shares = defaultdict(float, kept)
        for (w, k, source), gpus in kept.items():
            wanted[w, k, self._pool(w, source)] -= gpus
            free[k, source] -= gpus
        queues: dict[tuple[int, int], deque[int]] = {}
        # The last pool is "anywhere", so workloads tied to a region are placed first.
        for pool, k, w in np.argwhere(wanted.T > _NOTHING).tolist():
            if (k, pool) not in queues:
                inside = (pools.of_source == pool) | (pool == pools.anywhere)
                queues[k, pool] = deque(np.flatnonzero(inside & (free[k] > _NOTHING)).tolist())
            sources, gpus = queues[k, pool], float(wanted[w, k, pool])
            while gpus > _NOTHING and sources:
                taken = min(gpus, float(free[k, sources[0]]))
                shares[w, k, sources[0]] += taken
                free[k, sources[0]] -= taken
                gpus -= taken
                if free[k, sources[0]] <= _NOTHING:
                    sources.popleft()
        return {key: gpus for key, gpus in sorted(shares.items()) if gpus > _NOTHING}


def _tidied(formulation: Formulation, x: Floats, shares: list[Shares]) -> Allocation:
    """Restate x from the final shares, so that every table and cost is drawn from the same figures."""
    inputs, fleet, pools = formulation.inputs, formulation.fleet, formulation.fleet.pools
    allocated = np.zeros(fleet.allocated.shape)
    for period, gpus in enumerate(shares):
        w, k, source = np.array(list(gpus), dtype=np.int64).reshape(-1, 3).T
        pool = np.where(pools.draws_on[w, -1], pools.anywhere, pools.of_source[source])
        np.add.at(allocated[..., period], (w, k, pool), list(gpus.values()))
    fleet.allocated.assign(x, allocated)
    capacity = np.einsum("wkpt,wk->wt", allocated, inputs.throughput)
    unserved, missing = shortfalls(formulation, capacity)
    fleet.unserved.assign(x, unserved / inputs.best_throughput[:, None])
    fleet.missing_buffer.assign(x, missing / inputs.best_throughput[:, None])
    return Allocation(x, shares, capacity)


def shortfalls(formulation: Formulation, capacity: Floats) -> tuple[Floats, Floats]:
    """Unserved demand and missing buffer, by [workload, period], less the noise of floating point."""
    inputs = formulation.inputs
    unserved = inputs.demand - capacity
    missing = inputs.required - np.maximum(capacity, inputs.demand)
    noise = 1e-10 * inputs.required
    return np.where(unserved > noise, unserved, 0.0), np.where(missing > noise, missing, 0.0)
