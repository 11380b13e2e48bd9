"""The built-in catalog, what a problem takes from it, and catalogs laid over it."""

import re

import pytest

from fleetplan import solver
from fleetplan.schema.fields import rule_of
from fleetplan.v1 import Availability, Catalog, InvalidInputError, Origin
from tests.support.problems import best, hall, message, owned, paper, resolved, rows, work

BUILT_IN = {system.id: system for system in solver.get_catalog().systems}


def using(name, **tables):
    """Eight GPUs of a catalog system, needed late enough for any lead time."""
    load = work([0, 0, 0, 8], throughput_per_gpu={name: 1})
    plain = {"systems": {"id": name}, "sites": hall(liquid_cooling=True), "workloads": load}
    return paper(periods=4, start="2027", **plain | tables)


def overlay(*systems, **fields):
    return message({"systems": list(systems)} | fields, Catalog)


def test_the_catalog_has_eleven_shipping_systems_and_one_announced():
    assert list(BUILT_IN)[:7] == ["h100", "h200", "b200", "b300", "gb200", "gb300", "vera-rubin"]
    assert list(BUILT_IN)[7:] == ["rtx-pro-6000", "l40s", "mi300x", "mi325x", "mi355x"]
    announced = [
        name for name, row in BUILT_IN.items() if row.availability == Availability.AVAILABILITY_ANNOUNCED
    ]
    assert announced == ["vera-rubin"]


@pytest.mark.parametrize("name", BUILT_IN)
def test_every_figure_has_one_source_with_a_date_and_a_grade_and_none_is_a_deal_term(name):
    system = BUILT_IN[name]
    given = [field for field, _ in system.ListFields()]
    assert sorted(field for source in system.sources for field in source.fields) == sorted(
        field.name for field in given if rule_of(field).unit
    )
    assert all(
        row.citation and row.grade and re.fullmatch(r"20\d\d-\d\d", row.date) for row in system.sources
    )
    assert not any(rule_of(field).deal_term for field in given)


def test_the_built_in_catalog_passes_the_checks_on_a_users_own():
    assert rows(solver.get_catalog(solver.get_catalog()).systems, "id") == list(BUILT_IN)


@pytest.mark.parametrize("name", BUILT_IN)
def test_a_system_can_be_planned_by_its_id_alone_and_the_plan_cites_its_price(name):
    plan = best(using(name))
    assert rows(plan.orders, "system", "unit_price") == [(name, BUILT_IN[name].unit_price[0])]
    (price,) = (row for row in plan.assumptions if row.field == "problem.systems[0].unit_price")
    assert (price.origin, bool(price.source.citation)) == (Origin.ORIGIN_CATALOG, True)
    assert "CATALOG_PRICE" in rows(plan.warnings, "code")
    assert ("ANNOUNCED_HARDWARE" in rows(plan.warnings, "code")) == (name == "vera-rubin")


def test_with_no_systems_four_are_offered_and_others_are_known_but_not_for_sale():
    filled = resolved(using("vera-rubin", systems=[], existing_fleet=owned(1, system="h100")))
    assert dict(rows(filled.systems, "id", "orderable")) == {
        "h200": True,
        "b200": True,
        "gb200": True,
        "gb300": True,
        "h100": False,
        "vera-rubin": False,
    }


def test_a_figure_in_the_problem_beats_the_catalog_even_if_it_is_zero():
    (system,) = resolved(
        using("b200", systems={"id": "b200", "lead_time_months": 0, "unit_price": 7})
    ).systems
    assert (system.lead_time_months, system.unit_price) == (0, [7])
    assert system.power_kw == BUILT_IN["b200"].power_kw


def test_network_and_storage_can_drop_out_of_a_catalog_price_but_not_out_of_a_quote():
    entry, system = BUILT_IN["gb200"], {"id": "gb200", "exclude_network_storage": True}
    assert 0 < entry.network_storage_fraction < 0.5
    bare = resolved(using("gb200", systems=system))
    assert bare.systems[0].unit_price[0] == pytest.approx(
        entry.unit_price[0] * (1 - entry.network_storage_fraction)
    )
    assert resolved(bare) == bare
    assert resolved(using("gb200", systems=system | {"unit_price": 4e6})).systems[0].unit_price == [4e6]


def test_catalog_prices_serve_no_other_currency():
    answer = solver.validate(message(using("b200", currency_code="EUR")))
    assert rows(answer.resolved_problem.systems, "unit_price", "support_cost_per_year", "gpus_per_unit") == [
        ([], 0, 8)
    ]
    assert rows(answer.warnings, "code") == ["NO_PRICE"]


def test_an_overlay_replaces_a_figure_and_its_source_and_leaves_the_rest():
    plan = best(using("b200"), catalog=overlay({"id": "b200", "unit_price": 400_000}, version="our quotes"))
    assert rows(plan.orders, "unit_price", "it_kw") == [(400_000, BUILT_IN["b200"].power_kw)]
    assert [row.source.citation for row in plan.assumptions if row.field.endswith("unit_price")] == [
        "our quotes"
    ]
    assert plan.provenance.catalog_version.endswith("our quotes")
    assert list(solver.get_catalog().systems) == list(BUILT_IN.values())


def test_an_overlay_can_add_a_system_and_offer_it_by_default():
    own = overlay({"id": "own", "gpus_per_unit": 4, "power_kw": 5, "unit_price": 9}, default_systems=["own"])
    assert rows(best(using("own", systems=[]), catalog=own).orders, "system", "units") == [("own", 2)]


def test_an_overlay_is_checked():
    faulty = overlay(
        {"id": "b200", "deposit_fraction": 0.2, "unit_price": [1, 2], "power_kw": -1}, default_systems=["b20"]
    )
    with pytest.raises(InvalidInputError) as caught:
        solver.get_catalog(faulty)
    assert dict(rows(caught.value.errors, "field", "code")) == {
        "catalog.systems[0].deposit_fraction": "DEAL_TERM",
        "catalog.systems[0].unit_price": "WRONG_LENGTH",
        "catalog.systems[0].power_kw": "OUT_OF_RANGE",
        "catalog.default_systems[0]": "UNKNOWN_ID",
    }
