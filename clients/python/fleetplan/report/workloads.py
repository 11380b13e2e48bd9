"""Listings of how workloads are served, and of how well their rates are known."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from typing import Any

from fleetplan.report.facts import figures
from fleetplan.report.facts.figures import grouped
from fleetplan.report.facts.names import about
from fleetplan.report.listings import MONEY, SHARE, Listing, amounts, counts, texts
from fleetplan.schema.periods import blocks_of
from fleetplan.schema.words import listing
from fleetplan.v1 import Allocation, Basis, Plan, RunStep

_BASES = {Basis.BASIS_USER: "Yours", Basis.BASIS_MEASURED: "Measured", Basis.BASIS_ESTIMATED: "Estimate"}


def served_by(plan: Plan, allocations: list[Allocation]) -> str:
    """`64 b200 and 8 rented h200`, as a mean over the day, for the allocations of one period."""
    shares, gpus = figures.day_shares(plan), defaultdict[str, float](float)
    for row in allocations:
        gpus[f"rented {row.system}" if row.offer else row.system] += row.gpus * shares[row.block]
    return listing([f"{about(total)} {kind}" for kind, total in gpus.items()])


def replica_sizes(allocations: Iterable[Allocation]) -> str:
    """`2 x 24 + 1 x 8`: the count of replicas of each size, the largest first."""
    replicas: Counter[int] = Counter()
    for row in allocations:
        if row.replicas:  # The first release's rows have no `gpus_per_replica`.
            replicas[round(row.gpus / row.replicas)] += row.replicas
    return " + ".join(f"{replicas[size]:,} x {size}" for size in sorted(replicas, reverse=True))


def mix(plan: Plan) -> Listing:
    """The GPUs that serve each workload in the last period, the largest workloads first."""
    shares, blocks = figures.day_shares(plan), [block.label for block in blocks_of(plan.horizon)]
    last = (row for row in plan.allocations if row.period == plan.periods[-1].period)
    rows: list[tuple[Any, ...]] = []
    for workload, its in grouped(last, lambda row: row.workload).items():
        held = {block: [row for row in its if row.block in (block, "")] for block in blocks}
        gpus = {block: round(sum(row.gpus for row in held[block]), 6) for block in blocks}
        busiest, fewest = max(blocks, key=gpus.__getitem__), min(gpus.values())
        swing = (fewest, gpus[busiest], busiest) if fewest < gpus[busiest] else (None, None, None)
        replicas = sum(row.replicas for row in held[busiest]) or None
        rows.append(
            (
                workload,
                sum(row.gpus * shares[row.block] for row in its),
                served_by(plan, its),
                *swing,
                replicas,
                replica_sizes(held[busiest]),
            )
        )
    columns = [*texts("Workload"), *amounts("GPUs"), *texts("On"), *amounts("Fewest GPUs", "Most GPUs")]
    return Listing(
        [
            *columns,
            *texts("Busiest hours"),
            *counts("Most replicas" if blocks[0] else "Replicas"),
            *texts("Replicas x GPUs"),
        ],
        sorted(rows, key=lambda row: -row[1]),
    )


def rounding(plan: Plan) -> Listing:
    """For each workload that loses capacity when whole replicas are fitted, where it loses the most."""
    units, rows = {row.workload: row.unit for row in plan.demand_units}, []
    for its in grouped(
        (row for row in plan.coverage if row.lost_to_rounding), lambda row: row.workload
    ).values():
        worst = max(its, key=figures.rounded_away)
        rows.append(
            (
                *(worst.workload, len({row.period for row in its}), f"{worst.period} {worst.block}".strip()),
                *(
                    worst.capacity,
                    worst.lost_to_rounding,
                    units.get(worst.workload),
                    figures.rounded_away(worst),
                ),
            )
        )
    columns = [*texts("Workload"), *counts("Periods"), *texts("Most in"), *amounts("Capacity", "Lost")]
    return Listing(
        [*columns, *texts("Unit"), *amounts("Share", unit=SHARE)], sorted(rows, key=lambda row: -row[-1])
    )


def runs(plan: Plan) -> Listing:
    return Listing(
        [
            *texts("Run", "System", "Site or offer", "From", "Through"),
            *counts("Most GPUs"),
            *counts("Hours rented"),
            *amounts("Done", unit=SHARE),
        ],
        [
            (
                *key,
                steps[0].period,
                steps[-1].period,
                max(step.gpus for step in steps),
                _hours(steps),
                steps[-1].progress,
            )
            for key, steps in grouped(
                plan.runs, lambda row: (row.workload, row.system, row.site or row.offer)
            ).items()
        ],
    )


def _hours(steps: Sequence[RunStep]) -> int | None:
    """Those that a run pays for on an hourly offer. Elsewhere it holds whole periods."""
    return math.ceil(sum(step.hours for step in steps)) if steps[0].HasField("hours") else None


def serverless(plan: Plan) -> Listing:
    return Listing(
        [
            *texts("Workload", "Offer", "From", "Through"),
            *amounts("Peak share of traffic", unit=SHARE),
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


def rates(plan: Plan, *, only_used: bool = False) -> Listing:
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
            if used[row.workload, row.system] or not (only_used and whole)
        ],
    )


def rejections(plan: Plan) -> Listing:
    return Listing(
        texts("Workload", "System", "Why not"),
        [(r.workload, r.system, r.description) for r in plan.rejections],
    )
