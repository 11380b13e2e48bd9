"""Tables for people, as against the plan's own. They hold numbers, which each output formats by their unit."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from fleetplan.files.outputs import figures
from fleetplan.files.outputs.figures import Commitment, Supply, grouped
from fleetplan.files.outputs.tables import Cell, Column
from fleetplan.files.outputs.wording import category_name
from fleetplan.v1 import Basis, Plan
from fleetplan.v1.words import listing, money, number, percent

MONEY, PRICE, SHARE = "money", "money each", "fraction"
_BASES = {Basis.BASIS_USER: "Yours", Basis.BASIS_MEASURED: "Measured", Basis.BASIS_ESTIMATED: "Estimate"}


class Listing(NamedTuple):
    columns: Sequence[Column]
    rows: Sequence[Sequence[Cell]]

    def without(self, *names: str) -> "Listing":
        """Less the named columns, and any that are empty."""
        kept = [
            index
            for index, column in enumerate(self.columns)
            if column.name not in names and any(row[index] not in (None, "") for row in self.rows)
        ]
        return Listing([self.columns[i] for i in kept], [[row[i] for i in kept] for row in self.rows])

    def in_words(self, currency: str) -> list[list[str]]:
        return [
            [_in_words(cell, column, currency) for cell, column in zip(row, self.columns, strict=True)]
            for row in self.rows
        ]


def texts(*names: str) -> list[Column]:
    return [Column(name, str) for name in names]


def counts(*names: str) -> list[Column]:
    return [Column(name, int) for name in names]


def amounts(*names: str, unit: str = "") -> list[Column]:
    return [Column(name, float, unit) for name in names]


def _in_words(cell: Cell, column: Column, currency: str) -> str:
    if cell is None or isinstance(cell, str):
        return cell or ""
    if column.unit.startswith(MONEY):
        return money(cell, currency)
    return percent(cell) if column.unit == SHARE else number(round(cell) if abs(cell) >= 10 else cell)


def order_book(rows: Iterable[Commitment]) -> Listing:
    columns = [
        *texts("Sign in", "Action", "System", "Site or offer", "Ready in", "Through", "Hours"),
        *counts("Units", "GPUs"),
        *amounts("IT kW"),
        *amounts("Price each", unit=PRICE),
        *amounts("Deposit", "Value", unit=MONEY),
    ]
    return Listing(
        columns,
        [
            (
                *(row.start, row.action, row.system, row.place),
                *((row.start, row.end) if row.action == "Rent" else (row.end, "")),
                *(row.block, row.units, row.gpus, row.it_kw, row.price, row.deposit, row.value),
            )
            for row in rows
        ],
    )


def to_sign_now(plan: Plan) -> Listing:
    now = (row for row in figures.commitments(plan) if row.start == plan.horizon.start)
    return order_book(now).without("Sign in", "Price each")


def costs(plan: Plan) -> Listing:
    return Listing(
        [*texts("Category"), *amounts("Amount", "Present value", unit=MONEY)],
        [(category_name(row.category), row.amount, row.present_value) for row in plan.summary.categories],
    )


def budgets(plan: Plan) -> Listing:
    return Listing(
        [*texts("Kind", "From", "Through"), *amounts("Budget", "Spent", "Reserve", "Left", unit=MONEY)],
        [
            (
                figures.budget_kind(row).capitalize(),
                row.first_period,
                row.last_period,
                row.amount,
                row.spent,
                row.reserve,
                row.free,
            )
            for row in plan.budgets
        ],
    )


def mix(plan: Plan) -> Listing:
    """The GPUs that serve each workload in the last period, the largest workloads first."""
    gpus: defaultdict[tuple[str, str], defaultdict[Supply, float]] = defaultdict(lambda: defaultdict(float))
    replicas: defaultdict[tuple[str, str], int] = defaultdict(int)
    for row in plan.allocations:
        if row.period == plan.periods[-1].period:
            gpus[row.workload, row.block][Supply(bool(row.offer), row.system)] += row.gpus
            replicas[row.workload, row.block] += row.replicas
    size = {
        name: sum(sum(gpus[key].values()) for key in keys)
        for name, keys in grouped(gpus, lambda key: key[0]).items()
    }
    column = Column("GPUs", float)
    return Listing(
        [*texts("Workload", "Hours"), column, *counts("Replicas"), *texts("On")],
        [
            (
                *key,
                sum(gpus[key].values()),
                replicas[key] or None,
                listing(
                    [
                        f"{_in_words(n, column, '')} {'rented ' * on.rented}{on.system}"
                        for on, n in sorted(gpus[key].items())
                    ]
                ),
            )
            for key in sorted(gpus, key=lambda key: (-size[key[0]], key))
        ],
    ).without()


def runs(plan: Plan) -> Listing:
    return Listing(
        [
            *texts("Run", "System", "Site or offer", "From", "Through"),
            *counts("Most GPUs"),
            *amounts("Done", unit=SHARE),
        ],
        [
            (*key, steps[0].period, steps[-1].period, max(step.gpus for step in steps), steps[-1].progress)
            for key, steps in grouped(
                plan.runs, lambda row: (row.workload, row.system, row.site or row.offer)
            ).items()
        ],
    )


def serverless(plan: Plan) -> Listing:
    return Listing(
        [
            *texts("Workload", "Offer", "From", "Through"),
            *amounts("Most of its traffic", unit=SHARE),
            *amounts("Million output tokens"),
            *amounts("Cost", unit=MONEY),
        ],
        [
            (
                *(*key, rows[0].period, rows[-1].period, max(row.share for row in rows)),
                *(sum(row.output_tokens for row in rows) / 1e6, sum(row.cost for row in rows)),
            )
            for key, rows in grouped(plan.serverless, lambda row: (row.workload, row.offer)).items()
        ],
    )


def rates(plan: Plan) -> Listing:
    """Each rate with its band, those that carry the most of the plan first."""
    used, units = figures.gpu_periods(plan), {row.workload: row.unit for row in plan.demand_units}
    whole = sum(used.values())
    return Listing(
        [
            *texts("Workload", "System", "Basis"),
            *amounts("Rate per GPU"),
            *texts("Unit"),
            *amounts("Band ±", unit=SHARE),
            *amounts("Low", "High"),
            *amounts("Share of GPU time", unit=SHARE),
            *texts("Note"),
        ],
        [
            (
                *(
                    row.workload,
                    row.system,
                    _BASES.get(row.basis),
                    row.throughput_per_gpu,
                    units.get(row.workload),
                ),
                *(
                    row.error_band,
                    *(row.throughput_per_gpu * max(1 + side * row.error_band, 0) for side in (-1, 1)),
                ),
                *(share / whole if (share := used[row.workload, row.system]) else None, row.note),
            )
            for row in sorted(plan.estimates, key=lambda row: -used[row.workload, row.system])
        ],
    )


def rejections(plan: Plan) -> Listing:
    return Listing(
        texts("Workload", "System", "Why not"),
        [(r.workload, r.system, r.description) for r in plan.rejections],
    )


def changes(plan: Plan) -> Listing:
    """What each remedy of each conflict would change."""
    return Listing(
        [
            *counts("Conflict", "Remedy"),
            *texts("Of", "Field", "Period"),
            *amounts("Now", "Needed"),
            *texts("Add"),
        ],
        [
            (
                *(c, r, row.subject, row.field.rpartition(".")[2], row.period),
                *(
                    row.current if row.HasField("current") else None,
                    row.needed if row.HasField("needed") else None,
                ),
                row.added_id,
            )
            for c, conflict in enumerate(plan.conflicts, 1)
            for r, remedy in enumerate(conflict.remedies, 1)
            for row in remedy.changes
        ],
    )
