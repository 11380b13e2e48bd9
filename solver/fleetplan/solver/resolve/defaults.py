"""Fills each unset field from the catalog or with its default, and notes what a plan will rely on."""

from collections.abc import Collection, Iterator
from typing import Any

from google.protobuf.descriptor import FieldDescriptor
from google.protobuf.message import Message

from fleetplan.solver.resolve.catalog import source_of
from fleetplan.v1 import Assumption, Catalog, Origin, Problem, Source, System
from fleetplan.v1.periods import Calendar
from fleetplan.v1.schema import assign, default_of, fields_of, is_set, rule_of

_PRICES_IN_USD = {"unit_price", "support_cost_per_year", "typical_rental_per_gpu_hour"}
_ORDERING = {
    "unit_price",
    "deposit_fraction",
    "order_cost",
    "lead_time_months",
    "service_life_months",
    "order_multiple",
}


def fill_defaults(problem: Problem, catalog: Catalog) -> tuple[Problem, list[Assumption]]:
    """A filled copy of the problem. It tolerates faults, so that later checks can still run."""
    filled = Problem()
    filled.CopyFrom(problem)
    filler = _Filler()
    filler.defaults(filled, "problem")
    filler.defaults(filled.policy, "problem.policy")
    filler.defaults(filled.finance, "problem.finance")
    for index, budget in enumerate(filled.finance.budgets):
        filler.defaults(budget, f"problem.finance.budgets[{index}]")
    _fill_systems(filled, catalog, filler)
    _fill_sites(filled, filler)
    _fill_workloads(filled, filler)
    try:
        calendar = Calendar.of(filled.horizon)
    except ValueError:
        return filled, filler.assumptions
    _fill_offers(filled, calendar, filler)
    _fill_windows(filled, calendar, filler)
    return filled, filler.assumptions


class _Filler:
    def __init__(self) -> None:
        self.assumptions: list[Assumption] = []

    def defaults(self, row: Message, path: str, subject: str = "", unused: Collection[str] = ()) -> None:
        """Give each unset field the default in its rule. Those in `unused` go unnoted."""
        for field in fields_of(row).values():
            if (value := default_of(field)) is not None:
                self.fill(row, field.name, value, path, subject, noted=field.name not in unused)

    def fill(
        self,
        row: Message,
        name: str,
        value: Any,
        path: str,
        subject: str = "",
        *,
        noted: bool = True,
        shown: str = "",
        source: Source | None = None,
    ) -> None:
        field = fields_of(row)[name]
        if is_set(row, field):
            return
        assign(row, field, value)
        if noted and not rule_of(field).descriptive:
            self.assumptions.append(
                Assumption(
                    field=f"{path}.{name}",
                    subject=subject,
                    value=shown or _as_typed(field, value),
                    origin=Origin.ORIGIN_CATALOG if source else Origin.ORIGIN_DEFAULT,
                    source=source,
                )
            )


def _as_typed(field: FieldDescriptor, value: Any) -> str:
    if field.enum_type:
        return field.enum_type.values_by_number[value].name
    if isinstance(value, bool):
        return str(value).lower()
    return value if isinstance(value, str) else f"{value[0] if field.is_repeated else value:.12g}"


def _systems_named(problem: Problem) -> Iterator[str]:
    yield from (existing.system for existing in problem.existing_fleet)
    yield from (offer.system for offer in problem.cloud_offers)
    for workload in problem.workloads:
        yield from sorted(workload.throughput_per_gpu)
    for site in problem.sites:
        yield from site.allowed_systems


def _fill_systems(problem: Problem, catalog: Catalog, filler: _Filler) -> None:
    known = {system.id: system for system in catalog.systems}
    if not problem.systems:
        problem.systems.extend(System(id=name) for name in catalog.default_systems)
        offered = ", ".join(catalog.default_systems)
        filler.assumptions.append(
            Assumption(field="problem.systems", value=offered, origin=Origin.ORIGIN_DEFAULT)
        )
    listed = {system.id for system in problem.systems}
    for name in dict.fromkeys(_systems_named(problem)):
        if name in known and name not in listed:
            problem.systems.add(id=name, orderable=False)
    owned = {existing.system for existing in problem.existing_fleet}
    serving = {name for row in problem.workloads for name, rate in row.throughput_per_gpu.items() if rate}
    for index, system in enumerate(problem.systems):
        path = f"problem.systems[{index}]"
        unused: Collection[str] = {"orderable"}
        if system.id not in serving or (system.HasField("orderable") and not system.orderable):
            everything = set(System.DESCRIPTOR.fields_by_name)
            unused = {"orderable", *_ORDERING} if system.id in owned else everything - {"gpus_per_unit"}
        if system.id in known:
            _inherit(system, known[system.id], problem.currency_code, path, unused, filler)
        filler.defaults(system, path, system.id, unused)


def _inherit(
    system: System, entry: System, currency: str, path: str, unused: Collection[str], filler: _Filler
) -> None:
    skipped = {"id", "sources"} | (set() if currency == "USD" else _PRICES_IN_USD)
    if system.unit_price or "unit_price" in skipped or system.exclude_network_storage:
        skipped.add("network_storage_fraction")  # It describes the catalog's whole price alone.
    for field, value in entry.ListFields():
        if field.name in skipped:
            continue
        source = Source()
        source.CopyFrom(source_of(entry, field.name) or source)
        source.fields[:] = [field.name]
        if field.name == "unit_price" and system.exclude_network_storage:
            own_share = system.HasField("network_storage_fraction")
            share = (system if own_share else entry).network_storage_fraction
            value = [round(value[0] * (1 - share), 2)]
            source.note = f"Less {share:.1%} for network and storage. {source.note}".strip()
        filler.fill(system, field.name, value, path, system.id, noted=field.name not in unused, source=source)


def _fill_sites(problem: Problem, filler: _Filler) -> None:
    for index, site in enumerate(problem.sites):
        path = f"problem.sites[{index}]"
        filler.defaults(site, path, site.id, unused=() if site.liquid_cooling else {"liquid_pue"})
        if not site.liquid_cooling:
            site.ClearField("liquid_pue")
        if site.HasField("build"):
            filler.defaults(site.build, f"{path}.build", site.id)


def _fill_workloads(problem: Problem, filler: _Filler) -> None:
    for index, workload in enumerate(problem.workloads):
        path = f"problem.workloads[{index}]"
        filler.fill(workload, "peak_demand", workload.demand, path, workload.id, shown="the same as demand")
        for name in ("target_utilization", "spike_buffer"):
            filler.fill(workload, name, getattr(problem.policy, name), path, workload.id)
        if workload.HasField("unserved_cost_per_demand_hour"):
            price = workload.unserved_cost_per_demand_hour
            filler.fill(workload, "thin_buffer_cost_per_demand_hour", price, path, workload.id)


def _fill_offers(problem: Problem, calendar: Calendar, filler: _Filler) -> None:
    gpus_per_unit = {system.id: system.gpus_per_unit for system in problem.systems}
    for index, offer in enumerate(problem.cloud_offers):
        path = f"problem.cloud_offers[{index}]"
        filler.fill(offer, "term_months", calendar.months, path, offer.id)
        filler.fill(offer, "gpu_multiple", gpus_per_unit.get(offer.system, 1), path, offer.id)


def _fill_windows(problem: Problem, calendar: Calendar, filler: _Filler) -> None:
    first, last = calendar.label(0), calendar.label(calendar.periods - 1)
    for index, budget in enumerate(problem.finance.budgets):
        filler.fill(budget, "first_period", first, f"problem.finance.budgets[{index}]")
        filler.fill(budget, "last_period", last, f"problem.finance.budgets[{index}]")
    for index, existing in enumerate(problem.existing_fleet):
        # Labels sort as periods do. A window that lies outside the horizon must not end up reversed.
        path, subject = f"problem.existing_fleet[{index}]", f"{existing.system} in {existing.site}"
        filler.fill(existing, "first_period", min(first, existing.last_period or first), path, subject)
        filler.fill(existing, "last_period", max(last, existing.first_period), path, subject)
