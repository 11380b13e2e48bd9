"""A plan's figures as series for charts. A system looks the same in every chart."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from fleetplan.report.charts import BarChart, ChartSeries, Look
from fleetplan.v1 import Plan

# Okabe and Ito's colours, which colour-blind readers can tell apart, less their yellow and black.
_LOOKS = (
    Look("#0072b2"),
    Look("#e69f00", "///"),
    Look("#009e73", "..."),
    Look("#cc79a7", "\\\\\\"),
    Look("#56b4e9", "xxx"),
    Look("#d55e00", "---"),
    Look("#6a4c93", "|||"),
)
_OTHERS_LOOK = Look("#7a7a7a", "+++")


class GpuGroup(NamedTuple):
    """One system's GPUs, owned or rented."""

    rented: bool
    system: str

    @property
    def label(self) -> str:
        return f"{self.system}, rented" if self.rented else self.system


class PlanSeries:
    """Makes series over a plan's periods. If there are more systems than looks, the least used share one."""

    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        self.periods = [row.period for row in plan.periods]
        self.gpu_unit = "GPUs, as a mean over the day" if len(plan.horizon.block_start_hours) > 1 else "GPUs"
        gpus: Counter[str] = Counter()
        for table in (plan.placements or plan.orders, plan.rentals):
            for row in table:
                gpus[row.system] += row.gpus
        most_used = sorted(system for system, _ in gpus.most_common(len(_LOOKS)))
        self._looks = dict(zip(most_used, _LOOKS, strict=False))

    def group(self, system: str, *, rented: bool = False) -> GpuGroup:
        return GpuGroup(rented, system if system in self._looks else "other systems")

    def look(self, group: GpuGroup) -> Look:
        """The look of a group's system, which is pale if it is rented."""
        return self._looks.get(group.system, _OTHERS_LOOK)._replace(pale=group.rented)

    def of_field(self, label: str, look: Look, field: str) -> ChartSeries:
        """A field of the plan's `periods`."""
        return ChartSeries(label, look, [getattr(row, field) for row in self._plan.periods])

    def by_period(self, label: str, look: Look, values: Mapping[str, float | None]) -> ChartSeries:
        return ChartSeries(label, look, [values.get(period) for period in self.periods])

    def stacked(self, amounts: Iterable[tuple[GpuGroup, str, float]]) -> list[ChartSeries]:
        """Amounts added up by group and period, with what is owned below what is rented."""
        totals: dict[GpuGroup, dict[str, float]] = defaultdict(lambda: dict.fromkeys(self.periods, 0.0))
        for group, period, amount in amounts:
            totals[group][period] += amount
        return [self.by_period(group.label, self.look(group), totals[group]) for group in sorted(totals)]

    def chart_if_any(self, title: str, unit: str, bars: Iterable[ChartSeries]) -> list[BarChart]:
        """A chart of the series that are not all 0, or no chart if they all are."""
        shown = [series for series in bars if any(series.values)]
        return [BarChart(title, unit, self.periods, shown)] if shown else []


def left_out(rows: int, noun: str, most: int, which: str) -> str:
    """A sentence on which rows have a chart, if not all do."""
    return f"Of {rows:,} {noun}, the charts show the {most} {which}." if rows > most else ""
