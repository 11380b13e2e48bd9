"""Given the decisions, chooses how many whole replicas each workload gets, and which sites hold them."""

from dataclasses import replace

import numpy as np
from scipy import sparse

from fleetplan.solver import highs
from fleetplan.solver.arrays import Bools, Floats, Ints
from fleetplan.solver.matrix import FEW_COUNTS, Matrix, Role
from fleetplan.solver.model import Formulation

_NODES_TO_FIND = 2000
_NODES_TO_IMPROVE = 20
_MOST_SECONDS = 2.0  # Only a tight fit of many counts, with no hint, gets near this.
_TOLERANCE = 1e-8
_WORTH_KEEPING = 0.9  # Under 1, or a replica that is no longer needed would stay.


def with_replicas(formulation: Formulation, decisions: Floats, free: Ints, hint: Floats) -> Floats | None:
    """The decisions with their counts set: least short, then cheapest, then fewest and least moved.

    None if no counts were found that serve what must be served. Each choice is a small MIP that ends on a
    count of nodes. Where there are too many counts for that, those of the hint are only trimmed.
    """
    matrix, x = formulation.matrix, decisions.copy()
    counts = matrix.role == Role.COUNT
    if not counts[free].any():
        return x
    assert matrix.hints
    costs = [*formulation.shortfalls, matrix.cost]
    earlier = _earlier_columns(formulation)
    service = formulation.fleet.service
    allocation_columns = [*service.allocated.columns, *service.replicas.placed.columns]
    allocated = counts & np.isin(np.arange(len(x)), allocation_columns)
    periods = [free[matrix.period[free] == period] for period in np.unique(matrix.period[free])]
    for part in [free] if _spans_periods(matrix.restricted(x, free)) else periods:
        given = hint[part] if hint.any() else None
        part_costs = [cost[part] for cost in costs]
        first = _feasible(matrix.restricted(x, part), part_costs, allocated[part], given)
        if first is None:
            return None
        x[part] = first
    for columns in periods:
        program, gpus = matrix.restricted(x, columns), matrix.hints.lot_size[columns]
        if counts[columns].sum() <= FEW_COUNTS:
            best = _lexicographic(program, [cost[columns] for cost in costs], x[columns])
            cheapest, start = best or (program, x[columns])
            before = np.where(earlier[columns] >= 0, x[earlier[columns]], 0)
            x[columns] = _fewest(cheapest, start, gpus, before)
        largest_first = np.argsort(-gpus, kind="stable")
        x[columns] = without_spares(program, x[columns], largest_first[counts[columns][largest_first]])
    return x


def _feasible(program: Matrix, costs: list[Floats], allocated: Bools, hint: Floats | None) -> Floats | None:
    """A feasible solution, with the hint's counts if they fit. For many counts the LP can give a hint."""
    if hint is None and len(program.whole) > FEW_COUNTS:
        if not (fractions := _lexicographic(program.relaxed(), costs, None)):
            return None
        hint = np.floor(fractions[1] + _TOLERANCE)
    found = None
    if hint is not None:
        found = _lexicographic(program.fixed(allocated, hint), costs, None)
    found = found or _lexicographic(program, costs, None)
    return found[1] if found else None


def _spans_periods(program: Matrix) -> bool:
    """Whether a row ties periods together, as a cash budget does."""
    periods, starts = program.period[program.rows.indices], program.rows.indptr[:-1]
    return bool((np.minimum.reduceat(periods, starts) < np.maximum.reduceat(periods, starts)).any())


def _earlier_columns(formulation: Formulation) -> Ints:
    """For each count, the same count in the period before, or -1."""
    earlier = np.full(formulation.model.columns, -1)
    for counts in (formulation.fleet.service.allocated, formulation.fleet.stocks.replicas):
        grid = counts.column_grid()
        earlier[grid[..., 1:][grid[..., 1:] >= 0]] = grid[..., :-1][grid[..., 1:] >= 0]
    return earlier


def _solve_mip(program: Matrix, start: Floats | None) -> Floats | None:
    solver = highs.load(
        replace(program, cost=program.cost / program.cost_scale()),
        mip_rel_gap=0.0,
        mip_feasibility_tolerance=_TOLERANCE,
        mip_max_nodes=_NODES_TO_FIND if start is None else _NODES_TO_IMPROVE,
        time_limit=_MOST_SECONDS,
        **highs.SUB_MIP,
    )
    if start is not None:
        solver.setSolution(len(start), np.arange(len(start), dtype=np.int32), start)
    solver.run()
    if not highs.has_solution(solver):
        return start
    x = np.array(solver.getSolution().col_value)
    x[program.whole] = np.round(x[program.whole])
    return x


def _lexicographic(program: Matrix, costs: list[Floats], x: Floats | None) -> tuple[Matrix, Floats] | None:
    """The program held to the least of each cost in turn, and a solution of it."""
    objectives = [cost for cost in costs if cost.any()]
    if not objectives and x is None:  # Nothing has a cost, but a solution must still be found.
        objectives = costs[:1]
    for cost in objectives:
        if (x := _solve_mip(replace(program, cost=cost), x)) is None:
            return None
        row = cost / (np.abs(cost).max() or 1)
        program = program.with_rows(sparse.csr_array(row[None]), np.array([row @ x + _TOLERANCE / 10]))
    return None if x is None else (program, x)


def _fewest(program: Matrix, x: Floats, gpus: Floats, before: Floats) -> Floats:
    """Minimizes the GPUs in replicas, less a reward for those that stay as they were."""
    stays = np.flatnonzero(gpus * before > 0)
    no_entries = sparse.csr_array((len(program.row_upper), len(stays)))
    kept = program.with_columns(no_entries, np.zeros(len(stays)), before[stays])
    # No more can stay than there are: stay - count <= 0.
    counts = sparse.eye_array(len(x), format="csr")[stays]
    within = sparse.hstack([-counts, sparse.eye_array(len(stays))], format="csr")
    kept = replace(kept, cost=np.concatenate([gpus, -_WORTH_KEEPING * gpus[stays]]))
    start = np.concatenate([x, np.minimum(x, before)[stays]])
    fewer = _solve_mip(kept.with_rows(within, np.zeros(len(stays))), start)
    return x if fewer is None else fewer[: len(x)]


def without_spares(program: Matrix, x: Floats, order: Ints) -> Floats:
    """Lowers these columns of x in place, in this order, as far as the rows allow."""
    columns, activity = program.rows.tocsc(), program.rows @ x
    for column in order[x[order] > 0]:
        span = slice(columns.indptr[column], columns.indptr[column + 1])
        rows, weights = columns.indices[span], columns.data[span]
        room = np.where(weights < 0, program.row_upper[rows], program.row_lower[rows]) - activity[rows]
        spare = min(x[column], (-room / weights).min(initial=np.inf))
        if program.role[column] == Role.COUNT:
            spare = np.floor(spare + _TOLERANCE)
        if spare > 0:
            x[column] -= spare
            activity[rows] -= spare * weights
    return x
