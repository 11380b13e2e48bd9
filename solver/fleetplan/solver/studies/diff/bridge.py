"""The bridge from one plan's cost to another's: how much of the change each cause accounts for."""

import threading
import time
from collections.abc import Collection
from copy import deepcopy
from functools import partial
from typing import Any, NamedTuple

from fleetplan.schema.fields import fields_of, is_map, is_set, key_of, rule_of
from fleetplan.schema.words import listing
from fleetplan.solver.context import RunContext
from fleetplan.solver.pipeline.prepare import prepare
from fleetplan.solver.pipeline.solve import solve
from fleetplan.solver.pipeline.start import Start
from fleetplan.solver.pipeline.status import no_plan
from fleetplan.solver.search import QUICK_EFFORT
from fleetplan.solver.studies.diff.inputs import InputDiffer
from fleetplan.v1 import BridgeStep, Catalog, InvalidInputError, Plan, PlanView, Problem, SolveOptions

FORECAST, PRICES, LATE, LIMITS = CAUSES = ("forecast", "prices", "late deliveries", "new limits")
REPLANNING = "re-planning"
# The cause of any change in a table. In the others it goes by the field, and a new row is a new limit.
_OF_TABLES = {
    "workloads": FORECAST,
    "models": FORECAST,
    "measurements": FORECAST,
    "signed_orders": LATE,
}
_OF_NEW_ROWS = {"quotes": PRICES, "cloud_offers": PRICES, "serverless_offers": PRICES}
_DELAYS = ("lead_time_months", "delivery_delay_months", "delay_months", "available_from")
_TERMS = ("discounts", "discount_kind", "payments", "deposit_fraction", "prepaid_fraction", "duty_fraction")
_RATES = ("discount_rate", "tax_rate", "obsolescence_per_year", "exchange_rates")


class Cost(NamedTuple):
    """A net present cost or a change in one, and the part of it that the residual value makes."""

    net: float
    residual: float


def stepping_stones(
    old: Problem, new: Problem, labels: list[str], ends: set[tuple[str, str]]
) -> dict[str, Problem]:
    """For each cause that changed anything, the problem once it and those before it have come about.

    Both problems are filled, and have the same horizon. A period that moved with the `ends` is no change.
    """
    stones, before = {}, old
    for index, cause in enumerate(CAUSES):
        stone = deepcopy(new)
        _take_back(stone, old, CAUSES[index + 1 :])
        if InputDiffer(before, stone, labels, ends).changes():
            stones[cause] = before = stone
    return stones


def _take_back(row: Any, old: Any, causes: Collection[str]) -> None:
    """Give a message its old values again, in the fields that belong to these causes."""
    for name, field in fields_of(row).items():
        is_message = field.message_type and not is_map(field)
        if is_message and not field.is_repeated and row.HasField(name) and old.HasField(name):
            _take_back(getattr(row, name), getattr(old, name), causes)
        elif (
            is_message and field.is_repeated and key_of(field.message_type) == "id" and name not in _OF_TABLES
        ):
            _take_back_rows(getattr(row, name), getattr(old, name), causes, _OF_NEW_ROWS.get(name, LIMITS))
        elif _cause_of(field) in causes:
            row.ClearField(name)
            if is_set(old, field):
                row.MergeFrom(type(row)(**{name: getattr(old, name)}))


def _take_back_rows(rows: Any, old_rows: Any, causes: Collection[str], cause_of_new_rows: str) -> None:
    old_by_id = {row.id: row for row in old_rows if row.id}
    for row in rows:
        if row.id in old_by_id:
            _take_back(row, old_by_id[row.id], causes)
    if cause_of_new_rows in causes:
        by_id = {row.id: deepcopy(row) for row in rows if row.id}
        del rows[:]
        rows.extend(by_id.get(old.id, old) for old in old_rows)


def _cause_of(field: Any) -> str:
    if field.name in _OF_TABLES and field.containing_type == Problem.DESCRIPTOR:
        return _OF_TABLES[field.name]
    if field.name in _DELAYS:
        return LATE
    return PRICES if rule_of(field).unit.startswith("money") or field.name in (*_TERMS, *_RATES) else LIMITS


def planned(
    problems: list[Problem], start: Plan, options: SolveOptions, catalog: Catalog, context: RunContext
) -> list[Plan]:
    """A plan for each problem. One that is invalid, as half-way between two valid ones may be, has none."""
    full = deepcopy(options)
    full.view, full.best_effort = PlanView.PLAN_VIEW_FULL, False
    task = partial(_plan, start, full, catalog, context.seconds_each(len(problems)))
    return context.executor.map(task, problems, context.cancel)


def _plan(
    start: Plan,
    options: SolveOptions,
    catalog: Catalog,
    seconds: float,
    problem: Problem,
    cancel: threading.Event,
) -> Plan:
    deadline = time.monotonic() + seconds
    try:
        prepared = prepare(problem, options, catalog, is_derived=True)
    except InvalidInputError:
        return no_plan()
    return solve(prepared, start=Start(start, effort=QUICK_EFFORT), deadline=deadline, cancel=cancel)


def bridge(first: Cost, costs: dict[str, Cost | None], change: Cost) -> list[BridgeStep]:
    """The steps from the `first` cost through the cost after each cause, and the rest of the whole change."""
    steps, waiting = [], []
    for cause, cost in costs.items():
        waiting.append(cause)
        if cost is not None:
            steps.append(_step(waiting, cost.net - first.net, cost.residual - first.residual))
            first, waiting = cost, []
    rest = change.net - sum(step.amount for step in steps)
    rest_of_residual = change.residual - sum(step.residual_value_lost for step in steps)
    return [*steps, _step([*waiting, REPLANNING], rest, rest_of_residual)]


def _step(causes: list[str], amount: float, residual: float) -> BridgeStep:
    return BridgeStep(
        cause=listing(causes), amount=round(amount, 2) + 0.0, residual_value_lost=round(residual, 2) + 0.0
    )
