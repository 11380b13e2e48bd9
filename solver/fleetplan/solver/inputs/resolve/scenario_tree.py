"""Non-anticipativity: which scenarios a buyer cannot yet tell apart, and so must commit alike in."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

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
    could be seen, up to and including the latest review, has been the same.
    """
    observed = []
    for inputs in scenarios:
        observed.append(np.concatenate([each.values for each in Signals(inputs).readings]))
    reviews = {inputs.calendar.index(label) for label in uncertainty.review_periods} or range(inputs.horizon)
    everyone = tuple(range(len(observed)))
    alike = reviewed = [everyone]
    spans: dict[tuple[int, ...], range] = {}
    for period in range(inputs.horizon):
        alike = [part for members in alike for part in _split(members, observed, period)]
        if period in reviews:
            reviewed = alike
        if period >= uncertainty.commit_periods:
            for members in reviewed:
                spans[members] = range(spans[members].start if members in spans else period, period + 1)
    return [
        TreeNode(everyone, range(min(uncertainty.commit_periods, inputs.horizon))),
        *map(TreeNode, spans, spans.values()),
    ]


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
