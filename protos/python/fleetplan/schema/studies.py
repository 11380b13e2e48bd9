"""The names of the operations, and the envelopes in which streams and jobs carry any one of them.

An operation is the plan, or a study that study_service.proto lists. Its answer is a Plan, or the study's
response. An envelope is a message, such as JobRequest, whose one `oneof` has a field for each kind.
"""

from typing import Any, TypeVar

from google.protobuf.message import Message

from fleetplan import v1
from fleetplan.schema.fields import fields_of, short_name
from fleetplan.v1.field_rule_pb2 import AddedBy, added_by

Envelope = TypeVar("Envelope", bound=Message)

PLAN = "plan"
STUDIES = tuple(v1.StudyRequest.DESCRIPTOR.fields_by_name)  # Each is its RPC's name in snake case.
_NAMES = {
    v1.PlanFleetRequest.DESCRIPTOR: PLAN,
    v1.StreamPlanRequest.DESCRIPTOR: PLAN,
    **{field.message_type: field.name for field in v1.StudyRequest.DESCRIPTOR.fields},
}


def _study_sections() -> dict[str, AddedBy]:
    sections = {}
    for field in v1.Plan.DESCRIPTOR.fields:
        options: Any = field.GetOptions()
        if options.HasExtension(added_by):
            sections[field.name] = options.Extensions[added_by]
    return sections


STUDY_SECTIONS = _study_sections()  # Each field of Plan that holds a study's findings, with that study.


def name_of(request: Message) -> str:
    """The name of the operation that a request asks for, which is also the `kind` of its job."""
    if request.DESCRIPTOR not in _NAMES:
        raise TypeError(f"A {type(request).__name__} is not the request of a study.")
    return _NAMES[request.DESCRIPTOR]


def wrapped(message: Message, envelope: type[Envelope]) -> Envelope:
    """An envelope that holds the message, in a field of its type or else inside its field `study`."""
    outer: Any = envelope()
    holders = [outer, outer.study] if "study" in fields_of(outer) else [outer]
    for holder in holders:
        for field in fields_of(holder).values():
            if field.message_type == message.DESCRIPTOR:
                getattr(holder, field.name).CopyFrom(message)
                return outer  # type: ignore[no-any-return]
    raise TypeError(f"A {envelope.__name__} cannot hold a {type(message).__name__}.")


def unwrapped(envelope: Message) -> Any:
    """The message that an envelope holds, or None if it is empty."""
    name = envelope.WhichOneof(envelope.DESCRIPTOR.oneofs[0].name)
    held = getattr(envelope, name) if name else None
    return unwrapped(held) if isinstance(held, v1.StudyRequest | v1.StudyResponse) else held


def plan_in(answer: Any) -> v1.Plan | None:
    """The answer itself if it is a plan, or the plan to which a study added its findings, if any."""
    if answer is None or isinstance(answer, v1.Plan):
        return answer
    return answer.plan if "plan" in fields_of(answer) and answer.HasField("plan") else None


def plan_of(job: v1.Job) -> v1.Plan | None:
    """A job's plan, whether it was asked for or came with a study."""
    return plan_in(unwrapped(job.result))


def state_of(job: v1.Job) -> str:
    """A job's state in a word, such as `queued`."""
    return short_name(v1.JobState.DESCRIPTOR, job.state)
