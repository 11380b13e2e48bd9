"""A rule that declares a limit or a waiver needs no other code to be reported, eased, priced and rolled."""

import numpy as np
import pytest

from fleetplan.solver import model as formulation
from fleetplan.solver.studies import explain_plan
from fleetplan.v1 import ExplainPlanRequest
from tests.support.conflicts import check_remedies, conflicts_of
from tests.support.cycle import CONTEXT, roll
from tests.support.problems import best, cloud, hall, message, paper, rack, rows


def _limit_intake(model, inputs, fleet):
    """A site takes in only so many units. It borrows a field that these weightless racks leave idle."""
    field, bought = "problem.sites[{}].max_rack_weight_kg", fleet.purchases
    model.limit(
        field,
        fleet.site_axes,
        bought.when_due(bought.units).sum(0).so_far(),
        inputs.sites.number("max_rack_weight_kg", np.inf),
        title="{subject}'s intake",
        remedy="{subject} must take in {amount} more unit{s}",
        bottleneck="{subject} can take in no more",
        cumulative=True,
    )
    model.may_waive(field, "{subject}'s intake", "lift {subject}'s cap of {value:g}")


@pytest.fixture(autouse=True)
def _with_the_rule(monkeypatch):
    monkeypatch.setattr(formulation, "RULES", (*formulation.RULES, _limit_intake))


def _three_units(**tables):
    """Prices fall, so each rack is ordered no sooner than it is needed."""
    return paper(
        [10, 30, 50], systems=rack(unit_price=[1000, 900, 800]), sites=hall(max_rack_weight_kg=3), **tables
    )


def test_it_is_a_bottleneck_once_it_is_used_up():
    assert rows(best(_three_units(cloud_offers=cloud())).bottlenecks, "subject", "description") == [
        ("hall", "hall can take in no more in 2027-Q2 to 2027-Q3.")
    ]


def test_a_conflict_offers_to_raise_it_or_to_waive_it():
    (conflict,) = conflicts_of(_three_units())
    assert conflict.description.endswith("It runs into hall's intake.")
    assert rows(conflict.remedies[:2], "description") == [
        "hall must take in 2 more units",
        "lift hall's cap of 3",
    ]
    check_remedies(_three_units(), [conflict])


def test_why_prices_one_step_more():
    request = ExplainPlanRequest(problem=message(_three_units(cloud_offers=cloud())))
    values = explain_plan(request, CONTEXT).plan.reasons.marginal_values
    (value,) = (row for row in values if row.set == ["sites[hall].max_rack_weight_kg+=1"])
    assert (value.description, value.saving) == ("hall's intake, +1 kg", 21_900 - 800)


def test_a_roll_takes_off_what_has_been_used():
    rolled = roll(_three_units(cloud_offers=cloud()), to="2027-Q2")
    assert rolled.problem.sites[0].max_rack_weight_kg == 2
    assert "Of hall's intake, 2 of 3 is left." in rolled.notes
