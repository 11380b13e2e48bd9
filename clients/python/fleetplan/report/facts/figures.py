"""The series and lists that the workbook and the report both show, worked out from a plan."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from typing import NamedTuple, TypeVar

from fleetplan.report.facts.commitments import signed_capex
from fleetplan.schema.periods import Calendar, blocks_of
from fleetplan.v1 import (
    Bottleneck,
    BudgetKind,
    BudgetUsage,
    CategoryTotal,
    Coverage,
    LedgerCategory,
    Plan,
    SiteUsage,
)

RESIDUAL_VALUE = LedgerCategory.LEDGER_CATEGORY_TERMINAL_VALUE
OPENING_VALUE = LedgerCategory.LEDGER_CATEGORY_OPENING_VALUE
RESALE, TAX = LedgerCategory.LEDGER_CATEGORY_RESALE, LedgerCategory.LEDGER_CATEGORY_TAX
NOT_PAID = (RESALE, TAX, OPENING_VALUE, RESIDUAL_VALUE)  # Neither capex nor running costs.

Row = TypeVar("Row")
Key = TypeVar("Key")


class Supply(NamedTuple):
    """One system's GPUs, owned or rented."""

    rented: bool
    system: str

    @property
    def label(self) -> str:
        return f"{self.system}, rented" if self.rented else self.system


class Hall(NamedTuple):
    """A site's power by the limit that it comes nearest to: `it_kw` or `facility_kw`."""

    site: str
    measure: str
    rows: list[SiteUsage]
    fullest: float

    @property
    def noun(self) -> str:
        return "IT power" if self.measure == "it_kw" else "facility power"


def grouped(rows: Iterable[Row], key: Callable[[Row], Key]) -> defaultdict[Key, list[Row]]:
    groups = defaultdict(list)
    for row in rows:
        groups[key(row)].append(row)
    return groups


def day_shares(plan: Plan) -> dict[str, float]:
    """By a block's label, its share of the day. No label means all day."""
    return {"": 1.0} | {block.label: block.share for block in blocks_of(plan.horizon)}


def gpu_periods(plan: Plan) -> defaultdict[tuple[str, str], float]:
    """By workload and system, the GPUs allocated, over all periods."""
    shares, totals = day_shares(plan), defaultdict[tuple[str, str], float](float)
    for row in plan.allocations:
        totals[row.workload, row.system] += row.gpus * shares[row.block]
    return totals


def rounded_away(row: Coverage) -> float:
    """The share of its capacity that was lost when whole replicas were fitted."""
    return row.lost_to_rounding / row.capacity if row.capacity else 0.0


def limit_of(row: SiteUsage, measure: str) -> float | None:
    """The limit on `racks`, `it_kw` or the like, if there is one."""
    free = f"{measure}_free"
    return round(getattr(row, measure) + getattr(row, free), 6) if row.HasField(free) else None  # type: ignore[arg-type]


def halls(plan: Plan) -> list[Hall]:
    """The fullest first, and of those that are as full to the percent, the largest."""

    def fullest(rows: list[SiteUsage], measure: str) -> float:
        limits = ((getattr(row, measure), limit_of(row, measure)) for row in rows)
        return max(
            (used / limit if limit else 0.0 for used, limit in limits if limit is not None), default=-1
        )

    found = [
        max(
            (Hall(site, name, rows, fullest(rows, name)) for name in ("it_kw", "facility_kw")),
            key=lambda h: h.fullest,
        )
        for site, rows in grouped(plan.site_usage, lambda row: row.site).items()
    ]
    return sorted(found, key=lambda hall: (-round(hall.fullest, 2), -max(row.it_kw for row in hall.rows)))


def busiest_coverage(plan: Plan) -> list[list[Coverage]]:
    """Each workload's rows for one block of hours: where it falls most short, or else its busiest.

    Workloads that go unserved come first, then those that lack buffer, and then the largest.
    """
    gpus: defaultdict[str, float] = defaultdict(float)
    for (workload, _), amount in gpu_periods(plan).items():
        gpus[workload] += amount

    def strain(rows: list[Coverage]) -> list[float]:
        return [
            sum(getattr(row, name) for row in rows)
            for name in ("unserved_demand", "missing_buffer", "demand")
        ]

    chosen = [
        max(grouped(rows, lambda row: row.block).values(), key=strain)
        for rows in grouped(plan.coverage, lambda row: row.workload).values()
    ]
    return sorted(
        chosen, key=lambda rows: ([not short for short in strain(rows)[:2]], -gpus[rows[0].workload])
    )


def categories(plan: Plan) -> list[CategoryTotal]:
    """Payments first, and the residual value last."""
    return sorted(
        plan.summary.categories, key=lambda row: (row.category in NOT_PAID, row.category == RESIDUAL_VALUE)
    )


def cash_to_pay(plan: Plan) -> float:
    """All that is paid out, in the horizon and past it, undiscounted and before resale and tax."""
    return plan.summary.capex + plan.summary.opex + plan.summary.commitments_past_horizon


def late_capex(plan: Plan) -> float:
    """The part of the bills past the horizon that is for assets."""
    return round(sum(row.amount for row in plan.summary.categories if row.is_capex) - plan.summary.capex, 2)


def capex_held_against(plan: Plan, budget: BudgetUsage) -> list[float]:
    """For each period of a budget's window, the capex on which it could hold a reserve."""
    window = Calendar.of(plan.horizon).window(budget.first_period, budget.last_period)
    if budget.kind == BudgetKind.BUDGET_KIND_SIGNED:
        return signed_capex(plan)[window.start : window.stop]
    return [plan.periods[period].capex * (budget.kind != BudgetKind.BUDGET_KIND_OPEX) for period in window]


def present_residual_value(plan: Plan) -> float:
    """What the net present cost takes off. The summary's `terminal_value` is not discounted."""
    return -sum(row.present_value for row in plan.summary.categories if row.category == RESIDUAL_VALUE)


def bottlenecks(plan: Plan) -> list[Bottleneck]:
    """The few budgets and allocations go before the many halls."""
    sites = {row.site for row in plan.site_usage}
    return sorted(plan.bottlenecks, key=lambda row: row.subject in sites)


def budget_kind(budget: BudgetUsage) -> str:
    """In prose, a "signed budget" would be taken for one that has been approved."""
    return BudgetKind.Name(budget.kind).removeprefix("BUDGET_KIND_").lower().replace("signed", "signing")
