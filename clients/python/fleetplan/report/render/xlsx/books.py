"""The sheets of a plan's accounts. Depreciation, NPV and IRR are the spreadsheet's own functions."""

from fleetplan.report import books, comparison
from fleetplan.report.listings import MONEY, SHARE, amounts, counts, texts
from fleetplan.report.render.xlsx.accounts import DISCOUNT_RATE
from fleetplan.report.render.xlsx.cells import FIRST_ROW, NOTE, TOTAL, Book, Entry, Formula, Grid, at
from fleetplan.report.render.xlsx.sheets import write_listing
from fleetplan.schema.periods import Calendar
from fleetplan.schema.tables import Column
from fleetplan.v1 import BookedAsset, Plan, ReturnBasis

BOOK_TABLES = (
    *(f"accounts.{name}" for name in ("periods", "years", "assets", "commitments", "workloads", "systems")),
    *("accounts.break_evens", "accounts.returns.flows", "evaluation.comparison"),
)
_FIELDS = (*books.CASH, *books.BOOKS)
_SUMS = {
    "cash_flow": "={revenue}+{resale}-{capex}-{opex}-{tax}",
    "closing_book_value": "={opening_book_value}+{additions}-{depreciation}-{write_off}",
    "profit": "={revenue}+{resale}-{opex}+{prepaid_change}-{depreciation}-{write_off}",
}


def write_books(book: Book, plan: Plan) -> None:
    write_listing(book, "Comparison", comparison.listing(plan), comparison.verdict(plan), 1)
    if not plan.HasField("accounts"):
        return
    _write_statements(book, plan)
    _write_assets(book, plan)
    note = f"{books.LEVELIZED} {books.sunk(plan)}".strip()
    for by in ("workload", "system"):
        write_listing(book, f"Cost by {by}", books.unit_costs(plan, by), note, 1)
    write_listing(book, "Own or rent", books.break_evens(plan), books.BREAK_EVEN)
    write_listing(book, "Past the horizon", books.commitments(plan), "What is still to pay, undiscounted.")
    _write_returns(book, plan)


def _write_statements(book: Book, plan: Plan) -> None:
    """The years are sums of the periods."""
    calendar, note = Calendar.of(plan.horizon), "Undiscounted. Profit spreads a prepayment over its term."
    yearly = book.sheet("Accounts by year", note=note)
    columns = amounts(*map(books.name_of, _FIELDS), unit=MONEY)
    rows: list[list[Entry]] = []
    for period, row in enumerate(plan.accounts.periods):
        formulas = _formulas(FIRST_ROW + period)
        cells = [
            Formula(formulas[name], getattr(row, name)) if name in formulas else getattr(row, name)
            for name in _FIELDS
        ]
        rows.append([row.span, str(calendar.year_of(period)), *cells])
    grid = book.table(
        book.sheet("Accounts by period", note=note), [*texts("Period", "Year"), *columns], rows, frozen=1
    )
    years: list[list[Entry]] = []
    for place, row in enumerate(plan.accounts.years, FIRST_ROW):
        formulas = {
            name: f"=SUMIFS({grid.column(books.name_of(name))},{grid.column('Year')},{at(place, 0)})"
            for name in _FIELDS
        }
        formulas["opening_book_value"] = (
            f"={grid.qualified(at(FIRST_ROW, 2 + _FIELDS.index('opening_book_value')))}"
        )
        formulas |= _formulas(place)
        years.append(
            [row.span, row.months, *(Formula(formulas[name], getattr(row, name)) for name in _FIELDS)]
        )
    book.table(yearly, [*texts("Year"), *counts("Months"), *columns], years, frozen=1)


def _formulas(row: int) -> dict[str, str]:
    cells = {name: at(row, column) for column, name in enumerate(_FIELDS, 2)}
    carried = {"opening_book_value": f"={at(row - 1, 2 + _FIELDS.index('closing_book_value'))}"}
    return {name: text.format(**cells) for name, text in _SUMS.items()} | (carried if row > FIRST_ROW else {})


def _write_assets(book: Book, plan: Plan) -> None:
    if not plan.accounts.assets:
        return
    calendar = Calendar.of(plan.horizon)
    spans = [(books.span_of(row, plan), row.months) for row in plan.accounts.years]
    rows = [_asset(row, place, calendar, spans) for place, row in enumerate(plan.accounts.assets, FIRST_ROW)]
    columns = [
        *texts("Kind", "Of", "In service", "Written off"),
        *amounts("Cost", unit=MONEY),
        *counts("Life in months", "From month", "To month"),
        *amounts(
            *(f"Depreciation {name}" for name, _ in spans), "Write-off", "Closing book value", unit=MONEY
        ),
    ]
    totals: list[Entry] = ["Total", *[None] * (len(columns) - 1)]
    for index, column in enumerate(columns):
        if column.unit == MONEY:
            values = (row[index] for row in rows)
            amount = sum(each.value if isinstance(each, Formula) else float(each or 0) for each in values)
            totals[index] = Formula(
                f"=SUM({at(FIRST_ROW, index)}:{at(FIRST_ROW + len(rows) - 1, index)})", amount
            )
    note = "In a straight line, by SLN. Months count from the horizon's start."
    book.table(book.sheet("Depreciation", note=note), columns, rows, [totals], frozen=2)


def _asset(asset: BookedAsset, row: int, calendar: Calendar, spans: list[tuple[str, int]]) -> list[Entry]:
    first = calendar.index(asset.in_service_since) * calendar.months
    leaves = calendar.index(asset.written_off_in) if asset.written_off_in else calendar.periods
    last, life = leaves * calendar.months, asset.depreciation_months
    cost, months, start, end = (at(row, column) for column in range(4, 8))
    charges, since = [], 0
    for _, length in spans:
        until = since + length
        served = max(min(until, last, first + life) - max(since, first), 0)
        text = f"=SLN({cost},0,{months})*MAX(0,MIN({until},{end},{start}+{months})-MAX({since},{start}))"
        charges.append(Formula(text, asset.cost / life * served))
        since = until
    left = f"={cost}-SLN({cost},0,{months})*MIN({months},{end}-{start})"
    return [
        *(
            asset.kind,
            asset.name,
            asset.in_service_since,
            asset.written_off_in,
            asset.cost,
            life,
            first,
            last,
        ),
        *charges,
        Formula(left, asset.write_off) if asset.written_off_in else None,
        Formula(left, asset.closing_book_value) if not asset.written_off_in and first < last else None,
    ]


def _write_returns(book: Book, plan: Plan) -> None:
    found, calendar = plan.accounts.returns, Calendar.of(plan.horizon)
    sheet = book.sheet(
        "Returns",
        note=books.returns(plan)
        if not found.flows
        else f"After any tax. The residual value lies past the horizon. {books.sunk(plan)}".strip(),
    )
    if not found.flows:
        return
    rows: list[list[Entry]] = []
    so_far = 0.0
    for row, flow in enumerate(found.flows, FIRST_ROW):
        so_far += flow.net
        net = Formula(f"={at(row, 1)}-{at(row, 2)}", flow.net)
        cash = (
            Formula(f"=SUM({at(FIRST_ROW, 3)}:{at(row, 3)})", so_far)
            if len(rows) < calendar.periods
            else None
        )
        rows.append([flow.span, flow.benefit, flow.cost, net, cash])
    benefit = "Revenue" if found.basis == ReturnBasis.RETURN_BASIS_REVENUE else "Renting everything"
    columns = [*texts("Period"), *amounts(benefit, "This plan", "Net", "Cash so far", unit=MONEY)]
    _write_measures(book, plan, book.table(sheet, columns, rows))


def _write_measures(book: Book, plan: Plan, grid: Grid) -> None:
    """NPV() discounts its first flow too, and both it and IRR() go by periods, not years."""
    found, flows, share = plan.accounts.returns, grid.column("Net"), f"{Calendar.of(plan.horizon).months}/12"
    growth = f"(1+{DISCOUNT_RATE})^({share})"
    guess = (1 + found.irr) ** (Calendar.of(plan.horizon).months / 12) - 1
    irr = Formula(f"=(1+IRR({flows},{guess:.4f}))^(1/({share}))-1", found.irr)
    measures: list[tuple[str, str, Entry]] = [
        ("NPV", MONEY, Formula(f"=NPV({growth}-1,{flows})*{growth}", found.npv)),
        ("IRR", SHARE, irr if found.HasField("irr") else "None"),
        ("Payback", "", found.payback_period or "None"),
    ]
    row = FIRST_ROW + grid.rows + 1
    for name, unit, entry in measures:
        book.put(grid.sheet, row, 0, name, book.format(TOTAL))
        book.put(grid.sheet, row, 1, entry, book.format(book.style_of(Column(name, float, unit)) | TOTAL))
        row += 1
    for place, note in enumerate(found.notes, row + 1):
        book.put(grid.sheet, place, 0, note, book.format(NOTE))
