"""`make bench`: fleetplan beside plain HiGHS and SCIP, on seeded problems."""

import resource
import sys
import time
from pathlib import Path

DEMO = Path(__file__).parents[1] / "examples" / "enterprise.yaml"


def timed(work, *arguments):
    """The result of some work, with its seconds by the clock and of the processor."""
    wall, cpu = time.perf_counter(), time.process_time()
    result = work(*arguments)
    return result, time.perf_counter() - wall, time.process_time() - cpu


def peak_megabytes(usage: resource.struct_rusage) -> float:
    return usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
