"""Stored jobs on a disk that fills or fails: their room, their checksums, their time, and their backups."""

import asyncio
import resource
import shutil
import sqlite3
from contextlib import closing, contextmanager
from datetime import UTC, datetime, timedelta
from random import Random

import pytest
from typer.testing import CliRunner

from fleetplan import v1
from fleetplan.cli.main import app
from fleetplan.server import SetupError
from fleetplan.server.access import add_token
from fleetplan.server.calls import Call, Caller, Code
from fleetplan.server.jobs.damage import DamagedError
from fleetplan.server.jobs.live import LiveJob
from fleetplan.server.jobs.runner import Runner
from fleetplan.server.jobs.upkeep import upkeep
from fleetplan.server.metrics import Metrics
from fleetplan.server.services.jobs import JobHandlers
from fleetplan.server.settings import Settings
from fleetplan.server.storage.backups import Contents, back_up, restore
from fleetplan.server.storage.database import StorageError
from fleetplan.server.storage.file import FILE_NAME, opened
from tests.support.commands import status_and_text
from tests.support.problems import rows
from tests.support.processes import serving
from tests.support.stores import ANN, format_1_in, with_store

MEGABYTE = 2**20


@pytest.fixture
def folder(tmp_path):
    return format_1_in(tmp_path)


def _job(name, **fields):
    return v1.Job(id=name, display_name=name, caller=ANN.name, team=ANN.team, **fields)


def _result(size, text="x"):
    return v1.JobResult(plan={"currency_code": text * (size // len(text))}).SerializeToString()


def _all(store):
    return store.find(ANN, "TRUE", [], 99)


def _stored(folder):
    return b"".join(file.read_bytes() for file in folder.glob(f"{FILE_NAME}*"))


def _edit(folder, statement, *values):
    with closing(sqlite3.connect(folder / FILE_NAME)) as db, db:
        return db.execute(statement, values).fetchall()


@contextmanager
def _files_of_at_most(size):
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


def test_a_full_disk_stores_no_half_of_a_job_and_a_result_waits_for_room(folder):
    large = _result(3 * MEGABYTE)

    async def fill(store):
        (job,) = await store.unfinished()
        running = LiveJob(job, store)
        with _files_of_at_most(2 * MEGABYTE):
            with pytest.raises(StorageError) as caught:
                await store.put(_job("new"), {"result": large})
            assert (caught.value.code, len(await _all(store))) == (Code.RESOURCE_EXHAUSTED, 3)
            ending = asyncio.create_task(running.save_when_possible(large, done=True))
            for _ in range(5):
                assert await store.unfinished() == [running.job]
        await ending
        assert (await store.unfinished(), await store.parts(job.id, "result")) == ([], {"result": large})

    with_store(folder, fill)


@pytest.mark.thorough
def test_a_job_is_cancelled_on_a_full_disk_and_says_that_its_result_is_lost(folder):
    async def cancel(store):
        running = LiveJob(*await store.unfinished(), store)
        running.control.checkpoint = large = _result(3 * MEGABYTE)
        with _files_of_at_most(2 * MEGABYTE):
            await running.cancel()
            await running.save_when_possible(large, done=True, outcome="feasible")
        return (await _all(store))[0]

    job = with_store(folder, cancel)
    assert (job.state, job.outcome) == (v1.JobState.JOB_STATE_CANCELLED, "")
    token = add_token(folder / "tokens", ANN.name, ANN.team)
    with serving("--data-dir", folder, "--tokens", folder / "tokens") as (_, address):
        said = status_and_text("cancel", job.id, "--server", address, env={"FLEETPLAN_TOKEN": token})
    assert said == (0, f"Job {job.id} is cancelled. The server's disk had no room for its result.\n")


def test_a_job_too_large_for_the_room_that_is_left_is_deleted_and_leaves_nothing(folder):
    async def delete(store):
        await store.put(_job("large"), {"result": _result(6 * MEGABYTE, "secret")})
        await store.put(_job("later"), {"result": _result(MEGABYTE)})
        await store.database.scrub()
        with _files_of_at_most(5 * MEGABYTE):  # The log cannot hold a zero for each byte of it.
            await store.delete("large")
        await store.database.scrub()
        return await store.parts("later", "result")

    assert with_store(folder, delete) == {"result": _result(MEGABYTE)}
    assert (b"secret" in _stored(folder), len(_stored(folder)) < 1.5 * MEGABYTE) == (False, True)


def test_a_job_that_is_deleted_during_a_backup_is_scrubbed_once_that_ends(folder):
    async def delete(store):
        await store.put(_job("private"), {"result": _result(50_000, "secret")})
        with closing(sqlite3.connect(folder / FILE_NAME)) as backup:
            backup.execute("BEGIN").execute("SELECT * FROM jobs").fetchall()
            await store.delete("private")
            assert store.database.needs_scrub
        async with upkeep(store, None), asyncio.timeout(30):
            while store.database.needs_scrub:
                await asyncio.sleep(0.01)
        return _stored(folder)

    assert b"secret" not in with_store(folder, delete)


@pytest.mark.parametrize(("days", "kept"), [(None, "old recent queued"), (30, "recent queued")])
def test_only_jobs_that_ended_before_the_retention_period_are_deleted(tmp_path, days, kept):
    now = datetime.now(UTC)

    async def keep(store):
        for name, age in (("old", 31), ("recent", 29)):
            times = {"create_time": now - timedelta(days=99), "end_time": now - timedelta(days=age)}
            await store.put(_job(name, done=True, **times), {})
        await store.put(_job("queued", create_time=now - timedelta(days=99)), {})
        async with upkeep(store, days):
            for _ in range(20):  # The store works in order, so the chore gets as many turns.
                jobs = await _all(store)
        return jobs

    assert set(rows(with_store(tmp_path, keep), "id")) == set(kept.split())


def test_any_flipped_bit_in_a_part_is_caught(folder):
    random = Random(1)

    async def flip(store):
        for job_id, name, body in _edit(folder, "SELECT * FROM parts") * 5:
            flipped = bytearray(body)
            flipped[random.randrange(len(body))] ^= 1 << random.randrange(8)
            _edit(folder, "UPDATE parts SET body = ? WHERE job_id = ? AND name = ?", flipped, job_id, name)
            with pytest.raises(DamagedError, match=name):
                await store.parts(job_id, name)

    with_store(folder, flip)


@pytest.mark.parametrize("before_the_upgrade", [False, True])
@pytest.mark.parametrize(
    ("damage", "lost"),
    [
        ("UPDATE jobs SET job = x'ff' WHERE NOT done", {"running": "record"}),
        ("UPDATE jobs SET job = 7, kind = CAST(x'ff' AS TEXT) WHERE outcome != ''", {"solved": "record"}),
        ("UPDATE parts SET body = x'ff' WHERE name = 'result'", {"solved": "result"}),
    ],
)
def test_a_damaged_job_fails_and_says_so_and_the_others_are_served(folder, damage, lost, before_the_upgrade):
    if not before_the_upgrade:
        with opened(folder):
            pass
    _edit(folder, damage)

    async def serve(store):
        await store.unfinished()
        jobs, call = JobHandlers(Runner(store, None, Settings(), Metrics())), Call(ANN, "test")
        for job in await _all(store):
            whole = (await jobs.get_job(v1.GetJobRequest(job_id=job.id), call)).job
            assert whole.HasField("request")
            assert not (whole.HasField("result") and lost.get(job.display_name) == "result")
        return (await jobs.list_jobs(v1.ListJobsRequest(filter="state = failed"), call)).jobs

    failed = [job for job in with_store(folder, serve) if job.error.code == "DATA_LOSS"]
    assert rows(failed, "display_name") == list(lost)
    assert all(f"job's {lost[job.display_name]}." in job.error.message for job in failed)


def _flip_in_the_row_of(folder, job, text):
    """Flips a bit on disk, in a column that follows the job's record or in the id before it."""
    record, path = job.SerializeToString(), folder / FILE_NAME
    stored = bytearray(path.read_bytes())
    start = stored.index(job.id.encode() + record)
    stored[start if text == job.id else stored.index(text.encode(), start + len(job.id) + len(record))] ^= 1
    path.write_bytes(stored)


@pytest.mark.parametrize("column", ["id", "team", "caller", "outcome"])
@pytest.mark.parametrize("through_a_backup", [False, True])
def test_a_flipped_bit_in_a_column_is_mended_from_the_record(tmp_path, column, through_a_backup, caplog):
    job = _job("quarter", done=True, outcome="optimal")
    with_store(tmp_path, lambda store: store.put(job, {"result": _result(9)}))
    _flip_in_the_row_of(tmp_path, job, getattr(job, column))
    if through_a_backup:
        assert back_up(tmp_path, tmp_path / "backup") == Contents(jobs=1, projects=0, damaged=0)
        restore(tmp_path / "backup", tmp_path)

    async def find_and_delete(store):
        found = await store.find(ANN, "id = ? AND caller = ? AND outcome = ?", [job.id, "ann", "optimal"])
        assert await store.parts(job.id, "result") == {"result": _result(9)}
        await store.delete(job.id)
        return found, await _all(store)

    assert with_store(tmp_path, find_and_delete) == ([job], [])
    assert caplog.messages == ([] if through_a_backup else ["job mended"])


def test_a_column_that_goes_wrong_under_a_running_server_gives_no_job_to_another_team(folder):
    async def look(store):
        _edit(folder, "UPDATE jobs SET team = 'sales'")
        return await store.find(Caller("bob", "sales"), "TRUE", [], 99), len(await _all(store))

    assert with_store(folder, look) == ([], 3)


def test_a_job_that_cannot_be_deleted_keeps_no_other_from_expiring(tmp_path, caplog):
    async def keep(store):
        for name in ("a", "stuck", "z"):
            await store.put(_job(name, done=True), {})
        refusal = "BEFORE DELETE ON jobs WHEN old.id = 'stuck' BEGIN SELECT RAISE(ABORT, 'no'); END"
        _edit(tmp_path, f"CREATE TRIGGER refusal {refusal}")
        async with upkeep(store, 30):
            for _ in range(40):  # The store works in order, so the chore gets as many turns.
                jobs = await _all(store)
        return jobs

    assert rows(with_store(tmp_path, keep), "id") == ["stuck"]
    assert [row.job_id for row in caplog.records if row.msg == "job did not expire"] == ["stuck"]


def test_a_part_that_has_vanished_is_damage_too(folder):
    async def read(store):
        ((job_id,),) = _edit(folder, "DELETE FROM parts WHERE name = 'result' RETURNING job_id")
        with pytest.raises(DamagedError) as caught:
            await store.parts(job_id, "request", "result")
        return caught.value

    damage = with_store(folder, read)
    assert (damage.names, list(damage.intact)) == (["result"], ["request"])


def test_a_backup_of_a_running_store_is_private_and_overwrites_nothing(folder):
    target = folder / "backup.sqlite"

    async def add_and_back_up(store):
        await store.put(_job("new"), {"result": _result(9)})
        return back_up(folder, target)

    assert (with_store(folder, add_and_back_up), target.stat().st_mode & 0o077) == ((4, 0, 0), 0)
    with pytest.raises(SetupError, match="already exists"):
        back_up(folder, target)
    with pytest.raises(SetupError, match="holds no"):
        back_up(folder / "nonesuch", folder / "other")


def test_a_restore_mixes_in_no_log_of_the_database_that_it_moves_aside(folder):
    backup, crashed = folder / "backup.sqlite", folder / "crashed"
    crashed.mkdir()

    async def back_up_and_go_on(store):
        back_up(folder, backup)
        await store.put(_job("later"), {"result": _result(9)})
        with pytest.raises(SetupError, match="Another server"):
            restore(backup, folder)
        for file in folder.glob(f"{FILE_NAME}*"):
            shutil.copy(file, crashed)

    with_store(folder, back_up_and_go_on)
    with pytest.raises(SetupError, match="live database"):
        restore(crashed / FILE_NAME, folder)
    contents, aside = restore(backup, crashed)
    assert (contents, (crashed / FILE_NAME).stat().st_mode & 0o077) == (
        Contents(jobs=3, projects=0, damaged=0),
        0,
    )
    assert rows(with_store(crashed, _all), "display_name") == ["running", "refused", "solved"]
    assert "later" in rows(with_store(aside, _all), "id")


@pytest.mark.parametrize("content", [b"", b"Not a database. " * 99])
def test_a_restore_of_something_else_leaves_the_jobs_where_they_are(folder, content):
    (folder / "backup").write_bytes(content)
    with pytest.raises(SetupError, match="backup"):
        restore(folder / "backup", folder)
    assert len(with_store(folder, _all)) == 3


def test_the_commands_say_when_a_copy_holds_damage(folder):
    def run(command, file, data):
        result = CliRunner().invoke(app, [command, str(folder / file), "--data-dir", str(data)])
        return result.output, str(result.exception or "")

    assert run("backup", "first-format", folder) == (f"Wrote 3 jobs to {folder / 'first-format'}.\n", "")
    assert run("restore", "first-format", folder / "new") == (f"Restored 3 jobs to {folder / 'new'}.\n", "")
    assert len(with_store(folder / "new", _all)) == 3
    _edit(folder / "new", "UPDATE parts SET body = x'00' WHERE name = 'result'")
    assert "holds 1 damaged record" in run("backup", "damaged", folder / "new")[1]
    assert "holds 1 damaged record" in run("restore", "damaged", folder / "new")[1]
