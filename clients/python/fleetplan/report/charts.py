"""What each chart shows. The report draws these as SVG, and the workbook as native charts."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import accumulate
from typing import NamedTuple

from fleetplan.report import looks
from fleetplan.report.facts import figures
from fleetplan.report.facts.figures import Supply, grouped
from fleetplan.report.looks import Look, Palette
from fleetplan.schema.periods import Calendar
from fleetplan.schema.words import money, percent
from fleetplan.v1 import BudgetKind, BudgetUsage, Coverage, Plan

MOST_WORKLOADS, MOST_HALLS, MOST_CAMPUSES, MOST_BUDGETS = 6, 8, 4, 6


class Series(NamedTuple):
    label: str
    look: Look
    values: Sequence[float | None]


@dataclass(frozen=True)
class Chart:
    """Stacked bars over periods, with lines across them."""

    title: str
    unit: str
    periods: Sequence[str]
    bars: list[Series]
    lines: list[Series] = field(default_factory=list)


class Charts:
    """Each method gives the charts of one subject: none, if the plan has nothing to show of it."""

    def __init__(self, plan: Plan) -> None:
        self._plan, self._palette = plan, Palette(plan)
        self._labels = [row.period for row in plan.periods]
        self._gpus = "GPUs, as a mean over the day" if len(plan.horizon.block_start_hours) > 1 else "GPUs"

    def fleet_mix(self) -> list[Chart]:
        plan, calendar = self._plan, Calendar.of(self._plan.horizon)
        shares = figures.day_shares(plan)
        owned = [(Supply(False, row.system), row.period, row.gpus) for row in plan.placements]
        rented = [
            (Supply(True, row.system), calendar.label(period), row.gpus * shares[row.block])
            for row in plan.rentals
            for period in calendar.window(row.start_period, row.last_period)
        ]
        bars = [] if owned else [self._series("Owned", looks.DARK, "owned_gpus")]  # As in a basic view.
        # What is rented beyond the plan's own rentals was signed before. The plan does not name its systems.
        signed = {row.period: row.rented_gpus for row in plan.periods}
        for row in plan.rentals:
            for period in () if row.block else calendar.window(row.start_period, row.last_period):
                signed[calendar.label(period)] -= row.gpus
        bars += [
            *self._stack(owned + rented),
            Series("Rentals already signed", looks.DOTTED, [*signed.values()]),
        ]
        return self._whole("GPUs in service, by system", self._gpus, bars)

    def fleet_use(self) -> list[Chart]:
        uses = {"busy": looks.DARK, "buffer": looks.MID, "spare": looks.DOTTED, "surplus": looks.LIGHT}
        bars = [self._series(use.capitalize(), look, f"{use}_gpus") for use, look in uses.items()]
        bars.append(self._series("Waiting for a hall", looks.CROSSED, "waiting_gpus"))
        return self._whole("All GPUs, by use", self._gpus, bars)

    def cash(self) -> list[Chart]:
        bars = [self._series("Capex", looks.DARK, "capex"), self._series("Running costs", looks.MID, "opex")]
        return self._whole("Cash paid in each period", self._plan.currency_code, bars)

    def workloads(self) -> list[Chart]:
        return [self._workload(rows) for rows in figures.busiest_coverage(self._plan)[:MOST_WORKLOADS]]

    def halls(self) -> list[Chart]:
        if not self._plan.site_usage:
            return self._whole("IT power in all halls", "kW", [self._series("In use", looks.DARK, "it_kw")])
        placed = grouped(self._plan.placements, lambda row: row.site)
        return [
            Chart(
                f"{hall.site}: up to {percent(hall.fullest)} full" if hall.fullest else f"{hall.site}: empty",
                f"kW of {hall.noun}",
                self._labels,
                self._stack(
                    (Supply(False, row.system), row.period, getattr(row, hall.measure))
                    for row in placed[hall.site]
                ),
                [
                    Series(
                        "Limit",
                        looks.LIMIT,
                        self._spread({r.period: figures.limit_of(r, hall.measure) for r in hall.rows}),
                    )
                ],
            )
            for hall in figures.halls(self._plan)[:MOST_HALLS]
        ]

    def campuses(self) -> list[Chart]:
        """Those that come nearest to their limit."""
        campuses = grouped(self._plan.campus_usage, lambda row: row.campus)
        fullest = {
            name: max(row.allocated_kw / (row.capacity_kw or 1) for row in rows)
            for name, rows in campuses.items()
        }
        return [
            Chart(
                f"{name}: up to {percent(fullest[name])} of its power",
                "kW at the campus",
                self._labels,
                [
                    Series(
                        "Allocated",
                        looks.DARK,
                        self._spread({r.period: r.allocated_kw for r in campuses[name]}),
                    )
                ],
                [
                    Series(
                        "Limit", looks.LIMIT, self._spread({r.period: r.capacity_kw for r in campuses[name]})
                    )
                ],
            )
            for name in sorted(campuses, key=lambda name: -fullest[name])[:MOST_CAMPUSES]
        ]

    def carbon(self) -> list[Chart]:
        return self._whole(
            "Emissions", "Tonnes of CO2e", [self._series("Emitted", looks.MID, "carbon_tonnes")]
        )

    def budgets(self) -> list[Chart]:
        """Those with the least share left, in the problem's order."""
        budgets = list(enumerate(self._plan.budgets))
        tightest = sorted(budgets, key=lambda pair: pair[1].free / (pair[1].amount or 1))[:MOST_BUDGETS]
        return [self._budget(budget) for _, budget in sorted(tightest, key=lambda pair: pair[0])]

    def left_out(self) -> dict[str, str]:
        """By subject, a sentence on which of its rows have no chart."""
        plan = self._plan
        subjects = {
            "workloads": (
                len({row.workload for row in plan.coverage}),
                MOST_WORKLOADS,
                "that fall short or are largest",
            ),
            "halls": (len({row.site for row in plan.site_usage}), MOST_HALLS, "fullest"),
            "campuses": (len({row.campus for row in plan.campus_usage}), MOST_CAMPUSES, "fullest"),
            "budgets": (len(plan.budgets), MOST_BUDGETS, "tightest"),
        }
        return {
            noun: f"Of {rows:,} {noun}, the charts show the {most} {which}." if rows > most else ""
            for noun, (rows, most, which) in subjects.items()
        }

    def _budget(self, budget: BudgetUsage) -> Chart:
        plan, calendar = self._plan, Calendar.of(self._plan.horizon)
        window = calendar.window(budget.first_period, budget.last_period)
        rows = [plan.periods[period] for period in window]
        capex = list(accumulate(figures.capex_held_against(plan, budget)))
        bars = [] if budget.kind == BudgetKind.BUDGET_KIND_OPEX else [Series("Capex", looks.DARK, capex)]
        if budget.kind == BudgetKind.BUDGET_KIND_SIGNED:
            signed = accumulate(row.signed_value for row in rows)
            rest = [max(round(whole - part, 2), 0) for whole, part in zip(signed, capex, strict=True)]
            bars.append(Series("Leases and rents signed", looks.LIGHT, rest))
        elif budget.kind != BudgetKind.BUDGET_KIND_CAPEX:
            bars.append(Series("Running costs", looks.MID, list(accumulate(row.opex for row in rows))))
        if budget.reserve:
            bars.append(Series("Reserve", looks.DOTTED, [paid * plan.policy.contingency for paid in capex]))
        return Chart(
            f"{figures.budget_kind(budget).capitalize()} budget, {calendar.span(window)}",
            f"{plan.currency_code} so far; {money(budget.free, plan.currency_code)} is left",
            [row.period for row in rows],
            bars,
            [Series("Budget", looks.LIMIT, [budget.amount] * len(rows))],
        )

    def _workload(self, rows: list[Coverage]) -> Chart:
        workload, block = rows[0].workload, rows[0].block
        unit = next(
            (row.unit for row in self._plan.demand_units if row.workload == workload),
            "Demand, in its own unit",
        )
        bars = self._stack(
            (Supply(bool(row.offer), row.system), row.period, row.capacity)
            for row in self._plan.allocations
            if (row.workload, row.block) == (workload, block)
        )
        if any(row.serverless_demand for row in rows):
            bars.append(
                Series(
                    "Serverless", looks.DOTTED, self._spread({r.period: r.serverless_demand for r in rows})
                )
            )
        needed = self._spread({row.period: row.required + row.serverless_demand for row in rows})
        lines = [
            Series("Mean demand", looks.LINE, self._spread({row.period: row.demand for row in rows})),
            Series("Demand with its buffer", looks.DASHED, needed),
        ]
        short = ": falls short" if any(row.unserved_demand for row in rows) else ""
        thin = ": buffer is thin" if any(row.missing_buffer for row in rows) else ""
        return Chart(
            workload + (short or thin), f"{unit}, {block}" if block else unit, self._labels, bars, lines
        )

    def _whole(self, title: str, unit: str, bars: list[Series]) -> list[Chart]:
        shown = [series for series in bars if any(series.values)]
        return [Chart(title, unit, self._labels, shown)] if shown else []

    def _series(self, label: str, look: Look, column: str) -> Series:
        return Series(label, look, [getattr(row, column) for row in self._plan.periods])

    def _spread(self, by_period: dict[str, float | None]) -> list[float | None]:
        return [by_period.get(label) for label in self._labels]

    def _stack(self, amounts: Iterable[tuple[Supply, str, float]]) -> list[Series]:
        """Amounts added up by system and period, with what is owned below what is rented."""
        totals: defaultdict[Supply, defaultdict[str, float]] = defaultdict(lambda: defaultdict(float))
        for supply, period, amount in amounts:
            totals[self._palette.shown_as(supply)][period] += amount
        return [
            Series(
                supply.label, self._palette.look(supply), [totals[supply][label] for label in self._labels]
            )
            for supply in sorted(totals)
        ]
