"""The same small solve in process, by gRPC and by HTTP, in turn."""

import json
import operator
import statistics
import time
from collections.abc import Callable
from pathlib import Path
from random import Random

from google.protobuf import json_format

from fleetplan import solver
from fleetplan.files import read_problem
from fleetplan.v1 import PlanFleetRequest
from soak.plans import EXAMPLES
from soak.server import serving

MOST_ADDED_SECONDS = 0.02
_WARM_UP_ROUNDS = 5


def run(folder: Path, rounds: int, seed: int) -> tuple[str, list[str]]:
    problem, random = read_problem(EXAMPLES / "minimal.yaml"), Random(seed)
    request = json_format.MessageToJson(PlanFleetRequest(problem=problem)).encode()
    with serving(folder) as server, server.client(0) as client:

        def by_http() -> float:
            _, body = server.http(0, "/fleetplan.v1.PlannerService/PlanFleet", request)
            return float(json.loads(body)["plan"]["summary"]["npv_cost"])

        ways: dict[str, Callable[[], float]] = {
            "in process": lambda: solver.plan(problem).summary.npv_cost,
            "gRPC": lambda: client.plan(problem).summary.npv_cost,
            "HTTP": by_http,
        }
        seconds: dict[str, list[float]] = {name: [] for name in ways}
        costs = set()
        for _ in range(_WARM_UP_ROUNDS + rounds):
            for name in random.sample(list(ways), len(ways)):
                began = time.perf_counter()
                costs.add(ways[name]())
                seconds[name].append(time.perf_counter() - began)
        faults = server.unexpected_failures()
    timed = {name: times[_WARM_UP_ROUNDS:] for name, times in seconds.items()}
    alone = timed.pop("in process")
    added = {name: statistics.median(map(operator.sub, times, alone)) for name, times in timed.items()}
    faults += [f"{name} adds too much." for name, extra in added.items() if extra >= MOST_ADDED_SECONDS]
    if len(costs) > 1:
        faults.append(f"The plans differ in cost: {costs}")
    adds = ", ".join(f"{name} adds {1000 * extra:.1f} ms" for name, extra in added.items())
    solve = f"a solve takes {1000 * statistics.median(alone):.1f} ms in process"
    return f"{solve}. {adds} (medians of {rounds}).", faults
