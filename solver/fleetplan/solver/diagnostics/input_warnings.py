"""What a careful planner would query in a problem, before any plan is made."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from fleetplan.schema.fields import rows_of
from fleetplan.schema.warning_codes import WarningCode
from fleetplan.schema.words import listing
from fleetplan.solver.diagnostics.deal_warnings import deal_warnings
from fleetplan.solver.diagnostics.odd_figures import odd_figures
from fleetplan.solver.inputs.resolve.inputs import Inputs
from fleetplan.solver.inputs.resolve.models import serves
from fleetplan.solver.inputs.resolve.sites import SiteCapacity
from fleetplan.solver.inputs.sizing import is_derived
from fleetplan.solver.inputs.validate.currencies import usd_rate
from fleetplan.solver.inputs.validate.works import first_due
from fleetplan.v1 import Catalog, Diagnostic, Problem

_MOST_UNREAD = 8


def input_warnings(inputs: Inputs, catalog: Catalog) -> Iterator[Diagnostic]:
    yield from _idle_systems(inputs)
    yield from _unusable_systems(inputs)
    yield from _idle_offers(inputs)
    yield from odd_figures(inputs.problem, catalog)
    yield from _left_out(inputs, catalog)
    yield from deal_warnings(inputs.problem)
    if unread := list(inputs.problem.left_out):
        more = (
            f", and {len(unread) - _MOST_UNREAD} more that the report lists" if unread[_MOST_UNREAD:] else ""
        )
        description = f"The plan does not use {'; '.join(unread[:_MOST_UNREAD])}{more}."
        yield WarningCode.LEFT_OUT.at("problem.left_out", description)


def _in_own_sites(problem: Problem) -> set[str]:
    """The systems that are owned, signed for, or can be bought or leased."""
    owned = {row.system for row in problem.existing_fleet if row.units}
    dealt = {row.system for _, row in rows_of(problem, "quotes", "signed_orders")}
    return owned | dealt | {row.id for row in problem.systems if row.orderable and row.unit_price}


def _idle_systems(inputs: Inputs) -> Iterator[Diagnostic]:
    at_hand = np.isin(inputs.systems.axis.labels, list(_in_own_sites(inputs.problem)))
    at_hand[inputs.offer_system] = True
    if len(idle := np.flatnonzero(at_hand & ~inputs.serves)):
        names = listing([inputs.systems.rows[k].id for k in idle], joiner="or")
        why = " The rejections say why." if any(map(is_derived, inputs.workloads.rows)) else ""
        description = f"No workload has a throughput on {names}, so none is used.{why}"
        yield WarningCode.SYSTEM_SERVES_NOTHING.at(f"problem.systems[{idle[0]}]", description)


def _idle_offers(inputs: Inputs) -> Iterator[Diagnostic]:
    problem = inputs.problem
    for o, offer in enumerate(problem.serverless_offers):
        if not any(serves(offer, workload) for workload in problem.workloads):
            description = f"{offer.id} serves nothing: no workload of {offer.model} may run in its region."
            yield WarningCode.OFFER_SERVES_NOTHING.at(f"problem.serverless_offers[{o}]", description)
    shaped = [workload.id for workload in problem.workloads if len(set(workload.daily_shape)) > 1]
    could_gain = (
        len(problem.workloads) > 1
        or problem.serverless_offers
        or any(row.hourly for row in problem.cloud_offers)
    )
    if shaped and could_gain and not inputs.loads.day_is_cut:
        description = (
            f"The day is not cut into blocks, so the peak of {listing(shaped, most=3)} is held all day. "
            "Give horizon.block_start_hours, as in [0, 8, 18]: the plan may then cost far less."
        )
        yield WarningCode.DAY_NOT_CUT.at("problem.horizon.block_start_hours", description)


def _unusable_systems(inputs: Inputs) -> Iterator[Diagnostic]:
    capacity, problem = SiteCapacity(inputs), inputs.problem
    quoted = {quote.system for quote in problem.quotes}
    for k, system in enumerate(problem.systems):
        path = f"problem.systems[{k}]"
        listed = system.id not in quoted
        if not (inputs.serves[k] and (system.orderable or not listed) and problem.sites):
            continue
        if listed and not system.unit_price:
            why = (
                "" if usd_rate(problem) else " Catalog prices need a rate for USD in finance.exchange_rates."
            )
            description = f"{system.id} has no unit_price, so it cannot be ordered.{why}"
            yield WarningCode.NO_PRICE.at(f"{path}.unit_price", description)
        elif listed and inputs.calendar.periods_up(system.lead_time_months) >= inputs.horizon:
            description = (
                f"{system.id} takes {system.lead_time_months} months, so none can arrive in the horizon."
            )
            yield WarningCode.ARRIVES_TOO_LATE.at(f"{path}.lead_time_months", description)
        elif system.available_from > inputs.calendar.label(inputs.horizon - 1):  # Labels sort as periods do.
            description = f"{system.id} comes in {system.available_from}, so none can arrive in the horizon."
            yield WarningCode.ARRIVES_TOO_LATE.at(f"{path}.available_from", description)
        elif reasons := _why_nowhere(inputs, capacity, k):
            description = f"{system.id} can stand nowhere. {reasons}"
            yield WarningCode.SYSTEM_FITS_NOWHERE.at(path, description)
        elif not system.HasField("weight_kg") and inputs.sites.given("max_rack_weight_kg").any():
            description = f"{system.id} has no weight_kg, so it was not held to any floor limit."
            yield WarningCode.WEIGHT_UNKNOWN.at(f"{path}.weight_kg", description)


def _why_nowhere(inputs: Inputs, capacity: SiteCapacity, system: int) -> str:
    sites_by_reason = defaultdict(list)
    for s, site in enumerate(inputs.sites.rows):
        reasons = capacity.obstacles(system, s)
        if first_due(site.build, inputs.calendar) >= inputs.horizon:
            reasons = ["the site cannot be built within the horizon"]
        if not reasons:
            return ""
        sites_by_reason[", and ".join(reasons)].append(site.id)
    shown = list(sites_by_reason.items())[:4]
    return " ".join(f"In {listing(sites, most=3)}, {reason}." for reason, sites in shown)


def _left_out(inputs: Inputs, catalog: Catalog) -> Iterator[Diagnostic]:
    """Warn of catalog hardware that the plan cannot have, or has for nothing."""
    known = {system.id for system in catalog.systems}
    rented = set(inputs.offer_system.tolist())
    housed = _in_own_sites(inputs.problem)
    for k, system in enumerate(inputs.problem.systems):
        if system.id not in known or not inputs.serves[k]:
            continue
        path = f"problem.systems[{k}]"
        if not (system.orderable or system.id in housed or k in rented):
            description = (
                f"{system.id} has a throughput, but is not on offer. To offer it, list it under systems."
            )
            yield WarningCode.NOT_ON_OFFER.at("problem.systems", description)
        if system.orderable and system.unit_price and not min(system.unit_price):
            description = f"{system.id} can be ordered at a price of 0. Give its real price."
            yield WarningCode.FAR_FROM_CATALOG.at(f"{path}.unit_price", description)
        if not usd_rate(inputs.problem) and system.id in housed and not system.support_cost_per_year:
            description = (
                f"{system.id} has no support cost. Give one, its price, or an exchange rate for USD."
            )
            yield WarningCode.NO_SUPPORT_COST.at(f"{path}.support_cost_per_year", description)
