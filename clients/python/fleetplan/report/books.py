"""A plan's accounts, as the listings and sentences that the screen, the workbook and the report share."""

from collections.abc import Iterable
from functools import partial
from typing import Any

from fleetplan.report.facts.figures import grouped
from fleetplan.report.facts.names import category_name, exact_percent, heading
from fleetplan.report.listings import MONEY, PRICE, SHARE, Listing, amounts, texts
from fleetplan.schema.periods import Calendar
from fleetplan.schema.words import money, percent
from fleetplan.v1 import Plan, ReturnBasis, Statement, UnitCost

LEVELIZED = (
    "Costs are present values after any tax, and rates divide them by hours or tokens discounted alike."
)
BREAK_EVEN = "Owning is cheaper above the break-even. It takes the offer to be paid only for busy hours."
CASH = ("revenue", "resale", "capex", "opex", "tax", "cash_flow")
BOOKS = (
    "opening_book_value",
    "additions",
    "depreciation",
    "write_off",
    "closing_book_value",
    "prepaid_change",
    "profit",
)
_NAMES = {
    "write_off": "Write-off",
    "profit": "Profit before tax",
    "opex": "Running costs",
    "prepaid_change": "Change in prepaid",
}
_ONLY_IF_ANY = ("revenue", "resale", "tax", "write_off", "prepaid_change")


def name_of(field: str) -> str:
    return _NAMES.get(field) or heading(field)


def _given(row: Any, field: str) -> float | None:
    return float(getattr(row, field)) if row.HasField(field) else None


def span_of(row: Statement, plan: Plan) -> str:
    """A fiscal year, and how much of it lies in the horizon."""
    prefix = "FY" * (plan.horizon.fiscal_year_start_month > 1)
    return f"{prefix}{row.span}" + f" ({row.months} months)" * (row.months < 12)


def years(plan: Plan, fields: Iterable[str]) -> Listing:
    rows = plan.accounts.years
    shown = [name for name in fields if name not in _ONLY_IF_ANY or any(getattr(row, name) for row in rows)]
    return Listing(
        [*texts("Year"), *amounts(*map(name_of, shown), unit=MONEY)],
        [(span_of(row, plan), *(getattr(row, name) for name in shown)) for row in rows],
    )


def commitments(plan: Plan) -> Listing:
    calendar = Calendar.of(plan.horizon)
    found = grouped(
        plan.accounts.commitments, lambda row: (calendar.year_of(calendar.index(row.due_in)), row.category)
    )
    return Listing(
        [*texts("Year", "Category"), *amounts("Amount", unit=MONEY)],
        [
            (str(year), category_name(kind), sum(row.amount for row in rows))
            for (year, kind), rows in found.items()
        ],
    )


def _label(row: UnitCost) -> str:
    if row.offer:
        return f"{row.system or 'Tokens'} from {row.offer}"
    return row.workload or (f"{row.system} in your sites" if row.system else "No use")


def unit_costs(plan: Plan, by: str) -> Listing:
    """By `workload` or `system`, with the whole plan last."""
    labelled = [
        *((_label(row), row) for row in getattr(plan.accounts, f"{by}s")),
        ("All", plan.accounts.total),
    ]
    rates = (
        "utilization",
        "cost_per_gpu_hour",
        "cost_per_busy_gpu_hour",
        "cost_per_million_tokens",
        "tokens_per_kwh",
    )
    return Listing(
        [
            *texts(by.capitalize()),
            *amounts("Cost", "Busy", "Buffer", "Idle", unit=MONEY),
            *amounts("Utilization", unit=SHARE),
            *amounts("Per GPU-hour", "Per busy GPU-hour", "Per million tokens", unit=PRICE),
            *amounts("Tokens per kWh"),
        ],
        [
            (
                label,
                row.cost,
                row.busy_cost,
                row.buffer_cost,
                row.idle_cost,
                *(_given(row, name) for name in rates),
            )
            for label, row in labelled
        ],
    )


def break_evens(plan: Plan) -> Listing:
    return Listing(
        [
            *texts("Owning", "Against renting"),
            *amounts("Owned, an hour", "Rented, an hour", unit=PRICE),
            *amounts("Break-even", "Planned", unit=SHARE),
        ],
        [
            (
                *(row.system, row.offer, row.owned_cost_per_gpu_hour, row.rented_cost_per_gpu_hour),
                *(row.break_even_utilization, row.planned_utilization),
            )
            for row in plan.accounts.break_evens
        ],
    )


def headline(plan: Plan) -> str:
    total, cost = plan.accounts.total, partial(money, currency=plan.currency_code)
    sentences = []
    if total.HasField("cost_per_gpu_hour"):
        sentences.append(
            f"A GPU-hour costs {cost(total.cost_per_gpu_hour)}, at {percent(total.utilization)} utilization."
        )
    if total.HasField("cost_per_million_tokens"):
        sentences.append(f"A million output tokens cost {cost(total.cost_per_million_tokens)}.")
    whole, buffer, idle = map(cost, (total.cost, total.buffer_cost, total.idle_cost))
    sentences.append(f"Of the {whole}, the buffer is {buffer} and idle capacity {idle}.")
    return " ".join([*sentences, sunk(plan)]).strip()


def sunk(plan: Plan) -> str:
    if not (amount := plan.accounts.sunk_cost) or plan.summary.opening_value:
        return ""
    return (
        f"Unit costs and returns leave out {money(amount, plan.currency_code)} that is already sunk in "
        "signed orders, so they flatter those units."
    )


def returns(plan: Plan) -> str:
    found = plan.accounts.returns
    if not found.HasField("npv"):
        return " ".join(found.notes)
    against = (
        "On its revenue" if found.basis == ReturnBasis.RETURN_BASIS_REVENUE else "Against renting everything"
    )
    npv, rate = money(found.npv, plan.currency_code), exact_percent(plan.discount_rate)
    text = f"{against}, the plan has an NPV of {npv} at {rate}"
    text += f", and an IRR of {found.irr:,.1%}." if found.HasField("irr") else "."
    return " ".join(
        [text, *[f"It pays back in {found.payback_period}."] * bool(found.payback_period), *found.notes]
    )
