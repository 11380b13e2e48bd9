"""Tries changes to an infeasible problem, and keeps those under which a plan is found."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import islice, takewhile
from typing import TypeVar

from fleetplan.solver.diagnostics.attempts import StrictSearch
from fleetplan.solver.diagnostics.closest import affordable
from fleetplan.solver.diagnostics.fixes import Fix, apply_changes
from fleetplan.solver.diagnostics.levers import Levers, elastic, fixes_for, levers_by_subject
from fleetplan.solver.diagnostics.structural import FixSequence, fix_sequences
from fleetplan.solver.diagnostics.waivers import waivers
from fleetplan.solver.inputs.resolve.inputs import Inputs
from fleetplan.solver.matrix import Matrix
from fleetplan.solver.model import Formulation, Leeway, formulate
from fleetplan.solver.search import Clock, Goal, Outcome
from fleetplan.solver.search.backends import Backend

_MOST_TRIED = 40  # Of each kind.
_MOST_RAISES = 4
_MOST_EDITS = 3
_SHARE_OF_TIME = 0.15  # For any one solve.
_GOAL = Goal(gap=1e-6)

Item = TypeVar("Item")


@dataclass(frozen=True)
class TestedRemedy:
    """Fixes that mend the conflict together."""

    fixes: list[Fix]
    least: bool  # Whether it is proven that no smaller change would do.


def _while_time(items: Iterable[Item], clock: Clock) -> Iterator[Item]:
    return takewhile(lambda _: not clock.expired(), islice(items, _MOST_TRIED))


class RemedySearch:
    """A search for remedies under which some plan falls short by no more than `leeway`."""

    def __init__(self, inputs: Inputs, leeway: Leeway, backend: Backend, clock: Clock) -> None:
        self._inputs, self._leeway, self._backend, self._clock = inputs, leeway, backend, clock
        self._loose = formulate(inputs, replace(leeway, limits_may_rise=True), with_tail=False)

    def fits_in_fractions(self) -> bool:
        """Whether whole units, racks and lots are all that stand in the way."""
        return self._solve(self._loose, elastic(self._loose, []).relaxed()).x is not None

    def single_remedies(self, fullness: dict[str, float]) -> list[TestedRemedy]:
        """Remedies that change one site, offer, system or budget. The fullest are tried first."""
        subjects = levers_by_subject(self._loose)
        ranked = sorted(subjects, key=lambda subject: -fullness.get(subject, 0))
        # Time is held back for the edits, and for `joint_remedies` should these find nothing.
        first, then = self._clock.share(0.4), self._clock.share(0.6)
        raises = (self._raise(self._loose, subjects[subject]) for subject in _while_time(ranked, first))
        edits = (self._smallest_fix(sequence) for sequence in _while_time(fix_sequences(self._loose), then))
        return [*islice(filter(None, raises), _MOST_RAISES), *islice(filter(None, edits), _MOST_EDITS)]

    def joint_remedies(self) -> list[TestedRemedy]:
        """A remedy that raises several limits at once, after one change of shape if that is what it takes."""
        if remedy := self._raise_any(self._loose):
            return [remedy]
        sequences = _while_time(fix_sequences(self._loose), self._clock)
        remedies = (self._smallest_fix(sequence, and_raise=True) for sequence in sequences)
        return list(islice(filter(None, remedies), _MOST_EDITS)) or self._waive_several()

    def _waive_several(self) -> list[TestedRemedy]:
        """Waive every term at once, and then take back each waiver that a plan can do without."""
        fixes = waivers(self._loose)[:_MOST_TRIED]
        if len(fixes) < 2 or (remedy := self._try(fixes, and_raise=True)) is None:
            return []
        for fix in _while_time(list(fixes), self._clock):
            fewer = [other for other in fixes if other is not fix]
            if (smaller := self._try(fewer, and_raise=True)) is not None:
                fixes, remedy = fewer, smaller
        return [replace(remedy, least=False)]

    def _solve(self, formulation: Formulation, matrix: Matrix, share: float = _SHARE_OF_TIME) -> Outcome:
        goal, clock = affordable(_GOAL, matrix), self._clock.share(share)
        return StrictSearch(formulation, matrix, self._backend, goal, clock).outcome()

    def _raise(
        self, formulation: Formulation, levers: Levers, share: float = _SHARE_OF_TIME
    ) -> TestedRemedy | None:
        """The least rise of these limits that gives a plan, if any does."""
        outcome = self._solve(formulation, elastic(formulation, levers), share)
        if outcome.x is None:
            return None
        return TestedRemedy(
            fixes_for(formulation, levers, outcome.x), outcome.bound >= outcome.objective * (1 - 1e-5)
        )

    def _raise_any(self, formulation: Formulation) -> TestedRemedy | None:
        levers = [lever for own in levers_by_subject(formulation).values() for lever in own]
        return self._raise(formulation, levers, share=0.7)

    def _smallest_fix(self, sequence: FixSequence, *, and_raise: bool = False) -> TestedRemedy | None:
        """The first fix of a sequence that works. The last is tried first, since most lead nowhere."""
        if (furthest := self._try(sequence[-1:], and_raise)) is None:
            return None
        nearer = (self._try([fix], and_raise) for fix in _while_time(sequence[:-1], self._clock))
        remedy = next(filter(None, nearer), furthest)
        return replace(remedy, least=len(sequence) == 1 and remedy.least)

    def _try(self, fixes: list[Fix], and_raise: bool) -> TestedRemedy | None:
        """The remedy made of these fixes, with any rises in limits if `and_raise`, if it gives a plan."""
        changes = [change for fix in fixes for change in fix.changes]
        inputs = Inputs(apply_changes(self._inputs.problem, changes))
        edited = formulate(inputs, replace(self._leeway, limits_may_rise=and_raise), with_tail=False)
        remedy = self._raise_any(edited) if and_raise else self._raise(edited, [])
        return remedy and replace(remedy, fixes=[*fixes, *remedy.fixes])
