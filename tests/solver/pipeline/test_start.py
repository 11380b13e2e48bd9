"""A study's steps share one model, unless a plan holds more than it has room for."""

import numpy as np
import pytest

from fleetplan.solver.inputs.resolve.inputs import Inputs
from fleetplan.solver.model import Leeway, formulate
from fleetplan.solver.pipeline.start import plain_formulation, with_room_for
from fleetplan.v1 import Plan
from tests.support.problems import cloud, hall, paper, rack, resolved

# Two halls that each take two racks, of which three can be delivered. Demand could fill all of them.
PROBLEM = paper(
    40,
    systems=rack(max_deliveries=3),
    sites=[hall(id="east", it_power_kw=200), hall(id="west", it_power_kw=200)],
    cloud_offers=cloud(max_gpus=20),
    equipment={"id": "fabric", "gpus_per_pod": 20, "cost": 100, "systems": ["rack"]},
)


def decisions(east=0, west=0, rented=0, pods=0):
    plan = Plan()
    for site, units in (("east", east), ("west", west)):
        plan.orders.add(system="rack", site=site, order_period="2027-Q1", units=units)
    plan.rentals.add(offer="cloud", start_period="2027-Q1", gpus=rented)
    plan.equipment_orders.add(equipment="fabric", site="east", period="2027-Q1", pods=pods)
    return plan


def test_the_model_in_use_holds_a_plan_that_it_has_room_for():
    inputs, plan = Inputs(resolved(PROBLEM)), decisions(east=2, west=1, rented=20, pods=1)
    in_use = plain_formulation(inputs)
    assert with_room_for(inputs, plan) is in_use
    assert np.array_equal(formulate(inputs, Leeway(holding=plan)).matrix.upper, in_use.matrix.upper)


@pytest.mark.parametrize("too_much", [{"east": 3}, {"east": 2, "west": 2}, {"rented": 21}, {"pods": 2}])
def test_a_plan_that_holds_more_gets_a_wider_model(too_much):
    inputs, plan = Inputs(resolved(PROBLEM)), decisions(**too_much)
    in_use = plain_formulation(inputs)
    assert not in_use.fleet.has_room_for(inputs, plan)
    assert with_room_for(inputs, plan).fleet.has_room_for(inputs, plan)
