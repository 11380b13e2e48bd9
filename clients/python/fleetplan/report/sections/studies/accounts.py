"""A plan's accounts. In the workbook, depreciation, NPV and IRR are the spreadsheet's own functions."""

from collections.abc import Iterable, Sequence
from itertools import accumulate, pairwise

from fleetplan.report import column
from fleetplan.report.blocks import (
    AnyBlock,
    Bullets,
    CellType,
    CellValue,
    Medium,
    Paragraph,
    Quantity,
    Section,
    Table,
    TotalRow,
)
from fleetplan.report.facts import wording
from fleetplan.report.facts.figures import cheapest_offers, grouped
from fleetplan.report.facts.names import category_name, exact_percent, heading
from fleetplan.report.facts.vocabulary import Vocabulary
from fleetplan.report.sections import statements
from fleetplan.report.sections.cash import MOST_YEARS
from fleetplan.report.sections.cash_flow import DISCOUNT_RATE
from fleetplan.report.sections.studies import StudySections
from fleetplan.schema.periods import Calendar
from fleetplan.schema.words import money, percent
from fleetplan.v1 import (
    BookedAsset,
    BreakEven,
    Plan,
    ReportAccountsResponse,
    ReturnBasis,
    Statement,
    UnitCost,
)

# The fields of a statement, by their headings.
_CASH = {
    "Revenue": "revenue",
    "Resale": "resale",
    "Capex": "capex",
    "Running costs": "opex",
    "Tax": "tax",
    "Cash flow": "cash_flow",
}
_BOOKS = {
    "Opening book value": "opening_book_value",
    "Additions": "additions",
    "Depreciation": "depreciation",
    "Write-off": "write_off",
    "Closing book value": "closing_book_value",
    "Change in prepaid": "prepaid_change",
    "Profit before tax": "profit",
    "Tax expense": "tax_expense",
}
_MEANS = "These accounts are the means over the scenarios."
_UNITS = {"cost_per_gpu_hour": "a GPU-hour costs", "cost_per_million_tokens": "a million tokens cost"}
_FORMULAS = {
    "Cash flow": "{Revenue}+{Resale}-{Capex}-{Running costs}-{Tax}",
    "Opening book value": "{Closing book value:above}",
    "Closing book value": "{Opening book value}+{Additions}-{Depreciation}-{Write-off}",
    "Profit before tax": "{Revenue}+{Resale}-{Running costs}+{Change in prepaid}-{Depreciation}-{Write-off}",
}


def findings(plan: Plan) -> list[Section]:
    if not plan.HasField("accounts"):
        return []
    income: list[AnyBlock] = [
        Paragraph(_MEANS if plan.accounts.ranges else ""),
        Paragraph(_returns_in_words(plan)),
        *statements.tables(plan),
        _yearly_ranges(plan),
    ]
    unit_costs: list[AnyBlock] = [
        Paragraph(_headline(plan)),
        _unit_costs(plan, "Workload", plan.accounts.workloads),
        _break_evens(
            list(cheapest_offers(plan).values()), "Own, or rent from the cheapest offer", Medium.PAGE
        ),
        _break_evens(plan.accounts.break_evens, "Own or rent, by utilization", ~Medium.PAGE),
    ]
    details: list[AnyBlock] = [
        _unit_costs(plan, "System", plan.accounts.systems),
        *_statements(plan),
        _depreciation(plan),
        _past_the_horizon(plan),
    ]
    return [
        Section("Spending against the plan", [_variances(plan)], anchor="variances", in_paper=True),
        Section("The accounts", income, anchor="accounts", sheet="Statements", in_paper=True),
        Section("Unit costs", unit_costs, anchor="unit-costs", in_paper=True),
        Section("More of the accounts", details),
        Section("", _returns(plan), sheet="Returns"),
    ]


def _yearly_ranges(plan: Plan) -> Table:
    by_figure = grouped((row for row in plan.accounts.ranges if row.span), lambda row: row.figure)
    rows = [
        [f"{heading(figure)}, {name}", *(getattr(row, end) for row in years)]
        for figure, years in by_figure.items()
        for name, end in (("lowest", "least"), ("highest", "most"))
    ]
    columns = [column.text("")]
    for place, year in enumerate(Vocabulary(plan).years().values()):
        columns.append(column.money(year, media=Medium.ALL if place < MOST_YEARS else Medium.DATA))
    return Table("From scenario to scenario", rows, columns, sheet="Ranges")


def _variances(plan: Plan) -> Table:
    rows = plan.accounts.variances
    columns = [
        column.text("Period", "span"),
        column.text("Category", lambda row: category_name(row.category)),
    ]
    columns += [column.money("Planned"), column.money("Actual"), column.change("Overspend")]
    compared = [row for row in rows if row.HasField("actual")]
    sums = {each.heading: round(sum(getattr(row, each.field) for row in compared), 2) for each in columns[2:]}
    note = (
        "The total leaves out the rows for which no spending was given." if len(compared) < len(rows) else ""
    )
    totals = [TotalRow("Total", sums)]
    return Table("", rows, columns, totals=totals, note=note, most=24, sheet="Actual against plan")


def _headline(plan: Plan) -> str:
    total, cost = plan.accounts.total, wording.money_of(plan)
    sentences = []
    if total.HasField("cost_per_gpu_hour"):
        utilization = percent(total.utilization)
        sentences.append(f"A GPU-hour costs {cost(total.cost_per_gpu_hour)}, at {utilization} utilization.")
    if total.HasField("cost_per_million_tokens"):
        sentences.append(f"A million output tokens cost {cost(total.cost_per_million_tokens)}.")
    for row in plan.accounts.ranges:
        if row.figure in _UNITS:
            sentences.append(f"By scenario, {_UNITS[row.figure]} from {cost(row.least)} to {cost(row.most)}.")
    sentences.append(
        f"The buffer costs {cost(total.buffer_cost)}, and idle capacity {cost(total.idle_cost)}."
    )
    return " ".join(sentences)


def _basis(plan: Plan) -> str:
    if not plan.accounts.periods[0].HasField("tax_expense"):  # The first release made these accounts.
        return "Costs are after any tax, and leave out the hardware already owned."
    return (
        "Costs are before tax, and include the hardware already owned. An asset counts by the share of its "
        "service that lies in the horizon."
    )


def _sunk(plan: Plan) -> str:
    if not plan.accounts.sunk_cost or plan.summary.opening_value:
        return ""
    amount = money(plan.accounts.sunk_cost, plan.currency_code)
    return f"Returns leave out {amount} that is already sunk in signed orders, so they flatter those units."


def _returns_in_words(plan: Plan) -> str:
    found = plan.accounts.returns
    if not found.HasField("npv"):
        return (
            "There is no NPV, IRR or payback. The problem gives no revenue, and no plan that rents "
            "everything was found within its limits."
        )
    basis = (
        "On its revenue" if found.basis == ReturnBasis.RETURN_BASIS_REVENUE else "Against renting everything"
    )
    npv = money(found.npv, plan.currency_code)
    text = f"{basis}, the plan has an NPV of {npv} at {exact_percent(plan.discount_rate)}"
    text += f", and an IRR of {found.irr:,.1%}." if found.HasField("irr") else "."
    if found.payback_period:
        text += f" It pays back in {found.payback_period}."
    return " ".join([text, *found.notes, _sunk(plan)]).strip()


def _statements(plan: Plan) -> list[Table]:
    """The sheets by year and by period. Years are sums of periods, and book value rolls forward."""
    calendar, fields = Calendar.of(plan.horizon), _CASH | _BOOKS

    def amounts(row: Statement, formulas: dict[str, str]) -> list[Quantity]:
        values = {name: getattr(row, field) for name, field in fields.items()}
        values["Tax expense"] = statements.tax_expense(row)
        return [Quantity(value, formulas.get(name, "")) for name, value in values.items()]

    periods = []
    for index, row in enumerate(plan.accounts.periods):
        formulas = _FORMULAS if index else _FORMULAS | {"Opening book value": ""}
        periods.append([row.span, str(calendar.year_of(index)), *amounts(row, formulas)])
    sums = {
        name: f"SUMIFS({{Accounts by period!{name}:all}},{{Accounts by period!Year:all}},{{Year}})"
        for name in fields
    }
    years = []
    for index, row in enumerate(plan.accounts.years):
        opening = {} if index else {"Opening book value": "{Accounts by period!Opening book value:first}"}
        years.append([row.span, row.months, *amounts(row, sums | _FORMULAS | opening)])
    note = "Undiscounted. Profit spreads a prepayment over its term."
    year_columns = [column.text("Year"), column.count("Months"), *map(column.money, fields)]
    period_columns = [column.text("Period"), column.text("Year"), *map(column.money, fields)]
    return [
        Table.for_sheet("Accounts by year", years, year_columns, note, key_columns=1),
        Table.for_sheet("Accounts by period", periods, period_columns, note, key_columns=1),
    ]


def _depreciation(plan: Plan) -> Table:
    charges = [f"Depreciation {year}" for year in Vocabulary(plan).years().values()]
    columns = [*map(column.text, ("Kind", "Of", "In service", "Written off")), column.money("Cost")]
    columns += map(column.count, ("Life in months", "From month", "To month"))
    columns += map(column.money, (*charges, "Write-off", "Closing book value"))
    rows = [_asset(plan, asset) for asset in plan.accounts.assets]
    sums = {}
    for index, each in enumerate(columns):
        if each.type is CellType.MONEY:
            cells = [row[index] for row in rows]
            value = sum(cell.value for cell in cells if isinstance(cell, Quantity))
            sums[each.heading] = Quantity(value, f"SUM({{{each.heading}:all}})")
    note = "In a straight line, by SLN. Months count from the horizon's start."
    return Table.for_sheet(
        "Depreciation", rows, columns, note, totals=[TotalRow("Total", sums)], key_columns=2
    )


def _asset(plan: Plan, asset: BookedAsset) -> list[CellValue]:
    calendar, life = Calendar.of(plan.horizon), asset.depreciation_months
    first = calendar.index(asset.in_service_since) * calendar.months
    last = (
        calendar.index(asset.written_off_in) if asset.written_off_in else calendar.periods
    ) * calendar.months
    row: list[CellValue] = [asset.kind, asset.name, asset.in_service_since, asset.written_off_in]
    row += [Quantity(asset.cost), life, first, last]
    monthly = "SLN({Cost},0,{Life in months})"
    for since, until in pairwise(accumulate((year.months for year in plan.accounts.years), initial=0)):
        served = max(min(until, last, first + life) - max(since, first), 0)
        months = f"MIN({until},{{To month}},{{From month}}+{{Life in months}})-MAX({since},{{From month}})"
        row.append(Quantity(asset.cost / life * served, f"{monthly}*MAX(0,{months})"))
    left = f"{{Cost}}-{monthly}*MIN({{Life in months}},{{To month}}-{{From month}})"
    if asset.written_off_in:
        return [*row, Quantity(asset.write_off, left), None]
    return [*row, None, Quantity(asset.closing_book_value, left) if first < last else None]


def _past_the_horizon(plan: Plan) -> Table:
    calendar, bills = Calendar.of(plan.horizon), plan.accounts.commitments
    groups = grouped(bills, lambda row: (calendar.year_of(calendar.index(row.due_in)), row.category))
    words = Vocabulary(plan)
    rows = [
        [words.year(year), category_name(kind), sum(row.amount for row in its)]
        for (year, kind), its in groups.items()
    ]
    columns = [column.text("Year"), column.text("Category"), column.money("Amount")]
    totals = [TotalRow("Total", {"Amount": sum(row.amount for row in bills)})]
    title = "Still to pay after the horizon"
    return Table(title, rows, columns, totals=totals, note="Undiscounted.", sheet="Past the horizon")


def _unit_costs(plan: Plan, by: str, rows: Iterable[UnitCost]) -> Table:
    whole = plan.accounts.total

    def label(row: UnitCost) -> str:
        if row is whole:
            return "All"
        if row.offer:
            return f"{row.system or 'Tokens'} from {row.offer}"
        return row.workload or (f"{row.system} in your sites" if row.system else "No use")

    columns = [
        column.text(by, label),
        column.money("Cost"),
        column.money("Busy", "busy_cost", Medium.WORKBOOK),
        column.money("Buffer", "buffer_cost"),
        column.money("Idle", "idle_cost"),
        column.share("Utilization"),
        column.price("Per GPU-hour", "cost_per_gpu_hour"),
        column.price("Per busy GPU-hour", "cost_per_busy_gpu_hour", Medium.WORKBOOK),
        column.price("Per million tokens", "cost_per_million_tokens"),
        column.number("Tokens per kWh"),
    ]
    title = f"Cost by {by.lower()}"
    note = f"{_basis(plan)} Money, hours and tokens are discounted alike."
    return Table(title, [*rows, whole], columns, note=note, most=12, key_columns=1, sheet=title)


def _break_evens(rows: Sequence[BreakEven], title: str, media: Medium) -> Table:
    columns = [
        column.text("Owning", "system"),
        column.text("Against renting", lambda row: row.offer or "at a typical price"),
        column.price("Its price a GPU-hour", "offer_price_per_gpu_hour"),
        column.price("Owned, a GPU-hour", "owned_cost_per_gpu_hour"),
        column.price("Rented, the same work", "rented_cost_per_gpu_hour"),
        column.share("Break-even", "break_even_utilization"),
        column.share("Planned", "planned_utilization"),
    ]
    note = "Owning is cheaper above the break-even, if the offer is paid only for busy hours."
    return Table(title, rows, columns, note=note, media=media, sheet="Own or rent")


def _returns(plan: Plan) -> list[AnyBlock]:
    """The sheet of flows, with NPV and IRR under them."""
    found, calendar = plan.accounts.returns, Calendar.of(plan.horizon)
    benefit = "Revenue" if found.basis == ReturnBasis.RETURN_BASIS_REVENUE else "Renting everything"
    rows = []
    so_far = 0.0
    for index, flow in enumerate(found.flows):
        so_far += flow.net
        net = Quantity(flow.net, f"{{{benefit}}}-{{This plan}}")
        cash = Quantity(so_far, "SUM({Net:first}:{Net})") if index < calendar.periods else None
        rows.append([flow.span, flow.benefit, flow.cost, net, cash])
    # NPV() discounts its first flow too, and both it and IRR() go by periods and not by years.
    growth = f"(1+{DISCOUNT_RATE})^({calendar.months}/12)"
    guess = (1 + found.irr) ** (calendar.months / 12) - 1
    irr = Quantity(found.irr, f"(1+IRR({{Net:all}},{guess:.4f}))^(12/{calendar.months})-1", CellType.SHARE)
    totals = [
        TotalRow("NPV", {benefit: Quantity(found.npv, f"NPV({growth}-1,{{Net:all}})*{growth}")}),
        TotalRow("IRR", {benefit: irr if found.HasField("irr") else "None"}),
        TotalRow("Payback", {benefit: found.payback_period or "None"}),
    ]
    columns = [column.text("Period"), *map(column.money, (benefit, "This plan", "Net", "Cash so far"))]
    note = f"After any tax. The residual value lies past the horizon. {_sunk(plan)}"
    return [
        Table.for_sheet("Returns", rows, columns, note, totals=totals),
        Bullets("", found.notes, media=Medium.WORKBOOK),
    ]


def _opening(plan: Plan) -> str:
    return f"{wording.net_cost(plan)} {wording.proof(plan)}" if plan.HasField("accounts") else ""


_TABLES = (
    "periods",
    "years",
    "assets",
    "commitments",
    "workloads",
    "systems",
    "break_evens",
    "variances",
    "ranges",
    "returns.flows",
)
STUDY = StudySections(
    ReportAccountsResponse, findings, tuple(f"accounts.{name}" for name in _TABLES), _opening
)
