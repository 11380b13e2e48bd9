"""Non-anticipativity: which scenarios a buyer cannot yet tell apart, and so must commit alike in."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from fleetplan.schema.periods import Calendar
from fleetplan.solver.arrays import Floats
from fleetplan.solver.inputs.resolve.inputs import Inputs
from fleetplan.solver.inputs.resolve.signals import Signals
from fleetplan.v1 import Uncertainty

_DIGITS = 12  # Figures that agree this far are the same, as 110 and 1.1 * 100 are.


class TreeNode(NamedTuple):
    """A node of the scenario tree: scenarios that share their commitments in some periods."""

    scenarios: tuple[int, ...]  # Their places among the problem's scenarios.
    periods: range


def scenario_tree(scenarios: Iterable[Inputs], uncertainty: Uncertainty) -> list[TreeNode]:
    """The nodes, each before those that it splits into.

    The first is all scenarios, for `commit_periods`. In each later period, a node has those in which all that
    can be answered by then has been the same.
    """
    observed = []
    for inputs in scenarios:
        observed.append(np.concatenate([each.values for each in Signals(inputs).readings]))
    everyone = tuple(range(len(observed)))
    alike = [[everyone]]  # After each number of periods.
    spans: dict[tuple[int, ...], range] = {}
    for period in range(inputs.horizon):
        alike.append([part for members in alike[-1] for part in _split(members, observed, period)])
        if period >= uncertainty.commit_periods:
            for members in alike[periods_seen(uncertainty, inputs.calendar, period)]:
                spans[members] = range(spans[members].start if members in spans else period, period + 1)
    return [
        TreeNode(everyone, range(min(uncertainty.commit_periods, inputs.horizon))),
        *map(TreeNode, spans, spans.values()),
    ]


def periods_seen(uncertainty: Uncertainty, calendar: Calendar, period: int) -> int:
    """How many periods a commitment can answer: all up to its own, or those before the latest review."""
    if not uncertainty.review_periods:
        return period + 1
    reviews = map(calendar.index, uncertainty.review_periods)
    return max((review for review in reviews if review <= period), default=0)


def groups_in(tree: Sequence[TreeNode]) -> list[TreeNode]:
    """The first node, and the later ones that have more than one scenario."""
    return [tree[0], *(node for node in tree[1:] if len(node.scenarios) > 1)]


def as_seen(figure: float) -> float:
    """A figure without the digits that tell no scenario from another."""
    return float(f"{figure:.{_DIGITS}g}")


def _split(members: tuple[int, ...], observed: Sequence[Floats], period: int) -> list[tuple[int, ...]]:
    if len(members) == 1:
        return [members]
    parts: defaultdict[tuple[float, ...], list[int]] = defaultdict(list)
    for scenario in members:
        parts[tuple(map(as_seen, observed[scenario][:, period].tolist()))].append(scenario)
    return [tuple(part) for part in parts.values()]
