"""Tries changes to an infeasible problem, and keeps those under which a plan is found."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import islice, takewhile
from typing import TypeVar

from fleetplan.solver.diagnostics.closest import affordable
from fleetplan.solver.diagnostics.fixes import Fix, apply_changes
from fleetplan.solver.diagnostics.levers import Levers, elastic, fixes_for, levers_by_subject
from fleetplan.solver.diagnostics.strict import strict_search
from fleetplan.solver.diagnostics.structural import FixSequence, ladders
from fleetplan.solver.diagnostics.waivers import waivers
from fleetplan.solver.errors import SolverError
from fleetplan.solver.inputs.resolve.inputs import Inputs
from fleetplan.solver.matrix import Matrix
from fleetplan.solver.model import Formulation, Leeway, formulate
from fleetplan.solver.search import Clock, Goal, Outcome
from fleetplan.solver.search.backends import Backend

_MOST_TRIED = 40  # Of each kind.
_MOST_RAISES, _MOST_EDITS = 4, 3
_SHARE_OF_TIME = 0.15  # For any one solve.
_GOAL = Goal(gap=1e-6)

Item = TypeVar("Item")


@dataclass(frozen=True)
class TestedRemedy:
    """Fixes that mend the conflict together."""

    fixes: list[Fix]
    least: bool


def _while_time(items: Iterable[Item], clock: Clock) -> Iterator[Item]:
    return takewhile(lambda _: not clock.expired(), islice(items, _MOST_TRIED))


class RemedySearch:
    """Looks for ways to a plan that falls short by no more than `leeway`."""

    def __init__(self, inputs: Inputs, leeway: Leeway, backend: Backend, clock: Clock) -> None:
        self._inputs, self._leeway, self._backend, self._clock = inputs, leeway, backend, clock
        self._loose = formulate(inputs, replace(leeway, limits_may_rise=True), with_tail=False)

    def fits_in_fractions(self) -> bool:
        """Whether whole units, racks and lots are all that stand in the way."""
        return self._solve(self._loose, elastic(self._loose, []).relaxed()).x is not None

    def single_ways(self, fullness: dict[str, float]) -> list[TestedRemedy]:
        """Ways that change one site, offer, system or budget. The fullest are tried first."""
        subjects = levers_by_subject(self._loose)
        ranked = sorted(subjects, key=lambda subject: -fullness.get(subject, 0))
        # Time is held back for the edits, and for `joint_ways` should these find nothing.
        first, then = self._clock.share(0.4), self._clock.share(0.6)
        raises = (self._raise(self._loose, subjects[subject]) for subject in _while_time(ranked, first))
        edits = (self._climb(ladder) for ladder in _while_time(ladders(self._loose), then))
        return [*islice(filter(None, raises), _MOST_RAISES), *islice(filter(None, edits), _MOST_EDITS)]

    def joint_ways(self) -> list[TestedRemedy]:
        """A way that raises several limits at once, after one change of shape if that is what it takes."""
        if way := self._raise_any(self._loose):
            return [way]
        ways = (
            self._climb(ladder, and_raise=True) for ladder in _while_time(ladders(self._loose), self._clock)
        )
        return list(islice(filter(None, ways), _MOST_EDITS)) or self._waive_several()

    def _waive_several(self) -> list[TestedRemedy]:
        """Waive every term at once, and then take back each waiver that a plan can do without."""
        fixes = waivers(self._loose)[:_MOST_TRIED]
        if len(fixes) < 2 or (way := self._try(fixes, and_raise=True)) is None:
            return []
        for fix in _while_time(list(fixes), self._clock):
            fewer = [other for other in fixes if other is not fix]
            if (smaller := self._try(fewer, and_raise=True)) is not None:
                fixes, way = fewer, smaller
        return [replace(way, least=False)]

    def _solve(self, formulation: Formulation, matrix: Matrix, share: float = _SHARE_OF_TIME) -> Outcome:
        goal, clock = affordable(_GOAL, matrix), self._clock.share(share)
        try:
            return strict_search(formulation, matrix, self._backend, goal, clock)
        except SolverError:  # HiGHS fails on a limit that is missed by about its own tolerance.
            return strict_search(formulation, matrix, self._backend, goal.with_tolerances(tight=True), clock)

    def _raise(
        self, formulation: Formulation, levers: Levers, share: float = _SHARE_OF_TIME
    ) -> TestedRemedy | None:
        outcome = self._solve(formulation, elastic(formulation, levers), share)
        if outcome.x is None:
            return None
        return TestedRemedy(
            fixes_for(formulation, levers, outcome.x), outcome.bound >= outcome.objective * (1 - 1e-5)
        )

    def _raise_any(self, formulation: Formulation) -> TestedRemedy | None:
        return self._raise(
            formulation,
            [lever for its in levers_by_subject(formulation).values() for lever in its],
            share=0.7,
        )

    def _climb(self, ladder: FixSequence, *, and_raise: bool = False) -> TestedRemedy | None:
        """The first rung that works. The last is tried first, since most ladders lead nowhere."""
        if (furthest := self._try(ladder[-1:], and_raise)) is None:
            return None
        nearer = (self._try([fix], and_raise) for fix in _while_time(ladder[:-1], self._clock))
        way = next(filter(None, nearer), furthest)
        return replace(way, least=len(ladder) == 1 and way.least)

    def _try(self, fixes: list[Fix], and_raise: bool) -> TestedRemedy | None:
        changes = [change for fix in fixes for change in fix.changes]
        inputs = Inputs(apply_changes(self._inputs.problem, changes))
        edited = formulate(inputs, replace(self._leeway, limits_may_rise=and_raise), with_tail=False)
        way = self._raise_any(edited) if and_raise else self._raise(edited, [])
        return way and replace(way, fixes=[*fixes, *way.fixes])
