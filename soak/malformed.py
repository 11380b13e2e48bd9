"""Sends spoilt requests to every RPC, by gRPC and by HTTP. Each must get an answer or a fair refusal."""

import json
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from http.client import HTTPException
from pathlib import Path

import grpc

from fleetplan import v1
from fleetplan.client import Client
from fleetplan.files import read_problem
from soak.plans import EXAMPLES
from soak.projects import approve, saved
from soak.requests import PROJECT, Request, Requests
from soak.server import PATIENCE, SoakServer, serving

FAIR = {
    *("OK", "INVALID_ARGUMENT", "NOT_FOUND", "ALREADY_EXISTS", "FAILED_PRECONDITION"),
    *("RESOURCE_EXHAUSTED", "UNIMPLEMENTED", "ABORTED"),
}
_SENDERS = 3


def run(folder: Path, requests: int, seed: int) -> tuple[str, list[str]]:
    with (
        serving(folder, "--max-solve-seconds=5") as server,
        server.client(0) as client,
        grpc.insecure_channel(server.address, [("grpc.max_receive_message_length", -1)]) as channel,
        ThreadPoolExecutor(_SENDERS) as pool,
    ):
        problem = read_problem(EXAMPLES / "minimal.yaml")
        source = Requests(seed, client.submit(problem).id)
        _start_project(client, problem)

        def send(number: int) -> tuple[str, str]:
            request = source.make(number)
            code, message = (
                _by_grpc(server, channel, request) if request.headers is None else _by_http(server, request)
            )
            if code not in FAIR:
                (folder / f"request-{number}").write_bytes(request.body)
            return code, f"Request {number}, {request.method.name} ({request.changes}): {code} {message}"

        answers = list(pool.map(send, range(requests)))
        faults = [story for code, story in answers if code not in FAIR]
        if server.process.poll() is None:
            for job in (client.wait_job(row.id, timeout=PATIENCE) for row in client.list_jobs()):
                if job.state == v1.JobState.JOB_STATE_FAILED and job.error.code not in FAIR:
                    faults.append(f"Job {job.id}: {job.error.code} {job.error.message}")
        faults += server.unexpected_failures()
    codes = Counter(code for code, _ in answers)
    if not codes["OK"]:
        faults.append("No request got past validation, so the solver was not tried.")
    tally = ", ".join(f"{number} {code}" for code, number in codes.most_common())
    reached = f"{min(requests, len(source.fields))} of {len(source.fields)} input fields"
    return f"{requests} requests, changing {reached}: {tally}.", faults


def _start_project(client: Client, problem: v1.Problem) -> None:
    """Makes the project that requests name. Its version is approved, so that none of them can delete it."""
    client.create_project(v1.CreateProjectRequest(name=PROJECT))
    approve(client, PROJECT, saved(client, v1.SaveVersionRequest(project=PROJECT, problem=problem)))


def _by_grpc(server: SoakServer, channel: grpc.Channel, request: Request) -> tuple[str, str]:
    """The status and message of a request by gRPC. A unary answer is read as a stream of one."""
    metadata = (("authorization", f"Bearer {server.tokens[0]}"),)
    call: grpc.UnaryStreamMultiCallable[bytes, bytes] = channel.unary_stream(request.path)
    try:
        list(call(request.body, timeout=PATIENCE, metadata=metadata))
    except grpc.RpcError as error:
        return error.code().name, error.details() or ""
    return "OK", ""


def _by_http(server: SoakServer, request: Request) -> tuple[str, str]:
    try:
        status, body = server.http(0, request.path, request.body, request.headers)
        if status != 200:
            error = json.loads(body)
        else:
            error = _last_message(body).get("error") if request.method.server_streaming else None
    except (OSError, HTTPException, ValueError) as failure:
        return "NO_ANSWER", repr(failure)
    return (error["code"].upper(), error["message"]) if error else ("OK", "")


def _last_message(stream: bytes) -> dict[str, dict[str, str]]:
    while (end := 5 + int.from_bytes(stream[1:5])) < len(stream):
        stream = stream[end:]
    return dict(json.loads(stream[5:]))
