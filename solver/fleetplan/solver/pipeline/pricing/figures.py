"""Finds the figures in a given plan, such as prices and GPU counts, that its problem does not bear out."""

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from fleetplan.schema.decisions import DECISION_TABLES
from fleetplan.schema.words import number, quoted
from fleetplan.solver.audit import expected_figures
from fleetplan.v1 import Diagnostic, Plan, Problem

_ROUNDING = 1e-3  # Of a figure: what its writer may have rounded away.
_DECIDING = {table.name: table.fields for table in DECISION_TABLES}
_BY_HOURS = ("cost", "prepayment", "released_gpu_hours")

# By table, the path and the row that was given for each decision.
Origins = Mapping[str, Sequence[tuple[str, Any]]]


def disagreements(problem: Problem, decisions: Plan, origins: Origins) -> Iterator[Diagnostic]:
    """A figure that is 0 or empty counts as not given."""
    # What runs give back of an hourly rental is only known once they are placed.
    has_runs = any(row.HasField("training") for row in problem.workloads)
    unsettled = {row.id for row in problem.cloud_offers if row.hourly and has_runs}
    for due in expected_figures(problem, decisions):
        path, row = origins[due.table][due.position]
        for field, figure in due.figures.items():
            given = getattr(row, field)
            if not given or field in _DECIDING[due.table] or _agree(given, figure):
                continue
            if not (due.table == "rentals" and row.offer in unsettled and field in _BY_HOURS):
                description = f"It is {_spelt(given)} here, but the problem makes it {_spelt(figure)}."
                yield Diagnostic(code="CONTRADICTION", field=f"{path}.{field}", description=description)


def _agree(given: Any, figure: Any) -> bool:
    if isinstance(given, str):
        return bool(given.lower() == figure.lower())
    if isinstance(given, int):
        return bool(given == figure)
    return math.isclose(given, figure, rel_tol=_ROUNDING, abs_tol=0.0051)


def _spelt(value: Any) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    return (quoted(value) if value else "empty") if isinstance(value, str) else number(value)
