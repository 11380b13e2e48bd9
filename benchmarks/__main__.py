"""Runs the benchmarks, one solve at a time, and prints their tables as Markdown."""

import argparse
import multiprocessing
import statistics
import sys
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import NamedTuple

from benchmarks.measure import measure
from benchmarks.plot import plot
from benchmarks.problems import generate
from fleetplan.files import read_problem

DEMO = Path(__file__).parents[1] / "examples" / "enterprise.yaml"
OWN_SECONDS, SCIP_SECONDS = 60, 30


class Case(NamedTuple):
    name: str  # KIND-SEED, `demo`, or a file.
    gap: float
    rival_seconds: float  # 0 leaves both rivals out.

    def problem(self):
        if self.name == "demo" or Path(self.name).is_file():
            return read_problem(DEMO if self.name == "demo" else self.name)
        kind, seed = self.name.rsplit("-", 1)
        return generate(kind, int(seed))


QUICK = [
    Case("tiny-1", 0.005, 5),
    Case("small-1", 0.005, 5),
    Case("medium-1", 0.01, 10),
    Case("large-1", 0.005, 0),
]
FULL = [
    Case("tiny-1", 0.005, 60),
    Case("small-1", 0.005, 60),
    *(Case(f"medium-{seed}", 0.01, 200) for seed in (1, 2, 3)),
    *(Case(f"medium-{seed}", 0.005, 0) for seed in (1, 2, 3)),
    Case("firm-1", 0.005, 60),
    Case("demo", 0.005, 0),
    *(Case(f"deals-{seed}", 0.01, 0) for seed in range(1, 6)),
    *(Case(f"replicas-{seed}", gap, 0) for gap in (0.01, 0.005) for seed in (1, 2)),
    Case("large-replicas-1", 0.01, 0),
    Case("long-1", 0.01, 60),
    *(Case(f"long-{seed}", 0.01, 0) for seed in (2, 3)),
    Case("large-1", 0.005, 60),
    Case("huge-1", 0.005, 0),
    *(Case(f"{size}-futures-{seed}", 0.01, 0) for size in ("small", "medium") for seed in (1, 2)),
    Case("medium-cvar-1", 0.01, 0),
]


def run(case):
    limits = {
        "highs": OWN_SECONDS,
        "exported": case.rival_seconds,
        "scip": min(case.rival_seconds, SCIP_SECONDS),
    }
    results = {}
    for contender, seconds in limits.items():
        if seconds:
            print(f"{case.name} on {contender}...", file=sys.stderr, flush=True)
            with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
                results[contender] = pool.submit(
                    measure, contender, case.problem(), case.gap, seconds
                ).result()
    costs = [result.objective for result in results.values() if result.objective is not None]
    bounds = [result.bound for result in results.values() if result.bound is not None]
    if costs and bounds and max(bounds) > min(costs) * (1 + 1e-6):
        sys.exit(f"{case.name}: one contender's bound lies above another's cost: {results}")
    return results


def cells(result):
    if result is None:
        return ["", "", ""]
    return [
        f"{result.seconds:.2f}",
        "no plan" if result.gap is None else f"{result.gap:.2%}",
        f"{result.megabytes:.0f}",
    ]


def print_table(header, rows):
    for row in (header, ["---", *["---:"] * (len(header) - 1)], *rows):
        print("| " + " | ".join(row) + " |")
    print()


def report(runs):
    speed, phases, medium_ratios = [], [], []
    for case, results in runs:
        own, rival, start = (
            results["highs"],
            results.get("exported"),
            [Path(case.name).stem, f"{case.gap:.1%}"],
        )
        ratio = ""
        if rival:
            stopped = rival.gap is None or rival.gap > case.gap * 1.001
            ratio = f"{'over ' if stopped else ''}{rival.seconds / own.seconds:.1f}"
            medium_ratios += [rival.seconds / own.seconds] if start[0].startswith("medium") else []
        speed.append([*start, *cells(own), *cells(rival), ratio, *cells(results.get("scip"))])
        phases.append(
            [*start, *(f"{seconds:.2f}" for seconds in own.phases), f"{1 - own.phases[2] / own.seconds:.0%}"]
        )
    header = [
        "Problem",
        "Asked",
        "fleetplan s",
        "Gap",
        "MB",
        "HiGHS s",
        "Gap",
        "MB",
        "Ratio",
        "SCIP s",
        "Gap",
        "MB",
    ]
    print_table(header, speed)
    if medium_ratios:
        mean = statistics.geometric_mean(medium_ratios)
        print(f"Geometric mean of the ratio on the medium problems: {mean:.0f}.\n")
    print_table(
        ["Problem", "Asked", "Read s", "Build s", "Search s", "Finish s", "Outside the search"], phases
    )


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument(
        "problems", nargs="*", help="files, or names such as medium-7, in place of the usual set"
    )
    parser.add_argument("--quick", action="store_true", help="a few problems, in about a minute")
    parser.add_argument("--gap", type=float, default=0.005, help="for the problems named")
    parser.add_argument(
        "--rival-seconds", type=float, default=0, help="for the problems named; 0 runs no rival"
    )
    parser.add_argument("--plot", type=Path, metavar="FILE.png", help="draw the gap against time")
    arguments = parser.parse_args()
    cases = [Case(name, arguments.gap, arguments.rival_seconds) for name in arguments.problems]
    runs = [(case, run(case)) for case in cases or (QUICK if arguments.quick else FULL)]
    report(runs)
    if arguments.plot:
        raced = [(Path(case.name).stem, case.gap, results) for case, results in runs if "exported" in results]
        telling = [row for row in raced if row[0] in ("medium-1", "firm-1", "long-1")]
        plot(telling or raced or [(case.name, case.gap, results) for case, results in runs], arguments.plot)


if __name__ == "__main__":
    main()
