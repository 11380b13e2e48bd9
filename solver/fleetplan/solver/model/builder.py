"""What rules write to: named blocks of columns and rows, and costs by category and period."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from fleetplan.solver.arrays import PERIOD, Bools, Floats, Ints, at_cells, ceil, row_of_each_term
from fleetplan.solver.matrix import Hints, Matrix, Role
from fleetplan.solver.model.assets import Asset
from fleetplan.solver.model.limits import BottleneckFinder, Limit, LimitKind, Waiver, covered_axes
from fleetplan.solver.model.linear import ONE, Linear
from fleetplan.solver.model.parts import Axes, Block, Decision, Spending, shape_of
from fleetplan.v1 import LedgerCategory


@dataclass(eq=False)
class ModelSection:
    """The columns and rows of some periods apart from the horizon, and what is spent in those periods."""

    columns: range = range(0)
    rows: range = range(0)
    spending: list[Spending] = field(default_factory=list)
    penalties: list[Linear] = field(default_factory=list)
    limits: list[Limit] = field(default_factory=list)


def _pick(values: ArrayLike, axes: Axes, cells: Ints) -> Floats:
    """The values at some cells of a grid."""
    return at_cells(np.asarray(values, dtype=float), shape_of(axes), cells)


class ModelBuilder:
    """A mixed-integer program under construction, with all that its rules have declared about it."""

    def __init__(self) -> None:
        self.column_blocks = [Block("constant", (), np.array([0]), ONE)]
        self.row_blocks: list[Block] = []
        self.limits: list[Limit] = []
        self.waivers: list[Waiver] = []
        self.obligations: list[str] = []
        self.decisions: list[Decision] = []
        self.spending: list[Spending] = []
        self.penalties: list[Linear] = []
        self.assets: list[Asset] = []
        self.signed_capex: list[Linear] = []  # The whole value of what is signed, by period.
        self.signed_opex: list[Linear] = []
        self.derived: list[tuple[Linear, Callable[[Floats], Floats]]] = []
        self.columns = 1
        self._rows = 0
        self._upper = [np.ones(1)]
        self._role = [np.full(1, float(Role.CONSTANT))]
        self._period = [np.zeros(1)]
        self._lot_size = [np.zeros(1)]
        self._aggregates: list[Linear] = []
        self._stocks: list[Linear] = []
        self._terms: list[tuple[Ints, Ints, Floats]] = []
        self._equal: list[Bools] = []
        self._ceilings: list[tuple[Linear, Linear]] = []
        self._prefix, self._first_period = "", 0

    @contextmanager
    def section(self, name: str, first_period: int) -> Iterator[ModelSection]:
        """Apply rules to periods of their own, and keep what they spend and limit out of the plan's books."""
        section = ModelSection()
        first_column, first_row = self.columns, self._rows
        books = self.spending, self.penalties, self.limits, self.waivers, self.decisions
        self.spending, self.penalties = section.spending, section.penalties
        self.limits, self.waivers, self.decisions = section.limits, [], []
        self._prefix, self._first_period = f"{name}_", first_period
        yield section
        self._prefix, self._first_period = "", 0
        self.spending, self.penalties, self.limits, self.waivers, self.decisions = books
        section.columns, section.rows = range(first_column, self.columns), range(first_row, self._rows)

    def add_columns(
        self,
        name: str,
        axes: Axes,
        role: ArrayLike,
        upper: ArrayLike,
        delay: ArrayLike = 0,
        lot_size: ArrayLike = 0,
    ) -> Linear:
        """Add a column from 0 to `upper` for each cell where that is above 0. Other cells are just 0.

        The last axis is the period in which a column is chosen, and it takes effect `delay` periods later.
        For lots and counts, `lot_size` is the GPU-periods that one brings.
        """
        cells = np.flatnonzero(np.broadcast_to(np.asarray(upper) > 0, shape_of(axes)))
        block = Block(self._prefix + name, axes, cells, self.columns)
        self.column_blocks.append(block)
        self.columns += len(cells)
        self._upper.append(_pick(upper, axes, cells))
        self._lot_size.append(_pick(lot_size, axes, cells))
        self._role.append(_pick(role, axes, cells))
        self._period.append(self._first_period + cells % len(axes[PERIOD].labels) + _pick(delay, axes, cells))
        return Linear(shape_of(axes), cells, block.positions, np.ones(len(cells)))

    def decide(
        self, table: str, axes: Axes, amounts: Linear, lead: ArrayLike = 0, binds: ArrayLike = True
    ) -> None:
        """Mark columns as decisions, each taken `lead` periods before its place on the last axis."""
        taken = np.broadcast_to(np.arange(amounts.shape[PERIOD]) - np.asarray(lead), amounts.shape)
        self.decisions.append(Decision(table, axes, amounts, taken, np.broadcast_to(binds, amounts.shape)))

    def round_up(
        self, name: str, axes: Axes, amount: Linear, upper: ArrayLike, delay: ArrayLike = 0
    ) -> Linear:
        """Add whole numbers that are no less than `amount`. Use them only where more is never better."""
        varies = amount.varies()
        whole = self.add_columns(name, axes, Role.CEILING, np.where(varies, upper, 0), delay)
        self.require(f"{name}_needed", axes, amount - whole, where=varies)
        self._ceilings.append((whole, amount))
        self.derive(whole, lambda x: ceil(amount.value(x)))
        return whole + Linear.constant(ceil(amount.fixed_part() * ~varies))

    def positive_part(self, name: str, axes: Axes, amount: Linear, delay: ArrayLike = 0) -> Linear:
        """Add columns that are at least max(0, amount). Use them only where more is never better."""
        varies = amount.varies()
        part = self.add_columns(name, axes, Role.FLOW, self.most(amount) * varies, delay)
        self.require(f"{name}_needed", axes, amount - part, where=part.varies())
        self.derive(part, lambda x: np.maximum(amount.value(x), 0))
        return part + Linear.constant(np.maximum(amount.fixed_part(), 0) * ~varies)

    def any_of(self, name: str, axes: Axes, amount: Linear, cap: ArrayLike = np.inf) -> Linear:
        """Add binaries that are 1 where a count of lots is above 0. Use them only where 1 is never better."""
        most = np.minimum(self.most(amount), cap)
        binary = self.add_columns(name, axes, Role.BINARY, most > 0)
        self.require(f"{name}_needed", axes, amount - binary * most, where=most > 0)
        self.derive(binary, lambda x: (amount.value(x) > 1e-6).astype(float))
        return binary

    def derive(self, columns: Linear, values: Callable[[Floats], Floats]) -> None:
        """Say how columns follow from the decisions, and from what was derived before them."""
        if columns:
            self.derived.append((columns, values))

    def most(self, amount: Linear) -> Floats:
        """The greatest value of each cell, going by its columns' bounds alone."""
        rises = (amount.weights > 0) & (amount.columns != ONE)
        rising = Linear(amount.shape, amount.cells[rises], amount.columns[rises], amount.weights[rises])
        return rising.value(np.concatenate(self._upper)) + amount.fixed_part()

    def round_down(self, name: str, axes: Axes, amount: Linear) -> Linear:
        """The whole part of a sum of integer columns, or less. Use it only where less is never better."""
        whole = replace(amount, weights=ceil(amount.weights))
        over = whole.weights - amount.weights
        inexact = over > 1e-9
        excess = Linear(amount.shape, amount.cells[inexact], amount.columns[inexact], over[inexact])
        return whole - self.round_up(name, axes, excess, np.inf)

    def require(
        self,
        name: str,
        axes: Axes,
        excess: Linear,
        *,
        where: ArrayLike | None = None,
        equal: ArrayLike = False,
    ) -> Block:
        """Add rows for excess <= 0, or = 0 if `equal`, in `where` or else in all cells that could break."""
        if where is None:
            where = excess.varies() | (excess.fixed_part() > 1e-9)
        wanted = np.broadcast_to(where, shape_of(axes)).ravel()
        block = Block(self._prefix + name, axes, np.flatnonzero(wanted), self._rows)
        kept = wanted[excess.cells]
        rows = self._rows + np.cumsum(wanted)[excess.cells[kept]] - 1
        self._terms.append((rows, excess.columns[kept], excess.weights[kept]))
        self._equal.append(_pick(equal, axes, block.cells) > 0)
        self.row_blocks.append(block)
        self._rows += len(block.cells)
        return block

    def limit(
        self,
        field: str,
        axes: Axes,
        used: Linear,
        allowed: Floats,
        *,
        title: str,
        remedy: str,
        bottleneck: str | BottleneckFinder | None,
        kind: LimitKind = LimitKind.SUPPLY,
        lot: ArrayLike = 1,
        step: ArrayLike = 0,
        cumulative: bool = False,
        when: Linear | None = None,
        name: str = "",
    ) -> Block:
        """Require used <= allowed * when wherever `allowed` is finite, and declare all about that limit.

        The first axis runs over its subjects: the rows of a list in the problem, such as the sites.

        field: its path, with a place for the subject's index: "problem.sites[{}].it_power_kw".
        allowed: [subject], or [subject, period] for a series.
        title: what a conflict, a stress test and `why` call it: "{subject}'s IT power".
        remedy: a rise in words: "{subject} needs {amount} more rack{s}". `{money}` is the amount as money.
        bottleneck: the words for when one more lot would not fit: "{subject} can install no more racks".
            Those go by the decisions alone, so a limit on allocations gives a function that reads the plan.
            With None, the limit is never listed.
        lot: how much of it is taken at a time, by subject.
        step: the rise that `why` prices, by subject, before rounding up to lots. 0 is a tenth of the limit.
        cumulative: `used` is a running total by [subject, period], so `roll` takes off what has been used.
        when: a yes or no, such as whether a site is open. Where it is 0, so is the limit.
        name: that of the rows, if it is not the field's.
        """
        by_cell = np.broadcast_to(np.expand_dims(allowed, covered_axes(used, allowed)), used.shape)
        finite = np.isfinite(by_cell)
        cap = np.where(finite, by_cell, 0.0)
        excess = used - (Linear.constant(cap) if when is None else when * cap)
        can_break = used.varies() | (excess.fixed_part() > cap * 1e-9)
        block = self.require(name or field.rpartition(".")[2], axes, excess, where=finite & can_break)
        lots, steps = (np.broadcast_to(np.asarray(each, dtype=float), len(allowed)) for each in (lot, step))
        self.limits.append(
            Limit(block, field, used, allowed, title, remedy, bottleneck, kind, lots, steps, cumulative)
        )
        return block

    def may_waive(
        self, field: str, title: str, remedy: str, *, to: float | None = None, where: ArrayLike | None = None
    ) -> None:
        """Declare a term that a conflict may ask to waive, by clearing its field or setting it `to` a value.

        That goes for each row that gives the field, or else each row in `where`. The path and the words are
        like those of `limit`, and the words may also hold the field's `{value}`, and the `{row}`.
        """
        self.waivers.append(Waiver(field, title, remedy, to, where))

    def oblige(self, words: str, *, applies: bool) -> None:
        """Declare what binds the buyer even if nothing is served, for the conflict of a problem with no plan.

        The words follow "No plan can keep", as in "the existing fleet".
        """
        if applies and words not in self.obligations:
            self.obligations.append(words)

    def spend(self, category: LedgerCategory.ValueType, axes: Axes, amounts: Linear, memo: str = "") -> None:
        """Put amounts in the objective, the budgets and the ledger."""
        if amounts:
            self.spending.append(Spending(category, memo, axes, amounts))

    def sign(self, amounts: Linear, *, capex: bool) -> None:
        """Put amounts in the budgets on what is signed. The last axis is the period of signing."""
        if amounts:
            signed = self.signed_capex if capex else self.signed_opex
            signed.append(amounts.by_period())

    def penalize(self, amounts: Linear) -> None:
        """Put amounts, by period, in the objective alone."""
        self.penalties.append(amounts)

    def aggregate(self, lots: Linear) -> None:
        """Tell the search of sums of lots that matter more than any one term, such as those in service."""
        self._aggregates.append(lots)

    def accumulate(self, lots: Linear) -> None:
        """Tell the search that these columns, as `add_columns` gave them, pile up over the periods."""
        self._stocks.append(lots)

    def complete(self, x: Floats) -> None:
        """Set the columns that follow from the decisions."""
        x[ONE] = 1
        for columns, values in self.derived:
            columns.assign(x, values(x))

    def assemble(self, cost: Floats) -> tuple[Matrix, Floats]:
        """The matrix, and the power of two that each row was divided by to bring it into a sound range."""
        rows, columns, weights = (np.concatenate(part) for part in zip(*self._terms, strict=True))
        fixed = columns == ONE
        bound = -np.bincount(rows[fixed], weights[fixed], self._rows).astype(float)
        terms = sparse.csr_array(
            (weights[~fixed], (rows[~fixed], columns[~fixed])), shape=(self._rows, self.columns)
        )
        terms.eliminate_zeros()
        row_of_term = row_of_each_term(terms)
        largest = np.zeros(self._rows)
        np.maximum.at(largest, row_of_term, np.abs(terms.data))
        magnitude = np.floor(np.log2(np.where(largest > 1e-100, largest, 1)))
        scale = np.exp2(magnitude - np.clip(magnitude, 0, 10))
        terms.data /= scale[row_of_term]
        lower = np.zeros(self.columns)
        lower[ONE] = 1
        matrix = Matrix(
            rows=terms,
            row_lower=np.where(np.concatenate(self._equal), bound / scale, -np.inf),
            row_upper=bound / scale,
            cost=cost,
            lower=lower,
            upper=np.concatenate(self._upper),
            role=np.concatenate(self._role).astype(np.int64),
            period=np.concatenate(self._period).astype(np.int64),
            hints=self._hints(),
        )
        return matrix, scale

    def _hints(self) -> Hints:
        """What the rules have told the search about the integer columns."""
        amounts = sparse.csr_array((self.columns, self.columns))
        for whole, amount in self._ceilings:
            amounts += whole.as_rows(self.columns).T @ amount.as_rows(self.columns)
        adds_to_last = np.zeros(self.columns, dtype=bool)
        for lots in self._stocks:
            adds_to_last[lots.columns[1:]] = np.diff(lots.cells // lots.shape[PERIOD]) == 0
        aggregates = sparse.vstack([lots.as_rows(self.columns) for lots in self._aggregates], format="csr")
        return Hints(
            amounts.tocsr(),
            aggregates[np.diff(aggregates.indptr) > 0],
            np.concatenate(self._lot_size),
            adds_to_last,
        )
