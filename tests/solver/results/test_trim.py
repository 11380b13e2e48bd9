"""What costs nothing, or less than the gap, is still left out unless the plan needs it."""

import numpy as np

from fleetplan.solver.inputs.resolve.inputs import Inputs
from fleetplan.solver.model import formulate
from fleetplan.solver.results import decisions_of
from fleetplan.solver.results.allocate import allocate
from fleetplan.solver.results.decisions import columns_of
from fleetplan.solver.results.trim import trimmed
from fleetplan.v1 import Plan
from tests.support.problems import best, hall, message, paper, resolved, rows

WASTEFUL = {
    "orders": [
        {"system": "rack", "site": "hall", "order_period": "2027-Q1", "units": 1},
        {"system": "rack", "site": "annex", "order_period": "2027-Q3", "units": 1},
    ],
    "builds": [{"site": site, "start_period": "2027-Q1"} for site in ("annex", "unused")],
    "exits": [{"site": "colo", "period": "2027-Q2"}],
    "equipment_orders": [{"equipment": "cdu", "site": "hall", "period": "2027-Q1", "pods": 3}],
    "power_purchases": [{"power_option": "upgrade", "start_period": "2027-Q1"}],
}


def free_of_charge(colo_cost=0, **tables):
    return paper(
        [10, 10, 20],
        sites=[
            hall(it_power_kw=100, campus="park"),
            hall(id="annex", it_power_kw=100, build={}),
            hall(id="unused", it_power_kw=1, build={}),
            hall(id="colo", it_power_kw=1, contract={"term_months": 3}, fixed_cost_per_month=colo_cost),
        ],
        equipment={"id": "cdu", "gpus_per_pod": 5, "sites": ["hall"]},
        campuses={"id": "park", "grid_kw": 1000},
        power_options={"id": "upgrade", "campus": "park", "power_kw": 100},
        **tables,
    )


def trim(problem):
    formulation = formulate(Inputs(resolved(problem)))
    x = columns_of(formulation, message(WASTEFUL, Plan))
    return decisions_of(formulation, trimmed(formulation, allocate(formulation, x, np.zeros(len(x))).x))


def test_only_what_is_needed_stays_and_no_sooner_than_it_is_needed():
    plan = trim(free_of_charge())
    assert rows(plan.builds, "site", "start_period") == [("annex", "2027-Q3")]
    assert rows(plan.equipment_orders, "period", "pods") == [("2027-Q1", 2)]
    assert not plan.exits
    assert not plan.power_purchases


def test_what_saves_money_or_is_pinned_stays():
    pin = {"decision": "DECISION_KIND_BUILDS", "site": "unused", "exactly": 1}
    plan = trim(free_of_charge(colo_cost=1, pins=pin))
    assert rows(plan.exits, "period") == ["2027-Q2"]
    assert "unused" in rows(plan.builds, "site")


def test_a_plan_is_trimmed_whichever_tie_its_back_end_takes():
    plan = best(free_of_charge(), "scip")
    assert rows(plan.builds, "site") == ["annex"]
    assert (sum(rows(plan.equipment_orders, "pods")), len(plan.power_purchases), len(plan.exits)) == (2, 0, 0)
