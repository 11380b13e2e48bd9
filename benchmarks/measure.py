"""One timed solve. Each runs in a process of its own, so that its peak memory is its own."""

import asyncio
import datetime
import math
import resource
import tempfile
import time
from dataclasses import dataclass, field
from itertools import pairwise
from pathlib import Path

import highspy

from benchmarks import peak_megabytes, timed
from benchmarks.problems import generate
from fleetplan import solver
from fleetplan.client import AsyncClient
from fleetplan.server import Settings, running
from fleetplan.v1 import Phase, SolveOptions

SEARCH = 2  # Its place among a timing's phases.


@dataclass
class Timing:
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
    """The timing of one solve by a contender, which is `exported` or a back end of fleetplan."""
    if contender == "exported":
        result, who = _exported(problem, gap, seconds), resource.RUSAGE_SELF
    else:
        result, who = asyncio.run(_served(contender, problem, gap, seconds)), resource.RUSAGE_CHILDREN
    result.megabytes = peak_megabytes(resource.getrusage(who))
    if result.gap is not None:
        result.trail.append((result.seconds, result.gap))
    return result


def _exported(problem, gap, seconds):
    """HiGHS with its default settings on the exported model. Only its search is timed."""
    highs = highspy.Highs()
    trail = []
    for name, value in {"log_to_console": False, "mip_rel_gap": gap, "time_limit": float(seconds)}.items():
        highs.setOptionValue(name, value)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "model.mps"
        path.write_text(solver.export_model(problem, "mps"))
        highs.readModel(str(path))
    highs.cbMipLogging.subscribe(
        lambda event: trail.append((event.data_out.running_time, event.data_out.mip_gap))
    )
    _, took, _ = timed(highs.run)
    found = highs.getInfo()
    figures = (found.objective_function_value, found.mip_dual_bound)
    objective, bound = (value if math.isfinite(value) else None for value in figures)
    return Timing(took, objective, bound, trail=[point for point in trail if math.isfinite(point[1])])


async def _served(backend, problem, gap, seconds):
    """The timing from sending the request to holding the audited plan, over gRPC, on a warm server."""
    options = SolveOptions(relative_gap=gap, backend=backend, time_limit=datetime.timedelta(seconds=seconds))
    async with running(Settings(listen="127.0.0.1:0", workers=1)) as at, AsyncClient(at.grpc) as client:
        await client.plan(generate("tiny", 0), SolveOptions(relative_gap=0.5, backend=backend))
        entered, trail = {}, []
        began = time.perf_counter()
        async for update in client.stream(problem, options):
            now = time.perf_counter() - began
            entered.setdefault(update.progress.phase, now)
            if update.progress.HasField("relative_gap"):
                trail.append((now, update.progress.relative_gap))
    steps = (Phase.PHASE_FORMULATING, Phase.PHASE_SEARCHING, Phase.PHASE_EVALUATING)
    marks = [0, *(entered.get(step, now) for step in steps), now]
    summary = update.plan.summary
    return Timing(
        now,
        summary.objective if update.plan.HasField("summary") else None,
        summary.lower_bound if summary.HasField("lower_bound") else None,
        phases=[end - start for start, end in pairwise(marks)],
        trail=trail,
    )
