"""What a pool and its worker say to each other: pickles, each behind its length, over private pipes."""

import pickle
import struct
from dataclasses import dataclass

from fleetplan.solver.pipeline.prepare import Prepared
from fleetplan.v1 import Plan

LENGTH = struct.Struct("!Q")
HEARTBEAT_SECONDS = 0.25


def encode(message: object) -> bytes:
    body = pickle.dumps(message)
    return LENGTH.pack(len(body)) + body


@dataclass(frozen=True)
class Solve:
    prepared: Prepared
    deadline: float  # By `time.monotonic`, which all processes of a machine share.


@dataclass(frozen=True)
class Recover:
    """Finish the plan that a lost worker had reported."""

    prepared: Prepared
    decisions: Plan | None
    bound: float


class Stop:
    """End the current search with the best plan so far."""


class Heartbeat:
    """The worker is up. It also sends Progress, and the bare decisions of each better Plan."""


@dataclass(frozen=True)
class Done:
    result: Plan | Exception
    spent: bool  # A solver that was left behind is still running in it, so it must be replaced.
