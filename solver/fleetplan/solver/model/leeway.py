"""How a model departs from its problem, in order to study it."""

from dataclasses import dataclass

from fleetplan.solver.arrays import Floats
from fleetplan.v1 import Plan


@dataclass(frozen=True)
class Leeway:
    """What a model allows beyond its problem. By default it allows nothing."""

    unserved: Floats | float = 0.0  # [workload, block, period]: GPUs' worth that may be missed at no price.
    missing_buffer: Floats | float = 0.0
    limits_may_rise: bool = False  # If so, no column may be bounded or left out on account of a limit.

    # A model offers no more than its demand could fill. This widens it to some decisions, each on offer.
    holding: Plan | None = None
    # A system and a quote whose orders bind only once they are due, so that scenarios may part on them.
    revocable: tuple[str, str] | None = None
    tail_until: int = 0  # The tail lasts at least up to this period, so that two problems' can be compared.
