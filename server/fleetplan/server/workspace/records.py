"""Projects, versions and the log in the database. Everything here runs in the database's thread."""

import sqlite3
from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Any, TypeVar

from google.protobuf.message import Message

from fleetplan import v1
from fleetplan.schema.studies import PLAN
from fleetplan.schema.words import quoted, suggest
from fleetplan.server.calls import Caller, CallError, Code
from fleetplan.server.storage.file import checksum

APPROVED, LATEST = "approved", "latest"
_Action, _Review = v1.ProjectAction, v1.ReviewState
_REVIEW_AFTER = {
    _Action.PROJECT_ACTION_PROPOSE: _Review.REVIEW_STATE_PROPOSED,
    _Action.PROJECT_ACTION_APPROVE: _Review.REVIEW_STATE_APPROVED,
    _Action.PROJECT_ACTION_REJECT: _Review.REVIEW_STATE_REJECTED,
}
_REVIEWS = f"action IN ({', '.join(map(str, _REVIEW_AFTER))})"
_RECORD = "CAST(record AS BLOB), checksum"
_LONGEST_NUMBER = 9  # Digits
Record = TypeVar("Record", bound=Message)


def create_project(db: sqlite3.Connection, project: v1.Project, caller: Caller) -> "ProjectRecords":
    query = "SELECT 1 FROM projects WHERE owner = ? AND name = ?"
    if db.execute(query, (_owner(caller), project.name)).fetchone():
        raise CallError(Code.ALREADY_EXISTS, f"You have a project {quoted(project.name)}. Give another name.")
    row = (project.id, *_sealed(project), _owner(caller), project.name)
    db.execute("INSERT INTO projects VALUES (?, ?, ?, ?, ?)", row)
    records = ProjectRecords(db, project)
    records.log(caller, _Action.PROJECT_ACTION_CREATE)
    return records


def projects_of(db: sqlite3.Connection, caller: Caller) -> list["ProjectRecords"]:
    """The caller's projects, the one with the latest news first."""
    news = "(SELECT time FROM events WHERE project_id = id ORDER BY number DESC LIMIT 1)"
    return _projects(db, caller, f"ORDER BY {news} DESC")


def project_named(db: sqlite3.Connection, caller: Caller, name: str) -> "ProjectRecords":
    """The project with this id or name. Another team's fails just as one that does not exist."""
    found = _projects(db, caller, "AND id = ?", name) or _projects(db, caller, "AND name = ?", name.strip())
    if not found:
        raise CallError(Code.NOT_FOUND, f"You have no project {quoted(name)}. Check its name and your team.")
    return found[0]


def _projects(db: sqlite3.Connection, caller: Caller, rest: str, *values: str) -> list["ProjectRecords"]:
    rows = db.execute(f"SELECT {_RECORD} FROM projects WHERE owner = ? {rest}", (_owner(caller), *values))
    projects = [_intact(v1.Project, *row) for row in rows]
    # Only the record has a checksum, so it has the last word on who owns it.
    return [ProjectRecords(db, each) for each in projects if caller.owns(Caller(each.caller, each.team))]


class ProjectRecords:
    """One project's versions and log. A version's jobs come with only their ids and kinds."""

    def __init__(self, db: sqlite3.Connection, project: v1.Project) -> None:
        self._db, self.project = db, project

    def overview(self, most_cases: int | None = None) -> v1.Project:
        """The project with its baseline, its proposals and the newest version of each case."""
        project = v1.Project(
            cases=[self._version(number) for number in list(self.cases().values())[:most_cases]]
        )
        project.MergeFrom(self.project)
        if approvals := self.approvals():
            project.approved.CopyFrom(self._version(approvals[0]))
        proposed = self._numbers(
            "SELECT DISTINCT version FROM events WHERE project_id = ?1 AND action = ?2 "
            "AND EXISTS (SELECT 1 FROM versions WHERE project_id = ?1 AND number = version)",
            _Action.PROJECT_ACTION_PROPOSE,
        )
        project.proposed.extend(
            each for each in proposed if self._review(each) == _Review.REVIEW_STATE_PROPOSED
        )
        return project

    def cases(self) -> dict[str, int]:
        """The number of each case's newest version, oldest case first."""
        query = (
            "SELECT case_name, max(number) FROM versions WHERE project_id = ? GROUP BY 1 ORDER BY min(number)"
        )
        return dict(self._rows(query))

    def newest_of(self, case_name: str) -> v1.CaseVersion | None:
        return next(iter(self.versions(case_name, before=0, most=1)), None)

    def approvals(self) -> list[int]:
        """The numbers of the approved versions, the one that was approved last first."""
        query = "SELECT version FROM events WHERE project_id = ? AND action = ? ORDER BY number DESC"
        return self._numbers(query, _Action.PROJECT_ACTION_APPROVE)

    def version(self, name: str) -> v1.CaseVersion:
        """The version that a number, a case's name, `approved` or `latest` stands for."""
        name = name.strip()
        if name.isdecimal() and len(name) <= _LONGEST_NUMBER:
            return self._version(int(name))
        if name.lower() == APPROVED:
            if not (approvals := self.approvals()):
                raise CallError(Code.FAILED_PRECONDITION, "No version is approved yet. Approve one first.")
            return self._version(approvals[0])
        if name.lower() == LATEST:
            return self._latest()
        if not name or (newest := self.newest_of(name)) is None:
            hint = suggest(name, [*self.cases(), APPROVED, LATEST])
            raise CallError(Code.NOT_FOUND, f"The project has no case {quoted(name)}. {hint}")
        return newest

    def versions(self, case_name: str, before: int, most: int) -> list[v1.CaseVersion]:
        """The versions of a case, or with no name of all, newest first. A `before` of 0 is no limit."""
        query = (
            "SELECT number FROM versions WHERE project_id = ?1 AND (?2 = '' OR case_name = ?2) "
            "AND (?3 = 0 OR number < ?3) ORDER BY number DESC LIMIT ?4"
        )
        return [self._version(number) for number in self._numbers(query, case_name, before, most)]

    def problem(self, number: int) -> v1.Problem:
        query = (
            "SELECT CAST(problem AS BLOB), problem_checksum FROM versions WHERE project_id = ? AND number = ?"
        )
        return _intact(v1.Problem, *self._row_of_version(query, number))

    def what_ifs_over(self, number: int) -> list[int]:
        return self._numbers("SELECT number FROM versions WHERE project_id = ? AND base_version = ?", number)

    def events(self, version: int, before: int, most: int) -> list[v1.ProjectEvent]:
        """The log of a version, or with 0 of the whole project, newest first."""
        query = (
            f"SELECT {_RECORD} FROM events WHERE project_id = ?1 AND (?2 = 0 OR version = ?2) "
            "AND (?3 = 0 OR number < ?3) ORDER BY number DESC LIMIT ?4"
        )
        return [_intact(v1.ProjectEvent, *row) for row in self._rows(query, version, before, most)]

    def add_version(self, version: v1.CaseVersion, problem: v1.Problem) -> int:
        """Stores a version under the next number, which it gives. The log remembers deleted ones."""
        version.number = 1 + self._numbers("SELECT max(version) FROM events WHERE project_id = ?")[0]
        body, problem_checksum = _sealed(problem)
        row = (
            version.number,
            version.case_name,
            version.base_version,
            *_sealed(version),
            problem_checksum,
            body,
        )
        self._rows("INSERT INTO versions VALUES (?, ?, ?, ?, ?, ?, ?, ?)", *row)
        return version.number

    def hold_job(self, number: int, job: v1.Job, against_version: int = 0) -> None:
        """Makes a job the version's one of its kind. An earlier one becomes an ordinary job."""
        self._rows(
            "REPLACE INTO version_jobs VALUES (?, ?, ?, ?, ?)", number, job.kind, job.id, against_version
        )

    def log(
        self,
        caller: Caller,
        action: v1.ProjectAction.ValueType,
        version: v1.CaseVersion | None = None,
        text: str = "",
    ) -> None:
        last = self._numbers("SELECT coalesce(max(number), 0) FROM events WHERE project_id = ?")[0]
        event = v1.ProjectEvent(number=last + 1, caller=caller.name, action=action, text=text)
        event.time.FromDatetime(datetime.now(UTC))
        if version is not None:
            event.version, event.case_name = version.number, version.case_name
        row = (event.number, event.time.ToMicroseconds(), event.version, action, *_sealed(event))
        self._rows("INSERT INTO events VALUES (?, ?, ?, ?, ?, ?, ?)", *row)

    def erase(self, number: int = 0) -> None:
        """Erases a version, or with 0 the whole project, and their jobs. Those must be done."""
        held = "FROM version_jobs JOIN jobs ON id = job_id WHERE project_id = ?1 AND ?2 IN (0, number)"
        if running := self._numbers(f"SELECT number {held} AND NOT done", number):
            message = f"Version {running[0]} is still being planned or studied. Stop that first."
            raise CallError(Code.FAILED_PRECONDITION, message)
        job_ids = self._rows(f"SELECT job_id {held}", number)
        if number:
            self._rows("DELETE FROM versions WHERE project_id = ? AND number = ?", number)
        else:
            self._rows("DELETE FROM projects WHERE id = ?")
        self._db.executemany("DELETE FROM jobs WHERE id = ?", job_ids)

    def _latest(self) -> v1.CaseVersion:
        query = (
            "SELECT number FROM versions JOIN version_jobs USING (project_id, number) "
            "JOIN jobs ON id = job_id "
            "WHERE project_id = ? AND case_name = ? AND jobs.kind = ? AND done ORDER BY number DESC LIMIT 1"
        )
        if not (numbers := self._numbers(query, next(iter(self.cases()), ""), PLAN)):
            raise CallError(Code.FAILED_PRECONDITION, "The main case has no plan yet. Try again once it has.")
        return self._version(numbers[0])

    def _version(self, number: int) -> v1.CaseVersion:
        query = f"SELECT {_RECORD} FROM versions WHERE project_id = ? AND number = ?"
        version = _intact(v1.CaseVersion, *self._row_of_version(query, number))
        version.review = self._review(number)
        query = "SELECT job_id, kind, against_version FROM version_jobs WHERE project_id = ? AND number = ?"
        for job_id, kind, against in self._rows(query, number):
            job = version.job if kind == PLAN else version.studies.add(against_version=against).job
            job.id, job.kind = job_id, kind
        return version

    def _review(self, number: int) -> v1.ReviewState.ValueType:
        """Where a version's approval stands. The log is the only record of that."""
        query = (
            f"SELECT {_RECORD} FROM events INDEXED BY events_by_version "
            f"WHERE project_id = ? AND version = ? AND {_REVIEWS} ORDER BY number DESC LIMIT 1"
        )
        for row in self._rows(query, number):
            return _REVIEW_AFTER[_intact(v1.ProjectEvent, *row).action]
        return _Review.REVIEW_STATE_DRAFT

    def _row_of_version(self, query: str, number: int) -> Sequence[Any]:
        if not (rows := self._rows(query, number)):
            raise CallError(Code.NOT_FOUND, f"The project has no version {number}. It may have been deleted.")
        return rows[0]

    def _numbers(self, query: str, *values: object) -> list[int]:
        return [number for (number,) in self._rows(query, *values)]

    def _rows(self, query: str, *values: object) -> list[tuple[Any, ...]]:
        """Runs a statement whose first parameter is the project's id."""
        return self._db.execute(query, (self.project.id, *values)).fetchall()


def _owner(caller: Caller) -> str:
    return f"team {caller.team}" if caller.team else f"caller {caller.name}"


def _sealed(record: Message) -> tuple[bytes, bytes]:
    body = record.SerializeToString()
    return body, checksum(body)


def _intact(kind: type[Record], body: bytes, written: bytes) -> Record:
    if checksum(body) != written:
        message = (
            "The server's disk has damaged a record of this project. Ask the operator to restore a backup."
        )
        raise CallError(Code.DATA_LOSS, message)
    return kind.FromString(body)
