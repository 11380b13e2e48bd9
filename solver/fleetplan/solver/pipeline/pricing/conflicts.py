"""Says which limits given decisions break. The audit finds all but those that hang on the allocation."""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from fleetplan.schema.words import count, money, number, percent
from fleetplan.solver.arrays import Bools, Floats
from fleetplan.solver.audit import Violation
from fleetplan.solver.diagnostics.closest import NO_SHORTFALL
from fleetplan.solver.model import Formulation
from fleetplan.solver.model.limits import Limit
from fleetplan.solver.pipeline.pricing.restricted import Searcher, broken_rows, fixed, unserved
from fleetplan.v1 import Conflict

_HALF_A_CENT = 0.005


def as_conflicts(violations: list[Violation]) -> list[Conflict]:
    return [Conflict(field=row.rule, description=row.description) for row in dict.fromkeys(violations)]


def beyond_reach(lenient: Formulation, held: Bools, decisions: Floats, searcher: Searcher) -> list[Conflict]:
    """The budgets passed and the demand missed, with the decisions allocated as if no other limit broke."""
    x, posed = unserved(lenient, decisions), fixed(lenient, held, decisions)
    (budgets,) = (limit for limit in lenient.model.limits if limit.is_budget)
    lifted = broken_rows(posed, x) | posed.tail_rows
    lifted[budgets.block.positions] = True
    matrix = replace(
        posed.matrix,
        row_lower=np.where(lifted, -np.inf, posed.matrix.row_lower),
        row_upper=np.where(lifted, np.inf, posed.matrix.row_upper),
        upper=np.maximum(posed.matrix.upper, x),
    )
    # Least short, and then as thrifty as can be, so that no budget is blamed for a choice made here.
    spending = budgets.used.coefficients(len(x))
    thrifty = replace(posed, matrix=replace(matrix, cost=spending))
    if (found := searcher.closest(thrifty, cheapest=bool(spending.any()))) is None:
        return list(_passed(lenient, budgets, x))
    lenient.model.complete(found)
    return [*_passed(lenient, budgets, found), *shortfalls(lenient, found)]


def _passed(formulation: Formulation, budgets: Limit, x: Floats) -> Iterator[Conflict]:
    currency, used = formulation.inputs.problem.currency_code, budgets.most_used(x)
    for index in np.flatnonzero(used > budgets.allowed * (1 + 1e-12) + _HALF_A_CENT).tolist():
        taken, allowed = used[index], budgets.allowed[index]
        amounts = [money(amount, currency, exact=True) for amount in (taken - allowed, taken, allowed)]
        yield Conflict(
            field=budgets.field.format(index),
            description="The plan passes {} by {}: it takes {} of {}.".format(
                budgets.block.axes[0].labels[index], *amounts
            ),
        )


def shortfalls(lenient: Formulation, x: Floats) -> Iterator[Conflict]:
    """One for each workload that x leaves short of what has no price."""
    inputs, loads, service = lenient.inputs, lenient.inputs.loads, lenient.fleet.service
    missed, thin = service.shortfalls(x)
    missed, thin = missed * service.must_serve, thin * service.must_buffer
    for w in np.flatnonzero(((missed + thin) > NO_SHORTFALL).any(axis=(1, 2))).tolist():
        name, gpus = inputs.workloads.axis.labels[w], missed[w] + thin[w]
        b, worst = (int(index) for index in np.unravel_index(gpus.argmax(), gpus.shape))
        lack, when = gpus[b, worst] * loads.best_rate[w, 0, worst], inputs.periods.labels[worst]
        periods, unmet = (
            np.flatnonzero((part > NO_SHORTFALL).any(axis=0)).tolist() for part in (gpus, missed[w])
        )
        if loads.is_run[w]:
            text = (
                f"{name} has {percent(lack / loads.demand[w, b, worst])} left to do at its deadline, {when}."
            )
        else:
            only_thin = [period for period in periods if period not in unmet]
            parts = [f"cannot be served in full in {inputs.calendar.span(unmet)}"] * bool(unmet)
            parts += [f"lacks part of its buffer in {inputs.calendar.span(only_thin)}"] * bool(only_thin)
            text = f"{name} {', and '.join(parts)}. In {f'{when} {loads.blocks.labels[b]}'.strip()} it is "
            text += (
                f"short by {number(lack)} of the {number(max(loads.required[w, b, worst], lack))} required"
            )
            if loads.throughput[w].any():
                fastest = inputs.systems.axis.labels[int(loads.throughput[w].argmax())]
                text += f", the work of {count(math.ceil(gpus[b, worst] - NO_SHORTFALL), 'GPU')} of {fastest}"
            text += "."
            if (least := loads.smallest_replica(w)) > 1:
                text += f" A replica of it takes at least {least} GPUs in one site or offer."
        yield Conflict(
            field=f"problem.workloads[{w}].{'training.deadline' if loads.is_run[w] else 'demand'}",
            description=text,
            workloads=[name],
            periods=[inputs.periods.labels[period] for period in periods],
        )
