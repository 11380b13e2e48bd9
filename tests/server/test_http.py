"""The API over HTTP and JSON, on a real server."""

import csv
import gzip
import io
import json
import ssl
import time
from contextlib import closing
from dataclasses import replace
from functools import partial
from urllib.parse import quote

import pytest
from connectrpc.client import ConnectClientSync
from connectrpc.compat import google_protobuf_binary_codec
from connectrpc.errors import ConnectError
from connectrpc.method import IdempotencyLevel, MethodInfo, StreamType
from google.rpc.error_details_pb2 import BadRequest
from openapi_schema_validator import OAS30Validator
from openapi_spec_validator import OpenAPIV30SpecValidator
from pyqwest import SyncClient, SyncHTTPTransport

from fleetplan import solver, v1
from fleetplan.client import Client, Tls
from fleetplan.files import to_json
from fleetplan.server.access import add_token
from fleetplan.server.api import MAX_REQUEST_BYTES
from tests.support.generate import hard
from tests.support.problems import UNPROVEN, hall, message, paper, rack
from tests.support.processes import PATIENCE
from tests.support.web import JOBS, PLANNER, Web, asking, framed


@pytest.fixture(scope="module")
def callers(server):
    teams, tls = (
        {"buyer": "finance", "analyst": "finance", "vendor": ""},
        ssl.create_default_context(cafile=server.ca),
    )
    return {
        name: Web(server.http_address, add_token(server.tokens, name, team), tls)
        for name, team in teams.items()
    }


@pytest.fixture(scope="module")
def web(callers):
    return callers["buyer"]


@pytest.fixture(scope="module")
def job(web):
    return web.finished_job(paper(25, sites=hall(id="=Malmö")))


def test_a_plan_is_what_the_command_prints(web):
    answer = web.call(PLANNER + "PlanFleet", asking(paper(25)), x_request_id="mine-1")
    assert answer.json["plan"] == json.loads(to_json(solver.plan(message(paper(25)))))
    assert answer.json["plan"]["orders"][0]["units"] == 3
    assert (answer.headers["x-request-id"], answer.headers["cache-control"]) == ("mine-1", "no-store")


def test_a_stream_sends_progress_and_then_the_plan_or_else_its_error(web):
    first, *_, last, end = web.stream(PLANNER + "StreamPlan", asking(paper(25)))
    assert (first["progress"]["phase"], last["plan"]["summary"]["capex"], end) == ("PHASE_WAITING", 3000, {})
    (end,) = web.stream(PLANNER + "StreamPlan", {"problme": {}})
    assert "Did you mean 'problem'?" in end["error"]["message"]


def test_a_connect_client_plans_in_binary_and_reads_a_field_error(web, server):
    method = MethodInfo(
        name="PlanFleet",
        service_name=PLANNER.strip("/"),
        input=v1.PlanFleetRequest,
        output=v1.PlanFleetResponse,
        idempotency_level=IdempotencyLevel.UNKNOWN,
        stream_type=StreamType.UNARY,
    )
    http = SyncClient(SyncHTTPTransport(tls_ca_cert=server.ca.read_bytes()))
    with ConnectClientSync(
        f"https://{web.address}", codec=google_protobuf_binary_codec(), http_client=http
    ) as connect:
        plan = partial(connect.execute_unary, method=method, headers={"authorization": f"Bearer {web.token}"})
        answer = plan(request=v1.PlanFleetRequest(problem=message(paper(25))))
        with pytest.raises(ConnectError) as refusal:
            plan(request=v1.PlanFleetRequest(problem=message(paper(-1))))
    assert answer.plan.summary.capex == 3000
    (violation,) = BadRequest.FromString(refusal.value.details[0].message_bytes).field_violations
    assert violation.field == "problem.workloads[0].demand[0]"


def test_every_fault_in_the_json_comes_at_once_with_its_path_and_remedy(web):
    body = b"""{"problem": {"horizon": {"periods": true}, "currency_code": "USD", "currencyCode": "EUR",
        "sites": [{"it_powr_kw": [1]}, {"it_power_kw": 1000}, 7], "cloud_offers": {},
        "workloads": [{"id": "a", "id": "b", "throughput_per_gpu": {"b200": 1, "b200": 2}}]},
        "options": {"time_limit": 60, "view": "basic"}}"""
    expected = {
        "problem.horizon.periods": "a whole number",
        "problem.currency_code": "given twice",
        "problem.sites[0].it_powr_kw": "Did you mean 'it_power_kw'?",
        "problem.sites[1].it_power_kw": "a list of numbers",
        "problem.sites[2]": "an object",
        "problem.cloud_offers": "a list of rows",
        "problem.workloads[0].id": "given twice",
        "problem.workloads[0].throughput_per_gpu": "'b200' is given twice",
        "options.time_limit": '"60s"',
        "options.view": "PLAN_VIEW_BASIC or PLAN_VIEW_FULL",
    }
    answer = web.call(PLANNER + "PlanFleet", body)
    assert (answer.status, list(answer.violations)) == (400, list(expected))
    assert [field for field, words in expected.items() if words not in answer.violations[field]] == []


@pytest.mark.parametrize(
    ("path", "body", "headers", "status", "words"),
    [
        (PLANNER + "GetCatalog", b'{\n"a" 1}', {}, 400, "line 2, column 5"),
        (PLANNER + "GetCatalog", rb'{"\ud800": 1}', {}, 400, "not valid Unicode"),
        (PLANNER + "PlanFleet", b"{}", {"origin": "https://page.example"}, 403, "Web pages"),
        (PLANNER + "GetCatalog", b"," * 1_000_001, {}, 400, "over 1,000,000 values"),
        (PLANNER + "GetCatalog", b"[" * 100_000, {}, 400, "nested too deeply"),
        (PLANNER + "GetCatalog", b"\xff", {"content_type": "application/proto"}, 400, "protobuf's encoding"),
        (PLANNER + "GetCatalog", b"{}", {"content_encoding": "gzip"}, 400, "decompress"),
        (
            PLANNER + "GetCatalog",
            b"{}",
            {"content_type": "text/plain"},
            415,
            "Content-Type: application/json",
        ),
        (PLANNER + "StreamPlan", b"{}", {}, 415, "application/connect+json"),
        (PLANNER + "GetCatalog", None, {}, 415, "?encoding=json"),
        (PLANNER + "PlanFleet", None, {}, 405, "only POST"),
        (PLANNER + "PlanFlete", b"{}", {}, 404, "PlannerService/PlanFleet"),
        ("/metrics", b"{}", {}, 405, "only GET"),
        ("/v1/jobs/nothing/tables/orders.csv", None, {}, 404, "job"),
        ("/v1/jobs/nothing/tables/order.csv", None, {}, 404, "Did you mean 'orders'?"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_wrong_call_is_told_what_to_do(web, path, body, headers, status, words):
    answer = web.call(path, body, **headers)
    assert answer.status == status
    assert words in answer.json["message"]


def test_a_body_is_capped_before_and_after_it_is_unpacked(web):
    large = b" " * MAX_REQUEST_BYTES + b"{}"
    for body, encoding in ((large, "identity"), (gzip.compress(large, 1), "gzip")):
        assert (
            web.call(JOBS + "ListJobs", body, content_encoding=encoding).json["code"] == "resource_exhausted"
        )
    assert web.call(JOBS + "ListJobs", gzip.compress(b"{}"), content_encoding="gzip").status == 200


def test_hanging_up_ends_the_solve(web):
    headers = {"content-type": "application/connect+json", "authorization": f"Bearer {web.token}"}
    with closing(web.connect()) as connection:
        connection.request("POST", PLANNER + "StreamPlan", framed(asking(hard(), relative_gap=0)), headers)
        with connection.getresponse() as answer:
            while b"PHASE_SEARCHING" not in answer.read1():
                assert not answer.isclosed()
    give_up = time.monotonic() + PATIENCE
    while b'fleetplan_queue_running{queue="solves"} 0.0' not in web.call("/metrics").body:
        assert time.monotonic() < give_up
        time.sleep(0.02)
    assert b'{code="CANCELLED",method="StreamPlan",transport="http"} 1.0' in web.call("/metrics").body


def test_a_job_and_its_tables_are_for_its_caller_and_team_alone(callers, job):
    stranger = replace(callers["buyer"], token="guess")
    for web, status in ((callers["analyst"], 200), (callers["vendor"], 404), (stranger, 401)):
        assert web.call(JOBS + "GetJob", {"job_id": job["id"]}).status == status
        assert web.call(f"/v1/jobs/{job['id']}/tables/ledger.csv").status == status


def test_a_full_queue_says_when_to_retry_and_a_waiting_job_has_no_tables(callers):
    web, request = callers["vendor"], {"request": {"plan": asking(hard(), relative_gap=0)}}
    *accepted, refused = (web.call(JOBS + "SubmitJob", request) for _ in range(4))
    ids = [answer.json["job"]["id"] for answer in accepted if answer.status == 200]
    table = web.call(f"/v1/jobs/{ids[-1]}/tables/orders.csv")
    for job_id in reversed(ids):
        web.call(JOBS + "CancelJob", {"job_id": job_id})
    assert (refused.status, int(refused.headers["retry-after"]) > 0) == (429, True)
    assert refused.json["details"][0]["debug"]["retry_delay"].endswith("s")
    assert (table.status, table.json["code"]) == (400, "failed_precondition")


def test_a_table_comes_as_csv_by_a_plain_get_and_its_text_stays_text(web, job):
    answer = web.call(f"/v1/jobs/{job['id']}/tables/orders.csv")
    (order,) = csv.DictReader(io.StringIO(answer.body.decode("utf-8-sig")))
    assert (order["site"], order["units"]) == ("'=Malmö", "3")
    assert answer.headers["content-type"] == "text/csv; charset=utf-8"


def test_a_table_of_another_kind_of_plan_is_refused_and_an_empty_one_has_its_header(web, job):
    tables = f"/v1/jobs/{job['id']}/tables"
    assert web.call(f"{tables}/exits.csv").body.decode("utf-8-sig") == "site,period,early,fee\r\n"
    for table, instead in (("scenarios.ledger", "Read ledger"), ("accounts.years", "ReportAccounts")):
        answer = web.call(f"{tables}/{table}.csv")
        assert (answer.status, instead in answer.json["message"]) == (400, True)


def test_a_plan_that_has_only_some_tables_serves_none(web):
    job = web.finished_job(paper(), view="PLAN_VIEW_BASIC")
    assert "basic view" in web.call(f"/v1/jobs/{job['id']}/tables/ledger.csv").json["message"]


def test_an_infeasible_job_serves_its_conflicts_and_no_empty_ledger(web):
    tables = f"/v1/jobs/{web.finished_job(paper(200))['id']}/tables"
    assert "outcome is infeasible" in web.call(f"{tables}/ledger.csv").json["message"]
    assert len(web.call(f"{tables}/conflicts.csv").body.splitlines()) == 2
    assert b"\ninfeasible," in web.call(f"{tables}/summary.csv").body


def test_a_call_without_side_effects_can_be_a_get(web, job):
    request = quote(json.dumps({"job_id": job["id"]}))
    assert web.call(f"{JOBS}GetJob?encoding=json&message={request}").json["job"] == job


def test_the_openapi_description_fits_real_answers(web, job):
    description = web.call("/openapi.json").json
    OpenAPIV30SpecValidator(description).validate()

    def faults(name, data):
        schema = {"$ref": f"#/components/schemas/{name}", "components": description["components"]}
        return [error.json_path for error in OAS30Validator(schema).iter_errors(data)]

    assert faults("Job", job) == faults("Error", web.call(PLANNER + "PlanFleet", {}).json) == []
    assert faults("PlanFleetRequest", asking(paper(-1))) == ["$.problem.workloads[0].demand[0]"]
    schemas = description["components"]["schemas"]
    assert set(schemas["Plan"]["properties"]) == set(v1.Plan.DESCRIPTOR.fields_by_name)
    assert "Unit: kW" in schemas["Site"]["properties"]["it_power_kw"]["description"]
    assert {PLANNER + "PlanFleet", JOBS + "WatchJob", "/metrics"} <= set(description["paths"])


def test_a_call_a_stream_and_a_job_go_on_from_a_saved_plan_and_an_unproven_one_says_so(web, server):
    """With no time to search, only the saved plan can be the answer. Its bound is for another price."""
    saved, no_time = solver.plan(message(paper(25))), v1.SolveOptions(time_limit={"nanos": 1000})
    dearer = message(paper(25, systems=rack(unit_price=2000)))
    with Client(server.address, token=web.token, tls=Tls(ca=server.ca)) as client:
        job = client.wait_job(client.submit(dearer, no_time, saved_plan=saved).id, timeout=PATIENCE)
        *_, last = client.stream(dearer, no_time, saved_plan=saved)
        plans = [job.result.plan, last.plan, client.plan(dearer, no_time, saved_plan=saved)]
    assert [(plan.status, plan.summary.capex) for plan in plans] == [(UNPROVEN, 6000)] * 3
    table = web.call(f"/v1/jobs/{job.id}/tables/orders.csv")
    assert (job.outcome, table.headers["fleetplan-outcome"]) == ("unproven", "unproven")
    request = asking(dearer, time_limit={"nanos": 1000}) | {"saved_plan": json.loads(to_json(saved))}
    assert web.call(PLANNER + "PlanFleet", request).json["plan"]["summary"]["capex"] == 6000
