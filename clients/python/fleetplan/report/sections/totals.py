"""The totals on the workbook's summary. They are live formulas over the cash flow."""

from collections.abc import Mapping

from fleetplan.report import column
from fleetplan.report.blocks import CellType, CellValue, Quantity, Section, Table, TotalRow
from fleetplan.report.facts import figures, wording
from fleetplan.report.facts.names import category_name
from fleetplan.report.sections.cash import CATEGORY_COLUMNS
from fleetplan.report.sections.cash_flow import DISCOUNT_RATE, total
from fleetplan.v1 import CategoryTotal, Plan

_LATE_BILLS = "Bills past the horizon"
_LATE_CAPEX = "Of which for assets"


def sections(plan: Plan) -> list[Section]:
    if not plan.HasField("summary"):
        return []
    tables = [_by_category(plan), _rates(plan), _undiscounted(plan), _beside_the_cash(plan), _proof(plan)]
    return [Section("", tables, sheet="Summary")]


def _amounts(
    title: str, amounts: Mapping[str, CellValue], *totals: TotalRow, heading: str = "Amount"
) -> Table:
    rows = [[label, amount] for label, amount in amounts.items()]
    return Table(title, rows, [column.text(title), column.money(heading)], totals=totals)


def _amount_of(row: CategoryTotal) -> str:
    return f"{{Cost by category!Amount:{category_name(row.category)}}}"


def _by_category(plan: Plan) -> Table:
    rows = []
    for row in figures.categories(plan):
        name = category_name(row.category)
        amount = Quantity(row.amount, f"{{Cash flow!{name}:Total}}" if plan.ledger else "")
        present = Quantity(row.present_value, f"{{Cash flow!{name}:Present value}}" if plan.ledger else "")
        rows.append([name, amount, present])
    net = TotalRow(
        "Net present cost", {"Present value": total(["{Present value:all}"], plan.summary.npv_cost)}
    )
    return Table("Cost by category", rows, CATEGORY_COLUMNS, totals=[net], keep_empty=True)


def _rates(plan: Plan) -> Table:
    rates = {}
    if plan.ledger or plan.accounts.returns.flows:  # No other formula discounts.
        rates["Discount rate"] = Quantity(plan.discount_rate, type=CellType.SHARE, input_name=DISCOUNT_RATE)
    rates["Contingency"] = Quantity(plan.policy.contingency, type=CellType.SHARE, input_name="Contingency")
    return _amounts("Rates (a change reprices this plan)", rates, heading="")


def _undiscounted(plan: Plan) -> Table:
    summary = plan.summary
    paid = [row for row in figures.categories(plan) if row.category not in figures.NOT_PAID]
    assets = [row for row in paid if row.is_capex]
    late_capex = round(sum(row.amount for row in assets) - summary.capex, 2)

    def late(value: float, headings: list[str]) -> Quantity:
        is_late = f'{{Cash flow!Period number:all}},">={plan.horizon.periods}"'
        sums = [f"SUMIFS({{Cash flow!{heading}:all}},{is_late})" for heading in headings]
        return Quantity(value, "+".join(sums) if plan.ledger else "")

    capex_terms = [_amount_of(row) for row in assets]
    running_terms = [_amount_of(row) for row in paid if not row.is_capex] + [f"-{{Amount:{_LATE_BILLS}}}"]
    late_rows = {_LATE_BILLS: late(summary.commitments_past_horizon, ["Cash paid"])}
    if late_capex:
        late_rows[_LATE_CAPEX] = late(late_capex, [category_name(row.category) for row in assets])
        capex_terms.append(f"-{{Amount:{_LATE_CAPEX}}}")
        running_terms.append(f"{{Amount:{_LATE_CAPEX}}}")
    amounts = {
        "Capex": total(capex_terms, summary.capex),
        "Contingency reserve (never spent)": Quantity(
            summary.contingency_reserve, "{Amount:Capex}*Contingency"
        ),
        **late_rows,
        "Running costs in the horizon": total(running_terms, summary.opex),
    }
    cash = total(map(_amount_of, paid), figures.cash_to_pay(plan))
    return _amounts("Totals, undiscounted", amounts, TotalRow("Cash to be paid", {"Amount": cash}))


def _beside_the_cash(plan: Plan) -> Table:
    summary = plan.summary
    amounts = {}
    for category, label, sign, value in (
        (figures.RESALE, "Resale of existing units", "-", summary.resale_value),
        (figures.TAX, "Tax saved", "-", summary.tax_saved),
        (figures.OPENING_VALUE, "Owned at the start (not cash)", "", summary.opening_value),
        (figures.RESIDUAL_VALUE, "Residual value (not cash)", "-", summary.terminal_value),
    ):
        terms = [sign + _amount_of(row) for row in summary.categories if row.category == category]
        if terms or category == figures.RESIDUAL_VALUE:
            amounts[label] = total(terms, value)
    if summary.carbon_tonnes:
        amounts["Emissions, in tonnes of CO2e"] = Quantity(summary.carbon_tonnes, type=CellType.NUMBER)
    return _amounts("Beside the cash to be paid", amounts)


def _proof(plan: Plan) -> Table:
    summary = plan.summary
    amounts: dict[str, CellValue] = {}
    if summary.HasField("relative_gap"):
        if summary.penalty >= figures.HALF_CENT:
            amounts[f"Price of {wording.penalized(plan)} (not spending)"] = summary.penalty
        # The objective is not rounded line by line, so it can be some cents from this cost.
        cost = summary.npv_cost + summary.penalty
        amounts |= {"This plan": cost, "No plan can cost less than": cost - summary.absolute_gap}
        amounts["Gap"] = Quantity(summary.relative_gap, type=CellType.SHARE)
    return _amounts("Proof, as planned", amounts, heading="")
