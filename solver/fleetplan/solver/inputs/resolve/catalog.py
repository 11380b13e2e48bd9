"""The built-in catalog, and catalogs laid over it."""

from functools import cache
from importlib.resources import files

from google.protobuf import text_format

from fleetplan.schema.fields import assign
from fleetplan.solver.inputs.sizing import FIGURES
from fleetplan.solver.inputs.validate.catalog import check_catalog
from fleetplan.solver.inputs.validate.findings import Findings
from fleetplan.solver.inputs.validate.size import check_size
from fleetplan.v1 import Catalog, Source, System


@cache
def _built_in() -> Catalog:
    catalog = Catalog()
    for name in ("catalog", "catalog_models", "catalog_curves", "catalog_measurements"):
        text_format.Merge(files(__package__).joinpath(f"{name}.txtpb").read_text(encoding="utf-8"), catalog)
    return catalog


def get_catalog(*overlays: Catalog | None) -> Catalog:
    """The built-in catalog with each overlay laid over it in turn. Raises InvalidInputError."""
    return laid_over(_built_in(), *overlays)


def laid_over(beneath: Catalog, *overlays: Catalog | None) -> Catalog:
    """A copy of a whole catalog, such as a server's, with each overlay checked and laid over it in turn."""
    catalog = Catalog()
    catalog.CopyFrom(beneath)
    for overlay in overlays:
        if overlay is not None and overlay.ByteSize():
            findings = Findings()
            check_size(overlay, "catalog", findings)
            findings.raise_if_any()
            check_catalog(overlay, catalog, findings)
            findings.raise_if_any()
            _lay_over(catalog, overlay)
    return catalog


def source_of(system: System, field: str) -> Source | None:
    return next((source for source in reversed(system.sources) if field in source.fields), None)


def _lay_over(catalog: Catalog, overlay: Catalog) -> None:
    name = overlay.version or "your catalog"
    catalog.version = f"{catalog.version} + {name}"
    if overlay.default_systems:
        catalog.default_systems[:] = dict.fromkeys(overlay.default_systems)
    models = _lay_models(catalog, overlay, name)
    systems = _lay_systems(catalog, overlay, name)
    # A measurement does not hold for a model or a system that the overlay has changed.
    kept = [row for row in catalog.measurements if row.model not in models and row.system not in systems]
    assign(catalog, Catalog.DESCRIPTOR.fields_by_name["measurements"], kept)
    for row in overlay.measurements:
        catalog.measurements.add(benchmark_round=name).MergeFrom(row)


def _lay_models(catalog: Catalog, overlay: Catalog, name: str) -> set[str]:
    """Merge the overlay's models in, and give the ids of those whose shape changed."""
    known = {model.id: model for model in catalog.models}
    reshaped = set()
    for upper in overlay.models:
        model = known.get(upper.id) or catalog.models.add(id=upper.id)
        changed = {field.name for field, value in upper.ListFields() if getattr(model, field.name) != value}
        if changed - {"citation"}:
            reshaped.add(model.id)
            model.citation = f"{model.citation}, changed by {name}" if model.citation else name
        model.MergeFrom(upper)
    return reshaped


def _lay_systems(catalog: Catalog, overlay: Catalog, name: str) -> set[str]:
    """Merge the overlay's systems in, and give the ids of those whose memory, compute or links changed."""
    known = {system.id: system for system in catalog.systems}
    rebuilt = set()
    for upper in overlay.systems:
        system = known.get(upper.id) or catalog.systems.add(id=upper.id)
        given = [(field, value) for field, value in upper.ListFields() if field.name not in ("id", "sources")]
        for field, value in given:
            if field.name in FIGURES and getattr(system, field.name) != value:
                rebuilt.add(system.id)
            assign(system, field, value)
        # A figure that is replaced must not keep the source of the one beneath it.
        replaced = [field.name for field, _ in given]
        for source in system.sources:
            source.fields[:] = [field for field in source.fields if field not in replaced]
        unsourced = Source(fields=[field for field in replaced if not source_of(upper, field)], citation=name)
        sources = [source for source in (*system.sources, unsourced, *upper.sources) if source.fields]
        assign(system, System.DESCRIPTOR.fields_by_name["sources"], sources)
    return rebuilt
