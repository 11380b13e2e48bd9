"""Remedies that raise limits: the least by which some limits must rise for a plan to exist."""

import math
from collections import defaultdict
from dataclasses import dataclass, replace
from typing import TypeAlias

import numpy as np
from scipy import sparse

from fleetplan.schema.words import money, number
from fleetplan.solver.arrays import PERIOD, ROW, Floats, Ints
from fleetplan.solver.diagnostics.fixes import Fix
from fleetplan.solver.matrix import Matrix
from fleetplan.solver.model import Formulation
from fleetplan.solver.model.limits import Limit
from fleetplan.v1 import Change


@dataclass(frozen=True, eq=False)
class Lever:
    """A limit that can be raised: one field of one site, offer, system or budget, and its rows."""

    limit: Limit
    subject: int
    rows: Ints

    @property
    def field(self) -> str:
        return self.limit.field.format(self.subject)

    @property
    def size(self) -> float:
        """The limit's largest finite value."""
        allowed = np.atleast_1d(self.limit.allowed[self.subject])
        return float(allowed[np.isfinite(allowed)].max())

    @property
    def step(self) -> float:
        """The rise that is worth pricing, in whole lots: the rule's own, or about a tenth of the limit."""
        tenth = max(float(f"{0.1 * self.size:.1g}"), 1)
        step = self.limit.step[self.subject] or tenth
        lot = self.limit.lot[self.subject]
        return float(math.ceil(step / lot) * lot)


Levers: TypeAlias = list[Lever]


def levers_by_subject(formulation: Formulation) -> dict[str, Levers]:
    """The levers, by the path of their subject. A site may well lack both power and racks."""
    grouped = defaultdict(list)
    for limit in formulation.model.limits:
        subjects = limit.block.indexes[ROW]
        for subject in np.unique(subjects).tolist():
            lever = Lever(limit, subject, limit.block.positions[subjects == subject])
            grouped[lever.field.rpartition(".")[0]].append(lever)
    return grouped


def fullness(formulation: Formulation, x: Floats) -> dict[str, float]:
    """The greatest share of any of its limits that a solution takes, by the path of each subject."""
    shares: defaultdict[str, float] = defaultdict(float)
    for limit in formulation.model.limits:
        share = (limit.most_used(x) + 1) / (limit.allowed + 1)
        for subject, its_shares in enumerate(share):
            path = limit.field.format(subject).rpartition(".")[0]
            shares[path] = max(shares[path], its_shares.max())
    return shares


def elastic(formulation: Formulation, levers: Levers) -> Matrix:
    """The program that minimizes how far these limits are passed, each as a share of its size."""
    matrix, scale = formulation.matrix, formulation.row_scale
    rows, columns, weights = [np.zeros(0, dtype=np.int64)], [np.zeros(0, dtype=np.int64)], [np.zeros(0)]
    costs: list[float] = []
    for lever in levers:
        size = max(lever.size, np.abs(lever.limit.used.weights).max(initial=1))
        # One column for each value of the field, however many rows that value holds.
        block = lever.limit.block
        is_series = lever.limit.allowed.ndim > 1
        period = block.indexes[PERIOD][lever.rows - block.start] if is_series else np.zeros_like(lever.rows)
        _, first, value = np.unique(period, return_index=True, return_inverse=True)
        unit = scale[lever.rows[first]]
        rows.append(lever.rows)
        columns.append(len(costs) + value)
        weights.append(-unit[value] / scale[lever.rows])
        costs += (unit / size).tolist()
    excess = sparse.csr_array(
        (np.concatenate(weights), (np.concatenate(rows), np.concatenate(columns))),
        shape=(len(scale), len(costs)),
    )
    free = replace(matrix, cost=np.zeros(len(matrix.cost)))
    return free.with_columns(excess, np.array(costs), np.full(len(costs), np.inf))


def fixes_for(formulation: Formulation, levers: Levers, solution: Floats) -> list[Fix]:
    """The rises that a solution of the elastic program calls for."""
    x = solution[: formulation.model.columns].copy()
    formulation.model.complete(x)
    used = {limit: limit.most_used(x) for limit in {lever.limit for lever in levers}}
    fixes = (_fix(formulation, lever, np.atleast_1d(used[lever.limit][lever.subject])) for lever in levers)
    return [fix for fix in fixes if fix]


def _fix(formulation: Formulation, lever: Lever, used: Floats) -> Fix | None:
    limit, inputs = lever.limit, formulation.inputs
    allowed = np.atleast_1d(limit.allowed[lever.subject])
    over: list[int] = np.flatnonzero(used > allowed + 1e-7).tolist()
    if not over:
        return None
    by_period = limit.allowed.ndim > 1
    name = limit.label(lever.subject)
    changes = [
        Change(
            field=lever.field,
            subject="" if limit.is_budget else name,
            period=inputs.calendar.label(period) if by_period else "",
            current=allowed[period],
            needed=_rounded_up(used[period]),
        )
        for period in over
    ]
    rises = [_rounded_up(change.needed - change.current) for change in changes]
    most = max(rises)
    up_to = "up to " if len(set(rises)) > 1 else ""
    words = limit.remedy.format(
        subject=name,
        amount=up_to + number(most),
        money=money(most, inputs.problem.currency_code, exact=True),
        s="" if most == 1 else "s",
    )
    when = f" in {inputs.calendar.span(over)}" if by_period else ""
    return Fix(limit.name(lever.subject), words + when, changes)


def _rounded_up(value: float) -> float:
    """Round up to what `number` prints, so that a user who types the figure in gets a plan."""
    steps = 1 if value >= 10_000 else 100
    return math.ceil(value * steps - 1e-6) / steps
