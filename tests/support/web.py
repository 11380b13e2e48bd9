"""Calls a server by HTTP, with nothing but the standard library."""

import asyncio
import json
import threading
from contextlib import closing, contextmanager
from dataclasses import dataclass
from http.client import HTTPConnection, HTTPMessage, HTTPSConnection
from ssl import SSLContext

from google.protobuf import json_format

from fleetplan import v1
from tests.support.problems import message
from tests.support.processes import PATIENCE

PLANNER, JOBS = "/fleetplan.v1.PlannerService/", "/fleetplan.v1.JobService/"


@dataclass(frozen=True)
class Answer:
    status: int
    headers: HTTPMessage
    body: bytes

    @property
    def json(self):
        return json.loads(self.body)

    @property
    def violations(self):
        (detail,) = self.json["details"]
        return {row["field"]: row["description"] for row in detail["debug"]["field_violations"]}


@dataclass(frozen=True)
class Web:
    address: str
    token: str = ""
    tls: SSLContext | None = None

    def connect(self):
        if self.tls:
            return HTTPSConnection(self.address, timeout=PATIENCE, context=self.tls)
        return HTTPConnection(self.address, timeout=PATIENCE)

    def call(self, path, body=None, *, method=None, **headers):
        """A POST of bytes or of a dict as JSON, or without a body a GET."""
        usual = {"content-type": "application/json", "authorization": f"Bearer {self.token}"}
        headers = usual | {k.replace("_", "-"): v for k, v in headers.items()}
        data = json.dumps(body).encode() if isinstance(body, dict) else body
        with closing(self.connect()) as connection:
            connection.request(method or ("GET" if body is None else "POST"), path, data, headers)
            answer = connection.getresponse()
            return Answer(answer.status, answer.headers, answer.read())

    def stream(self, path, request):
        return list(
            messages_in(self.call(path, framed(request), content_type="application/connect+json").body)
        )

    def finished_job(self, problem, **options):
        job = self.call(JOBS + "SubmitJob", {"request": {"plan": asking(problem, **options)}}).json["job"]
        return self.stream(JOBS + "WatchJob", {"job_id": job["id"]})[-2]["job"]


@contextmanager
def in_a_thread(server):
    with asyncio.Runner() as runner:
        address, loop = runner.run(server.__aenter__()), runner.get_loop()
        thread = threading.Thread(target=loop.run_forever)
        thread.start()
        try:
            yield address
        finally:
            loop.call_soon_threadsafe(loop.stop)
            thread.join()
            runner.run(server.__aexit__(None, None, None))


def asking(problem, **options):
    request = v1.PlanFleetRequest(problem=message(problem), options=options)
    return json_format.MessageToDict(request, preserving_proto_field_name=True)


def framed(request):
    body = json.dumps(request).encode()
    return b"\0" + len(body).to_bytes(4) + body


def messages_in(stream):
    while stream:
        end = 5 + int.from_bytes(stream[1:5])
        yield json.loads(stream[5:end])
        stream = stream[end:]
