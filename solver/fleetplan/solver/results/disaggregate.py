"""Turns allocations by pool into allocations by site and offer, moving as little as it can."""

from collections import defaultdict, deque
from dataclasses import replace
from typing import TypeAlias

import numpy as np
from scipy import sparse

from fleetplan.solver.arrays import PERIOD, Floats, Ints
from fleetplan.solver.matrix import Matrix
from fleetplan.solver.model.variables.operations import Operations
from fleetplan.solver.model.variables.pools import Pools
from fleetplan.solver.model.variables.stocks import Stocks
from fleetplan.solver.results.linear_programs import solve_lp

# Replicas, or else loose GPUs, by workload, system, source and block.
Shares: TypeAlias = dict[tuple[int, int, int, int], float]

_NOISE = 1e-9


def _held_by_source(stocks: Stocks, pools: Pools, x: Floats) -> Floats:
    """Holdings by [stock, source, block, period]. The largest replicas go first, where they were before."""
    loose = np.maximum(stocks.gpus.value(x), 0)
    replicas = np.rint(stocks.replicas.value(x))
    held = np.zeros((len(stocks), *loose.shape[1:]))
    cells = np.argwhere(np.moveaxis(replicas, PERIOD, 0)).tolist()
    for period, stock, pool, b in sorted(cells, key=lambda cell: (cell[0], -cell[1])):
        k, size = stocks.system[stock], stocks.size[stock]
        sources = np.flatnonzero(pools.of_source == pool)
        before = held[stock, sources, b, period - 1] if period else 0
        for most in (before, np.inf):
            room = np.minimum(np.floor(loose[k, sources, b, period] / size + 1e-6), most)
            left = replicas[stock, pool, b, period] - held[stock, sources, b, period].sum()
            placed = np.diff(np.minimum(np.cumsum(room), left), prepend=0)
            held[stock, sources, b, period] += placed
            loose[k, sources, b, period] -= placed * size
    held[: len(loose)] = np.maximum(loose, 0)
    return held


class Disaggregator:
    """Splits each pool's allocations among its sources, and writes its choices among ties back to x."""

    def __init__(self, fleet: Operations, x: Floats) -> None:
        self._x, self._pools, self._stocks = x, fleet.pools, fleet.stocks
        self._stock: list[list[int]] = fleet.stocks.of_workload.tolist()
        self._pool: list[list[int]] = fleet.pools.drawn_by.tolist()
        self._held = _held_by_source(fleet.stocks, fleet.pools, x)
        self._allocated, self._lent = fleet.service.allocated.column_grid(), fleet.service.lent.column_grid()

    def settle(self, period: int, program: Matrix, columns: Ints, before: Shares) -> Shares:
        """A period's shares: of the solutions of `program`, the one that is nearest to `before`."""
        allocated, held = self._allocated[..., period], self._held[..., period]
        before = {
            (w, k, source, b): amount
            for (w, k, source, b), amount in before.items()
            if held[self._stock[w][k], source, b] > 0 and allocated[w, k, self._pool[w][source], b] >= 0
        }
        solution = solve_lp(self._least_change(period, program, columns, before))
        kept: Shares = {}
        if solution is not None:  # Rounding can make the program infeasible, and then x stands.
            values = solution.col_value
            self._x[columns] = values[: len(columns)]
            kept = dict(zip(before, values[len(columns) :], strict=True))
        for (w, k, source, b), amount in kept.items():
            if self._stocks.is_whole[self._stock[w][k]]:
                kept[w, k, source, b] = float(np.floor(amount + 1e-6))
        return self.fill(period, kept)

    def _least_change(self, period: int, program: Matrix, columns: Ints, before: Shares) -> Matrix:
        """The program with a column for the part of each earlier share that is kept.

        What moves is (allocated - kept) + (before - kept), so this minimizes allocated - 2 * kept.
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
        within_source: defaultdict[tuple[int, int, int], list[int]] = defaultdict(list)
        within_column: defaultdict[int, list[int]] = defaultdict(list)
        for keep, (w, k, source, b) in enumerate(before, len(columns)):
            pool, stock = self._pool[w][source], self._stock[w][k]
            within_source[stock, source, b].append(keep)
            within_column[place[allocated[w, k, pool, b]]].append(keep)
            if pool == self._pools.anywhere:
                within_column[place[lent[stock, self._pools.of_source[source], b]]].append(keep)
        terms = [
            *([(keep, 1.0) for keep in keeps] for keeps in within_source.values()),
            *([(column, -1.0), *((keep, 1.0) for keep in keeps)] for column, keeps in within_column.items()),
        ]
        flat = np.array([term for row in terms for term in row]).reshape(-1, 2)
        starts = np.cumsum([0, *map(len, terms)])
        columns_used, weights = flat[:, 0].astype(int), flat[:, 1]
        rows = sparse.csr_array((weights, columns_used, starts), shape=(len(terms), len(program.cost)))
        upper = [self._held[(*where, period)] for where in within_source] + [0.0] * len(within_column)
        return program.with_rows(rows, np.array(upper))

    def fill(self, period: int, kept: Shares) -> Shares:
        """The shares that are kept, and the rest of each allocation where there is room, sites first."""
        allocated, pools = self._allocated[..., period], self._pools
        wanted = np.where(allocated >= 0, self._x[allocated], 0.0)
        free = self._held[..., period].copy()
        shares = defaultdict(float, kept)
        for (w, k, source, b), amount in kept.items():
            wanted[w, k, self._pool[w][source], b] -= amount
            free[self._stock[w][k], source, b] -= amount
        queues: dict[tuple[int, int, int], deque[int]] = {}
        # The last pool is "anywhere", so workloads tied to a region are placed first.
        for b, pool, k, w in np.argwhere(wanted.T > _NOISE).tolist():
            stock = self._stock[w][k]
            room = free[stock, :, b]
            if (stock, pool, b) not in queues:
                inside = pools.lends[pools.of_source] if pool == pools.anywhere else pools.of_source == pool
                queues[stock, pool, b] = deque(np.flatnonzero(inside & (room > _NOISE)).tolist())
            sources, amount = queues[stock, pool, b], float(wanted[w, k, pool, b])
            while amount > _NOISE and sources:
                taken = min(amount, float(room[sources[0]]))
                shares[w, k, sources[0], b] += taken
                room[sources[0]] -= taken
                amount -= taken
                if room[sources[0]] <= _NOISE:
                    sources.popleft()
        return {key: amount for key, amount in sorted(shares.items()) if amount > _NOISE}
