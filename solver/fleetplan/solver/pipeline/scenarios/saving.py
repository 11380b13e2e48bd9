"""What planning over scenarios saves, against committing to the plan for their mean."""

import math
from collections.abc import Sequence

import numpy as np

from fleetplan.solver.pipeline.scenarios.formulation import Joint
from fleetplan.solver.search import Outcome, Verdict
from fleetplan.v1 import Saving, Summary


def saving_of(joint: Joint, outcomes: Sequence[Outcome], summary: Summary) -> Saving | None:
    """`outcomes` are the futures' under the mean plan's commitments. None if they were cut short."""
    failed = np.array([outcome.verdict == Verdict.INFEASIBLE for outcome in outcomes])
    if any(outcome.x is None for outcome, fails in zip(outcomes, failed, strict=True) if not fails):
        return None
    if failed.any():
        return Saving(
            failed_scenarios=[joint.scenarios[future].id for future in np.flatnonzero(failed).tolist()],
            failure_probability=joint.risk.chance_of(failed),
        )
    reached = joint.risk.objective(np.array([outcome.objective for outcome in outcomes]))
    least = joint.risk.objective(np.array([min(outcome.bound, outcome.objective) for outcome in outcomes]))
    saving = Saving(mean_plan_objective=reached, amount=_cents(reached - summary.objective))
    saving.low = _cents(least - summary.objective) if math.isfinite(least) else 0
    if summary.HasField("lower_bound"):
        saving.high = _cents(reached - summary.lower_bound)
    return saving


def _cents(amount: float) -> float:
    return max(0.0, round(amount, 2))
