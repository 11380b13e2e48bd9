"""The audit's own reading of a problem, and its ways to compare."""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

from fleetplan.schema.periods import Calendar, blocks_of
from fleetplan.schema.words import count, money, number
from fleetplan.v1 import Allocation, Plan, Problem, RunStep, Site, System, TerminalValue, Workload

Units: TypeAlias = dict[str, list[float]]  # By system, then by period.

HALF_A_CENT = 0.00501
GPU_TOLERANCE = 1e-5  # Allocations are fractional, and come from a linear program.
NEVER = 10**9  # A period later than any other.


@dataclass(frozen=True)
class Violation:
    """One way in which a plan fails. `rule` is the problem's field, or the plan's table, that it concerns."""

    rule: str
    description: str


class NotOffered(Violation):
    """A decision that nobody could take, whatever else the plan holds."""


class Misstatement(Violation):
    """A figure or a row that does not follow from the plan's decisions."""


def at(series: Sequence[float], period: int, unset: float = 0.0) -> float:
    """A series' value in a period. A series of one value holds throughout."""
    return series[period if len(series) > 1 else 0] if series else unset


def exceeds(used: float, limit: float) -> bool:
    """Whether a limit is exceeded by more than floating point can explain."""
    return not used <= limit + 1e-9 * max(limit, 1)


def compare(
    table: str, where: object, row: Any, tolerance: float = 1e-6, **expected: Any
) -> Iterator[Violation]:
    """A violation for each field of a row that differs from what is expected. None stands for unset."""
    for name, value in expected.items():
        stated = getattr(row, name)
        if value is None:
            agrees = not row.HasField(name)
        elif isinstance(value, str):
            agrees = stated == value
        else:
            agrees = math.isclose(stated, value, rel_tol=1e-9, abs_tol=tolerance)
        if not agrees:
            description = f"{table} gives {name} as {stated} for {where}, and it should be {value}."
            yield Misstatement(table, description)


def compare_table(
    table: str, stated: Sequence[tuple[Any, Any]], expected: Mapping[Any, Mapping[str, Any]]
) -> Iterator[Violation]:
    """The violations of a table that must have exactly one row, with these figures, for each key."""
    if sorted(key for key, _ in stated) != sorted(expected):
        yield Misstatement(table, f"{table} lacks a row, or has one too many.")
        return
    for key, row in stated:
        yield from compare(table, key, row, **expected[key])


def _menu_of(workload: Workload) -> dict[tuple[str, int], float]:
    """A workload's replica sizes: by system and size, a GPU's throughput as a share of the best."""
    return {
        (row.system, row.gpus): row.relative_throughput
        for row in workload.replica_sizes
        if workload.throughput_per_gpu.get(row.system)
    }


class Facts:
    """A problem's rows by id, and the arithmetic of its periods."""

    def __init__(self, problem: Problem) -> None:
        self.problem = problem
        self.calendar = Calendar.of(problem.horizon)
        self.periods = range(problem.horizon.periods)
        self.labels = self.calendar.labels
        self.period_of = {label: period for period, label in enumerate(self.labels)}
        self.months = self.calendar.months
        self.hours = 730 * self.months
        self.systems = {system.id: system for system in problem.systems}
        self.sites = {site.id: site for site in problem.sites}
        self.offers = {offer.id: offer for offer in problem.cloud_offers}
        self.serverless = {offer.id: offer for offer in problem.serverless_offers}
        self.workloads = {workload.id: workload for workload in problem.workloads}
        self.runs = {name: row for name, row in self.workloads.items() if row.HasField("training")}
        self.menus = {workload.id: _menu_of(workload) for workload in problem.workloads}
        self.has_menus = any(self.menus.values())
        self.blocks = {block.label: block for block in blocks_of(problem.horizon)}
        self.quotes = {quote.id: quote for quote in problem.quotes}
        self.signed_orders = {order.id: order for order in problem.signed_orders}
        self.existing = {row.id: row for row in problem.existing_fleet if row.id}
        self.equipment = {row.id: row for row in problem.equipment}
        self.options = {option.id: option for option in problem.power_options}
        self.values_what_is_left = problem.finance.terminal_value != TerminalValue.TERMINAL_VALUE_NONE

    def sized(self, plan: Plan) -> Sequence[Allocation]:
        """The allocations that the fleet is sized by."""
        return plan.sized_allocations if self.has_menus else plan.allocations

    def within(self, first: int, end: int) -> range:
        """The horizon's periods from `first` up to, and without, `end`."""
        return range(max(first, 0), min(end, len(self.periods)))

    def window_of(self, row: Any) -> range:
        """The horizon's periods from a row's `first_period` to its `last_period`."""
        return self.calendar.window(row.first_period, row.last_period)

    def period_after(self, last_period: str) -> int:
        """The period after a last one, or NEVER if there is no last."""
        return self.calendar.index(last_period) + 1 if last_period else NEVER

    def span(self, periods: list[int]) -> str:
        return self.calendar.span(periods)

    def money(self, amount: float) -> str:
        return money(amount, self.problem.currency_code, exact=True)

    def overrun(self, used: Sequence[float], unit: str, limits: Sequence[float], field: str) -> str:
        """The end of a sentence that says how much exceeds a limit, and when. Empty if nothing does."""
        over = [t for t in self.periods if exceeds(used[t], at(limits, t))] if limits else []
        if not over:
            return ""
        first = over[0]
        amount = f"{number(used[first])} kW" if unit == "kW" else count(used[first], unit)
        later = f" It is passed in {self.span(over[1:])} too." if over[1:] else ""
        return f"{amount} in {self.labels[first]}, and its {field} is {number(at(limits, first))}.{later}"

    def duration(self, months: int) -> int:
        """A lead time or a term, rounded up to whole periods."""
        return math.ceil(months / self.months)

    def life(self, months: int) -> int:
        """A service life, rounded down to whole periods."""
        return math.floor(months / self.months)

    def years(self, periods: int) -> float:
        return periods * self.months / 12

    def discount(self, period: int) -> float:
        return 1 / math.pow(1 + self.problem.finance.discount_rate, self.years(period))

    def hours_held(self, step: RunStep) -> float:
        return step.hours if step.HasField("hours") else self.hours

    def hours_of(self, block: str) -> float:
        """A block's hours in one period. No block stands for all hours."""
        return self.hours * self.blocks[block].share if block else self.hours

    def rate(self, workload: Workload, system: str, period: int, offer: str = "") -> float:
        """One GPU's throughput for a workload."""
        gain = math.pow(1 + workload.software_gain_per_year, self.years(period))
        gain += gain * workload.software_gain_so_far
        if offer:
            gain -= gain * self.offers[offer].throughput_loss_fraction
        return workload.throughput_per_gpu.get(system, 0.0) * gain / (1 + workload.compliance_overhead)

    def region(self, row: Allocation | RunStep) -> str:
        return self.sites[row.site].region if row.site else self.offers[row.offer].region

    def pue(self, system: System, site: Site) -> float:
        return site.air_pue + system.liquid_heat_fraction * (site.liquid_pue - site.air_pue)

    def tally(self) -> defaultdict[Any, list[float]]:
        """An empty table of amounts, by any key and then by period."""
        return defaultdict(lambda: [0] * len(self.periods))

    def no_units(self) -> defaultdict[str, Units]:
        """An empty table of units by site."""
        return defaultdict(self.tally)
