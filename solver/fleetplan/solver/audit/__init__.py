"""Checks a plan against its problem, from scratch.

The audit reads the filled Problem and the Plan, and nothing else. It is plain loops, written apart from
the formulation's arrays, so that a mistake would have to be made twice to reach a buyer.
"""

from dataclasses import replace

from fleetplan.solver.audit.accounts import check_accounts
from fleetplan.solver.audit.budgets import check_budgets
from fleetplan.solver.audit.carbon import check_carbon_cap, check_emissions, cleanest_supplies
from fleetplan.solver.audit.costs import price_plan
from fleetplan.solver.audit.demand import served_days
from fleetplan.solver.audit.estate import Estate, estate_of
from fleetplan.solver.audit.facts import Facts, Misstatement, NotOffered, Violation
from fleetplan.solver.audit.labels import check_labels
from fleetplan.solver.audit.limits import check_deals
from fleetplan.solver.audit.offered import check_offered
from fleetplan.solver.audit.pins import check_pins
from fleetplan.solver.audit.power import check_campuses, check_power_tables, check_supply_names, supplies_of
from fleetplan.solver.audit.references import known_decisions
from fleetplan.solver.audit.room import check_room
from fleetplan.solver.audit.runs import check_run_room, check_run_terms, check_runs
from fleetplan.solver.audit.serverless import check_serverless, check_serverless_names
from fleetplan.solver.audit.service import check_allocations, check_service
from fleetplan.solver.audit.sites import check_site_tables
from fleetplan.solver.audit.stated import ExpectedFigures, check_stated, figures_due
from fleetplan.solver.audit.tail import check_tail
from fleetplan.solver.audit.tail.values import value_lines
from fleetplan.solver.audit.timelines import check_timelines
from fleetplan.v1 import Plan, Problem

__all__ = [
    "RULES_EDITION",
    "Misstatement",
    "NotOffered",
    "Violation",
    "audit",
    "check_decisions",
    "expected_figures",
]

# Raise it in any release whose audit would fail a sound plan of the release before.
RULES_EDITION = 1


def check_decisions(problem: Problem, plan: Plan) -> list[Violation]:
    """Each decision that is not on offer, and each limit that they break apart from demand and budgets.

    It reads their ids, periods and counts alone.
    """
    facts, known, estate, violations = _read_decisions(problem, plan)
    # The hours of runs are worked out later, so an hourly rental may yet emit next to nothing.
    certain_rentals = [row for row in estate.rentals if not (facts.runs and row.offer.hourly)]
    certain = replace(estate, rentals=certain_rentals)
    return [*violations, *check_carbon_cap(facts, certain, cleanest_supplies(facts, estate), known)]


def expected_figures(problem: Problem, plan: Plan) -> list[ExpectedFigures]:
    """The figures that follow from a plan's decisions. There are none unless all of those are on offer."""
    facts, known, estate, violations = _read_decisions(problem, plan)
    if any(isinstance(found, NotOffered) for found in violations):
        return []
    return list(figures_due(facts, estate, known))


def audit(problem: Problem, plan: Plan) -> list[Violation]:
    """Every way in which a plan, in its full view, breaks a limit or misstates a figure."""
    facts, _, estate, violations = _read_decisions(problem, plan)
    impossible = [
        *check_allocations(facts, plan),
        *check_serverless_names(facts, plan),
        *check_supply_names(facts, plan),
    ]
    if impossible or any(isinstance(found, NotOffered) for found in violations):
        return violations + impossible  # The tables of a plan with impossible rows mean nothing.
    days, supplies = served_days(facts, plan), supplies_of(facts, plan)
    priced = price_plan(facts, estate, days, supplies, plan)
    violations += [
        *check_stated(facts, estate, plan),
        *check_site_tables(facts, estate, plan),
        *check_power_tables(facts, estate, supplies, plan),
        *check_emissions(facts, estate, supplies, plan),
        *check_carbon_cap(facts, estate, supplies, plan),
        *check_service(facts, estate, days, plan),
        *check_runs(facts, plan),
        *check_serverless(facts, days, plan),
        *check_budgets(facts, estate, priced),
    ]
    if any(isinstance(found, Misstatement) for found in violations):
        return violations
    violations += check_tail(facts, estate, priced, plan)
    priced += value_lines(facts, estate, plan)
    return [*violations, *check_accounts(facts, estate, days, priced, plan), *check_labels(facts, plan)]


def _read_decisions(problem: Problem, plan: Plan) -> tuple[Facts, Plan, Estate, list[Violation]]:
    """The problem's facts, the decisions that can be read, the estate that they make, and their faults."""
    facts = Facts(problem)
    known, violations = known_decisions(facts, plan)
    estate = estate_of(facts, known)
    violations += check_offered(facts, estate, known)
    violations += check_run_terms(facts, known)
    violations += check_timelines(facts, estate.timelines)
    violations += check_deals(facts, estate)
    violations += check_room(facts, estate, known)
    violations += check_campuses(facts, estate)
    violations += check_run_room(facts, estate, known)
    violations += check_pins(facts, known)
    return facts, known, estate, violations
