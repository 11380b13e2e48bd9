"""The policy of planning for the mean of the scenarios that are still possible, and again as they part."""

import threading
import time
from dataclasses import dataclass, field, replace

from fleetplan.solver.errors import SolverError
from fleetplan.solver.inputs.resolve.scenario_tree import TreeNode
from fleetplan.solver.inputs.resolve.scenarios import mean_problem
from fleetplan.solver.pipeline.prepare import Prepared
from fleetplan.solver.pipeline.scenarios.diagnose import PlainSolve
from fleetplan.solver.pipeline.scenarios.formulation import JointModel
from fleetplan.solver.pipeline.start import Start
from fleetplan.solver.pipeline.status import has_plan
from fleetplan.solver.search import BRIEF_EFFORT, QUICK_EFFORT
from fleetplan.v1 import Plan, PlanStatus
from fleetplan.v1.futures import future_plan


@dataclass
class MeanPlans:
    """Plans for the mean of each group of scenarios. The search over scenarios starts from these."""

    prepared: Prepared
    joint: JointModel
    plain: PlainSolve
    deadline: float
    cancel: threading.Event
    is_whole: bool = True  # False once a later group has had to keep an earlier plan, for want of time.
    gaps: dict[int, float] = field(default_factory=dict)  # By scenario, the widest gap among its mean plans.

    def by_group(self, start: Plan | None) -> list[Plan] | None:
        """The plan whose commitments each group of scenarios signs. None if the first was not found.

        `start` takes the place of the first group's plan, and its scenarios of those of the later groups.
        """
        everyone, *later = self.joint.groups
        first = self._planned(everyone, Plan()) if start is None else start
        if first is None or (start is None and not has_plan(first)):
            return None
        own = {row.id: row for row in first.scenarios}
        plans = [first]
        latest = dict.fromkeys(everyone.scenarios, first)
        for group in later:
            plan = latest[group.scenarios[0]]
            name = self.joint.scenarios[group.scenarios[0]].id
            if name in own:
                plan = future_plan(Plan(), own[name])
            elif start is not None or group.scenarios != everyone.scenarios:
                again = self._planned(group, plan)
                self.is_whole &= again is not None
                # If what is signed fails even the group's mean, solving the scenarios shows where it fails.
                plan = again if again is not None and has_plan(again) else plan
            plans.append(plan)
            latest.update(dict.fromkeys(group.scenarios, plan))
        return plans

    def _planned(self, group: TreeNode, signed: Plan) -> Plan | None:
        """The plan for the group's mean, around what was signed before it. It may be infeasible."""
        if self.cancel.is_set() or time.monotonic() > self.deadline:
            return None
        problems = [self.joint.formulations[index].inputs.problem for index in group.scenarios]
        chances = self.joint.risk.probabilities[list(group.scenarios)]
        mean = replace(self.prepared, problem=mean_problem(problems, (chances / chances.sum()).tolist()))
        start = Start(
            signed,
            hold_periods=group.periods.start,
            effort=BRIEF_EFFORT if group.periods.start else QUICK_EFFORT,
        )
        try:
            plan = self.plain(mean, start=start, deadline=self.deadline, cancel=self.cancel)
        except SolverError:
            return None
        for index in group.scenarios:
            self.gaps[index] = max(self.gaps.get(index, 0), plan.summary.absolute_gap)
        return None if plan.status == PlanStatus.PLAN_STATUS_NO_PLAN_FOUND else plan
