"""The first sheet: the decision, its totals as formulas, and what the signer must know."""

from collections.abc import Iterable, Sequence
from typing import Any

from fleetplan.report import listings, outlook, stress
from fleetplan.report.facts import wording
from fleetplan.report.facts.figures import (
    NOT_PAID,
    OPENING_VALUE,
    RESALE,
    RESIDUAL_VALUE,
    TAX,
    bottlenecks,
    cash_to_pay,
    categories,
    late_capex,
)
from fleetplan.report.listings import MONEY, SHARE
from fleetplan.report.looks import ALERT
from fleetplan.report.render.xlsx.accounts import DISCOUNT_RATE, Accounts
from fleetplan.report.render.xlsx.cells import (
    BODY,
    FIRST_ROW,
    HEADER,
    LINE_HEIGHT,
    NOTE,
    TOTAL,
    Book,
    Entry,
    Formula,
    Style,
    at,
    lines_in,
    total,
)
from fleetplan.schema.tables import Column
from fleetplan.v1 import CategoryTotal, Plan

_WIDTHS = (40, 23, 23, 3)
_INPUT: Style = {"font_color": "#0000ff", "num_format": "0.00%_)"}
_MOST_LINES = 6
CHART_COLUMN = len(_WIDTHS)


class SummarySheet:
    """Written from the top down."""

    def __init__(self, book: Book, sheet: Any, plan: Plan) -> None:
        self._book, self._sheet, self._row = book, sheet, FIRST_ROW - 1
        self._whole, self._plan = plan, outlook.in_detail(plan)
        self._money, self._share = (book.style_of(Column("", float, unit)) for unit in (MONEY, SHARE))
        for column, width in enumerate(_WIDTHS):
            sheet.set_column(column, column, width)

    def write(self, accounts: Accounts | None) -> None:
        plan = self._plan
        self._prose([wording.alerts(plan)], {"bold": True, "font_color": ALERT})
        if accounts:
            self._prose(wording.three_sentences(self._whole), {"bold": True})
            self._prose(
                [wording.proof(self._whole), wording.residual_assumption(self._whole), wording.rounding(plan)]
            )
            if self._whole.scenarios:
                self._prose(outlook.sentences(self._whole))
                note = outlook.detail_note(self._whole)
                self._prose([f"The totals below, and sheets that name no future, {note}."], {"bold": True})
            alarms = wording.reliance(plan), wording.uncovered_reserve(plan), stress.alarm(self._whole)
            self._prose(alarms, {"font_color": ALERT})
        else:
            self._prose([wording.no_plan(plan)], {"bold": True, "font_color": ALERT})
        self._prose([wording.fiscal_dates(plan)])
        for number, conflict in enumerate(plan.conflicts, 1):
            self._header(f"Conflict {number}")
            self._prose([conflict.description], {"bold": True})
            self._prose(f"Remedy {n}. {row.description}" for n, row in enumerate(conflict.remedies, 1))
        if accounts:
            self._totals(accounts)
        for title, rows, sheet in (
            ("What binds", bottlenecks(plan), "Bottlenecks"),
            ("Warnings", plan.warnings, "Warnings"),
        ):
            if rows:
                self._header(title)
                self._prose((row.description for row in rows[:_MOST_LINES]), BODY)
            if len(rows) > _MOST_LINES:
                self._prose([f"{len(rows) - _MOST_LINES:,} more are on the sheet {sheet}."], NOTE)

    def _totals(self, accounts: Accounts) -> None:
        plan, summary = self._plan, self._plan.summary
        self._header("Cost by category", "Amount", "Present value")
        first = self._row
        for (name, *_), entries in zip(listings.costs(plan).rows, accounts.categories, strict=True):
            self._line(str(name), entries, self._money)
        kinds = list(enumerate(categories(plan), first))
        present = [f"{at(first, 2)}:{at(self._row - 1, 2)}"] if kinds else []
        self._line("Net present cost", (None, total(present, summary.npv_cost)), self._money, TOTAL)

        self._header("Rates (a change reprices this plan)", "")
        for name, value in ((DISCOUNT_RATE, plan.discount_rate), ("Contingency", plan.policy.contingency)):
            if plan.ledger or name != DISCOUNT_RATE:
                self._book.workbook.define_name(name, f"=Summary!$B${self._row + 1}")
                self._line(name.replace("_", " "), [value], self._share | _INPUT)

        self._undiscounted(kinds, accounts)

        if summary.HasField("relative_gap"):
            self._header("Proof, as planned", "")
            if summary.penalty >= 0.005:
                self._line(
                    f"Price of {wording.penalized(plan)} (not spending)", [summary.penalty], self._money
                )
            # The objective is not rounded line by line, so it can be some cents from the cost above.
            cost = summary.npv_cost + summary.penalty
            self._line("This plan", [cost], self._money)
            self._line("No plan can cost less than", [cost - summary.absolute_gap], self._money)
            self._line("Gap", [summary.relative_gap], self._share | {"num_format": "0.00%_)"})

    def _undiscounted(self, kinds: list[tuple[int, CategoryTotal]], accounts: Accounts) -> None:
        """`kinds` has each category with its row."""
        summary, is_late = self._plan.summary, bool(late_capex(self._plan))
        self._header("Totals, undiscounted", "Amount")
        assets = [at(r, 1) for r, row in kinds if row.is_capex]
        later = [at(self._row + 3, 1)] * is_late  # The fourth line below.
        capex = self._line(
            "Capex", [total([*assets, *(f"-{cell}" for cell in later)], summary.capex)], self._money
        )
        reserve = Formula(f"={capex}*Contingency", summary.contingency_reserve)
        self._line("Contingency reserve (never spent)", [reserve], self._money)
        late = self._line("Bills past the horizon", [accounts.past_horizon], self._money)
        if is_late:
            self._line("Of which for assets", [accounts.late_capex], self._money)
        running = [at(r, 1) for r, row in kinds if not row.is_capex and row.category not in NOT_PAID]
        self._line(
            "Running costs in the horizon", [total([*running, f"-{late}", *later], summary.opex)], self._money
        )
        paid = [at(r, 1) for r, row in kinds if row.category not in NOT_PAID]
        self._line("Cash to be paid", [total(paid, cash_to_pay(self._plan))], self._money, TOTAL)
        for category, label, sign, value in (
            (RESALE, "Resale of existing units", "-", summary.resale_value),
            (TAX, "Tax saved", "-", summary.tax_saved),
            (OPENING_VALUE, "Owned at the start (not cash)", "", summary.opening_value),
            (RESIDUAL_VALUE, "Residual value (not cash)", "-", summary.terminal_value),
        ):
            cells = [f"{sign}{at(r, 1)}" for r, row in kinds if row.category == category]
            if cells or category == RESIDUAL_VALUE:
                self._line(label, [total(cells, value)], self._money)
        if summary.carbon_tonnes:
            self._line("Emissions, in tonnes of CO2e", [summary.carbon_tonnes], {"num_format": "#,##0.0_)"})

    def _header(self, *titles: str) -> None:
        self._row += 1
        for column, title in enumerate((*titles, "", "")[:3]):
            style = HEADER | ({"align": "right"} if column else {})
            self._book.put(self._sheet, self._row, column, title, self._book.format(style))
        self._row += 1

    def _line(self, label: str, entries: Sequence[Entry], style: Style, look: Style = BODY) -> str:
        """Gives the address of its first figure."""
        for column, entry in enumerate((label, *entries, None)[:3]):
            self._book.put(
                self._sheet, self._row, column, entry, self._book.format(look | (style if column else {}))
            )
        self._row += 1
        return at(self._row - 1, 1)

    def _prose(self, paragraphs: Iterable[str], style: Style | None = None) -> None:
        format = self._book.format((style or {}) | {"text_wrap": True})
        for text in filter(None, paragraphs):
            self._sheet.merge_range(self._row, 0, self._row, 2, "", format)
            self._book.put(self._sheet, self._row, 0, text, format)
            self._sheet.set_row(self._row, lines_in(text, sum(_WIDTHS[:3])) * LINE_HEIGHT + 3)
            self._row += 1
