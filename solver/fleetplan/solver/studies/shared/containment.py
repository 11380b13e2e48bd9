"""Tells from two matrices whether one problem can never be cheaper than another."""

from collections import Counter
from typing import Any

import numpy as np
from scipy import sparse

from fleetplan.solver.arrays import Ints
from fleetplan.solver.model import Formulation
from fleetplan.solver.model.linear import ONE
from fleetplan.solver.model.parts import Block

_ROUNDING = 1e-12
_NOISE = 1e-9
_COLUMN_AXIS = 1


def never_cheaper(narrow: Formulation, wide: Formulation, added: float = 0) -> bool:
    """True if each solution of `narrow` is one of `wide` too, at no higher cost. False if that is unclear.

    `added` counts toward each cost of `wide`. No column is ever negative, so a row with larger weights and a
    lower limit implies the other.
    """
    inner, outer = narrow.matrix, wide.matrix
    columns = _places(narrow.model.column_blocks, wide.model.column_blocks)
    if (columns < 0).any() or (inner.role != outer.role[columns]).any():
        return False
    costs = outer.cost[columns]
    costs[ONE] += added - _NOISE * abs(added)
    if not (_at_most(inner.upper, outer.upper[columns]) & _at_most(costs, inner.cost)).all():
        return False
    rows = _places(wide.model.row_blocks, narrow.model.row_blocks)
    matched = np.flatnonzero(rows >= 0)
    # This pairs each row of `wide` with that of `narrow`, and brings the two to one scale.
    pick = sparse.csr_array(
        (narrow.row_scale[rows[matched]] / wide.row_scale[matched], (matched, rows[matched])),
        shape=(len(rows), len(inner.row_upper)),
    )
    terms = outer.rows[:, columns]
    limits = pick @ inner.row_upper
    excess = terms - pick @ inner.rows
    slack = _ROUNDING * abs(terms)
    implied = ((excess - slack).maximum(0).sum(axis=_COLUMN_AXIS) == 0) & _at_most(limits, outer.row_upper)
    same = ((-excess - slack).maximum(0).sum(axis=_COLUMN_AXIS) == 0) & _at_most(outer.row_upper, limits)
    same &= pick @ np.isfinite(inner.row_lower) > 0
    idle = terms.maximum(0) @ np.minimum(inner.upper, 1e30) <= outer.row_upper
    return bool(np.where(np.isfinite(outer.row_lower), implied & same, implied | idle).all())


def _at_most(small: Any, large: Any) -> Any:
    return (small <= large) | np.isclose(small, large, rtol=_ROUNDING, atol=0)


def _places(blocks: list[Block], among: list[Block]) -> Ints:
    """The place of each column or row among the others, by its name and labels, or -1 if it has none."""
    place_of = {key: place for place, key in enumerate(_keys(among))}
    return np.array([place_of.get(key, -1) for key in _keys(blocks)], dtype=np.int64)


def _keys(blocks: list[Block]) -> list[tuple[Any, ...]]:
    keys: list[tuple[Any, ...]] = []
    seen: Counter[str] = Counter()
    for block in blocks:
        seen[block.name] += 1
        names = [(block.name, seen[block.name])] * len(block.cells)
        places = zip(block.axes, block.indexes if block.axes else (), strict=True)
        keys += zip(names, *([axis.labels[i] for i in index.tolist()] for axis, index in places), strict=True)
    return keys
