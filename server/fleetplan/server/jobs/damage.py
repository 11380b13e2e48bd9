"""What is known of a stored job that fails its checksum."""

from collections.abc import Mapping, Sequence
from typing import Any

from google.protobuf.message import DecodeError, Message

from fleetplan import v1
from fleetplan.schema.words import listing
from fleetplan.server.calls import CallError, Code
from fleetplan.server.storage.file import checksum

_STORED_AS: dict[str, type[Message]] = {
    "job": v1.Job,
    "request": v1.JobRequest,
    "inputs": v1.JobInputs,
    "result": v1.JobResult,
    "checkpoint": v1.Plan,
}


class DamagedError(CallError):
    """Some parts of a job are not as they were written. `intact` has the others that were asked for."""

    def __init__(self, names: Sequence[str], intact: Mapping[str, bytes] | None = None) -> None:
        self.names = names
        self.intact = dict(intact or {})
        what = listing(["record" if name == "job" else name for name in names])
        remedy = "Submit it again, or ask the operator to restore a backup."
        super().__init__(Code.DATA_LOSS, f"The server's disk has damaged this job's {what}. {remedy}")

    def marking(self, job: v1.Job) -> v1.Job:
        """A copy of the job that has failed of this damage."""
        failed = v1.Job()
        failed.CopyFrom(job)
        failed.state, failed.done = v1.JobState.JOB_STATE_FAILED, True
        failed.error.code, failed.error.message = self.code.name, self.message
        if "result" in self.names:
            failed.outcome = ""
            failed.ClearField("summary")
        return failed


def parsed_if_intact(name: str, body: bytes | None, written: bytes | None) -> Any:
    """A part's message, or None if it is damaged. Damage from before format 2 shows only in parsing."""
    if body is None or checksum(body) != written:
        return None
    try:
        return _STORED_AS[name].FromString(body)
    except DecodeError:
        return None
