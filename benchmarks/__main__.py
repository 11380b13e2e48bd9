"""Runs the benchmarks, one solve at a time, and prints their tables as Markdown."""

import argparse
import multiprocessing
import statistics
import sys
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import NamedTuple

from benchmarks import DEMO
from benchmarks.measure import SEARCH, measure
from benchmarks.plot import plot
from benchmarks.problems import generate
from fleetplan.files import read_problem

MANY_SEEDS = 10  # A kind of problem with this many gets one row for them all.


class Benchmark(NamedTuple):
    name: str  # KIND-SEED, `demo`, or a file.
    gap: float
    rival_seconds: float = 0  # 0 leaves both rivals out.
    seconds: float = 20

    def problem(self):
        if self.name == "demo" or Path(self.name).is_file():
            return read_problem(DEMO if self.name == "demo" else self.name)
        kind, seed = self.name.rsplit("-", 1)
        return generate(kind, int(seed))


QUICK = [
    Benchmark("buyer-401", 0.005, 10),
    Benchmark("demo", 0.005),
    Benchmark("medium-1", 0.01),
    Benchmark("large-1", 0.005),
]
FULL = [
    Benchmark("demo", 0.005, 30),
    *(Benchmark(f"buyer-{seed}", 0.005, 30 if seed <= 902 else 0) for seed in range(901, 941)),
    Benchmark("small-1", 0.005),
    Benchmark("medium-1", 0.01, 30),
    *(Benchmark(f"medium-{seed}", 0.01) for seed in (2, 3)),
    Benchmark("firm-1", 0.005),
    *(Benchmark(f"{kind}-{seed}", 0.01) for kind in ("deals", "long") for seed in range(901, 911)),
    Benchmark("replicas-1", 0.01),
    Benchmark("large-replicas-1", 0.01),
    Benchmark("large-1", 0.005),
    Benchmark("huge-1", 0.005, seconds=60),
]


def run(case):
    """Each contender's timing. It exits if one's bound contradicts another's plan."""
    limits = {"highs": case.seconds, "exported": case.rival_seconds, "scip": case.rival_seconds}
    results = {}
    for contender, seconds in limits.items():
        if seconds:
            print(f"{case.name} on {contender}...", file=sys.stderr, flush=True)
            with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
                measuring = pool.submit(measure, contender, case.problem(), case.gap, seconds)
                results[contender] = measuring.result()
    costs = [result.objective for result in results.values() if result.objective is not None]
    bounds = [result.bound for result in results.values() if result.bound is not None]
    if costs and bounds and max(bounds) > min(costs) * (1 + 1e-6):
        sys.exit(f"{case.name}: one contender's bound lies above another's cost: {results}")
    return results


def cells(result):
    gap = "no plan" if result.gap is None else f"{result.gap:.2%}"
    return [f"{result.seconds:.2f}", gap]


def print_table(header, rows):
    for row in (header, ["---", *["---:"] * (len(header) - 1)], *rows):
        print("| " + " | ".join(row) + " |")
    print()


def is_proven(case, result):
    return result.gap is not None and result.gap <= case.gap * 1.001


def kind_of(case):
    return "" if Path(case.name).is_file() else case.name.rpartition("-")[0]


def report_kinds(runs):
    """Print one row for each kind that has many seeds, and give the other runs."""
    kinds = Counter(kind_of(case) for case, _ in runs)
    many = [kind for kind, count in kinds.items() if kind and count >= MANY_SEEDS]
    rows = []
    for kind in many:
        own = [(case, results["highs"]) for case, results in runs if kind_of(case) == kind]
        proven = [result.seconds for case, result in own if is_proven(case, result)]
        median = statistics.median(result.seconds for _, result in own)
        within = [str(sum(seconds <= most for seconds in proven)) for most in (2, 5, 10, 20)]
        gaps = ", ".join(cells(result)[1] for case, result in own if not is_proven(case, result))
        rows.append([kind, f"{own[0][0].gap:.1%}", str(len(own)), f"{median:.1f}", *within, gaps])
    if rows:
        within = ["Within 2 s", "5 s", "10 s", "20 s"]
        print_table(["Kind", "Asked", "Problems", "Median s", *within, "Gaps of those not proven"], rows)
    return [(case, results) for case, results in runs if kind_of(case) not in many]


def report_times(runs):
    rows = []
    for case, results in runs:
        own = results["highs"]
        outside = f"{1 - own.phases[SEARCH] / own.seconds:.0%}"
        rows.append([Path(case.name).stem, f"{case.gap:.1%}", *cells(own), f"{own.megabytes:.0f}", outside])
    print_table(["Problem", "Asked", "Seconds", "Gap", "MB", "Outside the search"], rows)


def report_race(runs):
    rows = []
    for case, results in runs:
        own = results["highs"]
        row = [Path(case.name).stem, f"{case.gap:.1%}", *cells(own)]
        for rival in (results["exported"], results["scip"]):
            ratio = f"{'' if is_proven(case, rival) else 'over '}{rival.seconds / own.seconds:.1f}"
            row += [*cells(rival), ratio if is_proven(case, own) else ""]
        rows.append(row)
    header = ["Problem", "Asked", "fleetplan s", "Gap", "HiGHS s", "Gap", "Ratio", "SCIP s", "Gap", "Ratio"]
    print_table(header, rows)


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument(
        "problems", nargs="*", help="files, or names such as buyer-7, in place of the usual set"
    )
    parser.add_argument("--quick", action="store_true", help="a few problems, in about a minute")
    parser.add_argument("--gap", type=float, default=0.005, help="for the problems named")
    parser.add_argument(
        "--rival-seconds", type=float, default=0, help="for the problems named; 0 runs no rival"
    )
    parser.add_argument("--plot", type=Path, metavar="FILE.png", help="draw the gap against time")
    arguments = parser.parse_args()
    cases = [
        Benchmark(name, arguments.gap, arguments.rival_seconds, seconds=60) for name in arguments.problems
    ]
    runs = [(case, run(case)) for case in cases or (QUICK if arguments.quick else FULL)]
    raced = [(case, results) for case, results in runs if "exported" in results]
    report_times(report_kinds(runs))
    if raced:
        report_race(raced)
    if arguments.plot:
        drawn = (raced or runs)[:3]
        plot([(Path(case.name).stem, case.gap, results) for case, results in drawn], arguments.plot)


if __name__ == "__main__":
    main()
