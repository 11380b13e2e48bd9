"""The sheets that are one table each."""

import math
from dataclasses import replace

from fleetplan.report import assumed, listings, workloads
from fleetplan.report.facts import figures
from fleetplan.report.facts.commitments import ORDERS, commitments
from fleetplan.report.facts.figures import grouped
from fleetplan.report.facts.names import heading
from fleetplan.report.facts.wording import fiscal_dates, reliance
from fleetplan.report.listings import SHARE, Listing, amounts, counts, texts
from fleetplan.report.render.xlsx.cells import FIRST_ROW, Book, Entry, Formula, at
from fleetplan.schema.tables import Column, table_columns, table_rows
from fleetplan.v1 import Plan

_OFTEN_UNUSED = ("carbon_tonnes", "waiting_gpus")


def headed(plan: Plan, table: str) -> list[Column]:
    return [replace(column, name=heading(column.name)) for column in table_columns(table, plan)]


def write_listing(book: Book, name: str, listing: Listing, note: str = "", frozen: int = 0) -> None:
    if listing.rows:
        book.table(book.sheet(name, note=note), *listing.without(), frozen=frozen)


def write_plain(book: Book, plan: Plan, table: str) -> None:
    """Any table of the plan, as it is."""
    rows = table_rows(plan, table)
    unused = [heading(name) for name in _OFTEN_UNUSED if not any(row.get(name) for row in rows)]
    listing = Listing(headed(plan, table), [list(row.values()) for row in rows]).without(*unused)
    write_listing(book, heading(table)[-31:], listing, f"The plan's {table} table, as it is.")


def write_order_book(book: Book, plan: Plan) -> None:
    signed = commitments(plan)
    whole = listings.order_book(signed)
    columns, rows = whole.without() if signed else whole
    last = FIRST_ROW + len(rows) - 1
    totals: list[list[Entry]] = []
    for action in dict.fromkeys(row.action for row in signed):
        its = [row for row in rows if row[1] == action]
        totals.append(["Total", action, *[None] * (len(columns) - 2)])
        for index, column in enumerate(columns):
            values = [cell for row in its if isinstance(cell := row[index], int | float)]
            # Rentals follow one another, so their GPUs do not add up.
            if (
                values
                and column.name != "Price each"
                and (action in (*ORDERS, "Retire") or column.name == "Value")
            ):
                cells, actions = (f"{at(FIRST_ROW, each)}:{at(last, each)}" for each in (index, 1))
                totals[-1][index] = Formula(
                    f'=SUMIFS({cells},{actions},"{action}")', round(math.fsum(values), 6)
                )
    note = "By order date. An order's price is for one unit, and a rental's for one GPU-hour. "
    note += "Values are net of discounts. " * any(row.discount for row in signed)
    note += fiscal_dates(plan)
    book.table(
        book.sheet("Order book", note=note.strip() if signed else "There is nothing to sign."),
        columns,
        rows,
        totals,
    )


def write_halls(book: Book, plan: Plan) -> None:
    measures = {hall.site: hall.measure for hall in figures.halls(plan)}
    rows = []
    for row in sorted(plan.site_usage, key=lambda usage: usage.site):
        limit = figures.limit_of(row, measures[row.site])
        rows.append(
            (
                *(row.site, row.period, row.racks, figures.limit_of(row, "racks")),
                *(
                    row.it_kw,
                    figures.limit_of(row, "it_kw"),
                    row.facility_kw,
                    figures.limit_of(row, "facility_kw"),
                ),
                getattr(row, measures[row.site]) / limit if limit else None,
                *(row.air_cooling_kw, figures.limit_of(row, "air_cooling_kw")),
                *(row.liquid_cooling_kw, figures.limit_of(row, "liquid_cooling_kw")),
                *(row.room_units, row.next_system, ", ".join(map(heading, row.binding_limits))),
                *(row.headroom_kw or None, row.carbon_tonnes or None),
            )
        )
    columns = [
        *texts("Site", "Period"),
        *counts("Racks", "Rack limit", "IT kW", "IT kW limit", "Facility kW", "Facility kW limit"),
        *amounts("Power used", unit=SHARE),
        *counts(
            "Air cooling kW", "Air cooling limit", "Liquid cooling kW", "Liquid cooling limit", "Room for"
        ),
        *texts("Units of", "Stopped by"),
        *amounts("Headroom kW", "Tonnes of CO2e"),
    ]
    write_listing(
        book,
        "Racks and power",
        Listing(columns, rows),
        "Each open site. Placements has the same by system.",
        2,
    )


def write_capacity(book: Book, plan: Plan) -> None:
    units = {row.workload: row.unit for row in plan.demand_units}
    sold = any(row.serverless_demand for row in plan.coverage)
    rounded = any(row.lost_to_rounding for row in plan.coverage)
    served = grouped(plan.allocations, lambda row: (row.workload, row.period, row.block))
    rows = [
        (
            *(row.workload, row.period, row.block, units.get(row.workload), row.demand),
            *(row.serverless_demand if sold else None, row.required, row.capacity),
            (row.demand - row.serverless_demand) / row.capacity if row.capacity else None,
            *(row.unserved_demand, row.missing_buffer, row.lost_to_rounding if rounded else None),
            workloads.replica_sizes(served[row.workload, row.period, row.block]),
        )
        for row in sorted(plan.coverage, key=lambda cover: cover.workload)
    ]
    columns = [
        *texts("Workload", "Period", "Hours", "Unit"),
        *amounts("Mean demand", "Sent to serverless", "Required with buffer", "Capacity"),
        *amounts("Utilization", unit=SHARE),
        *amounts("Unserved demand", "Missing buffer", "Lost to rounding"),
        *texts("Replicas x GPUs"),
    ]
    write_listing(
        book, "Capacity", Listing(columns, rows), "Capacity against demand, in each workload's own unit.", 2
    )


def write_rates(book: Book, plan: Plan) -> None:
    note = reliance(plan) or "The true rate should lie within its band."
    write_listing(book, "Rates", workloads.rates(plan), note, 2)


def write_assumptions(book: Book, plan: Plan) -> None:
    rows = [
        (
            *(
                assumed.subject_of(row),
                assumed.field_of(row),
                assumed.value_of(row),
                assumed.unit_of(row, plan),
            ),
            *(assumed.basis_of(row), row.source.citation, row.source.date, row.source.note, row.field),
        )
        for row in sorted(plan.assumptions, key=lambda row: -row.origin)
    ]
    columns = texts("Of", "Field", "Value", "Unit", "Basis", "Source", "Date", "Note", "Path")
    note = "Each catalog value, default and rounding that the plan relied on, and the problem did not give."
    write_listing(book, "Assumptions", Listing(columns, rows), note, 2)
