"""A saved plan that a search goes on from, and that its answer must be at least as cheap as."""

import math
from copy import deepcopy
from dataclasses import replace

from fleetplan.schema.warning_codes import WarningCode
from fleetplan.solver.inputs.resolve.inputs import Inputs
from fleetplan.solver.model import Formulation, formulate
from fleetplan.solver.pipeline.finish import finish, is_made_here
from fleetplan.solver.pipeline.prepare import Prepared
from fleetplan.solver.pipeline.scenarios.evaluate import evaluate_scenarios, formulations_for
from fleetplan.solver.pipeline.start import Start, columns_near, known_to, offered_in, with_room_for
from fleetplan.solver.pipeline.status import bound_of, has_plan, no_plan, objective_of, problem_bound_of
from fleetplan.solver.pipeline.tidy import tidied
from fleetplan.solver.results import evaluate, write_bound
from fleetplan.solver.search import Clock
from fleetplan.solver.search.clock import TimeCheck, in_time
from fleetplan.v1 import Plan, StopReason
from fleetplan.v1.futures import future_plan, scenario_plan

_A_CENT = 0.01


class RepricedPlan:
    """An earlier plan's decisions, priced and audited in a problem. None of its own figures is believed."""

    def __init__(self, prepared: Prepared, earlier: Plan, check_time: TimeCheck = lambda: None) -> None:
        self._prepared = prepared
        self._formulation = None
        forecast = Inputs(prepared.forecast().problem)
        if prepared.has_scenarios:
            decisions = self._by_scenario(formulate(forecast, with_tail=False), earlier)
            formulations = in_time(formulations_for(prepared, decisions), check_time)
            plan, violations = evaluate_scenarios(prepared, formulations, decisions, -math.inf)
        else:
            decisions = offered_in(forecast, earlier)
            self._formulation = with_room_for(forecast, decisions)
            plan, violations = evaluate(self._formulation, decisions, -math.inf)
        self.plan = Plan() if violations else plan  # Its objective is infinite if it breaks a limit.

    @property
    def objective(self) -> float:
        return objective_of(self.plan)

    def _by_scenario(self, forecast: Formulation, earlier: Plan) -> Plan:
        """The decisions in each scenario. One that the plan has no tables for takes its own decisions."""
        own = {row.id: future_plan(Plan(), row) for row in earlier.scenarios}
        decisions = Plan()
        for row in self._prepared.problem.uncertainty.scenarios:
            known = known_to(forecast, own.get(row.id, earlier))
            decisions.scenarios.append(scenario_plan(known, row.id, row.probability))
        return decisions

    def tidy(self, bound: float) -> None:
        """Simplify it as a plan that a search found would be. It must be sound."""
        formulation, options = self._formulation, self._prepared.options
        if formulation and options.tidy:
            x = columns_near(formulation, self.plan)
            bound = min(bound, self.objective)
            if plan := tidied(formulation, x, self.objective, bound, options.relative_gap, Clock()):
                self.plan = plan

    def finished(self, bound: float, reason: StopReason.ValueType) -> Plan:
        """The whole plan, with its proof and its remarks. It must be sound."""
        plan = deepcopy(self.plan)
        write_bound(plan.summary, min(bound, self.objective))
        return finish(self._prepared, self._formulation, plan, reason)


class Saved:
    """The saved plan of a request, or the cheaper plan that it holds, whichever costs less today."""

    def __init__(self, prepared: Prepared, check_time: TimeCheck = lambda: None) -> None:
        saved = prepared.saved_plan
        assert saved is not None
        self.prepared = replace(prepared, saved_plan=None)  # What is left to solve.
        plans = [saved, saved.cheaper_plan] if saved.HasField("cheaper_plan") else [saved]
        priced = [RepricedPlan(self.prepared, plan, check_time) for plan in plans]
        self._best = min(priced, key=lambda each: each.objective)
        self._is_sound = math.isfinite(self._best.objective)
        bounds = [problem_bound_of(plan) for plan in plans if is_made_here(prepared, plan)]
        bound = max((each for each in bounds if each <= self._best.objective + _A_CENT), default=-math.inf)
        self.start = Start(self._best.plan, bound=bound) if self._is_sound else Start(plans[-1])

    def no_dearer(self, found: Plan) -> Plan:
        """The plan that a search found, or else the saved one with all that the search proved."""
        if not self._is_sound:
            description = "The saved plan does not keep every limit of this problem, so it was only a start."
            found.warnings.add(code=WarningCode.PLAN_REMADE, field="saved_plan", description=description)
            return found
        if objective_of(found) < self._best.objective - _A_CENT:
            return found
        return self._best.finished(max(self.start.bound, bound_of(found)), found.stop_reason)


def recover(prepared: Prepared, decisions: Plan | None, bound: float = -math.inf) -> Plan:
    """Finish the best decisions that a lost worker had reported, or else the plan to add nothing."""
    lost = StopReason.STOP_REASON_WORKER_LOST
    for candidate in filter(None, (decisions, Plan())):
        priced = RepricedPlan(prepared, candidate)
        if has_plan(priced.plan):
            return priced.finished(bound, lost)
    return finish(prepared, None, no_plan(), lost)
