"""Starting and stopping a server, and losing its workers."""

import asyncio
import os
import signal
import sys
from contextlib import closing

import grpc
import pytest

from fleetplan.client import Client
from fleetplan.runtime import WorkerPool
from fleetplan.server import Settings, SetupError, running
from fleetplan.solver import get_catalog
from fleetplan.solver.pipeline.prepare import prepare
from fleetplan.v1 import Phase, SolveOptions, StopReason
from tests.generate import hard
from tests.problems import FEASIBLE, OPTIMAL, message, paper
from tests.processes import PATIENCE, children, ends, run, serving, written

ENDLESS = SolveOptions(relative_gap=0, time_limit={"seconds": 3600})


def test_the_default_address_is_loopback():
    assert Settings().listen.startswith("127.0.0.1:")


@pytest.mark.parametrize(
    ("listen", "words"),
    [("0.0.0.0:0", "--insecure"), ("50051", "HOST:PORT"), ("localhost:99999", "HOST:PORT")],
)
def test_a_public_or_malformed_address_is_refused_before_anything_listens(listen, words, monkeypatch):
    monkeypatch.setattr(grpc.aio, "server", lambda **_: pytest.fail("A server was made."))
    with pytest.raises(SetupError, match=words):
        asyncio.run(running(Settings(listen=listen)).__aenter__())


def test_a_second_server_cannot_share_the_port(address):
    second = run("serve", "--listen", address)
    assert (second.returncode, second.stdout) == (1, "")
    assert second.stderr == f"Cannot listen on {address}. Is another server using it?\n"


@pytest.mark.skipif(sys.platform != "linux", reason="It reads /proc")
def test_a_server_uses_its_own_catalog_and_takes_its_workers_along_when_it_ends(tmp_path):
    catalog = written(tmp_path, {"systems": [{"id": "h100", "unit_price": 7}]})
    with serving("--catalog", catalog) as (server, address), Client(address) as client:
        assert client.get_catalog().systems[0].unit_price == [7]
        worker, spare = children(server.pid)
        server.terminate()
        assert server.wait(PATIENCE) == 0
        assert ends(worker)
        assert ends(spare)


@pytest.mark.skipif(sys.platform != "linux", reason="It reads /proc")
def test_a_busy_worker_does_not_outlive_a_server_that_is_killed():
    with (
        serving() as (server, address),
        Client(address) as client,
        closing(client.stream(message(hard()), ENDLESS)) as updates,
    ):
        next(update for update in updates if update.progress.phase == Phase.PHASE_SEARCHING)
        worker, spare = children(server.pid)
        server.kill()
        assert ends(worker)
        assert ends(spare)


@pytest.mark.parametrize("blow", [signal.SIGKILL, signal.SIGSTOP], ids=["killed", "frozen"])
def test_a_worker_lost_in_mid_solve_still_leaves_its_best_plan_and_is_replaced(blow):
    objectives = []

    async def solve_twice():
        async with WorkerPool(1, patience=2) as pool, asyncio.timeout(2 * PATIENCE):
            (first,) = pool.pids

            def strike(progress):
                if progress.HasField("objective"):
                    if not objectives:
                        os.kill(first, blow)
                    objectives.append(progress.objective)

            lost = await pool.solve(prepare(message(hard()), ENDLESS, get_catalog()), on_progress=strike)
            assert first not in pool.pids
            return lost, await pool.search(prepare(message(paper()), None, get_catalog()))

    lost, later = asyncio.run(solve_twice())
    assert (lost.status, lost.stop_reason, later.status) == (
        FEASIBLE,
        StopReason.STOP_REASON_WORKER_LOST,
        OPTIMAL,
    )
    assert lost.summary.objective <= min(objectives) * (1 + 1e-9)


def test_a_worker_that_died_while_idle_costs_the_next_caller_nothing():
    async def solve_after_a_death():
        async with WorkerPool(1) as pool, asyncio.timeout(PATIENCE):
            os.kill(pool.pids[0], signal.SIGKILL)
            return await pool.search(prepare(message(paper()), None, get_catalog()))

    assert asyncio.run(solve_after_a_death()).status == OPTIMAL
