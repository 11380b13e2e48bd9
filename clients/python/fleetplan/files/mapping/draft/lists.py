"""Drafts a table whose rows are sites, quotes, services or the like."""

import re
from collections.abc import Collection, Iterator

from fleetplan.files.mapping.draft import vocabulary
from fleetplan.files.mapping.draft.entry import (
    DraftEntry,
    DraftLine,
    fits,
    has_periods,
    line_for,
    own_name,
    topic_named,
)
from fleetplan.files.mapping.draft.vocabulary import MODEL, SITE, SYSTEM, KindOfTable, Name
from fleetplan.files.mapping.tables import KeptTable
from fleetplan.files.products import product_named
from fleetplan.files.sheets.headings import is_note, is_total
from fleetplan.files.sheets.values import FLAGS, flag_of
from fleetplan.files.tables.cells import Cell
from fleetplan.files.tables.header import is_figure
from fleetplan.files.tables.periods import is_period

# A kind of table gets a point for each field that it finds, and more if it is called as such tables are.
_TITLE_POINTS, _SHEET_POINTS, _LEAST_POINTS = 3, 2, 3
_GPUS_IN_A_SERVER = "8"


def as_list(table: KeptTable, sites: Collection[str]) -> DraftEntry | None:
    """The table as the kind that fits it best, either way round. `sites` are the workbook's own."""
    best, most = None, _LEAST_POINTS - 1
    for runs_down, source in ((False, table), (True, table.turned())):
        for kind in vocabulary.TABLES:
            entry = DraftEntry(source, kind.table, list(_lines(source, kind, sites)), runs_down)
            targets = [line.targets[0] for line in entry.used_lines]
            has_needs = all(any(re.search(need, target) for target in targets) for need in kind.needs)
            if has_needs and (points := len(targets) + _points_for_name(source, kind)) > most:
                best, most = entry, points
    if best:
        _complete(best)
    return best


def _points_for_name(table: KeptTable, kind: KindOfTable) -> int:
    # A budget has so few fields that its headings must count as its title.
    title = " ".join([table.title, *(table.headings if kind.table == "budgets" else ())])
    if re.search(kind.pattern, title.lower()):
        return _TITLE_POINTS
    return _SHEET_POINTS if re.search(kind.pattern, table.sheet.name.lower()) else 0


def _lines(table: KeptTable, kind: KindOfTable, sites: Collection[str]) -> Iterator[DraftLine]:
    topic = topic_named(kind.table)
    columns = {
        name: cells
        for name, at in table.headings.items()
        if not is_period(name) and (cells := table.below(at))
    }
    found: dict[str, Name] = {}
    given: list[str] = []

    def take(name: Name, heading: str) -> None:
        is_free = heading not in found and (name.target not in given or "[]" in name.target)
        if is_free and fits(name, heading, topic, columns[heading]):
            given.append(name.target)
            found[heading] = name._replace(target=name.target.replace("[]", f"[{given.count(name.target)}]"))

    for heading, cells in columns.items():
        for name in (*_by_cells(kind, cells, sites), *own_name(topic, heading)):
            take(name, heading)
    for name in kind.names:
        for heading in columns:
            take(name, heading)
    leading = next(iter(columns), "")
    if leading and any(name.target == "id" for name in kind.names) and _can_name(columns[leading], kind):
        take(Name("id", ""), leading)
    for heading, cells in columns.items():
        if heading in found:
            yield line_for(heading, found[heading], topic, table, cells)
        elif not is_note(heading) and not is_total(heading):
            yield DraftLine(heading, doubt=_doubt_of_unused(heading, cells))


def _by_cells(kind: KindOfTable, cells: list[Cell], sites: Collection[str]) -> Iterator[Name]:
    """The field that a column's cells show it to be, whatever its heading."""
    texts = [cell.text for cell in cells[:20]]
    shown = {
        SYSTEM: 2 * sum(bool(product_named(SYSTEM, text)) for text in texts) > len(texts),
        MODEL: 2 * sum(bool(product_named(MODEL, text)) for text in texts) > len(texts),
        SITE: all(text in sites for text in texts),
        "period": has_periods(cells),
        "liquid_cooling": all(
            text.lower() not in FLAGS and flag_of(text, "liquid_cooling") is not None for text in texts
        ),
    }
    return (Name(name.target, "") for name in kind.names if shown.get(name.target.rpartition(".")[2]))


def _can_name(cells: list[Cell], kind: KindOfTable) -> bool:
    if kind.table == "sites" and all(product_named(SYSTEM, cell.text) for cell in cells):
        return False
    return not any(is_figure(cell) or is_period(cell.text) for cell in cells)


def _doubt_of_unused(heading: str, cells: list[Cell]) -> str:
    if re.search(r"\b(status|state)\b", heading.lower()):
        return "every row counts, whatever its status. Name those that should not under `except`"
    if any(map(is_figure, cells)):
        return "it has figures"
    return "it has dates" if any(is_period(cell.text) for cell in cells) else ""


def _complete(entry: DraftEntry) -> None:
    """Adds what its kind of row needs, and a team's own table seldom has a column for."""
    if entry.line_of(f"inference.{MODEL}"):
        entry.always["demand_unit"] = "output_tokens_per_second"
    if (since := entry.line_of("in_service_since")) and not entry.line_of("unit_cost"):
        since.targets = []  # The date serves only for depreciation, which needs the cost too.
    if entry.table in ("quotes", "cloud_offers", "signed_orders"):
        _make_ids_differ(entry)
    if price := entry.line_of("price_per_gpu_hour"):
        _heed_gpus_per_instance(entry, price)


def _make_ids_differ(entry: DraftEntry) -> None:
    """Makes the id of as many columns as it takes to tell the rows apart."""
    body, columns = entry.source.grid.body, entry.source.headings

    def count_of_ids(lines: list[DraftLine]) -> int:
        cells = ([row.get(columns[line.heading]) for line in lines] for row in body)
        return len({tuple(cell and cell.text for cell in named) for named in cells}) if lines else 0

    chosen = [line for line in entry.lines if "id" in line.targets]
    for line in entry.lines:
        if line in chosen or any(cell.is_number for cell in entry.cells_under(line)):
            continue
        if count_of_ids([*chosen, line]) > count_of_ids(chosen):
            chosen.append(line)
            line.targets.insert(0, "id")


def _heed_gpus_per_instance(entry: DraftEntry, price: DraftLine) -> None:
    """A price beside a count of GPUs is that of them all, unless its heading speaks of a GPU."""
    counts = [
        line
        for line in entry.lines
        if not line.targets and re.search(vocabulary.GPUS_PER, line.heading.lower())
    ]
    if counts and not re.search("gpu|node|server", price.heading.lower()):
        if {cell.text for cell in entry.cells_under(counts[0])} == {_GPUS_IN_A_SERVER}:
            price.targets = [price.targets[0].replace("/", "/server/", 1)]
        price.doubt = "is this for one GPU, or for a whole instance? That of a server is as in ($/server/hr)"


def signed_rentals(offers: DraftEntry) -> list[DraftEntry]:
    """The contracts that a table of cloud offers says are signed. Their lines move to the new entry."""
    if offers.table != "cloud_offers":
        return []
    signed = DraftEntry(offers.source, "signed_rentals", [], offers.runs_down)
    for name in vocabulary.SIGNED_RENTALS:
        unused = (line.heading for line in offers.lines if not line.targets)
        if heading := next((each for each in unused if re.search(name.pattern, each.lower())), None):
            signed.lines.append(DraftLine(heading, [name.target]))
    if not signed.line_of("gpus"):
        return []
    for line in signed.lines:
        offers.drop(line.heading)
    signed.lines[:0] = [
        DraftLine(line.heading, ["id", "offer"]) for line in offers.lines if "id" in line.targets
    ]
    signed.only_with = signed.heading_of("gpus")
    signed.doubt = "are these signed, and so paid for in any plan?"
    return [signed]
