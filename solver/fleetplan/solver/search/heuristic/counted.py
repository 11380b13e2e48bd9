"""Finds the parts of a matrix that have to do with counts."""

import numpy as np

from fleetplan.solver.arrays import Bools
from fleetplan.solver.matrix import Hints, Matrix, Role


class Counted:
    def __init__(self, matrix: Matrix, hints: Hints) -> None:
        terms, counts = abs(matrix.rows), matrix.role == Role.COUNT
        self.rows: Bools = terms @ counts > 0
        # Ceilings that only say how many counts fit.
        self.sizing: Bools = (matrix.role == Role.CEILING) & (self.rows @ terms > 0)
        # Counts that are smaller than any lot, and the ceilings that size them. They hardly move a bound.
        small = counts & (hints.lot_size < hints.lot_size[matrix.role == Role.LOT].min(initial=np.inf))
        self.fine: Bools = small | (self.sizing & ((terms @ small) @ terms > 0))
