"""What a rule declares about a limit or a term, so that it can be reported, eased, priced and rolled."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from enum import IntEnum, auto
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from fleetplan.solver.arrays import Floats
from fleetplan.solver.model.linear import Linear
from fleetplan.solver.model.parts import Block
from fleetplan.v1 import Plan

MEGAWATT = 1000  # kW


class LimitKind(IntEnum):
    """What a limit is on. Bottlenecks that begin in the same period are listed in this order."""

    BUDGET = auto()  # Money. The search keeps it to the cent, and a stress test passes it to serve demand.
    FACILITY = auto()  # Power, cooling and space.
    SUPPLY = auto()  # What can be ordered, installed or rented.
    USAGE = auto()  # What serving the workloads takes or emits.


class Binding(NamedTuple):
    """A field whose limit leaves a plan no room in some periods."""

    field: str
    subject: str
    periods: list[int]
    description: str


BottleneckFinder: TypeAlias = Callable[["Limit", Plan], Iterator[Binding]]


@dataclass(frozen=True, eq=False)
class Limit:
    """Rows that hold a quantity to a field of the problem. `ModelBuilder.limit` explains each part."""

    block: Block
    field: str
    used: Linear
    allowed: Floats
    title: str
    remedy: str
    bottleneck: str | BottleneckFinder | None
    kind: LimitKind
    lot: Floats  # [subject]
    step: Floats  # [subject]
    cumulative: bool

    @property
    def is_budget(self) -> bool:
        return self.kind == LimitKind.BUDGET

    def label(self, subject: int) -> str:
        """The id of a subject, or for a budget its description."""
        return self.block.axes[0].labels[subject]

    def name(self, subject: int) -> str:
        """One subject's limit in words, such as "ohio's IT power"."""
        return self.title.format(subject=self.label(subject))

    def most_used(self, x: Floats) -> Floats:
        """The most that a solution takes of each value of the limit, in the shape of `allowed`."""
        return np.asarray(self.used.value(x).max(axis=covered_axes(self.used, self.allowed)))


def covered_axes(used: Linear, allowed: Floats) -> tuple[int, ...]:
    """The axes of `used` along which one value of a limit holds throughout."""
    return tuple(range(1, 1 + len(used.shape) - allowed.ndim))


class Waiver(NamedTuple):
    """A term that a remedy may ask to waive. `ModelBuilder.may_waive` explains each part."""

    field: str
    title: str
    remedy: str
    to: float | None
    where: ArrayLike | None

    @property
    def table(self) -> str:
        """The name of the problem's list that the term is in."""
        return self.field.removeprefix("problem.").partition("[")[0]
