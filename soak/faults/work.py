"""Callers who ask for much work."""

import time
from collections.abc import Iterator
from contextlib import ExitStack, closing

import grpc

from fleetplan.v1 import Horizon, Problem, System, ValidateProblemRequest
from fleetplan.v1.planner_service_pb2_grpc import PlannerServiceStub
from soak.faults.props import ACCOMPLICE, CULPRIT, ENDLESS, HARD, OPEN_CALLS, SMALL, code_of, comes_true
from soak.server import PATIENCE, SoakServer

_SECONDS_TO_STAY = 3


def slow_checks(server: SoakServer) -> Iterator[str]:
    """Two callers ask to validate problems that take many seconds each, and then leave."""
    problem = Problem(
        horizon=Horizon(start="2027", periods=1), systems=[System(id="h200")], sites=SMALL.sites
    )
    for number in range(2000):
        inference = {"model": "llama3.1-70b", "input_tokens": 500 + number, "output_tokens": 200}
        unit = "DEMAND_UNIT_REQUESTS_PER_SECOND"
        problem.workloads.add(id=f"load-{number}", demand=[10], demand_unit=unit, inference=inference)
    request = ValidateProblemRequest(problem=problem)
    with grpc.insecure_channel(server.address) as channel:
        validate = PlannerServiceStub(channel).ValidateProblem
        calls = [
            validate.future(request, metadata=server.metadata(caller))
            for caller in (CULPRIT, ACCOMPLICE) * 20
        ]
        if not comes_true(lambda: server.metric('fleetplan_queue_waiting{queue="slow_checks"') > 30):
            yield "The metrics do not show the checks that wait."
        time.sleep(_SECONDS_TO_STAY)
        if any(call.done() and call.result().errors for call in calls):
            yield "The problem that should be slow to check has errors."
        for call in calls:
            call.cancel()
    if not comes_true(lambda: not server.metric('fleetplan_queue_running{queue="slow_checks"')):
        yield "The checks went on after their callers had left."


def long_solves(server: SoakServer) -> Iterator[str]:
    """One caller asks for more endless plans than there are workers."""
    with server.client(CULPRIT) as client, ExitStack() as streams:
        for _ in range(5):
            next(streams.enter_context(closing(client.stream(HARD, ENDLESS, timeout=PATIENCE))))
        with server.client(ACCOMPLICE) as other:
            if (code := code_of(lambda: other.plan(SMALL, timeout=30))) != grpc.StatusCode.OK:
                yield f"Another caller's plan ended with {code.name}."
        time.sleep(_SECONDS_TO_STAY)


def many_calls(server: SoakServer) -> Iterator[str]:
    """One caller opens as many watches as it may, and then one more."""
    with server.client(CULPRIT) as client, ExitStack() as watches:
        job = client.submit(HARD, ENDLESS, timeout=PATIENCE)
        for _ in range(OPEN_CALLS):
            next(watches.enter_context(closing(client.watch_job(job.id, timeout=PATIENCE))))
        if (
            code := code_of(lambda: client.get_job(job.id, timeout=PATIENCE))
        ) != grpc.StatusCode.RESOURCE_EXHAUSTED:
            yield f"A call past the cap ended with {code.name}."
        watches.close()
        if not comes_true(lambda: code_of(lambda: client.cancel_job(job.id)) == grpc.StatusCode.OK):
            yield "The caller was still refused after its calls had ended."
