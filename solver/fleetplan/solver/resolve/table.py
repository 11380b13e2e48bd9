"""A list of rows as arrays."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from fleetplan.solver.arrays import Axis, Bools, Floats, Ints


class Table:
    """One of the problem's lists, read a field at a time."""

    def __init__(self, name: str, rows: Sequence[Any], periods: int) -> None:
        self.rows = list(rows)
        self.axis = Axis(name, [row.id for row in self.rows])
        self.index = {label: position for position, label in enumerate(self.axis.labels)}
        self._periods = periods

    def __len__(self) -> int:
        return len(self.rows)

    def given(self, field: str) -> Bools:
        return np.array([row.HasField(field) for row in self.rows], dtype=bool)

    def number(self, field: str, unset: float = 0.0) -> Floats:
        return np.array([getattr(row, field) if row.HasField(field) else unset for row in self.rows], float)

    def whole(self, field: str) -> Ints:
        return self.number(field).astype(np.int64)

    def series(self, field: str, unset: float = 0.0) -> Floats:
        """[row, period]"""
        values = np.empty((len(self.rows), self._periods))
        for position, row in enumerate(self.rows):
            values[position] = list(getattr(row, field)) or unset
        return values

    def limit(self, field: str) -> Floats:
        """[row, period], and infinite where no limit is given."""
        return self.series(field, np.inf)
