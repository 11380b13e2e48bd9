"""Figures that are worked out from a plan's tables."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from typing import TypeVar

from fleetplan.report.facts.commitments import signed_capex
from fleetplan.schema.periods import Calendar, blocks_of
from fleetplan.schema.words import listing
from fleetplan.v1 import (
    Allocation,
    BreakEven,
    BudgetKind,
    BudgetUsage,
    CategoryTotal,
    Coverage,
    LedgerCategory,
    Plan,
)

RESIDUAL_VALUE = LedgerCategory.LEDGER_CATEGORY_TERMINAL_VALUE
OPENING_VALUE = LedgerCategory.LEDGER_CATEGORY_OPENING_VALUE
RESALE = LedgerCategory.LEDGER_CATEGORY_RESALE
TAX = LedgerCategory.LEDGER_CATEGORY_TAX
NOT_PAID = (RESALE, TAX, OPENING_VALUE, RESIDUAL_VALUE)  # Neither capex nor running costs.
HALF_CENT = 0.005  # Less than this is no money.

Row = TypeVar("Row")
Key = TypeVar("Key")


def grouped(rows: Iterable[Row], key: Callable[[Row], Key]) -> defaultdict[Key, list[Row]]:
    groups = defaultdict(list)
    for row in rows:
        groups[key(row)].append(row)
    return groups


def day_shares(plan: Plan) -> dict[str, float]:
    """Each block's share of the day, by its label. No label means all day."""
    return {"": 1.0} | {block.label: block.share for block in blocks_of(plan.horizon)}


def gpu_periods(plan: Plan) -> defaultdict[tuple[str, str], float]:
    """The GPUs allocated over all periods, by workload and system."""
    shares = day_shares(plan)
    totals: defaultdict[tuple[str, str], float] = defaultdict(float)
    for row in plan.allocations:
        totals[row.workload, row.system] += row.gpus * shares[row.block]
    return totals


def last_allocations(plan: Plan) -> dict[str, list[Allocation]]:
    """The allocations of the last period, by workload."""
    last = [row for row in plan.allocations if row.period == plan.periods[-1].period]
    return grouped(last, lambda row: row.workload)


def served_by(plan: Plan, allocations: Iterable[Allocation]) -> str:
    """One period's GPUs as a mean over the day: `64 b200 and 8 rented h200`."""
    shares = day_shares(plan)
    gpus: defaultdict[str, float] = defaultdict(float)
    for row in allocations:
        gpus[f"rented {row.system}" if row.offer else row.system] += row.gpus * shares[row.block]
    return listing([f"{whole_gpus(total):,} {kind}" for kind, total in gpus.items()])


def replica_sizes(allocations: Iterable[Allocation]) -> str:
    """The count of replicas of each size, the largest first: `2 x 24 + 1 x 8`."""
    replicas: Counter[int] = Counter()
    for row in allocations:
        if row.replicas:  # The first release's rows have no `gpus_per_replica`.
            replicas[round(row.gpus / row.replicas)] += row.replicas
    return " + ".join(f"{replicas[size]:,} x {size}" for size in sorted(replicas, reverse=True))


def demand_units(plan: Plan) -> dict[str, str]:
    return {row.workload: row.unit for row in plan.demand_units}


def rounded_away(row: Coverage) -> float:
    """The share of a workload's capacity that was lost when whole replicas were fitted."""
    return row.lost_to_rounding / row.capacity if row.capacity else 0.0


def categories(plan: Plan) -> list[CategoryTotal]:
    """The total of each category, with payments first and the residual value last."""
    rows = plan.summary.categories
    return sorted(rows, key=lambda row: (row.category in NOT_PAID, row.category == RESIDUAL_VALUE))


def cash_to_pay(plan: Plan) -> float:
    """All that is paid out, in the horizon and past it, undiscounted and before resale and tax."""
    return plan.summary.capex + plan.summary.opex + plan.summary.commitments_past_horizon


def capex_held_against(plan: Plan, budget: BudgetUsage) -> list[float]:
    """The capex on which a budget could hold a reserve, for each period of its window."""
    window = Calendar.of(plan.horizon).window(budget.first_period, budget.last_period)
    if budget.kind == BudgetKind.BUDGET_KIND_SIGNED:
        return signed_capex(plan)[window.start : window.stop]
    is_opex = budget.kind == BudgetKind.BUDGET_KIND_OPEX
    return [0.0 if is_opex else plan.periods[period].capex for period in window]


def reserve_for(plan: Plan, budget: BudgetUsage) -> float:
    """The contingency on a budget's capex, whether or not the budget was asked to hold it."""
    return budget.reserve or round(plan.policy.contingency * sum(capex_held_against(plan, budget)), 2)


def cheapest_offers(plan: Plan) -> dict[str, BreakEven]:
    """For each system in the accounts, its break-even against the offer that does its work for the least."""
    by_system = grouped(plan.accounts.break_evens, lambda row: row.system)
    return {name: min(rows, key=lambda row: row.rented_cost_per_gpu_hour) for name, rows in by_system.items()}


def whole_gpus(gpus: float) -> int:
    """A count of GPUs with no fraction. Any part of one counts as one."""
    return max(round(gpus), 1) if gpus > 0 else 0
