"""Turns a filled problem into one mixed-integer program, a rule at a time."""

from dataclasses import dataclass

import numpy as np

from fleetplan.solver.arrays import PERIOD, Bools, Floats, Ints
from fleetplan.solver.inputs.resolve.inputs import Inputs
from fleetplan.solver.inputs.resolve.steps import has_tail
from fleetplan.solver.inputs.resolve.tail import TailInputs
from fleetplan.solver.matrix import Matrix
from fleetplan.solver.model.builder import ModelBuilder
from fleetplan.solver.model.leeway import Leeway
from fleetplan.solver.model.linear import Linear
from fleetplan.solver.model.rules import RULES
from fleetplan.solver.model.tail.value import (
    ResidualValue,
    charge_whole_tail,
    less_tail_of_no_decisions,
    value_what_is_left,
)
from fleetplan.solver.model.variables.fleet import Fleet

__all__ = ["ANY_SHORTFALL", "Formulation", "Leeway", "formulate"]

ANY_SHORTFALL = Leeway(unserved=np.inf, missing_buffer=np.inf)


@dataclass(frozen=True, eq=False)
class Formulation:
    """A problem as a matrix, with the model and the variables by which a solution is read."""

    inputs: Inputs
    model: ModelBuilder
    fleet: Fleet
    matrix: Matrix
    row_scale: Floats  # What each row was divided by.
    penalty: Floats  # The part of each column's cost that is not spending.
    # What to minimize ahead of cost, in order, if the model has leeway: unserved demand, missing buffer.
    shortfalls: list[Floats]
    residual: ResidualValue | None  # None where nothing that is left is valued.

    @property
    def tail_columns(self) -> Bools:
        """Whether each column belongs to the tail."""
        return np.isin(np.arange(self.model.columns), self.residual.tail.columns if self.residual else ())

    @property
    def tail_rows(self) -> Bools:
        """Whether each row belongs to the tail."""
        rows = self.residual.tail.section.rows if self.residual else ()
        return np.isin(np.arange(len(self.row_scale)), rows)

    @property
    def budget_rows(self) -> Ints:
        blocks = [limit.block for limit in self.model.limits if limit.is_budget]
        return np.array([row for block in blocks for row in block.positions], dtype=np.int64)


def formulate(
    inputs: Inputs, leeway: Leeway | None = None, *, with_tail: bool = True, to_price: bool = True
) -> Formulation:
    """The model of a problem. Without its tail it takes a third as long, and only shows what is offered.

    With `to_price` off it is a quarter quicker and has the same best plan, but its objective is off by a
    constant, so no plan can be priced with it.
    """
    model = ModelBuilder()
    leeway = leeway or Leeway()
    later = TailInputs(inputs, leeway.tail_until) if has_tail(inputs) else None
    fleet = Fleet(model, inputs, later, leeway)
    for rule in RULES:
        rule(model, inputs, fleet)
    add_tail = value_what_is_left if to_price else charge_whole_tail
    residual = add_tail(model, inputs, fleet, later) if later and with_tail else None
    cost = _present_values(inputs, [line.by_period for line in model.spending], model.columns)
    penalty = _present_values(inputs, model.penalties, model.columns)
    matrix, row_scale = model.assemble(cost + penalty)
    if residual and not to_price:
        matrix = less_tail_of_no_decisions(matrix, model, inputs, residual.tail)
    service, share = fleet.service, inputs.loads.share
    forbidden = [
        service.unserved * (service.must_serve * share),
        service.missing_buffer * (service.must_buffer * share),
    ]
    shortfalls = [amounts.coefficients(model.columns) for amounts in forbidden if amounts]
    return Formulation(inputs, model, fleet, matrix, row_scale, penalty, shortfalls, residual)


def _present_values(inputs: Inputs, streams: list[Linear], columns: int) -> Floats:
    """What each column adds to these amounts by period, discounted."""
    total = np.zeros(columns)
    for amounts in streams:
        total += (amounts * inputs.discount(np.arange(amounts.shape[PERIOD]))).coefficients(columns)
    return total
