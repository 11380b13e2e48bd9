"""What a buyer can see of a scenario, and from when."""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from fleetplan.solver.arrays import BLOCK, PERIOD, SITE, Bools, Floats, Ints
from fleetplan.solver.inputs.resolve.inputs import Inputs
from fleetplan.v1 import Signal

_TOKEN_PRICES = {
    Signal.SIGNAL_INPUT_TOKEN_PRICE: "price_per_million_input_tokens",
    Signal.SIGNAL_OUTPUT_TOKEN_PRICE: "price_per_million_output_tokens",
    Signal.SIGNAL_CACHED_TOKEN_PRICE: "price_per_million_cached_tokens",
}


class Readings(NamedTuple):
    """One kind of figure that a scenario can change."""

    signal: Signal.ValueType
    subjects: Sequence[tuple[str, str]]  # Each row's id, and for a rate its system's.
    values: Floats  # [row, period], and 0 while it cannot be seen.
    shown: Bools | None = None  # [row, period]: whether it can be seen, for a figure that a delay can hide.


class Signals:
    """The figures of one scenario, as far as they show in each period.

    Demand shows as it comes. A price or a cap shows in the periods in which it could apply. A rate per GPU
    shows once the system could be running and the workload has work for it. A delay shows when the earliest
    delivery or opening that it could hold up fails to come.
    """

    def __init__(self, inputs: Inputs) -> None:
        self._inputs = inputs

    @cached_property
    def readings(self) -> list[Readings]:
        inputs = self._inputs
        workloads, quotes, offers = inputs.workloads, inputs.quotes, inputs.offers
        quoted = [(row.id or row.system, "") for row in quotes.rows]
        of_workloads, of_systems, of_sites, of_offers, of_serverless = (
            [(name, "") for name in table.axis.labels]
            for table in (workloads, inputs.systems, inputs.sites, offers, inputs.serverless)
        )
        pairs = [(workload, system) for workload, _ in of_workloads for system, _ in of_systems]
        rates = [
            row.throughput_per_gpu.get(system, 0.0) for row in workloads.rows for system, _ in of_systems
        ]
        at_work = self.at_work.reshape(-1, inputs.horizon)
        electricity = inputs.sites.series("electricity_price_per_kwh")
        return [
            Readings(Signal.SIGNAL_DEMAND, of_workloads, workloads.series("demand")),
            Readings(Signal.SIGNAL_PEAK_DEMAND, of_workloads, workloads.series("peak_demand")),
            Readings(Signal.SIGNAL_DELIVERY, of_systems, self.delivered.astype(float)),
            Readings(Signal.SIGNAL_OPENING, of_sites, self.opened.astype(float)),
            Readings(Signal.SIGNAL_RATE, pairs, np.c_[rates] * at_work, at_work),
            Readings(Signal.SIGNAL_UNIT_PRICE, quoted, quotes.series("unit_price") * self._on_offer),
            Readings(
                Signal.SIGNAL_LEASE_PRICE, quoted, quotes.series("lease_price_per_month") * self._on_offer
            ),
            Readings(Signal.SIGNAL_ELECTRICITY_PRICE, of_sites, electricity * self.opened, self.opened),
            Readings(
                Signal.SIGNAL_CLOUD_PRICE, of_offers, offers.series("price_per_gpu_hour") * self._rentable
            ),
            Readings(
                Signal.SIGNAL_CLOUD_SUPPLY, of_offers, np.where(self._rentable, offers.limit("max_gpus"), 0)
            ),
            *(
                Readings(signal, of_serverless, inputs.serverless.series(field))
                for signal, field in _TOKEN_PRICES.items()
            ),
        ]

    @cached_property
    def at_work(self) -> Bools:
        """[workload, system, period]: whether the workload could be running on the system."""
        loads = self._inputs.loads
        has_work = (loads.peak > 0).any(axis=BLOCK) | loads.window
        return np.asarray(has_work[:, None] & (self.delivered | self._at_hand))

    @cached_property
    def delivered(self) -> Bools:
        """[system, period]: whether an order, new or signed and still awaited, could have arrived by then."""
        inputs = self._inputs
        quotes, signed = inputs.quotes, inputs.signed_orders
        due = np.full(len(inputs.systems), np.inf)
        placed = np.where(self._on_offer, inputs.now, np.inf).min(axis=PERIOD)
        np.minimum.at(due, quotes.system, placed + inputs.periods_up(quotes.whole("lead_time_months")))
        promised = signed.period("delivery_period")
        awaited = (promised >= 0) & ~np.array([row.overdue for row in signed.rows], dtype=bool)
        np.minimum.at(due, signed.among(inputs.systems, "system")[awaited], promised[awaited])
        return np.asarray(inputs.now >= (due + inputs.delivery_delay)[:, None])

    @cached_property
    def opened(self) -> Bools:
        """[site, period]: whether it could be open."""
        inputs = self._inputs
        builds = inputs.sites.part("build")
        started = np.array([bool(row.started) for row in builds.rows], dtype=bool)
        start = np.where(started, builds.period("started"), np.maximum(builds.period("earliest_start"), 0))
        lead, delay = (inputs.periods_up(builds.whole(name)) for name in ("lead_time_months", "delay_months"))
        return np.asarray(inputs.now >= (start + lead + delay)[:, None])

    @cached_property
    def _rentable(self) -> Bools:
        """[offer, period]: whether its system has been released."""
        inputs = self._inputs
        return np.asarray(inputs.now >= inputs.systems.period("available_from")[inputs.offer_system, None])

    @cached_property
    def _on_offer(self) -> Bools:
        """[quote, period]: whether an order could be placed."""
        inputs = self._inputs
        quotes, now = inputs.quotes, inputs.now
        lead = inputs.periods_up(quotes.whole("lead_time_months"))
        first = np.maximum(
            quotes.period("valid_from"), inputs.systems.period("available_from")[quotes.system] - lead
        )
        last = quotes.period("valid_until", inputs.horizon)
        return np.asarray(quotes.priced[:, None] & (now >= first[:, None]) & (now <= last[:, None]))

    @property
    def _at_hand(self) -> Bools:
        """[system, period]: whether it is owned or can be rented, with no delivery that could be held up."""
        inputs = self._inputs
        at_hand = np.asarray(inputs.existing_units.any(axis=SITE))
        np.logical_or.at(at_hand, inputs.offer_system, self._rentable)
        for order in inputs.problem.signed_orders:
            promised = inputs.calendar.index(order.delivery_period)
            if promised < 0 or order.overdue:
                at_hand[inputs.systems.index[order.system]] |= inputs.now >= promised
        return at_hand


def first_period(shows: Bools) -> Ints:
    """The first period in which each row shows, or the horizon's length if it never does."""
    return np.asarray(np.where(shows.any(axis=PERIOD), shows.argmax(axis=PERIOD), shows.shape[PERIOD]))
