"""Every RPC, on a real server, through the SDK and through bare gRPC."""

import asyncio
import socket
import time
from contextlib import closing
from unittest.mock import create_autospec

import grpc
import pytest
from google.protobuf.descriptor_pb2 import FileDescriptorProto
from google.rpc import error_details_pb2, status_pb2
from grpc_health.v1 import health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha import reflection_pb2, reflection_pb2_grpc

from fleetplan import solver, v1
from fleetplan.client import AsyncClient, Client, ServiceError
from fleetplan.v1.planner_service_pb2_grpc import PlannerServiceStub
from tests.support.generate import hard
from tests.support.paths import EXAMPLES
from tests.support.problems import INFEASIBLE, OPTIMAL, UNFINISHED, hall, message, paper, rows
from tests.support.processes import ENDLESS, PATIENCE, run, until_there_is_a_plan
from tests.support.solvers import NEEDS_CBC
from tests.support.thorough import first

SERVICE = "fleetplan.v1.PlannerService"
EASY, BAD, HARD = message(paper()), message(paper(-1)), message(hard())
SIZING = v1.SizeWorkloadRequest(
    workload={"inference": {"model": "llama3.1-70b", "input_tokens": 1000, "output_tokens": 1000}}
)


@pytest.fixture
def channel(address):
    with grpc.insecure_channel(address) as channel:
        yield channel


def test_the_server_gives_the_plan_that_the_library_does(client, backend):
    options = v1.SolveOptions(backend=backend)
    assert client.plan(EASY, options) == solver.plan(EASY, options)


@NEEDS_CBC
@pytest.mark.thorough
def test_a_solver_program_that_is_cut_off_leaves_no_file_of_prices(client, scratch):
    give_up = time.monotonic() + PATIENCE

    def until_models_on_disk(count):
        while len(list(scratch.glob("*/*.lp"))) != count:
            assert time.monotonic() < give_up
            time.sleep(0.02)

    with closing(client.stream(HARD, v1.SolveOptions(backend="pyomo:cbc", relative_gap=0))) as updates:
        next(updates)
        until_models_on_disk(1)
    until_models_on_disk(0)


def test_infeasible_is_an_answer(client):
    plan = client.plan(message(paper(200)))
    assert (plan.status, len(plan.conflicts)) == (INFEASIBLE, 1)


def test_the_basic_view_leaves_out_the_large_tables(client):
    plan = client.plan(EASY, v1.SolveOptions(view=v1.PlanView.PLAN_VIEW_BASIC))
    assert (len(plan.orders), len(plan.ledger)) == (1, 0)


def test_a_stream_sends_progress_and_then_the_plan(client):
    *updates, last = client.stream(EASY)
    assert {update.WhichOneof("update") for update in updates} == {"progress"}
    assert updates[-1].progress.objective == last.plan.summary.objective == 1000


def test_validate_answers_with_errors_or_with_the_filled_problem(client):
    assert rows(client.validate(BAD).errors, "field") == ["problem.workloads[0].demand[0]"]
    assert client.validate(EASY) == solver.validate(EASY)


def test_a_calls_catalog_is_laid_over_the_servers_for_that_call_alone(client):
    overlay = message({"systems": [{"id": "h100", "unit_price": 7}]}, v1.Catalog)
    assert client.get_catalog(overlay).systems[0].unit_price == [7]
    assert client.get_catalog() == solver.get_catalog()
    with pytest.raises(v1.InvalidInputError, match=r"catalog\.default_systems"):
        client.get_catalog(v1.Catalog(default_systems=["nonesuch"]))


def test_a_workload_is_sized_as_the_library_sizes_it(client):
    assert client.size(SIZING) == solver.size(SIZING)
    assert client.size(SIZING).estimates
    with pytest.raises(v1.InvalidInputError, match="workload"):
        client.size(v1.SizeWorkloadRequest())


def test_a_pyomo_solver_that_the_operator_has_not_listed_is_refused(client):
    with pytest.raises(v1.InvalidInputError, match="Use highs, scip, pyomo:cbc or pyomo:highs") as caught:
        client.plan(EASY, v1.SolveOptions(backend="pyomo:gurobi"))
    assert rows(caught.value.errors, "code") == ["BACKEND_NOT_ALLOWED"]


def test_a_time_limit_is_cut_to_the_servers_cap_with_a_warning(client):
    assert "TIME_LIMIT_CAPPED" in rows(
        client.plan(EASY, v1.SolveOptions(time_limit={"seconds": 3601})).warnings, "code"
    )


def test_a_server_with_no_data_folder_says_how_to_get_jobs(client):
    with pytest.raises(ServiceError, match=r"FAILED_PRECONDITION.*serve --data-dir"):
        client.submit(EASY)


@pytest.mark.parametrize("kind", ["unary_unary", "unary_stream"])
def test_bytes_that_are_no_request_are_bad_input(channel, kind):
    call = getattr(channel, kind)(f"/{SERVICE}/{'PlanFleet' if kind == 'unary_unary' else 'StreamPlan'}")
    with pytest.raises(grpc.RpcError) as caught:
        list(call(b"\xff\xff\xff"))
    assert caught.value.code() == grpc.StatusCode.INVALID_ARGUMENT


def test_health_is_on(channel):
    for service in ("", SERVICE, "fleetplan.v1.JobService"):
        answer = health_pb2_grpc.HealthStub(channel).Check(health_pb2.HealthCheckRequest(service=service))
        assert answer.status == answer.SERVING


def test_reflection_lists_and_describes_the_service(channel):
    ask = reflection_pb2.ServerReflectionRequest
    questions = iter([ask(list_services=""), ask(file_containing_symbol=SERVICE)])
    listed, described = reflection_pb2_grpc.ServerReflectionStub(channel).ServerReflectionInfo(questions)
    assert SERVICE in rows(listed.list_services_response.service, "name")
    file = FileDescriptorProto.FromString(described.file_descriptor_response.file_descriptor_proto[0])
    assert {"PlanFleet", "StreamPlan", "ValidateProblem", "GetCatalog"} <= set(
        rows(file.service[0].method, "name")
    )


def test_bad_input_is_invalid_argument_with_a_bad_request(channel):
    with pytest.raises(grpc.RpcError) as caught:
        PlannerServiceStub(channel).PlanFleet(v1.PlanFleetRequest(problem=BAD, options={"relative_gap": 2}))
    assert caught.value.code() == grpc.StatusCode.INVALID_ARGUMENT
    status = status_pb2.Status.FromString(dict(caught.value.trailing_metadata())["grpc-status-details-bin"])
    request = error_details_pb2.BadRequest()
    assert status.details[0].Unpack(request)
    assert rows(request.field_violations, "field") == [
        "options.relative_gap",
        "problem.workloads[0].demand[0]",
    ]


@pytest.mark.parametrize("name", ["hall", "🏭" * 99], ids=["ascii", "wide"])
def test_very_many_errors_still_fit_the_status_and_say_how_many_more_there_are(client, name):
    problem = message(paper(sites=[hall(id=name)] * 151))
    for _ in range(10):  # Clients refuse metadata that is a little too large only at random.
        with pytest.raises(v1.InvalidInputError) as caught:
            client.plan(problem)
    *shown, last = caught.value.errors
    assert last.description.startswith(f"{150 - len(shown)} more errors")
    assert len(client.validate(problem).errors) == 150


def test_a_problem_above_grpcs_default_size_gets_a_reason(client):
    with pytest.raises(v1.InvalidInputError, match="bytes, and the limit is"):
        client.plan(message(paper(sites=hall(it_power_kw=[1] * 600_000))))


@pytest.mark.thorough
def test_a_deadline_shortens_the_search_so_that_a_plan_arrives_in_time(client):
    client.plan(EASY)  # The worker is now free and warm.
    plan = client.plan(HARD, ENDLESS, timeout=5)
    assert (plan.status in UNFINISHED, plan.stop_reason) == (True, v1.StopReason.STOP_REASON_TIME_LIMIT)


def test_stop_ends_a_stream_with_its_best_plan_and_is_not_found_afterwards(client):
    updates = client.stream(HARD, ENDLESS, timeout=4 * PATIENCE)
    first = until_there_is_a_plan(updates)
    client.stop(first.solve_id)
    *_, last = updates
    assert (last.plan.status in UNFINISHED, last.plan.stop_reason) == (
        True,
        v1.StopReason.STOP_REASON_STOPPED,
    )
    assert last.plan.summary.objective <= first.progress.objective * (1 + 1e-9)
    with pytest.raises(ServiceError) as caught:
        client.stop(first.solve_id)
    assert caught.value.code == grpc.StatusCode.NOT_FOUND


@pytest.mark.parametrize("solver_name", first(1, ["highs", "scip", "pyomo:highs"]))
def test_a_cancelled_stream_frees_its_worker(client, solver_name):
    options = v1.SolveOptions(backend=solver_name)
    options.MergeFrom(ENDLESS)
    with closing(client.stream(HARD, options)) as updates:
        next(update for update in updates if update.progress.phase == v1.Phase.PHASE_SEARCHING)
    assert client.plan(EASY, timeout=PATIENCE).status == OPTIMAL


def test_a_cancelled_call_frees_its_worker_and_a_busy_one_holds_up_only_solves(client, channel):
    call = PlannerServiceStub(channel).PlanFleet.future(v1.PlanFleetRequest(problem=HARD, options=ENDLESS))
    try:
        with pytest.raises(ServiceError, match="DEADLINE_EXCEEDED"):  # noqa: PT012
            for _ in range(1000):  # Until the hard problem has taken the worker.
                client.plan(EASY, timeout=0.5)
        with pytest.raises(v1.InvalidInputError):
            client.plan(BAD, timeout=PATIENCE)
    finally:
        call.cancel()
    assert client.plan(EASY, timeout=PATIENCE).status == OPTIMAL


@pytest.mark.thorough
def test_stop_ends_a_stream_that_is_still_waiting_for_a_worker(client):
    with closing(client.stream(HARD, ENDLESS)) as busy:
        until_there_is_a_plan(busy)
        waiting = client.stream(HARD, ENDLESS, timeout=PATIENCE)
        client.stop(next(waiting).solve_id)
        *_, last = waiting
    assert (last.plan.status, last.plan.stop_reason) == (
        v1.PlanStatus.PLAN_STATUS_NO_PLAN_FOUND,
        v1.StopReason.STOP_REASON_STOPPED,
    )


def test_the_async_client_has_every_plain_call(address):
    async def use():
        async with AsyncClient(address) as client:
            plans = await asyncio.gather(*(client.plan(message(paper(gpus))) for gpus in (10, 20, 30)))
            assert [plan.summary.objective for plan in plans] == [1000, 2000, 3000]
            assert await client.validate(EASY) == solver.validate(EASY)
            assert await client.get_catalog() == solver.get_catalog()
            assert await client.size(SIZING) == solver.size(SIZING)
            async for update in client.stream(HARD, ENDLESS, timeout=4 * PATIENCE):
                if update.progress.phase == v1.Phase.PHASE_FORMULATING:
                    await client.stop(update.solve_id)
            assert update.plan.stop_reason == v1.StopReason.STOP_REASON_STOPPED
            with pytest.raises(v1.InvalidInputError, match="negative"):
                await client.plan(BAD)
            with pytest.raises(v1.InvalidInputError, match="negative"):
                await anext(client.stream(BAD))

    asyncio.run(use())


def test_a_call_to_loopback_goes_by_no_proxy(address, monkeypatch):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        monkeypatch.setenv("grpc_proxy", f"http://127.0.0.1:{deaf.getsockname()[1]}")
        monkeypatch.setenv("no_grpc_proxy", "other.example")
        with Client(address) as client:
            assert client.get_catalog().systems


def test_a_server_that_is_not_there_is_said_to_be_so():
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        with (
            Client(f"127.0.0.1:{deaf.getsockname()[1]}") as client,
            pytest.raises(ServiceError, match="fleetplan serve"),
        ):
            client.get_catalog()


def test_a_mock_of_the_asyncio_client_can_be_awaited():
    mock = create_autospec(AsyncClient, instance=True)
    mock.plan.return_value = mock.run_what_ifs.return_value = "answer"
    assert asyncio.run(mock.plan(v1.Problem())) == "answer"
    assert asyncio.run(mock.run_what_ifs(v1.RunWhatIfsRequest())) == "answer"


def test_an_empty_address_is_refused_and_not_planned_here():
    done = run("plan", EXAMPLES / "minimal.yaml", "--server", "")
    assert (done.returncode, done.stdout) == (2, "")
    assert done.stderr.startswith("--server is empty.")
