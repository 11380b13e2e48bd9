"""The rate of each workload on each system, how well it is known, and which systems were ruled out."""

from fleetplan.report import column
from fleetplan.report.blocks import AnyBlock, Bullets, Link, Medium, Section, Table
from fleetplan.report.facts import figures, wording
from fleetplan.v1 import Basis, Estimate, Plan

_BASES = {Basis.BASIS_USER: "Yours", Basis.BASIS_MEASURED: "Measured", Basis.BASIS_ESTIMATED: "Estimate"}
_MOST_ROWS = 30


def sections(plan: Plan) -> list[Section]:
    """Rates that carry the most of the plan come first. A page shows only those that the plan uses."""
    used, units = figures.gpu_periods(plan), figures.demand_units(plan)
    whole = sum(used.values())

    def share(row: Estimate) -> float:
        return used[row.workload, row.system] / (whole or 1)

    columns = [
        *map(column.text, ("Workload", "System")),
        column.text("Basis", lambda row: _BASES.get(row.basis), marked="Estimate"),
        column.number("Rate per GPU", "throughput_per_gpu"),
        column.text("Unit", lambda row: units.get(row.workload)),
        column.error_band("Band", lambda row: 1 + row.error_band if row.error_band else None),
        column.number("Low", lambda row: row.throughput_per_gpu / (1 + row.error_band), Medium.FILES),
        column.number("High", lambda row: row.throughput_per_gpu * (1 + row.error_band), Medium.FILES),
        column.share("Share of GPU time", lambda row: share(row) or None),
        column.text("Note", media=Medium.WORKBOOK),
    ]
    reliance = wording.reliance(plan)
    intro = (
        "A throughput is yours, a public measurement, or an estimate from the figures of the model and the "
        "hardware. Nine times in ten the truth lies between it divided by its band and it times "
        f"its band. At the low end, the same work needs more GPUs than are planned. {reliance}"
    )
    rows = sorted(plan.estimates, key=share, reverse=True)
    most = min(sum(share(row) > 0 for row in rows) or _MOST_ROWS, _MOST_ROWS)
    ruled_out = [f"{row.workload} on {row.system}: {row.description}" for row in plan.rejections]
    blocks: list[AnyBlock] = [
        Table("", rows, columns, intro=intro, most=most, key_columns=2, sheet="Rates"),
        Bullets("Systems that were ruled out", ruled_out, most=12),
    ]
    caution = Link(reliance, "the throughput", "rates") if reliance else ""
    return [Section("How sure the throughput is", blocks, anchor="rates", caution=caution)]
