"""Checks that each remedy for an infeasible problem is true."""

from fleetplan.solver.diagnostics.fixes import apply_changes
from fleetplan.v1 import Change
from tests.support.problems import (
    INFEASIBLE,
    OPTIMAL,
    resolved,
    solve,
)


def conflicts_of(problem, backend="highs"):
    plan = solve(problem, backend)
    assert plan.status == INFEASIBLE
    assert not plan.HasField("summary")
    return plan.conflicts


def is_feasible(problem, changes):
    return solve(apply_changes(resolved(problem), changes), relative_gap=1).status == OPTIMAL


def check_remedies(problem, conflicts):
    """Each remedy works once the other conflicts are mended too. If it is least, a little less does not."""
    for conflict in conflicts:
        assert conflict.remedies, conflict.description
        others = [
            change for other in conflicts if other is not conflict for change in other.remedies[-1].changes
        ]
        for remedy in conflict.remedies:
            assert is_feasible(problem, [*others, *remedy.changes]), remedy.description
            *rest, last = remedy.changes
            if (
                remedy.least
                and not others
                and last.needed > last.current
                and not last.field.endswith(("liquid_cooling", "may_retire", "renews"))
            ):
                step = 1.001 if last.needed >= 10_000 else 0.011
                less = Change(
                    field=last.field, period=last.period, needed=max(last.needed - step, last.current)
                )
                assert not is_feasible(problem, [*rest, less]), remedy.description
