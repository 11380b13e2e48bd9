"""Short ways to roll a problem, and to check that the rest of its plan still stands."""

import pytest

from fleetplan.schema.decisions import DECISION_TABLES
from fleetplan.schema.periods import Calendar
from fleetplan.solver.context import RunContext
from fleetplan.solver.executor import Threads
from fleetplan.solver.studies import evaluate_plan, roll_problem
from fleetplan.v1 import EvaluatePlanRequest, Plan, RollProblemRequest
from tests.support.problems import message

CONTEXT = RunContext(executor=Threads(1))


def roll(problem, plan=None, **fields):
    return roll_problem(RollProblemRequest(problem=message(problem), plan=plan, **fields), CONTEXT)


def rest_of(plan, start):
    """The decisions from a period on. Labels sort as periods do."""
    return Plan(
        **{
            table.name: [row for row in getattr(plan, table.name) if getattr(row, table.start) >= start]
            for table in DECISION_TABLES
            if table.start
        }
    )


def assert_rolls_exactly(problem, plan, periods):
    """Gives the rolled problem, and the rest of the plan as priced on it."""
    calendar = Calendar.of(plan.horizon)
    start = calendar.label(periods)
    rolled = roll(problem, plan, to=start, keep_end=True).problem
    rest = evaluate_plan(EvaluatePlanRequest(problem=rolled, plan=rest_of(plan, start)), CONTEXT).plan
    assert rest.HasField("summary"), rest.conflicts
    lines = [line for line in plan.ledger if line.period >= start]
    growth = (1 + plan.discount_rate) ** (periods * calendar.months / 12)
    cents = 0.01 * (len(lines) + len(rest.ledger))
    remaining = growth * sum(line.present_value for line in lines)
    assert rest.summary.npv_cost - rest.summary.opening_value == pytest.approx(remaining, abs=cents)
    return rolled, rest
