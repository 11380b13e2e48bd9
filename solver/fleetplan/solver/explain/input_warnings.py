"""What a careful planner would query in a problem, before any plan is made."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np

from fleetplan.solver.resolve.halls import Halls
from fleetplan.solver.resolve.inputs import Inputs
from fleetplan.solver.resolve.models import serves
from fleetplan.solver.sizing import is_derived
from fleetplan.v1 import Catalog, Diagnostic
from fleetplan.v1.words import listing, number

# Real prices differ by a few times. A slip of units (cents, thousands, W for kW) differs by far more.
_FAR = 25
_USD_PER_KWH = 1.5
_USD_PER_KW_MONTH = 5000
_USD_PER_KW_BUILT = (0.1, 300_000)
_SPIKE_BUFFER = 2
_THROUGHPUT_SPREAD = 300


def input_warnings(inputs: Inputs, catalog: Catalog) -> Iterator[Diagnostic]:
    yield from _idle_systems(inputs)
    yield from _unusable_systems(inputs)
    yield from _idle_offers(inputs)
    yield from _far_from_catalog(inputs, catalog)
    yield from _odd_rates(inputs)
    yield from _odd_site_costs(inputs)
    yield from _left_out(inputs, catalog)


def _idle_systems(inputs: Inputs) -> Iterator[Diagnostic]:
    at_hand = inputs.for_sale | inputs.existing_units.any(axis=(1, 2))
    at_hand[inputs.offer_system] = True
    if len(idle := np.flatnonzero(at_hand & ~inputs.serves)):
        names = listing([inputs.systems.rows[k].id for k in idle], joiner="or")
        why = " The rejections say why." if any(map(is_derived, inputs.workloads.rows)) else ""
        description = f"No workload has a throughput on {names}, so none is used.{why}"
        yield Diagnostic(
            code="SYSTEM_SERVES_NOTHING", field=f"problem.systems[{idle[0]}]", description=description
        )


def _idle_offers(inputs: Inputs) -> Iterator[Diagnostic]:
    problem = inputs.problem
    for o, offer in enumerate(problem.serverless_offers):
        if not any(serves(offer, workload) for workload in problem.workloads):
            description = f"{offer.id} serves nothing: no workload of {offer.model} may run in its region."
            yield Diagnostic(
                code="OFFER_SERVES_NOTHING", field=f"problem.serverless_offers[{o}]", description=description
            )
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
        yield Diagnostic(
            code="DAY_NOT_CUT", field="problem.horizon.block_start_hours", description=description
        )


def _unusable_systems(inputs: Inputs) -> Iterator[Diagnostic]:
    halls, problem = Halls(inputs), inputs.problem
    for k, system in enumerate(problem.systems):
        path = f"problem.systems[{k}]"
        if not (inputs.serves[k] and system.orderable and problem.sites):
            continue
        if not system.unit_price:
            why = "" if problem.currency_code == "USD" else " Catalog prices serve USD alone."
            description = f"{system.id} has no unit_price, so it cannot be ordered.{why}"
            yield Diagnostic(code="NO_PRICE", field=f"{path}.unit_price", description=description)
        elif inputs.periods_up(inputs.systems.whole("lead_time_months"))[k] >= inputs.horizon:
            description = (
                f"{system.id} takes {system.lead_time_months} months, so none can arrive in the horizon."
            )
            yield Diagnostic(
                code="ARRIVES_TOO_LATE", field=f"{path}.lead_time_months", description=description
            )
        elif reasons := _why_nowhere(inputs, halls, k):
            description = f"{system.id} can stand nowhere. {reasons}"
            yield Diagnostic(code="SYSTEM_FITS_NOWHERE", field=path, description=description)
        elif not system.HasField("weight_kg") and inputs.sites.given("max_rack_weight_kg").any():
            description = f"{system.id} has no weight_kg, so it was not held to any floor limit."
            yield Diagnostic(code="WEIGHT_UNKNOWN", field=f"{path}.weight_kg", description=description)


def _why_nowhere(inputs: Inputs, halls: Halls, system: int) -> str:
    sites_by_reason = defaultdict(list)
    for s, site in enumerate(inputs.sites.rows):
        reasons = halls.obstacles(system, s)
        if halls.build_lead[s] >= inputs.horizon:
            reasons = ["the site cannot be built within the horizon"]
        if not reasons:
            return ""
        sites_by_reason[", and ".join(reasons)].append(site.id)
    shown = list(sites_by_reason.items())[:4]
    return " ".join(f"In {listing(sites, most=3)}, {reason}." for reason, sites in shown)


def _far(name: str, path: str, values: Sequence[float], usual: float) -> Iterator[Diagnostic]:
    for value in values:
        if value and usual and not 1 / _FAR < value / usual < _FAR:
            side = "above" if value > usual else "below"
            times = f"{number(round(max(value / usual, usual / value), 0))} times {side}"
            description = f"{name} is {number(value)}, {times} the catalog's {number(usual)}. Check its unit."
            yield Diagnostic(code="FAR_FROM_CATALOG", field=path, description=description)
            return


def _far_from_catalog(inputs: Inputs, catalog: Catalog) -> Iterator[Diagnostic]:
    problem, known = inputs.problem, {system.id: system for system in catalog.systems}
    in_usd = problem.currency_code == "USD"
    for k, system in enumerate(problem.systems):
        if entry := known.get(system.id):
            figures = {"power_kw": ([system.power_kw], entry.power_kw)}
            if in_usd:
                figures["unit_price"] = list(system.unit_price), next(iter(entry.unit_price), 0)
                figures["support_cost_per_year"] = [system.support_cost_per_year], entry.support_cost_per_year
            for field, (values, usual) in figures.items():
                yield from _far(f"The {field} of {system.id}", f"problem.systems[{k}].{field}", values, usual)
    for c, offer in enumerate(problem.cloud_offers):
        if in_usd and (entry := known.get(offer.system)):
            path = f"problem.cloud_offers[{c}].price_per_gpu_hour"
            yield from _far(
                f"The price of {offer.id}", path, offer.price_per_gpu_hour, entry.typical_rental_per_gpu_hour
            )


def _odd_rates(inputs: Inputs) -> Iterator[Diagnostic]:
    for s, site in enumerate(inputs.problem.sites):
        if (
            inputs.problem.currency_code == "USD"
            and (price := max(site.electricity_price_per_kwh)) > _USD_PER_KWH
        ):
            yield Diagnostic(
                code="UNUSUAL_RATE",
                field=f"problem.sites[{s}].electricity_price_per_kwh",
                description=f"{site.id} pays {number(price)} USD per kWh. Is that in cents, or per MWh?",
            )
    for w, workload in enumerate(inputs.problem.workloads):
        if (spike := workload.spike_buffer) >= _SPIKE_BUFFER:
            yield Diagnostic(
                code="UNUSUAL_RATE",
                field=f"problem.workloads[{w}].spike_buffer",
                description=f"{workload.id} holds {spike:.0%} above its peak. "
                f"For {spike:g}%, write {spike / 100:g}.",
            )
        rates = sorted((rate, system) for system, rate in workload.throughput_per_gpu.items() if rate)
        if is_derived(workload):  # A tight latency limit can part its rates widely.
            continue
        (slow, slowest), (fast, fastest) = rates[0], rates[-1]
        if fast > _THROUGHPUT_SPREAD * slow:
            yield Diagnostic(
                code="UNUSUAL_RATE",
                field=f"problem.workloads[{w}].throughput_per_gpu",
                description=f"{workload.id} runs {number(round(fast / slow, 0))} times faster on "
                f"{fastest} than on {slowest}. Are both rates per GPU, and in one unit?",
            )


def _odd_site_costs(inputs: Inputs) -> Iterator[Diagnostic]:
    for s, site in enumerate(inputs.problem.sites if inputs.problem.currency_code == "USD" else ()):
        if (rent := max(site.rent_per_kw_month)) > _USD_PER_KW_MONTH:
            description = (
                f"{site.id} pays {number(rent)} USD per kW-month. Is that per MW, or for the whole hall?"
            )
            yield Diagnostic(
                code="UNUSUAL_RATE", field=f"problem.sites[{s}].rent_per_kw_month", description=description
            )
        cost, kw = site.build.cost, max(site.it_power_kw or site.facility_power_kw)
        if cost and kw and not _USD_PER_KW_BUILT[0] < cost / kw < _USD_PER_KW_BUILT[1]:
            description = (
                f"Building {site.id} costs {number(cost)} USD for {number(kw)} kW. Check both units."
            )
            yield Diagnostic(
                code="UNUSUAL_RATE", field=f"problem.sites[{s}].build.cost", description=description
            )


def _left_out(inputs: Inputs, catalog: Catalog) -> Iterator[Diagnostic]:
    """Catalog hardware that the plan cannot have, or has for nothing."""
    known, rented = {system.id for system in catalog.systems}, set(inputs.offer_system.tolist())
    for k, system in enumerate(inputs.problem.systems):
        if system.id not in known or not inputs.serves[k]:
            continue
        path, owned = f"problem.systems[{k}]", inputs.existing_units[k].any()
        if not (system.orderable or owned or k in rented):
            description = (
                f"{system.id} has a throughput, but is not on offer. To offer it, list it under systems."
            )
            yield Diagnostic(code="NOT_ON_OFFER", field="problem.systems", description=description)
        if inputs.for_sale[k] and not min(system.unit_price):
            description = f"{system.id} can be ordered at a price of 0. Give its real price."
            yield Diagnostic(code="FAR_FROM_CATALOG", field=f"{path}.unit_price", description=description)
        if (
            inputs.problem.currency_code != "USD"
            and (owned or inputs.for_sale[k])
            and not system.support_cost_per_year
        ):
            description = f"{system.id} has no support cost, since the catalog's serves USD alone."
            yield Diagnostic(
                code="NO_SUPPORT_COST", field=f"{path}.support_cost_per_year", description=description
            )
