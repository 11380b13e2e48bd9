"""Saves, proposes and approves versions while the server is killed, and then accounts for each."""

import threading
import time
from collections import Counter
from collections.abc import Callable, Sequence
from itertools import count
from random import Random

from grpc import StatusCode

from fleetplan import v1
from fleetplan.client import Client, ServiceError
from fleetplan.server.access import add_token
from fleetplan.server.calls import Role
from soak.plans import Case, gave_up
from soak.server import PATIENCE, SoakServer

PROJECT = "Fleet"
_Action = v1.ProjectAction
_SAVE, _PROPOSE = _Action.PROJECT_ACTION_SAVE, _Action.PROJECT_ACTION_PROPOSE
_APPROVE = _Action.PROJECT_ACTION_APPROVE
_ALL = 1000

Step = tuple[int, v1.ProjectAction.ValueType]  # A version's number, and what was done to it.


class Team:
    """A planner and an approver, and what the server told them that it had done."""

    def __init__(self, server: SoakServer) -> None:
        self._server = server
        tokens = server.folder / "tokens"
        self._planner = add_token(tokens, "planner", "team")
        self._approver = add_token(tokens, "approver", "team", Role.APPROVER)
        self.saved: dict[int, Case] = {}
        self.steps: list[Step] = []

    def work(self, problems: list[Case], enough: threading.Event) -> None:
        """Saves versions until `enough`, and has each one approved whose plan is made."""
        random, creation = Random(0), v1.CreateProjectRequest(name=PROJECT)
        self._once(self._planner, lambda client: client.create_project(creation), StatusCode.ALREADY_EXISTS)
        for number in count(1):
            if enough.is_set() and number > 1:
                break
            if not gave_up(self._save(number, random.choice(problems))):
                self._review(self._planner, number, _PROPOSE)
                self._review(self._approver, number, _APPROVE)

    def faults(self) -> list[str]:
        with Client(self._server.address, token=self._planner) as client:
            listed = client.list_versions(v1.ListVersionsRequest(project=PROJECT, page_size=_ALL)).versions
            stored = [client.get_version(_version(version.number)) for version in listed]
            log = client.list_project_events(v1.ListProjectEventsRequest(project=PROJECT, page_size=_ALL))
        return faults_in(stored, log.events, self.saved, self.steps)

    def _save(self, number: int, case: Case) -> v1.Job:
        """Saves the version with this number, and gives its job once that is done."""
        request = v1.SaveVersionRequest(project=PROJECT, problem=case.problem, expected_version=number - 1)
        self._once(self._planner, lambda client: client.save_version(request), StatusCode.ABORTED)
        self.saved[number] = case
        self.steps.append((number, _SAVE))
        for _ in range(10 * PATIENCE):  # `wait_job` would not follow the server to its next port.
            found = self._server.until_answered(
                self._planner, lambda client: client.get_version(_version(number))
            )
            if found.version.job.done:
                return found.version.job
            time.sleep(0.1)
        raise TimeoutError(f"Version {number} was not planned in {PATIENCE} s.")

    def _review(self, token: str, number: int, action: v1.ProjectAction.ValueType) -> None:
        request = v1.ReviewVersionRequest(project=PROJECT, version=str(number), action=action)
        self._once(token, lambda client: client.review_version(request), StatusCode.FAILED_PRECONDITION)
        self.steps.append((number, action))

    def _once(self, token: str, call: Callable[[Client], object], done_already: StatusCode) -> None:
        """Repeats a call until it is answered. If only its answer was lost, the repeat is refused."""
        try:
            self._server.until_answered(token, call)
        except ServiceError as error:
            if error.code != done_already:
                raise


def faults_in(
    stored: Sequence[v1.GetVersionResponse],
    log: Sequence[v1.ProjectEvent],
    saved: dict[int, Case],
    steps: list[Step],
) -> list[str]:
    """What is wrong with a project's versions and log, given what its team was told."""
    by_number = {each.version.number: each for each in stored}
    faults = [f"Version {number} was never acknowledged." for number in by_number if number not in saved]
    for number, case in saved.items():
        if (found := by_number.get(number)) is None:
            faults.append(f"Version {number} was lost.")
            continue
        is_approved = found.version.review == v1.ReviewState.REVIEW_STATE_APPROVED
        if is_approved != ((number, _APPROVE) in steps):
            faults.append(f"Version {number} is {v1.ReviewState.Name(found.version.review)}.")
        if found.problem != case.problem:
            faults.append(f"Version {number} has another problem than was saved.")
        if not gave_up(found.version.job):
            faults += [f"Version {number}: {fault}" for fault in case.faults(found.plan)]
    logged, told = Counter((event.version, event.action) for event in log if event.version), Counter(steps)
    return faults + [
        f"The log has {_Action.Name(action)} of version {number} {logged[number, action]} times."
        for number, action in (logged - told) + (told - logged)
    ]


def _version(number: int) -> v1.GetVersionRequest:
    return v1.GetVersionRequest(project=PROJECT, version=str(number))
