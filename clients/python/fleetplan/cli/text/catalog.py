"""The catalog as text."""

from fleetplan.cli.text.layout import page, paragraph, table
from fleetplan.v1 import Availability, Catalog, Grade, Source, System
from fleetplan.v1.schema import rule_of
from fleetplan.v1.words import money, number, percent


def provenance(source: Source) -> str:
    grade = Grade.Name(source.grade).removeprefix("GRADE_").replace("_", " ").lower() if source.grade else ""
    notes = ", ".join(filter(None, (grade, source.date)))
    return f"{source.citation}{f' [{notes}]' if notes else ''}. {source.note}".strip()


def catalog_table(catalog: Catalog) -> str:
    rows: list[tuple[str, ...]] = [
        ("Id", "GPUs", "HBM GB", "kW", "Cooling", "Price", "Network+storage", "Lead time", "Offered")
    ]
    for system in catalog.systems:
        announced = system.availability == Availability.AVAILABILITY_ANNOUNCED
        rows.append(
            (
                system.id,
                *(
                    number(value) if value else "-"
                    for value in (system.gpus_per_unit, system.hbm_gb_per_gpu, system.power_kw)
                ),
                "liquid" if system.liquid_heat_fraction else "air",
                money(system.unit_price[0], "USD") if system.unit_price else "-",
                percent(system.network_storage_fraction)
                if system.HasField("network_storage_fraction")
                else "-",
                f"{system.lead_time_months} months",
                "by default"
                if system.id in catalog.default_systems
                else "announced"
                if announced
                else "if named",
            )
        )
    note = (
        "Prices are indicative, for one unit with its share of network and storage, at a very large buyer's "
        "terms. `fleetplan catalog ID` gives each figure's source, date and grade."
    )
    return page((f"Catalog {catalog.version}", table("<>>><>>><", rows, clip=True)), ("", paragraph(note)))


def system_sheet(system: System) -> str:
    values = {
        field.name: f"{number(value[0] if field.is_repeated else value)} "
        + rule_of(field).unit.replace("money", "USD")
        for field, value in system.ListFields()
        if rule_of(field).unit
    }
    sections = [
        (
            "",
            [f"  {name}: {values[name]}" for name in source.fields if name in values]
            + paragraph(provenance(source), "      "),
        )
        for source in system.sources
    ]
    return page(("", [": ".join(filter(None, (system.id, system.display_name)))]), *sections)
