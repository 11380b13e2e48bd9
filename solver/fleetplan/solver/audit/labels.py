"""Checks that each ledger line names real rows, and that lines and decisions carry those rows' labels."""

from collections.abc import Iterator, Mapping
from typing import Any

from fleetplan.schema.decisions import DECISION_TABLES
from fleetplan.solver.audit.facts import Facts, Misstatement, Violation
from fleetplan.v1 import Plan

_TABLES = [table.name for table in DECISION_TABLES if table.name != "runs"] + ["ledger"]


def _rows_by_field(facts: Facts) -> dict[str, Mapping[str, Any]]:
    """The problem's rows by id, under each field that can name one. Where labels clash, the later wins."""
    return {
        "system": facts.systems,
        "site": facts.sites,
        "workload": facts.workloads,
        "offer": {**facts.offers, **facts.serverless},
        "quote": facts.quotes,
        "signed": {**{row.id: row for row in facts.problem.signed_rentals}, **facts.signed_orders},
        "signed_order": facts.signed_orders,
        "existing": facts.existing,
        "equipment": facts.equipment,
        "power_option": facts.options,
        "commitment": {row.id: row for row in facts.problem.cloud_commitments},
    }


def check_labels(facts: Facts, plan: Plan) -> Iterator[Violation]:
    known = _rows_by_field(facts)
    for table in _TABLES:
        rows = getattr(plan, table)
        fields = [field for field in known if rows and hasattr(rows[0], field)]
        for index, row in enumerate(rows):
            labels: dict[str, str] = {}
            for field in fields:
                if not (name := getattr(row, field)):
                    continue
                if name not in known[field]:
                    yield Misstatement(table, f"{table}[{index}] names a {field} that the problem lacks.")
                elif own := known[field][name].labels:
                    labels.update(own)
            if (labels or row.labels) and dict(row.labels) != labels:
                description = f"{table}[{index}] has the labels {dict(row.labels)}, not {labels}."
                yield Misstatement(table, description)
