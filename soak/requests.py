"""The seeded stream of spoilt requests. Request N of a seed is the same whichever others are made."""

import gzip
import json
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from random import Random
from typing import Any

from google.protobuf import json_format
from google.protobuf.descriptor import FieldDescriptor, MethodDescriptor
from google.protobuf.message_factory import GetMessageClass

from fleetplan import solver, v1
from fleetplan.files import read_problem
from fleetplan.schema.periods import Calendar
from fleetplan.v1 import field_rule_pb2 as rules
from fleetplan.v1 import job_service_pb2, planner_service_pb2, study_service_pb2, workspace_service_pb2
from soak.mutations import FieldPath, Mutator, depth_reached, paths_in
from soak.plans import EXAMPLES

STARTS = [*sorted(EXAMPLES.glob("*.yaml")), *sorted(Path(__file__).parent.glob("*.yaml"))]
_METHODS = [
    method
    for module in (planner_service_pb2, job_service_pb2)
    for service in module.DESCRIPTOR.services_by_name.values()
    for method in service.methods
]
_STUDIES = [
    method
    for method in study_service_pb2.DESCRIPTOR.services_by_name["StudyService"].methods
    if not method.server_streaming
]
_WORKSPACE = workspace_service_pb2.DESCRIPTOR.services_by_name["WorkspaceService"].methods
PROJECT = "Fleet"  # It must have an approved version 1.
_ODD_HEADERS = (
    *({"content-encoding": name} for name in ("gzip", "x")),
    *({"connect-timeout-ms": text} for text in ("-1", "x", "9" * 10, "9" * 50)),
    *({"content-type": name} for name in ("", "text/plain", "application/grpc", "application/proto")),
    *({name: "\xff"} for name in ("x-request-id", "accept-encoding", "connect-protocol-version")),
)


@dataclass(frozen=True)
class Request:
    """A spoilt request. It goes by HTTP if it has headers, and else by gRPC."""

    method: MethodDescriptor
    changes: str
    body: bytes
    headers: dict[str, str] | None = None

    @property
    def path(self) -> str:
        return f"/{self.method.containing_service.full_name}/{self.method.name}"


class Requests:
    """Makes requests that spoil the API's input fields in turn, so `len(fields)` of them reach all."""

    def __init__(self, seed: int, job_id: str) -> None:
        self._seed, self._job_id, self._catalog = seed, job_id, solver.get_catalog()
        self._problems = [read_problem(path) for path in STARTS]
        self._routes: dict[FieldDescriptor, list[tuple[MethodDescriptor, FieldPath]]] = defaultdict(list)
        for method in _METHODS:
            for path in paths_in(method.input_type):
                if not any(step.message_type == v1.StudyRequest.DESCRIPTOR for step in path):
                    self._routes[path[-1]].append((method, path))
        self._add_own_fields(_STUDIES)
        self._add_own_fields(_WORKSPACE)
        self.fields = list(self._routes)

    def _add_own_fields(self, methods: Iterable[MethodDescriptor]) -> None:
        """These are slow or keep what they get, so they are sent only fields that are new, and no plan's."""
        shared = set(self._routes)
        for method in methods:
            for path in paths_in(method.input_type):
                is_of_a_plan = any(step.containing_type == v1.Plan.DESCRIPTOR for step in path)
                if path[-1] not in shared and not is_of_a_plan:
                    self._routes[path[-1]].append((method, path))

    def make(self, number: int) -> Request:
        random = Random(f"{self._seed}-{number}")
        method, path = random.choice(self._routes[self.fields[number % len(self.fields)]])
        starts = [(self._sound(method, problem, random), problem) for problem in self._problems]
        random.shuffle(starts)
        message, problem = max(starts, key=lambda start: depth_reached(start[0], path))
        mutator = Mutator(random, self._names(problem))
        neighbours = list(paths_in(path[-1].containing_type, path[:-1]))  # type: ignore[arg-type]
        paths = [*random.choices(neighbours, k=random.choice([0, 0, 1, 2])), path]
        for changed in paths:
            mutator.change_field(message, changed)
        changes = ", ".join(".".join(field.name for field in changed) for changed in paths)
        return _encoded(method, changes, message, mutator, random)

    def _sound(self, method: MethodDescriptor, problem: v1.Problem, random: Random) -> Any:
        options = v1.SolveOptions(relative_gap=0.05, best_effort=random.random() < 0.3)
        parts: dict[str, Any] = {
            "problem": problem,
            "options": options,
            "request": v1.JobRequest(plan=v1.PlanFleetRequest(problem=problem, options=options)),
            "workload": random.choice(problem.workloads),
            "models": problem.models,
            "job_id": self._job_id,
        }
        if method in _WORKSPACE:
            parts |= _workspace_parts(method, random)
        fields = method.input_type.fields_by_name
        return GetMessageClass(method.input_type)(**{name: parts[name] for name in parts if name in fields})

    def _names(self, problem: v1.Problem) -> dict[int, list[str]]:
        return {
            rules.REFERENCE_SYSTEM: [row.id for row in (*problem.systems, *self._catalog.systems)],
            rules.REFERENCE_SITE: [row.id for row in problem.sites],
            rules.REFERENCE_REGION: [row.region for row in problem.sites],
            rules.REFERENCE_PERIOD: [Calendar.of(problem.horizon).label(period) for period in range(-2, 6)],
            rules.REFERENCE_MODEL: [row.id for row in (*problem.models, *self._catalog.models)],
            rules.REFERENCE_WORKLOAD: [row.id for row in problem.workloads],
            rules.REFERENCE_QUOTE: [row.id for row in problem.quotes],
            rules.REFERENCE_OFFER: [row.id for row in problem.cloud_offers],
            rules.REFERENCE_CAMPUS: [row.id for row in problem.campuses],
            rules.REFERENCE_POWER_OPTION: [row.id for row in problem.power_options],
            rules.REFERENCE_VENDOR: [row.vendor or row.id for row in problem.quotes],
        }


def _workspace_parts(method: MethodDescriptor, random: Random) -> dict[str, Any]:
    start = random.choice(STARTS)
    return {
        "project": PROJECT,
        "version": 1 if method.name == "ListProjectEvents" else "1",
        "versions": ["1", "latest"],
        "name": "problem.xlsx" if method.name == "GetVersionFile" else f"Fleet {random.random()}",
        "case_name": f"Case {random.random()}",
        "files": [v1.UploadedFile(name=start.name, content=start.read_bytes())],
        "study": v1.StudyRequest(report_accounts=v1.ReportAccountsRequest()),
        "action": v1.ProjectAction.PROJECT_ACTION_COMMENT,
        "comment": "Noted",
    }


def _encoded(
    method: MethodDescriptor, changes: str, message: Any, mutator: Mutator, random: Random
) -> Request:
    wire = message.SerializeToString(deterministic=True)
    way = random.choices(["wire", "spoilt wire", "JSON", "spoilt JSON", "spoilt HTTP"], [11, 2, 2, 3, 2])[0]
    changes = f"{changes}; {way}"
    if way.endswith("wire"):
        return Request(method, changes, wire if way == "wire" else mutator.spoil_bytes(wire))
    try:
        data = json.loads(json_format.MessageToJson(message, sort_keys=True))
    except (ValueError, json_format.Error):  # A duration out of range has no JSON.
        return Request(method, changes, wire)
    body = mutator.spoil_json(data) if way == "spoilt JSON" else json.dumps(data).encode()
    headers = {}
    if method.server_streaming:
        body, headers = b"\0" + len(body).to_bytes(4) + body, {"content-type": "application/connect+json"}
    if way == "spoilt HTTP":
        if random.random() < 0.3:
            body, headers = gzip.compress(body, mtime=0), headers | {"content-encoding": "gzip"}
        if random.random() < 0.3:
            headers |= random.choice(_ODD_HEADERS)
        else:
            body = mutator.spoil_bytes(body)
    return Request(method, changes, body, headers)
