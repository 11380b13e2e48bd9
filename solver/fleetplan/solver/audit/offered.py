"""Checks that each decision, taken alone, is on offer."""

from collections import Counter
from collections.abc import Iterable, Iterator

from fleetplan.schema.words import count
from fleetplan.solver.audit.estate import Estate
from fleetplan.solver.audit.facts import Facts, NotOffered, Violation
from fleetplan.solver.audit.purchases import Purchase
from fleetplan.solver.audit.sites import rack_faults
from fleetplan.v1 import OrderChange, Plan, PowerOption, Rental, SignedOrder, SiteBuild


def check_offered(facts: Facts, estate: Estate, plan: Plan) -> Iterator[Violation]:
    for order in estate.purchases:
        yield from _check_order(facts, order)
    for system, site in dict.fromkeys((row.system, row.site) for row in plan.orders):
        for fault in rack_faults(facts.systems[system], facts.sites[site], 1):
            yield NotOffered(fault, f"{system} cannot be ordered for {site}: its {fault} rules that out.")
    for build in plan.builds:
        yield from _check_project(facts, build.site, facts.sites[build.site].build, build.start_period)
    for bought in plan.power_purchases:
        name = bought.power_option
        yield from _check_project(facts, name, facts.options[name], bought.start_period)
    for rental in plan.rentals:
        yield from _check_rental(facts, rental)
    for change in plan.order_changes:
        if broken := _change_fault(facts, facts.signed_orders[change.signed_order], change):
            rule, clause = broken
            yield NotOffered(rule, f"The signed order {change.signed_order} {clause}.")
    for pods in plan.equipment_orders:
        if (sites := facts.equipment[pods.equipment].sites) and pods.site not in sites:
            description = f"{pods.equipment} is bought for {pods.site}, which is not among its sites."
            yield NotOffered("sites", description)
    yield from _check_retirements(facts, plan)
    yield from _check_once("builds", "built", (row.site for row in plan.builds))
    yield from _check_once("power_purchases", "bought", (row.power_option for row in plan.power_purchases))
    yield from _check_once("order_changes", "changed", (row.signed_order for row in plan.order_changes))
    yield from _check_once("exits", "left", (row.site for row in plan.exits))


def _check_once(table: str, done: str, names: Iterable[str]) -> Iterator[Violation]:
    for name, times in Counter(names).items():
        if times > 1:
            yield NotOffered(table, f"{name} is {done} {times} times.")


def _check_order(facts: Facts, order: Purchase) -> Iterator[Violation]:
    system, terms = order.system, order.terms
    # Labels can be compared, since they sort as their periods do.
    placed = facts.labels[order.placed]
    due = facts.calendar.label(order.promised)
    name = f"The order of {order.name} in {placed}"
    if not terms.id and not (system.orderable and system.unit_price):
        quotes = any(quote.system == system.id for quote in facts.problem.quotes)
        why = "must name a quote" if quotes else "cannot be placed"
        description = f"{name} {why}: {system.id} is not orderable at a unit_price of its own."
        yield NotOffered("orderable", description)
    if placed < terms.valid_from:
        yield NotOffered("valid_from", f"{name} is too early: the quote's valid_from is {terms.valid_from}.")
    if terms.valid_until and placed > terms.valid_until:
        description = f"{name} is too late: the quote's valid_until is {terms.valid_until}."
        yield NotOffered("valid_until", description)
    if order.staged_months % facts.months or not 0 <= order.staged_months <= terms.staged_delivery_months:
        staged = f"{name} is staged by {count(order.staged_months, 'month')}"
        allowed = f"whole periods, up to its staged_delivery_months of {terms.staged_delivery_months}"
        yield NotOffered("staged_delivery_months", f"{staged}, and its terms allow only {allowed}.")
    if order.promised not in facts.periods:
        lead = f"lead_time_months of {terms.lead_time_months}"
        yield NotOffered("lead_time_months", f"{name} is due in {due}, past the horizon, by its {lead}.")
    if due < system.available_from:
        first = f"the system's available_from of {system.available_from}"
        yield NotOffered("available_from", f"{name} is due in {due}, before {first}.")
    if order.units % terms.order_multiple:
        multiple = f"its order_multiple is {terms.order_multiple}"
        yield NotOffered("order_multiple", f"{name} is for {count(order.units, 'unit')}, and {multiple}.")


def _check_project(
    facts: Facts, name: str, terms: SiteBuild | PowerOption, start: str
) -> Iterator[Violation]:
    if terms.started:
        yield NotOffered("started", f"{name} has started, in {terms.started}, so it is not a decision.")
    if start < terms.earliest_start:
        first = f"its earliest_start of {terms.earliest_start}"
        yield NotOffered("earliest_start", f"Work on {name} starts in {start}, before {first}.")
    due = facts.period_of[start] + facts.duration(terms.lead_time_months)
    if due not in facts.periods and not facts.values_what_is_left:
        late = f"{name} is due in {facts.calendar.label(due)}, past the horizon"
        yield NotOffered("lead_time_months", f"{late}, by its lead_time_months of {terms.lead_time_months}.")


def _check_rental(facts: Facts, rental: Rental) -> Iterator[Violation]:
    offer = facts.offers[rental.offer]
    name = f"The rental from {rental.offer} in {rental.start_period}"
    if rental.block not in (facts.blocks if offer.hourly else [""]):
        blocks = f"must name one, such as {next(iter(facts.blocks))}" if offer.hourly else "names one"
        yield NotOffered("hourly", f"Only an hourly offer is rented by the block of hours. {name} {blocks}.")
    if rental.gpus % offer.gpu_multiple:
        multiple = f"its gpu_multiple is {offer.gpu_multiple}"
        yield NotOffered("gpu_multiple", f"{name} is for {count(rental.gpus, 'GPU')}, and {multiple}.")
    if rental.start_period < (first := facts.systems[offer.system].available_from):
        description = f"{name} starts before {offer.system}'s available_from of {first}."
        yield NotOffered("available_from", description)


def _change_fault(facts: Facts, order: SignedOrder, change: OrderChange) -> tuple[str, str] | None:
    """The rule that a change to a signed order breaks, and what to say of the order."""
    due = facts.calendar.index(order.delivery_period)
    months = change.deferral_months
    if due < 0:
        return "delivery_period", f"arrived in {order.delivery_period}, and cannot be changed"
    if change.cancelled == bool(months) or months < 0:
        return "order_changes", "must be either cancelled, or deferred by some months"
    if change.cancelled and not order.HasField("cancellation_fee"):
        return "cancellation_fee", "has no cancellation_fee, so it cannot be cancelled"
    if months > order.max_deferral_months:
        most = f"its max_deferral_months is {order.max_deferral_months}"
        return "max_deferral_months", f"is deferred by {count(months, 'month')}, and {most}"
    if months % facts.months:
        return "order_changes", f"must be deferred by whole periods of {facts.months} months"
    if months and due + facts.duration(months) not in facts.periods:
        return "order_changes", "is deferred past the horizon"
    return None


def _check_retirements(facts: Facts, plan: Plan) -> Iterator[Violation]:
    retired: Counter[str] = Counter()
    for retirement in plan.retirements:
        row = facts.existing[retirement.existing]
        retired[row.id] += retirement.units
        last = row.last_period or facts.labels[-1]
        if not row.first_period <= retirement.period <= last:
            window = f"its first_period to last_period is {row.first_period} to {last}"
            yield NotOffered("retirements", f"{row.id} is retired in {retirement.period}, and {window}.")
    for name, units in retired.items():
        if not facts.existing[name].may_retire:
            yield NotOffered("may_retire", f"{name} is retired, and its may_retire is not set.")
        elif units > (there := facts.existing[name].units):
            yield NotOffered("units", f"{count(units, 'unit')} of {name} are retired, and it has {there}.")
