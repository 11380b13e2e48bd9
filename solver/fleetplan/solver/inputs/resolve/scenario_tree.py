"""Non-anticipativity: when a buyer can tell scenarios apart, and so which must commit alike."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from fleetplan.solver.arrays import BLOCK, PERIOD, SITE, Bools, Floats, Ints
from fleetplan.solver.inputs.resolve.inputs import Inputs
from fleetplan.solver.inputs.resolve.scenarios import SERVERLESS_PRICES

_DIGITS = 12  # Figures that agree this far are the same, as 110 and 1.1 * 100 are.


class TreeNode(NamedTuple):
    """A node of the scenario tree: scenarios that share their commitments in some periods."""

    scenarios: tuple[int, ...]  # Their places among the problem's scenarios.
    periods: range


def scenario_groups(scenarios: Iterable[Inputs], commit_periods: int) -> list[TreeNode]:
    """The scenario tree, each group before those that it splits into. A lone scenario has no group.

    The first group is all scenarios, for `commit_periods`. In each later period, a group is two or more
    in which all that could be observed, up to and including that period, has been the same.
    """
    observed = [_observed(inputs) for inputs in scenarios]
    horizon = observed[0].shape[1]
    everyone = tuple(range(len(observed)))
    alike = [everyone]
    spans: dict[tuple[int, ...], range] = {}
    for period in range(horizon):
        alike = [part for members in alike for part in _split(members, observed, period) if len(part) > 1]
        if period >= commit_periods:
            for members in alike:
                spans[members] = range(spans[members].start if members in spans else period, period + 1)
    return [
        TreeNode(everyone, range(min(commit_periods, horizon))),
        *map(TreeNode, spans, spans.values()),
    ]


def _split(members: tuple[int, ...], observed: Sequence[Floats], period: int) -> list[tuple[int, ...]]:
    parts: defaultdict[tuple[str, ...], list[int]] = defaultdict(list)
    for scenario in members:
        figures = observed[scenario][:, period].tolist()
        parts[tuple(f"{figure:.{_DIGITS}g}" for figure in figures)].append(scenario)
    return [tuple(part) for part in parts.values()]


def _observed(inputs: Inputs) -> Floats:
    """[figure, period]: each figure that a scenario can change, and 0 while it cannot be observed.

    Demand shows as it comes. A price or a cap shows in the periods in which it could apply. A rate per GPU
    shows once the system could be running and the workload has work for it. A delay shows when the earliest
    delivery or opening that it could hold up fails to come.
    """
    now, workloads, offers = inputs.now, inputs.workloads, inputs.offers
    released = now >= inputs.systems.period("available_from")[:, None]
    on_offer = _on_offer(inputs)
    rentable = released[inputs.offer_system]
    delivered = _deliverable(inputs, on_offer)
    has_work = (inputs.loads.peak > 0).any(axis=BLOCK) | inputs.loads.window
    at_work = has_work[:, None] & (delivered | _at_hand(inputs, rentable))
    opened = now >= _first_opening(inputs)[:, None]
    return np.concatenate(
        [
            workloads.series("demand"),
            workloads.series("peak_demand"),
            inputs.quotes.series("unit_price") * on_offer,
            inputs.quotes.series("lease_price_per_month") * on_offer,
            inputs.sites.series("electricity_price_per_kwh") * opened,
            offers.series("price_per_gpu_hour") * rentable,
            np.where(rentable, offers.limit("max_gpus"), 0),
            *(inputs.serverless.series(price) for price in SERVERLESS_PRICES),
            (inputs.loads.throughput[..., None] * at_work).reshape(-1, inputs.horizon),
            delivered,
            opened,
        ]
    )


def _on_offer(inputs: Inputs) -> Bools:
    """[quote, period]: whether an order could be placed."""
    quotes, now = inputs.quotes, inputs.now
    lead = inputs.periods_up(quotes.whole("lead_time_months"))
    first = np.maximum(
        quotes.period("valid_from"), inputs.systems.period("available_from")[quotes.system] - lead
    )
    last = quotes.period("valid_until", inputs.horizon)
    return np.asarray(quotes.priced[:, None] & (now >= first[:, None]) & (now <= last[:, None]))


def _deliverable(inputs: Inputs, on_offer: Bools) -> Bools:
    """[system, period]: whether an order, new or signed and still awaited, could have arrived by then."""
    quotes, signed = inputs.quotes, inputs.signed_orders
    due = np.full(len(inputs.systems), np.inf)
    placed = np.where(on_offer, inputs.now, np.inf).min(axis=PERIOD)
    np.minimum.at(due, quotes.system, placed + inputs.periods_up(quotes.whole("lead_time_months")))
    promised = signed.period("delivery_period")
    awaited = (promised >= 0) & ~np.array([row.overdue for row in signed.rows], dtype=bool)
    np.minimum.at(due, signed.among(inputs.systems, "system")[awaited], promised[awaited])
    return np.asarray(inputs.now >= (due + inputs.delivery_delay)[:, None])


def _at_hand(inputs: Inputs, rentable: Bools) -> Bools:
    """[system, period]: whether it is owned or can be rented, with no delivery that a delay could hold up."""
    at_hand = np.asarray(inputs.existing_units.any(axis=SITE))
    np.logical_or.at(at_hand, inputs.offer_system, rentable)
    for order in inputs.problem.signed_orders:
        promised = inputs.calendar.index(order.delivery_period)
        if promised < 0 or order.overdue:
            at_hand[inputs.systems.index[order.system]] |= inputs.now >= promised
    return at_hand


def _first_opening(inputs: Inputs) -> Ints:
    """[site]: the first period in which it could be open."""
    builds = inputs.sites.part("build")
    started = np.array([bool(row.started) for row in builds.rows], dtype=bool)
    start = np.where(started, builds.period("started"), np.maximum(builds.period("earliest_start"), 0))
    lead, delay = (inputs.periods_up(builds.whole(name)) for name in ("lead_time_months", "delay_months"))
    return np.asarray(start + lead + delay)
