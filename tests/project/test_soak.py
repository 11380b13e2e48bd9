"""The soak's checks can fail, and its requests reach every input field."""

from random import Random

from google.protobuf.message_factory import GetMessageClass

from fleetplan import solver, v1
from fleetplan.files import read_problem
from fleetplan.v1 import Job, JobState, PlanFleetRequest
from soak import approvals
from soak.kills import faults_in
from soak.mutations import Mutator, paths_in
from soak.plans import Case
from soak.requests import STARTS, Requests
from tests.support.problems import best, message, paper, resolved


def test_the_account_of_jobs_finds_one_that_is_lost_doubled_failed_or_wrongly_planned():
    case = Case(message(paper(25)), resolved(paper(25)))

    def job(job_id="a", demand=25, state=JobState.JOB_STATE_SUCCEEDED):
        return Job(id=job_id, request_id="one", state=state, result={"plan": best(paper(demand))})

    def faults(*stored):
        return " ".join(faults_in(list(stored), {"one": ("a", case)}))

    assert faults(job()) == ""
    assert "was lost" in faults()
    assert "made 2 jobs" in faults(job(), job("b"))
    assert "FAILED" in faults(job(state=JobState.JOB_STATE_FAILED))
    assert "audit" in faults(job(demand=10))


def test_the_account_of_versions_finds_one_that_is_lost_changed_unapproved_or_logged_twice():
    case = Case(message(paper(25)), resolved(paper(25)))
    steps = [(1, v1.ProjectAction.PROJECT_ACTION_SAVE), (1, v1.ProjectAction.PROJECT_ACTION_APPROVE)]
    log = [v1.ProjectEvent(version=number, action=action) for number, action in steps]

    def version(demand=25, review="REVIEW_STATE_APPROVED"):
        return v1.GetVersionResponse(
            version={"number": 1, "review": review}, problem=message(paper(demand)), plan=best(paper(demand))
        )

    def faults(stored, events=log):
        return " ".join(approvals.faults_in(stored, events, {1: case}, steps))

    assert faults([version()]) == ""
    assert "was lost" in faults([])
    assert "another problem" in faults([version(demand=10)])
    assert "PROPOSED" in faults([version(review="REVIEW_STATE_PROPOSED")])
    assert "APPROVE of version 1 0 times" in faults([version()], log[:1])
    assert "SAVE of version 1 2 times" in faults([version()], log + log[:1])


def test_the_mutator_can_change_every_field_of_a_request():
    mutator = Mutator(Random(1), {})
    for path in {path[-1]: path for path in paths_in(PlanFleetRequest.DESCRIPTOR)}.values():
        empty = GetMessageClass(path[-1].containing_type)
        rows = (mutator.change_field(row := empty(), path[-1:]) or row for _ in range(30))
        assert any(path[-1] in dict(row.ListFields()) for row in rows), path[-1].full_name


def test_requests_start_from_sound_problems():
    assert [list(solver.validate(read_problem(path)).errors) for path in STARTS] == [[]] * len(STARTS)


def test_a_request_depends_only_on_its_seed_and_number():
    one, again, other = (Requests(seed, "job") for seed in (1, 1, 2))
    numbers = range(0, 400, 20)
    made = [one.make(number) for number in numbers]
    assert made == [again.make(number) for number in reversed(numbers)][::-1]
    assert made != [other.make(number) for number in numbers]
