"""Jobs, queues and access, on one real server that demands TLS and tokens."""

import asyncio
import json
import threading
import time
from contextlib import ExitStack, closing

import grpc
import pytest

from fleetplan import solver, v1
from fleetplan.client import AsyncClient, Client, ServiceError, Tls
from fleetplan.v1.job_service_pb2_grpc import JobServiceStub
from tests.support.commands import status_and_text
from tests.support.generate import hard
from tests.support.problems import OPTIMAL, UNFINISHED, hall, message, paper, rack, rows
from tests.support.processes import ENDLESS, PATIENCE, until_there_is_a_plan, written

EASY, HARD = message(paper()), message(hard())
State, Code = v1.JobState, grpc.StatusCode


@pytest.fixture
def caller(server, token):
    """Makes clients, and at the end cancels what they left."""
    with ExitStack() as stack:

        def connect(*who):
            client = stack.enter_context(Client(server.address, token=token(*who), tls=Tls(ca=server.ca)))
            stack.callback(lambda: [client.cancel_job(job.id) for job in client.list_jobs("done = false")])
            return client

        yield connect


def refusal(call, *arguments, **more):
    with pytest.raises(ServiceError) as caught:
        call(*arguments, **more)
    return caught.value


def test_a_job_keeps_its_request_inputs_versions_plan_and_caller(caller):
    ann = caller("ann", "finance")
    job = ann.wait_job(ann.submit(EASY, display_name="Q1").id)
    assert (job.state, job.outcome, job.kind, job.display_name) == (
        State.JOB_STATE_SUCCEEDED,
        "optimal",
        "plan",
        "Q1",
    )
    assert (job.request.plan.problem, job.result.plan) == (EASY, solver.plan(EASY))
    assert job.inputs.plan.problem == solver.validate(EASY).resolved_problem
    assert (job.caller[:3], job.team[:7], job.versions.solver[:8]) == ("ann", "finance", "highspy ")
    made_by = job.result.plan.provenance
    assert (job.versions.fleetplan, job.versions.catalog) == (
        made_by.fleetplan_version,
        made_by.catalog_version,
    )
    assert job.create_time.ToDatetime() <= job.start_time.ToDatetime() <= job.end_time.ToDatetime()
    assert ann.get_job(job.id) == job
    assert not ann.get_job(job.id, view=v1.JobView.JOB_VIEW_BASIC).HasField("result")


def test_bad_input_is_refused_and_makes_no_job(caller):
    ann = caller("ann")
    with pytest.raises(v1.InvalidInputError, match=r"^problem.workloads\[0\].demand\[0\]"):
        ann.submit(message(paper(-1)))
    with pytest.raises(v1.InvalidInputError, match=r"^display_name"):
        ann.submit(EASY, display_name="two\nlines")
    with pytest.raises(v1.InvalidInputError, match=r"^page_size"):
        next(ann.list_jobs(page_size=-1))
    assert list(ann.list_jobs()) == []


def test_a_request_id_gives_one_job_even_in_a_race_and_is_the_callers_own(server, token, caller):
    async def race():
        async with AsyncClient(server.address, token=token("ann", "finance"), tls=Tls(ca=server.ca)) as ann:
            jobs = await asyncio.gather(*(ann.submit(EASY, request_id="once") for _ in range(8)))
            (only,) = set(rows(jobs, "id"))
            assert (await ann.wait_job(only)) == await ann.get_job(only)
            assert (await ann.cancel_job(only)).state == State.JOB_STATE_SUCCEEDED
            with pytest.raises(ServiceError, match="ALREADY_EXISTS"):
                await ann.submit(message(paper(20)), request_id="once")
            teammates = caller("bob", "finance").submit(EASY, request_id="once")
            assert [job.id async for job in ann.list_jobs(page_size=1)] == [teammates.id, only]
            await ann.delete_job(only)
            assert (await ann.submit(EASY, request_id="once")).id != only

    asyncio.run(race())


def test_a_cancelled_job_keeps_its_best_plan_and_no_job_holds_up_a_plain_call(caller):
    ann = caller("ann")
    long, queued = ann.submit(HARD, ENDLESS), ann.submit(HARD, ENDLESS)
    best = until_there_is_a_plan(ann.watch_job(long.id)).progress.objective
    assert ann.plan(EASY, timeout=PATIENCE).status == OPTIMAL
    assert rows(ann.list_jobs("state = running"), "id") == [long.id]
    assert refusal(ann.delete_job, long.id).code == Code.FAILED_PRECONDITION
    queued, long = (ann.wait_job(ann.cancel_job(job.id).id, timeout=PATIENCE) for job in (queued, long))
    assert (queued.state, queued.HasField("result")) == (State.JOB_STATE_CANCELLED, False)
    assert (long.state, long.result.plan.status in UNFINISHED) == (State.JOB_STATE_CANCELLED, True)
    assert long.result.plan.summary.objective <= best * (1 + 1e-9)


def test_a_flood_is_refused_with_a_delay_and_does_not_keep_out_or_hold_up_another_caller(caller):
    ann, bob = caller("ann"), caller("bob")
    first, *_ = (ann.submit(HARD, ENDLESS, request_id=str(n)) for n in range(3))
    refused = refusal(ann.submit, EASY)
    assert (refused.code, refused.retry_seconds >= 1) == (Code.RESOURCE_EXHAUSTED, True)
    assert ann.submit(HARD, ENDLESS, request_id="0").id == first.id
    bobs = bob.submit(EASY)
    ann.cancel_job(first.id)
    assert bob.wait_job(bobs.id, timeout=PATIENCE).outcome == "optimal"


def test_only_the_caller_and_the_team_reach_a_job_or_a_stream(server, token, caller):
    ann, bob, eve, loner = (
        caller("ann", "finance"),
        caller("bob", "finance"),
        caller("eve", "sales"),
        caller("al"),
    )
    jobs = [ann.wait_job(ann.submit(EASY).id), ann.submit(HARD, ENDLESS)]
    loner.submit(EASY)
    for stranger in (
        eve,
        caller("another-loner"),
        caller("ann", "sales"),
        caller("ann"),
        caller("al", "sales"),
    ):
        assert list(stranger.list_jobs("done = true OR done = false")) == []
        for call in (stranger.get_job, stranger.wait_job, stranger.cancel_job, stranger.delete_job):
            assert [refusal(call, job.id).code for job in jobs] == [Code.NOT_FOUND] * 2
    assert bob.get_job(jobs[0].id) == jobs[0]
    with grpc.secure_channel(server.address, grpc.ssl_channel_credentials(server.ca.read_bytes())) as channel:

        def page(name, team, **request):
            metadata = [("authorization", f"Bearer {token(name, team)}")]
            return JobServiceStub(channel).ListJobs(v1.ListJobsRequest(**request), metadata=metadata)

        next_page = page("ann", "finance", page_size=1).next_page_token
        pages = [page(*who, page_token=next_page) for who in (("ann", "finance"), ("eve", "sales"))]
        assert [len(each.jobs) for each in pages] == [1, 0]
    with closing(ann.stream(HARD, ENDLESS, timeout=PATIENCE)) as updates:
        solve_id = next(updates).solve_id
        for stranger in (eve, caller("ann", "sales")):
            assert refusal(stranger.stop, solve_id).code == Code.NOT_FOUND
        bob.stop(solve_id)
        assert list(updates)[-1].plan.stop_reason == v1.StopReason.STOP_REASON_STOPPED


def test_a_call_needs_tls_and_a_token_that_is_still_listed(server, token):
    tls, secret, listed = Tls(ca=server.ca), token("ann"), server.tokens.read_text()
    assert secret not in listed
    for settings, code in (
        ({"tls": tls}, Code.UNAUTHENTICATED),
        ({"tls": tls, "token": secret + "x"}, Code.UNAUTHENTICATED),
        ({"token": secret}, Code.UNAVAILABLE),
        ({"token": secret, "tls": Tls()}, Code.UNAVAILABLE),
    ):
        with Client(server.address, **settings) as client:
            assert refusal(client.get_catalog).code == code
    with Client(server.address, token=secret, tls=tls) as client:
        assert client.get_catalog().systems
        server.tokens.write_text("".join(listed.splitlines(keepends=True)[:-1]))
        assert refusal(client.get_catalog).code == Code.UNAUTHENTICATED


def test_a_stranger_is_refused_before_sending_a_request(server):
    def stalled():
        answered.wait()
        yield b""

    answered = threading.Event()
    with grpc.secure_channel(server.address, grpc.ssl_channel_credentials(server.ca.read_bytes())) as channel:
        call = channel.stream_unary("/fleetplan.v1.JobService/SubmitJob").future(stalled(), timeout=PATIENCE)
        code = call.code()
        answered.set()
    assert code == Code.UNAUTHENTICATED


def test_neither_the_log_nor_a_deleted_job_leaves_a_price_or_a_token_behind(server, token):
    secret, name = token("ann"), "confidential-vendor"
    with Client(server.address, token=secret, tls=Tls(ca=server.ca)) as ann:
        job = ann.wait_job(
            ann.submit(message(paper(systems=rack(unit_price=987654), sites=hall(id=name)))).id
        )
        with pytest.raises(v1.InvalidInputError, match="987,654"):
            ann.plan(message(paper(systems=rack(unit_price=-987654))))
        assert any(name.encode() in file.read_bytes() for file in server.data.iterdir())
        ann.delete_job(job.id)
        assert not any(name.encode() in file.read_bytes() for file in server.data.iterdir())
        last = refusal(ann.get_job, job.id).request_id
    give_up = time.monotonic() + PATIENCE
    while last not in (log := server.log.read_text()) and time.monotonic() < give_up:
        time.sleep(0.01)
    assert [text for text in ("987654", "987,654", name, secret) if text in log] == []
    (line,) = (line for line in map(json.loads, log.splitlines()) if line.get("request_id") == last)
    assert (line["method"], line["code"], line["caller"]) == ("GetJob", "NOT_FOUND", job.caller)
    assert {file.stat().st_mode & 0o077 for file in (server.data, *server.data.iterdir())} == {0}


def test_the_commands_submit_list_get_cancel_and_delete(server, token, tmp_path):
    (tmp_path / "token").write_text(token("ann") + "\n")
    environment = {"FLEETPLAN_SERVER": server.address, "FLEETPLAN_SERVER_CA": str(server.ca)}

    def command(*arguments):
        return status_and_text(*arguments, "--token-file", tmp_path / "token", env=environment)

    (easy,) = command("submit", written(tmp_path, paper()))[1].splitlines()
    status, text = command("get", easy, "--wait", "--format", "json", "--out", tmp_path / "plan.json")
    assert (status, json.loads(text)["summary"]["capex"]) == (0, 1000)
    assert json.loads((tmp_path / "plan.json").read_text()) == json.loads(text)
    assert json.loads(command("get", easy, "--record")[1])["request"]["plan"]["problem"]["sites"]
    infeasible = command("submit", written(tmp_path, paper(200)))[1].strip()
    assert command("get", infeasible, "--wait")[0] == 3
    assert "problem.yaml:" in command("submit", written(tmp_path, paper(-1)))[1]
    assert command("validate", written(tmp_path, paper()), "--server", server.address)[0] == 0

    endless = ("submit", written(tmp_path, hard()), "--gap", 0, "--time-limit", 120, "--name", "long")
    _, queued = (command(*endless)[1].strip() for _ in range(2))
    assert command("get", queued) == (1, f"Job {queued} is queued. Add --wait to wait for its plan.")
    assert command("cancel", queued) == (0, f"Job {queued} is cancelled. It had no plan yet.\n")
    assert command("get", queued)[0] == 4
    assert command("delete", queued)[0] == 0
    _, running, *others = (line.split() for line in command("list")[1].splitlines())
    assert [row[-2:] for row in others] == [["infeasible", "problem.yaml"], ["optimal", "problem.yaml"]]
    assert "is cancelled" in command("cancel", running[0])[1]
    assert len(json.loads(command("list", "--limit", 2, "--format", "json")[1])["jobs"]) == 2
    status, text = command("list", "--filter", "stat = failed")
    assert (status, text) == (2, "--filter: 'stat' is not a field to filter by. Did you mean 'state'?")
