"""Tries out the commitments that dives find, by solving each scenario with them."""

import math

from fleetplan.solver.arrays import Bools, Floats
from fleetplan.solver.search.interface import Incumbent
from fleetplan.solver.search.stochastic.relaxation import Relaxation
from fleetplan.solver.search.stochastic.subproblems import Subproblems

FIRST_SHARE, LAST_SHARE = 0.5, 0.2  # The share of the gap to which each scenario is solved.
_MOST_TRIALS = 6
_WORTH_TRYING = 0.1  # The share of the gap that new commitments must save in the LP, over the best ones.
_WORTH_POLISHING = 2  # How many gaps a solution must cost over its LP.


class Trials:
    """The side of the search that finds solutions. It offers them to `best`, in units of `scale`."""

    def __init__(self, subproblems: Subproblems, scale: float, gap: float, best: Incumbent) -> None:
        self._subproblems, self._scale, self._gap, self._best = subproblems, scale, gap, best
        self.share = FIRST_SHARE  # Of the gap. Each scenario is solved to that much.
        self._promised = math.inf  # The LP's objective with the commitments that were last tried.
        self._tried: set[tuple[float, ...]] = set()

    @property
    def scenario_gap(self) -> float:
        return self.share * self._gap

    def tighten(self) -> None:
        """Solve the scenarios more closely from now on, starting with those of the best solution."""
        self.share = LAST_SHARE
        self._subproblems.improve(self._best, self.scenario_gap)

    def dive(self, relaxation: Relaxation) -> None:
        """Dive from the LP's last solve, try out what that finds, and polish it if that pays."""
        if len(self._tried) < _MOST_TRIALS or self._best.x is None:
            x = self._try_out(relaxation, relaxation.dive(self._best.objective))
            if not self._best.within(self._gap):
                self.polish(relaxation, x)

    def dive_like(self, relaxation: Relaxation, x: Floats, is_kept: Bools) -> Floats | None:
        """Try out a dive that keeps x's values of some commitments."""
        return self._try_out(relaxation, relaxation.dive_like(x, is_kept, self._best.objective))

    def _try_out(self, relaxation: Relaxation, commitments: Floats | None) -> Floats | None:
        """The solution with these commitments, if they are new and show promise in the LP."""
        best = self._best
        if commitments is None or (key := tuple(commitments.tolist())) in self._tried:
            return None
        self._tried.add(key)
        self._promised = relaxation.value_with(commitments)
        if best.x is not None:
            saving = relaxation.value_with(best.x[: len(commitments)]) - self._promised
            if saving < _WORTH_TRYING * self._gap * abs(best.objective):
                return None
        x = self._subproblems.solution_with(commitments, self.scenario_gap)
        if x is not None:
            best.offer(x)
        return x

    def polish(self, relaxation: Relaxation, x: Floats | None) -> None:
        """Dive again with most binaries held as in the last solution tried, for as long as that pays.

        In the LP a scenario may take a third of a discount, or of a hall. Commitments that count on that cost
        far more than they seemed to. With those binaries held, the LP's costs are nearly the true ones.
        """
        while x is not None and self.costs_more_than_it_seemed(x):
            with relaxation.holding_binaries(x) as is_feasible:
                commitments = relaxation.dive(self._best.objective) if is_feasible else None
                x = self._try_out(relaxation, commitments)

    def costs_more_than_it_seemed(self, x: Floats) -> bool:
        objective = self._subproblems.form.matrix.cost @ x / self._scale
        loss = objective - self._promised
        return bool(loss > _WORTH_POLISHING * self._gap * abs(objective))
