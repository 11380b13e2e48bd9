"""Says which limits given decisions break. The audit finds all but those that depend on the allocation."""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from fleetplan.schema.words import count, money, number, percent
from fleetplan.solver.arrays import Bools, Floats
from fleetplan.solver.audit import Violation
from fleetplan.solver.diagnostics.closest import NO_SHORTFALL
from fleetplan.solver.inputs.resolve.demand import unit_of_demand
from fleetplan.solver.inputs.resolve.inputs import Inputs
from fleetplan.solver.model import Formulation
from fleetplan.solver.model.limits import Limit
from fleetplan.solver.pipeline.pricing.restricted import RestrictedSearch, broken_rows, fixed, unserved
from fleetplan.v1 import Conflict

_HALF_A_CENT = 0.005


def as_conflicts(violations: list[Violation]) -> list[Conflict]:
    return [Conflict(field=row.rule, description=row.description) for row in dict.fromkeys(violations)]


def allocation_conflicts(
    lenient: Formulation, held: Bools, decisions: Floats, searcher: RestrictedSearch
) -> list[Conflict]:
    """The budgets passed and the demand missed, with the decisions allocated as if no other limit broke."""
    x = unserved(lenient, decisions)
    posed = fixed(lenient, held, decisions)
    (budgets,) = (limit for limit in lenient.model.limits if limit.is_budget)
    lifted = broken_rows(posed, x) | posed.tail_rows
    lifted[budgets.block.positions] = True
    matrix = replace(
        posed.matrix,
        row_lower=np.where(lifted, -np.inf, posed.matrix.row_lower),
        row_upper=np.where(lifted, np.inf, posed.matrix.row_upper),
        upper=np.maximum(posed.matrix.upper, x),
    )
    # Minimize the shortfall and then the spending, so that no budget is blamed for a choice made here.
    spending = budgets.used.coefficients(len(x))
    least_spending = replace(posed, matrix=replace(matrix, cost=spending))
    if (found := searcher.closest(least_spending, cheapest=bool(spending.any()))) is None:
        return list(_overspent(lenient, budgets, x))
    lenient.model.complete(found)
    return [*_overspent(lenient, budgets, found), *shortfalls(lenient, found)]


def _overspent(formulation: Formulation, budgets: Limit, x: Floats) -> Iterator[Conflict]:
    currency = formulation.inputs.problem.currency_code
    used = budgets.most_used(x)
    for index in np.flatnonzero(used > budgets.allowed * (1 + 1e-12) + _HALF_A_CENT).tolist():
        taken, allowed = used[index], budgets.allowed[index]
        over, taken, allowed = (
            money(each, currency, exact=True) for each in (taken - allowed, taken, allowed)
        )
        name = budgets.block.axes[0].labels[index]
        description = f"The plan passes {name} by {over}: it takes {taken} of {allowed}."
        yield Conflict(field=budgets.field.format(index), description=description)


def shortfalls(lenient: Formulation, x: Floats) -> Iterator[Conflict]:
    """A conflict for each workload that x leaves short of demand or buffer that has no price."""
    inputs, service = lenient.inputs, lenient.fleet.service
    missed, thin = service.shortfalls(x)
    missed, thin = missed * service.must_serve, thin * service.must_buffer
    for w, name in enumerate(inputs.workloads.axis.labels):
        gpus = missed[w] + thin[w]
        if periods := _short_periods(gpus):
            yield Conflict(
                field=f"problem.workloads[{w}].{'training.deadline' if inputs.loads.is_run[w] else 'demand'}",
                description=f"{name} {_in_words(inputs, w, gpus, _short_periods(missed[w]))}",
                workloads=[name],
                periods=[inputs.periods.labels[period] for period in periods],
            )


def _short_periods(gpus: Floats) -> list[int]:
    """The periods in which any block is short. `gpus` is by [block, period]."""
    return [period for period, by_block in enumerate(gpus.T) if (by_block > NO_SHORTFALL).any()]


def _in_words(inputs: Inputs, w: int, gpus: Floats, unmet: list[int]) -> str:
    """What a workload lacks. `unmet` are the periods in which that is demand, and not just buffer."""
    loads = inputs.loads
    b, worst = (int(index) for index in np.unravel_index(gpus.argmax(), gpus.shape))
    lack = gpus[b, worst] * loads.best_rate[w, 0, worst]
    when = inputs.periods.labels[worst]
    if loads.is_run[w]:
        return f"has {percent(lack / loads.demand[w, b, worst])} left to do at its deadline, {when}."
    parts = [f"cannot be served in full in {inputs.calendar.span(unmet)}"] if unmet else []
    if only_thin := [period for period in _short_periods(gpus) if period not in unmet]:
        parts.append(f"lacks part of its buffer in {inputs.calendar.span(only_thin)}")
    text = f"{', and '.join(parts)}. In {f'{when} {loads.blocks.labels[b]}'.strip()} it is "
    whole = f"{number(max(loads.required[w, b, worst], lack))} {unit_of_demand(inputs.problem.workloads[w])}"
    text += f"short by {number(lack)} of the {whole.strip()} required"
    if loads.throughput[w].any():
        fastest = inputs.systems.axis.labels[int(loads.throughput[w].argmax())]
        text += f", the work of {count(math.ceil(gpus[b, worst] - NO_SHORTFALL), 'GPU')} of {fastest}"
    if (least := loads.smallest_replica(w)) > 1:
        text += f". A replica of it takes at least {least} GPUs in one site or offer"
    return f"{text}."
