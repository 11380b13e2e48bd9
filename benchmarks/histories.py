"""The backtest on many histories: `python -m benchmarks.histories [--tuning] [--trend compound]`.

The tree's settings were chosen on the histories that `--tuning` gives. The others are for publishing.
"""

import argparse
import math
import random
import statistics
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from fleetplan import solver
from fleetplan.files import read_problem
from fleetplan.schema.periods import Calendar
from fleetplan.v1 import DemandRecord, Horizon, RunBacktestRequest

PROBLEM = Path(__file__).parents[1] / "examples" / "backtest.yaml"
QUARTERS = Calendar.of(Horizon(start="2022-Q1", periods=16))
KINDS = ("boom", "plateau", "slump")
# Each one's purchases so far, in thousands of H100 equivalents. They are Epoch AI's medians (MIT licence).
BUYERS = {
    "Microsoft": [15, 31, 47, 64, 85, 131, 206, 306, 439, 603, 803, 1125, 1549, 1998, 2529, 3132],
    "Meta": [8, 16, 25, 34, 44, 69, 108, 160, 231, 317, 423, 602, 859, 1128, 1453, 1833],
    "Amazon": [6, 12, 18, 25, 32, 50, 79, 116, 168, 230, 307, 456, 673, 901, 1155, 1418],
}


def history(kind, seed):
    """Demand that grows unevenly, and from some quarter on grows faster, levels off or falls for a while."""
    rng = random.Random(f"{kind}-{seed}")
    usual, noise = rng.uniform(0.03, 0.14), rng.uniform(0.03, 0.1)
    start = rng.randint(5, 10)
    changed, length = {
        "boom": (usual + rng.uniform(0.1, 0.25), rng.randint(3, 6)),
        "plateau": (0, QUARTERS.periods),
        "slump": (-rng.uniform(0.06, 0.18), rng.randint(3, 6)),
    }[kind]
    demands = [rng.uniform(300, 1200)]
    for quarter in range(1, QUARTERS.periods):
        growth = changed if start <= quarter < start + length else usual
        demands.append(demands[-1] * math.exp(rng.gauss(growth, noise)))
    return [round(demand) for demand in demands]


def histories(tuning):
    seeds = range(1, 12) if tuning else range(12, 17)
    seeded = {f"{kind}-{seed}": history(kind, seed) for kind in KINDS for seed in seeds}
    return seeded if tuning else BUYERS | seeded


def request_for(demands, trend):
    records = [
        DemandRecord(period=label, demand=demand)
        for label, demand in zip(QUARTERS.labels, demands, strict=True)
    ]
    return RunBacktestRequest(problem=read_problem(PROBLEM), history=records, trend=f"TREND_{trend.upper()}")


def _costs(request):
    results = solver.run_backtest(request).backtest.results
    assert not any(row.failure or row.cut_short for row in results), results
    return [row.objective for row in results]


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks.histories", description=__doc__)
    parser.add_argument("--tuning", action="store_true")
    parser.add_argument("--trend", choices=("linear", "compound", "flat"), default="linear")
    arguments = parser.parse_args()
    chosen = histories(arguments.tuning)
    requests = [request_for(demands, arguments.trend) for demands in chosen.values()]
    with ProcessPoolExecutor() as executor:
        costs = list(executor.map(_costs, requests))
    print("| History | Foresight | The forecast alone | A flat 25% buffer | The tree |")
    print("| --- | ---: | ---: | ---: | ---: |")
    over_foresight, behind_the_best = [], []
    for name, (*lived, foresight) in zip(chosen, costs, strict=True):
        over_foresight.append([cost / foresight - 1 for cost in lived])
        behind_the_best.append([cost / min(lived) - 1 for cost in lived])
        cells = [
            f"**{share:+.1%}**" if share == min(over_foresight[-1]) else f"{share:+.1%}"
            for share in over_foresight[-1]
        ]
        print(f"| {name} | ${foresight / 1e6:.1f}M | {' | '.join(cells)} |")
    for name, summed, table in (
        ("Mean", statistics.fmean, over_foresight),
        ("Most behind the best", max, behind_the_best),
    ):
        print(f"| {name} | | {' | '.join(f'{summed(shares):+.1%}' for shares in zip(*table, strict=True))} |")


if __name__ == "__main__":
    main()
