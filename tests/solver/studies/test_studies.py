"""What all studies share: the library, gRPC, HTTP, jobs and the commands give one answer, within limits."""

import asyncio
import itertools
import os
import re
import signal
import ssl
import subprocess
from contextlib import closing
from functools import cache

import grpc
import pytest
from typer.testing import CliRunner

from fleetplan import solver, v1
from fleetplan.cli.exits import CommandError
from fleetplan.cli.main import app
from fleetplan.client import AsyncClient, Client, ServiceError, Tls
from fleetplan.files import read_plan
from fleetplan.schema.fields import is_map, rule_of
from fleetplan.schema.json_codec import json_of
from fleetplan.schema.studies import STUDIES, name_of, plan_of, unwrapped
from fleetplan.v1 import study_service_pb2
from tests.support.plans import opened
from tests.support.problems import message, paper, rows
from tests.support.processes import PATIENCE, children, ends, serving, started, written
from tests.support.studies import PLAIN, REQUESTS, UNSURE
from tests.support.tasks import until
from tests.support.thorough import first
from tests.support.web import Web

WHAT_IF = REQUESTS["run_what_ifs"]
SLOW = v1.StressTestPlanRequest(problem=message(UNSURE), futures=3000)
State, Code, thorough = v1.JobState, grpc.StatusCode, pytest.mark.thorough


@cache
def expected(name):
    return getattr(solver, name)(REQUESTS[name])


def until_some_are_done(updates):
    """Of SLOW's futures, which come after the solves of its plan."""
    return next(
        update
        for update in updates
        if 0 < update.progress.solves - update.progress.solves_done < 2995 < update.progress.solves
    )


@pytest.fixture
def ann(server, token):
    with Client(server.address, token=token("ann"), tls=Tls(ca=server.ca)) as client:
        yield client


@pytest.fixture
def command(server, token):
    """Runs it in this process, as `ann`, and gives its status and its output or error."""
    environment = {"FLEETPLAN_TOKEN": token("ann"), "FLEETPLAN_SERVER_CA": str(server.ca)}

    def run(*arguments):
        try:
            done = CliRunner().invoke(app, list(map(str, arguments)), env=environment, catch_exceptions=False)
        except CommandError as error:
            return error.status, str(error)
        return done.exit_code, done.stdout

    return run


def test_every_rpc_is_a_job_kind_a_function_and_a_method():
    rpcs = study_service_pb2.DESCRIPTOR.services_by_name["StudyService"].methods
    types = [(rpc.input_type, rpc.output_type) for rpc in rpcs if not rpc.server_streaming]
    asked, answered = v1.StudyRequest.DESCRIPTOR.fields_by_name, v1.StudyResponse.DESCRIPTOR.fields_by_name
    assert types == [(asked[name].message_type, answered[name].message_type) for name in STUDIES]
    assert set(STUDIES) == set(REQUESTS) <= set(solver.__all__) & set(dir(Client)) & set(dir(AsyncClient))


def test_every_table_and_count_of_a_request_has_a_cap_and_only_its_options_name_a_solver():
    def fields_under(kind):
        for field in kind.fields:
            yield field
            inner = field.message_type
            if (
                inner
                and not is_map(field)
                and inner.name not in ("Problem", "Plan", "Catalog", "SolveOptions")
            ):
                yield from fields_under(inner)

    for study in v1.StudyRequest.DESCRIPTOR.fields:
        for field in fields_under(study.message_type):
            rule = rule_of(field)
            assert rule.max_items or not (field.is_repeated and field.message_type), field.full_name
            assert rule.HasField("max") or field.type != field.TYPE_INT32, field.full_name
            if field.message_type == v1.SolveOptions.DESCRIPTOR:
                assert field.full_name == f"{study.message_type.full_name}.options"


def _untimed(response):
    """A pack's workbook holds the time at which it was made, so its cells stand for it."""
    if not isinstance(response, v1.MakePackResponse):
        return response
    paper, workbook = response.files
    return response.plan, paper, [list(sheet.values) for sheet in opened(workbook.content)]


@pytest.mark.parametrize("name", first(2, REQUESTS))
def test_a_call_and_a_job_give_what_the_library_does(server, ann, command, name):
    assert _untimed(getattr(ann, name)(REQUESTS[name])) == _untimed(expected(name))
    job = ann.wait_job(ann.submit_study(REQUESTS[name]).id, timeout=PATIENCE)
    assert (job.kind, job.state, _untimed(unwrapped(job.result.study))) == (
        name,
        State.JOB_STATE_SUCCEEDED,
        _untimed(expected(name)),
    )
    assert (unwrapped(job.request.study), job.inputs.study.catalog) == (REQUESTS[name], solver.get_catalog())
    assert job.outcome == ("answered" if plan_of(job) is None else "optimal")
    assert rows(ann.list_jobs(f"kind = {name}"), "id") == [job.id]
    for form in ("text", "json"):
        status, shown = command("get", job.id, "--server", server.address, "--format", form)
        assert (status, bool(shown.strip())) == (0, True)


def test_http_and_the_async_client_give_it_too_and_a_jobs_tables_are_served(server, token, ann):
    web = Web(server.http_address, token("ann"), ssl.create_default_context(cafile=server.ca))
    answer = web.call("/fleetplan.v1.StudyService/RunWhatIfs", json_of(WHAT_IF))
    assert answer.json == json_of(expected("run_what_ifs"))
    job = ann.wait_job(ann.submit_study(WHAT_IF).id)
    assert b"rack" in web.call(f"/v1/jobs/{job.id}/tables/orders.csv").body

    async def ask():
        async with AsyncClient(server.address, token=token("ann"), tls=Tls(ca=server.ca)) as client:
            return await client.run_what_ifs(WHAT_IF), [
                update async for update in client.stream_study(WHAT_IF)
            ]

    response, (*updates, last) = asyncio.run(ask())
    assert response == last.study.run_what_ifs == expected("run_what_ifs")
    assert (updates[-1].progress.solves, updates[-1].progress.solves_done) == (1, 1)


@pytest.mark.parametrize(
    ("request_", "field", "code"),
    [
        (v1.ExplainPlanRequest(), "problem", "MISSING"),
        (v1.ExplainPlanRequest(problem=message(paper(-1))), "problem.workloads[0].demand[0]", "OUT_OF_RANGE"),
        (v1.StressTestPlanRequest(problem=message(UNSURE), futures=10**9), "futures", "OUT_OF_RANGE"),
        (
            v1.TraceFrontierRequest(problem=message(UNSURE), risk_weights=[0] * 51),
            "risk_weights",
            "TOO_LARGE",
        ),
        (
            v1.RunWhatIfsRequest(problem=message(PLAIN), sweeps=[{"setting": "x=", "values": ["1"] * 51}]),
            "sweeps[0].values",
            "TOO_LARGE",
        ),
    ],
)
def test_bad_input_is_refused_alike_everywhere_and_makes_no_job(ann, request_, field, code):
    for ask in (getattr(solver, name_of(request_)), getattr(ann, name_of(request_)), ann.submit_study):
        with pytest.raises(v1.InvalidInputError) as refused:
            ask(request_)
        assert rows(refused.value.errors, "field", "code") == [(field, code)]
    assert not list(ann.list_jobs())


def test_input_that_only_the_study_can_fault_fails_the_call_and_the_job(server, ann, command):
    request = v1.RunWhatIfsRequest(problem=message(PLAIN), what_ifs=[{"overlay": {"set": ["sits=1"]}}])
    with pytest.raises(v1.InvalidInputError, match=r"what_ifs\[0\]"):
        ann.run_what_ifs(request)
    job = ann.wait_job(ann.submit_study(request).id)
    assert (job.state, job.error.code, job.failed_attempts) == (State.JOB_STATE_FAILED, "INVALID_ARGUMENT", 0)
    assert command("get", job.id, "--server", server.address)[0] == 2
    for ask in (solver.explain_plan, ann.explain_plan):
        with pytest.raises(TypeError, match="ExplainPlanRequest"):
            ask(request)


def test_the_operators_limits_hold_for_a_study(ann):
    request = v1.ReportAccountsRequest(problem=message(PLAIN), options={"time_limit": {"seconds": 7200}})
    assert "TIME_LIMIT_CAPPED" in rows(ann.report_accounts(request).plan.warnings, "code")
    request.options.backend = "pyomo:cbc"
    for ask in (ann.report_accounts, ann.submit_study):
        with pytest.raises(v1.InvalidInputError, match="does not allow pyomo:cbc"):
            ask(request)


def test_a_command_runs_here_on_a_server_or_as_a_job_that_get_shows_and_saves(server, command, tmp_path):
    accounts, there = ("accounts", written(tmp_path, PLAIN)), ("--server", server.address)
    here = command(*accounts)
    assert (here[0], command(*accounts, *there)) == (0, here)
    job = command(*accounts, *there, "--submit")[1].strip()
    assert command("get", job, *there, "--wait", "--out", tmp_path / "plan.json") == here
    assert read_plan(tmp_path / "plan.json").HasField("accounts")
    assert "report_accounts" in command("list", *there)[1]
    for flags, words in (
        (["--submit"], "Add --server"),
        ([*there, "--workers", 2], "Leave out --workers"),
        ([*there, "--submit", "--details"], "`fleetplan get`"),
        (["--gap", 7], "--gap: "),
    ):
        status, text = command(*accounts, *flags)
        assert (status, words in text) == (2, True)


@thorough
def test_a_stop_a_deadline_and_a_cancelled_job_give_what_is_done_and_a_dropped_call_frees_its_worker(
    ann, client
):
    with closing(client.stream_study(SLOW)) as updates:
        client.stop(until_some_are_done(updates).solve_id)
        stopped = list(updates)[-1].study.stress_test_plan.plan
    with closing(client.stream_study(SLOW)) as updates:
        until_some_are_done(updates)
    timed = client.stress_test_plan(SLOW, timeout=8).plan
    job = ann.submit_study(SLOW)
    until_some_are_done(ann.watch_job(job.id, timeout=PATIENCE))
    job = ann.wait_job(ann.cancel_job(job.id).id, timeout=PATIENCE)
    assert job.state == State.JOB_STATE_CANCELLED
    for plan in (stopped, timed, plan_of(job)):
        assert 0 < plan.stress_test.futures < plan.stress_test.futures_asked


@thorough
@pytest.mark.parametrize("on_server", [False, True])
def test_ctrl_c_reaches_no_helper_and_gives_what_is_done(on_server, tmp_path, address):
    where = ("--server", address) if on_server else ("--workers", 2)
    command = ("stress", written(tmp_path, UNSURE), "--futures", 3000)
    terminal, screen = os.openpty()
    shown = bytearray()
    streams = {"stdin": subprocess.DEVNULL, "stdout": screen, "stderr": screen}
    plain = {"PATH": os.environ["PATH"], "TERM": "xterm", "COLUMNS": "100"}
    with (
        os.fdopen(terminal, "rb", 0) as reading,
        os.fdopen(screen, "wb"),
        started(
            *command, *where, "--out", tmp_path / "p.json", process_group=0, env=plain, **streams
        ) as process,
    ):
        os.set_blocking(terminal, False)

        def heard():
            shown.extend(reading.read() or b"")
            return shown

        until(lambda: len(set(re.findall(rb"(\d+) of 3,\d+ solves", heard()))) > 8)
        helpers = children(process.pid)
        os.killpg(process.pid, signal.SIGINT)
        until(lambda: heard() and process.poll() is not None)
    assert (process.returncode, len(helpers), all(map(ends, helpers))) == (6, 0 if on_server else 1, True)
    assert 0 < read_plan(tmp_path / "p.json").stress_test.futures < 3000


@thorough
def test_a_study_outlives_its_worker_and_a_job_its_server_and_no_helper_outlives_either(tmp_path):
    flags = ("--data-dir", tmp_path, "--max-solve-processes", 2, "--drain-seconds", 0)

    def at_work(server):
        """The worker that has a helper, and the helper."""
        return until(
            lambda: [(worker, helper) for worker in children(server.pid) for helper in children(worker)]
        )[0]

    with serving(*flags) as (server, address), Client(address) as client:
        with closing(client.stream_study(SLOW)) as updates:
            begun = until_some_are_done(updates)
            worker, helper = at_work(server)
            os.kill(worker, signal.SIGKILL)
            assert ends(helper)
            until_some_are_done(itertools.dropwhile(lambda update: update.progress.solves, updates))
            client.stop(begun.solve_id)
            assert list(updates)[-1].study.stress_test_plan.plan.stress_test.futures
        slow, quick = client.submit_study(SLOW), client.submit_study(WHAT_IF)
        until_some_are_done(client.watch_job(slow.id, timeout=PATIENCE))
        busy = at_work(server)
        server.kill()
        assert all(map(ends, busy))
    with serving(*flags) as (server, address), Client(address) as client:
        until_some_are_done(client.watch_job(slow.id, timeout=PATIENCE))
        client.cancel_job(slow.id)
        assert client.wait_job(quick.id, timeout=PATIENCE).result.study.run_what_ifs == expected(
            "run_what_ifs"
        )
        with closing(client.stream_study(SLOW)) as updates:
            until_some_are_done(updates)
            server.terminate()
            with pytest.raises(ServiceError, match="is stopping"):
                list(updates)


@thorough
def test_helpers_count_toward_the_memory_cap():
    with (
        serving("--max-solve-memory-mb", 300, "--max-solve-processes", 6) as (_, address),
        Client(address) as client,
    ):
        with pytest.raises(ServiceError, match="memory cap of 300 MB"):
            client.stress_test_plan(SLOW, timeout=4 * PATIENCE)
        assert client.run_what_ifs(WHAT_IF) == expected("run_what_ifs")
