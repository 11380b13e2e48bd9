"""The file that keeps jobs: its formats, and the filters of a list."""

import sqlite3
from contextlib import closing
from functools import partial
from random import Random

import pytest

from fleetplan import v1
from fleetplan.server import SetupError
from fleetplan.server.jobs.listing import condition_of, page_token_after
from fleetplan.server.storage.file import FILE_NAME, MIGRATIONS, opened
from fleetplan.solver.operations import prepared_from
from fleetplan.solver.pipeline.prepare import Prepared
from fleetplan.solver.pipeline.solve import solve
from tests.support.problems import rows
from tests.support.stores import ANN, format_1_in, with_store

ADD_COLUMN = "ALTER TABLE jobs ADD COLUMN note TEXT; UPDATE jobs SET note = upper(display_name)"


@pytest.fixture
def folder(tmp_path):
    return format_1_in(tmp_path)


def shape(db):
    return db.execute("PRAGMA user_version").fetchall() + sorted(
        db.execute("SELECT name, sql FROM sqlite_master")
    )


def test_format_1_comes_to_the_shape_of_a_new_file_and_its_jobs_still_read_and_run(folder):
    with opened(folder) as old, opened(folder / "new") as new:
        assert shape(old) == shape(new)

    async def read(store):
        (unfinished,), (*_, solved) = await store.unfinished(), await store.find(ANN, "TRUE", [], 9)
        return await store.parts(unfinished.id, "inputs") | await store.parts(solved.id, "result")

    parts = with_store(folder, read)
    assert v1.JobResult.FromString(parts["result"]).plan.summary.capex == 1000
    assert solve(prepared_from(v1.JobInputs.FromString(parts["inputs"]).plan)).summary.capex == 2000


def test_stored_inputs_have_room_for_all_that_a_solve_starts_from():
    assert set(Prepared.__dataclass_fields__) == set(v1.PlanInputs.DESCRIPTOR.fields_by_name)


def test_a_migration_runs_once_and_then_the_release_before_refuses_the_file(folder):
    for _ in range(2):
        with opened(folder, [*MIGRATIONS, ADD_COLUMN]) as db:
            assert sorted(db.execute("SELECT note FROM jobs")) == [("REFUSED",), ("RUNNING",), ("SOLVED",)]
    with pytest.raises(SetupError, match="Upgrade fleetplan"), opened(folder):
        pass


def test_a_migration_that_fails_changes_nothing(folder):
    with opened(folder) as db:
        before = shape(db), list(db.iterdump())
    with (
        pytest.raises(SetupError, match="nonesuch"),
        opened(folder, [*MIGRATIONS, ADD_COLUMN, "DROP TABLE nonesuch"]),
    ):
        pass
    with opened(folder) as db:
        assert (shape(db), list(db.iterdump())) == before


def test_a_folder_that_is_in_use_or_holds_something_else_is_refused(tmp_path):
    with (
        opened(tmp_path / "used"),
        pytest.raises(SetupError, match="Another server"),
        opened(tmp_path / "used"),
    ):
        pass
    with closing(sqlite3.connect(tmp_path / FILE_NAME)) as db:
        db.execute("CREATE TABLE theirs (x)")
    with pytest.raises(SetupError, match="other program's"), opened(tmp_path):
        pass
    (tmp_path / FILE_NAME).write_text("Not a database. " * 99)
    with pytest.raises(SetupError, match="not a database"), opened(tmp_path):
        pass


def listed(store, filter_text, page_token=""):
    return store.find(ANN, *condition_of(filter_text, page_token), 9)


@pytest.mark.parametrize(
    ("text", "names"),
    [
        (" ", "running refused solved"),
        ("state=JOB_STATE_FAILED", "refused"),
        ("done = true AND state = running OR outcome = optimal", "solved"),
        (
            "(done = true AND state = running) OR NOT kind = 'plan' OR outcome != \"optimal\"",
            "running refused",
        ),
        ('create_time > 2000-01-01 AND create_time <= "9999-01-01T09:00:00+02:00"', "running refused solved"),
        ("create_time < 2000-01-01T00:00:00Z", ""),
        ('display_name = "x\' OR 1=1 --"', ""),
        ('display_name = "r*"', "running refused"),
        ("display_name != *ed", "running"),
        ("display_name = *o*e*", "solved"),
        (r'display_name = "r\*" OR display_name = "?olved*" OR display_name = "[rs]*"', ""),
        ("-state = failed", "running solved"),
        ("-(done = true AND -outcome = optimal)", "running solved"),
        ("outcome:*", "solved"),
        ("outcome = OPTIMAL AND kind = pl*", "solved"),
        ("NOT outcome : *", "running refused"),
        ("done = true AND done = true OR (" * 8 + "done = true" + ")" * 8, "refused solved"),
    ],
)
def test_a_filter_picks_jobs(folder, text, names):
    assert rows(with_store(folder, lambda store: listed(store, text)), "display_name") == names.split()


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("display_name:solved", 'display_name = "\\*part\\*"'),
        ("state:*", "Use ="),
        ("state = fail*", "not a value of state"),
        ("kind = plna", "not a value of kind.*plan"),
        ("outcome != unprovn", "not a value of outcome.*unproven"),
        ("create_time = 2027*", "not a time"),
    ],
)
def test_a_sign_that_could_only_match_nothing_is_refused(text, words):
    with pytest.raises(v1.InvalidInputError, match=words):
        condition_of(text, "")


def test_a_page_token_serves_only_its_own_filter(folder):
    async def turn(store):
        first, *rest = await listed(store, "kind = plan")
        assert await listed(store, "kind = plan", page_token_after(first, "kind = plan")) == rest
        for token in (page_token_after(first, ""), "nonsense", "é"):
            with pytest.raises(v1.InvalidInputError, match="page_token"):
                listed(store, "kind = plan", token)

    with_store(folder, turn)


def test_a_page_takes_no_more_work_among_many_jobs(folder, monkeypatch):
    steps, connect = [], sqlite3.connect

    def counting_steps(*arguments, **options):
        connection = connect(*arguments, **options)
        connection.set_progress_handler(lambda: steps.append(1), 1)
        return connection

    monkeypatch.setattr(sqlite3, "connect", counting_steps)

    async def work_of_a_page(store, more_jobs):
        for number in range(more_jobs):
            await store.put(v1.Job(id=f"{more_jobs}-{number}", caller=ANN.name, team=ANN.team), {})
        steps.clear()
        assert len(await listed(store, "")) == 9
        return len(steps)

    few, many = (with_store(folder, partial(work_of_a_page, more_jobs=count)) for count in (10, 100))
    assert many == few > 0


def test_any_filter_either_runs_or_is_bad_input(folder):
    random = Random(1)
    words = ["done = true", "team != x", "AND", "OR", "NOT", "(", ")"] * 4 + [
        *"=<!\"'\\;:-*",
        "state",
        "create_time",
    ]

    async def count_sound(store):
        sound = 0
        for _ in range(3000):
            try:
                await listed(store, " ".join(random.choices(words, k=random.randint(1, 6))))
                sound += 1
            except v1.InvalidInputError:
                pass
        return sound

    assert 100 < with_store(folder, count_sound) < 1000
