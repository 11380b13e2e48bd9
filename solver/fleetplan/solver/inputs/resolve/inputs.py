"""A filled problem as arrays. Axes come in the order workload, system, site or offer, block, period."""

from collections.abc import Iterable
from functools import cached_property

import numpy as np

from fleetplan.schema.periods import Calendar
from fleetplan.solver.arrays import WORKLOAD, Axis, Bools, Floats, Ints
from fleetplan.solver.inputs.resolve.loads import Loads
from fleetplan.solver.inputs.resolve.table import InputTable, OrderTerms, Quotes
from fleetplan.v1 import ExistingUnits, Problem, TerminalValue

HOURS_PER_MONTH = 730
NEVER = 10**9  # A period later than any other.


class Inputs:
    """The problem's tables, its arithmetic of time, and what its workloads require."""

    def __init__(self, problem: Problem) -> None:
        self.problem = problem
        self.calendar = Calendar.of(problem.horizon)
        self.horizon = self.calendar.periods
        self.months = self.calendar.months
        self.hours = HOURS_PER_MONTH * self.months
        self.periods = self.period_axis(self.horizon)
        self.now = np.arange(self.horizon)  # [period]: its own number.
        self.systems = InputTable("system", problem.systems, self.calendar)
        self.sites = InputTable("site", problem.sites, self.calendar)
        self.offers = InputTable("offer", problem.cloud_offers, self.calendar)
        self.serverless = InputTable("offer", problem.serverless_offers, self.calendar)
        self.workloads = InputTable("workload", problem.workloads, self.calendar)
        self.quotes = Quotes(problem, self.systems, self.calendar)
        self.order_terms = OrderTerms(self.quotes, self.calendar)
        self.signed_orders = InputTable("signed", problem.signed_orders, self.calendar)
        self.signed_rentals = InputTable("signed", problem.signed_rentals, self.calendar)
        self.equipment = InputTable("equipment", problem.equipment, self.calendar)
        self.campuses = InputTable("campus", problem.campuses, self.calendar)
        self.power_options = InputTable("power_option", problem.power_options, self.calendar)
        self.loads = Loads(self.workloads, self.systems, problem.horizon, self.hours)

    def period_axis(self, length: int) -> Axis:
        """Periods from the horizon's start. Payments and credits may need more than the horizon has."""
        return Axis("period", [self.calendar.label(period) for period in range(length)])

    def periods_up(self, months: Ints) -> Ints:
        return (months + self.months - 1) // self.months

    def periods_down(self, months: Ints) -> Ints:
        return months // self.months

    def discount(self, period: Ints) -> Floats:
        """d(t): what one unit of money paid in a period counts for today."""
        return np.power(1 + self.problem.finance.discount_rate, -period * self.months / 12)

    def share_left(self, life: Ints, remaining: Ints) -> Floats:
        """The share of a life's discounted service that its last `remaining` periods give, as of now."""
        service = np.concatenate([[0.0], np.cumsum(self.discount(np.arange(life.max(initial=1))))])
        return np.asarray(service[np.clip(remaining, 0, life)] / service[life])

    @property
    def values_what_is_left(self) -> bool:
        return self.problem.finance.terminal_value == TerminalValue.TERMINAL_VALUE_REMAINING_LIFE

    @cached_property
    def gpus_per_unit(self) -> Ints:
        return self.systems.whole("gpus_per_unit")

    @cached_property
    def usable_gpus_per_unit(self) -> Floats:
        """[system]: a unit's GPUs, less the spares."""
        return np.asarray(self.gpus_per_unit * (1 - self.problem.policy.spare_fraction), dtype=float)

    @cached_property
    def serves(self) -> Bools:
        """[system]: whether any workload can run on it."""
        return np.asarray(self.loads.throughput.any(axis=WORKLOAD))

    @cached_property
    def for_sale(self) -> Bools:
        """[system]: whether it can be bought or leased."""
        return np.isin(np.arange(len(self.systems)), self.quotes.system[self.quotes.priced])

    @cached_property
    def offer_system(self) -> Ints:
        """[offer]: the system that it rents."""
        return self.offers.among(self.systems, "system")

    @cached_property
    def delivery_delay(self) -> Ints:
        """[system]: by how many periods its deliveries are late."""
        return self.periods_up(self.systems.whole("delivery_delay_months"))

    def service_life(self, table: InputTable) -> Ints:
        """[row]: its life in whole periods."""
        return np.maximum(self.periods_down(table.whole("service_life_months")), 1)

    def depreciation_months(self, table: InputTable) -> Floats:
        """[row]: the months that it states, or else its service life."""
        given = table.number("depreciation_months")
        return np.where(given > 0, given, np.maximum(table.number("service_life_months"), 1))

    @cached_property
    def existing_units(self) -> Floats:
        """[system, site, period]: the existing fleet, if none of it retires."""
        return self.units_of(self.problem.existing_fleet)

    def units_of(self, rows: Iterable[ExistingUnits]) -> Floats:
        """[system, site, period]: the units in these rows of the existing fleet."""
        units = np.zeros((len(self.systems), len(self.sites), self.horizon))
        for row in rows:
            window = list(self.calendar.window(row.first_period, row.last_period))
            units[self.systems.index[row.system], self.sites.index[row.site], window] += row.units
        return units
