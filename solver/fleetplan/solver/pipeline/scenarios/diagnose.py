"""Says which scenarios make a problem infeasible: those that nothing can serve, or else those that clash."""

import threading
import time
from collections.abc import Callable, Sequence
from copy import deepcopy
from dataclasses import dataclass, replace
from functools import partial

from fleetplan.schema.words import listing, quoted
from fleetplan.solver.diagnostics.attempts import StrictSearch
from fleetplan.solver.executor import Executor
from fleetplan.solver.inputs.resolve.inputs import Inputs
from fleetplan.solver.inputs.resolve.scenario_tree import groups_in, scenario_tree
from fleetplan.solver.inputs.resolve.scenarios import apply_scenario
from fleetplan.solver.pipeline.prepare import Prepared
from fleetplan.solver.pipeline.scenarios.formulation import JointModel
from fleetplan.solver.pipeline.start import Start
from fleetplan.solver.search import QUICK_EFFORT, Clock, Ending, Goal
from fleetplan.solver.search.backends import Backend
from fleetplan.solver.search.clock import OutOfTimeError, map_in_time
from fleetplan.solver.search.stochastic.solve import decomposition
from fleetplan.v1 import Change, Conflict, Plan, PlanStatus, Problem, Remedy, Scenario

PlainSolve = Callable[..., Plan]  # It is `pipeline.solve.solve`, which imports this package.
_MOST_EXPLAINED = 2  # Remedies take many solves.


@dataclass(frozen=True)
class Diagnosis:
    """The solves that tell why a problem with scenarios is infeasible."""

    prepared: Prepared
    start: Start | None
    plain: PlainSolve
    backend: Backend
    executor: Executor
    clock: Clock

    def infeasible_alone(self) -> list[Conflict]:
        """The conflicts of the scenarios that are infeasible even alone. Each is confirmed."""
        scenarios = list(self.prepared.problem.uncertainty.scenarios)
        held = self.start if self.start and self.start.hold_periods else None
        briefly = self._alone(
            scenarios, replace(held or Start(Plan()), effort=QUICK_EFFORT), self.clock.share(0.5)
        )
        failed = [pair for pair in zip(scenarios, briefly, strict=True) if pair[1]]
        failed.sort(key=lambda pair: -pair[0].probability)
        first = [] if self.start and (held or self.start.effort.is_quick) else failed[:_MOST_EXPLAINED]
        fully = self._alone([scenario for scenario, _ in first], None, self.clock)
        conflicts = []
        for place, (scenario, brief) in enumerate(failed):
            for conflict in (fully[place] if place < len(fully) else None) or brief:
                opening = f"No commitment can serve the scenario {quoted(scenario.id)}."
                conflict.description = f"{opening} {conflict.description}"
                conflict.scenarios.append(scenario.id)
                conflicts.append(conflict)
        return conflicts

    def clash(self, short: dict[str, Conflict]) -> Conflict:
        """The conflict of scenarios that can each be served. `short` has what the closest plan misses."""
        problem = self.prepared.problem
        clashing = self._fewest(sorted(problem.uncertainty.scenarios, key=lambda row: row.id in short))
        names = [row.id for row in clashing]
        named = listing([quoted(name) for name in names])
        cause = f"The scenarios {named} can each be served, but no one set of commitments serves them all."
        cause += _how_long_alike(problem, clashing)
        conflict = Conflict(description=cause, scenarios=names)
        if worst := next((name for name in (*names, *short) if name in short), None):
            conflict.MergeFrom(short[worst])
            conflict.description = f"{cause} In {quoted(worst)}: {short[worst].description}"
        conflict.remedies.extend(self._shorter_commitment())
        conflict.remedies.add(
            description="price the shortfall with unserved_cost_per_demand_hour, or leave a scenario out"
        )
        return conflict

    def _alone(
        self, scenarios: Sequence[Scenario], start: Start | None, clock: Clock
    ) -> list[list[Conflict]]:
        prepared = self.prepared.with_options(relative_gap=1, best_effort=False)
        alone = [replace(prepared, problem=apply_scenario(prepared.problem, row)) for row in scenarios]
        task = partial(_conflicts_of, self.plain, start, clock.remaining())
        return map_in_time(self.executor, task, alone, clock)

    def _fewest(self, scenarios: list[Scenario]) -> list[Scenario]:
        """A few scenarios that still clash, found by dropping ever smaller runs of them."""
        size = len(scenarios) // 2
        while size and len(scenarios) > 2:
            first = 0
            while first < len(scenarios) and not self.clock.expired():
                rest = scenarios[:first] + scenarios[first + size :]
                if len(rest) > 1 and self._verdict(rest) == Ending.INFEASIBLE:
                    scenarios = rest
                else:
                    first += size
            size //= 2
        order = [row.id for row in self.prepared.problem.uncertainty.scenarios]
        return sorted(scenarios, key=lambda row: order.index(row.id))

    def _shorter_commitment(self) -> list[Remedy]:
        uncertainty = self.prepared.problem.uncertainty
        current = uncertainty.commit_periods
        for periods in range(min(current, self.prepared.problem.horizon.periods) - 1, 0, -1):
            if self.clock.expired():
                break
            if self._verdict(uncertainty.scenarios, periods) == Ending.SOLVED:
                change = Change(field="problem.uncertainty.commit_periods", current=current, needed=periods)
                return [Remedy(description=f"lower commit_periods to {periods}", changes=[change])]
        return []

    def _verdict(self, scenarios: Sequence[Scenario], periods: int | None = None) -> Ending:
        problem = deepcopy(self.prepared.problem)
        del problem.uncertainty.scenarios[:]
        problem.uncertainty.scenarios.extend(scenarios)
        problem.uncertainty.commit_periods = periods or problem.uncertainty.commit_periods
        problem.uncertainty.risk_weight = 0
        try:
            joint = JointModel(problem, start=self.start, check_time=self.clock.check)
        except OutOfTimeError:
            return Ending.STOPPED
        backend = decomposition(joint.extensive, self.backend, self.executor)
        goal = Goal(1, QUICK_EFFORT, with_lazy_rows=True)
        return StrictSearch(joint, joint.matrix, backend, goal, self.clock.share(0.5)).outcome().ending


def _how_long_alike(problem: Problem, scenarios: Sequence[Scenario]) -> str:
    """A sentence on how long these scenarios look alike, if that is longer than `commit_periods`."""
    inputs = [Inputs(apply_scenario(problem, scenario)) for scenario in scenarios]
    groups = groups_in(scenario_tree(inputs, problem.uncertainty))
    if len(groups) < 2:
        return ""
    alike = listing([quoted(scenarios[index].id) for index in groups[1].scenarios])
    last = inputs[0].calendar.label(groups[1].periods[-1])
    news = "no review" if problem.uncertainty.review_periods else "nothing"
    return f" Up to and including {last}, {news} tells {alike} apart, so they must sign the same."


def _conflicts_of(
    plain: PlainSolve, start: Start | None, seconds: float, alone: Prepared, stop: threading.Event
) -> list[Conflict]:
    if stop.is_set():
        return []
    plan = plain(alone, start=start, deadline=time.monotonic() + seconds, cancel=stop)
    return list(plan.conflicts) if plan.status == PlanStatus.PLAN_STATUS_INFEASIBLE else []
