"""What an alternative plan is better at, as something that a matrix can minimize or cap."""

from dataclasses import dataclass, replace
from typing import Protocol

import numpy as np
from scipy import sparse

from fleetplan.schema.words import count, money, number
from fleetplan.solver.arrays import Floats
from fleetplan.solver.matrix import Matrix, Role
from fleetplan.solver.model import Formulation
from fleetplan.solver.model.categories import CAPEX
from fleetplan.solver.model.linear import Linear
from fleetplan.v1 import AlternativeGoal

REALLY_BETTER = 0.02  # The share of the measure that an alternative must save.
_TOLERANCE = 1e-6
_PERIOD_AXIS = 0  # Of rows by period.
_SITE_AXIS = 0  # Of the IT load.


class Measure(Protocol):
    """A figure of a solution that an alternative lowers."""

    def value(self, x: Floats) -> float: ...

    def minimized(self, matrix: Matrix) -> Matrix:
        """The matrix with the measure as its cost. It may have more columns."""

    def capped(self, matrix: Matrix, x: Floats) -> Matrix:
        """The matrix, held to solutions that measure no more than x does."""

    def in_words(self, value: float, base: float) -> str: ...


def measure_of(goal: AlternativeGoal.ValueType, formulation: Formulation, base: Floats) -> Measure:
    """The measure for a goal. `base` has the columns of the base plan."""
    if goal != AlternativeGoal.ALTERNATIVE_GOAL_FEWEST_SYSTEMS:
        return peak_measure(goal, formulation, base)
    inputs, model = formulation.inputs, formulation.model
    bought = formulation.fleet.purchases
    quotes = bought.lots.cells // (bought.lots.shape[1] * bought.lots.shape[2])
    systems = np.array([inputs.systems.index[bought.axes[0].ids(q)["system"]] for q in quotes.tolist()], int)
    shape = (len(inputs.systems), model.columns)
    return _Kinds(sparse.csr_array((np.ones(len(systems)), (systems, bought.lots.columns)), shape=shape))


def peak_measure(goal: AlternativeGoal.ValueType, formulation: Formulation, base: Floats) -> "Peak":
    """The measure for any goal but the fewest systems."""
    inputs, model = formulation.inputs, formulation.model

    def by_period(streams: list[Linear]) -> sparse.csr_array:
        rows = (amounts.as_rows(model.columns)[: inputs.horizon] for amounts in streams)
        return sum(rows, sparse.csr_array((inputs.horizon, model.columns)))

    def first(rows: sparse.csr_array, periods: int) -> sparse.csr_array:
        return sparse.csr_array(rows[:periods].sum(axis=_PERIOD_AXIS)[None])

    currency = inputs.problem.currency_code
    if goal == AlternativeGoal.ALTERNATIVE_GOAL_LEAST_CAPEX:
        paid = by_period([line.by_period for line in model.spending if line.category in CAPEX])
        return Peak(first(paid, inputs.horizon), "Capex of {}, not {}", currency)
    if goal == AlternativeGoal.ALTERNATIVE_GOAL_LEAST_POWER:
        drawn = by_period([formulation.fleet.power.it_load.sum(_SITE_AXIS)])
        return Peak(drawn, "A peak of {} of IT power, not {}")
    binding = np.ones(model.columns)
    for each in model.decisions:
        binding[each.amounts.columns] = each.binds.ravel()[each.amounts.cells]
    signed = (by_period(model.signed_capex + model.signed_opex) @ sparse.diags_array(binding)).tocsr()
    period = int((signed @ base > _TOLERANCE).argmax())
    words = f"{{}} signed for by {inputs.calendar.label(period)}, not {{}}"
    return Peak(first(signed, period + 1), words, currency)


@dataclass(frozen=True, eq=False)
class Peak:
    """The greatest of some sums of columns."""

    rows: sparse.csr_array
    words: str
    currency: str = ""  # Without one it is power.

    @property
    def _size(self) -> float:
        return float(np.abs(self.rows.data).max(initial=1))

    def value(self, x: Floats) -> float:
        return round(float((self.rows @ x).max()), 2)

    def minimized(self, matrix: Matrix) -> Matrix:
        sums = self.rows.shape[0]
        free = replace(matrix, cost=np.zeros(len(matrix.cost)))
        wide = free.with_columns(sparse.csr_array((len(matrix.row_upper), 1)), np.ones(1), np.full(1, np.inf))
        rows = sparse.hstack([self.rows / self._size, sparse.csr_array(-np.ones((sums, 1)))], format="csr")
        return wide.with_rows(rows, np.zeros(sums))

    def capped(self, matrix: Matrix, x: Floats) -> Matrix:
        rows, _, most = self.rows_for(float((self.rows @ x).max()))
        return matrix.with_rows(rows, most)

    def rows_for(self, most: float) -> tuple[sparse.csr_array, Floats, Floats]:
        """The rows that cap it at an amount, with their lower and upper bounds."""
        upper = np.full(self.rows.shape[0], most / self._size + _TOLERANCE)
        return sparse.csr_array(self.rows / self._size), np.full(len(upper), -np.inf), upper

    def in_words(self, value: float, base: float) -> str:
        if self.currency:
            return self.words.format(money(value, self.currency), money(base, self.currency))
        return self.words.format(f"{number(round(value))} kW", f"{number(round(base))} kW")


@dataclass(frozen=True, eq=False)
class _Kinds:
    """How many of some sums of columns are above 0."""

    rows: sparse.csr_array

    def value(self, x: Floats) -> float:
        return float((self.rows @ x > _TOLERANCE).sum())

    def minimized(self, matrix: Matrix) -> Matrix:
        """The matrix whose best solution has the fewest kinds, and is the cheapest of those."""
        kinds, terms = self.rows.shape[0], self.rows.tocoo()
        cheap = replace(matrix, cost=matrix.cost / (np.abs(matrix.cost) @ matrix.upper.clip(max=1) + 1) / 100)
        wide = cheap.with_columns(
            sparse.csr_array((len(matrix.row_upper), kinds)), np.ones(kinds), np.ones(kinds)
        )
        wide.role[-kinds:] = Role.BINARY
        each = np.arange(terms.nnz)
        lots = sparse.eye_array(len(matrix.cost), format="csr")[terms.col]
        binaries = sparse.csr_array((-matrix.upper[terms.col], (each, terms.row)), shape=(terms.nnz, kinds))
        return wide.with_rows(sparse.hstack([lots, binaries], format="csr"), np.zeros(terms.nnz))

    def capped(self, matrix: Matrix, x: Floats) -> Matrix:
        dropped = (self.rows @ x <= _TOLERANCE) @ self.rows > 0
        return replace(matrix, upper=np.where(dropped, 0, matrix.upper))

    def in_words(self, value: float, base: float) -> str:
        return f"{count(value, 'kind')} of system ordered, not {number(base)}"
