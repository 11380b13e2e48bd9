"""A list of jobs."""

from collections.abc import Sequence

from fleetplan.report import column
from fleetplan.report.blocks import Section, Table
from fleetplan.schema.studies import state_of
from fleetplan.schema.words import percent
from fleetplan.v1 import Job


def sections(jobs: Sequence[Job]) -> list[Section]:
    columns = [
        column.text("Job", "id"),
        column.text("Submitted (UTC)", lambda job: f"{job.create_time.ToDatetime():%Y-%m-%d %H:%M}"),
        column.text("By", "caller"),
        column.text("Kind"),
        column.text("State", state_of),
        column.text("Outcome", _outcome),
        column.text("Name", "display_name"),
    ]
    return [Section("", [Table("", jobs, columns, key_columns=len(columns), clip_keys=False)])]


def _outcome(job: Job) -> str:
    """How a job ended, or how far it has got."""
    if not job.done and job.progress.solves:
        return f"{job.progress.solves_done:,} of {job.progress.solves:,} solves"
    if not job.done and job.progress.HasField("relative_gap"):
        return f"gap {percent(job.progress.relative_gap)}"
    return (job.error.code.lower() or job.outcome).replace("_", " ")
