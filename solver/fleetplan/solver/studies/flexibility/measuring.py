"""What it is worth to measure the estimated rates before anything is signed."""

import threading
import time
from copy import deepcopy
from dataclasses import replace

from fleetplan.schema.outcomes import was_interrupted
from fleetplan.solver.pipeline.prepare import Prepared, prepare
from fleetplan.solver.pipeline.solve import solve
from fleetplan.solver.pipeline.start import Start
from fleetplan.solver.pipeline.status import bound_of, has_plan, objective_of
from fleetplan.solver.studies.shared.cheaper_plan import noise_in
from fleetplan.solver.studies.shared.question import BaseCase
from fleetplan.solver.studies.shared.scenario_parts import parts_of
from fleetplan.v1 import MarginalValue, Plan, PlanStatus, Uncertainty, Variant, Verdict

_DESCRIPTION = "Measure the estimated rates before signing"
_METHOD = "Measuring is priced on the forecast's demand, as if it left no doubt. It has no estimate."
_SCENARIOS = 12


def has_estimates(prepared: Prepared) -> bool:
    return any(row.error_ratio > 1 for row in prepared.estimates)


def worth_of_measuring(base: BaseCase, seconds: float, cancel: threading.Event) -> tuple[MarginalValue, bool]:
    """What knowing the rates saves on average, and whether a search was cut short.

    Only the rates are in doubt here. With demand in doubt too, knowing a scenario's rates would give it away.
    """
    deadline = time.monotonic() + seconds
    value = MarginalValue(description=_DESCRIPTION)
    problem, given = deepcopy(base.problem), base.prepared.problem.uncertainty
    problem.uncertainty.CopyFrom(
        Uncertainty(
            estimate_risk=True,
            scenario_count=_SCENARIOS,
            commit_periods=given.commit_periods,
            seed=given.seed,
        )
    )
    prepared = prepare(problem, base.prepared.options, base.catalog, is_derived=True)
    blind = solve(
        prepared,
        start=Start(Plan(), effort=base.start.effort),
        deadline=deadline - seconds / 2,
        cancel=cancel,
    )
    if blind.status == PlanStatus.PLAN_STATUS_INFEASIBLE:
        why = "If the rates are as far off as they may be, no plan keeps every limit. So measure first."
        value.variant.CopyFrom(Variant(verdict=Verdict.VERDICT_UNKNOWN, description=why))
        return value, False
    if not has_plan(blind):
        return value, True
    cut_short, objective, bound = was_interrupted(blind), 0.0, 0.0
    for chance, own_problem, own in parts_of(prepared.problem, blind):
        start = Start(own, effort=base.start.effort)
        knowing = solve(replace(prepared, problem=own_problem), start=start, deadline=deadline, cancel=cancel)
        cut_short |= was_interrupted(knowing)
        objective += chance * min(objective_of(knowing), own.summary.objective)
        bound += chance * bound_of(knowing)
    value.saving = round(max(objective_of(blind) - objective, 0), 2)
    value.variant.CopyFrom(
        _difference(value.saving, bound_of(blind) - objective, objective_of(blind) - bound)
    )
    return value, cut_short


def _difference(saving: float, least: float, most: float) -> Variant:
    is_proven = least > noise_in(saving)
    variant = Variant(
        verdict=Verdict.VERDICT_CHEAPER if is_proven else Verdict.VERDICT_TIE,
        difference=-saving + 0.0,
        greatest_difference=-round(min(least, saving), 2) if is_proven else 0,
        description=_METHOD,
    )
    if most < float("inf"):
        variant.least_difference = -round(max(most, saving), 2) + 0.0
    return variant
