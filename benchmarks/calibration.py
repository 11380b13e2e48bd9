"""How well the stated P90 of cost holds on fresh futures: `python -m benchmarks.calibration [FILE ...]`.

Each problem gets a growth spread, and is planned over its tree. Its scenarios have one P90, and a stress test
states another. The plan's commitments are then walked through other futures, to count those that pass each.
"""

import sys
from pathlib import Path

from benchmarks import DEMO
from fleetplan import solver
from fleetplan.files import read_problem
from fleetplan.runtime.executors.processes import Processes
from fleetplan.v1 import StressTestPlanRequest

GROWTH_SPREAD = 0.2
FRESH_FUTURES = 200
FILES = [DEMO.with_name(name) for name in ("minimal.yaml", "backtest.yaml", "quarterly.yaml", DEMO.name)]


def row_for(file, executor):
    problem = read_problem(file)
    problem.uncertainty.demand_spreads.add(growth_spread=GROWTH_SPREAD)
    plan = solver.plan(problem, executor=executor)
    request = StressTestPlanRequest(problem=problem, plan=plan)
    stated = solver.stress_test_plan(request, executor=executor).plan.stress_test.cost.p90.value
    request.problem.uncertainty.seed += 1
    request.futures = FRESH_FUTURES
    fresh = solver.stress_test_plan(request, executor=executor).plan.stress_test.outcomes
    of_plan = sum(row.npv_cost > plan.outlook.npv_cost.p90 for row in fresh) / len(fresh)
    of_test = sum(row.cost > stated for row in fresh) / len(fresh)
    return f"| {file.stem} | {of_plan:.1%} | {of_test:.1%} |"


def main(files):
    print("| Problem | Pass the scenarios' P90 | Pass the stress test's P90 |\n| --- | ---: | ---: |")
    with Processes() as executor:
        for file in files:
            print(row_for(file, executor), flush=True)


if __name__ == "__main__":
    main([Path(name) for name in sys.argv[1:]] or FILES)
