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
from fleetplan.v1 import Condition, Signal, Trigger, Uncertainty

_WORTH_WATCHING = 0.02  # The share by which a figure must differ, unless no other tells two branches apart.
_OF_DEMAND = (Signal.SIGNAL_DEMAND, Signal.SIGNAL_PEAK_DEMAND)
_YES_OR_NO = (Signal.SIGNAL_DELIVERY, Signal.SIGNAL_OPENING)
_BRANCH_AXIS = 0


class _Difference(NamedTuple):
    """A figure that is not the same in all branches of a node."""

    seen: Condition  # Which figure it is, and when.
    values: Floats  # [branch]
    has_shown: Bools  # [branch]
    size: float  # For demand, the GPUs between the lowest and the highest. Otherwise the same as `share`.

    @property
    def share(self) -> float:
        return 1 - float(self.values.min() / self.values.max())

    @property
    def topic(self) -> tuple[int, str]:
        """Of the differences that have one topic, the largest stands for the others."""
        signal = Signal.SIGNAL_DEMAND if self.seen.signal in _OF_DEMAND else self.seen.signal
        return signal, self.seen.subject if signal in _YES_OR_NO else self.seen.system


def triggers_of(
    tree: Sequence[TreeNode], uncertainty: Uncertainty, inputs: Sequence[Inputs]
) -> Iterator[Trigger]:
    """A trigger for each node that has parted from others. `inputs` are the scenarios'."""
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
        for branch, node in enumerate(nodes):
            trigger = Trigger(
                id=f"{name}.{branch + 1}".lstrip("."),
                follows=name,
                conditions=[_condition(each, branch) for each in watched if each.has_shown[branch]],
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
                difference = _Difference(seen, np.array(by_period[period]), shown[:, period], 0)
                size = difference.share
                if signal in _OF_DEMAND:
                    size = np.ptp(difference.values) / first.loads.best_rate[row, 0, period]
                found.append(difference._replace(size=size))
    return found


def _shown_in(readings: Readings, row: int) -> Bools:
    return np.ones(len(readings.values[row]), dtype=bool) if readings.shown is None else readings.shown[row]


def _telling_periods(by_period: list[list[float]]) -> Iterator[int]:
    """The periods, from the latest back, in which a figure parts two branches that no later one does."""
    parted: set[tuple[int, int]] = set()
    for period in reversed(range(len(by_period))):
        if not (pairs := _pairs_parted(by_period[period])) <= parted:
            parted |= pairs
            yield period


def _watched(differences: list[_Difference]) -> list[_Difference]:
    """The largest difference of each topic that matters, and any more that it takes to part all branches."""
    ranked = sorted(differences, key=lambda each: (each.seen.signal, -each.size))
    largest: dict[tuple[int, str], _Difference] = {}
    for each in ranked:
        if each.share >= _WORTH_WATCHING:
            largest.setdefault(each.topic, each)
    watched = list(largest.values())
    parted = {pair for each in watched for pair in _pairs_parted(each.values.tolist())}
    for each in ranked:
        if not (pairs := _pairs_parted(each.values.tolist())) <= parted:
            parted |= pairs
            watched.append(each)
    return watched


def _pairs_parted(values: list[float]) -> set[tuple[int, int]]:
    return {(a, b) for a, b in combinations(range(len(values)), 2) if values[a] != values[b]}


def _condition(difference: _Difference, branch: int) -> Condition:
    condition = Condition()
    condition.CopyFrom(difference.seen)
    values, own = difference.values, float(difference.values[branch])
    if math.isfinite(own):
        condition.value = own
    if (values < own).any():
        condition.above = _between(float(values[values < own].max()), own)
    if (values > own).any():
        condition.up_to = _between(own, float(values[values > own].min()))
    return condition


def _between(low: float, high: float) -> float:
    """A round number near the middle, with as few digits as keep it within a tenth of the way from there."""
    if math.isinf(high):
        return low
    middle = (low + high) / 2
    rounded = (float(f"{middle:.{digits}g}") for digits in range(1, 18))
    return next(each for each in rounded if abs(each - middle) <= (high - low) / 10)
