"""Checks that each training run stays in one place, and is done by its deadline."""

from collections import Counter
from collections.abc import Iterator

from fleetplan.schema.words import number, percent
from fleetplan.solver.audit.estate import Estate, usable_gpus
from fleetplan.solver.audit.facts import GPU_TOLERANCE, Facts, Misstatement, NotOffered, Violation, compare
from fleetplan.v1 import Plan, PlanStatus, RunStep, Workload


def work_of(run: Workload) -> float:
    """A run's work, in demand-hours."""
    return run.training.gpu_hours if run.training.HasField("gpu_hours") else run.training.tokens / 3600


def _steps_of(plan: Plan, run: Workload) -> list[RunStep]:
    """A run's rows in the order of their periods, which is the order of their labels."""
    return sorted((step for step in plan.runs if step.workload == run.id), key=lambda step: step.period)


def _work_in(facts: Facts, run: Workload, step: RunStep) -> float:
    rate = facts.rate(run, step.system, facts.period_of[step.period], step.offer)
    return step.gpus * facts.hours_held(step) * rate


def work_left(facts: Facts, plan: Plan, run: Workload) -> float:
    return max(work_of(run) - sum(_work_in(facts, run, step) for step in _steps_of(plan, run)), 0)


def check_run_terms(facts: Facts, plan: Plan) -> Iterator[Violation]:
    for run in facts.runs.values():
        steps = _steps_of(plan, run)
        if len({(step.system, step.site, step.offer) for step in steps}) > 1:
            yield NotOffered("training", f"{run.id} moves between systems, sites or offers.")
        elif len({step.period for step in steps}) < len(steps):
            yield NotOffered("runs", f"{run.id} has two rows for one period.")
        yield from dict.fromkeys(found for step in steps for found in _check_step(facts, run, step))


def _check_step(facts: Facts, run: Workload, step: RunStep) -> Iterator[Violation]:
    terms = run.training
    holds = f"{run.id} holds {step.gpus} GPUs in {step.period}"
    if step.period < terms.earliest_start:
        yield NotOffered("earliest_start", f"{run.id} runs in {step.period}, before its earliest_start.")
    if step.period > terms.deadline:
        yield NotOffered("deadline", f"{run.id} runs in {step.period}, past its deadline.")
    if terms.HasField("max_gpus") and step.gpus > terms.max_gpus:
        yield NotOffered("max_gpus", f"{holds}, and its max_gpus is {terms.max_gpus}.")
    if step.gpus % (replica := run.gpus_per_replica.get(step.system, 1)):
        yield NotOffered("gpus_per_replica", f"{holds}, and its gpus_per_replica is {replica}.")
    if step.HasField("hours") and not (step.offer and facts.offers[step.offer].hourly):
        yield NotOffered("hourly", f"{holds} for only some hours, which takes an hourly offer.")
    elif not 0 <= facts.hours_held(step) <= facts.hours:
        yield NotOffered("runs", f"{holds} for {number(step.hours)} hours, of {number(facts.hours)}.")
    elif step.HasField("hours"):
        multiple = facts.offers[step.offer].gpu_multiple
        if step.gpus * step.hours / facts.hours < step.gpus % multiple - GPU_TOLERANCE:
            yield NotOffered("gpu_multiple", f"{holds}, and can release only whole lots of {multiple}.")
    if not run.throughput_per_gpu.get(step.system):
        yield NotOffered("throughput_per_gpu", f"{step.system} cannot serve {run.id}.")
    if run.regions and facts.region(step) not in run.regions:
        yield NotOffered("regions", f"{run.id} may not run in {step.site or step.offer}.")
    for field in ("system", "site", "offer"):
        if (wanted := getattr(terms, field)) and wanted != getattr(step, field):
            yield NotOffered(field, f"{run.id} does not run on {wanted}, which its training.{field} asks.")


def check_run_room(facts: Facts, estate: Estate, plan: Plan) -> Iterator[Violation]:
    held: Counter[tuple[str, tuple[str, str, str]]] = Counter()
    for step in plan.runs:
        held[step.period, (step.system, step.site, step.offer)] += step.gpus
    for (label, place), gpus in held.items():
        there = min(usable_gpus(facts, estate, facts.period_of[label], b, place) for b in facts.blocks)
        if gpus > there + GPU_TOLERANCE:
            system, site, offer = place
            holds = f"Runs hold {gpus} {system} GPUs of {site or offer} in {label}"
            yield Violation("runs", f"{holds}, and it can give {number(there)}.")


def check_runs(facts: Facts, plan: Plan) -> Iterator[Violation]:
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
        yield Misstatement("runs", "runs and allocations disagree on the GPUs that a run holds.")
        return
    for run in facts.runs.values():
        yield from _check_progress(facts, plan, run)


def _check_progress(facts: Facts, plan: Plan, run: Workload) -> Iterator[Violation]:
    done = 0.0
    for step in _steps_of(plan, run):
        done += _work_in(facts, run, step)
        yield from compare("runs", (step.period, run.id), step, progress=min(done / work_of(run), 1))
    tolerance = GPU_TOLERANCE * facts.hours * max(run.throughput_per_gpu.values())
    must_finish = plan.status != PlanStatus.PLAN_STATUS_BEST_EFFORT
    must_finish &= not run.HasField("unserved_cost_per_demand_hour")
    if must_finish and (not done or work_of(run) - done > tolerance):
        yield Violation("deadline", f"{run.id} is only {percent(done / work_of(run))} done by its deadline.")
