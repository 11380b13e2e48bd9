"""What to do now, as a clause for each step."""

from collections.abc import Iterator, Sequence

from fleetplan.report.facts.commitments import (
    CHANGES,
    ORDERS,
    Commitment,
    commitments,
    most_gpus,
    short_rentals,
    units_of,
)
from fleetplan.report.facts.figures import grouped
from fleetplan.report.facts.names import gpu_range
from fleetplan.schema.words import count, listing, money
from fleetplan.v1 import Plan


def steps(plan: Plan, *, priced: bool = False) -> list[str]:
    """A clause for each step. Orders, adoptions and builds have their price, and with `priced` all do."""
    now = plan.horizon.start
    signed = commitments(plan)
    clauses = list(_first_orders(plan, [row for row in signed if row.action in ORDERS]))
    for rows, clause in _other_steps(plan, [row for row in signed if row.start == now]):
        value = sum(row.value for row in rows)
        link = "at a cost of" if rows[0].action in CHANGES else "for"
        has_price = value and (priced or rows[0].action in ("Adopt", "Build"))
        clauses.append(f"{clause}, {link} {money(value, plan.currency_code)}" if has_price else clause)
    if short_rentals(plan):
        clauses.append(f"for {now} alone, {'also ' if plan.rentals else ''}{short_step(plan, priced=priced)}")
    if bill := sum(row.cost for row in plan.serverless if row.period == now):
        clauses.append(f"buy {money(bill, plan.currency_code)} of tokens in {now}")
    if signed and signed[0].start != now and not any(row.action in ORDERS for row in signed):
        later = _other_steps(plan, [row for row in signed if row.start == signed[0].start])
        clauses += [f"in {signed[0].start}, {clause}" for _, clause in later]
    return clauses


def short_step(plan: Plan, *, priced: bool) -> str:
    """The clause for a plan's short rentals, as in `rent 8 to 16 GPUs, for up to $90,000`."""
    gpus, costs = zip(*short_rentals(plan), strict=True)
    cost = f"{'up to ' if min(costs) < max(costs) else ''}{money(max(costs), plan.currency_code)}"
    return f"rent {gpu_range(gpus)}" + (f", for {cost}" if priced else "")


def later_steps(plan: Plan, signed: Sequence[Commitment]) -> list[str]:
    """A short clause for each step among some commitments, whatever their periods."""
    orders = grouped((row for row in signed if row.action in ORDERS), lambda row: row.action.lower())
    clauses = [f"{verb} {listing(units_of(rows), most=3)}" for verb, rows in orders.items()]
    return clauses + [clause for _, clause in _other_steps(plan, signed)]


def _first_orders(plan: Plan, orders: Sequence[Commitment]) -> Iterator[str]:
    if not orders:
        yield "order nothing now" if plan.scenarios else "order nothing"
        return
    first = orders[0].start
    by_action = grouped((row for row in orders if row.start == first), lambda row: row.action.lower())
    for index, (verb, rows) in enumerate(by_action.items()):
        what = listing(units_of(rows, sellers=True))
        if first == plan.horizon.start or index:
            clause = f"{verb} {what} {'now' if first == plan.horizon.start else 'then too'}"
        else:
            clause = f"order nothing until {first}, and then {'lease ' if verb == 'lease' else ''}{what}"
        yield f"{clause}, for {money(sum(row.value for row in rows), plan.currency_code)}"


def _other_steps(plan: Plan, now: Sequence[Commitment]) -> Iterator[tuple[list[Commitment], str]]:
    replaced = {build.site: build.replaces for build in plan.builds}

    def kind(row: Commitment) -> str:
        if row.action == "Build" and replaced[row.place]:
            return "Retrofit"
        return "Hours" if row.block else row.action

    for action, rows in grouped(now, kind).items():
        places = listing([row.place for row in rows], most=3)
        details = listing([row.details for row in rows], most=3)
        old_sites = listing([replaced.get(row.place, "") for row in rows], most=3)
        clauses = {
            "Adopt": f"adopt {details}",
            "Build": f"start building {places}",
            "Retrofit": f"start retrofitting {old_sites}",
            "Contract": f"commit to the least rent of {places}",
            "Add power": f"add {details}",
            "Install": f"install {details}",
            "Rent": f"rent {count(most_gpus(rows), 'GPU')}",
            "Hours": f"rent up to {count(most_gpus(rows), 'GPU')} by the hour",
            "Defer": f"defer {details}",
            "Cancel": f"cancel {details}",
            "Retire": f"retire {listing(units_of(rows), most=3)}",
            "Leave": f"leave {places}",
        }
        if action in clauses:
            yield rows, clauses[action]
