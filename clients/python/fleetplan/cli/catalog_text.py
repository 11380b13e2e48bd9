"""What `fleetplan catalog` prints."""

from fleetplan.cli.exits import CommandError
from fleetplan.files import to_json
from fleetplan.report.render.text import render
from fleetplan.report.sections.catalog import sections
from fleetplan.schema.words import quoted, suggest
from fleetplan.v1 import Catalog, Model, System


def catalog_entry(catalog: Catalog, id: str | None, *, as_json: bool) -> str:
    """One system or model, or with no id the whole catalog."""
    rows: list[Model | System] = [*catalog.systems, *catalog.models]
    entry = catalog if id is None else next((row for row in rows if row.id == id), None)
    if entry is None:
        name = id or ""
        raise CommandError(f"{quoted(name)} is not in the catalog. {suggest(name, [row.id for row in rows])}")
    return to_json(entry) if as_json else render(sections(entry))
