"""The residual value: the cost that a plan saves its tail, against a tail that is left nothing."""

import math
import pickle
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any

import numpy as np

from fleetplan.solver import highs
from fleetplan.solver.arrays import PERIOD, Floats
from fleetplan.solver.errors import SolverError
from fleetplan.solver.inputs.resolve.inputs import Inputs
from fleetplan.solver.inputs.resolve.tail import TailInputs
from fleetplan.solver.matrix import Matrix
from fleetplan.solver.model import categories
from fleetplan.solver.model.builder import ModelBuilder
from fleetplan.solver.model.linear import ONE, Linear
from fleetplan.solver.model.tail import TailModel
from fleetplan.solver.model.tail.left import FleetLeft, left_by
from fleetplan.solver.model.tail.opening import charge_opening_value
from fleetplan.solver.model.tail.prices import TailPrices
from fleetplan.solver.model.variables.fleet import Fleet

_OPTIONS: dict[str, Any] = {**highs.BRANCHING_ONLY, "mip_rel_gap": 1e-7, "mip_max_nodes": 200}
# What is paid to come by capacity, and not to run it.
_COMMITTED = (*categories.CAPEX, categories.LEASE, categories.RENTAL)


@dataclass(frozen=True, eq=False)
class ResidualValue:
    """The tail, and the figures that the residual value is measured against."""

    tail: TailModel
    cost_with_nothing_left: float
    opening_value_in_use: float


def value_what_is_left(model: ModelBuilder, inputs: Inputs, fleet: Fleet, later: TailInputs) -> ResidualValue:
    """Credit the residual value in the first period after the horizon, and charge the opening value.

    residual value = the tail's cost with nothing left - its cost with what the plan leaves   (money)
    """
    prices = TailPrices(inputs, later)
    left = left_by(fleet, later.steps)
    end = inputs.horizon
    opening = charge_opening_value(model, inputs, fleet)
    no_decisions = _no_decisions(model)
    start = left.given(no_decisions)
    cases = [left.nothing(), start] if _owns_anything(start) else [left.nothing()]
    with ThreadPoolExecutor(len(cases)) as threads:  # They are solved while the tail itself is built.
        least_costs = threads.map(_optimum, (_pickled_tail(fleet, prices, case) for case in cases))
        tail = TailModel(model, fleet, prices, left)
        with_nothing, *with_start = least_costs

    # What is there at the start may save more than its price, where nothing as good can be bought.
    in_use = 0.0
    if with_start:
        saved = (with_nothing - with_start[0]) * inputs.discount(np.array(end))
        in_use = max(float(saved) - _still_due(model, inputs, no_decisions) * prices.after_tax - opening, 0)
        model.spend(categories.OPENING_VALUE, (inputs.period_axis(1),), Linear.constant([in_use]), "use")

    _charge_tail(model, inputs, tail, with_nothing)
    return ResidualValue(tail, with_nothing, in_use)


def charge_whole_tail(model: ModelBuilder, inputs: Inputs, fleet: Fleet, later: TailInputs) -> ResidualValue:
    """Charge all of the tail's cost. That differs from valuing what is left by a constant, and is quicker."""
    tail = TailModel(model, fleet, TailPrices(inputs, later), left_by(fleet, later.steps))
    _charge_tail(model, inputs, tail, 0)
    return ResidualValue(tail, math.nan, math.nan)


def less_tail_of_no_decisions(matrix: Matrix, model: ModelBuilder, inputs: Inputs, tail: TailModel) -> Matrix:
    """A matrix that charges the whole tail, less what the tail costs if nothing is decided.

    Its objective is then of the size of the net present cost, so a relative gap means about as much money.
    """
    x = _no_decisions(model)
    x[tail.columns] = cheapest_tail(tail.program(matrix, x))
    cost = matrix.cost.copy()
    cost[ONE] -= tail.cost.value(x) * inputs.discount(np.array(inputs.horizon))
    return replace(matrix, cost=cost)


def _charge_tail(model: ModelBuilder, inputs: Inputs, tail: TailModel, less: float) -> None:
    end = inputs.horizon
    amount = (tail.cost.reshape(1) - Linear.constant([less])).move(PERIOD, end, end + 1)
    model.spend(categories.RESIDUAL_VALUE, (inputs.period_axis(end + 1),), amount)


def _no_decisions(model: ModelBuilder) -> Floats:
    x = np.zeros(model.columns)
    model.complete(x)
    return x


def cheapest_tail(program: Matrix) -> Floats:
    """The best solution that a fixed amount of work finds. Only builds and contracts are whole numbers."""
    program = replace(program, cost=program.cost / program.cost_scale())

    def solve(matrix: Matrix) -> tuple[Floats, bool]:
        """A solution, and whether it is proven to be the best."""
        solver = highs.load(matrix, **_OPTIONS)
        solver.run()
        if not highs.has_solution(solver):
            raise SolverError("The years after the horizon could not be solved.")
        return np.array(solver.getSolution().col_value), solver.getModelStatus() == highs.Status.kOptimal

    x, is_best = highs.in_own_thread(solve, program)
    whole = program.whole
    if not is_best or (x[whole] != np.rint(x[whole])).any():  # They may be off by the solver's tolerance.
        lower, upper = program.lower.copy(), program.upper.copy()
        lower[whole] = upper[whole] = np.rint(x[whole])
        x, _ = highs.in_own_thread(solve, replace(program, lower=lower, upper=upper).relaxed())
    return np.asarray(np.clip(x, program.lower, program.upper))


def _pickled_tail(fleet: Fleet, prices: TailPrices, left: FleetLeft) -> bytes:
    """The program of a tail alone, given what is left to it."""
    model = ModelBuilder()
    tail = TailModel(model, fleet, prices, left)
    matrix, _ = model.assemble(tail.cost.coefficients(model.columns))
    return pickle.dumps(matrix)


@lru_cache(maxsize=8)
def _optimum(pickled: bytes) -> float:
    """The least cost of a pickled program. It is cached because a study formulates a problem many times."""
    matrix: Matrix = pickle.loads(pickled)
    return float(matrix.cost @ cheapest_tail(matrix))


def _owns_anything(left: FleetLeft) -> bool:
    return any((left.existing, left.units, left.pods, left.rented, left.builds, left.options))


def _still_due(model: ModelBuilder, inputs: Inputs, x: Floats) -> float:
    """The present value of what was signed for and is not yet paid."""
    due = 0.0
    for line in model.spending:
        periods = np.arange(line.amounts.shape[PERIOD])
        is_later_rent = (line.category == categories.RENT) & (periods >= inputs.horizon)
        counts = is_later_rent | (line.category in _COMMITTED)
        due += float(line.by_period.value(x) @ (inputs.discount(periods) * counts))
    return due
