"""The studies, as study_service.proto lists them. Each goes by its RPC's name in snake case."""

from typing import Any

from google.protobuf.message import Message

from fleetplan.schema.fields import fields_of
from fleetplan.v1.job_pb2 import Job
from fleetplan.v1.plan_pb2 import Plan
from fleetplan.v1.study_service_pb2 import StudyRequest, StudyResponse

_NAMES = {field.message_type: field.name for field in StudyRequest.DESCRIPTOR.fields}
STUDIES = tuple(_NAMES.values())


def name_of(request: Message) -> str:
    if request.DESCRIPTOR not in _NAMES:
        raise TypeError(f"A {type(request).__name__} is not the request of a study.")
    return _NAMES[request.DESCRIPTOR]


def wrapped(request: Message) -> StudyRequest:
    field: dict[str, Any] = {name_of(request): request}
    return StudyRequest(**field)


def unwrapped(study: StudyRequest | StudyResponse) -> Any:
    """The study's own request or response, or None if it holds neither."""
    name = study.WhichOneof("kind")
    return getattr(study, name) if name else None


def plan_in(response: Message | None) -> Plan | None:
    """The plan to which a study added its findings. Some studies have none."""
    if response is None or "plan" not in fields_of(response) or not response.HasField("plan"):
        return None
    plan: Plan = getattr(response, "plan")  # noqa: B009 (no type says that it has one)
    return plan


def plan_of(job: Job) -> Plan | None:
    """A job's plan, whether it was asked for or came with a study."""
    return plan_in(unwrapped(job.result.study) if job.result.HasField("study") else job.result)
