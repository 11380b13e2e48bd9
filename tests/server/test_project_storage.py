"""What the database itself holds to, whatever the code above it does."""

import sqlite3
from contextlib import closing
from datetime import UTC, datetime, timedelta

import pytest

from fleetplan import solver, v1
from fleetplan.server.calls import CallError, Code
from fleetplan.server.storage.backups import back_up
from fleetplan.server.storage.file import FILE_NAME, opened
from fleetplan.server.workspace.records import create_project, project_named
from fleetplan.server.workspace.work import problem_to_study
from tests.support.problems import message, paper, rows
from tests.support.stores import ANN, format_1_in, with_store


@pytest.fixture
def folder(tmp_path):
    """The first release's database, upgraded, with a project whose approved version holds the oldest job."""
    with opened(format_1_in(tmp_path)) as db, db:
        records = create_project(db, v1.Project(id="p", name="Fleet", caller=ANN.name, team=ANN.team), ANN)
        version = v1.CaseVersion(case_name="Base")
        (job_id,) = db.execute("SELECT id FROM jobs WHERE display_name = 'solved'").fetchone()
        records.hold_job(records.add_version(version, message(paper())), v1.Job(id=job_id, kind="plan"))
        records.log(ANN, v1.ProjectAction.PROJECT_ACTION_APPROVE, version)
    return tmp_path


@pytest.mark.parametrize(
    "statement",
    [
        "UPDATE versions SET problem = ''",
        "DELETE FROM versions",
        "DELETE FROM projects",
        "UPDATE events SET action = 7",
        "DELETE FROM events",
        "DELETE FROM jobs",
    ],
)
def test_what_is_approved_and_the_log_cannot_be_changed(folder, statement):
    with opened(folder) as db, pytest.raises(sqlite3.IntegrityError):
        db.execute(statement)


def test_a_job_that_a_version_holds_never_expires(folder):
    expired = with_store(folder, lambda store: store.ended_before(datetime.now(UTC) + timedelta(days=9999)))
    assert rows(expired, "display_name") == ["refused"]


def test_a_damaged_problem_is_never_served_and_a_backup_counts_it(folder):
    assert back_up(folder, folder / "sound") == (3, 1, 0)
    with closing(sqlite3.connect(folder / FILE_NAME)) as db, db:
        db.execute("DROP TRIGGER versions_never_change")
        db.execute("UPDATE versions SET problem = ?", [message(paper(11)).SerializeToString()])
    with opened(folder) as db, pytest.raises(CallError) as failure:
        project_named(db, ANN, "Fleet").problem(1)
    assert failure.value.code == Code.DATA_LOSS
    assert back_up(folder, folder / "damaged") == (3, 1, 1)


def test_a_study_is_of_the_plan_that_was_saved_even_once_the_catalog_has_changed():
    problem = message(
        paper(systems={"id": "h200"}, workloads={"id": "work", "demand": 8, "gpu_equivalent": "h200"})
    )
    problem.systems[0].lead_time_months = 0
    plan = solver.plan(problem)
    dearer = v1.Catalog(systems=[{"id": "h200", "unit_price": [9e6]}])
    assert problem_to_study(problem, plan, None) == problem
    request = v1.ExplainPlanRequest(
        problem=problem_to_study(problem, plan, dearer), plan=plan, catalog=dearer
    )
    assert solver.explain_plan(request).plan.summary.npv_cost == plan.summary.npv_cost
