"""Says which scenarios make a problem infeasible: those that nothing can serve, or else those that clash."""

import threading
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

from fleetplan.schema.words import listing, quoted
from fleetplan.solver.diagnostics.strict import strict_search
from fleetplan.solver.executor import Executor
from fleetplan.solver.inputs.resolve.inputs import Inputs
from fleetplan.solver.inputs.resolve.scenario_tree import scenario_groups
from fleetplan.solver.inputs.resolve.scenarios import apply_scenario
from fleetplan.solver.pipeline.prepare import Prepared
from fleetplan.solver.pipeline.scenarios.formulation import Joint
from fleetplan.solver.pipeline.start import Start
from fleetplan.solver.search import QUICK_EFFORT, Clock, Goal, Verdict
from fleetplan.solver.search.backends import Backend
from fleetplan.solver.search.clock import OutOfTimeError, map_in_time, time_check
from fleetplan.solver.search.stochastic.solve import decomposition
from fleetplan.v1 import Change, Conflict, Plan, PlanStatus, Problem, Remedy, Scenario, SolveOptions

PlainSolve = Callable[..., Plan]  # As `pipeline.solve.solve`, which calls on this package.
_MOST_EXPLAINED = 2  # Remedies take many solves.


@dataclass(frozen=True)
class Diagnosis:
    prepared: Prepared
    start: Start | None
    plain: PlainSolve
    backend: Backend
    executor: Executor
    clock: Clock

    def hopeless(self) -> list[Conflict]:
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
        """For scenarios that can each be served. `short` has what the closest plan misses in each."""
        problem = self.prepared.problem
        clashing = self._fewest(sorted(problem.uncertainty.scenarios, key=lambda row: row.id in short))
        names = [row.id for row in clashing]
        named = listing([quoted(name) for name in names])
        cause = f"The scenarios {named} can each be served, but no one set of commitments serves them all."
        cause += _late_news(problem, clashing)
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
        options = SolveOptions()
        options.CopyFrom(self.prepared.options)
        options.relative_gap, options.best_effort = 1, False
        futures = [
            replace(self.prepared, problem=apply_scenario(self.prepared.problem, row), options=options)
            for row in scenarios
        ]
        task = partial(_conflicts_of, self.plain, start, clock.remaining())
        return map_in_time(self.executor, task, futures, clock)

    def _fewest(self, scenarios: list[Scenario]) -> list[Scenario]:
        """Drop ever smaller runs of them, so long as the rest still clash."""
        size = len(scenarios) // 2
        while size and len(scenarios) > 2:
            first = 0
            while first < len(scenarios) and not self.clock.expired():
                rest = scenarios[:first] + scenarios[first + size :]
                if len(rest) > 1 and self._verdict(rest) == Verdict.INFEASIBLE:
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
            if self._verdict(uncertainty.scenarios, periods) == Verdict.SOLVED:
                change = Change(field="problem.uncertainty.commit_periods", current=current, needed=periods)
                return [Remedy(description=f"lower commit_periods to {periods}", changes=[change])]
        return []

    def _verdict(self, scenarios: Sequence[Scenario], periods: int | None = None) -> Verdict:
        problem = Problem()
        problem.CopyFrom(self.prepared.problem)
        del problem.uncertainty.scenarios[:]
        problem.uncertainty.scenarios.extend(scenarios)
        problem.uncertainty.commit_periods = periods or problem.uncertainty.commit_periods
        problem.uncertainty.risk_weight = 0
        try:
            joint = Joint(problem, start=self.start, check_time=time_check(self.clock))
        except OutOfTimeError:
            return Verdict.STOPPED
        backend = decomposition(joint.whole, self.backend, self.executor)
        return strict_search(
            joint,
            joint.matrix,
            backend,
            Goal(1, effort=QUICK_EFFORT, with_lazy_rows=True),
            self.clock.share(0.5),
        ).verdict


def _late_news(problem: Problem, scenarios: Sequence[Scenario]) -> str:
    """A sentence on how long these scenarios look alike, if that is longer than `commit_periods`."""
    futures = [Inputs(apply_scenario(problem, scenario)) for scenario in scenarios]
    for group in scenario_groups(futures, problem.uncertainty.commit_periods)[1:2]:
        alike = listing([quoted(scenarios[future].id) for future in group.scenarios])
        last = futures[0].calendar.label(group.periods[-1])
        return f" Up to and including {last}, nothing tells {alike} apart, so they must sign the same."
    return ""


def _conflicts_of(
    plain: PlainSolve, start: Start | None, seconds: float, future: Prepared, stop: threading.Event
) -> list[Conflict]:
    if stop.is_set():
        return []
    plan = plain(future, start=start, deadline=time.monotonic() + seconds, cancel=stop)
    return list(plan.conflicts) if plan.status == PlanStatus.PLAN_STATUS_INFEASIBLE else []
