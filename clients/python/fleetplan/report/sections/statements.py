"""The income statement, and the cash flow and the assets that tie to it, by fiscal year and by period.

In a workbook each period's expenses are sums of the ledger, and every subtotal and year is a formula.
"""

from collections import defaultdict
from collections.abc import Callable
from typing import NamedTuple

from fleetplan.report import column
from fleetplan.report.blocks import CellValue, Medium, Quantity, Table
from fleetplan.report.facts.names import category_name
from fleetplan.report.facts.vocabulary import Vocabulary
from fleetplan.report.sections.cash import MOST_YEARS
from fleetplan.schema.periods import Calendar
from fleetplan.v1 import LedgerCategory, Plan, Statement

_INCOME, _CASH_FLOW, _ASSETS = "Income statement", "Cash flow statement", "Assets"


class _Line(NamedTuple):
    """A line of a statement. Costs are negative, so that each subtotal is a plain sum.

    In a `formula`, `@` stands for the column's own heading, `#` for its period's label, and `?` for that
    period's number.
    """

    name: str
    value: Callable[[Statement], float]
    formula: str
    is_subtotal: bool = False


def tables(plan: Plan) -> list[Table]:
    income = "On accruals, so a prepayment is spread over its term. A loss saves tax on other profit."
    return [
        _table(plan, _INCOME, _income(plan), income),
        _table(
            plan, _CASH_FLOW, _cash_flow(plan), "It starts from net income, and adds back what is not cash."
        ),
        _table(plan, _ASSETS, _assets(), "At book value. An asset is added when it enters service."),
    ]


def tax_expense(row: Statement) -> float:
    """The tax on profit. The first release's accounts have only the tax that is paid."""
    return row.tax_expense if row.HasField("tax_expense") else row.tax


def _booked(heading: str) -> str:
    return f"{{Accounts by period!{heading}:#}}"


def _subtotal(name: str, parts: list[_Line]) -> _Line:
    terms = "+".join(f"{{@:{part.name}}}" for part in parts)
    return _Line(
        name, lambda row: sum(part.value(row) for part in parts), f"ROUND({terms},2)", is_subtotal=True
    )


def _if_any(plan: Plan, *lines: _Line) -> list[_Line]:
    """Those of the lines that are not 0 throughout."""
    return [line for line in lines if any(round(line.value(row), 2) for row in plan.accounts.periods)]


def _income(plan: Plan) -> list[_Line]:
    operating = [_Line("Revenue", lambda row: row.revenue, _booked("Revenue")), *_expenses(plan)]
    ebitda = _subtotal("EBITDA", operating)
    sold = f"{_booked('Resale')}-{_booked('Write-off')}"
    capital = [
        _Line("Depreciation", lambda row: -row.depreciation, f"-{_booked('Depreciation')}"),
        *_if_any(plan, _Line("Resale, less write-offs", lambda row: row.resale - row.write_off, sold)),
    ]
    profit = _subtotal("Profit before tax", [ebitda, *capital])
    tax = _Line("Tax", lambda row: -tax_expense(row), f"-{_booked('Tax expense')}")
    net = _subtotal("Net income", [profit, tax])
    return [*operating, ebitda, *capital, profit, tax, net]


def _expenses(plan: Plan) -> list[_Line]:
    """A line for each category. The first release's accounts have only their sum."""
    if not plan.accounts.expenses:
        formula = f"{_booked('Change in prepaid')}-{_booked('Running costs')}"
        return [_Line("Operating expenses", lambda row: row.prepaid_change - row.opex, formula)]
    calendar = Calendar.of(plan.horizon)
    amounts: defaultdict[LedgerCategory.ValueType, defaultdict[str, float]] = defaultdict(
        lambda: defaultdict(float)
    )
    for expense in plan.accounts.expenses:
        for span in {expense.span, str(calendar.year_of(calendar.index(expense.span)))}:
            amounts[expense.category][span] += expense.amount

    def line(category: LedgerCategory.ValueType) -> _Line:
        name = category_name(category)
        paid = (
            f'-SUMIFS({{Ledger!Amount:all}},{{Ledger!Period number:all}},?,{{Ledger!Category:all}},"{name}")'
        )
        prepaid = (
            f"+{_booked('Change in prepaid')}" if category == LedgerCategory.LEDGER_CATEGORY_RENTAL else ""
        )
        return _Line(name, lambda row: -amounts[category][row.span], paid + prepaid if plan.ledger else "")

    return [line(category) for category in sorted(amounts)]


def _cash_flow(plan: Plan) -> list[_Line]:
    written_down = f"-{{{_ASSETS}!@:Depreciation}}-{{{_ASSETS}!@:Write-offs}}"
    deferred = f"-{{{_INCOME}!@:Tax}}-{_booked('Tax')}"
    lines = [
        _Line("Net income", lambda row: row.profit - tax_expense(row), f"{{{_INCOME}!@:Net income}}"),
        _Line("Depreciation and write-offs", lambda row: row.depreciation + row.write_off, written_down),
        *_if_any(
            plan,
            _Line("Change in prepaid", lambda row: -row.prepaid_change, f"-{_booked('Change in prepaid')}"),
            _Line("Deferred tax", lambda row: tax_expense(row) - row.tax, deferred),
        ),
        _Line("Capex", lambda row: -row.capex, f"-{_booked('Capex')}"),
    ]
    return [*lines, _subtotal("Cash flow", lines)]


def _assets() -> list[_Line]:
    lines = [
        _Line("Opening book value", lambda row: row.opening_book_value, _booked("Opening book value")),
        _Line("Additions", lambda row: row.additions, _booked("Additions")),
        _Line("Depreciation", lambda row: -row.depreciation, f"-{_booked('Depreciation')}"),
        _Line("Write-offs", lambda row: -row.write_off, f"-{_booked('Write-off')}"),
    ]
    return [*lines, _subtotal("Closing book value", lines)]


def _table(plan: Plan, title: str, lines: list[_Line], note: str) -> Table:
    """The lines by year, and beside them by period where there is room."""
    calendar = Calendar.of(plan.horizon)
    words = Vocabulary(plan)
    accounts = plan.accounts
    years = list(words.years().items())
    in_years = calendar.months == 12
    headings = [heading for _, heading in years] if in_years else list(map(words.in_words, calendar.labels))

    def of_period(line: _Line, period: int) -> Quantity:
        formula = line.formula.replace("@", headings[period]).replace("#", calendar.label(period))
        return _cell(line, accounts.periods[period], formula.replace("?", str(period)))

    def of_year(line: _Line, place: int) -> Quantity:
        year, heading = years[place]
        own = [headings[period] for period in range(calendar.periods) if calendar.year_of(period) == year]
        formula = f"ROUND(SUM({{{own[0]}:{line.name}}}:{{{own[-1]}:{line.name}}}),2)"
        if line.is_subtotal:
            formula = line.formula.replace("@", heading)
        elif line.name == "Opening book value":
            formula = f"{{{own[0]}:{line.name}}}"
        return _cell(line, accounts.years[place], formula)

    rows: list[list[CellValue]] = []
    for line in lines:
        by_year = [] if in_years else [of_year(line, place) for place in range(len(years))]
        rows.append([line.name, *by_year, *(of_period(line, period) for period in range(calendar.periods))])
    columns = [column.text("")]
    for place, (_, heading) in enumerate(years):
        columns.append(column.money(heading, media=Medium.ALL if place < MOST_YEARS else Medium.DATA))
    columns += [] if in_years else [column.money(heading, media=Medium.DATA) for heading in headings]
    subtotals = [line.name for line in lines if line.is_subtotal]
    return Table(title, rows, columns, note=note, most=30, strong_rows=subtotals)


def _cell(line: _Line, row: Statement, formula: str) -> Quantity:
    return Quantity(round(line.value(row), 2) + 0.0, formula)
