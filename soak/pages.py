"""Fills a workspace with projects and versions, and then times each of its pages."""

import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import partial
from http import HTTPStatus
from http.client import HTTPConnection, HTTPResponse
from pathlib import Path
from statistics import median
from urllib.parse import urlencode

from fleetplan import v1
from fleetplan.client import Client
from fleetplan.files import read_problem
from soak.plans import EXAMPLES
from soak.projects import approve, saved
from soak.server import PATIENCE, SoakServer, serving

PROJECTS, CASES, OPENINGS = 50, 20, 5
MOST_SECONDS = 0.5
_TABS = (
    *("decision", "timeline", "demand", "halls", "cash", "why", "risk", "changes", "assumptions"),
    *("inputs", "what-if", "review", "roll"),
)
_STUDIES = (
    v1.StudyRequest(make_pack=v1.MakePackRequest()),
    v1.StudyRequest(explain_plan=v1.ExplainPlanRequest()),
    v1.StudyRequest(stress_test_plan=v1.StressTestPlanRequest()),
)
_FILLER = v1.Problem(
    horizon=v1.Horizon(start="2027-Q1", periods=1),
    systems=[v1.System(id="b200")],
    sites=[v1.Site(id="hall", it_power_kw=[1000], electricity_price_per_kwh=[0.1])],
    workloads=[v1.Workload(id="work", demand=[10], throughput_per_gpu={"b200": 1})],
)


def run(folder: Path, versions: int, _seed: int) -> tuple[str, list[str]]:
    with serving(folder) as server, server.client(0) as client:
        with ThreadPoolExecutor(4) as pool:
            project, *_ = pool.map(partial(_filled_project, client, versions), range(PROJECTS))
        browser = _Browser(server)
        times = {
            address: [browser.seconds_to_open(address) for _ in range(OPENINGS)]
            for address in _addresses(project, _add_the_demo(client, project))
        }
        faults = server.unexpected_failures()
    usual = {address.replace(project, "P"): median(seconds) for address, seconds in times.items()}
    slowest = max(usual, key=usual.__getitem__)
    return (
        f"{PROJECTS} projects of {versions} versions, and {len(usual)} pages. The median page took "
        f"{median(usual.values()):.2f} s, and the slowest {usual[slowest]:.2f} s: {slowest}. "
        f"The longest single opening took {max(map(max, times.values())):.2f} s."
    ), faults + [f"{page} took {took:.2f} s." for page, took in usual.items() if took > MOST_SECONDS]


def _filled_project(client: Client, versions: int, number: int) -> str:
    """The id of a new project, whose versions go round its cases."""
    project = client.create_project(v1.CreateProjectRequest(name=f"Fleet {number}")).project.id
    for index in range(versions):
        request = v1.SaveVersionRequest(
            project=project,
            case_name=f"Case {index % CASES}",
            expected_version=max(index + 1 - CASES, 0),
            problem=_FILLER,
        )
        saved(client, request)
    return project


def _add_the_demo(client: Client, project: str) -> list[int]:
    """The numbers of the demo's version, which is studied and approved, and of three what-ifs over it."""
    demo = read_problem(EXAMPLES / "enterprise.yaml")
    base = saved(client, v1.SaveVersionRequest(project=project, case_name="Demo", problem=demo))
    for study in _STUDIES:
        started = client.study_version(
            v1.StudyVersionRequest(project=project, version=str(base), study=study)
        )
        for each in started.version.studies:
            client.wait_job(each.job.id, timeout=10 * PATIENCE)
    approve(client, project, base)
    numbers = [base]
    for factor in (0.7, 0.8, 0.9):
        request = v1.SaveVersionRequest(project=project, case_name=f"Demand at {factor}", base_version=base)
        request.overlays.add(set=[f"workloads[*].demand*={factor}"])
        numbers.append(saved(client, request))
    return numbers


def _addresses(project: str, numbers: list[int]) -> list[str]:
    compared = urlencode({"v": numbers}, doseq=True)
    parts = ["", "/versions", "/log", "/addresses", f"/compare?{compared}", f"/comparison?{compared}"]
    parts += [f"/versions/{numbers[0]}/{tab}" for tab in _TABS]
    return ["/", *(f"/projects/{project}{part}" for part in parts)]


class _Browser:
    """The first caller, signed in."""

    def __init__(self, server: SoakServer) -> None:
        self._address = server.http_address
        self._headers = {"content-type": "application/x-www-form-urlencoded"}
        answer = self._ask("POST", "/sign-in", urlencode({"token": server.tokens[0]}))
        self._headers["cookie"] = answer.headers["set-cookie"].partition(";")[0]

    def seconds_to_open(self, address: str) -> float:
        start = time.perf_counter()
        if (status := self._ask("GET", address).status) != HTTPStatus.OK:
            raise RuntimeError(f"{address} gave the status {status}.")
        return time.perf_counter() - start

    def _ask(self, method: str, address: str, form: str | None = None) -> HTTPResponse:
        with closing(HTTPConnection(self._address, timeout=PATIENCE)) as connection:
            connection.request(method, address, form, self._headers)
            answer = connection.getresponse()
            answer.read()
            return answer
