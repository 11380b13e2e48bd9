"""Slips in deals, works and pins get one error or warning, and other currencies are converted."""

import pytest

from fleetplan import solver
from fleetplan.files import read_problem, write_problem
from fleetplan.schema.fields import is_map, rule_of
from fleetplan.v1 import Origin, Problem
from tests.support.problems import (
    TOY,
    by_token,
    chat,
    cloud,
    hall,
    message,
    owned,
    paper,
    rack,
    resolved,
    rows,
    run,
    work,
)

LEASE = {"unit_price": None, "lease_price_per_month": 10, "lease_term_months": 12}
EURO = {"exchange_rates": {"EUR": 1.1}}


def year(**tables):
    return paper(periods=4, **tables)


def quote(**fields):
    return {"id": "q", "system": "rack", "unit_price": 900} | fields


def signed(**fields):
    return {"id": "po", "delivery_period": "2027-Q2", "unit_price": 100} | owned(2) | fields


def rental(**fields):
    return {"id": "deal", "offer": "cloud", "gpus": 8} | fields


def commitment(**fields):
    return year(
        cloud_offers=cloud(), cloud_commitments={"id": "c", "offers": ["cloud"], "min_spend": 5} | fields
    )


def fabric(**fields):
    return {"id": "fabric", "gpus_per_pod": 40, "cost": 5} | fields


def annex(id="annex", site=None, **build):
    return hall(id=id, build=build, **site or {})


def grid(**option):
    gas = {"id": "gas", "campus": "park", "power_kw": 5} | option
    return year(sites=hall(campus="park"), campuses={"id": "park", "grid_kw": 900}, power_options=gas)


def tiers(*pairs):
    return [{"from_units": units, "fraction": fraction} for units, fraction in pairs]


def due(period, amount):
    return [{"period": period, "amount": amount}]


def ending(months, **terms):
    return hall(contract={"term_months": months, "renews": False} | terms)


_OTHER = {"systems": [rack(), rack(id="other")]}
_ARRIVED = {"delivery_period": "2026-Q4"}
_FAULTS = {
    "quotes[0].unit_price: for a lease": year(quotes=quote(unit_price=None)),
    "quotes[0].lease_term_months: purchase or a lease": year(quotes=quote(lease_term_months=3)),
    "quotes[0].lease_term_months: needs this": year(quotes=quote(**LEASE | {"lease_term_months": None})),
    "quotes[0].deposit_fraction: by the month": year(quotes=quote(**LEASE, deposit_fraction=0.1)),
    "quotes[0].discounts: by the month": year(quotes=quote(**LEASE, discounts=tiers((2, 0.1)))),
    "quotes[0].payments: 110%": year(quotes=quote(deposit_fraction=0.5, payments=[{"fraction": 0.6}])),
    "quotes[0].discounts[1].from_units: rising": year(quotes=quote(discounts=tiers((5, 0.1), (5, 0.2)))),
    "quotes[0].discounts[1].fraction: whole": year(quotes=quote(discounts=tiers((5, 0.1), (9, 0.05)))),
    "quotes[0].valid_until: Swap": year(quotes=quote(valid_from="2027-Q3", valid_until="2027-Q2")),
    "quotes[0].valid_until: 100 years": year(quotes=quote(valid_until="2200-Q1")),
    "quotes[0].valid_from: 100 years": year(quotes=quote(valid_from="1900-Q1")),
    "vendors[0].id: mean 'acme'": year(quotes=quote(vendor="acme"), vendors={"id": "acne", "max_share": 1}),
    "systems[0].power_kw: Add": year(systems=rack(power_kw=None, unit_price=None), signed_orders=signed()),
    "signed_orders[0].quote: not a quote": year(signed_orders=signed(quote="q")),
    "signed_orders[0].quote: is for 'other'": year(
        **_OTHER, quotes=quote(system="other"), signed_orders=signed(quote="q")
    ),
    "signed_orders[0].paid: by the month": year(signed_orders=signed(**LEASE, paid=5)),
    "signed_orders[0].paid: cost $200": year(signed_orders=signed(paid=201)),
    "signed_orders[0].due: to $250": year(signed_orders=signed(paid=100, due=due("2027-Q1", 150))),
    "signed_orders[0].due[0].period: in paid": year(signed_orders=signed(due=due("2026-Q4", 1))),
    "signed_orders[0].paid: the rest under due": year(signed_orders=signed(**_ARRIVED, paid=150)),
    "signed_orders[0].cancellation_fee: arrived": year(signed_orders=signed(**_ARRIVED, cancellation_fee=0)),
    "signed_orders[0].max_deferral_months: arrived": year(
        signed_orders=signed(**_ARRIVED, max_deferral_months=3)
    ),
    "signed_orders[0].site: liquid_cooling": year(
        systems=rack(liquid_heat_fraction=1), signed_orders=signed()
    ),
    "signed_orders[0].site: not built": year(sites=annex("hall"), signed_orders=signed(**_ARRIVED)),
    "signed_orders[0].delivery_period: before 2027-Q3": year(
        sites=annex("hall", lead_time_months=6), signed_orders=signed()
    ),
    "signed_orders[0].units: Count units": year(
        systems=rack(gpus_per_unit=500), signed_orders=signed(units=10**7)
    ),
    "signed_rentals[0].offer: not a cloud offer": year(signed_rentals=rental()),
    "signed_rentals[0].offer: by the hour": year(cloud_offers=cloud(hourly=True), signed_rentals=rental()),
    "signed_rentals[0].id: signed order": year(
        cloud_offers=cloud(), signed_rentals=rental(id="po"), signed_orders=signed()
    ),
    "signed_rentals[0].last_period: ended": year(
        cloud_offers=cloud(), signed_rentals=rental(last_period="2026-Q4")
    ),
    "cloud_offers[0].prepaid_fraction: no term": year(cloud_offers=cloud(hourly=True, prepaid_fraction=0.5)),
    "cloud_commitments[0].last_period: outside": commitment(last_period="2028-Q1"),
    "cloud_commitments[0].first_period: outside": commitment(first_period="2028-Q1"),
    "cloud_commitments[0].offers: twice": commitment(offers=["cloud", "cloud"]),
    "cloud_commitments[0].avoidable: binds already": commitment(avoidable=True, spent=1),
    "equipment[0].service_life_months: one period": year(equipment=fabric(service_life_months=2)),
    "equipment[0].installed[0].since: 2026-Q4 or earlier": year(
        equipment=fabric(installed=[{"site": "hall", "pods": 1, "since": "2027-Q1"}])
    ),
    "equipment[0].installed[0].site: no pods": year(
        sites=annex("hall"), equipment=fabric(installed=[{"site": "hall", "pods": 1}])
    ),
    "equipment[0].installed[0].site: Add it there": year(
        sites=[hall(), annex()], equipment=fabric(sites=["annex"], installed=[{"site": "hall", "pods": 1}])
    ),
    "sites[0].campus: not a campus": year(sites=hall(campus="park")),
    "power_options[0].payments: 120%": grid(payments=[{"fraction": 0.6}] * 2),
    "power_options[0].started: before earliest": grid(started="2027-Q1", earliest_start="2027-Q2"),
    "power_options[0].service_life_months: one period": grid(service_life_months=1),
    "sites[0].build.replaces: itself": year(sites=annex(replaces="annex")),
    "sites[2].build.replaces: Name 'hall'": year(
        sites=[hall(), annex(replaces="hall"), annex("b", replaces="annex")]
    ),
    "sites[1].build.replaces: a contract": year(sites=[ending(24), annex(replaces="hall")]),
    "sites[0].build.downtime_months: Add replaces": year(sites=annex(downtime_months=3, lead_time_months=3)),
    "sites[1].build.downtime_months: lead time": year(
        sites=[hall(), annex(replaces="hall", downtime_months=3)]
    ),
    "sites[2].build.started: already replacing": year(
        sites=[hall(), *(annex(name, replaces="hall", started="2027-Q1") for name in "ab")]
    ),
    "sites[1].build.requires: open already": year(sites=[hall(), annex(requires="hall")]),
    "sites[1].build.requires: itself": year(
        sites=[annex("c", requires="a"), annex("a", requires="b"), annex("b", requires="a")]
    ),
    "sites[1].build.requires: before 2027-Q2": year(
        sites=[annex("a", lead_time_months=3), annex("b", requires="a", started="2027-Q1")]
    ),
    "sites[0].contract.start_period: started: 2027-Q2": year(sites=ending(12, start_period="2027-Q2")),
    "sites[0].contract.start_period: when it opens": year(
        sites=ending(12, start_period="2027-Q1") | {"build": {}}
    ),
    "sites[0].contract.term_months: was 2026-Q3": year(sites=ending(9, start_period="2026-Q1")),
    "existing_fleet[0].last_period: 2027-Q2 or earlier": year(sites=ending(6), existing_fleet=owned(1)),
    "existing_fleet[0].first_period: opens in 2027-Q2": year(
        sites=annex("hall", started="2026-Q4", lead_time_months=3, delay_months=1), existing_fleet=owned(1)
    ),
    "existing_fleet[0]: it_power_kw": year(sites=hall(power_headroom_fraction=0.1), existing_fleet=owned(10)),
    "existing_fleet[0]: in annex": year(
        sites=[hall(), annex(site={"it_power_kw": 500}, replaces="hall", started="2027-Q2")],
        existing_fleet=owned(6),
    ),
    "existing_fleet[0]: max_rack_kw": year(
        sites=hall(max_rack_kw=50), existing_fleet=owned(1, may_retire=True)
    ),
    "existing_fleet[0].in_service_since: both": year(existing_fleet=owned(1, unit_cost=5)),
    "existing_fleet[1].id: already": year(existing_fleet=[owned(1, id="old")] * 2),
    "workloads[0].survives_loss_of: one place": year(workloads=run(1) | {"survives_loss_of": "OUTAGE_SITE"}),
    "workloads[0].training.offer: not both": year(
        cloud_offers=cloud(), workloads=run(1, site="hall", offer="cloud")
    ),
    "workloads[0].training.system: rents 'rack'": year(
        **_OTHER, cloud_offers=cloud(), workloads=run(1, system="other", offer="cloud")
    ),
    "workloads[0].training.site: regions": year(
        cloud_offers=cloud(region="eu"), workloads=run(1, site="hall") | {"regions": ["eu"]}
    ),
    "pins[0].exactly: Give the count": year(pins={"system": "rack"}),
    "pins[0].exactly: not both": year(pins={"exactly": 1, "at_most": 2}),
    "pins[0].at_most: Swap": year(pins={"at_least": 3, "at_most": 2}),
    "pins[0].offer: on orders": year(cloud_offers=cloud(), pins={"offer": "cloud", "exactly": 0}),
    "pins[0].site: no build": year(pins={"decision": "DECISION_KIND_BUILDS", "site": "hall", "exactly": 1}),
    "pins[0].power_option: not a power option": year(pins={"power_option": "gas", "exactly": 1}),
    "intentions.orders[0].quote: is for 'other'": year(**_OTHER, quotes=quote(system="other"))
    | {"intentions": {"orders": [owned(1, order_period="2027-Q1", quote="q")]}},
    'sites[0].labels["a=b"]: cost_centre': year(sites=hall(labels={"a=b": "c"})),
    'sites[0].labels["po"]: too long': year(sites=hall(labels={"po": "x" * 101})),
    "sites[0].labels[\"PO\"]: is 'po'": year(
        systems=rack(labels={"po": "1"}), sites=hall(labels={"PO": "2"})
    ),
    'sites[0].labels["k40"]: 30 kinds': year(sites=hall(labels={f"k{n}": "x" for n in range(10, 41)})),
    "finance.tax_rate: write 0.21": year(finance={"tax_rate": 21}),
    "quotes[0].currency_code: one EUR costs in USD": year(quotes=quote(currency_code="EUR")),
    "quotes[0].currency_code: such as USD": year(quotes=quote(currency_code="euro")),
    "quotes[0].unit_price: Converted": year(quotes=quote(currency_code="EUR", unit_price=1e15), finance=EURO),
    'finance.exchange_rates["USD"]: own currency': year(finance={"exchange_rates": {"USD": 0.9}}),
    ": cells": paper(
        periods=100,
        sites=[hall(id=f"h{n}") for n in range(20)],
        quotes=[quote(id=f"q{n}") for n in range(100)],
    ),
}


@pytest.mark.parametrize("fault", _FAULTS)
def test_one_fault_makes_one_error_that_says_where_and_what_to_do(fault):
    path, _, words = fault.partition(": ")
    (error,) = solver.validate(message(_FAULTS[fault])).errors
    assert error.field == f"problem.{path}".removesuffix(".")
    assert words in error.description


_WET = {"liquid_cooling": True}
_SOUND = {
    "a quote is its own vendor": year(quotes=quote(), vendors={"id": "q", "max_share": 1}),
    "a lease": year(quotes=quote(**LEASE), signed_orders=signed(**LEASE, **_ARRIVED)),
    "tenths that add up": year(quotes=quote(deposit_fraction=0.1, payments=[{"fraction": 0.1}] * 9)),
    "cents that were rounded": year(signed_orders=signed(unit_price=33.333, units=3, paid=100)),
    "an order that needs a retrofit": year(
        systems=rack(liquid_heat_fraction=1),
        sites=[hall(), annex(site=_WET, replaces="hall")],
        signed_orders=signed(),
    ),
    "an order that can wait for its hall": year(
        sites=annex("hall", lead_time_months=6), signed_orders=signed(max_deferral_months=3)
    ),
    "too many units, which may retire": year(existing_fleet=[owned(10), owned(5, may_retire=True)]),
    "units that fit the hall as it now is": year(
        sites=[hall(it_power_kw=1), annex(replaces="hall", started="2026-Q1")], existing_fleet=owned(10)
    ),
    "units in a hall that has opened": year(sites=annex("hall", started="2026-Q1"), existing_fleet=owned(1)),
    "a term that ends as the horizon starts": year(sites=ending(12, start_period="2026-Q1")),
    "a commitment that is running": commitment(first_period="2025-Q1", spent=2),
    "a catalog system that only a pin names": year(pins={"system": "h200", "exactly": 0}),
}


@pytest.mark.parametrize("case", _SOUND)
def test_a_sound_problem_has_no_warning_and_filling_it_again_changes_nothing(case):
    answer = solver.validate(message(_SOUND[case]))
    assert not answer.errors
    assert not answer.warnings
    assert resolved(answer.resolved_problem) == answer.resolved_problem


_H200 = {"systems": {"id": "h200"}, "workloads": work(throughput_per_gpu={"h200": 1})}
_SLIPS = {
    "QUOTE_UNUSABLE: outside the horizon": year(quotes=quote(valid_until="2026-Q4")),
    "QUOTE_UNUSABLE: 6 months": year(quotes=quote(valid_from="2027-Q3", lead_time_months=6)),
    "QUOTE_UNUSABLE: comes in 2027-Q3": year(
        systems=rack(available_from="2027-Q3"), quotes=quote(valid_until="2027-Q2")
    ),
    "QUOTE_UNUSABLE: 8 units": year(quotes=quote(min_order_units=5, order_multiple=4, max_deliveries=7)),
    "ARRIVES_TOO_LATE: 2028-Q1": year(systems=rack(available_from="2028-Q1")),
    "SYSTEM_FITS_NOWHERE: liquid": year(
        systems=rack(unit_price=None, liquid_heat_fraction=1), quotes=quote()
    ),
    "SOLE_VENDOR: 60%": year(
        systems=rack(unit_price=None), quotes=quote(), vendors={"id": "q", "max_share": 0.6}
    ),
    "VENDOR_UNKNOWN: and rack at its own price": year(
        quotes=quote(), signed_orders=signed(), vendors={"id": "q", "max_share": 0.6}
    ),
    "NETWORK_PAID_TWICE: h200": year(**_H200, equipment=fabric()),
    "FAR_FROM_CATALOG: of q is 900": year(**_H200, quotes=quote(system="h200")),
    "RETROFIT_DIFFERS: region eu": year(sites=[hall(region="eu"), annex(replaces="hall") | {"region": "us"}]),
    "NO_EFFECT: No site": year(campuses={"id": "park", "grid_kw": 1}),
    "NO_EFFECT: never bought": grid(lead_time_months=12),
    "NO_EFFECT: 3 or more": year(signed_orders=signed(max_deferral_months=2)),
    "NO_EFFECT: no rent": year(sites=ending(24, min_billed_kw=5)),
    "NO_EFFECT: pin's window": year(pins={"first_period": "2030-Q1", "exactly": 0}),
    "UNUSUAL_RATE: 900 JPY": year(
        sites=hall(electricity_price_per_kwh=900), finance={"exchange_rates": {"USD": 150}}
    )
    | {"currency_code": "JPY"},
}


@pytest.mark.parametrize("slip", _SLIPS)
def test_a_likely_slip_gets_one_warning(slip):
    code, _, words = slip.partition(": ")
    (warning,) = solver.validate(message(_SLIPS[slip])).warnings
    assert warning.code == code
    assert words in warning.description


def test_a_row_in_another_currency_has_all_its_money_converted_and_nothing_else():
    site = annex(
        site={"freight_per_unit": {"rack": 10}, "duty_fraction": 0.1, "currency_code": "EUR"}, cost=100
    )
    order = signed(paid=50, due=due("2027-Q1", 20), currency_code="EUR")
    answer = solver.validate(message(year(sites=[hall(), site], signed_orders=order, finance=EURO)))
    filled = answer.resolved_problem
    site, order = filled.sites[1], filled.signed_orders[0]
    assert (site.build.cost, site.freight_per_unit["rack"], site.duty_fraction) == (110, 11, 0.1)
    assert (order.unit_price, order.paid, order.due[0].amount, order.units) == (110, 55, 22, 2)
    assert site.currency_code == order.currency_code == ""
    noted = rows(answer.assumptions, "field", "subject", "value")
    assert ("problem.sites[1].currency_code", "annex", "EUR, converted at 1.1") in noted
    assert resolved(filled) == filled


def test_a_price_that_a_row_takes_from_another_is_converted_once():
    filled = resolved(
        year(
            systems=rack(order_cost=10, currency_code="EUR"),
            quotes=quote(currency_code="GBP"),
            cloud_offers=cloud(),
            signed_rentals=rental(currency_code="GBP"),
            finance={"exchange_rates": {"EUR": 1.1, "GBP": 2}},
        )
    )
    assert (filled.quotes[0].unit_price, filled.quotes[0].order_cost) == ([1800], [11])
    assert filled.signed_rentals[0].price_per_gpu_hour == 1


def test_with_a_rate_for_usd_the_catalog_prices_any_currency():
    dollars = resolved(year(**_H200)).systems[0]
    answer = solver.validate(
        message(year(**_H200, currency_code="EUR", finance={"exchange_rates": {"USD": 0.5}}))
    )
    euros = answer.resolved_problem.systems[0]
    assert euros.unit_price[0] == dollars.unit_price[0] / 2
    assert euros.support_cost_per_year == dollars.support_cost_per_year / 2
    assert not answer.warnings
    (noted,) = [row for row in answer.assumptions if row.field == "problem.systems[0].unit_price"]
    assert noted.source.note.startswith("Converted from USD at 0.5.")
    assert resolved(answer.resolved_problem) == answer.resolved_problem


def test_every_list_whose_rows_hold_money_can_name_its_currency():
    for table in Problem.DESCRIPTOR.fields:
        is_list = table.is_repeated and table.message_type and not is_map(table)
        if is_list and table.name != "workloads":  # Theirs are penalties.
            fields = table.message_type.fields_by_name
            has_money = any(rule_of(field).unit.startswith("money") for field in fields.values())
            assert has_money == ("currency_code" in fields), table.name


@pytest.mark.parametrize(
    "table", [{"quotes": quote(system="b200", **LEASE)}, {"signed_orders": signed(system="b200")}]
)
def test_a_system_that_is_only_leased_or_signed_for_gets_a_rate(table):
    pool = {"id": "pool", "demand": 8, "gpu_equivalent": "h100"}
    filled = resolved(year(systems={"id": "h200"}, workloads=pool, **table))
    assert filled.workloads[0].throughput_per_gpu["b200"] > 1


@pytest.mark.parametrize("carbon", [{"price_per_tonne": 80}, {"max_tonnes_per_year": 0}])
def test_a_stored_problem_with_a_carbon_price_or_cap_opens_and_is_told_each_missing_figure(carbon, tmp_path):
    problem = year(
        sites=[hall(), hall(id="hydro", carbon_kg_per_kwh=0)],
        cloud_offers=[cloud(), cloud(id="wind", carbon_kg_per_gpu_hour=0)],
        serverless_offers=[by_token(), by_token(id="sun", carbon_kg_per_million_output_tokens=0)],
        models=TOY,
        workloads=chat(),
    )
    assert not solver.validate(message(problem)).errors
    write_problem(message(problem | {"carbon": carbon}), tmp_path / "stored.yaml")
    assert rows(solver.validate(read_problem(tmp_path / "stored.yaml")).errors, "code", "field") == [
        ("MISSING", "problem.sites[0].carbon_kg_per_kwh"),
        ("MISSING", "problem.cloud_offers[0].carbon_kg_per_gpu_hour"),
        ("MISSING", "problem.serverless_offers[0].carbon_kg_per_million_output_tokens"),
    ]


def test_what_is_rounded_to_whole_periods_is_listed_among_the_assumptions():
    problem = year(
        systems=rack(lead_time_months=4, service_life_months=50),
        sites=[hall(), hall(id="new", build={"cost": 1e6, "lead_time_months": 6, "delay_months": 1})],
        cloud_offers=[cloud(term_months=1), cloud(id="spot", hourly=True, term_months=1)],
    )
    assumed = solver.validate(message(problem)).assumptions
    rounded = [row for row in assumed if row.origin == Origin.ORIGIN_ROUNDING]
    assert [(row.field, row.value, row.source.note) for row in rounded] == [
        ("problem.systems[0].lead_time_months", "6", "Rounded up from 4 months."),
        ("problem.systems[0].service_life_months", "48", "Rounded down from 50 months."),
        ("problem.sites[1].build.delay_months", "3", "Rounded up from 1 month."),
        ("problem.cloud_offers[0].term_months", "3", "Rounded up from 1 month."),
    ]


def test_the_catalogs_lead_time_is_listed_as_rounded_only_for_a_system_that_can_be_ordered():
    load = work(throughput_per_gpu={"b200": 1, "h200": 1})
    problem = paper(start="2027", systems={"id": "b200"}, cloud_offers=cloud(system="h200"), workloads=load)
    assumed = solver.validate(message(problem)).assumptions
    assert [(row.subject, row.value) for row in assumed if row.origin == Origin.ORIGIN_ROUNDING] == [
        ("b200", "12")
    ]


def test_a_retrofit_keeps_the_place_and_costs_of_its_hall_unless_it_gives_its_own():
    old = hall(
        region="eu",
        campus="park",
        rent_per_kw_month=150,
        fixed_cost_per_month=9,
        freight_per_unit={"rack": 5},
    )
    new = annex(replaces="hall") | {"fixed_cost_per_month": 0}
    site = resolved(year(sites=[new, old], campuses={"id": "park", "grid_kw": 500})).sites[0]
    assert (site.region, site.campus, dict(site.freight_per_unit)) == ("eu", "park", {"rack": 5})
    assert (site.rent_per_kw_month[0], site.fixed_cost_per_month[0]) == (150, 0)


def test_with_no_rate_for_usd_support_is_the_catalogs_share_of_the_price():
    load = work(throughput_per_gpu={"b200": 1})
    problem = year(systems={"id": "b200", "unit_price": 4e5}, workloads=load) | {"currency_code": "EUR"}
    assert resolved(problem).systems[0].support_cost_per_year == pytest.approx(0.04 * 4e5, rel=0.02)
