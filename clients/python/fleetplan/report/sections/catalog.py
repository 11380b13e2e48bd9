"""The catalog, and one system or model of it with its sources."""

from fleetplan.report import column, layout
from fleetplan.report.blocks import AnyBlock, Paragraph, Preformatted, Section, Table
from fleetplan.report.facts.names import provenance
from fleetplan.schema.fields import rule_of, short_name
from fleetplan.schema.words import number, percent
from fleetplan.v1 import Availability, Catalog, Model, System

_SOURCE_INDENT = "      "


def sections(entry: Catalog | System | Model) -> list[Section]:
    if isinstance(entry, System):
        return [Section("", _system_sheet(entry))]
    if isinstance(entry, Model):
        return [Section(entry.id, [_model_sheet(entry)])]
    note = (
        "Prices are indicative, for one unit with its share of network and storage, at a very large buyer's "
        "terms. `fleetplan catalog ID` gives each figure's source, date and grade."
    )
    return [Section("", [_systems(entry), Paragraph(note), _models(entry)])]


def _systems(catalog: Catalog) -> Table:
    def offered(row: System) -> str:
        if row.id in catalog.default_systems:
            return "by default"
        return "announced" if row.availability == Availability.AVAILABILITY_ANNOUNCED else "if named"

    def extras(row: System) -> str:
        return percent(row.network_storage_fraction) if row.HasField("network_storage_fraction") else "-"

    columns = [
        column.text("Id"),
        column.count("GPUs", lambda row: row.gpus_per_unit or "-"),
        column.decimal("HBM GB", lambda row: row.hbm_gb_per_gpu or "-"),
        column.decimal("kW", lambda row: row.power_kw or "-"),
        column.text("Cooling", lambda row: "liquid" if row.liquid_heat_fraction else "air"),
        column.money("Price", lambda row: row.unit_price[0] if row.unit_price else "-"),
        column.share("Network+storage", extras),
        column.count("Lead time", lambda row: f"{row.lead_time_months} months"),
        column.text("Offered", offered),
    ]
    return Table(f"Catalog {catalog.version}", catalog.systems, columns)


def _models(catalog: Catalog) -> Table:
    columns = [
        column.text("Id"),
        column.number("Parameters", lambda row: f"{number(row.total_params_billions)}B"),
        column.number(
            "Active", lambda row: f"{number(row.active_params_billions or row.total_params_billions)}B"
        ),
        column.count("Layers", lambda row: row.layers),
        column.text("Attention", _attention),
        column.count(
            "Experts", lambda row: f"{row.experts_per_token} of {row.experts}" if row.experts else "dense"
        ),
        column.count("Context", lambda row: row.max_context_tokens or "-"),
    ]
    return Table("Models", catalog.models, columns)


def _attention(model: Model) -> str:
    kind = "GQA" if 0 < model.kv_heads < model.attention_heads else "MHA"
    if model.mla_latent_dim:
        kind = "MLA"
    return f"{kind}, sliding window" if model.sliding_window_tokens else kind


def _model_sheet(model: Model) -> Preformatted:
    lines = []
    for field, value in model.ListFields():
        if field.enum_type:
            lines.append(f"  {field.name}: {short_name(field.enum_type, value)}")
        elif unit := rule_of(field).unit:
            lines.append(f"  {field.name}: {number(value)} {unit}")
    return Preformatted(lines + layout.paragraph(model.citation, _SOURCE_INDENT))


def _system_sheet(system: System) -> list[AnyBlock]:
    """The system's name, and then each source under the figures that come from it."""
    values = {}
    for field, value in system.ListFields():
        if unit := rule_of(field).unit.replace("money", "USD"):
            values[field.name] = f"{number(value[0] if field.is_repeated else value)} {unit}"
    blocks: list[AnyBlock] = [Paragraph(": ".join(filter(None, (system.id, system.display_name))))]
    for source in system.sources:
        lines = [f"  {name}: {values[name]}" for name in source.fields if name in values]
        blocks.append(Preformatted(lines + layout.paragraph(provenance(source), _SOURCE_INDENT)))
    return blocks
