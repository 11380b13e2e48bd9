"""What a careful planner would query in a problem, before any plan is made."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from fleetplan.solver.resolve.halls import Halls
from fleetplan.solver.resolve.inputs import Inputs
from fleetplan.v1 import Catalog, Diagnostic
from fleetplan.v1.words import listing, number

# Real prices differ by a few times. A slip of units (cents, thousands, W for kW) differs by far more.
_FAR = 25
_USD_PER_KWH = 1.5
_THROUGHPUT_SPREAD = 300


def input_warnings(inputs: Inputs, catalog: Catalog) -> Iterator[Diagnostic]:
    yield from _unusable_systems(inputs)
    yield from _far_from_catalog(inputs, catalog)
    yield from _odd_rates(inputs)


def _unusable_systems(inputs: Inputs) -> Iterator[Diagnostic]:
    halls, problem = Halls(inputs), inputs.problem

    rented = {offer.system for offer in problem.cloud_offers}
    for k, system in enumerate(problem.systems):
        path = f"problem.systems[{k}]"
        if not inputs.serves[k]:
            if inputs.for_sale[k] or system.id in rented or inputs.existing_units[k].any():
                description = f"No workload gives a throughput for {system.id}, so it serves nothing."
                yield Diagnostic(code="SYSTEM_SERVES_NOTHING", field=path, description=description)
        elif not system.orderable or not problem.sites:
            continue
        elif not system.unit_price:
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
        rates = sorted((rate, system) for system, rate in workload.throughput_per_gpu.items() if rate)
        (slow, slowest), (fast, fastest) = rates[0], rates[-1]
        if fast > _THROUGHPUT_SPREAD * slow:
            yield Diagnostic(
                code="UNUSUAL_RATE",
                field=f"problem.workloads[{w}].throughput_per_gpu",
                description=f"{workload.id} runs {number(round(fast / slow, 0))} times faster on "
                f"{fastest} than on {slowest}. Are both rates per GPU, and in one unit?",
            )
