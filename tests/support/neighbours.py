"""Walks at random from a plan's decisions to others, to set the audit and the model side by side."""

from collections import Counter
from random import Random

import numpy as np

from fleetplan.schema.periods import Calendar, blocks_of
from fleetplan.solver.audit import NotOffered, check_decisions
from fleetplan.solver.matrix import Role
from fleetplan.solver.results.decisions import columns_of, decisions_of
from fleetplan.v1 import Plan

_COUNTS = ("units", "gpus", "pods")


def _choices(problem):
    """By table and field, the values that a decision could have. Some are not on offer."""
    calendar = Calendar.of(problem.horizon)
    periods, sites, systems = calendar.labels, _ids(problem.sites), _ids(problem.systems)
    return {
        "orders": {
            "system": systems,
            "quote": ["", *_ids(problem.quotes)],
            "site": sites,
            "order_period": periods,
            "units": [1, 1, 2, 3],
        },
        "builds": {"site": sites, "start_period": periods},
        "rentals": {
            "offer": _ids(problem.cloud_offers),
            "start_period": periods,
            "block": ["", *(block.label for block in blocks_of(problem.horizon))],
            "gpus": [2, 4, 8],
        },
        "runs": {
            "workload": _ids(row for row in problem.workloads if row.HasField("training")),
            "period": periods,
            "system": systems,
            "site": ["", *sites],
            "offer": ["", *_ids(problem.cloud_offers)],
            "gpus": [1, 2],
        },
        "order_changes": {
            "signed_order": _ids(problem.signed_orders),
            "cancelled": [False, True],
            "deferral_months": [0, 0, calendar.months, 2 * calendar.months],
        },
        "retirements": {"existing": _ids(problem.existing_fleet), "period": periods, "units": [1, 2]},
        "exits": {"site": sites, "period": periods},
        "equipment_orders": {
            "equipment": _ids(problem.equipment),
            "site": sites,
            "period": periods,
            "pods": [1, 2],
        },
        "power_purchases": {"power_option": _ids(problem.power_options), "start_period": periods},
    }


def _ids(table):
    return [row.id for row in table if row.id]


def _step(random, choices, plan):
    """Add a row, drop one, or change one of its fields."""
    table = random.choice([name for name, fields in choices.items() if all(fields.values())])
    rows, fields, move = getattr(plan, table), choices[table], random.random()
    if not rows or move < 0.4:
        rows.add(**{field: random.choice(values) for field, values in fields.items()})
    elif move < 0.6:
        del rows[random.randrange(len(rows))]
    else:
        field = random.choice(list(fields))
        setattr(random.choice(rows), field, random.choice(fields[field]))


def neighbours(problem, plan, seed):
    """Endless decisions that are all on offer, each with the limits that it breaks by the audit's account.

    Half of them are a step or two from `plan`, and half from the last that broke no limit.
    """
    random, choices = Random(seed), _choices(problem)
    start = last = Plan(**{table: getattr(plan, table) for table in choices})
    while True:
        decisions, origin = Plan(), random.choice([start, last])
        decisions.CopyFrom(origin)
        for _ in range(random.randint(1, 2)):
            _step(random, choices, decisions)
        broken = check_decisions(problem, decisions)
        if decisions != origin and not any(isinstance(found, NotOffered) for found in broken):
            last = last if broken else decisions
            yield decisions, broken


def bare(problem, plan):
    """Its decisions, with the rows that differ only in their count added up."""
    counts = Counter()
    for table, fields in _choices(problem).items():
        for row in getattr(plan, table):
            key = (table, *(getattr(row, name) for name in fields if name not in _COUNTS))
            counts[key] += sum(getattr(row, name) for name in fields if name in _COUNTS) or 1
    return counts


def model_allows(formulation, decisions):
    """Whether it has columns for the decisions, and they keep all rows that no allocation can mend."""
    problem, matrix, model = formulation.inputs.problem, formulation.matrix, formulation.model
    x = columns_of(formulation, decisions)
    free = np.isin(matrix.role, (Role.FLOW, Role.COUNT))
    for columns in (formulation.fleet.runs.replicas, *(columns for columns, _ in model.derived)):
        free[columns.columns] = False
    settled = abs(matrix.rows) @ free == 0
    for block in model.row_blocks:
        settled[block.positions] &= block.name not in ("amount", "run_once")  # Budgets, and runs never begun.
    used = matrix.rows @ x
    excesses = ((used - matrix.row_upper)[settled], (matrix.row_lower - used)[settled], x - matrix.upper)
    same = bare(problem, decisions_of(formulation, x)) == bare(problem, decisions)
    return same and all((excess <= 1e-6).all() for excess in excesses)
