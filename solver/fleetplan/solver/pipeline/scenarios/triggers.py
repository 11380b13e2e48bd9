"""Says, for each branch of a scenario tree, what a buyer will see if it comes."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np

from fleetplan.solver.arrays import Bools, Floats
from fleetplan.solver.inputs.resolve.inputs import Inputs
from fleetplan.solver.inputs.resolve.scenario_tree import TreeNode, as_seen, periods_seen
from fleetplan.solver.inputs.resolve.signals import Readings, Signals
from fleetplan.solver.pipeline.scenarios.thresholds import YES_OR_NO, Figure, conditions_of
from fleetplan.v1 import Condition, Signal, Trigger, Uncertainty

_WORTH_WATCHING = 0.02  # The share by which a figure must differ, unless no other tells two branches apart.
_OF_DEMAND = (Signal.SIGNAL_DEMAND, Signal.SIGNAL_PEAK_DEMAND)
_BRANCH_AXIS = 0


class _Difference(NamedTuple):
    """A figure, and how far it differs among the branches."""

    figure: Figure
    size: float  # For demand, the GPUs between the lowest and the highest. Otherwise their share.


def triggers_of(
    tree: Sequence[TreeNode], uncertainty: Uncertainty, inputs: Sequence[Inputs], spent: Floats
) -> Iterator[Trigger]:
    """A trigger for each node that has parted from others. `inputs` and `spent` are by scenario."""
    children: defaultdict[tuple[int, ...], list[TreeNode]] = defaultdict(list)
    latest = dict.fromkeys(tree[0].scenarios, tree[0].scenarios)
    for node in tree[1:]:
        if (parent := latest[node.scenarios[0]]) != node.scenarios:
            children[parent].append(node)
            latest.update(dict.fromkeys(node.scenarios, node.scenarios))
    scenarios = uncertainty.scenarios
    total = math.fsum(scenario.probability for scenario in scenarios)

    def under(parent: tuple[int, ...], name: str) -> Iterator[Trigger]:
        if not (nodes := children[parent]):
            return
        seen = periods_seen(uncertainty, inputs[0].calendar, nodes[0].periods[0])
        watched = _watched(_differences([inputs[node.scenarios[0]] for node in nodes], seen))
        conditions = conditions_of(watched, np.array([spent[list(node.scenarios)].mean() for node in nodes]))
        for branch, node in enumerate(nodes):
            trigger = Trigger(
                id=f"{name}.{branch + 1}".lstrip("."),
                follows=name,
                conditions=conditions[branch],
                first_period=inputs[0].calendar.label(node.periods[0]),
                last_period=inputs[0].calendar.label(node.periods[-1]),
                scenarios=[scenarios[index].id for index in node.scenarios],
                probability=math.fsum(scenarios[index].probability for index in node.scenarios) / total,
            )
            yield trigger
            yield from under(node.scenarios, trigger.id)

    return under(tree[0].scenarios, "")


def _differences(branches: Sequence[Inputs], periods: int) -> list[_Difference]:
    """Each figure that differs in the first periods, in the latest of them that tell the branches apart."""
    first = branches[0]
    found = []
    for readings in zip(*(Signals(inputs).readings for inputs in branches), strict=True):
        signal, subjects = readings[0].signal, readings[0].subjects
        figures = np.array([each.values[:, :periods] for each in readings])  # [branch, row, period]
        for row in np.flatnonzero((figures != figures[0]).any(axis=_BRANCH_AXIS).any(axis=-1)).tolist():
            shown = np.array([_shown_in(each, row)[:periods] for each in readings])  # [branch, period]
            # Where a figure has not shown, the delay or the demand that hides it is the news.
            values = np.where(shown, figures[:, row], figures[:, row].max(axis=_BRANCH_AXIS))
            by_period = [list(map(as_seen, each)) for each in values.T.tolist()]
            for period in _telling_periods(by_period):
                subject, system = subjects[row]
                seen = Condition(signal=signal, subject=subject, system=system)
                seen.period = first.calendar.label(period)
                figure = Figure(seen, np.array(by_period[period]), shown[:, period])
                size = _share(figure)
                if signal in _OF_DEMAND:
                    size = np.ptp(figure.values) / first.loads.best_rate[row, 0, period]
                found.append(_Difference(figure, size))
    return found


def _share(figure: Figure) -> float:
    """The share by which its lowest value lies under its highest."""
    return 1 - float(figure.values.min() / figure.values.max())


def _topic(seen: Condition) -> tuple[int, str]:
    """Of the figures that have one topic, the one that differs most stands for the others."""
    signal = Signal.SIGNAL_DEMAND if seen.signal in _OF_DEMAND else seen.signal
    return signal, seen.subject if signal in YES_OR_NO else seen.system


def _shown_in(readings: Readings, row: int) -> Bools:
    return np.ones(len(readings.values[row]), dtype=bool) if readings.shown is None else readings.shown[row]


def _telling_periods(by_period: list[list[float]]) -> Iterator[int]:
    """The periods, from the latest back, in which a figure parts two branches that no later one does."""
    parted: set[tuple[int, int]] = set()
    for period in reversed(range(len(by_period))):
        if not (pairs := _pairs_parted(by_period[period])) <= parted:
            parted |= pairs
            yield period


def _watched(differences: list[_Difference]) -> list[Figure]:
    """The largest difference of each topic that matters, and any more that it takes to part all branches."""
    ranked = [
        figure for figure, _ in sorted(differences, key=lambda each: (each.figure.seen.signal, -each.size))
    ]
    largest: dict[tuple[int, str], Figure] = {}
    for each in ranked:
        if _share(each) >= _WORTH_WATCHING:
            largest.setdefault(_topic(each.seen), each)
    watched = list(largest.values())
    parted = {pair for each in watched for pair in _pairs_parted(each.values.tolist())}
    for each in ranked:
        if not (pairs := _pairs_parted(each.values.tolist())) <= parted:
            parted |= pairs
            watched.append(each)
    return watched


def _pairs_parted(values: list[float]) -> set[tuple[int, int]]:
    return {(a, b) for a, b in combinations(range(len(values)), 2) if values[a] != values[b]}
