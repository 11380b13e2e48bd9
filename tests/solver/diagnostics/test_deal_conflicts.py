"""Each optional rule, where it stands in the way, is named by a remedy that works."""

import pytest

from tests.support.conflicts import check_remedies, conflicts_of
from tests.support.problems import budget, cloud, hall, owned, paper, quote, rack, signed, work

UNSOLD = rack(orderable=False)
FULL = hall(it_power_kw=100)
PARK = {"sites": hall(campus="park", air_pue=1), "campuses": {"id": "park", "grid_kw": 150}}
CASES = {
    "acme must deliver 1 more unit": paper(20, systems=UNSOLD, quotes=quote(max_deliveries=1)),
    "acme must stay valid after 2026-Q4": paper(systems=UNSOLD, quotes=quote(valid_until="2026-Q4")),
    "acme must arrive at once": paper(systems=UNSOLD, quotes=quote(lead_time_months=3)),
    "acme must take orders of under 3": paper(systems=UNSOLD, sites=FULL, quotes=quote(min_order_units=3)),
    "get out of the promise of 3 units": paper(sites=FULL, quotes=quote(min_total_units=3)),
    "lift the cap on acme's share": paper(
        systems=UNSOLD, quotes=quote(), vendors={"id": "acme", "max_share": 0.5}
    ),
    "rack must be available before 2027-Q2": paper(systems=rack(available_from="2027-Q2")),
    "rack must arrive on time": paper(systems=rack(delivery_delay_months=3)),
    "get the right to cancel po": paper(0, signed_orders=signed(), finance=budget(500)),
    "get out of the minimum spend of edp": paper(
        cloud_offers=cloud(),
        cloud_commitments={"id": "edp", "offers": ["cloud"], "min_spend": 9000},
        finance=budget(100, kind="BUDGET_KIND_OPEX"),
    ),
    "hall needs 20 kW more IT power": paper(
        sites=FULL, equipment={"id": "cdu", "gpus_per_pod": 80, "power_kw": 20}
    ),
    "the signing budget for 2027-Q1 needs $400 more": paper(finance=budget(600, kind="BUDGET_KIND_SIGNED")),
    "let the old in hall retire early": paper(
        systems=[rack(), rack(id="old", orderable=False)], sites=FULL, existing_fleet=owned(1, system="old")
    ),
    "start hall before 2027-Q2": paper([10, 10], sites=hall(build={"earliest_start": "2027-Q2"})),
    "let hall open without first": paper(
        [10, 10], sites=[hall(build={"requires": "first"}), hall(id="first", build={"lead_time_months": 3})]
    ),
    "keep the site running while new is built": paper(
        [10, 20],
        sites=[FULL, hall(id="new", build={"replaces": "hall", "lead_time_months": 3, "downtime_months": 3})],
    ),
    "renew hall's contract": paper([10, 10], sites=hall(contract={"term_months": 3, "renews": False})),
    "park needs 50 kW more from the grid": paper(20, **PARK),
    "more must supply at once": paper(
        20, power_options={"id": "more", "campus": "park", "power_kw": 50, "lead_time_months": 3}, **PARK
    ),
    "hold no headroom in hall": paper(100, sites=hall(power_headroom_fraction=0.1)),
    "allow 0.8 more tonnes of carbon a year": paper(sites=hall(air_pue=1, carbon_kg_per_kwh=1))
    | {"carbon": {"max_tonnes_per_year": 700}},
    "do not ask work to survive an outage": paper(workloads=work(survives_loss_of="OUTAGE_SITE")),
    "let work be rented whole": paper(sites=[], cloud_offers=cloud(), workloads=work(min_owned_share=0.5)),
    "hall must install 1 more rack": paper(20, sites=hall(max_new_racks=1)),
    "drop pins[0] on rack": paper(pins={"system": "rack", "at_least": 11}),
}


@pytest.mark.parametrize("words", CASES)
def test_the_remedy_names_the_rule(words):
    conflicts = conflicts_of(CASES[words])
    remedies = [remedy.description for conflict in conflicts for remedy in conflict.remedies]
    assert any(words in remedy for remedy in remedies), remedies


@pytest.mark.thorough
@pytest.mark.parametrize("words", CASES)
def test_every_remedy_works(words):
    check_remedies(CASES[words], conflicts_of(CASES[words]))


@pytest.mark.parametrize(
    ("tables", "obligations"),
    [
        ({"signed_orders": signed(), "finance": budget(500)}, "the open sites and what is already signed"),
        (
            {"sites": FULL, "quotes": quote(min_total_units=3), "existing_fleet": owned(1)},
            "the open sites, what is promised to vendors and the existing fleet",
        ),
    ],
)
def test_a_problem_that_cannot_even_stand_still_names_what_binds_it(tables, obligations):
    (conflict,) = conflicts_of(paper(0, **tables))
    assert conflict.description.startswith(f"No plan can keep {obligations} within the limits")
