"""The rules of the baseline policies. Each fixes only some decisions, and the optimizer makes the rest."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from fleetplan.solver.arrays import Bools, Floats, Ints, ratio
from fleetplan.solver.matrix import Role
from fleetplan.solver.model import Formulation
from fleetplan.solver.model.linear import Linear
from fleetplan.solver.pipeline.pricing.restricted import (
    RestrictedSearch,
    broken_rows,
    decision_columns,
    unserved,
)
from fleetplan.solver.pipeline.start import with_limits
from fleetplan.solver.search import Goal, search

# What a buyer would pay for the last GPU that is needed, in prices of the best buy. The first leaves less
# than half a lot to the cloud, and the second buys or builds whatever it takes.
EAGERNESS = (2.0, 200.0)
_DEARER_IF_LATER = 0.01  # For each period. It is more than the gap, so the earliest delivery wins.
_GOAL = Goal(0.002)
_SITE_AXIS = 1  # Of lots.
_SYSTEM_AXIS = 1  # Of throughputs.


def renting(formulation: Formulation) -> Formulation:
    """The formulation in which nothing is ordered or built."""
    owning = decision_columns(formulation, "orders", "builds", "power_purchases")
    return _without(formulation, np.flatnonzero(owning))


def only_systems(formulation: Formulation, systems: Sequence[str]) -> Formulation:
    bought = formulation.fleet.purchases
    others = ~np.isin(bought.system, [formulation.inputs.systems.index[system] for system in systems])
    return _without(formulation, (bought.lots * others[:, None, None]).columns)


def ordering(formulation: Formulation, lots: Floats, periods: int, *, or_more: bool = False) -> Formulation:
    """The formulation whose first periods order these lots, by [quote, order period], for any sites."""
    sums = formulation.fleet.purchases.lots.sum(_SITE_AXIS)
    cells = np.flatnonzero(sums.varies() & (formulation.inputs.now < periods))
    least = lots.ravel()[cells]
    most = np.full(len(cells), np.inf) if or_more else least
    return with_limits(formulation, sums.as_rows(formulation.model.columns)[cells], least, most)


def _without(formulation: Formulation, columns: Ints) -> Formulation:
    total = Linear((1,), np.zeros(len(columns), dtype=np.int64), columns, np.ones(len(columns)))
    return with_limits(
        formulation, total.as_rows(formulation.model.columns), np.array([-np.inf]), np.zeros(1)
    )


def just_in_time(lenient: Formulation, eagerness: float, searcher: RestrictedSearch, step: int = 1) -> Floats:
    """The lots, by [quote, order period], of a buyer who provides for `step` periods at a time.

    For each such stretch in turn they order what covers the demand at its end for the least money, within
    every limit, to arrive as early in it as it can. Training runs are left to idle and rented GPUs.
    """
    inputs, matrix, service = lenient.inputs, lenient.matrix, lenient.fleet.service
    x = _before_any_order(lenient, searcher)
    prices = _prices(lenient)
    # Promises of volume are seen to afterwards.
    matrix = matrix.only_rows(~broken_rows(lenient, x) & ~lenient.tail_rows)
    decided = decision_columns(lenient)
    lots = decision_columns(lenient, "orders", "equipment_orders")
    works = decision_columns(lenient, "builds", "power_purchases")
    serving = np.isin(np.arange(len(x)), service.allocated.columns) | (matrix.role == Role.COUNT)
    never = np.isin(np.arange(len(x)), service.serverless.share.columns) | (matrix.role == Role.CONSTANT)
    never |= lenient.tail_columns
    worth = eagerness * _best_buys(lenient, prices)[:, None, None] * inputs.loads.share
    for first in range(0, inputs.horizon, step):
        last = min(first + step, inputs.horizon) - 1
        now = (first <= matrix.period) & (matrix.period <= last)
        if not (lots & now).any():
            continue
        chosen: Bools = (lots & now) | (works & (matrix.period >= first) & (x == 0))
        free = np.flatnonzero(chosen | ~(decided | never | (serving & (matrix.period != last))))
        short = (service.unserved + service.missing_buffer) * (worth * (inputs.now == last))
        impatience = 1 + _DEARER_IF_LATER * (matrix.period - first) * (lots & now)
        stretch = replace(matrix, cost=prices * impatience + short.coefficients(len(x))).restricted(x, free)
        if (found := search(stretch, searcher.backend, _GOAL, searcher.clock).x) is not None:
            x[free] = found
            # Works that these orders do not need are not begun yet.
            for decision in lenient.model.decisions:
                later = decision.amounts * (decision.amounts.value(x * now) == 0).all(axis=-1, keepdims=True)
                x[later.columns[(works & chosen)[later.columns]]] = 0
            x = unserved(lenient, x * decided)
    return np.rint(lenient.fleet.purchases.lots.sum(_SITE_AXIS).value(x))


def _before_any_order(lenient: Formulation, searcher: RestrictedSearch) -> Floats:
    """The solution that decides nothing, except to make room as a renter would for what is already signed."""
    x = unserved(lenient, np.zeros(lenient.model.columns))
    found = searcher.closest(renting(lenient), cheapest=True) if broken_rows(lenient, x).any() else None
    if found is None:
        return x
    making_room = decision_columns(lenient, "retirements", "order_changes", "equipment_orders")
    return unserved(lenient, np.rint(found) * making_room)


def _prices(formulation: Formulation) -> Floats:
    """The value signed for each column. A short life or lease counts as renewed to match the longest."""
    model, bought = formulation.model, formulation.fleet.purchases
    prices = np.zeros(model.columns)
    for amounts in (*model.signed_capex, *model.signed_opex):
        prices += amounts.coefficients(model.columns)
    renewals = bought.lots * (bought.life.max(initial=1) / bought.life)
    prices[renewals.columns] *= renewals.weights
    return prices


def _best_buys(formulation: Formulation, prices: Floats) -> Floats:
    """By workload, the least price of the work of one GPU of its fastest system. 0 if none is for sale."""
    bought, loads = formulation.fleet.purchases, formulation.inputs.loads
    gpus = bought.lots * (bought.multiple * bought.gpus_per_unit)
    per_gpu = np.full(len(formulation.inputs.systems), np.inf)
    quotes = np.unravel_index(gpus.cells, gpus.shape)[0]
    np.minimum.at(per_gpu, bought.system[quotes], np.maximum(prices[gpus.columns], 1) / gpus.weights)
    speed = loads.throughput / loads.best_rate[:, :, 0] * ~loads.is_run[:, None]
    best = np.asarray((speed / per_gpu).max(axis=_SYSTEM_AXIS, initial=0))
    return ratio(np.ones(len(best)), best, 0.0)
