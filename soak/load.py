"""A hundred callers at once, with health checks and memory watched from another process."""

import json
import multiprocessing
import statistics
import time
from collections import Counter
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from random import Random
from typing import Any

import grpc
import psutil
from google.protobuf import json_format
from grpc_health.v1 import health_pb2, health_pb2_grpc

from fleetplan.client import Client, ServiceError
from fleetplan.v1 import Plan, PlanFleetRequest, PlanFleetResponse, Problem
from soak.plans import Case, cases
from soak.server import PATIENCE, SoakServer, serving

CALLERS = 100
MOST_HEALTH_SECONDS = 0.1
MOST_GROWTH = 0.05
_SECONDS_BETWEEN_CHECKS = 0.05


def run(folder: Path, seconds: int, seed: int) -> tuple[str, list[str]]:
    problems = cases(seed)
    with (
        serving(folder, f"--max-queued={CALLERS // 2}", callers=CALLERS) as server,
        ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as watcher,
        ThreadPoolExecutor(CALLERS) as pool,
    ):
        watcher.submit(_memory, server.process.pid).result()  # It has loaded before the clock starts.
        watching = watcher.submit(_watch, server.address, server.process.pid, seconds)
        end = time.monotonic() + seconds
        callers = [pool.submit(_keep_calling, server, number, problems, end) for number in range(CALLERS)]
        tallies = [caller.result() for caller in callers]
        waits, sizes = watching.result()
        faults = server.unexpected_failures()
    outcomes = sum(tallies, Counter[str]())
    plans, refusals = outcomes.pop("plan", 0), outcomes.pop("refusal", 0)
    faults += [f"{number} x {fault}" for fault, number in outcomes.items()]
    if not plans:
        faults.append("No call ended in a plan.")
    if (health := statistics.quantiles(waits, n=100, method="inclusive")[-1]) >= MOST_HEALTH_SECONDS:
        faults.append(f"Health is slower than {1000 * MOST_HEALTH_SECONDS:.0f} ms.")
    memory = []
    for name, series in zip(("server", "workers"), zip(*sizes, strict=True), strict=True):
        fifth = len(series) // 5  # The first is for warming up.
        early, late = statistics.median(series[fifth : 2 * fifth]), statistics.median(series[-fifth:])
        memory.append(f"{name} {early / 2**20:.0f} to {late / 2**20:.0f} MiB")
        if late > early * (1 + MOST_GROWTH):
            faults.append(f"The memory of the {name} grew by {late / early - 1:.1%}.")
    return (
        f"{CALLERS} callers for {seconds} s: {plans} plans, {refusals} clean refusals, {outcomes.total()} "
        f"other endings. Health p99 {1000 * health:.1f} ms in {len(waits)} checks. "
        f"Memory: {', '.join(memory)}."
    ), faults


def _watch(address: str, pid: int, seconds: int) -> tuple[list[float], list[tuple[int, int]]]:
    """Times health checks and samples memory. Checks keep to a schedule, so a stall counts for each."""
    with grpc.insecure_channel(address) as channel, ThreadPoolExecutor(32) as pool:
        stub: Any = health_pb2_grpc.HealthStub(channel)

        def check(due: float) -> float:
            answer = stub.Check(health_pb2.HealthCheckRequest(), timeout=PATIENCE)
            return time.monotonic() - due if answer.status == answer.SERVING else PATIENCE

        check(0)
        began, checks, sizes = time.monotonic(), [], []
        for tick in range(round(seconds / _SECONDS_BETWEEN_CHECKS)):
            time.sleep(max(began + tick * _SECONDS_BETWEEN_CHECKS - time.monotonic(), 0))
            checks.append(pool.submit(check, time.monotonic()))
            if tick % 10 == 0:
                sizes.append(_memory(pid))
        return [sent.result() for sent in checks], sizes


def _memory(pid: int) -> tuple[int, int]:
    server, workers = psutil.Process(pid), 0
    for worker in server.children():
        with suppress(psutil.NoSuchProcess):
            workers += worker.memory_info().rss
    return server.memory_info().rss, workers


def _keep_calling(server: SoakServer, caller: int, problems: list[Case], end: float) -> Counter[str]:
    random, outcomes = Random(caller), Counter[str]()
    with server.client(caller) as client:
        while time.monotonic() < end:
            case = random.choice(problems)
            answer = _call(
                server, caller, client, case.problem, random.choice(["plan", "stream", "job", "http"])
            )
            if isinstance(answer, Plan):
                outcomes[next(iter(case.faults(answer)), "plan")] += 1
            elif isinstance(answer, str):
                outcomes[answer] += 1
                time.sleep(1)
            else:
                outcomes["refusal"] += 1
                time.sleep(max(min(answer, end - time.monotonic()), 0))
    return outcomes


def _call(server: SoakServer, caller: int, client: Client, problem: Problem, way: str) -> Plan | float | str:
    """A plan, or the seconds that a clean refusal says to wait, or else what went wrong."""
    try:
        if way == "plan":
            return client.plan(problem, timeout=PATIENCE)
        if way == "stream":
            return list(client.stream(problem, timeout=PATIENCE))[-1].plan
        if way == "job":
            return client.wait_job(client.submit(problem, timeout=PATIENCE).id, timeout=PATIENCE).result.plan
        request = json_format.MessageToJson(PlanFleetRequest(problem=problem), indent=None).encode()
        status, body = server.http(caller, "/fleetplan.v1.PlannerService/PlanFleet", request)
    except ServiceError as error:
        clean = error.code == grpc.StatusCode.RESOURCE_EXHAUSTED
        return error.retry_seconds if clean and error.retry_seconds else f"{way}: {error}"
    except OSError as error:
        return f"{way}: {error}"
    if status == 200:
        return json_format.Parse(body, PlanFleetResponse()).plan
    details = [row["debug"] for row in json.loads(body).get("details", []) if "retry_delay" in row["debug"]]
    return float(details[0]["retry_delay"][:-1]) if status == 429 and details else f"{way}: {body[:200]!r}"
