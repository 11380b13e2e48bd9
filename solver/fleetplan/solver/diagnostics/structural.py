"""Remedies that change the model's shape: shorter lead times, smaller lots, other places to stand."""

from collections.abc import Iterator
from typing import Any, TypeAlias

import numpy as np

from fleetplan.schema.fields import rows_of
from fleetplan.schema.words import count, listing, number
from fleetplan.solver.diagnostics.fixes import Fix
from fleetplan.solver.diagnostics.waivers import waivers
from fleetplan.solver.inputs.resolve.inputs import Inputs
from fleetplan.solver.inputs.resolve.sites import SiteCapacity
from fleetplan.solver.model import Formulation
from fleetplan.v1 import Change

FixSequence: TypeAlias = list[Fix]  # Ever larger changes to the same fields.


def fix_sequences(formulation: Formulation) -> Iterator[FixSequence]:
    """Every change of shape that might help, each as a sequence from the smallest to the largest."""
    yield from ([fix] for fix in waivers(formulation))
    for find in (_lead_times, _lots, _standing_room, _regions, _run_windows):
        yield from filter(None, find(formulation.inputs))


def _wanted(inputs: Inputs) -> list[int]:
    """The systems that are for sale and could serve something."""
    return np.flatnonzero(inputs.for_sale & inputs.serves).tolist() if len(inputs.sites) else []


def _sellers(inputs: Inputs) -> Iterator[tuple[str, Any]]:
    """The path and row of each wanted system with a price of its own, and of each quote for one."""
    wanted, quotes = _wanted(inputs), inputs.quotes
    yield from ((f"problem.systems[{k}]", inputs.systems.rows[k]) for k in wanted if quotes.priced[k])
    for index, q in enumerate(quotes.listed):
        if quotes.system[q] in wanted:
            yield f"problem.quotes[{index}]", quotes.rows[q]


def _lead_times(inputs: Inputs) -> Iterator[FixSequence]:
    waits = [(path, row, row, "arrive") for path, row in _sellers(inputs)]
    waits += [(path, row, row, "supply") for path, row in rows_of(inputs.problem, "power_options")]
    waits += [(f"{path}.build", row, row.build, "open") for path, row in rows_of(inputs.problem, "sites")]
    for path, row, terms, verb in waits:
        if getattr(terms, "started", ""):
            continue
        lead = terms.lead_time_months
        fixes = []
        for months in reversed(range(0, min(lead, inputs.horizon * inputs.months), inputs.months)):
            if months >= getattr(terms, "downtime_months", 0):
                when = f"within {count(months, 'month')}" if months else "at once"
                words = f"{row.id} must {verb} {when}, not in {count(lead, 'month')}"
                change = Change(field=f"{path}.lead_time_months", subject=row.id, current=lead, needed=months)
                fixes.append(Fix(f"{row.id}'s lead time", words, [change]))
        yield fixes


def _lots(inputs: Inputs) -> Iterator[FixSequence]:
    lots = [(f"{path}.order_multiple", row, "order") for path, row in _sellers(inputs)]
    offers = rows_of(inputs.problem, "cloud_offers")
    lots += [(f"{path}.gpu_multiple", row, "rent from") for path, row in offers]
    for path, row, verb in lots:
        size = getattr(row, path.rpartition(".")[2])
        yield [
            Fix(
                f"{row.id}'s lots of {size}",
                f"{verb} {row.id} in lots of {smaller}, not {size}",
                [Change(field=path, subject=row.id, current=size, needed=smaller)],
            )
            for smaller in reversed(range(1, size))
            if size % smaller == 0
        ]


def _standing_room(inputs: Inputs) -> Iterator[FixSequence]:
    capacity = SiteCapacity(inputs)
    for k in _wanted(inputs):
        for s in range(len(inputs.sites)):
            now = int(capacity.units_per_rack[k, s])
            # More units to a rack help only where racks are counted.
            counts_racks = np.isfinite(capacity.rack_positions[s]).any()
            most = inputs.systems.rows[k].max_units_per_rack if counts_racks else 1
            yield [_room_for(inputs, capacity, k, s, units) for units in range(now + 1, most + 1)]


def _room_for(inputs: Inputs, capacity: SiteCapacity, k: int, s: int, units: int) -> Fix:
    """The changes that let a site hold so many units of a system in one rack."""
    system, site = inputs.systems.rows[k].id, inputs.sites.rows[s].id
    path = f"problem.sites[{s}]"
    needs, changes = [], []
    if capacity.barred[k, s]:
        needs.append(f"{system} among its allowed systems")
        changes.append(Change(field=f"{path}.allowed_systems", subject=site, added_id=system))
    if capacity.lacks_liquid[k, s]:
        needs.append("liquid cooling")
        changes.append(Change(field=f"{path}.liquid_cooling", subject=site, current=0, needed=1))
    for rack in capacity.rack_limits:
        if (needed := round(units * rack.per_unit[k, s], 9)) > rack.limit[s]:
            needs.append(f"{number(needed - rack.limit[s])} {rack.unit} more {rack.noun} per rack")
            changes.append(
                Change(field=f"{path}.{rack.field}", subject=site, current=rack.limit[s], needed=needed)
            )
    purpose = f"to take {system}" if units == 1 else f"to hold {units} {system} in a rack"
    return Fix(f"what {site} can take in a rack", f"{site} needs {listing(needs)}, {purpose}", changes)


def _regions(inputs: Inputs) -> Iterator[FixSequence]:
    regions = dict.fromkeys(row.region for row in (*inputs.sites.rows, *inputs.offers.rows) if row.region)
    for w, workload in enumerate(inputs.workloads.rows):
        for region in regions:
            if workload.regions and region not in workload.regions:
                change = Change(field=f"problem.workloads[{w}].regions", subject=workload.id, added_id=region)
                yield [Fix(f"{workload.id}'s regions", f"let {workload.id} run in {region} too", [change])]


def _run_windows(inputs: Inputs) -> Iterator[FixSequence]:
    labels = list(inputs.periods.labels)
    for w in np.flatnonzero(inputs.loads.is_run):
        run = inputs.workloads.rows[w]
        later = labels[labels.index(run.training.deadline) + 1 :]
        earlier = list(reversed(labels[: labels.index(run.training.earliest_start)]))
        for field, verb, periods in (("deadline", "end", later), ("earliest_start", "start", earlier)):
            path = f"problem.workloads[{w}].training.{field}"
            yield [
                Fix(
                    f"{run.id}'s {field.replace('_', ' ')}",
                    f"let {run.id} {verb} in {label}, not {getattr(run.training, field)}",
                    [Change(field=path, subject=run.id, needed_period=label)],
                )
                for label in periods
            ]
