"""Each workload's demand against its capacity, and how training runs and bought tokens serve the rest."""

import math
from collections import defaultdict

from fleetplan.report import charts, column
from fleetplan.report.blocks import AnyBlock, Charts, Medium, Section, Table
from fleetplan.report.charts import BarChart
from fleetplan.report.facts import figures
from fleetplan.report.facts.figures import grouped
from fleetplan.report.facts.series import PlanSeries, left_out
from fleetplan.schema.words import number
from fleetplan.v1 import Coverage, Plan

MOST_WORKLOADS = 6
_USES = {"busy": charts.DARK, "buffer": charts.MID, "spare": charts.DOTTED, "surplus": charts.LIGHT}


def sections(plan: Plan) -> list[Section]:
    series = PlanSeries(plan)
    bars = [series.of_field(use.capitalize(), look, f"{use}_gpus") for use, look in _USES.items()]
    bars.append(series.of_field("Waiting for a site", charts.CROSSED, "waiting_gpus"))
    intro = (
        "Mean demand keeps some GPUs busy. The buffer takes peaks, spares stand in for failures, and nothing "
        "needs the surplus."
    )
    if not plan.coverage:
        intro += " This plan was saved without its tables by workload and by site."
    columns = [column.text("Period"), *(column.count(use.capitalize(), f"{use}_gpus") for use in _USES)]
    blocks: list[AnyBlock] = [
        Charts(series.chart_if_any("All GPUs, by use", series.gpu_unit, bars), intro=intro),
        Table("GPUs", plan.periods, [*columns, column.share("Utilization")], media=Medium.DETAILS),
        workload_charts(plan),
        _capacity(plan),
        _rounding(plan),
        _runs(plan),
        _serverless(plan),
    ]
    return [Section("Demand against capacity and buffer", blocks, anchor="demand")]


def busiest_coverage(plan: Plan) -> list[list[Coverage]]:
    """Each workload's rows for one block of hours: where it falls most short, or else its busiest.

    Workloads that go unserved come first, then those that lack buffer, and then the largest.
    """
    gpus: defaultdict[str, float] = defaultdict(float)
    for (workload, _), amount in figures.gpu_periods(plan).items():
        gpus[workload] += amount

    def strain(rows: list[Coverage]) -> list[float]:
        return [
            sum(getattr(row, name) for row in rows)
            for name in ("unserved_demand", "missing_buffer", "demand")
        ]

    def rank(rows: list[Coverage]) -> tuple[bool, bool, float]:
        unserved, missing_buffer, _ = strain(rows)
        return not unserved, not missing_buffer, -gpus[rows[0].workload]

    by_workload = grouped(plan.coverage, lambda row: row.workload).values()
    hardest = [max(grouped(rows, lambda row: row.block).values(), key=strain) for rows in by_workload]
    return sorted(hardest, key=rank)


def workload_charts(plan: Plan) -> Charts:
    busiest = busiest_coverage(plan)
    intro = "Bars are capacity, and should reach the dashed line"
    is_rounded = any(row.lost_to_rounding for row in plan.coverage)
    intro += ", but for what rounding to whole replicas takes." if is_rounded else "."
    if len(plan.horizon.block_start_hours) > 1:
        intro += " Each workload is shown in its hardest hours of the day."
    note = left_out(len(busiest), "workloads", MOST_WORKLOADS, "that fall short or are largest")
    drawn = [_workload_chart(plan, rows) for rows in busiest[:MOST_WORKLOADS]]
    return Charts(drawn, title="By workload", intro=intro, note=note)


def _workload_chart(plan: Plan, rows: list[Coverage]) -> BarChart:
    series = PlanSeries(plan)
    workload, block = rows[0].workload, rows[0].block
    its = [row for row in plan.allocations if (row.workload, row.block) == (workload, block)]
    bars = series.stacked(
        (series.group(row.system, rented=bool(row.offer)), row.period, row.capacity) for row in its
    )
    bought = {row.period: row.serverless_demand for row in rows}
    if any(bought.values()):
        bars.append(series.by_period("Serverless", charts.DOTTED, bought))
    needed = {row.period: row.required + row.serverless_demand for row in rows}
    lines = [
        series.by_period("Mean demand", charts.LINE, {row.period: row.demand for row in rows}),
        series.by_period("Demand with its buffer", charts.DASHED, needed),
    ]
    title = workload
    if any(row.unserved_demand for row in rows):
        title += ": falls short"
    elif any(row.missing_buffer for row in rows):
        title += ": buffer is thin"
    unit = figures.demand_units(plan).get(workload, "Demand, in its own unit")
    return BarChart(title, f"{unit}, {block}" if block else unit, series.periods, bars, lines)


def _capacity(plan: Plan) -> Table:
    units = figures.demand_units(plan)
    allocated = grouped(plan.allocations, lambda row: (row.workload, row.period, row.block))

    def utilization(row: Coverage) -> float | None:
        return (row.demand - row.serverless_demand) / row.capacity if row.capacity else None

    def gpus(row: Coverage) -> str:
        parts = []
        serving = allocated[row.workload, row.period, row.block]
        for system, its in grouped(serving, lambda each: each.system).items():
            part = f"{number(round(sum(each.gpus for each in its), 1))} {system}"
            replicas = figures.replica_sizes(its)
            parts.append(f"{part} ({replicas})" if replicas else part)
        return ", ".join(parts)

    columns = [
        *map(column.text, ("Workload", "Period")),
        column.text("Hours", "block"),
        column.text("Unit", lambda row: units.get(row.workload), Medium.WORKBOOK),
        column.decimal("Mean demand", "demand"),
        column.decimal("Sent to serverless", lambda row: row.serverless_demand or None),
        column.decimal("Required with buffer", "required"),
        column.decimal("Capacity"),
        column.share("Utilization", utilization, Medium.WORKBOOK),
        column.number("Unserved demand", media=Medium.WORKBOOK),
        column.number("Missing buffer", media=Medium.WORKBOOK),
        column.decimal("Lost to rounding", lambda row: row.lost_to_rounding or None),
        column.text("GPUs that serve it (replicas x GPUs)", gpus),
    ]
    rows = sorted(plan.coverage, key=lambda row: row.workload)
    note = "Capacity against demand, in each workload's own unit."
    return Table("Workloads", rows, columns, note=note, key_columns=2, media=Medium.DATA, sheet="Capacity")


def _rounding(plan: Plan) -> Table:
    """Where each workload loses the most capacity when whole replicas are fitted."""
    units = figures.demand_units(plan)
    losses = grouped((row for row in plan.coverage if row.lost_to_rounding), lambda row: row.workload)
    worst = [max(rows, key=figures.rounded_away) for rows in losses.values()]
    columns = [
        column.text("Workload"),
        column.count("Periods", lambda row: len({each.period for each in losses[row.workload]})),
        column.text("Most in", lambda row: f"{row.period} {row.block}".strip()),
        column.number("Capacity"),
        column.number("Lost", "lost_to_rounding"),
        column.text("Unit", lambda row: units.get(row.workload)),
        column.share("Share", figures.rounded_away),
    ]
    worst.sort(key=figures.rounded_away, reverse=True)
    return Table("What rounding to whole replicas takes", worst, columns, most=14)


def _runs(plan: Plan) -> Table:
    rows = []
    by_place = grouped(plan.runs, lambda row: (row.workload, row.system, row.site or row.offer))
    for key, steps in by_place.items():
        # A run pays by the hour only on an hourly offer. Elsewhere it holds whole periods.
        hours = math.ceil(sum(step.hours for step in steps)) if steps[0].HasField("hours") else None
        gpus = max(step.gpus for step in steps)
        rows.append([*key, steps[0].period, steps[-1].period, gpus, hours, steps[-1].progress])
    columns = [*map(column.text, ("Run", "System", "Site or offer", "From", "Through"))]
    columns += [column.count("Most GPUs"), column.count("Hours rented"), column.share("Done")]
    return Table("Training runs", rows, columns)


def _serverless(plan: Plan) -> Table:
    rows = []
    for key, its in grouped(plan.serverless, lambda row: (row.workload, row.offer)).items():
        million_tokens = sum(row.output_tokens for row in its) / 1e6
        peak_share = max(row.share for row in its)
        cost = sum(row.cost for row in its)
        rows.append([*key, its[0].period, its[-1].period, peak_share, million_tokens, cost])
    columns = [*map(column.text, ("Workload", "Offer", "From", "Through"))]
    columns += [
        column.share("Peak share of traffic"),
        column.number("Million output tokens"),
        column.money("Cost"),
    ]
    return Table("Bought by the token", rows, columns)
