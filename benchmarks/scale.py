"""Times one stress test in one process, on every core, and on Dask, and checks that the results agree.

Run it as `python -m benchmarks.scale`. Without `--scheduler`, it starts a cluster on loopback.
"""

import argparse
import logging
import operator
import pickle
import statistics
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from itertools import cycle, islice
from pathlib import Path
from types import SimpleNamespace

from benchmarks import DEMO
from fleetplan import solver, v1
from fleetplan.files import read_problem
from fleetplan.runtime import Cluster, Processes
from fleetplan.solver.executor import usable_cores

_ANY_PORT = "127.0.0.1:0"


@contextmanager
def local_cluster(workers: int) -> Iterator[str]:
    """The address of a scheduler whose workers are processes with one thread each."""
    from distributed import LocalCluster

    with LocalCluster(
        n_workers=workers,
        threads_per_worker=1,
        host="127.0.0.1",
        scheduler_port=0,
        dashboard_address=_ANY_PORT,
        worker_dashboard_address=_ANY_PORT,
        scheduler_kwargs={"dashboard": False},
        silence_logs=logging.CRITICAL,
    ) as cluster:
        yield cluster.scheduler_address


class Metered:
    """An executor that notes what its last `map` took. Only solves in this process are timed one by one."""

    def __init__(self, inner):
        self._inner = inner
        self.width = inner.width

    def map(self, task, items, cancel):
        def timed(item, cancel):
            began = time.perf_counter()
            result = task(item, cancel)
            self.each.append(time.perf_counter() - began)
            return result

        alone = isinstance(self._inner, Processes) and self.width == 1
        self.each = []
        self.task = pickle.dumps((task, items[0]))
        began = time.perf_counter()
        self.results = self._inner.map(timed if alone else task, items, cancel)
        self.seconds = time.perf_counter() - began
        return self.results


def seconds_outside(request, results) -> float:
    """The time outside the solves of a test against 1,000 scenarios. It reuses results already found."""
    many = v1.StressTestPlanRequest()
    many.CopyFrom(request)
    many.futures = 1000
    replay = SimpleNamespace(width=1, map=lambda _, items, __: list(islice(cycle(results), len(items))))
    began = time.perf_counter()
    solver.stress_test_plan(many, executor=replay)
    return time.perf_counter() - began


def measured(request, executor):
    began = time.perf_counter()
    with executor:
        run = Metered(executor)
        run.test = solver.stress_test_plan(request, executor=run).plan.stress_test
    run.total = time.perf_counter() - began
    return run


def seconds_to_send(address: str, task: bytes, times: int = 300) -> float:
    """This process's CPU time for a task as large as a real one. A local cluster's scheduler runs in it."""
    with Cluster(address) as cluster:
        cluster.map(operator.is_, [task], threading.Event())
        began = time.process_time()
        cluster.map(operator.is_, [task] * times, threading.Event())
        return (time.process_time() - began) / times


def print_estimate(alone: Metered, outside: float, send: float) -> None:
    each, slowest = statistics.mean(alone.each), max(alone.each)
    print(f"\nt {each:.3f} s, slowest {slowest:.2f} s, s {outside:.1f} s, d {1000 * send:.1f} ms, ", end="")
    print(f"a task {len(alone.task) / 1000:.0f} kB\n\n| W | 1000 t / W | 1000 d | In all | Speed-up |")
    one = outside + 1000 * each
    print(f"| 1 | {1000 * each:.0f} s | 0 | {one:.0f} s | 1 |")
    for workers in (100, 1000):
        solving = 1000 * each / workers
        total = outside + max(solving, 1000 * send) + slowest
        print(f"| {workers:,} | {solving:.1f} s | {1000 * send:.1f} s | {total:.1f} s | {one / total:.0f} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("problem", nargs="?", type=Path, default=DEMO)
    parser.add_argument("--futures", type=int, default=100)
    parser.add_argument("--workers", type=int, default=usable_cores())
    parser.add_argument("--scheduler")
    flags = parser.parse_args()
    problem = read_problem(flags.problem)
    spreads = [] if problem.HasField("uncertainty") else [v1.DemandSpread(growth_spread=0.2)]
    request = v1.StressTestPlanRequest(
        problem=problem, plan=solver.plan(problem), futures=flags.futures, demand_spreads=spreads
    )
    alone = measured(request, Processes(1))
    runs = {"One process": alone, "Processes": measured(request, Processes(flags.workers))}
    with nullcontext(flags.scheduler) if flags.scheduler else local_cluster(flags.workers) as address:
        runs["Dask"] = measured(request, Cluster(address))
        send = seconds_to_send(address, alone.task)
    print("| Executor | Workers | Seconds | Outside the solves | Speed-up | Same result |")
    for name, run in runs.items():
        figures = f"{run.total:.1f} | {run.total - run.seconds:.2f} | {alone.total / run.total:.2f}"
        print(f"| {name} | {run.width} | {figures} | {'yes' if run.test == alone.test else 'NO'} |")
    print_estimate(alone, seconds_outside(request, alone.results), send)


if __name__ == "__main__":
    main()
