"""A plan's objective if its lots could be fractions. It has no gap, so small differences in it show."""

import math
from dataclasses import replace

import numpy as np

from fleetplan.solver.matrix import Role
from fleetplan.solver.model import Leeway
from fleetplan.solver.pipeline.scenarios.formulation import JointModel
from fleetplan.solver.pipeline.start import columns_near
from fleetplan.solver.search import Clock, Ending, Goal, search
from fleetplan.solver.search.backends import highs
from fleetplan.solver.search.clock import OutOfTimeError
from fleetplan.solver.studies.shared.scenario_parts import parts_of
from fleetplan.v1 import Plan, Problem


def in_fractions(filled: Problem, leeway: Leeway, plan: Plan, clock: Clock) -> float:
    """The least objective with the plan's builds and exits. It is infinite if none is found."""
    try:
        joint = JointModel(filled, leeway, check_time=clock.check)
    except OutOfTimeError:
        return math.inf
    if [row.id for row in joint.scenarios] != [row.id for row in plan.scenarios]:
        return math.inf
    parts = []
    for formulation, matrix, own in zip(
        joint.formulations, joint.extensive.parts, parts_of(filled, plan), strict=True
    ):
        is_kept = (matrix.role == Role.BINARY) & ~formulation.tail_columns
        held = matrix.fixed(is_kept, np.minimum(columns_near(formulation, own.plan), matrix.upper))
        parts.append(held)
    program = replace(joint.extensive, parts=parts).matrix.without_lazy().relaxed()
    outcome = search(program, highs.solve, Goal(0), clock)
    return outcome.objective if outcome.ending == Ending.SOLVED else math.inf
