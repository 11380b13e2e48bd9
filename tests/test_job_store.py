"""The file that keeps jobs: its formats, its backup, a full disk, and the filters of a list."""

import asyncio
import shutil
import sqlite3
from contextlib import closing
from functools import partial
from pathlib import Path
from random import Random

import pytest

from fleetplan import v1
from fleetplan.server import SetupError
from fleetplan.server.calls import Caller, Code
from fleetplan.server.jobs import live
from fleetplan.server.jobs.database import FILE_NAME, MIGRATIONS, back_up, opened
from fleetplan.server.jobs.kinds import prepared_from
from fleetplan.server.jobs.listing import condition_of, page_token_after
from fleetplan.server.jobs.store import StorageError, Store
from fleetplan.server.metrics import Metrics
from fleetplan.solver.pipeline.prepare import Prepared
from fleetplan.solver.pipeline.solve import solve
from tests.problems import rows

ANN = Caller("ann", "finance")
ADD_COLUMN = "ALTER TABLE jobs ADD COLUMN note TEXT; UPDATE jobs SET note = upper(display_name)"


@pytest.fixture
def folder(tmp_path):
    """Ann's jobs `solved`, `refused` and `running`, oldest first, as format 1 kept them."""
    with closing(sqlite3.connect(tmp_path / FILE_NAME)) as db:
        db.executescript(Path(__file__).with_name("jobs-format-1.sql").read_text())
    return tmp_path


def with_store(folder, use):
    async def run():
        async with Store(folder, Metrics()) as store:
            return await use(store)

    return asyncio.run(run())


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


def test_a_backup_of_a_running_store_is_private_restores_and_overwrites_nothing(folder):
    target, restored = folder / "backup.sqlite", folder / "restored"

    async def add_and_back_up(store):
        await store.put(v1.Job(id="new", caller="ann"), {"request": b"body"})
        return back_up(folder, target), await store.find(ANN, "TRUE", [], 9)

    count, jobs = with_store(folder, add_and_back_up)
    assert (count, target.stat().st_mode & 0o077) == (4, 0)
    restored.mkdir()
    shutil.copyfile(target, restored / FILE_NAME)
    assert with_store(restored, lambda store: store.find(ANN, "TRUE", [], 9)) == jobs
    assert (restored / FILE_NAME).stat().st_mode & 0o077 == 0
    with pytest.raises(SetupError, match="already exists"):
        back_up(folder, target)
    with pytest.raises(SetupError, match="holds no"):
        back_up(folder / "nonesuch", folder / "other")


def test_a_full_disk_stores_no_half_of_a_job_and_a_result_waits_for_room(folder, monkeypatch):
    monkeypatch.setattr(live, "_SECONDS_BETWEEN_TRIES", 0)
    large = bytes(200_000)

    async def fill(store):
        await store._do(lambda: store._db.execute("PRAGMA max_page_count = 1").fetchall())
        with pytest.raises(StorageError) as caught:
            await store.put(v1.Job(id="new", caller="ann"), {"request": large})
        assert caught.value.code == Code.RESOURCE_EXHAUSTED
        (job,) = await store.unfinished()
        running = live.LiveJob(job, store)
        ending = asyncio.create_task(running.insist(large, done=True))
        for _ in range(5):
            assert await store.unfinished() == [running.job]
        await store._do(lambda: store._db.execute("PRAGMA max_page_count = 9999").fetchall())
        await ending
        assert (await store.unfinished(), await store.parts(job.id, "result")) == ([], {"result": large})

    with_store(folder, fill)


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
        ("done = true AND done = true OR (" * 8 + "done = true" + ")" * 8, "refused solved"),
    ],
)
def test_a_filter_picks_jobs(folder, text, names):
    assert rows(with_store(folder, lambda store: listed(store, text)), "display_name") == names.split()


def test_a_page_token_serves_only_its_own_filter(folder):
    async def turn(store):
        first, *rest = await listed(store, "kind = plan")
        assert await listed(store, "kind = plan", page_token_after(first, "kind = plan")) == rest
        for token in (page_token_after(first, ""), "nonsense", "é"):
            with pytest.raises(v1.InvalidInputError, match="page_token"):
                listed(store, "kind = plan", token)

    with_store(folder, turn)


def test_a_page_takes_no_more_work_among_many_jobs(folder):
    async def work_of_a_page(store, more_jobs):
        for number in range(more_jobs):
            await store.put(v1.Job(id=f"{more_jobs}-{number}", caller=ANN.name, team=ANN.team), {})
        steps = []
        await store._do(lambda: store._db.set_progress_handler(lambda: steps.append(1), 1))
        assert len(await listed(store, "")) == 9
        return len(steps)

    few, many = (with_store(folder, partial(work_of_a_page, more_jobs=count)) for count in (10, 100))
    assert many == few


def test_any_filter_either_runs_or_is_bad_input(folder):
    random = Random(1)
    words = ["done = true", "kind != x", "AND", "OR", "NOT", "(", ")"] * 4 + [
        *"=<!\"'\\;",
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
