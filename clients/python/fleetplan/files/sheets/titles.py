"""Gives the unit in a table's title to the figures that it is about, or refuses it."""

import re

from fleetplan.files.reading import FileError
from fleetplan.files.sheets.layout import FieldPath, normalized
from fleetplan.files.sheets.values import FieldCell, wanted_by
from fleetplan.files.tables.cells import Cell
from fleetplan.files.tables.units import Unit, read_unit, unit_in
from fleetplan.schema.words import quoted

# A whole sentence, such as a template's help, may speak of tokens and hours without giving a unit.
_SENTENCE = re.compile(r"(\S+ ){3,}\S+\.")
_LEADS_TO_A_UNIT = re.compile(
    r"\b(in|are|is|units?:) (\w+ )?(tokens|requests|[kMG]Wh?|USD|EUR|GBP)\b|[mb]illions|thousands|000|[$€£(]"
    r"|(per|an?|/) ?(minute|day|week)\b",
    re.IGNORECASE,
)


def stated_unit(titles: list[Cell]) -> tuple[Unit, Cell] | None:
    """The unit that these titles and footnotes give between them, and the first that has part of it."""
    stating = [
        (sentence, cell)
        for cell in titles
        if cell.text != cell.place.sheet or "_" not in cell.text  # A template's title is its field's name.
        for sentence in re.split(r"(?<=\w\w\.) (?=[A-Z])", cell.text)
        if _states_a_unit(sentence)
    ]
    return (unit_in(" ; ".join(text for text, _ in stating)), stating[0][1]) if stating else None


def _states_a_unit(text: str) -> bool:
    unit = unit_in(text)
    if not unit.counts and not unit.seconds and unit.scale == 1:  # Such as `Throughput per GPU`.
        return False
    is_about_the_table = bool(_LEADS_TO_A_UNIT.search(text)) and "catalog" not in text
    return is_about_the_table or not _SENTENCE.fullmatch(text)


def with_title(
    titles: list[Cell], entries: list[FieldCell], *, is_one_quantity: bool
) -> dict[FieldPath, str]:
    """The title's unit, for each field that it is about. Raises FileError if those are unclear."""
    figures = [entry for entry in entries if entry.column.is_numeric and not entry.cell.is_blank]
    if not figures or not (stated := stated_unit(titles)):
        return {}
    title, cell = stated
    if is_one_quantity:
        return dict.fromkeys((entry.column for entry in figures), title.text)
    own = {entry.column: _own_unit(entry) for entry in figures}
    about = [column for column in own if _is_about(title, column, own[column], is_only=len(own) == 1)]
    # `$000` over a price per kWh may mean either.
    rates = [
        column for column in about if title.scale != 1 and not title.per and "per" in wanted_by(column).unit
    ]
    is_repeated = any(
        unit.scale == title.scale if title.scale != 1 else unit.counts == title.counts
        for unit in own.values()
    )
    changes_figures = title.scale != 1 or any(word.size != 1 for word in title.counts)
    # A team's own sheet has several tables, and `All $ in thousands` says nothing of one that has no money.
    is_of_others = figures[0].is_as_kept and title.counts
    if rates or (changes_figures and not about and not is_repeated and not is_of_others):
        remedy = "Put the unit in the cells or their headings, and start this with #."
        fault = f"This gives the unit {quoted(title.text)}, and it is unclear which figures are in it."
        raise FileError(f"{fault} {remedy}", cell.place, "AMBIGUOUS")
    return dict.fromkeys(about, title.text)


def _own_unit(entry: FieldCell) -> Unit:
    """The unit of a cell's heading, be it only in the name of its field, as in `it_power_kw`."""
    unit = wanted_by(entry.column).unit
    is_in_name = (
        not entry.is_as_kept and normalized(unit) in normalized(entry.column.name) and unit != "demand"
    )
    return read_unit(entry.units[0] if entry.units else unit if is_in_name else "", unit)


def _is_about(title: Unit, column: FieldPath, own: Unit, *, is_only: bool) -> bool:
    unit = wanted_by(column).unit
    if unit == "demand":
        return (
            "token" in title.counted
            or title.counted == "request"
            or (not title.counts and (is_only or bool(title.per)))
        )
    if own.text and not (own.currency and own.scale == 1 and not own.per):
        return False
    wanted = read_unit(unit)
    if not title.counts:
        return is_only and not title.per
    is_alike = [word.kind for word in title.per] in ([], [word.kind for word in wanted.per])
    return title.counted == wanted.counted and is_alike and title.counted != "token"
