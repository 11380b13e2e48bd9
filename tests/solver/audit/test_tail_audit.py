"""Tamper with a sound plan's tail or its opening value, and the audit says so."""

import copy
import math
from functools import cache

import pytest

from fleetplan.schema.fields import assign, locate
from fleetplan.solver.audit import audit
from fleetplan.solver.inputs.resolve.inputs import Inputs
from fleetplan.solver.model import Leeway, formulate
from fleetplan.solver.results import evaluate
from fleetplan.v1 import LedgerCategory, Plan, Tail, TailSource
from tests.support.pricing import order
from tests.support.problems import (
    REMAINING_LIFE,
    TOY,
    best,
    by_token,
    chat,
    cloud,
    hall,
    message,
    owned,
    paper,
    quote,
    rack,
    resolved,
    rows,
    work,
)

_YEARS = {"service_life_months": 24}
# Demand rises after one year, past all that can be had. An old rack is sold, a generator is bought and
# renewed, and the colocation hall is given up.
_PROBLEM = paper(
    start="2027",
    systems=[rack(orderable=False, **_YEARS), rack(id="old", orderable=False, **_YEARS)],
    quotes=quote(),
    sites=[
        hall(it_power_kw=400, campus="campus", air_pue=1, electricity_price_per_kwh=0.002),
        hall(id="annex", it_power_kw=100, build={"cost": 500, "earliest_start": "2028"} | _YEARS),
        hall(id="colo", it_power_kw=0, fixed_cost_per_month=5, contract={"term_months": 12, "end_fee": 20}),
    ],
    campuses={"id": "campus", "grid_kw": 200},
    power_options=[
        {"id": "gas", "campus": "campus", "power_kw": 100, "cost": 100, "service_life_months": 12},
        {"id": "sun", "campus": "campus", "power_kw": 100, "cost": 900, "electricity_price_per_kwh": 0.001}
        | _YEARS,
    ],
    existing_fleet=[owned(1, last_period="2028"), owned(1, id="spare", system="old", resale_value=50)],
    equipment={"id": "fabric", "gpus_per_pod": 10, "cost": 100} | _YEARS,
    cloud_offers=cloud(max_gpus=4, term_months=24),
    models=TOY,
    serverless_offers=by_token(price_per_million_input_tokens=0.001, price_per_million_output_tokens=0.001),
    workloads=[work(22, later_demand=[70], unserved_cost_per_demand_hour=5), chat(1, id="chat")],
    finance={"discount_rate": 0.1, "tax_rate": 0.2, "terminal_value": REMAINING_LIFE},
)
_TABLES = [field.name for field in Tail.DESCRIPTOR.fields if field.message_type]


@cache
def _sound():
    return resolved(_PROBLEM), best(_PROBLEM)


@pytest.fixture
def problem():
    return copy.deepcopy(_sound()[0])


@pytest.fixture
def plan():
    return copy.deepcopy(_sound()[1])


def _faults(problem, plan):
    return " ".join(rows(audit(problem, plan), "description"))


def test_a_sound_plan_with_a_row_in_every_table_passes(problem, plan):
    assert audit(problem, plan) == []
    assert [table for table in _TABLES if not getattr(plan.tail, table)] == []


def _wrong_values(row, field):
    value = getattr(row, field.name)
    if field.type == field.TYPE_DOUBLE:
        return 1.001 * value + 1, 0.999 * value - 1, math.nan
    if field.type == field.TYPE_STRING:
        return ["nonesuch"]
    return [not value] if field.type == field.TYPE_BOOL else [(value + 1) % 4]


@pytest.mark.parametrize("table", _TABLES)
def test_every_misstated_cell_is_caught(problem, plan, table):
    missed = []
    for index in {0, len(getattr(plan.tail, table)) - 1}:
        row = getattr(plan.tail, table)[index]
        for field in (field for field in row.DESCRIPTOR.fields if not field.is_repeated):
            right = getattr(row, field.name)
            for wrong in _wrong_values(row, field):
                setattr(row, field.name, wrong)
                missed += [] if audit(problem, plan) else [(index, field.name, wrong)]
            setattr(row, field.name, right)
    assert missed == []


@pytest.mark.parametrize("table", _TABLES)
def test_a_row_that_is_dropped_or_doubled_is_caught(problem, plan, table):
    for index, row in enumerate(getattr(plan.tail, table)):
        dropped, doubled = copy.deepcopy(plan), copy.deepcopy(plan)
        del getattr(dropped.tail, table)[index]
        getattr(doubled.tail, table).append(row)
        assert audit(problem, dropped), row
        assert audit(problem, doubled), row


@pytest.mark.parametrize(
    "name", ["cost", "cost_with_nothing_left", "opening_value_in_use", "first_period", "last_period"]
)
def test_every_misstated_figure_is_caught(problem, plan, name):
    for wrong in _wrong_values(plan.tail, Tail.DESCRIPTOR.fields_by_name[name]):
        setattr(plan.tail, name, wrong)
        assert audit(problem, plan), wrong


@pytest.mark.parametrize(
    "steps", [[], ["2029"], ["2028"], ["2029", "2028"], ["2028", "2028", "2029"], ["2028", "soon"]]
)
def test_other_steps_are_caught(problem, plan, steps):
    plan.tail.steps[:] = steps
    assert audit(problem, plan)


def test_a_missing_tail_is_caught_and_so_is_one_that_should_not_be_there(problem, plan):
    problem.finance.terminal_value = "TERMINAL_VALUE_NONE"
    assert "lacks a tail, or has one" in _faults(problem, plan)
    plan.ClearField("tail")
    assert "lacks a tail, or has one" in _faults(_sound()[0], plan)


@pytest.mark.parametrize("table", ["units", "pods", "rentals"])
def test_fresh_capacity_that_is_passed_off_as_left_is_caught(problem, plan, table):
    for row in getattr(plan.tail, table):
        row.source = TailSource.TAIL_SOURCE_LEFT
    assert "than the plan leaves" in _faults(problem, plan)


def test_a_rack_that_is_sold_cannot_also_run(problem, plan):
    plan.tail.sales.add(system="rack", site="hall", last_period="2028", units=1)
    assert "More units of rack run in 2028 than the plan leaves" in _faults(problem, plan)


def test_a_generator_that_is_not_renewed_gives_no_power(problem, plan):
    del plan.tail.power_purchases[
        rows(plan.tail.power_purchases, "power_option", "start_period").index(("gas", ""))
    ]
    assert "The sites of campus take" in _faults(problem, plan)


def test_a_site_with_no_contract_is_given_up_only_as_it_wears_out(problem, plan):
    plan.tail.exits.add(site="annex", period="2029")
    assert "annex does not wear out in 2029" in _faults(problem, plan)


@pytest.mark.parametrize(
    ("path", "value", "fault"),
    [
        ("workloads[0].later_demand", [80], "shortfalls gives unserved_demand"),
        ("workloads[0].unserved_cost_per_demand_hour", 6, "at the wrong price"),
        ("sites[1].it_power_kw", [99], "annex"),
        ("sites[1].rack_positions", [0], "more racks"),
        ("sites[1].max_new_racks", [0], "than annex allows"),
        ("sites[1].duty_fraction", 0.1, "tail gives cost"),
        ("sites[1].fixed_cost_per_month", [1], "tail gives cost"),
        ("sites[1].build.lead_time_months", 24, "annex cannot start"),
        ("sites[1].build.earliest_start", "2029", "annex cannot start"),
        ("sites[2].contract.renews", False, "colo cannot be given up"),
        ("cloud_offers[0].max_gpus", [3], "max_gpus"),
        ("quotes[0].max_deliveries", [2], "than acme allows"),
        ("finance.obsolescence_per_year", 0.1, "gives cost"),
    ],
)
def test_a_tail_made_for_other_terms_is_caught(problem, plan, path, value, fault):
    assign(*locate(problem, f"problem.{path}"), value)
    found = _faults(problem, plan)
    assert found.startswith("After the horizon")
    assert fault in found


@pytest.mark.parametrize(
    ("category", "total"), [("OPENING_VALUE", "opening_value"), ("TERMINAL_VALUE", "terminal_value")]
)
def test_a_misstated_value_is_caught_in_the_summary_and_in_the_ledger(problem, plan, category, total):
    in_summary = copy.deepcopy(plan)
    setattr(in_summary.summary, total, getattr(plan.summary, total) + 1)
    assert rows(audit(problem, in_summary), "rule") == ["summary"]
    line = next(
        row for row in plan.ledger if row.category == LedgerCategory.Value(f"LEDGER_CATEGORY_{category}")
    )
    line.amount += 1
    assert "ledger" in rows(audit(problem, plan), "rule")


def test_an_opening_value_for_other_terms_is_caught(problem, plan):
    # Nobody can order the old rack, so its price sets its opening value and nothing else.
    problem.systems[1].unit_price[:] = [1100]
    assert "ledger" in rows(audit(problem, plan), "rule")


@pytest.mark.parametrize("field", ["it_power_kw", "rack_positions"])
def test_a_fresh_rack_in_the_place_of_one_that_may_not_retire_is_caught(field):
    def room_for_one(**terms):
        return paper(
            systems=[rack(**_YEARS), rack(id="better", available_from="2027-Q2", **_YEARS)],
            sites=hall(**{field: 100 if field == "it_power_kw" else 1}),
            existing_fleet=owned(1, id="old", last_period="2027-Q4", **terms),
            cloud_offers=cloud(),
            workloads=work(later_demand=[20], throughput_per_gpu={"rack": 1, "better": 2}),
            finance={"terminal_value": REMAINING_LIFE},
        )

    replaced = best(room_for_one(may_retire=True))
    assert f"Fresh units in hall take the {field} of others" in _faults(resolved(room_for_one()), replaced)


def test_a_plan_that_overfills_a_site_still_gets_a_tail_and_fails_the_audit():
    problem = resolved(paper(sites=hall(it_power_kw=100), finance={"terminal_value": REMAINING_LIFE}))
    decisions = message({"orders": [order(2)]}, Plan)
    plan, violations = evaluate(formulate(Inputs(problem), Leeway(holding=decisions)), decisions)
    assert (plan.HasField("tail"), rows(violations, "rule")) == (True, ["it_power_kw"])
