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
    costs, earlier = [*formulation.shortfalls, matrix.cost], _earlier_columns(formulation)
    service = formulation.fleet.service
    allocated = counts & np.isin(
        np.arange(len(x)), [*service.allocated.columns, *service.replicas.placed.columns]
    )
    periods = [free[matrix.period[free] == period] for period in np.unique(matrix.period[free])]
    for part in [free] if _spans_periods(matrix.restricted(x, free)) else periods:
        given = hint[part] if hint.any() else None
        first = _first(matrix.restricted(x, part), [cost[part] for cost in costs], allocated[part], given)
        if first is None:
            return None
        x[part] = first
    for now in periods:
        program, gpus = matrix.restricted(x, now), matrix.hints.lot_size[now]
        if counts[now].sum() <= FEW_COUNTS:
            cheapest, start = _best(program, [cost[now] for cost in costs], x[now]) or (program, x[now])
            x[now] = _fewest(cheapest, start, gpus, np.where(earlier[now] >= 0, x[earlier[now]], 0))
        largest_first = np.argsort(-gpus, kind="stable")
        x[now] = without_spares(program, x[now], largest_first[counts[now][largest_first]])
    return x


def _first(program: Matrix, costs: list[Floats], allocated: Bools, hint: Floats | None) -> Floats | None:
    """With the hint's counts if they fit. With no hint and many counts, the LP's rounded down stand in."""
    if hint is None and len(program.whole) > FEW_COUNTS:
        if not (fractions := _best(program.relaxed(), costs, None)):
            return None
        hint = np.floor(fractions[1] + _TOLERANCE)
    found = None
    if hint is not None:
        lower, upper = (np.where(allocated, hint, bound) for bound in (program.lower, program.upper))
        found = _best(replace(program, lower=lower, upper=upper), costs, None)
    found = found or _best(program, costs, None)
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


def _improved(program: Matrix, start: Floats | None) -> Floats | None:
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


def _best(program: Matrix, costs: list[Floats], x: Floats | None) -> tuple[Matrix, Floats] | None:
    """The program held to the least of each cost in turn, and a solution of it."""
    for cost in [cost for cost in costs if cost.any()] or costs[:1] * (x is None):
        if (x := _improved(replace(program, cost=cost), x)) is None:
            return None
        row = cost / (np.abs(cost).max() or 1)
        program = program.with_rows(sparse.csr_array(row[None]), np.array([row @ x + _TOLERANCE / 10]))
    return None if x is None else (program, x)


def _fewest(program: Matrix, x: Floats, gpus: Floats, before: Floats) -> Floats:
    """Minimize the GPUs in replicas, less a reward for those that stay as they were."""
    stays = np.flatnonzero(gpus * before > 0)
    kept = program.with_columns(
        sparse.csr_array((len(program.row_upper), len(stays))), np.zeros(len(stays)), before[stays]
    )
    within = sparse.hstack(
        [-sparse.eye_array(len(x), format="csr")[stays], sparse.eye_array(len(stays))], format="csr"
    )
    kept = replace(kept, cost=np.concatenate([gpus, -_WORTH_KEEPING * gpus[stays]]))
    start = np.concatenate([x, np.minimum(x, before)[stays]])
    fewer = _improved(kept.with_rows(within, np.zeros(len(stays))), start)
    return x if fewer is None else fewer[: len(x)]


def without_spares(program: Matrix, x: Floats, order: Ints) -> Floats:
    """Take away all of these columns that no row needs, in this order. It changes x."""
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
