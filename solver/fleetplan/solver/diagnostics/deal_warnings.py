"""Warns of likely slips in a filled problem's quotes, contracts, equipment, campuses, carbon and pins."""

import math
from collections.abc import Iterator

from fleetplan.schema.fields import rows_of
from fleetplan.schema.periods import Calendar
from fleetplan.schema.warning_codes import WarningCode
from fleetplan.schema.words import count, listing, percent
from fleetplan.v1 import Diagnostic, Problem, Quote, System, TerminalValue

_no_effect = WarningCode.NO_EFFECT.at


def deal_warnings(problem: Problem) -> Iterator[Diagnostic]:
    calendar = Calendar.of(problem.horizon)
    yield from _unusable_quotes(problem, calendar)
    yield from _sole_vendor(problem)
    yield from _unknown_vendors(problem)
    yield from _network_twice(problem)
    yield from _unlike_retrofits(problem)
    yield from _idle_terms(problem, calendar)
    yield from _idle_power(problem, calendar)


def _unusable_quotes(problem: Problem, calendar: Calendar) -> Iterator[Diagnostic]:
    systems = {system.id: system for system in problem.systems}
    for path, quote in rows_of(problem, "quotes"):
        if why := _why_unusable(quote, systems[quote.system], calendar):
            description = f"Nothing can be ordered under {quote.id}: {why}."
            yield WarningCode.QUOTE_UNUSABLE.at(path, description)


def _why_unusable(quote: Quote, system: System, calendar: Calendar) -> str:
    lead = calendar.periods_up(quote.lead_time_months)
    valid = calendar.window(quote.valid_from, quote.valid_until)
    if not valid:
        return "it is valid only outside the horizon"
    if valid.start + lead >= calendar.periods:
        return f"it takes {count(quote.lead_time_months, 'month')}, and would arrive past the horizon"
    due = [period for period in calendar.window(system.available_from, "") if period - lead in valid]
    if not due:
        return f"{system.id} comes in {system.available_from}, after the last delivery that it allows"
    least = math.ceil(max(quote.min_order_units, 1) / quote.order_multiple) * quote.order_multiple
    limits = [series for series in (quote.max_deliveries, system.max_deliveries) if series]
    if not any(all(series[period % len(series)] >= least for series in limits) for period in due):
        return f"its least order is {count(least, 'unit')}, and max_deliveries never allows that many"
    return ""


def _sole_vendor(problem: Problem) -> Iterator[Diagnostic]:
    sellers = {row.vendor for _, row in rows_of(problem, "quotes", "signed_orders")}
    sellers |= {"" for system in problem.systems if system.orderable and system.unit_price}
    for path, vendor in rows_of(problem, "vendors"):
        if sellers == {vendor.id} and 0 < vendor.max_share < 1:
            description = (
                f"{vendor.id} may have {percent(vendor.max_share)} of all GPUs, and nobody else sells, so "
                "nothing can be bought. Add another vendor's quote."
            )
            yield WarningCode.SOLE_VENDOR.at(f"{path}.max_share", description)


def _unknown_vendors(problem: Problem) -> Iterator[Diagnostic]:
    lacking = {f"{path}.vendor": row.id for path, row in rows_of(problem, "signed_orders") if not row.vendor}
    lacking |= {
        path: f"{row.id} at its own price"
        for path, row in rows_of(problem, "systems")
        if row.orderable and row.unit_price
    }
    if lacking and any(0 < vendor.max_share < 1 for vendor in problem.vendors):
        description = (
            f"With no vendor, {listing(list(lacking.values()))} will make room under each vendor's cap. "
            "Name the vendor of each signed order, and state each price as a quote."
        )
        yield WarningCode.VENDOR_UNKNOWN.at(next(iter(lacking)), description)


def _network_twice(problem: Problem) -> Iterator[Diagnostic]:
    bundled = [
        system.id
        for system in problem.systems
        if system.orderable and system.network_storage_fraction and not system.exclude_network_storage
    ]
    for path, equipment in rows_of(problem, "equipment"):
        if equipment.cost and (names := [name for name in bundled if name in (equipment.systems or bundled)]):
            description = (
                f"The price of {listing(names)} already holds network and storage. If {equipment.id} is "
                "either, set exclude_network_storage, or give a unit_price without them."
            )
            yield WarningCode.NETWORK_PAID_TWICE.at(path, description)


def _unlike_retrofits(problem: Problem) -> Iterator[Diagnostic]:
    sites = {site.id: site for site in problem.sites}
    for path, site in rows_of(problem, "sites"):
        if not site.build.replaces:
            continue
        for name in ("campus", "region"):
            if (before := getattr(sites[site.build.replaces], name)) not in ("", getattr(site, name)):
                description = (
                    f"{site.build.replaces} is in the {name} {before}, and its retrofit {site.id} is not. "
                    f"A retrofit stays where it is, so remove its {name}."
                )
                yield WarningCode.RETROFIT_DIFFERS.at(f"{path}.{name}", description)


def _idle_terms(problem: Problem, calendar: Calendar) -> Iterator[Diagnostic]:
    for path, order in rows_of(problem, "signed_orders"):
        may_defer = order.max_deferral_months or order.deferral_fee_per_month
        if may_defer and order.max_deferral_months < calendar.months:
            words = f"{order.id} cannot be deferred by less than a period. Give {calendar.months} or more."
            yield _no_effect(f"{path}.max_deferral_months", words)
    for path, site in rows_of(problem, "sites"):
        if any(site.contract.min_billed_kw) and not any(site.rent_per_kw_month):
            words = f"{site.id} has no rent to bill. Give rent_per_kw_month."
            yield _no_effect(f"{path}.contract.min_billed_kw", words)
    for path, pin in rows_of(problem, "pins"):
        if not calendar.window(pin.first_period, pin.last_period):
            yield _no_effect(path, "This pin's window is outside the horizon, so it counts no decision.")
    if problem.intentions.orders and not problem.intentions.HasField("change_cost_per_gpu"):
        words = "Without this price, the plan ignores the intentions."
        yield _no_effect("problem.intentions.change_cost_per_gpu", words)


def _idle_power(problem: Problem, calendar: Calendar) -> Iterator[Diagnostic]:
    used = {site.campus for site in problem.sites}
    for path, campus in rows_of(problem, "campuses"):
        if campus.id not in used:
            words = f"No site is in {campus.id}, so its grid limits nothing. Give each of its sites a campus."
            yield _no_effect(path, words)
    for path, option in rows_of(problem, "power_options"):
        start = calendar.window(option.earliest_start, "").start
        is_late = start + calendar.periods_up(option.lead_time_months) >= calendar.periods
        has_no_tail = problem.finance.terminal_value == TerminalValue.TERMINAL_VALUE_NONE
        if is_late and has_no_tail and not option.started:
            yield _no_effect(path, f"{option.id} cannot supply within the horizon, so it is never bought.")
    if problem.carbon.carried_tonnes and not problem.carbon.HasField("max_tonnes_per_year"):
        words = "There is no cap to add it to. Give max_tonnes_per_year."
        yield _no_effect("problem.carbon.carried_tonnes", words)
