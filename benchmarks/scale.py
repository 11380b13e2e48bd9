"""Times one stress test in one process, on every core, and on Dask, and checks that the results agree.

Run it as `python -m benchmarks.scale`. Without `--scheduler`, it starts a cluster on loopback.
"""

import argparse
import logging
import operator
import pickle
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path

from fleetplan import solver, v1
from fleetplan.files import read_problem
from fleetplan.runtime import Cluster, Processes
from fleetplan.solver.executor import usable_cores

DEMO = Path(__file__).parents[1] / "examples/enterprise.yaml"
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
    """An executor that notes how long its solves took, and what travelled."""

    def __init__(self, inner):
        self.width, self._inner, self.seconds, self.bytes_out, self.bytes_back = inner.width, inner, 0.0, 0, 0

    def map(self, task, items, cancel):
        began = time.perf_counter()
        results = self._inner.map(task, items, cancel)
        self.seconds += time.perf_counter() - began
        self.bytes_out, self.bytes_back = len(pickle.dumps((task, items))), len(pickle.dumps(results))
        return results


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("problem", nargs="?", type=Path, default=DEMO)
    parser.add_argument("--futures", type=int, default=200)
    parser.add_argument("--workers", type=int, default=usable_cores())
    parser.add_argument("--scheduler")
    flags = parser.parse_args()
    problem = read_problem(flags.problem)
    spreads = [] if problem.HasField("uncertainty") else [v1.DemandSpread(growth_spread=[0.2])]
    request = v1.StressTestPlanRequest(
        problem=problem, plan=solver.plan(problem), futures=flags.futures, demand_spreads=spreads
    )

    def timed(name, executor, alone=None):
        began = time.perf_counter()
        with executor:
            metered = Metered(executor)
            test = solver.stress_test_plan(request, executor=metered).plan.stress_test
        seconds = time.perf_counter() - began
        first_seconds, first_test = alone or (seconds, test)
        figures = f"{seconds:.1f} | {seconds - metered.seconds:.2f} | {first_seconds / seconds:.2f}"
        print(
            f"| {name} | {metered.width} | {figures} | {'yes' if test == first_test else 'NO'} |", flush=True
        )
        return seconds, test, metered

    print(
        "| Executor | Workers | Seconds | Outside the solves | Speed-up | Same result |\n"
        + "| --- " * 6
        + "|"
    )
    *alone, metered = timed("One process", Processes(1))
    timed("Processes", Processes(flags.workers), alone)
    with nullcontext(flags.scheduler) if flags.scheduler else local_cluster(flags.workers) as address:
        timed("Dask", Cluster(address), alone)
        overhead = _milliseconds_for_each_task(address)
    print(f"\nOne future: {metered.seconds / flags.futures:.3f} s in one process.")
    print(
        f"Pickled: {metered.bytes_out / 1e3:,.0f} kB out and {metered.bytes_back / 1e3:,.0f} kB back, in all."
    )
    print(f"An empty task on Dask: {overhead:.1f} ms, of this process and the cluster together.")


def _milliseconds_for_each_task(address: str, tasks: int = 500) -> float:
    with Cluster(address) as cluster:
        began = time.perf_counter()
        cluster.map(operator.is_, range(tasks), threading.Event())
        return 1000 * (time.perf_counter() - began) / tasks


if __name__ == "__main__":
    main()
