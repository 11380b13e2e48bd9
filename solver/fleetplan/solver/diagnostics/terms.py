"""Remedies that waive a term of a deal, a pin or a policy."""

from collections.abc import Iterator
from typing import Any

from fleetplan.solver.diagnostics.levers import Fix
from fleetplan.solver.inputs.resolve.inputs import Inputs
from fleetplan.v1 import Change, Problem

# By list, and by a field that can be left out: what it is called, and the remedy in words.
_WAIVERS = {
    "workloads": {
        "survives_loss_of": ("{id}'s need to survive an outage", "do not ask {id} to survive an outage"),
        "min_owned_share": ("{id}'s least owned share", "let {id} be rented whole"),
    },
    "systems": {
        "available_from": ("{id}'s first available date", "{id} must be available before {value}"),
        "delivery_delay_months": ("{id}'s delay", "{id} must arrive on time"),
    },
    "quotes": {
        "valid_from": ("{id}'s dates", "{id} must be valid before {value}"),
        "valid_until": ("{id}'s dates", "{id} must stay valid after {value}"),
        "min_order_units": ("{id}'s minimum order", "{id} must take orders of under {value} units"),
        "min_total_units": (
            "the volume promised for {id}",
            "get out of the promise of {value} units for {id}",
        ),
    },
    "sites": {
        "power_headroom_fraction": ("{id}'s headroom", "hold no headroom in {id}"),
        "build.earliest_start": ("{id}'s earliest start", "start {id} before {value}"),
        "build.requires": ("the order of {id}'s phases", "let {id} open without {value}"),
        "build.downtime_months": ("{id}'s downtime", "keep the hall running while {id} is built"),
        "build.delay_months": ("{id}'s delay", "{id} must open on time"),
    },
    "power_options": {"earliest_start": ("{id}'s earliest start", "start {id} before {value}")},
}


def term_ladders(inputs: Inputs) -> Iterator[list[Fix]]:
    """Each is a ladder of one rung."""
    for find in (_pins, _waivers, _freedoms):
        yield from ([fix] for fix in find(inputs.problem))


def _waivers(problem: Problem) -> Iterator[Fix]:
    for table, fields in _WAIVERS.items():
        for index, row in enumerate(getattr(problem, table)):
            for field, (title, words) in fields.items():
                part, _, name = field.rpartition(".")
                if value := getattr(getattr(row, part) if part else row, name):
                    change = Change(field=f"problem.{table}[{index}].{field}", subject=row.id, cleared=True)
                    yield Fix(title.format(id=row.id), words.format(id=row.id, value=value), [change])


def _pins(problem: Problem) -> Iterator[Fix]:
    for index, pin in enumerate(problem.pins):
        on = pin.quote or pin.system or pin.offer or pin.power_option or pin.site
        name, path = f"pins[{index}]" + (f" on {on}" if on else ""), f"problem.pins[{index}]"
        changes = [  # A pin must keep a count.
            Change(field=f"{path}.at_least", subject=on, needed=0),
            *(Change(field=f"{path}.{count}", subject=on, cleared=True) for count in ("exactly", "at_most")),
        ]
        yield Fix(name, f"drop {name}", changes)


def _freedoms(problem: Problem) -> Iterator[Fix]:
    def fix(path: str, subject: str, title: str, words: str, **values: Any) -> Fix:
        return Fix(title, words, [Change(field=f"problem.{path}", subject=subject, **values)])

    for index, vendor in enumerate(problem.vendors):
        name = f"the cap on {vendor.id}'s share"
        yield fix(
            f"vendors[{index}].max_share", vendor.id, name, f"lift {name}", current=vendor.max_share, needed=1
        )
    for index, site in enumerate(problem.sites):
        if site.HasField("contract") and not site.contract.renews:
            title, words = f"the end of {site.id}'s contract", f"renew {site.id}'s contract"
            yield fix(f"sites[{index}].contract.renews", site.id, title, words, current=0, needed=1)
    for index, order in enumerate(problem.signed_orders):
        if order.delivery_period >= problem.horizon.start and not order.HasField("cancellation_fee"):
            title, words = f"the signed order {order.id}", f"get the right to cancel {order.id}"
            yield fix(f"signed_orders[{index}].cancellation_fee", order.id, title, words, needed=0)
    for index, row in enumerate(problem.existing_fleet):
        if row.units and not row.may_retire:
            name = f"the {row.system} in {row.site}"
            yield fix(
                f"existing_fleet[{index}].may_retire",
                row.id,
                name,
                f"let {name} retire early",
                current=0,
                needed=1,
            )
    for index, commitment in enumerate(problem.cloud_commitments):
        name = f"the minimum spend of {commitment.id}"
        path = f"cloud_commitments[{index}].min_spend"
        yield fix(path, commitment.id, name, f"get out of {name}", current=commitment.min_spend, needed=0)
