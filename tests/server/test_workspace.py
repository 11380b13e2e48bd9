"""Projects over gRPC and HTTP: versions, what-ifs, approval, roles, and teams that stay apart.

On paper a rack has 10 GPUs and costs 1,000, and nothing else costs anything.
"""

import csv
import io
import ssl
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest
from google.protobuf.message_factory import GetMessageClass

from fleetplan import v1
from fleetplan.client import Client, ServiceError, Tls
from fleetplan.schema.fields import snake_case
from fleetplan.server.calls import Role
from fleetplan.v1 import workspace_service_pb2
from tests.support.generate import hard
from tests.support.problems import bought, hall, message, paper, rows
from tests.support.processes import ENDLESS
from tests.support.projects import Member, refused
from tests.support.web import Web

REVIEW, VERDICT = v1.ReviewState, v1.Verdict
RPCS = workspace_service_pb2.DESCRIPTOR.services_by_name["WorkspaceService"].methods


@pytest.fixture
def member(server, token):
    """Gives a member of a team, with a role."""
    with ExitStack() as stack:

        def connected(name, role=Role.PLANNER, team="infra"):
            secret = token(name, team, role)
            own = Member(stack.enter_context(Client(server.address, token=secret, tls=Tls(ca=server.ca))))
            own.web = Web(server.http_address, secret, ssl.create_default_context(cafile=server.ca))
            return own

        yield connected


@pytest.fixture
def ann(member):
    """A planner whose project has version 1, which buys two racks."""
    ann = member("ann")
    ann.create()
    ann.save(paper([10, 20]), note="First")
    return ann


def _table(member, version, name="orders"):
    answer = member.web.call(f"/v1/projects/{member.project}/{version}/tables/{name}.csv")
    return answer, list(csv.DictReader(io.StringIO(answer.body.decode("utf-8-sig"))))


def test_each_save_is_a_version_that_keeps_its_own_problem_and_plan(ann):
    second = ann.save(paper([10, 30]), after=1, case=" base ", note="More demand").version
    assert (second.number, second.case_name, second.note) == (2, "Base", "More demand")
    assert (second.job.outcome, second.job.summary.capex) == ("optimal", 3000)
    first = ann.get(1)
    assert (first.problem, bought(first.plan), first.version.note) == (message(paper([10, 20])), 2, "First")
    assert [ann.get(name).version.number for name in ("BASE", "latest")] == [2, 2]
    page = ann.client.list_versions(v1.ListVersionsRequest(project="Fleet", page_size=1))
    rest = ann.client.list_versions(v1.ListVersionsRequest(project="Fleet", before=page.next_before))
    assert (rows(page.versions, "number"), rows(rest.versions, "number"), rest.next_before) == ([2], [1], 0)


def test_of_two_who_save_at_once_one_gets_a_conflict_and_stores_nothing(ann, member):
    def save(who, demand):
        try:
            return who.save(paper(demand), after=1).problem.workloads[0].demand[0]
        except ServiceError as error:
            return error.code.name

    with ThreadPoolExecutor() as pool:
        answers = list(pool.map(save, (ann, member("bob")), (30, 40)))
    assert answers in ([30, "ABORTED"], ["ABORTED", 40])
    assert (rows(ann.overview().cases, "number"), len(list(ann.client.list_jobs()))) == ([2], 2)
    with refused("ABORTED", "'Base' is now at version 2"):
        ann.save(paper(50))


def test_a_what_if_is_laid_over_its_base_and_set_beside_it(ann):
    more = ann.what_if("More", "workloads[*].demand*=2")
    ann.what_if("Cramped", "sites[hall].it_power_kw=100")
    assert (more.problem.workloads[0].demand, more.version.base_version) == ([20, 40], 1)
    assert "PLAN_REMADE" not in rows(more.plan.warnings, "code")
    _, dearer, cramped = ann.compare(1, "More", "Cramped").differences
    assert (dearer.verdict, dearer.difference) == (VERDICT.VERDICT_DEARER, 2000)
    assert cramped.verdict == VERDICT.VERDICT_INFEASIBLE
    assert ann.get("latest").version.number == 1  # A what-if is not the main case.
    with pytest.raises(v1.InvalidInputError, match="has no 'hal'"):
        ann.what_if("Slip", "sites[hal].it_power_kw=1")
    with refused("FAILED_PRECONDITION", "What-ifs are laid over it"):
        ann.delete(1)


def test_an_infeasible_version_cannot_be_proposed_and_each_remedy_mends_it(ann):
    found = ann.save(paper([10, 20], sites=hall(it_power_kw=100)), case="Tight")
    with refused("FAILED_PRECONDITION", "no plan that keeps every limit"):
        ann.review(2, "propose")
    assert len(found.remedies) == 2
    for remedy in found.remedies:
        mended = ann.save(found.problem, case=remedy.name[:20], overlays=[remedy.overlay])
        assert mended.version.job.outcome == "optimal"


def test_another_approver_approves_and_the_version_is_then_locked_and_the_baseline(ann, member):
    bob = member("bob", Role.APPROVER)
    with refused("FAILED_PRECONDITION", "proposed first"):
        bob.review(1, "approve")
    assert ann.review(1, "propose").review == REVIEW.REVIEW_STATE_PROPOSED
    assert ann.overview().proposed == [1]
    with refused("PERMISSION_DENIED", "Only an approver"):
        ann.review(1, "approve")
    with pytest.raises(v1.InvalidInputError, match="Say why"):
        bob.review(1, "reject")
    assert bob.review(1, "reject", "Too dear").review == REVIEW.REVIEW_STATE_REJECTED
    ann.review(1, "propose", "It is the cheapest")
    assert bob.review(1, "approve").review == REVIEW.REVIEW_STATE_APPROVED

    for locked in (
        lambda: bob.review(1, "reject", "On second thoughts"),
        lambda: ann.delete(1),
        lambda: ann.client.delete_project(v1.DeleteProjectRequest(project="Fleet")),
        lambda: ann.client.delete_job(ann.get(1).version.job.id),
    ):
        with refused("FAILED_PRECONDITION"):
            locked()
    assert ann.log() == [
        *(("ann", "create", 0), ("ann", "save", 1), ("ann", "propose", 1)),
        *(("bob", "reject", 1), ("ann", "propose", 1), ("bob", "approve", 1)),
    ]

    ann.save(paper([10, 40]), after=1)
    diff = ann.study(2, "diff_plans")
    assert diff.version.studies[0].against_version == 1
    assert len(diff.plan.diff.inputs) == 1
    rolled = ann.roll(after=2)
    assert (rolled.version.rolled_from, rolled.problem.horizon.start) == (1, "2027-Q2")
    assert rolled.problem.workloads[0].demand[0] == 20  # That of the approved version, and not the newest.


def test_an_author_approves_their_own_version_only_while_nobody_else_is_in_the_team(member):
    bob = member("bob", Role.APPROVER)
    member("outsider", team="sales")
    bob.create()
    for number in (1, 2):
        bob.save(paper(), after=number - 1)
        bob.review(number, "propose")
    assert bob.review(1, "approve").review == REVIEW.REVIEW_STATE_APPROVED
    member("ann")
    with refused("PERMISSION_DENIED", "another approver"):
        bob.review(2, "approve")


def test_a_study_adds_its_findings_to_the_plan_and_to_the_files(ann):
    found = ann.study(1, "report_accounts")
    assert found.plan.HasField("accounts")
    assert found.plan.orders == ann.get(1).plan.orders
    paper_file = v1.GetVersionFileRequest(project="Fleet", version="1", name="board-paper.html")
    text = ann.client.get_version_file(paper_file).content.decode()
    assert "Base, version 1 (draft)" in text
    assert 'id="accounts"' in text
    with pytest.raises(v1.InvalidInputError, match="The version supplies this"):
        ann.study(1, "explain_plan", problem=message(paper()))


def test_the_addresses_of_the_tables_follow_the_approved_and_the_latest_plan(ann, member):
    assert _table(ann, "approved")[0].json["code"] == "failed_precondition"
    ann.review(1, "propose")
    member("bob", Role.APPROVER).review(1, "approve")
    ann.save(paper([10, 50]), after=1)
    running = ann.save(hard(), after=2, wait=False, options=ENDLESS)
    try:
        for name, version, units in (("approved", "1", 2), ("latest", "2", 5)):
            answer, orders = _table(member("bi", Role.VIEWER), name)
            assert (answer.headers["fleetplan-version"], answer.headers["fleetplan-outcome"]) == (
                version,
                "optimal",
            )
            assert sum(int(row["units"]) for row in orders) == units
        with refused("FAILED_PRECONDITION", "still being planned"):
            ann.delete(3)
    finally:
        ann.client.cancel_job(running.job.id)


def test_a_deleted_version_leaves_its_log_and_takes_its_jobs_and_its_number(ann):
    ann.save(paper(30), after=1)
    ann.delete(2)
    assert ann.save(paper(40), after=1).version.number == 3
    assert ann.log(version=2) == [("ann", "save", 2), ("ann", "delete", 2)]
    assert len(list(ann.client.list_jobs())) == 2
    ann.client.delete_project(v1.DeleteProjectRequest(project="Fleet"))
    assert not list(ann.client.list_jobs())
    assert not ann.client.list_projects(v1.ListProjectsRequest()).projects


def _request_of(rpc, project):
    """A request that would be served for a planner of the project's own team."""
    fields = {
        "project": project,
        "version": "1",
        "versions": ["1", "1"],
        "name": "problem.yaml",
        "problem": message(paper()),
        "case_name": "Other",
        "study": {"report_accounts": {}},
        "action": "PROJECT_ACTION_PROPOSE",
        "files": [{"name": "problem.yaml"}],
    }
    if rpc.name == "ListProjectEvents":
        del fields["version"]
    kind = GetMessageClass(rpc.input_type)
    return kind(**{name: value for name, value in fields.items() if name in rpc.input_type.fields_by_name})


def test_a_viewer_can_call_only_what_reads_and_another_team_finds_nothing(ann, member):
    viewer, outsider = member("vic", Role.VIEWER), member("eve", Role.APPROVER, team="sales")
    project = ann.overview()
    for rpc in RPCS:
        request = _request_of(rpc, project.id)
        if rpc.name.startswith(("Get", "List", "Compare")):
            assert getattr(viewer.client, snake_case(rpc.name))(request).DESCRIPTOR is rpc.output_type
        else:
            with refused("PERMISSION_DENIED", "viewer"):
                getattr(viewer.client, snake_case(rpc.name))(request)
        if "project" in rpc.input_type.fields_by_name:
            with refused("NOT_FOUND", "no project"):
                getattr(outsider.client, snake_case(rpc.name))(request)
    job_id = project.cases[0].job.id
    assert viewer.client.wait_job(job_id).done
    for call in (lambda: viewer.client.plan(message(paper())), lambda: viewer.client.cancel_job(job_id)):
        with refused("PERMISSION_DENIED"):
            call()
    assert outsider.web.call(f"/v1/projects/{project.id}/latest/tables/orders.csv").status == 404
    assert outsider.create().name == "Fleet"  # The name gives nothing away either.
    assert ann.overview() == project


@pytest.mark.parametrize("case", ["7", "Approved", "a\nb", "x" * 101])
def test_a_case_cannot_have_a_name_that_would_be_misread(member, case):
    ann = member("ann")
    ann.create()
    with pytest.raises(v1.InvalidInputError) as invalid:
        ann.save(paper(), case=case)
    assert rows(invalid.value.errors, "field") == ["case_name"]


def test_a_server_with_no_folder_says_so(client):
    with refused("FAILED_PRECONDITION", "--data-dir"):
        Member(client).create()
