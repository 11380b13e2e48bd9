"""Turns commitments into a solution of the whole."""

import numpy as np

from fleetplan.solver.arrays import Floats
from fleetplan.solver.search.interface import Incumbent
from fleetplan.solver.search.stochastic.subproblems import Subproblems, within
from fleetplan.solver.search.warm_start import with_moves_priced

_MOST_REPAIRS = 4


def followed(apart: Subproblems, commitments: Floats, gap: float) -> Floats | None:
    """A future that cannot bear the commitments may move them, and no later one may move them back."""
    lower, upper = np.zeros(len(commitments)), np.full(len(commitments), np.inf)
    for _ in range(_MOST_REPAIRS):
        outcomes = apart.solve_fixed(commitments, gap)
        if (x := apart.joined(outcomes)) is not None:
            return x
        failed = next(future for future, outcome in enumerate(outcomes) if outcome.x is None)
        if (moved := _nearest(apart, failed, commitments, lower, upper)) is None:
            break
        lower = np.where(moved > commitments, moved, lower)
        upper = np.where(moved < commitments, moved, upper)
        commitments = moved
    return None


def improve(apart: Subproblems, best: Incumbent, gap: float) -> None:
    """Keep the best solution's commitments, and let each future do better with them."""
    if (x := best.x) is not None:
        outcomes = apart.solve_fixed(x[: apart.whole.commitments], gap, apart.whole.split(x))
        if (better := apart.joined(outcomes)) is not None:
            best.offer(better)


def _nearest(
    apart: Subproblems, future: int, commitments: Floats, lower: Floats, upper: Floats
) -> Floats | None:
    part, shared = apart.whole.parts[future], apart.whole.shared[future]
    target, chosen = np.zeros(len(part.cost)), np.isin(np.arange(len(part.cost)), shared.columns)
    target[shared.columns] = commitments[shared.commitments]
    moving = with_moves_priced(within(part, shared, lower, upper), target, chosen)
    moving.cost[: len(target)] = 0
    moving.cost[len(target) :] += 1  # Even a move that costs nothing is a move.
    (outcome,) = apart.solved([moving], gap=0.5)
    if outcome.x is None:
        return None
    moved = commitments.copy()
    moved[shared.commitments] = outcome.x[shared.columns]
    return moved
