"""Starting, stopping and killing a server, and losing its workers."""

import asyncio
import os
import resource
import signal
import subprocess
import sys
from contextlib import asynccontextmanager, closing
from functools import partial

import grpc
import pytest
from typer.testing import CliRunner

from fleetplan.cli.main import app
from fleetplan.client import Client, ServiceError
from fleetplan.runtime import Caps, WorkerLostError, WorkerPool
from fleetplan.runtime.messages import HEARTBEAT_SECONDS
from fleetplan.runtime.process import WorkerProcess
from fleetplan.server import Settings, SetupError, engine, logs, running
from fleetplan.server.access import ANONYMOUS
from fleetplan.server.calls import Call
from fleetplan.server.jobs.runner import Runner
from fleetplan.server.jobs.store import Store
from fleetplan.server.metrics import Metrics
from fleetplan.server.services.jobs import JobHandlers
from fleetplan.server.services.plain_calls import PlainCalls
from fleetplan.server.services.planner import PlannerHandlers
from fleetplan.server.storage.database import Database
from fleetplan.v1 import (
    CancelJobRequest,
    JobState,
    StopReason,
    StreamPlanRequest,
    SubmitJobRequest,
    WatchJobRequest,
)
from fleetplan.v1.job_service_pb2_grpc import JobServiceStub
from tests.support.generate import hard
from tests.support.problems import OPTIMAL, UNFINISHED, hall, message, paper, rows, work
from tests.support.processes import ENDLESS, PATIENCE, children, ends, serving, until_there_is_a_plan, written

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


def test_a_second_server_cannot_share_the_port(address, monkeypatch):
    monkeypatch.setattr(logs, "log_to_stderr", lambda _: None)  # It would outlast the test.
    second = CliRunner().invoke(app, "serve", env={"FLEETPLAN_LISTEN": address})
    assert (second.exception.status, second.stdout) == (1, "")
    assert str(second.exception) == f"Cannot listen on {address}. Is another server using it?"


@on_linux
@pytest.mark.thorough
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
        killed, short = client.submit(HARD, ENDLESS), client.submit(from_catalog, request_id="once")
        watch = client.watch_job(killed.id, timeout=4 * PATIENCE)
        first = until_there_is_a_plan(watch)
        workers = children(server.pid)
        server.kill()
        assert list(map(ends, workers)) == [True] * 3

        with serving(*durable, "--listen", address) as (server, _):
            until_there_is_a_plan(job for job in watch if job.start_time != first.start_time)
            client.cancel_job(killed.id)
            *_, cancelled = watch
            assert (cancelled.state, cancelled.failed_attempts) == (JobState.JOB_STATE_CANCELLED, 0)
            assert client.submit(from_catalog, request_id="once").id == short.id
            done = client.wait_job(short.id, timeout=PATIENCE)
            assert (done.result.plan.summary.capex, done.versions.catalog[-6:]) == (7, "+ ours")

            limits = resource.prlimit(server.pid, resource.RLIMIT_FSIZE)
            resource.prlimit(server.pid, resource.RLIMIT_FSIZE, (1, limits[1]))
            with pytest.raises(ServiceError, match=r"RESOURCE_EXHAUSTED.*disk is full"):
                client.submit(message(paper(sites=hall(id="refused"))))
            assert (client.get_job(short.id), client.plan(EASY).status) == (done, OPTIMAL)
            resource.prlimit(server.pid, resource.RLIMIT_FSIZE, limits)
            drained = client.submit(HARD, ENDLESS)
            assert rows(client.list_jobs(), "id") == [drained.id, short.id, killed.id]

            watch = JobServiceStub(grpc.insecure_channel(address)).WatchJob(
                WatchJobRequest(job_id=drained.id)
            )
            with closing(client.stream(HARD, ENDLESS)) as updates:
                best = until_there_is_a_plan(update.job for update in watch).progress.objective
                until_there_is_a_plan(updates)
                workers = children(server.pid)
                server.terminate()
                plan = list(updates)[-1].plan
            assert plan.status in UNFINISHED
            assert rows(plan.warnings, "code").count("SERVER_STOPPED") == 1
            with pytest.raises(grpc.RpcError, match="server is stopping"):
                list(watch)
            assert server.wait(PATIENCE) == 0
            assert list(map(ends, workers)) == [True] * 3

    async def cancel_what_was_put_back():
        async with one_worker(tmp_path / "data") as (_, _, jobs):
            await jobs.cancel_job(CancelJobRequest(job_id=drained.id), CALL)
            return [job async for job in watched(jobs, drained)][-1]

    cancelled = asyncio.run(cancel_what_was_put_back())
    assert (cancelled.state, cancelled.failed_attempts) == (JobState.JOB_STATE_CANCELLED, 0)
    assert 0 < cancelled.result.plan.summary.objective <= best * (1 + 1e-9)


@asynccontextmanager
async def one_worker(folder, **limits):
    """The pool of a server with one worker, and the handlers of its planner and job services."""
    settings, metrics = Settings(workers=1, **limits), Metrics()
    async with (
        Database(folder, metrics) as database,
        engine.Engine(settings, metrics) as shared,
        Runner(Store(database, metrics), shared, settings, metrics) as runner,
        asyncio.timeout(4 * PATIENCE),
    ):
        yield shared.pool, PlannerHandlers(shared, PlainCalls(shared)), JobHandlers(runner)


async def submitted(jobs):
    """A new job that would not end by itself."""
    request = SubmitJobRequest(request={"plan": {"problem": HARD, "options": ENDLESS}})
    return (await jobs.submit_job(request, CALL)).job


async def watched(jobs, job=None):
    """A job as it changes. By default it is a new one."""
    job = job or await submitted(jobs)
    async for update in jobs.watch_job(WatchJobRequest(job_id=job.id), CALL):
        yield update.job


@pytest.mark.thorough
def test_a_worker_that_passes_the_memory_cap_is_killed_and_its_job_fails_without_being_run_again(tmp_path):
    async def use():
        async with one_worker(tmp_path, max_solve_memory_mb=1) as (pool, _, jobs):
            (worker,) = pool.pids
            with pytest.MonkeyPatch.context() as patch:  # Or a slow check of the request would pass the cap.
                patch.setattr("fleetplan.runtime.caps.resident_mb", lambda *_, **__: 0)
                job = await submitted(jobs)
            job = [job async for job in watched(jobs, job)][-1]
            assert ends(worker)
            return job

    job = asyncio.run(use())
    assert (job.state, job.failed_attempts) == (JobState.JOB_STATE_FAILED, 1)
    assert (job.error.code, "memory cap of 1 MB" in job.error.message) == ("RESOURCE_EXHAUSTED", True)


def test_the_watch_that_holds_a_worker_to_the_memory_cap_holds_it_to_the_time_cap_too():
    passed = asyncio.run(Caps(seconds=0.1).passed_by(os.getpid(), with_children=True))
    assert (passed.reason, "time cap of 0.1 seconds" in str(passed)) == ("time", True)


@pytest.mark.thorough
def test_a_job_fails_with_its_third_busy_worker_and_a_call_with_its_first_and_each_keeps_its_best_plan(
    tmp_path, monkeypatch
):
    """One worker dies while idle, which costs nothing. The job's three die, and the call's freezes."""
    monkeypatch.setattr(engine, "WorkerPool", partial(WorkerPool, silence_seconds=2))

    async def use():
        async with one_worker(tmp_path) as (pool, planner, jobs):
            os.kill(*pool.pids, signal.SIGKILL)
            struck = set()
            async for job in watched(jobs):
                if job.progress.HasField("objective") and job.start_time.ToNanoseconds() not in struck:
                    struck.add(job.start_time.ToNanoseconds())
                    os.kill(*pool.pids, signal.SIGKILL)
            assert (job.state, job.error.code) == (JobState.JOB_STATE_FAILED, "ABORTED")
            assert job.failed_attempts == len(struck) == 3
            best = None
            async for update in planner.stream_plan(StreamPlanRequest(problem=HARD, options=ENDLESS), CALL):
                if best is None and update.progress.HasField("objective"):
                    best = update.progress.objective
                    os.kill(*pool.pids, signal.SIGSTOP)
            assert 0 < update.plan.summary.objective <= best * (1 + 1e-9)
            return job.result.plan, update.plan

    for plan in asyncio.run(use()):
        assert (plan.status in UNFINISHED, plan.stop_reason) == (True, StopReason.STOP_REASON_WORKER_LOST)


@pytest.mark.thorough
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
