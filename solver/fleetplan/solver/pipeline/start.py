"""An earlier plan to search from, which may have been made for a somewhat different problem."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any
from weakref import WeakValueDictionary

import numpy as np
from scipy import sparse

from fleetplan.schema.decisions import START_FIELDS
from fleetplan.solver.arrays import Floats, Ints
from fleetplan.solver.audit import NotOffered, check_decisions
from fleetplan.solver.inputs.resolve.inputs import Inputs
from fleetplan.solver.model import Formulation, Leeway, formulate
from fleetplan.solver.results.decisions import columns_of, replicas_of
from fleetplan.solver.search import FULL_EFFORT, Effort
from fleetplan.solver.search.heuristic import EXACT_UP_TO
from fleetplan.v1 import Conflict, Plan

Rule = Callable[[Formulation], Formulation]  # It restricts a model further.

_ALLOCATIONS = {"allocations", "sized_allocations"}


@dataclass(frozen=True)
class Start:
    """A plan to search from, and how to search from it."""

    plan: Plan
    hold_periods: int = 0  # What it signs in this many periods stays as it is, and nothing is added to it.
    effort: Effort = FULL_EFFORT
    bound: float = -math.inf  # A bound on the new problem that is already proven.
    # These two are for a problem with scenarios.
    rules: Sequence[Rule] = ()  # One for each scenario.
    revocable: tuple[str, str] | None = None  # As in `Leeway`.


FORMULATIONS_IN_USE: WeakValueDictionary[bytes, Formulation] = WeakValueDictionary()


def plain_formulation(inputs: Inputs) -> Formulation:
    """The problem's own model. The steps of a study share one, for as long as any of them holds it."""
    if (formulation := FORMULATIONS_IN_USE.get(key := _key_of(inputs))) is None:
        formulation = FORMULATIONS_IN_USE[key] = formulate(inputs)
    return formulation


def offered_in(inputs: Inputs, plan: Plan) -> Plan:
    """The part of a plan that the problem offers. It is `known_to` for a caller that has no model."""
    return known_to(FORMULATIONS_IN_USE.get(_key_of(inputs)) or formulate(inputs, with_tail=False), plan)


def with_room_for(inputs: Inputs, plan: Plan, *, with_tail: bool = True) -> Formulation:
    """A model that can hold the plan's decisions, all on offer. The one in use will usually do."""
    in_use = FORMULATIONS_IN_USE.get(_key_of(inputs))
    if in_use and in_use.fleet.has_room_for(inputs, plan):
        return in_use
    return formulate(inputs, Leeway(holding=plan), with_tail=with_tail)


def _key_of(inputs: Inputs) -> bytes:
    return inputs.problem.SerializeToString(deterministic=True)


def is_small(formulation: Formulation) -> bool:
    """Whether solving it exactly takes little longer than solving it to a gap."""
    return len(formulation.matrix.whole) <= EXACT_UP_TO


def formulated(inputs: Inputs, start: Start | None, leeway: Leeway | None = None) -> Formulation:
    """The model to search. It has room for what is held, which may be more than the problem could use."""
    if not start or not start.hold_periods:
        return formulate(inputs, leeway) if leeway else plain_formulation(inputs)
    held = known_to(formulate(inputs, leeway, with_tail=False), start.plan)
    return formulate(inputs, replace(leeway or Leeway(), holding=held))


def known_to(formulation: Formulation, plan: Plan) -> Plan:
    """The plan's decisions and replicas, less those that name something which this problem lacks."""
    known = Plan()
    labels = formulation.inputs.periods.labels
    for table in _tables(formulation) | _ALLOCATIONS:
        rows = [row for row in getattr(plan, table) if _date_of(table, row) in ("", *labels)]
        if not _has_columns(formulation, table, rows):
            rows = [row for row in rows if _has_columns(formulation, table, [row])]
        getattr(known, table).extend(rows)
    return known


def columns_near(formulation: Formulation, plan: Plan) -> Floats:
    """The columns of as much of the plan as this problem offers."""
    known = known_to(formulation, plan)
    return columns_of(formulation, known) + replicas_of(formulation, known)


def signed_by(formulation: Formulation, periods: int) -> Ints:
    """The columns of the decisions in the first periods that bind."""
    chosen = []
    for decision in formulation.model.decisions:
        is_signed = (decision.taken < periods) & decision.binds
        chosen.append(decision.amounts.columns[is_signed.ravel()[decision.amounts.cells]])
    return np.concatenate(chosen)


def with_held(formulation: Formulation, start: Start) -> Formulation:
    """The formulation with what the start signs in its held periods fixed."""
    columns = signed_by(formulation, start.hold_periods)
    values = columns_near(formulation, start.plan)[columns]
    return with_limits(formulation, rows_for(formulation, columns), values, values)


def with_limits(formulation: Formulation, sums: sparse.csr_array, least: Floats, most: Floats) -> Formulation:
    """The formulation with the further rows least <= sums @ x <= most."""
    row_scale = np.concatenate([formulation.row_scale, np.ones(len(most))])
    return replace(formulation, matrix=formulation.matrix.with_rows(sums, most, least), row_scale=row_scale)


def rows_for(formulation: Formulation, columns: Ints) -> sparse.csr_array:
    """Rows that each pick out one of these columns."""
    return sparse.csr_array(sparse.eye_array(formulation.model.columns, format="csr")[columns])


def signed_rows(formulation: Formulation, plan: Plan, periods: int) -> Iterator[tuple[str, Any]]:
    """Each row of a plan that binds in the first periods, with its table."""
    labels = formulation.inputs.periods.labels[:periods]
    for table in sorted(_tables(formulation) - {"runs"}):
        for row in getattr(plan, table):
            # A rental of one period binds nobody. What has no date is decided at once.
            date = _date_of(table, row) or formulation.inputs.periods.labels[0]
            if date in labels and getattr(row, "last_period", None) != date:
                yield table, row


def commitments_of(formulation: Formulation, plan: Plan, periods: int) -> Plan:
    """The decisions of a plan that bind in the first periods."""
    commitments = Plan()
    for table, row in signed_rows(formulation, plan, periods):
        getattr(commitments, table).append(row)
    return commitments


def lost_commitment(formulation: Formulation, start: Start) -> Conflict | None:
    """A decision that is to be held, and that this problem does not offer at all."""
    held = commitments_of(formulation, start.plan, start.hold_periods)
    if not held.ByteSize():
        return None
    for fault in check_decisions(formulation.inputs.problem, held):
        if isinstance(fault, NotOffered):
            return Conflict(description=f"What is held is no longer on offer. {fault.description}")
    return None


def _tables(formulation: Formulation) -> set[str]:
    return {decision.table for decision in formulation.model.decisions}


def _has_columns(formulation: Formulation, table: str, rows: list[Any]) -> bool:
    """Whether the model has a column for each of these rows of a plan's table."""
    plan = Plan()
    getattr(plan, table).extend(rows)
    read = replicas_of if table in _ALLOCATIONS else columns_of
    try:
        read(formulation, plan)
    except (LookupError, ValueError):
        return False
    return True


def _date_of(table: str, row: Any) -> str:
    """The period in which a decision is taken, or in which an allocation holds. Some kinds have none."""
    return str(getattr(row, START_FIELDS.get(table, "period"), ""))
