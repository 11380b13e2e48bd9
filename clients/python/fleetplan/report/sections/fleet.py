"""The fleet over time, by system, and what runs on it in the end."""

from typing import Any

from fleetplan.report import charts, column
from fleetplan.report.blocks import Charts, Section, Table
from fleetplan.report.charts import BarChart
from fleetplan.report.facts import figures
from fleetplan.report.facts.series import PlanSeries
from fleetplan.schema.periods import Calendar, blocks_of
from fleetplan.v1 import Plan


def sections(plan: Plan) -> list[Section]:
    chart = Charts(mix_chart(plan), height=1.6, sheet="Summary")
    return [
        Section("Fleet mix over time", [chart], anchor="fleet", in_paper=True),
        Section("", [_last_mix(plan)]),
    ]


def mix_chart(plan: Plan) -> list[BarChart]:
    series = PlanSeries(plan)
    calendar = Calendar.of(plan.horizon)
    shares = figures.day_shares(plan)
    gpus = [(series.group(row.system), row.period, float(row.gpus)) for row in plan.placements]
    bars = [] if gpus else [series.of_field("Owned", charts.DARK, "owned_gpus")]  # As in a basic view.
    # What is rented beyond the plan's own rentals was signed before. The plan does not name its systems.
    signed_before = {row.period: row.rented_gpus for row in plan.periods}
    for row in plan.rentals:
        for period in map(calendar.label, calendar.window(row.start_period, row.last_period)):
            gpus.append((series.group(row.system, rented=True), period, row.gpus * shares[row.block]))
            if not row.block:
                signed_before[period] -= row.gpus
    bars += [*series.stacked(gpus), series.by_period("Rentals already signed", charts.DOTTED, signed_before)]
    return series.chart_if_any("GPUs in service, by system", series.gpu_unit, bars)


def _last_mix(plan: Plan) -> Table:
    """The GPUs that serve each workload in the last period, the largest workloads first."""
    shares = figures.day_shares(plan)
    blocks = [block.label for block in blocks_of(plan.horizon)]
    rows: list[list[Any]] = []
    for workload, its in figures.last_allocations(plan).items():
        held = {block: [row for row in its if row.block in (block, "")] for block in blocks}
        gpus = {block: round(sum(row.gpus for row in held[block]), 6) for block in blocks}
        busiest, fewest = max(blocks, key=gpus.__getitem__), min(gpus.values())
        least, most = figures.whole_gpus(fewest), figures.whole_gpus(gpus[busiest])
        swing = [least, most, busiest] if least < most else [None, None, None]
        mean = figures.whole_gpus(sum(row.gpus * shares[row.block] for row in its))
        replicas = [sum(row.replicas for row in held[busiest]) or None, figures.replica_sizes(held[busiest])]
        rows.append([workload, mean, figures.served_by(plan, its), *swing, *replicas])
    columns = [column.text("Workload"), column.number("GPUs"), column.text("GPUs of each system")]
    columns += [column.number("Fewest GPUs"), column.number("Most GPUs"), column.text("Busiest hours")]
    columns += [column.count("Most replicas" if blocks[0] else "Replicas"), column.text("Replicas x GPUs")]
    rows.sort(key=lambda row: -row[1])
    return Table(f"What runs on what in {plan.periods[-1].period}", rows, columns, most=14)
