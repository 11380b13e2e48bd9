"""Audits a saved plan again, against the problem that it holds."""

import math
from collections.abc import Iterator
from typing import NamedTuple

from fleetplan.schema.decisions import has_decisions
from fleetplan.schema.words import number, quoted
from fleetplan.solver.audit import RULES_EDITION, audit
from fleetplan.solver.audit.scenarios import audit_scenarios
from fleetplan.solver.inputs.resolve.scenarios import apply_scenario, without_uncertainty
from fleetplan.v1 import Plan, Problem, ScenarioPlan
from fleetplan.v1.futures import future_plan

# What the audit may raise on an edited plan, since it counts on a valid problem and on whole tables.
MALFORMED = (ArithmeticError, AssertionError, LookupError, StopIteration, TypeError, ValueError)


class Rechecked(NamedTuple):
    """What is wrong with a saved plan."""

    faults: list[str]
    unaudited: str = ""  # Why only its sums were checked, as a clause.


def rechecked(plan: Plan) -> Rechecked:
    """Audit a saved plan. Of one that has other rules, or lacks its problem, only the sums are checked."""
    if not plan.HasField("summary"):
        return Rechecked(["It has decisions, and no totals."] if has_decisions(plan) else [])
    if not plan.provenance.HasField("problem"):
        return Rechecked(list(_wrong_sums(plan)), "it does not hold its problem")
    if plan.provenance.rules_edition != RULES_EDITION:
        return Rechecked(list(_wrong_sums(plan)), "a release with other rules made it")
    if plan.provenance.problem.horizon != plan.horizon:
        return Rechecked(["Its horizon is not that of its problem."])
    try:
        return Rechecked(list(violations(plan.provenance.problem, plan)))
    except MALFORMED:
        return Rechecked(["Its tables do not fit the problem that it holds."])


def violations(problem: Problem, plan: Plan) -> Iterator[str]:
    """The faults that the audit finds in a plan, and in each of its scenarios."""
    if not plan.scenarios:
        yield from (found.description for found in audit(without_uncertainty(problem), plan))
        return
    yield from (found.description for found in audit_scenarios(problem, plan))
    yield from _wrong_orders(plan)
    for scenario, own in zip(problem.uncertainty.scenarios, plan.scenarios, strict=False):
        for found in audit(apply_scenario(problem, scenario), future_plan(Plan(status=plan.status), own)):
            yield f"In {quoted(own.id)}: {found.description}"


def _wrong_sums(plan: Plan) -> Iterator[str]:
    """The faults in the sums that hold in every release, whatever its rules."""
    parts: list[Plan | ScenarioPlan] = [plan, *plan.scenarios]
    for part in parts:
        yield from _wrong_orders(part)
        tables = {
            "categories": [row.present_value for row in part.summary.categories],
            "ledger": [row.present_value for row in part.ledger],
        }
        for name, values in tables.items():
            if values and not _agree(total := sum(values), part.summary.npv_cost, len(values)):
                yield f"Its npv_cost is {number(part.summary.npv_cost)}, and by its {name} {number(total)}."


def _wrong_orders(plan: Plan | ScenarioPlan) -> Iterator[str]:
    for place, row in enumerate(plan.orders):
        if not _agree(net := row.units * row.unit_price - row.discount, row.capex, row.units):
            yield f"orders[{place}] gives capex as {number(row.capex)}, and its units cost {number(net)}."


def _agree(total: float, stated: float, terms: int) -> bool:
    """Whether two amounts are equal, if each term and the total may have been rounded to the cent."""
    return math.isclose(total, stated, rel_tol=1e-9, abs_tol=0.01 * (abs(terms) + 1))
