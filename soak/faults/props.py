"""What the faults share: who calls, the server's limits, some problems, and ways to wait and to fail."""

import time
from collections.abc import Callable

import grpc
from google.protobuf.duration_pb2 import Duration

from benchmarks.problems import generate
from fleetplan.client import Client, ServiceError
from fleetplan.files import read_problem
from fleetplan.v1 import Job, Problem, SolveOptions
from soak.plans import EXAMPLES
from soak.server import PATIENCE

INNOCENT, CULPRIT, ACCOMPLICE = range(3)
PEER_SECONDS, OPEN_CALLS = 2, 150
SMALL = read_problem(EXAMPLES / "minimal.yaml")
HARD = generate("medium", 1)
# SCIP takes one core. The default search takes two, and would slow the innocent caller without any fault.
ENDLESS = SolveOptions(relative_gap=0, time_limit=Duration(seconds=3600), backend="scip")
_SECONDS_TO_COME_TRUE = 30


def bulky(label: str = "old") -> Problem:
    """A problem that is quick to solve, and whose job takes half a megabyte to store."""
    problem = Problem()
    problem.CopyFrom(SMALL)
    problem.sites.add(id="annex", it_power_kw=[20_000], electricity_price_per_kwh=[0.09])
    for number in range(1000):
        problem.existing_fleet.add(
            id=f"{label}-{number}-".ljust(60, "x"), system="h200", site="annex", units=1
        )
    return problem


def done(client: Client, problem: Problem = SMALL, display_name: str = "") -> Job:
    job = client.submit(problem, display_name=display_name, timeout=PATIENCE)
    return client.wait_job(job.id, timeout=PATIENCE)


def comes_true(condition: Callable[[], object]) -> bool:
    give_up = time.monotonic() + _SECONDS_TO_COME_TRUE
    while not (is_true := bool(condition())) and time.monotonic() < give_up:
        time.sleep(0.1)
    return is_true


def code_of(call: Callable[[], object]) -> grpc.StatusCode:
    try:
        call()
    except ServiceError as error:
        code: grpc.StatusCode = error.code
        return code
    return grpc.StatusCode.OK
