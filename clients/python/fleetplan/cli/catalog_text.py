"""The catalog as text."""

from fleetplan.cli.exits import CommandError
from fleetplan.files import to_json
from fleetplan.report.assumed import provenance
from fleetplan.report.layout import page, paragraph, table
from fleetplan.schema.fields import rule_of, short_name
from fleetplan.schema.words import money, number, percent, quoted, suggest
from fleetplan.v1 import Availability, Catalog, Model, System


def catalog_entry(catalog: Catalog, id: str | None, *, as_json: bool) -> str:
    """One system or model, or with no id the whole catalog."""
    if id is None:
        return to_json(catalog) if as_json else catalog_table(catalog)
    entries: list[Model | System] = [*catalog.systems, *catalog.models]
    entry = next((entry for entry in entries if entry.id == id), None)
    if entry is None:
        raise CommandError(
            f"{quoted(id)} is not in the catalog. {suggest(id, [each.id for each in entries])}"
        )
    if as_json:
        return to_json(entry)
    return system_sheet(entry) if isinstance(entry, System) else _model_sheet(entry)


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
    return page(
        (f"Catalog {catalog.version}", table("<>>><>>><", rows, clip=True)),
        ("", paragraph(note)),
        ("Models", _models_table(catalog)),
    )


def _models_table(catalog: Catalog) -> list[str]:
    header = ("Id", "Parameters", "Active", "Layers", "Attention", "Experts", "Context")
    rows = [
        (
            model.id,
            f"{number(model.total_params_billions)}B",
            f"{number(model.active_params_billions or model.total_params_billions)}B",
            number(model.layers),
            _attention(model),
            f"{model.experts_per_token} of {model.experts}" if model.experts else "dense",
            number(model.max_context_tokens) if model.max_context_tokens else "-",
        )
        for model in catalog.models
    ]
    return table("<>>><>>", [header, *rows], clip=True) if rows else []


def _attention(model: Model) -> str:
    kind = "MLA" if model.mla_latent_dim else "GQA" if 0 < model.kv_heads < model.attention_heads else "MHA"
    return f"{kind}, sliding window" if model.sliding_window_tokens else kind


def _model_sheet(model: Model) -> str:
    lines = []
    for field, value in model.ListFields():
        if field.enum_type:
            lines.append(f"  {field.name}: {short_name(field.enum_type, value)}")
        elif unit := rule_of(field).unit:
            lines.append(f"  {field.name}: {number(value)} {unit}")
    return page((model.id, lines + paragraph(model.citation, "      ")))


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
