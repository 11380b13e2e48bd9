"""Problems to send, and the check of the plans that come back."""

from dataclasses import dataclass
from pathlib import Path

from benchmarks.problems import generate
from fleetplan import solver
from fleetplan.solver.audit import audit
from fleetplan.solver.pipeline.status import has_plan
from fleetplan.v1 import Job, JobState, Plan, PlanStatus, Problem

EXAMPLES = Path(__file__).parents[1] / "examples"


@dataclass(frozen=True)
class Case:
    problem: Problem
    resolved: Problem

    def faults(self, plan: Plan) -> list[str]:
        """What the audit finds against the problem as it was sent, which another caller's plan would fail."""
        if not has_plan(plan):
            return [f"There is no plan: {PlanStatus.Name(plan.status)}"]
        return [f"The audit found: {violation}" for violation in audit(self.resolved, plan)]


def gave_up(job: Job) -> bool:
    """Whether the job failed as it should once it has lost three workers."""
    return job.state == JobState.JOB_STATE_FAILED and job.failed_attempts == 3


def cases(seed: int) -> list[Case]:
    """Twenty problems of the benchmarks: three in four are tiny, and the rest small."""
    problems = [generate("tiny" if index % 4 else "small", 100 * seed + index) for index in range(20)]
    return [Case(problem, solver.validate(problem).resolved_problem) for problem in problems]
