"""Fills each unset field from the catalog or with its default, and notes what a plan will rely on."""

from collections.abc import Collection, Iterator

from fleetplan.schema.fields import fields_of, rows_of, rule_of
from fleetplan.schema.periods import Calendar
from fleetplan.solver.inputs.resolve.assumptions import Assumptions, note_rounding
from fleetplan.solver.inputs.resolve.catalog import source_of
from fleetplan.solver.inputs.resolve.changes import share_demand, split_at_changes
from fleetplan.solver.inputs.resolve.currency import convert_rows, converted
from fleetplan.solver.inputs.resolve.deals import at_best_price, fill_deals
from fleetplan.solver.inputs.resolve.demand import fill_demand, fill_timing
from fleetplan.solver.inputs.resolve.models import fill_models, fill_work
from fleetplan.solver.inputs.sizing import FIGURES, is_derived
from fleetplan.solver.inputs.validate.currencies import is_money, usd_rate
from fleetplan.v1 import Assumption, Catalog, Problem, Source, System

_PRICES = {field.name for field in System.DESCRIPTOR.fields if is_money(field)}
_ORDERING = {
    "unit_price",
    "deposit_fraction",
    "order_cost",
    "lead_time_months",
    "service_life_months",
    "order_multiple",
}
# What a retrofit takes from the site that it replaces. The limits are what the works change.
_INHERITED_BY_RETROFITS = (
    "region",
    "campus",
    "rent_per_kw_month",
    "fixed_cost_per_month",
    "carbon_kg_per_kwh",
    "freight_per_unit",
    "duty_fraction",
)


def fill_defaults(problem: Problem, catalog: Catalog) -> tuple[Problem, list[Assumption]]:
    """A filled copy of the problem. It tolerates faults, so that later checks can still run."""
    filled = Problem()
    filled.CopyFrom(problem)
    assumed = Assumptions()
    assumed.defaults(filled, "problem")
    convert_rows(filled, assumed)
    stretches = split_at_changes(filled)
    has_menus = any(row.HasField("inference") or row.replica_sizes for row in filled.workloads)
    assumed.defaults(filled.policy, "problem.policy", unused=() if has_menus else ("rounding_allowance",))
    assumed.defaults(filled.finance, "problem.finance")
    for index, budget in enumerate(filled.finance.budgets):
        assumed.defaults(budget, f"problem.finance.budgets[{index}]")
    fill_models(filled, catalog, "problem.", assumed)
    for path, workload in rows_of(filled, "workloads"):
        fill_work(workload, filled.models, path, assumed)
    _fill_systems(filled, catalog, assumed)
    _fill_sites(filled, assumed)
    fill_demand(filled, assumed)
    if filled.HasField("uncertainty"):
        sampling = ("demand_correlation", "seed")
        unused = sampling if problem.uncertainty.scenarios else ()
        assumed.defaults(filled.uncertainty, "problem.uncertainty", unused=unused)
    try:
        calendar = Calendar.of(filled.horizon)
    except ValueError:
        return filled, assumed.rows
    _fill_offers(filled, calendar, assumed)
    _fill_windows(filled, calendar, assumed)
    fill_deals(filled, calendar, assumed)
    note_rounding(filled, calendar, assumed)
    # Growth is written out for every period, so a horizon that is too long is left for validation to refuse.
    if calendar.periods <= rule_of(fields_of(filled.horizon)["periods"]).max:
        fill_timing(filled, calendar, assumed)
        share_demand(filled, stretches)
    return filled, assumed.rows


def _systems_named(problem: Problem) -> Iterator[str]:
    yield from (existing.system for existing in problem.existing_fleet)
    yield from (offer.system for offer in problem.cloud_offers)
    yield from (quote.system for quote in problem.quotes)
    yield from (order.system for order in problem.signed_orders)
    for workload in problem.workloads:
        yield from sorted(workload.throughput_per_gpu)
        yield from sorted(workload.gpus_per_replica)
        yield from (row.system for row in workload.replica_sizes)
        yield workload.gpu_equivalent
    yield from (row.system for row in problem.measurements)
    for site in problem.sites:
        yield from site.allowed_systems
        yield from sorted(site.freight_per_unit)
    yield from (workload.training.system for workload in problem.workloads)
    yield from (name for equipment in problem.equipment for name in equipment.systems)
    yield from (pin.system for pin in problem.pins)
    yield from (order.system for order in problem.intentions.orders)


def _fill_systems(problem: Problem, catalog: Catalog, assumed: Assumptions) -> None:
    known = {system.id: system for system in catalog.systems}
    if not problem.systems:
        problem.systems.extend(System(id=name) for name in catalog.default_systems)
        assumed.note("problem.systems", "", ", ".join(catalog.default_systems))
    listed = {system.id for system in problem.systems}
    for name in dict.fromkeys(_systems_named(problem)):
        if name in known and name not in listed:
            problem.systems.add(id=name, orderable=False)
    quoted = {quote.system for quote in problem.quotes}
    sold = {quote.system for quote in problem.quotes if quote.unit_price}
    bought = sold | {order.system for order in problem.signed_orders if order.HasField("unit_price")}
    owned = {existing.system for existing in problem.existing_fleet}
    owned |= quoted | {order.system for order in problem.signed_orders}
    serving = {name for row in problem.workloads for name, rate in row.throughput_per_gpu.items() if rate}
    held = owned | {offer.system for offer in problem.cloud_offers}
    derived = [row for row in problem.workloads if is_derived(row)]
    for path, system in rows_of(problem, "systems"):
        if system.id in sold and not system.unit_price:
            assumed.fill(system, "orderable", False, path, system.id, shown="only by its quotes")
        offered = system.orderable or not system.HasField("orderable")
        estimated = any(
            system.id == row.gpu_equivalent
            or ((offered or system.id in held) and system.id not in row.throughput_per_gpu)
            for row in derived
        )
        # Only what a plan can rely on is listed, such as the price of a system that it may order.
        unused = {"orderable"}
        if not (offered and (estimated or system.id in serving)):
            everything = set(System.DESCRIPTOR.fields_by_name)
            unused = {"orderable", *_ORDERING} if system.id in owned else everything - {"gpus_per_unit"}
        if system.id in bought:
            unused.discard("service_life_months")
        unused = unused.difference(FIGURES) if estimated else unused.union(FIGURES)
        unused.add("typical_rental_per_gpu_hour")  # It is listed elsewhere, if it is used.
        if system.id in known:
            _inherit(system, known[system.id], usd_rate(problem), path, unused, assumed)
            if not usd_rate(problem):
                _fill_support(system, known[system.id], problem, path, assumed)
        assumed.defaults(system, path, system.id, unused)


def _source_for(entry: System, name: str) -> Source:
    """A copy of the catalog's source for one field."""
    source = Source()
    source.CopyFrom(source_of(entry, name) or source)
    source.fields[:] = [name]
    return source


def _inherit(
    system: System, entry: System, usd: float, path: str, unused: Collection[str], assumed: Assumptions
) -> None:
    """Fill a system from its catalog entry. Prices are taken only if `usd`, the dollar's rate, is known."""
    skipped = {"id", "sources"} | (set() if usd else _PRICES)
    if system.unit_price or "unit_price" in skipped or system.exclude_network_storage:
        skipped.add("network_storage_fraction")  # It describes the catalog's whole price alone.
    for field, value in entry.ListFields():
        if field.name in skipped:
            continue
        source = _source_for(entry, field.name)
        if field.name == "unit_price" and system.exclude_network_storage:
            own_share = system.HasField("network_storage_fraction")
            share = (system if own_share else entry).network_storage_fraction
            value = [round(value[0] * (1 - share), 2)]
            source.note = f"Less {share:.1%} for network and storage. {source.note}".strip()
        if field.name in _PRICES and usd != 1:
            value = converted(field, value, usd)
            source.note = f"Converted from USD at {usd:.10g}. {source.note}".strip()
        assumed.fill(
            system, field.name, value, path, system.id, noted=field.name not in unused, source=source
        )


def _fill_support(system: System, entry: System, problem: Problem, path: str, assumed: Assumptions) -> None:
    """Fill support with the same share of the buyer's price as it is of the catalog's."""
    price = at_best_price(system, problem).unit_price
    if price and any(entry.unit_price[:1]):
        share = entry.support_cost_per_year / entry.unit_price[0]
        source = _source_for(entry, "support_cost_per_year")
        source.note = f"{share:.1%} of its price, as in the catalog. {source.note}".strip()
        support = round(share * price[0], 2)
        assumed.fill(system, "support_cost_per_year", support, path, system.id, source=source)


def _fill_retrofits(problem: Problem, assumed: Assumptions) -> None:
    sites = {site.id: site for site in problem.sites}
    for path, site in rows_of(problem, "sites"):
        if site.build.replaces and (old := sites.get(site.build.replaces)):
            for field, value in old.ListFields():
                if field.name in _INHERITED_BY_RETROFITS:
                    assumed.fill(site, field.name, value, path, site.id, shown=f"that of {old.id}")


def _fill_sites(problem: Problem, assumed: Assumptions) -> None:
    _fill_retrofits(problem, assumed)
    for path, site in rows_of(problem, "sites"):
        assumed.defaults(site, path, site.id, unused=() if site.liquid_cooling else {"liquid_pue"})
        if not site.liquid_cooling:
            site.ClearField("liquid_pue")
        if site.HasField("build"):
            assumed.defaults(site.build, f"{path}.build", site.id)


def _fill_offers(problem: Problem, calendar: Calendar, assumed: Assumptions) -> None:
    gpus_per_unit = {system.id: system.gpus_per_unit for system in problem.systems}
    for path, offer in rows_of(problem, "cloud_offers"):
        assumed.fill(offer, "term_months", calendar.months, path, offer.id, noted=not offer.hourly)
        assumed.fill(offer, "gpu_multiple", gpus_per_unit.get(offer.system, 1), path, offer.id)


def _fill_windows(problem: Problem, calendar: Calendar, assumed: Assumptions) -> None:
    first, last = calendar.label(0), calendar.label(calendar.periods - 1)
    for index, budget in enumerate(problem.finance.budgets):
        assumed.fill(budget, "first_period", first, f"problem.finance.budgets[{index}]")
        assumed.fill(budget, "last_period", last, f"problem.finance.budgets[{index}]")
    for path, existing in rows_of(problem, "existing_fleet"):
        # Labels sort as periods do. A window that lies outside the horizon must not end up reversed.
        subject = f"{existing.system} in {existing.site}"
        assumed.fill(existing, "first_period", min(first, existing.last_period or first), path, subject)
        if not existing.last_period:
            assumed.note(f"{path}.last_period", subject, "none, so they serve on")
