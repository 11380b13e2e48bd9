"""Starting, stopping and killing a server, and losing its workers."""

import asyncio
import os
import resource
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager, closing

import grpc
import pytest

from fleetplan import solver
from fleetplan.client import Client, ServiceError
from fleetplan.runtime import Caps, OverCapError, WorkerLostError, WorkerPool
from fleetplan.runtime.messages import HEARTBEAT_SECONDS
from fleetplan.runtime.process import WorkerProcess
from fleetplan.server import Settings, SetupError, running
from fleetplan.server.access import ANONYMOUS
from fleetplan.server.calls import Call
from fleetplan.server.engine import Engine
from fleetplan.server.jobs.runner import Runner
from fleetplan.server.jobs.service import Jobs
from fleetplan.server.jobs.store import Store
from fleetplan.server.metrics import Metrics
from fleetplan.server.planner import Planner
from fleetplan.solver.pipeline.prepare import prepare
from fleetplan.v1 import (
    JobState,
    Plan,
    StopReason,
    StreamPlanRequest,
    SubmitJobRequest,
    WatchJobRequest,
)
from tests.generate import hard
from tests.problems import FEASIBLE, OPTIMAL, hall, message, paper, rows, work
from tests.processes import ENDLESS, PATIENCE, children, ends, run, serving, until_there_is_a_plan, written

EASY, HARD = message(paper()), message(hard())
CALL = Call(ANONYMOUS, "test")
on_linux = pytest.mark.skipif(sys.platform != "linux", reason="It reads /proc")


def test_the_default_address_is_loopback():
    assert Settings().listen.startswith("127.0.0.1:")


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"listen": "0.0.0.0:0"}, "--insecure"),
        ({"http_listen": "0.0.0.0:0"}, "--insecure"),
        ({"listen": "50051"}, "HOST:PORT"),
        ({"listen": "localhost:99999"}, "HOST:PORT"),
        ({"pyomo_solvers": ("gurob",)}, "Did you mean 'gurobi'"),
        ({"tls_cert": "cert.pem"}, "both --tls-cert and --tls-key"),
        ({"tls_cert": __file__, "tls_key": __file__}, "must be a PEM certificate"),
    ],
)
def test_bad_settings_are_refused_before_anything_listens(settings, words, monkeypatch):
    monkeypatch.setattr(grpc.aio, "server", lambda **_: pytest.fail("A server was made."))
    with pytest.raises(SetupError, match=words):
        asyncio.run(running(Settings(**settings)).__aenter__())


def test_a_second_server_cannot_share_the_port(address):
    second = run("serve", env=os.environ | {"FLEETPLAN_LISTEN": address})
    assert (second.returncode, second.stdout) == (1, "")
    assert second.stderr == f"Cannot listen on {address}. Is another server using it?\n"


@on_linux
def test_jobs_outlive_a_kill_a_drain_a_new_catalog_and_a_full_disk_and_no_worker_outlives_its_server(
    tmp_path,
):
    durable = ("--data-dir", tmp_path / "data", "--drain-seconds", 0)
    catalog = written(tmp_path, {"version": "ours", "systems": [{"id": "h100", "unit_price": 7}]})
    from_catalog = message(
        paper(systems={"id": "h100"}, workloads=work([8, 8], throughput_per_gpu={"h100": 1}), periods=2)
    )
    from_catalog.systems[0].lead_time_months = 0

    with serving(*durable, "--catalog", catalog) as (server, address), Client(address) as client:
        long, short = client.submit(HARD, ENDLESS), client.submit(from_catalog, request_id="once")
        until_there_is_a_plan(client.watch_job(long.id))
        workers = children(server.pid)
        server.kill()
        assert list(map(ends, workers)) == [True] * 3

    with Client(address) as client, ThreadPoolExecutor() as threads:
        with serving(*durable, "--listen", address) as (server, _):
            watch = client.watch_job(long.id, timeout=4 * PATIENCE)
            best = until_there_is_a_plan(watch).progress.objective
            watched = threads.submit(list, watch)
            with closing(client.stream(HARD, ENDLESS)) as updates:
                until_there_is_a_plan(updates)
                workers = children(server.pid)
                server.terminate()
                *_, last = updates
            assert (last.plan.status, rows(last.plan.warnings, "code").count("SERVER_STOPPED")) == (
                FEASIBLE,
                1,
            )
            assert server.wait(PATIENCE) == 0
            assert list(map(ends, workers)) == [True] * 3

        with serving(*durable, "--listen", address) as (server, _), Client(address) as fresh:
            fresh.cancel_job(long.id)
            cancelled = watched.result()[-1]
            assert (cancelled.state, cancelled.failed_attempts) == (JobState.JOB_STATE_CANCELLED, 0)
            assert cancelled.result.plan.summary.objective <= best * (1 + 1e-9)
            assert fresh.submit(from_catalog, request_id="once").id == short.id
            done = fresh.wait_job(short.id, timeout=PATIENCE)
            assert (done.result.plan.summary.capex, done.versions.catalog[-6:]) == (7, "+ ours")

            limits = resource.prlimit(server.pid, resource.RLIMIT_FSIZE)
            resource.prlimit(server.pid, resource.RLIMIT_FSIZE, (1, limits[1]))
            with pytest.raises(ServiceError, match=r"RESOURCE_EXHAUSTED.*disk is full"):
                fresh.submit(message(paper(sites=hall(id="refused"))))
            assert (fresh.get_job(short.id), fresh.plan(EASY).status) == (done, OPTIMAL)
            resource.prlimit(server.pid, resource.RLIMIT_FSIZE, limits)
            later = fresh.submit(EASY)
            assert rows(fresh.list_jobs(), "id") == [later.id, short.id, long.id]


@asynccontextmanager
async def one_worker(folder, **limits):
    """Its pool, and the handlers of both services."""
    settings, metrics = Settings(workers=1, **limits), Metrics()
    async with (
        Store(folder, metrics) as store,
        Engine(settings, metrics) as engine,
        Runner(store, engine, settings, metrics) as runner,
        asyncio.timeout(4 * PATIENCE),
    ):
        yield engine.pool, Planner(engine), Jobs(runner, engine)


async def endless_job(jobs):
    request = SubmitJobRequest(request={"plan": {"problem": HARD, "options": ENDLESS}})
    job = (await jobs.submit_job(request, CALL)).job
    async for update in jobs.watch_job(WatchJobRequest(job_id=job.id), CALL):
        yield update.job


def test_a_job_that_passes_the_memory_cap_fails_without_being_run_again(tmp_path):
    async def use():
        async with one_worker(tmp_path, max_solve_memory_mb=1) as (_, _, jobs):
            return [job async for job in endless_job(jobs)][-1]

    job = asyncio.run(use())
    assert (job.state, job.failed_attempts) == (JobState.JOB_STATE_FAILED, 1)
    assert (job.error.code, "memory cap of 1 MB" in job.error.message) == ("RESOURCE_EXHAUSTED", True)


def test_a_job_fails_with_its_third_worker_and_a_call_ends_with_its_first_and_each_keeps_its_best_plan(
    tmp_path,
):
    async def use():
        async with one_worker(tmp_path) as (pool, planner, jobs):
            struck = set()
            async for job in endless_job(jobs):
                if job.progress.HasField("objective") and job.start_time.ToNanoseconds() not in struck:
                    struck.add(job.start_time.ToNanoseconds())
                    os.kill(*pool.pids, signal.SIGKILL)
            assert (job.state, job.error.code) == (JobState.JOB_STATE_FAILED, "ABORTED")
            assert job.failed_attempts == len(struck) == 3
            (worker,) = pool.pids
            async for update in planner.stream_plan(StreamPlanRequest(problem=HARD, options=ENDLESS), CALL):
                if worker and update.progress.HasField("objective"):
                    worker = os.kill(worker, signal.SIGKILL)
            return job.result.plan, update.plan

    for plan in asyncio.run(use()):
        assert (plan.status, plan.stop_reason) == (FEASIBLE, StopReason.STOP_REASON_WORKER_LOST)


def test_a_worker_that_passes_the_time_cap_is_killed():
    async def overrun():
        async with WorkerPool(1, caps=Caps(seconds=0.1)) as pool, asyncio.timeout(PATIENCE):
            (worker,) = pool.pids
            with pytest.raises(OverCapError, match="time cap"):
                await pool.search(prepare(HARD, ENDLESS, solver.get_catalog()))
            assert ends(worker)

    asyncio.run(overrun())


def test_a_worker_that_dies_while_idle_costs_nothing_and_one_that_freezes_leaves_its_best_plan():
    prepared, best = prepare(HARD, ENDLESS, solver.get_catalog()), Plan()

    async def strike_twice():
        async with WorkerPool(1, patience=2) as pool, asyncio.timeout(2 * PATIENCE):
            os.kill(pool.pids[0], signal.SIGKILL)

            def freeze(found):
                best.CopyFrom(found)
                os.kill(pool.pids[0], signal.SIGSTOP)

            with pytest.raises(WorkerLostError):
                await pool.search(prepared, on_best=freeze)
            return await pool.recover(prepared, best)

    plan = asyncio.run(strike_twice())
    assert (plan.status, plan.stop_reason) == (FEASIBLE, StopReason.STOP_REASON_WORKER_LOST)
    assert 0 < plan.summary.objective <= best.summary.objective * (1 + 1e-9)


def test_an_idle_worker_sends_nothing_and_once_it_is_dead_the_heir_to_its_number_is_spared(monkeypatch):
    async def use(heir):
        worker = await WorkerProcess.start()
        with pytest.raises(WorkerLostError):
            await worker.receive(2 * HEARTBEAT_SECONDS)
        await worker.kill()
        monkeypatch.setattr(WorkerProcess, "pid", heir.pid)
        await worker.kill()

    with subprocess.Popen(["cat"], stdin=subprocess.PIPE, process_group=0) as heir:
        asyncio.run(use(heir))
    assert heir.returncode == 0
