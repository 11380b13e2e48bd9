"""What a handler knows of a call, and how it fails one, whatever the transport."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from enum import IntEnum, StrEnum, auto

from google.protobuf.message import Message
from google.rpc import error_details_pb2, status_pb2

_MOST_MESSAGE_BYTES = 300  # gRPC sends it twice, and has 8 KB for the whole status.


class Role(StrEnum):
    """What a caller may do."""

    VIEWER = auto()  # Read.
    PLANNER = auto()  # Also plan, save, propose and comment.
    APPROVER = auto()  # Also approve and reject.


@dataclass(frozen=True)
class Caller:
    """Who makes a call. The same name in another team is another caller, and with another role is not."""

    name: str
    team: str = ""
    role: Role = field(default=Role.PLANNER, compare=False)

    def owns(self, owner: "Caller") -> bool:
        """Whether what `owner` made is this caller's to see and change."""
        return owner == self or (bool(self.team) and owner.team == self.team)


@dataclass(frozen=True)
class Call:
    """An authenticated call."""

    caller: Caller
    request_id: str
    deadline: float = math.inf  # By `time.monotonic`.
    confirm: Callable[[], None] = lambda: None  # It raises CallError if the caller has since lost access.
    is_alone: bool = False  # Whether nobody else can reach what the caller makes.


class Code(IntEnum):
    """The status codes of gRPC, which Connect shares."""

    OK = 0
    CANCELLED = 1
    UNKNOWN = 2
    INVALID_ARGUMENT = 3
    DEADLINE_EXCEEDED = 4
    NOT_FOUND = 5
    ALREADY_EXISTS = 6
    PERMISSION_DENIED = 7
    RESOURCE_EXHAUSTED = 8
    FAILED_PRECONDITION = 9
    ABORTED = 10
    OUT_OF_RANGE = 11
    UNIMPLEMENTED = 12
    INTERNAL = 13
    UNAVAILABLE = 14
    DATA_LOSS = 15
    UNAUTHENTICATED = 16


class CallError(Exception):
    """The failure of a call. Its message may quote the caller's input, and so is never logged."""

    def __init__(
        self, code: Code, message: str, *details: Message, retry_seconds: float | None = None
    ) -> None:
        self.code = code
        self.details = list(details)
        self.retry_seconds = retry_seconds
        self.message = message.encode(errors="replace")[:_MOST_MESSAGE_BYTES].decode(errors="ignore")
        if retry_seconds is not None:
            retry = error_details_pb2.RetryInfo()
            retry.retry_delay.FromMilliseconds(round(1000 * retry_seconds))
            self.details.append(retry)
        super().__init__(self.message)

    def status(self) -> status_pb2.Status:
        status = status_pb2.Status(code=self.code, message=self.message)
        for detail in self.details:
            status.details.add().Pack(detail)
        return status


def stopping() -> CallError:
    return CallError(Code.UNAVAILABLE, "The server is stopping. Try again once it is back.", retry_seconds=1)
