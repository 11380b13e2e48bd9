"""Chooses among many undecided gates by what branching on each has done to the bound so far.

The money that hangs on a gate says little of that.
"""

from collections import defaultdict
from statistics import fmean
from typing import NamedTuple

import numpy as np

from fleetplan.solver.arrays import Ints
from fleetplan.solver.search.fast.gates import Gates
from fleetplan.solver.search.fast.lp import WarmLp

_MOST_PROBED = 12  # At one node.
_LEAST_GAIN, _MOST_GAIN = 1e-5, 0.03  # Shares of the bound.


class Step(NamedTuple):
    """One way out of a node."""

    run: int
    side: int
    doubt: float
    before: float  # The LP's value.


class Branching:
    def __init__(self, lp: WarmLp, gates: Gates) -> None:
        self._lp, self._gates = lp, gates
        self._gains: defaultdict[tuple[int, int], list[float]] = defaultdict(list)  # By run and side.

    def choose(self, pivots: Ints, value: float) -> tuple[int, list[Step]]:
        """The gate whose two sides promise most together, and those sides. The LP must be solved."""
        runs, doubts = (part.tolist() for part in self._gates.doubts(self._lp.x, pivots))
        ways = {
            gate: [Step(run, side, doubt, value) for side in (0, 1)]
            for gate, run, doubt in zip(pivots.tolist(), runs, doubts, strict=True)
        }
        unknown = [gate for gate, steps in ways.items() if not self._gains[steps[0][:2]]]
        for gate in unknown[:_MOST_PROBED]:
            self._probe(gate, ways[gate])
        best = max(ways, key=lambda gate: self._promise(ways[gate][0]) * self._promise(ways[gate][1]))
        return best, ways[best]

    def learn(self, step: Step, after: float) -> None:
        gain = min(max(after - step.before, 0), _MOST_GAIN * abs(step.before))
        self._gains[step[:2]].append(gain / step.doubt)

    def _promise(self, step: Step) -> float:
        return fmean(self._gains[step[:2]] or [0]) * step.doubt + _LEAST_GAIN * abs(step.before)

    def _probe(self, gate: int, steps: list[Step]) -> None:
        lp, column = self._lp, np.array([gate])
        lower, upper = lp.lower[column], lp.upper[column]
        for step in steps:
            side = np.array([step.side], dtype=float)
            lp.bound(column, side, side)
            self.learn(step, lp.bound_only(step.before + _MOST_GAIN * abs(step.before)))
        lp.bound(column, lower, upper)
