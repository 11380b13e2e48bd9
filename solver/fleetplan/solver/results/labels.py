"""Carries the problem's labels through to a plan's decisions and ledger."""

from collections.abc import Iterable
from typing import Any

from fleetplan.schema.fields import fields_of
from fleetplan.v1 import Plan, Problem


def write_labels(plan: Plan, problem: Problem) -> None:
    signed = (*problem.signed_orders, *problem.signed_rentals)
    # By the field of a plan's row that names them. Where keys clash, the later wins.
    sources: dict[str, Iterable[Any]] = {
        "system": problem.systems,
        "site": problem.sites,
        "workload": problem.workloads,
        "offer": (*problem.cloud_offers, *problem.serverless_offers),
        "quote": problem.quotes,
        "signed": signed,
        "signed_order": signed,
        "existing": problem.existing_fleet,
        "equipment": problem.equipment,
        "power_option": problem.power_options,
        "commitment": problem.cloud_commitments,
    }
    labels = {
        field: {row.id: row.labels for row in rows if row.labels and row.id}
        for field, rows in sources.items()
    }
    labels = {field: by_id for field, by_id in labels.items() if by_id}
    if not labels:
        return
    for table, field in fields_of(plan).items():
        if field.is_repeated and field.message_type and "labels" in field.message_type.fields_by_name:
            for row in getattr(plan, table):
                for name, by_id in labels.items():
                    row.labels.update(by_id.get(getattr(row, name, ""), {}))
