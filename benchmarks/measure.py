"""One timed solve. Each runs in a process of its own, so that its peak memory is its own."""

import asyncio
import datetime
import re
import resource
import sys
import tempfile
import time
from dataclasses import dataclass, field
from itertools import pairwise
from pathlib import Path

from benchmarks.problems import generate
from fleetplan import solver
from fleetplan.client import AsyncClient
from fleetplan.server import Settings, running
from fleetplan.v1 import Phase, SolveOptions

_LOG_LINE = re.compile(r"([\d.]+)%\s+\d+\s+\d+\s+\d+\s+\S+\s+([\d.]+)s$", re.MULTILINE)


@dataclass
class Result:
    seconds: float
    objective: float | None
    bound: float | None
    megabytes: float = 0
    phases: list[float] = field(default_factory=list)  # Seconds to read, build, search and finish.
    trail: list[tuple[float, float]] = field(default_factory=list)  # Seconds and gap.

    @property
    def gap(self):
        known = self.objective is not None and self.bound is not None
        return (self.objective - self.bound) / max(abs(self.objective), 1) if known else None


def measure(contender, problem, gap, seconds):
    """`contender` is `plain`, or a back end of fleetplan."""
    if contender == "plain":
        result, who = _plain(problem, gap, seconds), resource.RUSAGE_SELF
    else:
        result, who = asyncio.run(_served(contender, problem, gap, seconds)), resource.RUSAGE_CHILDREN
    result.megabytes = resource.getrusage(who).ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
    if result.gap is not None:
        result.trail.append((result.seconds, result.gap))
    return result


def _plain(problem, gap, seconds):
    """From building the model to the solver's answer, with the libraries warm."""
    from benchmarks import plain

    plain.solve(solver.validate(generate("tiny", 0)).resolved_problem, 0.5, 5)
    filled = solver.validate(problem).resolved_problem
    with tempfile.TemporaryDirectory() as folder:
        log, began = Path(folder) / "highs.log", time.perf_counter()
        objective, bound = plain.solve(filled, gap, seconds, log)
        took = time.perf_counter() - began
        logged = [(float(at), float(percent) / 100) for percent, at in _LOG_LINE.findall(log.read_text())]
    building = took - logged[-1][0] if logged else 0
    return Result(took, objective, bound, trail=[(building + at, share) for at, share in logged])


async def _served(backend, problem, gap, seconds):
    """From sending the request to holding the audited plan, over gRPC, on a warm server."""
    options = SolveOptions(relative_gap=gap, backend=backend, time_limit=datetime.timedelta(seconds=seconds))
    async with running(Settings(listen="127.0.0.1:0", workers=1)) as at, AsyncClient(at.grpc) as client:
        await client.plan(generate("tiny", 0), SolveOptions(relative_gap=0.5, backend=backend))
        entered, trail, began = {}, [], time.perf_counter()
        async for update in client.stream(problem, options):
            now = time.perf_counter() - began
            entered.setdefault(update.progress.phase, now)
            if update.progress.HasField("relative_gap"):
                trail.append((now, update.progress.relative_gap))
    steps = (Phase.PHASE_FORMULATING, Phase.PHASE_SEARCHING, Phase.PHASE_EVALUATING)
    marks = [0, *(entered.get(step, now) for step in steps), now]
    summary = update.plan.summary
    return Result(
        now,
        summary.objective if update.plan.HasField("summary") else None,
        summary.lower_bound if summary.HasField("lower_bound") else None,
        phases=[end - start for start, end in pairwise(marks)],
        trail=trail,
    )
