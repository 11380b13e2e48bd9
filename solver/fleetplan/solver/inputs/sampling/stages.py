"""The shape of the tree that spreads give: when it branches, and how many ways."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from fleetplan.solver.arrays import Floats, ratio
from fleetplan.solver.inputs.sampling.draws import Draws

_USUAL_WIDTH = 3  # Low, middle and high. Each steady risk that shows in a stage adds a branch to it.
_USUAL_LEAVES, _MOST_USUAL_LEAVES = 9, 27
_MOST_STAGES = 3
_DRAW_AXIS = 0


@dataclass(frozen=True)
class Stage:
    """The periods in which one branching unfolds. A review follows it, or for the last, falls inside it."""

    periods: range
    width: int  # Its branches, against those of the other stages.


def usual_leaves(draws: Draws) -> int:
    return min(_USUAL_LEAVES + _USUAL_WIDTH * len(draws.steady), _MOST_USUAL_LEAVES)


def usual_reviews(draws: Draws, leaves: int, commit_periods: int) -> list[int]:
    """The reviews. There are none if nothing drifts, since a steady risk is then answered as it shows.

    A buyer who finds that a rate is off orders at once. A tree that had to wait would order too much now, so
    one review is moved up wherever that answers the rates sooner.
    """
    spread = np.maximum.accumulate(_spread_by_period(draws))
    if leaves == 1 or not spread.any():
        return []
    branchings = math.log(leaves * _USUAL_WIDTH / (_USUAL_WIDTH + len(draws.steady)), _USUAL_WIDTH)
    count = min(max(round(branchings), 1), _MOST_STAGES)
    choices = [_evenly_spaced(spread, count, commit_periods)]
    known_from = [max(risk.shows + 1, commit_periods) for risk in draws.steady if not risk.is_delay]
    if later := _evenly_spaced(spread, count - 1, commit_periods):
        choices += [[period, *later] for period in sorted(known_from) if period < later[0]]

    def wait(reviews: list[int]) -> int:
        answered = (
            min((each for each in reviews if each >= known), default=len(spread)) for known in known_from
        )
        return sum(answered)

    return min(choices, key=wait)


def _evenly_spaced(spread: Floats, count: int, commit_periods: int) -> list[int]:
    """Reviews that each wait for an equal part of the spread, and leave two more parts for after the last.

    A real buyer plans again every period. The longer a tree must wait, the more it orders to be safe.
    """
    reviews = []
    earliest = max(commit_periods, int(np.flatnonzero(spread)[0]) + 1)
    for part in range(1, count + 1):
        reviews.append(max(int(np.searchsorted(spread, spread[-1] * part / (count + 2))), earliest))
        earliest = reviews[-1] + 1
    return [review for review in reviews if review < len(spread)]


def stages_of(draws: Draws, reviews: Sequence[int], horizon: int) -> list[Stage]:
    starts = [0, *reviews[:-1]]
    spans = map(range, starts, [*starts[1:], horizon])
    return [Stage(span, _USUAL_WIDTH + sum(risk.shows in span for risk in draws.steady)) for span in spans]


def branches(leaves: int, stages: Sequence[Stage]) -> list[int]:
    """The leaves under each branch of a node, which has these stages ahead. The middle ones get any more."""
    own, *later = stages
    scale = (leaves / math.prod(stage.width for stage in stages)) ** (1 / len(stages))
    count = max(min(round(own.width * scale), leaves // 2 ** len(later)), min(leaves, 2))
    shares = [leaves // count] * count
    for branch in sorted(range(count), key=lambda branch: abs(branch - (count - 1) / 2))[: leaves % count]:
        shares[branch] += 1
    return shares


def _spread_by_period(draws: Draws) -> Floats:
    """The deviation of total demand as a share of its mean, or else that of the first price that drifts."""
    for paths in (draws.total_demand, *draws.factors.values()):
        spread = np.round(ratio(paths.std(axis=_DRAW_AXIS), paths.mean(axis=_DRAW_AXIS), 0.0), 9)
        if spread.any():
            break
    return spread
