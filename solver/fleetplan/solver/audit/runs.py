"""Checks that each training run stays in one place, and is done by its deadline."""

from collections import Counter
from collections.abc import Iterator

from fleetplan.solver.audit.facts import Facts, Violation, compare
from fleetplan.v1 import Plan, PlanStatus, Workload
from fleetplan.v1.words import percent

_TOLERANCE = 1e-5  # GPUs for one period


def work_of(run: Workload) -> float:
    """In demand-hours."""
    return run.training.gpu_hours if run.training.HasField("gpu_hours") else run.training.tokens / 3600


def work_left(facts: Facts, plan: Plan, run: Workload) -> float:
    steps = [step for step in plan.runs if step.workload == run.id]
    done = sum(step.gpus * facts.rate(run, step.system, facts.period_of[step.period]) for step in steps)
    return max(work_of(run) - done * facts.hours, 0)


def check_runs(facts: Facts, plan: Plan) -> Iterator[Violation]:
    """The allocations must be sound already. They vouch for each step's names, region and replicas."""
    stated = Counter(
        (step.workload, step.period, block, step.system, step.site, step.offer, step.gpus)
        for step in plan.runs
        for block in facts.blocks
    )
    allocated = Counter(
        (row.workload, row.period, row.block, row.system, row.site, row.offer, row.gpus)
        for row in plan.allocations
        if row.workload in facts.runs
    )
    if stated != allocated:
        yield Violation("runs", "runs and allocations disagree on the GPUs that a run holds.")
        return
    for run in facts.runs.values():
        yield from _check_run(facts, plan, run)


def _check_run(facts: Facts, plan: Plan, run: Workload) -> Iterator[Violation]:
    terms = run.training
    steps = sorted((step for step in plan.runs if step.workload == run.id), key=lambda step: step.period)
    if len({(step.system, step.site, step.offer) for step in steps}) > 1:
        yield Violation("training", f"{run.id} moves between systems, sites or offers.")
    elif len({step.period for step in steps}) < len(steps):
        yield Violation("runs", f"{run.id} has two rows for one period.")
    done = 0.0
    for step in steps:
        if step.period < terms.earliest_start:  # Labels sort as periods do.
            yield Violation("earliest_start", f"{run.id} runs in {step.period}, before it may start.")
        if step.period > terms.deadline:
            yield Violation("deadline", f"{run.id} runs in {step.period}, past its deadline.")
        if terms.HasField("max_gpus") and step.gpus > terms.max_gpus:
            yield Violation("max_gpus", f"{run.id} holds {step.gpus} GPUs, and can use {terms.max_gpus}.")
        done += step.gpus * facts.hours * facts.rate(run, step.system, facts.period_of[step.period])
        yield from compare("runs", (step.period, run.id), step, progress=min(done / work_of(run), 1))
    slack = _TOLERANCE * facts.hours * max(run.throughput_per_gpu.values())
    must = plan.status != PlanStatus.PLAN_STATUS_BEST_EFFORT and not run.HasField(
        "unserved_cost_per_demand_hour"
    )
    if must and (not steps or work_of(run) - done > slack):
        yield Violation("deadline", f"{run.id} is only {percent(done / work_of(run))} done by its deadline.")
