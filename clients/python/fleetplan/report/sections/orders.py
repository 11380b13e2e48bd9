"""A plan's commitments: what to sign now, the order book, and the timeline."""

import math
from collections.abc import Sequence
from typing import Any

from fleetplan.report import column
from fleetplan.report.blocks import (
    AnyBlock,
    CellValue,
    Charts,
    Column,
    Medium,
    Quantity,
    Section,
    Table,
    TotalRow,
)
from fleetplan.report.charts import DARK, TimelineBar, TimelineChart, clipped
from fleetplan.report.facts import wording
from fleetplan.report.facts.commitments import ORDERS, Commitment, commitments, most_gpus
from fleetplan.report.facts.figures import grouped
from fleetplan.report.facts.names import heading
from fleetplan.report.facts.series import PlanSeries
from fleetplan.report.facts.vocabulary import Vocabulary
from fleetplan.schema.periods import Calendar
from fleetplan.schema.tables import LABEL
from fleetplan.schema.words import count, listing
from fleetplan.v1 import Plan

# `files.read_decisions` knows an order book by these headings.
_COLUMNS = [
    column.text("Order date", "start"),
    *map(column.text, ("Action", "System")),
    column.text("Site or offer", "place"),
    *map(column.text, ("Quote", "Vendor", "Details")),
    column.text("Ready in", "ready"),
    column.text("Through"),
    column.text("Hours", "block"),
    *map(column.count, ("Units", "GPUs")),
    column.number("IT kW"),
    column.price("Price each", "price"),
    *map(column.money, ("Discount", "Deposit", "Value")),
]
_ADDED_UP = [each for each in _COLUMNS if each.is_number and each.heading != "Price each"]
_LISTS = {"Order": "Orders", "Lease": "Leases", "Build": "Builds", "Rent": "Rentals"}
_MOST_LINES = 5  # For each period on the first page.
_DONE = {"Lease": " leased", "Retire": " retired"}


def columns_without(*headings: str) -> list[Column]:
    """The order book's columns, less some."""
    return [each for each in _COLUMNS if each.heading not in headings]


def label_columns(rows: Sequence[Commitment]) -> list[Column]:
    def of_label(key: str) -> Column:
        return column.text(heading(LABEL + key), lambda row: row.labels.get(key))

    return [of_label(key) for key in sorted({key for row in rows for key in row.labels})]


def sections(plan: Plan) -> list[Section]:
    """The timeline, and for the details a list of each main kind of commitment."""
    signed = commitments(plan)
    blocks: list[AnyBlock] = [_timeline(plan, signed)]
    for action, title in _LISTS.items():
        rows = [row for row in signed if row.action == action]
        columns = columns_without("Action", "Vendor", "Ready in" if action == "Rent" else "Price each")
        blocks.append(Table(title, rows, columns, to_the_cent=True, media=Medium.DETAILS))
    return [Section("Orders, builds and deliveries", blocks, anchor="timeline", in_paper=True)]


def to_sign(plan: Plan) -> Table:
    """What is signed in the first period and in the next, with a row for each kind and seller."""
    words, calendar = Vocabulary(plan), Calendar.of(plan.horizon)
    signed = grouped(commitments(plan), lambda row: row.start)
    now, following = (_merged(signed[calendar.label(period)]) for period in (0, 1))
    rows: list[list[CellValue]] = []
    totals = {f"To sign now, in {calendar.label(0)}": now, f"To sign next, in {calendar.label(1)}": following}
    for title, lines in totals.items():
        if lines:
            rows.append([title, None, None, sum(row.value for row in lines)])
            rows += [_line(words, row) for row in _largest(lines)]
    columns = [*map(column.text, ("", "Terms", "Ready")), column.money("Value")]
    return Table("What is signed", rows, columns, strong_rows=list(totals), media=Medium.PAGE)


def _largest(lines: list[Commitment]) -> list[Commitment]:
    """The lines, or if they are many the largest, and one for the rest."""
    if len(lines) <= _MOST_LINES:
        return lines
    by_value = sorted(lines, key=lambda row: -row.value)
    shown, rest = by_value[: _MOST_LINES - 1], by_value[_MOST_LINES - 1 :]
    others = Commitment("", count(len(rest), "smaller step"), sum(row.value for row in rest))
    return [*(row for row in lines if row in shown), others]


def _line(words: Vocabulary, row: Commitment) -> list[CellValue]:
    if row.action == "Rent":
        hours = " at most, by the hour" if row.block else ""
        what = f"Rent {count(row.gpus or 0, f'{row.system} GPU')}{hours}"
        return [what, row.place, f"through {row.through}", row.value]
    if row.system:
        where = "in" if row.action == "Retire" else "for"
        what = f"{row.action} {words.units(row.units or 0, row.system)} {where} {row.place}"
        return [what, row.terms, row.ready, row.value]
    return [
        f"{row.action} {row.place or row.details}".strip(),
        row.place and row.details,
        row.ready,
        row.value,
    ]


def _sums(rows: Sequence[Commitment]) -> dict[str, Any]:
    """The sum of each field that adds up, unless no row has it."""
    sums = {}
    for each in _ADDED_UP:
        if values := [getattr(row, each.field) for row in rows if each.cell(row) is not None]:
            sums[each.field] = round(math.fsum(values), 6)
    return sums


def _merged(rows: list[Commitment]) -> list[Commitment]:
    """The commitments, with those for one system on the same terms together, whatever their site or stage."""

    def kind(row: Commitment) -> tuple[str, ...]:
        is_own_line = row.action == "Rent" or not row.system
        return (
            row.action,
            row.system,
            row.quote,
            *((row.place, row.through, row.details) if is_own_line else ()),
        )

    merged = []
    for alike in grouped(rows, kind).values():
        places = list(dict.fromkeys(row.place for row in alike))
        ready = " to ".join(dict.fromkeys((min(row.ready for row in alike), max(row.ready for row in alike))))
        place = listing(places) if len(places) < 3 else count(len(places), "site")
        line = alike[0]._replace(place=place, ready=ready, **_sums(alike))
        if line.action == "Rent":
            line = line._replace(gpus=most_gpus(alike))
        merged.append(line._replace(details="") if line.action == "Retire" and len(alike) > 1 else line)
    return merged


def order_book(plan: Plan) -> list[Section]:
    """The sheet of every commitment, with a total for each action."""
    if not plan.HasField("summary"):
        return []
    signed = commitments(plan)
    totals = [_total(action, rows) for action, rows in grouped(signed, lambda row: row.action).items()]
    notes = ["By order date. An order's price is for one unit, and a rental's for one GPU-hour."]
    if any(row.discount for row in signed):
        notes.append("Values are net of discounts.")
    note = " ".join([*notes, wording.fiscal_dates(plan)]) if signed else "There is nothing to sign."
    columns = _COLUMNS + label_columns(signed)
    return [
        Section("", [Table.for_sheet("Order book", signed, columns, note, totals=totals, keep_empty=True)])
    ]


def _total(action: str, rows: list[Commitment]) -> TotalRow:
    sums = _sums(rows)
    cells: dict[str, CellValue] = {"Action": action}
    for each in _ADDED_UP:
        # Rentals follow one another, so their GPUs do not add up.
        if each.field in sums and (action in (*ORDERS, "Retire") or each.heading == "Value"):
            formula = f'SUMIFS({{{each.heading}:all}},{{Action:all}},"{action}")'
            cells[each.heading] = Quantity(sums[each.field], formula)
    return TotalRow("Total", cells)


def _timeline(plan: Plan, signed: list[Commitment]) -> Charts:
    """A band for works, and one for each system, owned or rented."""
    calendar, series = Calendar.of(plan.horizon), PlanSeries(plan)
    bands = []
    if works := [row for row in signed if not row.system and row.action not in ("Adopt", "Contract")]:
        name = "Site builds" if all(row.action == "Build" for row in works) else "Works, changes"
        bands.append((name, DARK, _bars(works, calendar)))
    of_systems = [row for row in signed if row.system]
    groups = grouped(of_systems, lambda row: series.group(row.system, rented=row.action == "Rent"))
    bands += [(group.label, series.look(group), _bars(groups[group], calendar)) for group in sorted(groups)]
    intro = (
        "A solid bar runs from signing to delivery or opening (◆), and its number counts servers or racks."
    )
    if plan.rentals:
        intro += " A pale bar is a rental's term, and its number counts GPUs."
    if any(row.block for row in plan.rentals):
        intro += " A star marks the most that are rented for only some hours of the day."
    timeline = TimelineChart("A timeline of orders, builds, deliveries and rentals", calendar.labels, bands)
    return Charts([timeline] if bands else [], intro=intro)


def _bars(rows: list[Commitment], calendar: Calendar) -> list[TimelineBar]:
    """One bar for all that starts and ends together, whatever its site."""

    def end(row: Commitment) -> int:
        return (
            calendar.index(row.through) + 1
            if row.action == "Rent"
            else calendar.index(row.ready or row.start)
        )

    groups = grouped(rows, lambda row: (calendar.index(row.start), end(row), row.action, bool(row.block)))
    return [
        TimelineBar(max(start, 0), min(last, calendar.periods), _label(alike))
        for (start, last, _, _), alike in groups.items()
    ]


def _label(alike: list[Commitment]) -> str:
    row = alike[0]
    if row.action == "Rent":
        return f"{most_gpus(alike):,}{'*' if row.block else ''}"
    if row.system:
        return f"{sum(each.units or 0 for each in alike):,}{_DONE.get(row.action, '')}"
    if row.action == "Build":
        return clipped(row.place, 16) if len(alike) == 1 else count(len(alike), "site")
    what = row.place if row.action == "Leave" else row.details
    label = clipped(f"{row.action.split()[0].lower()} {what}", 26)
    return label if len(alike) == 1 else f"{label} +{len(alike) - 1}"
