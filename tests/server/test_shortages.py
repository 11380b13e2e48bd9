"""A server that is short of open files or of time for a request, and one that has too many connections."""

import asyncio
import math
import os
import resource
import socket
import time
from contextlib import ExitStack, contextmanager
from functools import partial

import psutil
import pytest

from fleetplan import solver, v1
from fleetplan.runtime import WorkerPool
from fleetplan.runtime.parallel import Parallelism
from fleetplan.runtime.tasks import RunTask
from fleetplan.schema.studies import PLAN
from fleetplan.server import Settings
from fleetplan.server.access import Access, add_token, digest_of
from fleetplan.server.calls import Call, Caller, CallError, Code
from fleetplan.server.checks import LANES, Checks
from fleetplan.server.engine import Engine
from fleetplan.server.jobs.runner import Runner
from fleetplan.server.metrics import Metrics
from fleetplan.server.transport.connections import Connections, peer_at
from fleetplan.solver.operations import OPERATIONS
from fleetplan.solver.pipeline.scenarios import check
from tests.support.generate import hard
from tests.support.problems import message, paper, work
from tests.support.processes import ENDLESS, PATIENCE, ends
from tests.support.stores import ANN, format_1_in, with_store


@contextmanager
def _no_more_files():
    before = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (0, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_NOFILE, before)


def test_tokens_that_could_not_be_read_are_read_at_the_next_call(tmp_path):
    add_token(tmp_path / "tokens", "ann")
    access = Access(Settings(tokens=tmp_path / "tokens"))
    identify = partial(access.identify, digest_of(add_token(tmp_path / "tokens", "bob")), None)
    with pytest.raises(CallError) as caught, _no_more_files():
        identify()
    assert (caught.value.code, identify()) == (Code.UNAVAILABLE, Caller("bob"))


@pytest.mark.thorough
@pytest.mark.parametrize("failure", [OSError(24, "Too many open files"), "storage"])
def test_a_job_is_run_again_after_a_passing_failure(tmp_path, failure):
    async def run(store):
        read, failures = store.parts, [failure]

        async def parts(job_id, *names):
            if "inputs" not in names or not failures:
                return await read(job_id, *names)
            if isinstance(error := failures.pop(), OSError):
                raise error
            return await store.find(ANN, "nonesuch", [])  # SQLite fails, since there is no such column.

        store.parts, settings, metrics = parts, Settings(workers=1), Metrics()
        async with Engine(settings, metrics) as engine, Runner(store, engine, settings, metrics) as runner:
            (live,) = runner.live.values()
            while not live.job.done:
                await live.changed_from(live.job)
        return live.job.outcome, failures

    assert with_store(format_1_in(tmp_path), run) == ("optimal", [])


@pytest.mark.thorough
def test_slow_work_moves_out_of_the_way_of_quick_work_and_ends_with_its_call():
    metrics, request = Metrics(), v1.Problem()

    def running(lane):
        return metrics.registry.get_sample_value("fleetplan_queue_running", {"queue": lane})

    async def use():
        async with WorkerPool(1, more=LANES) as pool, asyncio.timeout(PATIENCE):
            checks = Checks(pool, 0, metrics)
            slow = asyncio.create_task(checks.check(Call(ANN, "slow"), partial(time.sleep, 999), request))
            while not (running("slow_checks") and pool.pids):
                await asyncio.sleep(0.05)
            assert await checks.check(Call(ANN, "quick"), partial(abs, -7), request) == 7
            before = set(pool.pids)
            slow.cancel()
            while not before - set(pool.pids):
                await asyncio.sleep(0.05)
            return running("slow_checks"), all(map(ends, before - set(pool.pids)))

    assert asyncio.run(use()) == (0, True)


def test_room_is_taken_from_whoever_holds_most_connections_and_idle_ones_go_first():
    with socket.create_server(("127.0.0.1", 0)) as listener, ExitStack() as stack:
        connections, near = Connections("test", listener.getsockname()[1], 4, Metrics()), {}
        for name in ("ann", "bob busy", "bob old", "bob new", "bob newest", "stranger"):
            near[name] = stack.enter_context(socket.create_connection(listener.getsockname()))
            stack.enter_context(listener.accept()[0])
            if name != "stranger":
                connection = connections.of(peer_at(*near[name].getsockname()))
                connection.caller, connection.open_calls = Caller(name[:3]), name.count("busy")
        assert connections.make_room()
        assert [near[name].recv(1) for name in ("bob old", "bob new")] == [b"", b""]
        for name in ("ann", "bob busy", "bob newest", "stranger"):
            with pytest.raises(BlockingIOError):
                near[name].recv(1, socket.MSG_DONTWAIT)


def _with_scenarios(*scenarios):
    share = {"probability": 1 / len(scenarios)}
    rows = [{"id": f"s{number}"} | share | row for number, row in enumerate(scenarios)]
    workloads = [work(id=f"w{number}") for number in range(20)]
    return message(paper(workloads=workloads) | {"uncertainty": {"scenarios": rows}})


def test_a_scenario_is_checked_only_for_the_workloads_that_it_could_take_past_a_limit(monkeypatch):
    checked = []
    monkeypatch.setattr(check, "check_magnitudes", lambda future, _: checked.append(len(future.workloads)))
    solver.validate(_with_scenarios({"demand_factor": 2}, {"workloads": [{"id": "w7", "demand": 5}]}))
    assert checked == [0, 1]


@pytest.mark.parametrize(
    "scenario",
    [
        {"workloads": [{"id": "w7", "demand": 1e10}]},
        {"workloads": [{"id": "w7", "demand": 1e8}], "demand_factor": 20},
        {"demand_factor": 20},
        {"throughput_factor": 0.1},
        {"systems": [{"id": "rack", "throughput_factor": 0.1}]},
    ],
)
def test_a_scenario_that_takes_a_workload_past_the_limit_is_refused_by_name(scenario):
    problem = _with_scenarios({}, scenario)
    problem.workloads[7].demand[:] = [10 if "workloads" in scenario else 2e8]
    (error,) = solver.validate(problem).errors
    assert (error.field, "workloads[w7]" in error.description) == ("problem.uncertainty.scenarios[1]", True)


@pytest.mark.thorough
def test_long_work_gives_way_and_the_next_work_gets_the_usual_priority():
    async def use():
        async with WorkerPool(1, long_work_seconds=1) as pool, asyncio.timeout(PATIENCE):
            niceness = partial(os.nice, 0)
            usual = await pool.check(niceness, PATIENCE)
            worker = psutil.Process(*pool.pids)
            long = asyncio.create_task(pool.check(partial(time.sleep, 1.5), PATIENCE))
            while worker.nice() == usual:
                await asyncio.sleep(0.05)
            assert worker.nice() > usual
            await long
            assert await pool.check(niceness, PATIENCE) == usual

    asyncio.run(use())


@pytest.mark.thorough
def test_a_solve_that_asks_for_a_long_time_gives_way_sooner():
    operation = OPERATIONS[PLAN]
    checked = operation.check(v1.PlanFleetRequest(problem=message(hard()), options=ENDLESS), None)

    async def use():
        async with WorkerPool(1, long_work_seconds=3600) as pool, asyncio.timeout(PATIENCE):
            worker = psutil.Process(*pool.pids)
            usual, stop = worker.nice(), asyncio.Event()
            task = RunTask(operation, checked, math.inf, Parallelism())
            solving = asyncio.create_task(pool.run(task, stop, lambda _: None))
            while worker.nice() == usual:
                await asyncio.sleep(0.05)
            assert worker.nice() > usual
            assert not solving.done()
            stop.set()
            await solving

    asyncio.run(use())
